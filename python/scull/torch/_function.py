"""Differentiable PyTorch ops from functions of Scull ops."""

import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

import scull
from scull import _native, _trees
from scull._autodiff import pull_back_some
from scull._frozen import check_repeats, pin
from scull._state.foreign import Holder
from scull._static import StaticArguments

Flat = Callable[..., tuple[Any, ...]]
_is_transformed = torch._C._are_functorch_transforms_active


@dataclass(frozen=True)
class _Nesting:
    spelling: Hashable
    structure: Any = field(compare=False)

    @classmethod
    def flatten(cls, tree: Any) -> tuple[list[Any], "_Nesting"]:
        leaves, structure = _trees.flatten(tree)
        return leaves, cls(_trees.spell(structure), structure)


class _Kernel(Holder):
    """A jitted function from values to a tuple of tensors. Its gradient is another such kernel."""

    def __init__(self, fn: Flat) -> None:
        self._fn = fn
        self.run = scull.jit(fn)
        self._gradients: dict[tuple[tuple[int, ...], tuple[int, ...]], _Kernel] = {}

    def _list_held(self) -> tuple[Any, ...]:
        return (self._fn,)

    def __call__(self, *values: Any) -> Any:
        if not torch.is_grad_enabled() or not any(getattr(x, "requires_grad", 0) for x in values):
            return self.run(*values)
        if torch.autograd.forward_ad._current_level >= 0 or _is_transformed():
            with torch.no_grad():
                # This refuses a tangent or a wrapper, which detaching would hide.
                for x in values:
                    _native.describe(x)
        # It runs out here, so that a tensor that it closes over cannot lose its gradient unseen.
        detached = (x.detach() if isinstance(x, torch.Tensor) else x for x in values)
        results, state = self.run._call_for_state(*detached)
        return _Apply.apply((self, results, pin(state)), *values)

    def gradient(self, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> "_Kernel":
        """Returns the kernel from all values and `outputs`' gradients to `inputs`' gradients."""

        def pull_back(*arguments: Any) -> tuple[Any, ...]:
            seeds = dict(zip(outputs, arguments[-len(outputs) :], strict=True))
            return pull_back_some(self._fn, arguments[: -len(outputs)], inputs, seeds)

        if (inputs, outputs) not in self._gradients:
            self._gradients[inputs, outputs] = _Kernel(pull_back)
        return self._gradients[inputs, outputs]


class _Apply(torch.autograd.Function):  # type: ignore[misc]
    """Saves only the inputs: in a memory-bound op, computing again is cheaper than reading."""

    @staticmethod
    def forward(context: Any, call: tuple[_Kernel, Any, Callable[[], None]], *values: Any) -> Any:
        context.kernel, results, context.check = call
        context.numbers = {i: x for i, x in enumerate(values) if not isinstance(x, torch.Tensor)}
        context.save_for_backward(*(x if isinstance(x, torch.Tensor) else None for x in values))
        context.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(context: Any, *cotangents: torch.Tensor | None) -> tuple[Any, ...]:
        context.check()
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

    def __init__(self, fn: Callable[..., Any], nesting: _Nesting, static: StaticArguments) -> None:
        self.results: Any = None

        def flat(*values: Any) -> tuple[Any, ...]:
            args, kwargs = _trees.unflatten(nesting.structure, list(values))
            results, found = _Nesting.flatten(fn(*static.restore(args), **kwargs))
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
        values, nesting = _Nesting.flatten((static.remove(args), kwargs))
        found = signature(nesting, static)
        results = found.kernel(*values)
        return _trees.unflatten(found.results.structure, list(results))

    # Dynamo cannot trace into a kernel.
    return torch.compiler.disable(op)  # type: ignore[no-any-return]
