"""The code of a model for the sizes that it is called with. Each variant holds the weights."""

import contextlib
from collections.abc import Hashable
from typing import Any

from scull import _native
from scull._errors import ShapeError, UnsupportedError
from scull._tracing import Spec

# For each input, its elements if they decide a size or an axis.
Elements = tuple[_native.Constant | None, ...]

# Code for exact sizes is the fastest, so the first sizes get their own. Each variant prepares a
# copy of the weights, so a large model has fewer.
_MAX_EXACT = 3
_MAX_VARIANTS = 32
_MAX_PREPARED_BYTES = 1 << 30


class Variants:
    def __init__(self, model: _native.Model, weight_bytes: int) -> None:
        self._model = model
        affordable = _MAX_PREPARED_BYTES // max(weight_bytes, 1)
        self._capacity = min(max(affordable, 2), _MAX_VARIANTS)
        self._exact_left = min(self._capacity - 1, _MAX_EXACT)
        # None where the model cannot be compiled for open sizes. Each step on it is atomic.
        self._code: dict[Hashable, _native.Executable | None] = {}

    def trace(self, specs: tuple[Spec, ...], elements: Elements) -> _native.Tracer:
        tracer = _native.Tracer()
        self._model.fill(tracer, specs, elements)
        return tracer

    def call(
        self, specs: tuple[Spec, ...], elements: Elements, inputs: tuple[Any, ...]
    ) -> tuple[Any, ...]:
        if code := self._code.get((specs, elements)):
            return code(*inputs)
        if self._exact_left <= 0 and (code := self._get_open(specs, elements)):
            # The import for exact sizes says better what is wrong with them.
            with contextlib.suppress(ShapeError):
                return code(*inputs)
        code = self._keep((specs, elements), self._compile(specs, elements))
        self._exact_left -= 1
        assert code
        return code(*inputs)

    def _get_open(self, specs: tuple[Spec, ...], elements: Elements) -> _native.Executable | None:
        """For all sizes that are 0 or 1 where these are: a 1 may be stretched."""
        opened = tuple(
            (element, shape if known else tuple(size if size < 2 else -1 for size in shape))
            for (element, shape), known in zip(specs, elements, strict=True)
        )
        with contextlib.suppress(KeyError):
            return self._code[opened, elements]
        try:
            return self._keep((opened, elements), self._compile(opened, elements))
        except (ShapeError, UnsupportedError):
            return self._keep((opened, elements), None)

    def _compile(self, specs: tuple[Spec, ...], elements: Elements) -> _native.Executable:
        tracer = self.trace(specs, elements)
        return tracer.compile(_native.default_target, tracer.get_key(_native.default_target))

    def _keep(self, key: Hashable, code: _native.Executable | None) -> _native.Executable | None:
        self._code[key] = code
        for oldest in list(self._code)[: -self._capacity]:
            self._code.pop(oldest, None)
        return code
