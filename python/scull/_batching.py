"""`vmap`, and the Jacobians that are made with it. The compiler does the batching."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from scull._autodiff import Linearized, is_float, linearize
from scull._creation import eye
from scull._errors import ShapeError, TraceError
from scull._jit import lift_result
from scull._rearranging import moveaxis
from scull._shapes import broadcast_to
from scull._traced import Traced
from scull._tracing import Body, get_numbers, lift, lift_arrays
from scull._transformed import Transformed
from scull._tree_pairs import spread_over
from scull._trees import flatten, list_paths, unflatten

R = TypeVar("R")


def _put_batches_first(
    leaves: list[Any], axes: list[Any], structure: Any, size: int | None
) -> tuple[dict[int, Traced], int]:
    """The leaves that are mapped, by their numbers, and how many examples they have."""
    batches: dict[int, Traced] = {}
    sizes = {} if size is None else {operator.index(size): "axis_size"}
    for number, (axis, (_, *path)) in enumerate(zip(axes, list_paths(structure), strict=True)):
        if axis is None:
            continue
        value, name = lift(leaves[number]), f"argument {'.'.join(map(str, path))}"
        if not -value.ndim <= axis < value.ndim:
            raise ShapeError(
                f"vmap: {name} has the shape {value.shape}, and so no axis {axis}: give None in "
                "in_axes for what all examples share"
            )
        batches[number] = moveaxis(value, axis, 0)
        sizes.setdefault(value.shape[axis], name)
    if not sizes:
        raise TraceError("vmap maps no argument: give one an axis in in_axes, or give axis_size")
    if len(sizes) > 1 or min(sizes) < 0:
        found = ", ".join(f"{count} for {name}" for count, name in sizes.items())
        raise ShapeError(f"vmap needs one number of examples, but has {found}")
    return batches, next(iter(sizes))


def _vmap(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
    in_axes: Any = 0,
    out_axes: Any = 0,
    axis_size: int | None = None,
) -> Any:
    leaves, structure = flatten(lift_arrays((arguments, keywords)))
    axes = spread_over(structure[0], in_axes, "in_axes") + spread_over(structure[1], 0, "")
    batches, size = _put_batches_first(leaves, axes, structure, axis_size)
    numbers = get_numbers(list(batches.values()))
    body = Body(rows_of=list(batches.values()))
    examples = dict(zip(batches, body.arguments, strict=True))
    positional, named = unflatten(structure, [examples.get(*pair) for pair in enumerate(leaves)])
    outputs, structure = flatten(function(*positional, **named))
    outputs = [lift_result(output) for output in outputs]
    results = body.wrap(body.trace.native.add_batched(body.end(outputs), size, numbers), outputs)

    def place(result: Traced, output: Traced, axis: int | None) -> Traced:
        if axis is not None:
            return moveaxis(broadcast_to(result, (size, *output.shape)), 0, axis)
        if result.ndim > output.ndim:
            raise TraceError("out_axes has None for a result that differs between the examples")
        return result

    axes = spread_over(structure, out_axes, "out_axes")
    return unflatten(structure, list(map(place, results, outputs, axes)))


def vmap(
    function: Callable[..., R], in_axes: Any = 0, out_axes: Any = 0, axis_size: int | None = None
) -> Callable[..., R]:
    """`function` of one example, as a function of a batch of them. It is traced once.

    Args:
        in_axes: The axis along which the positional arguments have their examples, or None for
            what all share. A tuple has one for each argument, and may go on into its tree. Keyword
            arguments have theirs along axis 0.
        out_axes: The same for the results.
        axis_size: The number of examples, if no argument tells it.
    """
    return Transformed(_vmap, function, in_axes, out_axes, axis_size)


def _map_over_basis(apply: Callable[[Traced], list[Traced]], like: Traced) -> list[Traced]:
    """What a linear function gives for each unit vector, along the dimensions of `like`."""
    basis = eye(like.size, dtype=like.dtype).reshape((like.size, *like.shape))
    return [each.reshape(like.shape + each.shape[1:]) for each in _vmap(apply, (basis,), {})]


def _find_rows(call: Linearized, output: Traced) -> list[Traced]:
    return _map_over_basis(lambda seed: call.tape.pull_back([output], [seed]), output)


def _find_columns(call: Linearized, number: int) -> list[Traced]:
    varied = call.tape.inputs[number]

    def push(tangent: Traced) -> list[Traced]:
        return call.push_leaves({number: tangent})

    own = range(varied.ndim)
    columns = _map_over_basis(push, varied)
    return [moveaxis(each, own, [axis - varied.ndim for axis in own]) for each in columns]


def _jacobian(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
    argnums: int | Sequence[int],
    has_aux: bool,
    is_forward: bool,
) -> Any:
    call = linearize(function, arguments, keywords, argnums, has_aux, is_forward)
    if not all(map(is_float, call.outputs)):
        raise TraceError("a Jacobian needs results that are floats: pass others with has_aux")
    if is_forward:
        columns = [_find_columns(call, number) for number in range(len(call.tape.inputs))]
        rows = [[column[at] for column in columns] for at in range(len(call.outputs))]
    else:
        rows = [_find_rows(call, output) for output in call.outputs]
    structure = call.input_structure[0] if isinstance(argnums, int) else call.input_structure
    blocks = unflatten(call.output_structure, [unflatten(structure, row) for row in rows])
    return (blocks, *call.aux) if has_aux else blocks


def jacobian(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that gives the slope of each element of each result in each of each argument.

    That is a tree like the results, of trees like the arguments. A block has the dimensions of its
    result, and then those of its argument. It takes a backward pass for each element of a result.
    """
    return Transformed(_jacobian, function, argnums, has_aux, False)


def jacfwd(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """As `jacobian`, with a forward pass for each element of an argument."""
    return Transformed(_jacobian, function, argnums, has_aux, True)


def hessian(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """The Jacobian of the Jacobian."""
    return jacfwd(jacobian(function, argnums, has_aux), argnums, has_aux)
