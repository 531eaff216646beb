"""Containers' subclasses, exported programs and inner targets are honoured."""

import collections
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import scull

X = np.arange(6.0).reshape(2, 3)


class Record(dict):
    def __init__(self, a, b):
        super().__init__(b=b, a=a)
        self.__dict__ = self


class Mirror(dict):
    def __init__(self, a, b):
        super().__init__(b=b, a=a)
        self.a, self.b = a, b


class ReadOnly(dict):
    __getattr__ = dict.__getitem__

    def __setitem__(self, key, value):
        raise TypeError("read-only")


class Batch(list):
    def __init__(self, items, scale):
        super().__init__(items)
        self.scale = scale


class Pair(tuple):
    def __new__(cls, first, second):
        return super().__new__(cls, (first, second))


@pytest.mark.parametrize("kind", [Record, Mirror, ReadOnly])
def test_a_dict_with_attributes(kind):
    f = scull.jit(lambda d: (d, d.a - d.b))
    for a in X, X * X:
        same, difference = f(kind(b=X + 1, a=a))
        assert type(same) is kind
        assert list(same) == ["b", "a"]
        assert same.a is same["a"]
        assert_array_equal(difference, a - X - 1)


def test_the_order_and_the_default_of_a_dict():
    ordered, f = collections.OrderedDict(a=X, b=-X), scull.jit(lambda d: d)
    assert type(f(dict(ordered))) is dict
    for key in "ba":
        ordered.move_to_end(key)
        result = f(ordered)
        assert type(result) is collections.OrderedDict
        assert list(result) == list(ordered)
        assert_array_equal(result["b"], -X)
    shifted = scull.jit(lambda d: d["x"] + d["absent"])
    for default in int, lambda: 5:
        given = collections.defaultdict(default, x=X)
        assert_array_equal(shifted(given), X + default())
        assert f(given).default_factory is default


def test_subclasses_of_list_and_tuple():
    f = scull.jit(lambda batch, pair: (batch[0] * batch.scale, batch, pair))
    for scale in 2, 3:
        scaled, batch, pair = f(Batch([X], scale), Pair(X, None))
        assert_array_equal(scaled, X * scale)
        assert (type(batch), batch.scale, type(pair)) == (Batch, scale, Pair)
    assert type(scull.jit(lambda t: t)(time.gmtime(0))) is time.struct_time


def test_a_gradient_has_its_arguments_containers():
    gradient = scull.grad(lambda d: (d.a * d.b).sum())(Record(X, 2 * X))
    assert type(gradient) is Record
    assert_array_equal(gradient.a, 2 * X)


@pytest.fixture
def export(tmp_path):
    def export(f, *arguments, **keywords):
        (tmp_path / "f.mlir").write_text(scull.jit(f).mlir(*arguments, **keywords))
        return scull.load(tmp_path / "f.mlir")

    return export


@pytest.mark.parametrize("given", [np.asfortranarray(X), np.broadcast_to(X[0], X.shape), X[::-1]])
def test_an_exported_program_has_the_logical_layout(export, given):
    def f(x):
        return x + 1, x.sum(1), scull.with_layout(x, (1, 0))

    for result, expected in zip(export(f, given)(X), (X + 1, X.sum(1), X), strict=True):
        assert_array_equal(result, expected)


def test_an_exported_program_has_its_functions_arguments(export):
    def f(scale, unused, x, count, y, flag):
        return x * scale + count, y * scale, scull.where(flag, y, 0)

    y = X.astype("f4")
    program = export(f, 0.5, X, flag=False, y=y, count=1, x=X)
    results = program(0.1, X, -X, 7, y, True)
    for result, expected in zip(results, (-X * 0.1 + 7, y * 0.1, y), strict=True):
        assert_array_equal(result, expected, strict=True)
    assert "f64" not in scull.jit(lambda y, scale: y * scale).mlir(y, 0.5)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4", "i8", "?"])
def test_an_exported_program_holds_what_its_function_closes_over(export, dtype):
    w = (np.arange(303).reshape(3, 101) % 7).astype(dtype).T
    row = np.broadcast_to(w[1], w.shape)
    program = export(lambda x: (x * w, x * row), w)
    assert_array_equal(program(w), [w * w, w * row])


def test_an_inner_target_is_that_of_the_whole():
    inner = scull.jit(lambda x: (x * x).sum(), target="xpu-sim")
    for outer in scull.grad(inner), scull.jit(lambda x: inner(x) + 1):
        outer(X.astype("f4"))
        with pytest.raises(scull.ScullError, match="f64"):
            outer(X)
    with pytest.raises(scull.ScullError, match="f64"):
        scull.vjp(inner, X)
    plain = scull.jit(lambda x: x + 1)
    assert_array_equal(scull.jit(lambda x: plain(x), "xpu-sim")(X.astype("f4")), X + 1)


def test_two_targets_are_refused():
    inner = scull.jit(scull.exp, target="opencl")
    with pytest.raises(scull.TraceError, match="opencl is called in one for cpu"):
        scull.jit(lambda x: inner(x), target="cpu")(X)


def test_a_loaded_program_takes_the_target_of_its_caller(export):
    x = X.astype("f4")
    program = export(lambda x: x + 1, x)
    assert_array_equal(scull.jit(lambda x: program(x), "xpu-sim")(x), x + 1)


def test_an_op_that_lacks_an_operand_is_an_error():
    with pytest.raises(scull.ShapeError):
        scull.jit(lambda x: scull._tracing.emit("matmul", [x])[0])(np.ones((2, 2)))
