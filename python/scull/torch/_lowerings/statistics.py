"""Variances, vector norms and RMS norm.

PyTorch writes their gradients, and RMS norm itself, with powers that overflow. So two ops of
Scull's stand for them in a graph, and name a formula here.
"""

from collections.abc import Callable, Sequence

import torch

import scull
from scull import Traced
from scull._norms import standardize
from scull.torch._lowerings.table import Array, Dims, axes, lowers


def get_correction(correction: float | None) -> float:
    return 1 if correction is None else correction


@lowers("var.correction")
def _variance(x: Traced, dims: Dims, correction: float | None, keepdim: bool = True) -> Array:
    return scull.var(x, axes(x, dims), ddof=get_correction(correction), keepdims=keepdim)


@lowers("std.correction")
def _deviation(x: Traced, dims: Dims, correction: float | None, keepdim: bool = True) -> Array:
    return scull.std(x, axes(x, dims), ddof=get_correction(correction), keepdims=keepdim)


def _with_mean(spread: Callable[..., Array]) -> Callable[..., tuple[Traced, Traced]]:
    def both(
        x: Traced, dims: Dims, correction: float | None, keepdim: bool = True
    ) -> tuple[Traced, Traced]:
        first = spread(x, dims, correction, keepdim)
        return first, standardize(x, axes(x, dims), 0.0)[1].reshape(first.shape)

    return both


_variance_and_mean = lowers("var_mean.correction")(_with_mean(_variance))
_deviation_and_mean = lowers("std_mean.correction")(_with_mean(_deviation))


@lowers("linalg_vector_norm")
def _vector_norm(x: Traced, p: float, dims: Dims, keepdim: bool = True) -> Array:
    return scull.vector_norm(x, axes(x, dims), ord=p, keepdims=keepdim)


@lowers("renorm")
def _renorm(x: Traced, p: float, dim: int, max_norm: float) -> Array:
    # PyTorch divides by the norm plus 1e-7.
    norm = scull.vector_norm(
        x, [d for d in range(x.ndim) if d != dim % x.ndim], ord=p, keepdims=True
    )
    matters = (norm > max_norm) & (norm < 1e10)
    norm = scull.where(matters, norm, 1.0)
    return scull.renorm(x, p, dim, max_norm) * scull.where(matters, norm / (norm + 1e-7), 1.0)


# Each takes x, some dimensions and some numbers.
_FORMULAS: dict[str, Callable[..., Array]] = {
    "var": _variance,
    "var_mean": _variance_and_mean,
    "std": _deviation,
    "std_mean": _deviation_and_mean,
    "vector_norm": lambda x, dims, p: _vector_norm(x, p, dims),
    "renorm": lambda x, dims, p, max_norm: _renorm(x, p, dims[0], max_norm),
    "rms_norm": lambda x, dims, eps: scull.rms_norm(x, eps=eps, axis=dims),
}


def _apply(x: Traced, formula: str, dims: Sequence[int], numbers: Sequence[float]) -> Array:
    return _FORMULAS[formula](x, dims, *numbers)


def _pull_back(
    grads: Sequence[Traced], x: Traced, formula: str, dims: Sequence[int], numbers: Sequence[float]
) -> Array:
    def apply(x: Traced) -> list[Traced]:
        results = _apply(x, formula, dims, numbers)
        return list(results) if isinstance(results, tuple) else [results]

    results, pull_back = scull.vjp(apply, x)
    return pull_back([grad.reshape(y.shape) for grad, y in zip(grads, results, strict=True)])[0]


def _run_alone(lowering: Callable[..., Array], x: torch.Tensor, *tensors: Array) -> torch.Tensor:
    """For an op that no region has taken."""
    with torch.no_grad():
        return torch.empty_like(x).copy_(scull.jit(lowering)(x, *tensors))


@torch.library.custom_op("scull::norm", mutates_args=())  # type: ignore[untyped-decorator]
def norm(x: torch.Tensor, formula: str, dims: list[int], numbers: list[float]) -> torch.Tensor:
    """A formula whose result has the shape of x."""
    return _run_alone(lambda x: _apply(x, formula, dims, numbers), x)


@torch.library.custom_op("scull::norm_backward", mutates_args=())  # type: ignore[untyped-decorator]
def norm_backward(
    grads: list[torch.Tensor], x: torch.Tensor, formula: str, dims: list[int], numbers: list[float]
) -> torch.Tensor:
    """The gradient of any formula."""
    return _run_alone(lambda x, grads: _pull_back(grads, x, formula, dims, numbers), x, grads)


norm.register_fake(lambda x, *_: torch.empty_like(x))
norm_backward.register_fake(lambda _, x, *__: torch.empty_like(x))
lowers("scull::norm")(_apply)
lowers("scull::norm_backward")(_pull_back)
