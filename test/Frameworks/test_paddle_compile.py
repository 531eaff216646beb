"""scull.paddle.compile against Paddle's eager mode."""

import copy
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

import scull
import scull.paddle
from scull.paddle import _compile

paddle = pytest.importorskip("paddle")
nn = paddle.nn
F = nn.functional

pytestmark = pytest.mark.filterwarnings("error:Scull leaves", "ignore:When training")


def random(*shape, dtype="float32", seed=0):
    array = np.random.default_rng(seed).normal(size=shape).astype(dtype)
    return paddle.to_tensor(array, stop_gradient=False)


def assert_close(actual, expected, tolerance=1e-5):
    assert (actual is None) == (expected is None)
    if expected is not None:
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), tolerance, tolerance)


def assert_as_eager(fn, *shapes, compiled=None):
    """Compares one result and the gradients of the arguments, and gives the report."""
    compiled = compiled or scull.paddle.compile(fn)
    outcomes = []
    for version in (compiled, fn):
        paddle.seed(1)
        xs = [random(*shape, seed=i) for i, shape in enumerate(shapes)]
        result = version(*xs)
        if not result.stop_gradient:
            (result * result).sum().backward()
        outcomes.append([result, *(x.grad for x in xs)])
    assert outcomes[0][0].stop_gradient == outcomes[1][0].stop_gradient
    for actual, expected in zip(*outcomes, strict=True):
        assert_close(actual, expected)
    return compiled.report(*xs)


def train_side_by_side(model, loss, batches, make_optimizer, tolerance=1e-5):
    """Trains a model and its compiled twin, and compares them after each step."""
    twin = copy.deepcopy(model)
    compiled = scull.paddle.compile(lambda *batch: loss(twin, *batch))
    runs = [
        (compiled, make_optimizer(twin.parameters())),
        (lambda *batch: loss(model, *batch), make_optimizer(model.parameters())),
    ]
    history = []
    for step, batch in enumerate(batches):
        losses = []
        for fn, optimizer in runs:
            paddle.seed(step)
            losses.append(fn(*batch))
            losses[-1].backward()
            optimizer.step()
            optimizer.clear_grad()
        assert_close(*losses, tolerance)
        for pair in zip(twin.state_dict().values(), model.state_dict().values(), strict=True):
            assert_close(*pair, tolerance)
        history.append(float(losses[0]))
    return history, compiled.report(*batch)


def classify(model, x, labels):
    return F.cross_entropy(model(x), labels)


def momentum(parameters):
    return paddle.optimizer.Momentum(0.05, parameters=parameters)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
def test_trains_a_two_layer_network_step_for_step(dtype, tolerance):
    paddle.seed(0)
    model = nn.Sequential(nn.Linear(16, 32), nn.LayerNorm(32), nn.GELU(), nn.Linear(32, 4))
    model.to(dtype=dtype)
    x = random(64, 16, dtype=dtype).detach()
    batches = [(x, x[:, :4].argmax(1))] * 50
    history, report = train_side_by_side(model, classify, batches, momentum, tolerance)
    assert history[-1] < history[0] / 10
    assert report.regions[0][:4] == ("matmul", "add", "layer_norm", "gelu")
    assert str(report).startswith("Scull takes 9 of 9 ops\n  region 1: matmul")


def test_trains_a_convolutional_network_with_dropout_and_running_statistics():
    paddle.seed(0)
    model = nn.Sequential(
        *[nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.MaxPool2D(2), nn.Dropout(0.3)],
        *[nn.AdaptiveAvgPool2D(2), nn.Flatten(), nn.Linear(16, 3)],
    )
    batches = [(random(n, 2, 10, 10, seed=n), paddle.arange(n) % 3) for n in (6, 6, 5, 6)]
    _, report = train_side_by_side(model, classify, batches, momentum)
    assert (len(report.regions), report.left) == (1, ())
    assert str(report).endswith("Paddle draws the masks of dropout (1)")


def test_trains_a_transformer_at_two_lengths():
    paddle.seed(0)
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.1, activation="gelu")
    model = nn.Sequential(nn.Embedding(11, 16), layer, nn.Linear(16, 11))
    tokens = [paddle.randint(0, 11, [3, n]) for n in (5, 7, 5)]
    _, report = train_side_by_side(model, classify, [(t, t) for t in tokens], momentum)
    assert [report.taken.count(name) for name in ("layer_norm", "softmax", "gelu")] == [2, 1, 1]


def test_a_penalty_on_the_parameters_follows_them():
    def loss(model, x):
        penalty = sum((w * w).sum() + paddle.abs(w).mean() for w in model.parameters())
        return (x @ model.weight.T).square().mean() + 0.1 * penalty

    train_side_by_side(nn.Linear(3, 3), loss, [(random(4, 3),)] * 3, momentum)


def test_a_tensor_in_a_closure_is_live_and_may_be_replaced():
    w = random(3)
    compiled = scull.paddle.compile(lambda x: x * (2 * w[1:]).sum() + w.exp())
    x = random(3, seed=1)
    compiled(x)
    w.set_value(random(3, seed=2))
    assert_close(compiled(x), x * (2 * w[1:]).sum() + w.exp())
    w = random(3, seed=3)
    assert_close(compiled(x), x * (2 * w[1:]).sum() + w.exp())


def test_a_tensor_in_a_closure_may_stand_for_a_number():
    number = paddle.ones([])
    compiled = scull.paddle.compile(lambda: paddle.full([2], number))
    for value in (2, 3):
        number.fill_(value)
        assert compiled().tolist() == [value, value]


def test_follows_the_state_of_a_layer():
    model = nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.5), nn.LeakyReLU(0.1))
    compiled = scull.paddle.compile(model)

    def replace_weight():
        model[0].weight = model.create_parameter([4, 4])

    for change in [
        compiled.train,
        compiled.eval,
        model[1].train,
        lambda: setattr(model[1], "p", 0.25),
        replace_weight,
        lambda: model.append(nn.Tanh()),
        lambda: model[0].register_forward_post_hook(lambda layer, inputs, out: out * 2),
    ]:
        change()
        assert_as_eager(model, (5, 4), compiled=compiled)
    assert compiled.parameters()[0] is model[0].weight


def test_a_parameter_can_be_frozen_and_thawed():
    model = nn.LayerNorm(4)
    compiled = scull.paddle.compile(model)
    for frozen in (True, False):
        model.weight.stop_gradient = frozen
        compiled(random(2, 4)).sum().backward()
        assert (model.weight.grad is None) == frozen


def test_traces_once_for_each_signature(monkeypatch):
    monkeypatch.setattr(_compile, "capture", capture := Mock(wraps=_compile.capture))

    @scull.paddle.compile
    def fn(x, scale=1.0):
        return x.reshape([x.shape[0] * 2, -1]).sum(1) * scale

    for rows, scale in [(2, 1.0), (3, 1.0), (2, 1.0), (2, 0.5), (3, 1.0)]:
        x = random(rows, 4)
        assert_close(fn(x, scale=scale), x.reshape([-1, 2]).sum(1) * scale)
    assert capture.call_count == 3


def test_many_sizes():
    def fn(x):
        return F.softmax(x.reshape([x.shape[0], 2, -1]) * 2).mean(0)

    compiled = scull.paddle.compile(fn)
    for rows in [*range(2, 14), 1]:
        assert_as_eager(fn, (rows, 6), compiled=compiled)


def test_structures_methods_and_nesting():
    inner = scull.paddle.compile(lambda x: x + 1)

    class Model(nn.Layer):
        @scull.paddle.compile
        def forward(self, batch, power):
            return {"y": inner(batch["x"]) ** power, "rest": (None, 3, batch["x"])}

    x = random(3)
    result = Model()({"x": x}, power=2)
    assert_close(result["y"], (x + 1) ** 2)
    assert result["rest"][:2] == (None, 3)
    assert result["rest"][2] is x


def test_a_layer_without_parameters_may_be_made_on_the_spot():
    assert assert_as_eager(lambda x: nn.Tanh()(x), (3,)).taken == ("tanh",)


def test_a_returned_constant_can_be_changed():
    compiled = scull.paddle.compile(lambda: paddle.ones([2]))
    compiled().zero_()
    assert compiled().tolist() == [1, 1]


def test_an_argument_that_the_loss_does_not_reach_gets_no_gradient():
    def fn(x, y):
        h = x.exp()
        return h.sum(), (h * y).sum()

    x, y = random(3), random(3, seed=1)
    scull.paddle.compile(fn)(x, y)[0].backward()
    assert_close(x.grad, x.exp())
    assert y.grad is None


def test_no_grad_outside_does_not_stick():
    compiled = scull.paddle.compile(lambda x: x.exp())
    with paddle.no_grad():
        assert compiled(random(3)).stop_gradient
    assert not compiled(random(3)).stop_gradient


def test_gradient_penalty():
    def fn(x, w):
        return paddle.tanh(paddle.tanh(x * 2) @ w).sum()

    outcomes = []
    for version in (scull.paddle.compile(fn), fn):
        x, w = random(3, 4), random(4, 2, seed=1)
        (dx,) = paddle.grad(version(x, w), x, create_graph=True)
        dx.square().sum().backward()
        outcomes.append([x.grad, w.grad])
    for pair in zip(*outcomes, strict=True):
        assert_close(*pair)


def with_no_grad(x):
    with paddle.no_grad():
        h = x.exp() @ x
    return h * x


def with_flag(x):
    h = x @ x
    h.stop_gradient = True
    return h * x


def with_assignment(x):
    h = x * 2
    before = h.exp()
    h[0] = 1
    h[1] = x[2]
    h[h > 2] = 0
    return h + before


def with_assigned_constant(x):
    h = paddle.zeros([4, 4])
    h[:, 1] = x[0]
    return h * x


INDEX = [3, 0, 0]
MIXED = {
    "no_grad": with_no_grad,
    "stop_gradient": with_flag,
    "assignment": with_assignment,
    "assigned_constant": with_assigned_constant,
    "detach": lambda x: x.detach() @ x.exp(),
    "views": lambda x: x.exp().T[1:, ::2].unsqueeze(0).flatten().reshape([2, -1]).unbind(1)[0],
    "argmax": lambda x: (
        x * x.argmax(1, keepdim=True).astype("float32") + x.argmin().astype(x.dtype)
    ),
    "indexing": lambda x: x.exp()[INDEX] + x.gather(paddle.to_tensor(INDEX), 1).T,
    "data_dependent_size": lambda x: F.gelu(x[x > 0] * 0.1).reshape([-1, 1]).logsumexp(0) + x,
    "tensor_as_index": lambda x: x.exp()[x[0].argmax()],
    "sorting": lambda x: x.topk(2)[0].exp() + x.sort(0)[:, :2] + x.cumsum(1)[:, 2:],
    "rows": lambda x: sum(row.exp() for row in x @ x.tanh()),
    "einsum": lambda x: paddle.einsum("ij,jk->ik", x.exp(), x),
    "random": lambda x: x * paddle.rand([4]) + paddle.randn([4, 1]) + paddle.bernoulli(x * 0 + 0.5),
    "other_math": lambda x: x.prod(1) + x.roll(1, 0).atan() + x.round(1) + x % 0.3 + x.norm(3, 1),
    "other_types": lambda x: x * paddle.complex(x, x.exp()).abs(),
    "interpolate": lambda x: F.interpolate(x.exp()[None, None], scale_factor=2, mode="bilinear"),
    "constants_alone": lambda x: x @ paddle.ones([4, 4]).tril().exp(),
    "smoothing": lambda x: F.cross_entropy(x, paddle.arange(4), label_smoothing=0.1),
}


PARTLY_LEFT = {
    "data_dependent_size",
    "random",
    "other_math",
    "other_types",
    "views",
    "tensor_as_index",
    "smoothing",
}


@pytest.mark.parametrize("name", MIXED)
def test_ops_are_left_to_paddle_one_by_one(name):
    report = assert_as_eager(MIXED[name], (4, 4))
    assert report.regions
    assert bool(report.left) == (name in PARTLY_LEFT)


def writes_to_a_view(x):
    h = x * 2
    h[0][1] = 5
    return h


def reads_a_stale_view(x):
    h = x * 2
    row = h[0]
    h[0, 0] = 5
    return row


def stops_late(x):
    h = x * 2
    out = h * x
    h.stop_gradient = True
    return out


def hooks(x):
    h = x * 2
    h.register_hook(lambda gradient: gradient * 3)
    return h + 1


def differentiates(x):
    return paddle.grad(x.tanh().sum(), x, create_graph=True)[0]


ZERO, ONES = paddle.zeros([], "int64"), paddle.ones([4])
WHOLLY_LEFT = {
    "bool": lambda x: x if x.sum() > 0 else -x,
    "item": lambda x: x * x.max().item(),
    "loops over": lambda x: sum(x[x > 0]),
    "size that depends on the data": lambda x: x / x[x > 0].shape[0],
    "is_contiguous": lambda x: x if x.T.is_contiguous() else -x,
    "as a number": lambda x: F.softmax(x, ZERO),
    "tensor as a number": lambda x: x.flip(x[0, :2].argmax()),
    "__str__": lambda x: x * len(str(x.detach())),
    "__init__": lambda x: x * paddle.Tensor(np.ones(4, "float32")),
    "of the class Tensor": lambda x: x * paddle.Tensor.clone(ONES),
    "numpy": lambda x: x * float(x.numpy()[0, 0]),
    "a view in place": writes_to_a_view,
    "view of a tensor": reads_a_stale_view,
    "stop_gradient": stops_late,
    "register_hook": hooks,
    "grad": differentiates,
    "creates parameters": lambda x: nn.LayerNorm(4)(x),
    r"2\^53": lambda x: x * (paddle.to_tensor([2**53 + 1]) % 2).astype("float32"),
    "eager mode": scull.paddle.function(scull.tanh),
}


@pytest.mark.parametrize("reason", WHOLLY_LEFT)
def test_functions_left_to_paddle(reason):
    with pytest.warns(UserWarning, match=f"Scull leaves all of .* to Paddle: .*{reason}"):
        report = assert_as_eager(WHOLLY_LEFT[reason], (4, 4))
    assert str(report).startswith("Paddle runs the whole function")
    assert paddle.in_dynamic_mode()


class Counts(nn.Layer):
    def __init__(self):
        super().__init__()
        self.calls = 0
        self.seen = []

    def forward(self, x):
        self.calls += 1
        self.last = x * self.calls
        self.seen.append(self.last)
        return self.last


class Accumulates(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([2]))

    def forward(self, x):
        self.total += x
        return self.total * 1


@pytest.mark.parametrize("layer", [Counts, Accumulates])
def test_a_layer_that_changes_itself_does_so_once_for_each_call(layer):
    model = layer()
    compiled = scull.paddle.compile(model)
    with pytest.warns(UserWarning, match="it changes") as caught:
        results = [compiled(paddle.ones([2])).tolist() for _ in range(3)]
    assert results == [[1, 1], [2, 2], [3, 3]]
    assert len(caught) == 1
    assert all(isinstance(x, paddle.Tensor) for x in getattr(model, "seen", []))


def test_a_request_to_check_for_nan_is_left_to_paddle():
    compiled, x = scull.paddle.compile(lambda x: x.log()), -paddle.ones([1])
    compiled(x)
    paddle.set_flags({"FLAGS_check_nan_inf": True})
    try:
        with pytest.raises(RuntimeError, match="NAN or INF"):
            compiled(x)
    finally:
        paddle.set_flags({"FLAGS_check_nan_inf": False})


def cube(x):
    return x * x * x


def with_a_hook(fn, x):
    y = fn(x)
    y.register_hook(lambda gradient: gradient * 3)
    return paddle.grad(y.sum(), x)[0]


def with_a_hook_on_the_gradient(fn, x):
    (dx,) = paddle.grad(fn(x).sum(), x, create_graph=True)
    dx.register_hook(lambda gradient: gradient * 3)
    return paddle.grad(dx.sum(), x)[0]


def with_a_penalty(fn, x):
    loss = fn(x).sum()
    (loss + paddle.grad(loss, x, create_graph=True)[0].square().sum()).backward()
    return x.grad


REQUESTS = {
    "forward_mode": lambda fn, x: paddle.incubate.autograd.jvp(fn, x, x.detach() + 1)[1],
    "jacobian": lambda fn, x: paddle.autograd.jacobian(fn(x), x)[:],
    "hessian": lambda fn, x: paddle.autograd.hessian(fn(x).sum(), x)[:],
    "hook": with_a_hook,
    "hook_on_the_gradient": with_a_hook_on_the_gradient,
    "penalty": with_a_penalty,
}


@pytest.mark.parametrize("wrap", [scull.paddle.compile, scull.paddle.function])
@pytest.mark.parametrize("name", REQUESTS)
def test_requests_of_autograd_are_honoured(name, wrap):
    assert_close(*(REQUESTS[name](fn, random(3)) for fn in (wrap(cube), cube)))


@pytest.mark.parametrize("wrap", [scull.paddle.compile, scull.paddle.function])
def test_a_second_backward_pass_is_an_error_and_not_a_crash(wrap):
    loss = wrap(lambda x: (x * 2, x * x))(random(3))[1].sum()
    loss.backward(retain_graph=True)
    with pytest.raises(OSError, match="Add the losses up"):
        loss.backward()


def test_a_wrong_function_raises_the_error_of_eager_mode():
    with pytest.raises(ValueError, match="Broadcast dimension mismatch"):
        scull.paddle.compile(lambda x, y: x + y)(random(3), random(4))


def test_tracing_leaves_paddle_as_it_was():
    owners = [paddle.Tensor, paddle.pir.Value, nn.Layer, paddle._C_ops]
    before = [dict(vars(owner)) for owner in owners]
    scull.paddle.compile(lambda x: x * 2).report(random(2))
    scull.paddle.compile(lambda x: 1 / 0).report(random(2))
    assert [dict(vars(owner)) for owner in owners] == before


@pytest.mark.parametrize("shape", [(), (0, 3), (1, 1)])
def test_scalar_and_empty_tensors(shape):
    assert assert_as_eager(lambda x: (x * 2).exp() + x.sum(), shape).regions


def test_half_precision_rounds_after_each_op():
    def fn(x):
        return (x.astype("float16") * 3).astype("float32")

    x = random(100)
    assert scull.paddle.compile(fn)(x).tolist() == (x.numpy().astype("float16") * 3).tolist()


def test_bfloat16_forward_and_backward():
    x = paddle.to_tensor([0.5, -3.0], "bfloat16", stop_gradient=False)
    result = scull.paddle.compile(lambda x: (x * x * 2).sum())(x)
    result.backward()
    assert result.dtype == x.grad.dtype == paddle.bfloat16
    assert result.astype("float32").item() == 18.5
    assert x.grad.astype("float32").tolist() == [2, -12]


def test_clip_refuses_crossed_bounds_as_paddle_does():
    for fn in (paddle.clip, scull.paddle.compile(paddle.clip)):
        with pytest.raises(ValueError, match="min"):
            fn(random(2), 1.0, 0.0)


def test_threads_trace_and_run_at_once():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
    compiled = scull.paddle.compile(model)

    def work(rows):
        x = random(rows, 4)
        for _ in range(20):
            assert_close(compiled(x), model(x))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 9)))
