"""Runs a program of the harness on the XPU simulator."""

import re

from harness import Program

NUMBERS = ["f16", "bf16", "f32", "i32", "i64"]


class Simulated(Program):
    """With `generic`, every size but 1 is a `?`, and the code is compiled for all its values."""

    def __init__(self, generic=False):
        super().__init__()
        self.generic = generic

    def write(self, folder):
        arguments = super().write(folder)
        if self.generic:
            source = arguments[0]
            source.write_text(re.sub(r"(?<=[<x])(?!1x)\d+(?=x)", "?", source.read_text()))
            arguments.append("--size-generic")
        return arguments

    def simulate(self, arch="xpu2"):
        self.run(["--target=xpu-sim", f"--arch={arch}"])

    def reduce(self, kind, x, *axes):
        expected = getattr(x.data, kind)(axes, keepdims=True)
        return self.op(f"reduce_{kind}", [x], expected, axes=axes, keepdims=True)[0]
