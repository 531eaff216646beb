# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A model from scull-run, and as a library."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
from harness import expect_failure, scull_run
from onnx_text import evaluate, make_encoder, parse, save


def compile_library(*arguments):
    subprocess.run(["scull-compile", *arguments], check=True)


def check(program, shape, *flags):
    ids = np.random.default_rng(0).integers(0, 100, shape)
    np.save("ids.npy", ids)
    scull_run(program, "--input=ids=ids.npy", "--output=hidden=y.npy", *flags)
    np.testing.assert_allclose(np.load("y.npy"), evaluate(encoder, ids)[0], atol=2e-5)


encoder = make_encoder()
onnx.save(encoder, "encoder.onnx")
check("encoder.onnx", (2, 7), "--check")
check("encoder.onnx", (3, 5), "--size-generic")
check("encoder.onnx", (1, 3), "--target=reference")
assert "hidden): 2x9x32xf32" in scull_run("encoder.onnx", "--shape=2x9xi64", "--random")
expect_failure("ids", "encoder.onnx", "--input=2x3xf32=1")
expect_failure("'words'", "encoder.onnx", "--input=words=ids.npy")
expect_failure("100", "encoder.onnx", "--input=1x1xi64=100")

# Its gradient by an input, and its profile, which has the nodes' names.
save(
    "cube.onnx",
    "m (float[N] x) => (float y) { c = Pow(x, three) y = ReduceSum<keepdims = 0>(c) }",
    three=np.float32(3),
)
assert "[3, 12]" in scull_run("cube.onnx", "--input=2xf32=1,2", "--grad=0")
assert "project_q1" in scull_run("encoder.onnx", "--input=ids.npy", "--profile")

# An input may decide a size.
save("sized.onnx", "m (float[6] x, int64[2] shape) => (y) { y = Reshape(x, shape) }")
assert "3x2xf32" in scull_run("sized.onnx", "--input=6xf32=1", "--input=2xi64=3,-1")

# One library serves all sizes, from any folder.
Path("built").mkdir()
compile_library("encoder.onnx", "-o", "built/libencoder.so")
Path("built").rename("moved")
for shape in (1, 1), (1, 19), (3, 8):
    check("moved/libencoder.so", shape)
compile_library("encoder.onnx", "--shape=1x?xi64", "-o", "libsingle.so")
check("libsingle.so", (1, 4))
expect_failure("1x?xi64", "libsingle.so", "--input=2x2xi64=0")

# It takes no weights but its own.
weights = Path("moved/libencoder.weights")
whole = weights.read_bytes()
weights.write_bytes(whole[:-1])
expect_failure("libencoder.weights", "moved/libencoder.so", "--input=ids.npy")
encoder.graph.initializer[2].raw_data = bytes(len(encoder.graph.initializer[2].raw_data))
onnx.save(encoder, "other.onnx")
compile_library("other.onnx", "-o", "libother.so")
shutil.copy("libother.weights", weights)
expect_failure("libencoder.weights", "moved/libencoder.so", "--input=ids.npy")
weights.unlink()
expect_failure("libencoder.weights", "moved/libencoder.so", "--input=ids.npy")


def count_kernels(layers):
    onnx.save(make_encoder(layers), "deep.onnx")
    compile_library("deep.onnx", "--emit=llvm", "-o", "deep.ll")
    return len(re.findall("^define ", Path("deep.ll").read_text(), re.MULTILINE))


assert count_kernels(12) == count_kernels(6)

# Names stay text in headers, traces and pictures.
NAME = '*/ #error "a\\\n??/ %s </b>'
named = parse("m (float[4] x) => (float[4] y) { y = Exp(x) }")
named.graph.input[0].name = named.graph.node[0].input[0] = named.graph.node[0].name = NAME
named.graph.output[0].name = named.graph.node[0].output[0] = NAME + "2"
onnx.save(named, "named.onnx")
compile_library("named.onnx", "-o", "libnamed.so")
subprocess.run(["gcc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", "libnamed.h"], check=True)
scull_run("named.onnx", "--random", "--profile=trace.json")
assert "#error" in str(json.loads(Path("trace.json").read_text()))
picture = subprocess.check_output(["scull-run", "named.onnx", "--explain=dot"], text=True)
assert "#error" in picture
assert "#error" not in re.sub(r'"(\\.|[^"\\])*"', "", picture)
