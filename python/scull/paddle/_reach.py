"""The walk of `compile`: the state that the lines so far can touch, and how to put it back.

Whatever is not known to be pure is followed, or else refused.
"""

from collections import OrderedDict
from collections.abc import Iterable, Set
from operator import attrgetter
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    MappingProxyType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import numpy as np

from scull import _native
from scull._state.guards import UNBOUND, Guard, Kind
from scull._state.names import Names, list_codes
from scull._state.walk import (
    CONTAINERS,
    Uses,
    Walk,
    find_base,
    is_special,
    list_views,
    unwrap_proxy,
)

from . import _purity

# Checking more than this on each call would cost more than Scull saves.
_MOST_ELEMENTS = 100_000
_BYTES_PER_ELEMENT = 64
BUILT = "_built"
"""Paddle sets this on each layer that it traces. Only a layer with `_build_once` depends on it."""
# A plan reads a tensor's elements on each call.
_summarize_tensor = attrgetter("shape", "dtype", "stop_gradient")


def _summarize_array(array: Any) -> tuple[Any, ...]:
    return array.shape, array.dtype, array.tobytes()


class Reach(Walk):
    """All that a function has been able to touch, as it was before.

    Attributes:
        obstacles: For the name of each thing that was reached and cannot be guarded, the reason.
    """

    def __init__(self) -> None:
        super().__init__()
        self.obstacles: dict[str, str] = {}
        # Without those that only Paddle names, which are too many to look up in every module.
        self._own_attributes = Uses()
        # Whether code computes an attribute's name, what that can reach, and in which namespaces.
        self._is_open = False
        self._computable: list[tuple[Kind, Any, Any, str]] = []
        self._open_namespaces: set[int] = set()
        # By the id of its members.
        self._classes: dict[int, type] = {}
        self._owners: set[int] = set()
        self._codes: dict[int, CodeType] = {}
        self._elements = 0

    def has_code(self, code: CodeType) -> bool:
        """Whether `code` belongs to a function that was reached, and must be followed."""
        return id(code) in self._codes

    def has_any(self, values: Iterable[Any]) -> bool:
        """Whether one of `values` is an instance or a container that is guarded."""
        return not self._owners.isdisjoint(map(id, values))

    def is_named(self, attribute: str) -> bool:
        """Whether code other than Paddle's has used `attribute`."""
        return attribute in self._own_attributes.used

    def add(self, name: str, value: Any) -> None:
        self._pending.append((value, name))
        self._settle()

    def add_code(self, code: CodeType) -> None:
        self._codes.update((id(each), each) for each in list_codes(code))

    def use(self, names: Names, frame: FrameType, matches: bool) -> None:
        """A line is about to run. One that `matches` a class reads attributes by position."""
        self._use(names, frame.f_globals)
        for name in sorted(names.globals - frame.f_globals.keys()):
            self._follow_item(frame.f_builtins, name)
        self._own_attributes.use(names.attributes | names.strings)
        self._is_open |= matches or not names.attributes.isdisjoint(_purity.COMPUTED_NAMES)
        self._settle()

    def use_attributes(self, names: Set[str]) -> None:
        """Paddle's own code is about to use them."""
        self._attributes.use(names)
        self._settle()

    def pin(self, scope: dict[str, Any], name: str) -> Any:
        """Guards what a name in one of Paddle's modules is bound to, but not that thing itself."""
        return self._guard(Kind.ITEM, scope, name, name)

    def refuse(self, name: str, why: str = "which has state or effects of its own") -> None:
        self.obstacles[name] = f"it uses {name}, {why}"

    def undo(self) -> list[str]:
        """Ends the walk, puts back what has changed, and gives the names."""
        changed = []
        for guard, names in self._find_changed().values():
            self._restore(guard)
            changed.append(min(names))
        for entries, keys, uses in self._namespaces.values():
            is_open = self._is_open and id(entries) in self._open_namespaces
            for key in entries.keys() - keys:
                # A module that imports a part of itself on first use has not changed.
                is_import = uses is self._own_attributes and isinstance(entries[key], ModuleType)
                if (is_open or key in uses.used) and not is_import:
                    self._restore(Guard(Kind.ITEM, entries, key, UNBOUND))
                    changed.append(key)
            if is_open:
                self._guard(Kind.SUMMARY, entries, len, "")
        self._close()
        return list(dict.fromkeys(changed))

    def get_guards(self) -> _native.Guards:
        return _native.Guards(tuple(guard for guard, _ in self._guards.values()))

    def _restore(self, guard: Guard) -> None:
        kind, holder, key, old = guard
        if kind is Kind.MEMBERS:
            self._refill(holder)
        elif key is _summarize_array:
            holder.flat[:] = np.frombuffer(old[2], old[1])
        elif key is _summarize_tensor:
            holder.stop_gradient = old[2]
        elif kind is Kind.SLOT:
            key.__delete__(holder) if old is UNBOUND else key.__set__(holder, old)
        elif kind is not Kind.ITEM:
            _assign(object, holder, "__class__" if key is type else key, old)
        elif id(holder) in self._classes:
            _assign(type, self._classes[id(holder)], key, old)
        elif old is UNBOUND:
            holder.pop(key, None)
        else:
            holder[key] = old

    def _refill(self, container: Any) -> None:
        base = find_base(container)
        saved = [self._guard(Kind.MEMBERS, container, view, "") for view in list_views(container)]
        base.clear(container)
        if issubclass(base, dict):
            for key, value in zip(*saved, strict=True):
                base.__setitem__(container, key, value)
        else:
            (set.update if base is set else base.extend)(container, *saved)

    def _settle(self) -> None:
        super()._settle()
        while self._is_open and self._computable:
            self._follow(*self._computable.pop())
            super()._settle()

    def _affords(self, name: str, count: int) -> bool:
        self._elements += count
        if self._elements > _MOST_ELEMENTS:
            self.refuse(name, "and so more Python state than is worth checking")
        return self._elements <= _MOST_ELEMENTS

    def _visit(self, value: Any, name: str) -> None:
        import paddle

        kind = type(value)
        if not self._is_new(value) or _purity.has_no_state(kind) or value is paddle._C_ops:
            return
        if issubclass(kind, paddle.Tensor):
            self._guard(Kind.SUMMARY, value, _summarize_tensor, name)
            self._visit_namespace(vars(value), self._own_attributes)
            self._own_attributes.wait(
                set(vars(value)), lambda key: self.refuse(key, "which a traced tensor lacks")
            )
        elif kind is np.ndarray and not value.dtype.hasobject:
            if self._affords(name, value.nbytes // _BYTES_PER_ELEMENT):
                self._guard(Kind.SUMMARY, value, _summarize_array, name)
        elif issubclass(kind, ModuleType):
            self._visit_namespace(vars(value), self._own_attributes)
            if not _purity.is_pure_module(value.__name__):
                self._open(vars(value))
                self._follow_item(vars(value), "__getattr__")
        elif issubclass(kind, type):
            if not _purity.has_no_state(value) and not issubclass(value, paddle.Tensor):
                self._visit_type(value)
        elif kind is FunctionType:
            self._visit_function(value, name)
        elif issubclass(kind, BuiltinFunctionType | MethodWrapperType) or kind is type(np.sum):
            self._visit_native(value, name)
        elif kind.__module__.startswith("scull.paddle.") and hasattr(value, "__wrapped__"):
            self._owners.add(id(value))
            self._pending.append((value.__wrapped__, name))
        elif _purity.is_transparent(kind):
            self._visit_object(value, name)
        elif callable(value):
            self.refuse(name)
        else:
            self.refuse(name, f"a {kind.__name__}, which has state or effects of its own")

    def _visit_native(self, function: Any, name: str) -> None:
        owner = getattr(function, "__self__", None)
        if owner is not None and not isinstance(owner, ModuleType):
            self._pending.append((owner, name))
        elif not _purity.is_pure_native(function):
            self.refuse(name)
        elif function.__name__ in _purity.COMPUTED_NAMES:
            self._is_open = True

    def _visit_type(self, kind: type) -> None:
        if _purity.is_native(kind):
            self._visit_native(kind, kind.__name__)
            return
        self._pending += [(other, kind.__name__) for other in (type(kind), *kind.__mro__[1:])]
        members = self._visit_class(kind, kind.__name__)
        self._classes[id(members)] = kind
        if not _purity.is_pure_code(kind.__module__, kind.__qualname__):
            self._open(members)

    def _visit_function(self, function: FunctionType, name: str) -> None:
        module = str(function.__globals__.get("__name__"))
        package = module.partition(".")[0]
        if package in ("paddle", "scull") and hasattr(function, "__wrapped__"):
            self._pending.append((function.__wrapped__, name))
        elif _purity.is_pure_code(module, function.__code__.co_qualname):
            return
        elif package == "numpy":
            self.refuse(name)
        else:
            super()._visit_function(function, name)
            self.add_code(function.__code__)
            self._visit_attributes(function)

    def _visit_object(self, value: Any, name: str) -> None:
        kind = type(value)
        self._owners.add(id(value))
        if kind is MappingProxyType:
            self._pending.append((unwrap_proxy(value), name))
        elif issubclass(kind, tuple | frozenset):
            self._pending += [(element, name) for element in value]
        elif issubclass(kind, CONTAINERS) and self._affords(name, find_base(value).__len__(value)):
            for view in list_views(value):
                self._follow_members(value, view, name)
        if not _purity.is_native(kind):
            self._pending.append((kind, name))
        if kind.__dictoffset__ and kind is not OrderedDict:
            self._visit_attributes(value)
        for slot in self._visit_instance(value, name):
            if _purity.is_native(slot.__objclass__):
                # Such as the function of a method or a property, which Python uses unnamed.
                self._follow(Kind.SLOT, value, slot, name)
            else:
                self._computable.append((Kind.SLOT, value, slot, slot.__name__))

    def _visit_attributes(self, value: Any) -> None:
        entries = self._guard(Kind.ATTRIBUTE, value, "__dict__", "__dict__")
        self._visit_namespace(entries, self._attributes)
        self._open(entries)

    def _open(self, entries: dict[str, Any]) -> None:
        """A computed name may be any of these."""
        self._open_namespaces.add(id(entries))
        keys = (key for key in entries if key != BUILT and not is_special(key))
        self._computable += [(Kind.ITEM, entries, key, key) for key in keys]


def _assign(base: Any, owner: Any, name: str, value: Any) -> None:
    if value is UNBOUND:
        base.__delattr__(owner, name)
    else:
        base.__setattr__(owner, name, value)
