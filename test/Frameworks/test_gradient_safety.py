"""A gradient that a framework cannot get right is an error."""

import paddle
import pytest
import torch
from torch.autograd import forward_ad

import scull

LEAVES = {
    "torch": lambda: torch.ones(3, requires_grad=True),
    "paddle": lambda: paddle.to_tensor([1.0] * 3, stop_gradient=False),
}
FRAMEWORKS = {"torch": torch, "paddle": paddle}


@pytest.mark.parametrize("name", LEAVES)
def test_a_plain_function_does_not_cut_the_graph(name):
    leaf, double = LEAVES[name](), scull.jit(lambda x: 2 * x)
    with FRAMEWORKS[name].no_grad():
        assert double(leaf).tolist() == [2] * 3
    with pytest.raises(scull.TraceError, match=f"scull.{name}.function"):
        double(leaf)


@pytest.mark.parametrize("name", LEAVES)
def test_a_function_may_not_change_before_its_backward_pass(name):
    scale = 2.0
    result = getattr(scull, name).function(lambda x: x * scale)(LEAVES[name]()).sum()
    scale = 5.0
    # Paddle turns the errors of a backward pass into its own.
    with pytest.raises(Exception, match="has changed since it was first traced"):
        result.backward()


def test_a_parameter_is_donated_among_plain_tensors():
    weight = torch.nn.Parameter(torch.ones(3))
    with torch.no_grad():
        step = scull.jit(lambda g, w: w - g, donate_argnums=1)
        assert step(torch.ones(3), weight) is weight
    assert weight.tolist() == [0] * 3


def test_zeros_that_have_no_memory():
    leaf = LEAVES["torch"]()
    scull.torch.function(scull.tanh)(leaf).sgn().sum().backward()
    assert leaf.grad.tolist() == [0] * 3


def test_zeros_that_have_no_memory_and_an_offset():
    leaf = LEAVES["torch"]()
    torch.cat([torch.ones(4), scull.torch.function(scull.tanh)(leaf)]).sgn().sum().backward()
    assert leaf.grad.tolist() == [0] * 3


def test_other_tensors_that_have_no_memory_are_refused():
    freed = torch.ones(8)[4:]
    freed.untyped_storage().resize_(0)
    with pytest.raises(scull.UnsupportedError, match="no memory"):
        scull.exp(freed)
    with pytest.raises(scull.UnsupportedError):
        torch.func.functionalize(lambda x: scull.exp(x[4:]))(torch.ones(8))


@pytest.mark.parametrize("name", LEAVES)
def test_a_function_follows_what_it_closes_over_from_step_to_step(name):
    scale, w = 2.0, FRAMEWORKS[name].ones([3])
    op = getattr(scull, name).function(lambda x: x * w * scale)
    for scale in 2.0, 2.0, 5.0:
        w += 1
        leaf = LEAVES[name]()
        result = op(leaf)
        result.sum().backward()
        assert result.tolist() == leaf.grad.tolist() == (w * scale).tolist()
    result = op(LEAVES[name]()).sum()
    w.add_(w)
    with pytest.raises(Exception, match="has changed since it was first traced"):
        result.backward()


@pytest.mark.parametrize("name", LEAVES)
def test_a_parameter_that_is_closed_over_does_not_lose_its_gradient(name):
    w = LEAVES[name]()
    with pytest.raises(scull.TraceError, match="needs a gradient"):
        getattr(scull, name).function(lambda x: x * w)(LEAVES[name]())


DOUBLES = {
    "jit": scull.jit(lambda x: x * 2),
    "eager": lambda x: scull.multiply(x, 2),
    "closure": lambda x: scull.jit(lambda s: x * s)(2),
}


@pytest.mark.parametrize("needs_gradient", [False, True])
@pytest.mark.parametrize("name", DOUBLES)
def test_a_tangent_is_not_dropped(name, needs_gradient):
    double, x = DOUBLES[name], torch.ones(3)
    with forward_ad.dual_level():
        assert double(x).tolist() == [2] * 3
        dual = forward_ad.make_dual(x.clone().requires_grad_(needs_gradient), x)
        with pytest.raises(scull.TraceError, match=r"tangent|needs a gradient"):
            double(dual)
    for transformed in (
        lambda: torch.func.jvp(double, (x,), (x,)),
        lambda: torch.func.vmap(double)(x),
        lambda: torch.func.vjp(double, x),
    ):
        with pytest.raises(scull.ScullError):
            transformed()


def test_a_write_that_the_version_counter_misses():
    w = torch.ones(3)
    result = scull.torch.function(lambda x: x * w)(LEAVES["torch"]()).sum()
    w.data.add_(1)
    assert w._version == 0
    with pytest.raises(scull.TraceError, match="has changed since it was first traced"):
        result.backward()
