# RUN: %python %s
"""Contractions, matrix products and their gradients, against NumPy."""

import numpy as np
from harness import FLOATS, NUMBERS, run_everywhere

# The subscripts are in the order in which the op gives its result.
CONTRACTIONS = [
    ("mk,kn->mn", {"m": 7, "k": 19, "n": 35}),
    ("km,nk->mn", {"m": 13, "k": 5, "n": 17}),
    ("bmhk,bnhk->hbmn", {"b": 2, "m": 5, "h": 3, "k": 8, "n": 4}),
    ("jmk,knj->mn", {"j": 3, "m": 4, "k": 5, "n": 2}),
    ("k,k->", {"k": 600}),
    ("bk,bk->b", {"b": 9, "k": 11}),
    ("mk,k->m", {"m": 6, "k": 1}),
    ("bm,nb->bmn", {"b": 2, "m": 3, "n": 9}),
    (",n->n", {"n": 3}),
    ("mk,kn->mn", {"m": 3, "k": 0, "n": 2}),
    ("mk,kn->mn", {"m": 0, "k": 4, "n": 2}),
]
# The shapes of x and y, and whether each is transposed.
MATMULS = [
    ((5,), (5,), True, True),
    ((5,), (2, 3, 5), True, True),
    ((2, 5, 3), (5,), True, False),
    ((2, 4, 5), (5, 3), False, False),
    ((5, 4), (2, 3, 5), True, True),
    ((2, 1, 4, 5), (3, 5, 2), False, False),
    ((1, 1, 4, 5), (2, 1, 3, 5), False, True),
    ((0, 2, 3), (1, 3, 2), False, False),
]


def add_contraction(program, element, subscripts, sizes):
    inputs, out = subscripts.split("->")
    left, right = inputs.split(",")
    lhs, rhs = (program.input([sizes[label] for label in side], element) for side in (left, right))
    batch = [label for label in out if label in left and label in right]
    summed = [label for label in left if label not in out]
    [result] = program.op(
        "contract",
        [lhs, rhs],
        np.einsum(subscripts, lhs.data, rhs.data),
        lhs_batch=[left.index(label) for label in batch],
        rhs_batch=[right.index(label) for label in batch],
        lhs_summed=[left.index(label) for label in summed],
        rhs_summed=[right.index(label) - len(right) for label in summed],
    )
    program.keep(result)
    if element in FLOATS:
        dout = program.input(result.data.shape, element)
        dlhs = np.einsum(f"{out},{right}->{left}", dout.data, rhs.data)
        drhs = np.einsum(f"{left},{out}->{right}", lhs.data, dout.data)
        for gradient in program.vjp(result, dout, dlhs, drhs):
            program.keep(gradient)


def find_slopes(function, shape, dout):
    """The gradient of a linear function, from its values on a basis."""
    basis = np.eye(np.prod(shape)).reshape(np.prod(shape), *shape)
    return np.array([(function(each) * dout).sum() for each in basis]).reshape(shape)


def add_matmul(program, element, x_shape, y_shape, transpose_x, transpose_y):
    def multiply(x, y):
        x = x.swapaxes(-1, -2) if transpose_x and x.ndim > 1 else x
        return x @ (y.swapaxes(-1, -2) if transpose_y and y.ndim > 1 else y)

    x, y = program.input(x_shape, element), program.input(y_shape, element)
    flags = {"transpose_x": transpose_x, "transpose_y": transpose_y}
    program.check("matmul", [x, y], multiply(x.data, y.data), **flags)
    if element in FLOATS:
        dout = program.input(multiply(x.data, y.data).shape, element)
        dx = find_slopes(lambda each: multiply(each, y.data), x_shape, dout.data)
        dy = find_slopes(lambda each: multiply(x.data, each), y_shape, dout.data)
        program.check("matmul_grad", [x, y, dout], dx, dy, **flags)


def add_corners(program, element):
    if element in FLOATS:
        # 0 * inf is NaN, also where the zeros are a constant.
        x = program.given([[1, np.inf], [2, 3], [np.nan, 1]], element)
        y = program.given([[1, 1, 0], [0, -2, 1]], element)
        program.check("matmul", [x, y], (x.data[:, :, None] * y.data).sum(1))
        [zeros] = program.op("fill", [y], np.zeros((2, 3)), value=f"0.0 : {element}")
        program.check("matmul", [x, zeros], (x.data[:, :, None] * zeros.data).sum(1))
        # A 16-bit sum of these would stop at 256 or 2048.
        ones = program.given(np.ones(4096), element)
        program.check("matmul", [ones, ones], 4096.0)
    else:
        largest = program.given([np.iinfo(f"int{element[1:]}").max] * 3, element)
        program.check("matmul", [largest, largest], 3)


def add_products(program, element):
    """Each case is a compile, so the types but f32 share them out."""
    chosen = slice(None) if element == "f32" else slice(NUMBERS.index(element) % 3, None, 3)
    for case in CONTRACTIONS[chosen]:
        add_contraction(program, element, *case)
    for case in MATMULS[chosen]:
        add_matmul(program, element, *case)
    add_corners(program, element)


run_everywhere(add_products, NUMBERS)
