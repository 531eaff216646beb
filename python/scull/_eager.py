"""Ops and derivatives outside `jit`."""

import functools
import inspect
import itertools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from scull import _native
from scull._jit import Jitted
from scull._traced import Traced
from scull._tracing import OPERATORS, current, is_tracing
from scull._trees import flatten, is_instance_tree, map_leaves, unflatten

P = ParamSpec("P")
R = TypeVar("R")


def _to_python(leaf: Any) -> Any:
    return leaf.tolist() if isinstance(leaf, np.generic | np.ndarray) else leaf


def operation(function: Callable[P, R]) -> Callable[P, R]:
    """Lets an op run at once on real arrays, as well as in a trace."""
    jitted = Jitted(function, fixes_numbers=True)
    parameters = inspect.signature(function).parameters
    # An operand is annotated as `Array`, which is `Any`.
    static = {
        key
        for position, (name, parameter) in enumerate(parameters.items())
        if parameter.annotation not in (Any, list[Any])
        for key in (position, name)
    }

    def unbox(key: int | str, argument: Any) -> Any:
        """NumPy's numbers would otherwise pass for operands."""
        return map_leaves(_to_python, argument) if key in static else argument

    @functools.wraps(function)
    def run(*arguments: P.args, **keywords: P.kwargs) -> Any:
        if is_tracing():
            if static:
                given = itertools.chain(enumerate(arguments), keywords.items())
                current().note_static([argument for key, argument in given if key in static])
            return function(*arguments, **keywords)
        if not static:
            return jitted(*arguments, **keywords)
        positional = [unbox(*pair) for pair in enumerate(arguments)]
        named = {name: unbox(name, value) for name, value in keywords.items()}
        return jitted(*positional, **named)

    OPERATORS.add(run.__code__)  # type: ignore[attr-defined]
    return run


_shared_history = _native.SizeHistory()


def run_traced(function: Callable[..., R], /, *arguments: Any, **keywords: Any) -> R:
    """Calls `function` in a trace. It is a new one each time, so what it closes over is fresh."""
    if is_tracing():
        return function(*arguments, **keywords)
    # An instance stays the caller's own, and its arrays are read as a closure's are.
    leaves, structure = flatten((arguments, keywords), is_instance_tree)
    arrays = {index: leaf for index, leaf in enumerate(leaves) if _native.describe(leaf)}

    def call(traced: dict[int, Traced]) -> Any:
        positional, named = unflatten(structure, [traced.get(*pair) for pair in enumerate(leaves)])
        return function(*positional, **named)

    result: R = Jitted(call, history=_shared_history, is_kept=False)(arrays)
    return result
