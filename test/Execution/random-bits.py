# RUN: %python %s
"""Random bits against published vectors, and dropout as a function of those bits."""

import numpy as np
from harness import INTEGERS, Program, run_everywhere

# The known answers for threefry2x32 with 20 rounds, from Random123: key, counter and result.
VECTORS = [
    (0, 0, 0x6B20015999BA4EFE),
    (2**64 - 1, 2**64 - 1, 0x1CB996FCBB002BE7),
    (0x13198A2E03707344, 0x243F6A8885A308D3, 0xC4923A9C483DF7A0),
]


def threefry(key, counters):
    keys = [key >> 32, key % 2**32, key >> 32 ^ key % 2**32 ^ 0x1BD11BDA]
    x, y = (counters >> 32).astype("u4") + keys[0], counters.astype("u4") + keys[1]
    for step in range(20):
        rotation = [13, 15, 26, 6, 17, 29, 16, 24][step % 8]
        x = x + y
        y = (y << rotation | y >> 32 - rotation) ^ x
        if step % 4 == 3:
            group = step // 4 + 1
            x, y = x + keys[group % 3], y + keys[(group + 1) % 3] + group
    return x.astype("u8") << 32 | y


def draw(seed, shape, element="ui32"):
    bits = threefry(seed % 2**64, np.arange(np.prod(shape, dtype=int), dtype="u8"))
    folded = bits if element.endswith("64") else bits ^ bits >> 32
    return folded.astype(INTEGERS[element]).reshape(shape)


def add_cases(program, element):
    keys, counters, answers = np.array(VECTORS, "u8").T
    program.check("threefry", [program.given(v, "ui64") for v in (keys, counters)], answers)

    seed = program.given(-5, "i32")
    for shape, kind in ((), "ui64"), ((3, 5, 19), "ui32"), ((37,), "i8"), ((0, 2), "ui16"):
        sizes = [program.index(size) for size in shape if program.generic]
        program.check("random_bits", [seed, *sizes], draw(-5, shape, kind), element=kind)

    x, dout = program.input((3, 5, 19), element), program.input((3, 5, 19), element)
    kept = draw(-5, (3, 5, 19)) >= 2**30
    [out] = program.op("dropout", [x, seed], x.data * kept / 0.75, p=0.25)
    program.keep(out, roundings=1)
    program.keep(*program.vjp(out, dout, dout.data * kept / 0.75), roundings=1)
    plain = {"p": 0.25, "mode": "downgrade_in_infer"}
    program.check("dropout", [x, seed], x.data * kept, **plain)
    program.check("dropout_grad", [seed, dout], dout.data * kept, **plain)
    program.check("dropout", [x, seed], x.data * 0.75, is_test=True, **plain)
    program.check("dropout", [x, seed], x.data, is_test=True)
    program.check("dropout", [x, seed], x.data, p=0.0)
    shared = draw(-5, (3, 1, 19)) >= 2**31
    program.check("dropout", [x, seed], x.data * shared * 2, axis=[0, -1])
    nans = program.given(np.full((3, 5, 19), np.nan), element)
    program.check("dropout", [nans, seed], np.where(kept, np.nan, 0), p=0.25)
    program.check("dropout", [nans, seed], np.zeros(kept.shape), p=1.0)


for key, counter, answer in VECTORS:
    assert threefry(key, np.array([counter], "u8")) == answer
run_everywhere(add_cases)

# Enough for many tasks.
program = Program()
program.check("random_bits", [program.given(7, "i64")], draw(7, (300, 1001)), element="ui32")
program.run(["--threads=1"], ["--threads=3"])
