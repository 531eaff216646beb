"""Convolutions, pools and their gradients."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import scull
from scull import Traced
from scull._tracing import emit

from .table import Array, lowers

Ints = Sequence[int]

convolves = functools.partial(lowers, rounds=True, is_product=True)
pools = functools.partial(lowers, op="pool", is_for_cpu=True)


@convolves("convolution", "conv")
def _convolve(
    x: Traced,
    w: Traced,
    bias: Traced | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    is_transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Array:
    if is_transposed:
        y = scull.conv_transpose(x, w, stride, padding, dilation, groups, output_padding)
    else:
        y = scull.conv(x, w, stride, padding, dilation, groups)
    return y if bias is None else y + bias.reshape((-1,) + (1,) * (x.ndim - 2))


@convolves("convolution_backward", "conv_grad", arity=10)
def _convolve_backward(grad: Traced, x: Traced, w: Traced, _: Any, *settings: Any) -> Any:
    dx, dw = scull.vjp(lambda x, w: _convolve(x, w, None, *settings), x, w)[1](grad)
    return dx, dw, scull.sum(grad, axis=(0, *range(2, grad.ndim)))


def _with_gradient(name: str, backward: str, arity: int, **options: Any) -> Callable[..., None]:
    """Enters a function of x and settings, and the overload that takes a gradient before those."""

    def enter(forward: Callable[..., Array], results: Callable[..., Any] | None = None) -> None:
        def pull_back(grad: Traced, x: Traced, *settings: Any) -> Array:
            return scull.vjp(lambda x: forward(x, *settings), x)[1](grad)[0]

        pools(name, arity=arity, **options)(results or forward)
        pools(backward, arity=arity + 1, **options)(pull_back)

    return enter


def _each(rank: int, numbers: Ints) -> list[int]:
    return list(numbers) * (rank // len(numbers))


def _max_pool(
    rank: int, x: Traced, size: Ints, stride: Ints, padding: Ints, dilation: Ints, ceil_mode: bool
) -> Array:
    window = _each(rank, size)
    return scull.max_pool(x, window, stride or window, padding, dilation, ceil_mode=ceil_mode)


def _locate_peaks(
    rank: int, x: Traced, size: Ints, stride: Ints, padding: Ints, dilation: Ints, ceil_mode: bool
) -> Any:
    """The peaks, and the position of each in its image."""
    window, steps, pads, gaps = (_each(rank, n) for n in (size, stride or size, padding, dilation))
    images = x.reshape((-1, *x.shape[-rank - 1 :]))
    sliding: dict[str, Any] = {"kernel_size": window, "strides": steps, "paddings": pads}
    sliding |= {"dilations": gaps, "ceil_mode": ceil_mode}
    (taps,) = emit("find_in_window", [images, *emit("pool", [images], **sliding)], **sliding)
    peaks = _max_pool(rank, x, size, stride, padding, dilation, ceil_mode)
    rest = taps[(..., *map(slice, peaks.shape[-rank:]))].reshape(peaks.shape)
    position: Any = 0
    pitch = 1
    for axis in range(-1, -rank - 1, -1):
        starts = scull.arange(peaks.shape[axis]).reshape((-1,) + (1,) * (-axis - 1)) * steps[axis]
        position += (starts - pads[axis] + rest % window[axis] * gaps[axis]) * pitch
        rest, pitch = rest // window[axis], pitch * x.shape[axis]
    return peaks, position


def _average(
    rank: int, x: Traced, size: Ints, stride: Ints, padding: Ints, ceil_mode: bool, counts: bool
) -> Array:
    window = _each(rank, size)
    return scull.avg_pool(
        x, window, stride or window, padding, ceil_mode=ceil_mode, count_include_pad=counts
    )


def _unless_mean(arguments: dict[str, Any]) -> str | None:
    return None if arguments["divisor_override"] is None else "it has a divisor of its own"


def _adapt_backward(rank: int, grad: Traced, x: Traced) -> Array:
    return scull.vjp(lambda x: scull.adaptive_avg_pool(x, grad.shape[-rank:]), x)[1](grad)[0]


for _rank in 2, 3:
    _name = f"max_pool{_rank}d_with_indices"
    # The gradient finds the peaks again, so their positions need not be saved.
    _with_gradient(_name, f"{_name}_backward", 6)(
        functools.partial(_max_pool, _rank), functools.partial(_locate_peaks, _rank)
    )
    _name = f"avg_pool{_rank}d"
    _with_gradient(_name, f"{_name}_backward", 6, refuse=_unless_mean)(
        functools.partial(_average, _rank)
    )
    pools(f"_adaptive_{_name}")(scull.adaptive_avg_pool)
    pools(f"_adaptive_{_name}_backward")(functools.partial(_adapt_backward, _rank))
