"""scull.torch.function under torch.compile, torch.export, torch.func and the profiler."""

import collections
import dataclasses
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import func
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.testing import assert_close

import scull
import scull.torch

BACKENDS = ["eager", "aot_eager", pytest.param(scull.torch.backend, id="scull")]
GAIN = 2.0


@pytest.fixture(autouse=True)
def _forget_graphs():
    torch.compiler.reset()
    torch.manual_seed(0)


def randn(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def whole(fn, backend="aot_eager", **options):
    return torch.compile(fn, backend=backend, fullgraph=True, **options)


@scull.torch.function
def gated(x, w, scale=1.0):
    y = scull.tanh(x * w) * scale
    return y, scull.sum(y * y, axis=0)


def plain(x, w, scale=1.0):
    y = (x * w).tanh() * scale
    return y, (y * y).sum(0)


def loss_of(op):
    def loss(x, w, scale=0.5):
        y, z = op(x.sin(), w, scale=scale)
        return y.sum() + z.cos().sum()

    return loss


def check_loss(fn, x, w, *rest):
    found = fn(x, w, *rest), loss_of(plain)(x, w, *rest)
    assert_close(*found)
    assert_close(*(torch.autograd.grad(y, (x, w)) for y in found))


@pytest.mark.parametrize("backend", [*BACKENDS, pytest.param("inductor", marks=pytest.mark.slow)])
def test_one_graph_for_all_sizes_and_numbers(backend):
    counter = CompileCounterWithBackend(backend)
    fast = whole(loss_of(gated), counter, dynamic=True)
    for rows, columns, scale in (3, 4, 0.5), (5, 2, 0.25), (7, 7, 3.0):
        check_loss(fast, randn(rows, columns), randn(columns), scale)
    assert counter.frame_count == 1


@pytest.mark.parametrize("backend", BACKENDS)
def test_sizes_that_become_symbols(backend):
    fast = whole(loss_of(gated), backend)
    for rows, columns, scale in (3, 3, 1), (4, 4, 2), (5, 2, 3), (1, 6, True):
        check_loss(fast, randn(rows, columns), randn(columns), scale)


RESHAPES = {
    "flatten": (lambda x: scull.reshape(x, -1), 1),
    "join": (lambda x: scull.concatenate([x, x[1:]]), 1),
    "pairs": (lambda x: scull.reshape(x, (-1, 2, x.shape[1])), 1),
    "transpose": (lambda x: x.T, 1),
    "truncate": (lambda x: x[:5], 3),
}


@pytest.mark.parametrize("name", RESHAPES)
def test_the_sizes_of_results(name):
    fn, graphs = RESHAPES[name]
    op, counter = scull.torch.function(fn), CompileCounterWithBackend("aot_eager")
    fast = whole(lambda x: op(x).flatten() + op(x).shape[0], counter, dynamic=True)
    for shape in (4, 3), (6, 5), (8, 2):
        x = torch.randn(shape)
        assert_close(fast(x), op(x).flatten() + len(op(x)))
    assert counter.frame_count == graphs


def test_a_size_that_no_trace_foretold_is_refused():
    fast = whole(scull.torch.function(lambda x: x[1:] if len(x) == 11 else x), dynamic=True)
    assert len(fast(torch.ones(4))) == 4
    with pytest.raises(scull.ShapeError, match="dynamic=False"):
        fast(torch.ones(11))


def test_a_size_that_depends_on_data_is_refused():
    op = scull.torch.function(scull.exp)
    with pytest.raises(torch._dynamo.exc.Unsupported, match="size depends on data"):
        whole(lambda x: op(x[x > 0]))(torch.ones(3))


Pair = collections.namedtuple("Pair", "x keep")


@dataclasses.dataclass(frozen=True)
class Settings:
    gain: float = 1.0


def test_trees_and_static_arguments():
    def fn(batch, axis, settings, activation):
        x = activation(batch["pair"].x) * settings.gain
        return {"sum": [scull.sum(scull.where(batch["pair"].keep, x, 0.0), axis)], "up": x > 0}

    op = scull.torch.function(fn, static_argnums=(1, 2, -1))
    fast, x = whole(lambda *args: op(*args)), randn(3, 4)
    batch, two = {"pair": Pair(x, x < 0.5), "nothing": None}, Settings(2.0)
    for static in (
        (0, two, scull.sin),
        (1, two, scull.sin),
        ((0, 1), two, scull.sin),
        (1, Settings(3.0), scull.sin),
        (1, two, scull.tanh),
    ):
        found = fast(batch, *static), op(batch, *static)
        assert_close(*found)
        assert_close(*(torch.autograd.grad(y["sum"][0].sum(), x) for y in found))


def test_static_arguments_that_look_alike():
    op, x = scull.torch.function(lambda x, f: f(x), static_argnums=1), torch.ones(1)
    fast = whole(lambda f: op(x, f))
    assert [fast(lambda x, n=n: x * n) for n in (2, 3)] == [2, 3]
    scaled = scull.torch.function(lambda x, settings: x * settings.gain, static_argnums=1)
    assert torch.compile(lambda x: scaled(x, Settings(3.0)), backend="aot_eager")(x) == 3


def test_a_container_that_pytorch_does_not_know_breaks_the_graph():
    class Batch(dict):
        pass

    op, x = scull.torch.function(lambda b: Batch(y=b["x"] * 2)), randn(3)
    for batch in Batch(x=x), {"x": x}:
        result = torch.compile(lambda b: op(b), backend="aot_eager")(batch)
        assert type(result) is Batch
        assert_close(result["y"], x * 2)


def test_many_ops_are_compiled_directly():
    for n in range(10):
        op = scull.torch.function(lambda x, n=n: x + n)
        assert whole(op, "eager")(torch.zeros(1)) == n


def test_errors_keep_their_type_or_their_message():
    x, w = randn(3, 4), randn(5)
    with pytest.raises(scull.ShapeError):
        torch.compile(loss_of(gated), backend="aot_eager")(x, w)
    torch.compiler.reset()
    with pytest.raises(torch._dynamo.exc.Unsupported, match="ShapeError"):
        whole(loss_of(gated))(x, w)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_graph_follows_a_closure(backend):
    scale, w, x = 2.0, torch.ones(3, dtype=torch.float64), randn(3)
    op = scull.torch.function(lambda x: x * w * scale)
    fast = whole(lambda x: op(x).sum(), backend)
    for scale in 2.0, 5.0:
        w += 1
        assert_close(torch.autograd.grad(fast(x), x)[0], w * scale)
    result = fast(x)
    w.data.add_(1)
    with pytest.raises(scull.TraceError, match="has changed since"):
        result.backward()
    result = fast(x)
    scale = 7.0
    fast(x)
    with pytest.raises(scull.TraceError, match="has changed since"):
        result.backward()
    w.requires_grad_()
    with pytest.raises(scull.TraceError, match="needs a gradient"):
        fast(x)


class Stateful(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain, self.table, self.steps = 1.0, {"gain": 1.0}, 0
        self.register_buffer("bias", torch.zeros(3))
        cell = 1.0

        def set_cell():
            nonlocal cell
            cell = 3.0

        self.set_cell = set_cell
        self.op = scull.torch.function(
            lambda x: x * self.gain * self.table["gain"] * cell * GAIN + self.bias
        )


def set_global(_):
    global GAIN
    GAIN = 3.0


WRITES = {
    "attribute": lambda m: setattr(m, "gain", 3.0),
    "item": lambda m: m.table.update(gain=3.0),
    "cell": lambda m: m.set_cell(),
    "global": set_global,
    "buffer": lambda m: setattr(m, "bias", m.bias + 1),
    "elements": lambda m: m.bias.add_(1),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_write_in_compiled_code_is_seen_or_refused(name, monkeypatch):
    write, x = WRITES[name], torch.ones(3)

    def step(model):
        write(model)
        return model.op(x)

    def run(fn):
        monkeypatch.setitem(globals(), "GAIN", 2.0)
        torch.compiler.reset()
        return fn(Stateful())

    assert_close(run(torch.compile(step, backend="aot_eager")), run(step))
    with pytest.raises(torch._dynamo.exc.Unsupported, match="closes over"):
        run(whole(step))


def test_a_write_that_could_move_before_the_call_is_refused():
    model = Stateful()
    with pytest.raises(Exception, match="closes over"):
        whole(lambda x: (model.op(x), model.bias.add_(1)))(torch.ones(3))


def test_other_writes_stay_in_the_graph():
    model, x = Stateful(), torch.ones(3)
    model.bias += 1

    def step(x):
        model.steps += 1
        result = model.op(x.add_(model.bias))
        model.gain = 5.0
        return result

    assert whole(step)(x).tolist() == [5] * 3


class Loss(torch.nn.Module):
    def forward(self, x, w):
        return loss_of(gated)(x, w)


def export(strict=False):
    rows, columns = torch.export.Dim("rows"), torch.export.Dim("columns")
    shapes = {0: rows, 1: columns}, {0: columns}
    inputs = randn(3, 4).detach(), randn(4).detach()
    return torch.export.export(Loss(), inputs, dynamic_shapes=shapes, strict=strict)


@pytest.mark.parametrize("strict", [False, True])
def test_export(strict):
    program, x, w = export(strict), randn(5, 6), randn(6)
    assert len(program.graph.find_nodes(op="call_function", target=torch.ops.scull.call.default))
    for module in program.module(), program.run_decompositions().module():
        check_loss(module, x, w)
        assert gradgradcheck(module, (x, w))
    batch = randn(2, 5, 6)
    found = (func.vmap(func.grad(f), (0, None))(batch, w) for f in (module, loss_of(plain)))
    assert_close(*found)


def test_the_closure_of_an_exported_program():
    class Model(torch.nn.Module):
        def __init__(self, forward):
            super().__init__()
            self.gain, self.weight, self.run = 2.0, torch.nn.Parameter(torch.ones(3)), forward
            self.scale = scull.torch.function(lambda x: x * self.gain)
            self.weigh = scull.torch.function(lambda x: x * self.weight)

        def forward(self, x):
            return self.run(self, x * self.weight)

    def twice(model, x):
        first, model.gain = model.scale(x), 3.0
        return first + model.scale(x)

    def run(forward):
        return torch.export.export(Model(forward), (x,)).run_decompositions().module()(x)

    x = torch.ones(3)
    assert run(lambda model, x: model.scale(x)).tolist() == [2] * 3
    with pytest.raises(scull.TraceError, match="since it was exported"):
        run(twice)
    with torch.no_grad(), pytest.raises(scull.UnsupportedError, match="tensors as arguments"):
        run(lambda model, x: model.weigh(x))


def test_a_saved_program_in_another_process(tmp_path):
    class Local(torch.nn.Module):
        def forward(self, x):
            return scull.torch.function(lambda x: x * 2)(x)

    torch.export.save(export(), tmp_path / "named.pt2")
    torch.export.save(torch.export.export(Local(), (torch.ones(3),)), tmp_path / "local.pt2")
    script = f"""
import pytest, scull, torch
from {Path(__file__).stem} import check_loss, randn
check_loss(torch.export.load("{tmp_path}/named.pt2").module(), randn(5, 6), randn(6))
with pytest.raises(scull.UnsupportedError, match="this process lacks"):
    torch.export.load("{tmp_path}/local.pt2").module()(torch.ones(3))
"""
    path = f"import sys; sys.path.append({str(Path(__file__).parent)!r})"
    subprocess.run([sys.executable, "-c", path + script], check=True, timeout=300)


TRANSFORMS = {
    "grad": lambda f: func.grad(f, (0, 1)),
    "vjp": lambda f: lambda x, w: func.vjp(f, x, w)[1](x.new_tensor(2.0)),
    "jvp": lambda f: lambda x, w: func.jvp(f, (x, w), (x.cos(), w.cos())),
    "vmap": lambda f: func.vmap(f, (1, 0)),
    "vmap of vmap": lambda f: func.vmap(func.vmap(lambda x, w: f(x[None], w), (0, None)), (1, 0)),
    "vmap of grad": lambda f: func.vmap(func.grad(f, 1), (0, None)),
    "grad of vmap": lambda f: func.grad(lambda x, w: func.vmap(f, (0, None))(x, w).sum(), 1),
    "hessian": lambda f: func.hessian(f, 1),
    "forward twice": lambda f: func.jacfwd(func.jacfwd(f, 1), 1),
    "reverse of forward": lambda f: func.jacrev(func.jacfwd(f, 1), 0),
    "third": lambda f: func.jacfwd(func.jacrev(func.grad(f, 1), 1), 1),
    "linearize": lambda f: lambda x, w: func.linearize(f, x.detach(), w.detach())[1](x, w),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_torch_func(name):
    x, w = randn(3, 4), randn(4)
    assert_close(*(TRANSFORMS[name](loss_of(op))(x, w) for op in (gated, plain)))


@pytest.mark.parametrize("name", ["grad", "jvp", "vmap of grad", "hessian"])
def test_torch_func_in_a_graph(name):
    x, w = randn(3, 4).detach(), randn(4).detach()
    fast, expected = (TRANSFORMS[name](loss_of(op)) for op in (gated, plain))
    assert_close(whole(fast)(x, w), expected(x, w))


def test_an_empty_batch():
    found = func.vmap(gated, (0, None))(randn(0, 3, 4), randn(4))
    assert [y.shape for y in found] == [(0, 3, 4), (0, 4)]


def test_forward_mode():
    op = scull.torch.function(lambda x, w: (x > 0, *gated(x, w)))
    inputs = randn(3, 4), randn(4)
    assert gradcheck(lambda *args: op(*args)[1:], inputs, check_forward_ad=True)
    assert gradgradcheck(gated, inputs, check_fwd_over_rev=True)


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_forward_mode_in_a_graph(backend):
    def push(op, x, w):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(op(forward_ad.make_dual(x, x.cos()), w)[1]).tangent

    x, w = randn(3, 4).detach(), randn(4).detach()
    assert_close(whole(push, backend)(gated, x, w), push(plain, x, w))


def test_an_op_follows_the_closure_of_an_op_that_it_calls():
    scale, x = 2.0, randn(3)
    inner = scull.torch.function(lambda x: x * scale)
    outer = scull.torch.function(lambda x: inner(x) + 1)
    for scale in 2.0, 3.0:
        assert_close(outer(x), x * scale + 1)


def test_inference_mode_and_results_that_repeat():
    op = scull.torch.function(lambda x: (x, x, x * 2))
    with torch.inference_mode():
        x = torch.ones(3)
        first, second, third = whole(lambda x: op(x))(x)
        first += 5
    assert [y.tolist() for y in (x, second, third)] == [[1] * 3, [1] * 3, [2] * 3]


def test_checkpointing_in_a_graph():
    def fn(x, w):
        return torch.utils.checkpoint.checkpoint(loss_of(gated), x, w, use_reentrant=False)

    check_loss(whole(fn), randn(3, 4), randn(4))


def test_a_transformed_tensor_that_is_closed_over_is_refused():
    def f(w):
        return scull.torch.function(lambda x: x * w)(torch.ones(3)).sum()

    w = torch.ones(3)
    for transformed in func.grad(f), func.vmap(f), func.jacfwd(f):
        with pytest.raises(scull.ScullError):
            transformed(w)
    with forward_ad.dual_level(), pytest.raises(scull.TraceError, match="tangent"):
        f(forward_ad.make_dual(w, w))


@pytest.mark.parametrize("prepare", [lambda f: f, whole], ids=["eager", "compiled"])
def test_the_profiler_has_the_name(prepare):
    fn, x, w = prepare(loss_of(gated)), randn(3, 4), randn(4)
    fn(x, w).backward()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        fn(x, w).backward()
        gated(x.detach(), w.detach())
    counts = collections.Counter(event.name for event in profile.events())
    assert (counts["scull::gated"], counts["scull::gated_backward"]) == (2, 1)
