"""Sums and extremes."""

import scull
from scull import Traced

from .table import Array, Dims, Types, axes, lowers, maps

maps("sum.dim_IntList", "reduce_sum", "x axes keepdims", types=Types.NUMBER)
maps("mean.dim", "reduce_mean", "x axes keepdims")
maps("amax", "reduce_max", "x axes keepdims", types=Types.NUMBER)
maps("amin", "reduce_min", "x axes keepdims", types=Types.NUMBER)
maps("logsumexp", "logsumexp", "x axis keepdim")
maps("prod.dim_int", "reduce_prod", "x axes keepdims", types=Types.NUMBER)
lowers("prod", "reduce_prod", types=Types.NUMBER)(lambda x: scull.prod(x))
lowers("sum", "reduce_sum", types=Types.NUMBER)(lambda x: scull.sum(x))
lowers("mean", "reduce_mean")(lambda x: scull.mean(x))
lowers("max", "reduce_max", types=Types.NUMBER)(lambda x: scull.max(x))
lowers("min", "reduce_min", types=Types.NUMBER)(lambda x: scull.min(x))


# Unlike the other reductions, these two reduce nothing when their list of dimensions is empty.
@lowers("any any.dim any.dims", types=Types.ANY)
def _any(x: Traced, dims: Dims = None, keepdim: bool = False) -> Array:
    return x if dims == () else scull.any(x, axis=axes(x, dims), keepdims=keepdim)


@lowers("all all.dim all.dims", types=Types.ANY)
def _all(x: Traced, dims: Dims = None, keepdim: bool = False) -> Array:
    return x if dims == () else scull.all(x, axis=axes(x, dims), keepdims=keepdim)
