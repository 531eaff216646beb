"""Reads TableGen's records, and writes the tables of the pages that are made from them."""

import json
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Record:
    """One TableGen definition, with the others that it can refer to."""

    fields: dict[str, Any]
    others: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.fields.get(name)

    def is_a(self, base: str) -> bool:
        return base in self["!superclasses"]

    def follow(self, reference: dict[str, str]) -> "Record":
        return Record(self.others[reference["def"]], self.others)

    def members(self, name: str) -> list[tuple[str, "Record"]]:
        """The names and constraints in a list such as `(ins Index:$size)`."""
        members = [(label, self.follow(value)) for value, label in self[name]["args"]]
        return [
            (label, member.follow(member["constraint"]) if member.is_a("OpVariable") else member)
            for label, member in members
        ]

    @property
    def position(self) -> tuple[str, int]:
        file, line = self["!locs"][0].rsplit(":", 1)
        return file, int(line)

    @property
    def description(self) -> str:
        return textwrap.dedent(self["description"] or "").strip()


@cache
def llvm_folder(flag: str) -> str:
    config = shutil.which("llvm-config-22") or shutil.which("llvm-config")
    if config is None:
        sys.exit("error: llvm-config-22 is not on the PATH")
    return subprocess.check_output([config, flag], text=True).strip()


def read_records(path: Path, base: str) -> list[Record]:
    """The definitions that derive from `base`, in the order of their source."""
    command = [f"{llvm_folder('--bindir')}/llvm-tblgen", "--dump-json", str(path)]
    command += [f"-I{ROOT / 'include'}", f"-I{llvm_folder('--includedir')}"]
    dump = json.loads(subprocess.check_output(command))
    records = [Record(dump[name], dump) for name in dump["!instanceof"].get(base, [])]
    return sorted(records, key=lambda record: record.position)


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )
