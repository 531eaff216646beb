"""Names for kernels, since a graph of PyTorch's holds strings but no Python objects."""

import ast
import contextlib
import functools
import sys
import uuid
from collections.abc import Callable
from typing import Any

import scull
from scull._static import StaticArguments
from scull.torch._kernels import Kernel, Nesting, Signature

# The attribute in which an op has its function.
FUNCTION = "_scull_function"

# Nothing tells when the last graph that names one is gone, so these stay.
_signatures: dict[str, Signature] = {}


def _find_function(module: str, name: str) -> Callable[..., Any] | None:
    """Only finds the functions of ops, and imports nothing: the names may come from a file."""
    return getattr(getattr(sys.modules.get(module), name, None), FUNCTION, None)


def _rebuild(name: str) -> Signature | None:
    with contextlib.suppress(ValueError, SyntaxError):
        module, attribute, structure, static = ast.literal_eval(name)
        if fn := _find_function(module, attribute):
            entries = tuple((position, repr(value), value) for position, value in static)
            return Signature(fn, Nesting.flatten(structure)[1], StaticArguments(entries))
    return None


def _choose_name(signature: Signature) -> str:
    """One that another process can rebuild the signature from, or else one that none has."""
    fn = signature.fn
    static = [(position, value) for position, _, value in signature.static.entries]
    place = getattr(fn, "__module__", None), getattr(fn, "__name__", None)
    name = repr((*map(str, place), signature.nesting.structure, static))
    twin = _signatures.get(name) or _rebuild(name)
    if twin and (twin.fn, twin.nesting, twin.static) == (fn, signature.nesting, signature.static):
        return name
    return f"{signature.kernel.label} {uuid.uuid4().hex}"


def name_kernel(kernel: Kernel) -> str:
    signature = kernel.signature
    if signature.name is None:
        signature.name = _choose_name(signature)
        _signatures.setdefault(signature.name, signature)
    return f"{signature.name}|{kernel.path}"


@functools.cache
def find_kernel(name: str) -> Kernel:
    root, _, path = name.rpartition("|")
    signature = _signatures.get(root) or _rebuild(root)
    if signature is None:
        raise scull.UnsupportedError(
            f"a graph calls {root}, which this process lacks: import the module that has it. Only "
            "a function that is decorated at the top of a module, with plain containers and "
            "literal static arguments, can be called in another process"
        )
    return _signatures.setdefault(root, signature).follow(ast.literal_eval(path))
