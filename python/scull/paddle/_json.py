"""Reads the JSON form of a PIR program, as `paddle.jit.save` writes it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import scull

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


def read_program(path: Path) -> tuple[Program, list[str]]:
    """Gives the program in `path`, and the names of the ops that are nested inside its ops."""
    document = _parse(path)
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise scull.ScullError(
            f"{path} is JSON, but not a program from paddle.jit.save: base_code.magic is not 'pir'"
        )
    if header.get("version") not in _VERSIONS:
        raise scull.UnsupportedError(
            f"{path} has version {header.get('version')!r} of Paddle's format, and Scull reads "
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
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise scull.ScullError(f"{path} is damaged: cannot read {place} ({error!r})") from None
    if not builder.program.outputs:
        raise scull.ScullError(f"{path} has no fetch op, so the program has no results")
    return builder.program, nested


def _parse(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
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
        value = _slot(entry["O"]["TT"], bool(entry["OA"][1]))
        op = Op("builtin.parameter", [], [value], {"parameter_name": _text(entry["A"][3])})
        builder.add(op, [entry["O"]["%"]])
        return
    results = entry["O"]
    stops = _attributes(entry.get("OA", [])).get("stop_gradient") or [False] * len(results)
    op = Op(
        _name(entry),
        [_operand(builder, operand["%"]) for operand in entry["I"]],
        [_slot(result["TT"], stop) for result, stop in zip(results, stops, strict=True)],
        _attributes(entry["A"]),
    )
    builder.add(op, [result["%"] for result in results])


def _operand(builder: Builder, number: Any) -> Slot:
    # An optional operand that is missing has number 0.
    if number != 0 and number not in builder.slots:
        raise ValueError(f"no earlier op gives value {number}")
    return builder.slots.get(number) if number else None


def _text(name: Any) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{name!r} is not a name")
    return name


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
    return Value(tuple(int(size) for size in shape), dtype, stop_gradient)


def _attributes(entries: Any) -> dict[str, Any]:
    return {entry["N"]: _attribute(entry["AT"]) for entry in entries}


def _attribute(entry: Any) -> Any:
    if "VD" in entry:
        # JSON has no NaN or infinity, so Paddle spells them.
        return float(entry["VD"])
    if entry["#"] == "0.a_array":
        return [_attribute(element) for element in entry["D"]]
    if entry["#"] == "1.a_scalar":
        return entry["D"][1]
    return entry.get("D")
