"""scull.paddle.compile gives eager mode's results and effects, whatever Python state changes.

Each scenario builds a function and its state, and yields the function after every change. It is
played once in eager mode and once compiled.
"""

import collections
import contextlib
import contextvars
import dataclasses
import enum
import functools
import io
import itertools
import logging
import math
import operator
import os
import random
import sys
import threading
import time
import types
import weakref
from unittest import mock

import numpy as np
import pytest

import scull.paddle
from scull.paddle import _compile

paddle = pytest.importorskip("paddle")
nn = paddle.nn
F = nn.functional

pytestmark = pytest.mark.filterwarnings("error:Scull leaves")
COMPILED, LEFT = {}, {}


def stays_compiled(scenario):
    COMPILED[scenario.__name__] = scenario


def left_because(reason):
    return lambda scenario: LEFT.update({scenario.__name__: (scenario, reason)})


def ramp():
    return paddle.to_tensor([[-1.0, 2.0, -3.0]])


def play(scenario, wrap):
    """What each call gives, and what the scenario returns at its end."""
    for seed in (paddle.seed, np.random.seed, random.seed):
        seed(0)
    steps, wrapped, results = scenario(), {}, []
    while True:
        try:
            fn = next(steps)
        except StopIteration as end:
            return results, end.value
        if fn not in wrapped:
            wrapped[fn] = wrap(fn)
        results += [wrapped[fn](ramp()).numpy() for _ in range(2)]


def assert_as_eager(scenario):
    expected, expected_state = play(scenario, lambda fn: fn)
    actual, state = play(scenario, scull.paddle.compile)
    np.testing.assert_allclose(actual, expected, 1e-5, 1e-6)
    assert state == expected_state
    assert expected_state is not None or len(np.unique(expected, axis=0)) > 1


class Plain:
    def __init__(self, **fields):
        vars(self).update(fields)


def module_of(source):
    module = types.ModuleType("settings")
    exec(source, vars(module))
    return module


@stays_compiled
def fields():
    state = Plain(inner=types.SimpleNamespace(weight=1.0))
    yield (fn := lambda x: x * state.inner.weight)
    state.inner.weight = 2.0
    yield fn
    state.inner = Plain(weight=3)
    yield fn
    state.__dict__ = {"inner": Plain(weight=4)}
    yield fn


@stays_compiled
def slots_and_properties():
    @dataclasses.dataclass(slots=True)
    class Schedule:
        step: int = 1

        @property
        def weight(self):
            return math.cos(self.step)

        @classmethod
        def bias(cls):
            return len(cls.terms)

    Schedule.terms = []
    schedule = Schedule()
    yield (fn := lambda x: x * schedule.weight + schedule.bias())
    schedule.step = 2
    yield fn
    Schedule.terms.append(0)
    yield fn


@stays_compiled
def class_attributes():
    class Base:
        weight = 1.0

        def __call__(self, x):
            return x * self.weight

    class Derived(Base):
        pass

    class Other(Base):
        weight = 6.0

    yield (fn := Derived())
    for owner, weight in [(Base, 2.0), (Derived, 3.0), (fn, 4.0)]:
        owner.weight = weight
        yield fn
    del fn.weight
    yield fn
    fn.__class__ = Other
    yield fn
    Base.__call__ = lambda self, x: x + 1
    yield fn


@stays_compiled
def globals_of_a_helper():
    settings = module_of("K = -2\ndef inner(): return abs(K)\ndef outer(x): return x * inner()")
    yield (fn := lambda x: settings.outer(x) + settings.K)
    settings.K = -3
    yield fn
    settings.abs = lambda k: 10
    yield fn
    settings.inner.__code__ = (lambda: 7).__code__
    yield fn


@stays_compiled
def a_module_that_the_function_imports():
    def fn(x):
        from settings import K

        return x * K

    with mock.patch.dict(sys.modules, settings=module_of("K = 2")):
        yield fn
        sys.modules["settings"].K = 3
        yield fn


@stays_compiled
def closures_defaults_and_partials():
    k, shift = 1.0, [0.0]

    def helper(x, options, shift=shift, *, power=1):
        return x**power * k * helper.gain * options["gain"] + shift[0]

    helper.gain, options = 1.0, {"gain": 1.0}
    yield (fn := functools.partial(paddle.no_grad()(helper), options=options))
    k = 2.0
    yield fn
    shift[0] = 1.0
    yield fn
    helper.__kwdefaults__["power"] = 2
    yield fn
    helper.gain = 3.0
    yield fn
    options["gain"] = 5.0
    yield fn


@stays_compiled
def containers():
    Pair = collections.namedtuple("Pair", "first second")
    nest = {"terms": [Pair([1.0], {2})], "queue": collections.deque([1])}
    order, raw = collections.OrderedDict(a=1, b=2), bytearray(b"a")
    view = types.MappingProxyType(table := {"k": 1})

    def fn(x):
        term = nest["terms"][-1]
        k = term.first[0] + sum(term.second) + nest["queue"][-1] + raw[0] + view["k"]
        return x * k + next(iter(order.values()))

    yield fn
    for change in [
        lambda: nest["terms"][0].first.insert(0, 5.0),
        lambda: nest["terms"][0].second.add(7),
        lambda: nest["queue"].append(3),
        lambda: nest["terms"].append(Pair([0.0], ())),
        lambda: order.move_to_end("a"),
        lambda: raw.insert(0, 1),
        lambda: table.update(k=9),
    ]:
        change()
        yield fn


@stays_compiled
def numpy_arrays():
    whole = np.ones((2, 3), "float32")
    row = whole[1]
    yield (fn := lambda x: x * paddle.to_tensor(row) + float(np.sum(np.exp(whole[0]))))
    whole[1, 1] = 5
    yield fn
    whole[0] = 0
    yield fn


@stays_compiled
def computed_names():
    state, names = Plain(w0=1.0, w1=2.0), ["relu", 0]

    def fn(x):
        return getattr(F, names[0])(x) * getattr(state, f"w{names[1]}", 10.0)

    yield fn
    state.w0 = 3.0
    yield fn
    names[:] = "tanh", 2
    yield fn
    state.w2 = 4.0
    yield fn


@stays_compiled
def a_dotted_name():
    state = Plain(inner=Plain(w=1.0))
    yield (fn := lambda x: x * operator.attrgetter("inner.w")(state))
    state.inner.w = 2.0
    yield fn


@stays_compiled
def an_attribute_dictionary():
    class Config(dict):
        def __getattr__(self, name):
            return self[name]

    config = Config(k=1.0)
    yield (fn := lambda x: x * config.k)
    config["k"] = 2.0
    yield fn


@stays_compiled
def enums_and_the_environment():
    Mode = enum.Enum("Mode", "ONE TWO")
    state = Plain(mode=Mode.ONE)
    with mock.patch.dict(os.environ):
        yield (fn := lambda x: x * state.mode.value * float(os.getenv("GAIN", "1")))
        state.mode = Mode.TWO
        yield fn
        os.environ["GAIN"] = "5"
        yield fn


@stays_compiled
def the_sign_of_zero_and_the_type_of_a_number():
    state = Plain(k=0.0)
    yield (fn := lambda x: x * math.copysign(1, state.k) + isinstance(state.k, int))
    for state.k in (-0.0, 0):
        yield fn


@stays_compiled
def a_context_manager_that_puts_things_back():
    state = Plain(k=1.0)

    @contextlib.contextmanager
    def doubled():
        state.k *= 2
        try:
            yield
        finally:
            state.k /= 2

    def fn(x):
        with doubled():
            return x * state.k

    yield fn
    state.k = 3.0
    yield fn


@stays_compiled
def paddles_own_layers():
    layer = nn.TransformerEncoderLayer(3, 1, 4, dropout=0.0)
    yield (fn := lambda x: layer(x[None]))
    layer.dropout1.p = 0.5
    yield fn
    layer.linear2 = nn.Linear(4, 3)
    yield fn
    state = Plain(k=2.0)
    layer.norm2.register_forward_post_hook(lambda layer, inputs, out: out * state.k)
    yield fn
    state.k = 3.0
    yield fn


@stays_compiled
def a_function_that_is_patched_into_paddle():
    yield (layer := nn.GELU())
    settings = module_of("K = 2\ndef gelu(x, *options, **named): return x * K")
    with mock.patch.object(F, "gelu", settings.gelu):
        yield layer
        settings.K = 3
        yield layer


@stays_compiled
def a_tensor_that_gives_only_its_shape():
    w = paddle.ones([2, 3])
    yield (fn := lambda x: x * w.shape[0])
    w.reshape_([3, 2])
    yield fn


@stays_compiled
def a_test_for_a_tensor():
    state = Plain(k=2.0)

    def fn(x):
        is_real = isinstance(x, paddle.Tensor) and x.place.is_cpu_place()
        return x * state.k if is_real and x.dtype is paddle.float32 and x.size == 3 else x

    yield fn
    state.k = 3.0
    yield fn


@stays_compiled
def effects_on_lines_that_do_not_run():
    state = Plain(k=1.0, log=logging.getLogger(__name__))

    def fn(x):
        if state.k < 0:
            state.log.warning("at %f", time.time())
        return x * state.k

    yield fn
    state.k = 2.0
    yield fn


@left_because("uses rand")
def numpys_random_numbers():
    yield lambda x: x * np.random.rand()


@left_because("a Generator")
def a_generator_of_numpys():
    rng = np.random.default_rng(0)
    yield lambda x: x + paddle.to_tensor(rng.normal(size=3), "float32")


@left_because("a Random")
def pythons_random_numbers():
    yield lambda x: x if random.random() < 0.8 else -x
    yield lambda x: x * random.uniform(1, 2)


@left_because("state or effects")
def seeding():
    def fn(x):
        paddle.seed(5)
        return x * paddle.rand([3])

    yield fn
    return paddle.rand([1]).item()


@left_because("state or effects")
def state_that_python_cannot_see():
    steps, local, variable = itertools.count(), threading.local(), contextvars.ContextVar("k")
    target = Plain(k=1.0)
    reference, cached = weakref.ref(target), functools.cache(lambda: target.k)
    for k in (1.0, 2.0):
        local.k = target.k = k
        variable.set(k)
        cached.cache_clear()
        if k == 1:
            readers = [steps.__next__, lambda: local.k, variable.get, lambda: reference().k, cached]
            functions = [lambda x, read=read: x * read() for read in readers]
        yield from functions


@left_because("state or effects")
def output():
    def fn(x):
        print("sum", x.shape)
        return x * 2

    with contextlib.redirect_stdout(io.StringIO()) as text:
        yield fn
    return text.getvalue()


@left_because("changes Python state")
def counters():
    count, state, array = 0, Plain(count=0), np.zeros(1)
    settings = module_of("N = 0\ndef tick():\n  global N\n  N += 1\n  return N")
    tally, log = collections.Counter(), []

    class Counted:
        count = 0

    def fn(x):
        nonlocal count
        count += 1
        state.count += 1
        Counted.count += 1
        array[0] += 1
        tally["calls"] += 1
        log.append(x * count)
        return log[-1] * state.count * Counted.count * settings.tick() * float(array[0])

    yield fn
    yield fn
    return count, tally, [tensor.tolist() for tensor in log]


@left_because("changes Python state: (made|cache)")
def attributes_that_the_function_makes():
    state, layer = Plain(), nn.Layer()

    def fn(x):
        state.made = x * 2
        layer.cache = x * 3
        return x + 1

    yield fn
    return state.made.tolist(), layer.cache.tolist()


@left_because("state or effects")
def effects_before_and_after_an_obstacle():
    state = Plain(before=0, after=0, exits=0)

    class Scope:
        def __enter__(self):
            pass

        def __exit__(self, *error):
            state.exits += 1

    def fn(x):
        state.before += 1
        try:
            with Scope():
                return x * random.random()
        finally:
            state.after += 1
            random.random()

    yield fn
    return vars(state), random.random()


@left_because("catches an error")
def a_caught_error():
    def fn(x):
        try:
            return x * x.max().item()
        except Exception:
            return x

    yield fn
    return True


@left_because("state or effects")
def a_test_for_eager_mode():
    yield lambda x: x * 2 if paddle.in_dynamic_mode() else x
    return True


@left_because("tells a traced tensor from a real one")
def a_test_for_the_exact_type():
    yield lambda x: x * 2 if type(x) is paddle.Tensor else x
    return True


@left_because("which a traced tensor lacks")
def an_attribute_of_a_tensor():
    w = paddle.ones([3])
    yield (fn := lambda x: x * w * getattr(w, "gain", 1.0))
    w.gain = 2.0
    yield fn


@left_because("more Python state than is worth checking")
def a_long_list():
    table = [1.0] * 10**6
    yield (fn := lambda x: x * table[5])
    table[5] = 2.0
    yield fn


@pytest.mark.parametrize("name", COMPILED)
def test_stays_compiled(name):
    assert_as_eager(COMPILED[name])


@pytest.mark.parametrize("name", LEFT)
def test_left_to_paddle(name):
    scenario, reason = LEFT[name]
    with pytest.warns(UserWarning, match=f"Scull leaves all of .*{reason}"):
        assert_as_eager(scenario)


@pytest.fixture
def capture():
    with mock.patch.object(_compile, "capture", wraps=_compile.capture) as spy:
        yield spy


def test_an_object_as_an_argument(capture):
    @dataclasses.dataclass(frozen=True)
    class Options:
        schedule: Plain

    schedule = Plain(k=1.0)
    compiled = scull.paddle.compile(lambda x, options: x * options.schedule.k)
    for schedule.k in (1.0, 1.0, 2.0):
        assert compiled(paddle.ones([]), Options(schedule)).item() == schedule.k
    assert capture.call_count == 2


def test_a_container_that_is_an_argument_is_changed():
    def fn(batch, log):
        batch["y"] = batch.pop("x") * 2
        log.append(1)

    batch, log = {"x": paddle.ones([])}, []
    with pytest.warns(UserWarning, match="changes Python state"):
        scull.paddle.compile(fn)(batch, log)
    assert (list(batch), batch["y"].item(), log) == (["y"], 2, [1])


def test_one_tensor_passed_twice():
    compiled = scull.paddle.compile(lambda x, y: x * 2 if x is y else x * 3)
    x, y = paddle.ones([]), paddle.ones([])
    assert [compiled(x, other).item() for other in (y, x, y)] == [3, 2, 3]


def test_state_that_the_function_does_not_name_costs_no_trace(capture):
    model = nn.LayerNorm(3)
    trainer = Plain(k=2.0, lock=threading.Lock())
    compiled = scull.paddle.compile(lambda x: model(x) * trainer.k)
    for step in range(5):
        trainer.step = model.step = step
        trainer.k = float("2")
        compiled(ramp())
    assert capture.call_count == 1


def test_state_that_keeps_changing_is_left_to_paddle_until_it_settles(capture):
    state = Plain()
    compiled = scull.paddle.compile(lambda x: x.reshape([-1]).tile([state.step * 0 + 1]) * 2)
    with pytest.warns(UserWarning, match="keeps changing"):
        for state.step in range(60):
            assert compiled(ramp()).tolist() == [-2, 4, -6]
    assert capture.call_count == 16
    for _ in range(200):
        compiled(ramp())
    assert capture.call_count == 17


def test_a_layer_that_builds_itself_on_its_first_call_is_compiled_afterwards():
    class Lazy(nn.Layer):
        table = None

        def forward(self, x):
            if self.table is None:
                self.table = [2.0]
            return x * self.table[0]

    compiled = scull.paddle.compile(Lazy())
    with pytest.warns(UserWarning, match="changes Python state: table"):
        compiled(ramp())
    assert compiled.report(ramp()).taken == ("scale",)


def test_a_report_has_no_effects():
    log = []
    scull.paddle.compile(lambda x: log.append(x) or x * random.random()).report(ramp())
    scull.paddle.compile(lambda x: paddle.set_grad_enabled(False) and x).report(ramp())
    assert not log
    assert paddle.is_grad_enabled()


def test_a_debuggers_hook_is_put_back():
    previous = sys.gettrace()
    sys.settrace(hook := lambda *event: None)
    try:
        for fn in (lambda x: x * 2, lambda x: x * time.time()):
            scull.paddle.compile(fn).report(ramp())
            assert sys.gettrace() is hook
    finally:
        sys.settrace(previous)


def test_arguments_that_print_alike():
    class Batch(dict):
        def scale(self):
            return math.copysign(1 + self.gain[0], self.gain[0])

    class Doubled(Batch):
        def scale(self):
            return 2 * super().scale()

    f = scull.paddle.compile(lambda batch: batch["x"] * batch.scale())
    for kind, gain in itertools.product([Batch, Doubled], [1.0, 3.0, 0.0, -0.0]):
        for wrap in list, np.array:
            batch = kind(x=paddle.ones([1]))
            batch.gain = wrap([gain])
            assert f(batch).item() == batch.scale()
