"""Lays one tree over the structure of another."""

from collections.abc import Callable
from typing import Any

from scull._errors import TraceError
from scull._trees import PLAIN, Node, flatten, spell, split, unflatten


def _draw(structure: Any) -> str:
    if not isinstance(structure, PLAIN):
        return "None" if structure is None else "*"
    if isinstance(structure, dict):
        return "{" + ", ".join(f"{key!r}: {_draw(x)}" for key, x in structure.items()) + "}"
    items = ", ".join(map(_draw, structure))
    if isinstance(structure, Node):
        return f"{structure.kind.__name__}({items})"
    return (
        f"[{items}]" if isinstance(structure, list) else f"({items}{',' * (len(structure) == 1)})"
    )


def _pair_children(structure: Any, tree: Any, what: str) -> list[tuple[Any, Any]]:
    if isinstance(structure, Node):
        if type(tree) is structure.kind:
            children, static = split(tree)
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
    if isinstance(structure, int) and not isinstance(tree, PLAIN):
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
