"""The back end through torch.compile: sizes, views, mutation, promotion, corners and the report."""

import copy
import cProfile
import itertools
import math
import random

import pytest
import torch
import torch.nn.functional as F
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import scull.torch
from scull.torch._backend import compile_graph
from scull.torch._regions import Region, plan


@pytest.fixture(autouse=True)
def fresh_start():
    torch.compiler.reset()
    scull.torch.report(clear=True)
    torch.manual_seed(0)


def compiled(fn, **settings):
    return torch.compile(fn, backend=scull.torch.backend, **settings)


def graphs():
    return scull.torch.report().graphs


def reasons():
    return {(op.split(".")[1], why) for graph in graphs() for op, why in graph.left}


def assert_like_eager(fn, *args, **tolerances):
    actual = compiled(fn, fullgraph=True)(*args)
    assert_close(actual, fn(*args), equal_nan=True, check_stride=True, **tolerances)
    assert any(graph.regions for graph in graphs())
    return actual


def test_symbolic_sizes_need_one_graph():
    def fn(x, w):
        y = F.layer_norm(x.view(-1, x.shape[-1]) * x.shape[0], x.shape[-1:], w)
        return (y[1:] * x.shape[1] ** -0.5).softmax(-1).square().mean(0) + y.shape[0]

    fast = compiled(fn, dynamic=True, fullgraph=True)
    for shape in [(2, 3, 5), *((n, n + 2, 3 * n) for n in range(3, 15))]:
        x = torch.randn(shape, dtype=torch.float64, requires_grad=True)
        w = torch.randn(shape[-1], dtype=torch.float64, requires_grad=True)
        actual, expected = fast(x, w), fn(x, w)
        assert_close(actual, expected)
        assert_close(*(torch.autograd.grad(y.sum(), (x, w)) for y in (actual, expected)))
    assert [graph.phase for graph in graphs()] == ["forward", "backward"]


def test_a_changing_number_does_not_keep_compiling():
    fast = compiled(lambda x, rate: x - rate * x.tanh())
    x = torch.randn(9)
    for rate in [0.5, 0.25, 0.1, 0.07, 0.01]:
        assert_close(fast(x, rate), x - rate * x.tanh())
    assert len(graphs()) == 2
    assert graphs()[-1].taken["aten.mul.Tensor"] == 1


def test_sizes_that_depend_on_data_stay_with_pytorch():
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_like_eager(lambda x: x[x > 0].exp().sum() * 2, torch.randn(20))
    assert ("exp", "a size depends on data") in reasons()


LAYOUTS = {
    "transposed": lambda x: x.transpose(1, 3),
    "channels last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "sliced": lambda x: x[1:, ::2, :, 1:],
    "broadcast": lambda x: x[:, :1].expand(-1, 6, -1, -1),
    "sizes of 1": lambda x: x[:1, :, :1].contiguous(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_results_have_eager_strides(layout):
    def fn(x):
        return x * 2 + 1, x.softmax(1), x.sum(2, keepdim=True), x.relu().contiguous()

    assert_like_eager(fn, LAYOUTS[layout](torch.randn(3, 4, 5, 6)))


def test_views_keep_their_aliasing():
    def fn(x):
        y = x.exp()
        return y, y.t()[1:], (y.view(-1) + 1), x[0], y.clone(), x * 1

    x = torch.randn(3, 4)
    y, view, _, row, clone, same = assert_like_eager(fn, x)
    assert view.data_ptr() == y[0, 1:].data_ptr()
    assert row.data_ptr() == x.data_ptr()
    assert clone.data_ptr() != y.data_ptr()
    assert same.data_ptr() != x.data_ptr()


def test_equal_results_do_not_share_memory():
    a, b = assert_like_eager(lambda x: (x.sum(0) + 1, (x.sum(0) + 1).clone()), torch.randn(3, 4))
    assert a.data_ptr() != b.data_ptr()


def mutate_and_read(x, y):
    before = x + y
    x.mul_(2).add_(y)
    return before, x * y


def mutate_views(x, y):
    x[1:, ::2].add_(y[1:, ::2]).tanh_()
    y.t()[0].zero_()
    return x + y


def swap(x, y):
    held = x * 2
    x.copy_(y + 1)
    y.copy_(held)


def mutate_by_transpose(x, y):
    x.copy_(x.t() * 2 + y)


def mutate_by_reduction(x, y):
    x.sub_(x.mean(0)).div_(x.norm())
    y.add_(x)


@pytest.mark.parametrize(
    "fn", [mutate_and_read, mutate_views, swap, mutate_by_transpose, mutate_by_reduction]
)
@pytest.mark.parametrize("arguments", ["apart", "transposed", "same", "overlapping"])
def test_mutation(fn, arguments):
    def call(f, memory):
        x, y = {
            "apart": (memory[:64], memory[64:]),
            "transposed": (memory[:64].t(), memory[64:]),
            "same": (memory[:64],) * 2,
            "overlapping": (memory[:64], memory[:64].view(64, 64)),
        }[arguments]
        return f(x, y), memory

    memory = torch.randn(128, 64)
    assert_close(call(compiled(fn), memory.clone()), call(fn, memory.clone()))
    assert any(graph.regions for graph in graphs())


TYPES = [torch.bool, torch.int32, torch.int64, torch.float16, torch.bfloat16, torch.float32]


@pytest.mark.parametrize(
    ("first", "second"), list(itertools.combinations([*TYPES, torch.float64], 2))
)
def test_promotion(first, second):
    def fn(x, y):
        pairs = [(x, y), (x, y[0]), (x[0], y), (x[0], y[0]), (x, 2), (x, 2.5), (y, True)]
        stacked = [(a + b, a * b, a / b, a < b, torch.where(x > 1, a, b)) for a, b in pairs]
        return stacked, torch.cat([x, y]).sum()

    x, y = torch.tensor([3, 0, 1, 2]).to(first), torch.tensor([2, 1, 4, 1]).to(second)
    graph = make_fx(fn, tracing_mode="fake")(x, y)
    assert_close(compile_graph(graph, phase="inference")([x, y]), fn(x, y))


def test_halves_round_at_casts_and_comparisons():
    x = torch.tensor([0.1, 1.001, 70000.0])
    assert_like_eager(
        lambda x: (x.half().float() - x, x.bfloat16() == 0.1, (x.bfloat16() * 2).half().isinf()),
        x,
        rtol=0,
        atol=0,
    )


CORNERS = [0.0, -0.0, 1.0, -1.0, 0.5, 3.0, -3.0, 6.0, 1e-30, 1e30, math.inf, -math.inf, math.nan]
UNARY = """sign abs relu sqrt rsqrt log log1p exp expm1 tanh sigmoid erf floor ceil trunc
reciprocal"""
ACTIVATIONS = "leaky_relu hardtanh hardsigmoid hardswish elu softplus silu"
AT_CORNERS = {
    **{name: getattr(torch, name) for name in UNARY.split()},
    **{name: getattr(F, name) for name in ACTIVATIONS.split()},
    **{f"pow {p}": lambda x, p=p: x**p for p in [0, 0.5, -0.5, 2, -1, 1.5]},
    "maximum": lambda x: torch.maximum(x, x.flip(0)),
    "clamp": lambda x: x.clamp(-1, 3),
    "clamp crossed": lambda x: x.clamp(3, -1),
    "softmax": lambda x: torch.stack([x, x.flip(0)]).softmax(0),
    "log_softmax": lambda x: torch.stack([x, x.flip(0)]).log_softmax(0),
    "logsumexp": lambda x: torch.stack([x, x]).logsumexp(0),
    "amax": lambda x: torch.stack([x, x.abs()]).amax(0),
    "renorm": lambda x: torch.stack([x, x]).renorm(1, 1, 1e-6),
}


@pytest.mark.parametrize("name", AT_CORNERS)
def test_corners(name):
    fn = AT_CORNERS[name]
    x = torch.tensor(CORNERS, requires_grad=True)
    actual, expected = compiled(lambda x: fn(x))(x), fn(x)
    assert_close(actual, expected, equal_nan=True)
    # Eager's own gradient at NaN differs between its vector and its scalar loops.
    gradients = [torch.autograd.grad(y.sum(), x)[0][:-1] for y in (actual, expected)]
    assert_close(*gradients, equal_nan=True)
    assert graphs()[0].regions


def test_dropout_draws_eager_masks():
    def fn(x):
        return F.dropout(x.tanh(), 0.3) + F.dropout(x.exp().t(), 0.3).t()

    x = torch.randn(40, 50, requires_grad=True)
    found = []
    for f in (compiled(fn), fn):
        torch.manual_seed(1)
        y = f(x)
        found.append((y, torch.autograd.grad(y.sum(), x)))
    assert_close(*found)
    assert len(graphs()[0].regions) == 1


OPTIMISERS = {
    "SGD": lambda ps, **kw: torch.optim.SGD(ps, 0.1, momentum=0.9, weight_decay=0.01, **kw),
    "AdamW": lambda ps, **kw: torch.optim.AdamW(ps, 0.1, **kw),
    "RMSprop": lambda ps, **kw: torch.optim.RMSprop(ps, 0.01, centered=True, **kw),
}


def assert_steps_like_eager(make_optimiser):
    ours = [torch.randn(s, requires_grad=True) for s in [(5, 7), (7,), (5, 7)]]
    theirs = copy.deepcopy(ours)
    fast, eager = compiled(make_optimiser(ours).step), make_optimiser(theirs).step
    for _ in range(4):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = b.grad = torch.randn_like(a)
        fast()
        eager()
        assert_close(ours, theirs)


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize("name", OPTIMISERS)
def test_optimisers(name, foreach):
    assert_steps_like_eager(lambda ps: OPTIMISERS[name](ps, foreach=foreach))
    assert graphs()[-1].regions
    assert not graphs()[-1].left


FUSED = {
    "Adam": lambda ps: torch.optim.Adam(ps, 0.1, weight_decay=0.1, amsgrad=True, fused=True),
    "AdamW": lambda ps: torch.optim.AdamW(ps, torch.tensor(0.1), maximize=True, fused=True),
    "SGD": lambda ps: torch.optim.SGD(ps, 0.1, 0.9, weight_decay=0.1, nesterov=True, fused=True),
}


@pytest.mark.parametrize("name", FUSED)
def test_fused_optimisers(name):
    assert_steps_like_eager(FUSED[name])
    assert not any("fused" in op for op, _ in reasons())


def saved_by(fn, *inputs):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        y = compiled(fn, fullgraph=True)(*inputs)
    assert_close(*(torch.autograd.grad(z.sum(), inputs) for z in (y, fn(*inputs))))
    return saved


def test_attention_scores_are_not_saved():
    q, k, v = (torch.randn(2, 64, 4, dtype=torch.float64, requires_grad=True) for _ in range(3))
    saved = saved_by(lambda q, k, v: ((q @ k.mT / 2).softmax(-1) @ v).sin(), q, k, v)
    assert max(x.numel() for x in saved) == q.numel()


def test_the_positions_of_peaks_are_not_saved():
    saved = saved_by(
        lambda x: F.max_pool2d(x, 2).sin(), torch.randn(1, 2, 8, 8, requires_grad=True)
    )
    assert all(x.is_floating_point() for x in saved)


def test_a_size_of_a_result_does_not_end_a_region():
    def fn(x, w):
        y = F.conv1d(x, w, stride=2)
        return y.view(-1, y.shape[-1]).tanh().sum(0) / y.shape[-1]

    fast, w = compiled(fn, dynamic=True), torch.randn(4, 2, 3, requires_grad=True)
    for length in 11, 14:
        x = torch.randn(5, 2, length)
        assert_close(fast(x, w), fn(x, w))
    assert {len(graph.regions) for graph in graphs()} == {1}


@pytest.mark.parametrize("freezes", [False, True])
@torch.no_grad()
def test_weights_are_read_on_each_call_unless_frozen(freezes):
    def make():
        return torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Tanh())

    x, fast = torch.randn(32, 64), compiled(lambda net, x: net(x), options={"freeze": freezes})
    first, second = make(), make()
    for net in first, second:
        assert_close(fast(net, x), net(x))
    first.load_state_dict(make().state_dict())
    assert_close(fast(first, x), before := first(x))
    # This breaks the promise, and so shows what was prepared.
    first[0].weight.data.neg_()
    assert_close(fast(first, x), before if freezes else first(x))


@pytest.mark.parametrize("op", [torch.gather, torch.index_select])
def test_a_negative_index_is_an_error_where_it_is_in_eager_mode(op):
    with pytest.raises(IndexError):
        compiled(lambda x, index: op(x, 0, index))(torch.ones(3), torch.tensor([-1]))


def test_a_convolutional_network_trains():
    nn = torch.nn
    eager = nn.Sequential(
        nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.GroupNorm(2, 8), nn.SiLU()
    ).to(torch.float64, memory_format=torch.channels_last)
    model = copy.deepcopy(eager)
    fast = compiled(model)
    x = torch.randn(4, 3, 9, 9, dtype=torch.float64)
    for training in (True, False):
        for net in (fast, eager):
            net.train(training)(x).square().mean().backward()
        assert_close(model.state_dict(), eager.state_dict())
        assert_close([p.grad for p in model.parameters()], [p.grad for p in eager.parameters()])
    assert not any("norm" in op for op, _ in reasons())


def test_checkpointing_and_autocast():
    layer = torch.nn.Linear(16, 16)

    def fn(x):
        with torch.autocast("cpu", torch.bfloat16):
            y = torch.utils.checkpoint.checkpoint(lambda x: layer(x).relu(), x, use_reentrant=False)
        return y.float() + x

    x = torch.randn(4, 16, requires_grad=True)
    found = [(y, torch.autograd.grad(y.sum(), x)) for y in (compiled(fn)(x), fn(x))]
    assert_close(*found)
    assert all(graph.regions for graph in graphs())


def test_what_scull_cannot_take_is_left_with_a_reason():
    def fn(x, small, empty, elsewhere):
        return x.det().relu(), small + 1, empty.exp(), elsewhere.sin(), x.t()

    args = (
        torch.randn(3, 3),
        torch.ones(3, dtype=torch.complex64),
        torch.ones(0),
        torch.ones(3, device="meta"),
    )
    assert_close(compiled(fn)(*args)[:3], fn(*args)[:3])
    assert reasons() == {
        ("_linalg_det", "Scull has no lowering for it"),
        ("add", "Scull has no torch.complex64"),
        ("exp", "a tensor is empty"),
        ("sin", "a tensor is on meta"),
        ("t", "a view costs nothing"),
    }
    assert "took 1 x [1 x relu]" in str(scull.torch.report())


def test_a_region_may_have_no_inputs():
    assert_like_eager(lambda: torch.ones(5, 5).tril() * 2)


def test_a_large_transpose_is_taken_alone():
    assert_like_eager(lambda x: x.t().contiguous(), torch.randn(200, 300))


def test_a_lone_copy_is_left():
    compiled(torch.clone)(torch.ones(3))
    assert reasons() == {("clone", "a lone copy or fill")}


def test_modes_are_accepted_and_other_options_refused():
    assert_close(compiled(torch.sin, mode="max-autotune")(torch.zeros(2)), torch.zeros(2))
    with pytest.raises(Exception, match="unknown mode"):
        compiled(torch.cos, mode="fastest")(torch.ones(2))
    with pytest.raises(Exception, match="only option is 'freeze'"):
        compiled(torch.tan, options={"unroll": 2})(torch.ones(2))


def random_program(seed, length):
    """Mixes ops that Scull takes with ones that it leaves, to try the ordering of regions."""

    def fn(*values):
        pick, values = random.Random(seed), list(values)
        for _ in range(length):
            a, b = pick.choice(values[-6:]), pick.choice(values)
            ops = [
                lambda a, b: a + b,
                lambda a, b: (a * b).tanh(),
                lambda a, b: a - b.mean(0),
                lambda a, b: a.t(),
                lambda a, b: b[1].expand(4, 4),
                lambda a, b: torch.cat([a.split(2)[1], b[:2]]),
                lambda a, b: a.clone(),
                lambda a, b: torch.var_mean(a, 1, keepdim=True)[1] * torch.ones(4, 4),
                lambda a, b: a @ b / 4,
                lambda a, b: a.lgamma().atan(),
            ]
            values.append(pick.choice(ops)(a, b))
        return values[-1], *pick.sample(values, 4)

    return fn


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs(seed):
    inputs = [torch.randn(4, 4, dtype=torch.float64) for _ in range(2)]
    fn = random_program(seed, 30)
    graph = make_fx(fn, tracing_mode="fake")(*inputs)
    actual = compile_graph(graph, phase="inference")(list(inputs))
    assert_close(actual, fn(*inputs), check_stride=True)


def test_planning_is_near_linear():
    def calls(length):
        graph = make_fx(random_program(0, length), tracing_mode="fake")(torch.ones(4, 4)).graph
        with cProfile.Profile() as profile:
            assert any(isinstance(step, Region) for step in plan(graph).steps)
        return sum(entry.callcount for entry in profile.getstats())

    # Quadratic planning would make 64 times as many.
    assert calls(800) < 16 * calls(100)


def test_results_for_a_gpu_get_their_layout():
    with torch._subclasses.FakeTensorMode():
        result = scull._libraries._describe("torch").allocate([4, 2, 3], [2, 0, 1], "bf16", 0)
    assert (result.shape, result.stride()) == ((2, 3, 4), (3, 1, 6))
    assert result.dtype == torch.bfloat16 and result.is_cuda


def test_as_strided_counts_from_the_start_of_the_memory():
    def fn(x):
        return x.as_strided((2, 2), (1, 1), 1) * 2 + 1

    fast = torch.compile(fn, backend=scull.torch.backend)
    for x in torch.arange(4.0), torch.arange(8.0)[4:]:
        assert torch.equal(fast(x), fn(x))


def test_a_model_of_inference_tensors_can_be_frozen():
    with torch.inference_mode():
        model, x = torch.nn.Linear(64, 64), torch.randn(2, 64)
        fast = torch.compile(model, backend=scull.torch.backend, options={"freeze": True})
        torch.testing.assert_close(fast(x), model(x))
