# REQUIRES: python-package
# RUN: env PYTHONPATH=%build/python SCULL_CACHE_DIR= %python %s cpu %if opencl %{ opencl %}
"""Long chains of math functions share one copy of each, and give the bits of single steps."""

import subprocess
import sys

import numpy as np

import scull

STEPS = {
    "sin": lambda x: scull.sin(x) * 1e13,
    "cos": lambda x: scull.cos(x) + 0.5,
    "pow": lambda x: (abs(x) + 0.5) ** 0.75,
    "others": lambda x: scull.log1p(scull.exp(scull.erf(x))) + scull.tanh(x),
}


def repeat(step, count):
    def chain(x):
        for _ in range(count):
            x = step(x)
        return x

    return chain


def count_in_code(word, step, count, command):
    program = scull.jit(repeat(step, count)).mlir(np.ones(4096, "f4"))
    return subprocess.check_output(command, input=program, text=True).count(word)


for command, long_product in (
    (["scull-run", "-", "--compile-to=vectors"], "xi64>"),
    (["scull-compile", "-", "--target=cuda", "--emit=ptx", "-o", "-"], "mul.lo.s64"),
):
    for name, step in STEPS.items():
        short, long = (count_in_code("fma", step, count, command) for count in (90, 120))
        assert 0 < short == long, (name, command)
    # Only huge angles need 64-bit integers.
    short, long = (count_in_code(long_product, STEPS["sin"], n, command) for n in (8, 16))
    assert 0 < short == long, command

for target in sys.argv[1:]:
    for dtype in "f4", "f8":
        x = np.array([0, -0.0, 1e-30, 0.3, -7, 1e6, 3e37, np.inf, np.nan] * 5, dtype)

        def all_steps(x):
            for step in STEPS.values():
                x = step(x)
            return x

        expected = repeat(scull.jit(all_steps, target=target), 16)(x)
        np.testing.assert_array_equal(scull.jit(repeat(all_steps, 16), target=target)(x), expected)
