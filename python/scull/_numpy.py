"""NumPy's ufuncs and functions on traced values: each is Scull's function of that name."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

from scull._errors import TraceError

_OTHER_NAMES = {"absolute": "abs", "fabs": "abs", "conjugate": "conj", "amax": "max", "amin": "min"}
_METHODS = {
    ("add", "reduce"): "sum",
    ("multiply", "reduce"): "prod",
    ("maximum", "reduce"): "max",
    ("minimum", "reduce"): "min",
    ("logical_and", "reduce"): "all",
    ("logical_or", "reduce"): "any",
    ("add", "accumulate"): "cumsum",
    ("multiply", "accumulate"): "cumprod",
}
_ATTRIBUTES = ("shape", "ndim", "size")


def _call(name: str, shown: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    scull = importlib.import_module("scull")
    name = _OTHER_NAMES.get(name, name)
    if name not in scull.__all__ or not inspect.isfunction(function := getattr(scull, name)):
        raise TraceError(f"NumPy's {shown} cannot take a traced value. {scull._advise(name)}")
    if "out" in keywords:
        raise TraceError(
            "a traced value cannot be written into an array of NumPy's: write `a = a + x`, and "
            "not `a += x` or `out=a`"
        )
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        raise TraceError(
            f"on a traced value NumPy's {shown} is scull.{name}, which takes "
            f"({', '.join(inspect.signature(function).parameters)}): {error}"
        ) from None
    return function(*arguments, **keywords)


def call_ufunc(name: str, how: str, operands: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if how == "outer":
        first, second = (_call("asarray", name, (each,), {}) for each in operands)
        how, operands = "__call__", (first[..., *[None] * second.ndim], second)
    if how == "__call__":
        return _call(name, name, operands, keywords)
    if (name, how) not in _METHODS:
        advice = "x.at[i].add(values)" if how == "at" else "scull.scan"
        raise TraceError(f"NumPy's {name}.{how} cannot take a traced value: use {advice}")
    given = {key: value for key, value in keywords.items() if key != "dtype" or value is not None}
    return _call(_METHODS[name, how], f"{name}.{how}", operands, {"axis": 0, **given})


def call_function(
    function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    if name in _ATTRIBUTES and len(arguments) == 1 and not keywords:
        return getattr(arguments[0], name)
    return _call(name, name, arguments, keywords)
