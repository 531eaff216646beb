"""The dialect's framework ops against Paddle's own kernels, where the two agree."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scull
from scull._tracing import Literal, emit

paddle = pytest.importorskip("paddle")

TOLERANCE = {"float32": 1e-5, "float64": 1e-12, "int32": 0, "int64": 0}
FLOATS = ["float32", "float64"]
examples = settings(max_examples=25, deadline=None, derandomize=True)
shapes = st.lists(st.integers(1, 5), min_size=1, max_size=4).map(tuple)


def op(name, *arrays, **attributes):
    """Runs one op of the dialect."""
    return scull.jit(lambda *operands: emit(name, operands, **attributes))(*arrays)


def random(shape, dtype="float64", seed=0):
    return np.asarray(np.random.default_rng(seed).normal(size=shape) * 3).astype(dtype)


def leaf(array):
    return paddle.to_tensor(array, stop_gradient=False)


def assert_same(actual, *expected):
    for a, e in zip(actual, expected, strict=True):
        e = e.numpy()
        tolerance = TOLERANCE[e.dtype.name]
        np.testing.assert_allclose(a, e, tolerance, tolerance, strict=True)


def check(fn, paddle_fn, *arrays):
    """Compares a result and the derived gradients. Gives dout, and Paddle's gradients."""
    tensors = [leaf(array) for array in arrays]
    expected = paddle_fn(*tensors)
    dout = random(tuple(expected.shape), arrays[0].dtype, seed=9)
    gradients = paddle.grad(expected, tensors, paddle.to_tensor(dout))

    def both(arrays, dout):
        result, pull = scull.vjp(fn, *arrays)
        return result, *pull(dout)

    assert_same(scull.jit(both)(arrays, dout), expected, *gradients)
    return dout, gradients


def paddle_add(x, y, axis):
    return paddle._legacy_C_ops.elementwise_add(x, y, "axis", axis)


@st.composite
def broadcasts(draw):
    """Two shapes and the axis that joins them. Either may be the longer, and either stretched."""
    full = draw(shapes)
    start = draw(st.integers(0, len(full) - 1))
    stop = draw(st.integers(start + 1, len(full)))
    pair = [tuple(draw(st.sampled_from([n, n, 1])) for n in s) for s in (full, full[start:stop])]
    axis = draw(st.sampled_from([start, -1])) if stop == len(full) else start
    return *draw(st.permutations(pair)), axis


@examples
@given(broadcasts(), st.sampled_from(FLOATS))
def test_add_and_add_grad(case, dtype):
    x, y, axis = random(case[0], dtype), random(case[1], dtype, seed=1), case[2]
    dout, gradients = check(
        lambda x, y: scull.add(x, y, axis=axis), lambda x, y: paddle_add(x, y, axis), x, y
    )
    assert_same(op("add_grad", x, y, dout, axis=axis), *gradients)


@pytest.mark.parametrize("pair", [((), ()), ((), (3,)), ((0, 3), (3,)), ((2, 0), (2, 1))])
def test_add_of_scalars_and_empty_tensors(pair):
    check(scull.add, paddle.add, random(pair[0]), random(pair[1], seed=1))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_add_wraps_integers(dtype):
    x, y = np.array([[np.iinfo(dtype).max, 5]], dtype), np.array([1], dtype)
    assert_same(op("add", x, y, axis=0), paddle_add(*map(paddle.to_tensor, (x, y)), 0))


@pytest.mark.parametrize(
    ("x", "y", "axis"), [((2, 3), (2,), -1), ((2, 3), (3,), 0), ((2, 3), (3, 1), 1), ((2,), (), 3)]
)
def test_both_refuse_to_add(x, y, axis):
    with pytest.raises(ValueError, match="InvalidArgument"):
        paddle_add(leaf(random(x)), leaf(random(y)), axis)
    with pytest.raises(scull.ShapeError):
        op("add", random(x), random(y), axis=axis)


@pytest.mark.parametrize("present", [(1, 1), (1, 0), (0, 1)])
@pytest.mark.parametrize("pair", [((2, 3), (2, 3)), ((2, 3, 4), (3, 1)), ((4,), (2, 1))])
def test_add_double_grad(pair, present):
    x, y = (leaf(random(shape)) for shape in pair)
    dout = leaf(random(np.broadcast_shapes(*pair)))
    firsts = paddle.grad(x + y, [x, y], dout, create_graph=True)
    chosen = [i for i in (0, 1) if present[i]]
    seconds = [random(pair[i], seed=i + 1) for i in chosen]
    expected = paddle.grad([firsts[i] for i in chosen], dout, list(map(paddle.to_tensor, seconds)))
    sizes = Literal("array<i32: 1, {}, {}>".format(*present))
    actual = op("add_double_grad", dout.numpy(), *seconds, operandSegmentSizes=sizes)
    assert_same(actual, *expected)


@examples
@given(shapes)
def test_l1_norm(shape):
    x = random(shape, "float32").round()
    dout, gradients = check(scull.l1_norm, paddle._C_ops.l1_norm, x)
    assert_same(op("l1_norm_grad", x, dout), *gradients)
    assert_same(op("l1_norm_grad", x, dout.reshape(1, 1)), *gradients)


def check_huber_loss(x, y, delta):
    dout, gradients = check(
        lambda x, y: scull.huber_loss(x, y, delta=delta),
        lambda x, y: paddle._C_ops.huber_loss(x, y, delta),
        x,
        y,
    )
    _, residual = op("huber_loss", x, y, delta=delta)
    np.testing.assert_array_equal(residual, y - x)
    assert_same(op("huber_loss_grad", residual, dout, delta=delta), *gradients)


@examples
@given(shapes, st.sampled_from([0.0, 0.5, 1.0, 4.0]), st.sampled_from(FLOATS))
def test_huber_loss(shape, delta, dtype):
    check_huber_loss(random(shape, dtype), random(shape, dtype, seed=1), delta)


def test_huber_loss_at_its_corners():
    check_huber_loss(np.zeros(5), np.array([0, 1, -1, np.inf, -np.inf]), 1.0)


def check_renorm(x, p, axis, max_norm):
    dout, gradients = check(
        lambda x: scull.renorm(x, p=p, axis=axis, max_norm=max_norm),
        lambda x: paddle.renorm(x, p, axis, max_norm),
        x,
    )
    assert_same(op("renorm_grad", x, dout, p=p, axis=axis, max_norm=max_norm), *gradients)


@examples
@given(shapes, st.sampled_from([0.5, 1.0, 1.5, 2.0, 3.0]), st.sampled_from(FLOATS), st.data())
def test_renorm(shape, p, dtype, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    check_renorm(random(shape, dtype), p, axis, data.draw(st.sampled_from([0.0, 0.5, 4.0, 64.0])))


@pytest.mark.parametrize("p", [1.5, 2.0, 3.0])
def test_renorm_at_zeros_and_at_max_norm(p):
    check_renorm(np.array([[0.0, 3, -4], [0, 0, 0], [0.1, 0.2, 0], [1, 0, 0]]), p, 0, 1.0)


@examples
@given(shapes, st.data())
def test_transpose(shape, data):
    perm = data.draw(st.permutations(range(len(shape))))
    check(lambda x: scull.transpose(x, perm), lambda x: paddle.transpose(x, perm), random(shape))


@pytest.mark.parametrize("shape", [(), (0, 2), (3, 5)])
@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("float32", 0.1, "0.1 : f32"),
        ("float64", -np.inf, "0xFFF0000000000000 : f64"),
        ("int32", -7, "-7 : i32"),
        ("int64", 2**40, "1099511627776 : i64"),
    ],
)
def test_fill(shape, dtype, value, text):
    like = random(shape, dtype)
    assert_same(op("fill", like, value=Literal(text)), paddle.to_tensor(like).fill_(value))


def test_fill_has_gradient_zero():
    check(
        lambda x: emit("fill", [x], value=2.0)[0],
        lambda x: paddle._C_ops.fill(x, 2.0),
        random((2, 3)),
    )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(1, 1), (7, 1), (33, 17), (0, 3), (3, 0)])
@pytest.mark.parametrize(
    ("name", "paddle_fn"),
    [
        ("colwise_sum", lambda x: x.sum(0)),
        ("rowwise_sum", lambda x: x.sum(1)),
        ("rowwise_mean", lambda x: x.mean(1)),
    ],
)
def test_sums(name, paddle_fn, shape, dtype):
    check(lambda x: emit(name, [x])[0], paddle_fn, random(shape, dtype))


def test_sums_of_integers():
    x = random((9, 5), "int64")
    assert_same(op("colwise_sum", x), paddle.to_tensor(x).sum(0))
    assert_same(op("rowwise_sum", x), paddle.to_tensor(x).sum(1))
