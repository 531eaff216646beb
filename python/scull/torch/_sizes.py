"""Computes symbolic sizes from a graph's inputs, so that asking for one does not end a region."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, Node

from scull.torch._support import value

aten = torch.ops.aten

_QUESTIONS = (aten.sym_size.int, aten.sym_stride.int, aten.sym_numel.default)


def _make_formula(expression: Any, symbols: list[Any]) -> Callable[..., int]:
    @functools.lru_cache(maxsize=1024)
    def compute_size(*numbers: int) -> int:
        return int(expression.subs(zip(symbols, numbers, strict=True)))

    return compute_size


def derive_sizes(graph: Graph) -> None:
    sources: dict[Any, Node] = {}
    for node in graph.nodes:
        if not isinstance(size := value(node), torch.SymInt):
            continue
        expression = size.node.expr
        symbols = list(expression.free_symbols)
        asks_a_result = node.target in _QUESTIONS and node.args[0].op != "placeholder"
        if asks_a_result and all(symbol in sources for symbol in symbols):
            node.target = _make_formula(expression, symbols)
            node.args = tuple(sources[symbol] for symbol in symbols)
        sources.setdefault(expression, node)
