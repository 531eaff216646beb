"""Integer types, division, bits and random numbers, against NumPy."""

import itertools
import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import scull

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


def assert_same(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert_array_equal(ours, theirs, strict=True)


def make_ends(dtype):
    if dtype == "?":
        return np.array([False, True, True, False])
    info = np.iinfo(dtype)
    return np.array([info.min, info.max, info.max // 2 + 1, 3], dtype)


def test_integers_promote_and_compare_as_in_numpy():
    def combine(arrays):
        pairs = list(itertools.combinations(arrays, 2))
        return [x[:, None] + y for x, y in pairs] + [x[:, None] < y for x, y in pairs]

    arrays = [make_ends(dtype) for dtype in [*INTEGERS, "?"]]
    assert_same(scull.jit(combine)(arrays), combine(arrays))


def test_uint64_and_int64_compare_exactly():
    x, y = np.array([2**63 - 2, 2**64 - 1, 5], "u8"), np.array([2**63 - 1, -1, 5])
    assert_array_equal(scull.equal(x, y), [False, False, True])
    assert_array_equal(scull.greater(y, x), [True, False, False])


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u8"])
def test_operators(dtype):
    names = "floordiv mod and_ or_ xor lshift rshift"
    known = np.array([1, 2, 100, 7], dtype)

    def apply_all(x, y, number):
        pairs = (x, y), (x, 3), (100, y), (x, number), (known, y)
        results = [getattr(operator, name)(*pair) for name in names.split() for pair in pairs]
        return [*results, ~x, *divmod(x, y), *divmod(known, y), x.sum(), x.prod(), x.round()]

    x, y = make_ends(dtype), np.array([5, 3, -2, 70]).astype(dtype)
    assert_same(scull.jit(apply_all)(x, y, 6), apply_all(x, y, 6))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u4"])
def test_products_of_8_bits_are_int32_and_others_wrap(dtype):
    def multiply(xp, x):
        return [x[:, None] @ x[None], x @ x, xp.einsum("i,j->j", x, x)]

    x = make_ends(dtype)
    wide = x.astype("i4") if x.itemsize == 1 else x
    assert_same(scull.jit(lambda x: multiply(scull, x))(x), multiply(np, wide))


@pytest.mark.parametrize("dtype", ["i1", "u1", "u4", "u8"])
def test_indexing_and_order(dtype):
    def apply_all(xp, x, at):
        return [x[at], xp.take(x, at), xp.sort(x), xp.argmax(x), xp.argmin(x), xp.cumsum(x)]

    x, at = make_ends(dtype), np.array([3, 0, 0, 2], dtype)
    assert_same(scull.jit(lambda *given: apply_all(scull, *given))(x, at), apply_all(np, x, at))
    expected = x.copy()
    np.maximum.at(expected, at, x)
    assert_same([scull.jit(lambda x, at: x.at[at].max(x))(x, at)], [expected])


def test_masks_and_floats_divide_too():
    x, y = np.array([1, -7.5, 0, 6, np.inf], "f4"), np.array([0.1, 2, -3, -3, 1], "f4")
    with np.errstate(invalid="ignore"):
        for ours, theirs in zip(scull.divmod(x, y), np.divmod(x, y), strict=True):
            assert_same([ours, np.signbit(ours[:4])], [theirs, np.signbit(theirs[:4])])
    mask = np.array([True, False])
    assert_same([scull.left_shift(mask, True), scull.invert(mask)], [mask << True, ~mask])


def test_division_by_zero_raises_and_keeps_a_donated_argument():
    x = np.arange(4)
    with pytest.raises(scull.OutOfRangeError, match="remainder: integer division by 0"):
        scull.jit(lambda x, y: x % y, donate_argnums=0)(x, 0)
    assert_array_equal(x, [0, 1, 2, 3])


def test_a_result_does_not_take_the_memory_of_the_other_sign():
    flip = scull.jit(lambda x: (x + 1).astype("int8"), donate_argnums=0)
    assert_same([flip(np.array([254, 1], "u1"))], [np.array([-1, 2], "i1")])


def test_a_number_must_fit():
    x = np.zeros(2, "u1")
    for number in -1, 256:
        for static in (), 1:
            with pytest.raises(OverflowError, match=f"{number} does not fit the uint8 array"):
                scull.jit(lambda x, n: x + n, static_argnums=static)(x, number)
    with pytest.raises(scull.OutOfRangeError, match="400 does not fit the uint8 array"):
        scull.jit(lambda x, n: x + n * 2)(x, 200)
    with pytest.raises(OverflowError, match="does not fit int8"):
        scull.arange(200, dtype="int8")
    assert scull.jit(lambda x, n: x + n)(x.astype("u8"), 2**64 - 1)[0] == 2**64 - 1
    with pytest.raises(scull.ShapeError, match="but got uint64 and int8"):
        scull.bitwise_and(x.astype("u8"), x.astype("i1"))


def test_labels_of_any_integer_type():
    logits = np.arange(6.0).reshape(2, 3)
    expected = scull.cross_entropy(logits, np.array([2, 0]))
    for dtype in "u1", "u4", "u8":
        assert scull.cross_entropy(logits, np.array([2, 0], dtype)) == expected
    with pytest.raises(scull.OutOfRangeError):
        scull.cross_entropy(logits, np.array([2**64 - 1, 0], "u8"), ignore_index=-1)


def test_dropout_drops_its_share_and_another_for_each_key():
    x = np.ones((200, 500), "f4")
    step = scull.jit(scull.value_and_grad(lambda x, key: scull.dropout(x, 0.2, key=key).sum()))
    first, second = (step(x, key)[1] for key in (1, 2))
    assert_array_equal(first, scull.dropout(x, 0.2, key=1))
    assert set(np.unique(first)) == {0, 1.25}
    # Each is within five standard deviations.
    assert abs((first == 0).mean() - 0.2) < 0.007
    assert abs(((first == 0) & (second == 0)).mean() - 0.04) < 0.004
    assert_array_equal(scull.dropout(x, training=False, mode="downscale_in_infer"), x / 2)
    rows = scull.dropout(x, key=np.uint8(3), axis=0)
    assert_array_equal(rows, np.repeat(rows[:, :1], 500, 1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: scull.dropout(x), TypeError, "needs a key"),
        (lambda x: scull.dropout(x, key=0.5), scull.ShapeError, "a key is one integer"),
        (lambda x: scull.dropout(x, 2, key=0), scull.ShapeError, "p must be from 0 to 1"),
        (lambda x: scull.dropout(x, key=0, mode="up"), ValueError, "mode must be"),
        (lambda x: scull.random_bits(0, 3, "float32"), scull.ShapeError, "are integers"),
        (lambda x: scull.random_bits(0, -3), scull.ShapeError, "must not be negative"),
    ],
)
def test_random_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones(3))
