"""A jitted function follows what it closes over."""

import contextvars
import dataclasses
import functools
import gc
import operator
import os
import statistics
import sys
import threading
import tracemalloc
import types
import weakref
from math import sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scull
from scull import _closure, _jit, _native, exp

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


def by_objects(w):
    layers, activation = [Layer(w), Layer(np.ones(3))], scull.abs

    def f(x):
        for layer, _ in zip(layers, range(2), strict=True):
            x = activation(layer(x))
        return x.reshape(len(x), x.size // x.shape[0]).max(axis=max(0, 1))

    return f


def by_one_name_for_two_things(w):
    def scale(x):
        each = (x * w).astype(np.float64)
        return each.reshape(*x.shape)

    def f(x):
        for each in [scale, scull.abs]:
            x = each(x)
        return x

    return f


def by_checking(w):
    # pytest would rewrite the statement.
    scope = {"w": w}
    exec("def f(x):\n y = x * w\n assert y.ndim == 1, f'{y} is no vector'\n return y", scope)
    return scope["f"]


def by_keys(w):
    table = {"w": w, "other": np.ones(3)}

    def f(x):
        for key in table:
            if key in table and "absent" not in table:
                x = x * table[key]
        return x

    return f


def by_settings(w):
    layer = Layer(w)
    return lambda x: x * layer.w * statistics.fmean([layer.gain]) * sqrt(layer.gain)


ROUTES = {
    "objects in a loop": by_objects,
    "keys": by_keys,
    "beside NumPy's numbers": lambda w: lambda x: np.sqrt(4) * (x * w) / np.sqrt(4) + np.zeros(3),
    "after an assertion": by_checking,
    "one name for two things": by_one_name_for_two_things,
    "beside a library's call": by_settings,
    "imported op": lambda w: lambda x: x * scull.log(exp(w)),
    "builtins": lambda w: lambda x: sum(abs(x * each) for each in reversed(tuple(iter([w])))),
    "reduce": lambda w: lambda x: functools.reduce(scull.multiply, [w], x),
    "partial of a helper": lambda w: functools.partial(lambda v, on, x: x * v if on else x, w, 1),
    "local function": lambda w: lambda x: (lambda v, on: v if on else x)(x * w, True),
    "methods": lambda w: lambda x: x * w.reshape(1, 3).transpose().squeeze(),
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
def test_an_array_is_read_on_each_call(route, traces, monkeypatch):
    monkeypatch.delattr(_closure, "fingerprint")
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
    "also on the left": lambda x, w: w.sum() * (x * w),
    "also in a call": lambda x, w: scull.divide(x * w, w.sum()),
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


def count_positive(w):
    chosen = w[w > 0]
    return len(chosen)


def through_alias(w):
    for function in abs, np.count_nonzero:
        result = function(w)
    return result


def through_local_import(w):
    from statistics import fmean

    return fmean(w)


def through_item(w):
    table = {}
    table["entry"] = w
    return float(*(each[1] for each in table.values()))


def pick(first, second, *others):
    return float(second[1]) + float(sum(others, np.zeros(3))[1])


class Picker:
    def bound(this, flag, w):
        return float(w[1])

    @staticmethod
    def static(w):
        return float(w[1])


LOOKS = {
    "another name for self": lambda w: Picker().bound(True, w),
    "unbound method": lambda w: Picker.bound(None, True, w),
    "static method": lambda w: Picker().static(w),
    "length of a selection": lambda w: len(w[w > 0]),
    "size of a selection": lambda w: w[w > 0].size,
    "length of a variable": count_positive,
    "unique": lambda w: len(np.unique(w)),
    "method": lambda w: w.nonzero()[0].shape[0],
    "in": lambda w: 0 in w,
    "among": lambda w: w[1] in (0, 1),
    "any": lambda w: any(w > 2),
    "not": lambda w: not w[1],
    "allclose": lambda w: np.allclose(w, [1, 2, 3]),
    "keyword": lambda w: np.allclose([1, 2, 3], b=w),
    "fmean": lambda w: statistics.fmean(w),
    "name of an op": lambda w: len(str(statistics.mean(w))),
    "sorted": lambda w: sorted(range(3), key=w.__getitem__)[0],
    "set": lambda w: len(set(w)),
    "bytes": lambda w: w.tobytes().count(0),
    "memoryview": lambda w: w.data[1],
    "index": lambda w: (4, 5, 6)[w.astype(int)[1]],
    "repetition": lambda w: len([0] * w.astype(int)[1]),
    "tuples": lambda w: (w[0], w[1]) == (1, 2),
    "alias": lambda w: len([0] * through_alias(w)),
    "local import": through_local_import,
    "stored item": through_item,
    "map": lambda w: sum(map(float, w)),
    "spread": lambda w: pick(*[X, w]),
    "starred parameter": lambda w: pick(X, X, w),
    "partial": lambda w: functools.partial(pick, X)(w),
    "function as an argument": lambda w: (lambda g, v: g(X, v))(pick, w),
}


@pytest.mark.parametrize("name", LOOKS)
def test_an_array_that_an_op_takes_and_python_looks_at(name):
    w, look = np.array([1.0, 0, 0]), LOOKS[name]
    f, before = scull.jit(lambda x: x * w + look(w)), look(w)
    f(X)
    w[:] = X
    assert look(w) != before
    assert_allclose(f(X), X * w + look(w))


def test_an_array_that_python_looks_at_under_no_name_of_its_own():
    w, name = np.ones(3), "".join(["wei", "ghts"])
    holder, item, close = (
        types.SimpleNamespace(weights=w),
        w.item,
        functools.partial(np.allclose, w),
    )
    functions = [
        functools.partial(lambda v, x: x * v * float(v[0]), w),
        lambda x: x * w * float(getattr(holder, name)[0]),
        lambda x: x * w * item(0),
        lambda x: x * w + close(1),
    ]
    jitted = [scull.jit(each) for each in functions]
    for _ in range(2):
        assert_allclose([each(X) for each in jitted], [each(X) for each in functions])
        w += 1


@pytest.mark.parametrize("slots", [False, True])
def test_an_object_that_a_library_reads(slots, traces):
    @dataclasses.dataclass(slots=slots)
    class Settings:
        rate: float
        inner: object = None

        def total(self):
            return dataclasses.astuple(self)[0]

    outer = Settings(1.0, Settings(1.0))
    getter, caller = operator.attrgetter("inner.rate"), operator.methodcaller("total")
    functions = [
        lambda x: x * next(iter(dataclasses.asdict(outer).values())),
        lambda x: x * dataclasses.astuple(outer)[1][0],
        lambda x: x * outer.total(),
        lambda x: x * getter(outer),
        lambda x: x * caller(outer),
    ]
    jitted = [scull.jit(each) for each in functions]
    for rate in 1.0, 2.0, 2.0:
        outer.rate = outer.inner.rate = rate
        assert [each(1.0) for each in jitted] == [rate] * len(jitted)
    assert len(traces) == 2 * len(jitted)


def test_state_behind_the_standard_library():
    @dataclasses.dataclass
    class Settings:
        k: float = 1.0

    def matching(x):
        match held:
            case Settings(value):
                return x * value

    @functools.singledispatch
    def dispatch(_): ...

    held, table, event = Settings(), {"a": 1.0}, threading.Event()
    dispatch.register(int, lambda _: held.k)
    cached, bounded = functools.cache(lambda: Settings()), functools.lru_cache(lambda: Settings())
    values, line, boxed = table.values(), np.polynomial.Polynomial([1.0]), np.array([Settings()])
    masked = np.ma.array([1.0, 0.0, 1.0, -1.0])
    functions = [
        matching,
        lambda x: x * (1 if held == Settings() else 2),
        lambda x: x * dispatch(0),
        lambda x: x * cached().k,
        lambda x: x * bounded().k,
        lambda x: x * sum(values),
        lambda x: x * line(1.0),
        lambda x: x * (1 + event.is_set()),
        lambda x: x * boxed[0].k,
        lambda x: x * float(masked.sum()),
    ]
    jitted = [scull.jit(each) for each in functions]
    assert [each(1.0) for each in jitted] == [1] * len(jitted)
    held.k = cached().k = bounded().k = table["a"] = boxed[0].k = 2.0
    line.coef, masked[3] = np.array([2.0]), np.ma.masked
    event.set()
    assert [each(1.0) for each in jitted] == [2] * len(jitted)


def test_one_item_of_a_dict_is_all_that_is_guarded(traces):
    table, key = {str(number): 1.0 for number in range(1000)}, "".join("17")
    outer = {"inner": table}
    calls = [
        (scull.jit(lambda x: x * table[key]), ()),
        (scull.jit(lambda x: x * table.get(key, 0)), ()),
        (scull.jit(lambda x: x * table.get("17")), ()),
        (scull.jit(lambda x: x * outer["inner"].get("17")), ()),
        (scull.jit(lambda x, name: x * table[name], static_argnums=1), (key,)),
    ]
    for value in 1.0, 2.0:
        table["17"] = value
        for f, static in calls * 2:
            table["18"] += 1
            result, state = f._call_for_state(1.0, *static)
            assert result == value
            assert len(state.guards) < 10
    assert len(traces) == 2 * len(calls)
    key = "18"
    assert calls[0][0](1.0) == table["18"]


@pytest.mark.parametrize("size", [3, 100])
def test_a_key_that_is_computed_may_be_any(size):
    table, key = dict.fromkeys(range(size), 1.0), 1

    def reassigned(x, index):
        index = 2
        return x * table[index]

    functions = [
        scull.jit(lambda x: x * table[key + 1]),
        scull.jit(lambda x: (lambda index: x * table[index])(key + 1)),
        scull.jit(lambda x: x * table[key] * table.get(2)),
        functools.partial(scull.jit(reassigned, static_argnums=1), index=0),
    ]
    for table[2] in 1.0, 2.0:
        assert [each(1.0) for each in functions] == [table[2]] * 4


def test_a_cycle_through_a_partial():
    steps = []
    steps.append(functools.partial(lambda others, x: x * len(others), steps))
    assert scull.jit(lambda x: steps[0](x))(2.0) == 2


def test_the_environment(monkeypatch, traces):
    environ, getenv = os.environ, os.getenv
    functions = [
        scull.jit(lambda x: x * float(os.environ["GAIN"])),
        scull.jit(lambda x: x * float(os.getenv("GAIN"))),
        scull.jit(lambda x: x * float(environ.get("GAIN"))),
        scull.jit(lambda x: x * float(getenv("GAIN"))),
    ]
    for gain in 1, 2:
        monkeypatch.setenv("GAIN", str(gain))
        assert [each(1.0) for each in functions * 2] == [gain] * 8
    assert len(traces) == 8


def test_a_context_variable(traces):
    gain = contextvars.ContextVar("gain")
    f = scull.jit(lambda x: x * gain.get(1.0))
    assert f(1.0) == f(1.0) == 1
    gain.set(2.0)
    assert f(1.0) == f(1.0) == 2
    assert len(traces) == 2
    assert contextvars.Context().run(f, 1.0) == 1


def test_a_tensor_on_a_gpu_cannot_be_kept_in_a_program(monkeypatch):
    monkeypatch.setattr(_native, "is_on_gpu", lambda array: array is WEIGHT)
    with pytest.raises(scull.TraceError, match="a CUDA tensor cannot be kept"):
        scull.jit(lambda x: x * WEIGHT).mlir(X)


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


def test_new_code_a_new_class_and_a_new_attribute(monkeypatch):
    class Doubled(Layer):
        gain = 2.0

    def shift():
        return 0

    layer = Layer(1.0)
    f = scull.jit(lambda x: layer(x) * getattr(settings, "boost", 1) + shift())
    assert f(1.0) == 1
    layer.__class__ = Doubled
    assert f(1.0) == 2
    monkeypatch.setattr(settings, "boost", 3, raising=False)
    assert f(1.0) == 6
    shift.__code__ = (lambda: 1).__code__
    assert f(1.0) == 7


def test_a_relative_import(monkeypatch):
    monkeypatch.setitem(sys.modules, "project", types.ModuleType("project"))
    monkeypatch.setitem(sys.modules, "project.options", options := types.ModuleType("options"))
    scope = {"__package__": "project"}
    exec("def f(x):\n from .options import gain\n return x * gain", scope)
    f = scull.jit(scope["f"])
    for options.gain in 1.0, 2.0:
        assert f(1.0) == options.gain


def test_rebinding_to_an_equal_constant_costs_no_trace(traces):
    f = scull.jit(lambda x: x * len(mode) * sizes[0] * rate)
    for _ in range(3):
        mode, sizes, rate = "".join("ab"), tuple(range(3, 5)), np.float32(0.5)
        assert f(1.0) == 3
    assert len(traces) == 1


def test_functions_and_numbers_need_no_analysis_of_their_values(monkeypatch):
    monkeypatch.delattr("scull._state.survey.find_usage")
    f = scull.jit(scull.grad(lambda x: (lambda y: exp(y) * SCALE)(scull.abs(x)).sum()))
    assert_allclose(f(X), np.exp(X))
    monkeypatch.setitem(globals(), "SCALE", 2.0)
    assert_allclose(f(X), 2 * np.exp(X))
