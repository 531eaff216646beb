"""Follows a function line by line while it is traced, to learn what Python state it depends on.

Each line's names are given to `Reach` before the line runs. So what the line changes can be put
back, and a line with effects that cannot be put back, such as drawing a random number, never runs.

Paddle's own bytecode tracer, SOT, does not serve: it checks only the identity and the mode of
Paddle's layers, so a changed dropout rate, a new hook or a replaced weight would go unseen.
"""

import dis
import os
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any, cast

import numpy as np

import scull
from scull._state.names import Names, disassemble

from ._reach import BUILT, Reach

# Python and containers signal with these, whether a tensor is real or not.
_ROUTINE_EXCEPTIONS = (StopIteration, GeneratorExit, KeyError)
# Batch norm respells this during its first call, to no effect on its result.
_FORMAT = "_data_format"
_Lines = dict[int | None, list[dis.Instruction]]


class _Stop(BaseException):
    """Ends the trace. The function's own `except Exception` must not catch it."""


def follow(fn: Callable[..., Any], args: Any, kwargs: Any, reach: Reach) -> Any:
    """Calls `fn`, records in `reach` what it depends on, and leaves Python's state as it was.

    Raises UnsupportedError if a later call might not do the same while the guards hold.
    """
    import paddle

    had_grad = paddle.is_grad_enabled()
    reach.add("the function", fn)
    reach.add("an argument", (args, kwargs))
    follower = _Follower(reach)
    try:
        result = follower.run(fn, args, kwargs)
    finally:
        changed = [name for name in reach.undo() if name != _FORMAT or reach.is_named(name)]
        if paddle.is_grad_enabled() != had_grad:
            paddle.set_grad_enabled(had_grad)
            changed.append("no_grad")
    if changed:
        raise scull.UnsupportedError(f"it changes Python state: {', '.join(changed)}")
    return result


class _Resume:
    """When a hook raises, Python unsets it and drops the frame's `f_trace`. This sets it again.

    The function's `finally` blocks and `__exit__` methods still run, and must be followed too.
    """

    def __init__(self, frame: FrameType) -> None:
        self._frame, self._hook, self._step = frame, sys.gettrace(), frame.f_trace

    def __del__(self) -> None:
        self._frame.f_trace = self._step
        sys.settrace(self._hook)


class _Follower:
    def __init__(self, reach: Reach) -> None:
        import paddle

        self._reach = reach
        self._lines: dict[int, _Lines] = {}
        self._trusted_codes: dict[int, CodeType] = {}
        self._reasons: list[str] = []
        self._obstacles_met = 0
        self._trusted = tuple(each.__path__[0] + os.sep for each in (paddle, np))
        self._installed = str(Path(paddle.__file__).parents[1]), str(Path(scull.__file__).parent)

    def run(self, fn: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        self._reasons += self._reach.obstacles.values()
        previous, hook = sys.gettrace(), self._enter
        if not self._reasons:
            sys.settrace(hook)
            try:
                result = fn(*args, **kwargs)
                if sys.gettrace() is not hook:
                    self._reasons.append("a debugger took it over")
            except _Stop:
                pass
            finally:
                sys.settrace(previous)
        if self._reasons:
            raise scull.UnsupportedError(self._reasons[0])
        return result

    def _check(self, frame: FrameType, names: Iterable[str] = ()) -> None:
        """Stops before code that reaches a new obstacle, or names an old one."""
        obstacles = self._reach.obstacles
        if len(obstacles) > self._obstacles_met or not obstacles.keys().isdisjoint(names):
            self._obstacles_met = len(obstacles)
            stack = [each.f_code for each, _ in traceback.walk_stack(frame)]
            route = [code.co_name for code in stack if self._reach.has_code(code)][2::-1]
            where = f" (in {' > '.join(route)})" if route else ""
            self._reasons += [reason + where for reason in obstacles.values()]
            frame.f_trace = cast(Any, _Resume(frame))
            raise _Stop

    def _enter(self, frame: FrameType, event: str, argument: Any) -> Any:
        code, caller = frame.f_code, frame.f_back or frame
        if not caller.f_trace and _is_standard(frame) and _is_standard(caller):
            # Paddle's C++ code reads the stack with `traceback`, and crashes if that raises.
            return None
        if not self._reach.has_code(code):
            file = frame.f_globals.get("__file__") or code.co_filename
            if file.startswith(self._trusted):
                self._enter_trusted(frame)
                return None
            if _is_standard(frame) or file.startswith(self._installed) or code.co_name == "__del__":
                return None
            # A function that was patched into a library. A frame does not show its closure.
            self._reach.add_code(code)
            if code.co_freevars:
                self._reach.refuse(code.co_name, "by a route that Scull cannot follow")
        if code.co_name == "_build_once":
            self._reach.use_attributes({BUILT})
        if id(code) not in self._lines:
            lines: _Lines = defaultdict(list)
            for instruction in disassemble(code):
                lines[instruction.positions and instruction.positions.lineno].append(instruction)
            self._lines[id(code)] = lines
        return self._step

    def _enter_trusted(self, frame: FrameType) -> None:
        """Paddle's and NumPy's code is not followed, but may use attributes of what it gets."""
        code, reach = frame.f_code, self._reach
        if id(code) in self._trusted_codes or not reach.has_any(frame.f_locals.values()):
            return
        names = {*code.co_names, *(x for x in code.co_consts if isinstance(x, str))}
        if code.co_name in ("__setattr__", "__delattr__"):
            names.add(frame.f_locals[code.co_varnames[1]])
        else:
            self._trusted_codes[id(code)] = code
        reach.use_attributes(names - {BUILT})
        if code.co_name == "forward":
            self._pin_functions(frame)
        self._check(frame)

    def _pin_functions(self, frame: FrameType) -> None:
        """Watches the `F.gelu` that a layer calls, which a program may replace."""
        owner = None
        for instruction in disassemble(frame.f_code):
            if instruction.opname == "LOAD_GLOBAL":
                owner = self._reach.pin(frame.f_globals, instruction.argval)
            elif instruction.opcode in dis.hasname and _is_public_module(owner):
                owner = self._reach.pin(vars(owner), instruction.argval)
            else:
                owner = None

    def _step(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            named = self._read(frame, self._lines[id(frame.f_code)].get(frame.f_lineno, []))
            # The line of a `with` comes again when its block is left.
            is_exit = dis.opname[frame.f_code.co_code[frame.f_lasti]] == "PUSH_EXC_INFO"
            self._check(frame, () if is_exit else named)
        elif event == "exception" and self._is_from_the_trace(argument[1]):
            self._reasons.append(f"it catches an error of the trace ({argument[0].__name__})")
        return self._step

    @staticmethod
    def _is_from_the_trace(error: BaseException) -> bool:
        if isinstance(error, AttributeError):
            return type(error.obj).__module__.startswith("paddle.base.libpaddle")
        return not isinstance(error, _ROUTINE_EXCEPTIONS)

    def _read(self, frame: FrameType, line: list[dis.Instruction]) -> set[str]:
        """Gives the names of the line's variables, attributes and modules."""
        reach, names = self._reach, Names(line)
        named = names.globals | names.cells | names.attributes
        for module, _ in names.list_modules(frame.f_globals):
            named.add(module)
            if module not in sys.modules:
                reach.refuse(module, "which is not imported yet")
        reach.use(names, frame, matches=any(step.opname == "MATCH_CLASS" for step in line))
        for owner, step in pairwise(line):
            if owner.argval == "Tensor" and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                reach.refuse(step.argval, "of the class Tensor, which needs a real tensor")
        if _may_pass_out(frame, line):
            reach.refuse("out=", "which Paddle's static mode ignores")
        if {"type", "Tensor"} <= named:
            reach.refuse("type", "which tells a traced tensor from a real one")
        return named


def _may_pass_out(frame: FrameType, line: list[dis.Instruction]) -> bool:
    constants = [frame.f_code.co_consts[x.arg or 0] for x in line if x.opname == "KW_NAMES"]
    if any(step.opname == "CALL_FUNCTION_EX" and step.arg for step in line):
        scope = frame.f_globals | frame.f_locals
        named = [scope.get(x.argval) for x in line if isinstance(x.argval, str)]
        constants += [[x.argval for x in line], *(x for x in named if isinstance(x, dict))]
    return any("out" in each for each in constants)


def _is_standard(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in sys.stdlib_module_names


def _is_public_module(value: object) -> bool:
    # The trace itself patches private ones.
    return isinstance(value, ModuleType) and "._" not in value.__name__
