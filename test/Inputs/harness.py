"""Builds one program of many ops, runs it on each target and compares it with NumPy.

Random inputs are small multiples of 1/8. Every type holds them, and their sums and products are
exact in f32 in any order, so most results must match to the last bit.
"""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

FLOATS = ["f16", "bf16", "f32", "f64"]
NUMBERS = [*FLOATS, "i32", "i64"]
# A bf16 is held as its bits, since NumPy has no such type.
STORAGE = {"f16": "f2", "bf16": "u2", "f32": "f4", "f64": "f8", "i32": "i4", "i64": "i8", "i1": "?"}


def encode(values, element):
    if element != "bf16":
        return np.asarray(values).astype(STORAGE[element])
    fraction, exponent = np.frexp(values)
    rounded = np.asarray(np.ldexp(np.rint(fraction * 256), exponent - 8), "f4")
    return np.asarray(rounded.view("u4") >> 16, "u2")


def decode(stored, element):
    if element == "bf16":
        stored = np.asarray(stored.astype("u4") << 16).view("f4")
    return stored.astype("f8") if element in FLOATS else stored


def write_safetensors(path, header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def scull_run(*arguments):
    return subprocess.check_output(["scull-run", *map(str, arguments)], text=True)


def expect_failure(message, *arguments, **options):
    command = ["scull-run", *map(str, arguments)]
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **options)
    assert result.returncode == 1 and message in result.stderr, (message, result)


def format_attribute(value):
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{np.float64(value).view('u8'):#018x} : f64"
    if isinstance(value, list | tuple):
        return f"array<i64: {', '.join(map(str, value))}>" if value else "array<i64>"
    return str(value)


@dataclass
class Value:
    name: str
    element: str
    data: np.ndarray

    @property
    def type(self):
        return "tensor<" + "x".join([*map(str, self.data.shape), self.element]) + ">"


@dataclass
class Index:
    name: str
    type = "index"


class Program:
    def __init__(self):
        self.random = np.random.default_rng(0)
        self.arguments, self.lines, self.results = [], [], []

    def given(self, values, element):
        data = decode(encode(values, element), element)
        self.arguments.append(Value(f"%arg{len(self.arguments)}", element, data))
        return self.arguments[-1]

    def input(self, shape, element):
        whole = self.random.integers(-64, 65, shape)
        if element == "i1":
            return self.given(whole > 0, element)
        return self.given(whole / 8 if element in FLOATS else whole, element)

    def index(self, number):
        index = Index(f"%{len(self.lines)}")
        self.lines.append(f"{index.name} = arith.constant {number} : index")
        return index

    def op(self, name, operands, *expected, element=None, **attributes):
        """Adds an op, and returns its results, which should hold `expected`."""
        base = f"%{len(self.lines)}"
        tensors = [operand for operand in operands if isinstance(operand, Value)]
        results = [
            Value(f"{base}#{index}", element or tensors[-1].element, np.asarray(data))
            for index, data in enumerate(expected)
        ]
        listed = ", ".join(f"{key} = {format_attribute(v)}" for key, v in attributes.items())
        self.lines.append(
            f'{base}:{len(results)} = "scull.{name}"({join(operands, "name")}) {{{listed}}}'
            f" : ({join(operands, 'type')}) -> ({join(results, 'type')})"
        )
        return results

    def keep(self, value, roundings=0, scale=None):
        """Returns `value`. It may be off by so many roundings of `scale`, or else of itself."""
        slack = 0
        if roundings:
            unit = 2.0**-53 if value.element == "f64" else 2.0**-24
            slack = roundings * unit * np.abs(value.data if scale is None else scale)
            slack = np.where(np.isinf(slack), 0, slack)
        self.results.append((value, slack))

    def check(self, name, operands, *expected, roundings=0, scale=None, **attributes):
        for value in self.op(name, operands, *expected, **attributes):
            self.keep(value, roundings, scale)

    def write(self, folder):
        """Writes the program and its inputs, and returns the arguments for scull-run."""
        results = [value for value, _ in self.results]
        assert results
        parameters = ", ".join(f"{value.name}: {value.type}" for value in self.arguments)
        lines = [
            f"func.func @main({parameters}) -> ({join(results, 'type')}) {{",
            *self.lines,
            f"return {join(results, 'name')} : {join(results, 'type')}\n}}",
        ]
        (folder / "program.mlir").write_text("\n".join(lines))
        arguments = [folder / "program.mlir"]
        for index, value in enumerate(self.arguments):
            data = encode(value.data, value.element).tobytes()
            dtype = "BOOL" if value.element == "i1" else value.element.upper()
            entry = {"dtype": dtype, "shape": value.data.shape, "data_offsets": [0, len(data)]}
            write_safetensors(folder / f"in{index}.safetensors", {"x": entry}, data)
            arguments.append(f"--input={folder}/in{index}.safetensors")
        return arguments

    def run(self, *variants):
        """Runs once for each list of flags, and returns the output files of each run."""
        with tempfile.TemporaryDirectory() as name:
            arguments = self.write(Path(name))
            paths = [Path(name, f"out{index}.safetensors") for index in range(len(self.results))]
            runs = []
            for flags in variants or (["--target=cpu", "--check"], ["--target=reference"]):
                scull_run(*arguments, *flags, *(f"--output={path}" for path in paths))
                runs.append([path.read_bytes() for path in paths])
                for (value, slack), file in zip(self.results, runs[-1], strict=True):
                    self.compare(value, slack, file, flags)
            return runs

    def compare(self, value, slack, file, flags):
        start = 8 + int.from_bytes(file[:8], "little")
        assert tuple(json.loads(file[8:start])["result"]["shape"]) == value.data.shape
        element = value.element
        actual = decode(np.frombuffer(file[start:], STORAGE[element]), element)
        # Rounding is monotonic, so a right result lies between the rounded ends of its range.
        low, high = (
            decode(encode(value.data + offset, element), element).ravel()
            for offset in (-slack, slack)
        )
        wrong = ~((low <= actual) & (actual <= high) | np.isnan(actual) & np.isnan(low))
        if wrong.any():
            at = wrong.argmax()
            line = self.lines[int(value.name[1:].partition("#")[0])]
            raise AssertionError(
                f"{flags}: element {at} of {value.name} is {actual[at]}, not from {low[at]} to "
                f"{high[at]}, and {wrong.sum()} of {wrong.size} are wrong in\n{line}"
            )


def join(values, field):
    return ", ".join(getattr(value, field) for value in values)
