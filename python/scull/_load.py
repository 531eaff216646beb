"""`load`: a saved program as a function."""

import errno
import glob
import os
from typing import Any

from scull import _native
from scull._dtypes import DType
from scull._jit import check_target, jit
from scull._model import Model, put_in_order
from scull._tracing import current, lift


def _open_model(name: str, target: str | None = None) -> Model:
    """`name` may lack its extension, as Paddle's prefix does."""
    prefix = glob.escape(name.removesuffix(".pdmodel"))
    if not os.path.exists(name) and not glob.glob(prefix + ".*"):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    check_target(target)
    return Model(name, target)


def _open_library(path: bytes, entry: str | None, target: str | None) -> Any:
    library = _native.CompiledLibrary(path)
    if entry not in (None, library.name) or target not in (None, _native.default_target):
        raise ValueError(f"the library holds only @{library.name}, and its target is fixed")

    def compiled(*arguments: Any, **named: Any) -> Any:
        if named:
            arguments = put_in_order(library.name, library.input_names, arguments, named)
        results = library(*arguments)
        return results[0] if len(results) == 1 else results

    vars(compiled).update(input_names=library.input_names, output_names=library.output_names)
    return compiled


def load(path: str | os.PathLike[str], entry: str | None = None, target: str | None = None) -> Any:
    """Opens an ONNX or Paddle model as a `Model`, or an .mlir program as a jitted function.

    Either can be called inside other functions, and differentiated. A library that scull-compile
    wrote opens too, as a function of arrays that can only be called.

    Args:
        path: The .onnx file, Paddle's .json file or the prefix given to its `save`, a folder that
            holds one model, the .mlir file or the library.
        entry: The function of an .mlir program: by default main, or the only public one.
        target: As for `jit`.
    """
    name = os.fsdecode(path)
    if "\0" in name:
        raise ValueError("load takes a path, and not the contents of a file")
    if _native.is_model(os.fsencode(name)):
        if entry is not None:
            raise ValueError("a model has one entry")
        return _open_model(name, target)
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
