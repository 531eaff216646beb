"""Differentiable PyTorch ops from functions of Scull ops."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

import scull
from scull._frozen import check_repeats
from scull._static import StaticArguments

Flat = Callable[..., tuple[Any, ...]]


class _Kernel:
    """A jitted function from values to a tuple of tensors. Its gradient is another such kernel."""

    def __init__(self, fn: Flat) -> None:
        self._fn = fn
        self.run = scull.jit(fn)
        self._gradients: dict[tuple[tuple[int, ...], tuple[int, ...]], _Kernel] = {}

    def __call__(self, *values: Any) -> Any:
        if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in values):
            return _Apply.apply(self, *values)
        return self.run(*values)

    def gradient(self, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> "_Kernel":
        """Returns the kernel from all values and `outputs`' gradients to `inputs`' gradients."""

        def pull_back(*arguments: Any) -> tuple[Any, ...]:
            values, cotangents = arguments[: -len(outputs)], arguments[-len(outputs) :]

            def restricted(*varied: Any) -> tuple[Any, ...]:
                replaced = dict(zip(inputs, varied, strict=True))
                results = self._fn(*(replaced.get(i, x) for i, x in enumerate(values)))
                return tuple(results[i] for i in outputs)

            return tuple(scull.vjp(restricted, *(values[i] for i in inputs))[1](cotangents))

        if (inputs, outputs) not in self._gradients:
            self._gradients[inputs, outputs] = _Kernel(pull_back)
        return self._gradients[inputs, outputs]


class _Apply(torch.autograd.Function):  # type: ignore[misc]
    """Saves only the inputs: in a memory-bound op, computing again is cheaper than reading."""

    @staticmethod
    def forward(context: Any, kernel: _Kernel, *values: Any) -> Any:
        context.kernel = kernel
        context.numbers = {i: x for i, x in enumerate(values) if not isinstance(x, torch.Tensor)}
        context.save_for_backward(*(x if isinstance(x, torch.Tensor) else None for x in values))
        context.set_materialize_grads(False)
        return kernel.run(*values)

    @staticmethod
    def backward(context: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        values = [context.numbers.get(i, x) for i, x in enumerate(context.saved_tensors)]
        inputs = tuple(i for i, needed in enumerate(context.needs_input_grad[1:]) if needed)
        outputs = tuple(i for i, cotangent in enumerate(cotangents) if cotangent is not None)
        gradients = {}
        if outputs:
            kernel = context.kernel.gradient(inputs, outputs)
            found = kernel(*values, *(cotangents[i] for i in outputs))
            gradients = dict(zip(inputs, found, strict=True))
        return (None, *map(gradients.get, range(len(values))))


class _Signature:
    """A function's kernel for one nesting of arguments and one value of each static argument."""

    def __init__(self, fn: Callable[..., Any], nesting: Any, static: StaticArguments) -> None:
        self.results: Any = None

        def flat(*values: Any) -> tuple[Any, ...]:
            args, kwargs = pytree.tree_unflatten(values, nesting)
            results, found = pytree.tree_flatten(fn(*static.restore(args), **kwargs))
            if self.results not in (None, found):
                raise scull.TraceError(
                    "the nesting of the results must not depend on the shapes of the arguments"
                )
            self.results = found
            return tuple(results)

        self.kernel = _Kernel(check_repeats(flat))


def function(
    fn: Callable[..., Any], static_argnums: int | Sequence[int] = ()
) -> Callable[..., Any]:
    """Turns a function of Scull ops into a PyTorch op that can be differentiated to any order.

    The op takes tensors and Python numbers and returns tensors, alone or in tuples, lists and
    dicts. The arguments at `static_argnums` reach `fn` as they are, and must be hashable.
    """
    signature = functools.lru_cache(maxsize=256)(functools.partial(_Signature, fn))

    @functools.wraps(fn)
    def op(*args: Any, **kwargs: Any) -> Any:
        static = StaticArguments.pick(args, static_argnums)
        values, nesting = pytree.tree_flatten((static.remove(args), kwargs))
        found = signature(nesting, static)
        results = found.kernel(*values)
        return pytree.tree_unflatten(results, found.results)

    # Dynamo cannot trace into a kernel.
    return torch.compiler.disable(op)  # type: ignore[no-any-return]
