"""The names that bytecode uses."""

import contextlib
import dis
import functools
import importlib.util
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any

_NAMED, _FREE = frozenset(dis.hasname), frozenset(dis.hasfree)


@functools.lru_cache(maxsize=1024)
def disassemble(code: CodeType) -> Sequence[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


def list_codes(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of all the functions that are defined within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from list_codes(constant)


class Names:
    def __init__(self, steps: Sequence[dis.Instruction]) -> None:
        self.globals: set[str] = set()
        self.cells: set[str] = set()
        self.attributes: set[str] = set()
        # These may be keys, or be given to `getattr`.
        self.strings: set[str] = set()
        self._imports: list[tuple[str, int]] = []
        for index, step in enumerate(steps):
            op, name = step.opname, step.argval
            if op == "IMPORT_NAME":
                self._imports.append((name, steps[index - 2].argval))
            elif step.opcode in _NAMED:
                is_global = op.endswith(("_GLOBAL", "_NAME", "_GLOBALS"))
                (self.globals if is_global else self.attributes).add(name)
            elif step.opcode in _FREE:
                self.cells.add(name)
            elif op == "LOAD_CONST":
                constants = name if isinstance(name, tuple | frozenset) else [name]
                self.strings.update(each for each in constants if isinstance(each, str))

    def list_modules(self, scope: dict[str, Any]) -> Iterator[tuple[str, str]]:
        """The full name of each module that is imported, and the name that is written."""
        for name, level in self._imports:
            with contextlib.suppress(ImportError):
                full = importlib.util.resolve_name("." * level + name, scope.get("__package__"))
                yield from ((full, name), (full.partition(".")[0], name))


@functools.lru_cache(maxsize=1024)
def find_read_names(code: CodeType) -> Names:
    """Those that a function reads, on any of its lines. The result is shared: do not change it."""
    steps = (step for each in list_codes(code) for step in disassemble(each))
    return Names([step for step in steps if not step.opname.startswith(("STORE", "DELETE"))])
