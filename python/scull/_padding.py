"""`pad`, with NumPy's modes. Each is a join of slices, and so costs what it moves."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scull._creation import full, linspace
from scull._dtypes import FLOATS
from scull._eager import operation
from scull._elementwise import Array, round
from scull._errors import ShapeError, UnsupportedError
from scull._order import median
from scull._rearranging import moveaxis
from scull._reductions import max, mean, min
from scull._shapes import broadcast_to, concatenate, cut, flip, to_ints
from scull._traced import Traced
from scull._tracing import emit, lift

_STATISTICS: dict[str, Callable[..., Traced]] = {
    "maximum": max,
    "minimum": min,
    "mean": mean,
    "median": median,
}
# The keyword that each mode takes.
_SETTINGS = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    "reflect": "reflect_type",
    "symmetric": "reflect_type",
    **dict.fromkeys(_STATISTICS, "stat_length"),
    **dict.fromkeys(["edge", "wrap", "empty"], ""),
}


def _spread(given: Any, rank: int, name: str) -> Any:
    """A pair for each axis, from one value, one pair, or pairs."""
    if not isinstance(given, Sequence) and not getattr(given, "shape", ()):
        return [(given, given)] * rank
    try:
        if isinstance(given, Traced):
            return broadcast_to(given, (rank, 2))
        return np.broadcast_to(np.array(given, object), (rank, 2))
    except ValueError:
        raise ShapeError(f"{name} {given} is no pair for each of {rank} axes") from None


def _continue(x: Traced, axis: int, width: int, mode: str, is_odd: bool) -> Traced:
    """What follows x, if it repeats or is mirrored."""
    size = x.shape[axis]
    while x.shape[axis] < size + width:
        more = (
            x if mode == "wrap" else cut(flip(x, axis), axis, slice(int(mode == "reflect"), None))
        )
        x = concatenate([x, 2 * cut(x, axis, slice(-1, None)) - more if is_odd else more], axis)
    return cut(x, axis, slice(size, size + width))


def _make_end(x: Traced, axis: int, width: int, mode: str, setting: Any) -> Traced:
    """The `width` elements after x along `axis`."""
    shape = (*x.shape[:axis], width, *x.shape[axis + 1 :])
    if mode in ("constant", "empty"):
        return full(shape, 0 if setting is None else setting, x.dtype)
    if x.shape[axis] == 0:
        raise ShapeError(f"axis {axis} is empty, so only the mode 'constant' can pad it")
    last = cut(x, axis, slice(-1, None))
    if mode == "linear_ramp":
        end = 0 if setting is None else setting
        ramp = linspace(end, last.squeeze(axis), width, endpoint=False, dtype=x.dtype)
        return flip(moveaxis(ramp, 0, axis), axis)
    if mode in _STATISTICS:
        if setting is not None and setting < 1:
            raise ShapeError(f"stat_length must be at least 1, but is {setting}")
        part = x if setting is None else cut(x, axis, slice(-setting, None))
        last = _STATISTICS[mode](part, axis, keepdims=True)
        last = (last if x.dtype in FLOATS else round(last))._convert(x.dtype)
    elif mode != "edge" and x.shape[axis] > 1:
        return _continue(x, axis, width, mode, setting == "odd")
    return broadcast_to(last, shape)


@operation
def pad(
    x: Array,
    pad_width: int | Sequence[Any],
    mode: str = "constant",
    *,
    constant_values: Array = None,
    end_values: Array = None,
    stat_length: int | Sequence[Any] | None = None,
    reflect_type: str | None = None,
) -> Traced:
    """x, with (before, after) more elements in each dimension. All is as in `numpy.pad`."""
    x = lift(x)
    if not isinstance(mode, str) or mode not in _SETTINGS:
        raise UnsupportedError(f"the modes of pad are {', '.join(_SETTINGS)}, not {mode!r}")
    settings = {
        "constant_values": constant_values,
        "end_values": end_values,
        "stat_length": stat_length,
        "reflect_type": reflect_type,
    }
    setting = settings.pop(_SETTINGS[mode], None)
    for name, value in settings.items():
        if value is not None:
            raise ValueError(f"the mode {mode!r} takes no {name}")
    if reflect_type not in (None, "even", "odd"):
        raise ValueError(f"reflect_type must be 'even' or 'odd', not {reflect_type!r}")
    widths = [to_ints(pair) for pair in _spread(pad_width, x.ndim, "pad_width")]
    if any(width < 0 for pair in widths for width in pair):
        raise ShapeError(f"widths must not be negative, but are {widths}")
    if mode == "constant" and (setting is None or not lift(setting).shape):
        shape = [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
        base = full(shape, 0 if setting is None else setting, x.dtype)
        return emit("place", [x, base, *[low for low, _ in widths]], steps=[1] * x.ndim)[0]
    pairs = [(setting,) * 2] * x.ndim if reflect_type else _spread(setting, x.ndim, _SETTINGS[mode])
    for axis, ((before, after), (first, last)) in enumerate(zip(widths, pairs, strict=True)):
        starts = [flip(_make_end(flip(x, axis), axis, before, mode, first), axis)] if before else []
        ends = [_make_end(x, axis, after, mode, last)] if after else []
        x = concatenate([*starts, x, *ends], axis)
    return lift(x)
