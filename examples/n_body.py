"""One step of stars that attract each other. The table of all pairs is never stored."""

import scull

Array = scull.Traced
STARS, STEP, SOFTENING = 2048, 0.01, 0.01


@scull.jit
def run(places: Array, speeds: Array, masses: Array) -> tuple[Array, Array]:
    offsets = places[None, :, :] - places[:, None, :]
    squares = scull.sum(offsets**2, axis=-1) + SOFTENING
    pulls = masses / (squares * scull.sqrt(squares))
    speeds += STEP * scull.sum(offsets * pulls[:, :, None], axis=1)
    return places + STEP * speeds, speeds


@scull.jit
def prepare() -> tuple[Array, Array, Array]:
    keys = scull.random.split(scull.random.key(0), 3)
    places, speeds = (scull.random.normal(key, (STARS, 3)) for key in keys[:2])
    return places, speeds, scull.random.uniform(keys[2], (STARS,)) / STARS


if __name__ == "__main__":
    places, speeds, masses = prepare()
    for _ in range(100):
        places, speeds = run(places, speeds, masses)
    print(f"momentum {masses @ speeds}")
