"""Layer, group and batch normalisation, and their gradients."""

from collections.abc import Sequence

import scull
from scull import Traced
from scull.torch._lowerings.table import Array, extent, lowers

Axes = tuple[int, ...]
Three = tuple[Traced, Traced, Traced]


def _moments(x: Traced, over: Axes) -> tuple[Traced, Traced]:
    mean = scull.mean(x, axis=over, keepdims=True)
    return mean, scull.mean(scull.square(x - mean), axis=over, keepdims=True)


def _affine(x: Traced, weight: Traced | None, bias: Traced | None = None) -> Array:
    if weight is not None:
        x = x * weight
    return x if bias is None else x + bias


def _input_gradient(grad: Traced, normal: Traced, rstd: Traced, over: Axes) -> Array:
    """Returns the gradient of x, given that of `normal` = (x - mean) * rstd."""
    shift = scull.mean(grad, axis=over, keepdims=True)
    stretch = scull.mean(grad * normal, axis=over, keepdims=True)
    return (grad - shift - normal * stretch) * rstd


def _reshaped(x: Traced | None, shape: Axes) -> Traced | None:
    return None if x is None else x.reshape(shape)


@lowers("native_layer_norm")
def _layer_norm(
    x: Traced, shape: Sequence[int], weight: Traced | None, bias: Traced | None, eps: float
) -> Three:
    mean, variance = _moments(x, tuple(range(x.ndim - len(shape), x.ndim)))
    rstd = scull.rsqrt(variance + eps)
    return _affine((x - mean) * rstd, weight, bias), mean, rstd


@lowers("native_layer_norm_backward")
def _layer_norm_backward(
    grad: Traced, x: Traced, shape: Sequence[int], mean: Traced, rstd: Traced, weight: Traced | None
) -> Three:
    split = x.ndim - len(shape)
    outer, inner = tuple(range(split)), tuple(range(split, x.ndim))
    normal = (x - mean) * rstd
    dx = _input_gradient(_affine(grad, weight), normal, rstd, inner)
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
    mean, variance = _moments(grouped, tuple(range(2, grouped.ndim)))
    rstd = scull.rsqrt(variance + eps)
    normal = (grouped - mean) * rstd
    y = _affine(normal, _reshaped(weight, per_channel), _reshaped(bias, per_channel))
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
    grad, rstd = grad.reshape(shape), rstd.reshape(per_group)
    normal = (x.reshape(shape) - mean.reshape(per_group)) * rstd
    scaled = _affine(grad, _reshaped(weight, per_channel))
    dx = _input_gradient(scaled, normal, rstd, tuple(range(2, len(shape))))
    over = (0, *range(3, len(shape)))
    dweight, dbias = (scull.sum(g, axis=over).reshape((channels,)) for g in (grad * normal, grad))
    return dx.reshape(x.shape), dweight, dbias


def _batch_axes(x: Traced) -> Axes:
    return (0, *range(2, x.ndim))


def _channel_shape(x: Traced) -> Axes:
    return (x.shape[1],) + (1,) * (x.ndim - 2)


def _normalise_channels(
    x: Traced, weight: Traced | None, bias: Traced | None, mean: Traced, rstd: Traced
) -> Array:
    shape = _channel_shape(x)
    scale = _affine(rstd, weight).reshape(shape)
    return _affine(x - mean.reshape(shape), scale, _reshaped(bias, shape))


def _channel_moments(x: Traced) -> tuple[Traced, Traced]:
    mean, variance = _moments(x, _batch_axes(x))
    return mean.reshape((x.shape[1],)), variance.reshape((x.shape[1],))


@lowers("_native_batch_norm_legit.no_stats")
def _batch_norm(
    x: Traced, weight: Traced | None, bias: Traced | None, _training: bool, _rate: float, eps: float
) -> Three:
    mean, variance = _channel_moments(x)
    rstd = scull.rsqrt(variance + eps)
    return _normalise_channels(x, weight, bias, mean, rstd), mean, rstd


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
    mean, variance = _channel_moments(x)
    rstd = scull.rsqrt(variance + eps)
    count = extent(x, _batch_axes(x))
    return (
        _normalise_channels(x, weight, bias, mean, rstd),
        mean,
        rstd,
        rate * mean + (1 - rate) * running_mean,
        rate * (variance * count / (count - 1)) + (1 - rate) * running_variance,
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
    return _normalise_channels(x, weight, bias, mean, scull.rsqrt(variance + eps)), nothing, nothing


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
    over, shape = _batch_axes(x), _channel_shape(x)
    normal = (x - mean.reshape(shape)) * rstd.reshape(shape)
    dweight, dbias = scull.sum(grad * normal, axis=over), scull.sum(grad, axis=over)
    if training:
        count = extent(x, over)
        grad = grad - (dbias / count).reshape(shape) - normal * (dweight / count).reshape(shape)
    return grad * _affine(rstd, weight).reshape(shape), dweight, dbias
