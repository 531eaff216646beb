"""Work that takes each path of a device's products, line ops and weights. Run with a target."""

import sys

import numpy as np

import scull

TARGET = sys.argv[1]
random = np.random.default_rng(0)


def normal(*shape):
    return random.normal(size=shape).astype(np.float32)


def integers(*shape):
    """Their sums are exact, in any order."""
    return random.integers(-3, 4, shape).astype(np.float32)


def compare(function, *arguments, share=0.0):
    """With the CPU, to within a share of the largest element of each result."""
    found, wanted = (scull.jit(function, target=each)(*arguments) for each in (TARGET, "cpu"))
    for x, y in zip(found, wanted, strict=True):
        np.testing.assert_allclose(x, y, rtol=0, atol=share * np.abs(y).max(), strict=True)


def products():
    # Few tiles of many terms, a row, edges in every dimension, and the largest tile.
    for rows, terms, columns in (5, 20001, 7), (1, 300, 130), (67, 33, 70), (2048, 3, 1024):
        x, w, bias = integers(rows, terms), integers(terms, columns), integers(columns)
        compare(lambda x, w, b: [y := scull.maximum(x @ w + b, 0), y.sum(0)], x, w, bias)
    compare(lambda x: [x @ x.T, x.T @ x], integers(45, 37))


def lines():
    long, tall = integers(300_001), integers(3, 700, 5)
    compare(lambda x, y: [scull.cumsum(x, 0), scull.cumsum(y, 1)], long, tall)
    compare(lambda x, y: [scull.argsort(x), *scull.top_k(y, 40, axis=1)], long[:5001], tall)
    # A part of this line overflows, though no running sum does.
    huge = np.zeros(200, np.float32)
    huge[[0, 64, 65, 150]] = -3e38, 3e38, 3e38, -3e38
    compare(lambda x: [scull.cumsum(x, 0)], huge)
    places = random.integers(0, 50, 700)
    compare(
        lambda x, at, y: [x.at[:, at].add(y), x.at[:, at].set(y)], integers(3, 50, 5), places, tall
    )


def weights():
    w, scale = integers(40, 64), integers(64)
    layer = scull.jit(lambda x: x @ (w * scale) + scale, TARGET, freeze=True)
    for _ in range(3):
        x = integers(9, 40)
        np.testing.assert_array_equal(layer(x), x @ (w * scale) + scale)


def donation():
    def update(w, top, cache, x, at):
        return w - x.T @ x, top + x.max(1), cache.at[at].set(x[:, 0])

    arguments = [integers(70, 70), integers(33), integers(9, 33), integers(33, 70), 4]
    wanted = scull.jit(update)(*arguments)
    found = scull.jit(update, TARGET, donate_argnums=(0, 1, 2))(*arguments)
    for x, y in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(x, y)
    assert all(map(np.shares_memory, found, arguments))


def train(loss, parameters, *batch):
    def step(parameters, *batch):
        value, gradients = scull.value_and_grad(loss)(parameters, *batch)
        return [value, *gradients]

    compare(step, parameters, *batch, share=2e-5)


def transformer():
    def loss(parameters, tokens):
        table, qkv, out, up, down = parameters
        x = table[tokens]
        heads = (scull.layer_norm(x) @ qkv).reshape(2, 12, 3, 4, 8).transpose(2, 0, 3, 1, 4)
        shares = scull.softmax(heads[0] @ heads[1].transpose(0, 1, 3, 2) * 8**-0.5, -1)
        x = x + (shares @ heads[2]).transpose(0, 2, 1, 3).reshape(2, 12, 32) @ out
        x = x + scull.gelu(scull.layer_norm(x) @ up) @ down
        return scull.cross_entropy((x @ table.T).reshape(24, 50), tokens.reshape(24))

    shapes = (50, 32), (32, 96), (32, 32), (32, 64), (64, 32)
    train(loss, [0.2 * normal(*shape) for shape in shapes], random.integers(0, 50, (2, 12)))


def network():
    def loss(parameters, images, labels):
        first, depthwise, last, head = parameters
        x = scull.max_pool(scull.tanh(scull.conv(images, first, padding=1)), 2)
        x = scull.conv(scull.conv(x, depthwise, padding=1, groups=8), last, stride=2)
        return scull.cross_entropy(scull.gelu(x).mean((2, 3)) @ head, labels)

    shapes = (8, 3, 3, 3), (8, 1, 3, 3), (16, 8, 3, 3), (16, 10)
    images, labels = normal(4, 3, 14, 14), random.integers(0, 10, 4)
    train(loss, [0.3 * normal(*shape) for shape in shapes], images, labels)


for name in sys.argv[2:]:
    globals()[name]()
