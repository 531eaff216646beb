"""Times models that come through torch-mlir against the same models' ONNX files.

Run it with the Python of build/frameworks, and scull-run on the PATH.
"""

import json
import runpy
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from report import format_table

EXAMPLE = runpy.run_path(str(Path(__file__).resolve().parents[1] / "examples/export_linalg.py"))
ROUNDS = 5


def measure(program: Path, arguments: tuple[Any, ...], wanted: Any, folder: Path) -> float:
    """The median time of a call, once its result is checked."""
    command = ["scull-run", str(program), "--bench=json", f"--output={folder}/result.npy"]
    for number, argument in enumerate(arguments):
        np.save(folder / f"{number}.npy", argument.numpy())
        command.append(f"--input={folder}/{number}.npy")
    report = json.loads(subprocess.check_output(command))
    error = np.linalg.norm(np.load(folder / "result.npy") - wanted)
    assert error <= 1e-4 * np.linalg.norm(wanted), (program, error)
    return float(report["median_seconds"])


def race(module: Any, arguments: tuple[Any, ...], onnx: Path | None, folder: Path) -> Iterator[str]:
    linalg = folder / "model.mlir"
    EXAMPLE["export"](module, arguments, linalg)
    if not onnx:
        onnx = folder / "model.onnx"
        torch.onnx.export(module, arguments, onnx, verbose=False)
    with torch.no_grad():
        wanted = module(*arguments).numpy()
    rounds = [
        [measure(program, arguments, wanted, folder) for program in (linalg, onnx)]
        for _ in range(ROUNDS)
    ]
    for times in zip(*rounds, strict=True):
        yield f"{statistics.median(times) * 1e3:.2f}"
    yield f"{statistics.median(ours / theirs for ours, theirs in rounds):.2f}"


def main() -> None:
    minilm = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    rows: dict[str, Any] = {
        "minilm_1x16": (*EXAMPLE["load_minilm"](1, 16), minilm),
        "minilm_8x128": (*EXAMPLE["load_minilm"](8, 128), minilm),
        "resnet18": (*EXAMPLE["load_resnet18"](), None),
    }
    with tempfile.TemporaryDirectory() as folder:
        lines = [
            [name, *race(model, inputs, onnx, Path(folder))]
            for name, (model, inputs, onnx) in rows.items()
        ]
    print(format_table(["model", "linalg (ms)", "ONNX (ms)", "ratio"], lines))


if __name__ == "__main__":
    main()
