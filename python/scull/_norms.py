"""Norms, variances and normalisations, which are right for every finite input."""

import numpy as np

from scull._eager import operation
from scull._elementwise import Array, apply, as_float, unify_given
from scull._errors import ShapeError
from scull._shapes import Axes, broadcast_to, wrap_axes
from scull._traced import Traced


def _measure(name: str, x: Array, axis: Axes, keepdims: bool, **number: float) -> Traced:
    x = as_float(x)
    return apply(name, x, axes=wrap_axes(axis, x.ndim), keepdims=bool(keepdims), **number)


def _choose(ddof: float, correction: float) -> float:
    if ddof and correction:
        raise ValueError("ddof and correction are two names for one number: give one")
    return float(ddof or correction)


@operation
def var(
    x: Array, axis: Axes = None, *, ddof: float = 0, correction: float = 0, keepdims: bool = False
) -> Traced:
    """The variance: the sum of squared deviations over the count less `ddof`, or `correction`."""
    return _measure("variance", x, axis, keepdims, correction=_choose(ddof, correction))


@operation
def std(
    x: Array, axis: Axes = None, *, ddof: float = 0, correction: float = 0, keepdims: bool = False
) -> Traced:
    """The square root of `var`. Its gradient is 0 where all elements are equal."""
    return _measure("std", x, axis, keepdims, correction=_choose(ddof, correction))


@operation
def vector_norm(x: Array, axis: Axes = None, *, ord: float = 2, keepdims: bool = False) -> Traced:
    """sum(|x| ** ord) ** (1 / ord). For 0 and the infinities it is as in NumPy."""
    return _measure("vector_norm", x, axis, keepdims, p=float(ord))


@operation
def renorm(x: Array, p: float, axis: int, max_norm: float) -> Traced:
    """Scales each sub-tensor along `axis` whose p-norm is above `max_norm` down to that."""
    return apply("renorm", as_float(x), p=float(p), axis=axis, max_norm=float(max_norm))


def _normalise(name: str, x: Array, eps: Array, axis: Axes, *affine: Array | None) -> Traced:
    """The layer `name` if it takes these arguments, and else the general form of it."""
    x, *weights, epsilon = unify_given(as_float(x), *affine, eps)
    axes = sorted(wrap_axes(axis, x.ndim))
    first = x.ndim - len(axes)
    shapes = [weight.shape for weight in weights if weight is not None]
    if isinstance(eps, float) and axes[:1] == [first] and set(shapes) <= {x.shape[first:]}:
        return apply(name, x, *weights, epsilon=eps, begin_norm_axis=first)
    try:
        shape = np.broadcast_shapes(x.shape, *shapes)
    except ValueError:
        raise ShapeError(f"{name}: weights {shapes} do not broadcast with x {x.shape}") from None
    axes = [axis + len(shape) - x.ndim for axis in axes]
    operands = broadcast_to(x, shape), epsilon, *weights
    return apply("standardize", *operands, axes=axes, centered=name == "layer_norm")


@operation
def rms_norm(x: Array, weight: Array = None, *, eps: float = 1e-6, axis: Axes = -1) -> Traced:
    """x / sqrt(mean(x * x) + eps) * weight."""
    return _normalise("rms_norm", x, eps, axis, weight)


@operation
def layer_norm(
    x: Array, weight: Array = None, bias: Array = None, *, eps: float = 1e-5, axis: Axes = -1
) -> Traced:
    """(x - mean(x)) / sqrt(var(x) + eps) * weight + bias."""
    return _normalise("layer_norm", x, eps, axis, weight, bias)
