"""How `jit` uses the cache. test/Compiler/cache.test covers the folder itself."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scull
from scull import _cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SCULL_CACHE_DIR", str(tmp_path / "cache"))
    _cache._memory.clear()
    return tmp_path / "cache"


def run(addend=1):
    """As a new process would."""
    _cache._memory.clear()
    assert_array_equal(scull.jit(lambda x: x + addend)(np.zeros(3)), [addend] * 3)


def test_code_is_private_and_reused(folder):
    run()
    (entry,) = folder.iterdir()
    assert (folder.stat().st_mode | entry.stat().st_mode) & 0o077 == 0
    inode = entry.stat().st_ino
    run()
    assert entry.stat().st_ino == inode


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-1] + b"\xaa"])
def test_a_damaged_entry_is_replaced(folder, damage):
    run()
    (entry,) = folder.iterdir()
    damaged = damage(entry.read_bytes())
    entry.write_bytes(damaged)
    run()
    assert entry.read_bytes() != damaged


def test_a_process_keeps_its_programs(folder):
    run()
    (entry,) = folder.iterdir()
    entry.unlink()
    # The same program, from another line.
    scull.jit(lambda y: y + 1)(np.zeros(3))
    assert not list(folder.iterdir())


def test_a_dump_compiles_anew(folder, monkeypatch, tmp_path):
    run()
    monkeypatch.setenv("SCULL_DUMP_DIR", str(tmp_path / "dump"))
    scull.jit(lambda x: x + 1)(np.zeros(3))
    assert list((tmp_path / "dump").glob("cpu/*-llvm.mlir"))


def test_processes_share_a_folder(folder):
    script = "import numpy, scull; assert scull.sum(numpy.ones(5)) == 5"
    children = [subprocess.Popen([sys.executable, "-c", script], env=os.environ) for _ in range(3)]
    assert [child.wait() for child in children] == [0, 0, 0]
    assert len(list(folder.iterdir())) == 1


def test_changing_sizes_stop_compiling(folder):
    f = scull.jit(scull.value_and_grad(lambda x: (x * x).mean(1).sum() / x.shape[0]))
    for rows in range(2, 40):
        x = np.random.default_rng(rows).random((rows, rows + 3))
        value, gradient = f(x)
        assert_allclose(value, (x * x).mean())
        assert_allclose(gradient, 2 * x / x.size)
    assert len(list(folder.iterdir())) <= 5
