"""Builds one program of many ops, runs it on each target and compares it with NumPy.

Random inputs are small multiples of 1/8. Every type holds them, and their sums and products are
exact in f32 in any order, so most results must match to the last bit.
"""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

FLOATS = ["f16", "bf16", "f32", "f64"]
NUMBERS = [*FLOATS, "i32", "i64"]
INTEGERS = {
    f"{sign}i{8 * size}": f"{sign or 'i'}{size}" for sign in ("", "u") for size in (1, 2, 4, 8)
}
KEYWORDS = ("true", "false", "unit")
DEVICES = ["xpu-sim", *(["opencl"] if "HAS_OPENCL" in os.environ else [])]
# A bf16 is held as its bits, since NumPy has no such type.
STORAGE = INTEGERS | {"f16": "f2", "bf16": "u2", "f32": "f4", "f64": "f8", "i1": "?"}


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
    if isinstance(value, list | tuple) and value and isinstance(value[0], float):
        return f"array<f64: {', '.join(map(str, value))}>"
    if isinstance(value, list | tuple):
        return f"array<i64: {', '.join(map(str, value))}>" if value else "array<i64>"
    is_word = isinstance(value, str) and value.isidentifier() and value not in KEYWORDS
    return f'"{value}"' if is_word else str(value)


@dataclass
class Value:
    name: str
    element: str
    data: np.ndarray

    @property
    def type(self):
        return "tensor<" + "x".join([*map(str, self.data.shape), self.element]) + ">"

    @property
    def line(self):
        return int(self.name[1:].partition("#")[0])


@dataclass
class Index:
    name: str
    type = "index"


class Program:
    """With `generic`, every size but 1 is a `?`, and the code is compiled for all its values."""

    def __init__(self, generic=False):
        self.generic = generic
        self.random = np.random.default_rng(0)
        self.arguments, self.functions, self.lines, self.results = [], [], [], []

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
        """Adds an op, and returns its results, which should hold `expected`.

        An optional operand that is absent is None. An op that has several of those takes all its
        optional operands as one list. `element` may be a list, with a type for each result.
        """
        present = flatten(operands)
        tensors = [operand for operand in present if isinstance(operand, Value)]
        floats = [operand for operand in tensors if operand.element in FLOATS]
        if operands and isinstance(operands[-1], list):
            counts = [1] * (len(operands) - 1) + [int(v is not None) for v in operands[-1]]
            attributes["operandSegmentSizes"] = f"array<i32: {', '.join(map(str, counts))}>"
        base = f"%{len(self.lines)}"
        element = element or (floats or tensors)[-1].element
        elements = element if isinstance(element, list) else [element] * len(expected)
        results = [
            Value(f"{base}#{index}", elements[index], np.asarray(data))
            for index, data in enumerate(expected)
        ]
        listed = ", ".join(f"{key} = {format_attribute(v)}" for key, v in attributes.items())
        self.lines.append(
            f'{base}:{len(results)} = "scull.{name}"({join(present, "name")}) {{{listed}}}'
            f" : ({join(present, 'type')}) -> ({join(results, 'type')})"
        )
        return results

    def vjp(self, result, cotangent, *expected):
        """Differentiates the op that gave `result` by its first operands, which are arguments.

        For several results, `result` and `cotangent` are lists.
        """
        results, cotangents = flatten([result]), flatten([cotangent])
        line = self.lines[results[0].line]
        names = re.findall(r"%arg\d+", line)
        operands = [self.arguments[int(name[4:])] for name in names]
        function, base = f"@function{len(self.functions)}", f"%{len(self.lines)}"
        self.functions.append(write_function(f"private {function}", operands, [line], results))
        wrt = [index for index, value in enumerate(operands) if value.element in FLOATS]
        wrt = wrt[: len(expected)]
        gradients = [
            Value(f"{base}#{index}", results[0].element, np.asarray(data))
            for index, data in enumerate(expected)
        ]
        self.lines.append(
            f"{base}:{len(wrt)} = scull.vjp {function}({join(operands, 'name')}) wrt = {wrt}"
            f" cotangents({join(cotangents, 'name')} : {join(cotangents, 'type')})"
            f" : ({join(operands, 'type')}) -> ({join(gradients, 'type')})"
        )
        return gradients

    def keep(self, value, roundings=0, scale=None):
        """Returns `value`. It may be off by so many roundings of `scale`, or else of itself."""
        slack = 0
        if roundings:
            unit = 2.0**-53 if value.element == "f64" else 2.0**-24
            slack = roundings * unit * np.abs(value.data if scale is None else scale)
            slack = np.where(np.isfinite(slack), slack, 0)
        self.results.append((value, slack))

    def check(self, name, operands, *expected, roundings=0, scale=None, **attributes):
        for value in self.op(name, operands, *expected, **attributes):
            self.keep(value, roundings, scale)

    def write(self, folder):
        """Writes the program and its inputs, and returns the arguments for scull-run."""
        results = [value for value, _ in self.results]
        assert results
        main = write_function("@main", self.arguments, self.lines, results)
        text = "\n".join([*self.functions, main])
        arguments = [folder / "program.mlir"]
        if self.generic:
            text = re.sub(r"(?<=[<x])(?!1x)\d+(?=x)", "?", text)
            arguments.append("--size-generic")
        arguments[0].write_text(text)
        for index, value in enumerate(self.arguments):
            data = encode(value.data, value.element).tobytes()
            dtype = "BOOL" if value.element == "i1" else value.element.upper().replace("UI", "U")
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
            raise AssertionError(
                f"{flags}: element {at} of {value.name} is {actual[at]}, not from {low[at]} to "
                f"{high[at]}, and {wrong.sum()} of {wrong.size} are wrong in\n"
                + self.lines[value.line]
            )


def run_everywhere(add_cases, elements=FLOATS):
    """Calls `add_cases(program, element)` for each type, and runs that on the CPU and in the
    interpreter. f32 also runs on the other targets, and with `?` sizes."""
    for element, generic in [*((element, False) for element in elements), ("f32", True)]:
        program = Program(generic)
        with np.errstate(all="ignore"):
            add_cases(program, element)
            targets = [["--target=cpu", "--check"]]
            if not generic:
                targets.append(["--target=reference"])
            if not generic and element == "f32":
                targets += [[f"--target={device}", "--check"] for device in DEVICES]
            program.run(*targets)


def write_function(name, arguments, lines, results):
    parameters = ", ".join(f"{value.name}: {value.type}" for value in arguments)
    header = f"func.func {name}({parameters}) -> ({join(results, 'type')}) {{"
    end = f"return {join(results, 'name')} : {join(results, 'type')}\n}}"
    return "\n".join([header, *lines, end])


def flatten(operands):
    nested = (each if isinstance(each, list) else [each] for each in operands)
    return [operand for each in nested for operand in each if operand is not None]


def join(values, field):
    return ", ".join(getattr(value, field) for value in values)
