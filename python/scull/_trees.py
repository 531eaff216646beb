"""Nests of tuples, lists, dicts, their subclasses, dataclasses and registered classes.

None is an empty one, and all else is a leaf. A *structure* is a tree whose leaves are their own
numbers.
"""

import dataclasses
import functools
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeVar

from scull._errors import TraceError, refuse_argument
from scull._libraries import is_array
from scull._traced import Traced

PLAIN = (tuple, list, dict)
_Class = TypeVar("_Class", bound=type)
# The children of an instance, and what else it has.
_Parts = tuple[tuple[Any, ...], Any]

_registered: dict[type, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {}


class Node(tuple[Any, ...]):
    """An instance in a structure, so that its class never sees numbers for its children."""

    kind: type
    static: Any


def register_pytree_node(
    kind: type,
    flatten: Callable[[Any], tuple[Iterable[Any], Any]],
    unflatten: Callable[[Any, Any], Any],
) -> None:
    """Makes the instances of a class trees, as in JAX.

    `flatten(instance)` gives its children and a hashable rest, which is static.
    `unflatten(rest, children)` makes an instance of those.
    """
    if not isinstance(kind, type) or issubclass(kind, PLAIN) or is_array(kind):
        raise TypeError(f"{kind} is no class, or is a tree or an array already")
    if kind in _registered:
        raise ValueError(f"{kind.__name__} is registered already")
    _registered[kind] = flatten, unflatten


def register_pytree_node_class(kind: _Class) -> _Class:
    """The same, for a class with `tree_flatten(self)` and `tree_unflatten(cls, rest, children)`."""
    methods: Any = kind
    register_pytree_node(kind, methods.tree_flatten, methods.tree_unflatten)
    return kind


def is_instance_tree(value: Any) -> bool:
    kind = type(value)
    return kind in _registered or (dataclasses.is_dataclass(kind) and not issubclass(kind, PLAIN))


@functools.lru_cache(maxsize=1024)
def _list_fields(kind: Any) -> dict[str, bool]:
    """Each with whether it is marked as static."""
    return {each.name: bool(each.metadata.get("static")) for each in dataclasses.fields(kind)}


def _is_data(value: Any) -> bool:
    if isinstance(value, PLAIN):
        return not value or any(map(_is_data, value.values() if isinstance(value, dict) else value))
    is_plain = value is None or isinstance(value, int | float | Traced)
    return is_plain or is_array(type(value)) or is_instance_tree(value)


def split(instance: Any) -> _Parts:
    kind: Any = type(instance)
    if kind in _registered:
        children, rest = _registered[kind][0](instance)
        return tuple(children), rest
    fields, attributes = _list_fields(kind), _get_attributes(instance)
    data, others = {}, []
    for name in filter(attributes.__contains__, fields):
        if fields[name] or not _is_data(attributes[name]):
            others.append((name, attributes[name]))
        else:
            data[name] = attributes[name]
    # What is derived from the fields would not follow them, and so have no gradient.
    for name in sorted(attributes.keys() - fields.keys()):
        if isinstance(getattr(kind, name, None), functools.cached_property):
            continue
        if any(isinstance(x, Traced) or is_array(type(x)) for x in flatten(attributes[name])[0]):
            raise TraceError(
                f"{kind.__name__}.{name} holds an array, and is no field of the dataclass: make "
                "it a field or a property"
            )
        others.append((name, attributes[name]))
    return tuple(data.values()), (tuple(data), tuple(others))


def _join(kind: type, static: Any, children: list[Any]) -> Any:
    """As for the subclasses of containers, no constructor of a dataclass runs."""
    if kind in _registered:
        return _registered[kind][1](static, tuple(children))
    made: Any = object.__new__(kind)
    for name, value in (*zip(static[0], children, strict=True), *static[1]):
        object.__setattr__(made, name, value)
    return made


def split_argument(value: Any) -> _Parts:
    """For the native call path, of what is no container, array or number."""
    return split(value) if is_instance_tree(value) else refuse_argument(value)


def _get_attributes(container: Any) -> dict[str, Any]:
    state: Any = object.__getstate__(container)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**(in_dict or {}), **(in_slots or {})}


def _is_alias(container: Any, name: str, value: Any) -> bool:
    """Many dicts offer their items as attributes too."""
    return isinstance(container, dict) and dict.get(container, name, _is_alias) is value


def get_state(container: Any) -> tuple[Any, ...]:
    """What an instance of a subclass has besides its items. It is static."""
    attributes = [
        (name,) if _is_alias(container, name, value) else (name, value)
        for name, value in _get_attributes(container).items()
    ]
    return (container.default_factory if isinstance(container, defaultdict) else None, *attributes)


def make_like(container: Any, items: list[Any]) -> Any:
    """`container` with other items. A subclass's constructor could take anything, so none runs."""
    if isinstance(container, Node):
        return _join(container.kind, container.static, items)
    kind = type(container)
    made: Any
    if isinstance(container, dict):
        base = OrderedDict if isinstance(container, OrderedDict) else dict
        made = dict.__new__(kind)
        for key, item in zip(container, items, strict=True):
            base.__setitem__(made, key, item)
    elif isinstance(container, list):
        made = list.__new__(kind)
        list.extend(made, items)
    else:
        made = _make_tuple(kind, items)
    if isinstance(container, defaultdict):
        made.default_factory = container.default_factory
    if kind.__dictoffset__ and vars(container) is container:
        object.__setattr__(made, "__dict__", made)
    elif kind.__dictoffset__ or hasattr(kind, "__slots__"):
        for name, value in _get_attributes(container).items():
            is_alias = _is_alias(container, name, value)
            object.__setattr__(made, name, dict.get(made, name) if is_alias else value)
    return made


def _make_tuple(kind: Any, items: list[Any]) -> Any:
    try:
        return tuple.__new__(kind, items)
    except TypeError:
        # The class is written in C.
        pass
    try:
        return kind(items)
    except TypeError:
        # Such as a `torch.Size`, which holds only ints.
        return tuple(items)


def map_leaves(
    function: Callable[[Any], Any], tree: Any, is_leaf: Callable[[Any], bool] | None = None
) -> Any:
    """Visits the leaves in the order in which the native call path does."""
    return _map(function, tree, is_leaf, _join)


def _make_node(kind: type, static: Any, children: list[Any]) -> Node:
    node = Node(children)
    node.kind, node.static = kind, static
    return node


def _map(
    function: Callable[[Any], Any],
    tree: Any,
    is_leaf: Callable[[Any], bool] | None,
    join: Callable[[type, Any, list[Any]], Any],
) -> Any:
    if is_leaf and is_leaf(tree):
        return function(tree)
    if tree is None:
        return None
    if not isinstance(tree, PLAIN):
        if not is_instance_tree(tree):
            return function(tree)
        parts, static = split(tree)
        return join(type(tree), static, [_map(function, x, is_leaf, join) for x in parts])
    if type(tree) is dict:
        return {key: _map(function, value, is_leaf, join) for key, value in tree.items()}
    children = [value for _, value in tree.items()] if isinstance(tree, dict) else tree
    items = [_map(function, child, is_leaf, join) for child in children]
    return type(tree)(items) if type(tree) in PLAIN else make_like(tree, items)


def spell(tree: Any) -> tuple[Any, ...]:
    """Equal for structures that are alike in their types, their keys and the order of those."""
    if type(tree) in (int, float):
        # As a number, 0.0 would equal -0.0.
        return (repr(tree),)
    if not isinstance(tree, PLAIN):
        return type(tree), tree if isinstance(tree, Hashable) else id(tree)
    children = tree.items() if isinstance(tree, dict) else tree
    state = None if type(tree) in PLAIN else spell(get_state(tree))
    return type(tree), state, *map(spell, children)


def flatten(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> tuple[list[Any], Any]:
    """The leaves, and the structure."""
    leaves: list[Any] = []

    def number(leaf: Any) -> int:
        leaves.append(leaf)
        return len(leaves) - 1

    return leaves, _map(number, tree, is_leaf, _make_node)


def unflatten(structure: Any, leaves: list[Any]) -> Any:
    return map_leaves(leaves.__getitem__, structure)


def _list_children(structure: Any) -> list[tuple[Any, Any]]:
    """Each with its key, its name or its position."""
    if isinstance(structure, dict):
        return list(structure.items())
    if isinstance(structure, Node) and structure.kind not in _registered:
        return list(zip(structure.static[0], structure, strict=True))
    names = getattr(structure, "_fields", None) or range(len(structure or ()))
    return list(zip(names, structure or (), strict=True))


def list_paths(structure: Any) -> Iterator[tuple[Any, ...]]:
    """The keys that lead to each leaf."""
    if isinstance(structure, int):
        yield ()
        return
    for key, child in _list_children(structure):
        yield from ((key, *path) for path in list_paths(child))


def list_instances(structure: Any) -> Iterator[Any]:
    """The classes in a structure that are not Python's own, and their static parts."""
    if isinstance(structure, Node):
        yield from (structure.kind, structure.static)
    elif isinstance(structure, PLAIN) and type(structure) not in PLAIN:
        yield from (type(structure), get_state(structure))
    if isinstance(structure, PLAIN):
        for _, child in _list_children(structure):
            yield from list_instances(child)


def tree_leaves(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> list[Any]:
    """The leaves of a tree. A dict's are in its own order."""
    return flatten(tree, is_leaf)[0]
