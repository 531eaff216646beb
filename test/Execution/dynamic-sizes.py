# RUN: %python %s %S/../Inputs/sizes.mlir %t
"""`?` sizes: specialised on, generic, and compiled ahead of time."""

import sys
from pathlib import Path

import numpy as np
from harness import expect_failure, scull_run

source, folder = sys.argv[1], Path(sys.argv[2])
folder.mkdir(exist_ok=True)
random = np.random.default_rng(0)


def centre(x, y):
    return [x + y - (x + y).sum(1, keepdims=True)]


def product(x, y):
    dx, dy = np.broadcast_arrays(y, x)
    if x.shape[1] != dx.shape[1]:
        dx = dx.sum(1, keepdims=True)
    dy = dy.sum(0)
    return [(x * y).sum(), dx, dy if dy.shape == y.shape else dy.sum(keepdims=True)]


def windows(x, y):
    return [x[1:-1, ::-2], np.pad(np.vstack([y, x]), [(0, 1), (2, 0)]), np.arange(len(y))]


def check(function, rows, columns, length, *command):
    """The inputs are small integers, so every result is exact."""
    inputs = [random.integers(-4, 5, shape).astype("f4") for shape in [(rows, columns), length]]
    expected = function(*inputs)
    for index, data in enumerate(inputs):
        np.save(folder / f"in{index}.npy", data)
    scull_run(
        *command,
        *(f"--input={folder}/in{index}.npy" for index in range(len(inputs))),
        *(f"--output={folder}/out{index}.npy" for index in range(len(expected))),
    )
    for index, wanted in enumerate(expected):
        actual = np.load(folder / f"out{index}.npy")
        assert np.array_equal(actual, wanted), (command, rows, columns, length, index)


for function in centre, product, windows:
    command = [source, f"--entry={function.__name__}"]
    command += ["--grad=0,1"] if function is product else []
    stretched = [] if function is windows else [(5, 19, 1), (5, 1, 19), (5, 0, 1)]
    for flag in "--target=cpu", "--target=reference", "--size-generic":
        for sizes in (5, 19, 19), (1, 1, 1), (0, 3, 3), *stretched:
            check(function, *sizes, *command, flag)
        mismatch = ["--input=2x3xf32=1", "--input=4xf32=1"]
        op = {centre: "add", product: "mul", windows: "concat"}[function]
        expect_failure(f"'scull.{op}' op ", *command, flag, *mismatch)

    compiled = folder / "compiled.mlir"
    compiled.write_text(scull_run(*command, "--size-generic", "--compile-to=llvm"))
    for rows, columns in (0, 7), (7, 0), (1, 1), (2, 3), (67, 131), (1, 400_003):
        check(function, rows, columns, columns, compiled)
    for columns, length in (3, 4), (3, 1), (1, 3):
        inputs = [f"--input=2x{columns}xf32=1", f"--input={length}xf32=1"]
        expect_failure(f"'scull.{op}' op sizes ", compiled, *inputs)


def spoilt(x, y):
    return [x + y + (x + y).sum(1, keepdims=True)]


# Both plans give the same numbers, so the fused one is spoilt to see which of them runs.
plans = scull_run(source, "--entry=centre", "--size-generic", "--compile-to=plan")
compiled.write_text(plans.replace("arith.subf", "arith.addf", 1))
compiled.write_text(scull_run(compiled, "--compile-to=llvm"))
check(spoilt, 67, 131, 131, compiled)
check(centre, 1, 400_003, 400_003, compiled)
