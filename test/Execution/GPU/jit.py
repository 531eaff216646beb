# REQUIRES: opencl, python-package
# RUN: rm -rf %t && env PYTHONPATH=%build/python SCULL_CACHE_DIR=%t %python %s
# The second process finds the code in the cache.
# RUN: env PYTHONPATH=%build/python SCULL_CACHE_DIR=%t %python %s
"""Several programs in one process, from several threads, at sizes that come to be dynamic."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import scull


def loss(x, bias):
    return (scull.softmax(x + bias, axis=1) * x).sum()


step = scull.jit(scull.grad(loss, argnums=1), target="opencl")


def check(rows):
    x = np.random.default_rng(rows).normal(size=(70, rows)).T
    bias = np.linspace(-1, 1, 70)
    p = np.exp(x + bias) / np.exp(x + bias).sum(1, keepdims=True)
    expected = (p * (x - (p * x).sum(1, keepdims=True))).sum(0)
    np.testing.assert_allclose(step(x, bias), expected, atol=1e-12)


with ThreadPoolExecutor(3) as pool:
    list(pool.map(check, [2, 5, 33, 100, 257, 40]))

if not os.fork():
    signal.alarm(60)
    try:
        check(2)
    except scull.ScullError as error:
        os._exit("a forked child cannot use the GPU" not in str(error))
    os._exit(1)
assert os.wait()[1] == 0
