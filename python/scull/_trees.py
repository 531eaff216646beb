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

_PLAIN = (tuple, list, dict)
_Class = TypeVar("_Class", bound=type)
# The children of an instance, and what else it has.
_Parts = tuple[tuple[Any, ...], Any]

_registered: dict[type, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {}


class _Node(tuple[Any, ...]):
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
    if not isinstance(kind, type) or issubclass(kind, _PLAIN) or is_array(kind):
        raise TypeError(f"{kind} is no class, or is a tree or an array already")
    if kind in _registered:
        raise ValueError(f"{kind.__name__} is registered already")
    _registered[kind] = flatten, unflatten


def register_pytree_node_class(kind: _Class) -> _Class:
    """The same, for a class with `tree_flatten(self)` and `tree_unflatten(cls, rest, children)`."""
    methods: Any = kind
    register_pytree_node(kind, methods.tree_flatten, methods.tree_unflatten)
    return kind


def _is_instance_tree(value: Any) -> bool:
    kind = type(value)
    return kind in _registered or (dataclasses.is_dataclass(kind) and not issubclass(kind, _PLAIN))


@functools.lru_cache(maxsize=1024)
def _find_static_fields(kind: Any) -> frozenset[str]:
    return frozenset(each.name for each in dataclasses.fields(kind) if each.metadata.get("static"))


def _is_data(value: Any) -> bool:
    is_plain = value is None or isinstance(value, (*_PLAIN, int, float, Traced))
    return is_plain or is_array(type(value)) or _is_instance_tree(value)


def _split(instance: Any) -> _Parts:
    kind: Any = type(instance)
    if kind in _registered:
        children, rest = _registered[kind][0](instance)
        return tuple(children), rest
    marked, attributes = _find_static_fields(kind), _get_attributes(instance)
    data = {name: x for name, x in attributes.items() if name not in marked and _is_data(x)}
    others = tuple(pair for pair in attributes.items() if pair[0] not in data)
    return tuple(data.values()), (tuple(data), others)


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
    return _split(value) if _is_instance_tree(value) else refuse_argument(value)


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
    if isinstance(container, _Node):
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


def _make_node(kind: type, static: Any, children: list[Any]) -> _Node:
    node = _Node(children)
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
    if not isinstance(tree, _PLAIN):
        if not _is_instance_tree(tree):
            return function(tree)
        parts, static = _split(tree)
        return join(type(tree), static, [_map(function, x, is_leaf, join) for x in parts])
    if type(tree) is dict:
        return {key: _map(function, value, is_leaf, join) for key, value in tree.items()}
    children = [value for _, value in tree.items()] if isinstance(tree, dict) else tree
    items = [_map(function, child, is_leaf, join) for child in children]
    return type(tree)(items) if type(tree) in _PLAIN else make_like(tree, items)


def spell(tree: Any) -> tuple[Any, ...]:
    """Equal for structures that are alike in their types, their keys and the order of those."""
    if type(tree) in (int, float):
        # As a number, 0.0 would equal -0.0.
        return (repr(tree),)
    if not isinstance(tree, _PLAIN):
        return type(tree), tree if isinstance(tree, Hashable) else id(tree)
    children = tree.items() if isinstance(tree, dict) else tree
    state = None if type(tree) in _PLAIN else spell(get_state(tree))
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
    if isinstance(structure, _Node) and structure.kind not in _registered:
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
    if isinstance(structure, _Node):
        yield from (structure.kind, structure.static)
    elif isinstance(structure, _PLAIN) and type(structure) not in _PLAIN:
        yield from (type(structure), get_state(structure))
    if isinstance(structure, _PLAIN):
        for _, child in _list_children(structure):
            yield from list_instances(child)


def _draw(structure: Any) -> str:
    if not isinstance(structure, _PLAIN):
        return "None" if structure is None else "*"
    if isinstance(structure, dict):
        return "{" + ", ".join(f"{key!r}: {_draw(x)}" for key, x in structure.items()) + "}"
    items = ", ".join(map(_draw, structure))
    if isinstance(structure, _Node):
        return f"{structure.kind.__name__}({items})"
    return (
        f"[{items}]" if isinstance(structure, list) else f"({items}{',' * (len(structure) == 1)})"
    )


def _pair_children(structure: Any, tree: Any, what: str) -> list[tuple[Any, Any]]:
    if isinstance(structure, _Node):
        if type(tree) is structure.kind:
            children, static = _split(tree)
            if spell(static) != spell(structure.static) and static != structure.static:
                raise TraceError(
                    f"{what} must have the static parts {structure.static}, not {static}"
                )
            if len(children) == len(structure):
                return list(zip(structure, children, strict=True))
    elif isinstance(structure, dict):
        if isinstance(tree, dict) and structure.keys() == tree.keys():
            return [(structure[key], tree[key]) for key in structure]
    elif structure is None and tree is None:
        return []
    elif (
        isinstance(structure, tuple | list)
        and isinstance(tree, tuple | list)
        and len(structure) == len(tree)
    ):
        return list(zip(structure, tree, strict=True))
    raise TraceError(
        f"{what} must have the structure {_draw(structure)}, not {_draw(flatten(tree)[1])}"
    )


def flatten_like(structure: Any, tree: Any, what: str) -> list[Any]:
    """What `tree` has for each leaf of `structure`. None stands for None at every leaf below."""
    if isinstance(structure, int) and not isinstance(tree, _PLAIN):
        return [tree]
    if tree is None:
        return [None] * len(flatten(structure)[0])
    pairs = _pair_children(structure, tree, what)
    return [leaf for inner, item in pairs for leaf in flatten_like(inner, item, what)]


def spread_over(structure: Any, prefix: Any, what: str) -> list[Any]:
    """The same, where an int too stands for itself at every leaf below."""
    if prefix is None or hasattr(prefix, "__index__"):
        return [prefix] * len(flatten(structure)[0])
    pairs = _pair_children(structure, prefix, what)
    return [leaf for inner, item in pairs for leaf in spread_over(inner, item, what)]


def _cut_like(structure: Any, tree: Any) -> list[Any]:
    if isinstance(structure, int):
        return [tree]
    pairs = _pair_children(structure, tree, "each tree")
    return [leaf for inner, item in pairs for leaf in _cut_like(inner, item)]


def tree_leaves(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> list[Any]:
    """The leaves of a tree. A dict's are in its own order."""
    return flatten(tree, is_leaf)[0]


def tree_map(
    function: Callable[..., Any],
    tree: Any,
    *others: Any,
    is_leaf: Callable[[Any], bool] | None = None,
) -> Any:
    """A tree like `tree`, of what `function` gives for each leaf and its places in the others."""
    leaves, structure = flatten(tree, is_leaf)
    columns = [_cut_like(structure, other) for other in others]
    return unflatten(structure, list(map(function, leaves, *columns)))
