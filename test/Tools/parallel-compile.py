# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Kernels compile on threads, and nothing that comes of it depends on how many."""

import os
import re
import subprocess
from pathlib import Path

# Each size needs a kernel of its own, and the sines share a function.
types = [f"tensor<{size}xf32>" for size in range(101, 107)]
Path("x.mlir").write_text(
    f"func.func @main({', '.join(f'%x{i}: {t}' for i, t in enumerate(types))})"
    f" -> ({', '.join(types)}) {{\n"
    + "".join(
        f"%s{i} = scull.sin %x{i} : {t}\n%y{i} = scull.softmax %s{i} : {t}\n"
        for i, t in enumerate(types)
    )
    + f"return {', '.join(f'%y{i}' for i in range(len(types)))} : {', '.join(types)}\n}}"
)


def run(threads, *command, **variables):
    variables = {**os.environ, "SCULL_NUM_THREADS": str(threads), **variables}
    return subprocess.check_output(command, env=variables)


def compile_and_run(threads):
    results = run(threads, "scull-run", "x.mlir", "--random", SCULL_CACHE_DIR=f"cache{threads}")
    run(threads, "scull-compile", "x.mlir", "-o", "libx.so")
    [entry] = Path(f"cache{threads}").iterdir()
    return results, entry.read_bytes(), Path("libx.so").read_bytes()


results, code, library = compile_and_run(1)
assert code.count(b"\x7fELF") > 2, "the program is too small to be split"
assert compile_and_run(5) == (results, code, library)
assert run(5, "scull-run", "x.mlir", "--random", SCULL_CACHE_DIR="cache1") == results
assert run(5, "scull-run", "libx.so", "--random") == results
run(5, "scull-run", "x.mlir", "--random", "--check", SCULL_CACHE_DIR="cache1")

# The kernels keep their names, and stay private.
run(5, "scull-compile", "x.mlir", "-o", "x.o")
for file in "libx.so", "x.o":
    kinds = re.findall(rb" (\w) scull_main_kernel_\d+\.sin\.softmax\n", run(1, "nm", file))
    assert kinds == [b"t"] * len(types), kinds
with subprocess.Popen(
    ["scull-run", "x.mlir", "--random"],
    env={**os.environ, "SCULL_PROFILE": "1", "SCULL_CACHE_DIR": "cache1"},
    stdout=subprocess.DEVNULL,
) as tool:
    assert tool.wait() == 0
names = Path(f"/tmp/perf-{tool.pid}.map")
text = names.read_text()
names.unlink()
assert text.count(" scull_main_kernel_") == len(types), text
