# RUN: %python %s
"""l1_norm, huber_loss and their gradients, in each float type."""

import numpy as np
from harness import FLOATS, Program

for element in FLOATS:
    program = Program()
    for shape, delta in ((), 1.0), ((0, 3), 2.0), ((5,), 0.0), ((37, 1), 0.5), ((11, 3, 131), 4.0):
        x, y = program.input(shape, element), program.input(shape, element)
        one = program.input((1,) * len(shape), element)
        program.check("l1_norm", [x], np.abs(x.data).sum())
        program.check("l1_norm_grad", [x, one], np.sign(x.data) * one.data.item())

        residual = y.data - x.data
        inner = np.minimum(np.abs(residual), delta)
        loss = inner**2 / 2 + delta * (np.abs(residual) - inner)
        program.check("huber_loss", [x, y], loss, residual, delta=delta)
        dy = y.data * np.clip(x.data, -delta, delta)
        program.check("huber_loss_grad", [x, y], -dy, dy, delta=delta)
    for used in 0, 1:
        x, y = program.input((41,), element), program.input((41,), element)
        dy = y.data * np.clip(x.data, -3, 3)
        program.keep(program.op("huber_loss_grad", [x, y], -dy, dy, delta=3.0)[used])
    x = program.given(program.input((523, 401), element).data / 64, element)
    program.check("l1_norm", [x], np.abs(x.data).sum())
    program.run()
