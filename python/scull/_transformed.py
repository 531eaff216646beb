"""What `grad`, `vmap` and their like give."""

import functools
import types
from collections.abc import Callable
from typing import Any

from scull._eager import run_traced
from scull._jit import find_own_name
from scull._state.foreign import Holder


class Transformed(Holder):
    """Calls `rule(function, arguments, keywords, *settings)` in a trace, and pickles."""

    def __init__(
        self, rule: Callable[..., Any], function: Callable[..., Any], *settings: Any
    ) -> None:
        if not callable(function):
            raise TypeError(f"expected a function, but got a {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._rule, self._function, self._settings = rule, function, settings

    def _list_held(self) -> tuple[Any, ...]:
        return (self._function,)

    def __get__(self, instance: object, _: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        return find_own_name(self) or (Transformed, (self._rule, self._function, *self._settings))

    def __repr__(self) -> str:
        return f"scull.{self._rule.__name__.lstrip('_')}({self._function!r})"

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return run_traced(self._trace_call, arguments, keywords)

    def _trace_call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return self._rule(self._function, arguments, keywords, *self._settings)
