"""Finds the Python state that code can reach with the names that it has used so far.

It errs on the safe side: an attribute's name counts for every object that has been reached.
"""

import gc
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any, NamedTuple

import numpy as np

from . import _purity
from ._watch import CONTAINERS, MISSING, Watch

# Checking more than this on each call would cost more than Scull saves.
_MOST_ELEMENTS = 100_000
_BYTES_PER_ELEMENT = 64
BUILT = "_built"
"""Paddle sets this on each layer that it traces. Only a layer with `_build_once` depends on it."""
_LAYOUT = {"__dict__", "__dictoffset__", "__weaklistoffset__", "__vectorcalloffset__"}
_PLAIN = {int, bool, float, complex, str, bytes}


class _Names:
    """The names that code has used, and the work that waits for the others."""

    def __init__(self) -> None:
        self.used: set[str] = set()
        self.everything = False
        self._waiting: dict[str, list[Callable[[], None]]] = defaultdict(list)
        self._computable: list[Callable[[], None]] = []

    def wait(self, name: str, action: Callable[[], None], computable: bool = False) -> None:
        if name in self.used or (computable and self.everything):
            action()
            return
        self._waiting[name].append(action)
        if computable:
            self._computable.append(action)

    def use(self, name: str) -> None:
        self.used.add(name)
        for action in self._waiting.pop(name, ()):
            action()

    def use_everything(self) -> None:
        self.everything = True
        while self._computable:
            self._computable.pop()()


class _Namespace(NamedTuple):
    entries: Mapping[str, Any]
    first_keys: frozenset[str]
    write: Callable[[str, Any], None]
    names: _Names
    computable: bool


class Reach:
    """Adds to a Watch whatever is reached.

    Attributes:
        obstacles: For the name of each thing that was reached and cannot be watched, the reason.
    """

    def __init__(self, watch: Watch) -> None:
        self.obstacles: dict[str, str] = {}
        self._watch = watch
        self._cells = _Names()
        self._attributes = _Names()
        # Without those that only Paddle names, which are too many to look up in every module.
        self._own_attributes = _Names()
        self._namespaces: list[_Namespace] = []
        # The values keep the objects alive, so that no id is used twice.
        self._seen: dict[int, Any] = {}
        self._owners: set[int] = set()
        self._codes: dict[int, CodeType] = {}
        self._variables: set[tuple[int, str]] = set()
        self._pinned: set[tuple[int, str]] = set()
        self._queue: list[tuple[str, Any]] = []
        self._elements = 0

    def has_code(self, code: CodeType) -> bool:
        """Whether `code` belongs to a function that was reached, and must be followed."""
        return id(code) in self._codes

    def has_any(self, values: Iterable[Any]) -> bool:
        """Whether one of `values` is an instance or a container that is watched."""
        return not self._owners.isdisjoint(map(id, values))

    def is_named(self, attribute: str) -> bool:
        """Whether code other than Paddle's has used `attribute`."""
        return attribute in self._own_attributes.used

    def add(self, name: str, value: Any) -> None:
        """Reaches `value`."""
        self._queue.append((name, value))
        self._settle()

    def use_global(self, space: dict[str, Any], builtins: dict[str, Any], name: str) -> None:
        self._entry(space, partial(_store, space), name)
        if name not in space:
            self._entry(builtins, partial(_store, builtins), name)
        self._settle()

    def pin(self, space: dict[str, Any], name: str) -> Any:
        """Watches what a name in one of Paddle's modules is bound to, but not that thing itself."""
        if (id(space), name) not in self._pinned:
            self._pinned.add((id(space), name))
            read = partial(space.get, name, MISSING)
            self._watch.variable(name, read, partial(_store, space, name))
        return space.get(name)

    def use_cell(self, name: str) -> None:
        self._cells.use(name)
        self._settle()

    def use_attribute(self, name: str, by_paddle: bool = False) -> None:
        if not (by_paddle and name == BUILT):
            self._attributes.use(name)
        if not by_paddle:
            self._own_attributes.use(name)
        self._settle()

    def use_any_attribute(self) -> None:
        self._attributes.use_everything()
        self._own_attributes.use_everything()
        self._settle()

    def finish(self) -> None:
        """Watches for the attributes that were named and did not exist."""
        shared: dict[tuple[int, frozenset[str]], set[str]] = {}
        for entries, first_keys, write, names, computable in self._namespaces:
            if (id(names), first_keys) not in shared:
                shared[id(names), first_keys] = names.used - first_keys
            absent = shared[id(names), first_keys]
            if computable and names.everything:
                self._watch.size(entries, len(first_keys))
                absent = entries.keys() - first_keys
            if names is self._own_attributes:
                # A module that imports a part of itself on first use has not changed.
                absent = absent - {k for k, v in entries.items() if isinstance(v, ModuleType)}
            self._watch.absent(entries, absent, partial(_remove, write))

    def _settle(self) -> None:
        while self._queue:
            name, value = self._queue.pop()
            if type(value) not in _PLAIN and value is not MISSING and id(value) not in self._seen:
                self._seen[id(value)] = value
                self._visit(name, value)

    def refuse(self, name: str, why: str = "which has state or effects of its own") -> None:
        """Records an obstacle."""
        self.obstacles[name] = f"it uses {name}, {why}"

    def _affords(self, name: str, count: int) -> bool:
        self._elements += count
        if self._elements > _MOST_ELEMENTS:
            self.refuse(name, "and so more Python state than is worth checking")
        return self._elements <= _MOST_ELEMENTS

    def _visit(self, name: str, value: Any) -> None:
        import paddle

        kind = type(value)
        if _purity.has_no_state(kind) or value is paddle._C_ops:
            return
        if issubclass(kind, paddle.Tensor):
            self._tensor(name, value)
        elif kind is np.ndarray and not value.dtype.hasobject:
            if self._affords(name, value.nbytes // _BYTES_PER_ELEMENT):
                self._watch.array(name, value)
        elif issubclass(kind, ModuleType):
            self._module(value)
        elif issubclass(kind, type):
            self._class(value)
        elif kind is FunctionType:
            self._function(name, value)
        elif issubclass(kind, BuiltinFunctionType | MethodWrapperType) or kind is type(np.sum):
            self._native(name, value)
        elif kind.__module__.startswith("scull.paddle.") and hasattr(value, "__wrapped__"):
            self._owners.add(id(value))
            self._queue.append((name, value.__wrapped__))
        elif _purity.is_transparent(kind):
            self._instance(name, value)
        elif callable(value):
            self.refuse(name)
        else:
            self.refuse(name, f"a {kind.__name__}, which has state or effects of its own")

    def _tensor(self, name: str, tensor: Any) -> None:
        self._watch.tensor(name, tensor)
        entries, names = vars(tensor), self._own_attributes
        write = partial(_store, entries)
        self._namespaces.append(_Namespace(entries, frozenset(entries), write, names, False))
        for key in entries:
            names.wait(key, partial(self.refuse, key, "which a traced tensor lacks"))

    def _native(self, name: str, function: Any) -> None:
        owner = getattr(function, "__self__", None)
        if owner is not None and not isinstance(owner, ModuleType):
            self._queue.append((name, owner))
        elif not _purity.is_pure_native(function):
            self.refuse(name)
        elif function.__name__ in _purity.COMPUTED_NAMES:
            self._attributes.use_everything()
            self._own_attributes.use_everything()

    def _module(self, module: ModuleType) -> None:
        entries, pure = vars(module), _purity.is_pure_module(module.__name__)
        write = partial(_store, entries)
        self._namespace(entries, write, self._own_attributes, not pure)
        if not pure:
            self._entry(entries, write, "__getattr__")

    def _class(self, kind: type) -> None:
        import paddle

        if _purity.has_no_state(kind) or issubclass(kind, paddle.Tensor):
            return
        if _purity.is_native(kind):
            self._native(kind.__name__, kind)
            return
        self._queue += [(kind.__name__, other) for other in (type(kind), *kind.__mro__[1:])]
        write = partial(_store_attribute, type, kind)
        pure = _purity.is_pure_code(kind.__module__, kind.__qualname__)
        self._namespace(vars(kind), write, self._attributes, not pure)
        # Python calls these without naming them.
        for name, value in list(vars(kind).items()):
            if _is_special(name) and (callable(value) or isinstance(value, classmethod)):
                self._entry(vars(kind), write, name)

    def _function(self, name: str, function: FunctionType) -> None:
        module, code = str(function.__globals__.get("__name__")), function.__code__
        package = module.partition(".")[0]
        if package in ("paddle", "scull") and hasattr(function, "__wrapped__"):
            self._queue.append((name, function.__wrapped__))
            return
        if _purity.is_pure_code(module, code.co_qualname):
            return
        if package == "numpy":
            self.refuse(name)
            return
        self.add_code(code)
        self._attributes_of(function)
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            read, write = partial(getattr, function, part), partial(setattr, function, part)
            self._variable(function, part, read, write)
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            accessors = partial(_read_cell, cell), partial(_write_cell, cell)
            self._cells.wait(variable, partial(self._variable, cell, variable, *accessors))

    def add_code(self, code: CodeType) -> None:
        """Reaches `code`, and the functions that it defines."""
        self._codes[id(code)] = code
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self.add_code(constant)

    def _instance(self, name: str, value: Any) -> None:
        kind = type(value)
        self._owners.add(id(value))
        if kind is MappingProxyType:
            self._queue += [(name, mapping) for mapping in gc.get_referents(value)]
        elif issubclass(kind, tuple | frozenset):
            self._queue += [(name, element) for element in value]
        elif issubclass(kind, CONTAINERS):
            plain: Any = next(each for each in CONTAINERS if issubclass(kind, each))
            if self._affords(name, plain.__len__(value)):
                self._queue += [(name, x) for x in self._watch.contents(name, value, plain)]
        if not _purity.is_native(kind):
            write = partial(object.__setattr__, value, "__class__")
            self._variable(value, "__class__", partial(type, value), write)
        if kind.__dictoffset__ and kind is not OrderedDict:
            self._attributes_of(value)
        for base in kind.__mro__:
            for member, slot in vars(base).items():
                if type(slot) is MemberDescriptorType and member not in _LAYOUT:
                    self._slot(name, value, slot)

    def _slot(self, name: str, owner: Any, slot: MemberDescriptorType) -> None:
        read, write = partial(_read_slot, slot, owner), partial(_write_slot, slot, owner)
        if _purity.is_native(slot.__objclass__):
            # Such as the function of a method or a property, which Python uses without naming it.
            self._queue.append((name, self._watch.variable(name, read, write)))
        else:
            action = partial(self._variable, owner, slot.__name__, read, write)
            self._attributes.wait(slot.__name__, action, computable=True)

    def _attributes_of(self, value: Any) -> None:
        read = partial(object.__getattribute__, value, "__dict__")
        entries = self._watch.variable("__dict__", read, partial(setattr, value, "__dict__"))
        self._namespace(entries, partial(_store, entries), self._attributes, True)

    def _namespace(
        self,
        entries: Mapping[str, Any],
        write: Callable[[str, Any], None],
        names: _Names,
        computable: bool,
    ) -> None:
        self._namespaces.append(_Namespace(entries, frozenset(entries), write, names, computable))
        for name in list(entries):
            action = partial(self._entry, entries, write, name)
            names.wait(name, action, computable and name != BUILT and not _is_special(name))

    def _entry(
        self, entries: Mapping[str, Any], write: Callable[[str, Any], None], name: str
    ) -> None:
        self._variable(entries, name, partial(entries.get, name, MISSING), partial(write, name))

    def _variable(
        self, owner: object, name: str, read: Callable[[], Any], write: Callable[[Any], None]
    ) -> None:
        if (id(owner), name) not in self._variables:
            self._variables.add((id(owner), name))
            self._queue.append((name, self._watch.variable(name, read, write)))


def _is_special(name: object) -> bool:
    return isinstance(name, str) and name.startswith("__") and name.endswith("__")


def _remove(write: Callable[[str, Any], None], name: str) -> None:
    write(name, MISSING)


def _store(entries: dict[str, Any], name: str, value: Any) -> None:
    if value is MISSING:
        entries.pop(name, None)
    else:
        entries[name] = value


def _store_attribute(base: Any, owner: Any, name: str, value: Any) -> None:
    if value is MISSING:
        base.__delattr__(owner, name)
    else:
        base.__setattr__(owner, name, value)


def _read_cell(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _write_cell(cell: CellType, value: Any) -> None:
    _store_attribute(object, cell, "cell_contents", value)


def _read_slot(slot: MemberDescriptorType, owner: Any) -> Any:
    try:
        return slot.__get__(owner)
    except AttributeError:
        return MISSING


def _write_slot(slot: MemberDescriptorType, owner: Any, value: Any) -> None:
    if value is MISSING:
        slot.__delete__(owner)
    else:
        slot.__set__(owner, value)
