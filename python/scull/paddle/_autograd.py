"""Runs a traceable function on Paddle tensors, as one node of Paddle's autograd graph."""

import weakref
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import scull
from scull import _trees
from scull._autodiff import pull_back_some
from scull._frozen import pin
from scull._state.foreign import Holder

Reach = Sequence[Collection[int]]
"""For each result, the positions of the arguments that its gradient reaches."""


class Node(Holder):
    """`compute(static, *arguments)`, compiled and differentiable to any order."""

    def __init__(self, compute: Callable[..., Any], has_state: bool = False) -> None:
        """One that `has_state` may close over arrays and variables."""
        self._compute, self._has_state = compute, has_state
        self.jitted = scull.jit(compute, static_argnums=(0,))

    def _list_held(self) -> tuple[Any, ...]:
        return (self._compute,)

    def __call__(
        self,
        static: Hashable,
        arguments: Sequence[Any],
        reach: Reach | None = None,
        results: Any = None,
    ) -> Any:
        """`results` are those of `compute`, if the caller has them."""
        import paddle

        positions = [i for i, x in enumerate(arguments) if isinstance(x, paddle.Tensor)]
        wanted = {i for i in positions if _wants_gradient(arguments[i])}
        if not wanted or not paddle.is_grad_enabled():
            return self.jitted(static, *arguments)
        others = [None if isinstance(x, paddle.Tensor) else x for x in arguments]
        call = _Call(self, static, others, positions, wanted, reach, results=results)
        if self._has_state:
            # Out here, a tensor that it closes over cannot lose its gradient unseen.
            detached = (x.detach() if isinstance(x, paddle.Tensor) else x for x in arguments)
            call.results, state = self.jitted._call_for_state(static, *detached)
            call.check = pin(state)
        applied = _apply(call, [arguments[i] for i in positions])
        leaves = applied if isinstance(applied, list | tuple) else [applied]
        if first := [x for x in leaves if not x.stop_gradient][:1]:
            first[0]._register_grad_hook(partial(_refuse_second_pass, weakref.ref(call)))
        return _trees.unflatten(call.structure, list(leaves))

    @cached_property
    def pullback(self) -> "Node":
        """From the arguments and the gradients of some results, the gradients of some arguments.

        It computes the forward values again. In a memory-bound region that costs less than storing
        them and reading them back.
        """

        def compute(static: Any, *arrays: Any) -> tuple[Any, ...]:
            inner, count, wrt, given = static
            seeds = dict(zip(given, arrays[count:], strict=True))
            return pull_back_some(partial(self._compute, inner), arrays[:count], wrt, seeds)

        return Node(compute, self._has_state)


def hookable(result: Any) -> Any:
    """A node's result, for the user. A PyLayer ignores what a hook on its own result returns."""
    import paddle

    return result if result.stop_gradient else paddle._C_ops.reshape(result, result.shape)


def _refuse_second_pass(call: Callable[[], object], gradient: Any) -> None:
    """`backward` frees a PyLayer's context even if it retains the graph, and then crashes on it."""
    if call() is None:
        raise scull.UnsupportedError(
            "Paddle cannot go back through a PyLayer, and so through Scull, after backward() has "
            "done so. Add the losses up, or use paddle.grad(..., retain_graph=True)"
        )


def _wants_gradient(tensor: Any) -> bool:
    return not tensor.stop_gradient and bool(tensor.is_floating_point())


@dataclass
class _Call:
    """One call of a node. The tensors are not here: Paddle keeps them, and frees them in time."""

    node: Node
    static: Hashable
    others: list[Any]
    positions: list[int]
    wanted: set[int]
    reach: Reach | None
    structure: Any = None
    # If they were computed ahead, and until Paddle has them.
    results: Any = None
    # Of a node with state.
    check: Callable[[], None] | None = None

    def _arguments(self, tensors: Sequence[Any]) -> list[Any]:
        arguments = self.others.copy()
        for position, tensor in zip(self.positions, tensors, strict=True):
            arguments[position] = tensor
        return arguments

    def _reached(self, result: int) -> set[int]:
        return self.wanted if self.reach is None else self.wanted.intersection(self.reach[result])

    def forward(self, context: Any, tensors: Sequence[Any]) -> tuple[Any, ...]:
        tree, self.results = self.results, None
        if tree is None:
            tree = self.node.jitted(self.static, *self._arguments(tensors))
        results, self.structure = _trees.flatten(tree)
        context.differentiable = [
            i for i, x in enumerate(results) if x.is_floating_point() and self._reached(i)
        ]
        context.mark_non_differentiable(
            *(x for i, x in enumerate(results) if i not in context.differentiable)
        )
        context.set_materialize_grads(False)
        context.save_for_backward(*tensors)
        context.versions = [tensor.inplace_version for tensor in tensors]
        return tuple(results)

    def backward(self, context: Any, gradients: Sequence[Any]) -> tuple[Any, ...]:
        if self.check:
            self.check()
        tensors = context.saved_tensor()
        if context.versions != [tensor.inplace_version for tensor in tensors]:
            raise scull.ScullError(
                "a tensor that the backward pass needs was changed in place after the forward "
                "pass. Change a clone of it instead"
            )
        given = tuple(i for i in context.differentiable if gradients[i] is not None)
        # None, not zeros, for the rest: an optimiser skips a parameter that has no gradient.
        wrt = tuple(sorted({position for i in given for position in self._reached(i)}))
        found = {}
        if wrt:
            arguments = self._arguments(tensors)
            static = (self.static, len(arguments), wrt, given)
            results = self.node.pullback(static, [*arguments, *(gradients[i] for i in given)])
            found = dict(zip(wrt, map(hookable, results), strict=True))
        return tuple(found.get(position) for position in self.positions)


def _apply(call: _Call, tensors: list[Any]) -> Any:
    """Applies the PyLayer in a way that `paddle.grad` accepts.

    Paddle raises an error if a PyLayer gives a gradient that `paddle.grad` did not ask for, and
    does not say which those are. Of a list it checks only the first tensor. So the tensors go in
    one list, behind a token that depends on all of them and is thus needed whenever any is.
    """
    token, main = _layers()
    wanted = [x for x in tensors if _wants_gradient(x)]
    return main.apply(call, [token.apply(*wanted) if wanted[1:] else wanted[0], *tensors])


@cache
def _layers() -> tuple[Any, Any]:
    """The PyLayers, which cannot be defined until Paddle is imported."""
    import paddle

    def layer(name: str, forward: Callable[..., Any], backward: Callable[..., Any]) -> Any:
        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        return type(name, (paddle.autograd.PyLayer,), methods)

    nothing = paddle.zeros([0], "float32")

    def make_token(context: Any, *tensors: Any) -> Any:
        context.count = len(tensors)
        context.set_materialize_grads(False)
        return nothing.detach()

    def forward(context: Any, call: _Call, tensors: list[Any]) -> tuple[Any, ...]:
        context.call = call
        return call.forward(context, tensors[1:])

    def backward(context: Any, *gradients: Any) -> Any:
        return ([None, *context.call.backward(context, gradients)],)

    token = layer("ScullToken", make_token, lambda context, _: (None,) * context.count)
    return token, layer("Scull", forward, backward)
