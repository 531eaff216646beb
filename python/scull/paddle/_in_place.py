"""Makes `x.add_(y)` change x during a trace. Static mode would leave x as it was."""

import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from typing import Any

import scull

from ._program import VIEWS, Patch, dtype_name


def trace_writes(patch: Patch) -> None:
    import paddle

    def in_place(compute: Callable[..., Any]) -> Callable[..., Any]:
        def call(x: Any, *args: Any, **kwargs: Any) -> Any:
            _overwrite(paddle.pir.core._convert_into_value(x), compute(x, *args, **kwargs))
            return x

        return call

    def fill(x: Any, value: Any) -> Any:
        # As in eager mode, x gets a gradient of zeros.
        return paddle.where(paddle.ones([], "bool"), paddle.full_like(x, value), x)

    assign = paddle._C_ops.assign_out_

    def assign_to(new: Any, target: Any) -> Any:
        # Eager mode gives the layer another tensor, and leaves the old one as it was.
        setter = paddle.nn.Layer.__setattr__.__code__
        frames = () if paddle.in_dynamic_mode() else traceback.walk_stack(sys._getframe())
        if any(frame.f_code is setter for frame, _ in frames):
            raise scull.UnsupportedError("it changes Python state: a buffer")
        return assign(new, target)

    set_item = paddle.pir.Value.__setitem__

    def set_with_gradient(x: Any, key: Any, value: Any) -> None:
        if (
            x.stop_gradient
            and paddle.is_grad_enabled()
            and not getattr(value, "stop_gradient", True)
        ):
            varying = x.clone()
            varying.stop_gradient = False
            _overwrite(x, varying)
        set_item(x, key, value)

    def refusing(initialise: Callable[..., Any]) -> Callable[..., Any]:
        def call(initialiser: Any, tensor: Any, block: Any = None) -> Any:
            # Paddle passes a block when it makes the stand-in for a parameter.
            if block is None and not paddle.in_dynamic_mode():
                raise scull.UnsupportedError("it initialises a tensor")
            return initialise(initialiser, tensor, block)

        return call

    patch(paddle._C_ops, "assign_out_", assign_to)
    patch(paddle.pir.Value, "__setitem__", set_with_gradient)
    kinds = paddle.nn.initializer
    for kind in kinds.Constant.__mro__[-2], kinds.Dirac, kinds.Orthogonal:
        patch(kind, "__call__", refusing(kind.__call__))
    # In static mode, each function that works in place looks up its twin with `eval`.
    twins = import_module("paddle.utils.inplace_utils")
    patch(twins, "eval", lambda name: in_place(eval(name, vars(twins))))
    patch(paddle.pir.Value, "fill_", in_place(fill))
    patch(paddle.pir.Value, "zero_", in_place(lambda x: fill(x, 0)))
    patch(paddle.pir.Value, "copy_", in_place(lambda x, source, blocking=True: source.clone()))


def _overwrite(target: Any, new: Any) -> None:
    import paddle

    is_callers = target.get_defining_op().name() in ("pd_op.data", "builtin.parameter")
    if new.get_defining_op().name().removeprefix("pd_op.") in VIEWS and not is_callers:
        target.value_assign(new)
        return
    if (new.shape, dtype_name(new.dtype)) != (target.shape, dtype_name(target.dtype)):
        raise scull.UnsupportedError("it changes the shape or the type of a tensor in place")
    is_update = is_callers and not paddle.is_grad_enabled()
    if new.stop_gradient and not target.stop_gradient and not is_update:
        raise scull.UnsupportedError("it changes a tensor in place behind its gradient")
    stops = target.stop_gradient
    paddle._C_ops.assign_out_(new, target)
    if is_callers:
        type(target).stop_gradient.fset(target, stops)
    else:
        target.value_assign(new)
