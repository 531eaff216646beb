"""jit, the derivatives, load, and their errors."""

import collections
import pickle
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scull

ROOT = Path(__file__).parents[2]
X = np.linspace(-1, 2, 11)


def test_containers_numbers_and_static_arguments():
    Pair = collections.namedtuple("Pair", "first second")
    traces = []

    @scull.jit(static_argnames="power")
    def f(tree, scale, power):
        traces.append(power)
        return {"pair": Pair(tree["x"][0] ** power * scale, None)}

    for scale, power in (0.5, 2), (3.0, 2), (3.0, 3):
        result = f({"x": [X]}, scale, power)["pair"]
        assert_allclose(result.first, X**power * scale)
        assert result.second is None
    assert traces == [2, 3]


def test_a_python_number_does_not_widen():
    assert scull.jit(lambda x, s: x * s + 0.1)(X.astype("f4"), 0.1).dtype == np.float32
    assert scull.multiply(X, 0.1)[1] == X[1] * 0.1


def test_a_mask_is_its_own_magnitude():
    assert_array_equal(scull.abs(X > 0), X > 0, strict=True)


def test_derivatives_nest():
    third = scull.grad(scull.grad(scull.grad(scull.sin)))
    assert_allclose(third(np.float64(0.3)), -np.cos(0.3))
    # The inner derivative must not take the outer variable for its own.
    assert scull.grad(lambda x: x * scull.grad(lambda y: x + y)(x))(np.float64(2)) == 1


def test_jvp_vjp_and_stop_gradient():
    def f(x):
        return scull.tanh(x) * scull.stop_gradient(x)

    slope = X / np.cosh(X) ** 2
    assert_allclose(scull.jvp(f, (X,), (X,))[1], slope * X)
    value, pull_back = scull.vjp(f, X)
    assert_allclose(value, np.tanh(X) * X)
    assert_allclose(pull_back(X)[0], slope * X)


def test_custom_vjp():
    @scull.custom_vjp
    def rounded(x):
        return scull.floor(x)

    rounded.defvjp(lambda x: (rounded(x), x), lambda x, seed: (seed * x,))
    value, gradient = scull.value_and_grad(lambda x: (3 * rounded(x)).sum())(X)
    assert value == 3 * np.floor(X).sum()
    assert_allclose(gradient, 3 * X)


def test_a_residual_from_the_function_itself_has_its_rule():
    @scull.custom_vjp
    def f(x):
        return scull.stop_gradient(scull.exp(x))

    f.defvjp(lambda x: (f(x),) * 2, lambda y, seed: (seed * y,))
    assert_allclose(scull.grad(scull.grad(scull.grad(f)))(np.float64(1)), np.e)


def test_grad_outside_jit_sees_a_changed_closure():
    weights = np.ones(11)
    gradient = scull.grad(lambda x: (x * weights).sum())
    assert_array_equal(gradient(X), weights)
    weights += 1
    assert_array_equal(gradient(X), weights)


def test_vjp_keeps_what_the_function_saw():
    x, weights = X.copy(), np.full(11, 2.0)
    (value, mask), pull_back = scull.vjp(lambda x: (x * x * weights, x > 0), x)
    weights *= 50
    x += 1
    assert_array_equal(value, 2 * X * X)
    assert_array_equal(mask, X > 0)
    assert_array_equal(pull_back((np.ones(11), None))[0], 4 * X)


def test_a_closure_that_changes_during_a_trace_is_seen():
    buffer = np.zeros(11)

    def f(x):
        for value in 1, 2, 3:
            buffer[:] = value
            x = x + buffer
        return x

    assert_allclose(scull.jit(f)(X), X + 6)


def test_eager_ops_take_any_iterable_and_numpy_integers():
    parts = {"a": X}
    view = parts.values()
    scull.stack(view)
    parts["a"] = -X
    assert_array_equal(scull.stack(view), [-X])
    assert_array_equal(scull.max(X[None], axis=np.int64(0)), X)
    assert scull.reshape(X, np.array([11, 1])).shape == (11, 1)
    assert_array_equal(scull.pad(X, np.int64(1)), np.pad(X, 1))


def test_integers_meet_a_float_in_float64():
    times = np.array([1700000001, 1700000050])
    assert_array_equal(scull.jit(lambda t: (t * 1.0 - 1.7e9).astype("float32"))(times), [1, 50])


def test_a_half_equals_the_number_that_it_was_made_from():
    assert scull.jit(lambda x: x == 0.1)(np.float16(0.1))


@scull.jit
def doubled(x):
    return 2 * x


def test_a_jitted_function_can_be_pickled():
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    assert_array_equal(pickle.loads(pickle.dumps(scull.jit(abs)))(X), abs(X))


def test_a_loaded_program_is_differentiated(tmp_path):
    path = tmp_path / "a 'square'.mlir"
    path.write_text(
        "func.func @main(%x: tensor<?xf64>) -> tensor<?xf64> {\n"
        "  %y = scull.mul %x, %x : tensor<?xf64>\n"
        "  return %y : tensor<?xf64>\n}"
    )
    square = scull.load(path)
    assert_array_equal(square(X), X * X)
    assert_array_equal(scull.grad(lambda x: square(x).sum())(X), 2 * X)
    with pytest.raises(scull.ScullError, match="f32"):
        square(X.astype("f4"))
    path.write_text("func.func @main(")
    with pytest.raises(scull.ScullError, match="square"):
        scull.load(path)
    with pytest.raises(FileNotFoundError):
        scull.load(tmp_path / "absent.mlir")


def test_the_simulator_is_a_target():
    x = X.astype("f4")
    gradient = scull.jit(scull.grad(lambda x: (0.5 * x * x).sum()), target="xpu-sim")
    assert_array_equal(gradient(x), x)
    with pytest.raises(scull.ScullError, match="f64"):
        gradient(X)


def test_explain_names_the_line():
    def f(x):
        return scull.exp(x).sum()

    line = f.__code__.co_firstlineno + 1
    assert re.search(rf"test_functions.py\D+{line}", scull.jit(f).explain(X))
    assert "scull.exp" in scull.jit(f).mlir(X)


@pytest.mark.parametrize(
    ("f", "error", "advice"),
    [
        (lambda x: x if x[0] > 0 else -x, scull.TraceError, "use scull.where"),
        (lambda x: x << 2, scull.ShapeError, "left_shift needs integers"),
        (lambda x: np.asarray(x), scull.TraceError, "function of that name in scull"),
        (lambda x: scull.quantile(x), AttributeError, "Build it from the ops"),
        (lambda x: x.nonzero(), AttributeError, "no 'nonzero': use or build it"),
        (lambda x: scull.sum([x, x]), scull.TraceError, "scull.stack"),
        (lambda x: x.mean(dtype=np.int32), scull.ShapeError, "dtype cannot be int32"),
        (lambda x: x + x[1:], scull.ShapeError, "11.*10"),
        (lambda x: scull.grad(scull.exp)(x), scull.TraceError, "scull.sum"),
    ],
)
def test_an_error_points_at_the_line_and_gives_advice(f, error, advice):
    with pytest.raises(error, match=advice) as caught:
        scull.jit(f)(X)
    assert any(entry.name == "<lambda>" for entry in caught.traceback)


def test_a_traced_value_cannot_outlive_its_trace():
    kept = []
    scull.jit(lambda x: kept.append(x) or x)(X)
    with pytest.raises(scull.TraceError, match="outside the trace"):
        kept[0] + 1


def test_no_memory_is_an_error():
    with pytest.raises(MemoryError):
        scull.jit(lambda x: scull.broadcast_to(x, (1 << 40, 11)))(X)


def test_the_example_of_the_readme():
    source = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    names = {}
    exec(textwrap.dedent(source), names)
    assert_allclose(names["w"], np.linspace(-1, 1, 32), atol=0.02)
