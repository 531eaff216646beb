"""Functions with derivatives of their own."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, TypeVar

from scull._autodiff import Tape, is_float, match
from scull._creation import zeros_like
from scull._eager import run_traced
from scull._errors import TraceError
from scull._jit import find_own_name
from scull._state.foreign import Holder
from scull._traced import Traced
from scull._tracing import Body, current, get_numbers, lift
from scull._tree_pairs import flatten_like
from scull._trees import flatten, unflatten

_Rule = TypeVar("_Rule", bound=Callable[..., Any])
# From the cotangents of a call's float results to those of its float arguments.
_PullBack = Callable[[list[Traced]], list[Traced]]


def _replace_floats(leaves: Sequence[Any], floats: Sequence[Traced]) -> list[Any]:
    remaining = iter(floats)
    return [next(remaining) if is_float(leaf) else leaf for leaf in leaves]


def _fill_with_zeros(tree: Any, floats: Sequence[Traced]) -> Any:
    """A tangent or a cotangent of `tree`, which is zeros but for the traced floats."""
    leaves, structure = flatten(tree)
    remaining = iter(floats)
    return unflatten(structure, [next(remaining) if is_float(x) else zeros_like(x) for x in leaves])


def _pick_floats(like: Any, given: Any, what: str, kind: str) -> list[Traced]:
    leaves, structure = flatten(like)
    pairs = zip(flatten_like(structure, given, what), leaves, strict=True)
    return [match(value, leaf, kind) for value, leaf in pairs if is_float(leaf)]


def _lift_all(tree: Any) -> Any:
    leaves, structure = flatten(tree)
    return unflatten(structure, [lift(leaf) for leaf in leaves])


class _Custom(Holder):
    _setter: str

    def __init__(self, function: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._fixed = function, sorted(nondiff_argnums)
        self._rules: tuple[Callable[..., Any], ...] = ()

    def _list_held(self) -> tuple[Any, ...]:
        return self._function, self._rules

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return find_own_name(self) or super().__reduce_ex__(protocol)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        bound = inspect.signature(self._function).bind(*arguments, **keywords)
        bound.apply_defaults()
        if bound.kwargs:
            raise TraceError("a function with its own gradient cannot have keyword-only parameters")
        return run_traced(self._trace, *bound.args)

    def _run_forward(
        self, arguments: list[Any], fixed: list[Any], varied: tuple[Any, ...]
    ) -> tuple[Any, _PullBack]:
        """`arguments` are those that are `fixed` and those that are `varied`, in their order."""
        raise NotImplementedError

    def _trace(self, *arguments: Any) -> Any:
        trace = current()
        # A rule may call its own function. Each derivative sees one level of that.
        if trace.open_rules.count(self) >= trace.open_tapes:
            return self._function(*arguments)
        if not self._rules:
            raise TraceError(
                f"a {type(self).__name__} function is differentiated before its {self._setter} "
                "is called"
            )
        places = [place for place in range(len(arguments)) if place not in self._fixed]
        leaves, structure = flatten(tuple(arguments[place] for place in places))
        tape = Tape(list(filter(is_float, leaves)))
        varied = unflatten(structure, _replace_floats(leaves, tape.inputs))
        replaced = dict(zip(places, varied, strict=True))
        outer = trace.open_rules
        try:
            trace.open_rules = [*outer, self]
            result, pull_back = self._run_forward(
                [replaced.get(*pair) for pair in enumerate(arguments)],
                [arguments[place] for place in self._fixed],
                varied,
            )
            outputs, output_structure = flatten(result)
            floats = list(filter(is_float, outputs))
            numbers, rule = get_numbers(floats), Body(floats)
            # Only the outer derivatives see the backward pass. One order fewer also ends the
            # recursion of a backward function that calls its own function.
            trace.open_rules = []
            with tape.open(-1):
                cotangents = pull_back(rule.arguments)
        finally:
            trace.open_rules = outer
        marked = trace.native.add_custom_gradient(
            rule.end(cotangents), numbers, get_numbers(tape.inputs)
        )
        return unflatten(output_structure, _replace_floats(outputs, rule.wrap(marked, floats)))


class custom_vjp(_Custom):
    """A function with a gradient of its own, which `defvjp` gives it.

    The arguments that `nondiff_argnums` names are passed on as they are, and come first in the
    backward function's. The rule holds at every order, as in PyTorch, whereas JAX's outer
    derivatives look inside the forward function. `jvp` transposes the backward function, which must
    then be linear in the cotangent.
    """

    _setter = "defvjp"

    def defvjp(self, forward: Callable[..., Any], backward: Callable[..., Any]) -> None:
        """`forward(*arguments)` gives the result and residuals. `backward(residuals, cotangent)`
        gives a tuple with a cotangent, or None, for each argument."""
        self._rules = forward, backward

    def _run_forward(
        self, arguments: list[Any], fixed: list[Any], varied: tuple[Any, ...]
    ) -> tuple[Any, _PullBack]:
        forward, backward = self._rules
        result, residuals = forward(*arguments)
        result = _lift_all(result)

        def pull_back(seeds: list[Traced]) -> list[Traced]:
            returned = backward(*fixed, residuals, _fill_with_zeros(result, seeds))
            return _pick_floats(
                varied, returned, "what the backward function returns", "a cotangent"
            )

        return result, pull_back


class custom_jvp(_Custom):
    """A function with a forward derivative of its own, which `defjvp` gives it.

    Gradients transpose the rule, which must be linear in the tangents. The arguments that
    `nondiff_argnums` names are passed on as they are, and come first in the rule's.
    """

    _setter = "defjvp"

    def defjvp(self, rule: _Rule) -> _Rule:
        """`rule(primals, tangents)` gives the result and its tangent. This may decorate it."""
        self._rules = (rule,)
        return rule

    def _run_forward(
        self, arguments: list[Any], fixed: list[Any], varied: tuple[Any, ...]
    ) -> tuple[Any, _PullBack]:
        tangents = Tape([zeros_like(leaf) for leaf in flatten(varied)[0] if is_float(leaf)])
        returned = self._rules[0](*fixed, varied, _fill_with_zeros(varied, tangents.inputs))
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise TraceError("a rule of custom_jvp must return the result and its tangent")
        result = _lift_all(returned[0])
        slopes = _pick_floats(result, returned[1], "the tangent of the result", "a tangent")
        return result, functools.partial(tangents.transpose, slopes)
