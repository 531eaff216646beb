# REQUIRES: fuzzer
# RUN: rm -rf %t && mkdir -p %t/corpus && %python %s %t/corpus
# RUN: scull-tensor-file-fuzzer -seed=1 -runs=30000 -max_len=1024 -artifact_prefix=%t/ %t/corpus
"""Writes the fuzzer's seeds: small valid files of each format, type and layout."""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

folder = Path(sys.argv[1])
for index, dtype in enumerate(["<f2", ">f4", "<f8", "<i4", ">i8", "?"]):
    for shape in (), (2, 3), (2, 0), (2, 1, 2):
        name = folder / f"{index}-{'x'.join(map(str, shape))}"
        array = np.ones(shape, dtype, order="CF"[index % 2])
        with name.with_suffix(".npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(index % 3 + 1, 0))
        save_file({"x": np.ones(shape, dtype.strip("<>"))}, name.with_suffix(".safetensors"))
np.save(folder / "records.npy", np.zeros(1, [("a", "f4")]))
save_file({name: np.ones(1) for name in "abcdefx"}, folder / "many.safetensors", {"by": "test"})
