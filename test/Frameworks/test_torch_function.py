"""scull.torch.function."""

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import scull
import scull.torch


def randn(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=torch.float64, generator=generator, requires_grad=True)


@scull.torch.function
def gated(x, w, scale=1.0):
    y = scull.tanh(x * w) * scale
    return y, scull.sum(y * y, axis=0)


def test_first_and_second_derivatives():
    inputs = randn(3, 4), randn(4)
    assert gradcheck(gated, inputs)
    assert gradgradcheck(gated, inputs)


def test_third_derivative():
    x = randn(5)
    y = scull.torch.function(scull.sin)(x)
    for _ in range(3):
        (y,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    assert_close(y, -x.cos())


def test_numbers_and_frozen_inputs():
    x, w = randn(3, 4), randn(4).detach()
    for scale in (0.5, 3.0):
        actual, expected = gated(x, w, scale=scale)[0], (x * w).tanh() * scale
        assert_close(actual, expected)
        assert_close(*(torch.autograd.grad(y.sum(), x) for y in (actual, expected)))


def test_nested_arguments_masks_and_static_arguments():
    def fn(batch, axis):
        loss = scull.where(batch["keep"], batch["x"], 0.0)
        return {"sum": scull.sum(loss, axis=axis), "positive": batch["x"] > 0}

    op = scull.torch.function(fn, static_argnums=(1,))
    x = randn(3, 4)
    keep = x.detach() < 0.5
    for axis in (0, 1):
        found = op({"x": x, "keep": keep}, axis)
        assert_close(found, {"sum": (x * keep).sum(axis), "positive": x > 0})
        assert_close(torch.autograd.grad(found["sum"].sum(), x)[0], keep.double())


def test_changing_a_saved_input_is_noticed():
    x = randn(3, 4) * 1
    y, _ = gated(x, randn(4))
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_inside_torch_compile():
    def fn(x, w):
        return gated(x.exp(), w)[1].cos().sum()

    inputs = randn(3, 4), randn(4)
    found = [f(*inputs) for f in (torch.compile(fn, backend=scull.torch.backend), fn)]
    assert_close(*found)
    assert_close(*(torch.autograd.grad(y, inputs) for y in found))


def test_a_tensor_without_dense_data_is_refused():
    for tensor in torch.ones(3).to_sparse(), torch.ones(3, device="meta"):
        with pytest.raises(scull.UnsupportedError, match="must be dense and have its data"):
            scull.exp(tensor)


def test_a_result_cannot_be_resized():
    with pytest.raises(RuntimeError, match="not resizable"):
        scull.exp(torch.ones(3)).untyped_storage().resize_(100)
