"""Convolutions, pools and resizing, with PyTorch's layouts."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

from scull._dtypes import FLOATS, DType
from scull._eager import operation
from scull._elementwise import Array, apply, as_float, unify
from scull._errors import ShapeError, UnsupportedError
from scull._products import unify_factors
from scull._traced import Traced
from scull._tracing import lift

# One number for all spatial dimensions, or one for each.
Extents = int | Sequence[int]
# An entry may also be the padding before and after.
Padding = int | str | Sequence[int | Sequence[int]]

# From so many on, the compiler computes a convolution with the channels last.
LEAST_CHANNELS = 8
_LINEAR_RANKS = {"bilinear": 2, "trilinear": 3}


def _expand(name: str, given: Any, rank: int) -> list[Any]:
    entries = [given] if isinstance(given, numbers.Number | str) else list(given)
    if len(entries) not in (1, rank):
        raise ShapeError(
            f"{name} must have one entry, or one for each of the {rank} spatial dimensions,"
            f" but is {given}"
        )
    return entries * rank if len(entries) == 1 else entries


def _to_integers(name: str, given: Any, rank: int) -> list[int]:
    entries = _expand(name, given, rank)
    if not all(isinstance(x, numbers.Integral) and not isinstance(x, bool) for x in entries):
        raise TypeError(f"{name} must be made of integers, but is {given!r}")
    return entries


def _describe(rank: int, stride: Extents, padding: Padding, dilation: Extents) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        "strides": _to_integers("stride", stride, rank),
        "dilations": _to_integers("dilation", dilation, rank),
    }
    if not isinstance(padding, str):
        pairs = (_to_integers("padding", each, 2) for each in _expand("padding", padding, rank))
        return attributes | {"paddings": [end for pair in pairs for end in pair]}
    if padding.upper() not in ("SAME", "VALID"):
        raise ValueError(f"padding must be numbers, 'same' or 'valid', not {padding!r}")
    return attributes | {"padding_algorithm": padding.upper()}


def _with_batch(x: Traced, rank: int) -> Traced:
    """As in PyTorch, one image needs no batch."""
    if rank < 1 or x.ndim - rank not in (1, 2):
        raise ShapeError(
            f"x must have the shape ([batch,] channels, ...) with {max(rank, 1)} spatial"
            f" dimension{'s' * (rank > 1)}, but has {x.shape}"
        )
    return x if x.ndim == rank + 2 else x[None]


def _convolve(name: str, x: Traced, w: Traced, **attributes: Any) -> Traced:
    out = apply(name, _with_batch(x, w.ndim - 2), w, **attributes)
    return out if x.ndim == w.ndim else out[0]


def _count_spatial(w: Traced) -> int:
    if w.ndim < 3:
        raise ShapeError(f"w must have two dimensions of channels, then taps, but has {w.shape}")
    return w.ndim - 2


@operation
def conv(
    x: Array,
    w: Array,
    stride: Extents = 1,
    padding: Padding = 0,
    dilation: Extents = 1,
    groups: int = 1,
) -> Traced:
    """Convolves x, [batch, channels, ...], with w, [outputs, channels / groups, ...].

    An entry of `padding` may be a pair, for before and after. "same" pads so that each size of
    the result is that of x over the stride, rounded up.
    """
    x, w = unify_factors(x, w)
    sliding = _describe(_count_spatial(w), stride, padding, dilation)
    return _convolve("conv", x, w, groups=groups, **sliding)


@operation
def conv_transpose(
    x: Array,
    w: Array,
    stride: Extents = 1,
    padding: Padding = 0,
    dilation: Extents = 1,
    groups: int = 1,
    output_padding: Extents = 0,
) -> Traced:
    """The adjoint of `conv`. w is [channels, outputs / groups, ...].

    Several sizes give the size of x under a stride. `output_padding` is added to the least.
    """
    if isinstance(padding, str):
        raise ValueError(f"the padding of conv_transpose must be numbers, not {padding!r}")
    x, w = unify(x, w)
    if x.dtype not in FLOATS:
        raise UnsupportedError(f"conv_transpose takes floats, not {x.dtype}: use astype")
    rank = _count_spatial(w)
    sliding = _describe(rank, stride, padding, dilation)
    extra = _to_integers("output_padding", output_padding, rank)
    return _convolve("conv_transpose", x, w, groups=groups, output_padding=extra, **sliding)


def _find_rank(x: Traced, sizes: Any) -> int:
    if isinstance(sizes, numbers.Number):
        return x.ndim - 2
    return max(x.ndim - 2, 1) if len(sizes) == 1 else len(sizes)


def _as_exact_floats(x: Traced) -> Traced:
    """For a pool that only picks elements, and so keeps their type, though the op takes floats."""
    if x.dtype in FLOATS:
        return x
    if x.dtype in (DType.int64, DType.uint64):
        raise UnsupportedError(f"there is no pool of {x.dtype}: use astype")
    return x._convert(DType.float64 if x.dtype in (DType.int32, DType.uint32) else DType.float32)


def _pool(
    kind: str,
    x: Traced,
    kernel_size: Extents,
    stride: Extents | None,
    padding: Padding,
    dilation: Extents,
    **flags: bool,
) -> Traced:
    rank = _find_rank(x, kernel_size)
    image, kernel = _with_batch(x, rank), _to_integers("kernel_size", kernel_size, rank)
    sliding = _describe(rank, kernel if stride is None else stride, padding, dilation)
    if flags["ceil_mode"] and isinstance(padding, str):
        raise ValueError(f"ceil_mode needs numbers for the padding, not {padding!r}")
    out = apply("pool", image, kernel_size=kernel, pooling_type=kind, **sliding, **flags)
    if flags["ceil_mode"]:
        # Paddle keeps a last window that starts past the image, and PyTorch does not.
        ends = zip(image.shape[2:], sliding["paddings"][::2], sliding["strides"], strict=True)
        counts = zip(out.shape[2:], ends, strict=True)
        late = [(count - 1) * step >= size + low for count, (size, low, step) in counts]
        if any(late):
            out = out[(..., *(slice(-1 if each else None) for each in late))]
    return out if image is x else out[0]


@operation
def max_pool(
    x: Array,
    kernel_size: Extents,
    stride: Extents | None = None,
    padding: Padding = 0,
    dilation: Extents = 1,
    *,
    ceil_mode: bool = False,
) -> Traced:
    """The maximum of each window of x, [batch, channels, ...]. The stride defaults to the size.

    The gradient goes to the first element that has the maximum.
    """
    flags = {"ceil_mode": bool(ceil_mode)}
    x = lift(x)
    out = _pool("max", _as_exact_floats(x), kernel_size, stride, padding, dilation, **flags)
    return out._convert(x.dtype, x._weak)


@operation
def avg_pool(
    x: Array,
    kernel_size: Extents,
    stride: Extents | None = None,
    padding: Padding = 0,
    *,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Traced:
    """The mean of each window of x, [batch, channels, ...]. The stride defaults to the size."""
    flags = {"ceil_mode": bool(ceil_mode), "exclusive": not count_include_pad}
    return _pool("avg", as_float(x), kernel_size, stride, padding, 1, **flags)


def _adapt(kind: str, x: Traced, output_size: Any) -> Traced:
    rank = _find_rank(x, output_size)
    image = _with_batch(x, rank)
    given = zip(_expand("output_size", output_size, rank), image.shape[2:], strict=True)
    sizes = _to_integers("output_size", [own if n is None else n for n, own in given], rank)
    if min(sizes) < 1:
        raise ShapeError(f"output_size must be at least 1, but is {output_size}")
    out = apply("pool", image, kernel_size=sizes, pooling_type=kind, adaptive=True)
    return out if image is x else out[0]


@operation
def adaptive_max_pool(x: Array, output_size: int | Sequence[int | None]) -> Traced:
    """`max_pool`, with windows that give `output_size`. None keeps a size."""
    x = lift(x)
    return _adapt("max", _as_exact_floats(x), output_size)._convert(x.dtype, x._weak)


@operation
def adaptive_avg_pool(x: Array, output_size: int | Sequence[int | None]) -> Traced:
    """`avg_pool`, with windows that give `output_size`. None keeps a size."""
    return _adapt("avg", as_float(x), output_size)


@operation
def interpolate(
    x: Array,
    size: Extents | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
) -> Traced:
    """x, [batch, channels, ...], at a `size` or a `scale_factor`. `mode` is nearest or linear."""
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate needs either a size or a scale_factor")
    method = "linear" if mode in _LINEAR_RANKS else mode
    x = as_float(x) if method == "linear" else lift(x)
    rank = _LINEAR_RANKS.get(mode, max(x.ndim - 2, 1))
    if x.ndim != rank + 2:
        raise ShapeError(f"x must have rank {rank + 2} for {mode} resizing, but has {x.shape}")
    sizes = None if size is None else _to_integers("size", size, rank)
    scale = None if size is not None else [*map(float, _expand("scale_factor", scale_factor, rank))]
    # PyTorch rounds the product of floats down, where the op takes 0.7 for 7/10.
    if scale and all(map(math.isfinite, scale)) and any(s % 1 for s in scale):
        sizes = [math.floor(n * s) for n, s in zip(x.shape[2:], scale, strict=True)]
        if min(sizes) < 1:
            raise ShapeError(f"a scale_factor of {scale_factor} leaves nothing of {x.shape}")
    settings = {"interp_method": method, "align_corners": bool(align_corners)}
    return apply("interpolate", x, size=sizes, scale=scale, **settings)
