"""Ten rounds of k-means in one call."""

import scull

Array = scull.Traced
POINTS, FEATURES, CLUSTERS, ROUNDS = 50_000, 16, 32, 10


def improve(centres: Array, points: Array) -> Array:
    distances = scull.sum((points[:, None, :] - centres) ** 2, axis=-1)
    nearest = scull.argmin(distances, axis=1)
    sums = scull.zeros_like(centres).at[nearest].add(points)
    counts = scull.zeros(len(centres), dtype=points.dtype).at[nearest].add(1)
    return scull.where(counts[:, None] > 0, sums / counts[:, None], centres)


@scull.jit
def run(centres: Array, points: Array) -> Array:
    return scull.fori_loop(0, ROUNDS, lambda _, centres: improve(centres, points), centres)


@scull.jit
def prepare() -> tuple[Array, Array]:
    keys = scull.random.split(scull.random.key(0), 4)
    true = scull.random.normal(keys[0], (CLUSTERS, FEATURES)) * 4
    members = scull.random.randint(keys[1], (POINTS,), 0, CLUSTERS)
    points = true[members] + scull.random.normal(keys[2], (POINTS, FEATURES))
    return true + scull.random.normal(keys[3], true.shape), points


if __name__ == "__main__":
    start, points = prepare()
    print(f"the centres have moved by {abs(run(start, points) - start).mean():.3f}")
