"""The RMS error of a product is at most twice that of PyTorch eager, or one ulp."""

import numpy as np
import pytest
import torch

import scull


# Rows, terms and columns. With one row, PyTorch keeps a sum in each lane, and is at its best.
@pytest.mark.parametrize(
    "shape",
    [(1, 64, 512), (1, 127, 512), (1, 256, 512), (1, 4096, 256), (128, 768, 96), (24, 70000, 24)],
    ids=str,
)
@pytest.mark.parametrize("draw", ["standard_normal", "random"])
def test_error_against_eager(shape, draw):
    rows, terms, columns = shape
    sample = getattr(np.random.default_rng(0), draw)
    x, w = sample((rows, terms), np.float32), sample((columns, terms), np.float32)
    exact = x.astype(np.float64) @ w.astype(np.float64).T
    ours = scull.jit(lambda x, w: x @ w.T)(x, w)
    theirs = torch.nn.functional.linear(torch.from_numpy(x), torch.from_numpy(w)).numpy()
    one_ulp = np.linalg.norm(np.spacing(exact.astype(np.float32)))
    assert np.linalg.norm(ours - exact) <= max(2 * np.linalg.norm(theirs - exact), one_ulp)
