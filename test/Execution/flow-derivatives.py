# Derivatives through branches and counted loops, by carried, captured and stacked values.
# RUN: %python %s

import numpy as np
from flow_programs import PROGRAM, counted, differentiate, expect, nested
from harness import expect_failure

random = np.random.default_rng(0)


def find_slopes(rows, w):
    return [differentiate(lambda *each: nested(*each)[0], [rows, w], index) for index in (0, 1)]


for steps in (0, 5):
    rows, w, zeros = random.normal(size=(steps, 3)), random.normal(size=3), np.zeros(3)
    expect(
        "nested", [rows, w, zeros], [*nested(rows, w), *find_slopes(rows, w), zeros], "--grad=0,1,2"
    )
assert len({row.sum() > 0 for row in rows}) == 2

# A jvp of a gradient is three backward passes. Central differences are good to about step^2.
along, step = random.normal(size=3), 1e-6
ahead, behind = find_slopes(rows, w + step * along), find_slopes(rows, w - step * along)
curvature = [(high - low) / (2 * step) for high, low in zip(ahead, behind, strict=True)]
expect("nested_curvature", [rows, w, zeros, along], curvature, tolerance=1e-6, variants=[[]])

rows = random.normal(size=(6, 2))
slopes = differentiate(lambda each: counted(each)[0], [rows], 0)
expect("counted", [rows], [*counted(rows), slopes], "--grad=0")

inputs = ["--input=1xf64=1", "--input=f64=9"]
expect_failure("cannot differentiate 'scf.while'", PROGRAM, "--entry=doubling", "--grad=0", *inputs)
