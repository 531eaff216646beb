# RUN: %python %s %t
"""Naming one tensor of a checkpoint as an output must not lose the others."""

import sys
from pathlib import Path

import numpy as np
from harness import expect_failure
from safetensors.numpy import save_file

program, model = (Path(sys.argv[1] + suffix) for suffix in (".mlir", ".safetensors"))
program.write_text("func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }")
save_file({"w": np.array(1, "f4"), "b": np.array(2, "f4")}, model)
before = model.read_bytes()
expect_failure("other tensors would be lost", program, f"--input={model}:w", f"--output={model}:w")
assert model.read_bytes() == before
