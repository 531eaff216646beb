"""Puts Scull's norms and their gradients into a graph, in the place of PyTorch's formulas.

PyTorch writes these with powers that overflow. A decomposition comes too late to replace them,
since autograd has already applied its own formula. So these are `_overrides`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch._prims_common import suggest_memory_format
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

import scull
from scull.torch._lowerings import statistics
from scull.torch._tensors import objection

aten = torch.ops.aten

# A name in `statistics.NORMS`, with its dimensions and its numbers.
Formula = tuple[str, list[int], list[Any]]


def _run_alone(lowering: Callable[..., Any], *lists: list[Tensor]) -> Any:
    """For an op that no region has taken."""
    wide = torch.promote_types(lists[-1][0].dtype, torch.float32)
    with torch.no_grad():
        return scull.jit(lowering)(*([x.to(wide) for x in tensors] for tensors in lists))


def _allocate(operands: list[Tensor], name: str, dims: list[int], _: list[float]) -> Tensor:
    """Returns a tensor with the shape and the strides of eager's result."""
    x = operands[0]
    if name == "cosine_similarity":
        return x.sum(dims)
    layout = suggest_memory_format(x) if name == "rms_norm" else torch.preserve_format
    return torch.empty_like(x, memory_format=layout)


@torch.library.custom_op("scull::norm", mutates_args=())  # type: ignore[untyped-decorator]
def _norm(operands: list[Tensor], name: str, dims: list[int], numbers: list[float]) -> Tensor:
    y = _run_alone(lambda xs: statistics.norm(xs, name, dims, numbers), operands)
    return _allocate(operands, name, dims, numbers).copy_(y)


@torch.library.custom_op("scull::norm_backward", mutates_args=())  # type: ignore[untyped-decorator]
def _norm_backward(
    grads: list[Tensor], operands: list[Tensor], name: str, dims: list[int], numbers: list[float]
) -> list[Tensor]:
    found = _run_alone(
        lambda dys, xs: statistics.norm_backward(dys, xs, name, dims, numbers), grads, operands
    )
    return [torch.empty_like(x).copy_(dx) for x, dx in zip(operands, found, strict=True)]


_norm.register_fake(_allocate)
_norm_backward.register_fake(lambda _, operands, *__: [torch.empty_like(x) for x in operands])


class _WithGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, run: Callable[[], Any], formula: Formula, *operands: Tensor) -> Any:
        context.save_for_backward(*operands)
        context.formula = formula
        return run()

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> Any:
        return None, None, *_norm_backward(grads, context.saved_tensors, *context.formula)


def _suits(formula: Formula, *operands: Tensor) -> bool:
    if torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0:
        return False
    return all(isinstance(number, int | float) for number in (*formula[1], *formula[2])) and all(
        x.is_floating_point() and not is_traceable_wrapper_subclass(x) and not objection(x)
        for x in operands
    )


def _apply(formula: Formula, *operands: Tensor) -> Any:
    return _WithGradient.apply(lambda: _norm(operands, *formula), formula, *operands)


def _rms_norm(
    own: Callable[[], Any], x: Tensor, shape: Sequence[int], weight: Any = None, eps: Any = None
) -> Any:
    eps = torch.finfo(torch.promote_types(x.dtype, torch.float32)).eps if eps is None else eps
    formula = "rms_norm", list(range(-len(shape), 0)), [eps]
    weights = [] if weight is None else [weight]
    return _apply(formula, x, *weights) if _suits(formula, x, *weights) else own()


def _cosine(own: Callable[[], Any], x: Tensor, y: Tensor, dim: int = 1, eps: float = 1e-8) -> Any:
    formula, dtype = ("cosine_similarity", [dim], [eps]), torch.result_type(x, y)
    operands = torch.broadcast_tensors(x.to(dtype), y.to(dtype))
    return _apply(formula, *operands) if _suits(formula, *operands) else own()


def _normalize(input: Tensor, p: Any = 2.0, dim: Any = 1, eps: Any = 1e-12, out: Any = None) -> Any:
    formula = "normalize", list(dim) if isinstance(dim, Sequence) else [dim], [p, eps]
    if out is None and _suits(formula, input) and p > 0 and eps >= 0:
        return _apply(formula, input)
    return torch.nn.functional.normalize(input, p, dim, eps, out)


def replace_normalize(module: torch.fx.GraphModule) -> None:
    """ATen has no op for `normalize`, so it is found in Dynamo's graph."""
    for each in (each for each in module.modules() if isinstance(each, torch.fx.GraphModule)):
        calls = each.graph.find_nodes(op="call_function", target=torch.nn.functional.normalize)
        for call in calls:
            # Autocast may widen the result.
            given, result = (x.meta.get("example_value") for x in (call.all_input_nodes[0], call))
            if getattr(given, "dtype", None) == getattr(result, "dtype", ...):
                call.target = _normalize
        if calls:
            each.recompile()


def _with_gradient(describe: Callable[..., Formula | None]) -> Callable[..., Any]:
    """For an op that stays in the graph, and whose gradient alone is replaced."""

    def kernel(own: Callable[[], Any], x: Tensor, *args: Any, **kwargs: Any) -> Any:
        formula = describe(*args, **kwargs)
        if x.requires_grad and torch.is_grad_enabled() and formula and _suits(formula, x):
            return _WithGradient.apply(own, formula, x)
        return own()

    return kernel


def _spread(name: str) -> Callable[..., Formula]:
    def describe(dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Formula:
        return name, list(dim or ()), [1 if correction is None else correction]

    return describe


def _vector_norm(p: Any = 2, dim: Any = None, *_: Any, **__: Any) -> Formula | None:
    # For these PyTorch's gradient only compares.
    is_simple = isinstance(p, int | float) and p in (0, 1, math.inf, -math.inf)
    return None if is_simple else ("vector_norm", list(dim or ()), [p])


_GRADIENTS: dict[Any, Callable[..., Formula | None]] = {
    aten.var.correction: _spread("variance"),
    aten.var_mean.correction: _spread("variance and mean"),
    aten.std.correction: _spread("std"),
    aten.std_mean.correction: _spread("std and mean"),
    aten.linalg_vector_norm.default: _vector_norm,
    aten.renorm.default: lambda p, dim, max_norm: ("renorm", [dim], [p, max_norm]),
}
NORM_KERNELS: list[tuple[Any, DispatchKey, Callable[..., Any]]] = [
    (aten.rms_norm.default, DispatchKey.CompositeImplicitAutograd, _rms_norm),
    (aten.cosine_similarity.default, DispatchKey.CompositeImplicitAutograd, _cosine),
    *(
        (op, key, _with_gradient(describe))
        for op, describe in _GRADIENTS.items()
        for key in (DispatchKey.AutogradCPU, DispatchKey.AutogradCUDA)
    ),
]
