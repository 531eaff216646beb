"""The state that a function can read, and a guard for each part of it.

From the function this follows each variable, attribute and item that its code names, and the code
of each function that it finds there. The native call path checks the guards.
"""

import contextlib
import contextvars
import enum
import functools
import gc
import itertools
import operator
import os
import sys
import types
import weakref
from array import ArrayType
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scull._bytecode import (
    COMPARED,
    ESCAPED,
    EVERY,
    HIDDEN,
    SPREAD,
    Usage,
    Value,
    find_usage,
    link_parameters,
    name_argument,
    name_attributes,
    name_items,
    name_local,
    name_members,
    name_result,
)
from scull._calls import Callees, link_calls
from scull._foreign import find_attributes, is_foreign, is_library, is_opaque, is_ours
from scull._libraries import is_array

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, slice})
_COLLECTIONS = (list, set, deque)
# These have no attributes to follow.
_PLAIN_CONTAINERS = frozenset({tuple, list, dict, set, frozenset})
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_CACHE = type(functools.cache(len))
# A dict with more items has one guard for all its values.
_MAX_ITEM_GUARDS = 64
# Calling one of these calls what it holds, or gives that.
_WRAPPERS = (types.MethodType, functools.partial, staticmethod, weakref.ref, _CACHE)
_BUFFERS = (ArrayType, bytearray)
# Python calls the other special methods without their being named.
_CONSTRUCTORS = frozenset({"__new__", "__init__", "__post_init__"})
_IRRELEVANT = frozenset({"__repr__", "__str__", "__eq__", "__hash__", "__del__"})
_ENVIRONMENT = frozenset({"environ", "environb", "getenv", "getenvb"})
# The names of the function, of its static arguments, and of what Scull's own code may read.
_GIVEN, _STATIC, _LINKED = "<given>", "<static>", "<linked>"
_UNBOUND = NotImplemented


@functools.lru_cache(maxsize=1024)
def _is_called_unnamed(method: str) -> bool:
    is_special = method.startswith("__") and method not in _CONSTRUCTORS | _IRRELEVANT
    return is_special or method == "forward"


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


class Holder:
    """An object of Scull's that keeps functions or values of the user's."""

    def _list_held(self) -> tuple[Any, ...]:
        """The attributes that its code may read while a function is traced."""
        raise NotImplementedError


@dataclass(frozen=True)
class _Context:
    """Iterating gives what a context variable is for the caller, if it is anything."""

    variable: contextvars.ContextVar[Any]

    def __iter__(self) -> Iterator[Any]:
        with contextlib.suppress(LookupError):
            yield self.variable.get()


class Walk:
    """All that a function, and the static arguments that it is given, can reach just now."""

    def __init__(self, function: Any, *static: Any) -> None:
        self._roots = [(function, _GIVEN), *((each, _STATIC) for each in static)]
        self._usage = Usage(whole={_GIVEN, _STATIC, ESCAPED})
        for position, name in itertools.product((SPREAD, EVERY), (_STATIC, _LINKED)):
            self._usage.link(name_argument(_GIVEN, position), Value.named(name))
        self._callees = Callees()
        # The names of the objects that a library's code is given.
        self._escaped: set[str] = set()
        # Those of the objects whose attributes are the user's.
        self._records: set[str] = set()
        self._compared: set[str] = set()
        # Whether the trace may add to what can be reached, without a guard seeing it.
        self._has_caches = False
        self._codes: set[types.CodeType] = set()
        # One view of each class's attributes, since a guard is known by its holder.
        self._views: dict[int, Mapping[str, Any]] = {}
        self._walk()

    def _walk(self) -> None:
        # Each pass meets the same functions, and what they add to the usage stays.
        self._followed: dict[tuple[types.FunctionType, str], Usage] = {}
        self._visit_all()
        while self._codes:
            link_calls(self._usage, self._callees)
            known = self._escaped, self._compared
            self._escaped, self._compared = map(self._usage.find_objects, (ESCAPED, COMPARED))
            if self._records.isdisjoint(self._escaped - known[0] | self._compared - known[1]):
                break
            self._visit_all()
        for name in self._usage.iterated:
            if not self._is_dict.get(name) or self._usage.sources.get(name):
                self._usage.sources[name_members(name)].add(name)
        self._guards: dict[tuple[Kind, int, Any], tuple[Guard, set[str]]] = {}
        for kind, holder, key, expected, name in self._watched:
            guard = Guard(kind, holder, key, expected)
            self._guards.setdefault((kind, id(holder), key), (guard, set()))[1].add(name)

    def _visit_all(self) -> None:
        # The code of a method can name attributes of objects that were passed before it was found.
        known = None
        while known != (known := (len(self._codes), len(self._usage.attributes))):
            # The fields of each guard, and its name. Only those of the last pass are used.
            self._watched: list[tuple[Kind, Any, Any, Any, str]] = []
            self._arrays: dict[int, tuple[Any, set[str]]] = {}
            self._seen: dict[tuple[int, str], Any] = {}
            self._pending = self._roots.copy()
            # For each name, whether all that it stands for is a dict with plain keys.
            self._is_dict: dict[str, bool] = {}
            # The values that may be keys, by their names, and the dicts that keys pick from.
            self._keys: defaultdict[str, list[Any]] = defaultdict(list)
            self._picked: list[tuple[dict[Any, Any], str]] = []
            # The names under which each function's code is found.
            self._callers: defaultdict[types.CodeType, set[str]] = defaultdict(set)
            seen = None
            while seen != (seen := len(self._seen)):
                while self._pending:
                    self._visit(*self._pending.pop())
                for picked in self._picked:
                    self._visit_picked(*picked)

    def _guard(self, kind: Kind, holder: Any, key: Any, expected: Any, name: str) -> None:
        self._watched.append((kind, holder, key, expected, name))

    def _follow(self, kind: Kind, holder: Any, key: Any, value: Any, name: str) -> None:
        self._guard(kind, holder, key, value, name)
        if name in self._usage.iterated and value is not _UNBOUND and self._is_dict.get(name, True):
            self._is_dict[name] = type(value) is dict and _ATOMS.issuperset(map(type, value))
        self._pending.append((value, name))

    def _follow_items(self, mapping: Mapping[Any, Any], keys: Iterable[str]) -> None:
        get: Any = dict.get if isinstance(mapping, dict) else types.MappingProxyType.get
        for key in keys:
            self._follow(Kind.ITEM, mapping, key, get(mapping, key, _UNBOUND), key)

    def _visit(self, value: Any, name: str) -> None:
        kind = type(value)
        if self._usage.picks and value is not _UNBOUND:
            self._keys[name].append(value)
        if kind in _ATOMS or value is _UNBOUND or (id(value), name) in self._seen:
            return
        self._seen[id(value), name] = value
        if callable(value) and kind not in _WRAPPERS:
            callees = self._callees
            (callees.foreign if is_foreign(value) else callees.trusted).add(name)
        if kind is types.FunctionType:
            self._visit_function(value, name)
        elif kind in _PLAIN_CONTAINERS:
            self._visit_container(value, name)
        elif kind is types.MethodType:
            self._pending.append((value.__func__, name))
            # A loaded program's own function takes the weights as arguments.
            if not (is_ours(type(value.__self__)) and value.__name__ == "_trace"):
                self._pending.append((value.__self__, name))
        elif kind is types.BuiltinFunctionType:
            self._pending.append((value.__self__, name))
        elif issubclass(kind, types.ModuleType):
            self._visit_module(value, name)
        elif issubclass(kind, type):
            self._callees.class_members.add(name_attributes(name))
            self._visit_class(value, name, _CONSTRUCTORS)
        elif issubclass(kind, staticmethod | classmethod):
            if kind is staticmethod and isinstance(value.__func__, types.FunctionType):
                link_parameters(self._usage, name, value.__func__.__code__, is_static=True)
            self._pending.append((value.__func__, name))
        elif issubclass(kind, property | functools.cached_property):
            self._usage.link(name, Value.named(name_result(name)))
            self._pending.append((value.fget if isinstance(value, property) else value.func, name))
        elif issubclass(kind, functools.partial | functools.partialmethod):
            self._visit_partial(value, name)
        elif kind in (operator.attrgetter, operator.methodcaller):
            paths = [each for each in value.__reduce__()[1] if isinstance(each, str)]
            self._usage.attributes.update(*(path.split(".") for path in paths))
            self._usage.whole.update(*(path.split(".") for path in paths))
        elif kind is contextvars.ContextVar:
            contents = tuple(context := _Context(value))
            self._guard(Kind.MEMBERS, context, None, contents, name)
            self._pending += [(each, name) for each in contents]
        elif kind is _CACHE:
            self._visit_cache(value, name)
        elif issubclass(kind, _VIEWS):
            self._pending.append((value.mapping, name))
        elif kind is weakref.ref:
            self._pending.append((value(), name))
        elif issubclass(kind, _BUFFERS):
            self._guard(Kind.SUMMARY, value, bytes, bytes(value), name)
        elif is_array(kind):
            self._arrays.setdefault(id(value), (value, set()))[1].add(name)
            self._visit_array(value, name)
        else:
            self._visit_container(value, name)
            self._visit_object(value, name)

    def _visit_array(self, array: Any, name: str) -> None:
        attributes = getattr(array, "__dict__", {})
        self._follow_items(attributes, self._usage.attributes & attributes.keys())
        if isinstance(array, np.ndarray) and array.dtype == object:
            self._pending += [(each, name) for each in array.flat]
        if "_mask" in attributes:
            self._follow(Kind.ITEM, attributes, "_mask", attributes["_mask"], name)
        # `scull.grad` is another thing. PyTorch warns if a tensor that keeps no gradient is asked.
        owners = set(map(name_attributes, self._usage.grad_owners)) - self._callees.trusted
        if owners and (getattr(array, "is_leaf", False) or getattr(array, "retains_grad", False)):
            self._follow(Kind.ATTRIBUTE, array, "grad", array.grad, "grad")

    def _visit_cache(self, cached: Any, name: str) -> None:
        """A function under `functools.cache` gives objects that only the cache may hold."""
        self._pending.append((cached.__wrapped__, name))
        if is_library(str(cached.__module__)):
            return
        self._has_caches = True
        for held in gc.get_referents(cached):
            if type(held) is not dict:
                self._pending += [] if isinstance(held, type) else [(held, name)]
            elif held is not vars(cached):
                for key, result in held.items():
                    if type(result) not in _ATOMS:
                        self._follow(Kind.ITEM, held, key, result, name)

    def _find_keys(self, name: str) -> list[Any] | None:
        """All that `name` may stand for, unless the code computes that."""
        if name in self._usage.assigned:
            return None
        for code, callers in self._callers.items():
            for parameter in code.co_varnames:
                if name_local(code, parameter) == name:
                    names = _STATIC, _LINKED, parameter
                    is_given = callers == {_GIVEN} and _GIVEN not in self._callees.partial
                    return [key for each in names for key in self._keys[each]] if is_given else None
        return None if self._usage.sources.get(name) else self._keys[name] or None

    def _visit_picked(self, table: dict[Any, Any], name: str) -> None:
        found = [self._find_keys(key) for key in self._usage.picks[name]]
        if any(keys is None for keys in found):
            self._pending.append((table, name_items(name)))
        for key in [key for keys in found for key in keys or ()]:
            with contextlib.suppress(TypeError):
                self._follow(Kind.ITEM, table, key, table.get(key, _UNBOUND), name_items(name))

    def _visit_module(self, module: types.ModuleType, name: str) -> None:
        if module.__name__.partition(".")[0] == "scull":
            self._callees.trusted.add(name_attributes(name))
        elif is_library(module.__name__):
            self._callees.foreign.add(name_attributes(name))
        else:
            self._follow_items(vars(module), self._usage.attributes & vars(module).keys())
        if module is os and self._usage.attributes & _ENVIRONMENT:
            self._pending.append((os.environ, HIDDEN))

    def _visit_partial(self, partial: Any, name: str) -> None:
        self._pending.append((partial.func, name))
        given = dict(partial.keywords)
        for index, value in enumerate(partial.args):
            # A name that grew from `name` would grow without end in a cycle.
            given[key := f"<{id(partial)}:{index}>"] = value
            self._usage.link(name_argument(name, index), Value.named(key))
            self._callees.partial.add(name)
        for key, value in given.items():
            self._usage.whole.add(key)
            self._usage.link(name_argument(name, EVERY), Value.named(key))
            if type(partial.func) not in _WRAPPERS and is_foreign(partial.func):
                self._usage.link(ESCAPED, Value.named(key))
            self._pending.append((value, key))

    def _add_code(self, function: types.FunctionType, name: str) -> Usage:
        code = function.__code__
        usage = self._followed[function, name] = find_usage(code)
        if code not in self._codes:
            self._codes.add(code)
            self._usage.update(usage)
        link_parameters(self._usage, name, code)
        return usage

    def _visit_function(self, function: types.FunctionType, name: str) -> None:
        code = function.__code__
        is_followed = not is_library(str(function.__globals__.get("__name__")))
        if is_followed:
            usage = self._followed.get((function, name)) or self._add_code(function, name)
            self._callers[code].add(name)
            self._follow_items(function.__globals__, usage.globals)
            self._callees.builtins |= usage.globals - function.__globals__.keys()
            if "globals" in usage.globals:
                self._follow_items(function.__globals__, usage.attributes)
            self._follow_items(sys.modules, usage.modules)
            self._follow_items(vars(function), self._usage.attributes & vars(function).keys())
            if function.__defaults__:
                self._guard(Kind.ATTRIBUTE, function, "__defaults__", function.__defaults__, name)
        elif isinstance(registry := vars(function).get("registry"), types.MappingProxyType):
            # That of `functools.singledispatch`.
            self._pending.append((registry, name))
        elif function in (os.getenv, os.getenvb):
            self._pending.append((os.environ, HIDDEN))
        # A library's function may wrap one of the user's. Its dicts are caches.
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                contents = cell.cell_contents
            except ValueError:
                contents = _UNBOUND
            if is_followed:
                self._follow(Kind.CELL, cell, None, contents, variable)
            elif type(contents) is not dict:
                self._pending.append((contents, name))
        parameters = code.co_varnames[: code.co_argcount][::-1]
        self._pending += zip((function.__defaults__ or ())[::-1], parameters, strict=False)
        if defaults := function.__kwdefaults__:
            self._follow_items(defaults, defaults)

    def _visit_container(self, container: Any, name: str) -> None:
        kind = type(container)
        is_whole = name in self._usage.whole or name in (HIDDEN, _LINKED)
        if not is_whole and name in self._usage.picks:
            # A subclass may look a key up in any way.
            is_whole = kind not in (dict, defaultdict, OrderedDict)
            self._picked += [] if is_whole else [(container, name)]
        # The items of what is only picked from may themselves be used in any way.
        is_picked = name in self._usage.picks and name not in self._usage.whole
        inner = name_items(name) if is_picked else name
        if issubclass(kind, dict | types.MappingProxyType):
            # Its length stands for all the keys that it lacks.
            self._guard(Kind.SUMMARY, container, len, len(container), name)
            self._follow_items(container, self._usage.attributes & container.keys())
            if is_whole:
                self._guard(Kind.MEMBERS, container, None, tuple(container), name)
                base: Any = dict if issubclass(kind, dict) else kind
                if len(container) > _MAX_ITEM_GUARDS:
                    values = base.values(container)
                    self._guard(Kind.MEMBERS, values, None, tuple(values), name)
                else:
                    for key, item in base.items(container):
                        if key not in self._usage.attributes:
                            self._guard(Kind.ITEM, container, key, item, name)
                members = itertools.chain(container, base.values(container))
                self._pending += [(each, inner) for each in members if type(each) not in _ATOMS]
        elif issubclass(kind, tuple | frozenset):
            self._pending += [(item, inner) for item in container]
            # A named tuple's items are its attributes too.
            self._pending += zip(container, getattr(kind, "_fields", ()), strict=False)
        elif issubclass(kind, _COLLECTIONS) and is_whole:
            self._guard(Kind.MEMBERS, container, None, tuple(container), name)
            self._pending += [(item, inner) for item in container if type(item) not in _ATOMS]
        elif issubclass(kind, _COLLECTIONS):
            self._guard(Kind.SUMMARY, container, len, len(container), name)

    def _visit_class(self, kind: type, name: str, special: frozenset[str] = frozenset()) -> None:
        named: set[str] = set()
        for base in reversed(kind.__mro__):
            if is_library(str(base.__module__)):
                continue
            members = self._views.setdefault(id(base), vars(base))
            # A class may come to hide what it inherits.
            named |= self._usage.attributes & members.keys()
            self._follow_items(members, named)
            for key, member in members.items():
                if callable(member) and (key in special or _is_called_unnamed(key)):
                    self._follow(Kind.ITEM, members, key, member, name)

    def _visit_object(self, instance: Any, name: str) -> None:
        kind: Any = type(instance)
        self._visit_class(kind, name)
        is_record = kind.__name__.endswith("Namespace") or not is_library(str(kind.__module__))
        aliases = {name, "self"} if is_record else set()
        self._records |= aliases
        is_compared = name in self._compared and kind.__eq__ is not object.__eq__
        # The name that all its attributes have, if code may read one that is not written out.
        unnamed = (
            ESCAPED
            if aliases & self._escaped or (is_record and is_compared)
            else self._usage.is_open and is_record and HIDDEN
        )
        for base in kind.__mro__:
            for key in vars(base) if unnamed else self._usage.attributes & vars(base).keys():
                if isinstance(vars(base)[key], types.MemberDescriptorType):
                    slot = getattr(instance, key, _UNBOUND)
                    self._follow(Kind.ATTRIBUTE, instance, key, slot, key)
                    if unnamed:
                        self._follow(Kind.ATTRIBUTE, instance, key, slot, unnamed)
        attributes = None
        with contextlib.suppress(AttributeError):
            attributes = kind.__getattribute__(instance, "__dict__")
        if not isinstance(attributes, dict):
            return
        self._follow_items(attributes, self._usage.attributes & attributes.keys())
        if is_ours(kind):
            held = instance._list_held() if isinstance(instance, Holder) else ()
            for value in (*held, attributes.get("__wrapped__")):
                self._pending.append((value, name if callable(value) else _LINKED))
            return
        self._guard(Kind.ATTRIBUTE, instance, "__dict__", attributes, name)
        self._guard(Kind.SUMMARY, attributes, len, len(attributes), name)
        if self._codes and not is_record and not hasattr(kind, "forward"):
            methods = frozenset(
                {"__call__", *(x for x in self._usage.attributes if hasattr(kind, x))}
            )
            for key in find_attributes(kind, methods) & attributes.keys():
                self._follow(Kind.ITEM, attributes, key, attributes[key], name)
        if unnamed:
            for key, value in attributes.items():
                self._follow(Kind.ITEM, attributes, key, value, unnamed)
        elif is_opaque(kind):
            # Calling it, or an item of it, may run the functions that it holds.
            self._usage.objects[name].add(HIDDEN)
            self._usage.functions.add(name)
            self._usage.sources[name_result(name)].add(HIDDEN)
            # What a subclass has added is read by its own code, which is followed.
            inherited = find_attributes(kind, frozenset(dir(kind))) if is_record else attributes
            for key, value in attributes.items():
                if callable(value):
                    self._pending.append((value, name))
                elif key in inherited and isinstance(value, dict | list | tuple) and value:
                    self._pending.append((value, HIDDEN))
