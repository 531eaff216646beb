"""The code of a model for the sizes that it is called with. Each variant holds the weights."""

import contextlib
import os
import threading
from collections.abc import Hashable
from typing import Any

from scull import _native
from scull._errors import ShapeError, UnsupportedError
from scull._tracing import Spec

# For each input, its elements if they decide a size or an axis.
Elements = tuple[_native.Constant | None, ...]
Specs = tuple[Spec, ...]

# Code for exact sizes is the fastest, so the first sizes get their own.
_FIRST_SIZES = 3
_MAX_VARIANTS = 32
# Each variant prepares a copy of the weights, so a larger model has fewer.
_MAX_SMALL_BYTES = 512 << 20

# Threads that meet the same new sizes must not each compile for them.
_compiling = threading.RLock()


def _forget_other_threads() -> None:
    global _compiling
    _compiling = threading.RLock()


os.register_at_fork(after_in_child=_forget_other_threads)


class Variants:
    def __init__(self, model: _native.Model, weight_bytes: int) -> None:
        self._model, self._is_large = model, weight_bytes > _MAX_SMALL_BYTES
        self._exact_left = 1 if self._is_large else _FIRST_SIZES
        self._max_exact = min(4 * _MAX_SMALL_BYTES // max(weight_bytes, 1), _MAX_VARIANTS) or 1
        self._exact: dict[Hashable, _native.Executable] = {}
        # None where the model cannot be compiled for those open sizes.
        self._open: dict[Hashable, _native.Executable | None] = {}

    def trace(self, specs: Specs, elements: Elements) -> _native.Tracer:
        tracer = _native.Tracer()
        self._model.fill(tracer, specs, elements)
        return tracer

    def call(self, specs: Specs, elements: Elements, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        if code := self._exact.get((specs, elements)):
            return code(*inputs)
        if self._exact_left <= 0:
            # Only a size that is known to be 1 is stretched, and such code is faster too.
            for least_open in (1, 2) if self._is_large else (2,):
                if code := self._get_open(specs, elements, least_open):
                    # The import for exact sizes says better what is wrong with them.
                    with contextlib.suppress(ShapeError):
                        return code(*inputs)
        return self._get_exact(specs, elements)(*inputs)

    def _get_exact(self, specs: Specs, elements: Elements) -> _native.Executable:
        with _compiling:
            if (specs, elements) not in self._exact:
                self._exact[specs, elements] = self._compile(specs, elements)
                self._exact_left -= 1
                _drop_oldest(self._exact, self._max_exact)
            return self._exact[specs, elements]

    def _get_open(
        self, specs: Specs, elements: Elements, least_open: int
    ) -> _native.Executable | None:
        opened = tuple(
            (element, shape if known else tuple(n if n < least_open else -1 for n in shape))
            for (element, shape), known in zip(specs, elements, strict=True)
        )
        with contextlib.suppress(KeyError):
            return self._open[opened, elements]
        with _compiling:
            if (opened, elements) not in self._open:
                try:
                    self._open[opened, elements] = self._compile(opened, elements)
                except (ShapeError, UnsupportedError):
                    self._open[opened, elements] = None
                _drop_oldest(self._open, _MAX_VARIANTS)
            return self._open[opened, elements]

    def _compile(self, specs: Specs, elements: Elements) -> _native.Executable:
        tracer = self.trace(specs, elements)
        return tracer.compile(_native.default_target, tracer.get_key(_native.default_target))


def _drop_oldest(variants: dict[Hashable, Any], most: int) -> None:
    if len(variants) > most:
        del variants[next(iter(variants))]
