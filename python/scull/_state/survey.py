"""The walk of `jit`: all that a function can read, found before it is traced.

The code of libraries is not followed. Where values go is worked out only if the function reaches
a container, an object or an array, since nothing else depends on that.
"""

import contextlib
import contextvars
import functools
import gc
import itertools
import operator
import os
import types
import weakref
from array import ArrayType
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from scull._libraries import is_array

from .calls import Callees, link_calls
from .flow import (
    COMPARED,
    ESCAPED,
    EVERY,
    HIDDEN,
    SPREAD,
    Usage,
    find_usage,
    link_parameters,
    name_argument,
    name_attributes,
    name_items,
    name_local,
    name_members,
    name_result,
)
from .foreign import Holder, find_attributes, is_foreign, is_library, is_opaque, is_ours
from .guards import UNBOUND, Kind, read
from .names import find_read_names
from .walk import ATOMS, CONTAINERS, Walk, list_views, unwrap_proxy

_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_CACHE = type(functools.cache(len))
# A dict with more items has one guard for all its values.
_MAX_ITEM_GUARDS = 64
# Calling one of these calls what it holds, or gives that.
_WRAPPERS = (types.MethodType, functools.partial, staticmethod, weakref.ref, _CACHE)
# The special methods that decide no result, and those that do so only where the class is called.
_IRRELEVANT = {"__repr__", "__str__", "__eq__", "__hash__", "__del__", "__init_subclass__"}
_CONSTRUCTORS = {"__new__", "__init__", "__post_init__"}
_ENVIRONMENT = {"environ", "environb", "getenv", "getenvb"}
# The names of the function, of its static arguments, and of what Scull's own code may read.
_GIVEN, _STATIC, _LINKED = "<given>", "<static>", "<linked>"
# That of what a library's function has for a default.
_DEFAULT = "<default>"


class _Object(NamedTuple):
    instance: Any
    name: str
    slots: list[Any]
    attributes: dict[str, Any]
    # Whether its attributes are the user's.
    is_record: bool


def _get_context(variable: contextvars.ContextVar[Any]) -> Iterator[Any]:
    with contextlib.suppress(LookupError):
        yield variable.get()


class Survey(Walk):
    """All that a function, and the static arguments that it is given, can reach just now."""

    def __init__(self, function: Any, *static: Any) -> None:
        self._roots = [(function, _GIVEN), *((each, _STATIC) for each in static)]
        self._usage = Usage(whole={_GIVEN, _STATIC, ESCAPED})
        self._callees = Callees()
        # The names of the objects that a library's code is given, and of those that are compared.
        self._escaped: set[str] = set()
        self._compared: set[str] = set()
        # Whether the trace may add to what can be reached, without a guard seeing it.
        self._has_caches = False
        self._walk()

    def _walk(self) -> None:
        super().__init__()
        # How far these are followed depends on where their values go.
        self._containers: list[tuple[Any, str]] = []
        self._objects: list[_Object] = []
        self._arrays: dict[int, tuple[Any, set[str]]] = {}
        # For each name, all that it stands for, and those of the values that are bound to it.
        self._values: defaultdict[str, list[Any]] = defaultdict(list)
        self._bound: defaultdict[str, list[Any]] = defaultdict(list)
        # The names under which each function's code is found, and what `_usage` has yet to learn.
        self._callers: defaultdict[types.CodeType, set[str]] = defaultdict(set)
        self._unread: list[tuple[types.CodeType, str]] = []
        self._is_analysed = False
        self._pending += self._roots
        self._settle()
        if self._containers or self._objects or self._arrays:
            self._analyse()
        self._close()

    def _analyse(self) -> None:
        """Works out where values go, and follows what that brings within reach."""
        if self._is_analysed:
            return
        self._is_analysed, usage = True, self._usage
        for position, name in itertools.product((SPREAD, EVERY), (_STATIC, _LINKED)):
            usage.link_name(name_argument(_GIVEN, position), name)
        # A later step assumes the worst of what is not known, so it waits for the earlier ones.
        while any(map(self._finds_more, (self._follow_uses, self._follow_picks, self._link_calls))):
            pass
        for name in usage.iterated:
            bound = [each for each in self._bound[name] if each is not UNBOUND]
            has_plain_keys = all(type(x) is dict and ATOMS.issuperset(map(type, x)) for x in bound)
            if not bound or not has_plain_keys or usage.sources.get(name):
                usage.sources[name_members(name)].add(name)

    def _finds_more(self, step: Callable[[], None]) -> bool:
        count = len(self._seen)
        step()
        self._settle()
        return len(self._seen) > count

    def _follow(self, kind: Kind, holder: Any, key: Any, name: str) -> None:
        super()._follow(kind, holder, key, name)
        self._bound[name].append(self._pending[-1][0])

    def _visit(self, value: Any, name: str) -> None:
        if value is not UNBOUND:
            self._values[name].append(value)
        if not self._is_new(value, name):
            return
        kind = type(value)
        if callable(value) and kind not in _WRAPPERS:
            (self._callees.foreign if is_foreign(value) else self._callees.trusted).add(name)
        if kind is types.FunctionType:
            self._visit_function(value, name)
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
            self._visit_bases(value, name, _IRRELEVANT)
        elif issubclass(kind, staticmethod | classmethod):
            if kind is staticmethod and isinstance(value.__func__, types.FunctionType):
                link_parameters(self._usage, name, value.__func__.__code__, is_static=True)
            self._pending.append((value.__func__, name))
        elif issubclass(kind, property | functools.cached_property):
            self._usage.link_name(name, name_result(name))
            self._pending.append((value.fget if isinstance(value, property) else value.func, name))
        elif issubclass(kind, functools.partial | functools.partialmethod):
            self._visit_partial(value, name)
        elif kind in (operator.attrgetter, operator.methodcaller):
            paths = [each for each in value.__reduce__()[1] if isinstance(each, str)]
            self._attributes.use(parts := {part for path in paths for part in path.split(".")})
            self._usage.whole |= parts
        elif kind is contextvars.ContextVar:
            self._follow_members(value, _get_context, name)
        elif kind is _CACHE:
            self._visit_cache(value, name)
        elif issubclass(kind, _VIEWS):
            self._pending.append((unwrap_proxy(value.mapping), name))
        elif kind is types.MappingProxyType:
            self._pending.append((unwrap_proxy(value), name))
        elif kind is weakref.ref:
            self._pending.append((value(), name))
        elif issubclass(kind, ArrayType | bytearray):
            self._guard(Kind.SUMMARY, value, bytes, name)
        elif is_array(kind):
            self._visit_array(value, name)
        elif kind in (tuple, list, dict):
            if kind is not tuple or not ATOMS.issuperset(map(type, value)):
                self._visit_container(value, name)
        else:
            self._visit_container(value, name)
            self._visit_object(value, name)

    def _visit_array(self, array: Any, name: str) -> None:
        self._arrays.setdefault(id(array), (array, set()))[1].add(name)
        self._follow_named(attributes := getattr(array, "__dict__", {}))
        if isinstance(array, np.ndarray) and array.dtype == object:
            self._pending += [(each, name) for each in array.flat]
        if "_mask" in attributes:
            self._follow(Kind.ITEM, attributes, "_mask", name)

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
                    if type(result) not in ATOMS:
                        self._follow(Kind.ITEM, held, key, name)

    def _visit_module(self, module: types.ModuleType, name: str) -> None:
        if module.__name__.partition(".")[0] == "scull":
            self._callees.trusted.add(name_attributes(name))
        elif is_library(module.__name__):
            self._callees.foreign.add(name_attributes(name))
        else:
            self._visit_namespace(vars(module), self._attributes)
        if module is os:
            self._attributes.wait(
                _ENVIRONMENT, lambda _: self._pending.append((os.environ, HIDDEN))
            )

    def _visit_partial(self, partial: Any, name: str) -> None:
        self._pending.append((partial.func, name))
        given = dict(partial.keywords)
        for index, value in enumerate(partial.args):
            # A name that grew from `name` would grow without end in a cycle.
            given[key := f"<{id(partial)}:{index}>"] = value
            self._usage.link_name(name_argument(name, index), key)
            self._callees.partial.add(name)
        for key, value in given.items():
            self._usage.whole.add(key)
            self._usage.link_name(name_argument(name, EVERY), key)
            if type(partial.func) not in _WRAPPERS and is_foreign(partial.func):
                self._usage.link_name(ESCAPED, key)
            self._pending.append((value, key))

    def _visit_function(self, function: types.FunctionType, name: str) -> None:
        code, scope = function.__code__, function.__globals__
        if is_library(str(scope.get("__name__"))):
            self._visit_library_function(function, name)
            return
        super()._visit_function(function, name)
        self._use(names := find_read_names(code), scope)
        self._follow_named(vars(function))
        if "globals" in names.globals:
            for key in names.attributes | names.strings:
                self._follow_item(scope, key)
        self._callees.builtins |= names.globals - scope.keys()
        self._callers[code].add(name)
        self._unread.append((code, name))

    def _visit_library_function(self, function: types.FunctionType, name: str) -> None:
        """It may wrap one of the user's. Its dicts and sets are its own."""
        held = [read(Kind.ATTRIBUTE, cell, "cell_contents") for cell in function.__closure__ or ()]
        self._pending += [(each, name) for each in held if type(each) not in (dict, set)]
        defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
        self._pending += [(each, _DEFAULT) for each in defaults]
        if isinstance(registry := vars(function).get("registry"), types.MappingProxyType):
            # That of `functools.singledispatch`.
            self._pending.append((registry, name))
        elif function in (os.getenv, os.getenvb):
            self._pending.append((os.environ, HIDDEN))

    def _visit_bases(self, kind: type, name: str, unused: set[str]) -> None:
        for base in kind.__mro__:
            if not is_library(str(base.__module__)):
                members = self._visit_class(base, name, unused)
                if callable(members.get("forward")):
                    self._follow(Kind.ITEM, members, "forward", name)

    def _visit_container(self, container: Any, name: str) -> None:
        kind = type(container)
        if issubclass(kind, tuple | frozenset):
            # A named tuple's items are its attributes too.
            self._pending += zip(container, getattr(kind, "_fields", ()), strict=False)
        elif issubclass(kind, CONTAINERS):
            # A dict's length stands for all the keys that it lacks.
            self._guard(Kind.SUMMARY, container, len, name)
            self._follow_named(container if issubclass(kind, dict) else {})
        else:
            return
        self._containers.append((container, name))

    def _visit_object(self, instance: Any, name: str) -> None:
        kind: Any = type(instance)
        self._visit_bases(kind, name, _IRRELEVANT | _CONSTRUCTORS)
        attributes = read(Kind.ATTRIBUTE, instance, "__dict__")
        has_attributes = isinstance(attributes, dict)
        self._follow_named(attributes := attributes if has_attributes else {})
        if is_ours(kind):
            held = instance._list_held() if isinstance(instance, Holder) else ()
            for value in (*held, attributes.get("__wrapped__")):
                self._pending.append((value, name if callable(value) else _LINKED))
            return
        is_record = kind.__name__.endswith("Namespace") or not is_library(str(kind.__module__))
        slots = self._visit_instance(instance, name)
        self._objects.append(_Object(instance, name, slots, attributes, is_record))
        if not has_attributes:
            return
        self._guard(Kind.ATTRIBUTE, instance, "__dict__", name)
        self._guard(Kind.SUMMARY, attributes, len, name)
        if is_opaque(kind):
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

    def _follow_uses(self) -> None:
        usage = self._usage
        for code in {code for code, _ in self._unread}:
            usage.update(find_usage(code))
        for code, name in self._unread:
            link_parameters(usage, name, code)
        self._unread.clear()
        containers, self._containers = self._containers, []
        for container, name in containers:
            if name in usage.whole or name in (HIDDEN, _LINKED):
                self._follow_all(container, name)
                continue
            self._containers.append((container, name))
            if name not in usage.picks and isinstance(container, tuple | frozenset):
                self._follow_all(container, name)
        self._objects = [each for each in self._objects if not self._follow_unnamed(each)]
        # `scull.grad` is another thing. PyTorch warns if a tensor that keeps no gradient is asked.
        if set(map(name_attributes, usage.grad_owners)) - self._callees.trusted:
            for array, _ in self._arrays.values():
                if getattr(array, "is_leaf", False) or getattr(array, "retains_grad", False):
                    self._follow(Kind.ATTRIBUTE, array, "grad", "grad")

    def _follow_all(self, container: Any, name: str) -> None:
        if isinstance(container, tuple | frozenset):
            self._pending += [(item, name) for item in container]
        elif isinstance(container, dict) and len(container) <= _MAX_ITEM_GUARDS:
            self._follow_members(container, list_views(container)[0], name)
            for key, item in dict.items(container):
                # An item that is named, such as a count, may change without touching the others.
                if key not in self._attributes.used:
                    self._guard(Kind.ITEM, container, key, name)
                self._pending.append((item, name))
        else:
            for view in list_views(container):
                self._follow_members(container, view, name)

    def _follow_unnamed(self, found: _Object) -> bool:
        """Follows the attributes that code may read without naming them. True if that is all."""
        instance, name, slots, attributes, is_record = found
        kind: Any = type(instance)
        if not is_record:
            if self._callers and attributes and not hasattr(kind, "forward"):
                methods = {"__call__", *(x for x in self._attributes.used if hasattr(kind, x))}
                for key in find_attributes(kind, frozenset(methods)) & attributes.keys():
                    self._follow(Kind.ITEM, attributes, key, name)
            return not attributes
        is_compared = name in self._compared and kind.__eq__ is not object.__eq__
        is_escaped = is_compared or not self._escaped.isdisjoint((name, "self"))
        if is_escaped or self._usage.is_open:
            for slot in slots:
                self._follow(Kind.SLOT, instance, slot, ESCAPED if is_escaped else HIDDEN)
            for key in attributes:
                self._follow(Kind.ITEM, attributes, key, ESCAPED if is_escaped else HIDDEN)
        return is_escaped

    def _find_keys(self, name: str) -> list[Any] | None:
        """All that `name` may stand for, unless the code computes that."""
        if name in self._usage.assigned:
            return None
        for code, callers in self._callers.items():
            for parameter in code.co_varnames:
                if name_local(code, parameter) == name:
                    names = _STATIC, _LINKED, parameter
                    is_given = callers == {_GIVEN} and _GIVEN not in self._callees.partial
                    return [key for x in names for key in self._values[x]] if is_given else None
        return None if self._usage.sources.get(name) else self._values[name] or None

    def _follow_picks(self) -> None:
        """The items of what is only picked from may themselves be used in any way."""
        for table, name in self._containers:
            found = [self._find_keys(key) for key in self._usage.picks.get(name, ())]
            # A subclass may look a key up in any way.
            is_plain = type(table) in (dict, defaultdict, OrderedDict)
            if name in self._usage.picks and (not is_plain or any(x is None for x in found)):
                self._follow_all(table, name_items(name))
                continue
            for key in [key for keys in found for key in keys or ()]:
                with contextlib.suppress(TypeError):
                    self._follow(Kind.ITEM, table, key, name_items(name))

    def _link_calls(self) -> None:
        if self._callers:
            link_calls(self._usage, self._callees)
            self._escaped, self._compared = map(self._usage.find_objects, (ESCAPED, COMPARED))
            self._follow_uses()
