"""Keys give the same numbers everywhere. test/Frameworks compares them with JAX's."""

import math
from statistics import NormalDist

import numpy as np
import pytest

import scull
from scull import random


def draw(seed):
    keys = random.split(random.fold_in(random.key(seed), 3), 4)
    shape = 300, 301
    return (
        random.uniform(keys[0], shape, minval=-0.3, maxval=7.1),
        random.bernoulli(keys[1], 0.3, shape),
        random.randint(keys[2], shape, -5, 1000),
        random.normal(keys[3], shape),
    )


def test_on_every_target_and_number_of_threads():
    wanted = scull.jit(draw)(7)
    try:
        scull.set_num_threads(1)
        others = [scull.jit(draw)(7), scull.jit(draw, "xpu-sim")(7)]
    finally:
        scull.set_num_threads(0)
    for got in others:
        scull.tree_map(np.testing.assert_array_equal, got, wanted)
    means = [each.mean() for each in wanted] + [wanted[3].var()]
    np.testing.assert_allclose(means, [3.4, 0.3, 497, 0, 1], 0.01, 0.01)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_tails_of_erfinv(dtype):
    x = 1 - (2.0 ** -np.linspace(1, np.finfo(dtype).nmant + 1, 500)).astype(dtype)
    wanted = [-NormalDist().inv_cdf((1 - float(each)) / 2) / math.sqrt(2) for each in x]
    np.testing.assert_allclose(scull.erfinv(-x), np.negative(wanted), 4 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(scull.erfinv(dtype([1, -1, 2])), [np.inf, -np.inf, np.nan])


def test_mistakes():
    with pytest.raises(scull.ShapeError, match="a key is one integer"):
        random.normal(random.split(random.key(0)))
    with pytest.raises(scull.ShapeError, match="use randint"):
        random.uniform(0, dtype="int32")
    with pytest.raises(scull.ShapeError, match="use uniform"):
        random.randint(0, (), 0, 1.5)
