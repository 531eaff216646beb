# RUN: %python %s %t
"""The seed sets the order of the clusters and cores, which must not change a bit."""

import sys
from pathlib import Path

import numpy as np
from harness import scull_run
from Inputs.graphs import describe

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
random = np.random.default_rng(0)

# Several cores share each row, and every cluster has a part of each column's sum.
command, types = describe("layer_norm_step", 37, 2053)
for index, type in enumerate(types):
    shape = [int(size) for size in type.split("x")[:-1]]
    np.save(folder / f"in{index}.npy", random.standard_normal(shape, "f4"))
    command.append(f"--input={folder}/in{index}.npy")
outputs = [folder / f"out{index}.npy" for index in range(4)]
command += [f"--output={path}" for path in outputs]

runs = set()
for seed in range(3):
    scull_run(*command, "--target=xpu-sim", f"--random={seed}", *["--check"] * (seed == 0))
    runs.add(b"".join(path.read_bytes() for path in outputs))
assert len(runs) == 1
