"""The state that a function can read, and the guards that notice when it changes.

From the function this follows each variable, attribute and item that its code names, and the code
of each function that it finds there. The native call path checks the guards.
"""

import bisect
import contextlib
import enum
import functools
import itertools
import operator
import sys
import types
import weakref
from array import ArrayType
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scull import _native
from scull._bytecode import (
    INSPECTED,
    RETURNED,
    WRITTEN,
    Usage,
    find_usage,
    link_parameters,
    name_argument,
    name_result,
)
from scull._libraries import fingerprint, is_array, locate

# The globals and the classes of these hold no state of the user's.
_LIBRARIES = {"jax", "jaxlib", "ml_dtypes", "numpy", "paddle", "scipy", "scull", "torch"}
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, slice})
_COLLECTIONS = (list, set, deque)
_BUFFERS = (ArrayType, bytearray)
# Python calls the other special methods without their being named.
_CONSTRUCTORS = frozenset({"__new__", "__init__", "__post_init__"})
_IRRELEVANT = frozenset({"__repr__", "__str__", "__eq__", "__hash__", "__del__"})
# The attributes under which Scull's own objects keep what is the user's.
_LINKS = frozenset(
    {"__wrapped__", "_compute", "_fn", "_function", "_rules", "entries", "parameters", "static"}
)
# The names of what the function was handed, what a library's code may read, and what Scull's may.
_GIVEN, _HIDDEN, _LINKED = "<given>", "<hidden>", "<linked>"
_UNBOUND = NotImplemented


class Kind(enum.IntEnum):
    CELL = 0
    ITEM = 1
    ATTRIBUTE = 2
    # All that iterating gives.
    MEMBERS = 3
    # `key(holder)`, which is compared by ==.
    SUMMARY = 4


class Guard(NamedTuple):
    kind: Kind
    holder: Any
    key: Any
    expected: Any


@dataclass(frozen=True)
class State:
    """What a trace depends on: it stands while the guards hold, and reads the arrays each time."""

    guards: tuple[Guard, ...]
    arrays: tuple[Any, ...]


@functools.cache
def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in _LIBRARIES
    # A script may have the name of a module that it hides.
    path = getattr(sys.modules.get(package), "__file__", None)
    return path is None or path.startswith(sys.base_prefix)


def _is_ours(definition: Any) -> bool:
    return str(definition.__module__).startswith("scull.")


def _is_opaque(kind: type) -> bool:
    """Whether code of a library, which is not followed, may read an instance's attributes."""
    return any(
        _is_library(str(base.__module__))
        and not vars(base).keys().isdisjoint(("__call__", "__getattr__", "__getitem__"))
        for base in kind.__mro__
    )


def _summarize(function: Any, holder: Any) -> Guard:
    return Guard(Kind.SUMMARY, holder, function, function(holder))


class Closure:
    """All that a function, and the static arguments that it is given, can reach just now."""

    def __init__(self, *roots: Any) -> None:
        self._roots = roots
        self._usage = Usage(whole={_GIVEN})
        self._codes: set[types.CodeType] = set()
        # One view of each class's attributes, since a guard is known by its holder.
        self._views: dict[int, Mapping[str, Any]] = {}
        self._walk()

    def _walk(self) -> None:
        self._extents: tuple[list[tuple[int, int, int]], list[int]] | None = None
        # The code of a method can name attributes of objects that were passed before it was found.
        known = None
        while known != len(self._codes):
            known = len(self._codes)
            self._guards: dict[tuple[Kind, int, Any], tuple[Guard, set[str]]] = {}
            self._arrays: dict[int, tuple[Any, set[str]]] = {}
            self._seen: dict[tuple[int, str], Any] = {}
            self._pending = [(root, _GIVEN) for root in self._roots]
            while self._pending:
                self._visit(*self._pending.pop())

    def holds(self, array: Any) -> bool:
        """Whether `array` is one of those that can be reached, or a view of one."""
        return id(array) in self._arrays or bool(self._find_bases(array))

    def finish(self, lifted: Iterable[Any], has_made_arrays: bool) -> tuple[State, bool]:
        """After the trace, its state, and whether the function has left that as it found it."""
        changed = {
            key: names
            for key, (guard, names) in self._guards.items()
            if not _native.guards_hold((guard,))
        }
        # A count or a log of the traces decides nothing.
        live = self._usage.find_sources(INSPECTED, RETURNED) if changed else set()
        ignored = {key for key, names in changed.items() if not names & live}
        if changed:
            self._walk()
        guards = [guard for key, (guard, _) in self._guards.items() if key not in ignored]
        arrays = tuple(lifted)
        guards += self._guard_arrays(arrays, has_made_arrays)
        return State(tuple(guards), arrays), len(ignored) == len(changed)

    def _guard_arrays(self, lifted: tuple[Any, ...], has_made_arrays: bool) -> list[Guard]:
        """Python itself may have computed with an array, and then its elements must stay."""
        viewed: set[int] = set()
        for array in lifted:
            if id(array) not in self._arrays:
                bases = self._find_bases(array)
                viewed.update(bases)
                has_made_arrays |= not bases
        read = viewed | ({id(array) for array in lifted} & self._arrays.keys())
        read_names = set().union(*(self._arrays[key][1] for key in read))
        inspected = self._usage.find_sources(INSPECTED, WRITTEN)
        named = self._usage.attributes.union(
            self._usage.globals, *(code.co_freevars for code in self._codes)
        )
        guards = []
        for key, (array, names) in self._arrays.items():
            if isinstance(array, np.generic):
                continue
            is_used = bool(self._codes and names & self._usage.whole)
            is_exposed = is_used or _HIDDEN in names
            if (has_made_arrays and is_exposed) or (
                is_used and (names & inspected or not names & read_names)
            ):
                guards.append(_summarize(fingerprint, array))
            elif key not in read and not is_exposed and names & named:
                guards.append(_summarize(operator.attrgetter("shape", "dtype"), array))
            if key in viewed:
                guards.append(_summarize(locate, array))
        return guards

    def _sort_extents(self) -> tuple[list[tuple[int, int, int]], list[int]]:
        """The arrays by their first address, and the farthest end up to each."""
        places = (
            (locate(array), key)
            for key, (array, _) in self._arrays.items()
            if not isinstance(array, np.generic)
        )
        extents = sorted((place.first, place.end, key) for place, key in places if place)
        return extents, list(itertools.accumulate((end for _, end, _ in extents), max))

    def _find_bases(self, view: Any) -> list[int]:
        place = locate(view) if self._arrays and not isinstance(view, np.generic) else None
        if not place:
            return []
        self._extents = extents, farthest = self._extents or self._sort_extents()
        index, bases = bisect.bisect(extents, (place.first + 1,)) - 1, []
        while index >= 0 and farthest[index] >= place.end:
            if extents[index][1] >= place.end:
                bases.append(extents[index][2])
            index -= 1
        return bases

    def _guard(self, kind: Kind, holder: Any, key: Any, expected: Any, name: str) -> None:
        guard = Guard(kind, holder, key, expected)
        self._guards.setdefault((kind, id(holder), key), (guard, set()))[1].add(name)

    def _follow(self, kind: Kind, holder: Any, key: Any, value: Any, name: str) -> None:
        self._guard(kind, holder, key, value, name)
        self._pending.append((value, name))

    def _follow_items(self, mapping: Mapping[Any, Any], keys: Iterable[str]) -> None:
        for key in keys:
            get: Any = dict.get if isinstance(mapping, dict) else types.MappingProxyType.get
            self._follow(Kind.ITEM, mapping, key, get(mapping, key, _UNBOUND), key)

    def _visit(self, value: Any, name: str) -> None:
        kind = type(value)
        if kind in _ATOMS or value is _UNBOUND or (id(value), name) in self._seen:
            return
        self._seen[id(value), name] = value
        if kind is types.FunctionType:
            self._visit_function(value, name)
        elif kind is types.MethodType:
            self._pending.append((value.__func__, name))
            # A loaded program's own function takes the weights as arguments.
            if not (_is_ours(type(value.__self__)) and value.__name__ == "_trace"):
                self._pending.append((value.__self__, name))
        elif kind is types.BuiltinFunctionType:
            if value.__module__ == "math":
                self._usage.sources[INSPECTED].add(name_argument(name, 0))
            self._pending.append((value.__self__, _GIVEN))
        elif issubclass(kind, types.ModuleType):
            if not _is_library(value.__name__):
                self._follow_items(vars(value), self._usage.attributes & vars(value).keys())
        elif issubclass(kind, type):
            self._visit_class(value, name, _CONSTRUCTORS)
        elif issubclass(kind, staticmethod | classmethod):
            self._pending.append((value.__func__, name))
        elif issubclass(kind, property | functools.cached_property):
            self._usage.sources[name].add(name_result(name))
            self._pending.append((value.fget if isinstance(value, property) else value.func, name))
        elif issubclass(kind, functools.partial | functools.partialmethod):
            self._pending += [(value.func, name), *((each, _GIVEN) for each in value.args)]
            self._pending += [(each, keyword) for keyword, each in value.keywords.items()]
        elif kind is weakref.ref:
            self._pending.append((value(), name))
        elif issubclass(kind, _BUFFERS):
            self._guard(Kind.SUMMARY, value, bytes, bytes(value), name)
        elif is_array(kind):
            self._arrays.setdefault(id(value), (value, set()))[1].add(name)
        else:
            self._visit_container(value, name)
            self._visit_object(value, name)

    def _visit_function(self, function: types.FunctionType, name: str) -> None:
        code = function.__code__
        is_library = _is_library(str(function.__globals__.get("__name__")))
        if not is_library:
            usage = find_usage(code)
            if code not in self._codes:
                self._codes.add(code)
                self._usage.update(usage)
            link_parameters(self._usage, name, code)
            self._follow_items(function.__globals__, usage.globals)
            if "globals" in usage.globals:
                self._follow_items(function.__globals__, usage.attributes)
            self._follow_items(sys.modules, usage.modules)
            self._follow_items(vars(function), self._usage.attributes & vars(function).keys())
            if function.__defaults__:
                self._guard(Kind.ATTRIBUTE, function, "__defaults__", function.__defaults__, name)
        # A library's function may wrap one of the user's. Its dicts are caches.
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                contents = cell.cell_contents
            except ValueError:
                contents = _UNBOUND
            if not is_library:
                self._follow(Kind.CELL, cell, None, contents, variable)
            elif type(contents) is not dict:
                self._pending.append((contents, name))
        parameters = code.co_varnames[: code.co_argcount][::-1]
        self._pending += zip((function.__defaults__ or ())[::-1], parameters, strict=False)
        if defaults := function.__kwdefaults__:
            self._follow_items(defaults, defaults)

    def _visit_container(self, container: Any, name: str) -> None:
        kind = type(container)
        is_whole = name in self._usage.whole or name in (_HIDDEN, _LINKED)
        if issubclass(kind, dict | types.MappingProxyType):
            # Its length stands for all the keys that it lacks.
            self._guard(Kind.SUMMARY, container, len, len(container), name)
            self._follow_items(container, self._usage.attributes & container.keys())
            if is_whole:
                self._guard(Kind.MEMBERS, container, None, tuple(container), name)
                pairs = dict.items(container) if issubclass(kind, dict) else container.items()
                for key, item in pairs:
                    if key not in self._usage.attributes:
                        self._guard(Kind.ITEM, container, key, item, name)
                    self._pending += [(key, name), (item, name)]
        elif issubclass(kind, tuple | frozenset):
            self._pending += [(item, name) for item in container]
            # A named tuple's items are its attributes too.
            self._pending += zip(container, getattr(kind, "_fields", ()), strict=False)
        elif issubclass(kind, _COLLECTIONS) and is_whole:
            self._guard(Kind.MEMBERS, container, None, tuple(container), name)
            self._pending += [(item, name) for item in container if type(item) not in _ATOMS]
        elif issubclass(kind, _COLLECTIONS):
            self._guard(Kind.SUMMARY, container, len, len(container), name)

    def _visit_class(self, kind: type, name: str, special: frozenset[str] = frozenset()) -> None:
        named: set[str] = set()
        for base in reversed(kind.__mro__):
            if _is_library(str(base.__module__)):
                continue
            members = self._views.setdefault(id(base), vars(base))
            # A class may come to hide what it inherits.
            named |= self._usage.attributes & members.keys()
            self._follow_items(members, named)
            for key, member in members.items():
                is_special = key.startswith("__") and key not in _CONSTRUCTORS | _IRRELEVANT
                if callable(member) and (is_special or key in special or key == "forward"):
                    self._follow(Kind.ITEM, members, key, member, name)

    def _visit_object(self, instance: Any, name: str) -> None:
        kind = type(instance)
        self._visit_class(kind, name)
        for base in kind.__mro__:
            for key in self._usage.attributes & vars(base).keys():
                if isinstance(vars(base)[key], types.MemberDescriptorType):
                    slot = getattr(instance, key, _UNBOUND)
                    self._follow(Kind.ATTRIBUTE, instance, key, slot, key)
        attributes = None
        with contextlib.suppress(AttributeError):
            attributes = instance.__getattribute__("__dict__")
        if not isinstance(attributes, dict):
            return
        self._follow_items(attributes, self._usage.attributes & attributes.keys())
        if _is_ours(kind):
            for key in _LINKS & attributes.keys():
                self._pending.append(
                    (attributes[key], name if callable(attributes[key]) else _LINKED)
                )
            return
        self._guard(Kind.ATTRIBUTE, instance, "__dict__", attributes, name)
        self._guard(Kind.SUMMARY, attributes, len, len(attributes), name)
        is_record = kind.__name__.endswith("Namespace") or not _is_library(str(kind.__module__))
        if self._usage.is_open and is_record:
            for key, value in attributes.items():
                self._follow(Kind.ITEM, attributes, key, value, _HIDDEN)
        elif _is_opaque(kind):
            for value in attributes.values():
                if callable(value):
                    self._pending.append((value, name))
                elif isinstance(value, dict | list | tuple) and value:
                    self._pending.append((value, _HIDDEN))
