"""`scull.load` on what scull-compile wrote."""

import subprocess

import numpy as np
import pytest

import scull

PROGRAM = """
func.func @scale(%x: tensor<?x?xf32>, %s: tensor<f32>) -> tensor<?x?xf32> {
  %y = scull.OP %x, %s : (tensor<?x?xf32>, tensor<f32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}"""


def build(folder, op="mul"):
    path, text = folder / "scale.so", PROGRAM.replace("OP", op)
    subprocess.run(["scull-compile", "-", "-o", path], input=text, text=True, check=True)
    return path


def test_it_serves_any_size_and_layout(tmp_path):
    scale = scull.load(build(tmp_path))
    x = np.arange(600_000, dtype="f4").reshape(600, 1000)
    for view in x, x.T, x[::-2, 3:5], np.broadcast_to(x[0], (4, 1000)), x[:0]:
        np.testing.assert_array_equal(scale(view, 2), view * 2, strict=True)


def test_a_file_that_is_compiled_again_gives_the_new_code(tmp_path):
    first, second = (scull.load(build(tmp_path, op)) for op in ("mul", "add"))
    x = np.full((1, 1), 3, "f4")
    assert (first(x, 2).item(), second(x, 2).item()) == (6, 5)


def test_errors(tmp_path):
    path = build(tmp_path)
    scale, x = scull.load(path, entry="scale"), np.ones((2, 2), "f4")
    with pytest.raises(scull.ShapeError, match="takes 2 arguments, not 1"):
        scale(x)
    with pytest.raises(scull.ShapeError, match=r"must be \?x\?xf32, but is 2x2xf64"):
        scale(x.astype("f8"), 1)
    with pytest.raises(scull.TraceError, match="cannot be traced or differentiated"):
        scull.jit(scale)(x, 1.0)
    with pytest.raises(ValueError, match="holds only @scale"):
        scull.load(path, entry="other")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(scull.ScullError, match="it is damaged"):
        scull.load(path)


@pytest.mark.parametrize(
    ("name", "contents", "kind"),
    [
        ("model.bin", b"\x08\x09\x12\x07pytorch" + b"(" * 999, "an ONNX model"),
        ("model.gguf", b"GGUF\3\0\0\0", "a GGUF model"),
        ("config.txt", b'{"sizes": [' + b"1, " * 50_000 + b"1]}", "JSON"),
        ("libstep.so", b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named(tmp_path, name, contents, kind):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(scull.ScullError, match=f"{name}': it is {kind}, not a program"):
        scull.load(tmp_path / name)
