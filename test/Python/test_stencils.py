"""Steps that read each other through windows share a sweep, in which each slice has a halo."""

import random

import numpy as np
import pytest

import scull


def make_numbers(shape, dtype=np.float32):
    """Small integers, whose sums are exact."""
    return np.random.default_rng(0).integers(-2, 3, shape).astype(dtype)


def count_kernels(function, *arguments):
    return str(function.explain(*arguments)).count(" tasks\n")


def diffuse(x, steps):
    inner = (slice(1, -1),) * x.ndim
    for _ in range(steps):
        total = x[inner]
        for axis in range(x.ndim):
            for side in slice(None, -2), slice(2, None):
                total = total + x[(*inner[:axis], side, *inner[axis + 1 :])]
        x = total
    return x


@pytest.mark.parametrize(
    ("shape", "steps"), [((300_001,), 9), ((411, 1333), 4), ((90, 70, 101), 2)]
)
def test_steps_share_a_sweep(shape, steps):
    x, step = make_numbers(shape), scull.jit(lambda x: diffuse(x, steps))
    np.testing.assert_array_equal(step(x), diffuse(x, steps))
    assert count_kernels(step, x) == 1


def test_a_step_that_is_returned_stays_a_sweep():
    def both(x):
        early = diffuse(x, 2)
        return early, diffuse(early, 2)

    x, step = make_numbers((400, 700)), scull.jit(both)
    for found, expected in zip(step(x), both(x), strict=True):
        np.testing.assert_array_equal(found, expected)
    assert count_kernels(step, x) == 2


def test_a_slice_never_overwrites_its_neighbours_halo():
    def smooth(xp, x):
        return xp.pad(diffuse(diffuse(x, 2) * 2, 1), 3) + x

    x = make_numbers((400, 700))
    step = scull.jit(lambda x: smooth(scull, x), donate_argnums=0)
    np.testing.assert_array_equal(step(scull.asarray(x.copy())), smooth(np, x))


def draw_program(seed):
    """Each step sums windows of some values before it, with a row, a position or a mask."""
    draw = random.Random(seed)
    shape = draw.choice([(70_001,), (150, 130), (260, 900), (40, 50, 60)])
    dtype = draw.choice([np.float32, np.float32, np.int32, np.float64])

    def program(xp, x, row):
        draw, values = random.Random(seed), [x]
        for _ in range(draw.randint(2, 4)):
            sizes = [size - draw.randint(0, 2) for size in values[-1].shape]
            total = row[: sizes[-1]]
            for source in [values[-1]] * 4 + draw.choices(values, k=2):
                starts = [draw.randint(0, a - b) for a, b in zip(source.shape, sizes, strict=True)]
                total = total + source[tuple(map(slice, starts, np.add(starts, sizes).tolist()))]
            if draw.random() < 0.3:
                total = xp.where(xp.arange(sizes[-1]) % 3 == 0, total, -total)
            values.append(total)
        last = values[-1]
        ends = [last, last.T, last.max(0), last - last.max(-1, keepdims=True), last > 0]
        return draw.choice(ends)

    return program, make_numbers(shape, dtype), make_numbers(shape[-1:], dtype)


@pytest.mark.parametrize("seed", range(12))
def test_random_steps(seed):
    program, *arguments = draw_program(seed)
    found = scull.jit(lambda *xs: program(scull, *xs))(*arguments)
    np.testing.assert_array_equal(found, program(np, *arguments))
