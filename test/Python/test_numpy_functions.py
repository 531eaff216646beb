"""The functions that have NumPy's names, each called through NumPy on traced values."""

import numpy as np
import pytest

import scull

RANDOM = np.random.default_rng(0)
X, N = RANDOM.normal(size=(3, 4, 5)), RANDOM.integers(-9, 9, (4, 5), "int32")

CASES = {
    "ufuncs": lambda x, n: [
        f(abs(x) + 1) for f in (np.log2, np.log10, np.exp2, np.reciprocal, np.fabs, np.arccosh)
    ],
    "pairs": lambda x, n: [
        f(x, n) for f in (np.hypot, np.logaddexp, np.copysign, np.nextafter, np.isclose)
    ],
    "powers": lambda x, n: [np.power(n, abs(n) * 3), 3 ** abs(n), np.signbit(-0.0 * x)],
    "ufunc methods": lambda x, n: [
        np.add.reduce(x),
        np.maximum.reduce(x, axis=(1, 2), keepdims=True),
        np.multiply.accumulate(x, axis=1),
        np.subtract.outer(x[0, 0], n),
        np.add.outer(x[0, 0], [1.0, 2, 3, 4, 5]),
    ],
    "axes": lambda x, n: [
        np.moveaxis(x, (0, 1), (-1, 0)),
        x.swapaxes(0, 2),
        x.mT,
        *np.unstack(n, axis=1),
        *np.broadcast_arrays(x[:, :1], n),
        np.concatenate([x, x], axis=None),
        x.flatten().astype("f4"),
        np.hstack([x[0], n]),
        np.hstack([x[0, 0], 1.0]),
        np.vstack([n[0], n]),
    ],
    "parts": lambda x, n: [*np.split(x, 2, 1), *np.split(x, [1, 4, 9], axis=-1)],
    "rolls": lambda x, n: [np.roll(x, 7), np.roll(x, (1, -6), (0, 2)), np.roll(n, 2, (0, 0))],
    "repeats": lambda x, n: [
        np.tile(n, (2, 1, 3)),
        x.repeat(2, axis=1),
        np.repeat(n, [0, 2, 1, 3], 0),
        np.repeat(n, 0),
    ],
    "diagonals": lambda x, n: [
        *(x.diagonal(k, 2, 1) for k in (-6, -2, 0, 1, 4)),
        *(np.diag(each, k) for each in (n, x[0, 0]) for k in (-1, 2)),
        np.trace(x, 1),
        np.tril(x, -1),
        np.triu(n, 2),
    ],
    "differences": lambda x, n: [np.diff(x, 2, 1, prepend=0, append=x), np.diff(n > 0)],
    "running": lambda x, n: [
        np.cumulative_sum(x, axis=1, include_initial=True),
        np.cumulative_prod(n[0], include_initial=True),
        x.cumprod(),
    ],
    "order": lambda x, n: [
        np.searchsorted(x[0, 0], n, "right", np.argsort(x[0, 0])),
        np.median(x),
        np.median(x, 1, keepdims=True),
        np.count_nonzero(n, axis=0),
    ],
    "products": lambda x, n: [np.outer(x[0], n[0]), np.vecdot(x, n), np.std(x, correction=1)],
    "grids": lambda x, n: [*np.meshgrid(x[0, 0], n[:, 0], x[:, 0, 0]), np.linspace(x[0], 2, 7)],
    "pad": lambda x, n: [
        np.pad(each, widths, mode, **settings)
        for each, widths in ((x[0], ((2, 0), (1, 3))), (n[:2, :3], 7), (n[:1], (0, 2)))
        for mode, settings in (
            *((mode, {}) for mode in ("edge", "wrap", "reflect", "symmetric", "maximum", "mean")),
            ("constant", {"constant_values": ((1, 2), (3, 4))}),
            ("reflect", {"reflect_type": "odd"}),
            ("symmetric", {"reflect_type": "odd"}),
            ("minimum", {"stat_length": (1, 2)}),
            ("median", {}),
            ("linear_ramp", {"end_values": (5, -4)}),
        )
    ],
}


@pytest.mark.parametrize("name", CASES)
def test_against_numpy(name):
    pairs = zip(scull.jit(CASES[name])(X, N), CASES[name](X, N), strict=True)
    for number, (got, wanted) in enumerate(pairs):
        np.testing.assert_allclose(got, wanted, 1e-13, 1e-14, err_msg=str(number), strict=True)


def test_arrays_from_numbers():
    for got, wanted in (
        (scull.eye(3, 4, -1), np.eye(3, 4, -1)),
        (scull.linspace(-1e308, 1e308, 3), np.array([-1e308, 0, 1e308])),
        (scull.linspace(0, -7, 4, False, dtype="int8"), np.linspace(0, -7, 4, False, dtype="int8")),
        (scull.asarray([1, 2**64 - 1], scull.uint64), np.array([1, 2**64 - 1], np.uint64)),
        (
            scull.jit(lambda x: scull.asarray([[x, 1], [2, x]]))(np.float32(5)),
            np.float32([[5, 1], [2, 5]]),
        ),
    ):
        np.testing.assert_array_equal(got, wanted, strict=True)
    assert scull.asarray(X, copy=False) is X


def test_what_the_array_api_asks_about():
    def describe(x):
        xp = x.__array_namespace__()
        assert xp is scull and x.to_device(x.device) is x and np.shape(x) == (4, 5)
        assert xp.isdtype(x.dtype, ("bool", "integral")) and xp.iinfo(x).max == 2**31 - 1
        assert xp.result_type(x, xp.uint32, 1) == xp.int64 and not xp.can_cast(x, xp.int16)

    scull.jit(describe)(N)
    for dtype in np.float16, np.float32, np.float64:
        for key in "bits", "eps", "max", "min", "smallest_normal":
            assert getattr(scull.finfo(dtype), key) == getattr(np.finfo(dtype), key)
    rank = scull.__array_namespace_info__().capabilities()["max dimensions"]
    assert scull.zeros([1] * rank).ndim == rank
    with pytest.raises(scull.ShapeError, match="rank"):
        scull.zeros([1] * (rank + 1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (np.unique, "would depend on the data"),
        (np.linalg.inv, "factors no matrix"),
        (np.fft.fft, "no complex numbers"),
        (np.cbrt, "cbrt cannot take a traced value. Build it"),
        (lambda x: np.ones(5).__iadd__(x), r"write `a = a \+ x`"),
        (lambda x: np.add.at(x, 0, 1), r"x.at\[i\].add"),
        (lambda x: np.sum(x, initial=1), r"scull.sum, which takes \(x, axis"),
        (lambda x: scull.repeat(x, x, 0), "must be static"),
        (lambda x: x**x, "negative power -1"),
        (lambda x: scull.pad(x, 1, "edge", constant_values=1), "takes no constant_values"),
        (lambda x: scull.zeros(3, device="cuda"), "give jit a target"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((scull.ScullError, ValueError), match=message):
        scull.jit(call)(np.arange(-1, 4))
