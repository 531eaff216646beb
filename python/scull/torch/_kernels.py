"""The kernels of a `scull.torch.function`: the function itself, and its derivatives."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import scull
from scull import _trees
from scull._autodiff import pull_back_some
from scull._closure import State
from scull._frozen import check_repeats
from scull._state.foreign import Holder
from scull._static import StaticArguments

Flat = Callable[..., tuple[Any, ...]]
Places = tuple[int, ...]
# "backward" or "jvp", with the places of the inputs and of the outputs that take part.
Derivative = tuple[str, Places, Places]


@dataclass(frozen=True)
class Nesting:
    spelling: Hashable
    structure: Any = field(compare=False)

    @classmethod
    def flatten(cls, tree: Any) -> tuple[list[Any], "Nesting"]:
        leaves, structure = _trees.flatten(tree)
        return leaves, cls(_trees.spell(structure), structure)


class Kernel(Holder):
    """A jitted function from values to a tuple of tensors. So is each of its derivatives."""

    def __init__(
        self, fn: Flat, label: str, signature: "Signature", path: tuple[Derivative, ...] = ()
    ) -> None:
        self._fn, self.label, self.signature, self.path = fn, label, signature, path
        self.run = scull.jit(fn)
        self._derivatives: dict[Derivative, Kernel] = {}

    def _list_held(self) -> tuple[Any, ...]:
        return (self._fn,)

    def derive(self, derivative: Derivative) -> "Kernel":
        """Returns a kernel of all values, and then the outputs' gradients or inputs' tangents."""
        if found := self._derivatives.get(derivative):
            return found
        kind, inputs, outputs = derivative

        def pull_back(*arguments: Any) -> tuple[Any, ...]:
            seeds = dict(zip(outputs, arguments[-len(outputs) :], strict=True))
            return pull_back_some(self._fn, arguments[: -len(outputs)], inputs, seeds)

        def push_forward(*arguments: Any) -> tuple[Any, ...]:
            values, tangents = arguments[: -len(inputs)], arguments[-len(inputs) :]

            def restricted(*varied: Any) -> list[Any]:
                replaced = dict(zip(inputs, varied, strict=True))
                results = self._fn(*[replaced.get(*pair) for pair in enumerate(values)])
                return [results[i] for i in outputs]

            # PyTorch lets a tangent have another type than its value.
            matched = [t.astype(values[i].dtype) for i, t in zip(inputs, tangents, strict=True)]
            return tuple(scull.jvp(restricted, [values[i] for i in inputs], matched)[1])

        fn = pull_back if kind == "backward" else push_forward
        made = Kernel(fn, f"{self.label}_{kind}", self.signature, (*self.path, derivative))
        return self._derivatives.setdefault(derivative, made)


class Signature:
    """A function's kernel for one nesting of arguments and one value of each static argument."""

    def __init__(self, fn: Callable[..., Any], nesting: Nesting, static: StaticArguments) -> None:
        self.fn, self.nesting, self.static = fn, nesting, static
        self.results: Any = None
        # What a graph calls it, once it is in one.
        self.name: str | None = None
        # What it closed over when it was last traced for a graph.
        self.state = State((), ())

        def flat(*values: Any) -> tuple[Any, ...]:
            args, kwargs = _trees.unflatten(nesting.structure, list(values))
            results, found = Nesting.flatten(fn(*static.restore(args), **kwargs))
            if self.results not in (None, found):
                raise scull.TraceError(
                    "the nesting of the results must not depend on the shapes of the arguments"
                )
            self.results = found
            return tuple(results)

        label = f"scull::{getattr(fn, '__name__', type(fn).__name__)}"
        self.kernel = Kernel(check_repeats(flat), label, self)

    def follow(self, path: Sequence[Derivative]) -> Kernel:
        kernel = self.kernel
        for derivative in path:
            kernel = kernel.derive(derivative)
        return kernel
