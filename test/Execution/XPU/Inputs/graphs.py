"""The graphs of the benchmarks, with their gradients."""

import re
from pathlib import Path

GRAPHS = Path(__file__).resolve().parents[4] / "benchmarks/graphs"


def describe(name, rows, columns):
    """The file and flags of a graph, and the type of each of its arguments."""
    path = GRAPHS / f"{name}.mlir"
    text = path.read_text()
    types = {"matrix": f"{rows}x{columns}xf32", "row": f"{columns}xf32"}
    aliases = re.findall(r"!(\w+)", re.search(r"@main\((.*?)\)", text)[1])
    return [path, *re.findall(r"// Flags: (\S+)", text)], [types[alias] for alias in aliases]
