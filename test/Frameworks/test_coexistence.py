"""Scull beside PyTorch, JAX and Paddle in one process."""

import itertools
import subprocess
import sys

import pytest

USE = """
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
import numpy as np

x = np.arange(300 * 400, dtype=np.float32).reshape(300, 400) % 7
step = scull.jit(lambda x: (2 * x, x.sum(0)))

def check(make):
    given = make(x)
    for array, expected in (given, x), (given.T, x.T), (given[1:, ::2], x[1:, ::2]):
        doubled, sums = step(array)
        assert type(doubled) is type(given)
        assert (np.asarray(doubled) == 2 * expected).all()
        assert (np.asarray(sums) == expected.sum(0)).all()
        assert float((array + array).sum()) == 2 * expected.sum()

with ThreadPoolExecutor(8) as pool:
    list(pool.map(check, [np.array, torch.tensor, paddle.to_tensor, jax.numpy.array] * 2))

child = multiprocessing.get_context("fork").Process(target=check, args=(np.array,), daemon=True)
child.start()
child.join(120)
assert child.exitcode == 0
"""

FIRST, *OTHERS = map("-".join, itertools.permutations(["scull", "torch", "jax", "paddle"]))


@pytest.mark.parametrize(
    "order", [FIRST, *(pytest.param(o, marks=pytest.mark.slow) for o in OTHERS)]
)
def test_import_order(order):
    subprocess.run([sys.executable, "-c", f"import {order.replace('-', ', ')}\n{USE}"], check=True)


FIRST_USE_IN_A_CHILD = """
import multiprocessing, scull, torch

x = torch.ones(1 << 20)
(x + x).sum()

def work():
    assert scull.sum(x).item() == 1 << 20

child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
child.start()
child.join(60)
assert child.exitcode == 0
"""


DAEMON = """
import scull, threading, time, torch

x = torch.ones(4)
scull.tanh(x)

def work():
    while True:
        scull.tanh(x)

threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""


def test_python_may_end_while_a_daemon_thread_passes_tensors():
    subprocess.run([sys.executable, "-c", DAEMON], check=True, timeout=120)


def test_a_child_does_not_borrow_the_threads_that_its_parent_started():
    subprocess.run([sys.executable, "-c", FIRST_USE_IN_A_CHILD], check=True)
