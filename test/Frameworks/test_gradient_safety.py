"""A gradient that a framework cannot get right is an error."""

import paddle
import pytest
import torch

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
