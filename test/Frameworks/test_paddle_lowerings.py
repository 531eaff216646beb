"""Paddle's memory-bound ops, against its eager mode: values, gradients, and saved."""

import numpy as np
import pytest

import scull
import scull.paddle
from scull.paddle import _partition

paddle = pytest.importorskip("paddle")
F = paddle.nn.functional
ops = paddle._C_ops

pytestmark = pytest.mark.filterwarnings("error:Scull leaves")
TOLERANCE = {"float32": 2e-5, "float64": 1e-12}


def arguments(dtype):
    """x and y hold the kinks of every activation, and ties. p is positive, and n holds labels."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 4, 6)) * 2
    x[0] = [0, 1, -1, 3, -3, 6]
    x[1, :4] = [5, 5, -5, -5]
    y[0, :2] = x[0, :2]
    p = rng.uniform(0.1, 3, size=(4, 6))
    return [x.astype(dtype), y.astype(dtype), p.astype(dtype), np.array([5, 0, 2, 2])]


def batch_norm(x, y, p, **options):
    mean, variance = y[0].detach(), p[0].detach()
    return F.batch_norm(x, mean, variance, y[1], y[2], training=False, **options)


def unscaled_batch_norm(x, mean, variance):
    return ops.batch_norm(x, mean, variance, None, None, True, 0.9, 1e-5, "NCHW", True, False)[0]


# Scull leaves a lone view to Paddle, so each is followed by an op that reads it.
CASES = {
    "arithmetic": lambda x, y, p, n: [
        x + y[0],
        x - y,
        x * y[:, :1],
        x / p,
        paddle.add_n([x, y, x]),
    ],
    "scalars": lambda x, y, p, n: [x * 0.1, x * y + 0.1, 0.1 - x, x / 3, 0.3 / p, -x],
    "scale": lambda x, y, p, n: [
        paddle.scale(x, 0.1, 0.7, bias_after_scale=False),
        paddle.scale(x, p[0, :1] * 2),
    ],
    "integers": lambda x, y, p, n: [n + 16777217, n * 3 - n, n * 0.5, n.abs(), n.sum(), n.max()],
    "powers": lambda x, y, p, n: [x**2, x**3, p**0.375, p**y, 2**x, x.square(), p.pow(-1.5)],
    "roots": lambda x, y, p, n: [p.sqrt(), p.rsqrt(), p.reciprocal()],
    "logarithms": lambda x, y, p, n: [p.log(), p.log1p(), p.log2(), p.log10()],
    "smooth": lambda x, y, p, n: [x.exp(), x.expm1(), x.tanh(), x.erf(), x.sin(), x.cos()],
    "steps": lambda x, y, p, n: [x.floor() + y, x.ceil() + y, x.sign() + y, x.abs()],
    "extremes": lambda x, y, p, n: [paddle.maximum(x, y), paddle.minimum(x, y)],
    "compare": lambda x, y, p, n: [x < y, x <= y, x > 0.1, x >= y, x == y, x != y, n > 1],
    "classify": lambda x, y, p, n: [(x / x).isnan(), (1 / x).isinf(), (1 / x).isfinite()],
    "logic": lambda x, y, p, n: [
        *[f(x > 0, y > 0) for f in (paddle.logical_and, paddle.logical_or, paddle.logical_xor)],
        paddle.logical_not(x > 0),
        ((x > 0) & (y > 0)) ^ (~(p > 1) | (y > 1)),
    ],
    "cast": lambda x, y, p, n: [x.astype("int32"), x.astype("bool"), n.astype(x.dtype), x.clone()],
    "detach": lambda x, y, p, n: [x.detach() * x],
    "clip": lambda x, y, p, n: [x.clip(-1, 3), x.clip(min=0.1), x.clip(max=0.0), n.clip(1, 3)],
    "where": lambda x, y, p, n: [paddle.where(x > 0, x, y), paddle.where(y[0] > 0, x, y[1])],
    "masked_fill": lambda x, y, p, n: [
        x.masked_fill(y[0] > 0, 0.1),
        x.detach().masked_fill(y > 0, p.sum()),
    ],
    "relu": lambda x, y, p, n: [F.relu(x), F.relu6(x), F.leaky_relu(x, 0.1), F.elu(x, 0.5)],
    "scaled_elu": lambda x, y, p, n: [F.celu(x, 0.5), F.selu(x, 1.25, 1.5)],
    "gelu": lambda x, y, p, n: [F.gelu(x), F.gelu(x, approximate=True)],
    "sigmoid": lambda x, y, p, n: [F.sigmoid(x), F.log_sigmoid(x), F.silu(x), F.swish(x)],
    "soft": lambda x, y, p, n: [F.softplus(x), F.softplus(x, 2, 2), F.softsign(x), F.mish(x)],
    "hard": lambda x, y, p, n: [F.hardtanh(x), F.hardsigmoid(x), F.hardswish(x)],
    "sum": lambda x, y, p, n: [
        *[x.sum(), x.sum(-1), x.sum([0, 1], keepdim=True), x.sum().sum(0)],
        *[(x > 0).sum(1), n.astype("int32").sum(), x.sum(0, dtype="float64")],
    ],
    "mean": lambda x, y, p, n: [x.mean(), x.mean(0, keepdim=True), F.l1_loss(x, y)],
    "max": lambda x, y, p, n: [x.max(), x.max(1), x.min(-1, keepdim=True)],
    "amax": lambda x, y, p, n: [x.amax(), x.amax(1), x.amin(-1, keepdim=True)],
    "truth": lambda x, y, p, n: [(x > 4).any(1), (x > -4).all(0, keepdim=True), (x > 0).all()],
    "logsumexp": lambda x, y, p, n: [x.logsumexp(), x.logsumexp(0, keepdim=True)],
    "variance": lambda x, y, p, n: [x.var(1), x.std(), x.var(0, unbiased=False)],
    "variance_ops": lambda x, y, p, n: [
        ops.var(x, [1], True, True, 0.5),
        ops.std(x, [], False, True, 1.0),
    ],
    "norms": lambda x, y, p, n: [x.norm(), x.norm(1, 1), F.normalize(x)],
    "other_norms": lambda x, y, p, n: [
        x.norm(4, 0),
        x.norm("fro", [0, 1]),
        paddle.linalg.vector_norm(x, 4, [0, 1], keepdim=True),
        paddle.dist(x, y[0], 4),
        F.cosine_similarity(x, y),
    ],
    "l1_norm": lambda x, y, p, n: [ops.l1_norm(x.astype("float32")).astype("int32")],
    "renorm": lambda x, y, p, n: [paddle.renorm(x, 2.0, 0, 6.0), paddle.renorm(y, 1.5, -1, 4.0)],
    "softmax": lambda x, y, p, n: [F.softmax(x), F.softmax(x, 0), F.log_softmax(x)],
    "layer_norm": lambda x, y, p, n: [
        F.layer_norm(x, [6], y[0], y[1]),
        F.layer_norm(x.reshape([2, 2, 6]), [2, 6], y[:2].flatten(), epsilon=5e-4),
    ],
    "batch_norm": lambda x, y, p, n: [
        batch_norm(x, y, p),
        batch_norm(x.reshape([2, 6, 2]), y, p, data_format="NCL"),
        batch_norm(x.reshape([2, 2, 6]), y, p, data_format="NLC"),
        unscaled_batch_norm(x, y[0].detach(), p[0].detach()),
    ],
    "group_norm": lambda x, y, p, n: [
        F.group_norm(x, 2, 2**-10, y[2], y[1]),
        F.group_norm(x.reshape([1, 6, 2, 2]), 3, weight=y[3]),
        F.group_norm(x.reshape([2, 2, 6]), 2, weight=y[2], bias=y[1], data_format="NLC"),
    ],
    "instance_norm": lambda x, y, p, n: [
        F.instance_norm(x.reshape([1, 6, 4]), weight=y[0], bias=y[1], eps=2**-10),
        F.instance_norm(x.reshape([2, 2, 2, 3])),
    ],
    "dropout": lambda x, y, p, n: [
        F.dropout(x, 0.25, training=False) * y,
        F.dropout(x, 0.25, training=False, mode="downscale_in_infer"),
    ],
    "losses": lambda x, y, p, n: [F.smooth_l1_loss(x, y, delta=0.5), F.mse_loss(x, y)],
    "cross_entropy": lambda x, y, p, n: [
        F.cross_entropy(x, n),
        F.cross_entropy(x, n, ignore_index=2),
        F.cross_entropy(x.T, n.unsqueeze(0), axis=0, reduction="none"),
        F.cross_entropy(x, F.softmax(y), soft_label=True),
    ],
    "nll_loss": lambda x, y, p, n: [
        F.nll_loss(x, n),
        F.nll_loss(x, n, p[0], reduction="sum"),
        F.nll_loss(x, n, ignore_index=2, reduction="none"),
        F.nll_loss(x.reshape([2, 6, 2]), n.reshape([2, 2])),
        # Paddle writes past the end of a reduced result if it ignores any label but the first.
        F.nll_loss(x, n, p[0], ignore_index=5),
        F.nll_loss(x[:1], n[:1], ignore_index=5),
    ],
    "binary_cross_entropy": lambda x, y, p, n: [
        F.binary_cross_entropy_with_logits(x + 0.25, F.sigmoid(y), reduction="none"),
        F.binary_cross_entropy_with_logits(x + 0.25, F.sigmoid(y), p, pos_weight=p[0]),
        ops.sigmoid_cross_entropy_with_logits(x + 0.25, (y > 0).astype(x.dtype), None, True, 1),
    ],
    "constants": lambda x, y, p, n: [
        x + paddle.full_like(x, 0.1),
        x * paddle.full([6], 0.1, x.dtype),
        x * paddle.to_tensor([1.0, 2, 3, 4, 5, 0.1], x.dtype),
        n + paddle.arange(9, -3, -3),
    ],
    "sizes": lambda x, y, p, n: [
        x.reshape([paddle.shape(x)[0] * 2, -1]) * 2,
        x + paddle.ones([paddle.shape(x)[0], 1], x.dtype),
        n + x.numel() // 5,
        x.reshape(ops.shape(x.T)) * 2,
    ],
    "reshape": lambda x, y, p, n: [x.reshape([0, -1, 2]) * 2, x.reshape([2, 3, 4]).flatten(1) * 2],
    "squeeze": lambda x, y, p, n: [x.unsqueeze([0, -1, 1]) * 2, x[:1, :1].squeeze() * 2],
    "squeeze_some": lambda x, y, p, n: [x[:1].squeeze([0, 1]) * 2, x[:1, :1].squeeze(-1) * 2],
    "transpose": lambda x, y, p, n: [x.T * 2, x.reshape([2, 3, 4]).transpose([2, 0, 1]) * 2],
    "expand": lambda x, y, p, n: [x[:1].expand([2, 3, -1]) * 2, x[0].expand_as(y)],
    "tile": lambda x, y, p, n: [x.tile([2]), x.tile([2, 1, 3]), x.flip([0, -1])],
    "slice": lambda x, y, p, n: [x[1:, -4:-1] * 2, x[-1] * 2, x[2, 3] * 2, x[:, 2:100] * 2],
    "strided_slice": lambda x, y, p, n: [x[::2, 1::3] * 2, x[::-1, 4:0:-2] * 2, x[-2::-1, -1] * 2],
    "split": lambda x, y, p, n: [
        part * 2 for part in (*x.split([1, -1, 2], 1), *x.chunk(2), x.unbind(1)[2])
    ],
    "join": lambda x, y, p, n: [paddle.concat([x, y[:, :2], x], -1), paddle.stack([x, y], 1)],
    "pad": lambda x, y, p, n: [F.pad(x, [1, 2, 0, 3], value=0.1)],
    "triangles": lambda x, y, p, n: [x.tril(), x.triu(2), x.reshape([2, 3, 4]).tril(-1)],
}


def run(fn, arrays):
    """The results of fn, and the gradients of a weighted sum of them."""
    tensors = [paddle.to_tensor(a, stop_gradient=a.dtype.kind != "f") for a in arrays]
    results = fn(*tensors)
    rng = np.random.default_rng(1)
    terms = [
        (r * paddle.to_tensor(rng.normal(size=r.shape).astype("float32"), r.dtype)).sum()
        for r in results
        if r.is_floating_point() and not r.stop_gradient
    ]
    if terms:
        sum(term.astype("float64") for term in terms).backward()
    gradients = [np.zeros(t.shape) if t.grad is None else t.grad.numpy() for t in tensors]
    return [r.numpy() for r in results], gradients


def assert_results(actual, expected, dtype):
    assert [(a.shape, a.dtype) for a in actual] == [(e.shape, e.dtype) for e in expected]
    assert_close(actual, expected, dtype)


def assert_close(actual, expected, dtype):
    for index, (a, e) in enumerate(zip(actual, expected, strict=True)):
        tolerance = TOLERANCE[dtype] if e.dtype.kind == "f" else 0
        np.testing.assert_allclose(a, e, tolerance, tolerance, err_msg=f"number {index}")


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("name", CASES)
def test_compiled(name, dtype):
    arrays = arguments(dtype)
    compiled = scull.paddle.compile(CASES[name])
    results, gradients = run(compiled, arrays)
    expected_results, expected_gradients = run(CASES[name], arrays)
    assert_results(results, expected_results, dtype)
    assert_close(gradients, expected_gradients, dtype)
    assert compiled.report(*map(paddle.to_tensor, arrays)).left == ()


@pytest.mark.parametrize("name", CASES)
def test_left_to_paddle(name, monkeypatch):
    """Any of these ops may be left, for its types or its sizes."""
    survey = _partition.survey

    def take_only_constants(op, *context):
        if (found := survey(op, *context)).reads:
            raise scull.UnsupportedError("it is left")
        return found

    monkeypatch.setattr(_partition, "survey", take_only_constants)
    arrays = arguments("float64")
    results, gradients = run(scull.paddle.compile(CASES[name]), arrays)
    expected_results, expected_gradients = run(CASES[name], arrays)
    assert_results(results, expected_results, "float64")
    assert_close(gradients, expected_gradients, "float64")


class Case(paddle.nn.Layer):
    def __init__(self, name):
        super().__init__()
        self.fn = paddle.jit.not_to_static(CASES[name])

    def forward(self, x, y, p, n):
        # Paddle refuses to save an input that nothing uses.
        return [*self.fn(x, y, p, n), x + y + p, n * 2]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Each case as Paddle saves it, with the number of rows left open."""
    folder = tmp_path_factory.mktemp("saved")
    spec = paddle.static.InputSpec
    specs = [*(spec([None, 6], "float32", name) for name in "xyp"), spec([None], "int64", "n")]

    def save(name):
        if not (folder / f"{name}.json").exists():
            paddle.jit.save(Case(name), str(folder / name), specs)
        return folder / f"{name}.json"

    return save


# Paddle rounds 16777217 to float32 as it saves the program.
@pytest.mark.parametrize("name", [name for name in CASES if name != "integers"])
def test_saved(name, saved):
    arrays = arguments("float32")
    results = scull.load(saved(name))(*arrays)
    expected = [r.numpy() for r in Case(name)(*map(paddle.to_tensor, arrays))]
    assert_results(results, expected, "float32")
