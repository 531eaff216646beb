"""Trains a robust sparse regression on scikit-learn's diabetes data.

The Huber loss limits the pull of outliers, an L1 penalty drives weak features towards 0, and a
max-norm constraint bounds the weights. One step, gradients and update included, is one compiled
function. This needs scikit-learn.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import load_diabetes

import scull

DELTA = 1.0
PENALTY = 0.02
MAX_NORM = 0.45
STEPS = 200


def load_data() -> tuple[Any, Any, list[str]]:
    """Returns the standardised features and targets, and the features' names."""
    data = load_diabetes()
    x, y = (((a - a.mean(0)) / a.std(0)).astype(np.float32) for a in (data.data, data.target))
    return x, y, data.feature_names


def learning_rate(step: int) -> float:
    return 0.3 / (1 + step / 20)


def loss(w: Any, b: Any, x: Any, y: Any) -> Any:
    prediction = scull.sum(x * w, axis=1) + b
    return scull.mean(scull.huber_loss(prediction, y, delta=DELTA)) + PENALTY * scull.l1_norm(w)


@scull.jit
def update(w: Any, b: Any, x: Any, y: Any, rate: float) -> tuple[Any, Any, Any]:
    """Takes one step. The rate is a run-time value, so changing it compiles nothing."""
    value, (dw, db) = scull.value_and_grad(loss, argnums=(0, 1))(w, b, x, y)
    return value, scull.renorm(w - rate * dw, p=2, axis=0, max_norm=MAX_NORM), b - rate * db


def train(x: Any, y: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Yields the loss before each step, and the weights and bias after it."""
    # One row, since the constraint applies to each sub-tensor along an axis.
    w, b = np.zeros((1, x.shape[1]), x.dtype), np.zeros((), x.dtype)
    for step in range(STEPS):
        value, w, b = update(w, b, x, y, learning_rate(step))
        yield value, w, b


def main() -> None:
    x, y, names = load_data()
    history = list(train(x, y))
    for step in (0, 1, 10, STEPS - 1):
        print(f"step {step:3}: loss {float(history[step][0]):.4f}")
    w = history[-1][1][0]
    print(f"norm {np.linalg.norm(w):.3f}, of at most {MAX_NORM}")
    for name, weight in zip(names, w, strict=True):
        print(f"{name:>4} {weight:+.3f}")


if __name__ == "__main__":
    main()
