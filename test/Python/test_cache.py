"""Compiled code is reused, and a faulty cache costs only a compile."""

import hashlib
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


def test_another_compiler_has_other_entries(folder, monkeypatch):
    run()
    monkeypatch.setattr(_cache, "_describe_compiler", lambda: "another")
    run()
    assert len(list(folder.iterdir())) == 2


def test_a_folder_that_cannot_be_made_or_is_shared_is_not_used(folder):
    folder.write_text("a file")
    run()
    folder.unlink()
    folder.mkdir()
    folder.chmod(0o777)
    run()
    assert not list(folder.iterdir())


def test_the_size_is_bounded_and_other_files_stay(folder, monkeypatch):
    run()
    limit = 2.5 * next(folder.iterdir()).stat().st_size
    monkeypatch.setattr(_cache, "MAX_BYTES_ON_DISK", limit)
    (folder / "notes").write_text("mine")
    for addend in range(2, 6):
        run(addend)
    assert len(list(folder.glob("*.scull"))) == 2
    assert (folder / "notes").exists()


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


def test_a_folder_of_many_entries_is_seldom_scanned_and_stays_bounded(folder, monkeypatch):
    scans, evict = [], _cache._evict
    monkeypatch.setattr(_cache, "MAX_BYTES_ON_DISK", 1 << 18)
    monkeypatch.setattr(_cache, "_evict", lambda folder: scans.append(1) or evict(folder))
    folder.mkdir(mode=0o700)
    for index in range(2500):
        _cache._write(folder, hashlib.sha256(b"%d" % index).hexdigest(), bytes(100))
    assert len(scans) < 250
    assert 1 << 17 < sum(entry.stat().st_size for entry in folder.iterdir()) <= 1 << 18
