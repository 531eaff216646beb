"""Compiles a function that is written in Paddle's own ops."""

import dataclasses
import functools
import inspect
import sys
import types
import warnings
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import scull
from scull import _native, _trees
from scull._state.guards import spell

from ._capture import capture
from ._eager import checks_for_nan, is_plain
from ._follow import follow
from ._parts import Parts
from ._plan import Plan
from ._reach import Reach
from ._region import Nodes
from ._report import Report

_MOST_SIGNATURES = 64
_MOST_STATES = 8
_FREE_TRACES = 16
# About as many calls as take the time of one trace.
_CALLS_PER_TRACE = 100
_STEP = "it is an optimiser's own"


class _Entry(NamedTuple):
    """A plan, or the reason why there is none, for as long as `guards` hold."""

    guards: _native.Guards
    plan: Plan | str
    arguments: list[Any]
    """Their structure, and those that are not tensors. The signature may hold their ids."""


class _History:
    """The traces for one signature. State that keeps changing is traced ever more rarely."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._wasted = self._hits = self._misses = 0

    def find(self) -> Plan | str | None:
        for entry in self._entries:
            if entry.guards.hold():
                self._hits += 1
                if self._hits == _CALLS_PER_TRACE:
                    self._wasted = 0
                return entry.plan
        self._misses += 1
        return None

    def reason_to_wait(self) -> str | None:
        excess = self._wasted - _FREE_TRACES
        if excess < 0 or self._misses >> excess >= _CALLS_PER_TRACE:
            return None
        latest = self._entries[0].plan
        return latest if isinstance(latest, str) else "its Python state keeps changing"

    def add(self, entry: _Entry) -> None:
        self._entries = [entry, *self._entries[: _MOST_STATES - 1]]
        # A function that changes its own state rarely stops doing so.
        self._wasted += 4 if isinstance(entry.plan, str) else 1
        self._hits = self._misses = 0


class Compiled:
    """What `compile` returns for a function."""

    __wrapped__: Callable[..., Any]

    def __init__(self, fn: Callable[..., Any]) -> None:
        functools.update_wrapper(self, fn, updated=())
        self._nodes = Nodes()
        self._warned: set[str] = set()
        self._history_for = functools.lru_cache(_MOST_SIGNATURES)(_new_history)
        self._parts = Parts(fn, _Part)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        import paddle

        fn = self.__wrapped__
        if not paddle.in_dynamic_mode():
            # Another trace is under way, and this function becomes part of it.
            return fn(*args, **kwargs)
        # Inside `to_static`, Paddle's bytecode tracer would go on to translate Scull's own code.
        translator = paddle.base.core.set_eval_frame(None)
        try:
            plan, tensors = self._plan(args, kwargs, thrifty=True)
            if not isinstance(plan, str):
                return plan(tensors)
        finally:
            paddle.base.core.set_eval_frame(translator)
        return self._run_in_python(plan, args, kwargs)

    def _run_in_python(self, reason: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        fn = self.__wrapped__
        # If the function is simply wrong, eager mode raises the error, and no warning is due.
        with self._parts.taken():
            results = fn(*args, **kwargs)
        if (kind := reason.partition(":")[0]) not in self._warned and reason != _STEP:
            self._warned.add(kind)
            name = getattr(fn, "__name__", type(fn).__name__)
            message = (
                f"Scull leaves all of {name} but its layers and optimisers to Paddle: {reason}"
            )
            warnings.warn(message, stacklevel=3)
        return results

    def report(self, /, *args: Any, **kwargs: Any) -> Report:
        """Says what Scull takes of a call with these arguments, without running it."""
        plan, _ = self._plan(args, kwargs, thrifty=False)
        return Report(fallback=plan) if isinstance(plan, str) else plan.report

    @property
    def __signature__(self) -> inspect.Signature:
        # `paddle.jit.save` reads that of `forward`, and does not follow `__wrapped__`.
        return inspect.signature(self.__wrapped__)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        # A decorated function has lost its name to this object, so pickle cannot find it.
        name: str = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        return Compiled, (self.__wrapped__,)

    def _plan(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], thrifty: bool
    ) -> tuple[Plan | str, list[Any]]:
        import paddle

        if isinstance(getattr(self.__wrapped__, "__self__", None), paddle.optimizer.Optimizer):
            return _STEP, []
        leaves, structure = _trees.flatten((args, kwargs), _trees.is_instance_tree)
        # A tensor that is passed twice gets one stand-in, so that `is` gives the same answer.
        tensors = list({id(x): x for x in leaves if isinstance(x, paddle.Tensor)}.values())
        if reason := _obstacle(leaves, tensors):
            return reason, tensors
        positions = {id(tensor): i for i, tensor in enumerate(tensors)}
        signature = tuple(
            (positions[id(x)], tuple(x.shape), x.dtype, x.stop_gradient)
            if id(x) in positions
            else _spell_argument(x)
            for x in leaves
        )
        is_flat = not kwargs and all(type(each) is int for each in structure[0])
        nesting = None if is_flat else _trees.spell(structure)
        history = self._history_for(
            (nesting, signature, paddle.is_grad_enabled(), paddle.get_default_dtype())
        )
        plan = history.find() or (history.reason_to_wait() if thrifty else None)
        if plan is None:
            reach = Reach()
            plan = self._trace(leaves, structure, tensors, reach)
            others = [x for x in leaves if id(x) not in positions]
            history.add(_Entry(reach.get_guards(), plan, [structure, *others]))
        return plan, tensors

    def _trace(
        self, leaves: list[Any], structure: Any, tensors: list[Any], reach: Reach
    ) -> Plan | str:
        import paddle

        def call(stand_ins: list[Any]) -> Any:
            by_id = dict(zip(map(id, tensors), stand_ins, strict=True))
            args, kwargs = _trees.unflatten(structure, [by_id.get(id(x), x) for x in leaves])
            return follow(self.__wrapped__, args, kwargs, reach)

        try:
            captured = capture(call, tensors)
            if paddle.get_device() != "cpu" or not all(map(is_plain, captured.tensors.values())):
                raise scull.UnsupportedError("it uses a tensor that is not dense and on the CPU")
            return Plan(captured, self._nodes)
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            if not isinstance(error, scull.UnsupportedError):
                reason = f"it cannot be traced ({type(error).__name__}: {reason})"
            return reason


class _Part(Compiled):
    """A layer inside a function that Python runs, which has had the warning."""

    def _run_in_python(self, reason: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.__wrapped__(*args, **kwargs)


def _spell_argument(value: Any) -> Hashable:
    """Options in a frozen dataclass are often made anew for each call."""
    kind: Any = type(value)
    if kind is tuple:
        return kind, *map(_spell_argument, value)
    if hasattr(kind, "__dataclass_params__") and kind.__dataclass_params__.frozen:
        return kind, *(_spell_argument(getattr(value, x.name)) for x in dataclasses.fields(kind))
    return spell(value)


def _new_history(signature: Hashable) -> _History:
    return _History()


def _obstacle(leaves: list[Any], tensors: list[Any]) -> str | None:
    """Why no plan can serve this call, whatever the function does."""
    import paddle

    if checks_for_nan():
        return "FLAGS_check_nan_inf asks Paddle to check each op"
    if not all(map(is_plain, tensors)):
        return "an argument is not a dense tensor on the CPU"
    if any(type(tensor) is paddle.Tensor and vars(tensor) for tensor in tensors):
        return "an argument is a tensor with attributes of its own"
    for leaf in leaves:
        if type(leaf).__hash__ is None and not isinstance(leaf, paddle.Tensor):
            return f"an argument is neither a tensor nor hashable ({type(leaf).__name__})"
    return None
