"""PyTorch programs for torch-mlir to export. Each gives a module or a function, and arguments."""

import torch
import torch.nn.functional as F
from torch import nn


def r(*shape):
    return torch.randn(*shape)


def ids(limit, *shape):
    return torch.randint(limit, shape)


def trained(module):
    """Gives the batch norms statistics that are not the identity."""
    for norm in module.modules():
        if isinstance(norm, nn.modules.batchnorm._BatchNorm):
            norm.running_mean.normal_(std=0.1)
            norm.running_var.uniform_(0.5, 1.5)
    return module


def attention(q, k, v):
    scores = q @ k.transpose(-1, -2) / 4
    mask = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).tril()
    return scores.masked_fill(~mask, -torch.inf).softmax(-1) @ v


def rotary(x, angles):
    first, second = x.chunk(2, -1)
    return x * angles.cos() + torch.cat([-second, first], -1) * angles.sin()


def lstm_cell(x, h, c, w):
    i, f, g, o = (torch.cat([x, h], 1) @ w).chunk(4, 1)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c


def assign(x, y):
    x = x.clone()
    x[1:4, ::2] = y
    return x


def inverted_residual():
    layers = [nn.Conv2d(8, 32, 1), nn.BatchNorm2d(32), nn.ReLU6()]
    layers += [nn.Conv2d(32, 32, 3, 2, 1, groups=32), nn.BatchNorm2d(32), nn.Hardswish()]
    return trained(nn.Sequential(*layers, nn.Conv2d(32, 16, 1)))


def encoder_layer():
    return nn.TransformerEncoderLayer(32, 4, 64, batch_first=True, activation="gelu")


def functions(x):
    return [f(x) for f in (torch.tan, torch.atan, torch.sinh, torch.cosh, torch.asinh)]


def bounded_functions(x):
    small, large = x.tanh() * 0.9, x.abs() + 1
    ones = [f(small) for f in (torch.asin, torch.acos, torch.atanh, torch.log1p, torch.expm1)]
    return ones + [f(large) for f in (torch.acosh, torch.log2, torch.log10, torch.rsqrt)]


PROGRAMS = {
    "softmax": lambda: (lambda x: x.softmax(-1), r(8, 33)),
    "log_softmax": lambda: (lambda x: x.log_softmax(0), r(8, 33)),
    "layer_norm": lambda: (nn.LayerNorm(33), r(2, 8, 33)),
    "rms_norm": lambda: (nn.RMSNorm(33), r(8, 33)),
    "group_norm": lambda: (nn.GroupNorm(2, 8), r(2, 8, 5, 5)),
    "instance_norm": lambda: (nn.InstanceNorm2d(8, affine=True), r(2, 8, 5, 5)),
    "batch_norm": lambda: (trained(nn.BatchNorm2d(8)), r(2, 8, 5, 5)),
    "mlp": lambda: (nn.Sequential(nn.Linear(33, 64), nn.GELU(), nn.Linear(64, 5)), r(8, 33)),
    "activations": lambda: (
        lambda x: [f(x) for f in (F.silu, F.elu, F.mish, F.softplus, F.leaky_relu, F.logsigmoid)],
        r(8, 33),
    ),
    "functions": lambda: (functions, r(8, 33)),
    "bounded_functions": lambda: (bounded_functions, r(8, 33)),
    "rounding": lambda: (lambda x: (x.round(), x.ceil(), x.trunc(), x.floor(), x % 0.7), r(99) * 3),
    "powers": lambda: (lambda x, y: (x**2, x**-3, x.abs() ** y, 2**y, x.atan2(y)), r(33), r(33)),
    "integers": lambda: (
        lambda x, y: (x // y, x % y, x.bitwise_and(y), x.bitwise_xor(y), x.clamp(-3, 5)),
        ids(99, 33) - 50,
        ids(9, 33) + 1,
    ),
    "masks": lambda: (
        lambda x: ((x > 0).any(1), (x > -2).all(0), (x > 0).sum(), x.isnan(), x.where(x < 1, 0)),
        r(8, 33),
    ),
    "halves": lambda: (lambda x, y: (x * y + 1).float().sum(1), r(8, 33).half(), r(33).half()),
    "doubles": lambda: (lambda x: (x.exp() @ x.T).log(), r(8, 33).double().abs()),
    "max_with_index": lambda: (lambda x: (*x.max(1), *x.min(0, keepdim=True)), r(8, 33).round()),
    "argmax": lambda: (lambda x: (x.argmax(), x.argmin(1), x.int().argmax(0)), r(8, 33) * 3),
    "statistics": lambda: (lambda x: (x.mean(0), x.var(1), x.std(), x.prod(0)), r(8, 33)),
    "norms": lambda: (lambda x: (x.norm(dim=1), F.normalize(x)), r(8, 33)),
    "cross_entropy": lambda: (
        lambda x, labels: -x.log_softmax(1).gather(1, labels).mean(),
        r(8, 33),
        ids(33, 8, 1),
    ),
    "losses": lambda: (
        lambda x, y: (F.mse_loss(x, y), F.binary_cross_entropy_with_logits(x, y.sigmoid())),
        r(8, 33),
        r(8, 33),
    ),
    "embedding": lambda: (nn.Embedding(50, 33), ids(50, 2, 8)),
    "gather": lambda: (
        lambda x, i: (x.gather(1, i), x.index_select(1, i[0]), x[i[:, 0] % 8]),
        r(8, 33),
        ids(33, 8, 4),
    ),
    "one_hot": lambda: (lambda i: F.one_hot(i, 7), ids(7, 33)),
    "joins": lambda: (
        lambda x, y: (torch.cat([x, y, x], 1), torch.stack([x, y])),
        r(8, 5),
        r(8, 5),
    ),
    "slices": lambda: (lambda x: (x[1:, ::3] * 2, x[2], x.flip(1), x.roll(3, 1)), r(8, 33)),
    "assignment": lambda: (assign, r(8, 10), r(3, 5)),
    "shapes": lambda: (
        lambda x: (x.permute(2, 0, 1).reshape(4, -1), x.repeat(2, 1, 2), x[:, :1].expand(2, 5, 4)),
        r(2, 3, 4),
    ),
    "padding": lambda: (
        lambda x: [F.pad(x, (1, 2, 2, 1), mode) for mode in ("constant", "reflect", "replicate")],
        r(1, 2, 5, 6),
    ),
    "triangles": lambda: (lambda x: (x.tril(), x.triu(1), x.diagonal(), x + torch.eye(8)), r(8, 8)),
    "ranges": lambda: (lambda x: x * torch.arange(33) + torch.linspace(0, 1, 33), r(8, 33)),
    "products": lambda: (
        lambda a, b, v: (a @ b, a[0] @ v, v @ v, torch.einsum("bij,bjk->ki", a, b)),
        r(2, 8, 33),
        r(2, 33, 9),
        r(33),
    ),
    "attention": lambda: (attention, r(2, 3, 8, 16), r(2, 3, 8, 16), r(2, 3, 8, 16)),
    "rotary": lambda: (rotary, r(2, 8, 16), r(8, 16)),
    "lstm_cell": lambda: (lstm_cell, r(4, 8), r(4, 16), r(4, 16), r(24, 64)),
    "encoder_layer": lambda: (encoder_layer(), r(2, 8, 32)),
    "conv1d": lambda: (nn.Conv1d(4, 8, 5, stride=2, padding=2), r(2, 4, 33)),
    "conv2d": lambda: (nn.Conv2d(4, 8, 3, padding=2, dilation=2), r(2, 4, 9, 9)),
    "conv3d": lambda: (nn.Conv3d(2, 4, 3, padding=1), r(1, 2, 5, 6, 7)),
    "grouped_conv": lambda: (nn.Conv2d(8, 12, 3, padding=1, groups=4), r(2, 8, 9, 9)),
    "transposed_conv": lambda: (nn.ConvTranspose2d(4, 8, 3, 2, 1, 1), r(2, 4, 5, 5)),
    "inverted_residual": lambda: (inverted_residual(), r(1, 8, 14, 14)),
    "max_pool": lambda: (nn.MaxPool2d(3, 2, 1), r(2, 4, 9, 9)),
    "max_pool_with_indices": lambda: (nn.MaxPool2d(2, return_indices=True), r(2, 4, 8, 8)),
    "average_pools": lambda: (
        lambda x: (F.avg_pool2d(x, 3, 2, 1), F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)),
        r(2, 4, 9, 9),
    ),
    "adaptive_pool": lambda: (nn.AdaptiveAvgPool2d((3, 4)), r(2, 4, 9, 9)),
    "nearest": lambda: (nn.Upsample(scale_factor=2), r(1, 4, 5, 5)),
    "pixel_shuffle": lambda: (nn.PixelShuffle(2), r(1, 8, 5, 5)),
    "grid_sample": lambda: (
        lambda x, grid: F.grid_sample(x, grid.tanh(), align_corners=True),
        r(1, 2, 5, 5),
        r(1, 4, 4, 2),
    ),
    "running_sum": lambda: (lambda x: x.cumsum(1), r(8, 33)),
    "sort": lambda: (lambda x: (*x.sort(1), *x.topk(3)), r(8, 33)),
    "scatter": lambda: (lambda x, i, y: x.scatter_add(1, i, y), r(8, 33), ids(33, 8, 4), r(8, 4)),
    "sdpa": lambda: (
        F.scaled_dot_product_attention,
        r(2, 3, 8, 16),
        r(2, 3, 8, 16),
        r(2, 3, 8, 16),
    ),
}
