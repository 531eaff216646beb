"""A compiled Layer: a twin of the plain one that differs only in how it is called."""

import contextlib
import copy
import functools
from typing import Any

from ._compile import Compiled


class _OwnReportFirst:
    """`Compiled.report`, unless the Layer has a method, a sublayer or a parameter of that name."""

    def __get__(self, twin: Any, owner: Any) -> Any:
        with contextlib.suppress(AttributeError):
            return super(CompiledLayer, owner if twin is None else twin).report  # type: ignore[misc]
        if twin is None:
            return Compiled.report
        with contextlib.suppress(AttributeError):
            return twin.__wrapped__.report
        return functools.partial(Compiled.report, twin._scull_compiled)


class CompiledLayer:
    """The first base of a compiled Layer's class. The second is the plain Layer's class.

    The two objects have one `__dict__`, so a change to either is a change to both.
    """

    __slots__ = ()
    _scull_compiled: Compiled
    report = _OwnReportFirst()

    def __init_subclass__(cls) -> None:
        """The plain class's own hook may register its subclasses, or want arguments."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        # A slice of a Sequential is made as `self.__class__(...)`.
        return compile_layer(cls.__bases__[1](*args, **kwargs))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._scull_compiled(*args, **kwargs)

    @property
    def __wrapped__(self) -> Any:
        return self._scull_compiled.__wrapped__

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return compile_layer, (self.__wrapped__,)

    def __copy__(self) -> Any:
        return compile_layer(copy.copy(self.__wrapped__))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        plain = copy.deepcopy(self.__wrapped__, memo)
        # A layer that refers back to this one has copied it already.
        return memo[id(self)] if id(self) in memo else compile_layer(plain)


def compile_layer(layer: Any) -> Any:
    """The compiled twin of `layer`."""
    if isinstance(layer, CompiledLayer):
        return layer
    plain: Any = type(layer)
    members = {"__slots__": ("_scull_compiled",), "__module__": __name__}
    twin = object.__new__(type(plain)(plain.__name__, (CompiledLayer, plain), members))
    object.__setattr__(twin, "__dict__", vars(layer))
    object.__setattr__(twin, "_scull_compiled", Compiled(layer))
    return twin
