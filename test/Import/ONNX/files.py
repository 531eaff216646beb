# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Files as users save them, and as they get damaged."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
from harness import expect_failure, scull_run
from onnx import helper
from onnx_text import make_encoder, parse

LAYER = "layer (float[1, 2] x) => (float[1, 2] y) { y = MatMul(x, w) }"
WEIGHT = np.array([[1, 2], [3, 4]], "f4")
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 90387606\n"


def write(path, model):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return path


def check_runs(path):
    assert "[[7, 10]]" in scull_run(path, "--input=1x2xf32=1,2")


def refuse(message, model, path="bad/m.onnx"):
    expect_failure(message, write(path, model), "--random")


def with_external_data(location, **place):
    model = parse(LAYER, w=WEIGHT)
    weight = model.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **place}.items():
        weight.external_data.add(key=key, value=str(value))
    return model


def with_weight(weight):
    model = parse(LAYER)
    is_sparse = isinstance(weight, onnx.SparseTensorProto)
    (model.graph.sparse_initializer if is_sparse else model.graph.initializer).append(weight)
    return model


def make_sparse(indices):
    values = onnx.numpy_helper.from_array(WEIGHT.ravel(), "w")
    return helper.make_sparse_tensor(
        values, onnx.numpy_helper.from_array(np.array(indices)), [2, 2]
    )


# Ways to store one model.
good = parse(LAYER, w=WEIGHT)
check_runs(write("a $(b) c/Modèle.ONNX", good))
check_runs("a $(b) c")
check_runs(write("m.onnx", with_weight(helper.make_tensor("w", 1, [2, 2], WEIGHT.ravel()))))
check_runs(write("m.onnx", with_weight(make_sparse([0, 1, 2, 3]))))
check_runs(write("m.onnx", with_weight(make_sparse([[0, 0], [0, 1], [1, 0], [1, 1]]))))
listed = parse(LAYER, w=WEIGHT)
listed.graph.input.append(helper.make_tensor_value_info("w", 1, [2, 2]))
check_runs(write("m.onnx", listed))
write("outer/data/w.bin", b"odd" + WEIGHT.tobytes())
check_runs(write("outer/m.onnx", with_external_data("data/w.bin", offset=3, length=16)))

# A hub's cache links each file to a folder of blobs.
write("blobs/1", with_external_data("w.bin"))
write("blobs/2", WEIGHT.tobytes())
Path("snapshot").mkdir()
Path("snapshot/m.onnx").symlink_to("../blobs/1")
Path("snapshot/w.bin").symlink_to("../blobs/2")
check_runs("snapshot/m.onnx")

# Files that are no model.
whole = good.SerializeToString()
refuse("it is empty", b"")
refuse("a Git LFS pointer", POINTER)
refuse("an HTML page", b"<!DOCTYPE html><p>Not found")
refuse("not a valid protocol buffer", b"\x08\x0a\x3a\x02\x0f\x00")
refuse("2 graphs where a model has one", whole + whole)
for length in range(1, len(whole) - len(good.opset_import[1].SerializeToString()) - 2, 3):
    refuse("cut short", whole[:length])
refuse("it has no outputs", parse("m (float x) => () { y = Neg(x) }"))
refuse("its input 'x'", parse("m (float[4611686018427387904, 8] x) => (y) { y = Neg(x) }"))
expect_failure("No such file", "missing.onnx")
os.mkfifo("pipe.onnx")
expect_failure("is not a regular file", "pipe.onnx")
Path("empty").mkdir()
expect_failure("the folder holds no .onnx file", "empty")
write("outer/n.onnx", good)
expect_failure("name one of them: m.onnx, n.onnx", "outer")

# Weights that are missing, or contradict their sizes.
for sizes, message in (
    ([2, 3], "which takes 24 bytes, but it has 16"),
    ([1 << 20, 1 << 20], "but it has 16"),
    ([1 << 62, 4], "the tensor 'w'"),
    ([-2, 2], "has a negative size"),
):
    refuse(
        message,
        with_weight(onnx.TensorProto(name="w", data_type=1, dims=sizes, raw_data=bytes(16))),
    )
refuse("in segments", with_weight(onnx.TensorProto(segment=onnx.TensorProto.Segment(end=1))))
refuse("the sparse tensor 'w' do not fit", with_weight(make_sparse([0, 1, 2, 4])))
refuse("cannot read its weights 'bad/gone.bin'", with_external_data("gone.bin"))
write("bad/short.bin", bytes(15))
refuse("'bad/short.bin' is cut short", with_external_data("short.bin"))
refuse("the offset of the tensor 'w' is not a size", with_external_data("short.bin", offset=-1))
write("bad/pointer.bin", POINTER)
refuse("a Git LFS pointer", with_external_data("pointer.bin"))
Path("bad/link.bin").symlink_to("../blobs/2")
for location in "../blobs/2", "x/../../blobs/2", Path("blobs/2").resolve(), "link.bin":
    refuse("lies outside the model's folder", with_external_data(location))

# Nesting without end.
calls_itself = (
    'm (float x) => (y) { y = local.F(x) }\n<domain: "local"> F (a) => (b) { b = local.F(a) }'
)
refuse("limit", parse(calls_itself))

# Whatever is damaged, the answer is a program or an error.
encoder = make_encoder(layers=1, width=4, heads=2, words=2).SerializeToString()
chance = random.Random(0)
for _ in range(100):
    damaged = bytearray(encoder)
    damaged[chance.randrange(len(damaged))] ^= 1 << chance.randrange(8)
    command = [shutil.which("scull-translate"), write("m.onnx", bytes(damaged))]
    assert subprocess.run(command, capture_output=True, check=False).returncode in (0, 1)
