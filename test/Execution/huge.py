# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Elements past index 2^31 are read. The file is sparse, so it takes almost no disk."""

from pathlib import Path

import numpy as np
from harness import scull_run

ROWS, COLUMNS = 32771, 65537

try:
    x = np.lib.format.open_memmap("x.npy", "w+", "f2", (ROWS, COLUMNS)).reshape(-1)
    x[:3] = 1
    x[2**31 - 1] = -4
    x[2**31 : 2**31 + 1000] = -1
    x[-500:] = 2
    x.flush()
    Path("norm.mlir").write_text(f"""
        func.func @main(%x: tensor<{ROWS}x{COLUMNS}xf16>) -> tensor<f16> {{
          %norm = scull.l1_norm %x : (tensor<{ROWS}x{COLUMNS}xf16>) -> tensor<f16>
          return %norm : tensor<f16>
        }}""")
    scull_run("norm.mlir", "--input=x.npy", "--output=norm.npy")
finally:
    Path("x.npy").unlink()
assert np.load("norm.npy") == 3 + 4 + 1000 + 1000
