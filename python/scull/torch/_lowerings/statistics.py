"""Variances and vector norms, and the two ops that `_norms.py` puts into a graph."""

from collections.abc import Callable, Sequence
from typing import Any

import scull
from scull import Traced
from scull._tracing import emit
from scull._trees import flatten

from .table import Array, Dims, axes, constant, lowers, maps

_variance = maps("var.correction", "variance", "x axes correction keepdims")
_deviation = maps("std.correction", "std", "x axes correction keepdims")
_vector_norm = maps("linalg_vector_norm", "vector_norm", "x p axes keepdims")


def _with_mean(spread: Callable[..., Array]) -> Callable[..., tuple[Traced, Traced]]:
    def both(x: Traced, dims: Dims, correction: Any, keepdim: bool = False) -> Any:
        first = spread(x, dims, correction, keepdim)
        _, mean, *_ = emit("standardize", [x, constant(0, x.dtype)], axes=axes(x, dims))
        return first, mean.reshape(first.shape)

    return both


_variance_and_mean = lowers("var_mean.correction", "variance")(_with_mean(_variance))
_deviation_and_mean = lowers("std_mean.correction", "std")(_with_mean(_deviation))


@lowers("renorm", "renorm")
def _renorm(x: Traced, p: float, dim: int, max_norm: float) -> Array:
    # PyTorch divides by the norm plus 1e-7.
    others = [d for d in range(x.ndim) if d != dim % x.ndim]
    norm = scull.vector_norm(x, others, ord=p, keepdims=True)
    matters = (norm > max_norm) & (norm < 1e10)
    norm = scull.where(matters, norm, 1.0)
    return scull.renorm(x, p, dim, max_norm) * scull.where(matters, norm / (norm + 1e-7), 1.0)


def _normalize(x: Traced, dims: Dims, p: float, eps: float) -> Traced:
    return emit("normalize", [x], p=float(p), axis=axes(x, dims), epsilon=float(eps))[0]


def _cosine_similarity(x: Traced, y: Traced, dims: Dims, eps: float) -> Array:
    if x.ndim == 0:
        x, y = x.reshape(1), y.reshape(1)
    (axis,) = axes(x, dims)
    return emit("cosine_similarity", [x, y], axis=axis, eps=float(eps), eps_for_each=True)[0]


def _rms_norm(*arguments: Any) -> Array:
    *operands, dims, eps = arguments
    return scull.rms_norm(*operands, eps=float(eps), axis=dims)


# By the dialect's names. Each takes its operands, some dimensions and some numbers.
NORMS: dict[str, Callable[..., Array]] = {
    "variance": _variance,
    "variance and mean": _variance_and_mean,
    "std": _deviation,
    "std and mean": _deviation_and_mean,
    "vector_norm": lambda x, dims, p: _vector_norm(x, p, dims),
    "renorm": lambda x, dims, p, max_norm: _renorm(x, p, dims[0], max_norm),
    "rms_norm": _rms_norm,
    "normalize": _normalize,
    "cosine_similarity": _cosine_similarity,
}


@lowers("scull::norm")
def norm(operands: Sequence[Traced], name: str, dims: Dims, numbers: Sequence[float]) -> Array:
    return NORMS[name](*operands, dims, *numbers)


@lowers("scull::norm_backward")
def norm_backward(
    grads: Sequence[Traced], operands: Sequence[Traced], name: str, dims: Dims, numbers: Any
) -> Array:
    results, pull = scull.vjp(lambda xs: flatten(norm(xs, name, dims, numbers))[0], operands)
    return pull([grad.reshape(y.shape) for grad, y in zip(grads, results, strict=True)])[0]
