"""A call of a kernel, and how it runs on real tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch._C._profiler import _RecordFunctionFast
from torch.autograd import forward_ad

from scull._closure import State
from scull.torch._kernels import Kernel, Places
from scull.torch._result_types import Type, infer


class Call(NamedTuple):
    kernel: Kernel
    # Whether gradients are enabled for the caller. They are not inside an op.
    records: bool
    # How many leading dimensions of each tensor `vmap` has added.
    depth: int = 0
    # The tensors that stand for Python numbers. Those have no such dimensions.
    numbers: Places = ()
    # The results, if a graph has settled them.
    types: Sequence[Type] | None = None
    # In an exported program, what `_pins.make_seal` gave.
    seal: str = ""


def infer_types(call: Call, values: Sequence[Any]) -> list[Type]:
    batch: tuple[Any, ...] = ()
    described = list(values)
    for i, x in enumerate(values):
        if i in call.numbers:
            described[i] = 1.0 if x.is_floating_point() else True if x.dtype == torch.bool else 1
        elif isinstance(x, torch.Tensor):
            batch = tuple(x.shape[: call.depth])
            described[i] = Type(x.dtype, tuple(x.shape[call.depth :]))
    # An export would record the change of mode.
    with torch._C.DisableTorchFunction(), torch.set_grad_enabled(call.records):
        return [Type(dtype, batch + shape) for dtype, shape in infer(call.kernel, described)]


def allocate(types: Sequence[Type], values: Sequence[Any]) -> list[torch.Tensor]:
    device = next((x.device for x in values if getattr(x, "is_cuda", False)), "cpu")
    return [torch.empty(shape, dtype=dtype, device=device) for dtype, shape in types]


def run(call: Call, values: Sequence[Any]) -> tuple[Sequence[Any], State | None]:
    """Runs in the caller's modes, so that a closed-over tensor cannot lose a derivative unseen."""
    detached = [x.detach() if isinstance(x, torch.Tensor) else x for x in values]
    for i in call.numbers:
        detached[i] = detached[i].item()
    modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
    # The context managers for these are slow beside a small kernel.
    torch._C._set_grad_enabled(call.records)
    torch._C._set_fwd_grad_enabled(modes[1] or forward_ad._current_level >= 0)
    try:
        with _RecordFunctionFast(call.kernel.label):
            return _map(call._replace(numbers=()) if call.numbers else call, detached)
    finally:
        torch._C._set_grad_enabled(modes[0])
        torch._C._set_fwd_grad_enabled(modes[1])


def _map(call: Call, values: Sequence[Any]) -> tuple[Sequence[Any], State | None]:
    """Scull has no batching rules, so the kernel runs once for each item."""
    if not call.depth:
        return call.kernel.run._call_for_state(*values)
    count = next(len(x) for x in values if isinstance(x, torch.Tensor))
    if not count:
        return allocate(infer_types(call, values), values), None
    columns = [x.unbind() if isinstance(x, torch.Tensor) else [x] * count for x in values]
    inner = call._replace(depth=call.depth - 1)
    rows, states = zip(*(_map(inner, row) for row in zip(*columns, strict=True)), strict=True)
    return [torch.stack(column) for column in zip(*rows, strict=True)], states[0]
