"""Writes the files in this folder. It needs Paddle; these are from 3.3.1."""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.static import InputSpec

HERE = Path(__file__).parent


class Scorer(nn.Layer):
    """Has parameters, buffers, an open size that it computes with, and an infinite constant."""

    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(6)
        self.batch_norm = nn.BatchNorm1D(6)
        self.dropout = nn.Dropout(0.5)
        self.weight = self.create_parameter([3, 6])
        self.register_buffer("offsets", paddle.to_tensor([2, 0, -1]))

    def forward(self, x, labels):
        h = self.dropout(nn.functional.gelu(self.batch_norm(self.norm(x))))
        logits = (h.reshape([x.shape[0], 1, -1]) * self.weight).sum(-1)
        logits += self.offsets.astype("float32")
        masked = logits.masked_fill(logits < 0, -float("inf"))
        return nn.functional.cross_entropy(logits, labels), masked


class Types(nn.Layer):
    def __init__(self):
        super().__init__()
        for dtype in ("float16", "bfloat16", "float64", "int32", "bool"):
            self.register_buffer(f"of_{dtype}", paddle.to_tensor([0, 1.5, -300]).astype(dtype))

    def forward(self, x):
        return paddle.stack([buffer.astype("float32") for buffer in self.buffers()]) + x


class Unsupported(nn.Layer):
    def forward(self, x):
        if x.sum() > 0:
            x = x.inverse()
        return x.inverse().nonzero(), paddle.fft.fft(x)


def main():
    paddle.seed(0)
    scorer = Scorer()
    for tensor in scorer.parameters():
        tensor.set_value(paddle.rand(tensor.shape) + 0.25)
    scorer.eval()
    x, labels = paddle.randn([5, 6]), paddle.to_tensor([0, 2, 1, 1, 0])
    loss, masked = scorer(x, labels)
    loss.backward()
    arrays = {"x": x, "labels": labels, "loss": loss, "masked": masked}
    arrays |= {"weight": scorer.weight, "weight_gradient": scorer.weight.grad}
    np.savez(HERE / "scorer.npz", **{name: tensor.numpy() for name, tensor in arrays.items()})
    specs = [InputSpec([None, 6], "float32", "x"), InputSpec([None], "int64", "labels")]
    paddle.jit.save(scorer, str(HERE / "scorer"), specs)
    paddle.jit.save(Types(), str(HERE / "types"), [InputSpec([], "float32", "x")])
    paddle.jit.save(Unsupported(), str(HERE / "unsupported"), [InputSpec([2, 2], "float32", "x")])


if __name__ == "__main__":
    main()
