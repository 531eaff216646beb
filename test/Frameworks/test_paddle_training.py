"""Whole training steps under scull.paddle.compile, against Paddle's eager mode."""

import copy
import warnings
from unittest.mock import Mock

import pytest

import scull
import scull.paddle
from scull.paddle import _optimisers, _plan

paddle = pytest.importorskip("paddle")
from test_paddle_compile import (  # noqa: E402
    assert_as_eager,
    assert_close,
    classify,
    momentum,
    random,
    train_side_by_side,
)

nn, optimizer = paddle.nn, paddle.optimizer
F = nn.functional

pytestmark = pytest.mark.filterwarnings("error:Scull leaves", "ignore:When training")


def gentle(parameters):
    return optimizer.SGD(1e-4, parameters=parameters)


@pytest.mark.slow
def test_resnet18_is_one_region():
    paddle.seed(0)
    model = paddle.vision.models.resnet18(num_classes=10)
    # In float32 some ReLU always falls on the other side of 0.
    model.to(dtype="float64")
    images = [random(4, 3, 64, 64, dtype="float64", seed=n).detach() for n in range(4)]
    batches = [(x, paddle.arange(4)) for x in images]
    _, report = train_side_by_side(model, classify, batches, gentle, 1e-6)
    assert (len(report.regions), report.left) == (1, ())


def test_a_transformer_encoder_with_dropout_is_one_region():
    paddle.seed(0)
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, 64, dropout=0.1), 3)
    model = nn.Sequential(nn.Embedding(11, 32), encoder, nn.Linear(32, 11))
    tokens = [paddle.randint(0, 11, [3, n]) for n in (9, 9, 7, 9)]
    _, report = train_side_by_side(model, classify, [(t, t) for t in tokens], momentum)
    assert (len(report.regions), report.left, report.masks) == (1, (), 12)


RECURRENT = {
    "lstm": lambda: nn.LSTM(4, 5, 2, direction="bidirect"),
    "gru": lambda: nn.GRU(4, 5),
    "plain": lambda: nn.SimpleRNN(4, 5, activation="relu"),
    "projection": lambda: nn.LSTM(4, 6, proj_size=5),
    "cell": lambda: nn.RNN(nn.GRUCell(4, 5), is_reverse=True),
    "dropout": lambda: nn.GRU(4, 5, 2, dropout=0.5),
}


@pytest.mark.parametrize("lengths", [None, [6, 2, 4]])
@pytest.mark.parametrize("name", RECURRENT)
def test_recurrent_layers(name, lengths):
    def loss(model, x, lengths):
        return model(x, sequence_length=lengths)[0].square().mean()

    paddle.seed(0)
    batch = random(3, 6, 4).detach(), lengths and paddle.to_tensor(lengths)
    _, report = train_side_by_side(RECURRENT[name](), loss, [batch] * 3, momentum)
    assert ("rnn" in dict(report.left)) == (name == "dropout")
    assert len(report.regions) == 1 or name == "dropout"


def test_a_batch_norm_may_be_used_twice_and_its_statistics_read():
    def loss(model, x):
        return (model(model(x) * 2 + model._mean) * x + model._variance).sin().sum()

    _, report = train_side_by_side(nn.BatchNorm1D(3), loss, [(random(8, 3),)] * 3, momentum)
    assert (len(report.regions), report.left) == (1, ())


def changes_its_own(x):
    h = same = x * 2
    before = h + 1
    h.add_(x).scale_(0.5)
    paddle.subtract_(h, x.exp())
    total = paddle.zeros([4, 4])
    total.add_(F.relu_(same))
    cleared = x * 3
    cleared.zero_()
    row = x.sum(0)
    row.unsqueeze_(0)
    return total + before + cleared + row


def swaps(x, y):
    kept = paddle.zeros([3])
    paddle.assign(x, kept)
    paddle.assign(y, x)
    paddle.assign(kept, y)
    return kept.add_(x)


def copies(x, y):
    copy = paddle.to_tensor(x)
    copy[0] = 9
    return copy + y


def fills(x, y):
    h = paddle.zeros([3])
    for i in 1, 2:
        h[i] = h[i - 1].tanh() + x[i]
    return h * 2 + y


def sets_unseen(x, y):
    h = x * 2
    with paddle.no_grad():
        h[0] = 5.0
    return h + y


def assigns_a_gradient(x, y):
    h = paddle.zeros([3])
    paddle.assign(x * 2, h)
    return h * 2 + y


def passes_out(x, y):
    h = x * 2
    paddle.add(h, y, out=h)
    return h


def spreads_out(x, y):
    settings = {"out": y}
    paddle.exp(x, **settings)
    return y


def initialises(x, y):
    nn.init.constant_(y, 3.0)
    return x * y


WRITERS = {swaps: False, copies: False, fills: True, assigns_a_gradient: True}
UNTRACED = {sets_unseen: True}
UNTRACED |= dict.fromkeys([passes_out, spreads_out, initialises], False)


@pytest.mark.parametrize(("fn", "varies"), (WRITERS | UNTRACED).items())
def test_what_writes_or_copies_does_so_as_in_eager_mode(fn, varies):
    warnings.filterwarnings("ignore", "Scull leaves")
    outcomes = []
    for version in scull.paddle.compile(fn), fn:
        x, y = random(3), random(3, seed=1)
        x.stop_gradient = y.stop_gradient = not varies
        result = version(x, y)
        if varies:
            result.square().sum().backward()
        outcomes.append([result, x, y, x.grad, y.grad])
    for pair in zip(*outcomes, strict=True):
        assert_close(*pair)
    assert (scull.paddle.compile(fn).report(x, y).fallback is None) == (fn in WRITERS)


def test_a_returned_view_stays_one():
    x = paddle.ones([2, 2])
    row, doubled = scull.paddle.compile(lambda x: (v := x[0], v * 2))(x)
    row.zero_()
    assert (x.tolist(), doubled.tolist()) == ([[0, 0], [1, 1]], [2, 2])


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16"])
def test_numbers_wrap_in_small_integers(dtype):
    def fn(x):
        return x - 1, -x, 2 - x, x * 200, x * 40000, x + paddle.full_like(x, 3)

    x = paddle.to_tensor([1, 3, 100], dtype)
    assert [y.tolist() for y in scull.paddle.compile(fn)(x)] == [y.tolist() for y in fn(x)]


def test_a_batch_of_one_value_passes_a_batch_norm():
    batches = [(random(1, 3),)] * 2
    train_side_by_side(nn.BatchNorm1D(3), lambda m, x: m(x).sin().sum(), batches, momentum)


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_a_new_recurrent_layer_and_a_state_that_is_closed_over(kind):
    layer, h = kind(4, 5), random(1, 3, 5)
    state = (h, h) if kind is nn.LSTM else h
    assert "rnn" in assert_as_eager(lambda x: layer(x, state)[0], (3, 6, 4)).taken


def test_a_tensor_can_be_donated():
    x = paddle.ones([3])
    assert scull.jit(lambda x: x * 2, donate_argnums=0)(x) is x
    assert x.tolist() == [2, 2, 2]


def test_ops_in_place_are_taken():
    report = assert_as_eager(changes_its_own, (4, 4))
    assert (len(report.regions), report.left) == (1, ())


class Averages(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)
        self.register_buffer("average", paddle.zeros([3]))
        self.register_buffer("last", paddle.zeros([3]))

    def forward(self, x):
        h = self.linear(x) + self.average
        with paddle.no_grad():
            self.average.scale_(0.9).add_(0.1 * h.mean(0))
            self.last.copy_(h[0], True)
            self.linear.bias.clip_(-0.01, 0.01)
        return (h + self.average + self.last + self.linear.bias).square().mean()


def test_buffers_and_parameters_change_in_place():
    train_side_by_side(Averages(), lambda model, x: model(x), [(random(4, 3),)] * 3, momentum)


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T, lambda x: x[1:]])
def test_an_argument_and_its_aliases_change_in_place(view):
    def fn(x, whole):
        x[0] = 5
        x.multiply_(x)
        return whole + 1, x

    outcomes = []
    for version in scull.paddle.compile(fn), fn:
        whole = random(3, 3).detach()
        x = view(whole)
        total, returned = version(x, whole)
        assert returned is x
        outcomes.append([total, whole])
    for pair in zip(*outcomes, strict=True):
        assert_close(*pair)


def test_an_argument_with_a_gradient_changes_in_place():
    def outer(inner):
        def fn(x):
            h = x * 2
            return inner(h) * x + h

        return fn

    def inner(h):
        return F.relu_(h) + 1

    compiled = Mock(side_effect=outer(scull.paddle.compile(inner)))
    assert_as_eager(outer(inner), (4,), compiled=compiled)


@pytest.mark.filterwarnings("ignore:amp_guard can only")
def test_auto_cast_casts_as_in_eager_mode():
    def fn(x):
        with paddle.amp.auto_cast(dtype="bfloat16"):
            return (x @ x).tanh()

    assert assert_as_eager(fn, (4, 4)).taken == ("matmul", "tanh")
    with paddle.amp.auto_cast(dtype="bfloat16", level="O2"):
        assert assert_as_eager(lambda x: x @ x, (4, 4)).taken == ("matmul",)


def decaying():
    return optimizer.lr.ExponentialDecay(0.01, 0.5)


OPTIMISERS = {
    "sgd": lambda p: optimizer.SGD(decaying(), p, 0.1),
    "momentum": lambda p: optimizer.Momentum(decaying(), 0.8, p, weight_decay=0.1),
    "nesterov": lambda p: optimizer.Momentum(decaying(), 0.8, p, use_nesterov=True),
    "adam": lambda p: optimizer.Adam(decaying(), epsilon=1e-4, parameters=p, amsgrad=True),
    "adamw": lambda p: optimizer.AdamW(
        decaying(),
        epsilon=1e-4,
        parameters=p,
        weight_decay=0.5,
        grad_clip=nn.ClipGradByGlobalNorm(0.5),
    ),
    "left": lambda p: optimizer.Momentum(decaying(), 0.8, p, rescale_grad=0.5),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", OPTIMISERS)
def test_the_step_of_an_optimiser(name, dtype, monkeypatch):
    outcomes, update = [], _optimisers.update
    monkeypatch.setattr(
        "scull.paddle._parts.update", lambda *call: outcomes.append(update(*call)) or outcomes[-1]
    )
    model = nn.Linear(128, 128).to(dtype=dtype)
    models = model, copy.deepcopy(model)
    for each, wrap in zip(models, (scull.paddle.compile, lambda step: step), strict=True):
        solver = OPTIMISERS[name](each.parameters())
        step = wrap(solver.step)
        for seed in range(3):
            each(random(4, 128, dtype=dtype, seed=seed)).sin().sum().backward()
            step()
            solver.clear_grad()
            solver._learning_rate.step()
    assert_close(*(each.weight for each in models), 1e-6)
    assert sum(map(bool, outcomes)) == (0 if name == "left" else 3)


def test_a_whole_step_gives_its_layers_and_its_optimiser(monkeypatch):
    def make_step(model):
        solver = optimizer.Momentum(0.01, parameters=model.parameters())

        def step(x):
            loss = model(x).square().mean()
            loss.backward()
            solver.step()
            solver.clear_grad()
            return loss

        return step

    run = Mock(wraps=_plan.Plan.__call__)
    monkeypatch.setattr(_plan.Plan, "__call__", lambda *call: run(*call))
    model = nn.Sequential(nn.Linear(128, 128), nn.BatchNorm1D(128), nn.Tanh())
    eager, compiled = make_step(copy.deepcopy(model)), scull.paddle.compile(make_step(model))
    before = dict(vars(nn.Layer))
    with pytest.warns(UserWarning, match="but its layers and optimisers"):
        for seed in range(4):
            assert_close(compiled(random(8, 128, seed=seed)), eager(random(8, 128, seed=seed)))
    assert run.call_count == 3
    assert dict(vars(nn.Layer)) == before


def test_a_step_inside_a_function_is_never_dropped():
    model = nn.Linear(2, 2)
    solver, old = gentle(model.parameters()), model.bias.clone()
    model(random(3, 2)).sum().backward()
    with pytest.warns(UserWarning, match="Scull leaves"):
        scull.paddle.compile(lambda: solver.step())()
    assert_close(model.bias, old - 3e-4, 1e-7)


def test_a_sparse_gradient_stays_sparse():
    table = nn.Embedding(5, 2, sparse=True)
    scull.paddle.compile(table)(paddle.to_tensor([1, 3])).sum().backward()
    assert table.weight.grad.is_selected_rows()
