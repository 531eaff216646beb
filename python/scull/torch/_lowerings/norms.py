"""Layer, group and batch normalisation, and their gradients."""

from collections.abc import Sequence

import scull
from scull import Traced
from scull._norms import affine, standardize, standardize_by, standardize_grad
from scull.torch._lowerings.table import Array, extent, lowers

Axes = tuple[int, ...]
Three = tuple[Traced, Traced, Traced]


def _reshaped(x: Traced | None, shape: Axes) -> Traced | None:
    return None if x is None else x.reshape(shape)


@lowers("native_layer_norm")
def _layer_norm(
    x: Traced, shape: Sequence[int], weight: Traced | None, bias: Traced | None, eps: float
) -> Three:
    normal, mean, _, rstd = standardize(x, range(x.ndim - len(shape), x.ndim), eps)
    return affine(normal, weight, bias), mean, rstd


@lowers("native_layer_norm_backward")
def _layer_norm_backward(
    grad: Traced, x: Traced, shape: Sequence[int], mean: Traced, rstd: Traced, weight: Traced | None
) -> Three:
    split = x.ndim - len(shape)
    outer, inner = tuple(range(split)), tuple(range(split, x.ndim))
    dx, normal = standardize_grad(x, mean, rstd, affine(grad, weight), inner)
    return dx, scull.sum(grad * normal, axis=outer), scull.sum(grad, axis=outer)


@lowers("native_group_norm")
def _group_norm(
    x: Traced,
    weight: Traced | None,
    bias: Traced | None,
    batch: int,
    channels: int,
    _area: int,
    groups: int,
    eps: float,
) -> Three:
    grouped = x.reshape((batch, groups, channels // groups, *x.shape[2:]))
    per_channel = (groups, channels // groups) + (1,) * (x.ndim - 2)
    normal, mean, _, rstd = standardize(grouped, range(2, grouped.ndim), eps)
    y = affine(normal, _reshaped(weight, per_channel), _reshaped(bias, per_channel))
    return y.reshape(x.shape), mean.reshape((batch, groups)), rstd.reshape((batch, groups))


@lowers("native_group_norm_backward")
def _group_norm_backward(
    grad: Traced,
    x: Traced,
    mean: Traced,
    rstd: Traced,
    weight: Traced | None,
    batch: int,
    channels: int,
    _area: int,
    groups: int,
) -> Three:
    shape = (batch, groups, channels // groups, *x.shape[2:])
    per_group = (batch, groups) + (1,) * (x.ndim - 1)
    per_channel = (groups, channels // groups) + (1,) * (x.ndim - 2)
    grad, mean, rstd = grad.reshape(shape), mean.reshape(per_group), rstd.reshape(per_group)
    scaled = affine(grad, _reshaped(weight, per_channel))
    dx, normal = standardize_grad(x.reshape(shape), mean, rstd, scaled, range(2, len(shape)))
    over = (0, *range(3, len(shape)))
    dweight, dbias = (scull.sum(g, axis=over).reshape((channels,)) for g in (grad * normal, grad))
    return dx.reshape(x.shape), dweight, dbias


def _batch_axes(x: Traced) -> Axes:
    return (0, *range(2, x.ndim))


def _by_channel(x: Traced, *values: Traced | None) -> list[Array]:
    return [_reshaped(each, (x.shape[1],) + (1,) * (x.ndim - 2)) for each in values]


def _normalise_channels(
    x: Traced, weight: Traced | None, bias: Traced | None, eps: float
) -> list[Traced]:
    normal, *statistics = standardize(x, _batch_axes(x), eps)
    y = affine(normal, *_by_channel(x, weight, bias))
    return [y, *(each.reshape((x.shape[1],)) for each in statistics)]


@lowers("_native_batch_norm_legit.no_stats")
def _batch_norm(
    x: Traced, weight: Traced | None, bias: Traced | None, _training: bool, _rate: float, eps: float
) -> Three:
    y, mean, _, rstd = _normalise_channels(x, weight, bias, eps)
    return y, mean, rstd


@lowers(
    "_native_batch_norm_legit_functional",
    refuse=lambda a: None if a["training"] else "its statistics are empty",
)
def _batch_norm_with_update(
    x: Traced,
    weight: Traced | None,
    bias: Traced | None,
    running_mean: Traced,
    running_variance: Traced,
    _training: bool,
    rate: float,
    eps: float,
) -> tuple[Traced, ...]:
    y, mean, variance, rstd = _normalise_channels(x, weight, bias, eps)
    count = extent(x, _batch_axes(x))
    return (
        y,
        mean,
        rstd,
        rate * mean + (1 - rate) * running_mean,
        rate * variance / ((count - 1) / count) + (1 - rate) * running_variance,
    )


@lowers("_native_batch_norm_legit_no_training")
def _frozen_batch_norm(
    x: Traced,
    weight: Traced | None,
    bias: Traced | None,
    mean: Traced,
    variance: Traced,
    _rate: float,
    eps: float,
) -> Three:
    nothing = scull.zeros((0,), x.dtype)
    scale = affine(scull.rsqrt(variance + eps), weight)
    mean, scale, bias = _by_channel(x, mean, scale, bias)
    return affine(standardize_by(x, mean, scale), None, bias), nothing, nothing


@lowers("native_batch_norm_backward")
def _batch_norm_backward(
    grad: Traced,
    x: Traced,
    weight: Traced | None,
    running_mean: Traced,
    running_variance: Traced,
    mean: Traced,
    rstd: Traced,
    training: bool,
    eps: float,
) -> Three:
    if not training:
        mean, rstd = running_mean, scull.rsqrt(running_variance + eps)
    over = _batch_axes(x)
    mean, rstd, weight = _by_channel(x, mean, rstd, weight)
    if training:
        dx, normal = standardize_grad(x, mean, rstd, grad, over)
    else:
        dx, normal = grad * rstd, standardize_by(x, mean, rstd)
    return affine(dx, weight), scull.sum(grad * normal, axis=over), scull.sum(grad, axis=over)
