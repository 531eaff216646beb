# RUN: %python %s
"""Constants of every type reach the device bit for bit, as tables or in the kernel's text."""

import numpy as np
from harness import encode
from Inputs.simulated import NUMBERS, Simulated

program = Simulated()


def constant(data, element, text=None):
    text = text or f'"0x{encode(data, element).tobytes().hex()}"'
    value = f"dense<{text}> : tensor<{data.size}x{element}>"
    return program.op("constant", [], data, element=element, value=value)[0]


for element in NUMBERS:
    x = program.input((3, 1031), element)
    table = constant(x.data[0], element)
    program.keep(table)
    program.check("sub", [x, table], x.data - table.data)

data = np.arange(67) % 3 == 0
mask, x = constant(data, "i1", str(data.tolist()).lower()), program.input((67,), "i1")
program.check("and", [x, mask], x.data & data)

for element, numbers in [
    ("f32", [2.0**-149, float(np.finfo("f4").max), -np.inf, np.nan]),
    ("i32", [-(2**31), 2**31 - 1]),
    ("i64", [-(2**63), 2**63 - 1]),
]:
    x = program.input((67,), element)
    for number in numbers:
        splat = constant(np.full(67, number), element)
        program.check("select", [mask, splat, x], np.where(data, splat.data, x.data))
program.simulate()
