"""Scull's random numbers are JAX's."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import scull


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32", "uint64"])
def test_bits(dtype):
    seed = 2**40 + 12345
    with jax.enable_x64():
        expected = np.asarray(jax.random.bits(jax.random.key(seed), (3, 37), dtype))
    assert_array_equal(scull.random_bits(seed, (3, 37), dtype), expected, strict=True)


def test_64_bits_are_split_keys():
    words = np.asarray(jax.random.key_data(jax.random.split(jax.random.key(7), 5)), "u8")
    assert_array_equal(scull.random_bits(7, 5, "uint64"), words[:, 0] << 32 | words[:, 1])


DRAWS = {
    "uniform": lambda r, key: r.uniform(key, (9, 11), "float32"),
    "uniform of 64 bits": lambda r, key: r.uniform(key, (99,), "float64"),
    "uniform of 16 bits": lambda r, key: r.uniform(key, (99,), "float16"),
    "uniform bfloat16": lambda r, key: r.uniform(key, (99,), "bfloat16"),
    "bernoulli": lambda r, key: r.bernoulli(key, np.linspace(0, 1, 99, dtype="float32")),
    "randint": lambda r, key: r.randint(key, (99,), -7, 100_003, "int32"),
    "wide randint": lambda r, key: r.randint(key, (99,), -(2**62), 2**62 + 5, "int64"),
    "all bytes": lambda r, key: r.randint(key, (99,), 0, 256, "uint8"),
    "all words": lambda r, key: r.randint(key, (99,), 0, 2**32, "uint32"),
    "bounds": lambda r, key: r.randint(key, (9, 11), np.arange(11), np.int64(5), "int32"),
}


@pytest.mark.parametrize("name", DRAWS)
def test_draws(name):
    def draw(r):
        return DRAWS[name](r, r.split(r.fold_in(r.key(-(2**40) - 5), 77), 3)[2])

    with jax.enable_x64():
        assert_array_equal(draw(scull.random), np.asarray(draw(jax.random)), strict=True)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
def test_normal(dtype, tolerance):
    with jax.enable_x64():
        expected = jax.random.normal(jax.random.key(3), (9999,), dtype)
    np.testing.assert_allclose(scull.random.normal(3, 9999, dtype), expected, tolerance)
