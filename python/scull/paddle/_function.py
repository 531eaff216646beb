"""Makes a Paddle op of a function of Scull ops."""

import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import scull
from scull import _trees
from scull._frozen import check_repeats
from scull._state.foreign import Holder
from scull._static import StaticArguments

from ._autograd import Node, hookable


@dataclass(frozen=True)
class _Layout(Holder):
    """Everything about a call but its arrays and numbers."""

    static: StaticArguments
    spelling: Hashable
    """Stands for `structure`, which is not hashable."""
    structure: Any = field(compare=False)

    def _list_held(self) -> tuple[Any, ...]:
        return (self.static,)


def function(
    fn: Callable[..., Any], static_argnums: int | Sequence[int] = ()
) -> Callable[..., Any]:
    """Turns a function of Scull ops into an op of Paddle's eager mode, differentiable to any order.

    Args:
        fn: Takes and returns arrays, or tuples, lists and dicts of them. A Python number is a
            run-time value, as in `scull.jit`.
        static_argnums: The positional arguments that `fn` needs as Python values.
    """

    def compute(layout: _Layout, *leaves: Any) -> Any:
        args, kwargs = _trees.unflatten(layout.structure, list(leaves))
        return fn(*layout.static.restore(args), **kwargs)

    node = Node(check_repeats(compute), has_state=True)

    @functools.wraps(fn)
    def op(*args: Any, **kwargs: Any) -> Any:
        import paddle

        if not paddle.in_dynamic_mode():
            raise scull.UnsupportedError("scull.paddle.function works only in Paddle's eager mode")
        static = StaticArguments.pick(args, static_argnums)
        leaves, structure = _trees.flatten((static.remove(args), kwargs))
        results = node(_Layout(static, _trees.spell(structure), structure), leaves)
        return _trees.map_leaves(hookable, results)

    return op
