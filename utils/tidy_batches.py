"""Joins the sources of each CMake target into one file for clang-tidy.

Most of its time on a source goes into MLIR's headers, which a batch reads once.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

# A program has one main, and misc-unused-using-decls sees only the file that it is given.
# Linalg's transforms declare an mlir::Loops, which makes the planner's ambiguous.
STANDS_ALONE = re.compile(
    r"^int main\(|^ *using (?!(\w+)::\1;)[\w:]+;|Linalg/Transforms/Transforms\.h", re.MULTILINE
)


@dataclass
class Batch:
    """`path` includes the `sources`, or is the only one. `database` has its flags."""

    path: str
    database: Path
    sources: list[str]


def make_batches(sources: list[str], build: Path) -> list[Batch]:
    """Each source is in one batch, and the largest batches come first."""
    commands: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        commands.setdefault(entry["file"], entry)

    targets, batches = defaultdict(list), []
    for source in sources:
        text = Path(source).read_text()
        if source in commands and not STANDS_ALONE.search(text):
            flags, target = re.split(r" -o \S*?([^/]+)\.dir/", commands[source]["command"])[:2]
            # A namespace that one source opens could make another's names ambiguous.
            namespaces = frozenset(re.findall(r"^using namespace (.*);", text, re.MULTILINE))
            targets[target, flags, namespaces].append(source)
        else:
            batches.append(Batch(source, build, [source]))

    folder = build / "tidy"
    entries: list[dict[str, str]] = []
    folder.mkdir(exist_ok=True)
    for (target, *_), members in targets.items():
        path = folder / f"{len(entries)}-{target}{Path(members[0]).suffix}"
        path.write_text("".join(f'#include "{member}" // NOLINT\n' for member in members))
        first = commands[members[0]]
        command = first["command"].replace(first["file"], str(path))
        entries.append({"directory": first["directory"], "file": str(path), "command": command})
        batches.append(Batch(str(path), folder, members))
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    return sorted(batches, key=lambda batch: -len(batch.sources))
