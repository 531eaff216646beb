"""Writes libstep.so and libstep.h: a loss and its gradient, for a batch of any size.

export_step.c calls it.
"""

import numpy as np

import scull

# An array that the function closes over goes into the library.
SCALES = np.array([1, 0.5, 0.25], np.float32)


def loss(w: scull.Traced, x: scull.Traced) -> scull.Traced:
    return scull.mean(scull.tanh((x * SCALES) @ w) ** 2)


def step(w: scull.Traced, x: scull.Traced) -> dict[str, scull.Traced]:
    value, slopes = scull.value_and_grad(loss)(w, x)
    return {"loss": value, "dw": slopes}


if __name__ == "__main__":
    examples = np.zeros(3, np.float32), np.zeros((8, 3), np.float32)
    scull.export(step, "libstep.so", *examples, dynamic_axes={"x": {0: "batch"}})
