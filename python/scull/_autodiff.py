"""Derivatives of functions, as in JAX. The compiler does the differentiating."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from scull._dtypes import FLOATS
from scull._eager import run_traced
from scull._elementwise import stop_gradient_of
from scull._errors import ShapeError, TraceError
from scull._frozen import Frozen, add_input
from scull._shapes import zeros, zeros_like
from scull._state.foreign import Holder
from scull._traced import Traced
from scull._tracing import Trace, current, is_tracing, lift
from scull._trees import flatten, flatten_like, tree_map, unflatten


def _is_float(value: Any) -> bool:
    return isinstance(value, Traced) and value.dtype in FLOATS


def _get_numbers(values: Sequence[Traced]) -> list[int]:
    return [value._get_number() for value in values]


def _match(given: Any, like: Traced, what: str) -> Traced:
    """A tangent or a cotangent of `like`. None stands for zeros."""
    value: Traced = zeros(like.shape, like.dtype) if given is None else lift(given)
    if value.shape != like.shape or not (value._weak or like._weak or value.dtype is like.dtype):
        raise ShapeError(
            f"{what} must be {like.dtype}{list(like.shape)}, not {value.dtype}{list(value.shape)}"
        )
    return value._convert(like.dtype)


class _Tape:
    """What is traced from now on, as a function of `inputs`, which stand for the values given."""

    def __init__(self, values: Sequence[Traced]) -> None:
        self.trace = current()
        self.trace.locate()
        self.number, inputs = self.trace.native.begin_tape(_get_numbers(values))
        self.inputs = [
            self.trace.wrap(number, value._weak)
            for number, value in zip(inputs, values, strict=True)
        ]

    @contextlib.contextmanager
    def open(self) -> Iterator[None]:
        self.trace.open_tapes += 1
        try:
            yield
        finally:
            self.trace.open_tapes -= 1

    def pull_back(self, outputs: Sequence[Traced], seeds: Sequence[Traced]) -> list[Traced]:
        numbers = self.trace.native.pull_back(
            self.number, _get_numbers(outputs), _get_numbers(seeds)
        )
        return [
            self.trace.wrap(number, like._weak)
            for number, like in zip(numbers, self.inputs, strict=True)
        ]


class _Linearized:
    """One call of a function, on a tape."""

    def __init__(self, function: Callable[..., Any], primals: Sequence[Any], has_aux: bool) -> None:
        leaves, self.input_structure = flatten(tuple(primals))
        values = [lift(leaf) for leaf in leaves]
        for value in values:
            if not _is_float(value):
                raise TraceError(f"only floats have derivatives, but an argument is {value.dtype}")
        self.tape = _Tape(values)
        with self.tape.open():
            result = function(*unflatten(self.input_structure, self.tape.inputs))
        if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
            raise TraceError("with has_aux the function must return a pair")
        self.aux = (result[1],) if has_aux else ()
        leaves, self.output_structure = flatten(result[0] if has_aux else result)
        self.outputs = [lift(leaf) for leaf in leaves]
        self.result = unflatten(self.output_structure, self.outputs)

    def pull_back(self, cotangent: Any) -> Any:
        given = flatten_like(self.output_structure, cotangent, "the cotangent")
        pairs = [pair for pair in zip(given, self.outputs, strict=True) if _is_float(pair[1])]
        seeds = [_match(seed, output, "a cotangent") for seed, output in pairs]
        cotangents = self.tape.pull_back([output for _, output in pairs], seeds)
        return unflatten(self.input_structure, cotangents)

    def push_forward(self, tangent: Any) -> Any:
        """The backward pass is linear in its seeds, so its own backward pass is the Jacobian."""
        given = flatten_like(self.input_structure, tangent, "the tangents")
        tangents = [
            _match(*pair, "a tangent") for pair in zip(given, self.tape.inputs, strict=True)
        ]
        floats = list(filter(_is_float, self.outputs))
        seeds = _Tape([zeros_like(output) for output in floats])
        with seeds.open():
            cotangents = self.tape.pull_back(floats, seeds.inputs)
        results = iter(seeds.pull_back(cotangents, tangents))
        leaves = [next(results) if _is_float(each) else zeros_like(each) for each in self.outputs]
        return unflatten(self.output_structure, leaves)


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that gives the result of `function`, a float of rank 0, and its gradient.

    Args:
        argnums: The positional arguments to differentiate by. A sequence gives a tuple.
        has_aux: `function` returns a pair, whose second part is passed along beside the value.
    """

    def differentiate(*arguments: Any, **keywords: Any) -> Any:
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

        call_once = _Linearized(call, [arguments[place] for place in places], has_aux)
        value = call_once.result
        if not _is_float(value) or value.shape:
            raise TraceError(
                f"a gradient needs a function that returns one float of rank 0, not {value}: "
                "reduce it with scull.sum, or use has_aux or scull.vjp"
            )
        gradients = call_once.pull_back(1.0)
        return (
            (value, *call_once.aux) if has_aux else value,
            gradients[0] if isinstance(argnums, int) else gradients,
        )

    @functools.wraps(function, updated=())
    def run(*arguments: Any, **keywords: Any) -> Any:
        return run_traced(differentiate, *arguments, **keywords)

    return run


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """As `value_and_grad`, but gives only the gradient, or with `has_aux` that and the rest."""
    both = value_and_grad(function, argnums, has_aux)

    def differentiate(*arguments: Any, **keywords: Any) -> Any:
        value, gradients = both(*arguments, **keywords)
        return (gradients, value[1]) if has_aux else gradients

    @functools.wraps(function, updated=())
    def run(*arguments: Any, **keywords: Any) -> Any:
        return run_traced(differentiate, *arguments, **keywords)

    return run


def vjp(function: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """The result of `function`, and a function from its cotangent to a tuple of the arguments'.

    Outside `jit` that function keeps copies of the arguments, and computes the forward pass again.
    """
    if is_tracing():
        call = _Linearized(function, primals, has_aux)
        return (call.result, call.pull_back, *call.aux)
    calls = []

    def trace_both_passes(trace: Trace) -> Any:
        calls.append(call := _Linearized(function, primals, has_aux))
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
            _match(seed if _is_float(output) else None, output, "a cotangent")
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

    call = _Linearized(restricted, [arguments[place] for place in wrt], has_aux=False)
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
        call = _Linearized(function, primals, has_aux)
        return (call.result, call.push_forward(tangents), *call.aux)

    results: tuple[Any, ...] = run_traced(push, primals, tangents)
    return results


def stop_gradient(tree: Any) -> Any:
    """The same values, as constants to every derivative."""
    return tree_map(stop_gradient_of, tree) if is_tracing() else tree


class custom_vjp(Holder):
    """A function with a gradient of its own, which `defvjp` gives it.

    The arguments that `nondiff_argnums` names are passed on as they are, and come first in the
    backward function's. The rule holds at every order, as in PyTorch, whereas JAX's outer
    derivatives look inside the forward function. `jvp` transposes the backward function, which must
    then be linear in the cotangent.
    """

    def __init__(self, function: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._fixed = function, sorted(nondiff_argnums)
        self._rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def _list_held(self) -> tuple[Any, ...]:
        return self._function, self._rules

    def defvjp(self, forward: Callable[..., Any], backward: Callable[..., Any]) -> None:
        """`forward(*arguments)` gives the result and residuals. `backward(residuals, cotangent)`
        gives a tuple with a cotangent, or None, for each argument."""
        self._rules = forward, backward

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        bound = inspect.signature(self._function).bind(*arguments, **keywords)
        bound.apply_defaults()
        if bound.kwargs:
            raise TraceError("a function with its own gradient cannot have keyword-only parameters")
        return run_traced(self._trace, *bound.args)

    def _trace(self, *arguments: Any) -> Any:
        trace = current()
        # A forward rule may call its own function. Each derivative sees one level of that.
        if trace.open_rules.count(self) >= trace.open_tapes:
            return self._function(*arguments)
        if self._rules is None:
            raise TraceError("a custom_vjp function is differentiated before its defvjp is called")
        forward, backward = self._rules
        places = [place for place in range(len(arguments)) if place not in self._fixed]
        leaves, structure = flatten(tuple(arguments[place] for place in places))
        tape = _Tape(list(filter(_is_float, leaves)))
        varied = unflatten(structure, _replace_floats(leaves, tape.inputs))
        replaced = dict(zip(places, varied, strict=True))
        trace.open_rules.append(self)
        try:
            result, residuals = forward(*[replaced.get(*pair) for pair in enumerate(arguments)])
        finally:
            trace.open_rules.pop()
        outputs, output_structure = flatten(result)
        outputs = [lift(output) for output in outputs]

        def rule(numbers: list[int]) -> list[int]:
            zeros = [each if _is_float(each) else zeros_like(each) for each in outputs]
            seeds = _replace_floats(zeros, [tape.trace.wrap(number) for number in numbers])
            fixed = [arguments[place] for place in self._fixed]
            returned = backward(*fixed, residuals, unflatten(output_structure, seeds))
            given = flatten_like(structure, returned, "what the backward function returns")
            pairs = zip(given, leaves, strict=True)
            return _get_numbers(
                [_match(*pair, "a cotangent") for pair in pairs if _is_float(pair[1])]
            )

        tape.trace.rules.append(rule)
        marked = tape.trace.native.set_rule(
            tape.number, _get_numbers(list(filter(_is_float, outputs))), rule
        )
        return unflatten(
            output_structure, _replace_floats(outputs, [tape.trace.wrap(each) for each in marked])
        )


def _replace_floats(leaves: Sequence[Any], floats: Sequence[Traced]) -> list[Any]:
    remaining = iter(floats)
    return [next(remaining) if _is_float(leaf) else leaf for leaf in leaves]
