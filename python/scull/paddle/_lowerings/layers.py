"""Activations, softmax, norm layers and losses."""

import scull
from scull._tracing import emit

from .._program import FLOATS, Op
from .rules import Array, rule, same


def _no_rows(op: Op) -> str | None:
    shape = op.reads[0].shape
    return None if shape and 0 not in shape else "its operand is empty or has rank 0"


def _no_interval(op: Op) -> str | None:
    return None if op["t_min"] <= op["t_max"] else "its minimum is above its maximum"


def _other_format(op: Op) -> str | None:
    # Paddle's Python code passes these two for every rank.
    return _no_rows(op) if op["data_format"] in ("NCHW", "NHWC") else "its data_format is unusual"


def _updates_statistics(op: Op) -> str | None:
    frozen = op["use_global_stats"] or (op["is_test"] and not op["trainable_statistics"])
    return None if frozen else "it updates its running statistics"


def _other_huber(op: Op) -> str | None:
    x, y = op.reads
    return None if x.shape == y.shape and op["delta"] >= 0 else "its shapes differ, or delta < 0"


for _name in "relu", "sigmoid", "logsigmoid", "silu", "softsign", "hardswish":
    same(_name)
same("swish", op="silu")
same("relu6", op="hardtanh", fixed={"t_min": 0.0, "t_max": 6.0})
same("hardtanh", "t_min", "t_max", refuse=_no_interval)
same("hardsigmoid", "slope", "offset")
same("leaky_relu", "negative_slope", fixed={"identity_at_zero": True})
same("elu", "alpha")
same("selu", "alpha", "scale", op="elu")
same("gelu", "approximate")
same("softplus", "beta", "threshold")
same("mish", "lambda")

same("softmax", "axis", refuse=_no_rows)
same("log_softmax", "axis", refuse=_no_rows)

same("layer_norm", "epsilon", "begin_norm_axis", refuse=_no_rows)
same("group_norm", "epsilon", "groups", "data_format", refuse=_other_format)
same("instance_norm", "epsilon", refuse=_no_rows)
for _name in "batch_norm", "batch_norm_":
    same(
        _name,
        "epsilon",
        "data_format",
        op="batch_norm",
        fixed={"use_global_stats": True},
        refuse=_updates_statistics,
    )

same("huber_loss", "delta", refuse=_other_huber)
same("sigmoid_cross_entropy_with_logits", "normalize", "ignore_index", frozen=[1, 2])


@rule("celu", op="elu", dtypes=FLOATS, refuse=lambda op: None if op["alpha"] else "alpha is 0")
def _celu(op: Op, x: Array) -> Array:
    return emit("elu", [x], alpha=op["alpha"], input_scale=1 / op["alpha"])[0]


def _is_random(op: Op) -> str | None:
    return None if op["is_test"] else "it draws random numbers"


@rule("dropout", dtypes=FLOATS, scalars=[2], refuse=_is_random)
def _dropout(op: Op, x: Array, seed: Array, p: Array) -> Array:
    return x if op["mode"] == "upscale_in_train" else x * (1 - p)


def _of_probabilities(op: Op) -> str | None:
    return _no_rows(op) if op["use_softmax"] else "its operand holds probabilities"


@rule(
    "cross_entropy_with_softmax",
    op="cross_entropy",
    dtypes=FLOATS,
    frozen=[1],
    results=2,
    refuse=_of_probabilities,
)
def _cross_entropy(op: Op, logits: Array, labels: Array) -> list[Array]:
    """The labels and the losses keep the axis of the classes."""
    axis = op["axis"]
    if op["soft_label"]:
        (losses,) = emit("soft_cross_entropy", [logits, labels], axis=axis, reduction="none")
    else:
        labels = scull.squeeze(labels, axis)
        losses = scull.cross_entropy(
            logits, labels, axis, reduction="none", ignore_index=op["ignore_index"]
        )
    return [scull.stop_gradient(scull.softmax(logits, axis)), scull.expand_dims(losses, axis)]


def _other_labels(op: Op) -> str | None:
    x, labels = op.reads[:2]
    return _no_rows(op) if len(labels.shape) < len(x.shape) else "its labels have an extra axis"


@rule("nll_loss", op="nll_loss", dtypes=FLOATS, frozen=[2], refuse=_other_labels)
def _nll_loss(op: Op, *operands: Array) -> Array:
    is_mean = op["reduction"] == "mean"
    reduction = "sum" if is_mean else op["reduction"]
    loss, weight = emit(
        "nll_loss", operands, axis=1, ignore_index=op["ignore_index"], reduction=reduction
    )
    # Paddle's mean over no labels is 0, and the dialect's is NaN.
    return loss / scull.where(weight == 0, 1, weight) if is_mean else loss
