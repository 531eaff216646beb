"""Scull for PaddlePaddle. `scull.load` opens its saved programs, and needs no Paddle."""

from collections.abc import Callable
from typing import Any

from ._compile import Compiled
from ._function import function
from ._layer import compile_layer as _compile_layer
from ._operator import write_op
from ._report import Report

__all__ = ["Compiled", "Report", "compile", "function", "write_op"]


def compile(fn: Callable[..., Any]) -> Any:
    """Runs a Paddle function, a Layer or an optimiser's `step` in Scull, forward and backward.

    The function is traced into PIR for each combination of shapes, types, other arguments and
    Python state. Paddle runs the ops that Scull lacks. If no trace can stand for the function,
    Python runs it, after one warning, and Scull takes the layers and the optimisers that it calls.
    `report` on the result says which is the case.

    A Layer gives a Layer, which shares all its attributes with `fn`.
    """
    import paddle

    return _compile_layer(fn) if isinstance(fn, paddle.nn.Layer) else Compiled(fn)
