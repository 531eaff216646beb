"""Scull's random bits are JAX's."""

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
