"""Indexing by arrays, `.at`, sorting and running sums, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scull

random = np.random.default_rng(0)
X = random.integers(-99, 99, (4, 5, 3, 9)).astype("f4")
I, J = np.array([2, -1, 2]), np.array([[0], [-3]], "i4")  # noqa: E741

KEYS = {
    "rows": lambda i, j: i,
    "last": lambda i, j: (..., i),
    "together": lambda i, j: (slice(1, None), i, j),
    "apart": lambda i, j: (slice(None), j, slice(None, None, -2), i),
    "an int apart": lambda i, j: (1, slice(None), i),
    "an int together": lambda i, j: (slice(None), -2, i, None, slice(2, 7)),
    "None between": lambda i, j: (None, slice(None), i, None, j),
    "empty ellipsis between": lambda i, j: (slice(None), slice(0, 2), i, ..., j),
    "rank 0": lambda i, j: (slice(None), i[1], None),
    "lists": lambda i, j: ([[3], [0]], ..., [1, 1, 8]),
    "nothing": lambda i, j: (slice(None), []),
    "basic": lambda i, j: (1, None, slice(None, None, -2), ..., slice(3, 6)),
}


@pytest.mark.parametrize("name", KEYS)
def test_reading_and_updating(name):
    key = KEYS[name](I, J)
    values = random.integers(-99, 99, X[key].shape).astype("f4")

    @scull.jit
    def run(x, i, j, values):
        key = KEYS[name](i, j)
        gradient = scull.grad(lambda x: (x[key] * values).sum())(x)
        return x[key], gradient, x.at[key].set(values), x.at[key].max(values[..., :1])

    summed, assigned, largest = np.zeros_like(X), X.copy(), X.copy()
    np.add.at(summed, key, values)
    assigned[key] = values
    np.maximum.at(largest, key, values[..., :1])
    expected = X[key], summed, assigned, largest
    for actual, wanted in zip(run(X, I, J, values), expected, strict=True):
        assert_array_equal(actual, wanted, strict=True)


def test_types_of_updates():
    counts = scull.jit(lambda i: scull.zeros(4, "int32").at[i].add(1))(I)
    assert_array_equal(counts, np.array([0, 0, 2, 1], "i4"), strict=True)
    sums = scull.jit(lambda i, v: scull.zeros(4).at[i].add(v))(I, np.ones(3, "f2"))
    assert_array_equal(sums, np.array([0, 0, 2, 1], "f2"), strict=True)
    marks = scull.jit(lambda m, i: m.at[i].max(True))(np.zeros(4, bool), I)
    assert marks.tolist() == [False, False, True, True]
    least = scull.jit(lambda x, v: x.at[0].min(v))(np.ones(2, "f4"), np.zeros(()))
    assert_array_equal(least, np.array([0, 1], "f4"), strict=True)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x, i: x[x > 0], scull.UnsupportedError, "use scull.where"),
        (lambda x, i: x[i * 0.5], scull.ShapeError, "indices must be integers"),
        (lambda x, i: x[i, i[:2]], scull.ShapeError, "do not broadcast"),
        (lambda x, i: x[i, i, i, i, i], IndexError, "too many indices"),
        (lambda x, i: x[i, 5], IndexError, "index 5 is out of range for axis 1"),
        (lambda x, i: X[i], scull.TraceError, "scull.take"),
        (lambda x, i: X[i[0]], scull.TraceError, "scull.take"),
        (lambda x, i: i.at[i].add(0.5), scull.ShapeError, "do not fit an array of int64"),
        (lambda x, i: x.at[i].set(i), scull.ShapeError, "at.set: values of shape"),
        (lambda x, i: x.argmax((0, 1)), scull.ShapeError, "axis must be one number"),
        (lambda x, i: x.at[i][0].set(1), IndexError, "one pair of brackets"),
        (lambda x, i: x.at.set(1), IndexError, "needs an index"),
        (lambda x, i: scull.embedding(i, x[0, 0], 3), scull.ShapeError, "padding_idx 3"),
        (lambda x, i: scull.embedding(i, i[None]), scull.UnsupportedError, "weight of floats"),
        (lambda x, i: scull.top_k(x, 10), scull.ShapeError, "k must be from 0 to 9"),
        (lambda x, i: x[:0].argmax(), scull.ShapeError, "no element to choose"),
    ],
)
def test_what_is_refused(function, error, message):
    with pytest.raises(error, match=message):
        scull.jit(function)(X, I)


LOOKUPS = {
    "getitem": lambda x, i: x[i],
    "take": lambda x, i: scull.take(x, i, 0),
    "take_along_axis": lambda x, i: scull.take_along_axis(x, i[:, None], 0),
    "embedding": lambda x, i: scull.embedding(i, x),
    "at.set": lambda x, i: x.at[i].set(1),
    "at.add": lambda x, i: x.at[i].add(1),
}


@pytest.mark.parametrize("name", LOOKUPS)
def test_an_index_out_of_range_is_named(name):
    forward = scull.jit(LOOKUPS[name])
    backward = scull.jit(scull.grad(lambda x, i: LOOKUPS[name](x, i).sum()))
    for bad in 5, -1 if name == "embedding" else -6, 2**32, 2**63 - 1, -(2**63):
        message = f"^{name}: index {bad} is out of bounds for an axis of size 5$"
        for function in forward, backward:
            with pytest.raises(scull.OutOfRangeError, match=message):
                function(X[0, :, 0], np.array([0, bad, 4]))


def test_each_index_of_several_is_checked():
    with pytest.raises(scull.OutOfRangeError, match=r"index 5 .* size 5"):
        scull.jit(lambda x, i, j: x[i, j])(X, 0, 5)


def test_a_table_and_indices_from_outside_are_read_on_each_call():
    table, rows = X[0, :, 0].copy(), np.array([0, 1])
    function = scull.jit(lambda i: scull.take(table, i, 0)[rows])
    for _ in range(2):
        assert_array_equal(function(I), table[I][rows])
        table += 1
        rows += 1


def test_sizes_that_keep_changing():
    @scull.jit
    def function(x, i):
        updated = x.at[i, i].add(x[i, ::-1].sum(1))
        return scull.sort(updated.cumsum(1), 0), scull.top_k(x, 2)[1]

    for size, count in (3, 2), (4, 5), (5, 3), (6, 4), (41, 50), (7, 9):
        x = random.permutation(size * size).reshape(size, size).astype("f8")
        i, updated = random.integers(-size, size, count), x.copy()
        np.add.at(updated, (i, i), x[i].sum(1))
        sums, best = function(x, i)
        assert_array_equal(sums, np.sort(updated.cumsum(1), 0))
        assert_array_equal(best, np.argsort(-x)[:, :2])


@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_a_donated_array_is_updated_in_place(dtype):
    def step(cache, slot, rows):
        return cache.at[0, :, slot].set(rows).at[1, :, slot + 1].set(rows * 2)

    cache, rows = np.ones((2, 4, 512, 16), dtype), X[:, 0, 0, :1].astype(dtype)
    expected = cache.copy()
    expected[0, :, 7], expected[1, :, 8] = rows, rows * 2
    assert_array_equal(scull.jit(step)(cache, 7, rows), expected)
    assert (cache == 1).all()

    fast = scull.jit(step, donate_argnums=0)
    # Only the second index is out of range.
    with pytest.raises(scull.OutOfRangeError):
        fast(cache, 511, rows)
    assert (cache == 1).all()
    assert fast(cache, 7, rows) is cache
    assert_array_equal(cache, expected)
    plan = fast.explain(cache, 7, rows)
    assert "a scatter into a copy, or into a donated argument" in plan
    assert "a scatter in place" in plan
    assert "KiB" not in plan.splitlines()[-1]


def test_what_is_still_needed_is_not_overwritten():
    def function(x, i):
        old = x * 2
        new = old.at[i].set(0)
        return x.at[i].set(x[::-1][i]), new, old + new.at[i].add(1), x.at[i].add(x[:3])

    x = X[:, 0, 0].copy()
    expected = [x.copy(), x * 2, x * 4, x.copy()]
    expected[0][I], expected[1][I] = x[::-1][I], 0
    expected[2][2:] = x[2:] * 2 + [[2], [1]]
    np.add.at(expected[3], I, x[:3])
    for actual, wanted in zip(scull.jit(function, donate_argnums=0)(x, I), expected, strict=True):
        assert_array_equal(actual, wanted)


def test_a_prepared_weight_is_not_overwritten():
    table = np.ones((64, 32), "f4")
    function = scull.jit(lambda i: scull.multiply(table, 2).at[i].add(1).sum(), freeze=True)
    assert "in the first call only" in function.explain(I)
    assert function(I) == function(I) == 2 * 64 * 32 + 3 * 32


def test_no_bit_depends_on_the_threads():
    rows, ids = random.standard_normal((600, 200), "f4"), random.integers(0, 50, 600)

    @scull.jit
    def function(rows, ids):
        sums = scull.zeros((50, 200)).at[ids].add(rows)
        return sums, rows.cumsum(0), rows.cumsum(1), scull.argsort(rows.astype("int32"), 0)

    sums = np.zeros((50, 200), "f4")
    np.add.at(sums, ids, rows)
    runs = []
    try:
        for threads in 1, 3:
            scull.set_num_threads(threads)
            runs.append(function(rows, ids))
    finally:
        scull.set_num_threads(0)
    assert all(a.tobytes() == b.tobytes() for a, b in zip(*runs, strict=True))
    # Rows are added in their order, as NumPy adds them.
    assert_array_equal(runs[0][0], sums)
    assert_array_equal(runs[0][3], rows.astype("i4").argsort(0, kind="stable"))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("columns", [1, 3])
def test_a_long_running_sum_is_within_an_ulp(dtype, columns):
    whole = random.integers(0, 2**23, (1_000_003, columns))
    # Each term is exact, and so are the sums of these integers.
    terms = whole if dtype == "f4" else whole * 2**20 + 1
    assert_allclose(scull.cumsum(terms.astype(dtype), 0), terms.cumsum(0), np.finfo(dtype).eps)


def test_sorts_of_every_short_length_and_of_sorted_input():
    function = scull.jit(lambda x: (scull.argsort(x), scull.top_k(x, 2)[1]))
    for length in [*range(2, 70), 5000]:
        ramp = np.arange(length)
        x = np.stack([random.integers(0, 9, length), ramp, -ramp]).astype("f4")
        order, best = function(x)
        assert_array_equal(order, x.argsort(kind="stable"))
        assert_array_equal(best, (-x).argsort(kind="stable")[:, :2])


def test_no_axis_means_one_row():
    x = X[0, 0]
    assert scull.argmax(x) == x.argmax()
    assert_array_equal(scull.argmin(x, keepdims=True), x.argmin(keepdims=True), strict=True)
    assert_array_equal(scull.cumsum(x > 0), (x > 0).cumsum(), strict=True)
    assert_array_equal(scull.sort(x > 0, None), np.sort(x > 0, None), strict=True)
    assert_array_equal(scull.take(x, J), x.take(J), strict=True)


def test_a_lookup_reads_only_its_rows():
    table, ids = np.zeros((30000, 64), "f2"), np.zeros((4, 8), "i8")
    plan = scull.jit(lambda w, i: scull.layer_norm(scull.embedding(i, w * 2))).explain(table, ids)
    assert "MiB" not in plan
    assert plan.count("\nkernel") == 1


def test_the_xpu_lacks_only_f64():
    step = scull.jit(scull.cumsum, target="xpu-sim")
    assert step(np.ones(3, "f4")).tolist() == [1, 2, 3]
    with pytest.raises(scull.UnsupportedError, match="does not support 'f64'"):
        step(np.ones(3))
    search = scull.jit(lambda x: x.at[0].set(1).argmax(1), target="xpu-sim")
    assert search(np.array([[0, 2], [3, 4]], "f4")).tolist() == [0, 1]


def test_wider_integers_are_compared_before_they_are_narrowed():
    x, at, values = np.uint8([3, 3, 3]), np.arange(3), np.array([-1, 256, 7])
    larger, smaller = scull.jit(lambda x, v: (x.at[at].max(v), x.at[at].min(v)))(x, values)
    assert_array_equal(larger, np.uint8([3, 255, 7]), strict=True)
    assert_array_equal(smaller, np.uint8([0, 3, 3]), strict=True)
