"""Exports a PyTorch module as linalg on tensors, with the torch-mlir that IREE's compiler holds.

pip install iree-base-compiler timm transformers
python examples/export_linalg.py resnet18.mlir     # or minilm.mlir
"""

import subprocess
import sys
from collections.abc import Callable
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


def load_resnet18() -> tuple[Any, tuple[Any, ...]]:
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True), (torch.randn(1, 3, 224, 224),)


class Encoder(torch.nn.Module):  # type: ignore[misc]
    """Gives the model its mask as numbers, since torch-mlir fails on a constant mask."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        # torch-mlir finds only the buffers that are saved.
        for part in model.modules():
            part._non_persistent_buffers_set.clear()

    def forward(self, ids: Any, mask: Any, kinds: Any) -> Any:
        hidden = (1.0 - mask[:, None, None, :].float()) * torch.finfo(torch.float32).min
        return self.model(ids, attention_mask=hidden, token_type_ids=kinds).last_hidden_state


def load_minilm(batch: int = 1, length: int = 16) -> tuple[Any, tuple[Any, ...]]:
    import transformers

    model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    ids = torch.randint(30000, (batch, length))
    return Encoder(model), (ids, torch.ones_like(ids), torch.zeros_like(ids))


MODELS: dict[str, Callable[[], tuple[Any, tuple[Any, ...]]]] = {
    "minilm": load_minilm,
    "resnet18": load_resnet18,
}

if __name__ == "__main__":
    output = Path(sys.argv[1])
    export(*MODELS[output.stem](), output)
