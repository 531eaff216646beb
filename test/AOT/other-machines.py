# REQUIRES: x86_64, aarch64-runtime, qemu
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root
"""The benchmark graphs give right results on emulated CPUs, or say what the CPU lacks."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import scull_run

root = Path(sys.argv[1])
ARM = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "./aarch64"]
OLD = ["qemu-x86_64", "-cpu", "Nehalem", "./x86_64"]

for arch in "aarch64", "x86_64":
    flags = [f"--target={arch}-linux-gnu", "-fuse-ld=lld", f"-I{root}/include"]
    subprocess.check_call(["clang", *flags, root / "test/AOT/Inputs/driver.c", "-o", arch])


def emulate(command, inputs):
    sizes = [str(size) for x in inputs for size in x.shape]
    return subprocess.run(
        [*command, "./libgraph.so", "scull_graph_library", *sizes],
        input=b"".join(x.tobytes() for x in inputs),
        capture_output=True,
        check=False,
    )


def check(path, machine, command, shape):
    text = path.read_text()
    flags = "".join(re.findall(r"// Flags:(.*)", text)).split()
    kinds = re.findall(r"!(\w+)", re.search(r"@main\((.*?)\)", text, re.DOTALL)[1])
    random = np.random.default_rng(0)
    # A mean of 1 keeps the terms of each loss from cancelling.
    inputs = [random.standard_normal(shape[kind == "row" :], "f4") + 1 for kind in kinds]
    for index, x in enumerate(inputs):
        np.save(f"{index}.npy", x)
    subprocess.check_call(["scull-compile", path, *flags, machine, "-o", "libgraph.so"])
    count = len(re.findall(r"^ +result \d+:", Path("libgraph.h").read_text(), re.MULTILINE))
    files = [f"--input={index}.npy" for index in range(len(inputs))]
    files += [f"--output=result{index}.npy" for index in range(count)]
    scull_run(path, *flags, *files, "--target=reference")

    run = emulate(command, inputs)
    assert run.returncode == 0, (path, run.stderr)
    actual = np.frombuffer(run.stdout, "f4")
    for index in range(count):
        wanted = np.load(f"result{index}.npy").ravel()
        found, actual = np.split(actual, [wanted.size])
        # Some tens of roundings of the largest element.
        np.testing.assert_allclose(found, wanted, 0, 4e-6 * np.abs(wanted).max(), err_msg=path)
    assert actual.size == 0
    return inputs


graphs = sorted(root.glob("benchmarks/graphs/*.mlir"))
assert len(graphs) >= 8
for graph in graphs:
    check(graph, "--triple=aarch64-linux-gnu", ARM, (259, 517))
inputs = check(graphs[0], "--cpu=x86-64-v2", OLD, (67, 131))

subprocess.check_call(["scull-compile", graphs[0], "--cpu=x86-64-v3", "-o", "libgraph.so"])
refusal = emulate(OLD, inputs)
assert refusal.returncode == 1, refusal
assert b"status 3: this CPU lacks avx, f16c, fma, avx2" in refusal.stderr, refusal
