"""Activations, softmax and their gradients."""

from typing import Any

from scull import Traced
from scull._tracing import emit

from .table import Array, Types, axes, broadcast, differentiates, lowers, maps, pull_back


def _unless_ordered(arguments: dict[str, Any]) -> str | None:
    return None if arguments["min_val"] <= arguments["max_val"] else "its bounds are crossed"


_relu = maps("relu", "relu", types=Types.NUMBER)
_elu = maps("elu", "elu", "x alpha scale input_scale")
maps("leaky_relu", "leaky_relu", "x negative_slope")
maps("hardtanh", "hardtanh", "x t_min t_max", refuse=_unless_ordered)
maps("hardsigmoid", "hardsigmoid", fixed={"slope": 1 / 6, "offset": 0.5})
maps("hardswish", "hardswish")
maps("softplus", "softplus", "x beta threshold")
maps("silu", "silu")
maps("mish", "mish")
maps("gelu", "gelu", "x approximate")
maps("_softmax", "softmax", "x axis")
maps("_safe_softmax", "softmax", "x axis", {"allow_masked": True})
maps("_log_softmax", "log_softmax", "x axis")
differentiates("leaky_relu hardtanh hardsigmoid hardswish softplus silu mish gelu")
# Dropout is a product with a mask that PyTorch draws.
lowers("native_dropout_backward")(lambda grad, mask, scale: grad * mask * scale)


@lowers("threshold_backward", "relu")
def _threshold_backward(grad: Traced, x: Traced, threshold: float) -> Array:
    return pull_back(_relu, grad, x - threshold if threshold else x)


def _from_result(op: str, grad: Traced, y: Traced, **attributes: Any) -> Traced:
    return emit(op, broadcast(y, grad), **attributes)[0]


def _enter_gradient(name: str, op: str) -> None:
    lowers(name, op)(lambda grad, y: _from_result(op, grad, y))


def _enter_softmax_gradient(name: str, op: str) -> None:
    lowers(name, op)(lambda grad, y, dim: _from_result(op, grad, y, axis=axes(y, dim)))


_enter_gradient("sigmoid_backward", "sigmoid_grad")
_enter_gradient("tanh_backward", "tanh_grad")
_enter_softmax_gradient("_softmax_backward_data", "softmax_grad")
_enter_softmax_gradient("_log_softmax_backward_data", "log_softmax_grad")


def _unless_invertible(arguments: dict[str, Any]) -> str | None:
    settings = (arguments[name] for name in ("alpha", "scale", "input_scale"))
    return "its result does not tell x" if arguments["is_result"] and min(settings) <= 0 else None


@lowers("elu_backward", "elu_grad", refuse=_unless_invertible)
def _elu_backward(
    grad: Traced, alpha: float, scale: float, input_scale: float, is_result: bool, x: Traced
) -> Array:
    if not is_result:
        return pull_back(_elu, grad, x, alpha, scale, input_scale)
    settings = {"alpha": float(alpha), "scale": float(scale), "input_scale": float(input_scale)}
    return _from_result("elu_grad", grad, x, **settings)
