"""Norms and their gradients at the ends of the range, against long doubles."""

import numpy as np
import pytest

import scull

WIDE = np.longdouble


def make_rows(dtype, length):
    """Usual rows among ones whose sums overflow, underflow or cancel."""
    limits, random = np.finfo(dtype), np.random.default_rng(length)
    top, bottom = limits.maxexp - 1, limits.minexp
    rows = []
    for exponent in top, top - 4, top * 2 // 3, top // 2, 0, bottom // 2, bottom, bottom - 9:
        size = np.ldexp(dtype(1), exponent)
        equal = np.full(length, size * dtype(1.83))
        nearly = equal.copy()
        nearly[1] = np.nextafter(nearly[1], dtype(0))
        lopsided = np.where(np.arange(length) == 0, -equal, equal)
        spread = random.uniform(-1.9, 1.9, length).astype(dtype)
        rows += [spread * size, equal, nearly, lopsided, spread]
    rows += [np.zeros(length), np.full(length, limits.max), np.full(length, 7.3)]
    return np.array(rows, dtype)


def total(x):
    return x.sum(1, keepdims=True)


def centre(x):
    shifted = x - x[:, :1]
    return shifted - total(shifted) / x.shape[1]


def standardize(x, d, eps, centered):
    """The result, the gradient, and the size of the terms that the gradient is a sum of."""
    count = x.shape[1]
    x = centre(x) if centered else x
    rstd = 1 / np.sqrt(total(x * x) / count + eps)
    y = x * rstd
    dx = ((centre(d) if centered else d) - y * total(d * y) / count) * rstd
    return y, dx, d * rstd


def variance(x, d):
    x, freedom = centre(x), x.shape[1] - 1
    return total(x * x) / freedom, d[:, :1] * 2 * x / freedom, 0


def deviation(x, d):
    squares, dx, _ = variance(x, d)
    return np.sqrt(squares), np.where(squares == 0, 0, dx / (2 * np.sqrt(squares))), 0


def norm(x, d, p):
    n = total(np.abs(x) ** WIDE(p)) ** (1 / WIDE(p))
    slope = np.sign(x) * (np.abs(x) / n) ** WIDE(p - 1)
    return n, d[:, :1] * np.where((n == 0) | (x == 0), 0, slope), 0


def renorm(x, d, p, limit):
    n, slope, _ = norm(x, np.ones_like(x), p)
    factor = np.where(n > limit, limit / n, 1)
    dx = np.where(n > limit, factor * (d - slope * total(d * x) / n), d)
    return x * factor, dx, d * factor


def list_cases():
    for eps in 1e-5, 2.0**-100, 0.0:
        for f, centered in (scull.layer_norm, True), (scull.rms_norm, False):
            yield pytest.param(
                lambda x, axis, f=f, eps=eps: f(x, eps=eps, axis=axis),
                lambda x, d, eps=eps, centered=centered: standardize(x, d, eps, centered),
                id=f"{f.__name__}-{eps}",
            )
    for name, exact in ("var", variance), ("std", deviation):
        f = getattr(scull, name)
        yield pytest.param(lambda x, axis, f=f: f(x, axis, ddof=1, keepdims=True), exact, id=name)
    for p in 2, 3, 0.5, -2:
        yield pytest.param(
            lambda x, axis, p=p: scull.vector_norm(x, axis, ord=p, keepdims=True),
            lambda x, d, p=p: norm(x, d, p),
            id=f"norm-{p}",
        )
    for p, limit in (1, 1.0), (2, 1.0), (2, 2.0**-90), (2, 2.0**100), (3, 1.0):
        yield pytest.param(
            lambda x, axis, p=p, limit=limit: scull.renorm(x, p, 1 - axis, limit),
            lambda x, d, p=p, limit=limit: renorm(x, d, p, limit),
            id=f"renorm-{p}-{limit}",
        )


def assert_right(actual, exact, terms=0):
    """Each row is within some roundings of its largest term, unless that is out of range."""
    limits = np.finfo(actual.dtype)
    size = np.maximum(np.abs(exact), np.abs(terms)).max(1, keepdims=True)
    slack = 16 * (size * limits.eps + limits.smallest_subnormal)
    is_right = (np.abs(actual - exact) <= slack) | (actual == exact.astype(actual.dtype))
    is_right |= np.isnan(exact) & np.isnan(actual)
    if np.ndim(terms):
        is_right |= size > limits.max / 4
    rows = np.flatnonzero(~is_right.all(1))
    assert not rows.size, (rows, actual[rows, :3], exact[rows, :3])


def check(function, exact, x, axis=1, target="cpu", cotangents=(1.0, 1e-20, 1e20)):
    def both(x, d):
        y, pull_back = scull.vjp(lambda x: function(x, axis), x)
        return y, *pull_back(d[: y.shape[0], : y.shape[1]])

    turn = (lambda x: x) if axis == 1 else (lambda x: np.ascontiguousarray(x.T))
    compiled = scull.jit(both, target)
    for size in cotangents:
        d = (np.random.default_rng(0).uniform(-1, 1, x.shape) * size).astype(x.dtype)
        y, dx = map(turn, compiled(turn(x), turn(d)))
        with np.errstate(all="ignore"):
            exact_y, exact_dx, terms = exact(x.astype(WIDE), d.astype(WIDE))
            assert_right(y, exact_y)
            assert_right(dx, exact_dx, terms)


@pytest.mark.parametrize(("function", "exact"), list(list_cases()))
@pytest.mark.parametrize(("dtype", "length"), [("f4", 3), ("f4", 1031), ("f8", 67)])
def test_rows(function, exact, dtype, length):
    check(function, exact, make_rows(np.dtype(dtype).type, length))


QUICK = [case for case in list_cases() if case.id in ("layer_norm-0.0", "std", "renorm-2-1.0")]


@pytest.mark.parametrize(("function", "exact"), QUICK)
@pytest.mark.parametrize("axis", [0, 1])
def test_slices_that_need_several_sweeps(function, exact, axis):
    rows = make_rows(np.float32, 300_007)[[0, 2, 4, 11, 32]]
    check(function, exact, rows, axis, cotangents=[1.0])


@pytest.mark.parametrize(("function", "exact"), QUICK)
def test_on_the_xpu(function, exact):
    check(function, exact, make_rows(np.float32, 67), target="xpu-sim")


def test_a_rare_row_does_not_change_the_bits_of_others():
    usual = np.random.default_rng(0).normal(size=(8, 100)).astype("f4")
    mixed = usual.copy()
    mixed[3] *= 1e30
    for function in scull.layer_norm, lambda x: scull.renorm(x, 2, 0, 1):
        np.testing.assert_array_equal(*(np.delete(function(x), 3, 0) for x in (usual, mixed)))


def test_equal_elements_give_exactly_zero():
    x = np.full((2, 3), 7.3, "f4")
    assert not scull.layer_norm(x, eps=1e-12).any()
    assert not scull.std(x, 1).any()
    assert not scull.grad(lambda x: scull.sum(scull.var(x, 1) + scull.std(x, 1)))(x).any()


def test_millions_of_huge_equal_elements_give_exactly_zero():
    assert not scull.layer_norm(np.full(5_000_003, 3e38, "f4")).any()


def test_renorm_takes_the_largest_cotangents():
    x, d = np.array([[3, 4]], "f4"), np.full((1, 2), 3e38, "f4")
    _, pull_back = scull.vjp(lambda x: scull.renorm(x, 2, 0, 1), x)
    np.testing.assert_allclose(pull_back(d)[0], [[9.6e36, -7.2e36]], 1e-5)


def test_small_elements_of_a_huge_slice_survive():
    x = np.array([[2.0**120, 2.0**-80]], "f4")
    np.testing.assert_array_equal(scull.renorm(x, 2, 0, 2.0**110), [[2.0**110, 2.0**-90]])


@pytest.mark.parametrize("size", [1e-18, 1e18])
def test_second_derivatives_scale_as_they_should(size):
    x, weights = np.array([1, 2, 4], "f4"), np.array([1, -2, 0.5], "f4")

    def loss(x):
        return scull.sum(scull.layer_norm(x, eps=0.0) * weights)

    curvature = scull.grad(lambda x: scull.sum(scull.grad(loss)(x) * weights))
    np.testing.assert_allclose(curvature(x * np.float32(size)), curvature(x) / size / size, 1e-4)


def test_epsilon_may_be_known_only_at_run_time():
    run = scull.jit(lambda x, eps: scull.layer_norm(x, eps=eps))
    np.testing.assert_allclose(run(np.array([1, 3], "f4"), 3.0), [-0.5, 0.5])
    np.testing.assert_allclose(run(np.array([1e-30, 3e-30], "f4"), 0.0), [-1, 1], 1e-6)


@pytest.mark.parametrize(("function", "exact"), QUICK)
def test_in_code_that_serves_all_sizes(function, exact):
    def both(x, d):
        y, pull_back = scull.vjp(lambda x: function(x, 1), x)
        return y, *pull_back(d[:, : y.shape[1]])

    compiled = scull.jit(both)
    for count, length in enumerate([40, 50, 60, 70, 1001, 4099], 30):
        x = make_rows(np.float32, length)[:count]
        d = np.random.default_rng(0).uniform(-1, 1, x.shape).astype("f4")
        y, dx = compiled(x, d)
        with np.errstate(all="ignore"):
            exact_y, exact_dx, terms = exact(x.astype(WIDE), d.astype(WIDE))
            assert_right(y, exact_y)
            assert_right(dx, exact_dx, terms)
