"""Layer, group and batch normalisation, and their gradients."""

from collections.abc import Iterable, Sequence
from typing import Any

import scull
from scull import Traced
from scull._tracing import emit

from .table import constant, lowers

Weight = Traced | None


def _or_ones(weight: Weight, shape: Sequence[int], x: Traced) -> Traced:
    return constant(1, x.dtype, shape) if weight is None else weight.reshape(shape)


def _gradients(over: Iterable[int], *operands: Traced) -> list[Traced]:
    return emit("standardize_grad", operands, axes=tuple(over))


@lowers("native_layer_norm", "layer_norm")
def _layer_norm(x: Traced, shape: Sequence[int], weight: Weight, bias: Weight, eps: float) -> Any:
    first = x.ndim - len(shape)
    y, mean, rstd = emit(
        "layer_norm", [x, weight, bias], epsilon=float(eps), begin_norm_axis=first, inverse_std=True
    )
    kept = mean.shape + (1,) * len(shape)
    return y, mean.reshape(kept), rstd.reshape(kept)


@lowers("native_layer_norm_backward", "standardize_grad")
def _layer_norm_backward(
    grad: Traced, x: Traced, shape: Sequence[int], mean: Traced, rstd: Traced, weight: Weight
) -> Any:
    over = range(x.ndim - len(shape), x.ndim)
    return _gradients(over, x, _or_ones(weight, shape, x), mean, rstd, grad)


@lowers("native_group_norm", "group_norm")
def _group_norm(
    x: Traced, weight: Weight, bias: Weight, _n: int, _c: int, _area: int, groups: int, eps: float
) -> Any:
    return emit(
        "group_norm", [x, weight, bias], epsilon=float(eps), groups=groups, inverse_std=True
    )


@lowers("native_group_norm_backward", "standardize_grad")
def _group_norm_backward(
    grad: Traced,
    x: Traced,
    mean: Traced,
    rstd: Traced,
    weight: Weight,
    batch: int,
    channels: int,
    _area: int,
    groups: int,
) -> Any:
    shape, ones = (batch, groups, channels // groups, *x.shape[2:]), (1,) * (x.ndim - 2)
    scale = _or_ones(weight, shape[1:3] + ones, x)
    statistics = (each.reshape((batch, groups, 1, *ones)) for each in (mean, rstd))
    operands = x.reshape(shape), scale, *statistics, grad.reshape(shape)
    dx, dweight, dbias = _gradients(range(2, len(shape)), *operands)
    return dx.reshape(x.shape), dweight.reshape(channels), dbias.reshape(channels)


@lowers(
    "_native_batch_norm_legit_functional",
    "batch_norm",
    refuse=lambda a: None if a["training"] else "its statistics are empty",
)
def _batch_norm(
    x: Traced,
    weight: Weight,
    bias: Weight,
    mean: Traced,
    variance: Traced,
    training: bool,
    rate: float,
    eps: float,
) -> Any:
    settings: dict[str, Any] = {"momentum": 1.0 - rate, "epsilon": float(eps), "correction": 1.0}
    operands = x, mean, variance, weight, bias
    y, mean, variance, *saved = emit("batch_norm", operands, is_test=not training, **settings)
    return y, *saved, mean, variance


@lowers("_native_batch_norm_legit.no_stats", "batch_norm")
def _batch_norm_alone(
    x: Traced, weight: Weight, bias: Weight, _: bool, rate: float, eps: float
) -> Any:
    unused = constant(0, x.dtype, x.shape[1:2])
    return _batch_norm(x, weight, bias, unused, unused, True, rate, eps)[:3]


@lowers("_native_batch_norm_legit_no_training", "batch_norm")
def _frozen_batch_norm(
    x: Traced, weight: Weight, bias: Weight, mean: Traced, variance: Traced, rate: float, eps: float
) -> Any:
    nothing = constant(0, x.dtype, [0])
    return _batch_norm(x, weight, bias, mean, variance, False, rate, eps)[0], nothing, nothing


@lowers("native_batch_norm_backward", "standardize_grad")
def _batch_norm_backward(
    grad: Traced,
    x: Traced,
    weight: Weight,
    running_mean: Traced,
    running_variance: Traced,
    mean: Traced,
    rstd: Traced,
    training: bool,
    eps: float,
) -> Any:
    channels = x.shape[1:2]
    scale = _or_ones(weight, channels, x)
    if not training:
        rest = running_mean, running_variance, 0.0, eps
        varied = x, scale, scull.zeros_like(scale)
        return scull.vjp(lambda x, w, b: _frozen_batch_norm(x, w, b, *rest)[0], *varied)[1](grad)
    by_channel = (each.reshape(channels + (1,) * (x.ndim - 2)) for each in (scale, mean, rstd))
    dx, dweight, dbias = _gradients([0, *range(2, x.ndim)], x, *by_channel, grad)
    return dx, dweight.reshape(channels), dbias.reshape(channels)
