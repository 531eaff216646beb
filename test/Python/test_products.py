"""Matrix products and einsum, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import scull


def make(*shapes, dtype=np.float32):
    """Small integers, whose products are exact in any order."""
    random = np.random.default_rng(0)
    return [random.integers(-4, 5, shape).astype(dtype) for shape in shapes]


def check(got, expected):
    assert_array_equal(np.asarray(got), expected, strict=True)


def test_the_operator_takes_arrays_on_either_side():
    x, w, v = make((2, 3, 4), (4, 5), (3,))
    check(scull.jit(lambda x: v @ (x @ w))(x), v @ (x @ w))
    check(scull.jit(lambda x: x.dot(w))(x), x.dot(w))
    check(scull.jit(lambda x: np.matmul(x, w))(x), x @ w)
    check(scull.grad(lambda w: scull.sum(x @ w))(w), np.tile(x.sum((0, 1))[:, None], 5))


def test_types_promote_and_masks_stay_masks():
    x, y = make((3, 4), (4, 2), dtype=np.int32)
    check(scull.matmul(x, y.astype(np.float64)), x @ y.astype(np.float64))
    check(scull.matmul(x > 2, y > 0), (x > 2) @ (y > 0))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint32])
def test_bytes_give_int32_and_other_integers_wrap(dtype):
    limits = np.iinfo(dtype)
    x = np.random.default_rng(0).integers(limits.min, limits.max, (7, 19), dtype, endpoint=True)
    wide = x.astype(np.int32 if x.itemsize == 1 else dtype)

    def run(einsum, x):
        forms = (
            ("ik,jk->ij", x, x),
            ("i,j", x[0], x[1]),
            ("ik,jl->ij", x, x),
            ("ik,jk,j", x, x, x[:, 0]),
        )
        return x @ x.T, *(einsum(*form) for form in forms)

    for got, expected in zip(
        scull.jit(lambda x: run(scull.einsum, x))(x), run(np.einsum, wide), strict=True
    ):
        check(got, expected)


def test_dot_and_tensordot():
    x, y, z = make((2, 3, 4), (3, 4, 5), ())
    check(scull.dot(x, y), np.dot(x, y))
    check(scull.dot(z, y), np.dot(z, y))
    for axes in 2, 0, ([2, 1], [1, 0]), (-2, 0):
        check(scull.tensordot(x, y, axes), np.tensordot(x, y, axes))


EINSUMS = [
    ("bqhd, bkhd -> bhqk", (2, 3, 4, 5), (2, 6, 4, 5)),
    ("jk,Aj", (3, 4), (2, 3)),
    ("...ij,j...k", (2, 1, 3, 4), (4, 5, 2)),
    ("i...->...", (2, 3, 4)),
    ("ii", (4, 4)),
    ("iji,ijj->ji", (3, 2, 3), (3, 2, 2)),
    ("iii->i", (3, 3, 3)),
    ("ij,jk->ik", (3, 1), (4, 2)),
    ("ij,ij,ij->i", (3, 4), (1, 4), (3, 1)),
    ("ab,bc,cd,d,->a", (2, 3), (3, 4), (4, 5), (5,), ()),
    ("i,j->ji", (2,), (3,)),
    ("ij,kk->i", (2, 0), (0, 0)),
]


def test_einsum():
    operands = [make(*shapes) for _, *shapes in EINSUMS]

    def run(einsum, operands):
        return [einsum(case[0], *each) for case, each in zip(EINSUMS, operands, strict=True)]

    results = scull.jit(lambda operands: run(scull.einsum, operands))(operands)
    for got, expected in zip(results, run(np.einsum, operands), strict=True):
        check(got, np.asarray(expected))


def test_einsum_with_lists_of_numbers():
    x, y = make((2, 3, 4), (4, 5))
    for output in [], [[30, ..., 1]]:
        arguments = x, [..., 30, 0], y, [0, 1], *output
        check(scull.einsum(*arguments), np.einsum(*arguments))


def test_a_diagonal_ignores_what_lies_off_it():
    x = np.array([[1, np.inf], [np.nan, 2]], np.float32)
    check(scull.einsum("ii", x), np.float32(3))
    check(scull.grad(lambda x: scull.einsum("ii", x))(x), np.eye(2, dtype=np.float32))


def test_einsum_multiplies_the_cheapest_pair_first():
    operands = make((50, 60), (60, 70), (70,))
    text = scull.jit(lambda *each: scull.einsum("ij,jk,k->i", *each)).mlir(*operands)
    assert text.count("scull.contract") == 2 and "50x70" not in text


def test_sizes_may_keep_changing():
    function = scull.jit(lambda x, y: scull.einsum("bij,kj->bik", x @ y, y))
    for size in range(2, 8):
        x, y = make((2, size, 3 + size), (3 + size, 4))
        check(function(x, y), x @ y @ y.T)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x @ x, r"dimension 1 of x \(3\) and dimension 0 of y \(2\) are summed"),
        (lambda x: x @ 2, "y must have rank 1 or more"),
        (lambda x: scull.tensordot(x, x, -1), "must not be negative"),
        (lambda x: scull.tensordot(x, x, [0]), "the axes of x and of y"),
        (lambda x: scull.einsum("ij"), "at least one operand"),
        (lambda x: scull.einsum("ij,jk", x), "names 2 operands, but there are 1"),
        (lambda x: scull.einsum("i", x), "does not fit an operand of shape"),
        (lambda x: scull.einsum("ijk...", x), "does not fit an operand of shape"),
        (lambda x: scull.einsum("i.", x), "must be letters"),
        (lambda x: scull.einsum("ij->k", x), "which no operand has"),
        (lambda x: scull.einsum("ij->ii", x), "has 'i' twice"),
        (lambda x: scull.einsum("i...->i", x), "needs a '...'"),
        (lambda x: scull.einsum("ii", x), "sizes 2 and 3 in an operand"),
        (lambda x: scull.einsum("ij,ji", x, x), "must be equal or 1"),
        (lambda x: scull.einsum(x, [0, 52]), "from 0 to 51"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(scull.ShapeError, match=message):
        scull.jit(function)(np.ones((2, 3), np.float32))
