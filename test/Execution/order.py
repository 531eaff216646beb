# RUN: %python %s
"""Searches, running sums and sorts against NumPy, and their gradient ops."""

import numpy as np
from harness import FLOATS, NUMBERS, run_everywhere


def with_corners(program, shape, element):
    """Many ties, and the values whose order is special."""
    data = program.random.integers(-4, 5, shape)
    if element in FLOATS:
        corners = [np.nan, -np.nan, np.inf, -np.inf, -0.0, 0.0]
    else:
        corners = [np.iinfo(f"int{element[1:]}").min, np.iinfo(f"int{element[1:]}").max]
    chosen = program.random.choice(corners, shape)
    return program.given(np.where(program.random.random(shape) < 0.2, chosen, data), element)


def add_searches(program, element):
    x = with_corners(program, (9, 19), element)
    for name in "argmax", "argmin":
        find = getattr(np, name)
        program.check(name, [x], find(x.data, -1), element="i64")
        found = find(x.data, 0, keepdims=True)
        program.check(name, [x], found, element="i32", axis=0, keepdims=True, dtype="int32")
        program.check(name, [x], find(x.data), element="i64", flatten=True)


def add_lookups(program, element):
    values = with_corners(program, (3, 9), element)
    for count in 0, 1, 8, 21:
        edges = program.given(np.sort(with_corners(program, (count,), element).data), element)
        for side in "left", "right":
            found = np.searchsorted(edges.data, values.data, side)
            program.check(
                "searchsorted", [edges, values], found, element="i64", right=side == "right"
            )


def add_products(program, element):
    x = program.given(program.random.integers(-2, 3, (3, 6)), element)
    for axis in 0, -1:
        program.check("cumprod", [x], x.data.cumprod(axis), axis=axis)
    if element not in FLOATS:
        y = program.given(np.arange(6), element)
        program.check("integer_pow", [x, y], x.data**y.data)


def prefix_sum(x, axis, exclusive, reverse):
    if reverse:
        return np.flip(prefix_sum(np.flip(x, axis), axis, exclusive, False), axis)
    return x.cumsum(axis) - (x if exclusive else 0)


def add_sums(program, element):
    x = program.input((3, 5, 21), element)
    for axis in 1, 2:
        for exclusive, reverse in (False, False), (True, True), (axis == 1, axis == 2):
            settings = {"axis": axis, "exclusive": exclusive, "reverse": reverse}
            program.check("prefix_sum", [x], prefix_sum(x.data, **settings), **settings)
    program.check("cumsum", [x], x.data.cumsum(), flatten=True)
    program.check("cumsum", [program.input((2, 0), element)], np.zeros((2, 0)))
    if element in FLOATS:
        dout = program.input((315,), element)
        dx = prefix_sum(dout.data, 0, True, True).reshape(3, 5, 21)
        program.check("cumsum_grad", [x, dout], dx, flatten=True, exclusive=True)
        wild = program.given([[1, np.inf, *[2] * 9, -np.inf, 3]] * 2, element)
        program.check("cumsum", [wild], wild.data.cumsum(1))
        program.check("cumsum", [wild], wild.data.cumsum(0), axis=0)


def find_order(x, axis, descending):
    if not descending:
        return x.argsort(axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.flip(x, axis).argsort(axis, kind="stable"), axis)


def add_sorts(program, element):
    x = with_corners(program, (3, 137), element)
    for axis, descending, count in (1, False, -1), (0, True, -1), (1, True, 5), (1, False, 0):
        order = find_order(x.data, axis, descending)[:, : None if count < 0 else count]
        settings = {"axis": axis, "descending": descending, "count": count}
        program.check("sort_indices", [x], order, element="i64", **settings)
    for name, gradient, count, settings in [
        ("argsort", "argsort_grad", 137, {"descending": False}),
        ("topk", "topk_grad", 40, {"k": 40}),
    ]:
        order = find_order(x.data, 1, name == "topk")[:, :count]
        sorted_ = np.take_along_axis(x.data, order, 1)
        out, indices = program.op(name, [x], sorted_, order, element=[element, "i64"], **settings)
        program.keep(out)
        program.keep(indices)
        if element in FLOATS:
            dout, dx = program.input(order.shape, element), np.zeros((3, 137))
            np.put_along_axis(dx, order, dout.data, 1)
            operands = [x, indices, dout] if name == "topk" else [indices, x, dout]
            program.check(gradient, operands, dx, **settings)


def add_advanced(program, element):
    add_sums(program, element)
    add_sorts(program, element)
    add_lookups(program, element)
    add_products(program, element)


run_everywhere(add_searches, ["f16", "f32", "f64", "i32"])
run_everywhere(add_advanced, [each for each in NUMBERS if each != "bf16"])
