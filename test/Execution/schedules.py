# A schedule changes how a sweep is cut, and --check still passes. --explain
# reports each number that was asked for.
# RUN: %python %s %t cpu
# RUN: %if opencl %{ %python %s %t opencl %}
# RUN: %python %s %t xpu-sim

import json
import subprocess
import sys
from pathlib import Path

folder, target = Path(sys.argv[1]), sys.argv[2]
folder.mkdir(parents=True, exist_ok=True)

# SCHEDULE stands for the attribute.
PROGRAMS = {
    # [70, 300], whole along 1, with sums in both directions.
    "rows": """
func.func @main(%x: tensor<70x300xf32>) -> (tensor<70x300xf32>, tensor<300xf32>) {
  %y = scull.softmax %x SCHEDULE : tensor<70x300xf32>
  %c = scull.reduce_sum %y axes = [0] : (tensor<70x300xf32>) -> tensor<300xf32>
  return %y, %c : tensor<70x300xf32>, tensor<300xf32>
}""",
    "open rows": """
func.func @main(%x: tensor<?x300xf32>) -> tensor<?x300xf32> {
  %y = scull.softmax %x SCHEDULE : tensor<?x300xf32>
  return %y : tensor<?x300xf32>
}""",
    "sums": """
func.func @main(%x: tensor<70x300xf32>) -> (tensor<70xf32>, tensor<300xf32>) {
  %e = scull.exp %x SCHEDULE : tensor<70x300xf32>
  %r = scull.reduce_max %e axes = [1] : (tensor<70x300xf32>) -> tensor<70xf32>
  %c = scull.reduce_sum %e axes = [0] : (tensor<70x300xf32>) -> tensor<300xf32>
  return %r, %c : tensor<70xf32>, tensor<300xf32>
}""",
    "transpose": """
func.func @main(%x: tensor<70x90xf32>, %y: tensor<90x70xf32>) -> tensor<90x70xf32> {
  %t = scull.transpose %x perm = [1, 0] : (tensor<70x90xf32>) -> tensor<90x70xf32>
  %z = scull.add %t, %y SCHEDULE : tensor<90x70xf32>
  return %z : tensor<90x70xf32>
}""",
    # [45, 150, 100], whole along 2. The weight is packed where the cut allows.
    "product": """
func.func @main(%x: tensor<45x150xf32>, %w: tensor<150x100xf32> {scull.fixed})
    -> tensor<45x100xf32> {
  %y = scull.matmul %x, %w SCHEDULE
      : (tensor<45x150xf32>, tensor<150x100xf32>) -> tensor<45x100xf32>
  %z = scull.tanh %y : tensor<45x100xf32>
  return %z : tensor<45x100xf32>
}""",
}

CASES = {
    "cpu": [
        ("rows", {"tile": [7, 300], "slice": [3, 300]}),
        ("rows", {"registers": [3, 2], "lanes": 4}),
        ("open rows", {"tile": [7, 300], "slice": [3, 300]}),
        ("sums", {"tile": [7, 33], "slice": [3, 7]}),
        ("sums", {"slice": [7, 100], "registers": [7, 1]}),
        ("transpose", {"tile": [33, 37], "registers": [3, 2]}),
        ("transpose", {"tile": [3, 7], "lanes": 2}),
        ("product", {"tile": [7, 150, 37], "registers": [3, 2]}),
        ("product", {"registers": [3, 3]}),
        ("product", {"slice": [7, 150, 3]}),
    ],
    "opencl": [
        ("rows", {"tile": [3, 300]}),
        ("rows", {"tile": [6, 300], "registers": [3, 7]}),
        ("open rows", {"slice": [3, 300]}),
        ("sums", {"tile": [7, 48], "registers": [7, 3]}),
        ("transpose", {"tile": [3, 7]}),
        ("product", {"tile": [24, 150, 56], "registers": [3, 1, 7]}),
        ("product", {"tile": [64, 150, 64]}),
    ],
    "xpu-sim": [
        ("rows", {"tile": [3, 37]}),
        ("rows", {"slice": [7, 300]}),
        ("open rows", {"slice": [3, 300]}),
        ("sums", {"tile": [7, 33]}),
        ("transpose", {"tile": [3, 7]}),
    ],
}


def run(path, *flags):
    command = ["scull-run", path, f"--target={target}", *flags]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


for number, (name, schedule) in enumerate(CASES[target]):
    print(name, schedule, flush=True)
    fields = ", ".join(f"{key} = {value}" for key, value in schedule.items())
    path = folder / f"{target}-{number}.mlir"
    path.write_text(PROGRAMS[name].replace("SCHEDULE", f"{{scull.schedule = {{{fields}}}}}"))
    shape = ["--input=70x300xf32=random"] if name == "open rows" else []
    generic = ["--size-generic"] if shape else []
    assert "check: passed" in run(path, "--random", "--check", *shape, *generic)

    (kernel,) = json.loads(run(path, "--explain=json", *shape))["kernels"]
    assert sorted(kernel["scheduled"]) == sorted(schedule), kernel
    used = kernel["registers"][0]
    actual = kernel | {"registers": used["tile"], "lanes": used["lanes"]}
    assert all(actual[key] == value for key, value in schedule.items()), kernel
