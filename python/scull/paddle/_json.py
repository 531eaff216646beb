"""Reads the JSON form of a PIR program, as `paddle.jit.save` writes it."""

import json
import reprlib
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import scull
from scull import _native

from ._program import Builder, Op, Program, Slot, Value

_VERSIONS = range(1, 5)
_DIALECTS = {"0": "builtin.", "1": "", "2": "cf.", "3": "custom_op.", "4": "pd_dist."}
_DTYPES = {
    "0.t_f16": "float16",
    "0.t_bf16": "bfloat16",
    "0.t_f32": "float32",
    "0.t_f64": "float64",
    "0.t_i8": "int8",
    "0.t_ui8": "uint8",
    "0.t_i16": "int16",
    "0.t_i32": "int32",
    "0.t_i64": "int64",
    "0.t_bool": "bool",
    "0.t_c64": "complex64",
    "0.t_c128": "complex128",
}
_LONGEST_NAME = 255
_HIGHEST_RANK = 9

MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)
"""What Python raises when a file lacks a field, or has one of the wrong kind."""


def brief(error: Exception) -> str:
    """`error` in one short line, though it may quote a large part of a file."""
    return textwrap.shorten(f"{type(error).__name__}: {error}", 120)


def read_program(path: Path) -> tuple[Program, list[str]]:
    """Gives the program in `path`, and the names of the ops that are nested inside its ops."""
    document = _parse(path)
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise scull.ScullError(
            f"{path} is JSON, but not a program from paddle.jit.save: base_code.magic is not 'pir'"
        )
    if (version := header.get("version")) not in _VERSIONS:
        raise scull.UnsupportedError(
            f"{path} has version {reprlib.repr(version)} of Paddle's format, and Scull reads "
            f"versions {_VERSIONS[0]} to {_VERSIONS[-1]}. Save it with Paddle 3.0 to 3.3"
        )
    builder = Builder()
    nested: list[str] = []
    place = "its list of ops"
    try:
        (region,) = document["program"]["regions"]
        (block,) = region["blocks"]
        for index, entry in enumerate(block["ops"]):
            place = f"op {index}"
            _add(builder, entry)
            nested += _nested_names(entry)
    except MALFORMED as error:
        raise scull.ScullError(f"{path} is damaged: cannot read {place} ({brief(error)})") from None
    if not builder.program.outputs:
        raise scull.ScullError(f"{path} has no fetch op, so the program has no results")
    return builder.program, nested


def refuse_foreign(path: Path, contents: bytes, wanted: str, *own_kinds: str) -> None:
    """Raises if the file is known to be of another kind than these."""
    kind, advice = _native.identify_file(contents)
    if kind and kind not in own_kinds:
        if "pickle" in kind:
            advice = "Scull never unpickles: use paddle.jit.save"
        raise scull.ScullError(f"{path} is {kind}, not {wanted}" + (advice and f"; {advice}"))


def _parse(path: Path) -> Any:
    contents = path.read_bytes()
    # Python's parser reads each of Unicode's encodings.
    own_kinds = "JSON", "a Paddle program", "UTF-16 text", "UTF-32 text"
    refuse_foreign(path, contents, "a program from paddle.jit.save", *own_kinds)
    try:
        return json.loads(contents)
    except json.JSONDecodeError as error:
        cut = error.doc.lstrip().startswith("{") and "}" not in error.doc[error.pos :]
        cause = "is cut short" if cut else "is not JSON" if error.doc else "is empty"
        raise scull.ScullError(f"{path} {cause}: {error}") from None
    except UnicodeDecodeError:
        raise scull.ScullError(f"{path} is not JSON: it is not text") from None
    except (RecursionError, ValueError) as error:
        raise scull.ScullError(f"{path} is not a program from paddle.jit.save: {error}") from None


def _add(builder: Builder, entry: Any) -> None:
    if entry["#"] == "p":
        # A parameter is compressed. Its flags are: persistable, stop_gradient, trainable.
        value = _slot(entry["O"]["TT"], _flag(entry["OA"][1]))
        op = Op("builtin.parameter", [], [value], {"parameter_name": _text(entry["A"][3])})
        builder.add(op, [_integer(entry["O"]["%"])])
        return
    results = entry["O"]
    stops = _attributes(entry.get("OA", [])).get("stop_gradient") or [False] * len(results)
    op = Op(
        _name(entry),
        [_operand(builder, _integer(operand["%"])) for operand in entry["I"]],
        [_slot(result["TT"], stop) for result, stop in zip(results, stops, strict=True)],
        _attributes(entry["A"]),
    )
    if op.name == "data":
        _text(op["name"])
    builder.add(op, [_integer(result["%"]) for result in results])


def _operand(builder: Builder, number: int) -> Slot:
    # An optional operand that is missing has number 0.
    if number != 0 and number not in builder.slots:
        raise ValueError(f"no earlier op gives value {number}")
    return builder.slots.get(number) if number else None


def _text(name: Any) -> str:
    if not isinstance(name, str) or len(name) > _LONGEST_NAME:
        raise TypeError(f"{reprlib.repr(name)} is not a name")
    return name


def _integer(number: Any) -> int:
    """A tool that rewrites JSON may spell 6 as 6.0."""
    if type(number) not in (int, float) or not -(2**63) <= number < 2**63 or number % 1:
        raise ValueError(f"{reprlib.repr(number)} is not an integer of 64 bits")
    return int(number)


def _size(number: Any) -> int:
    if _integer(number) < -1:
        raise ValueError(f"{number} is not a size")
    return int(number)


def _name(entry: Any) -> str:
    dialect, _, name = entry["#"].partition(".")
    return _DIALECTS.get(dialect, f"{dialect}.") + _text(name)


def _nested_names(entry: Any) -> Iterator[str]:
    for region in entry.get("regions", []):
        for block in region["blocks"]:
            for inner in block["ops"]:
                yield _name(inner)
                yield from _nested_names(inner)


def _slot(type_: Any, stop_gradient: bool) -> Slot:
    if type_["#"] == "NULL":
        return None
    if type_["#"] == "0.t_vec":
        return tuple(_value(element, stop_gradient) for element in type_["D"])
    return _value(type_, stop_gradient)


def _value(type_: Any, stop_gradient: bool) -> Value:
    if type_["#"] != "0.t_dtensor":
        return Value((), _text(type_["#"]).partition(".t_")[2], stop_gradient)
    element, shape = type_["D"][:2]
    dtype = _DTYPES.get(element["#"], _text(element["#"]))
    if len(_list(shape)) > _HIGHEST_RANK:
        raise ValueError(f"a tensor of Paddle's cannot have {len(shape)} dimensions")
    return Value(tuple(map(_size, shape)), dtype, stop_gradient)


def _attributes(entries: Any) -> dict[str, Any]:
    return {entry["N"]: _attribute(entry["AT"]) for entry in entries}


def _attribute(entry: Any) -> Any:
    kind = entry["#"]
    if "VD" in entry and kind in ("0.a_f32", "0.a_f64"):
        # JSON has no NaN or infinity, so Paddle spells them.
        return float(entry["VD"])
    if kind == "0.a_array":
        return [_attribute(element) for element in _list(entry["D"])]
    if kind == "1.a_intarray":
        return [_integer(element) for element in _list(entry["D"])]
    if kind == "1.a_scalar":
        return _number(entry["D"][1])
    return _SIMPLE_ATTRIBUTES[kind](entry["D"]) if kind in _SIMPLE_ATTRIBUTES else entry.get("D")


def _list(items: Any) -> list[Any]:
    if not isinstance(items, list):
        raise TypeError(f"{reprlib.repr(items)} is not a list")
    return items


def _flag(flag: Any) -> bool:
    if flag not in (False, True):
        raise ValueError(f"{reprlib.repr(flag)} is neither true nor false")
    return bool(flag)


def _number(number: Any) -> float:
    if not isinstance(number, int | float):
        raise TypeError(f"{reprlib.repr(number)} is not a number")
    return number


_SIMPLE_ATTRIBUTES: dict[str, Callable[[Any], Any]] = {
    "0.a_bool": _flag,
    "0.a_i32": _integer,
    "0.a_i64": _integer,
    "0.a_f32": lambda number: float(_number(number)),
    "0.a_f64": lambda number: float(_number(number)),
}
