"""Norms and variances. An op with a dotted name is a call that `_composites.py` has noted."""

import math

import scull
from scull._norms import standardize

from .._program import FLOATS, Op
from .reductions import of_nothing, reduced_axes
from .rules import Array, rule


@rule("l1_norm", dtypes=FLOATS)
def _l1_norm(op: Op, x: Array) -> Array:
    return scull.l1_norm(x)


def _other_order(op: Op) -> str | None:
    # These have no power to overflow, and Paddle gives each of a tie the whole gradient.
    order = op["p" if op.name == "dist" else "porder"]
    return of_nothing(op) if 0 < abs(order) < math.inf else "its order is 0 or not finite"


@rule("p_norm", dtypes=FLOATS, refuse=_other_order)
def _p_norm(op: Op, x: Array) -> Array:
    axes = None if op["asvector"] else reduced_axes(x, op["axis"])
    return scull.vector_norm(x, axes, ord=op["porder"], keepdims=op["keepdim"])


@rule("dist", dtypes=FLOATS, refuse=_other_order)
def _dist(op: Op, x: Array, y: Array) -> Array:
    return scull.vector_norm(x - y, ord=op["p"])


@rule("frobenius_norm", dtypes=FLOATS, known=[1], refuse=of_nothing)
def _frobenius_norm(op: Op, x: Array, axes: Array) -> Array:
    return scull.vector_norm(
        x, None if op["reduce_all"] else reduced_axes(x, axes), keepdims=op["keep_dim"]
    )


@rule("paddle.linalg.vector_norm")
def _vector_norm(op: Op, x: Array) -> Array:
    return scull.vector_norm(x, reduced_axes(x, op["axis"]), ord=op["p"], keepdims=op["keepdim"])


@rule("paddle.var", "paddle.std")
def _spread(op: Op, x: Array) -> Array:
    unbiased = op["unbiased"]
    correction = op.attributes.get("correction", 1) if unbiased is None else bool(unbiased)
    measure = scull.var if op.name == "paddle.var" else scull.std
    return measure(x, reduced_axes(x, op["axis"]), ddof=correction, keepdims=op["keepdim"])


def _direction(x: Array, axis: int, short: Array) -> Array:
    """x over its root mean square, which holds where its norm would overflow."""
    # A slice of zeros would give NaN to the gradient, even though its result is not used.
    return standardize(scull.where(short, 1, x), axis, 0.0, centered=False)[0]


@rule("paddle.nn.functional.normalize")
def _normalize(op: Op, x: Array) -> Array:
    axis, least = int(op["axis"]), float(op["epsilon"])
    short = scull.vector_norm(x, axis, keepdims=True) < least
    unit = _direction(x, axis, short) * x.shape[axis] ** -0.5
    return scull.where(short, scull.where(short, x, 0) / least, unit)


@rule("paddle.nn.functional.cosine_similarity")
def _cosine_similarity(op: Op, x: Array, y: Array) -> Array:
    axis, least = int(op["axis"]), abs(float(op["eps"]))
    count = max(x.shape[axis], y.shape[axis])
    x_norm, y_norm = (
        scull.vector_norm(each, axis, keepdims=True) * math.sqrt(count / each.shape[axis])
        for each in (x, y)
    )
    # This counts the NaN of 0 times an overflowed norm as short.
    short = ~(x_norm * y_norm >= least)
    cosines = _direction(x, axis, short) * _direction(y, axis, short) / count
    x, y = scull.where(short, x, 0), scull.where(short, y, 0)
    # The shorter one is divided first, so that the product neither underflows nor overflows.
    is_x_shorter = x_norm < y_norm
    clipped = scull.where(is_x_shorter, x, y) / least * scull.where(is_x_shorter, y, x)
    return scull.sum(scull.where(short, clipped, cosines), axis=axis)


def _no_such_norm(op: Op) -> str | None:
    valid = 0 < op["p"] < math.inf and op["max_norm"] >= 0
    return None if valid else "p is not positive and finite, or max_norm is negative"


@rule("renorm", dtypes=FLOATS, refuse=_no_such_norm)
def _renorm(op: Op, x: Array) -> Array:
    return scull.renorm(x, p=op["p"], axis=op["axis"], max_norm=op["max_norm"])
