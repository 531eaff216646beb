"""pir.py TEST FOLDER: writes each program in TEST as Paddle's JSON, with weights of ones.

    --- NAME                                starts FOLDER/NAME.json
    x: ?x4xf32 = data()                     an input. `parameter()` is a weight
    y: 2xf32!, z: list = op(x, [1], k=2)    ! stops the gradient; a list of integers is a constant
    y: 2xf32 = while(c, x) {                its blocks end with `} {` or `}`
    ^ i: i64                                the arguments of a block

A number among the operands is an f32 constant, and None is an operand that is left out.
"""

import itertools
import json
import math
import re
import struct
import sys
from pathlib import Path

DIALECTS = {"combine": 0, "yield": 2}
OTHER_TYPES = {
    "list": {"#": "0.t_vec", "D": []},
    "array": {"#": "1.t_dense_tensor_array"},
    "none": {"#": "NULL"},
}


def get_shape(text):
    return [-1 if size == "?" else int(size) for size in text.split("x")[:-1]]


def get_type(text):
    if text in OTHER_TYPES:
        return OTHER_TYPES[text]
    return {"#": "0.t_dtensor", "D": [{"#": "0.t_" + text.split("x")[-1]}, get_shape(text)]}


def get_attribute(value):
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [get_attribute(each) for each in value]}
    kinds = {bool: "bool", int: "i64", float: "f64", str: "str"}
    return {"#": "0.a_" + kinds[type(value)], "D": value}


class Program:
    def __init__(self):
        self.blocks, self.owners = [{"args": [], "ops": []}], []
        self.values, self.weights, self.numbers = {}, {}, itertools.count(1)

    def define(self, name, text):
        self.values[name] = {"%": next(self.numbers)}
        return self.values[name] | {"TT": get_type(text.rstrip("!"))}

    def get_operand(self, value):
        if isinstance(value, list):
            self.add([("", f"{len(value)}xi64!")], "full_int_array", value=value)
        elif isinstance(value, int | float):
            self.add([("", "1xf32!")], "full", shape=[1], value=float(value))
        else:
            return value or {"%": 0}
        return self.values[""]

    def add(self, results, op, /, *operands, **attributes):
        entry = {"I": [self.get_operand(each) for each in operands]}
        entry["O"] = [self.define(*result) for result in results]
        if op == "parameter":
            name = attributes.get("name", results[0][0])
            self.weights[name] = get_shape(results[0][1])
            entry = {"#": "p", "A": [0, 1, 1, name], "O": entry["O"][0]}
        else:
            if op in ("data", "feed", "fetch"):
                attributes.setdefault("name", results[0][0])
            stops = get_attribute([text.endswith("!") for _, text in results])
            entry["#"] = f"{DIALECTS.get(op, 1)}.{op}".replace("1.builtin_", "0.")
            entry["A"] = [{"N": key, "AT": get_attribute(v)} for key, v in attributes.items()]
            entry["OA"] = [{"N": "stop_gradient", "AT": stops}]
        self.blocks[-1]["ops"].append(entry)
        return entry

    def read(self, line):
        typed = re.findall(r"(\w+): ([^\s,]+)", line.split(" = ")[0])
        if line.startswith("^"):
            for result in typed:
                argument = self.define(*result)
                self.blocks[-1]["args"].append({"#": argument["%"], "TT": argument["TT"]})
        elif line.startswith("}"):
            owner = self.owners.pop()
            owner.setdefault("regions", []).append({"blocks": [self.blocks.pop()]})
        else:
            op, arguments = re.search(r"(\w+)\((.*)\)", line).groups()
            scope = self.values | {"add": self.add, "typed": typed}
            owner = eval(f"add(typed, {op!r}, {arguments})", scope)
        if line.endswith("{"):
            self.owners.append(owner)
            self.blocks.append({"args": [], "ops": []})

    def write(self, prefix):
        document = {
            "base_code": {"magic": "pir", "version": 4},
            "program": {"regions": [{"blocks": self.blocks}]},
        }
        prefix.with_suffix(".json").write_text(json.dumps(document))
        data = b""
        for _, shape in sorted(self.weights.items()):
            description = bytes([8, 5, *itertools.chain(*((16, size) for size in shape))])
            data += struct.pack("<IQII", 0, 0, 0, len(description)) + description
            data += struct.pack("<f", 1) * math.prod(shape)
        if data:
            prefix.with_suffix(".pdiparams").write_bytes(data)


def main():
    test, folder = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    for part in test.read_text().split("\n--- ")[1:]:
        name, *lines = map(str.strip, part.splitlines())
        program = Program()
        for line in lines:
            if line and not line.startswith("#"):
                program.read(line)
        program.write(folder / name)


if __name__ == "__main__":
    main()
