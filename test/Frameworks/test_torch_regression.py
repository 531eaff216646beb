"""The regression example follows the same model in PyTorch, step for step."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

EXAMPLE = Path(__file__).parents[2] / "examples/robust_regression.py"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_follows_pytorch(dtype):
    example = SimpleNamespace(**runpy.run_path(str(EXAMPLE)))
    x, y = (a.astype(dtype) for a in example.load_data()[:2])
    history = list(example.train(x, y))

    x, y = torch.from_numpy(x), torch.from_numpy(y)
    layer = torch.nn.Linear(x.shape[1], 1, dtype=x.dtype)
    for parameter in layer.parameters():
        torch.nn.init.zeros_(parameter)
    for step, found in enumerate(history):
        loss = F.huber_loss(layer(x)[:, 0], y, delta=example.DELTA)
        loss = loss + example.PENALTY * layer.weight.abs().sum()
        layer.zero_grad()
        loss.backward()
        torch.optim.SGD(layer.parameters(), example.learning_rate(step)).step()
        with torch.no_grad():
            # torch.renorm adds an epsilon, which f64 would show.
            layer.weight *= (example.MAX_NORM / layer.weight.norm()).clamp(max=1)
        assert_close([torch.as_tensor(a) for a in found], [loss, layer.weight, layer.bias[0]])

    assert history[-1][0] < 0.7 * history[0][0]
    assert layer.weight.norm().item() == pytest.approx(example.MAX_NORM)
