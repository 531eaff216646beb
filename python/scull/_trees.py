"""Nests of tuples, lists and dicts, or of their subclasses. None is an empty one.

All else is a leaf.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from scull._errors import TraceError

_PLAIN = (tuple, list, dict)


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


def tree_map(function: Callable[[Any], Any], tree: Any) -> Any:
    """Visits the leaves in the order in which the native call path does."""
    if tree is None:
        return None
    if not isinstance(tree, _PLAIN):
        return function(tree)
    if type(tree) is dict:
        return {key: tree_map(function, value) for key, value in tree.items()}
    children = [value for _, value in tree.items()] if isinstance(tree, dict) else tree
    items = [tree_map(function, child) for child in children]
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


def flatten(tree: Any) -> tuple[list[Any], Any]:
    """The leaves, and the tree with the number of each in its place."""
    leaves: list[Any] = []

    def number(leaf: Any) -> int:
        leaves.append(leaf)
        return len(leaves) - 1

    return leaves, tree_map(number, tree)


def unflatten(structure: Any, leaves: list[Any]) -> Any:
    return tree_map(leaves.__getitem__, structure)


def flatten_like(structure: Any, tree: Any, what: str) -> list[Any]:
    """What `tree` has for each leaf of `structure`. None stands for None at every leaf below."""
    if isinstance(structure, int) and not isinstance(tree, tuple | list | dict):
        return [tree]
    if tree is None:
        return [None] * len(flatten(structure)[0])
    if isinstance(structure, dict) and isinstance(tree, dict) and structure.keys() == tree.keys():
        pairs = [(structure[key], tree[key]) for key in structure]
    elif (
        isinstance(structure, tuple | list)
        and isinstance(tree, tuple | list)
        and len(structure) == len(tree)
    ):
        pairs = list(zip(structure, tree, strict=True))
    else:
        wanted, given = (tree_map(lambda _: ..., each) for each in (structure, tree))
        raise TraceError(
            f"{what} must have the structure {wanted}, not {given}".replace("Ellipsis", "*")
        )
    return [leaf for inner, item in pairs for leaf in flatten_like(inner, item, what)]
