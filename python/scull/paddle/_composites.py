"""Notes the calls of the norms that Paddle writes in Python, so that each becomes one op.

Paddle's own code still runs, and checks the arguments. Its last op is replaced when the program is
read, and then nothing uses the others.
"""

import functools
import inspect
import math
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

from ._program import FLOATS


class Composite(NamedTuple):
    """A call of the function `name`, which is also the name of its op."""

    name: str
    tensors: list[Any]
    keywords: dict[str, Any]


Composites = dict[int, Composite]
"""By the id of the op that gives the result."""


def _has_powers(p: float, axis: Any, **_: Any) -> bool:
    # Over one axis or all of them it is the op `p_norm`.
    return isinstance(axis, list | tuple) and len(axis) != 1 and 0 < abs(p) < math.inf


def _share_the_axis(x1: Any, x2: Any, axis: int, **_: Any) -> bool:
    return bool(axis < 0 or x1.ndim == x2.ndim)


# For each function, how many tensors it takes, and which of its calls become one op.
_FUNCTIONS: dict[str, tuple[int, Callable[..., bool]]] = {
    "paddle.var": (1, lambda **_: True),
    "paddle.std": (1, lambda **_: True),
    "paddle.linalg.vector_norm": (1, _has_powers),
    "paddle.nn.functional.normalize": (1, lambda p, **_: p == 2),
    "paddle.nn.functional.cosine_similarity": (2, _share_the_axis),
}


def public_function(name: str) -> Any:
    """The function that the op `name` stands for, or None if PIR has that op."""
    import paddle

    return functools.reduce(getattr, name.split(".")[1:], paddle) if name in _FUNCTIONS else None


def note_composites(patch: Callable[[Any, str, Any], None], composites: Composites) -> None:
    """Replaces the functions' code, since a program may hold them under names of its own."""
    for name in _FUNCTIONS:
        function = inspect.unwrap(public_function(name))
        copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
        copy.__kwdefaults__ = function.__kwdefaults__
        call = functools.partial(_call_and_note, name, copy, composites)
        patch(function, "__kwdefaults__", {**(copy.__kwdefaults__ or {}), "_call": call})
        patch(function, "__code__", _divert.__code__)


def _divert(*args: Any, _call: Callable[..., Any], **kwargs: Any) -> Any:
    return _call(*args, **kwargs)


def _call_and_note(
    name: str, function: Callable[..., Any], composites: Composites, /, *args: Any, **kwargs: Any
) -> Any:
    import paddle

    result = function(*args, **kwargs)
    if paddle.in_dynamic_mode():
        return result
    bound = inspect.signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    count, suits = _FUNCTIONS[name]
    items = list(bound.arguments.items())
    tensors = [paddle.pir.core._convert_into_value(x) for _, x in items[:count]]
    keywords = {key: _plain(x) for key, x in items[count:] if key not in ("dtype", "name")}
    if (
        not any(map(_holds_a_tensor, keywords.values()))
        and all(x.ndim and 0 not in x.shape for x in tensors)
        and all(x.dtype.name.lower() in FLOATS for x in [*tensors, result])
        and suits(**bound.arguments)
    ):
        operands = [x if x.dtype == result.dtype else x.astype(result.dtype) for x in tensors]
        # The op that is replaced must come after those casts.
        result = paddle.assign(result)
        composites[result.get_defining_op().id()] = Composite(name, operands, keywords)
    return result


def _plain(argument: Any) -> Any:
    """A list is copied, because the function may go on to change it."""
    return tuple(argument) if isinstance(argument, list) else argument


def _holds_a_tensor(argument: Any) -> bool:
    import paddle

    parts = argument if isinstance(argument, tuple) else [argument]
    return any(isinstance(part, paddle.Tensor | paddle.pir.Value) for part in parts)
