"""Nests of tuples, lists and dicts. None is an empty one, and all else is a leaf."""

from collections.abc import Callable
from typing import Any

from scull._errors import TraceError


def tree_map(function: Callable[[Any], Any], tree: Any) -> Any:
    """Visits the leaves in the order in which the native call path does."""
    if tree is None:
        return None
    if isinstance(tree, dict):
        return {key: tree_map(function, value) for key, value in tree.items()}
    if not isinstance(tree, tuple | list):
        return function(tree)
    items = [tree_map(function, item) for item in tree]
    if isinstance(tree, list):
        return items
    return tree._make(items) if hasattr(tree, "_make") else tuple(items)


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
