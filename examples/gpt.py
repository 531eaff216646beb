"""Trains a small GPT with Adam, to continue a text byte by byte. A whole step is one call."""

import math
from typing import Any

import numpy as np

import scull

Array = scull.Traced
Tree = Any
VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS, BATCH = 256, 64, 128, 4, 2, 8
TEXT = np.frombuffer(b"Row, row, row your boat, gently down the stream. " * 40, np.uint8)


def initialize(key: Array) -> Tree:
    keys = iter(scull.random.split(key, 2 + 4 * LAYERS))

    def draw(*shape: int) -> Array:
        return scull.random.normal(next(keys), shape) * 0.02

    def make_block() -> Tree:
        return {
            "gains": [scull.ones(WIDTH, dtype="float32") for _ in range(2)],
            "qkv": draw(WIDTH, 3 * WIDTH),
            "mix": draw(WIDTH, WIDTH),
            "up": draw(WIDTH, 4 * WIDTH),
            "down": draw(4 * WIDTH, WIDTH),
        }

    return {
        "bytes": draw(VOCABULARY, WIDTH),
        "positions": draw(CONTEXT, WIDTH),
        "blocks": [make_block() for _ in range(LAYERS)],
    }


def attend(block: dict[str, Array], x: Array) -> Array:
    q, k, v = (y.reshape(CONTEXT, HEADS, -1) for y in scull.split(x @ block["qkv"], 3, axis=-1))
    scores = scull.einsum("ihd,jhd->hij", q, k) / math.sqrt(WIDTH // HEADS)
    is_earlier = scull.tril(scull.ones((CONTEXT, CONTEXT), dtype=bool))
    weights = scull.softmax(scull.where(is_earlier, scores, -scull.inf))
    return scull.einsum("hij,jhd->ihd", weights, v).reshape(CONTEXT, WIDTH) @ block["mix"]


def predict(model: Tree, ids: Array) -> Array:
    """For one sequence, the logits of the byte after each of its bytes."""
    x = model["bytes"][ids] + model["positions"]
    for block in model["blocks"]:
        x += attend(block, scull.layer_norm(x) * block["gains"][0])
        x += scull.gelu((scull.layer_norm(x) * block["gains"][1]) @ block["up"]) @ block["down"]
    return scull.matmul(scull.layer_norm(x), model["bytes"].T)


def loss(model: Tree, rows: Array) -> Array:
    logits = scull.vmap(predict, in_axes=(None, 0))(model, rows[:, :-1])
    return scull.cross_entropy(logits, rows[:, 1:])


def train(state: Tree, text: Array) -> tuple[Tree, Array]:
    model, means, squares, count = state
    key = scull.random.fold_in(scull.random.key(1), count)
    starts = scull.random.randint(key, (BATCH, 1), 0, len(text) - CONTEXT)
    value, slopes = scull.value_and_grad(loss)(model, text[starts + scull.arange(CONTEXT + 1)])

    count += 1
    steps = count.astype("float32")
    rate = 2e-3 * scull.sqrt(1 - 0.99**steps) / (1 - 0.9**steps)
    means = scull.tree_map(lambda m, g: 0.9 * m + 0.1 * g, means, slopes)
    squares = scull.tree_map(lambda v, g: 0.99 * v + 0.01 * g * g, squares, slopes)
    model = scull.tree_map(
        lambda w, m, v: w - rate * m / (scull.sqrt(v) + 1e-6), model, means, squares
    )
    return (model, means, squares, count), value


@scull.jit
def prepare() -> tuple[Tree, Array]:
    model = initialize(scull.random.key(0))
    means, squares = (scull.tree_map(scull.zeros_like, model) for _ in range(2))
    return (model, means, squares, scull.zeros((), dtype="int32")), scull.asarray(TEXT, "int32")


run = scull.jit(train)

if __name__ == "__main__":
    state, text = prepare()
    for step in range(101):
        state, value = run(state, text)
        if step % 20 == 0:
            print(f"step {step}: loss {value:.4f}")
