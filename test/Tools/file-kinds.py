# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %programs %root
"""A file of a kind that Scull does not read gets one short line that names the kind."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
from harness import write_safetensors

PROGRAMS, ROOT = sys.argv[1:]
TEXT = Path(PROGRAMS).read_text()


def fail(*command):
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert result.returncode == 1, (command, result)
    return result.stderr


def check(kind, *command):
    errors = fail(*command)
    assert f"it is {kind}" in errors and errors.count("\n") == 1 and len(errors) < 250, errors[:999]


def make_zip(member):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(member, b"(" * 999)
    return file.getvalue()


def make_tar():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.add(PROGRAMS, "programs.mlir")
    return file.getvalue()


FILES = [
    ("an ONNX model", b"\x08\x09\x12\x07pytorch\x1a\x032.1:" + b"(" * 999),
    ("JSON", json.dumps({"layers": list(range(50_000))}).encode()),
    ("JSON", b'\xef\xbb\xbf\n {"abc":  {"b": 1}}'),
    ("JSON", b'{"abcd":{"b": 1}}'),
    ("a Paddle program", Path(ROOT, "test/Python/Inputs/paddle/scorer.json").read_bytes()),
    ("a zip archive of NumPy arrays", make_zip("x.npy")),
    ("a PyTorch checkpoint", make_zip("model/data.pkl")),
    ("a PyTorch checkpoint", pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)),
    ("a zip archive", make_zip("notes.txt")),
    ("a Python pickle", pickle.dumps({"w": np.ones(3)})),
    ("a GGUF model", b"GGUF\3\0\0\0" + bytes(64)),
    ("an HDF5 file", b"\x89HDF\r\n\x1a\n" + bytes(64)),
    ("a Git LFS pointer", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"),
    ("an HTML page", b"<!DOCTYPE html>" + b"<p>" * 999),
    ("compressed with gzip", gzip.compress(TEXT.encode())),
    ("compressed with bzip2", bz2.compress(TEXT.encode())),
    ("compressed with xz", lzma.compress(TEXT.encode())),
    ("a tar archive", make_tar()),
    *[("UTF-16 text", TEXT.encode(code)) for code in ("utf-16", "utf-16-le", "utf-16-be")],
    ("UTF-32 text", TEXT.encode("utf-32")),
    ("a table of numbers in text", b"1.5,2\n3,4\n"),
    ("text with a terminal's colour codes", b"\x1b[1m" + TEXT.encode()),
    ("binary data", np.arange(999, dtype="f4").tobytes()),
]
for kind, contents in FILES:
    # The name promises what each reader wants.
    for name in "x.mlir", "x.npy":
        Path(name).write_bytes(contents)
    check(kind, "scull-run", "x.mlir")
    check(kind, "scull-run", PROGRAMS, "--entry=negate", "--input=x.npy")

Path("x.onnx").write_bytes(FILES[0][1])
check("an ONNX model", "scull-opt", "x.onnx")
check("an ONNX model", "scull-run", PROGRAMS, "--plugin=x.onnx")
check("an ONNX model", "scull-xpu-sim", "x.onnx")
check(
    "the weights of a Paddle program",
    "scull-opt",
    f"{ROOT}/test/Python/Inputs/paddle/scorer.pdiparams",
)
Path("train.PY").write_text("import torch\n")
check("Python source", "scull-run", "train.PY")

# What one reader takes, the other names.
np.save("x.npy", np.ones(2, "f4"))
entry = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
write_safetensors("x.safetensors", {"x": entry}, bytes(8))
check("a NumPy .npy file", "scull-run", "x.npy")
check("a safetensors file", "scull-run", "x.safetensors")
negate = ["scull-run", PROGRAMS, "--entry=negate"]
check("text, not a .npy", *negate, f"--input={PROGRAMS}")
np.savez("x.npz", x=np.ones(2, "f4"))
check("a zip archive of NumPy arrays", *negate, "--input=x.npz:x")
check("a .npy file, whose tensor has no name", *negate, "--input=x.npy:x")

# What a file holds counts for more than its name.
Path("x.safetensors").rename("weights.bin")
Path("program.py").write_bytes(b"// caf\xe9 \x1b\n" + TEXT.encode())
subprocess.run(["scull-run", "program.py", "--entry=negate", "--input=weights.bin:x"], check=True)

# No diagnostic quotes a huge line, from the parser or from a pass.
numbers = ", ".join(["1.0"] * 50_000)
table = f"%t = arith.constant dense<[{numbers}]> : tensor<50000xf32>"
for message, rest in [
    ("use of undeclared SSA value", "%0 = scull.exp %absent : tensor<f32>"),
    ("recursion is not supported", "call @main() : () -> ()"),
    ("custom op", "x" * 50_000),
]:
    Path("long.mlir").write_text(f"func.func @main() {{ {table} {rest} return }}")
    for command in ["scull-run"], ["scull-opt", "--scull-cpu-pipeline"]:
        errors = fail(*command, "long.mlir")
        assert message in errors and "long.mlir:1:" in errors and len(errors) < 999, errors[:999]
        assert rest[:9] in errors, errors
assert len(fail(*negate, f"--input=2xf32={'1,' * 50_000}")) < 999
