# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root
"""A model's library, from C."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper
from onnx_text import evaluate, make_encoder, parse

ROOT = Path(sys.argv[1])
GCC = ["gcc", "-Wall", "-Wextra", "-Werror", "-I.", "-pthread"]
LINK = ["-L.", "-lminilm", "-lm", "-Wl,-rpath,$ORIGIN"]


def run(*command):
    return subprocess.check_output(list(map(str, command)), text=True)


# A stand-in that has MiniLM's interface.
model = make_encoder(width=64)
model.graph.node.insert(0, helper.make_node("Mul", ["input_ids", "attention_mask"], ["kept"]))
model.graph.node.insert(1, helper.make_node("Add", ["kept", "token_type_ids"], ["ids"]))
model.graph.input.pop()
for name in "input_ids", "attention_mask", "token_type_ids":
    model.graph.input.append(helper.make_tensor_value_info(name, 7, ["batch", "length"]))
model.graph.node[-1].output[0] = model.graph.output[0].name = "last_hidden_state"
onnx.save(model, "model.onnx")
run("scull-compile", "model.onnx", "-o", "libminilm.so")

ids = np.array([[1, 75, 20, 2]])
mean = evaluate(model, ids, np.ones_like(ids), np.zeros_like(ids))[0][0].mean(0)
run(*GCC, ROOT / "examples/embed.c", *LINK, "-o", "embed")
printed = run("./embed", *ids[0])
np.testing.assert_allclose(np.array(printed.split(), "f4"), mean / np.linalg.norm(mean), atol=1e-5)

run(*GCC, ROOT / "test/AOT/Inputs/steady.c", *LINK, "-o", "steady")
run("./steady")

# An object finds its weights beside the program that holds it.
Path("static").mkdir()
run("scull-compile", "model.onnx", "-o", "static/minilm.o", "--header=libminilm.h")
run(*GCC, ROOT / "examples/embed.c", "static/minilm.o", "-lm", "-o", "static/embed")
assert run("static/embed", *ids[0]) == printed

# Weights of more than 2 GB are mapped. The file is a hole, but for its last row.
ROWS, WIDTH = 600_000, 1024
large = parse("m (int64[1] row) => (y) { r = Gather(table, row) y = ReduceSum<keepdims = 0>(r) }")
table = large.graph.initializer.add(name="table", data_type=1, dims=[ROWS, WIDTH], data_location=1)
table.external_data.add(key="location", value="table.bin")
with Path("table.bin").open("wb") as file:
    file.seek((ROWS - 1) * WIDTH * 4)
    file.write(np.full(WIDTH, 0.5, "f4").tobytes())
onnx.save(large, "large.onnx")
try:
    run("scull-compile", "large.onnx", "-o", "liblarge.so")
    for program in "large.onnx", "liblarge.so":
        assert run("scull-run", program, f"--input=1xi64={ROWS - 1}").endswith("\n512\n")
finally:
    for name in "table.bin", "liblarge.weights":
        Path(name).unlink(missing_ok=True)

command = ["scull-compile", "model.onnx", "--emit=paddle-op", "--name=encoder", "-o", "operator"]
refusal = subprocess.run(command, capture_output=True, text=True, check=False)
assert refusal.returncode == 1 and "this model has weights" in refusal.stderr
