"""Seeded graphs that nobody chose, at a size that leaves the cache.

They have the kinds of step that scull-fuzz has, but are written in terms of `op`, so that each
system uses its own ops and its own derivatives.
"""

import functools
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from workloads import Case, Function, Shape

COUNT = 200
ELEMENTS = 1 << 23
SIZES = 3, 8, 16, 31, 64, 100, 256, 768, 1000, 4096
# No derivative jumps, or rounding could put one system on the other side of the jump.
MAPS: list[Function] = [
    lambda op, x: op.tanh(x),
    lambda op, x: op.sigmoid(x),
    lambda op, x: op.gelu(x),
    lambda op, x: op.exp(-x * x),
    lambda op, x: op.log(1 + x * x),
    lambda op, x: op.sqrt(1 + x * x),
    lambda op, x: op.where(x > 0, x, x * x * 0.1 + x),
    lambda _, x: 0.5 * x + 1,
]
PAIRS: list[Function] = [
    lambda _, x, y: x + y,
    lambda _, x, y: x - 0.5 * y,
    lambda _, x, y: x * y,
    lambda _, x, y: x / (1 + y * y),
    lambda op, x, y: op.where(y > 0, x + y * y, x),
]


@dataclass(frozen=True)
class Value:
    shape: Shape
    # Takes `op`, and the results of the operands. An argument has none.
    compute: Function | None = None
    operands: tuple[int, ...] = ()


def _replace(shape: Shape, axis: int, *sizes: int) -> Shape:
    return *shape[:axis], *sizes, *shape[axis + 1 :]


def _along(axis: int, part: slice) -> tuple[slice, ...]:
    return *[slice(None)] * axis, part


class Graph:
    """A chain of steps, which also read new arguments and the values before them."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.is_differentiated = seed % 2 == 0
        self.values: list[Value] = []
        self.kept: list[int] = []
        self.names: list[str] = []
        self._add_argument(self._choose_shape())
        weights = list(STEPS.values())
        for step in self.random.choices(list(STEPS), weights, k=self.random.randint(3, 9)):
            count = len(self.values)
            step(self)
            if len(self.values) > count:
                self.names.append(step.__name__)
        # PyTorch would give a mere view for a last step that only rearranges.
        self.pair()
        self.kept.append(self._last)
        if self.is_differentiated:
            self.names.append("gradient")
            self._add_argument(self._shape)

    @property
    def _last(self) -> int:
        return len(self.values) - 1

    @property
    def _shape(self) -> Shape:
        return self.values[-1].shape

    def _choose_shape(self) -> Shape:
        while True:
            sizes = self.random.choices(SIZES, k=self.random.randint(1, 3))
            if math.prod(sizes) <= ELEMENTS // 4:
                sizes.insert(self.random.randint(0, len(sizes)), ELEMENTS // math.prod(sizes))
                return tuple(sizes)

    def _choose_axis(self) -> tuple[int, int]:
        axis = self.random.randrange(len(self._shape))
        return axis, self._shape[axis]

    def _choose_axes(self) -> Shape:
        rank = len(self._shape)
        return tuple(sorted(self.random.sample(range(rank), self.random.randint(1, rank))))

    def _add_argument(self, shape: Shape) -> int:
        self.values.append(Value(shape))
        return self._last

    def _apply(self, compute: Function, shape: Shape | None = None, *operands: int) -> int:
        self.values.append(Value(shape or self._shape, compute, operands or (self._last,)))
        return self._last

    def _reduce(self) -> int:
        axes, name = self._choose_axes(), self.random.choice(["mean", "mean", "max"])
        name = "mean" if self.is_differentiated else name
        shape = tuple(1 if axis in axes else size for axis, size in enumerate(self._shape))
        return self._apply(lambda op, x: getattr(op, name)(x, axes, True), shape)

    def _combine(self, first: int, second: int) -> None:
        self._apply(self.random.choice(PAIRS), self.values[first].shape, first, second)

    def map(self) -> None:
        self._apply(self.random.choice(MAPS))

    def pair(self) -> None:
        x, shape = self._last, self._shape
        earlier = [index for index in range(x) if self.values[index].shape == shape]
        if earlier and self.random.random() < 0.4:
            return self._combine(x, self.random.choice(earlier))
        axes = self._choose_axes() if self.random.random() < 0.5 else ()
        sizes = (1 if axis in axes else size for axis, size in enumerate(shape))
        return self._combine(x, self._add_argument(tuple(sizes)))

    def reduce(self) -> None:
        x, reduced = self._last, self._reduce()
        if self.random.random() < 0.3:
            self.kept.append(reduced)
        self._apply(lambda _, x, y: x - 0.5 * y, self.values[x].shape, x, reduced)

    def softmax(self) -> None:
        axis, size = self._choose_axis()
        self._apply(lambda op, x: op.softmax(x, axis) * size**0.5)

    def norm(self) -> None:
        axes = self._choose_axes()
        self._apply(lambda op, x: x * op.rsqrt(op.mean(x * x, axes, True) + 0.01))

    def transpose(self) -> None:
        order = self.random.sample(range(len(self._shape)), len(self._shape))
        if order != sorted(order):
            shape = tuple(self._shape[axis] for axis in order)
            self._apply(lambda op, x: op.transpose(x, order), shape)

    def reshape(self) -> None:
        (axis, size), old = self._choose_axis(), self._shape
        factors = [factor for factor in SIZES if size % factor == 0 and size >= 3 * factor]
        if factors and len(old) < 4:
            factor = self.random.choice(factors)
            shape = _replace(old, axis, size // factor, factor)
        elif axis:
            shape = *old[: axis - 1], old[axis - 1] * size, *old[axis + 1 :]
        else:
            return
        self._apply(lambda _, x: x.reshape(shape), shape)

    def slices(self) -> None:
        axis, size = self._choose_axis()
        half = size // 2
        first, second = self.random.choice(
            [
                (slice(1, None), slice(-1)),
                (slice(half), slice(size - half, None)),
                (slice(0, 2 * half, 2), slice(1, None, 2)),
            ]
        )
        shape, pair = (
            _replace(self._shape, axis, len(range(size)[first])),
            self.random.choice(PAIRS),
        )
        if size >= 6 and math.prod(shape) >= ELEMENTS // 3:
            one, other = _along(axis, first), _along(axis, second)
            self._apply(lambda op, x: pair(op, x[one], x[other]), shape)

    def flip(self) -> None:
        axis, _ = self._choose_axis()
        self._apply(lambda op, x: op.flip(x, (axis,)))

    def join(self) -> None:
        x, (axis, size), shape = self._last, self._choose_axis(), self._shape
        added = self.random.randint(1, max(size // 2, 1))
        if math.prod(shape) < 1.3 * ELEMENTS:
            parts = self.random.sample([x, self._add_argument(_replace(shape, axis, added))], 2)
            joined = _replace(shape, axis, size + added)
            self._apply(lambda op, *xs: op.concatenate(xs, axis), joined, *parts)

    def pad(self) -> None:
        axis, size = self._choose_axis()
        widths = [(0, 0)] * len(self._shape)
        widths[axis] = self.random.randint(0, 2), self.random.randint(1, 2)
        shape = _replace(self._shape, axis, size + sum(widths[axis]))
        self._apply(lambda op, x: op.pad(x, widths), shape)

    def gather(self) -> None:
        size = self._shape[0]
        self._apply(lambda op, x: x[op.arange(size) * 7 % size])

    def cumsum(self) -> None:
        axis, size = self._choose_axis()
        if size <= SIZES[-1]:
            self._apply(lambda op, x: op.cumsum(x, axis) * size**-0.5)

    def product(self) -> None:
        x, shape = self._last, self._shape
        if (size := shape[-1]) <= 100:
            weight = self._add_argument((size, size))
            self._apply(lambda _, x, w: x @ w * size**-0.5, shape, x, weight)

    def list_shapes(self) -> tuple[Shape, ...]:
        return tuple(value.shape for value in self.values if not value.compute)

    def run(self, op: Any, *arguments: Any) -> Any:
        def compute(*arguments: Any) -> list[Any]:
            results: list[Any] = []
            unused = iter(arguments)
            for value in self.values:
                operands = (results[index] for index in value.operands)
                results.append(value.compute(op, *operands) if value.compute else next(unused))
            return results

        def loss(*learnt: Any) -> Any:
            *_, result, weights = compute(*learnt, arguments[-1])
            return op.sum(result * weights)

        if self.is_differentiated:
            return op.value_and_grad(loss, *arguments[:-1])
        results = compute(*arguments)
        return tuple(results[index] for index in self.kept)


# How often each is drawn.
STEPS: dict[Callable[[Graph], None], int] = {
    Graph.map: 5,
    Graph.pair: 5,
    Graph.reduce: 3,
    Graph.softmax: 1,
    Graph.norm: 1,
    Graph.transpose: 2,
    Graph.reshape: 2,
    Graph.slices: 2,
    Graph.flip: 1,
    Graph.join: 1,
    Graph.pad: 1,
    Graph.gather: 1,
    Graph.cumsum: 1,
    Graph.product: 1,
}


def run_graph(seed: int, op: Any, *arguments: Any) -> Any:
    return _get_graph(seed).run(op, *arguments)


_get_graph = functools.cache(Graph)


def list_cases() -> Iterator[Case]:
    for seed in range(COUNT):
        graph = Graph(seed)
        shapes = graph.list_shapes()
        name = f"#{seed} {'x'.join(map(str, shapes[0]))} {' '.join(graph.names)}"
        yield Case("random graphs", name, functools.partial(run_graph, seed), shapes)
