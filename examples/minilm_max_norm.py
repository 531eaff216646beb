"""Applies a max-norm constraint to the word embeddings of all-MiniLM-L6-v2.

scull-run maps the table straight from the model's file and runs max_norm.mlir on it. NumPy then
does the same in f64. This needs numpy and safetensors, and huggingface_hub to fetch the model.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors import safe_open

HERE = Path(__file__).resolve().parent
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TABLE = "embeddings.word_embeddings.weight"
# As in max_norm.mlir.
MAX_NORM = 1.0
# A few roundings of f32, on results that are no larger than MAX_NORM.
TOLERANCE = 4 * 2.0**-24 * MAX_NORM


def fetch_model() -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        sys.exit("give the path of model.safetensors, or install huggingface_hub to fetch it")
    return Path(hf_hub_download(MODEL, "model.safetensors"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, help="model.safetensors (default: fetch it)")
    parser.add_argument("--tool", default=HERE.parent / "build/bin/scull-run", help="scull-run")
    options = parser.parse_args()
    model = options.model or fetch_model()

    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "limited.npy")
        flags = [f"--input={model}:{TABLE}", f"--output={output}", "--bench"]
        try:
            subprocess.run([options.tool, HERE / "max_norm.mlir", *flags], check=True)
        except OSError as cause:
            sys.exit(f"cannot run {options.tool}: {cause.strerror}; scripts/build makes it")
        except subprocess.CalledProcessError:
            sys.exit(1)
        limited = np.load(output)

    with safe_open(model, framework="numpy") as file:
        table = file.get_tensor(TABLE).astype(np.float64)
    norms = np.linalg.norm(table, axis=1, keepdims=True)
    error = np.abs(limited - table * (MAX_NORM / np.maximum(norms, MAX_NORM))).max()
    print(f"clipped {np.count_nonzero(norms > MAX_NORM)} of {len(table)} rows")
    print(f"largest error against NumPy in f64: {error:.1e}")
    if not error <= TOLERANCE:
        sys.exit(f"that is above the tolerance of {TOLERANCE:.1e}")


if __name__ == "__main__":
    main()
