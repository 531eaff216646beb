"""Makes a Paddle op of a function of Scull ops."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import scull
from scull import _trees
from scull._frozen import check_repeats

from ._autograd import Node


@dataclass(frozen=True)
class _Layout:
    """Everything about a call but its arrays and numbers."""

    fixed: tuple[tuple[int, str, Any], ...]
    """The position, repr and value of each static argument. `==` takes 0.0, -0.0 and 0 for one."""
    spelling: str
    """Stands for `structure`, which is not hashable."""
    structure: Any = field(compare=False)


def function(
    fn: Callable[..., Any], static_argnums: int | Sequence[int] = ()
) -> Callable[..., Any]:
    """Turns a function of Scull ops into an op of Paddle's eager mode, differentiable to any order.

    Args:
        fn: Takes and returns arrays, or tuples, lists and dicts of them. A Python number is a
            run-time value, as in `scull.jit`.
        static_argnums: The positional arguments that `fn` needs as Python values.
    """
    numbers = {static_argnums} if isinstance(static_argnums, int) else set(static_argnums)

    def compute(layout: _Layout, *leaves: Any) -> Any:
        args, kwargs = _trees.unflatten(layout.structure, list(leaves))
        for position, _, value in layout.fixed:
            args[position] = value
        return fn(*args, **kwargs)

    node = Node(check_repeats(compute))

    @functools.wraps(fn)
    def op(*args: Any, **kwargs: Any) -> Any:
        import paddle

        if not paddle.in_dynamic_mode():
            raise scull.UnsupportedError("scull.paddle.function works only in Paddle's eager mode")
        fixed = tuple(
            (i, repr(x), x) for i, x in enumerate(args) if i in numbers or i - len(args) in numbers
        )
        dynamic = list(args)
        for position, _, _ in fixed:
            dynamic[position] = None
        leaves, structure = _trees.flatten((dynamic, kwargs))
        return node(_Layout(fixed, repr(structure), structure), leaves)

    return op
