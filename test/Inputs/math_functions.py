"""The math functions, the bounds that every target keeps, and a way to run them all."""

import math
import tempfile

import numpy as np
from harness import scull_run

# Each function in NumPy, and the most ulps by which it may be off.
FUNCTIONS = {
    "sqrt": (np.sqrt, 0.501),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 1.5),
    "exp": (np.exp, 1.5),
    "expm1": (np.expm1, 2.5),
    "log": (np.log, 1.5),
    "log1p": (np.log1p, 1.5),
    "tanh": (np.tanh, 3),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 3),
    "erf": (np.vectorize(math.erf), 1.5),
    "sin": (np.sin, 2),
    "cos": (np.cos, 2),
    "pow": (np.power, 2.5),
    "tan": (np.tan, 4),
    "asin": (np.arcsin, 3.5),
    "acos": (np.arccos, 3),
    "atan": (np.arctan, 2),
    "atan2": (np.arctan2, 2.5),
    "sinh": (np.sinh, 3.5),
    "cosh": (np.cosh, 3),
    "asinh": (np.arcsinh, 2.5),
    "acosh": (np.arccosh, 3),
    "atanh": (np.arctanh, 2.5),
    # These are exact.
    "ceil": (np.ceil, 0),
    "trunc": (np.trunc, 0),
    "round": (np.rint, 0),
    "fmod": (np.fmod, 0),
}
BINARY = {"pow", "atan2", "fmod"}


def run_functions(element, x, y, *flags):
    tensor = f"tensor<{x.size}x{element}>"
    types = ", ".join([tensor] * len(FUNCTIONS))
    lines = [f"func.func @main(%x: {tensor}, %y: {tensor}) -> ({types}) {{"]
    lines += [f"%{f} = scull.{f} %x{', %y' * (f in BINARY)} : {tensor}" for f in FUNCTIONS]
    lines += [f"return {', '.join('%' + name for name in FUNCTIONS)} : {types}", "}"]
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/x.npy", x)
        np.save(f"{folder}/y.npy", y)
        with open(f"{folder}/main.mlir", "w") as file:
            file.write("\n".join(lines))
        inputs = [f"--input={folder}/{name}.npy" for name in "xy"]
        outputs = [f"--output={folder}/{name}.npy" for name in FUNCTIONS]
        scull_run(file.name, *flags, *inputs, *outputs)
        return {name: np.load(f"{folder}/{name}.npy") for name in FUNCTIONS}
