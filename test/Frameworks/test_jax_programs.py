"""The examples in Python give what the same source gives with JAX."""

import sys
from pathlib import Path

import numpy as np

import scull

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

from programs import TOLERANCE, find_error, load, make_jax_namespace


def compare(name):
    """Gives both examples. Each draws its own inputs."""
    ours, theirs = load(name, scull), load(name, make_jax_namespace())
    got, wanted = (each["run"](*each["prepare"]()) for each in (ours, theirs))
    assert find_error(got, scull.tree_map(np.asarray, wanted)) < TOLERANCE
    return ours, theirs


def test_gpt():
    def train(example):
        state, text = example["prepare"]()
        for _ in range(20):
            state, loss = example["run"](state, text)
            yield float(loss)

    got, wanted = (list(train(each)) for each in compare("gpt"))
    np.testing.assert_allclose(got, wanted, TOLERANCE)
    assert got[-1] < got[0] / 2


def test_per_sample_gradients():
    compare("per_sample_gradients")


def test_simulation():
    ours, _ = compare("simulation")
    short, long = (ours["run"].mlir(*ours["prepare"](), steps) for steps in (10, 1000))
    assert short.count("\n") == long.count("\n")


def test_n_body():
    compare("n_body")


def test_k_means():
    compare("k_means")
