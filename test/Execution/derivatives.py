# RUN: %python %s
"""The first three derivatives of every differentiable op, against finite differences.

Order k of an op is one number: the derivative of order k - 1 along a random direction, with order
0 a weighted sum of the op's result. The compiled order k must match the central difference of the
reference interpreter's order k - 1.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import scull_run

ORDERS = (1, 2, 3)
STEP = 1e-5
SHAPE = (3, 4)
PRELUDE = """
!m = tensor<3x4xf64>
!t = tensor<4x3xf64>
!r = tensor<4xf64>
!c = tensor<3xf64>
!k = tensor<3x1xf64>
!s = tensor<f64>
!b = tensor<3x4xi1>
!labels = tensor<3xi64>
!twice = tensor<1x4xi64>
!image = tensor<1x3x4xf64>
!filter = tensor<3x1x4xf64>
"""
# Operands for the cases. %p and %q are positive, %u is x * y, %row and %col are parts of y.
OPERANDS = """
%u = scull.mul %x, %y : !m
%p = scull.exp %x : !m
%q = scull.exp %y : !m
%row = scull.colwise_sum %y : (!m) -> !r
%col = scull.rowwise_sum %y : (!m) -> !c
%positive = scull.exp %row : !r
%labels = scull.constant dense<[3, 0, 1]> : !labels
%twice = scull.constant dense<[[3, 1, -1, 0]]> : !twice
%rows = scull.reshape %u : !m to !t
%total = scull.reduce_sum %y axes = [0, 1] : (!m) -> !s
%two = scull.scalar 2 : !s
%one = arith.constant 1 : index
"""
RENORM = "p = {}, axis = {}, max_norm = 0.7 : !m"


def on_image(op, operands="%image"):
    """An op that keeps the shape, on %u as an image and %y as a filter."""
    types = operands.replace("%", "!")
    return (
        "%image = scull.reshape %u : !m to !image\n%filter = scull.reshape %y : !m to !filter\n"
        f"%result = scull.{op.format(operands)} : ({types}) -> !image\n"
        "scull.reshape %result : !image to !m"
    )


# Smooth everywhere, or at least around zeros. Each case ends by defining %out.
SMOOTH = [
    *(f"scull.{op} %u : !m" for op in ("neg", "exp", "expm1", "tanh")),
    *(f"scull.{op} %u : !m" for op in ("sigmoid", "erf", "sin", "cos")),
    *(f"scull.{op} %u : !m" for op in ("atan", "sinh", "cosh", "asinh")),
    *(
        f"%part = scull.sigmoid %u : !m\nscull.{op} %part : !m"
        for op in ("tan", "asin", "acos", "atanh")
    ),
    "%above = scull.add %p, %two : (!m, !s) -> !m\nscull.acosh %above : !m",
    "scull.atan2 %u, %positive : (!m, !r) -> !m",
    "scull.reduce_prod %x axes = [1] : (!m) -> !c",
    "scull.reduce_prod %y axes = [0], keepdims = true : (!m) -> tensor<1x4xf64>",
    "%part = scull.slice %x[:2, :2] : (!m) -> tensor<2x2xf64>\n"
    "scull.reduce_prod %part axes = [1, 0] : (tensor<2x2xf64>) -> !s",
    "%seed = scull.constant dense<7> : tensor<i32>\n"
    "scull.dropout %u, %seed p = 0.3 : (!m, tensor<i32>) -> !m",
    *(f"scull.{op} %p : !m" for op in ("sqrt", "rsqrt", "log", "log1p")),
    *(f"scull.{op} %x, %row : (!m, !r) -> !m" for op in ("add", "sub", "mul")),
    *(f"scull.{op} %col, %p axis = 0 : (!c, !m) -> !m" for op in ("add", "sub", "mul", "div")),
    "scull.pow %p, %y : !m",
    "scull.pow %x, %two : (!m, !s) -> !m",
    "scull.cast %u : !m",
    "scull.same_shape %u, %y : !m",
    "scull.reduce_sum %u axes = [0] : (!m) -> !r",
    "scull.reduce_mean %u axes = [-1], keepdims = true : (!m) -> !k",
    "scull.colwise_sum %u : (!m) -> !r",
    "scull.rowwise_sum %u : (!m) -> !c",
    "scull.rowwise_mean %u : (!m) -> !c",
    "scull.transpose %u perm = [1, 0] : (!m) -> !t",
    "scull.contract %u, %x lhs_batch = [1], rhs_batch = [1], lhs_summed = [0], rhs_summed = [0]"
    " : (!m, !m) -> !r",
    "scull.matmul %u, %y transpose_y = true : (!m, !m) -> tensor<3x3xf64>",
    "%dx, %dy = scull.matmul_grad %u, %row, %col : (!m, !r, !c) -> (!m, !r)\n"
    "scull.mul %dx, %dy : (!m, !r) -> !m",
    "scull.embedding %labels, %rows padding_idx = 1 : (!labels, !t) -> tensor<3x3xf64>",
    "scull.take_along_axis %u, %twice axis = 1 : (!m, !twice) -> !m",
    *(
        f'scull.put_along_axis %u, %twice, %p axis = 1, reduce = "{reduce}"'
        " : (!m, !twice, !m) -> !m"
        for reduce in ("assign", "add")
    ),
    "scull.cumsum %u exclusive = true : !m",
    "scull.reshape %u : !m to !t",
    "scull.expand_dims %col axes = [1] : (!c) -> !k",
    "scull.broadcast_to %col axis = 0 : !c to !m",
    "scull.sum_to %u : !m to !k",
    "scull.slice %u[::-1, 1::2] : (!m) -> tensor<3x2xf64>",
    "scull.pad %u low = [1, 0], high = [0, 2] with(2.0 : f64) : (!m) -> tensor<4x6xf64>",
    "scull.concat %u, %x axis = 1 : (!m, !m) -> tensor<3x8xf64>",
    "%part = scull.window %u at(%one, %one) steps = [1, 2] : !m to tensor<2x2xf64>\n"
    "scull.place %part in %y at(%one, %one) steps = [-1, 1] : (tensor<2x2xf64>, !m) -> !m",
    "%dx, %out = scull.add_grad %x, %row, %u : (!m, !r, !m) -> (!m, !r)",
    "scull.add_double_grad %x ddx(%u : !m) ddy(%col : !c) axis = 0 : !m -> !m",
    "%out, %r = scull.huber_loss %x, %y delta = 0.8 : !m",
    "%loss, %out = scull.huber_loss %u, %y delta = 0.8 : !m",
    "%out, %dy = scull.huber_loss_grad %x, %y delta = 0.8 : !m",
    *(f"scull.renorm %x {RENORM.format(p, axis)}" for p, axis in [(2, 0), (2, 1), (4, 0)]),
    *(f"scull.renorm_grad %x, %y {RENORM.format(p, 0)}" for p in (2, 4)),
    "scull.variance %u axes = [0], correction = 1 : (!m) -> !r",
    *(
        "%normal, %mean, %variance, %rstd = scull.standardize %u, %two axes = [1],"
        f" centered = {centered} : (!m, !s) -> (!m, !k, !k, !k)\n"
        "%both = scull.add %variance, %mean : !k\n%all = scull.mul %both, %rstd : !k\n"
        "scull.add %normal, %all : (!m, !k) -> !m"
        for centered in ("true", "false")
    ),
    "%normal:4 = scull.standardize %u, %two scale(%row : !r) bias(%y : !m)"
    " axes = [1] : (!m, !s) -> (!m, !k, !k, !k)\nscull.neg %normal#0 : !m",
    "%dx, %ds, %db = scull.standardize_grad %x, %q, %row, %row, %u axes = [0]"
    " : (!m, !m, !r, !r, !m) -> (!m, !m, !m)\n%both = scull.add %ds, %db : !m\n"
    "scull.add %both, %dx : !m",
    *(f"scull.{op} %u : !m" for op in ("gelu", "silu", "logsigmoid", "softplus", "mish")),
    "scull.gelu %u approximate = true : !m",
    "scull.softplus %u beta = -2.5 : !m",
    *(f"scull.{op}_grad %x, %y : !m" for op in ("sigmoid", "tanh", "softmax", "log_softmax")),
    *(
        f"scull.{op} %u axis = {axis} : !m"
        for op in ("softmax", "log_softmax")
        for axis in (0, [0, 1])
    ),
    "scull.softmax %u allow_masked = true : !m",
    "scull.logsumexp %u axis = 1 : (!m) -> !c",
    "scull.cross_entropy %u, %labels ignore_index = 0 : (!m, !labels) -> !s",
    "scull.cross_entropy %u, %labels weight(%positive : !r) : (!m, !labels) -> !s",
    '%losses, %w = scull.nll_loss %u, %labels weight(%row : !r) reduction = "none"'
    " : (!m, !labels) -> (!c, !s)\nscull.add %losses, %w : (!c, !s) -> !c",
    "scull.nll_loss_grad %u, %labels, %two, %total weight(%row : !r) : (!m, !labels, !s, !s) -> !m",
    'scull.soft_cross_entropy %x, %y reduction = "none", axis = 0 : (!m, !m) -> !r',
    "scull.sigmoid_cross_entropy_with_logits %x, %y : !m",
    "scull.sigmoid_cross_entropy_with_logits %u, %y pos_weight(%row : !r) weight(%p : !m) : !m",
    "scull.mse_loss %x, %row : (!m, !r) -> !s",
    *(
        f"scull.smooth_l1_loss %x, %y delta = 0.8, is_huber = {is_huber} : (!m, !m) -> !s"
        for is_huber in ("true", "false")
    ),
    *(
        "%normal, %mean, %spread = scull.layer_norm %u scale(%row : !r) bias(%row : !r)"
        f" epsilon = 2, inverse_std = {inverse} : (!m) -> (!m, !c, !c)\n"
        "%both = scull.mul %spread, %mean : !c\nscull.add %both, %normal axis = 0 : (!c, !m) -> !m"
        for inverse in ("true", "false")
    ),
    "scull.rms_norm %u scale(%row : !r) epsilon = 2 : !m",
    "%normal:3 = scull.group_norm %u scale(%row : !r) bias(%row : !r) epsilon = 2, groups = 2"
    " : (!m) -> (!m, tensor<3x2xf64>, tensor<3x2xf64>)\nscull.neg %normal#0 : !m",
    "%batch = scull.expand_dims %u axes = [0] : (!m) -> tensor<1x3x4xf64>\n"
    "%normal:3 = scull.instance_norm %batch scale(%col : !c) epsilon = 2"
    " : (tensor<1x3x4xf64>) -> (tensor<1x3x4xf64>, tensor<1x3xf64>, tensor<1x3xf64>)\n"
    "scull.reshape %normal#0 : tensor<1x3x4xf64> to !m",
    *(
        "%running = scull.constant dense<[0.5, 1.0, 2.0, 3.0]> : !r\n"
        "%normal:5 = scull.batch_norm %u, %running, %running scale(%row : !r) bias(%row : !r)"
        f" is_test = {is_test}, epsilon = 2 : (!m, !r, !r) -> (!m, !r, !r, !r, !r)\n"
        "%both = scull.mul %normal#3, %normal#4 : !r\nscull.add %normal#0, %both : (!m, !r) -> !m"
        for is_test in ("true", "false")
    ),
    on_image("conv {} strides = [2], paddings = [4, 2], groups = 3", operands="%image, %filter"),
    on_image('pool {} kernel_size = [3], strides = [1], paddings = [1], pooling_type = "avg"'),
    "%image = scull.reshape %u : !m to !image\n"
    '%long = scull.interpolate %image size = [7], interp_method = "linear"'
    " : (!image) -> tensor<1x3x7xf64>\n"
    "%short = scull.interpolate %long size = [4] : (tensor<1x3x7xf64>) -> !image\n"
    "scull.reshape %short : !image to !m",
    "scull.normalize %x epsilon = 0.1 : !m",
    "scull.cosine_similarity %x, %q eps = 0.1 : (!m, !m) -> !c",
]
# Smooth around a slice of zeros, which is left alone, but not at a zero in a clipped slice.
SMOOTH_AT_ZERO_SLICES = [
    f"scull.{op} {RENORM.format(p, 0)}"
    for op in ("renorm %x", "renorm_grad %x, %y")
    for p in (0.5, 1, 1.5, 3, "inf")
]
KINKED = [
    'scull.put_along_axis %u, %twice, %y axis = 1, reduce = "amax" : (!m, !twice, !m) -> !m',
    "%top:2 = scull.topk %u k = 1 : (!m) -> (!k, tensor<3x1xi64>)\nscull.neg %top#0 : !k",
    *(f"scull.{op} %u : !m" for op in ("abs", "sign", "floor", "binade")),
    *(f"scull.{op} %u : !m" for op in ("ceil", "trunc", "round")),
    *(
        f"scull.{op} %u, %row : (!m, !r) -> !m"
        for op in ("atan2", "floor_divide", "trunc_divide", "remainder", "fmod")
    ),
    *(f"scull.{op} %x, %row : (!m, !r) -> !m" for op in ("maximum", "minimum")),
    *(f"scull.reduce_{op} %u axes = [1] : (!m) -> !c" for op in ("max", "min")),
    "%m = scull.compare lt %x, %y : (!m, !m) -> !b\nscull.select %m, %u, %row : (!b, !m, !r) -> !m",
    *(
        f"scull.vector_norm %u axes = [1], p = {p} : (!m) -> !c"
        for p in (1, 2, 4, 0.5, -1.5, "-inf")
    ),
    "scull.std %u axes = [1], correction = 0, keepdims = true : (!m) -> !k",
    *(
        f"scull.{op} %u : !m"
        for op in ("relu", "leaky_relu", "hardsigmoid", "hardswish", "softsign")
    ),
    "scull.hardtanh %u t_min = -0.5, t_max = 0.25 : !m",
    *(
        f"scull.{op} alpha = 2, scale = 1.5, input_scale = 0.5 : !m"
        for op in ("elu %u", "elu_grad %x, %y")
    ),
    on_image("pool {} kernel_size = [3], strides = [1], paddings = [1]"),
    "scull.clip %u min(%row : !r) max(%p : !m) : !m",
    *(f"scull.normalize %u p = {p} : !m" for p in (1, 3, "inf")),
    "scull.cosine_similarity %x, %y eps = 3 : (!m, !m) -> !c",
    "scull.l1_norm %u : (!m) -> !s",
    "scull.l1_norm_grad %x, %total : (!m, !s) -> !m",
]
ARGUMENTS = ["%x", "%y", *(f"%d{side}{order}" for order in ORDERS for side in "xy")]
NAMES, TYPES = ", ".join(ARGUMENTS), ", ".join(["!m"] * len(ARGUMENTS))
SIGNATURE = ", ".join(f"{name}: !m" for name in ARGUMENTS)


def write_case(name, case):
    """The sine makes every derivative of the op count at every order."""
    *before, last = case.split("\n")
    out = re.findall(r"!\w+|tensor<\w+>", last)[-1]
    axes = list(range({"!s": 0, "!r": 1, "!c": 1}.get(out, 2)))
    body = "\n".join([*before, last if last.startswith("%") else f"%out = {last}"])
    text = f"""func.func private @{name}_0({SIGNATURE}) -> !s {{ {OPERANDS} {body}
      %shifted = scull.add %out, %two : ({out}, !s) -> {out}
      %wave = scull.sin %shifted : {out}
      %sum = scull.reduce_sum %wave axes = {axes} : ({out}) -> !s
      return %sum : !s }}\n"""
    for order in ORDERS:
        text += f"""func.func private @{name}_{order}({SIGNATURE}) -> !s {{
          %gx, %gy = scull.grad @{name}_{order - 1}({NAMES}) wrt = [0, 1] : ({TYPES}) -> (!m, !m)
          %a = scull.mul %gx, %dx{order} : !m
          %b = scull.mul %gy, %dy{order} : !m
          %both = scull.add %a, %b : !m
          %sum = scull.reduce_sum %both axes = [0, 1] : (!m) -> !s
          return %sum : !s }}\n"""
    return text


def write_program(cases):
    text = PRELUDE + "".join(write_case(f"case{n}", case) for n, case in enumerate(cases))
    for entry, orders in ("orders", ORDERS), *((f"order{k - 1}", [k - 1]) for k in ORDERS):
        callees = [f"case{n}_{order}" for order in orders for n in range(len(cases))]
        results = ", ".join(["!s"] * len(callees))
        text += f"func.func @{entry}({SIGNATURE}) -> ({results}) {{\n"
        text += "".join(f"%{f} = call @{f}({NAMES}) : ({TYPES}) -> !s\n" for f in callees)
        text += f"return {', '.join('%' + f for f in callees)} : {results} }}\n"
    return text


def evaluate(inputs, *command):
    flags = [f"--input=3x4xf64={','.join(map(repr, x.ravel().tolist()))}" for x in inputs]
    lines = scull_run(*command, *flags).splitlines()
    return np.array(lines[1::2], float)


def check(cases, *points):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.mlir")
        path.write_text(write_program(cases))
        library = Path(folder, "orders.so")
        subprocess.check_call(["scull-compile", path, "--entry=orders", "-o", library])
        for point in points:
            directions = random.standard_normal((len(ORDERS), 2, *SHAPE)) / 2
            rest = list(directions.reshape(-1, *SHAPE))
            derived = evaluate([*point, *rest], library).reshape(len(ORDERS), -1)
            for order, direction, slopes in zip(ORDERS, directions, derived, strict=True):
                ahead, behind = (
                    evaluate(
                        [*moved, *rest], path, f"--entry=order{order - 1}", "--target=reference"
                    )
                    for moved in (point + STEP * direction, point - STEP * direction)
                )
                for case, got, wanted in zip(
                    cases, slopes, (ahead - behind) / (2 * STEP), strict=True
                ):
                    assert np.isclose(got, wanted, rtol=1e-5, atol=1e-7), (case, order, got, wanted)


random = np.random.default_rng(0)
anywhere = random.standard_normal((2, *SHAPE))
zero_slice = anywhere * [[1], [0], [1]]
zeros = zero_slice * [[[0, 1, 1, 1]], [[0, 0, 1, 1]]]
check(SMOOTH, anywhere, zeros)
check(SMOOTH_AT_ZERO_SLICES, anywhere, zero_slice)
check(KINKED, anywhere)
