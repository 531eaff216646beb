"""How NumPy's arrays cross into Scull and back."""

import itertools
import operator
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import scull


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(0).integers(-9, 9, shape).astype(dtype)


def unaligned(array):
    return np.frombuffer(b"-" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "sliced": lambda x: x[1:, ::2],
    "reversed": lambda x: x[::-1, ::-1],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "unaligned and read-only": unaligned,
    "big-endian": lambda x: x.astype(">f4"),
    "field": lambda x: np.rec.fromarrays([x.astype("i1"), x]).f1,
    "windows": lambda x: np.lib.stride_tricks.sliding_window_view(x[0], 3),
    "empty": lambda x: x[:0],
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(name):
    x = LAYOUTS[name](numbers(5, 19))
    before = x.copy()
    doubled, sums = scull.jit(lambda x: (2 * x, x.sum(0)), donate_argnums=0)(x)
    assert_array_equal(doubled, 2 * before)
    assert_array_equal(sums, before.sum(0))
    if name != "big-endian":
        assert_array_equal(x, before)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_dense_array_in_any_order_is_not_copied(order):
    x = numbers(3, 5, 7).transpose(order)
    before = x.copy()
    # Only the array's own memory can have been overwritten in place.
    result = scull.jit(lambda x: x + 1, donate_argnums=0)(x)
    assert result is x
    assert_array_equal(x, before + 1)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u8", "?"])
def test_types_are_kept(dtype):
    x = numbers(21, dtype=dtype)
    result = scull.jit(lambda x: x * x)(x)
    assert result.dtype == x.dtype
    assert_array_equal(result, x * x)


def test_other_types_are_refused():
    with pytest.raises(scull.UnsupportedError, match="complex64"):
        scull.exp(np.zeros(2, np.complex64))
    with pytest.raises(scull.UnsupportedError, match="mask"):
        scull.exp(np.ma.zeros(2))


def test_a_returned_argument_is_a_copy():
    x = numbers(4)
    first, second = scull.jit(lambda x: (x, x))(x)
    assert_array_equal(first, x)
    assert not np.shares_memory(first, x)
    assert not np.shares_memory(first, second)


UPDATES = {
    "momentum": lambda xp, w, v: (w - 0.5 * (v + w), v + w),
    "swap": lambda xp, w, v: (v, w),
    "exchange": lambda xp, w, v: (v + 1, w + 1),
    "centre": lambda xp, w, v: (w - w.max(1, keepdims=True), v - w.min(0)),
    "reverse": lambda xp, w, v: (w[::-1] + v, v[:, ::-1] + w),
    "first row": lambda xp, w, v: (w - w[:1], v * w[:, :1]),
    "total": lambda xp, w, v: (w * xp.abs(v).max(), v + w.max()),
}


@pytest.mark.parametrize("shape", [(3, 5), (37, 37), (131, 1031)])
@pytest.mark.parametrize("name", UPDATES)
def test_donation_never_changes_a_result(name, shape):
    w, v = numbers(2, *shape)
    expected = [each.copy() for each in UPDATES[name](np, w, v)]
    step = scull.jit(lambda w, v: UPDATES[name](scull, w, v), donate_argnums=(0, 1))
    assert_array_equal(step(w, v), expected)


def test_a_donated_array_that_overlaps_another_is_left_alone():
    x = numbers(100)
    before = x.copy()
    result = scull.jit(lambda a, b: a + b, donate_argnums=0)(x[1:], x[:-1])
    assert_array_equal(result, before[1:] + before[:-1])
    assert_array_equal(x, before)


def test_a_donated_array_larger_than_the_cache_need_not_start_on_a_cache_line():
    x = np.ones((1 << 24) + 16, "f4")
    skip = 1 + -x.ctypes.data % 64 // 4
    x = x[skip : skip + (1 << 24)]
    doubled = scull.jit(lambda x: x * 2, donate_argnums=0)(x)
    assert doubled is x
    assert (doubled == 2).all()


def test_only_the_donated_arrays_that_overlap_are_left_alone():
    x = numbers(40)
    parts = [x[30:], x[:8], x[8:16], x[20:24]]
    expected = [part + x[4:22].sum() for part in parts]
    step = scull.jit(lambda parts, y: [part + y.sum() for part in parts], donate_argnums=0)
    results = step(parts, x[4:22])
    assert [y is part for y, part in zip(results, parts, strict=True)] == [True] + [False] * 3
    assert_array_equal(np.concatenate(results), np.concatenate(expected))


def count_steps(function, *arguments):
    """How many lines of Python it runs."""
    steps = itertools.count()

    def step(*_):
        next(steps)
        return step

    sys.settrace(step)
    try:
        function(*arguments)
    finally:
        sys.settrace(None)
    return next(steps)


def test_planning_is_linear_in_the_number_of_arrays():
    def plan(count):
        step = scull.jit(lambda ws: [w + 1 for w in ws], donate_argnums=0)
        ws = [numbers(4) for _ in range(count)]
        steps = count_steps(step, ws)
        assert all(map(operator.is_, step(ws), ws))
        return steps

    plan(1)
    assert plan(120) < 4.1 * plan(30)


def test_donation_finds_each_results_own_argument():
    def step(ws):
        return [w * 2 for w in reversed(ws)]

    ws = [numbers(5) + index for index in range(12)]
    expected = step(ws)
    results = scull.jit(step, donate_argnums=0)(ws)
    assert_array_equal(results, expected)
    assert set(map(id, results)) == set(map(id, ws))
