"""Compares what --explain says of each graph with the memory that running it takes.

The peak is that of the whole process, less that of the same graph on 8 x 8 inputs, which leaves
out the compiler.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
MEBIBYTE = 1 << 20


def make_command(tool: str, graph: Path, rows: int, columns: int) -> list[str]:
    text = graph.read_text()
    (signature,) = re.findall(r"@main\((.*?)\)", text)
    shapes = {"matrix": f"{rows}x{columns}", "row": f"{columns}"}
    inputs = [f"--input={shapes[kind]}xf32=0.5" for kind in re.findall(r"!(\w+)", signature)]
    return [tool, str(graph), *re.findall(r"^// Flags: (.*)", text, re.MULTILINE), *inputs]


def measure_peak_bytes(command: list[str]) -> int:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default=str(HERE.parent / "build/bin/scull-run"))
    parser.add_argument("--size", type=int, default=4096, help="the rows and the columns")
    options = parser.parse_args()
    print("| graph | kernels | least (MiB) | moved / least | temporaries (MiB) | peak (MiB) |")
    print("|---|--:|--:|--:|--:|--:|")
    for graph in sorted((HERE / "graphs").glob("*.mlir")):
        command = make_command(options.tool, graph, options.size, options.size)
        plan = json.loads(subprocess.check_output([*command, "--explain=json"]))
        baseline = measure_peak_bytes(make_command(options.tool, graph, 8, 8))
        peak = measure_peak_bytes(command) - baseline
        least = plan["bytes_minimum"]
        print(
            f"| {graph.stem} | {len(plan['kernels'])} | {least / MEBIBYTE:.1f} "
            f"| {plan['bytes_moved'] / least:.3f} | {plan['temporary_bytes'] / MEBIBYTE:.1f} "
            f"| {peak / MEBIBYTE:.1f} |"
        )


if __name__ == "__main__":
    main()
