"""The gradient of a simulation of 1,000 steps, which stays one loop in the compiled code.

A row of pendulums is coupled by springs. How does the motion of the last depend on each spring?
"""

import scull

Array = scull.Traced
PENDULUMS, STEP = 256, 0.01


def simulate(springs: Array, angles: Array, steps: int) -> Array:
    """The mean square of the last pendulum's angle."""

    def advance(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        angles, speeds = state
        tension = scull.pad(springs * scull.diff(angles), 1)
        speeds += STEP * (scull.diff(tension) - scull.sin(angles) - 0.1 * speeds)
        angles += STEP * speeds
        return (angles, speeds), angles[-1]

    _, path = scull.scan(advance, (angles, scull.zeros_like(angles)), length=steps)
    return scull.mean(path**2)


@scull.jit(static_argnames="steps")
def run(springs: Array, angles: Array, steps: int = 1000) -> tuple[Array, Array]:
    return scull.value_and_grad(simulate)(springs, angles, steps)


@scull.jit
def prepare() -> tuple[Array, Array]:
    first, second = scull.random.split(scull.random.key(0))
    springs = scull.random.uniform(first, (PENDULUMS - 1,), minval=5, maxval=15)
    return springs, scull.random.normal(second, (PENDULUMS,)) / 2


if __name__ == "__main__":
    value, slopes = run(*prepare())
    print(f"mean square {value:.5f}, and its slopes in the last springs: {slopes[-3:]}")
