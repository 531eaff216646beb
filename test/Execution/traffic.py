# RUN: %python %s %root
"""Whole steps touch each large tensor once, and --explain tells the truth about their memory."""

import json
import re
import sys
from pathlib import Path

from harness import scull_run

root = Path(sys.argv[1])


def inputs(shapes, values):
    return [f"--input={'x'.join(map(str, shape))}xf32={values}" for shape in shapes]


def check(command, large, small):
    plan = json.loads(scull_run(*command, *inputs(large, 1), "--explain=json"))
    assert plan["bytes_moved"] <= 1.05 * plan["bytes_minimum"], (command, plan)
    assert plan["temporary_bytes"] < 0.05 * plan["bytes_minimum"], (command, plan)

    lowered = scull_run(*command, *inputs(large, 1), "--compile-to=kernels")
    assert "rt.launch" in lowered and "alloc" not in lowered.replace(str(root), ""), command
    arenas = [
        int(re.search(rf"{size} = arith.constant (\d+)", lowered)[1])
        for size in re.findall(r"rt.arena (%\w+)", lowered)
    ]
    assert len(arenas) <= 1 and sum(arenas) == plan["temporary_bytes"], (command, arenas, plan)

    assert "check: passed" in scull_run(*command, *inputs(small, "random"), "--check")


benchmarks = sorted(root.glob("benchmarks/graphs/*.mlir"))
assert len(benchmarks) >= 8
for path in benchmarks:
    text = path.read_text()
    flags = "".join(re.findall(r"// Flags:(.*)", text)).split()
    kinds = re.findall(r"!(\w+)", re.search(r"@main\((.*?)\)", text, re.DOTALL)[1])
    large, small = (
        [{"matrix": shape, "row": shape[1:]}[kind] for kind in kinds]
        for shape in [(4096, 4096), (67, 131)]
    )
    check([path, *flags], large, small)

graphs, square = root / "test/Inputs/graphs.mlir", (4096, 4096)
check([graphs, "--entry=adam"], [square] * 4, [(67, 131)] * 4)
check([graphs, "--entry=transposed_loss", "--grad=0,1"], [square] * 2, [(131, 67), (67, 131)])
check([graphs, "--entry=gated"], [square], [(3, 4096)])
check([graphs, "--entry=reshaped_norm"], [square, (4096,)], [(3, 4096), (4096,)])
check([graphs, "--entry=gated_loss", "--grad=0"], [square, (4096, 2048)], [(9, 4096), (9, 2048)])
check([graphs, "--entry=transposed_norm"], [square], [(1031, 131)])

shares = [graphs, "--entry=column_shares", *inputs([square], 1), "--explain=json"]
plan = json.loads(scull_run(*shares))
assert plan["temporary_bytes"] < 0.05 * plan["bytes_minimum"], plan
