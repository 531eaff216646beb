"""Prints the XPU simulator's counters for each graph, as XPU2 / XPU3."""

import argparse
import json
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent


def make_command(tool: str, graph: Path, rows: int, columns: int) -> list[str]:
    text = graph.read_text()
    (signature,) = re.findall(r"@main\((.*?)\)", text)
    shapes = {"matrix": f"{rows}x{columns}", "row": f"{columns}"}
    inputs = [f"--input={shapes[kind]}xf32=0.5" for kind in re.findall(r"!(\w+)", signature)]
    return [tool, str(graph), *re.findall(r"^// Flags: (.*)", text, re.MULTILINE), *inputs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default=str(HERE.parent / "build/bin/scull-run"))
    parser.add_argument("--rows", type=int, default=512)
    parser.add_argument("--columns", type=int, default=1024)
    options = parser.parse_args()
    print("| graph | launches | bytes / least | bytes per transfer | vector share | imbalance |")
    print("|---|--:|--:|--:|--:|--:|")
    for graph in sorted((HERE / "graphs").glob("*.mlir")):
        command = make_command(options.tool, graph, options.rows, options.columns)
        columns = []
        for arch in "xpu2", "xpu3":
            flags = ["--target=xpu-sim", f"--arch={arch}", "--bench=json"]
            counters = json.loads(subprocess.check_output([*command, *flags]))
            columns.append(
                [
                    str(counters["launches"]),
                    f"{counters['dma_bytes'] / counters['bytes_minimum']:.3f}",
                    f"{counters['bytes_per_transfer']:.0f}",
                    f"{counters['vector_share']:.1%}",
                    f"{counters['imbalance']:.2f}",
                ]
            )
        cells = (" / ".join(pair) for pair in zip(*columns, strict=True))
        print(f"| {graph.stem} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
