# RUN: %python %s
"""The norm layers and their gradients, in each layout and at the ends of the range."""

from itertools import product

import numpy as np
from harness import run_everywhere

EPSILON = 2.0**-10


class Normal:
    """x, normalised along `axes`. long double holds the square of any f64."""

    def __init__(self, x, axes, epsilon=EPSILON, centered=True):
        x = x.astype(np.longdouble)
        self.axes, self.centered = axes, centered
        self.count = np.prod([x.shape[axis] for axis in axes])
        self.mean = self.average(x) * centered
        self.variance = self.average((x - self.mean) ** 2)
        self.rstd = 1 / np.sqrt(self.variance + epsilon)
        self.out = (x - self.mean) * self.rstd

    def average(self, x):
        return x.sum(self.axes, keepdims=True) / self.count

    def pull_back(self, dout):
        """dx, and the size of its terms."""
        d = dout.astype(np.longdouble)
        dx = d - self.average(d) * self.centered - self.out * self.average(d * self.out)
        terms = (
            abs(d) + self.average(abs(d)) + (1 + abs(self.out)) * self.average(abs(d * self.out))
        )
        return dx * self.rstd, terms * self.rstd


def keep(program, results, *scales):
    """The statistics come after out, and the error of a mean goes by the size of the inputs."""
    for result, scale in zip(results, scales, strict=True):
        program.keep(result, roundings=16, scale=scale)


def add_layer_norms(program, element):
    for shape, begin, scale_shape, bias_shape in [
        ((9, 131), -1, (131,), (131,)),
        ((3, 4, 5), 1, (20,), (4, 1)),
        ((2, 3), 0, None, (2, 3)),
        ((0, 3), 1, (1,), None),
        ((3, 0), 1, None, None),
    ]:
        x, axes = program.input(shape, element), tuple(range(len(shape))[begin:])
        scale, bias = (s and program.input(s, element) for s in (scale_shape, bias_shape))
        factor = scale.data if scale else 1
        factor = factor.reshape(4, 5) if scale_shape == (20,) else factor
        normal, inverse = Normal(x.data, axes), begin == 1
        out = normal.out * factor + (bias.data if bias else 0)
        statistics = (
            s.squeeze(axes) for s in (normal.mean, normal.rstd if inverse else normal.variance)
        )
        options = {"begin_norm_axis": begin, "epsilon": EPSILON}
        results = program.op(
            "layer_norm", [x, [scale, bias]], out, *statistics, inverse_std=inverse, **options
        )
        keep(program, results, 16, 8, None)
        out = Normal(x.data, axes, centered=False).out * factor
        program.check("rms_norm", [x, scale], out, roundings=16, **options)


def add_channel_norms(program, element):
    for shape, groups, layout in (
        ((3, 6, 19), 2, "NCHW"),
        ((2, 3, 5, 4), 2, "NHWC"),
        ((5, 6), 3, "NC"),
        ((0, 4, 3), 2, "NCL"),
    ):
        axis = -1 if layout == "NHWC" else 1
        x = program.input(shape, element)
        scale, bias, mean, root = (program.input((shape[axis],), element) for _ in range(4))
        variance = program.given(abs(root.data), element)
        # The channels go last, where the vectors broadcast.
        moved = np.moveaxis(x.data, axis, -1)
        size = np.prod(moved.shape[1:-1], dtype=int)

        def finish(normal, moved=moved, scale=scale, bias=bias, axis=axis):
            return np.moveaxis(normal.reshape(moved.shape) * scale.data + bias.data, -1, axis)

        layers = [("group_norm", groups, {"groups": groups, "data_format": layout})]
        for name, count, options in layers + [("instance_norm", shape[1], {})] * (axis == 1):
            normal = Normal(moved.reshape(shape[0], size, count, shape[axis] // count), (1, 3))
            expected = (
                finish(normal.out),
                *(s.squeeze((1, 3)) for s in (normal.mean, normal.variance)),
            )
            results = program.op(name, [x, [scale, bias]], *expected, epsilon=EPSILON, **options)
            keep(program, results, 16, 8, None)

        operands = [x, mean, variance, [scale, bias]]
        options = {"epsilon": EPSILON, "data_format": layout}
        normal = Normal(moved.reshape(-1, shape[axis]), (0,))
        correction = float(axis == 1)
        unbiased = normal.variance[0] * normal.count / (normal.count - correction)
        running = 0.75 * mean.data + normal.mean[0] / 4, 0.75 * variance.data + unbiased / 4
        expected = finish(normal.out), *running, normal.mean[0], normal.rstd[0]
        mode = {"is_test": groups == 3, "trainable_statistics": groups == 3}
        results = program.op(
            "batch_norm",
            operands,
            *expected,
            momentum=0.75,
            correction=correction,
            **mode,
            **options,
        )
        keep(program, results, 16, 8, None, 8, None)

        rstd = (variance.data + EPSILON) ** -0.5
        expected = finish((moved - mean.data) * rstd), mean.data, variance.data, mean.data, rstd
        mode = {"is_test" if axis == 1 else "use_global_stats": True}
        results = program.op("batch_norm", operands, *expected, **mode, **options)
        keep(program, results, abs(expected[0]) + 8, 0, 0, 0, None)

    if element != "f16":
        # In inference too, the difference from the mean may overflow.
        top = 2.0 ** (1023 if element == "f64" else 127)
        x, mean, variance = (program.given(v, element) for v in ([[top]], [-top], [2.0**120]))
        expected = [[top * 2.0**-59]], [-top], [2.0**120], [-top], [2.0**-60]
        program.check(
            "batch_norm", [x, mean, variance, [None, None]], *expected, is_test=True, roundings=8
        )


def add_gradients(program, element):
    """A row is a slice of each layer. Each has another cotangent, or another size."""
    huge, tiny = {"f16": (6e4, 1e-3), "f64": (1.7e308, 1e-300)}.get(element, (3e38, 1e-33))
    signs = list(product((1, -1), (1, 0, -1), (1, -1)))
    spreads = [1, 2.0**10 if element == "f16" else 2.0**100]
    cases = [*product(spreads, [1, huge], signs), *product([1], [tiny], signs)]
    rows = np.array([np.multiply(spread, [1, 20, 3]) for spread, _, _ in cases])
    x = program.given(rows, element)
    dout = program.given([np.multiply(size, sign) for _, size, sign in cases], element)
    ones, column = program.given(np.ones(3), element), np.zeros(len(cases))
    normal = Normal(x.data, (1,), 1e-5)
    dx, terms = normal.pull_back(dout.data)
    assert np.isfinite(dx.astype(float)).all()

    def check(results, cotangent=dout, dx=dx, terms=terms):
        program.keep(*program.vjp(results[0], cotangent, dx), roundings=32, scale=terms)

    check(program.op("layer_norm", [x, [None, None]], rows, column, column))
    check(program.op("layer_norm", [x, [ones, None]], rows, column, column))
    check(program.op("group_norm", [x, [ones, None]], rows, *[column[:, None]] * 2, groups=1))
    rms = Normal(x.data, (1,), 1e-5, centered=False)
    check(program.op("rms_norm", [x, ones], rows), dout, *rms.pull_back(dout.data))
    turned, cotangent, mean, variance = (
        program.given(v, element) for v in (rows.T, dout.data.T, column, column)
    )
    results = program.op(
        "batch_norm", [turned, mean, variance, [None, None]], rows.T, *[column] * 4
    )
    check(results, cotangent, dx.T, terms.T)

    mean, rstd = program.given(normal.mean, element), program.given(normal.rstd, element)
    normal.out, normal.rstd = (rows - mean.data) * rstd.data, rstd.data
    dx, terms = normal.pull_back(dout.data)
    results = program.op(
        "standardize_grad", [x, ones, mean, rstd, dout], dx, ones.data, ones.data, axes=[1]
    )
    program.keep(results[0], roundings=32, scale=terms)


def add_parameter_gradients(program, element):
    x, dout = program.input((19, 37), element), program.input((19, 37), element)
    scale, bias = program.input((37,), element), program.input((37,), element)
    normal, row = Normal(x.data, (1,)), np.zeros(19)
    dx, terms = normal.pull_back(dout.data * scale.data)
    expected = dx, (dout.data * normal.out).sum(0), dout.data.sum(0)
    scales = terms, abs(dout.data).sum(0) * 2, 0
    out, *_ = program.op("layer_norm", [x, [scale, bias]], x.data, row, row, epsilon=EPSILON)
    keep(program, program.vjp(out, dout, *expected), *scales)

    epsilon = program.given(EPSILON, element)
    statistics = normal.mean, normal.variance, normal.rstd
    out = normal.out * scale.data + bias.data
    results = _, mean, _, rstd = program.op(
        "standardize", [x, epsilon, [scale, bias]], out, *statistics, axes=[1]
    )
    keep(program, results, 16, 8, None, None)
    keep(
        program,
        program.op("standardize_grad", [x, scale, mean, rstd, dout], *expected, axes=[1]),
        *scales,
    )


for add_cases in add_layer_norms, add_channel_norms, add_gradients, add_parameter_gradients:
    run_everywhere(add_cases)
