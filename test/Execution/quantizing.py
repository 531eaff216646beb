# Between floats and the integers that stand for them, against NumPy.
# RUN: %python %s

import numpy as np
from harness import STORAGE, run_everywhere


def add_conversions(program, element):
    # Quotients that tie, and that lie outside each type.
    x = program.given([[-900, -2.5, -0.75, -0.25, 0], [0.25, 0.75, 1.25, 60, 900]], element)
    scale = program.given([[0.5], [0.5]], element)
    for integer, zeros in [("ui8", [200, 3]), ("i8", [-100, 21]), ("i16", [7, 32000])]:
        zero = program.given(np.reshape(zeros, (2, 1)), integer)
        limits, wide = np.iinfo(STORAGE[integer]), zero.data.astype("i8")
        steps = np.clip(np.rint(x.data / scale.data) + wide, limits.min, limits.max)
        program.check("quantize_linear", [x, scale, zero], steps, element=integer)
        ends = program.given([[limits.min, 1, limits.max]] * 2, integer)
        program.check("dequantize_linear", [ends, scale, zero], (ends.data - wide) * scale.data)


run_everywhere(add_conversions)
