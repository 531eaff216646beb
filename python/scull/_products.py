"""Sums of products, with NumPy's meaning. Each becomes contractions, and no operand is copied."""

import functools
import itertools
import math
import operator
import string
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from scull._dtypes import DType
from scull._eager import operation
from scull._elementwise import Array, apply, unify
from scull._errors import ShapeError
from scull._rearranging import diagonal, moveaxis
from scull._shapes import to_ints, wrap_axes
from scull._traced import Traced
from scull._tracing import lift

# A letter of the subscripts, or a dimension that `...` stands for, counted from the end.
Label = str | int


def unify_factors(*operands: Array) -> list[Traced]:
    """As `unify`. Signed bytes with unsigned ones are summed in int32, as each kind is alone."""
    values = [lift(operand) for operand in operands]
    if {value.dtype for value in values} - {DType.bool} == {DType.int8, DType.uint8}:
        return [value._convert(DType.int32) for value in values]
    return unify(*values)


def _multiply(build: Callable[..., Traced], *operands: Array) -> Traced:
    """A product of masks says whether any of its terms is set."""
    values = unify_factors(*operands)
    if values[0].dtype is not DType.bool:
        return build(*values)
    return build(*(value._convert(DType.int64) for value in values)) != 0


@operation
def matmul(x: Array, y: Array) -> Traced:
    """The matrix product `x @ y`. Leading dimensions broadcast, and either may be a vector."""
    return _multiply(lambda x, y: apply("matmul", x, y), x, y)


@operation
def tensordot(x: Array, y: Array, axes: int | Sequence[Any] = 2) -> Traced:
    """Sums over the last `axes` dimensions of x and the first of y, or over two lists of axes."""
    x, y = lift(x), lift(y)
    if isinstance(axes, Sequence):
        if len(axes) != 2:
            raise ShapeError(f"axes must be a number, or the axes of x and of y, but is {axes}")
        left, right = map(to_ints, axes)
    elif (count := operator.index(axes)) < 0:
        raise ShapeError(f"the number of axes must not be negative, but is {count}")
    else:
        left, right = tuple(range(-count, 0)), tuple(range(count))
    summed = {"lhs_summed": wrap_axes(left, x.ndim), "rhs_summed": wrap_axes(right, y.ndim)}
    return _multiply(lambda x, y: apply("contract", x, y, **summed), x, y)


@operation
def dot(x: Array, y: Array) -> Traced:
    """Sums over the last dimension of x, and the second to last of y or its only one."""
    x, y = lift(x), lift(y)
    product: Traced = tensordot(x, y, (-1, -min(y.ndim, 2)) if x.ndim and y.ndim else 0)
    return product


@operation
def outer(x: Array, y: Array) -> Traced:
    """The matrix of each element of x times each of y."""
    return lift(x).reshape(-1, 1) * lift(y).reshape(-1)


@operation
def vecdot(x: Array, y: Array, *, axis: int = -1) -> Traced:
    """The dot products of the vectors along `axis`. The other dimensions broadcast."""
    x, y = moveaxis(x, axis, -1), moveaxis(y, axis, -1)
    if x.shape[-1] != y.shape[-1]:
        raise ShapeError(f"vectors of {x.shape[-1]} and {y.shape[-1]} elements have no product")
    return einsum("...i,...i->...", x, y)


@operation
def trace(x: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Traced:
    """The sum of `diagonal`."""
    return diagonal(x, offset, axis1, axis2).sum(-1)


class _Factor(NamedTuple):
    value: Traced
    labels: list[Label]

    def find(self, labels: Sequence[Label]) -> list[int]:
        return [self.labels.index(label) for label in labels]

    def arrange(self, labels: Sequence[Label]) -> Traced:
        return self.value if self.labels == labels else self.value.transpose(self.find(labels))


def _parse_term(term: str, spread: Callable[[int], int]) -> list[Label]:
    """`spread` gives the number of dimensions that `...` stands for, from that of the letters."""
    before, dots, after = term.partition("...")
    for character in before + after:
        if character not in string.ascii_letters:
            raise ShapeError(f"einsum: {term!r} must be letters, with at most one '...'")
    count = spread(len(before + after)) if dots else 0
    return [*before, *range(-count, 0), *after]


def _parse(subscripts: str, values: Sequence[Traced]) -> tuple[list[_Factor], list[Label]]:
    """The operands with their labels, and the labels of the result."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(values):
        raise ShapeError(
            f"einsum: {subscripts!r} names {len(terms)} operands, but there are {len(values)}"
        )
    factors = []
    for term, value in zip(terms, values, strict=True):
        labels = _parse_term(term, functools.partial(operator.sub, value.ndim))
        if len(labels) != value.ndim:
            raise ShapeError(f"einsum: {term!r} does not fit an operand of shape {value.shape}")
        factors.append(_Factor(value, labels))
    counts = Counter(label for factor in factors for label in factor.labels)
    unnamed = sum(isinstance(label, int) for label in counts)
    if not arrow:
        once = (label for label, count in counts.items() if isinstance(label, str) and count == 1)
        output = "..." + "".join(sorted(once))
    if unnamed and "..." not in output:
        raise ShapeError(f"einsum: the result {output!r} needs a '...', as the operands have one")
    labels = _parse_term(output, lambda _: unnamed)
    for label in labels:
        if label not in counts:
            raise ShapeError(f"einsum: the result has {label!r}, which no operand has")
        if labels.count(label) > 1:
            raise ShapeError(f"einsum: the result has {label!r} twice")
    return factors, labels


def _take_diagonals(factor: _Factor) -> _Factor:
    value, labels = factor
    for first, second in itertools.combinations(range(len(labels)), 2):
        if labels[first] != labels[second]:
            continue
        size, other = value.shape[first], value.shape[second]
        if size != other:
            raise ShapeError(
                f"einsum: {labels[first]!r} has sizes {size} and {other} in an operand"
            )
        rest = [dim for dim in range(len(labels)) if dim not in (first, second)]
        along = diagonal(value, 0, first, second)
        return _take_diagonals(_Factor(along, [labels[dim] for dim in (*rest, first)]))
    return factor


def _find_sizes(factors: Sequence[_Factor]) -> dict[Label, int]:
    sizes: dict[Label, int] = {}
    for value, labels in factors:
        for label, size in zip(labels, value.shape, strict=True):
            known = sizes.get(label, 1)
            if size != known and 1 not in (size, known):
                name = label if isinstance(label, str) else "..."
                raise ShapeError(
                    f"einsum: {name!r} has sizes {known} and {size}, which must be equal or 1"
                )
            sizes[label] = size if known == 1 else known
    return sizes


def _drop_stretched(factor: _Factor, sizes: dict[Label, int]) -> _Factor:
    pairs = zip(factor.labels, factor.value.shape, strict=True)
    labels = [label for label, size in pairs if size == sizes[label]]
    return _Factor(factor.value.reshape([sizes[label] for label in labels]), labels)


def _sum_unneeded(factor: _Factor, needed: set[Label]) -> _Factor:
    axes = [dim for dim, label in enumerate(factor.labels) if label not in needed]
    if not axes:
        return factor
    kept = [label for label in factor.labels if label in needed]
    value = factor.value
    if value.dtype in (DType.int8, DType.uint8):
        value = value._convert(DType.int32)
    return _Factor(apply("reduce_sum", value, axes=axes), kept)


def _contract(left: _Factor, right: _Factor, needed: set[Label]) -> _Factor:
    shared = [label for label in left.labels if label in right.labels]
    batch = [label for label in shared if label in needed]
    summed = [label for label in shared if label not in needed]
    value = apply(
        "contract",
        *unify(left.value, right.value),
        lhs_batch=left.find(batch),
        rhs_batch=right.find(batch),
        lhs_summed=left.find(summed),
        rhs_summed=right.find(summed),
    )
    free = [label for label in left.labels + right.labels if label not in shared]
    return _Factor(value, batch + free)


def _einsum(subscripts: str, *values: Traced) -> Traced:
    factors, output = _parse(subscripts, values)
    factors = [_take_diagonals(factor) for factor in factors]
    sizes = _find_sizes(factors)
    factors = [_drop_stretched(factor, sizes) for factor in factors]

    def find_needed(*taken: int) -> set[Label]:
        others = (factor.labels for at, factor in enumerate(factors) if at not in taken)
        return set(output).union(*others)

    def estimate(pair: tuple[int, int]) -> tuple[bool, int]:
        """Pairs that share a label come first, and of those the one with the fewest products."""
        left, right = (set(factors[at].labels) for at in pair)
        return not left & right, math.prod(sizes[label] for label in left | right)

    factors = [_sum_unneeded(factor, find_needed(at)) for at, factor in enumerate(factors)]
    while len(factors) > 1:
        first, second = min(itertools.combinations(range(len(factors)), 2), key=estimate)
        factors[first] = _contract(factors[first], factors[second], find_needed(first, second))
        del factors[second]
    return factors[0].arrange(output)


@operation
def _traced_einsum(subscripts: str, operands: list[Array]) -> Traced:
    return _multiply(functools.partial(_einsum, subscripts), *operands)


def _spell(sublist: Sequence[Any]) -> str:
    """NumPy's other form has numbers for letters, which sort alike."""
    letters = sorted(string.ascii_letters)
    for item in sublist:
        if item is not ... and not 0 <= operator.index(item) < len(letters):
            raise ShapeError(f"einsum: a subscript must be from 0 to 51, but is {item}")
    return "".join("..." if item is ... else letters[item] for item in sublist)


def einsum(subscripts: Any, /, *operands: Array, optimize: object = True) -> Traced:
    """A sum of products in Einstein's notation, such as `einsum("bij,bkj->bik", x, y)`.

    It takes all that NumPy's does. Operands are multiplied two at a time, the cheapest pair first,
    so `optimize` changes nothing.
    """
    if not isinstance(subscripts, str):
        given = (subscripts, *operands)
        operands = given[0 : len(given) // 2 * 2 : 2]
        subscripts = ",".join(map(_spell, given[1::2]))
        subscripts += f"->{_spell(given[-1])}" if len(given) % 2 and operands else ""
    if not operands:
        raise ShapeError("einsum: there must be at least one operand")
    return _traced_einsum(subscripts, list(operands))
