# Recurrent layers and their gradients, against a step at a time in NumPy.
# RUN: %python %s

import tempfile
from pathlib import Path

import numpy as np
from flow_programs import differentiate
from harness import Program, expect_failure, run_everywhere

FUNCTIONS = {
    "sigmoid": lambda x, a, b: 1 / (1 + np.exp(-x)),
    "tanh": lambda x, a, b: np.tanh(x),
    "relu": lambda x, a, b: np.maximum(x, 0),
    "softsign": lambda x, a, b: x / (1 + abs(x)),
    "softplus": lambda x, a, b: np.log1p(np.exp(x)),
    "hardsigmoid": lambda x, a, b: np.clip(a * x + b, 0, 1),
    "leaky_relu": lambda x, a, b: np.where(x < 0, a * x, x),
    "thresholded_relu": lambda x, a, b: np.where(x > a, x, 0),
    "elu": lambda x, a, b: np.where(x < 0, a * np.expm1(x), x),
    "affine": lambda x, a, b: a * x + b,
    "scaled_tanh": lambda x, a, b: a * np.tanh(b * x),
}
DEFAULTS = {"RNN": "tanh", "GRU": "sigmoid,tanh", "LSTM": "sigmoid,tanh,tanh"}
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
OPTIONAL = ["bias_ih", "bias_hh", "initial_h", "initial_c", "lengths", "peephole", "projection"]


def recur(x, w, u, given, mode, reverse=False, clip=0, **settings):
    """Runs each sequence apart, and only as far as its length."""
    names = settings.get("activations", DEFAULTS[mode]).split(",")
    alphas, betas = (settings.get(key, [0] * 3) for key in ("alphas", "betas"))

    def activate(which, value):
        bounded = np.clip(value, -clip, clip) if clip and which < 2 else value
        return FUNCTIONS[names[which]](bounded, alphas[which], betas[which])

    steps, batch, _ = x.shape
    hidden = len(w) // GATES[mode]
    out = np.zeros((steps, batch, u.shape[1]), x.dtype)
    hs = given.get("initial_h", np.zeros(out.shape[1:])).astype(x.dtype)
    cs = given.get("initial_c", np.zeros((batch, hidden))).astype(x.dtype)
    bias_hh = given.get("bias_hh", np.zeros(len(w)))
    peephole = given.get("peephole", np.zeros((3, 1)))
    for row, length in enumerate(given.get("lengths", [steps] * batch)):
        h, c = hs[row], cs[row]
        for step in range(length)[:: -1 if reverse else 1]:
            a = (w @ x[step, row] + given.get("bias_ih", 0)).reshape(-1, hidden)
            b = (u @ h + bias_hh).reshape(-1, hidden)
            if mode == "RNN":
                h = activate(0, a[0] + b[0])
            elif mode == "GRU":
                r, z = activate(0, a[:2] + b[:2])
                first = u[2 * hidden :] @ (r * h) + bias_hh[2 * hidden :]
                kept = first if settings.get("reset_first") else r * b[2]
                h = (1 - z) * activate(1, a[2] + kept) + z * h
            else:
                i, f = activate(0, a[:2] + b[:2] + peephole[:2] * c)
                c = (1 - i if settings.get("couple_gates") else f) * c
                c = c + i * activate(1, a[2] + b[2])
                h = activate(0, a[3] + b[3] + peephole[2] * c) * activate(2, c)
                h = h @ given.get("projection", np.eye(hidden))
            out[step, row] = h
        hs[row], cs[row] = h, c
    return out, hs, cs if mode == "LSTM" else hs


def add_layer(program, element, mode, optional=(), steps=4, lengths=(4, 0, 2), **settings):
    hidden, outputs = 5, 2 if "projection" in optional else 5
    rows = GATES[mode] * hidden

    def make(*shape):
        return program.given(program.random.integers(-8, 9, shape) / 16, element)

    x, w, u = make(steps, 3, 6), make(rows, 6), make(rows, outputs)
    shapes = [(rows,), (rows,), (3, outputs), (3, hidden), None, (3, hidden), (hidden, outputs)]
    given = {
        name: make(*shape) if shape else program.given(lengths, "i32")
        for name, shape in zip(OPTIONAL, shapes, strict=True)
        if name in optional
    }
    data = {name: value.data for name, value in given.items()}
    expected = recur(x.data, w.data, u.data, data, mode, **settings)
    if "activations" in settings:
        settings["activations"] = f'"{settings["activations"]}"'
    operands = [x, w, u, [given.get(name) for name in OPTIONAL]]
    for result in program.op("rnn", operands, *expected, mode=mode, **settings):
        program.keep(result, roundings=64, scale=1 + abs(result.data))


def add_modes(program, element):
    add_layer(program, element, "RNN")
    add_layer(program, element, "GRU", OPTIONAL[:3], reverse=True)
    add_layer(program, element, "LSTM", OPTIONAL, reverse=True)


run_everywhere(add_modes, ["f16", "f32"])

program = Program()
add_layer(program, "f64", "LSTM", OPTIONAL[2:4], steps=0)
add_layer(program, "f64", "GRU", ["bias_hh", "lengths"], reset_first=True, clip=0.5)
NUMBERS = {"alphas": [0.3, 0.1, 0.7], "betas": [0.4, 0.2, 0.6]}
for names in ("hardsigmoid,thresholded_relu,scaled_tanh", "softsign,elu,affine"):
    add_layer(program, "f64", "LSTM", activations=names, couple_gates=True, clip=0.75, **NUMBERS)
add_layer(program, "f64", "LSTM", activations="softplus,leaky_relu,relu", **NUMBERS)
program.run()

# The gradients of an LSTM, by its input and by all of its weights and states.
program = Program()
add_layer(program, "f64", "LSTM", OPTIONAL, reverse=True)
results = [value for value, _ in program.results]
weights = [program.input(value.data.shape, "f64") for value in results]
floats = [value for value in program.arguments[:-3] if value.element == "f64"]


def weigh(x, w, u, *others):
    given = dict(zip((name for name in OPTIONAL if name != "lengths"), others, strict=True))
    outputs = recur(x, w, u, given | {"lengths": (4, 0, 2)}, "LSTM", reverse=True)
    return sum((out * weight.data).sum() for out, weight in zip(outputs, weights, strict=True))


slopes = [differentiate(weigh, [each.data for each in floats], at) for at in range(len(floats))]
for gradient in program.vjp(results, weights, *slopes):
    program.keep(gradient, roundings=256, scale=1 + abs(gradient.data).max())
program.run()

program = Program()
add_layer(program, "f32", "RNN", ["lengths"], lengths=(1, -2, 3))
with tempfile.TemporaryDirectory() as folder:
    expect_failure("rnn: a length of -2 is out of range for 4 steps", *program.write(Path(folder)))
