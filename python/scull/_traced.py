"""The stand-in for an array while a function is traced."""

# mypy: disable-error-code="override, assignment, misc"
# The operators import their ops late, since those modules need this class.

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from scull._dtypes import FLOATS, DType
from scull._errors import LEAKED, TraceError
from scull._numpy import call_function, call_ufunc
from scull._open_sizes import check_length
from scull._type_info import API_VERSION, DEVICE, check_device

if TYPE_CHECKING:
    import numpy as np

    from scull._indexing import At
    from scull._tracing import Trace

Shape = tuple[int, ...]


def _method(name: str, swapped: bool = False, module: str = "scull") -> Callable[..., Traced]:
    def method(self: Traced, /, *arguments: Any, **keywords: Any) -> Traced:
        operands = (*arguments, self) if swapped else (self, *arguments)
        result: Traced = getattr(importlib.import_module(module), name)(*operands, **keywords)
        return result

    method.__doc__ = f"See `scull.{name}`."
    return method


def _refusal(error: type[Exception], message: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise error(message)

    return refuse


_NO_VALUE = _refusal(
    TraceError,
    "a traced value is not known until the function runs, so Python cannot branch on it or convert "
    "it: use scull.where, scull.cond or scull.while_loop, or name the argument that it comes from "
    "in static_argnums. Mark such a field of a dataclass with metadata={'static': True}. To index "
    "an array from outside by it, use scull.take",
)
_NO_NUMPY = _refusal(
    TraceError,
    "NumPy cannot compute with a traced value: use the function of that name in scull, "
    "scull.stack to join several, or scull.take to index an array by it",
)

if TYPE_CHECKING:
    # Outside `jit` the same functions give NumPy's arrays, so a checker must take it for one.
    _Base = np.ndarray[Any, Any]
else:
    _Base = object


class Traced(_Base):
    """An array with a shape and a type, but no values yet. It cannot be changed in place."""

    __slots__ = ("_given", "_make", "_numbers", "_order", "_trace", "_weak", "dtype", "shape")
    shape: Shape
    dtype: DType

    def __init__(
        self,
        trace: Trace,
        shape: Shape,
        dtype: DType,
        weak: bool = False,
        *,
        number: int | None = None,
        make: Callable[[DType], Traced] | None = None,
    ) -> None:
        """`make` builds the value only once it is known which type it is wanted in."""
        self._trace, self.shape, self._weak = trace, shape, weak
        is_narrowed = weak and dtype is DType.float64 and not trace.has_f64
        self.dtype = DType.float32 if is_narrowed and make else dtype
        self._order: Shape | None = None
        # For a number among the arguments, which leaf it is and its value in this call.
        self._given: tuple[int, float] | None = None
        self._make = make
        self._numbers = {} if number is None else {dtype: number}

    def _get_number(self, dtype: DType | None = None) -> int:
        """What the compiler calls this value, once it is converted to `dtype`."""
        tracing = importlib.import_module("scull._tracing")
        if tracing.current() is not self._trace:
            raise TraceError(LEAKED)
        dtype = dtype or self.dtype
        if dtype not in self._numbers:
            if self._make and (dtype in FLOATS or dtype is self.dtype or self._is_wider(dtype)):
                value = self._make(dtype)
            else:
                value = tracing.convert(self, dtype)
            self._numbers[dtype] = value._get_number()
        return self._numbers[dtype]

    def _is_wider(self, dtype: DType) -> bool:
        return self.dtype not in FLOATS and dtype is not DType.bool

    def _convert(self, dtype: DType, weak: bool = False) -> Traced:
        return Traced(self._trace, self.shape, dtype, weak, number=self._get_number(dtype))

    @property
    def _is_lazy(self) -> bool:
        return self._make is not None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Traced:
        return self.transpose()

    @property
    def mT(self) -> Traced:
        return _method("matrix_transpose")(self)

    @property
    def real(self) -> Traced:
        return self

    @property
    def device(self) -> str:
        return DEVICE

    @property
    def at(self) -> At:
        """`x.at[key].set(values)`, `.add`, `.max` and `.min` give a changed copy."""
        at: At = importlib.import_module("scull._indexing").At(self)
        return at

    def __repr__(self) -> str:
        return f"Traced({self.dtype}{list(self.shape)})"

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"a traced value has no {name!r}: use or build it from the ops in scull.__all__"
        )

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a value of rank 0 has no length")
        check_length(self.shape[0])
        return self.shape[0]

    def __iter__(self) -> Iterator[Traced]:
        return (self[index] for index in range(len(self)))

    def reshape(self, *shape: Any) -> Traced:
        """See `scull.reshape`."""
        return _method("reshape")(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *perm: Any) -> Traced:
        """See `scull.transpose`."""
        is_sequence = len(perm) == 1 and not isinstance(perm[0], int)
        return _method("transpose")(self, perm[0] if is_sequence else perm or None)

    def __pos__(self) -> Traced:
        return self

    def to_device(self, device: object, /, *, stream: object = None) -> Traced:
        check_device(device)
        return self

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and not "2021.12" <= api_version <= API_VERSION:
            raise ValueError(f"Scull follows the Array API of {API_VERSION}, not {api_version}")
        return importlib.import_module("scull")

    def __array_ufunc__(self, ufunc: Any, how: str, *operands: Any, **keywords: Any) -> Any:
        return call_ufunc(ufunc.__name__, how, operands, keywords)

    def __array_function__(self, function: Any, _: object, arguments: Any, keywords: Any) -> Any:
        return call_function(function, arguments, keywords)

    __getitem__ = _method("index", module="scull._indexing")
    __add__, __radd__ = _method("add"), _method("add", True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", True)
    __pow__, __rpow__ = _method("power"), _method("power", True)
    __matmul__, __rmatmul__, dot = _method("matmul"), _method("matmul", True), _method("dot")
    __neg__, __abs__ = _method("negative"), _method("abs")
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __eq__ = _method("equal")
    __ne__ = _method("not_equal")
    __floordiv__, __rfloordiv__ = _method("floor_divide"), _method("floor_divide", True)
    __mod__, __rmod__ = _method("remainder"), _method("remainder", True)
    __divmod__, __rdivmod__ = _method("divmod"), _method("divmod", True)
    __lshift__, __rlshift__ = _method("left_shift"), _method("left_shift", True)
    __rshift__, __rrshift__ = _method("right_shift"), _method("right_shift", True)
    __and__ = __rand__ = _method("bitwise_and")
    __or__ = __ror__ = _method("bitwise_or")
    __xor__ = __rxor__ = _method("bitwise_xor")
    __invert__, round, prod = _method("invert"), _method("round"), _method("prod")
    astype, squeeze, clip = _method("astype"), _method("squeeze"), _method("clip")
    sum, mean, var, std = _method("sum"), _method("mean"), _method("var"), _method("std")
    max, min, any, all = _method("max"), _method("min"), _method("any"), _method("all")
    argmax, argmin, argsort = _method("argmax"), _method("argmin"), _method("argsort")
    cumsum, cumprod, take = _method("cumsum"), _method("cumprod"), _method("take")
    ravel = flatten = _method("ravel")
    copy = conj = _method("positive")
    swapaxes, repeat, diagonal = _method("swapaxes"), _method("repeat"), _method("diagonal")
    trace, searchsorted = _method("trace"), _method("searchsorted")

    if not TYPE_CHECKING:
        __bool__ = __int__ = __float__ = __complex__ = __index__ = item = tolist = _NO_VALUE
        __array__ = _NO_NUMPY
    __setitem__ = _refusal(
        TraceError,
        "a traced value cannot be changed: make a new one with x.at[i].set(values) or scull.where",
    )


class Filled(Traced):
    """An array of one number. It is made in the type that it meets, but not computed with there."""

    __slots__ = ()

    @property
    def _is_lazy(self) -> bool:
        return False
