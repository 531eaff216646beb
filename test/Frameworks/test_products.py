"""Products and resizing against the frameworks: Paddle's own ops, and a real model."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import paddle
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scull


def write_type(array):
    return f"tensor<{'x'.join([*map(str, array.shape), 'f32'])}>"


@pytest.mark.parametrize(
    "shapes", [((3,), (3,)), ((3,), (2, 3, 3)), ((2, 3, 3), (3,)), ((2, 1, 3, 3), (4, 3, 3))]
)
def test_matmul_is_paddles(shapes, tmp_path):
    random = np.random.default_rng(0)
    x, y = (random.integers(-4, 5, shape).astype(np.float32) for shape in shapes)
    for flags in itertools.product((False, True), repeat=2):
        expected = paddle.matmul(paddle.to_tensor(x), paddle.to_tensor(y), *flags).numpy()
        left, right, product = map(write_type, (x, y, expected))
        settings = "transpose_x = {}, transpose_y = {}".format(*flags).lower()
        (path := tmp_path / "matmul.mlir").write_text(f"""
            func.func @main(%x: {left}, %y: {right}) -> {product} {{
              %out = scull.matmul %x, %y {settings} : ({left}, {right}) -> {product}
              return %out : {product}
            }}""")
        assert_array_equal(scull.load(path)(x, y), expected, strict=True)


@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize("extents", [{"size": [82, 5]}, {"scale": [1.5, 2.0]}])
def test_interpolate_is_paddles(mode, extents, tmp_path):
    x = np.random.default_rng(0).standard_normal((1, 2, 2, 7), np.float32)
    ((name, entries),) = extents.items()
    for corners, align_mode in [(False, 0), *[(False, 1), (True, 0)] * (mode != "nearest")]:
        expected = paddle.nn.functional.interpolate(
            paddle.to_tensor(x),
            extents.get("size"),
            extents.get("scale"),
            mode,
            corners,
            align_mode,
        ).numpy()
        image, resized = map(write_type, (x, expected))
        (path := tmp_path / "interpolate.mlir").write_text(f"""
            func.func @main(%x: {image}) -> {resized} {{
              %out = scull.interpolate %x {name} = {entries}, align_mode = {align_mode},
                  interp_method = "{mode.removeprefix("bi")}",
                  align_corners = {str(corners).lower()} : ({image}) -> {resized}
              return %out : {resized}
            }}""")
        assert_allclose(scull.load(path)(x), expected, atol=2e-6)


@pytest.mark.slow
def test_minilm_in_scull_matches_transformers():
    example = Path(__file__).parents[2] / "examples/minilm.py"
    lines = subprocess.check_output([sys.executable, example, "--compare"], text=True).splitlines()
    _, kitten, rates = map(float, lines[2].split()[:3])
    assert kitten > 0.5 > 0.2 > rates
    assert float(lines[-1].removeprefix("largest difference from transformers:")) < 2e-6
