# RUN: %python %s
"""The benchmarks give right numbers, and use the device well at their medium size."""

import json
import re

from harness import scull_run
from Inputs.graphs import GRAPHS, describe

names = sorted(path.stem for path in GRAPHS.glob("*.mlir"))
assert len(names) == 8, names
for name in names:
    command, types = describe(name, 512, 1024)
    command += [f"--input={type}=random" for type in types]
    output = scull_run(*command, "--target=xpu-sim", "--arch=xpu2", "--check", "--bench=json")
    counters = json.loads(re.search(r"\{.*\}", output)[0])
    assert counters["bytes_minimum"] <= counters["dma_bytes"], (name, counters)
    assert counters["dma_bytes"] <= 1.1 * counters["bytes_minimum"], (name, counters)
    assert counters["bytes_per_transfer"] >= 512, (name, counters)
    assert counters["vector_share"] >= 0.9, (name, counters)
    assert counters["imbalance"] <= 1.25, (name, counters)
