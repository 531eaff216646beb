"""A reshape whose two sides have no common refinement does not end a sweep."""

import random
import re

import numpy as np
import pytest

import scull


def make_numbers(*shape):
    """Small integers, whose sums are exact."""
    return np.random.default_rng(0).integers(-2, 3, shape).astype(np.float32)


def center(x, axis=-1):
    return x - x.max(axis, keepdims=True)


def check(function, *arguments, jitted=None):
    """Gives the number of kernels."""
    jitted = jitted or scull.jit(function)
    for found, expected in zip(jitted(*arguments), function(*arguments), strict=True):
        np.testing.assert_array_equal(found, expected)
    return str(jitted.explain(*arguments)).count("\n  reads ")


CASES = {
    "between reductions": ((600, 768), lambda x: [center(center(x).reshape(-1, 512))]),
    "before inner dims": (
        (90, 6, 4, 700),
        lambda x: [center(center(x, 2).reshape(90, 4, 6, -1), 2)],
    ),
    "of a reduction": ((500, 6, 4, 50), lambda x: [s := x.sum(3), center(s.reshape(-1, 4, 6))]),
    "and a transpose": (
        (900, 6, 4),
        lambda x: [center(x).reshape(-1, 4, 6) + x.transpose(0, 2, 1)],
    ),
    "after maps": ((1000, 999), lambda x: [center((x * x + x).reshape(999, 1000))]),
    "before maps": ((1000, 999), lambda x: [y := center(x).reshape(999, 1000) * 2, y.max()]),
    "twice": (
        (1000, 999),
        lambda x: [(center(x).reshape(999, 1000) * 2).reshape(1998, 500) + 1],
    ),
    "of a strided window": ((64, 100, 32), lambda x: [(x[..., ::2] * 2).reshape(64, -1)[:, 3:]]),
    "window of a reduction": ((900, 300), lambda x: [center(x)[::-2]]),
}


@pytest.mark.parametrize(("shape", "function"), CASES.values(), ids=CASES)
def test_one_sweep(shape, function):
    assert check(function, make_numbers(*shape)) == 1


def test_open_rows():
    def function(x):
        return [center(center(x).reshape(-1, 64))]

    jitted = scull.jit(function)
    for rows in 2, 4, 6, 8, 1002, 0:
        check(function, make_numbers(rows, 96), jitted=jitted)


def test_an_empty_window_of_a_reduced_dimension():
    check(lambda x: [x.sum(1, keepdims=True)[:, :0], x[0, 0] + 1], make_numbers(16, 8))


def test_a_window_of_a_sum_of_a_product_stores_no_product():
    jitted = scull.jit(lambda x, y: (x @ y).sum(1)[1:])
    explanation = str(jitted.explain(make_numbers(4096, 64), make_numbers(64, 4096)))
    assert re.search(r"temporaries take [\d.]+ (B|KiB)", explanation)


def choose_shape(choices, shape):
    """Cuts two neighbouring dimensions anew."""
    axis = choices.randrange(len(shape) - 1)
    size = shape[axis] * shape[axis + 1]
    factor = choices.choice([each for each in range(1, size + 1) if size % each == 0])
    return *shape[:axis], size // factor, factor, *shape[axis + 2 :]


def make_graph(seed):
    def function(x):
        choices, values = random.Random(seed), [x]
        for _ in range(choices.randint(3, 8)):
            x, other = values[-1], choices.choice(values)
            axis = choices.randrange(x.ndim)
            steps = [
                x.reshape(choose_shape(choices, x.shape)),
                x.reshape(choose_shape(choices, x.shape)),
                center(x, axis),
                x + x[(slice(None),) * axis + (slice(1),)],
                x + other.reshape(x.shape) if other.size == x.size else -x,
                x.transpose(choices.sample(range(x.ndim), x.ndim)),
                x[(slice(None),) * axis + (slice(None, None, choices.choice([-1, 2])),)],
            ]
            values.append(choices.choice(steps))
        return [values[-1] * 2, choices.choice(values).sum(choices.choice([None, 0, -1]))]

    return function


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs(seed):
    shape = random.Random(seed).choices([1, 4, 6, 10, 35, 48], k=2 + seed % 3)
    check(make_graph(seed), make_numbers(*shape))
