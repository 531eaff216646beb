"""The types and the shapes of a kernel's results, for tensors whose sizes may be symbols.

A function sees only concrete sizes. So it is traced at several, and a formula is fitted to each
size of a result. That is no proof, so the op compares each real result with what it promised.
"""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sympy
import torch
from torch._functorch.pyfunctorch import temporarily_clear_interpreter_stack
from torch.fx.experimental.symbolic_shapes import guard_int
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._sympy.functions import FloorDiv

import scull
from scull._dtypes import DType
from scull._jit import _bind_captures
from scull.torch._deferred import check_closure
from scull.torch._kernels import Kernel

# Far enough to pass the usual limits, as in `x[:512]`.
_LARGE_SIZE = 4096
_NUMBERS = {torch.SymInt: 1, torch.SymFloat: 1.0, torch.SymBool: True}

# A value for each symbol.
_Point = dict[sympy.Symbol, int]


class Type(NamedTuple):
    dtype: torch.dtype
    shape: tuple[Any, ...]


def infer(kernel: Kernel, values: Sequence[Any]) -> list[Type]:
    """`values` has a `Type` for each tensor."""
    if not kernel.path:
        return _Probes(kernel, values).fit()
    *before, (kind, inputs, outputs) = kernel.path
    if kind == "backward":
        return [values[i] for i in inputs]
    types = infer(kernel.signature.follow(before), values[: -len(inputs)])
    return [types[i] for i in outputs]


def _evaluate(size: Any, point: _Point) -> int:
    return int(sympy.sympify(size).xreplace(point))


def _spell(size: Any) -> Any:
    return size.node.expr if isinstance(size, torch.SymInt) else size


class _Probes:
    """Traces of a kernel at the example's sizes, and at others."""

    def __init__(self, kernel: Kernel, values: Sequence[Any]) -> None:
        self._kernel, self._values = kernel, values
        sizes = [n for x in values if isinstance(x, Type) for n in x.shape]
        self._open = [n for n in sizes if isinstance(n, torch.SymInt) and _spell(n).free_symbols]
        if any(n.node.hint is None for n in self._open):
            raise scull.UnsupportedError(
                f"{kernel.label} cannot be in a graph with an argument whose size depends on data"
            )
        self._env: Any = None
        if self._open:
            self._env = self._open[0].node.shape_env
        symbols = sorted({s for n in self._open for s in _spell(n).free_symbols}, key=str)
        self._example = {s: int(self._env.backed_var_to_val[s]) for s in symbols}
        try:
            self._types = self._trace(self._example)
        except scull.UnsupportedError as error:
            if torch.compiler.is_exporting():
                error.add_note(f"{kernel.label} must take a module's tensors as arguments")
            raise
        self._seen = [(self._example, self._types)]

    def _trace(self, point: _Point) -> list[Type]:
        def stand_in(value: Any) -> Any:
            if not isinstance(value, Type):
                return _NUMBERS.get(type(value), value)
            shape = [_evaluate(_spell(n), point) for n in value.shape]
            return torch.empty((), dtype=value.dtype, device="cpu").expand(shape)

        # What the function closes over is real, and no part of the graph.
        with _disable_current_modes(), temporarily_clear_interpreter_stack():
            recording = self._kernel.run._record(tuple(map(stand_in, self._values)), {})
            if point is self._example:
                self._kernel.signature.state = state = _bind_captures(recording, True, False)[1]
                check_closure(self._kernel.label, state)
        return [Type(getattr(torch, DType(name).name), shape) for name, shape in recording.specs]

    def _vary(self, group: Sequence[sympy.Symbol]) -> bool:
        """Whether the function takes another value for these symbols, which are equal."""
        size, count = self._example[group[0]], len(self._seen)
        # Multiples, since a reshape may take no others.
        for other in sorted({2, size + 1, 2 * size, size * (_LARGE_SIZE // size + 1)} - {size}):
            if all(other in self._env.var_to_range[s] for s in group):
                self._try(self._example | dict.fromkeys(group, other))
        return len(self._seen) > count

    def _try(self, point: _Point) -> None:
        # Whatever the function raises for these sizes, it raises again if it is called with them.
        with contextlib.suppress(Exception):
            self._seen.append((point, self._trace(point)))

    def _wrap(self, formula: Any) -> Any:
        hint = _evaluate(formula, self._example)
        is_open = sympy.sympify(formula).free_symbols
        return self._env.create_symintnode(formula, hint=hint) if is_open else hint

    def _explore(self) -> None:
        """Guards on what was never seen to vary alone."""
        tied = defaultdict(list)
        for symbol, size in self._example.items():
            if not self._vary([symbol]):
                tied[size].append(symbol)
        for group in tied.values():
            if len(group) > 1 and self._vary(group):
                for other in group[1:]:
                    bool(self._wrap(group[0]) == self._wrap(other))
            else:
                for symbol in group:
                    guard_int(self._wrap(symbol))
        # A sum and a product differ only where several symbols move.
        if len(self._example) > 1:
            self._try({s: max(point[s] for point, _ in self._seen) for s in self._example})

    def _propose(self, samples: list[tuple[_Point, int]]) -> Iterator[Any]:
        size = samples[0][1]
        yield size
        yield from map(_spell, self._open)
        slopes = {}
        for point, other in samples:
            moved = [s for s in point if point[s] != self._example[s]]
            if other != size and len({(point[s], self._example[s]) for s in moved}) == 1:
                slopes[moved[0]] = sympy.Rational(
                    other - size, point[moved[0]] - self._example[moved[0]]
                )
        line = size + sum(slope * (s - self._example[s]) for s, slope in slopes.items())
        product = size * math.prod(s / self._example[s] for s in slopes)
        for formula in line, product:
            numerator, denominator = sympy.fraction(sympy.together(formula))
            yield FloorDiv(numerator, denominator)

    def _fit_size(self, result: int, dim: int) -> Any:
        samples = [(point, types[result].shape[dim]) for point, types in self._seen]
        for formula in self._propose(samples):
            if all(_evaluate(formula, point) == size for point, size in samples):
                return self._wrap(formula)
        return self._specialise()[result].shape[dim]

    def _specialise(self) -> list[Type]:
        for size in self._open:
            guard_int(size)
        return self._types

    def fit(self) -> list[Type]:
        self._explore()
        if len({tuple((t.dtype, len(t.shape)) for t in types) for _, types in self._seen}) > 1:
            return self._specialise()
        return [
            Type(dtype, tuple(self._fit_size(i, dim) for dim in range(len(shape))))
            for i, (dtype, shape) in enumerate(self._types)
        ]
