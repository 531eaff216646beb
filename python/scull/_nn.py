"""Losses and activations. All but the first two are built from other ops."""

import math
from typing import Any

from scull._checks import check_labels
from scull._dtypes import FLOATS, DType, as_dtype
from scull._eager import operation
from scull._elementwise import (
    Array,
    apply,
    as_float,
    erf,
    exp,
    isfinite,
    log,
    stop_gradient_of,
    tanh,
    unify,
    where,
)
from scull._errors import ShapeError
from scull._shapes import Axes, arange, expand_dims, wrap_axes
from scull._traced import Traced
from scull._tracing import lift


@operation
def l1_norm(x: Array) -> Traced:
    """The sum of |x|."""
    return apply("l1_norm", as_float(x))


@operation
def huber_loss(x: Array, y: Array, delta: float = 1.0) -> Traced:
    """For each r = y - x: r * r / 2 where |r| <= delta, and else delta * (|r| - delta / 2).

    x and y have one shape, and `delta` is static.
    """
    return apply("huber_loss", *map(as_float, unify(x, y)), delta=float(delta))


@operation
def clip(x: Array, min: Array = None, max: Array = None) -> Any:
    """x, kept within the bounds that are given. On a bound the gradient goes to x."""
    x = lift(x)
    if min is not None:
        x = where((x < min) | (lift(min) != min), min, x)
    if max is not None:
        x = where((x > max) | (lift(max) != max), max, x)
    return x


@operation
def relu(x: Array) -> Any:
    """max(x, 0), whose slope at 0 is 0."""
    return where(lift(x) <= 0, 0, x)


@operation
def gelu(x: Array, approximate: bool | str = False) -> Any:
    """x times the normal distribution function of x, or its tanh form if `approximate`."""
    if approximate not in (False, True, "none", "tanh"):
        raise ValueError(f"approximate must be a bool, 'none' or 'tanh', not {approximate!r}")
    x = as_float(x)
    if approximate in (True, "tanh"):
        return 0.5 * x * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + erf(x * math.sqrt(0.5)))


def _find_peak(x: Traced, axis: Axes) -> Any:
    """What to subtract before exp. The result does not depend on it."""
    if any(x.shape[dim] == 0 for dim in wrap_axes(axis, x.ndim)):
        return 0
    return stop_gradient_of(x).max(axis, keepdims=True)


@operation
def logsumexp(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Any:
    """log(sum(exp(x))), with no overflow."""
    x = as_float(x)
    peak = _find_peak(x, axis)
    peak = where(isfinite(peak), peak, 0)
    result = log(exp(x - peak).sum(axis, keepdims=True)) + peak
    return result if keepdims else result.squeeze(wrap_axes(axis, x.ndim))


@operation
def softmax(x: Array, axis: Axes = -1) -> Any:
    """exp(x), scaled to a sum of 1."""
    x = as_float(x)
    powers = exp(x - _find_peak(x, axis))
    return powers / powers.sum(axis, keepdims=True)


@operation
def log_softmax(x: Array, axis: Axes = -1) -> Any:
    """x - logsumexp(x)."""
    x = as_float(x)
    shifted = x - _find_peak(x, axis)
    return shifted - log(exp(shifted).sum(axis, keepdims=True))


@operation
def one_hot(labels: Array, num_classes: int, dtype: object = DType.float32, axis: int = -1) -> Any:
    """1 at each label along a new axis, and 0 elsewhere. A label out of range has no 1."""
    labels = lift(labels)
    if labels.dtype in FLOATS:
        raise ShapeError(f"labels must be integers, but are {labels.dtype}")
    (place,) = wrap_axes(axis, labels.ndim + 1)
    narrow = DType.int32 if num_classes <= 1 << 31 else DType.int64
    classes = expand_dims(arange(num_classes, dtype=narrow), range(1, labels.ndim + 1 - place))
    return (expand_dims(labels, place) == classes)._convert(as_dtype(dtype))


@operation
def cross_entropy(
    logits: Array,
    labels: Array,
    axis: int = -1,
    *,
    reduction: str = "mean",
    ignore_index: int | None = None,
) -> Any:
    """-log_softmax(logits) at each integer label, reduced by "mean", "sum" or "none".

    A label that is `ignore_index` gives 0 and is not counted. Any other that is out of range
    raises `OutOfRangeError`.
    """
    logits, labels = as_float(logits), lift(labels)
    (place,) = wrap_axes(axis, logits.ndim)
    if labels.shape != logits.shape[:place] + logits.shape[place + 1 :]:
        raise ShapeError(
            f"labels {labels.shape} must have the shape of logits {logits.shape} less axis {axis}"
        )
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    classes = logits.shape[place]
    labels = check_labels("cross_entropy", labels, classes, ignore_index)
    chosen = one_hot(labels, classes, DType.bool, place)
    losses = -where(chosen, log_softmax(logits, place), 0).sum(place)
    if ignore_index is not None:
        losses = where(labels == ignore_index, 0, losses)
    if reduction == "mean" and ignore_index is not None:
        return losses.sum() / where(labels == ignore_index, 0.0, 1.0)._convert(losses.dtype).sum()
    return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()
