# RUN: %python %s
"""Convolutions and their gradients, against NumPy. All the sums are exact."""

import numpy as np
from harness import Program, run_everywhere
from sliding import convolve, to_format

# The shapes of x and the filter, and the attributes.
CASES = [
    ((2, 3, 7, 9), (17, 3, 3, 2), {"strides": [2, 1], "paddings": [1, 2, 0, 1]}),
    ((2, 9, 10, 13), (10, 9, 1, 1), {}),
    ((1, 8, 7, 6), (9, 8, 1, 1), {"strides": [2, 2], "data_format": "NHWC"}),
    ((2, 18, 6, 7), (18, 1, 3, 3), {"strides": [2, 2], "paddings": [1, 1], "groups": 18}),
    # Neighbours share their loads, over several tiles of a row.
    ((1, 35, 3, 23), (35, 1, 2, 5), {"dilations": [1, 2], "paddings": [1, 4], "groups": 35}),
    ((2, 16, 9), (18, 8, 4), {"dilations": [2], "padding_algorithm": "SAME", "groups": 2}),
    # Few channels, which stay first.
    ((2, 4, 23), (6, 2, 4), {"strides": [3], "dilations": [2], "paddings": [5], "groups": 2}),
    ((1, 8, 21), (2, 8, 3), {"strides": [6], "dilations": [4], "padding_algorithm": "SAME"}),
    ((1, 2, 4, 3, 5), (8, 2, 2, 3, 2), {"strides": [1, 2, 1], "paddings": [0, 1, 1]}),
    ((0, 2, 5), (3, 2, 2), {"paddings": [1]}),
    ((2, 0, 5), (3, 0, 2), {"strides": [2]}),
]


def draw(program):
    return lambda shape: program.random.integers(-64, 65, shape) / 8


def add_conv(program, element, x, w, attributes):
    is_depthwise = w.shape[1] == 1
    out, dout, dx, dw = convolve(x, w, draw(program), **attributes)
    out, dout, dx, x = (to_format(each, attributes) for each in (out, dout, dx, x))
    operands = [program.given(each, element) for each in (x, w, dout)]
    program.check("depthwise_conv" if is_depthwise else "conv", operands[:2], out, **attributes)
    name = "depthwise_conv_grad" if is_depthwise else "conv_grad"
    program.check(name, operands, dx, dw, **attributes)


def add_transposed(program, element, shape, filter_shape, plain, **attributes):
    """`plain` are the attributes of the convolution that it is the adjoint of."""
    dout, w = draw(program)(shape), draw(program)(filter_shape)
    dx, x, out, dw = convolve(dout, w, draw(program), **plain)
    operands = [program.given(each, element) for each in (x, w, dout)]
    program.check("conv_transpose", operands[:2], out, **attributes)
    program.check("conv_transpose_grad", operands, dx, dw, **attributes)


def add_cases(program, element):
    for shape, filter_shape, attributes in CASES if element == "f32" else CASES[:1]:
        x, w = draw(program)(shape), draw(program)(filter_shape)
        add_conv(program, element, x, w, attributes)
    if element != "f32":
        return
    plain = {"strides": [2], "paddings": [1, 0], "groups": 2}
    add_transposed(program, element, (2, 16, 9), (4, 8, 3), plain, **plain, output_padding=[1])
    add_transposed(program, element, (2, 4, 9), (4, 2, 3), plain, **plain, output_size=[9])
    plain = {"strides": [2], "paddings": [1]}
    add_transposed(
        program, element, (1, 2, 9), (3, 2, 3), plain, strides=[2], padding_algorithm="SAME"
    )
    # More output_padding than the stride: conv would have one more window.
    x = program.given([[[1, 2]]], element)
    w = program.given([[[3, 5]]], element)
    attributes = {"dilations": [2], "output_padding": [1]}
    [out] = program.op("conv_transpose", [x, w], [[[3, 6, 5, 10, 0]]], **attributes)
    program.keep(out)
    dout = program.given([[[1, 2, 3, 4, 5]]], element)
    program.check("conv_transpose_grad", [x, w, dout], [[[18, 26]]], [[[5, 11]]], **attributes)

    # An infinity meets no hole of a stride, and no tap that the filter lacks.
    x, w = program.input((1, 1, 7), element), program.given([[[1, 2, 4]]], element)
    dout = program.given([[[1, np.inf, 1]]], element)
    expected = [[[1, 2, np.inf, np.inf, np.inf, 2, 4]]]
    program.check("conv_input_grad", [x, w, dout], expected, strides=[2])
    x = program.given([[[1, np.nan, 2, np.nan, 3]]], element)
    w, dout = program.input((1, 1, 1), element), program.given([[[1, 2, 4]]], element)
    program.check("conv_filter_grad", [x, w, dout], [[[17]]], strides=[2])


run_everywhere(add_cases, ["f32", "f16", "f64"])

integers = Program()
for element in "i32", "i8", "ui8":
    x, w = integers.input((2, 3, 6), element), integers.input((9, 3, 2), element)
    wide = x.data.astype(int), w.data.astype(int)
    out = convolve(*wide, lambda shape: np.zeros(shape, int), paddings=[1])[0]
    integers.check("conv", [x, w], out, element="i32", paddings=[1])
integers.run()
