"""Branches and loops in a trace, and in a compiled library."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import scull

PROGRAM = Path(__file__).parents[1] / "Execution/Inputs/flow.mlir"


def run_nested(rows, w):
    h, loss = w, 0.0
    for row in rows:
        for i in range(3):
            h = np.sin(h * row) if row.sum().real > 0 else w * i + h
        loss = loss + (h**2).sum()
    return loss + h.sum()


def test_a_trace_differentiates_through_them_as_sizes_change():
    nested = scull.load(PROGRAM, entry="nested")
    slopes = scull.jit(scull.grad(lambda w, rows: nested(rows, w * 2, w)[0]))
    random = np.random.default_rng(0)
    for steps in range(2, 7):
        rows, w = random.normal(size=(steps, 2)), random.normal(size=2)
        wanted = [run_nested(rows, 2 * (w + 1e-30j * one)).imag * 1e30 for one in np.eye(2)]
        np.testing.assert_allclose(slopes(w, rows), wanted, 1e-12)


def test_a_while_loop_has_no_gradient_but_may_be_dead_or_constant():
    doubling = scull.load(PROGRAM, entry="doubling")
    x, limit = np.array([1.0, 2.0]), np.float64(30)
    with pytest.raises(scull.ScullError, match=r"cannot differentiate 'scf\.while'"):
        scull.grad(lambda x: scull.sum(doubling(x, limit)[0]))(x)

    def weigh(w, x):
        doubling(w, limit)
        return scull.sum(w * doubling(x, limit)[0])

    np.testing.assert_array_equal(scull.grad(weigh)(x, x), x * 8)


def test_a_library_checks_only_the_branch_that_it_takes(tmp_path):
    path = tmp_path / "guarded.so"
    subprocess.run(["scull-compile", PROGRAM, "--entry=guarded", "-o", path], check=True)
    guarded, x = scull.load(path), np.array([1.0, 2.0])
    np.testing.assert_array_equal(guarded(np.True_, x, x, np.array([0, 9])), x + x)
    np.testing.assert_array_equal(guarded(np.False_, x, np.arange(3.0), np.array([2, 0])), [2, 0])
