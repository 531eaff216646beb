"""Ctrl-C, memory that runs out in a compile, and the limit on ops."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import scull

PRELUDE = """
import os, resource, signal, sys, numpy as np, scull

def chain(x, length):
    for _ in range(length):
        x = scull.tanh(x) + 0.5
    return x

def has_child():
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True

def interrupt(work, is_due=None):
    callers = []

    def handle(_, frame):
        callers.append(frame.f_code.co_name)
        # A native call that heeds no signal gives its caller one chance, when it returns.
        is_inside = callers.count("<lambda>") + callers.count("compiled") >= 3
        if is_due() if is_due else is_inside:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        work()
    except KeyboardInterrupt:
        assert not has_child() and scull.sum(np.ones(1 << 20) * 3) == 3 << 20
    else:
        sys.exit("it ran to its end")
"""


def run_python(code):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "SCULL_CACHE_DIR": ""}
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    return subprocess.check_output(command, env=environment, text=True, timeout=600)


# Each of these runs would take hours.
ENDLESS = "lambda x: scull.max(scull.sin(x[:, None, None] * x[:, None] + x))"


@pytest.mark.parametrize("threads", [1, 3])
def test_a_run_can_be_interrupted(threads):
    run_python(f"""
        scull.set_num_threads({threads})
        f, x = scull.jit({ENDLESS}), np.ones(20_000, "f4")
        interrupt(lambda: f(x))
        interrupt(lambda: f(x))
    """)


def test_a_run_of_a_compiled_library_can_be_interrupted(tmp_path):
    source, library = tmp_path / "endless.mlir", tmp_path / "libendless.so"
    source.write_text(scull.jit(eval(ENDLESS)).mlir(np.ones(20_000, "f4")))
    subprocess.run(["scull-compile", source, "-o", library], check=True)
    run_python(f"""
        f, x = scull.load({str(library)!r}), np.ones(20_000, "f4")
        interrupt(lambda: f(x))
    """)


def test_a_simulated_run_can_be_interrupted():
    run_python("""
        def f(x):
            return scull.max(chain(x[:, None] * x, 8))

        f, x = scull.jit(f, "xpu-sim"), np.ones(32_000, "f4")
        interrupt(lambda: f(x))
    """)


def test_a_long_compile_can_be_interrupted():
    run_python("""
        f = scull.jit(lambda x: chain(x, 5000))
        interrupt(lambda: f(np.ones(256, "f4")), has_child)
    """)


def test_a_handler_that_raises_nothing_stops_nothing():
    """It may even call Scull, on the thread whose run it has paused."""
    run_python("""
        x, rows = np.ones(40_000, "f4"), np.ones((64, 9000), "f4")
        f = scull.jit(lambda x: scull.sum(scull.sum(x[:, None] * x, axis=1) / x.shape[0]))
        g = scull.jit(lambda x: scull.softmax(x).sum())
        sums = []
        signal.signal(signal.SIGALRM, lambda *_: sums.append(float(g(rows))))
        g(rows)
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        for _ in range(5):
            assert f(x) == 40_000
        signal.setitimer(signal.ITIMER_REAL, 0)
        assert sums and np.allclose(sums, 64)
    """)


def test_threads_compile_large_and_small_programs_at_once(monkeypatch):
    monkeypatch.setenv("SCULL_CACHE_DIR", "")

    def chain(library, x, length):
        for _ in range(length):
            x = library.tanh(x) + 0.5
        return x

    def check(length):
        x = np.linspace(-1, 1, 8)
        result = scull.jit(lambda x: chain(scull, x, length))(x)
        np.testing.assert_allclose(result, chain(np, x, length), rtol=1e-12)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [1, 100, 2, 3, 101, 4, 5, 6]))


@pytest.mark.parametrize(
    ("mebibytes", "length"), [(0, 1), (2, 1), (8, 6000), (24, 8000), (16, 30_000)]
)
def test_a_compile_that_runs_out_of_memory_raises(mebibytes, length):
    output = run_python(f"""
        x = np.ones(256, "f4")
        scull.exp(x)
        with open("/proc/self/statm") as statm:
            used = int(statm.read().split()[0]) * resource.getpagesize()
        before = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (used + ({mebibytes} << 20), before[1]))
        try:
            scull.jit(lambda x: chain(x, {length}))(x)
        except MemoryError:
            print("raised")
        resource.setrlimit(resource.RLIMIT_AS, before)
        assert np.allclose(scull.jit(lambda x: chain(x, 1))(x), np.tanh(1) + 0.5)
    """)
    assert output == "raised\n"


def test_the_limit_on_ops_holds_for_traced_derivatives():
    f = scull.tanh
    for _ in range(30):
        f = scull.grad(f)
    with pytest.raises(scull.ScullError, match="more than 1000000 ops"):
        scull.jit(f).mlir(np.float32(1))
