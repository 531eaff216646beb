"""Exports a PyTorch module as linalg on tensors, with the torch-mlir that IREE's compiler holds.

pip install iree-base-compiler timm
python examples/export_linalg.py resnet18.mlir
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
from iree.compiler.extras.fx_importer import FxImporter
from iree.compiler.tools.binaries import find_tool
from torch._decomp import get_decompositions

PASSES = (
    "builtin.module(torchdynamo-export-to-torch-backend-pipeline,"
    "torch-backend-to-linalg-on-tensors-backend-pipeline)"
)
UNKNOWN_TO_TORCH_MLIR = [
    torch.ops.aten._native_batch_norm_legit,
    torch.ops.aten._native_batch_norm_legit_no_training,
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu,
    torch.ops.aten.grid_sampler_2d,
    torch.ops.aten.squeeze,
]


def export(module: Any, arguments: tuple[Any, ...], path: Path, **options: Any) -> None:
    """The options are those of `torch.export.export`."""
    program = torch.export.export(module.eval(), arguments, **options)
    program = program.run_decompositions(get_decompositions(UNKNOWN_TO_TORCH_MLIR))
    importer = FxImporter()
    importer.import_frozen_program(program)
    command = [find_tool("iree-opt"), f"--pass-pipeline={PASSES}", "-o", str(path)]
    subprocess.run(command, input=str(importer.module), text=True, check=True)


if __name__ == "__main__":
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    export(model, (torch.randn(1, 3, 224, 224),), Path(sys.argv[1]))
