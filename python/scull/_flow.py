"""Loops and branches that stay such in the compiled code, as in JAX."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from scull._dtypes import FLOATS, INTEGERS
from scull._eager import run_traced
from scull._elementwise import Array, as_mask, unify
from scull._errors import ShapeError, TraceError
from scull._jit import lift_result
from scull._traced import Traced
from scull._tracing import Body, check_int64, current, get_numbers, lift, lift_arrays
from scull._transformed import Transformed
from scull._tree_pairs import flatten_like
from scull._trees import flatten, list_paths, unflatten

C = TypeVar("C")
R = TypeVar("R")


def _match_leaves(
    first: Sequence[Traced], structure: Any, tree: Any, what: str, other: str
) -> list[list[Traced]]:
    """Each of `first` and its leaf of `tree`, in one type. Only a number changes its own."""
    pairs = []
    given = flatten_like(structure, tree, what)
    for path, one, leaf in zip(list_paths(structure), first, given, strict=True):
        two = None if leaf is None else lift_result(leaf)
        if two is not None and one.shape == two.shape:
            pairs.append(unify(one, two))
            if all(x._weak or x.dtype is pairs[-1][0].dtype for x in (one, two)):
                continue
        place = f" at {'.'.join(map(str, path))}" if path else ""
        raise ShapeError(
            f"{what} has {two}{place}, but {other} has {one}: make them alike with .astype or "
            "scull.broadcast_to"
        )
    return pairs


class _Step:
    """The body of a loop. It is traced again while a number that it carries meets a wider type."""

    def __init__(
        self, run: Callable[[Any, list[Traced]], tuple[Any, Any]], init: Any, xs: list[Traced]
    ) -> None:
        """`run` gives the next carry and anything else, from a carry and a row of each of `xs`."""
        leaves, self.structure = flatten(init)
        self.inits = [lift(leaf) for leaf in leaves]
        while True:
            self.numbers = get_numbers([*self.inits, *xs])
            self.body = Body(self.inits, xs)
            carried, rows = self.body.arguments[: len(leaves)], self.body.arguments[len(leaves) :]
            carry, self.rest = run(unflatten(self.structure, carried), rows)
            pairs = _match_leaves(carried, self.structure, carry, "the next carry", "the first")
            self.next = [value for _, value in pairs]
            kinds = [(x.dtype, x._weak) for x in self.next]
            if kinds == [(x.dtype, x._weak) for x in self.inits]:
                return
            self.inits = [x._convert(*kind) for x, kind in zip(self.inits, kinds, strict=True)]


def _count_steps(xs: list[Traced], length: int | None) -> int:
    if any(x.ndim == 0 for x in xs):
        raise ShapeError("scan reads a row of each of xs in each step, so none may have rank 0")
    counts = [x.shape[0] for x in xs] + ([] if length is None else [check_int64(length)])
    if not counts:
        raise TraceError("scan needs xs or a length")
    if len(set(counts)) > 1 or counts[0] < 0:
        raise ShapeError(f"scan needs one number of steps, but its xs and length give {counts}")
    return counts[0]


def _scan(
    function: Callable[..., Any], init: Any, xs: Any, length: int | None, reverse: bool
) -> tuple[Any, Any]:
    leaves, row_structure = flatten(xs)
    inputs = [lift(leaf) for leaf in leaves]
    current().note_static(length)
    steps = _count_steps(inputs, length)

    def run(carry: Any, rows: list[Traced]) -> tuple[Any, Any]:
        given = function(carry, unflatten(row_structure, rows))
        if not isinstance(given, tuple | list) or len(given) != 2:
            raise TraceError("the function of a scan must return a pair: the carry, and y or None")
        return given[0], given[1]

    step = _Step(run, init, inputs)
    ys, structure = flatten(step.rest)
    outputs, count = [*step.next, *map(lift_result, ys)], len(step.next)
    numbers = step.body.trace.native.add_loop(
        step.body.end(outputs), steps, step.numbers[:count], step.numbers[count:], bool(reverse)
    )
    results = step.body.wrap(numbers, outputs)
    return unflatten(step.structure, results[:count]), unflatten(structure, results[count:])


def scan(
    f: Callable[[Any, Any], tuple[C, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[C, Any]:
    """Runs `carry, y = f(carry, x)` for each row x of `xs`, and gives the carry and the stacked y.

    All are trees, and the carry keeps its shapes and types. Without `xs`, x is None and `length` is
    the number of steps. With `reverse` the last row comes first. A gradient keeps the carry of each
    step, and computes the rest again.
    """
    return run_traced(lambda first, rows: _scan(f, first, rows, length, reverse), init, xs)


def _as_condition(value: Array, what: str) -> Traced:
    condition = lift(value)
    if condition.shape or condition.dtype in FLOATS:
        raise ShapeError(
            f"{what} must be one bool, but is {condition}: use scull.any or scull.all, or choose "
            "each element with scull.where"
        )
    return as_mask(condition)


def _while_loop(goes_on: Callable[[Any], Any], advance: Callable[[Any], Any], init: Any) -> Any:
    step = _Step(lambda carry, _: ((carry[0], advance(carry[1])), None), (False, init), [])

    def add_mask(carried: list[Traced]) -> list[Traced]:
        _, carry = unflatten(step.structure, carried)
        return [_as_condition(goes_on(carry), "the condition of a loop"), *carried[1:]]

    outputs, inits = add_mask(step.next), get_numbers(add_mask(step.inits))
    numbers = step.body.trace.native.add_while(step.body.end(outputs), inits)
    return unflatten(step.structure, step.body.wrap(numbers, outputs))[1]


def while_loop(cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], C], init_val: Any) -> C:
    """Runs `value = body_fun(value)` while `cond_fun(value)` holds. It has no derivative."""
    result: C = run_traced(lambda init: _while_loop(cond_fun, body_fun, init), init_val)
    return result


def fori_loop(lower: Array, upper: Array, body_fun: Callable[[Any, Any], C], init_val: Any) -> C:
    """Runs `value = body_fun(i, value)` for each i from `lower` up to `upper`.

    With bounds that are Python's ints it is a `scan`, and else a `while_loop`.
    """

    def advance(carry: tuple[Traced, Any]) -> tuple[Traced, Any]:
        return carry[0] + 1, body_fun(*carry)

    def run(init: Any) -> Any:
        if all(isinstance(bound, int | np.integer) for bound in (lower, upper)):
            current().note_static((lower, upper))
            start, stop = (x if isinstance(x, int) else operator.index(x) for x in (lower, upper))
            (_, value), _ = _scan(
                lambda carry, _: (advance(carry), None),
                (start, init),
                None,
                max(stop - start, 0),
                False,
            )
            return value
        first, last = unify(lower, upper)
        if first.dtype not in INTEGERS or first.shape or last.shape:
            raise ShapeError(f"the bounds of fori_loop must be integers, not {first} and {last}")
        return _while_loop(lambda carry: carry[0] < last, advance, (first, init))[1]

    result: C = run_traced(run, init_val)
    return result


def cond(pred: Array, true_fun: Callable[..., R], false_fun: Callable[..., R], *operands: Any) -> R:
    """`true_fun(*operands)` if `pred` holds, and else `false_fun(*operands)`.

    Both are traced and must give alike trees, but only one runs. Under `vmap` both may run.
    """

    def run(condition: Array, given: tuple[Any, ...]) -> Any:
        mask = _as_condition(condition, "the condition of cond")._get_number()
        given, body = lift_arrays(given), Body()
        leaves, structure = flatten(true_fun(*given))
        first = [lift_result(leaf) for leaf in leaves]
        pairs = _match_leaves(first, structure, false_fun(*given), "false_fun", "true_fun")
        taken, other = ([pair[side] for pair in pairs] for side in (0, 1))
        numbers = body.trace.native.add_if(mask, body.end(taken), body.end(other))
        return unflatten(structure, body.wrap(numbers, taken))

    result: R = run_traced(run, pred, operands)
    return result


def _checkpoint(
    function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    arguments, keywords = lift_arrays((arguments, keywords))
    if not current().open_tapes:
        return function(*arguments, **keywords)
    # The backward pass of a loop computes its step again.
    body = Body()
    leaves, structure = flatten(function(*arguments, **keywords))
    outputs = [leaf for leaf in leaves if isinstance(leaf, Traced)]
    numbers = body.trace.native.add_loop(body.end(outputs), 1, [], [], False)
    rows = iter(body.wrap(numbers, outputs))
    return unflatten(
        structure, [next(rows).reshape(x.shape) if isinstance(x, Traced) else x for x in leaves]
    )


def checkpoint(function: Callable[..., R]) -> Callable[..., R]:
    """`function`, of which a gradient keeps only the arguments, and computes the rest again."""
    return Transformed(_checkpoint, function)
