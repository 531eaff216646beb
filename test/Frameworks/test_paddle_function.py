"""scull.paddle.function as an op of Paddle's eager mode."""

import gc
import weakref

import numpy as np
import pytest

import scull
import scull.paddle

paddle = pytest.importorskip("paddle")


def leaf(values, dtype="float64"):
    return paddle.to_tensor(values, dtype, stop_gradient=False)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), rtol=1e-12)


def test_value_and_gradients_among_paddle_ops():
    fused = scull.paddle.function(lambda x, b: scull.sum(scull.tanh(x + b), axis=1))
    outcomes = []
    for op in (fused, lambda x, b: paddle.tanh(x + b).sum(1)):
        w, b = leaf([[1, 2], [-1, 0.5]]), leaf([0.1, 0.2])
        loss = op((w @ w).T, b).square().sum()
        loss.backward()
        outcomes.append([loss, w.grad, b.grad])
    for pair in zip(*outcomes, strict=True):
        assert_close(*pair)


def test_third_derivative():
    x = leaf([0.5, 2.0])
    result = scull.paddle.function(scull.sin)(x)
    for expected in (x.cos(), -x.sin(), -x.cos()):
        (result,) = paddle.grad(result.sum(), x, create_graph=True)
        assert_close(result, expected)


@pytest.mark.parametrize("asked", [0, 1, 2])
def test_paddle_grad_may_ask_for_some_arguments(asked):
    xs = [leaf([2.0]), leaf([3.0]), leaf([5.0])]
    product = scull.paddle.function(lambda one, a, b, c: one * a * b * c)
    (gradient,) = paddle.grad(product(paddle.ones([1], "float64"), *xs), xs[asked])
    assert gradient.item() == 30 / xs[asked].item()


def test_structures_numbers_integers_and_unused_results():
    @scull.paddle.function
    def op(pair, count, *, rate):
        """Scales."""
        return {"scaled": pair[0] * pair[1] * rate, "unused": -pair[0], "next": count + 1}

    x, frozen = leaf([1, 2]), paddle.to_tensor([3, 4], "float64")
    result = op((x, frozen), paddle.to_tensor([7]), rate=0.5)
    result["scaled"].sum().backward()
    assert x.grad.tolist() == [1.5, 2]
    assert frozen.grad is None
    assert result["next"].tolist() == [8]
    assert result["next"].stop_gradient
    assert op.__doc__ == "Scales."


def test_static_arguments():
    op = scull.paddle.function(lambda x, axis: scull.sum(x * x, axis=axis), static_argnums=1)
    x = leaf([[1, 2], [3, 4]])
    assert op(x, 0).tolist() == [10, 20]
    op(x, 1)[0].backward()
    assert x.grad.tolist() == [[2, 4], [0, 0]]


def test_one_tensor_passed_twice_and_returned():
    x = leaf([3.0])
    product, same = scull.paddle.function(lambda a, b: (a * b, a))(x, x)
    (product + same).backward()
    assert x.grad.tolist() == [7]


def test_no_graph_is_kept_when_nothing_needs_it():
    op = scull.paddle.function(scull.exp)
    assert op(paddle.ones([2])).stop_gradient
    with paddle.no_grad():
        assert op(leaf([1.0])).stop_gradient


def test_changing_an_argument_before_backward_is_an_error():
    h = leaf([1.0]) * 2
    result = scull.paddle.function(scull.exp)(h)
    h.add_(paddle.ones_like(h))
    with pytest.raises(Exception, match="changed in place after the forward pass"):
        result.backward()


def test_arguments_are_freed_without_the_cycle_collector():
    op = scull.paddle.function(scull.exp)
    op(leaf([1.0])).backward()
    gc.disable()
    try:
        x = leaf([1.0])
        alive = weakref.ref(x)
        op(x).backward()
        del x
        assert alive() is None
    finally:
        gc.enable()


def test_an_error_in_the_function_keeps_its_type():
    with pytest.raises(scull.ShapeError):
        scull.paddle.function(scull.add)(leaf([1, 2]), leaf([1, 2, 3]))
