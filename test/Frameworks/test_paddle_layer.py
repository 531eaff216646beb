"""A compiled Layer does whatever the plain Layer does."""

import copy
import pickle

import numpy as np
import pytest

import scull
import scull.paddle

paddle = pytest.importorskip("paddle")
nn = paddle.nn

pytestmark = pytest.mark.filterwarnings("error:Scull leaves", "ignore:When training")
X = paddle.to_tensor(np.random.default_rng(0).normal(size=(5, 4)), "float32")


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1D(4), nn.GELU(), nn.Dropout(0.5))
        self.head = nn.Linear(4, 2)

    def forward(self, x):
        return self.head(self.body(x))

    def predict(self, x):
        return self(x).argmax(1)


class Decorated(Net):
    @scull.paddle.compile
    def forward(self, x):
        return super().forward(x)


@scull.paddle.compile
def double(x):
    return x * 2


@pytest.fixture
def plain():
    return Net().eval()


@pytest.fixture
def fast(plain):
    compiled = scull.paddle.compile(plain)
    compiled(X)
    return compiled


def assert_same(first, second):
    outputs = []
    for layer in (first, second):
        paddle.seed(0)
        outputs.append(np.asarray(layer(X)))
    np.testing.assert_allclose(*outputs, 1e-5, 1e-6)


def test_is_a_layer_of_the_same_kind(plain, fast):
    assert isinstance(fast, Net)
    assert repr(fast) == repr(plain)
    assert fast.predict(X).tolist() == plain.predict(X).tolist()
    assert scull.paddle.compile(fast) is fast
    assert type(plain) is Net


def test_nests(plain, fast):
    outer, reference = (nn.Sequential(layer, nn.Tanh()) for layer in (fast, plain))
    assert list(outer.state_dict()) == list(reference.state_dict())
    assert len(outer.parameters()) == len(plain.parameters())
    outer.train()
    assert fast.training and plain.body[3].training
    assert_same(outer, reference)
    whole = scull.paddle.compile(outer)
    assert_same(whole, reference)
    assert {"gelu", "tanh"} <= set(whole.report(X).taken)
    fast.body[3].p = 0.25
    assert_same(whole, reference)


def test_changes_mode_and_type(plain, fast):
    assert fast.train() is fast
    assert fast.report(X).masks == 1
    assert fast.eval() is fast
    assert "dropout" in fast.report(X).taken
    assert fast.to(dtype="float64") is fast
    np.testing.assert_allclose(fast(X.astype("float64")), plain(X.astype("float64")), 1e-12)


def test_takes_a_new_head_and_a_hook(plain, fast):
    fast.head = nn.Linear(4, 7)
    assert fast(X).shape == plain(X).shape == [5, 7]
    assert fast.parameters()[-1] is fast.head.bias
    hook = fast.register_forward_post_hook(lambda layer, inputs, out: out[:, :3])
    assert fast(X).shape == [5, 3]
    hook.remove()
    assert fast(X).shape == [5, 7]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_deep_copy_is_compiled_and_on_its_own(fast, duplicate):
    before, twin = fast(X), duplicate(fast)
    assert_same(twin, fast)
    assert twin.report(X) == fast.report(X)
    twin.head.bias.set_value(paddle.ones([2]))
    np.testing.assert_allclose(twin(X), before + 1, 1e-5, 1e-6)
    assert fast(X).tolist() == before.tolist()


def test_a_shallow_copy_shares_the_parameters_but_not_the_attributes(fast):
    twin = copy.copy(fast)
    twin.note = 1
    assert twin.head.weight is fast.head.weight
    assert not hasattr(fast, "note")
    assert twin.report(X).taken


def test_weights_move_between_plain_and_compiled(fast, tmp_path):
    other, path = Net().eval(), str(tmp_path / "net.pdparams")
    assert fast.set_state_dict(other.state_dict()) == ([], [])
    assert_same(fast, other)
    paddle.save(fast.state_dict(), path)
    third = Net().eval()
    assert third.set_state_dict(paddle.load(path)) == ([], [])
    assert_same(third, other)


@pytest.mark.parametrize(
    "make",
    [
        lambda: scull.paddle.compile(Net()),
        lambda: nn.Sequential(scull.paddle.compile(Net())),
        lambda: scull.paddle.compile(nn.Linear(4, 2)),
        Decorated,
    ],
)
def test_paddle_saves_it_as_a_program(make, tmp_path):
    layer, path = make().eval(), str(tmp_path / "net")
    layer(X)
    paddle.jit.save(layer, path, [paddle.static.InputSpec([None, 4], "float32")])
    assert_same(paddle.jit.load(path), layer)


@pytest.mark.parametrize("full_graph", [True, False])
def test_inside_to_static(plain, fast, full_graph):
    def fn(x):
        return fast(x) + 1

    static = paddle.jit.to_static(fn, full_graph=full_graph, backend=None)
    assert_same(static, lambda x: plain(x) + 1)


def test_a_sequential_is_indexed_and_sliced(plain):
    body = scull.paddle.compile(plain.body)
    assert len(body) == 4
    assert body[0] is plain.body[0]
    assert_same(body[:3], plain.body[:3])
    body.append(nn.Tanh())
    assert body.report(X).taken[-1] == "tanh"


def test_the_plain_class_is_not_told_of_a_subclass():
    class Registered(nn.Tanh):
        def __init_subclass__(cls, name):
            raise AssertionError(name)

    assert_same(scull.paddle.compile(Registered()), paddle.tanh)


def test_compiled_functions_and_methods_are_copied_with_their_owner(plain):
    assert pickle.loads(pickle.dumps(double)) is double
    plain.forward = scull.paddle.compile(plain.forward)
    before, twin = plain(X), copy.deepcopy(plain)
    twin.head.bias.set_value(paddle.ones([2]))
    np.testing.assert_allclose(twin(X), before + 1, 1e-5, 1e-6)


def test_a_layers_own_report_is_not_hidden():
    class Reporting(Net):
        def report(self):
            return self

    own = scull.paddle.compile(Reporting())
    assert own.report() is own
    assert scull.paddle.Compiled(own.__wrapped__).report(X).taken
    compiled = scull.paddle.compile(Net())
    assert compiled.report(X).taken
    compiled.report = head = nn.Linear(2, 2)
    assert compiled.report is head
