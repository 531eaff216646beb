"""Runs an optimiser's update of one parameter as one sweep, in place.

The optimiser's own Python runs as ever, so its schedules, clipping and groups need no tracing.
"""

import functools
from collections.abc import Sequence
from typing import Any

import scull
from scull._donation import leave_in

from ._eager import checks_for_nan, is_plain, signatures
from ._importing import Array, lower
from ._program import Op, Slot, Value, dtype_name

_ADAM = "param", "moment1", "moment2", "moment2_max", "beta1_pow", "beta2_pow", "master_param"
UPDATES = {
    "sgd_": ("param", "master_param"),
    "momentum_": ("param", "velocity", "master_param"),
    "adam_": _ADAM,
    "adamw_": _ADAM,
}
"""The operands that each kernel changes and gives, in order."""

# Paddle is done with fewer before Scull's call has begun.
_LEAST_ELEMENTS = 1 << 14
_Settings = tuple[tuple[str, Any], ...]


def update(name: str, arguments: Sequence[Any]) -> tuple[Any, ...] | None:
    """Does what `_C_ops.NAME` does, or else nothing, and then gives None."""
    import paddle

    if not paddle.in_dynamic_mode() or arguments[0].size < _LEAST_ELEMENTS or checks_for_nan():
        return None
    tensors, settings = {}, []
    for parameter, argument in zip(signatures()[name], arguments, strict=True):
        if "Tensor" not in parameter.type:
            settings.append((parameter.name, argument))
        elif argument is not None:
            tensors[parameter.name] = argument
    if any(isinstance(value, paddle.Tensor) for _, value in settings):
        return None
    if not all(
        is_plain(x) and x.is_contiguous() and x.element_size() > 2 for x in tensors.values()
    ):
        return None
    state = {key: tensors.pop(key) for key in UPDATES[name] if key in tensors}
    if (name, *settings) in _refused:
        return None
    try:
        with paddle.no_grad():
            targets = list(state.values())
            leave_in(targets, _jitted()(name, tuple(settings), targets, tensors, tuple(state)))
    except scull.UnsupportedError:
        _refused.add((name, *settings))
        return None
    return tuple(map(state.get, UPDATES[name]))


_refused: set[tuple[Any, ...]] = set()


@functools.cache
def _jitted() -> Any:
    return scull.jit(_trace, static_argnums=(0, 1, 4), donate_argnums=(2,))


def _trace(
    name: str,
    settings: _Settings,
    targets: list[Array],
    others: dict[str, Array],
    keys: Sequence[str],
) -> list[Array]:
    state = dict(zip(keys, targets, strict=True))
    arrays = state | others
    old = {key: Value(x.shape, dtype_name(x.dtype)) for key, x in arrays.items()}
    new = {key: Value(x.shape, dtype_name(x.dtype)) for key, x in state.items()}
    operands: list[Slot] = [old.get(x.name) for x in signatures()[name] if "Tensor" in x.type]
    op = Op(name, operands, [new.get(key) for key in UPDATES[name]], dict(settings))
    results = lower(op, {old[key]: x for key, x in arrays.items()}, new.values())
    return [results.get(value, state[key]) for key, value in new.items()]
