# REQUIRES: cuda-toolkit, python-package
# RUN: env PYTHONPATH=%build/python:%root/benchmarks %python %s
"""ptxas takes every workload at the two largest sizes, with no spill and no missing function."""

import re
import subprocess
import sys

import gpu
import numpy as np
import systems

scull = systems.Scull()
for name, case in gpu.list_cases(""):
    if not name.startswith(tuple(sys.argv[1:]) or ("large", "huge")):
        continue
    program = scull.jit(case).mlir(*(np.empty(shape, "f4") for shape in case.shapes))
    for arch in "sm_80", "sm_90":
        flags = ["--target=cuda", f"--arch={arch}", "--emit=ptx"]
        ptx = subprocess.check_output(
            ["scull-compile", "-", *flags, "-o", "-"], input=program, text=True
        )
        assert ".extern" not in ptx and "atom." not in ptx and ".v4." in ptx, name
        assert not re.search(r"ld.global(?!.nc)", ptx), name
        command = ["ptxas", "-v", f"-arch={arch}", "-", "-o", "/dev/null"]
        log = subprocess.check_output(command, input=ptx, text=True, stderr=subprocess.STDOUT)
        spills = re.findall(r"(\d+) bytes (?:spill|stack)", log)
        assert set(spills) == {"0"}, (name, log)
        print(name, arch, re.findall(r"Used (\d+) registers", log))
