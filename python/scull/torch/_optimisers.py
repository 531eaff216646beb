"""PyTorch's fused optimisers, as arithmetic on each parameter."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from scull.torch._tensors import objection

aten = torch.ops.aten


def _is_plain(parameters: list[Tensor], scale: Tensor | None, overflow: Tensor | None) -> bool:
    """Not with a gradient scaler, nor with 16 bits, which the fused kernel rounds otherwise."""
    takes_all = all(not objection(x) and x.element_size() >= 4 for x in parameters)
    return takes_all and scale is None and overflow is None


def _adam(
    is_decoupled: bool,
    parameters: list[Tensor],
    gradients: list[Tensor],
    means: list[Tensor],
    squares: list[Tensor],
    peaks: list[Tensor],
    steps: list[Tensor],
    *,
    lr: float | Tensor,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    maximize: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
) -> Any:
    if not _is_plain(parameters, grad_scale, found_inf):
        return NotImplemented
    rows = []
    for i, (x, given, step) in enumerate(zip(parameters, gradients, steps, strict=True)):
        grad = -given if maximize else given
        if weight_decay and is_decoupled:
            x = x * (1 - lr * weight_decay)
        elif weight_decay:
            grad = grad + weight_decay * x
        mean = torch.lerp(means[i], grad, 1 - beta1)
        square = squares[i] * beta2 + (1 - beta2) * grad * grad
        peak = torch.maximum(peaks[i], square) if amsgrad else square
        first, second = (1 - beta ** step.double() for beta in (beta1, beta2))
        spread = peak.sqrt() / second.sqrt().to(x.dtype) + eps
        rows.append((x - (lr / first).to(x.dtype) * mean / spread, given, mean, square, peak))
    *results, new_peaks = map(list, zip(*rows, strict=True))
    return *results, new_peaks if amsgrad else []


def _sgd(
    parameters: list[Tensor],
    gradients: list[Tensor],
    velocities: list[Tensor],
    *,
    weight_decay: float,
    momentum: float,
    lr: float | Tensor,
    dampening: float,
    nesterov: bool,
    maximize: bool,
    is_first_step: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
) -> Any:
    if not _is_plain(parameters, grad_scale, found_inf):
        return NotImplemented
    moved, kept = [], []
    for i, (x, given) in enumerate(zip(parameters, gradients, strict=True)):
        grad = -given if maximize else given
        if weight_decay:
            grad = grad + weight_decay * x
        if velocities:
            kept.append(
                grad if is_first_step else velocities[i] * momentum + (1 - dampening) * grad
            )
            grad = grad + momentum * kept[-1] if nesterov else kept[-1]
        moved.append(x - lr * grad)
    return moved, list(gradients), kept


FUSED: dict[Any, Callable[..., Any]] = {
    getattr(packet, overload): decompose
    for packet, decompose in (
        (aten._fused_adam, functools.partial(_adam, False)),
        (aten._fused_adamw, functools.partial(_adam, True)),
        (aten._fused_sgd, _sgd),
    )
    for overload in ("default", "tensor_lr")
}
