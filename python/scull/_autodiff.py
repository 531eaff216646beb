"""Derivatives of functions, as in JAX. The compiler does the differentiating."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from scull._creation import zeros, zeros_like
from scull._dtypes import FLOATS
from scull._eager import run_traced
from scull._elementwise import stop_gradient_of
from scull._errors import ShapeError, TraceError
from scull._frozen import Frozen, add_input
from scull._traced import Traced
from scull._tracing import Trace, current, get_numbers, is_tracing, lift
from scull._transformed import Transformed
from scull._tree_pairs import flatten_like
from scull._trees import flatten, map_leaves, unflatten


def is_float(value: Any) -> bool:
    return isinstance(value, Traced) and value.dtype in FLOATS


def match(given: Any, like: Traced, what: str) -> Traced:
    """A tangent or a cotangent of `like`. None stands for zeros."""
    value: Traced = zeros(like.shape, like.dtype) if given is None else lift(given)
    if value.shape != like.shape or not (value._weak or like._weak or value.dtype is like.dtype):
        raise ShapeError(
            f"{what} must be {like.dtype}{list(like.shape)}, not {value.dtype}{list(value.shape)}"
        )
    return value._convert(like.dtype)


class Tape:
    """What is traced from now on, as a function of `inputs`, which stand for the values given."""

    def __init__(self, values: Sequence[Traced]) -> None:
        self.trace = current()
        self.trace.locate()
        self.number, inputs = self.trace.native.begin_tape(get_numbers(values))
        self.inputs = [
            self.trace.wrap(number, value._weak)
            for number, value in zip(inputs, values, strict=True)
        ]

    @contextlib.contextmanager
    def open(self, orders: int = 1) -> Iterator[None]:
        """Meanwhile, custom rules are traced for so many more derivatives."""
        self.trace.open_tapes += orders
        try:
            yield
        finally:
            self.trace.open_tapes -= orders

    def pull_back(self, outputs: Sequence[Traced], seeds: Sequence[Traced]) -> list[Traced]:
        numbers = self.trace.native.pull_back(self.number, get_numbers(outputs), get_numbers(seeds))
        return [
            self.trace.wrap(number, like._weak)
            for number, like in zip(numbers, self.inputs, strict=True)
        ]

    def transpose(self, outputs: Sequence[Traced], seeds: Sequence[Traced]) -> list[Traced]:
        """The same where the inputs are zeros that stand for any value."""
        self.trace.native.check_linear(self.number, get_numbers(outputs))
        return self.pull_back(outputs, seeds)


class Linearized:
    """One call of a function, on a tape."""

    def __init__(
        self,
        function: Callable[..., Any],
        primals: Sequence[Any],
        has_aux: bool,
        is_forward: bool = False,
    ) -> None:
        """A forward derivative is the backward pass of the backward pass."""
        leaves, self.input_structure = flatten(tuple(primals))
        values = [lift(leaf) for leaf in leaves]
        for value in values:
            if not is_float(value):
                raise TraceError(f"only floats have derivatives, but an argument is {value.dtype}")
        self.tape = Tape(values)
        with self.tape.open(2 if is_forward else 1):
            result = function(*unflatten(self.input_structure, self.tape.inputs))
        if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
            raise TraceError("with has_aux the function must return a pair")
        self.aux = (result[1],) if has_aux else ()
        leaves, self.output_structure = flatten(result[0] if has_aux else result)
        self.outputs = [lift(leaf) for leaf in leaves]
        self.result = unflatten(self.output_structure, self.outputs)

    def pull_back(self, cotangent: Any) -> Any:
        given = flatten_like(self.output_structure, cotangent, "the cotangent")
        pairs = [pair for pair in zip(given, self.outputs, strict=True) if is_float(pair[1])]
        seeds = [match(seed, output, "a cotangent") for seed, output in pairs]
        cotangents = self.tape.pull_back([output for _, output in pairs], seeds)
        return unflatten(self.input_structure, cotangents)

    def push_leaves(self, tangents: dict[int, Traced]) -> list[Traced]:
        """The backward pass is linear in its seeds, so its own backward pass is the Jacobian."""
        floats = list(filter(is_float, self.outputs))
        seeds = Tape([zeros_like(output) for output in floats])
        cotangents = self.tape.pull_back(floats, seeds.inputs)
        results = iter(seeds.transpose([cotangents[x] for x in tangents], list(tangents.values())))
        return [next(results) if is_float(each) else zeros_like(each) for each in self.outputs]

    def push_forward(self, tangent: Any) -> Any:
        given = flatten_like(self.input_structure, tangent, "the tangents")
        tangents = [match(*pair, "a tangent") for pair in zip(given, self.tape.inputs, strict=True)]
        return unflatten(self.output_structure, self.push_leaves(dict(enumerate(tangents))))


def linearize(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    argnums: int | Sequence[int],
    has_aux: bool,
    is_forward: bool = False,
) -> Linearized:
    """A call, as a function of the positional arguments that `argnums` names."""
    places = [argnums] if isinstance(argnums, int) else list(argnums)
    if not all(-len(arguments) <= place < len(arguments) for place in places):
        raise TraceError(
            f"argnums is {argnums}, but there are {len(arguments)} positional arguments"
        )
    places = [place % len(arguments) for place in places]
    if len(set(places)) < len(places):
        raise TraceError(f"argnums names an argument twice: {argnums}")

    def call(*varied: Any) -> Any:
        replaced = dict(zip(places, varied, strict=True))
        return function(*[replaced.get(*pair) for pair in enumerate(arguments)], **keywords)

    return Linearized(call, [arguments[place] for place in places], has_aux, is_forward)


def _value_and_grad(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    argnums: int | Sequence[int],
    has_aux: bool,
) -> tuple[Any, Any]:
    call = linearize(function, arguments, keywords, argnums, has_aux)
    value = call.result
    if not is_float(value) or value.shape:
        raise TraceError(
            f"a gradient needs a function that returns one float of rank 0, not {value}: "
            "reduce it with scull.sum, or use has_aux, scull.vjp or scull.jacobian"
        )
    gradients = call.pull_back(1.0)
    return (
        (value, *call.aux) if has_aux else value,
        gradients[0] if isinstance(argnums, int) else gradients,
    )


def _grad(*call: Any) -> Any:
    *_, has_aux = call
    value, gradients = _value_and_grad(*call)
    return (gradients, value[1]) if has_aux else gradients


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives the result of `function`, a float of rank 0, and its gradient.

    Args:
        argnums: The positional arguments to differentiate by. A sequence gives a tuple.
        has_aux: `function` returns a pair, whose second part is passed along beside the value.
    """
    return Transformed(_value_and_grad, function, argnums, has_aux)


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """As `value_and_grad`, but gives only the gradient, or with `has_aux` that and the rest."""
    return Transformed(_grad, function, argnums, has_aux)


def vjp(function: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """The result of `function`, and a function from its cotangent to a tuple of the arguments'.

    Outside `jit` that function keeps copies of the arguments, and computes the forward pass again.
    """
    if is_tracing():
        call = Linearized(function, primals, has_aux)
        return (call.result, call.pull_back, *call.aux)
    calls = []

    def trace_both_passes(trace: Trace) -> Any:
        calls.append(call := Linearized(function, primals, has_aux))
        seeds = [add_input(trace, *pair) for pair in enumerate(call.outputs)]
        return call.result, call.aux, call.pull_back(unflatten(call.output_structure, seeds))

    both = Frozen(trace_both_passes)
    outputs, structure = calls[0].outputs, calls[0].output_structure

    # The primals only tell these two which library's arrays to give.
    def run_forward(_: Any) -> Any:
        return both.replay([zeros(each.shape, each.dtype) for each in outputs])[:2]

    def run_backward(_: Any, cotangent: Any) -> Any:
        given = flatten_like(structure, cotangent, "the cotangent")
        seeds = [
            match(seed if is_float(output) else None, output, "a cotangent")
            for seed, output in zip(given, outputs, strict=True)
        ]
        return both.replay(seeds)[2]

    result, aux = run_traced(run_forward, primals)
    return (result, functools.partial(run_traced, run_backward, primals), *aux)


def pull_back_some(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    wrt: Sequence[int],
    seeds: dict[int, Any],
) -> tuple[Traced, ...]:
    """In a trace, the cotangents of the arguments at `wrt`, from those of some result leaves."""

    def restricted(*varied: Any) -> list[Any]:
        replaced = dict(zip(wrt, varied, strict=True))
        results, _ = flatten(function(*[replaced.get(*pair) for pair in enumerate(arguments)]))
        return [results[place] for place in seeds]

    call = Linearized(restricted, [arguments[place] for place in wrt], has_aux=False)
    return tuple(call.pull_back(list(seeds.values())))


def jvp(
    function: Callable[..., Any],
    primals: Sequence[Any],
    tangents: Sequence[Any],
    has_aux: bool = False,
) -> tuple[Any, ...]:
    """The result of `function` at `primals`, and its derivative along `tangents`."""
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TraceError(
            "primals and tangents must each be a tuple, with an item for each argument"
        )

    def push(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, ...]:
        call = Linearized(function, primals, has_aux, is_forward=True)
        return (call.result, call.push_forward(tangents), *call.aux)

    results: tuple[Any, ...] = run_traced(push, primals, tangents)
    return results


def stop_gradient(tree: Any) -> Any:
    """The same values, as constants to every derivative."""
    return map_leaves(stop_gradient_of, tree) if is_tracing() else tree
