# REQUIRES: cuda-toolkit, python-package
# RUN: env PYTHONPATH=%build/python:%root/benchmarks %python %s
"""ptxas takes the largest workloads and some products, with no spill and no missing function."""

import re
import subprocess
import sys

import gpu
import numpy as np
import systems

import scull


def assemble(name, program, archs):
    for arch in archs:
        flags = ["--target=cuda", f"--arch={arch}", "--emit=ptx"]
        ptx = subprocess.check_output(
            ["scull-compile", "-", *flags, "-o", "-"], input=program, text=True
        )
        assert ".extern" not in ptx and "atom." not in ptx and ".v4." in ptx, name
        command = ["ptxas", "-v", f"-arch={arch}", "-", "-o", "/dev/null"]
        log = subprocess.check_output(command, input=ptx, text=True, stderr=subprocess.STDOUT)
        spills = re.findall(r"(\d+) bytes (?:spill|stack)", log)
        assert set(spills) == {"0"}, (name, log)
        print(name, arch, re.findall(r"Used (\d+) registers", log))


for name, case in gpu.list_cases(""):
    if name.startswith(tuple(sys.argv[1:]) or ("large", "huge")):
        arguments = (np.empty(shape, "f4") for shape in case.shapes)
        assemble(name, systems.Scull().jit(case).mlir(*arguments), ["sm_80", "sm_90"])

for layer, *shapes in [
    (scull.matmul, (4096, 4096), (4096, 4096)),
    (lambda x, w: scull.conv(x, w, padding=1, stride=2), (32, 64, 56, 56), (128, 64, 3, 3)),
    (lambda x, w: scull.conv(x, w, padding=1, groups=8), (8, 64, 28, 28), (64, 8, 3, 3)),
]:
    step = scull.grad(lambda x, w, layer=layer: scull.tanh(layer(x, w)).sum(), (0, 1))
    arguments = (np.empty(shape, "f4") for shape in shapes)
    assemble(shapes, scull.jit(step).mlir(*arguments), ["sm_90"])
