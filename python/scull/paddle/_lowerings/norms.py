"""Norms and variances. An op with a dotted name is a formula that `_formulas.py` has found."""

import math

import scull

from .._program import FLOATS, Op
from .reductions import of_nothing, reduced_axes
from .rules import Array, rule, same


def _no_such_norm(op: Op) -> str | None:
    valid = 0 < op["p"] < math.inf and op["max_norm"] >= 0
    return None if valid else "p is not positive and finite, or max_norm is negative"


same("l1_norm")
same("renorm", "p", "axis", "max_norm", refuse=_no_such_norm)
same("paddle.nn.functional.normalize", "p", "axis", "epsilon", op="normalize")
same("paddle.nn.functional.cosine_similarity", "axis", "eps", op="cosine_similarity")


def _other_order(op: Op) -> str | None:
    # These have no power to overflow, and Paddle gives each of a tie the whole gradient.
    order = op["p" if op.name == "dist" else "porder"]
    return of_nothing(op) if 0 < abs(order) < math.inf else "its order is 0 or not finite"


@rule("p_norm", op="vector_norm", dtypes=FLOATS, refuse=_other_order)
def _p_norm(op: Op, x: Array) -> Array:
    axes = None if op["asvector"] else reduced_axes(x, op["axis"])
    return scull.vector_norm(x, axes, ord=op["porder"], keepdims=op["keepdim"])


@rule("dist", dtypes=FLOATS, refuse=_other_order)
def _dist(op: Op, x: Array, y: Array) -> Array:
    return scull.vector_norm(x - y, ord=op["p"])


@rule("frobenius_norm", op="vector_norm", dtypes=FLOATS, known=[1], refuse=of_nothing)
def _frobenius_norm(op: Op, x: Array, axes: Array) -> Array:
    return scull.vector_norm(
        x, None if op["reduce_all"] else reduced_axes(x, axes), keepdims=op["keep_dim"]
    )


@rule("paddle.linalg.vector_norm", op="vector_norm")
def _vector_norm(op: Op, x: Array) -> Array:
    return scull.vector_norm(x, reduced_axes(x, op["axis"]), ord=op["p"], keepdims=op["keepdim"])


@rule("var", op="variance", dtypes=FLOATS)
@rule("std", op="std", dtypes=FLOATS)
def _spread(op: Op, x: Array) -> Array:
    measure = scull.var if op.name == "var" else scull.std
    return measure(x, reduced_axes(x, op["axis"]), ddof=op["correction"], keepdims=op["keepdim"])
