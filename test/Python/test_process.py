"""Threads, forks, memory and the commands."""

import multiprocessing
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import scull

scaled_sum = scull.jit(lambda x, scale: (x * scale).sum())


def check(size):
    for scale in range(20):
        assert scaled_sum(np.ones(size), scale) == size * scale


def test_eight_threads_compile_and_run():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, [7, 300_000, 300_001, 11, 13, 500_000] * 4))


def test_a_forked_child_compiles_and_runs():
    def work():
        check(1 << 20)
        assert scull.max(np.arange(1 << 20)) == (1 << 20) - 1

    check(1 << 20)
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_a_million_calls_leak_nothing():
    def measure():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return pages * resource.getpagesize(), sys.getrefcount(x), sys.getrefcount(x.dtype)

    f = scull.jit(lambda tree, scale: {"y": tree[0] * scale, "sum": tree[1].sum()})
    x = np.ones(16, np.float32)
    for count in 10_000, 1_000_000:
        before = measure()
        for _ in range(count):
            f([x, x[::2]], scale=0.5)
    after = measure()
    # One allocation for each call would be 16 MB at least.
    assert after[0] - before[0] < 1 << 20
    assert after[1:] == before[1:]


def test_the_number_of_threads_changes_no_bit():
    x = np.random.default_rng(0).random(1 << 20, np.float32)
    sums = set()
    for count in 1, 3:
        scull.set_num_threads(count)
        assert scull.get_num_threads() == count
        sums.add(float(scull.sum(x)))
    scull.set_num_threads(0)
    assert len(sums) == 1


@pytest.mark.parametrize("tool", ["compile", "opt", "run"])
def test_command(tool):
    command = [sys.executable, "-c", f"import scull._tools as t; exit(t.{tool}_main())"]
    assert subprocess.check_output([*command, "--version"], text=True).startswith(f"scull-{tool} ")
    assert subprocess.run([*command, "--no-such-flag"], capture_output=True).returncode == 1


DAEMON = """
import itertools, threading, time, numpy as np, scull

x = np.ones(1 << 18, "f4")
started = threading.Event()

def chain(x, length):
    for step in range(length):
        x = scull.tanh(x) + step
    return x

def work():
    started.set()
    for count in itertools.count(1):
        {}

threading.Thread(target=work, daemon=True).start()
started.wait()
time.sleep(0.5)
exit(7)
"""


@pytest.mark.parametrize(
    "work",
    [
        "scull.tanh(x)",
        "scull.jit(lambda x: chain(x, count))(x)",
        "scull.jit(lambda x: chain(x, 1000))(x)",
        "scull.jit(lambda x: chain(x, 10**5))(x)",
    ],
    ids=["running", "compiling", "in a long compile", "tracing"],
)
def test_python_may_end_while_a_daemon_thread_is_at_work(work, monkeypatch):
    monkeypatch.setenv("SCULL_CACHE_DIR", "")
    ended = subprocess.run([sys.executable, "-c", DAEMON.format(work)], timeout=120)
    assert ended.returncode == 7
