"""Ctrl-C, memory that runs out in a compile, and the limit on ops."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import scull

PRELUDE = """
import collections, contextlib, glob, os, resource, signal, sys, threading, time
import numpy as np, scull

def chain(x, length, library=scull):
    for _ in range(length):
        x = library.tanh(x) + 0.5
    return x

def check_chain(length):
    x = np.linspace(-1, 1, 8)
    assert np.allclose(scull.jit(lambda x: chain(x, length))(x), chain(x, length, np))

def has_child():
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True

def find_compiler():
    for path in glob.glob("/proc/[0-9]*/status"):
        with contextlib.suppress(OSError), open(path, errors="replace") as file:
            status = dict(line.split(":", 1) for line in file)
            # It catches faults once it is at work.
            catches = int(status["SigCgt"], 16) >> signal.SIGTRAP - 1 & 1
            if int(status["PPid"]) == os.getpid() and catches:
                return int(status["Pid"])

def compile_in_child(disturb):
    def watch():
        while not (child := find_compiler()):
            time.sleep(0.001)
        disturb(child)

    threading.Thread(target=watch, daemon=True).start()
    try:
        check_chain(20_000)
    except BaseException as error:
        print(type(error).__name__, error)
    assert not has_child()
    check_chain(1)

@contextlib.contextmanager
def ticking(act):
    # A native call that heeds no signal gives a handler one chance, when it returns. So a third
    # at one instruction is within the call.
    ticks = collections.Counter()

    def handle(_, frame):
        if frame.f_code.co_name in ("<lambda>", "compiled"):
            ticks[frame, frame.f_lasti] += 1
            if ticks[frame, frame.f_lasti] >= 3:
                act()
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    try:
        yield
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)

def interrupt(work):
    def stop():
        raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt), ticking(stop):
        work()
        sys.exit("it ran to its end")
    assert not has_child() and scull.sum(np.ones(1 << 20) * 3) == 3 << 20

def fits(spare_bytes, work):
    with open("/proc/self/statm") as statm:
        used = int(statm.read().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + spare_bytes, before[1]))
    try:
        work()
    except MemoryError:
        return False
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
    return True
"""


def run_python(code):
    environment = os.environ | {"SCULL_CACHE_DIR": ""}
    for name in "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS":
        environment.pop(name, None)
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


def test_an_endless_loop_can_be_interrupted():
    program = Path(__file__).parents[1] / "Execution/Inputs/flow.mlir"
    run_python(f"""
        f, x = scull.load({str(program)!r}, entry="doubling"), np.zeros(2)
        f(x, 0.0)
        interrupt(lambda: f(x, 1.0))
    """)


def test_a_simulated_run_can_be_interrupted():
    run_python("""
        def f(x):
            return scull.max(chain(x[:, None] * x, 8))

        f, x = scull.jit(f, "xpu-sim"), np.ones(32_000, "f4")
        interrupt(lambda: f(x))
    """)


def test_a_long_compile_can_be_interrupted():
    """Nothing else would end this one. The signal reaches a thread that is not the main one."""
    output = run_python("""
        def stop(child):
            os.kill(child, signal.SIGSTOP)
            signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        compile_in_child(stop)
    """)
    assert output.startswith("KeyboardInterrupt")


@pytest.mark.parametrize(
    ("disturb", "message"),
    [
        ("os.kill(child, signal.SIGSEGV)", "ScullError the compiler crashed: Segmentation fault"),
        # This is what Linux does when the machine has no memory left.
        ("os.kill(child, signal.SIGKILL)", "OutOfMemoryError out of memory"),
        ("resource.prlimit(child, resource.RLIMIT_AS, (0, 0))", "OutOfMemoryError out of memory"),
    ],
)
def test_python_outlives_the_compiler(disturb, message):
    assert run_python(f"compile_in_child(lambda child: {disturb})").startswith(message)


@pytest.mark.parametrize("executable", [None, "/no/such/python", "python-broken", "application"])
def test_a_large_program_compiles_without_a_child(executable, tmp_path):
    """An application that embeds Python must not be started again."""
    if executable in ("python-broken", "application"):
        script = tmp_path / executable
        script.write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
        script.chmod(0o755)
        executable = str(script)
    run_python(f"sys.executable = {executable!r}; check_chain(100)")
    assert (tmp_path / "started").exists() == (tmp_path / "python-broken").exists()


def test_no_compile_forks_while_numpy_multiplies_matrices():
    """What OpenBLAS does before a fork would hang, or strand the other thread."""
    run_python("""
        import ctypes
        products = threading.Semaphore(0)
        libc = ctypes.CDLL(None)
        libc["__register_atfork"](libc.abort, None, None, None)

        def multiply():
            a = np.ones((600, 600))
            while not done.is_set():
                a @ a
                products.release()

        done, thread = threading.Event(), threading.Thread(target=multiply)
        thread.start()
        try:
            products.acquire()
            check_chain(100)
            assert "kernel" in scull.jit(lambda x: chain(x, 2000)).explain(np.ones(8))
            # The driver, which may be missing, comes after the compile.
            scull._jit.Plan = lambda *_: sys.exit()
            scull.jit(scull.exp, "opencl")(np.ones(8))
        finally:
            done.set()
            thread.join()
    """)


def test_a_handler_that_raises_nothing_stops_nothing():
    """It may even call Scull, on the thread whose run it has paused."""
    run_python("""
        def mean(x):
            return scull.sum(scull.sum(x[:, None] * x, axis=1) / x.shape[0])

        f, g = scull.jit(mean), scull.jit(scull.softmax)
        x, rows, sums = np.ones(1 << 12, "f4"), np.ones((64, 9000), "f4"), []
        g(rows)
        with ticking(lambda: sums.append(g(rows).sum())):
            while not sums:
                x = np.tile(x, 2)
                assert (lambda: f(x))() == x.size
        assert np.allclose(sums, 64)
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


@pytest.mark.parametrize("length", [1, 300])
def test_a_compile_raises_until_it_has_enough_memory(length):
    run_python(f"""
        scull.exp(np.ones(8))
        spare = 0
        while not fits(spare, lambda: check_chain({length})):
            spare = 2 * spare or 1 << 18
        assert spare > 0
    """)


def test_a_trace_that_runs_out_of_memory_raises():
    run_python("""
        check_chain(1)
        assert not fits(16 << 20, lambda: check_chain(sys.maxsize))
        check_chain(2)
    """)


def test_the_limit_on_ops_holds_for_traced_derivatives():
    f = scull.tanh
    for _ in range(30):
        f = scull.grad(f)
    with pytest.raises(scull.ScullError, match="more than 1000000 ops"):
        scull.jit(f).mlir(np.float32(1))
