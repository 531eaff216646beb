"""Finds the norms that Paddle writes in Python, whose formulas overflow, and makes each one op.

The new op takes the place of a formula's last op. It is one of PIR's, or has the name and the
keywords of Paddle's function. It means what the formula means, whoever wrote that.
"""

import contextlib
import math
from typing import Any, NamedTuple

import numpy as np

from ._program import FLOATS, Op, Program, Slot, Value

# The types that a float32 or a float64 can be cast from without changing what a formula means.
_NARROWER = {"float32": {"int64", "float16", "bfloat16"}, "float64": {"int64", *FLOATS}}
# Twice the rounding of a float32, which is what PIR makes of an exponent.
_ROUNDING = 2**-22


class Term:
    """A value as an expression for `match`: its op's name, operands and attributes.

    It looks through casts that widen. A sum into integers matches nothing, and nor does an op that
    stops a gradient, unless the whole formula has none.
    """

    __match_args__ = ("name", "first", "second", "third")

    def __init__(self, slot: Slot, makers: dict[Slot, Op], has_gradient: bool) -> None:
        self.tensor: Any = slot
        self._makers, self._has_gradient = makers, has_gradient
        while op := makers.get(slot):
            result = op.writes[0]
            is_cut = has_gradient and op.stops_gradient(result)
            if is_cut if result.dtype in FLOATS else op.name == "sum":
                op = None
            if not op or op.name != "cast" or not _widens(op.reads[0].dtype, result.dtype):
                break
            slot = op.operands[0]
        self._source, self._op = slot, op
        self.name = op and op.name

    def ignore_gradient(self) -> "Term":
        return Term(self.tensor, self._makers, False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self._source is other._source

    def __getattr__(self, name: str) -> Any:
        with contextlib.suppress(LookupError):
            if self._op and name in self.__match_args__:
                operand = self._op.operands[self.__match_args__.index(name) - 1]
                return Term(operand, self._makers, self._has_gradient)
            if self._op:
                return self._op[name]
        raise AttributeError(name)


class _Call(NamedTuple):
    function: str
    operands: list[Term]
    keywords: dict[str, Any]


def replace_formulas(program: Program) -> None:
    makers: dict[Slot, Op] = {}
    for index, op in enumerate(program.ops):
        makers.update(dict.fromkeys(op.writes, op))
        if op.name not in ("divide", "sqrt", "pow"):
            continue
        # What is not quite a formula lacks an attribute, an axis or a constant.
        with contextlib.suppress(AttributeError, LookupError, TypeError, ArithmeticError):
            (result,) = op.writes
            if call := _find_call(Term(result, makers, not result.stop_gradient)):
                tensors = [operand.tensor for operand in call.operands]
                if all(_suits(tensor, result) for tensor in tensors):
                    names = ("x", "y")[: len(tensors)]
                    new = Op(call.function, tensors, op.results, call.keywords, names)
                    program.ops[index] = makers[result] = new


def _widens(source: str, result: str) -> bool:
    return source == result or source in _NARROWER.get(result, ())


def _suits(operand: Value, result: Value) -> bool:
    is_filled = bool(operand.shape) and 0 not in operand.shape
    return is_filled and operand.dtype == result.dtype and operand.dtype in FLOATS


def _find_call(term: Term) -> _Call | None:
    match term:
        case Term("divide", x, Term("maximum", Term("p_norm", y) as norm, Term("full") as least)):
            fits = x == y and norm.keepdim and not norm.asvector and least.shape == [1]
            if fits and 0 < norm.porder < math.inf and least.value >= 0:
                keywords = {"p": norm.porder, "axis": norm.axis, "epsilon": float(least.value)}
                return _Call("paddle.nn.functional.normalize", [x], keywords)
        case Term("divide", Term("sum") as dot, Term("sqrt", Term("clip") as clipped)):
            return _find_cosine(dot, clipped)
        case Term("divide", total, count):
            # Paddle stops the gradient of the count, which has none anyway.
            return _find_variance(total, count.ignore_gradient())
        case Term("sqrt", Term("var", x) as var):
            keywords = {
                key: getattr(var, key) for key in ("axis", "keepdim", "unbiased", "correction")
            }
            return _Call("std", [x], keywords)
        case Term("pow", Term("sum", Term("pow", Term("abs", x), y=p), axes) as total, y=root):
            if math.isclose(p * root, 1, rel_tol=_ROUNDING):
                keywords = {"p": p, "axis": _list_axes(axes, x), "keepdim": total.keepdim}
                return _Call("paddle.linalg.vector_norm", [x], keywords)
    return None


def _list_axes(axes: Term, x: Term) -> list[int]:
    """Raises AttributeError unless they are constants."""
    rank = len(x.tensor.shape)
    return sorted(axis % rank for axis in axes.value) or list(range(rank))


def _find_variance(total: Term, count: Term) -> _Call | None:
    correction = 0.0
    match count:
        case Term("maximum", Term("scale", n, Term("full", value=1)) as less, Term("full_like")):
            if count.second.second.value == 0:
                count, correction = n, -float(less.bias)
    match total, count:
        case (
            Term("sum", Term("pow", Term("subtract", x, Term("mean", y) as mean), y=2), axes),
            Term("divide", Term("numel", whole), Term("numel", part)),
        ) if x == y == whole and part == total and mean.keepdim:
            axis = _list_axes(axes, x)
            if axis == _list_axes(mean.second, x) and math.isfinite(correction):
                keywords = {"axis": axis, "keepdim": total.keepdim, "correction": correction}
                return _Call("var", [x], keywords | {"unbiased": bool(correction)})
    return None


def _find_cosine(dot: Term, clipped: Term) -> _Call | None:
    match dot, clipped:
        case (
            Term("sum", Term("multiply", x, y), Term(value=[axis]), keepdim=False),
            Term(
                "clip", Term("multiply", xx, yy), Term("full", value=low), Term("full", value=high)
            ),
        ) if axis < 0 or len(x.tensor.shape) == len(y.tensor.shape):
            sizes = x.tensor.shape[axis], y.tensor.shape[axis]
            largest = np.finfo("float64" if x.tensor.dtype == "float64" else "float32").max
            if (
                min(sizes) > 0
                and low >= 0
                and high >= float(largest)
                and _is_squared_norm(xx, x, axis, max(sizes) / sizes[0])
                and _is_squared_norm(yy, y, axis, max(sizes) / sizes[1])
            ):
                keywords = {"axis": axis, "eps": math.sqrt(low)}
                return _Call("paddle.nn.functional.cosine_similarity", [x, y], keywords)
    return None


def _is_squared_norm(term: Term, x: Term, axis: int, repeats: float) -> bool:
    """Of x, after that is broadcast to `repeats` times its size along the axis."""
    match term:
        case Term("scale", unscaled, Term("full", value=factor), bias=0) if factor == repeats:
            return _is_squared_norm(unscaled, x, axis, 1)
        case Term("sum", Term("multiply", left, right), Term(value=[summed]), keepdim=False):
            return repeats == 1 and left == right == x and summed == axis
    return False
