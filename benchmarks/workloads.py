"""The workloads: each one's inputs, its large tensors, and the ways PyTorch can compute it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

SIZES = {"small": (64, 256), "medium": (512, 1024), "large": (4096, 4096)}


@dataclass(frozen=True)
class Workload:
    name: str  # of its function in single_ops.mlir
    inputs: Sequence[str]  # keys of `shapes`
    writes: int  # how many results are large
    eager_forms: Sequence[Callable[..., Any]]  # the fastest one counts

    @property
    def reads(self) -> int:
        return sum(name in ("matrix", "images") for name in self.inputs)


def shapes(size: str) -> dict[str, tuple[int, ...]]:
    rows, columns = SIZES[size]
    return {
        "matrix": (rows, columns),
        "images": (rows // 16, 64, 16, columns // 64),
        "channels": (64, 1, 1),
    }


def l1_norm(x: torch.Tensor) -> Any:
    return torch.linalg.vector_norm(x, 1)


def renorm_forms(axis: int) -> list[Callable[..., Any]]:
    return [
        lambda x: torch.renorm(x, 2, axis, 1),
        lambda x: x * (x * x).sum(1 - axis, keepdim=True).rsqrt().clamp(max=1),
    ]


WORKLOADS = [
    Workload("l1_norm", ["matrix"], 0, [l1_norm, lambda x: x.abs().sum()]),
    Workload(
        "l1_norm_and_grad",
        ["matrix"],
        1,
        [lambda x: (l1_norm(x), x.sign()), lambda x: (x.abs().sum(), x.sign())],
    ),
    Workload(
        "huber_loss",
        ["matrix"] * 2,
        1,
        [lambda x, y: functional.huber_loss(x, y, reduction="none")],
    ),
    Workload("add", ["matrix"] * 2, 1, [torch.add]),
    Workload("add_channel", ["images", "channels"], 1, [torch.add]),
    Workload("add_grad_channel", ["images"], 0, [lambda x: x.sum((0, 2, 3))]),
    Workload("renorm_rows", ["matrix"], 1, renorm_forms(0)),
    Workload("renorm_cols", ["matrix"], 1, renorm_forms(1)),
    Workload("transpose", ["matrix"], 1, [lambda x: x.T.contiguous()]),
    Workload("nchw_to_nhwc", ["images"], 1, [lambda x: x.permute(0, 2, 3, 1).contiguous()]),
    Workload("colwise_sum", ["matrix"], 0, [lambda x: x.sum(0)]),
    Workload("rowwise_mean", ["matrix"], 0, [lambda x: x.mean(1)]),
]
