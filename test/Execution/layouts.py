# RUN: %python %s
"""transpose, reshape and fill, which must move or make every element and change none."""

from itertools import permutations

import numpy as np
from harness import NUMBERS, Program

for element in [*NUMBERS, "i1"]:
    program = Program()
    for shape, perm in [
        *(((5, 19, 37), perm) for perm in permutations(range(3))),
        ((), ()),
        ((7, 1), (1, 0)),
        ((3, 5), (-1, -2)),
        ((263, 131), (1, 0)),
        ((3, 0, 5), (1, 2, 0)),
        ((3, 2, 5, 7, 4), (3, 0, 4, 2, 1)),
        ((2, 3, 1, 2, 3, 2, 2, 3, 2), (8, 2, 5, 0, 7, 3, 1, 6, 4)),
    ]:
        x = program.input(shape, element)
        program.check("transpose", [x], x.data.transpose(perm), perm=perm)

    x = program.input((6, 35), element)
    program.check("reshape", [x], x.data.reshape(7, 1, 30))
    (turned,) = program.op("transpose", [x], x.data.T, perm=(1, 0))
    program.check("reshape", [turned], turned.data.reshape(10, 21))
    for before, after in ((), (1, 1)), ((1,), ()), ((0, 3), (5, 0)):
        x = program.input(before, element)
        program.check("reshape", [x], x.data.reshape(after))

    value = {"i1": "true", "i32": "-7 : i32", "i64": "-7 : i64"}.get(element, f"-7.0 : {element}")
    for shape in (), (3, 0), (61, 67):
        program.check("fill", [program.input(shape, element)], np.full(shape, -7.0), value=value)
    program.run()
