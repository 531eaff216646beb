"""Follows names to objects, and leaves a guard for each step.

It errs on the safe side: an attribute's name counts for every object that has been reached.
"""

import functools
import gc
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Set
from types import FunctionType, MemberDescriptorType
from typing import Any, NamedTuple

from scull import _native

from .guards import UNBOUND, Guard, Kind
from .names import Names

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range})
CONTAINERS = (OrderedDict, dict, list, set, deque, bytearray)
# The name of the guards that see an attribute appear.
APPEARED = "<appeared>"
HEAP_TYPE = 1 << 9
_LAYOUT = {"__dict__", "__dictoffset__", "__weaklistoffset__", "__vectorcalloffset__"}

# By its kind, the id of its holder and its key: each guard, and the names that led to it.
Guards = dict[tuple[Kind, int, Any], tuple[Guard, set[str]]]


class Uses:
    """The names that code has used so far, and the work that waits for others."""

    def __init__(self) -> None:
        self.used: set[str] = set()
        self.waiting: list[tuple[Set[str], Callable[[str], object]]] = []

    def wait(self, names: Set[str], action: Callable[[str], object]) -> None:
        """Runs `action` on each of `names`, once that is used."""
        if names:
            self.waiting.append((names, action))
            for name in sorted(names & self.used):
                action(name)

    def use(self, names: Set[str]) -> None:
        if new := names - self.used:
            self.used |= new
            for awaited, action in self.waiting:
                for name in sorted(awaited & new):
                    action(name)


class Namespace(NamedTuple):
    """The attributes of an object, a class or a module, and those that it had when reached."""

    entries: dict[str, Any]
    keys: frozenset[str]
    uses: Uses


class Walk:
    """A subclass decides in `_visit` how far each object is followed."""

    def __init__(self) -> None:
        self._guards: Guards = {}
        self._attributes, self._cells = Uses(), Uses()
        self._namespaces: dict[int, Namespace] = {}
        # Each object that is yet to be visited, and the name that led to it.
        self._pending: list[tuple[Any, str]] = []
        # The values keep the objects alive, so that no id is used twice.
        self._seen: dict[tuple[int, str], Any] = {}

    def _visit(self, value: Any, name: str) -> None:
        raise NotImplementedError

    def _is_new(self, value: Any, name: str = "") -> bool:
        """Whether it can hold state, and is met under this name for the first time."""
        if type(value) in ATOMS or value is UNBOUND or (id(value), name) in self._seen:
            return False
        self._seen[id(value), name] = value
        return True

    def _settle(self) -> None:
        while self._pending:
            self._visit(*self._pending.pop())

    def _close(self) -> None:
        """Ends the walk with guards for the attributes that were named and do not exist."""
        named: dict[Uses, frozenset[str]] = {}
        for entries, _, uses in self._namespaces.values():
            if uses not in named:
                named[uses] = frozenset(uses.used)
            self._guard(Kind.SUMMARY, entries, named[uses].intersection, APPEARED)
        # The actions refer to this, and the cycle would keep old values alive.
        for uses in self._attributes, self._cells, *named:
            uses.waiting.clear()

    def _find_changed(self) -> Guards:
        if _native.Guards(tuple(guard for guard, _ in self._guards.values())).hold():
            return {}
        return {key: x for key, x in self._guards.items() if not _native.Guards(x[:1]).hold()}

    def _guard(self, kind: Kind, holder: Any, key: Any, name: str) -> Any:
        """Gives what the state was when it was first guarded."""
        if (identity := (kind, id(holder), key)) not in self._guards:
            self._guards[identity] = Guard.take(kind, holder, key), set()
        guard, names = self._guards[identity]
        names.add(name)
        return guard.expected

    def _follow(self, kind: Kind, holder: Any, key: Any, name: str) -> None:
        self._pending.append((self._guard(kind, holder, key, name), name))

    def _follow_item(self, entries: dict[str, Any], key: str) -> None:
        self._follow(Kind.ITEM, entries, key, key)

    def _follow_named(self, entries: dict[str, Any]) -> None:
        self._attributes.wait(dict.keys(entries), lambda key: self._follow_item(entries, key))

    def _follow_members(self, container: Any, view: Any, name: str) -> None:
        members = self._guard(Kind.MEMBERS, container, view, name)
        self._pending += [(each, name) for each in members if type(each) not in ATOMS]

    def _use(self, names: Names, scope: dict[str, Any]) -> None:
        """Code with the globals `scope` may run."""
        for name in sorted(names.globals):
            self._follow_item(scope, name)
        for module, name in names.list_modules(scope):
            self._follow(Kind.ITEM, sys.modules, module, name)
        self._cells.use(names.cells)
        self._attributes.use(names.attributes | names.strings)

    def _visit_namespace(self, entries: dict[str, Any], uses: Uses) -> None:
        if id(entries) not in self._namespaces:
            self._namespaces[id(entries)] = Namespace(entries, keys := frozenset(entries), uses)
            uses.wait(keys, lambda key: self._follow_item(entries, key))

    def _visit_function(self, function: FunctionType, name: str) -> None:
        code = self._guard(Kind.ATTRIBUTE, function, "__code__", name)
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        self._cells.wait(
            cells.keys(), lambda key: self._follow(Kind.ATTRIBUTE, cells[key], "cell_contents", key)
        )
        if function.__defaults__:
            defaults = self._guard(Kind.ATTRIBUTE, function, "__defaults__", name)
            parameters = code.co_varnames[: code.co_argcount]
            self._pending += zip(defaults[::-1], parameters[::-1], strict=False)
        if function.__kwdefaults__:
            for key in self._guard(Kind.ATTRIBUTE, function, "__kwdefaults__", name):
                self._follow_item(function.__kwdefaults__, key)

    def _visit_class(self, kind: type, name: str, unused: Collection[str] = ()) -> dict[str, Any]:
        """Gives its own members. Python calls the special methods without their being named."""
        members = unwrap_proxy(vars(kind))
        self._visit_namespace(members, self._attributes)
        for key, member in members.items():
            is_method = callable(member) or isinstance(member, classmethod)
            if is_method and is_special(key) and key not in unused:
                self._follow(Kind.ITEM, members, key, name)
        return members

    def _visit_instance(self, instance: Any, name: str) -> list[MemberDescriptorType]:
        """Guards its class and the slots that are named, and gives all the slots."""
        kind = type(instance)
        if kind.__flags__ & HEAP_TYPE:
            self._guard(Kind.SUMMARY, instance, type, name)
        slots = [
            member
            for base in kind.__mro__
            for key, member in vars(base).items()
            if type(member) is MemberDescriptorType and key not in _LAYOUT
        ]
        for slot in slots:
            self._attributes.wait(
                {slot.__name__}, functools.partial(self._follow, Kind.SLOT, instance, slot)
            )
        return slots


def is_special(name: object) -> bool:
    return isinstance(name, str) and name.startswith("__") and name.endswith("__")


def unwrap_proxy(proxy: Any) -> dict[Any, Any]:
    """The mapping behind a `MappingProxyType`."""
    mapping: dict[Any, Any] = gc.get_referents(proxy)[0]
    return mapping


def find_base(container: Any) -> Any:
    """That of `CONTAINERS` whose methods see the elements, whatever a subclass overrides."""
    return next(base for base in CONTAINERS if issubclass(type(container), base))


def list_views(container: Any) -> tuple[Any, ...]:
    """The keys of the guards for all its members."""
    base = find_base(container)
    if issubclass(base, dict):
        return base.keys, base.values
    return (None if type(container) is base else base.__iter__,)
