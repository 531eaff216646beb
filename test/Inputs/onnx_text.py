"""ONNX models from ONNX's own textual syntax.

As a script, `onnx_text.py FILE FOLDER` writes the part after each `#--- NAME` as FOLDER/NAME.onnx.
"""

import re
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator


def parse(text, /, opset=23, **weights):
    """A model that has no header gets one. `weights` become its initializers."""
    if not re.match(r"(\s|#.*\n)*<", text):
        text = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>\n{text}'
    model = onnx.parser.parse_model(text)
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    return model


def save(path, text, /, **options):
    onnx.save(parse(text, **options), path)
    return path


def make_encoder(layers=2, width=32, heads=4, words=100):
    """A small BERT of any batch and length, with the shape arithmetic that exporters write."""
    random = np.random.default_rng(0)
    weights = {"table": random.standard_normal((words, width), "f4")}
    lines = [
        "x0 = Gather(table, ids)",
        "lead = Shape<end = 2>(ids)",
        "split = Concat<axis = 0>(lead, heads)",
        "joined = Concat<axis = 0>(lead, rest)",
    ]
    for n in range(layers):
        for name in "qkvo":
            weights[f"w{name}{n}"] = random.standard_normal((width, width), "f4") / width
        weights[f"gain{n}"] = random.standard_normal(width, "f4")
        for name, order in ("q", "0, 2, 1, 3"), ("k", "0, 2, 3, 1"), ("v", "0, 2, 1, 3"):
            lines += [
                f"[project_{name}{n}] {name}a{n} = MatMul(x{n}, w{name}{n})",
                f"{name}b{n} = Reshape({name}a{n}, split)",
                f"{name}{n} = Transpose<perm = [{order}]>({name}b{n})",
            ]
        lines += [
            f"scores{n} = MatMul(q{n}, k{n})",
            f"shares{n} = Softmax(scores{n})",
            f"mixed{n} = MatMul(shares{n}, v{n})",
            f"rows{n} = Transpose<perm = [0, 2, 1, 3]>(mixed{n})",
            f"flat{n} = Reshape(rows{n}, joined)",
            f"out{n} = MatMul(flat{n}, wo{n})",
            f"sum{n} = Add(out{n}, x{n})",
            f"x{n + 1} = LayerNormalization(sum{n}, gain{n})",
        ]
    lines.append(f"hidden = Identity(x{layers})")
    head = f"encoder (int64[batch, length] ids) => (float[batch, length, {width}] hidden)"
    body = "\n".join(lines)
    return parse(f"{head} {{\n{body}\n}}", heads=[heads, -1], rest=[width], **weights)


def evaluate(model, *inputs):
    """By ONNX's own reference."""
    names = [value.name for value in model.graph.input]
    return ReferenceEvaluator(model).run(None, dict(zip(names, inputs, strict=True)))


if __name__ == "__main__":
    _, *parts = re.split(r"^#--- (\S+)$", Path(sys.argv[1]).read_text(), flags=re.MULTILINE)
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    for part_name, part in zip(parts[::2], parts[1::2], strict=True):
        save(Path(sys.argv[2], f"{part_name}.onnx"), part)
