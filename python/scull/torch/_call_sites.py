"""Puts a call of a function into Dynamo's graph, which cannot follow the call itself.

Dynamo runs `call_in_graph` symbolically. Its graph gets one node of tensors and numbers, and the
rest of the call waits here. AOTAutograd and `torch.export` trace through that node to the op.
"""

import itertools
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar

import scull
from scull.torch._deferred import check_static, get_traced_graph

_NUMBERS = int, float, bool, torch.SymInt, torch.SymFloat, torch.SymBool
_UNKNOWN_CONTAINER = "a graph holds no subclass of dict, list or tuple, other than a named tuple"


@dataclass
class _Site:
    call: Callable[..., Any]
    # The positional and the keyword arguments, with the number of each leaf in its place.
    structure: Any
    static: dict[int, Any]
    results: Any = None
    # Why it cannot be in a graph.
    refusal: str = ""


class _Sites:
    """Each is an attribute. Dynamo reads those one by one, but a list or a dict only once."""


_sites = _Sites()
_counter = itertools.count()


def _map(function: Callable[[Any], Any], tree: Any) -> Any:
    """The part of `scull._trees.map_leaves` that Dynamo can follow. Other containers are leaves."""
    kind = type(tree)
    if tree is None:
        return None
    if kind in (dict, OrderedDict):
        return kind({key: _map(function, value) for key, value in tree.items()})
    if kind in (tuple, list):
        return kind([_map(function, item) for item in tree])
    if isinstance(tree, tuple) and hasattr(kind, "_make"):
        return kind(*[_map(function, item) for item in tree])
    return function(tree)


def _flatten(tree: Any) -> tuple[list[Any], Any]:
    leaves: list[Any] = []

    def number(leaf: Any) -> int:
        leaves.append(leaf)
        return len(leaves) - 1

    return leaves, _map(number, tree)


def _has_container(leaves: Sequence[Any]) -> bool:
    return any(isinstance(x, (dict, list, tuple)) and type(x) is not torch.Size for x in leaves)


def specialise(value: Any) -> Any:
    """Makes PyTorch compile again if this static argument changes."""
    if type(value) in _NUMBERS:
        return guard_scalar(value)
    if type(value) in (tuple, torch.Size):
        return type(value)([specialise(item) for item in value])
    if callable(value):
        # Dynamo guards only the code of a function, until its identity is asked for.
        id(value)
    return value


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _add_site(call: Callable[..., Any], structure: Any, places: list[int], *static: Any) -> str:
    name = f"site{next(_counter)}"
    setattr(_sites, name, _Site(call, structure, dict(zip(places, static, strict=True))))
    return name


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _run_site(name: str, *leaves: Any) -> list[Any]:
    site, graph = getattr(_sites, name), get_traced_graph()
    if site.refusal:
        return []
    args, kwargs = _map(leaves.__getitem__, site.structure)
    args = [site.static.get(*pair) for pair in enumerate(args)]
    try:
        check_static(tuple(site.static.values()))
        results, nesting = _flatten(site.call(args, kwargs, is_in_graph=True))
        if _has_container(results):
            raise scull.UnsupportedError(_UNKNOWN_CONTAINER)
    except Exception as error:
        if not graph or graph.should_exit:
            raise
        # After a graph break the eager call raises it, with its own type.
        site.refusal = f"{type(error).__name__}: {error}"
        return []
    if site.results is None:
        # Dynamo might make a symbol of a number.
        site.results = _map(str, nesting)
    return results


def call_in_graph(
    call: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], places: list[int]
) -> tuple[str, Any]:
    """Returns why the graph must break, or else "" and the results. `places` are static."""
    others = [None if i in places else x for i, x in enumerate(args)]
    leaves, structure = _flatten((others, kwargs))
    if _has_container(leaves):
        return _UNKNOWN_CONTAINER, None
    name = _add_site(specialise(call), structure, places, *[specialise(args[i]) for i in places])
    results = _run_site(name, *leaves)
    site = getattr(_sites, name)
    return site.refusal, _map(lambda i: results[int(i)], site.results)
