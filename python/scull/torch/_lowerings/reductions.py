"""Sums and extremes."""

import scull
from scull import Traced
from scull.torch._lowerings.table import Array, Dims, Types, axes, lowers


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


@lowers("logsumexp")
def _logsumexp(x: Traced, dims: Dims, keepdim: bool) -> Array:
    peak = _max(x, dims, True)
    shift = scull.where(scull.isinf(peak), 0.0, peak)
    result = scull.log(_sum(scull.exp(x - shift), dims, True)) + shift
    return result if keepdim else scull.squeeze(result, axes(x, dims))
