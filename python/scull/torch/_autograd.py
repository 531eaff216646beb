"""The rules by which autograd and `torch.func` go through a kernel.

`torch.library.register_autograd` has no forward mode, and `torch.func` refuses it. So the rules are
an `autograd.Function`, which an eager call also uses without paying for the dispatcher.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch._C._profiler import _RecordFunctionFast
from torch.autograd import forward_ad

from scull import _frozen
from scull._tracing import is_tracing
from scull.torch._calls import Call, run
from scull.torch._kernels import Derivative
from scull.torch._operator import LIBRARY, emit, is_number, read_call

_is_transformed = torch._C._are_functorch_transforms_active


def _is_watched() -> bool:
    """Whether a mode, such as the one that builds a graph, wants to see each op."""
    return bool(
        torch._C._len_torch_dispatch_stack()
        or torch._C._dispatch_tls_is_dispatch_key_included(torch._C.DispatchKey.PreDispatch)
    )


def _needs_rules(values: Sequence[Any]) -> bool:
    if torch.is_grad_enabled() and any(getattr(x, "requires_grad", 0) for x in values):
        return True
    # A graph enters forward mode without setting this level, so there any tensor may be dual.
    return forward_ad._current_level >= 0 or _is_watched()


def invoke(call: Call, values: Sequence[Any], pin: Any, is_in_graph: bool = False) -> Sequence[Any]:
    """Returns the results. A derivative has its forward pass's `pin`: a check, or a tensor."""
    if is_tracing():
        return call.kernel.run(*values)
    if callable(pin):
        pin = pin()
    if _is_transformed():
        return _Transformable.apply(call, pin, *values)[:-1]  # type: ignore[no-any-return]
    if is_in_graph or pin is not None or _needs_rules(values):
        return _Apply.apply(call, pin, *values)[:-1]  # type: ignore[no-any-return]
    if call.depth or call.numbers:
        return run(call, values)[0]
    with _RecordFunctionFast(call.kernel.label):
        return call.kernel.run(*values)


def _forward(call: Call, pin: torch.Tensor | None, *values: Any) -> tuple[Any, ...]:
    """Returns the results and then their pin."""
    if pin is not None or call.types is not None or _is_watched():
        return tuple(emit(call, pin, values))
    results, state = run(call, values)
    return (*results, _frozen.pin(state) if state and call.records else None)


def _save(context: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
    """Saves only the inputs: in a memory-bound op, computing again is cheaper than reading."""
    context.call, context.others = inputs[0], {}
    tensors = [output[-1], *inputs[2:]]
    for i, x in enumerate(tensors):
        if not isinstance(x, torch.Tensor):
            context.others[i], tensors[i] = x, None
    context.save_for_backward(*tensors)
    context.set_materialize_grads(False)
    context.save_for_forward(*tensors)
    context.dtypes = [getattr(x, "dtype", torch.bool) for x in output]


def _differentiate(context: Any, derivative: Derivative, seeds: Sequence[Any]) -> Sequence[Any]:
    pin, *values = (context.others.get(i, x) for i, x in enumerate(context.saved_tensors))
    kernel, _, depth, numbers, *_ = context.call
    call = Call(kernel.derive(derivative), torch.is_grad_enabled(), depth, numbers)
    return invoke(call, [*values, *(seed for seed in seeds if seed is not None)], pin)


class _Apply(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, *inputs: Any) -> Any:
        output = _forward(*inputs)
        _save(context, inputs, output)
        return output

    @staticmethod
    def backward(context: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        needs = context.needs_input_grad[2:]
        inputs = tuple(i for i, needed in enumerate(needs) if needed)
        outputs = tuple(i for i, cotangent in enumerate(cotangents) if cotangent is not None)
        gradients = {}
        if outputs:
            found = _differentiate(context, ("backward", inputs, outputs), cotangents)
            gradients = dict(zip(inputs, found, strict=True))
        return (None, None, *map(gradients.get, range(len(needs))))

    @staticmethod
    def jvp(context: Any, *tangents: torch.Tensor | None) -> tuple[Any, ...]:
        inputs = tuple(i for i, tangent in enumerate(tangents[2:]) if tangent is not None)
        outputs = tuple(i for i, dtype in enumerate(context.dtypes) if dtype.is_floating_point)
        pushed = {}
        if inputs and outputs:
            found = _differentiate(context, ("jvp", inputs, outputs), tangents[2:])
            pushed = dict(zip(outputs, found, strict=True))
        return tuple(map(pushed.get, range(len(context.dtypes))))


class _Transformable(_Apply):
    """The form that `torch.func` needs. PyTorch inspects its signature on each call."""

    forward = staticmethod(_forward)  # type: ignore[assignment]
    setup_context = staticmethod(_save)

    @staticmethod
    def vmap(info: Any, dims: tuple[Any, ...], call: Call, pin: Any, *values: Any) -> Any:
        def lead(place: int, x: Any, dim: int | None) -> Any:
            if place in call.numbers or is_number(x):
                return x
            x = x if isinstance(x, torch.Tensor) else torch.as_tensor(x)
            return x.expand(info.batch_size, *x.shape) if dim is None else x.movedim(dim, 0)

        batched = [lead(i, x, dims[2 + i]) for i, x in enumerate(values)]
        types = call.types and [t._replace(shape=(info.batch_size, *t.shape)) for t in call.types]
        call = call._replace(depth=call.depth + 1, types=types)
        output = _Transformable.apply(call, pin, *batched)
        return output, (*[0] * (len(output) - 1), None)


def _differentiate_op(values: list[torch.Tensor], pin: torch.Tensor | None, *rest: Any) -> Any:
    """For the op in a graph that is itself differentiated, as an exported one may be."""
    if not _is_transformed() and not _needs_rules(values):
        with torch._C._AutoDispatchBelowAutograd():
            return torch.ops.scull.call.default(values, pin, *rest)
    call = read_call(*rest)
    call = call._replace(records=call.records or torch.is_grad_enabled())
    return list((_Transformable if _is_transformed() else _Apply).apply(call, pin, *values))


LIBRARY.impl("call", _differentiate_op, "Autograd")
LIBRARY.impl("call", _differentiate_op, "FuncTorchDynamicLayerFrontMode")
