"""Runs a program of the harness on the XPU simulator."""

from harness import Program

NUMBERS = ["f16", "bf16", "f32", "i32", "i64"]


class Simulated(Program):
    def simulate(self, arch="xpu2"):
        self.run(["--target=xpu-sim", f"--arch={arch}"])

    def reduce(self, kind, x, *axes):
        expected = getattr(x.data, kind)(axes, keepdims=True)
        return self.op(f"reduce_{kind}", [x], expected, axes=axes, keepdims=True)[0]
