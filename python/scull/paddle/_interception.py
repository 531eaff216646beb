"""Makes Paddle's static mode mean what eager mode means, for the length of one trace.

Each patch closes a gap through which static mode would silently give other numbers. The patches
are seen by every thread, so they step aside wherever Paddle is in eager mode.
"""

import math
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

import numpy as np

import scull
from scull import _trees

from ._eager import Parameter, signatures
from ._in_place import trace_writes
from ._program import Patch

ExactScalars = dict[int, dict[str, float]]
"""For the id of an op, the Python numbers that it was given, by parameter."""

_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
_BINARY = [
    *(side + name for side in ("", "r") for name in [*_ARITHMETIC, "and", "or", "xor"]),
    *["lt", "le", "gt", "ge", "eq", "ne", "lshift", "rshift"],
]
_BITWISE = ("and", "or", "shift")
_OPERATORS = [*_BINARY, "neg", "pos", "abs", "invert", "getitem", "setitem", "bool"]
# What does not depend on a tensor's elements.
_METADATA = {
    *["__class__", "__dict__", "shape", "ndim", "size", "dim", "dtype", "type", "name", "place"],
    *["stop_gradient", "trainable", "persistable", "placements", "process_mesh", "is_dist"],
}
# Static mode has these, and they do nothing or give a fixed answer.
_NEEDS_A_TENSOR = {"is_contiguous", "stride", "get_device", "clear_gradient", "name"}


def patcher(stack: ExitStack) -> Patch:
    """Its changes last until `stack` is closed."""

    def patch(owner: Any, name: str, replacement: Any) -> None:
        if name in vars(owner):
            stack.callback(setattr, owner, name, vars(owner)[name])
        else:
            stack.callback(delattr, owner, name)
        setattr(owner, name, replacement)

    return patch


@contextmanager
def intercepted(exact: ExactScalars) -> Iterator[None]:
    """Applies the patches. `exact` receives what they observe."""
    with ExitStack() as stack:
        patch = patcher(stack)
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", ".*does not perform inplace operation")
        warnings.filterwarnings("ignore", "Tensor do not have 'place' interface")
        _take_numpy_operands(patch)
        _trace_outside_tensors(patch)
        _keep_scalars(patch, exact)
        _keep_literals(patch)
        _guard_values(patch)
        _pass_for_tensors(patch)
        _run_as_in_eager_mode(patch)
        trace_writes(patch)
        numbers = _note_numbers(patch)
        yield
    if numbers:
        raise scull.UnsupportedError("it uses a tensor as a number, which needs its value")


def _run_as_in_eager_mode(patch: Patch) -> None:
    """For the parts of Paddle that take another course in static mode."""
    import paddle

    casting, recurrent = import_module("paddle.amp.auto_cast"), import_module("paddle.nn.layer.rnn")
    guard, run_layers = casting.amp_guard, paddle._C_ops.rnn

    def auto_cast(enable: bool = True, *args: Any, **kwargs: Any) -> Any:
        # Eager mode never casts on the CPU.
        return guard(enable and paddle.in_dynamic_mode(), *args, **kwargs)

    def rnn(*args: Any) -> Any:
        if not paddle.in_dynamic_mode():
            # The layer's own tensor for its dropout masks has no memory yet.
            x, state, weights, lengths, _, *settings = args
            states = list(state) if isinstance(state, list | tuple) else [state]
            args = x, states, weights, lengths, paddle.zeros([0], "uint8"), *settings
        return run_layers(*args)

    def step(optimizer: Any) -> None:
        raise scull.UnsupportedError("it takes an optimiser's step")

    patch(casting, "amp_guard", auto_cast)
    patch(paddle._C_ops, "rnn", rnn)
    patch(recurrent, "_rnn_static_graph", recurrent._rnn_dynamic_graph)
    patch(paddle.optimizer.Optimizer, "_declarative_step", step)


def _take_numpy_operands(patch: Patch) -> None:
    """Makes a tensor of the array in `x * array`. Static mode takes it for a number."""
    import paddle

    def operand(name: str, value: Any, other: Any) -> Any:
        if not isinstance(other, np.ndarray | np.generic) or isinstance(other, float):
            return other
        own, kind = value.dtype.name.lower(), other.dtype.kind
        # Eager mode's rules for mixing other types differ from operator to operator.
        mixes = "float" in own and not name.endswith(("matmul__", "floordiv__"))
        is_same = other.dtype.name == own
        if not name.strip("_").endswith(_BITWISE) and (other.ndim or "matmul" not in name):
            if other.ndim and type(other) is np.ndarray and (is_same or (mixes and kind == "f")):
                return paddle.to_tensor(other)
            if not other.ndim and ((is_same and kind in "fi") or (mixes and kind in "fiu")):
                return other.item()
        raise scull.UnsupportedError(f"it mixes a tensor of {own} with NumPy's {other.dtype}")

    def operator(name: str, static: Callable[..., Any]) -> Callable[..., Any]:
        return lambda value, other: static(value, operand(name, value, other))

    for name in (f"__{name}__" for name in _BINARY):
        if name in vars(paddle.pir.Value):
            patch(paddle.pir.Value, name, operator(name, getattr(paddle.pir.Value, name)))
    # As for a tensor, NumPy then leaves `array * x` to x.
    patch(paddle.pir.Value, "__array_ufunc__", None)


def _trace_outside_tensors(patch: Patch) -> None:
    """Puts `w * 2` in the program when w is an eager tensor. Paddle would compute it just once."""
    import paddle

    tracing = paddle.base.dygraph.base.in_to_static_mode
    as_value = paddle.pir.core._convert_into_value
    read_eagerly = paddle.Tensor.__getattribute__

    def read(tensor: Any, name: str) -> Any:
        if name in _METADATA or not tracing():
            return read_eagerly(tensor, name)
        if name in ("grad", "data", *_NEEDS_A_TENSOR):
            raise scull.UnsupportedError(f"it reads a tensor's .{name}")
        if _is_called_by_the_function():
            _check_attribute(name)
        return getattr(as_value(tensor), name)

    def operator(name: str, eager: Callable[..., Any]) -> Callable[..., Any]:
        def apply(tensor: Any, *others: Any) -> Any:
            if not tracing():
                return eager(tensor, *others)
            return getattr(as_value(tensor), name)(*map(as_value, others))

        return apply

    def on_value(static: Callable[..., Any]) -> Callable[..., Any]:
        return lambda value, *others: static(value, *map(as_value, others))

    for name in (f"__{name}__" for name in _OPERATORS):
        if hasattr(paddle.Tensor, name):
            patch(paddle.Tensor, name, operator(name, getattr(paddle.Tensor, name)))
        if name in vars(paddle.pir.Value):
            patch(paddle.pir.Value, name, on_value(getattr(paddle.pir.Value, name)))
    patch(paddle.Tensor, "__getattribute__", read)


def _note_numbers(patch: Patch) -> list[Any]:
    """Collects the tensors that become numbers. Raising there would crash Paddle's C++."""
    import paddle

    tracing = paddle.base.dygraph.base.in_to_static_mode
    elements = paddle.Tensor.numpy
    converted = []

    def conversion(eager: Callable[[Any], Any], kind: type) -> Callable[[Any], Any]:
        def convert(tensor: Any) -> Any:
            if not tracing():
                return eager(tensor)
            converted.append(tensor)
            return kind(elements(tensor).item())

        return convert

    def unknown(value: Any) -> int:
        converted.append(value)
        return 0

    def length(value: Any) -> int:
        return int(value.shape[0]) if value.ndim and value.shape[0] >= 0 else unknown(value)

    patch(paddle.pir.Value, "__index__", unknown)
    patch(paddle.pir.Value, "__len__", length)
    for name, kind in ("__int__", int), ("__index__", int), ("__float__", float):
        patch(paddle.Tensor, name, conversion(getattr(paddle.Tensor, name), kind))
    return converted


def _keep_scalars(patch: Patch, exact: ExactScalars) -> None:
    """Records the 0.1 of `x * 0.1`, which PIR rounds to float32 whatever the type of x."""
    import paddle

    def recording(function: Callable[..., Any], parameters: list[Parameter]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if not paddle.in_dynamic_mode():
                # An eager tensor in place of a number is to be read on each call.
                args = tuple(map(paddle.pir.core._convert_into_value, args))
                for parameter, argument in zip(parameters, args, strict=False):
                    if parameter.is_scalar:
                        _check_scalar(argument)
                for argument in kwargs.values():
                    _check_scalar(argument)
            results = function(*args, **kwargs)
            first = results[0] if isinstance(results, list | tuple) and results else results
            if isinstance(first, paddle.pir.Value):
                exact[first.get_defining_op().id()] = {
                    parameter.name: number
                    for parameter, number in zip(parameters, args, strict=False)
                    if parameter.is_scalar and isinstance(number, int | float)
                }
            return results

        return call

    for name, parameters in signatures().items():
        if any(parameter.is_scalar for parameter in parameters) and hasattr(paddle._C_ops, name):
            patch(paddle._C_ops, name, recording(getattr(paddle._C_ops, name), parameters))


def _check_scalar(argument: Any) -> None:
    """Static mode crashes on anything of NumPy's that `float` refuses."""
    is_numpys = isinstance(argument, np.ndarray | np.generic)
    if is_numpys and (argument.ndim or argument.dtype.kind not in "biufc"):
        raise scull.UnsupportedError("it passes a NumPy array where Paddle takes a number")


def _keep_literals(patch: Patch) -> None:
    """Makes `to_tensor` copy, and keeps a float64 from passing through the default type."""
    import paddle

    convert = paddle.tensor.creation._to_tensor_static

    def to_tensor(data: Any, dtype: Any = None, stop_gradient: bool = True) -> Any:
        if isinstance(data, paddle.pir.Value | paddle.Tensor):
            # Static mode would give the very same tensor.
            data = data.detach().clone()
        is_double = dtype is not None and paddle.base.data_feeder.convert_dtype(dtype) == "float64"
        if is_double and all(isinstance(x, int | float) for x in _trees.flatten(data)[0]):
            data = np.array(data, np.float64)
        return convert(data, dtype, stop_gradient)

    patch(paddle.tensor.creation, "_to_tensor_static", to_tensor)


def _guard_values(patch: Patch) -> None:
    import paddle

    flag = paddle.pir.Value.stop_gradient

    def item(value: Any, *index: int) -> None:
        # Static mode would hand back the tensor itself.
        raise scull.UnsupportedError("it calls item(), which needs a tensor's value")

    def rows(value: Any) -> Iterator[Any]:
        # Static mode would never reach the end.
        if value.shape[0] < 0:
            raise scull.UnsupportedError("it loops over a tensor whose size depends on the data")
        return (value[i] for i in range(value.shape[0]))

    def set_flag(value: Any, stop: bool) -> None:
        # PIR has one flag for the whole life of a value, so only a new value may be cut off.
        source = value.get_defining_op().name() in ("pd_op.data", "builtin.parameter")
        changes = stop != value.stop_gradient and value.is_dense_tensor_type()
        if changes and not source and not value.use_empty() and paddle.is_floating_point(value):
            raise scull.UnsupportedError("it changes stop_gradient of a tensor after using it")
        flag.fset(value, stop)

    patch(paddle.pir.Value, "item", item)
    patch(paddle.pir.Value, "__iter__", rows)
    patch(paddle.pir.Value, "stop_gradient", property(flag.fget, set_flag))


def _pass_for_tensors(patch: Patch) -> None:
    """Gives the traced function the answers of a tensor. Paddle's own code must see a Value."""
    import paddle

    read_statically = paddle.pir.Value.__getattribute__
    answers = {
        "__class__": paddle.Tensor,
        "place": paddle.base.core.Place(),
        "device": paddle.device.Device("cpu"),
    }
    answers["place"].set_place(paddle.CPUPlace())

    def read(value: Any, name: str) -> Any:
        if _is_called_by_the_function():
            if name in answers:
                return answers[name]
            if name == "dtype":
                # The very object, for `x.dtype is paddle.float32`.
                return paddle.dtype.__members__[read_statically(value, name).name]
            if name in ("shape", "size") and -1 in read_statically(value, "shape"):
                raise scull.UnsupportedError("it reads a size that depends on the data")
            if name == "size":
                return math.prod(read_statically(value, "shape"))
            if name in _NEEDS_A_TENSOR:
                raise scull.UnsupportedError(f"it uses {name}, which needs a real tensor")
            _check_attribute(name)
        return read_statically(value, name)

    def refusing(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if _is_called_by_the_function() and not paddle.in_dynamic_mode():
                raise scull.UnsupportedError(f"it calls Tensor.{name}, which needs a real tensor")
            return method(*args, **kwargs)

        return call

    patch(paddle.pir.Value, "__getattribute__", read)
    # In static mode it crashes.
    patch(paddle.Tensor, "__init__", refusing("__init__", paddle.Tensor.__init__))
    for owner in (paddle.Tensor, paddle.pir.Value):
        for name in ("__str__", "__repr__", "__format__"):
            patch(owner, name, refusing(name, getattr(owner, name)))


def _check_attribute(name: str) -> None:
    """An AttributeError would not do: `hasattr` and `getattr` turn that into an answer."""
    import paddle

    if hasattr(paddle.Tensor, name) != hasattr(paddle.pir.Value, name):
        raise scull.UnsupportedError(f"it uses {name}, which tells a traced tensor from a real one")


def _is_called_by_the_function() -> bool:
    """Whether the caller's caller is followed line by line, which Paddle's own code is not."""
    return sys._getframe(2).f_trace is not None
