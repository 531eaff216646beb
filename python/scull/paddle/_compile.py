"""Compiles a function that is written in Paddle's own ops."""

import functools
import types
import warnings
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import scull
from scull import _trees

from ._capture import capture
from ._plan import Nodes, Plan
from ._report import Report
from ._watch import Watch

_MOST_SIGNATURES = 64
_MOST_STATES = 8


class _Entry(NamedTuple):
    """A plan, or the reason why there is none, for as long as `watch` holds."""

    watch: Watch
    plan: Plan | str

    def holds(self) -> bool:
        return self.watch.holds() and (isinstance(self.plan, str) or self.plan.holds())


class Compiled:
    """What `compile` returns. A Layer's attributes, such as `parameters`, show through it."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        functools.update_wrapper(self, fn, updated=())
        self._fn = fn
        self._nodes: Nodes = {}
        self._warned: set[str] = set()
        self._entries_for = functools.lru_cache(_MOST_SIGNATURES)(_no_entries)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        import paddle

        if not paddle.in_dynamic_mode():
            # Another trace is under way, and this function becomes part of it.
            return self._fn(*args, **kwargs)
        plan, tensors = self._plan(args, kwargs)
        if not isinstance(plan, str):
            return plan(tensors)
        # If the function is simply wrong, eager mode raises the error, and no warning is due.
        results = self._fn(*args, **kwargs)
        if plan not in self._warned:
            self._warned.add(plan)
            name = getattr(self._fn, "__name__", type(self._fn).__name__)
            warnings.warn(f"Scull leaves all of {name} to Paddle: {plan}", stacklevel=2)
        return results

    def report(self, *args: Any, **kwargs: Any) -> Report:
        """Says what Scull takes of a call with these arguments, without running it."""
        plan, _ = self._plan(args, kwargs)
        return Report(fallback=plan) if isinstance(plan, str) else plan.report

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._fn, name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def _plan(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Plan | str, list[Any]]:
        import paddle

        leaves, structure = _trees.flatten((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, paddle.Tensor)]
        if paddle.base.core._get_amp_attrs()._amp_level != paddle.base.core.AmpLevel.O0:
            return "auto_cast is on", tensors
        if not all(map(_is_plain, tensors)):
            return "an argument is not a dense tensor on the CPU", tensors
        signature = tuple(
            (tuple(x.shape), x.dtype, x.stop_gradient)
            if isinstance(x, paddle.Tensor)
            # 0.0 equals -0.0 and NaN equals nothing, but their spellings behave.
            else (type(x), repr(x) if isinstance(x, float) else x)
            for x in leaves
        )
        key: Any = (
            repr(structure),
            signature,
            paddle.is_grad_enabled(),
            paddle.get_default_dtype(),
        )
        try:
            entries = self._entries_for(key)
        except TypeError as error:
            return f"an argument is neither a tensor nor hashable ({error})", tensors
        entry = next((entry for entry in entries if entry.holds()), None)
        if entry is None:
            entry = self._trace(leaves, structure, tensors)
            entries[:] = [entry, *entries[: _MOST_STATES - 1]]
        return entry.plan, tensors

    def _trace(self, leaves: list[Any], structure: Any, tensors: list[Any]) -> _Entry:
        import paddle

        def call(stand_ins: list[Any]) -> Any:
            values = iter(stand_ins)
            traced = [next(values) if isinstance(x, paddle.Tensor) else x for x in leaves]
            args, kwargs = _trees.unflatten(structure, traced)
            return self._fn(*args, **kwargs)

        watch = Watch()
        watch.function(self._fn)
        try:
            captured = capture(call, tensors, watch)
            if paddle.get_device() != "cpu" or not all(map(_is_plain, captured.tensors.values())):
                raise scull.UnsupportedError("it uses a tensor that is not dense and on the CPU")
            return _Entry(watch, Plan(captured, self._nodes))
        except Exception as error:
            # Only a change of mode is worth another try: a counter would cost a trace on each call.
            watch.keep_only("training")
            reason = str(error).strip().partition("\n")[0]
            if not isinstance(error, scull.UnsupportedError):
                reason = f"it cannot be traced ({type(error).__name__}: {reason})"
            return _Entry(watch, reason)


def _no_entries(signature: Hashable) -> list[_Entry]:
    return []


def _is_plain(tensor: Any) -> bool:
    return bool(tensor.is_dense() and tensor.place.is_cpu_place())


def compile(fn: Callable[..., Any]) -> Compiled:
    """Runs the memory-bound ops of a Paddle function or Layer in Scull, forward and backward.

    The function is traced into PIR for each combination of shapes, types, other arguments and
    layer state. Paddle runs the ops that Scull lacks. If PIR cannot express the function, Paddle
    runs all of it, after one warning. `report` on the result says which is the case.
    """
    return Compiled(fn)
