# RUN: %python %s
"""Joins, stencils and the gradients of slices are right, and take few sweeps."""

import json
import tempfile
from pathlib import Path

import numpy as np
from harness import Program, run_everywhere, scull_run

SHAPE = 37, 64


def count_kernels(add_cases):
    program = Program()
    add_cases(program, "f32")
    with tempfile.TemporaryDirectory() as folder:
        plan = scull_run(*program.write(Path(folder)), "--explain=json")
    return len(json.loads(plan)["kernels"])


def add(program, a, b):
    return program.op("add", [a, b], a.data + b.data)[0]


def make_zeros(program, shape, element):
    value = f"dense<0.0> : tensor<{element}>"
    (zero,) = program.op("constant", [], 0, element=element, value=value)
    sizes = list(map(program.index, shape)) if program.generic else []
    return program.op("broadcast_to", [zero, *sizes], np.zeros(shape))[0]


def join_many(program, element):
    parts = [program.input((5, 1 + number % 7), element) for number in range(32)]
    doubled = [add(program, part, part) for part in parts]
    program.check("concat", doubled, np.hstack([part.data for part in doubled]), axis=1)


def add_boxes(program, element):
    """They overlap, and leave gaps."""
    zeros = make_zeros(program, SHAPE, element)
    total = None
    for start, width in (0, 9), (9, 3), (20, 17), (30, 8), (5, 2), (50, 14), (40, 1), (12, 5):
        part = program.input((30, width), element)
        placed = np.zeros(SHAPE)
        placed[4:34, start : start + width] = part.data
        corner = program.index(4), program.index(start)
        (term,) = program.op("place", [part, zeros, *corner], placed, steps=(1, 1))
        total = add(program, total, term) if total else term
    program.keep(total)


def place_with_steps(program, element):
    part, base = program.input((37, 15), element), program.input(SHAPE, element)
    placed = base.data.copy()
    placed[:, 7::4] = part.data
    program.check("place", [part, base, *map(program.index, (0, 7))], placed, steps=(1, 4))


def diffuse_twice(program, element):
    x = program.given(program.random.integers(-9, 9, SHAPE), element)
    for _ in range(2):
        rows, columns = x.data.shape
        total = None
        for top, left in (0, 1), (2, 1), (1, 0), (1, 2), (1, 1):
            stops = top + rows - 2, left + columns - 2
            window = x.data[top : stops[0], left : stops[1]]
            (part,) = program.op(
                "slice", [x], window, starts=(top, left), stops=stops, steps=(1, 1)
            )
            total = add(program, total, part) if total else part
        x = total
    program.keep(x)


def reverse_and_space(program, element):
    x = program.input(SHAPE, element)
    padded = np.pad(x.data, [(1, 2), (3, 5)])
    (framed,) = program.op("pad", [x], padded, low=(1, 3), high=(2, 5))
    for source in x, framed:
        for step in -1, 2, -2, 3, 4, -4:
            ends = {"starts": (-1, 1 if step > 0 else -1), "stops": (-99, 99 if step > 0 else -99)}
            window = source.data[::-1, ends["starts"][1] :: step]
            program.check("slice", [source], window, steps=(-1, step), **ends)
    corner = program.index(37), program.index(70)
    placed = padded.copy()
    placed[37:0:-1, 70:6:-1] = x.data
    program.check("place", [x, framed, *corner], placed, steps=(-1, -1))


def reverse_and_transpose(program, element):
    x = program.input((37, 53), element)
    ends = {"starts": (0, -1), "stops": (99, -99), "steps": (1, -1)}
    (turned,) = program.op("slice", [x], x.data[:, ::-1], **ends)
    program.check("transpose", [turned], turned.data.T, perm=(1, 0))


def add_few_rows(program, element):
    """Four times 1 would be lost in 2^24 one by one. Two indices are outside the table."""
    table = program.given(np.full((40, 16), 2.0**24), element)
    index = program.given([[[7], [39], [7], [-1]], [[0], [7], [40], [7]]], "i32")
    rows = program.given(np.where(index.data == 7, 1, 2) * np.ones(16), element)
    sums = np.zeros((40, 16))
    sums[[0, 7, 39]] = [[2], [4], [2]]
    zeros = make_zeros(program, sums.shape, element)
    (sparse,) = program.op("scatter_or_drop", [zeros, index, rows], sums, axis=0, reduce="add")
    program.keep(add(program, table, sparse))


run_everywhere(add_few_rows, ["f32", "f64"])
run_everywhere(reverse_and_space)
run_everywhere(reverse_and_transpose)
for case, kernels in (join_many, 1), (add_boxes, 2), (place_with_steps, 1), (diffuse_twice, 1):
    assert count_kernels(case) <= kernels, case
    run_everywhere(case, ["f32"])
