"""`scull::call`, the registered op that stands for a kernel in PyTorch's graphs.

It carries the types of its results, so PyTorch's caches notice when a function has changed them.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

import scull
from scull.torch._calls import Call, allocate, infer_types, run
from scull.torch._kernel_names import find_kernel, name_kernel
from scull.torch._pins import check_pin, check_seal, make_pin, make_seal
from scull.torch._result_types import Type

LIBRARY = torch.library.Library("scull", "FRAGMENT")
# A derivative takes the pin of its forward pass, and the last result is the call's own.
LIBRARY.define(
    "call(Tensor[] values, Tensor? pin, str kernel, str seal, bool records, int depth, "
    "int[] numbers, str types, SymInt[] sizes) -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe),
)
OP = torch.ops.scull.call.default
_AUTOGRAD = torch._C.DispatchKeySet(torch._C.DispatchKey.AutogradFunctionality).add(
    torch._C.DispatchKey.ADInplaceOrView
)


def _read_types(types: str, sizes: Sequence[Any]) -> list[Type]:
    remaining = iter(sizes)
    return [
        Type(getattr(torch, dtype), tuple(itertools.islice(remaining, int(rank))))
        for dtype, rank in (each.split(":") for each in types.split())
    ]


def read_call(
    kernel: str,
    seal: str,
    records: bool,
    depth: int,
    numbers: list[int],
    types: str,
    sizes: list[Any],
) -> Call:
    return Call(
        find_kernel(kernel), records, depth, tuple(numbers), _read_types(types, sizes), seal
    )


def is_number(value: Any) -> bool:
    kinds = int | float | torch.SymInt | torch.SymFloat | torch.SymBool
    return isinstance(value, kinds) and not isinstance(value, np.generic)


def _to_tensor(value: Any) -> torch.Tensor:
    if not is_number(value):
        return value if isinstance(value, torch.Tensor) else torch.as_tensor(value)
    if isinstance(value, torch.SymFloat):
        # PyTorch compiles again for each value of a float, unless only arithmetic takes it.
        return torch.ones((), dtype=torch.float64, device="cpu") * value
    is_bool = isinstance(value, bool | torch.SymBool)
    dtype = torch.bool if is_bool else torch.float64 if isinstance(value, float) else torch.int64
    return torch.scalar_tensor(value, dtype=dtype, device="cpu")


def emit(call: Call, pin: torch.Tensor | None, values: Sequence[Any]) -> list[torch.Tensor]:
    """Calls the op, below autograd."""
    types = infer_types(call, values) if call.types is None else call.types
    is_exported = call.types is None and not call.kernel.path and torch.compiler.is_exporting()
    tensors = [_to_tensor(x) for x in values]
    with torch._C._AutoDispatchBelowAutograd():
        return OP(  # type: ignore[no-any-return]
            tensors,
            pin,
            name_kernel(call.kernel),
            make_seal(call.kernel.signature.state) if is_exported else call.seal,
            call.records,
            call.depth,
            [i for i, x in enumerate(values) if i in call.numbers or is_number(x)],
            " ".join(f"{str(t.dtype).removeprefix('torch.')}:{len(t.shape)}" for t in types),
            [size for t in types for size in t.shape],
        )


def _run(values: list[torch.Tensor], pin: torch.Tensor | None, *rest: Any) -> list[torch.Tensor]:
    call = read_call(*rest)
    check_seal(call.seal, call.kernel.label)
    # The function may compute with what it closes over, and autograd must show if that is followed.
    included = torch._C._dispatch_tls_local_include_set()
    excluded = torch._C._dispatch_tls_local_exclude_set()
    if not torch.is_inference_mode_enabled():
        excluded -= _AUTOGRAD
    with torch._C._ForceDispatchKeyGuard(included, excluded):
        if pin is not None:
            check_pin(pin)
        results, state = run(call, values)
        pin = make_pin(state if call.records else None)
    tensors = [torch.as_tensor(result).contiguous() for result in results]
    found = [Type(x.dtype, tuple(x.shape)) for x in tensors]
    if found != call.types:
        raise scull.ShapeError(
            f"{call.kernel.label} gives {found}, but its graph was built for {call.types}: if that "
            "is due to the arguments' sizes, compile with dynamic=False, and if it is due to what "
            "the function closes over, make that a static argument"
        )
    return [*tensors, pin]


def _fake(values: list[torch.Tensor], _: torch.Tensor | None, *rest: Any) -> list[torch.Tensor]:
    pin = torch.empty(2, dtype=torch.int64, device="cpu")
    return [*allocate(_read_types(*rest[-2:]), values), pin]


LIBRARY.impl("call", _run, "CompositeExplicitAutograd")
torch.library.register_fake(OP, _fake, lib=LIBRARY)
