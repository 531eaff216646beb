"""scull.torch.function."""

import subprocess
import sys

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import scull
import scull.torch
from scull import _closure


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


@pytest.mark.parametrize("size", [0, 3, 10_000, 1 << 20])
@pytest.mark.parametrize("front_end", ["jit", "compile"])
def test_a_result_can_be_resized(size, front_end):
    def f(x):
        return x * 2 + 1

    torch._dynamo.reset()
    fast = scull.jit(f) if front_end == "jit" else torch.compile(f, backend=scull.torch.backend)
    x = torch.arange(2.0 * size).reshape(2, size).T
    result = fast(x)
    assert_close(result, f(x), check_stride=size > 0)
    assert result.storage_offset() == 0
    assert_close(result.resize_(4 * size + 1)[: 2 * size], f(x).T.flatten())
    result.untyped_storage().resize_(0)
    result.untyped_storage().resize_(result.nbytes)
    assert result.fill_(1).sum() == 4 * size + 1


def test_another_release_of_pytorch_is_not_given_the_allocator():
    script = """
import torch, scull
torch.__version__ = "2.17.0"
scull._libraries._make_adopt = None
x = torch.arange(65536.0).reshape(2, -1).T
result = scull.add(x, 1)
assert result.equal(x + 1) and result.stride() == x.stride()
result.resize_(1 << 17)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_the_weights_of_layers_are_hashed_only_if_python_reads_them(monkeypatch):
    class Scale(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(3), requires_grad=False)

        def forward(self, x):
            return x * self.weight

    model, x = torch.nn.Sequential(Scale(), Scale()), torch.ones(3)
    looking = scull.jit(lambda x: model(x) + sum(p.sum().item() for p in model.parameters()))
    assert looking(x)[0] == 7
    model[0].weight += 1
    assert looking(x)[0] == 11
    monkeypatch.delattr(_closure, "fingerprint")
    assert scull.jit(lambda x: model(model[0](x)))(x)[0] == 4


def test_the_state_of_a_training_loop_is_followed():
    linear, x = torch.nn.Linear(1, 1), torch.ones(1)
    optimizer = torch.optim.SGD(linear.parameters(), 1.0)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)
    functions = [
        lambda x: x * linear.bias.grad,
        lambda x: x * scheduler.get_last_lr()[0],
        lambda x: x * linear(torch.ones(1)),
        lambda x: x * linear.bias * (linear.bias * 1 < x - 3),
        lambda x: x * linear.get_parameter("bias").item(),
    ]
    jitted = [scull.jit(each) for each in functions]
    for step in range(1, 4):
        optimizer.zero_grad()
        (linear(x) * step).backward()
        optimizer.step()
        scheduler.step()
        with torch.no_grad():
            assert_close([each(x) for each in jitted], [each(x) for each in functions])


def test_an_item_that_the_function_does_not_read_may_change_before_the_backward_pass():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.settings = {"gain": 2.0, "step": 0}
            self.op = scull.torch.function(self.scale)

        def scale(self, x):
            return x * self.settings.get("gain")

    model, x = Model(), randn(3)
    result = model.op(x).sum()
    model.settings["step"] += 1
    assert torch.autograd.grad(result, x)[0].tolist() == [2] * 3


def test_results_under_torch_func():
    for x in torch.ones(3), torch.ones(1 << 16):
        slope = torch.func.grad(lambda s, x=x: (s * scull.add(x, 1)).sum())(torch.tensor(1.0))
        assert slope == 2 * len(x)


def test_a_dicts_subclass_has_its_gradients():
    class Batch(dict):
        pass

    x, w = randn(3), randn(1, 3)
    result = scull.torch.function(lambda b, w: Batch(y=b["x"] * w))(Batch(x=x), w)
    assert type(result) is Batch
    assert_close(torch.autograd.grad(result["y"].sum(), x)[0], w[0])


def test_a_modules_state_is_followed():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.ModuleList([torch.nn.Linear(3, 3)])
            self.register_buffer("gain", torch.tensor(2.0))

        def forward(self, x):
            for layer in self.layers:
                x = (x * layer.weight.T).sum(0) + layer.bias
            return x * float(self.gain) if self.training else x

    model, x = Model(), torch.arange(3.0)
    fast = scull.jit(model)
    changes = [
        lambda: None,
        lambda: model.layers[0].weight.mul_(2),
        lambda: setattr(model.layers[0].weight, "data", torch.eye(3)),
        lambda: setattr(model.layers[0], "bias", torch.nn.Parameter(x)),
        lambda: model.gain.add_(1),
        lambda: model.layers.append(torch.nn.Linear(3, 3)),
        model.eval,
    ]
    with torch.no_grad():
        for change in changes:
            change()
            assert_close(fast(x), model(x))
    with pytest.raises(scull.TraceError, match="needs a gradient"):
        fast(x)
