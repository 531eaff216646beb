"""Activations, softmax and losses."""

from typing import Any

from scull._creation import arange
from scull._dtypes import FLOATS, DType, as_dtype
from scull._eager import operation
from scull._elementwise import Array, apply, as_float, as_indices, unify, unify_given, where
from scull._errors import ShapeError
from scull._shapes import Axes, expand_dims, wrap_axes
from scull._traced import Traced
from scull._tracing import emit, lift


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
def clip(x: Array, min: Array = None, max: Array = None) -> Traced:
    """x, kept within the bounds that are given. On a bound the gradient goes to x."""
    operands = unify_given(lift(x), min, max)
    if operands[0].dtype is DType.bool:
        return clip(operands[0]._convert(DType.int32), min, max) != 0
    return apply("clip", *operands)


@operation
def relu(x: Array) -> Traced:
    """max(x, 0), whose slope at 0 is 0."""
    return apply("relu", unify(x, 0)[0])


@operation
def gelu(x: Array, approximate: bool | str = False) -> Traced:
    """x times the normal distribution function of x, or its tanh form if `approximate`."""
    if approximate not in (False, True, "none", "tanh"):
        raise ValueError(f"approximate must be a bool, 'none' or 'tanh', not {approximate!r}")
    return apply("gelu", as_float(x), approximate=approximate in (True, "tanh"))


def _along(name: str, x: Array, axis: Axes, **attributes: Any) -> Traced:
    x = as_float(x)
    return apply(name, x, axis=wrap_axes(axis, x.ndim), **attributes)


@operation
def logsumexp(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Traced:
    """log(sum(exp(x))), with no overflow."""
    return _along("logsumexp", x, axis, keepdim=bool(keepdims))


@operation
def softmax(x: Array, axis: Axes = -1) -> Traced:
    """exp(x), scaled to a sum of 1."""
    return _along("softmax", x, axis)


@operation
def log_softmax(x: Array, axis: Axes = -1) -> Traced:
    """x - logsumexp(x)."""
    return _along("log_softmax", x, axis)


def _as_labels(given: Array) -> Traced:
    labels = lift(given)
    if labels.dtype in FLOATS:
        raise ShapeError(f"labels must be integers, but are {labels.dtype}")
    return labels._convert(DType.int32) if labels.dtype is DType.bool else as_indices(labels)


@operation
def one_hot(
    labels: Array, num_classes: int, dtype: object = DType.float32, axis: int = -1
) -> Traced:
    """1 at each label along a new axis, and 0 elsewhere. A label out of range has no 1."""
    labels = _as_labels(labels)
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
) -> Traced:
    """-log_softmax(logits) at each integer label, reduced by "mean", "sum" or "none".

    A label that is `ignore_index` gives 0 and is not counted. Any other that is out of range
    raises `OutOfRangeError`.
    """
    logits, labels = as_float(logits), _as_labels(labels)
    (place,) = wrap_axes(axis, logits.ndim)
    if ignore_index is not None and type(ignore_index) is not int:
        # It may be known only when the program runs, and the op's is an attribute.
        is_ignored, ignore_index = labels == ignore_index, -(1 << 31)
        labels = where(is_ignored, ignore_index, labels)
    return emit(
        "cross_entropy",
        [logits, labels],
        axis=place,
        reduction=str(reduction),
        ignore_index=ignore_index,
    )[0]
