"""The ops that are split up before the forward and backward graphs are separated.

Every other op stays whole until it is lowered. Tracing is then quicker, and whatever is left to
PyTorch keeps its own kernel.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_leaves

from scull.torch._optimisers import FUSED
from scull.torch._tensors import dense_order, objection

aten = torch.ops.aten


@torch.library.custom_op(  # type: ignore[untyped-decorator]
    "scull::bernoulli", mutates_args=(), tags=(torch.Tag.nondeterministic_seeded,)
)
def _draw(like: torch.Tensor, p: float) -> torch.Tensor:
    """ATen's draws into a contiguous tensor, and eager's dropout into one with x's strides."""
    return torch.empty_like(like).bernoulli_(p)


_draw.register_fake(lambda like, _: torch.empty_like(like))


def _dropout(x: torch.Tensor, p: float, train: bool | None) -> Any:
    """Leaves only the mask to PyTorch, which draws the same one as in eager mode."""
    if train is False or not 0 < p < 1 or objection(x) or not x.is_floating_point():
        return NotImplemented
    settings: dict[str, Any] = {"dtype": torch.bool, "device": x.device}
    if x.is_contiguous():
        mask = aten.bernoulli.p(torch.empty(x.shape, **settings), 1 - p)
    elif (order := dense_order(x)) and x.is_cpu:
        mask = _draw(torch.empty_permuted(x.shape, order, **settings), 1 - p)
    else:
        return NotImplemented
    return x * mask * (1 / (1 - p)), mask


def _concatenate(tensors: Sequence[torch.Tensor], dim: int = 0) -> Any:
    """A cache of keys starts as a tensor of the shape [0], which joins any other."""
    rest = [x for x in tensors if not (x.ndim == 1 and statically_known_true(x.shape[0] == 0))]
    if len(rest) in (0, len(tensors)) or len({x.dtype for x in tensors}) > 1:
        return NotImplemented
    return torch.cat(rest, dim)


def _measure_distances(x: torch.Tensor, y: torch.Tensor, p: float, _: int | None) -> Any:
    return torch.linalg.vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), p, -1)


def _for_each(op: Callable[..., torch.Tensor]) -> Callable[..., Any]:
    def decompose(*args: Any, **kwargs: Any) -> Any:
        lists = [arg for arg in args if isinstance(arg, Sequence)]
        if any(objection(x) for xs in lists for x in xs if isinstance(x, torch.Tensor)):
            return NotImplemented
        return [
            op(*(arg[i] if isinstance(arg, Sequence) else arg for arg in args), **kwargs)
            for i in range(len(lists[0]))
        ]

    return decompose


def _for_each_table() -> dict[Any, Callable[..., Any]]:
    binary = "List Scalar ScalarList"
    unary = "abs neg sign sqrt rsqrt reciprocal exp expm1 log log1p sigmoid tanh"
    families: list[tuple[str, str, Callable[..., torch.Tensor]]] = [
        *((name, "default", getattr(torch, name)) for name in unary.split()),
        *((name, binary + " Tensor", getattr(torch, name)) for name in ("add", "mul", "div")),
        ("sub", binary, torch.sub),
        ("pow", binary + " ScalarAndTensor", torch.pow),
        ("lerp", binary, torch.lerp),
        *((name, binary, torch.clamp_min) for name in ("maximum", "clamp_min")),
        *((name, binary, torch.clamp_max) for name in ("minimum", "clamp_max")),
        ("addcmul", "Scalar ScalarList", lambda x, a, b, value=1: x.addcmul(a, b, value=value)),
        ("addcdiv", "Scalar ScalarList", lambda x, a, b, value=1: x.addcdiv(a, b, value=value)),
        ("norm", "Scalar", lambda x, p=2, dtype=None: torch.linalg.vector_norm(x, p, dtype=dtype)),
        ("copy", "default", aten.copy.default),
    ]
    return {
        getattr(getattr(aten, f"_foreach_{name}"), overload): _for_each(op)
        for name, overloads, op in families
        for overload in overloads.split()
    }


def borrow(decompose: Callable[..., Any]) -> Callable[..., Any]:
    """Where Scull could not take the parts, the op keeps its own kernel."""

    def decompose_on_cpu(*args: Any, **kwargs: Any) -> Any:
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        if any(objection(x) or not x.is_cpu for x in tensors):
            return NotImplemented
        return decompose(*args, **kwargs)

    return decompose_on_cpu


# PyTorch's own decompositions of these have only ops that Scull fuses.
BORROWED = """_euclidean_dist _prelu_kernel _prelu_kernel_backward _unsafe_masked_index
_unsafe_masked_index_put_accumulate addr affine_grid_generator alias_copy aminmax celu
channel_shuffle col2im count_nonzero deg2rad diag_embed diagonal_backward diagonal_copy expand_copy
eye frac glu glu_backward hardshrink heaviside im2col isneginf isposinf linalg_cross
log_sigmoid_backward log_sigmoid_forward logaddexp logaddexp2 logit logit_backward nan_to_num nansum
pixel_shuffle pixel_unshuffle rad2deg reflection_pad1d reflection_pad2d reflection_pad3d
replication_pad1d replication_pad2d replication_pad3d roll rot90 sinc soft_margin_loss
soft_margin_loss_backward softshrink softshrink_backward special_entr special_xlog1py squeeze_copy
t_copy threshold trace transpose_copy unfold_backward unfold_copy unsafe_split
unsafe_split_with_sizes unsqueeze_copy upsample_linear1d upsample_nearest1d upsample_nearest2d
upsample_nearest3d vdot xlogy"""

DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten._cdist_forward.default: borrow(_measure_distances),
    aten.cat.default: _concatenate,
    aten.native_dropout.default: _dropout,
    **{
        op: borrow(decompose)
        for op, decompose in get_decompositions(
            [getattr(aten, n) for n in BORROWED.split()]
        ).items()
    },
    **FUSED,
    **_for_each_table(),
}
