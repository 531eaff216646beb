# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""--profile: its table, its trace and what it refuses."""

import json
import os
import re
import subprocess
from pathlib import Path

from harness import expect_failure

NAME = 'a"b\\c</script>\x1b[2J\n'
ESCAPED = "".join(f"\\{byte:02X}" for byte in NAME.encode())
Path("x.mlir").write_text(f"""
    !t = tensor<64x64xf32>
    func.func @main(%x: !t, %w: !t {{scull.fixed}}) -> !t {{
      %e = scull.exp %w : !t loc("onnx.Exp"("prepared"))
      %y = scull.matmul %x, %e : (!t, !t) -> !t loc("onnx.MatMul"("{ESCAPED}"))
      %z = scull.cumsum %y axis = 0 : !t loc("onnx.CumSum"("scan"))
      return %z : !t
    }}""")


def run(*flags):
    return subprocess.check_output(["scull-run", "x.mlir", "--random", *flags], text=True)


plan = json.loads(run("--explain=json"))["kernels"]
timed = [number for number, kernel in enumerate(plan) if not kernel["once"]]
assert 2 <= len(timed) < len(plan), plan

# The code without marks is in the cache by now, and gives the same results.
plain, text = run(), run("--profile=trace.json")
assert text.startswith(plain), text
heading, *rows, summary = text[len(plain) :].splitlines()
assert heading.split() == ["kernel", "time", "share", "GFLOP/s", "GB/s", "runs", "sources"]
assert re.fullmatch(rf"profile: .* in {len(timed)} kernels, .* medians of \d+ calls .*", summary)
rows = [row.split(maxsplit=7) for row in rows]
assert sorted(int(row[0]) for row in rows) == timed, rows
assert abs(sum(float(row[3].rstrip("%")) for row in rows) - 100) < 0.5, rows
for number, _, _, _, flops, _, runs, sources in rows:
    kernel = plan[int(number)]
    assert (flops != "-") == (kernel["flops"] > 0) and runs == "1"
    assert sources == ", ".join(kernel["sources"])
assert 'a"b\\c</script>\\x1B[2J\\x0A onnx.MatMul' in text and "\x1b" not in text

call, *spans = json.loads(Path("trace.json").read_text())["traceEvents"]
assert [span["args"]["kernel"] for span in spans] == timed
end = 0
for span in spans:
    assert span["ph"] == "X" and span["args"]["sources"] == plan[span["args"]["kernel"]]["sources"]
    assert span["ts"] >= end - 0.002
    end = span["ts"] + span["dur"]
assert end <= call["dur"] + 0.002

assert "median_seconds" in json.loads(run("--bench=json", "--profile=other.JSON"))
assert json.loads(Path("other.JSON").read_text())["traceEvents"]
assert "rt.mark" not in run("--compile-to=kernels")

subprocess.run(["scull-compile", "x.mlir", "-o", "libx.so"], check=True)
Path("buffers.mlir").write_text(run("--compile-to=buffers"))
before = sorted(os.listdir())
for message, *words in [
    ("'libx.so' is already compiled", "libx.so"),
    ("only IR up to the plan stage can be profiled", "buffers.mlir"),
    ("only code for the CPU can be profiled, and the target is cuda", "x.mlir", "--target=cuda"),
    ("the target is xpu-sim", "x.mlir", "--target=xpu-sim"),
    ("--profile needs a target that compiles", "x.mlir", "--target=reference"),
    ("--profile needs a run", "x.mlir", "--explain"),
    ("--size-generic excludes --profile", "x.mlir", "--size-generic"),
    ("--bisect prints only its own report", "x.mlir", "--bisect"),
]:
    expect_failure(message, *words, "--random", "--profile=refused.json")
expect_failure("--profile needs a file", "x.mlir", "--random", "--profile", "--bench=json")
expect_failure("ends in .json, not 'json'", "x.mlir", "--random", "--profile=json")
expect_failure("cannot write 'no/x.json'", "x.mlir", "--random", "--profile=no/x.json")
assert sorted(os.listdir()) == before
