# RUN: %python %s
"""Contractions that reach each edge of the CPU's tiles, groups and tasks, for each vector unit.

Every sum of these inputs is exact, so the results must match to the last bit.
"""

import subprocess
from pathlib import Path

import numpy as np
from harness import Program, scull_run

# The subscripts are in the order in which the op gives its result.
CASES = [
    # Tails of rows and columns, and a last block of terms that is short.
    ("mk,kn->mn", {"m": 23, "k": 70, "n": 83}),
    # Several groups of terms and several tasks, with both operands transposed.
    ("km,nk->mn", {"m": 50, "k": 530, "n": 150}),
    # So few rows that the other operand is read in place.
    ("mk,kn->mn", {"m": 2, "k": 130, "n": 70}),
    # The same, transposed in registers, with terms and columns left over.
    ("mk,nk->mn", {"m": 3, "k": 550, "n": 37}),
    # Terms that lie in runs, in both operands, across a group's end.
    ("jmk,jnk->mn", {"j": 25, "m": 7, "k": 21, "n": 19}),
    # Rows that are not evenly spaced, within a batch.
    ("ibkj,bkn->bijn", {"i": 3, "b": 2, "k": 9, "j": 5, "n": 18}),
    # No columns: the lanes run along the rows of a matrix.
    ("mk,k->m", {"m": 37, "k": 33}),
]
# More terms than a section, which only f32 has.
LONG = ("mk,kn->mn", {"m": 2, "k": 32768 + 600, "n": 3})


def add_contraction(program, element, subscripts, sizes):
    inputs, out = subscripts.split("->")
    left, right = inputs.split(",")
    lhs, rhs = (
        program.given(program.random.integers(-4, 5, [sizes[label] for label in side]), element)
        for side in (left, right)
    )
    batch = [label for label in out if label in left and label in right]
    summed = [label for label in left if label not in out]
    program.check(
        "contract",
        [lhs, rhs],
        np.einsum(subscripts, lhs.data, rhs.data),
        lhs_batch=[left.index(label) for label in batch],
        rhs_batch=[right.index(label) for label in batch],
        lhs_summed=[left.index(label) for label in summed],
        rhs_summed=[right.index(label) for label in summed],
    )


class ForUnit(Program):
    """Is compiled for another vector unit than the host's. LLVM fits that to the host."""

    def __init__(self, isa):
        super().__init__()
        self.isa = isa

    def write(self, folder):
        source, *inputs = super().write(folder)
        lowered = Path(folder, "lowered.mlir")
        lowered.write_text(scull_run(source, "--compile-to=buffers"))
        pipeline = f"--scull-cpu-pipeline=isa={self.isa}"
        subprocess.run(["scull-opt", lowered, pipeline, "-o", source], check=True)
        return [source, *inputs]


def run(program, element, cases):
    for case in cases:
        add_contraction(program, element, *case)
    program.run(["--target=cpu"])


for element in "f64", "bf16", "i32":
    run(Program(), element, CASES)
run(Program(), "f32", [*CASES, LONG])
run(Program(generic=True), "f32", [*CASES, LONG])
for isa in "sse", "avx2", "neon":
    run(ForUnit(isa), "f32", CASES)
