"""Norms, variances and normalisations, which are right for every finite input."""

from typing import Any

from scull._eager import operation
from scull._elementwise import Array, apply, as_float, unify
from scull._shapes import Axes, wrap_axes
from scull._traced import Traced
from scull._tracing import emit


def _measure(name: str, x: Array, axis: Axes, keepdims: bool, **number: float) -> Traced:
    x = as_float(x)
    return apply(name, x, axes=wrap_axes(axis, x.ndim), keepdims=bool(keepdims), **number)


@operation
def var(x: Array, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Traced:
    """The variance: the sum of squared deviations over the count less `ddof`."""
    return _measure("variance", x, axis, keepdims, correction=float(ddof))


@operation
def std(x: Array, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Traced:
    """The square root of `var`. Its gradient is 0 where all elements are equal."""
    return _measure("std", x, axis, keepdims, correction=float(ddof))


@operation
def vector_norm(x: Array, axis: Axes = None, *, ord: float = 2, keepdims: bool = False) -> Traced:
    """sum(|x| ** ord) ** (1 / ord). For 0 and the infinities it is as in NumPy."""
    return _measure("vector_norm", x, axis, keepdims, p=float(ord))


@operation
def renorm(x: Array, p: float, axis: int, max_norm: float) -> Traced:
    """Scales each slice along `axis` whose p-norm is above `max_norm` down to that."""
    return apply("renorm", as_float(x), p=float(p), axis=axis, max_norm=float(max_norm))


def standardize(x: Array, axis: Axes, eps: Array, centered: bool = True) -> list[Traced]:
    """The result, mean, variance and rstd of the dialect's op."""
    x, eps = unify(as_float(x), eps)
    return emit("standardize", [x, eps], axes=wrap_axes(axis, x.ndim), centered=centered)


def standardize_by(x: Traced, mean: Traced, rstd: Traced) -> Traced:
    return emit("standardize_by", [x, mean, rstd])[0]


def standardize_grad(
    x: Traced, mean: Traced, rstd: Traced, dout: Traced, axis: Axes
) -> list[Traced]:
    """The gradient of x, and the result of `standardize`."""
    return emit("standardize_grad", [x, mean, rstd, dout], axes=wrap_axes(axis, x.ndim))


def affine(x: Array, weight: Array = None, bias: Array = None) -> Any:
    if weight is not None:
        x = x * weight
    return x if bias is None else x + bias


@operation
def rms_norm(x: Array, weight: Array = None, *, eps: float = 1e-6, axis: Axes = -1) -> Any:
    """x / sqrt(mean(x * x) + eps) * weight."""
    return affine(standardize(x, axis, eps, centered=False)[0], weight)


@operation
def layer_norm(
    x: Array, weight: Array = None, bias: Array = None, *, eps: float = 1e-5, axis: Axes = -1
) -> Any:
    """(x - mean(x)) / sqrt(var(x) + eps) * weight + bias."""
    return affine(standardize(x, axis, eps)[0], weight, bias)
