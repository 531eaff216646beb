# RUN: %python %s
"""add, its gradients and the broadcasting primitives, for each way to place an operand."""

import numpy as np
from harness import NUMBERS, Program

# The shapes of x and y, the axis, and the shape that y has once it is placed.
PLACEMENTS = [
    ((7, 19), (7, 19), -1, (7, 19)),
    ((7, 19), (7, 19), 1, (7, 19)),
    ((), (), -1, ()),
    ((5, 11), (), -1, (1, 1)),
    ((3, 5, 7), (1, 1), -1, (1, 1, 1)),
    ((3, 5, 37), (37,), -1, (1, 1, 37)),
    ((3, 37, 5), (37,), 1, (1, 37, 1)),
    ((37, 3, 5), (37,), 0, (37, 1, 1)),
    ((5, 5, 5), (5,), -2, (1, 5, 1)),
    ((3, 7, 11, 2), (7, 11), 1, (1, 7, 11, 1)),
    ((7, 3, 1, 5), (7, 1), 0, (7, 1, 1, 1)),
    ((3, 7), (7,), 1, (1, 7)),
    ((2, 3, 7), (7, 1), 2, (1, 1, 7)),
    ((5, 1, 3, 1), (1, 7, 1, 9), 0, (1, 7, 1, 9)),
    ((3, 1, 17), (3, 5, 1), -1, (3, 5, 1)),
    ((2, 1, 2, 1, 2, 1, 2, 1, 3), (3, 1, 2), 1, (1, 3, 1, 2, 1, 1, 1, 1, 1)),
    ((0, 5), (5,), -1, (1, 5)),
    ((1, 0, 3), (4, 1, 1), -1, (4, 1, 1)),
]


def sum_to(values, shape):
    return values.sum(tuple(d for d, size in enumerate(shape) if size == 1), keepdims=True)


for element in NUMBERS:
    program = Program()
    for index, (x_shape, y_shape, axis, placed) in enumerate(PLACEMENTS):
        x, y = program.input(x_shape, element), program.input(y_shape, element)
        total = x.data + y.data.reshape(placed)
        dout = program.input(total.shape, element)
        dx, dy = sum_to(dout.data, x_shape), sum_to(dout.data, placed).reshape(y_shape)
        # Either operand may be the one of lower rank.
        order = (-1) ** (index + NUMBERS.index(element))
        program.check("add", [x, y][::order], total, axis=axis)
        program.check("add_grad", [*[x, y][::order], dout], *[dx, dy][::order], axis=axis)
        if element == "f32" and (x_shape != y_shape or axis == -1):
            stretched = np.broadcast_to(y.data.reshape(placed), total.shape)
            program.check("broadcast_to", [y], stretched, axis=axis)
            program.check("sum_to", [dout], dy, axis=axis)
            program.check("sub", [y, x], stretched - x.data, axis=axis)

    dout, whole = program.input((3, 19, 5), element), program.input((3, 19, 5), element)
    part = program.input((19,), element)
    zeros, placed = np.zeros_like(dout.data), part.data[:, None]
    for operands, present, expected in [
        ([whole, part], "1, 1", whole.data + placed),
        ([part, part], "1, 1", zeros + 2 * placed),
        ([whole], "1, 0", whole.data),
        ([part], "0, 1", zeros + placed),
        ([], "0, 0", zeros),
    ]:
        sizes = f"array<i32: 1, {present}>"
        program.check(
            "add_double_grad", [dout, *operands], expected, axis=1, operandSegmentSizes=sizes
        )
    for used in 0, 1:
        dout = program.input((3, 19, 5), element)
        both = program.op("add_grad", [whole, part, dout], dout.data, dout.data.sum((0, 2)), axis=1)
        program.keep(both[used])
    program.run()
