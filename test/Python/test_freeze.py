"""`freeze=True`. A test breaks the promise where it has to see what was done only once."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scull

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def make_layer(w, freeze=True):
    return scull.jit(lambda x: x @ scull.square(w), freeze=freeze)


@pytest.mark.parametrize("freeze", [False, True])
def test_work_on_weights_is_done_once_only_if_they_are_frozen(freeze):
    w = np.full((4, 2), 2, np.float32)
    layer = make_layer(w, freeze)
    assert ("in the first call only" in layer.explain(X)) == freeze
    assert_array_equal(layer(X), X @ (w * w))
    w[:] = 3
    assert_array_equal(layer(X + 1), (X + 1) @ np.full((4, 2), 4 if freeze else 9))


def test_functions_with_the_same_code_keep_their_own_weights():
    weights = [np.full((4, 2), value, np.float32) for value in (2, 3)]
    layers = [make_layer(w) for w in weights]
    for w, layer in 2 * list(zip(weights, layers, strict=True)):
        assert_array_equal(layer(X), X @ (w * w))


def test_a_weight_that_is_rebound_is_prepared_anew():
    layer = scull.jit(lambda x: x @ scull.square(w.T), freeze=True)
    for value in range(4):
        w = np.full((2, 4), value, np.float32)
        assert_array_equal(layer(X), X @ (w * w).T)


def test_all_sizes_of_size_generic_code_share_the_prepared_weights():
    w = np.full((4, 2), 2, np.float32)
    layer = make_layer(w)
    for rows in range(2, 12):
        assert_array_equal(layer(np.ones((rows, 4), np.float32)), np.full((rows, 2), 16))
    w[:] = 3
    assert_array_equal(layer(np.ones((12, 4), np.float32)), np.full((12, 2), 16))


def test_what_is_prepared_is_freed_with_the_function():
    layer = make_layer(np.ones((4, 2), np.float32))
    layer(X)
    [prepared] = map(weakref.ref, layer._prepared.values())
    del layer
    gc.collect()
    assert prepared() is None


def test_a_first_call_that_fails_prepares_nothing():
    w = np.zeros((4, 2), np.float32)
    loss = scull.jit(lambda x, y: scull.cross_entropy(x @ scull.square(w), y), freeze=True)
    with pytest.raises(scull.OutOfRangeError):
        loss(X, np.array([0, 1, 2]))
    w[0, 0] = 0.5
    labels = np.array([0, 1, 1])
    assert_allclose(loss(X, labels), scull.cross_entropy(X @ (w * w), labels), rtol=1e-6)


def test_many_threads_make_the_first_call():
    w = np.random.default_rng(0).integers(-4, 5, (256, 256)).astype(np.float32)
    layer, x = make_layer(w), np.ones((2, 256), np.float32)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(layer, [x] * 16):
            assert_array_equal(result, x @ (w * w))


def test_an_inner_function_freezes_only_what_it_closes_over():
    w, outer = np.full((4, 2), 2, np.float32), X.copy()
    layer = make_layer(w)
    inner = scull.jit(lambda x: layer(scull.square(x)), freeze=True)
    whole = scull.jit(lambda bias: inner(outer) + bias)
    whole(0.0)
    w[:], outer[:] = 3, 1
    assert_array_equal(whole(1.0), np.full((3, 2), 17))


def test_a_scatter_leaves_what_is_kept_alone():
    w = np.arange(8, dtype=np.float32)
    bump = scull.jit(lambda at: scull.square(w).at[at].add(1.0), freeze=True)
    for index in 2, 5, 2:
        assert_array_equal(bump(np.array([index])), w * w + (w == index))


def test_a_norm_is_folded_into_a_filter_once():
    random = np.random.default_rng(0)
    x, w = (random.standard_normal(shape, np.float32) for shape in ((1, 32, 8, 8), (32, 32, 3, 3)))
    variance = random.uniform(1, 2, (32, 1, 1, 1)).astype(np.float32)

    def block(x):
        return scull.conv(x, scull.multiply(w, scull.rsqrt(variance)), padding=1)

    frozen, expected = scull.jit(block, freeze=True), scull.jit(block)(x)
    assert_array_equal(frozen(x), expected)
    w[:] = variance[:] = np.nan
    assert_array_equal(frozen(x), expected)


def test_a_frozen_array_is_not_hashed():
    w = np.ones(4, np.float32)
    scale = scull.jit(lambda x: x * np.exp2(w), freeze=True)
    assert_array_equal(scale(X), 2 * X)
    w[:] = 2
    assert_array_equal(scale(X), 2 * X)


def test_gradients_and_targets_that_keep_nothing():
    w = np.array([1, 2, 3, 4], np.float32)
    for target in "cpu", "xpu-sim":
        slope = scull.jit(scull.grad(lambda x: scull.sum(x * scull.square(w))), target, freeze=True)
        for _ in range(2):
            assert_array_equal(slope(X), np.tile(w * w, (3, 1)))


def test_a_pickle_keeps_the_promise():
    assert pickle.loads(pickle.dumps(scull.jit(abs, freeze=True)))._is_frozen


def test_rebinding_to_the_same_memory_prepares_again():
    w = np.ones((4, 64), np.float32)
    layer = scull.jit(lambda x: x @ w, freeze=True)
    layer(X)
    w[:] = 3
    w = w.view()
    assert_array_equal(layer(X), X @ w)
