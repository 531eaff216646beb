"""PyTorch programs, exported through torch-mlir, against PyTorch."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves
from torch_mlir_programs import PROGRAMS

import scull

EXAMPLE = runpy.run_path(Path(__file__).parents[2] / "examples/export_linalg.py")
WITH_OPEN_BATCH = [
    "argmax", "attention", "conv2d", "embedding", "encoder_layer", "group_norm", "joins",
    "layer_norm", "max_pool", "mlp", "padding", "softmax", "statistics",
]  # fmt: skip


class Flattened(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *arguments):
        return tuple(tree_leaves(self.function(*arguments)))


def compare(function, arguments, folder, *flags, tolerance=2e-5, **options):
    module, path = Flattened(function), folder / "program.mlir"
    EXAMPLE["export"](module, tuple(arguments), path, **options)
    with torch.no_grad():
        wanted = [result.numpy() for result in module(*arguments)]
    for number, argument in enumerate(arguments):
        np.save(folder / f"in{number}.npy", argument.numpy())
    command = [sys.executable, "-c", "from scull._tools import run_main; run_main()", path]
    command += [f"--input={folder}/in{number}.npy" for number in range(len(arguments))]
    command += [f"--output={folder}/out{number}.npy" for number in range(len(wanted))]
    subprocess.run([*command, *flags], check=True)
    for number, expected in enumerate(wanted):
        found = np.load(folder / f"out{number}.npy")
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind == "f":
            limit = tolerance * np.median(abs(expected))
            np.testing.assert_allclose(found, expected, rtol=tolerance, atol=limit)
        else:
            np.testing.assert_array_equal(found, expected)
    return path, wanted


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name, tmp_path):
    torch.manual_seed(0)
    function, *arguments = PROGRAMS[name]()
    compare(function, arguments, tmp_path, "--check")


@pytest.mark.parametrize("name", WITH_OPEN_BATCH)
def test_open_batch(name, tmp_path):
    torch.manual_seed(0)
    function, *arguments = PROGRAMS[name]()
    shapes = (tuple({0: torch.export.Dim.AUTO} for _ in arguments),)
    compare(function, arguments, tmp_path, "--size-generic", "--check", dynamic_shapes=shapes)


def test_large_weights(tmp_path):
    torch.manual_seed(0)
    x = torch.randn(4, 600)
    path, (wanted,) = compare(torch.nn.Linear(600, 600), [x], tmp_path, "--check")
    np.testing.assert_allclose(scull.load(path)(x.numpy()), wanted, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["minilm", "resnet18"])
def test_pretrained_model(name, tmp_path):
    pytest.importorskip("timm")
    torch.manual_seed(0)
    module, arguments = EXAMPLE["MODELS"][name]()
    compare(module, arguments, tmp_path, "--check", tolerance=1e-4)
