"""Dataclasses and registered classes as arguments and results, and functions that pickle."""

import dataclasses
import functools
import pickle
from collections.abc import Callable

import numpy as np
import pytest

import scull

X = np.arange(3.0)
GAIN = 1.0


@dataclasses.dataclass(frozen=True, slots=True)
class Layer:
    weight: np.ndarray
    activation: Callable = scull.tanh
    repeats: int = dataclasses.field(default=1, metadata={"static": True})

    def __post_init__(self):
        if self.weight.ndim != 1:
            raise ValueError

    def __call__(self, x):
        for _ in range(self.repeats):
            x = self.activation(x * self.weight) * GAIN
        return x


@scull.register_pytree_node_class
class Scaled:
    def __init__(self, unit, value):
        if isinstance(value, int):
            raise TypeError
        self.unit, self.value = unit, value

    def tree_flatten(self):
        return [self.value], self.unit

    @classmethod
    def tree_unflatten(cls, unit, children):
        return cls(unit, *children)


def loss(layer, x):
    return layer(x).sum()


@scull.vmap
def decorated(x):
    return x * 2


@scull.custom_jvp
def custom(x):
    return x


def test_a_dataclass_goes_in_and_comes_out(monkeypatch):
    slopes = scull.jit(scull.grad(loss))
    got = slopes(Layer(X, scull.sin), X)
    assert (type(got), got.activation, got.repeats) == (Layer, scull.sin, 1)
    np.testing.assert_allclose(got.weight, X * np.cos(X * X))
    # Each static part, and what a method reads, decides the trace.
    np.testing.assert_allclose(slopes(Layer(X, scull.positive), X).weight, X)
    np.testing.assert_allclose(slopes(Layer(X, scull.positive, 2), X).weight, 2 * X * X)
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    np.testing.assert_allclose(slopes(Layer(X, scull.positive), X).weight, 3 * X)


@dataclasses.dataclass(eq=False)
class Model:
    w: np.ndarray
    names: tuple = ("a", "b")

    @functools.cached_property
    def squares(self):
        return self.w * self.w


def test_what_is_derived_from_the_fields():
    model = Model(X)
    assert model.squares[2] == 4
    for slopes in (f := scull.grad(lambda m: m.squares.sum())), scull.jit(f):
        np.testing.assert_array_equal(slopes(model).w, 2 * X)
    model.cubes = X**3
    with pytest.raises(scull.TraceError, match=r"Model.cubes holds an array, and is no field"):
        scull.tree_leaves(model)


def test_outside_jit_another_argument_stays_the_callers_own():
    model = Model(X)
    model.parent = model
    assert scull.grad(lambda x, m: x * {model: np.unique(m.w)[2]}[m])(1.0, model) == 2


def test_a_registered_class():
    @scull.jit
    def add_up(rows):
        def step(total, row):
            return Scaled(total.unit, total.value + row.value), row

        return scull.scan(step, Scaled(rows.unit, 0.0), rows)

    for unit in "m", "s":
        total, rows = add_up(Scaled(unit, X))
        assert (total.unit, total.value, rows.unit, rows.value.tolist()) == (
            unit,
            3,
            unit,
            [0, 1, 2],
        )
    with pytest.raises(ValueError, match="registered already"):
        scull.register_pytree_node_class(Scaled)
    with pytest.raises(scull.TraceError, match="register_pytree_node"):
        add_up(object())


def test_tree_map():
    first, second = {"a": [1, None], "b": Layer(X)}, {"b": Layer(X + 1), "a": [(2, 3), None]}
    got = scull.tree_map(lambda x, y: x * y, first, second)
    assert got["a"] == [(2, 3), None] and got["b"].weight.tolist() == [0, 2, 6]
    assert scull.tree_leaves(first, is_leaf=lambda x: isinstance(x, list))[0] == [1, None]
    with pytest.raises(scull.TraceError, match=r"structure Layer\(\*\), not \[\*\]"):
        scull.tree_map(max, Layer(X), [X])
    with pytest.raises(scull.TraceError, match="static parts"):
        scull.tree_map(max, Layer(X), Layer(X, repeats=2))


@pytest.mark.parametrize(
    "function",
    [
        scull.jit(scull.vmap(scull.grad(scull.checkpoint(scull.sin)))),
        scull.value_and_grad(scull.sum),
        scull.hessian(scull.prod),
        scull.jit(scull.custom_vjp(scull.cos)),
        decorated,
        custom,
    ],
)
def test_transformed_functions_pickle(function):
    scull.tree_map(
        np.testing.assert_array_equal, pickle.loads(pickle.dumps(function))(X), function(X)
    )
