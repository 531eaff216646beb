"""What static mode would crash on or get wrong: NumPy's objects, large integers, attributes."""

import operator

import numpy as np
import pytest

import scull.paddle

paddle = pytest.importorskip("paddle")

pytestmark = pytest.mark.filterwarnings("error:Scull leaves")
W = np.array([1, 2, 4], "float32")
OUTSIDE = paddle.ones([3])


def assert_as_eager(fn, compiled=None):
    x = paddle.to_tensor([1.0, 5.0, 3.0])
    actual, expected = (compiled or scull.paddle.compile(fn))(x), fn(x)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if expected.is_floating_point():
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), 1e-6)
    else:
        assert actual.tolist() == expected.tolist()


@pytest.mark.parametrize("other", [W, W.astype("float64") / 3, np.array(2.5), np.float32(2.5)])
@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "mod", "gt", "eq"])
def test_operators_take_numpy(name, other):
    apply = getattr(operator, name)
    assert_as_eager(lambda x: apply(x, other))
    assert_as_eager(lambda x: apply(other, x))
    assert_as_eager(lambda x: apply(OUTSIDE, other).astype("float32") + x)


@pytest.mark.parametrize("make", [np.array, np.poly1d, np.polynomial.Polynomial])
def test_numpys_objects_may_change_in_place(make):
    held = make(W.copy())

    def fn(x):
        return x * (held if make is np.array else held(2.0))

    compiled = scull.paddle.compile(fn)
    for _ in range(3):
        assert_as_eager(fn, compiled)
        getattr(held, "coef", held)[0] += 1


@pytest.mark.parametrize(
    ("reason", "fn"),
    [
        ("NumPy's float64", lambda x: x @ W.astype("float64")),
        ("NumPy's float32", lambda x: x.astype("int64") * np.float32(2.5)),
        ("NumPy array", lambda x: paddle.scale(x, W)),
        (r"2\^53", lambda x: paddle.arange(2**53 + 1, 2**53 + 4)),
        (r"2\^53", lambda x: paddle.arange(0, -(2**62), -(2**61) - 1)),
        ("grad", lambda x: x * 2 if hasattr(x, "grad") else x),
        ("is_leaf", lambda x: x * getattr(x, "is_leaf", 3)),
        ("backward", lambda x: x * 2 if hasattr(OUTSIDE, "backward") else x),
        ("append", lambda x: x * 2 if hasattr(x, "append") else x),
    ],
)
def test_left_to_paddle(reason, fn):
    with pytest.warns(UserWarning, match=f"Scull leaves .*{reason}"):
        assert_as_eager(fn)


def test_an_array_as_a_keyword_gives_eager_modes_error():
    with pytest.raises(ValueError, match="Rtol"):
        scull.paddle.compile(lambda x: paddle.isclose(x, x, rtol=W))(OUTSIDE)


def test_what_stays_compiled():
    assert_as_eager(lambda x: x * (hasattr(x, "shape") + 2 * hasattr(x, "keys")))
    assert_as_eager(lambda x: paddle.arange(2**53 - 4, 2**53 - 1))
