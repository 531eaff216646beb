"""What the CPU's contractions promise: their bits, their accuracy, and what they never store."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scull

random = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return random.standard_normal(shape).astype(dtype)


def find_error(actual, exact):
    """The RMS error over the RMS of the result, in roundings of an f32."""
    return np.linalg.norm(actual - exact) / np.linalg.norm(exact) / 2**-24


@pytest.fixture
def threads():
    before = scull.get_num_threads()
    yield scull.set_num_threads
    scull.set_num_threads(before)


def test_bits_depend_on_neither_the_batch_nor_the_threads(threads):
    x, w = normal(600, 700), normal(700, 90)
    product = scull.jit(lambda x, w: x @ w)
    expected = product(x, w)
    for count in 1, 3:
        threads(count)
        assert_array_equal(product(x, w), expected)
    # The later sizes run size-generic code.
    for rows in 1, 2, 7, 16, 33, 65, 130, 5:
        assert_array_equal(product(x[11 : 11 + rows], w), expected[11 : 11 + rows])
    assert_array_equal(scull.jit(lambda x, w: x @ w)(x[3], w), expected[3])


def test_bits_depend_on_neither_layouts_nor_freezing():
    x, w = normal(70, 600), normal(600, 83)
    expected = scull.jit(lambda x, w: x @ w)(x, w)
    turned = np.ascontiguousarray(w.T)
    assert_array_equal(scull.jit(lambda x, w: x @ w.T)(x, turned), expected)
    assert_array_equal(scull.jit(lambda x, w: w @ x.T)(x, turned).T, expected)
    for rows in 1, 70:
        assert_array_equal(scull.jit(lambda x: x @ w, freeze=True)(x[:rows]), expected[:rows])
    assert_array_equal(scull.jit(lambda x: x @ scull.transpose(turned), freeze=True)(x), expected)


def test_bits_do_not_depend_on_whether_a_block_is_one_sweep():
    def block(x, up, down):
        return scull.relu(x @ up) @ down

    x, up, down = normal(512, 96), normal(96, 640), normal(640, 96)
    fused = scull.jit(block)
    assert "kernel 1" not in fused.explain(x, up, down)
    assert "kernel 1" in fused.explain(x[:16], up, down)
    assert_array_equal(fused(x[:16], up, down), fused(x, up, down)[:16])


def test_frozen_weights_of_16_bits_and_of_several_dimensions():
    x, w = normal(9, 5, 30, dtype=np.float16), normal(5, 3, 21, 30, dtype=np.float16)

    def product(x):
        return scull.einsum("mbk,bhnk->bmhn", x, w)

    assert_array_equal(scull.jit(product, freeze=True)(x), scull.jit(product)(x))


# Adding term by term would be off by 7, 30 and 240 roundings.
@pytest.mark.parametrize("terms", [512, 8192, 1 << 19])
def test_the_error_does_not_grow_with_the_sum(terms):
    x, w = normal(8, terms), normal(terms, 8)
    exact = x.astype(np.float64) @ w.astype(np.float64)
    assert find_error(scull.jit(lambda x, w: x @ w)(x, w), exact) < 4


def attend(q, k, v):
    return scull.softmax(q @ k.T / 4) @ v


def test_attention_stores_no_scores_forward_or_backward():
    length = 1024
    q, k, v, weights = (normal(length, 16) for _ in range(4))
    step = scull.jit(scull.grad(lambda *qkv: scull.sum(attend(*qkv) * weights), argnums=(0, 1, 2)))
    assert "kernel 1" not in scull.jit(attend).explain(q, k, v)
    assert "temporaries take" in (report := step.explain(q, k, v))
    assert "MiB" not in report.partition("temporaries take")[2]

    q, k, v = (each.astype(np.float64) for each in (q, k, v))
    p = np.exp(q @ k.T / 4)
    p /= p.sum(1, keepdims=True)
    dp = weights @ v.T
    ds = p * (dp - (p * dp).sum(1, keepdims=True)) / 4
    actual = step(*(each.astype(np.float32) for each in (q, k, v)))
    for gradient, exact in zip(actual, (ds @ k, ds.T @ q, p.T @ weights), strict=True):
        assert_allclose(gradient, exact, atol=1e-5)
