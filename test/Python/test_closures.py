"""A jitted function follows what it closes over."""

import dataclasses
import functools
import gc
import sys
import tracemalloc
import types
import weakref
from math import sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scull
from scull import _jit, _native

X = np.array([1.0, 2.0, 3.0])
WEIGHT = np.ones(3)
SCALE = 1.0
settings = types.ModuleType("settings")


@pytest.fixture
def traces(monkeypatch):
    """An item for each trace of a jitted function."""
    found, plan = [], _jit.Jitted._plan
    monkeypatch.setattr(_jit.Jitted, "_plan", lambda *given: found.append(1) or plan(*given))
    return found


class Layer:
    gain = 1.0

    def __init__(self, w):
        self.w, self.steps = w, 0

    @property
    def weight(self):
        return self.w

    def apply(self, x):
        return x * self.weight * self.gain

    def __call__(self, x):
        return self.apply(x)


@dataclasses.dataclass(slots=True)
class Slots:
    w: object


def bind(holder, body):
    return lambda x: body(x, holder)


def by_default(w):
    return lambda x, w=w: x * w


def by_keyword_default(w):
    return lambda x, *, w=w: x * w


def by_loop(w):
    layers = [Layer(w), Layer(np.ones(3))]

    def f(x):
        for index, each in enumerate([layer.w for layer in layers if layer.gain > 0]):
            x = x * each if index < len(layers) else x
        return x

    return f


def by_rule(w):
    f = scull.custom_vjp(lambda x: x)
    f.defvjp(lambda x: (x, None), lambda _, seed: (seed * w,))
    return lambda x: scull.grad(lambda y: (f(y) * x).sum())(x)


ROUTES = {
    "cell": lambda w: lambda x: x * w,
    "default": by_default,
    "keyword default": by_keyword_default,
    "partial": lambda w: functools.partial(scull.multiply, w),
    "method": lambda w: Layer(w).apply,
    "callable": Layer,
    "slot": lambda w: bind(Slots(w), lambda x, held: x * held.w),
    "dict": lambda w: bind({"a": {"w": w}}, lambda x, held: x * held["a"]["w"]),
    "list": lambda w: bind([np.ones(1), w], lambda x, held: x * held[1]),
    "loop": by_loop,
    "inner jit": lambda w: bind(scull.jit(lambda x: x * w), lambda x, inner: inner(x)),
    "gradient": lambda w: scull.grad(lambda x: (x * x * w).sum() / 2),
    "rule": by_rule,
    "view": lambda w: lambda x: x * w[None].T[::-1][::-1, 0],
    "with its shape": lambda w: lambda x: x * w * float(len(w)) / sqrt(w.shape[0] ** 2),
}


@pytest.mark.parametrize("route", ROUTES)
def test_an_array_is_read_on_each_call(route, traces):
    w = np.ones(3)
    f = scull.jit(ROUTES[route](w))
    for _ in range(3):
        assert_allclose(f(X), X * w)
        w += X
    assert len(traces) == 1


def norm(v):
    return sqrt((v * v).sum())


DERIVED = {
    "product": lambda x, w: x * (w * 2),
    "element": lambda x, w: x * w[0],
    "number": lambda x, w: x * float(w[1]),
    "list": lambda x, w: x * scull.asarray(w.tolist()),
    "copy": lambda x, w: x * w.astype("f4"),
    "also read": lambda x, w: x * w / w.sum(),
    "also a number": lambda x, w: x * w / w.sum().item(),
    "also in a helper": lambda x, w: x * w / norm(w),
    "also a branch": lambda x, w: x * w if w[0] > 1 else x - w,
}


@pytest.mark.parametrize("dtype", ["f8", "u1"])
@pytest.mark.parametrize("name", DERIVED)
def test_what_python_computes_from_an_array_is_never_stale(name, dtype, traces):
    w, body = np.ones(3, dtype), DERIVED[name]
    if dtype == "u1":
        f = scull.jit(lambda x: body(x, w.astype("f8")))
    else:
        f = scull.jit(lambda x: body(x, w))
    for _ in range(2):
        assert_allclose([f(X), f(X)], [body(X, w.astype("f8"))] * 2)
        count = len(traces)
        f(X)
        assert len(traces) == count
        w += np.arange(1, 4, dtype=dtype)


def test_an_element_that_is_a_static_argument_of_an_op():
    n = np.array([1])
    item = scull.jit(lambda x: x[n[0]] * n)
    loss = scull.jit(lambda x: scull.huber_loss(x * 0 * n, x, delta=n[0]))
    assert (item(X)[0], loss(X)[2]) == (2, 2.5)
    n += 1
    assert (item(X)[0], loss(X)[2]) == (6, 4)


def test_less_usual_ways_to_state(monkeypatch):
    layer, buffer = Layer(X), bytearray([1])
    reference = weakref.ref(layer)
    f = scull.jit(lambda x: x * reference().gain * buffer[0] * globals()["SCALE"])
    assert f(1.0) == 1
    layer.gain = 2.0
    assert f(1.0) == 2
    buffer[0] = 3
    assert f(1.0) == 6
    monkeypatch.setitem(globals(), "SCALE", 5.0)
    assert f(1.0) == 30


def test_a_large_array_is_never_copied(monkeypatch):
    w = np.ones((1024, 1024), "f4")
    monkeypatch.delattr(_native, "snapshot")
    f = scull.jit(lambda x: (x * w.T).sum())
    tracemalloc.start()
    assert f(1.0) == w.size
    w[0] = 2
    assert f(1.0) == w.size + 1024
    assert tracemalloc.get_traced_memory()[1] < w.nbytes / 2
    tracemalloc.stop()


def helper(x):
    return x * WEIGHT * SCALE * settings.factor


def test_rebinding_a_global_of_a_helper(monkeypatch, traces):
    monkeypatch.setattr(settings, "factor", 1, raising=False)
    f = scull.jit(lambda x: helper(x))
    module = sys.modules[__name__]
    changes = [(module, "SCALE", 2.0), (module, "WEIGHT", X[:1] * 3), (settings, "factor", 5)]
    for change in [*changes, (module, "helper", abs)]:
        assert_array_equal(f(X), helper(X))
        monkeypatch.setattr(*change)
        assert_array_equal(f(X), helper(X))
    assert len(traces) == 5


def test_rebinding_a_cell(traces):
    w, axis = np.ones((2, 3)), 0
    f = scull.jit(lambda x: (x * w).sum(axis))
    assert_array_equal(f(X), 2 * X)
    axis = 1
    assert_array_equal(f(X), [6, 6])
    old, w = weakref.ref(w), np.ones((1, 3), "f4")
    assert_array_equal(f(X), [6])
    assert old() is None
    assert len(traces) == 3


def test_rebinding_attributes_and_items(monkeypatch, traces):
    layer, table, layers = Layer(np.ones(3)), {"shift": 0.0, "unread": 0}, []

    def body(x):
        for each in [layer, *layers]:
            x = each(x)
        return x + table["shift"] + getattr(layer, "extra", 0)

    f = scull.jit(body)
    changes = [
        lambda: setattr(layer, "w", X),
        lambda: monkeypatch.setattr(Layer, "gain", 2.0),
        lambda: setattr(layer, "gain", 3.0),
        lambda: setattr(layer, "extra", 7),
        lambda: table.update(shift=1.0),
        lambda: layers.append(Layer(X)),
        lambda: monkeypatch.setattr(Layer, "apply", lambda self, x: x - self.w),
    ]
    f(X)
    for change in changes:
        change()
        assert_array_equal(f(X), body(X))
    layer.steps += 1
    table["unread"] += 1
    f(X)
    assert len(traces) == 1 + len(changes)


def test_the_state_of_a_static_argument():
    f = scull.jit(lambda layer, name, x: x * getattr(layer, name), static_argnums=(0, 1))
    layer, name = Layer(X), "".join(["ste", "ps"])
    assert_array_equal(f(layer, name, X), 0 * X)
    layer.steps = 2
    assert_array_equal(f(layer, name, X), 2 * X)


def test_an_array_may_change_its_shape():
    w = np.ones(6)
    f, view = scull.jit(lambda x: x * w), scull.jit(lambda x: x * w.T)
    assert f(2.0).shape == view(2.0).shape == (6,)
    w.shape = 2, 3
    assert (f(2.0).shape, view(2.0).shape) == ((2, 3), (3, 2))


def test_counting_the_traces_causes_none():
    count, log, stats = 0, [], {"traces": 0, "w": X}

    @scull.jit
    def f(x):
        nonlocal count
        count += 1
        stats["traces"] += 1
        log.append(x.shape)
        return x * stats["w"]

    for x in [X, X[:1]] * 3:
        f(x)
    assert count == len(log) == stats["traces"] == 2


def test_a_function_that_changes_what_it_reads_runs_each_time():
    step, w = 0, np.ones(3)

    @scull.jit
    def counted(x):
        nonlocal step
        step += 1
        return x * step

    @scull.jit
    def doubling(x):
        y = x * w
        np.multiply(w, 2, out=w)
        return y

    assert [counted(X)[0] for _ in range(3)] == [1, 2, 3]
    assert [doubling(X)[0] for _ in range(3)] == [1, 2, 4]


def test_writing_to_a_large_array_that_an_op_has_taken_is_refused():
    w = np.ones(1 << 19)
    with pytest.raises(scull.TraceError, match="give the op a copy"):
        scull.jit(lambda x: (x * w, w.fill(2)))(1.0)


def test_a_donated_array_that_is_closed_over_too_is_left_alone():
    w = np.arange(100.0)
    result = scull.jit(lambda x: x + w[::-1], donate_argnums=0)(w)
    assert_array_equal(result, [99] * 100)
    assert_array_equal(w, np.arange(100))


def test_guards_do_not_keep_a_cycle_alive():
    layer = Layer(X)
    layer.fast = scull.jit(layer.apply)
    layer.fast(X)
    alive = weakref.ref(layer)
    del layer
    gc.collect()
    assert alive() is None
