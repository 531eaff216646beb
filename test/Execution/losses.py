# RUN: %python %s
"""The losses, l1_norm and their gradients, in each float type."""

import numpy as np
from harness import FLOATS, Program, run_everywhere

for element in FLOATS:
    program = Program()
    for shape, delta in ((), 1.0), ((0, 3), 2.0), ((5,), 0.0), ((37, 1), 0.5), ((11, 3, 131), 4.0):
        x, y = program.input(shape, element), program.input(shape, element)
        one = program.input((1,) * len(shape), element)
        program.check("l1_norm", [x], np.abs(x.data).sum())
        program.check("l1_norm_grad", [x, one], np.sign(x.data) * one.data.item())

        residual = y.data - x.data
        inner = np.minimum(np.abs(residual), delta)
        loss = inner**2 / 2 + delta * (np.abs(residual) - inner)
        program.check("huber_loss", [x, y], loss, residual, delta=delta)
        dy = y.data * np.clip(x.data, -delta, delta)
        program.check("huber_loss_grad", [x, y], -dy, dy, delta=delta)
    for used in 0, 1:
        x, y = program.input((41,), element), program.input((41,), element)
        dy = y.data * np.clip(x.data, -3, 3)
        program.keep(program.op("huber_loss_grad", [x, y], -dy, dy, delta=3.0)[used])
    x = program.given(program.input((523, 401), element).data / 64, element)
    program.check("l1_norm", [x], np.abs(x.data).sum())
    program.run()


def log_softmax(x, axis):
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def reduce(losses, reduction, count=None):
    mean = losses.sum() / np.float64(losses.size if count is None else count)
    return {"none": losses, "sum": losses.sum(), "mean": mean}[reduction]


def check_labels(program, x, labels, weight, reduction, axis=-1, **ignored):
    """x holds no positive number, so that no losses cancel."""
    element, options = x.element, {"reduction": reduction, "axis": axis, **ignored}
    classes = np.arange(x.data.shape[axis])
    is_label = np.moveaxis(labels.data[..., None] == classes, -1, axis)
    is_label &= np.expand_dims(labels.data != ignored.get("ignore_index"), axis)
    factors = np.moveaxis(
        np.moveaxis(is_label, axis, -1) * (weight.data if weight else 1), -1, axis
    )
    total = factors.sum() * 1.0

    def pick(logs):
        return reduce(-np.where(is_label, logs * factors, 0).sum(axis), reduction, total)

    operands, logs = [x, labels, weight], log_softmax(x.data, axis)
    [loss] = program.op("cross_entropy", operands, pick(logs), **options)
    program.keep(loss, roundings=16, scale=pick(logs - 1))
    nll, weights = program.op("nll_loss", operands, pick(x.data), total, **options)
    program.keep(nll, roundings=2)
    program.keep(weights)

    dout = program.input(loss.data.shape, element)
    each = np.expand_dims(np.broadcast_to(dout.data, labels.data.shape), axis)
    dlogs = np.where(is_label, -each * factors / (total if reduction == "mean" else 1), 0)
    program.check("nll_loss_grad", [*operands, weights, dout], dlogs, roundings=4, **options)
    share = dlogs.sum(axis, keepdims=True)
    [dx] = program.vjp(loss, dout, dlogs - np.exp(logs) * share)
    program.keep(dx, roundings=32, scale=np.abs(dlogs) + np.exp(logs) * np.abs(share))


def add_label_losses(program, element):
    for shape, axis, reduction, integer, is_weighted, ignored in [
        ((19, 37), -1, "mean", "i64", False, {"ignore_index": -100}),
        ((3, 5, 7), 1, "none", "i32", True, {"ignore_index": 2}),
        ((6, 4), 0, "mean", "i32", True, {}),
        ((5,), 0, "sum", "i64", False, {}),
        ((0, 3), 1, "mean", "i64", False, {}),
    ]:
        x = program.given(-np.abs(program.input(shape, element).data), element)
        labels = program.random.integers(0, shape[axis], np.delete(shape, axis))
        if ignored:
            labels.flat[::3] = ignored["ignore_index"]
        weight = program.given(np.arange(shape[axis]) / 4, element) if is_weighted else None
        check_labels(program, x, program.given(labels, integer), weight, reduction, axis, **ignored)

    # A class that is masked out, one that is all but impossible, and rows that do not count.
    rows = [[0, -np.inf, 0], [0, -np.inf, 0], [0, -30000, -30000], [np.nan, 0, np.inf]]
    x, labels = program.given(rows, element), program.given([0, 1, 2, 7], "i64")
    losses = [np.log(2), np.inf, -x.data[2, 2], 0]
    program.check(
        "cross_entropy", [x, labels], losses, roundings=8, reduction="none", ignore_index=7
    )
    program.check("nll_loss", [x, labels], [0, *losses[1:]], 3, reduction="none", ignore_index=7)
    program.check("cross_entropy", [x, program.given([7] * 4, "i64")], np.nan, ignore_index=7)


def add_other_losses(program, element):
    for shape, axis, reduction in ((9, 37), -1, "mean"), ((3, 5, 2), 1, "none"), ((0, 3), 1, "sum"):
        x = program.input(shape, element)
        label = program.given(program.random.integers(0, 9, shape) / 8, element)
        logs = log_softmax(x.data, axis)
        loss, scale = (reduce((label.data * (k - logs)).sum(axis), reduction) for k in (0, 1))
        options = {"reduction": reduction, "roundings": 16}
        program.check("soft_cross_entropy", [x, label], loss, scale=scale, axis=axis, **options)

        y = program.input(shape[1:], element)
        r = np.abs(x.data - y.data)
        huber = np.where(r <= 3, r * r / 2, 3 * (r - 1.5))
        program.check("mse_loss", [y, x], reduce(r * r, reduction), **options)
        for delta, is_huber, losses in (3.0, True, huber), (3.0, False, huber / 3), (0.0, False, r):
            loss = reduce(losses, reduction)
            program.check("smooth_l1_loss", [x, y], loss, delta=delta, is_huber=is_huber, **options)

        name = "sigmoid_cross_entropy_with_logits"
        positive, negative = np.logaddexp(0, -x.data), np.logaddexp(0, x.data)
        weight = program.given(np.abs(y.data), element)
        losses = label.data * positive + (1 - label.data) * negative
        program.check(name, [x, label, [None, None]], reduce(losses, reduction), **options)
        losses = np.where(label.data == 1, 0, losses * weight.data) / max(
            (label.data != 1).sum(), 1
        )
        loss = reduce(losses, reduction)
        program.check(
            name, [x, label, [None, weight]], loss, normalize=True, ignore_index=1, **options
        )
        losses = weight.data * label.data * positive + (1 - label.data) * negative
        loss = reduce(losses, reduction)
        program.check(name, [x, label, [weight, None]], loss, positives_only=True, **options)
        folded = program.given(1 + weight.data * (label.data > 0.5), element)
        losses = (1 - label.data) * x.data + folded.data * positive
        scale = reduce(np.abs(x.data) + folded.data * positive, reduction)
        program.check(
            name, [x, label, [folded, None]], reduce(losses, reduction), scale=scale, **options
        )

    # Certain predictions, right and wrong, and the slope at 0.
    x = program.given([30000, 30000, -30000, -30000, 0, 0, np.nan], element)
    label, dout = program.given([1, 0, 1, 0, 0, 1, 0], element), program.given([2] * 7, element)
    losses = [0, x.data[0], x.data[0], 0, np.log(2), np.log(2), np.nan]
    [loss] = program.op(name, [x, label, [None, None]], losses)
    program.keep(loss, roundings=8)
    program.keep(*program.vjp(loss, dout, [0, 2, -2, 0, 1, -1, np.nan]), roundings=8)


run_everywhere(add_label_losses)
run_everywhere(add_other_losses)
