# RUN: scull-run %root/examples/max_norm.mlir --random --check | FileCheck %s --check-prefix=PLAIN
# PLAIN: result 0: 30522x384xf32
# PLAIN: check: passed, 11720448 elements

# RUN: %python %s %t.safetensors
# RUN: %python %root/examples/minilm_max_norm.py %t.safetensors --tool=scull-run | FileCheck %s
# RUN: rm %t.safetensors
# CHECK:      run: {{.*}} GB/s
# CHECK-NEXT: clipped 10174 of 30522 rows
# CHECK-NEXT: largest error against NumPy in f64: {{[0-9.]+}}e-

# RUN: %fails "No such file" %python %root/examples/minilm_max_norm.py %t.absent --tool=scull-run
"""Writes a stand-in for the model, in which every third row is too long."""

import sys

import numpy as np
from safetensors.numpy import save_file

table = np.random.default_rng(0).standard_normal((30522, 384), np.float32) / 40
table[::3] *= 4
tensors = {"embeddings.position_ids": np.arange(512), "embeddings.word_embeddings.weight": table}
save_file(tensors, sys.argv[1])
