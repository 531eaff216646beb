"""Where the values of a function's names go.

Only local variables are told apart by their scope, and no attribute by its owner, so
this errs towards finding too much.
"""

import dis
import functools
import inspect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple

from .names import disassemble

# Where a value can go, besides into another name: it becomes a Python number or decides a branch,
# it is returned, its elements are assigned to, or code that is not followed is given it.
INSPECTED, RETURNED, WRITTEN, ESCAPED = "<inspected>", "<returned>", "<written>", "<escaped>"
# Its `.data` is read, which NumPy gives as Python's numbers.
UNBOXED = "<unboxed>"
# It is an operand of `==` or `!=`.
COMPARED = "<compared>"
# The names of an attribute whose own name is computed, and of what `functools.partial` has made.
HIDDEN, PARTIAL = "<hidden>", "<partial>"
# In place of an argument's position: one that may be at any, and all of them together.
SPREAD, EVERY = "*", "all"

# These tell nothing of an array's elements. Whatever gives a shape that depends on them, as
# `w[w > 0]` and `np.unique(w)` do, has itself counted as looking at them.
METADATA = {"shape", "ndim", "size", "dtype", "device", "numel", "dim"}
QUERIES = {"len", "isinstance", "type", "hasattr"}
# These look at an array's elements, but not at an object's attributes.
_CONVERSIONS = {"bool", "complex", "float", "int", "item", "math", "range", "round", "tolist"}
_INSERTIONS = {"add", "append", "extend", "insert", "setdefault", "update"}
CONTAINER_METHODS = {"copy", "get", "items", "pop", "values", *_INSERTIONS}
# These give what a framework's layer holds, without naming it.
LAYER_METHODS = {
    "buffers", "children", "named_buffers", "named_parameters", "parameters", "state_dict",
}  # fmt: skip
# These call their first argument with the others.
_FORWARDERS = {"map", "partial", "reduce"}
_VARIABLES = ("FAST", "DEREF", "GLOBAL", "NAME")
# The heads of a string or a function that is written out, and of pairs of a key and an item.
_LITERAL, _CODE, _LABELLED = "<string>", "<code>", "<labelled>"
# That of a tuple or a list that is written out.
_SEQUENCE = "<sequence>"
_JUMPS = frozenset(dis.hasjrel)


class Value(NamedTuple):
    """An entry of the interpreter's stack."""

    # The names that went into it.
    names: frozenset[str] = frozenset()
    # Those of the objects that it may be or hold. `a.b` is made from `a`, but does not hold it.
    objects: frozenset[str] = frozenset()
    # The last name.
    head: str = ""
    is_attribute: bool = False
    # Whether a method of it is about to run.
    is_receiver: bool = False

    @classmethod
    def named(cls, name: str) -> "Value":
        names = frozenset({name})
        return cls(names, names, name)


class Call(NamedTuple):
    callee: Value
    arguments: tuple[Value, ...]
    # Whether their positions are unknown.
    is_spread: bool
    # The name of what it gives.
    result: str


class Site(NamedTuple):
    """An operator or a call that gave an op an array."""

    code: CodeType
    offset: int
    # For an operator, whether the array was on its left.
    is_left: bool

    @property
    def name(self) -> str:
        position = next(itertools.islice(self.code.co_positions(), self.offset // 2, None))
        return _name_operand(self.code, position, self.is_left)


def _name_operand(code: CodeType, position: Iterable[int | None] | None, is_left: bool) -> str:
    return f"{code.co_qualname}:{tuple(position or ())}:{is_left}"


def _reach(edges: Mapping[str, set[str]], ends: tuple[str, ...]) -> set[str]:
    found, new = set(ends), set(ends)
    while new:
        new = set().union(*filter(None, map(edges.get, new))) - found
        found |= new
    return found


@dataclass
class Usage:
    # The names that are used for more than a shape, or for one item.
    whole: set[str] = field(default_factory=set)
    # For each name, the names of the keys under which an item is picked from it.
    picks: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    assigned: set[str] = field(default_factory=set)
    # The names of what `.grad` is asked of.
    grad_owners: set[str] = field(default_factory=set)
    # Whether it computes the name of an attribute.
    is_open: bool = False
    # For each name, those whose values go into it.
    sources: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # Those whose objects it may be or hold.
    objects: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    calls: set[Call] = field(default_factory=set)
    # The names under which code is followed.
    functions: set[str] = field(default_factory=set)
    # The names that are iterated over or searched, which in a dict touches only the keys.
    iterated: set[str] = field(default_factory=set)

    def update(self, other: "Usage") -> None:
        self.whole |= other.whole
        self.is_open |= other.is_open
        self.assigned |= other.assigned
        self.grad_owners |= other.grad_owners
        for name, keys in other.picks.items():
            self.picks[name] |= keys
        self.calls |= other.calls
        self.functions |= other.functions
        self.iterated |= other.iterated
        for name, sources in other.sources.items():
            self.sources[name] |= sources
            self.objects[name] |= other.objects.get(name, set())

    def link(self, name: str, value: Value) -> None:
        """Records that `value` goes into `name`."""
        self.sources[name] |= value.names
        self.objects[name] |= value.objects

    def link_name(self, name: str, source: str) -> None:
        self.sources[name].add(source)
        self.objects[name].add(source)

    def find_sources(self, *ends: str) -> set[str]:
        """The names whose values can reach one of `ends`."""
        return _reach(self.sources, ends)

    def find_objects(self, *ends: str) -> set[str]:
        """The names whose objects can themselves reach one of `ends`."""
        return _reach(self.objects, ends)


def name_argument(function: str, position: int | str) -> str:
    return f"{function}({position})"


def name_result(function: str) -> str:
    return f"{function}()"


def name_attributes(owner: str) -> str:
    return f"{owner}."


def name_members(container: str) -> str:
    return f"<in {container}>"


def name_local(code: CodeType, variable: str) -> str:
    is_shared = variable in ("self", ".0", *code.co_cellvars, *code.co_freevars)
    return variable if is_shared else f"{code.co_qualname}:{variable}"


def name_items(container: str) -> str:
    return f"{container}[]"


def _merge(values: Iterable[Value], keeps_literals: bool = False) -> Value:
    """A string stands for the item of that name only where it picks one."""
    kept = [value for value in values if keeps_literals or value.head != _LITERAL]
    return Value(
        frozenset().union(*(value.names for value in kept)),
        frozenset().union(*(value.objects for value in kept)),
    )


def _is_bare(value: Value) -> bool:
    """Whether it is a variable or an attribute, as it was loaded."""
    return value.head in value.objects


class _Reader:
    """Follows the stack by each instruction's net effect, so one that is not named here
    only mixes its operands. The tests run on Python 3.11.
    """

    def __init__(self, code: CodeType, usage: Usage) -> None:
        self.code, self.usage = code, usage
        self.stack: list[Value] = []
        self.modules: set[str] = set()
        # How often each name has been loaded for a use other than picking an item.
        self.uses: Counter[str] = Counter()

    def pop(self, count: int) -> list[Value]:
        return [self.stack.pop() if self.stack else Value() for _ in range(count)][::-1]

    def flow(self, values: Iterable[Value], *names: str) -> None:
        merged = _merge(values)
        for name in names:
            self.usage.link(name, merged)

    def find_members(self, container: Value) -> Value:
        if not _is_bare(container):
            return container
        self.usage.iterated.add(container.head)
        members = name_members(container.head)
        return Value(container.names - {container.head} | {members}, container.objects)

    def run(self) -> None:
        steps = disassemble(self.code)
        arriving: dict[int, list[Value]] = {}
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
        self.usage.whole.update(+self.uses)

    def pick(self, container: Value, key: Value) -> None:
        """Takes back the use of all of `container`, where a name or a string is the key."""
        is_named = _is_bare(key) or key.head == _LITERAL
        if is_named and _is_bare(container) and name_items(container.head) in container.names:
            self.uses[container.head] -= 1
            self.usage.picks[container.head].update({key.head} - {_LITERAL})
            self.usage.whole.add(name_items(container.head))

    def note_operands(self, step: dis.Instruction, left: Value, right: Value) -> None:
        for is_left, value in (True, left), (False, right):
            self.flow([value], _name_operand(self.code, step.positions, is_left))

    def is_whole(self, following: Sequence[dis.Instruction]) -> bool:
        """Whether what is being loaded is used for more than its shape or a named item."""
        if len(following) < 2:
            return True
        first, second = following[:2]
        if first.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            return first.argval not in METADATA
        if "CALL" in first.opname:
            return self.stack[-2:-1] != [Value()] or self.stack[-1].head not in QUERIES
        is_key = first.opname == "LOAD_CONST" and isinstance(first.argval, str)
        return not (is_key and _is_subscript(second))

    def load(self, name: str, following: Sequence[dis.Instruction]) -> Value:
        if not self.is_whole(following):
            return Value.named(name)
        self.uses[name] += 1
        names = frozenset({name, name_items(name)})
        return Value(frozenset() if name == "self" else names, names, name)

    def load_attribute(
        self, owner: Value, name: str, following: Sequence[dis.Instruction]
    ) -> Value:
        if name == "grad":
            self.usage.grad_owners.add(owner.head)
        if name == "data":
            self.flow([owner], UNBOXED)
        parts = [self.load(name, following), Value(owner.names)]
        if name == "__dict__":
            self.usage.is_open = True
            parts.append(Value.named(HIDDEN))
        if _is_bare(owner):
            path = {each for each in owner.objects if each.endswith(".")}
            parts.append(Value(objects=frozenset({*path, name_attributes(owner.head)})))
        names, objects, *_ = _merge(parts)
        head = "math" if owner.head == "math" else name
        return Value(frozenset() if name in METADATA else names, objects, head, is_attribute=True)

    def read(self, step: dis.Instruction, following: Sequence[dis.Instruction]) -> None:
        op, name = step.opname, step.argval
        effect = dis.stack_effect(step.opcode, step.arg, jump=False)
        names = name if isinstance(name, tuple) else (name,)
        if "FAST" in op:
            # A default is known by the plain name.
            self.usage.whole.update(names if "LOAD" in op and self.is_whole(following) else ())
            names = tuple(x if x in self.modules else name_local(self.code, x) for x in names)
        if op == "IMPORT_NAME":
            self.modules.add(name)
            self.pop(2)
            self.stack.append(Value.named(name))
        elif op.startswith("STORE") and any(kind in op for kind in (*_VARIABLES, "ATTR")):
            self.flow(self.pop(max(-effect, 0))[:1] or self.stack[-1:], *names)
            self.usage.assigned.update(names)
        elif op.startswith("LOAD") and any(kind in op for kind in _VARIABLES):
            self.stack += [Value()] * (effect - len(names))
            self.stack += [
                self.load(each, following if each == names[-1] else []) for each in names
            ]
        elif op in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"):
            (owner,) = self.pop(1)
            value = self.load_attribute(owner, name, following)
            if op == "IMPORT_FROM":
                self.stack += [owner, value]
            else:
                self.stack += [owner._replace(is_receiver=True)] * effect + [value]
        elif op == "LOAD_CONST" and isinstance(name, str):
            self.stack.append(self.load(name, following[1:])._replace(head=_LITERAL))
        elif op == "LOAD_CONST" and isinstance(name, tuple):
            self.stack.append(Value(head=_SEQUENCE))
        elif op == "LOAD_ASSERTION_ERROR":
            self.stack.append(Value.named("AssertionError"))
        elif op == "MATCH_CLASS":
            self.stack.append(subject := self.pop(3)[0])
            self.flow([Value(objects=subject.objects)], ESCAPED)
        elif op == "MAKE_FUNCTION":
            self.stack.append(self.pop(1 - effect)[-1])
        elif op == "LOAD_CONST" and isinstance(name, CodeType):
            result = frozenset({name_result(name.co_name)})
            self.stack.append(Value(result, result | {name.co_name}, _CODE))
        elif op == "KW_NAMES":
            keywords = self.code.co_consts[step.arg or 0]
            for keyword, value in zip(keywords[::-1], self.stack[::-1], strict=False):
                self.flow([value], keyword)
        elif op.startswith(("CALL", "PRECALL")) and "INTRINSIC" not in op:
            # Python 3.11 counts the arguments under PRECALL, and the function under CALL.
            if op == "PRECALL":
                return
            self.call(self.pop((step.arg or 0) + 2 if op == "CALL" else 1 - effect), op != "CALL")
            self.note_operands(step, self.stack[-1], self.stack[-1])
        elif op in ("STORE_SUBSCR", "STORE_SLICE"):
            value, container, key, *_ = self.pop(-effect)
            if key.head == _LITERAL:
                self.flow([value], *key.names, name_items(container.head))
            else:
                self.flow([value], *container.names)
            self.flow([container], WRITTEN)
            self.flow([key], INSPECTED)
        elif _is_subscript(step) or op == "BINARY_SLICE":
            container, *keys = self.pop(1 - effect)
            # The container may be NumPy's or Python's, which looks at the keys.
            self.flow(keys, INSPECTED)
            picked = [key if key.head == _LITERAL else Value(key.names) for key in keys]
            item = _merge([container, *picked], keeps_literals=True)
            if op != "BINARY_SLICE":
                self.pick(container, keys[0])
            if keys[0].head == _LITERAL:
                item = item._replace(head=min(keys[0].objects, key=len), is_attribute=True)
            self.stack.append(item)
        elif op.endswith(("IF_TRUE", "IF_FALSE", "_OR_POP")):
            self.flow(self.pop(1), INSPECTED)
        elif op == "UNARY_NOT":
            self.flow(self.stack[-1:], INSPECTED)
        elif op in ("BINARY_OP", "COMPARE_OP"):
            operands = self.pop(2)
            # Python reflects a comparison without saying so.
            self.note_operands(step, *(operands if op == "BINARY_OP" else [_merge(operands)] * 2))
            if step.argval in ("==", "!="):
                self.flow(operands, COMPARED)
            is_python = any(each.head in (_LITERAL, _SEQUENCE) for each in operands)
            if is_python and op == "COMPARE_OP":
                self.flow(operands, INSPECTED)
            elif is_python and step.argrepr == "*":
                self.flow([each for each in operands if each.head != _SEQUENCE], INSPECTED)
            self.stack.append(_merge(operands))
        elif op in ("BUILD_LIST", "BUILD_TUPLE"):
            self.stack.append(_merge(self.pop(1 - effect))._replace(head=_SEQUENCE))
        elif op in ("RETURN_VALUE", "YIELD_VALUE"):
            self.flow(self.stack[-1:], RETURNED, name_result(self.code.co_name))
            self.pop(-min(effect, 0))
        elif op == "CONTAINS_OP":
            item, container = self.pop(2)
            self.pick(container, item)
            if item.head != _LITERAL:
                self.flow([item, self.find_members(container)], INSPECTED)
            self.stack.append(Value())
        elif op == "IS_OP":
            self.pop(2)
            self.stack.append(Value())
        elif op.startswith(("POP", "DELETE", "END")):
            self.pop(-min(effect, 0))
        elif op == "SWAP" and len(self.stack) >= name:
            self.stack[-1], self.stack[-name] = self.stack[-name], self.stack[-1]
        elif op in ("COPY", "FOR_ITER") or op.startswith("UNPACK"):
            self.stack += (self.stack[-name if op == "COPY" else -1 :][:1] or [Value()]) * effect
            if op == "COPY" and _is_bare(self.stack[-1]):
                self.usage.whole.add(self.stack[-1].head)
            if op == "UNPACK_SEQUENCE" and self.stack and self.stack[-1].head == _LABELLED:
                self.stack[-1] = Value()
        elif op == "GET_ITER":
            self.stack.append(self.find_members(*self.pop(1)))
            if self.stack[-2:-1] and self.stack[-2].head == _CODE:
                # A comprehension gets its iterator under this name.
                self.flow(self.stack[-1:], ".0")
        elif op in ("LIST_APPEND", "SET_ADD", "MAP_ADD") and len(self.stack) >= name - effect:
            items = self.pop(-effect)
            self.stack[-name] = _merge([self.stack[-name], *items])
        elif effect < 0:
            self.stack.append(_merge(self.pop(1 - effect)))
        else:
            self.stack += [Value()] * effect

    def call(self, values: list[Value], is_spread: bool) -> None:
        first, second, *arguments = values
        if first.head == _CODE and not first.is_receiver and second != Value():
            # A comprehension.
            self.stack.append(_merge(values))
            return
        # What is not a method has an empty slot on one side of it, unless it decorates.
        callee = second if first.is_receiver or first == Value() else first
        if callee is first and second != Value():
            arguments.insert(0, second)
        head, is_method = callee.head, callee.is_attribute
        result = name_result(f"{self.code.co_qualname}:{id(self.code)}:{len(self.usage.calls)}")
        # A method of a container hands out what that holds.
        receiver = first if head in CONTAINER_METHODS else Value(first.names)
        parts = [receiver, callee, *arguments, Value.named(result)]
        is_computed = _LITERAL not in {argument.head for argument in arguments[1:2]}
        if head == "vars" or (head == "getattr" and is_computed):
            self.usage.is_open = True
            parts.append(Value.named(HIDDEN))
        if first.is_receiver and head == "get" and arguments:
            self.pick(first, arguments[0])
            self.flow(arguments[:1], INSPECTED)
        if is_method and head in LAYER_METHODS:
            parts.append(Value.named(HIDDEN))
        if is_method and head in _INSERTIONS:
            self.flow(arguments, *first.names)
        if head in _FORWARDERS and arguments:
            callee, is_spread = arguments[0], True
            parts[1] = Value.named(PARTIAL)
            arguments = arguments[1:] + [Value.named(result)] * (head == "reduce")
        given = tuple(_merge([each]) for each in arguments)
        if head in _CONVERSIONS:
            self.flow(values, INSPECTED)
            given = tuple(Value(each.names) for each in given)
        self.usage.calls.add(Call(callee, given, is_spread, result))
        names, objects, *_ = _merge(parts, keeps_literals=True)
        if head == "keys" if is_method else head in QUERIES:
            self.stack.append(Value())
        elif head in _CONVERSIONS:
            self.stack.append(Value(names))
        else:
            self.stack.append(
                Value(names, objects, _LABELLED if head in ("enumerate", "items") else "")
            )


def _is_subscript(step: dis.Instruction) -> bool:
    return step.opname == "BINARY_SUBSCR" or step.argrepr == "[]"


@functools.lru_cache(maxsize=1024)
def find_usage(code: CodeType) -> Usage:
    """Includes the functions that are defined within. The result is shared: do not change it."""
    usage = Usage()
    _Reader(code, usage).run()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            usage.update(find_usage(constant))
            link_parameters(usage, constant.co_name, constant)
    return usage


def link_parameters(usage: Usage, name: str, code: CodeType, is_static: bool = False) -> None:
    """Records that calls of `name` run `code`."""
    parameters = code.co_varnames[: code.co_argcount]
    scope = code.co_qualname.split(".")[-2:-1]
    is_method = scope not in ([], ["<locals>"]) and not is_static
    skipped = bool(parameters) and (is_method or parameters[0] in ("self", "cls"))
    named = code.co_argcount + code.co_kwonlyargcount
    starred = (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
    variables = [name_local(code, each) for each in code.co_varnames[: named + starred]]
    if skipped:
        usage.objects[variables[0]].add("self")
    for position, variable in enumerate(variables[skipped : len(parameters)]):
        usage.link_name(variable, name_argument(name, position))
    for index in range(skipped, named):
        usage.link_name(variables[index], name_argument(name, SPREAD))
        usage.link_name(variables[index], code.co_varnames[index])
    for variable in variables[named:]:
        usage.link_name(variable, name_argument(name, EVERY))
    usage.link_name(name_result(name), name_result(code.co_name))
    usage.functions.add(name)
