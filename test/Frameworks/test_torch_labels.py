"""A label out of range raises what eager mode raises."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import scull.torch


@pytest.fixture(autouse=True)
def fresh_start():
    torch.compiler.reset()
    torch.manual_seed(0)


def compiled(fn):
    return torch.compile(fn, backend=scull.torch.backend, fullgraph=True)


def image_loss(x, labels):
    return F.cross_entropy(x.T.reshape(1, 4, 3, 1), labels.view(1, 3, 1))


def gradient_alone(x, labels):
    return torch.func.grad(lambda x: F.nll_loss(x, labels, reduction="sum"))(x)


LOSSES = {
    "mean": lambda x, labels: F.cross_entropy(x, labels),
    "none": lambda x, labels: F.nll_loss(x, labels, reduction="none"),
    "weighted": lambda x, labels: F.cross_entropy(x, labels, torch.arange(1.0, 5)),
    "smoothed": lambda x, labels: F.cross_entropy(x, labels, label_smoothing=0.1),
    "image": image_loss,
    "gradient": gradient_alone,
}


@pytest.mark.parametrize("name", LOSSES)
def test_compiled_losses(name):
    eager, fast = LOSSES[name], compiled(LOSSES[name])
    x, labels = torch.randn(3, 4), torch.tensor([0, -100, 3])
    assert_close(fast(x, labels), eager(x, labels))
    for label in [4, -1, 2**32]:
        labels[1] = label
        with pytest.raises(IndexError, match=f"{label} is out of bounds"):
            eager(x, labels)
        with pytest.raises(scull.OutOfRangeError, match=f"{label} is out of bounds"):
            fast(x, labels)


def test_a_failed_step_updates_nothing():
    @compiled
    def step(x, labels):
        x.sub_(gradient_alone(x, labels))

    x = torch.ones(3, 4)
    with pytest.raises(IndexError):
        step(x, torch.tensor([0, 4, 1]))
    assert_close(x, torch.ones(3, 4))
    step(x, torch.tensor([0, 3, 1]))
    assert_close(x, 1.0 + F.one_hot(torch.tensor([0, 3, 1])))


def test_one_hot_raises_as_in_eager_mode():
    def encode(labels):
        return F.one_hot(labels, 3) * 2

    for fn in encode, compiled(encode):
        assert fn(torch.tensor([0, 2])).tolist() == [[2, 0, 0], [0, 0, 2]]
        for label in 3, -1:
            with pytest.raises(RuntimeError, match="Class values must be"):
                fn(torch.tensor([0, label]))


def test_an_op_of_ones_own():
    loss = scull.torch.function(scull.cross_entropy)
    with pytest.raises(IndexError, match="cross_entropy: label 4 "):
        loss(torch.randn(2, 4, requires_grad=True), torch.tensor([4, 0]))
