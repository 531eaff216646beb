"""`load`: a saved program as a function."""

import glob
import importlib
import os
from typing import Any

from scull import _native
from scull._dtypes import DType
from scull._jit import jit
from scull._tracing import current, lift

_PADDLE_SUFFIXES = (".json", ".pdiparams", ".pdmodel", ".pdopt", ".pdparams")


def _is_paddles(name: str) -> bool:
    """Includes those of its files that hold no program, for the sake of a clear error."""
    if name.lower().endswith(_PADDLE_SUFFIXES):
        return True
    if os.path.isfile(name):
        return False
    beside = glob.iglob(glob.escape(name) + ".*")
    return any(path[len(name) :].lower() in _PADDLE_SUFFIXES for path in beside)


def _open_library(path: bytes, entry: str | None, target: str | None) -> Any:
    library = _native.CompiledLibrary(path)
    if entry not in (None, library.name) or target not in (None, _native.default_target):
        raise ValueError(f"the library holds only @{library.name}, and its target is fixed")

    def compiled(*arguments: Any) -> Any:
        results = library(*arguments)
        return results[0] if len(results) == 1 else results

    return compiled


def load(path: str | os.PathLike[str], entry: str | None = None, target: str | None = None) -> Any:
    """Opens an .mlir program, or one that `paddle.jit.save` wrote, as a jitted function.

    It can be called inside other functions, and differentiated. A library that scull-compile
    wrote opens too, as a function of arrays that can only be called.

    Args:
        path: The .mlir file, the library, Paddle's .json file or the prefix given to its `save`.
        entry: The function of an .mlir program: by default main, or the only public one.
        target: As for `jit`.
    """
    name = os.fspath(path)
    if _is_paddles(name):
        if entry is not None or target not in (None, _native.default_target):
            raise ValueError("a program of Paddle's has one entry, and runs on the CPU")
        return importlib.import_module("scull.paddle").load(name)
    if _native.is_machine_code(os.fsencode(name)):
        return _open_library(os.fsencode(name), entry, target)
    # Raises Python's own error for a file that cannot be read.
    with open(name, "rb"):
        text = _native.read_source(os.fsencode(os.path.abspath(name)))
    types = _native.check_program(text, os.fsencode(name), entry)

    def program(*arguments: Any) -> Any:
        trace = current()
        values = [lift(argument) for argument in arguments]
        numbers = [
            value._get_number(DType(types[index]) if value._weak and index < len(types) else None)
            for index, value in enumerate(values)
        ]
        trace.locate()
        results = [
            trace.wrap(each)
            for each in trace.native.add_program(text, os.fsencode(name), entry, numbers)
        ]
        return results[0] if len(results) == 1 else tuple(results)

    return jit(program, target)
