"""Which names a function's code reads, and where their values go.

Names are not told apart by scope or by owner, so this errs towards finding too much.
"""

import dis
import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple

# Where a value can go, besides into another name: it becomes a Python number or decides a branch,
# it is returned, or its elements are assigned to.
INSPECTED, RETURNED, WRITTEN = "<inspected>", "<returned>", "<written>"

# These tell nothing of an array's elements.
_METADATA = {"shape", "ndim", "size", "dtype", "device", "numel", "dim"}
_QUERIES = {"len", "isinstance", "type", "hasattr"}
_CONVERSIONS = {
    "bool", "complex", "float", "format", "int", "item", "math", "range", "repr", "round", "str",
    "tolist",
}  # fmt: skip
_INSERTIONS = {"add", "append", "extend", "insert", "setdefault", "update"}
_VARIABLES = ("FAST", "DEREF", "GLOBAL", "NAME")
# The heads of a string or a function that is written out, and of pairs of a key and an item.
_LITERAL, _CODE, _LABELLED = "<string>", "<code>", "<labelled>"
_JUMPS = frozenset(dis.hasjrel)


@dataclass
class Usage:
    globals: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    # Strings count too, as keys and for `getattr`.
    attributes: set[str] = field(default_factory=set)
    # The names that are used for more than a shape, or an item under a key that is written out.
    whole: set[str] = field(default_factory=set)
    # Whether it computes the name of an attribute.
    is_open: bool = False
    # For each name, those whose values go into it.
    sources: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def update(self, other: "Usage") -> None:
        self.globals |= other.globals
        self.modules |= other.modules
        self.attributes |= other.attributes
        self.whole |= other.whole
        self.is_open |= other.is_open
        for name, sources in other.sources.items():
            self.sources[name] |= sources

    def find_sources(self, *ends: str) -> set[str]:
        """The names whose values can reach one of `ends`."""
        found, pending = set(ends), list(ends)
        while pending:
            new = self.sources.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found


def name_argument(function: str, position: int) -> str:
    return f"{function}({position})"


def name_result(function: str) -> str:
    return f"{function}()"


class _Value(NamedTuple):
    """An entry of the interpreter's stack: the names that went into it, and the last of them."""

    names: frozenset[str] = frozenset()
    head: str = ""


def _merge(values: Iterable[_Value]) -> _Value:
    return _Value(frozenset().union(*(value.names for value in values)))


class _Reader:
    """Follows the stack by each instruction's net effect, which holds in every Python version."""

    def __init__(self, code: CodeType, usage: Usage) -> None:
        self.code, self.usage = code, usage
        self.stack: list[_Value] = []

    def pop(self, count: int) -> list[_Value]:
        return [self.stack.pop() if self.stack else _Value() for _ in range(count)][::-1]

    def flow(self, values: Iterable[_Value], *names: str) -> None:
        sources = _merge(values).names
        for name in names:
            self.usage.sources[name] |= sources

    def run(self) -> None:
        steps = [each for each in dis.get_instructions(self.code) if each.opname != "EXTENDED_ARG"]
        arriving: dict[int, list[_Value]] = {}
        for index, step in enumerate(steps):
            if other := arriving.pop(step.offset, None):
                fits = len(other) == len(self.stack)
                pairs = zip(other, self.stack if fits else other, strict=True)
                self.stack = [a if a == b else _merge((a, b)) for a, b in pairs]
            before = self.stack.copy()
            self.read(step, steps[index + 1 : index + 4])
            if step.opcode in _JUMPS:
                effect = dis.stack_effect(step.opcode, step.arg, jump=True)
                arriving[step.argval] = before[: len(before) + min(effect, 0)]
                if step.opname.startswith("JUMP") and "IF" not in step.opname:
                    self.stack = []

    def note_load(self, name: str, following: list[dis.Instruction]) -> None:
        first, second = (*following, None, None)[:2]
        if first and second:
            is_attribute = first.opname in ("LOAD_ATTR", "LOAD_METHOD")
            is_key = first.opname == "LOAD_CONST" and isinstance(first.argval, str)
            is_query = "CALL" in first.opname and self.stack and self.stack[-1].head in _QUERIES
            if (is_attribute and first.argval in _METADATA) or is_query:
                return
            if is_key and (second.opname == "BINARY_SUBSCR" or second.argrepr == "[]"):
                return
        self.usage.whole.add(name)

    def read(self, step: dis.Instruction, following: list[dis.Instruction]) -> None:
        op, name = step.opname, step.argval
        effect = dis.stack_effect(step.opcode, step.arg, jump=False)
        if op == "IMPORT_NAME":
            self.usage.modules.add(name)
        if op.startswith("STORE") and any(kind in op for kind in (*_VARIABLES, "ATTR")):
            names = name if isinstance(name, tuple) else (name,)
            self.flow(self.pop(max(-effect, 0))[:1] or self.stack[-1:], *names)
        elif op.startswith("LOAD") and any(kind in op for kind in _VARIABLES):
            names = name if isinstance(name, tuple) else (name,) * effect
            if "GLOBAL" in op or "NAME" in op:
                self.usage.globals.add(name)
            self.usage.whole.update(set(names) - {names[-1]})
            self.note_load(names[-1], following)
            self.stack += [_Value(frozenset({each} - {"self"}), each) for each in names]
        elif op in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"):
            self.usage.attributes.add(name)
            self.usage.is_open |= name == "__dict__"
            (owner,) = self.pop(1)
            self.note_load(name, following)
            carried = frozenset() if name in _METADATA else owner.names | {name}
            self.stack += [_Value(carried, "math" if owner.head == "math" else name)] * (effect + 1)
        elif op == "LOAD_CONST" and isinstance(name, str):
            self.usage.attributes.add(name)
            self.note_load(name, following[1:])
            self.stack.append(_Value(frozenset({name}), _LITERAL))
        elif op == "MAKE_FUNCTION":
            self.stack.append(self.pop(1 - effect)[-1])
        elif op == "LOAD_CONST" and isinstance(name, CodeType):
            self.stack.append(_Value(frozenset({name_result(name.co_name)}), _CODE))
        elif op == "KW_NAMES":
            keywords = self.code.co_consts[step.arg or 0]
            for keyword, value in zip(keywords[::-1], self.stack[::-1], strict=False):
                self.flow([value], keyword)
        elif op.startswith(("CALL", "PRECALL")) and "INTRINSIC" not in op:
            # Python 3.11 counts the arguments under PRECALL, and the function under CALL.
            if op == "PRECALL":
                return
            self.call(self.pop((step.arg or 0) + 2 if op == "CALL" else 1 - effect))
        elif op in ("STORE_SUBSCR", "STORE_SLICE"):
            value, container, key, *_ = self.pop(-effect)
            self.flow([value], *(key if key.head == _LITERAL else container).names)
            self.flow([container], WRITTEN)
        elif op.endswith(("IF_TRUE", "IF_FALSE", "_OR_POP")):
            self.flow(self.pop(1), INSPECTED)
        elif op in ("RETURN_VALUE", "YIELD_VALUE"):
            self.flow(self.stack[-1:], RETURNED, name_result(self.code.co_name))
            self.pop(-min(effect, 0))
        elif op in ("IS_OP", "CONTAINS_OP"):
            self.pop(2)
            self.stack.append(_Value())
        elif op.startswith(("POP", "DELETE", "END")):
            self.pop(-min(effect, 0))
        elif op == "SWAP" and len(self.stack) >= name:
            self.stack[-1], self.stack[-name] = self.stack[-name], self.stack[-1]
        elif op in ("COPY", "FOR_ITER") or op.startswith("UNPACK"):
            self.stack += (self.stack[-name if op == "COPY" else -1 :][:1] or [_Value()]) * effect
            if op == "UNPACK_SEQUENCE" and self.stack and self.stack[-1].head == _LABELLED:
                self.stack[-1] = _Value()
        elif op == "GET_ITER" and self.stack[-2:-1] and self.stack[-2].head == _CODE:
            # A comprehension gets its iterator under this name.
            self.flow(self.stack[-1:], ".0")
        elif op in ("LIST_APPEND", "SET_ADD", "MAP_ADD") and len(self.stack) >= name - effect:
            items = self.pop(-effect)
            self.stack[-name] = _merge([self.stack[-name], *items])
        elif effect < 0:
            self.stack.append(_merge(self.pop(1 - effect)))
        else:
            self.stack += [_Value()] * effect

    def call(self, values: list[_Value]) -> None:
        heads, arguments = {value.head for value in values[:2]}, values[2:]
        for head in heads - {""}:
            for position, argument in enumerate(arguments):
                self.flow([argument], name_argument(head, position))
        is_computed = _LITERAL not in {argument.head for argument in arguments[1:2]}
        self.usage.is_open |= "vars" in heads or ("getattr" in heads and is_computed)
        if heads & _CONVERSIONS:
            self.flow(values, INSPECTED)
        if heads & _INSERTIONS:
            self.flow(arguments, *_merge(values[:2]).names - heads)
        head = _LABELLED if heads & {"enumerate", "items"} else ""
        names = _merge(values).names.union(map(name_result, heads - {""}))
        self.stack.append(_Value() if heads & _QUERIES else _Value(names, head))


@functools.lru_cache(maxsize=1024)
def find_usage(code: CodeType) -> Usage:
    """Includes the functions that are defined within. The result is shared: do not change it."""
    usage = Usage()
    _Reader(code, usage).run()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            usage.update(find_usage(constant))
            link_parameters(usage, constant.co_name, constant)
        elif isinstance(constant, tuple | frozenset):
            usage.attributes.update(each for each in constant if isinstance(each, str))
    return usage


def link_parameters(usage: Usage, name: str, code: CodeType) -> None:
    """Records that calls of `name` run `code`."""
    parameters = code.co_varnames[: code.co_argcount]
    skipped = parameters[:1] in (("self",), ("cls",))
    for position, parameter in enumerate(parameters[skipped:]):
        usage.sources[parameter].add(name_argument(name, position))
    usage.sources[name_result(name)].add(name_result(code.co_name))
