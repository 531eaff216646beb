"""Losses and their gradients."""

from typing import Any

from scull import Traced
from scull._tracing import emit

from .table import REDUCTIONS, constant, differentiates, lowers, maps

maps("mse_loss", "mse_loss", "x y reduction")
maps("huber_loss", "smooth_l1_loss", "x y reduction delta", {"is_huber": True})
maps("smooth_l1_loss", "smooth_l1_loss", "x y reduction delta", {"is_huber": False})
differentiates("mse_loss huber_loss smooth_l1_loss")


@lowers("binary_cross_entropy_with_logits", "sigmoid_cross_entropy_with_logits")
def _logistic(
    x: Traced, target: Traced, weight: Traced | None, pos_weight: Traced | None, reduction: int
) -> Traced:
    operands = x, target, pos_weight, weight
    settings: dict[str, Any] = {"positives_only": True, "reduction": REDUCTIONS[reduction]}
    return emit("sigmoid_cross_entropy_with_logits", operands, **settings)[0]


def _at_labels(op: str, x: Traced, target: Traced, *others: Any, **settings: Any) -> list[Traced]:
    # The classes of a lone sample are its only dimension, and its label may have the shape [1].
    axis, labels = (1, target) if x.ndim > 1 else (0, target.reshape(()))
    settings["reduction"] = REDUCTIONS[settings["reduction"]]
    return emit(op, [x, labels, *others], axis=axis, **settings)


@lowers("nll_loss_forward nll_loss2d_forward", "nll_loss", keeps=("target",))
def _nll_loss(
    x: Traced, target: Traced, weight: Traced | None, reduction: int, ignored: int
) -> tuple[Traced, Traced]:
    loss, total = _at_labels(
        "nll_loss", x, target, weight, reduction=reduction, ignore_index=ignored
    )
    return loss, constant(0, x.dtype) if loss.ndim else total


@lowers("nll_loss_backward nll_loss2d_backward", "nll_loss_grad", keeps=("target",))
def _nll_loss_backward(
    grad: Traced,
    x: Traced,
    target: Traced,
    weight: Traced | None,
    reduction: int,
    ignored: int,
    total: Traced,
) -> Traced:
    operands = x, target, weight, total, grad
    return _at_labels("nll_loss_grad", *operands, reduction=reduction, ignore_index=ignored)[0]
