"""Decides, once for each GPU, whether Scull may run on it."""

import functools
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch

import scull


def _sample(xp: Any, x: Any, half: Any, scale: Any) -> dict[str, Any]:
    """Has each sort of kernel, for `xp` being Scull or NumPy."""
    y = x * scale + half.astype("float32")
    return {
        "a math function": xp.exp(y / 32),
        "a conversion to f16": y.astype("float16"),
        "a sum of short rows": half.astype("float32").reshape(-1, 16).sum(1),
        "a sum of long rows": y - y.sum(1, keepdims=True),
        "a sum of columns": y.sum(0),
        "a transpose": x.T,
    }


def find_wrong_answer(device: torch.device) -> str | None:
    """Runs a small program on the device, and names the first result that differs from NumPy's."""
    # With small integers, only the math function rounds.
    numbers = np.random.default_rng(0).integers(-8, 9, (2, 72, 1040))
    arrays = numbers[0].astype("float32"), numbers[1].astype("float16")
    program = scull.jit(lambda *arguments: _sample(scull, *arguments))
    results = program(*(torch.from_numpy(array).to(device) for array in arrays), 3.0)
    for name, expected in _sample(np, *arrays, 3.0).items():
        if not np.allclose(results[name].cpu().numpy(), expected, rtol=1e-6, atol=0):
            return name
    return None


def _examine(device: torch.device) -> str | None:
    if torch.version.hip:
        return "a tensor is on a GPU of AMD's"
    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        return "this PyTorch is too old to share its CUDA stream"
    try:
        if torch.cuda.get_device_capability(device) < (7, 5):
            return "the GPU is older than sm_75"
        wrong = find_wrong_answer(device)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        return f"Scull cannot run on {device}: {cause}"
    return wrong and f"Scull's check of {device} got {wrong} wrong"


@functools.cache
def gpu_objection(device: torch.device) -> str | None:
    """Says why Scull cannot run on this GPU, if it cannot. The first time, it also warns."""
    # Another thread has none of the modes that make tensors fake while PyTorch traces.
    with ThreadPoolExecutor(1) as thread:
        reason = thread.submit(_examine, device).result()
    if reason:
        warnings.warn(f"{reason}, so PyTorch runs the graphs on {device}", stacklevel=1)
    return reason
