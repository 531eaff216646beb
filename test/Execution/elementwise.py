# RUN: %python %s
"""Each element-wise primitive in each of its types, and every length of a vector's tail."""

import math

import numpy as np
from harness import FLOATS, NUMBERS, Program, run_everywhere

UNARY = {"neg": np.negative, "abs": np.abs, "sign": np.sign, "stop_gradient": np.copy}
BINARY = {"sub": np.subtract, "mul": np.multiply, "maximum": np.maximum, "minimum": np.minimum}
PREDICATES = [np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal]
FUNCTIONS = {
    "exp": np.exp,
    "expm1": np.expm1,
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": np.vectorize(math.erf),
    "sin": np.sin,
    "cos": np.cos,
}
OF_POSITIVES = {"sqrt": np.sqrt, "rsqrt": lambda x: x**-0.5, "log": np.log, "log1p": np.log1p}
# Enough to tell that it is the right function. Accuracy has tests of its own.
ROUNDINGS = 16

for element in NUMBERS:
    program = Program()
    x, y = program.input((7, 37), element), program.input((37,), element)
    for name, function in UNARY.items():
        program.check(name, [x], function(x.data))
    for name, function in BINARY.items():
        program.check(name, [x, y], function(x.data, y.data))
    for predicate, function in enumerate(PREDICATES):
        expected = function(x.data, y.data)
        program.check("compare", [x, y], expected, element="i1", predicate=predicate)
    mask = program.input((3, 7, 1), "i1")
    program.check("select", [mask, x, y], np.where(mask.data, x.data, y.data))
    for to in [*NUMBERS, "i1"]:
        program.check("cast", [y], y.data, element=to)
    program.check("cast", [mask], mask.data * 1.0, element=element)
    if element in FLOATS:
        positive = program.given(np.abs(y.data) + 0.125, element)
        program.check("floor", [x], np.floor(x.data))
        program.check("div", [x, positive], x.data / positive.data, roundings=2)
        program.check("pow", [positive, x], positive.data**x.data, roundings=ROUNDINGS)
        for functions, operand in (FUNCTIONS, y), (OF_POSITIVES, positive):
            for name, function in functions.items():
                program.check(name, [operand], function(operand.data), roundings=ROUNDINGS)
    program.run()

program = Program()
a, b = program.input((5, 67), "i1"), program.input((67,), "i1")
program.check("and", [a, b], a.data & b.data)
program.check("or", [a, b], a.data | b.data)
program.check("not", [a], ~a.data)
program.check("select", [b, a, b], np.where(b.data, a.data, b.data))
for length in [*range(18), 31, 32, 33, 63, 65, 127, 257, 4099]:
    element = NUMBERS[length % len(NUMBERS)]
    x, y = program.input((length,), element), program.input((length,), element)
    program.check("mul", [x, y], x.data * y.data)
program.run()


def add_clips(program, element):
    x, low, high = (program.input(shape, element) for shape in [(7, 37), (37,), (3, 7, 1)])
    program.check("clip", [x, [None, None]], x.data)
    program.check("clip", [x, [low, None]], np.maximum(x.data, low.data))
    program.check("clip", [x, [None, high]], np.minimum(x.data, high.data))
    program.check("clip", [x, [low, high]], np.minimum(np.maximum(x.data, low.data), high.data))
    if element not in FLOATS:
        return
    x, low, high, dout = (
        program.given(values, element)
        for values in [
            [-2, -1, 0, 1, 2, np.inf, 0, np.nan, 0, 0],
            [-1, -1, -1, -1, -1, -1, 2, -1, np.nan, -1],
            [1, 1, 1, 1, 1, 1, 1, 1, 1, np.nan],
            [3] * 7,
        ]
    )
    program.check("clip", [x, [low, high]], [-1, -1, 0, 1, 1, 1, 1, np.nan, np.nan, np.nan])
    x, low, high = (program.given(value.data[:7], element) for value in (x, low, high))
    [out] = program.op("clip", [x, [low, high]], x.data)
    slopes = [0, 3, 3, 3, 0, 0, 0], [3, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 3, 3, 3]
    for gradient in program.vjp(out, dout, *slopes):
        program.keep(gradient)


run_everywhere(add_clips, NUMBERS)
