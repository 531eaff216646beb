"""The gradient of each example by `vmap`, clipped and averaged as private training does it."""

from typing import Any

import scull

Array = scull.Traced
Tree = Any
SIZES, BATCH, MOST_NORM = (784, 128, 64, 10), 128, 10.0


def loss(layers: Tree, image: Array, label: Array) -> Array:
    """Of one example."""
    x = image
    for weight, bias in layers[:-1]:
        x = scull.tanh(x @ weight + bias)
    weight, bias = layers[-1]
    return -scull.log_softmax(x @ weight + bias)[label]


def find_clipped_gradient(layers: Tree, image: Array, label: Array) -> tuple[Tree, Array]:
    slopes = scull.grad(loss)(layers, image, label)
    norm = scull.sqrt(sum(scull.sum(each**2) for each in scull.tree_leaves(slopes)))
    return scull.tree_map(lambda each: each / scull.maximum(norm / MOST_NORM, 1), slopes), norm


@scull.jit
def run(layers: Tree, images: Array, labels: Array) -> tuple[Tree, Array]:
    slopes, norms = scull.vmap(find_clipped_gradient, (None, 0, 0))(layers, images, labels)
    return scull.tree_map(lambda each: each.mean(0), slopes), norms


@scull.jit
def prepare() -> tuple[Tree, Array, Array]:
    images, labels, *keys = scull.random.split(scull.random.key(0), len(SIZES) + 1)
    layers = [
        (scull.random.normal(key, (m, n)) * m**-0.5, scull.zeros(n, dtype="float32"))
        for key, m, n in zip(keys, SIZES[:-1], SIZES[1:], strict=True)
    ]
    return (
        layers,
        scull.random.uniform(images, (BATCH, SIZES[0])),
        scull.random.randint(labels, (BATCH,), 0, SIZES[-1]),
    )


if __name__ == "__main__":
    _, norms = run(*prepare())
    print(f"norms from {norms.min():.3f} to {norms.max():.3f}")
    print(f"{(norms > MOST_NORM).sum()} of {BATCH} are clipped")
