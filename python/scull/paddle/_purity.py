"""What a trace may use without being watched. Anything else is followed or refused."""

import builtins
import collections
import functools
import re
import types
from typing import Any

import numpy as np

from scull._state.walk import HEAP_TYPE

# Python code that computes from its arguments alone, as prefixes of `module.qualname.`.
_PURE_CODE = (
    *(f"paddle.{name}." for name in ("tensor", "nn", "fft", "signal", "distribution", "geometric")),
    *("paddle.incubate.nn.", "paddle.vision.models.", "paddle.vision.ops.", "paddle.compat."),
    *("paddle.framework.dtype.", "paddle.framework.framework.get_default_dtype."),
    *("paddle.amp.auto_cast.auto_cast.", "paddle.amp.auto_cast.is_autocast_enabled."),
    *("paddle.device.get_device.", "paddle.device.is_compiled_", "paddle.base.framework.is_comp"),
    *(
        f"paddle.base.dygraph.base.{name}"
        for name in ("no_grad", "enable_grad", "set_grad", "is_grad", "_DecoratorContextManager")
    ),
    # The wrapper of a custom operator asks this, which holds in eager mode and in a trace alike.
    "paddle.base.framework.in_dynamic_or_pir_mode.",
    *("scull.paddle.compile.", "scull.paddle._compile.", "scull.paddle._layer."),
)
_PURE_MODULES = {
    *["builtins", "math", "cmath", "operator", "_operator", "itertools", "functools", "_functools"],
    *["collections", "_collections", "types", "typing", "_typing", "_abc", "_heapq", "_bisect"],
    "weakref",
}
_IMPURE_BUILTINS = {
    *["print", "input", "open", "eval", "exec", "compile", "globals", "breakpoint", "__import__"]
}
_IMPURE_NUMPY = re.compile(
    r"numpy\.random|.*\.(load|save|genfromtxt|fromfile|fromregex|memmap|open_|datetime64)"
    r"|.*\.[sg]et_?(err|print|buf)"
)
# Instances of these have no state that a program can change.
_CONSTANTS = (
    *(type(None), type(...), type(NotImplemented), range, re.Pattern, np.dtype, np.ufunc),
    *(np.number, np.bool_, np.str_, types.CodeType, types.GenericAlias, types.UnionType),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.WrapperDescriptorType),
    *(types.MethodDescriptorType, types.ClassMethodDescriptorType),
)
_CONSTANT_NAMES = {"_abc_data", "_tuplegetter", "TypeVar", "ParamSpec"}
_PADDLE_CONSTANTS = re.compile(r"dtype|DataType|VarType|\w*Place|Value|[fi]info")
# Instances of these keep their state in elements, members and a dictionary, which can be watched.
_TRANSPARENT = {
    *[object, int, bool, float, complex, str, bytes, bytearray, tuple, frozenset, slice],
    *[list, set, dict, collections.OrderedDict, collections.defaultdict, collections.deque],
    *[types.SimpleNamespace, types.MethodType, types.FunctionType, types.MappingProxyType],
    *[property, staticmethod, classmethod, functools.partial],
}

COMPUTED_NAMES = {
    *["getattr", "setattr", "hasattr", "delattr", "vars", "dir", "attrgetter", "methodcaller"],
    *["__dict__", "__getattribute__", "__setattr__", "__delattr__", "__getstate__"],
    *["__reduce__", "__reduce_ex__"],
}
"""Code that has one of these names may reach an attribute that it does not name."""


def is_pure_code(module: str, name: str = "") -> bool:
    """Whether the Python code of this name, or of this whole module, need not be followed."""
    path = f"{module}.{name}."
    if module.partition(".")[0] == "numpy":
        return not _IMPURE_NUMPY.match(path)
    return path.startswith(_PURE_CODE)


def is_pure_module(module: str) -> bool:
    """Whether looking a computed name up in this module gives something that stays the same."""
    return module in _PURE_MODULES or module == "paddle" or is_pure_code(module)


def is_pure_native(function: Any) -> bool:
    """Whether a compiled function or class depends on its arguments alone."""
    import paddle

    module, name = str(getattr(function, "__module__", "")), function.__name__
    if module.partition(".")[0] == "numpy":
        return is_pure_code(module, name)
    if module == "builtins":
        # An extension that names no module is given this one.
        is_pythons = vars(builtins).get(name) is function or function in vars(types).values()
        return is_pythons and name not in _IMPURE_BUILTINS
    if module in _PURE_MODULES:
        return True
    if isinstance(function, type):
        return function is paddle.Size
    return getattr(paddle._C_ops, name, None) is function


def has_no_state(kind: type) -> bool:
    """Whether instances of `kind` never change."""
    if kind.__module__.startswith("paddle.base.libpaddle") or kind.__module__ == "paddle":
        return bool(_PADDLE_CONSTANTS.fullmatch(kind.__name__))
    return issubclass(kind, _CONSTANTS) or kind.__name__ in _CONSTANT_NAMES


def is_native(kind: type) -> bool:
    """Whether `kind` was defined by compiled code, and not by a class statement."""
    methods = (types.WrapperDescriptorType, types.MethodDescriptorType)
    return (
        not kind.__flags__ & HEAP_TYPE
        or isinstance(vars(kind).get("__new__"), types.BuiltinFunctionType)
        or any(
            type(value) in methods and value.__objclass__ is kind for value in vars(kind).values()
        )
    )


def is_transparent(kind: type) -> bool:
    """Whether all the state of an instance of `kind` can be seen from Python."""
    import paddle

    return all(
        base in _TRANSPARENT
        or base is paddle.Size
        or base.__module__ == "typing"
        or not is_native(base)
        for base in kind.__mro__
    )
