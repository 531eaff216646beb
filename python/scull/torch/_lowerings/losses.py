"""Losses and their gradients."""

import math

import scull
from scull import Traced
from scull._checks import check_labels
from scull.torch._lowerings.table import Array, lowers

# ATen's codes for `reduction`.
_NONE, _MEAN = 0, 1


def _reduce(losses: Traced, reduction: int) -> Array:
    if reduction == _NONE:
        return losses
    return scull.mean(losses) if reduction == _MEAN else scull.sum(losses)


def _share(grad: Traced, x: Traced, reduction: int) -> Array:
    return grad / math.prod(x.shape) if reduction == _MEAN else grad


@lowers("mse_loss")
def _squared_error(x: Traced, target: Traced, reduction: int) -> Array:
    return _reduce(scull.square(x - target), reduction)


@lowers("mse_loss_backward")
def _squared_error_backward(grad: Traced, x: Traced, target: Traced, reduction: int) -> Array:
    return (x - target) * (2 * _share(grad, x, reduction))


@lowers("huber_loss")
def _huber(x: Traced, target: Traced, reduction: int, delta: float) -> Array:
    gap = scull.abs(x - target)
    return _reduce(scull.where(gap < delta, 0.5 * gap * gap, delta * (gap - delta / 2)), reduction)


@lowers("huber_loss_backward")
def _huber_backward(grad: Traced, x: Traced, target: Traced, reduction: int, delta: float) -> Array:
    return scull.clip(x - target, -delta, delta) * _share(grad, x, reduction)


@lowers("smooth_l1_loss", refuse=lambda a: "beta is 0" if a["beta"] == 0 else None)
def _smooth_l1(x: Traced, target: Traced, reduction: int, beta: float) -> Array:
    gap = scull.abs(x - target)
    return _reduce(scull.where(gap < beta, 0.5 * gap * gap / beta, gap - beta / 2), reduction)


@lowers("smooth_l1_loss_backward", refuse=lambda a: "beta is 0" if a["beta"] == 0 else None)
def _smooth_l1_backward(
    grad: Traced, x: Traced, target: Traced, reduction: int, beta: float
) -> Array:
    return scull.clip((x - target) / beta, -1.0, 1.0) * _share(grad, x, reduction)


@lowers("binary_cross_entropy_with_logits")
def _logistic(
    x: Traced, target: Traced, weight: Traced | None, positive_weight: Traced | None, reduction: int
) -> Array:
    log_sigmoid = scull.minimum(x, 0.0) - scull.log1p(scull.exp(-scull.abs(x)))
    if positive_weight is not None:
        log_sigmoid = log_sigmoid * ((positive_weight - 1) * target + 1)
    losses = (1 - target) * x - log_sigmoid
    return _reduce(losses if weight is None else losses * weight, reduction)


def _class_axis(x: Traced) -> int:
    return min(1, x.ndim - 1)


def _along_classes(vector: Traced, x: Traced) -> Array:
    return vector.reshape(vector.shape + (1,) * (x.ndim - _class_axis(x) - 1))


def _labels(x: Traced, target: Traced) -> Array:
    """Gives the labels x's rank, with a size of 1 for the classes."""
    axis = _class_axis(x)
    return target.reshape((*x.shape[:axis], 1, *x.shape[axis + 1 :]))


def _chosen(x: Traced, target: Traced, ignored: int) -> Array:
    """Marks each label's class. Comparing, unlike gathering, fuses with the softmax."""
    labels = _labels(x, target)
    # The comparison runs for every element, and 32 bits fill a vector as floats do.
    narrow = scull.int32 if x.shape[_class_axis(x)] < 2**31 else scull.int64
    classes = _along_classes(scull.arange(x.shape[_class_axis(x)], dtype=narrow), x)
    return scull.equal(
        scull.where(scull.equal(labels, ignored), -1, labels).astype(narrow), classes
    )


def _check(x: Traced, target: Traced, ignored: int) -> Traced:
    return check_labels("nll_loss", target, x.shape[_class_axis(x)], ignored)


@lowers("nll_loss_forward nll_loss2d_forward", keeps=("target",))
def _negative_log_likelihood(
    x: Traced, target: Traced, weight: Traced | None, reduction: int, ignored: int
) -> tuple[Traced, Traced]:
    target = _check(x, target, ignored)
    axis, chosen = _class_axis(x), _chosen(x, target, ignored)
    losses = -scull.sum(scull.where(chosen, x, 0.0), axis=axis)
    if weight is None:
        weights = scull.not_equal(target, ignored).astype(x.dtype)
    else:
        weights = scull.sum(scull.where(chosen, _along_classes(weight, x), 0.0), axis=axis)
        losses = losses * weights
    if reduction == _NONE and x.ndim > 1:
        return losses, scull.zeros((), x.dtype)
    total, total_weight = scull.sum(losses), scull.sum(weights)
    return (total / total_weight if reduction == _MEAN else total), total_weight


@lowers("nll_loss_backward nll_loss2d_backward", keeps=("target",))
def _negative_log_likelihood_backward(
    grad: Traced,
    x: Traced,
    target: Traced,
    weight: Traced | None,
    reduction: int,
    ignored: int,
    total_weight: Traced,
) -> Array:
    if reduction == _NONE:
        grad = _labels(x, grad)
    elif reduction == _MEAN:
        grad = grad / total_weight
    if weight is not None:
        grad = grad * _along_classes(weight, x)
    return scull.where(_chosen(x, _check(x, target, ignored), ignored), -grad, 0.0)
