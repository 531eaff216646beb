"""Sums, extremes, moments and vector norms."""

import math
from collections.abc import Sequence

import scull
from scull import Traced
from scull.torch._lowerings.table import Array, Types, axes, constant, extent, lowers

Dims = int | Sequence[int] | None


@lowers("sum.dim_IntList", Types.NUMBER)
def _sum(x: Traced, dims: Dims, keepdim: bool) -> Array:
    return scull.sum(x, axis=axes(x, dims), keepdims=keepdim)


@lowers("sum", Types.NUMBER)
def _sum_all(x: Traced) -> Array:
    return scull.sum(x)


@lowers("mean.dim")
def _mean(x: Traced, dims: Dims, keepdim: bool) -> Array:
    return scull.mean(x, axis=axes(x, dims), keepdims=keepdim)


@lowers("mean")
def _mean_all(x: Traced) -> Array:
    return scull.mean(x)


@lowers("amax max", Types.NUMBER)
def _max(x: Traced, dims: Dims = None, keepdim: bool = False) -> Array:
    return scull.max(x, axis=axes(x, dims), keepdims=keepdim)


@lowers("amin min", Types.NUMBER)
def _min(x: Traced, dims: Dims = None, keepdim: bool = False) -> Array:
    return scull.min(x, axis=axes(x, dims), keepdims=keepdim)


# Unlike the other reductions, these two reduce nothing when their list of dimensions is empty.
@lowers("any any.dim any.dims", Types.ANY)
def _any(x: Traced, dims: Dims = None, keepdim: bool = False) -> Array:
    return x if dims == () else scull.any(x, axis=axes(x, dims), keepdims=keepdim)


@lowers("all all.dim all.dims", Types.ANY)
def _all(x: Traced, dims: Dims = None, keepdim: bool = False) -> Array:
    return x if dims == () else scull.all(x, axis=axes(x, dims), keepdims=keepdim)


@lowers("var.correction")
def _variance(x: Traced, dims: Dims, correction: float | None, keepdim: bool) -> Array:
    over = axes(x, dims)
    freedom = max(0, extent(x, over) - (1 if correction is None else correction))
    squares = scull.square(x - _mean(x, over, True))
    return _sum(squares, over, keepdim) / constant(freedom, x.dtype)


@lowers("var_mean.correction")
def _variance_and_mean(
    x: Traced, dims: Dims, correction: float | None, keepdim: bool
) -> tuple[Traced, Traced]:
    return _variance(x, dims, correction, keepdim), _mean(x, dims, keepdim)


@lowers("std.correction")
def _deviation(x: Traced, dims: Dims, correction: float | None, keepdim: bool) -> Array:
    return scull.sqrt(_variance(x, dims, correction, keepdim))


@lowers("logsumexp")
def _logsumexp(x: Traced, dims: Dims, keepdim: bool) -> Array:
    peak = _max(x, dims, True)
    shift = scull.where(scull.isinf(peak), 0.0, peak)
    result = scull.log(_sum(scull.exp(x - shift), dims, True)) + shift
    return result if keepdim else scull.squeeze(result, axes(x, dims))


@lowers("linalg_vector_norm")
def _vector_norm(x: Traced, p: float, dims: Dims, keepdim: bool) -> Array:
    if p == 0:
        return _sum(scull.not_equal(x, 0).astype(x.dtype), dims, keepdim)
    if p == 1 or extent(x, axes(x, dims)) == 1:
        return _sum(scull.abs(x), dims, keepdim)
    if p == 2:
        return scull.sqrt(_sum(x * x, dims, keepdim))
    if math.isinf(p):
        return (_max if p > 0 else _min)(scull.abs(x), dims, keepdim)
    return scull.power(_sum(scull.power(scull.abs(x), float(p)), dims, keepdim), 1 / p)


@lowers("renorm")
def _renorm(x: Traced, p: float, dim: int, max_norm: float) -> Array:
    # Not scull.renorm, which has no epsilon.
    norm = _vector_norm(x, p, [d for d in range(x.ndim) if d != dim % x.ndim], True)
    return x * scull.where(norm > max_norm, max_norm / (norm + 1e-7), 1.0)
