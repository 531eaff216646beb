"""Compiled norms are right where Paddle's own formulas overflow, underflow or cancel."""

import numpy as np
import pytest

import scull.paddle

paddle = pytest.importorskip("paddle")
F = paddle.nn.functional
linalg = paddle.linalg
held_std = paddle.std

pytestmark = pytest.mark.filterwarnings("error:Scull leaves", "ignore:overflow", "ignore:Degrees")

NORMS = {
    "std": lambda x: x.std(1),
    "std_by_another_name": lambda x: held_std(x, [0, -1], False, True),
    "var": lambda x: paddle.var(input=x, dim=0, correction=0.5),
    "frobenius": lambda x: linalg.norm(x, "fro", [0, 1], keepdim=True),
    "several_axes": lambda x: linalg.vector_norm(x.reshape([2, 2, 8]), 3, [0, 2]),
    "order_3": lambda x: x.norm(3, 1),
    "order_minus_2": lambda x: x.norm(-2, 0),
    "dist": lambda x: paddle.dist(x, x[:1].detach() / 2, 3),
    "pairwise_distance": lambda x: F.pairwise_distance(x, x[:1].detach() / 2, 3.0, 0.0),
    "normalize": lambda x: F.normalize(x),
    "cosine": lambda x: F.cosine_similarity(x, x.flip([1]) / 2 + x / 4),
    "cosine_broadcast": lambda x: paddle.nn.CosineSimilarity(-1)(x, x[:, :1].detach()),
}
ROWS = np.random.default_rng(0).uniform(-1, 1, (4, 8))


def observe(fn, values, dtype):
    x = paddle.to_tensor(np.asarray(values, "float32").astype(dtype), stop_gradient=False)
    result = fn(x)
    weights = np.linspace(0.3, 1, int(result.size)).reshape(result.shape)
    result.backward(paddle.to_tensor(weights.astype(dtype)))
    return result.numpy(), x.grad.numpy()


def assert_near(actual, expected):
    for got, exact in zip(actual, expected, strict=True):
        wanted = exact.astype("float32")
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-5 * largest + 1e-43)


@pytest.mark.parametrize("name", NORMS)
def test_float32_agrees_with_paddles_float64(name):
    fn, compiled = NORMS[name], scull.paddle.compile(NORMS[name])
    for scale in (1, 1e20, 1e-25, 1e37):
        expected = observe(fn, ROWS * scale, "float64")
        if name in ("frobenius", "order_3", "order_minus_2", "dist", "pairwise_distance"):
            # Paddle adds 1e-12 to a power in the gradient, which does not depend on the scale.
            expected = expected[0], observe(fn, ROWS, "float64")[1]
        assert_near(observe(compiled, ROWS * scale, "float32"), expected)
    assert compiled.report(paddle.ones([4, 8])).left == ()


@pytest.mark.parametrize("name", ["normalize", "cosine", "cosine_broadcast"])
def test_directions_of_rows_that_are_zero_or_longer_than_any_float(name):
    fn, compiled = NORMS[name], scull.paddle.compile(NORMS[name])
    for rows in (ROWS * 3e38, ROWS * [[0], [1], [1e-5], [1e-14]]):
        assert_near(observe(compiled, rows, "float32"), observe(fn, rows, "float64"))


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: x[x > 0].std(),
        lambda x: F.normalize(x[x > 0], axis=0),
        lambda x: x.var(1, correction=9).isinf(),
        lambda x: x[0, 0].var(),
        lambda x: x.var([]) + x.var((0, 1), False) + x.std(unbiased=None),
        lambda x: linalg.vector_norm(x, 2, (0, 1), dtype="float64"),
        lambda x: linalg.vector_norm(x, np.inf, [0, 1]) + linalg.vector_norm(x, 0, [0, 1]),
        lambda x: F.cosine_similarity(x, x[0], -1) + F.cosine_similarity(x, x[:1], 1, 100.0),
        lambda x: F.cosine_similarity(x[:, :4], x[0, :4], 0),
        lambda x: F.normalize(x, 1, 0) + F.normalize(x, epsilon=100),
        lambda x: x * paddle.arange(4.0).std(),
    ],
)
def test_other_forms_give_eager_results(fn):
    x = paddle.to_tensor(ROWS, "float32")
    actual, expected = scull.paddle.compile(fn)(x), fn(x)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), 1e-5, 1e-6)


@pytest.mark.parametrize("name", NORMS)
def test_a_saved_program_agrees_with_paddles_float64(name, tmp_path):
    class Norm(paddle.nn.Layer):
        def forward(self, x):
            return paddle.jit.not_to_static(NORMS[name])(x)

    rows = 4 if name == "several_axes" else None
    paddle.jit.save(Norm(), str(tmp_path / name), [paddle.static.InputSpec([rows, 8])])
    program = scull.load(tmp_path / name)
    for scale in (1, 1e20, 1e-25, 1e37):
        expected, _ = observe(NORMS[name], ROWS * scale, "float64")
        assert_near([program((ROWS * scale).astype("float32"))], [expected])


def test_operands_of_two_types():
    x, y = paddle.to_tensor(ROWS * 1e30, "float32"), paddle.to_tensor(ROWS[::-1].copy())
    expected = F.cosine_similarity(x.astype("float64"), y)
    np.testing.assert_allclose(scull.paddle.compile(F.cosine_similarity)(x, y), expected, 1e-12)


def spread(x, mean=lambda x: x.mean(1, keepdim=True), power=2, axis=1):
    total = paddle.pow(x - mean(x), power).sum(axis)
    return total / (x.numel() / total.numel()).astype(x.dtype)


def cosine(x, y, squares=lambda y: y * y, **bounds):
    return (x * y).sum(1) / ((x * x).sum(1) * squares(y).sum(1)).clip(1e-6, **bounds).sqrt()


# A formula that a program spells out, and the op that it becomes if it means the same.
LOOKALIKES = {
    "variance": (spread, "var"),
    "another mean": (lambda x: spread(x, lambda x: x.mean(0, keepdim=True)), None),
    "the mean of another": (lambda x: spread(x, lambda x: x.abs().mean(1, keepdim=True)), None),
    "another power": (lambda x: spread(x, power=4), None),
    "cosine": (lambda x: cosine(x, x.exp()), "cosine_similarity"),
    "an upper bound": (lambda x: cosine(x, x.exp(), max=1.0), None),
    "uncounted repeats": (lambda x: cosine(x, x[:, :1].exp()), None),
    "squares without a gradient": (
        lambda x: cosine(x, x.exp(), paddle.no_grad()(lambda y: y * y)),
        None,
    ),
    "norm": (lambda x: x.abs().pow(4).sum(1).pow(0.25), "vector_norm"),
    "another root": (lambda x: x.abs().pow(4).sum(1).pow(0.5), None),
    "the norm of another": (
        lambda x: x / paddle.maximum(x.exp().norm(2, 1, True), paddle.full([1], 0.5, x.dtype)),
        None,
    ),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_only_a_formula_with_the_same_meaning_is_replaced(name):
    fn, function = LOOKALIKES[name]
    compiled = scull.paddle.compile(fn)
    assert_near(observe(compiled, ROWS, "float32"), observe(fn, ROWS, "float64"))
    taken = compiled.report(paddle.to_tensor(ROWS, "float32", stop_gradient=False)).taken
    norms = "cosine_similarity", "normalize", "var", "vector_norm"
    assert [op for op in taken if op in norms] == ([function] if function else [])
