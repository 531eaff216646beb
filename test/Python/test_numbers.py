"""Python's numbers, and the arrays that are made from them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import scull

FORMULAS = {
    "product": lambda x, s: x * s,
    "computed": lambda x, s: (x + 0.001) * (s * 3 + s),
    "quotient": lambda x, s: s / x,
    "power": lambda x, s: x**s,
    "choice": lambda x, s: scull.where(x > 1, s, x) * x,
    "filled": lambda x, s: scull.full_like(x, s) * x,
    "mask": lambda x, s: (x > 1) * s * x,
    "equal": lambda x, s: x == s,
    "less": lambda x, s: x < s,
    "gradient": lambda x, s: scull.grad(lambda x: (x**s * s).sum())(x),
}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("name", FORMULAS)
def test_an_argument_gives_what_a_literal_gives(name, dtype):
    def formula(x, s):
        return FORMULAS[name](x.astype(dtype), s).astype("float32")

    x = np.append(np.linspace(0.5, 2000, 500), [0.1, 2049]).astype("f4")
    passed, written = scull.jit(formula), scull.jit(formula, static_argnums=1)
    # From the fourth on, the numbers that are written out are passed at run time too.
    for number in 1e-7, 0.1, 2049, 0.3, 2, 1.5, 3.0:
        assert_array_equal(passed(x, number), written(x, number), err_msg=str(number))


def test_a_number_is_not_rounded_to_16_bits():
    x = np.linspace(1, 2000, 999).astype("f2")
    expected = (x.astype("f4") * np.float32(1e-7)).astype("f2")
    assert_array_equal(scull.jit(lambda x, s: x * s)(x, 1e-7), expected)
    value, slope = scull.value_and_grad(lambda s: (x[-1:] * s).sum())(1e-7)
    assert (value, slope) == (expected[-1], 2000)


def test_an_exponent_that_keeps_changing_is_still_multiplied_out():
    x = np.linspace(0.1, 7, 999, dtype="f4")
    f = scull.jit(lambda x, p: x**p, static_argnums=1)
    for p in 0.1, 0.2, 0.3, 0.4:
        f(x, p)
    assert_array_equal(f(x, 3), scull.jit(lambda x: x**3)(x))
    assert_array_equal(scull.jit(lambda n, p: n**p)(np.arange(4), 3), [0, 1, 8, 27])


MADE = {
    "square": lambda xp: xp.arange(49999, 50001) ** 2,
    "far": lambda xp: xp.arange(2**62, 2**62 + 2),
    "long steps": lambda xp: xp.arange(-(2**31), 2**31, 2**31 - 1),
    "down": lambda xp: xp.arange(5, -5, -3),
    "none": lambda xp: xp.arange(5, 0),
    "fractions": lambda xp: xp.arange(1e9, 1e9 + 1, 0.25),
    "ratio": lambda xp: xp.arange(3) / 7,
    "tenth": lambda xp: xp.full(2, 0.1),
    "huge": lambda xp: xp.full(2, 1e300),
    "wide": lambda xp: xp.full(2, 2**40),
    "grown": lambda xp: xp.full(2, 2**20) * 2**20,
    "ones": lambda xp: xp.ones(2) / 3,
    "zeros": lambda xp: xp.zeros(2) + 0.1,
    "like": lambda xp: xp.full_like(xp.zeros(2), 0.1),
    "choice": lambda xp: xp.where(xp.arange(2) > 0, 0.1, 0.0),
}


@pytest.mark.parametrize("name", MADE)
def test_a_made_array_has_numpys_range_and_precision(name):
    assert_array_equal(scull.jit(lambda: MADE[name](scull))(), MADE[name](np), strict=True)


def test_a_made_array_does_not_widen_what_it_meets():
    def f(x):
        made = scull.full(2, 0.1) + x, x * scull.ones(2), x + scull.arange(2), x * scull.arange(2.0)
        return *made, x * (scull.full(2, 1e30) * 1e30 / 1e40)

    results = scull.jit(f)(np.ones(2, "f4"))
    assert {result.dtype.name for result in results} == {"float32"}
    assert_array_equal(results[-1], np.float32(1e20))


def test_made_arrays_need_no_f64():
    f = scull.jit(lambda x: x * scull.full(2, 0.5) + scull.arange(2) / 2, target="xpu-sim")
    assert_array_equal(f(np.ones(2, "f4")), [0.5, 1])


def test_a_range_that_does_not_fit_its_type_is_refused():
    with pytest.raises(OverflowError, match="does not fit int32"):
        scull.arange(2**31 - 1, 2**31 + 1, dtype="int32")


@pytest.mark.parametrize(
    "make",
    [
        lambda x: scull.zeros(2**63),
        lambda x: scull.full((2, 2**70), 1),
        lambda x: scull.arange(2**63),
        lambda x: scull.arange(1e30),
        lambda x: scull.arange(np.inf),
        lambda x: scull.arange(0, 1, 0),
        lambda x: scull.reshape(x, 2**64),
        lambda x: scull.broadcast_to(x, (2**63, 2)),
        lambda x: scull.pad(x, 2**63),
        lambda x: scull.add(x, x, axis=2**63),
        lambda x: scull.concatenate([x], axis=-(2**64)),
        lambda x: scull.one_hot(np.arange(2), 2**63),
        lambda x: scull.zeros((2**40, 2**40)),
    ],
)
def test_a_size_past_64_bits_is_a_shape_error(make):
    with pytest.raises(scull.ShapeError):
        make(np.ones(2))


def test_so_many_threads_are_refused():
    with pytest.raises(ValueError, match="number of threads"):
        scull.set_num_threads(2**40)


def test_a_computed_number_must_fit_the_array_that_it_meets():
    shift = scull.jit(lambda x, n: x + (n + 1))
    x = np.arange(3, dtype=np.int32)
    assert shift(x, -(2**31) - 1).tolist() == [-(2**31), 1 - 2**31, 2 - 2**31]
    with pytest.raises(scull.OutOfRangeError, match="2147483648 does not fit the int32 array"):
        shift(x, 2**31 - 1)


def test_widths_for_other_axes_are_a_shape_error():
    with pytest.raises(scull.ShapeError, match="each of 2 axes"):
        scull.pad(np.ones((4, 5)), [(1, 1)] * 3)
