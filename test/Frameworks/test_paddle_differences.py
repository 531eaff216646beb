"""Each place where Scull differs from Paddle on purpose, as docs/paddle.md lists them.

Both sides are asserted, so a test fails when Paddle changes too.
"""

from math import exp, inf, nan

import numpy as np
import pytest

import scull
import scull.paddle

paddle = pytest.importorskip("paddle")
F = paddle.nn.functional
ops = paddle._C_ops

pytestmark = pytest.mark.filterwarnings("error:Scull leaves")


def observe(fn, values, dtype="float64"):
    """The result, and the gradient of its sum."""
    x = paddle.to_tensor(values, dtype, stop_gradient=False)
    result = fn(x)
    if result.is_floating_point():
        result.sum().backward()
    return {"value": result.numpy(), "gradient": None if x.grad is None else x.grad.numpy()}


def renorm(p, max_norm=1.0):
    """Of one slice, in Paddle and in Scull."""
    return (
        lambda x: paddle.renorm(x[None], p, 0, max_norm)[0],
        scull.paddle.function(lambda x: scull.renorm(x[None], p=p, axis=0, max_norm=max_norm)[0]),
    )


def huber(delta):
    return (
        lambda y: paddle._C_ops.huber_loss(paddle.zeros_like(y), y, delta),
        scull.paddle.function(lambda y: scull.huber_loss(scull.zeros_like(y), y, delta=delta)),
    )


def compiled(fn):
    return fn, scull.paddle.compile(fn)


def cross_entropy(label):
    return compiled(lambda x: F.cross_entropy(x[None], paddle.to_tensor([label])))


SINGLE = float(np.float32(0.1))
EPSILON = float(np.float32(1e-12))
# The two functions, the input, what differs, what Paddle gives, and what Scull gives.
DIFFERENCES = {
    "huber_nan": (huber(1.0), [nan], "gradient", [-1], [nan]),
    "huber_delta": (huber(0.1), [2], "gradient", [SINGLE], [0.1]),
    "renorm_small_p": (renorm(0.5), [0, 4], "gradient", [-inf, 0], [0.25, 0]),
    "renorm_at_zero": (renorm(1.0), [0, 4], "gradient", [0, 0], [0.25, 0]),
    "renorm_small_p_alone": (renorm(0.5), [0, 0.25], "gradient", [nan, 1], [1, 1]),
    "renorm_infinite_p": (renorm(inf), [2, -4], "value", [2, -4], [0.5, -1]),
    "renorm_overflow": (renorm(3.0), [1e200, 0], "value", [0, 0], [1, 0]),
    "renorm_nan": (renorm(2.0), [nan, 3], "gradient", [nan, nan], [1, 1]),
    "renorm_to_zero": (renorm(2.0, 0.0), [1e-200], "value", [1e-200], [0]),
    "renorm_to_zero_gradient": (renorm(2.0, 0.0), [0], "gradient", [1], [0]),
    "std_overflow": (compiled(paddle.std), [3e200, 4e200], "value", inf, 1e200 * 0.5**0.5),
    "std_underflow": (compiled(paddle.std), [3e-200, 4e-200], "value", 0, 1e-200 * 0.5**0.5),
    "std_of_equals": (compiled(paddle.std), [1, 1], "gradient", [nan, nan], [0, 0]),
    "var": (compiled(paddle.var), [-1e154, 0, 1e154], "value", inf, 1e308),
    "norm": (compiled(paddle.linalg.norm), [3e200, 4e200], "value", inf, 5e200),
    "norm_gradient": (
        compiled(paddle.linalg.norm),
        [3e-20, 4e-20],
        "gradient",
        [3e-20 / (5e-20 + EPSILON), 4e-20 / (5e-20 + EPSILON)],
        [0.6, 0.8],
    ),
    "norm_small_p": (compiled(lambda x: x.norm(0.5)), [0, 0], "gradient", [nan, nan], [0, 0]),
    "norm_root": (compiled(lambda x: x.norm(3)), [2], "value", 8 ** float(np.float32(1 / 3)), 2),
    "dist": (compiled(lambda x: paddle.dist(x, x * 0)), [3e200, 4e200], "value", inf, 5e200),
    "normalize": (
        compiled(lambda x: F.normalize(x, axis=0)),
        [3e200, 4e200],
        "value",
        [0, 0],
        [0.6, 0.8],
    ),
    "cosine": (compiled(lambda x: F.cosine_similarity(x, x, 0)), [3e200, 4e200], "value", inf, 1),
    "group_norm": (
        compiled(lambda x: F.group_norm(x[None], 1, 0.0)),
        [-1, 1],
        "gradient",
        [1, 1],
        [0, 0],
    ),
    "group_norm_zero_weight": (
        compiled(lambda x: F.group_norm(x[None], 1, 0.0, paddle.to_tensor([0, 1], x.dtype))),
        [-1, 1],
        "gradient",
        [-0.5, 0],
        [0, 0],
    ),
    "softmax": (
        compiled(F.softmax),
        [0, -100, -inf],
        "value",
        [1, exp(-64), exp(-64)],
        [1, exp(-100), 0],
    ),
    "log_softmax": (compiled(F.log_softmax), [0, -100], "value", [0, -64], [0, -100]),
    "cross_entropy": (cross_entropy(1), [0, -100], "value", 64, 100),
    "logsumexp": (compiled(paddle.logsumexp), [-inf, -inf], "value", nan, -inf),
    "log_sigmoid": (compiled(F.log_sigmoid), [-inf], "value", [nan], [-inf]),
    "power": (compiled(lambda x: x**0.1), [3], "value", [3**SINGLE], [3**0.1]),
    "binary_cross_entropy": (
        compiled(lambda x: F.binary_cross_entropy_with_logits(x, paddle.ones_like(x))),
        [0],
        "gradient",
        [-1.5],
        [-0.5],
    ),
    "nothing_to_normalize_by": (
        compiled(lambda x: ops.sigmoid_cross_entropy_with_logits(x, x * 0, None, True, 0)),
        [1],
        "value",
        [nan],
        [0],
    ),
    "masked_fill": (compiled(lambda x: x.masked_fill(x > 0, x.sum())), [1], "gradient", [0], [1]),
    "relu_nan": (compiled(F.relu), [nan], "value", [0], [nan]),
    "relu6_nan": (compiled(F.relu6), [nan], "gradient", [0], [1]),
    "cast": (
        compiled(lambda x: x.astype("int32")),
        [nan, 1e20],
        "value",
        [-(2**31)] * 2,
        [0, 2**31 - 1],
    ),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_difference(name):
    functions, values, what, *expected = DIFFERENCES[name]
    for fn, wanted in zip(functions, expected, strict=True):
        np.testing.assert_allclose(observe(fn, values)[what], wanted, rtol=1e-12)


def test_long_sums_keep_their_accuracy():
    x = paddle.full([2**22, 2], 0.1)
    eager, taken = (fn(x)[0].item() / 2**22 for fn in compiled(lambda x: x.sum(0)))
    assert eager == pytest.approx(0.096, abs=1e-3)
    assert taken == pytest.approx(0.1, rel=1e-6)


def test_add_counts_a_negative_axis_from_the_end():
    x, y, axis = paddle.zeros([2, 3, 4]), paddle.ones([3]), -2
    with pytest.raises(ValueError, match="InvalidArgument"):
        paddle._legacy_C_ops.elementwise_add(x, y, "axis", axis)
    assert scull.add(x, y, axis=axis).tolist() == paddle.ones_like(x).tolist()


def test_l1_norm_takes_float64():
    x = paddle.to_tensor([1, -2], "float64")
    with pytest.raises(RuntimeError, match="not registered"):
        paddle._C_ops.l1_norm(x)
    assert scull.l1_norm(x).item() == 3


def test_a_saved_program_has_its_numbers_rounded_to_float32(tmp_path):
    class Tenth(paddle.nn.Layer):
        def forward(self, x):
            return x * 0.1

    x = paddle.ones([1], "float64")
    assert Tenth()(x).item() == scull.paddle.compile(Tenth())(x).item() == 0.1
    path = str(tmp_path / "tenth")
    paddle.jit.save(Tenth(), path, [paddle.static.InputSpec([1], "float64")])
    assert scull.load(path)(x).item() == paddle.jit.load(path)(x).item() == SINGLE
