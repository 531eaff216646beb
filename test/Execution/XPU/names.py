# RUN: %python %s %t
"""Paths and names reach comments, strings and identifiers of the emitted C++ unharmed."""

import sys
from pathlib import Path

from harness import expect_failure, scull_run

PROGRAM = """func.func @"k<<<1>>>(\\22\\0A{0}*/"(%x: !some, %y: !some) -> !some {
  %0 = scull.same_shape %x, %y : !some
  %1 = scull.add %0, %y : !some
  return %1 : !some
}"""

folder = Path(sys.argv[1], "a*")
folder.mkdir(parents=True, exist_ok=True)
path = folder / 'k<<<1>>>("\n%s%n??)é{0}{}\\'
path.write_text("!some = tensor<?xf32>\n" + PROGRAM)
flags = ["--target=xpu-sim", "--size-generic"]
assert "[3, 3]" in scull_run(path, *flags, "--input=2xf32=1", "--input=2xf32=2")

# Compiled before the sizes are known, so that it is the launcher that refuses.
compiled = folder / "compiled.mlir"
compiled.write_text(scull_run(path, *flags, "--compile-to=fences"))
message = f"{path}:3:8: 'scull.same_shape' op sizes 2 and 3".replace("{}", "{ }")
expect_failure(message, compiled, "--target=xpu-sim", "--input=2xf32=1", "--input=3xf32=2")
