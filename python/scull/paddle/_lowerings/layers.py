"""Softmax, normalisation layers and losses."""

import scull
from scull._checks import check_labels
from scull._norms import affine, standardize_by

from .._program import FLOATS, Op
from .elementwise import log_sigmoid
from .rules import Array, rule


def _no_rows(op: Op) -> str | None:
    shape = op.reads[0].shape
    return None if shape and 0 not in shape else "its operand is empty or has rank 0"


@rule("softmax", dtypes=FLOATS, refuse=_no_rows)
def _softmax(op: Op, x: Array) -> Array:
    return scull.softmax(x, axis=op["axis"])


@rule("log_softmax", dtypes=FLOATS, refuse=_no_rows)
def _log_softmax(op: Op, x: Array) -> Array:
    return scull.log_softmax(x, axis=op["axis"])


def _affine(x: Array, scale: Array, bias: Array, shape: tuple[int, ...]) -> Array:
    return affine(x, *(None if each is None else each.reshape(shape) for each in (scale, bias)))


@rule("layer_norm", dtypes=FLOATS, refuse=_no_rows)
def _layer_norm(op: Op, x: Array, scale: Array, bias: Array) -> Array:
    first = op["begin_norm_axis"] % x.ndim
    normal = scull.layer_norm(x, eps=op["epsilon"], axis=tuple(range(first, x.ndim)))
    return _affine(normal, scale, bias, x.shape[first:])


def _updates_statistics(op: Op) -> str | None:
    frozen = op["use_global_stats"] or (op["is_test"] and not op["trainable_statistics"])
    return None if frozen else "it updates its running statistics"


@rule("batch_norm", "batch_norm_", dtypes=FLOATS, refuse=_updates_statistics)
def _batch_norm(op: Op, x: Array, mean: Array, variance: Array, scale: Array, bias: Array) -> Array:
    shape = (-1, *[1] * (x.ndim - 2)) if op["data_format"].startswith("NC") else (-1,)
    mean, variance = (scull.stop_gradient(v).reshape(shape) for v in (mean, variance))
    normal = standardize_by(x, mean, scull.rsqrt(variance + op["epsilon"]))
    return _affine(normal, scale, bias, shape)


def _is_random(op: Op) -> str | None:
    return None if op["is_test"] else "it draws random numbers"


@rule("dropout", dtypes=FLOATS, scalars=[2], refuse=_is_random)
def _dropout(op: Op, x: Array, seed: Array, p: Array) -> Array:
    return x if op["mode"] == "upscale_in_train" else x * (1 - p)


def _other_huber(op: Op) -> str | None:
    x, y = op.reads
    return None if x.shape == y.shape and op["delta"] >= 0 else "its shapes differ, or delta < 0"


@rule("huber_loss", dtypes=FLOATS, refuse=_other_huber)
def _huber_loss(op: Op, x: Array, y: Array) -> Array:
    return scull.huber_loss(x, y, delta=op["delta"])


def _of_probabilities(op: Op) -> str | None:
    return _no_rows(op) if op["use_softmax"] else "its operand holds probabilities"


@rule("cross_entropy_with_softmax", dtypes=FLOATS, results=2, refuse=_of_probabilities)
def _cross_entropy(op: Op, logits: Array, labels: Array) -> list[Array]:
    axis = op["axis"] % logits.ndim
    logs = scull.log_softmax(logits, axis=axis)
    softmax = scull.stop_gradient(scull.exp(logs))
    if op["soft_label"]:
        return [softmax, -scull.sum(scull.stop_gradient(labels) * logs, axis=axis, keepdims=True)]
    count = logits.shape[axis]
    labels = check_labels(op.name, labels, count, op["ignore_index"])
    classes = scull.arange(count, dtype=labels.dtype).reshape((-1, *[1] * (logits.ndim - axis - 1)))
    ignored = labels == op["ignore_index"]
    loss = -scull.sum(scull.where(classes == labels, logs, 0), axis=axis, keepdims=True)
    return [softmax, scull.where(ignored, 0, loss)]


def _is_weighted(op: Op) -> str | None:
    return "it is weighted or normalised" if op["normalize"] or op.operands[2] else None


@rule("sigmoid_cross_entropy_with_logits", dtypes=FLOATS, refuse=_is_weighted)
def _binary_cross_entropy(op: Op, logits: Array, labels: Array, weight: None) -> Array:
    labels = scull.stop_gradient(labels)
    loss = -(labels * log_sigmoid(logits) + (1 - labels) * log_sigmoid(-logits))
    return scull.where(labels == op["ignore_index"], 0, loss)
