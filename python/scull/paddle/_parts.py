"""Takes the layers and the optimisers of a function that Python has to run itself."""

import functools
import threading
import types
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ._capture import LOCK
from ._interception import patcher
from ._optimisers import UPDATES, update

_REMEMBERED_CALLS = 64


class _Current(threading.local):
    parts: "Parts | None" = None


_current = _Current()
_patches = ExitStack()
_running: list["Parts"] = []


class Parts:
    """The compiled layers of `whole`. `compile` makes one from a function that calls a layer."""

    def __init__(self, whole: object, compile: Callable[[Any], Callable[..., Any]]) -> None:
        self._whole = whole
        self._compile = compile
        self._calls = 0
        # By the id of each layer, the call that last met it.
        self._met: dict[int, tuple[weakref.ref[Any], int]] = {}
        self._compiled: dict[int, Callable[..., Any]] = {}

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Other threads see the patches too, and pass through them."""
        with LOCK:
            if not _running:
                patch = patcher(_patches)
                for replacement in _list_replacements():
                    patch(*replacement)
            _running.append(self)
            self._calls += 1
            for key, (_, call) in list(self._met.items()):
                if call + _REMEMBERED_CALLS < self._calls:
                    del self._met[key]
                    self._compiled.pop(key, None)
        outer, _current.parts = _current.parts, self
        try:
            yield
        finally:
            _current.parts = outer
            with LOCK:
                _running.remove(self)
                if not _running:
                    _patches.close()

    def choose(self, call: Callable[..., Any], layer: Any) -> Callable[..., Any]:
        """A layer of one op gains nothing, and nor does one that is made for a single call."""
        bound = types.MethodType(call, layer)
        if layer is self._whole or not layer._sub_layers:
            return bound
        with LOCK:
            reference, call_count = self._met.get(id(layer), (None, 0))
            self._met[id(layer)] = weakref.ref(layer), self._calls
            has_lasted = reference and reference() is layer and call_count < self._calls
            if has_lasted and id(layer) not in self._compiled:
                self._compiled[id(layer)] = self._compile(bound)
            return self._compiled.get(id(layer), bound)


@functools.cache
def _list_replacements() -> list[tuple[Any, str, Any]]:
    """The same functions each time, so that the guards of a trace hold."""
    import paddle

    call = paddle.nn.Layer.__call__

    @functools.wraps(call)
    def call_layer(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
        if _current.parts and paddle.in_dynamic_mode():
            return _current.parts.choose(call, layer)(*args, **kwargs)
        return call(layer, *args, **kwargs)

    def taking(name: str, kernel: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args: (_current.parts and update(name, args)) or kernel(*args)

    kernels = [(paddle._C_ops, x, taking(x, getattr(paddle._C_ops, x))) for x in UPDATES]
    return [(paddle.nn.Layer, "__call__", call_layer), *kernels]
