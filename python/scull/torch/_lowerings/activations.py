"""Activations, softmax and their gradients."""

import math

import scull
from scull import Traced
from scull.torch._lowerings.table import Array, Types, axes, constant, lowers

_GELU_SCALE = math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715


@lowers("relu", Types.NUMBER)
def _relu(x: Traced) -> Array:
    return scull.maximum(x, 0)


@lowers("threshold_backward")
def _threshold_backward(grad: Traced, x: Traced, threshold: float) -> Array:
    return scull.where(x <= threshold, 0.0, grad)


@lowers("leaky_relu")
def _leaky_relu(x: Traced, slope: float) -> Array:
    return scull.where(x > 0, x, x * slope)


@lowers("leaky_relu_backward")
def _leaky_relu_backward(grad: Traced, x: Traced, slope: float) -> Array:
    return scull.where(x > 0, grad, grad * slope)


@lowers("hardtanh")
def _hardtanh(x: Traced, low: float, high: float) -> Array:
    return scull.minimum(scull.maximum(x, low), high)


@lowers("hardtanh_backward")
def _hardtanh_backward(grad: Traced, x: Traced, low: float, high: float) -> Array:
    return scull.where(scull.logical_or(x <= low, x >= high), 0.0, grad)


@lowers("hardsigmoid")
def _hardsigmoid(x: Traced) -> Array:
    return _hardtanh(x + 3, 0, 6) / 6


@lowers("hardsigmoid_backward")
def _hardsigmoid_backward(grad: Traced, x: Traced) -> Array:
    return scull.where(scull.abs(x) < 3, grad / 6, 0.0)


@lowers("hardswish")
def _hardswish(x: Traced) -> Array:
    return x * _hardtanh(x + 3, 0, 6) / 6


@lowers("hardswish_backward")
def _hardswish_backward(grad: Traced, x: Traced) -> Array:
    return scull.where(x <= -3, 0.0, scull.where(x < 3, grad * (x / 3 + 0.5), grad))


@lowers("elu")
def _elu(x: Traced, alpha: float, scale: float, input_scale: float) -> Array:
    return scull.where(x > 0, x * scale, scull.expm1(x * input_scale) * (alpha * scale))


@lowers("elu_backward")
def _elu_backward(
    grad: Traced, alpha: float, scale: float, input_scale: float, is_result: bool, x: Traced
) -> Array:
    curve = x + alpha * scale if is_result else scull.exp(x * input_scale) * (alpha * scale)
    return scull.where(x <= 0, grad * input_scale * curve, grad * scale)


@lowers("softplus")
def _softplus(x: Traced, beta: float, threshold: float) -> Array:
    return scull.where(x * beta > threshold, x, scull.log1p(scull.exp(x * beta)) / beta)


@lowers("softplus_backward")
def _softplus_backward(grad: Traced, x: Traced, beta: float, threshold: float) -> Array:
    return scull.where(x * beta > threshold, grad, grad * scull.sigmoid(x * beta))


@lowers("silu")
def _silu(x: Traced) -> Array:
    return x * scull.sigmoid(x)


@lowers("silu_backward")
def _silu_backward(grad: Traced, x: Traced) -> Array:
    gate = scull.sigmoid(x)
    return grad * gate * (1 + x * (1 - gate))


@lowers("sigmoid_backward")
def _sigmoid_backward(grad: Traced, y: Traced) -> Array:
    return grad * (1 - y) * y


@lowers("tanh_backward")
def _tanh_backward(grad: Traced, y: Traced) -> Array:
    return grad * (1 - y * y)


def _gelu_curve(x: Traced, approximate: str) -> Array:
    if approximate == "tanh":
        return scull.tanh(_GELU_SCALE * (x + _GELU_CUBIC * (x * x * x)))
    return scull.erf(x * math.sqrt(0.5))


@lowers("gelu")
def _gelu(x: Traced, approximate: str) -> Array:
    return 0.5 * x * (1 + _gelu_curve(x, approximate))


@lowers("gelu_backward")
def _gelu_backward(grad: Traced, x: Traced, approximate: str) -> Array:
    curve = _gelu_curve(x, approximate)
    if approximate == "tanh":
        slope = (1 - curve * curve) * (1 + 3 * _GELU_CUBIC * (x * x))
    else:
        slope = scull.exp(-0.5 * x * x)
    return grad * (0.5 * (1 + curve) + (0.5 * _GELU_SCALE) * x * slope)


@lowers("native_dropout_backward")
def _dropout_backward(grad: Traced, mask: Traced, scale: float) -> Array:
    return grad * mask * scale


def _softmax_and_peak(x: Traced, dim: int) -> tuple[Traced, Traced]:
    over = axes(x, dim)
    peak = scull.max(x, axis=over, keepdims=True)
    powers = scull.exp(x - peak)
    return powers * (1.0 / scull.sum(powers, axis=over, keepdims=True)), peak


@lowers("_softmax")
def _softmax(x: Traced, dim: int) -> Array:
    return _softmax_and_peak(x, dim)[0]


@lowers("_safe_softmax")
def _safe_softmax(x: Traced, dim: int) -> Array:
    y, peak = _softmax_and_peak(x, dim)
    return scull.where(scull.equal(peak, constant(-math.inf, x.dtype)), 0.0, y)


@lowers("_softmax_backward_data")
def _softmax_backward(grad: Traced, y: Traced, dim: int) -> Array:
    return y * (grad - scull.sum(grad * y, axis=axes(y, dim), keepdims=True))


@lowers("_log_softmax_backward_data")
def _log_softmax_backward(grad: Traced, y: Traced, dim: int) -> Array:
    return grad - scull.exp(y) * scull.sum(grad, axis=axes(y, dim), keepdims=True)
