"""Runs the programs of Execution/Inputs/flow.mlir, and has their counterparts in NumPy."""

import tempfile
from pathlib import Path

import numpy as np
from harness import scull_run

PROGRAM = Path(__file__).parents[1] / "Execution/Inputs/flow.mlir"
VARIANTS = [["--check"], ["--size-generic"], ["--target=reference"]]


def expect(entry, inputs, wanted, *flags, tolerance=1e-13, variants=VARIANTS):
    with tempfile.TemporaryDirectory() as folder:
        for index, array in enumerate(inputs):
            np.save(f"{folder}/in{index}.npy", array)
        files = [f"--input={folder}/in{index}.npy" for index in range(len(inputs))]
        files += [f"--output={folder}/out{index}.npy" for index in range(len(wanted))]
        for variant in variants:
            scull_run(PROGRAM, f"--entry={entry}", *files, *flags, *variant)
            for index, array in enumerate(wanted):
                actual = np.load(f"{folder}/out{index}.npy")
                assert actual.shape == np.shape(array), (entry, variant, index, actual.shape)
                message = f"result {index} of {entry} with {variant}"
                np.testing.assert_allclose(actual, array, tolerance, tolerance, False, message)


def differentiate(function, arguments, index):
    """The gradient of a real function, by complex steps, which do not cancel."""
    slopes = np.zeros(arguments[index].shape)
    for at in np.ndindex(slopes.shape):
        moved = [np.array(each, complex) for each in arguments]
        moved[index][at] += 1e-30j
        slopes[at] = function(*moved).imag * 1e30
    return slopes


def nested(rows, w):
    h, stacked = w, np.zeros_like(rows)
    for step, row in enumerate(rows):
        for i in range(3):
            h = np.sin(h * row) if row.sum().real > 0 else w * i + h
        stacked[step] = h
    return (stacked**2).sum() + h.sum(), stacked


def counted(rows):
    total = rows
    for i in range(1, len(rows), 2):
        placed = np.cos(rows)
        placed[i] = total[i - 1] ** (2 if i == 3 else 1)
        total = total + placed
    return total.sum(), total
