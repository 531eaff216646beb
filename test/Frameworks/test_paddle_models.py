"""Models that Paddle saves here, against its eager mode, at two sizes each.

test_paddle_lowerings.py has the memory-bound ops.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import scull
import scull.paddle

paddle = pytest.importorskip("paddle")
nn, F, ops = paddle.nn, paddle.nn.functional, paddle._C_ops
vision = paddle.vision.models
Spec = paddle.static.InputSpec

COMPILER = Path(scull.__file__).parents[2] / "bin" / "scull-compile"


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def weights(*shape):
    """`compile` would leave a function that draws random numbers to Paddle."""
    steps = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    return paddle.to_tensor(np.sin(steps**2 + 1).astype("float32"))


def flatten(results):
    if isinstance(results, list | tuple):
        return [leaf for result in results for leaf in flatten(result)]
    return [results]


def assert_matches(model, layer, arrays):
    with paddle.no_grad():
        expected = [r.numpy() for r in flatten(layer(*map(paddle.to_tensor, arrays)))]
    for index, pair in enumerate(zip(flatten(model(*arrays)), expected, strict=True)):
        actual, wanted = pair
        tolerance = 2e-5 if wanted.dtype.kind == "f" else 0
        largest = np.abs(wanted.astype("float64")).max(initial=0)
        np.testing.assert_allclose(
            actual, wanted, tolerance, tolerance * largest, err_msg=f"result {index}", strict=True
        )


def load_model(folder):
    return scull.load(folder)


def load_library(folder):
    subprocess.run([COMPILER, folder, "-o", folder / "libmodel.so"], check=True)
    return scull.load(folder / "libmodel.so")


either_way = pytest.mark.parametrize(
    "load", [load_model, pytest.param(load_library, marks=pytest.mark.slow)]
)


def check(layer, calls, folder, load=load_model, **options):
    """Saves `layer`, with each size open in which the two `calls` differ."""
    layer.eval()
    specs = [
        Spec([m if m == n else None for m, n in zip(a.shape, b.shape, strict=True)], a.dtype)
        for a, b in zip(*calls, strict=True)
    ]
    paddle.jit.save(layer, str(folder / "model"), specs, **options)
    model = load(folder)
    for arrays in calls:
        assert_matches(model, layer, arrays)
    return model


def sizes_of(x):
    return paddle.shape(x)[2:]


def resized(x, mode):
    options = [{}] if mode == "nearest" else [{}, {"align_corners": True}, {"align_mode": 1}]
    targets = [{"size": [5, 11]}, {"size": [1, 3]}, {"scale_factor": [1.5, 0.6]}]
    targets += [{"scale_factor": [0.3, 2.0]}, {"size": sizes_of(x) - 5}]
    targets += [{"size": sizes_of(x) * 2 - 3}, {"size": [paddle.shape(x)[2] + 1, 4]}]
    return [F.interpolate(x, mode=mode, **t, **o) for t in targets for o in options]


def square(x):
    return x[:, :, :4].reshape([-1, 4, 4, 8])


def last(x):
    return x.transpose([0, 2, 3, 1])


# x is [batch, 4, height, 8], and i is [2, 0, 3].
CASES = {
    "trigonometry": lambda x, i: [
        *(f(x.tanh() * 0.9) for f in (paddle.tan, paddle.asin, paddle.acos, paddle.atanh)),
        *(f(x) for f in (paddle.atan, paddle.sinh, paddle.cosh, paddle.asinh)),
        paddle.acosh(x.abs() + 1.5),
        paddle.atan2(x, x[:, :1].expand_as(x) + 1),
    ],
    "rounding": lambda x, i: [
        *(paddle.round(x * 3), paddle.trunc(x * 3), x % 0.75, paddle.lerp(x, x * x, 0.3)),
        *((i - 2) // 2, (i - 2) % 3, i**3, ops.trunc_divide(i - 3, i + 2), i & (i + 1)),
        *(paddle.logical_and(i, i - 2), (i > 0) == (i > 2), (i > 0) * (i < 3)),
    ],
    "activations": lambda x, i: [
        *(F.hardshrink(x), F.softshrink(x, 0.3), F.tanhshrink(x), paddle.stanh(x)),
        *(paddle.logit(x, 0.1), paddle.logit(x.sigmoid())),
        *(paddle.fmax(x.sqrt(), -x), paddle.fmin(x, x.sqrt())),
        F.thresholded_relu(x, 0.5, -2.0),
        *(F.prelu(x, weights(4)), F.prelu(x, weights(1))),
        F.prelu(last(x), weights(4), data_format="NHWC"),
        *(ops.swiglu(x, x + 1), ops.swiglu(x, None)),
    ],
    "constants": lambda x, i: [
        *(paddle.eye(3), paddle.eye(2, 4, "int64"), paddle.linspace(-1, 2, 7)),
        paddle.linspace(3, 5, 1),
        paddle.arange(0.5, 2, 0.25),
        paddle.arange(paddle.shape(x)[2], dtype="float32"),
        paddle.empty([paddle.shape(x)[0], 2]).numel() + paddle.empty_like(x).numel(),
        ops.fill_(x + 1, 3.0),
    ],
    "products": lambda x, i: [
        paddle.matmul(x, x, transpose_y=True),
        # Paddle's own gradient of this fails.
        paddle.matmul(x, x[0], transpose_x=True).detach(),
        paddle.bmm(x[0], weights(4, 8, 3)),
        *(paddle.mv(x[0, 0], weights(8)), paddle.dot(x[0, 0], x[0, 1])),
        paddle.addmm(weights(1, 3), x[0, 0], weights(8, 3), beta=0.5, alpha=2.0),
        ops.linear_v2(x, weights(8, 3), weights(3), False),
        paddle.einsum("nchw,ndhw->ncd", x, x),
    ],
    "convolutions": lambda x, i: [
        F.conv2d(x, weights(6, 2, 3, 2), weights(6), (2, 1), [1, 0, 2, 1], (1, 2), 2),
        F.conv2d(x, weights(4, 1, 3, 3), padding="SAME", stride=2, groups=4),
        F.conv2d(last(x), weights(3, 4, 2, 2), padding="VALID", data_format="NHWC"),
        F.conv1d(x[:, :, 0], weights(2, 4, 3), padding=1),
        F.conv3d(x[:, None], weights(2, 1, 2, 2, 3), stride=2),
    ],
    "transposed_convolutions": lambda x, i: [
        F.conv2d_transpose(x, weights(4, 3, 3, 3), stride=2, padding=1, output_padding=1),
        F.conv2d_transpose(x, weights(4, 1, 2, 2), stride=2, groups=4),
        F.conv2d_transpose(x[:, :, :3], weights(4, 2, 3, 3), stride=2, output_size=[8, 17]),
        F.conv2d_transpose(x, weights(4, 2, 3, 3), stride=2, padding="SAME"),
        F.conv3d_transpose(x[:, None], weights(1, 2, 2, 1, 2), stride=2),
    ],
    "pools": lambda x, i: [
        F.max_pool2d(x, 3, 2, 1),
        F.max_pool2d(x, 3, 2, ceil_mode=True),
        F.max_pool2d(last(x), 2, 1, "SAME", data_format="NHWC"),
        F.avg_pool2d(x, 3, 2, 1),
        F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, exclusive=False),
        F.avg_pool3d(x[:, None], 2),
        *(F.adaptive_avg_pool2d(x, size) for size in (1, [4, 3])),
        F.adaptive_max_pool2d(x, [2, 3]),
        F.adaptive_max_pool3d(x[:, None], 2),
    ],
    "nearest": lambda x, i: resized(x, "nearest"),
    "bilinear": lambda x, i: resized(x, "bilinear"),
    "bicubic": lambda x, i: resized(x, "bicubic"),
    "grids": lambda x, i: [
        F.grid_sample(
            x, F.affine_grid(x[:, :2, 0, :3], [2, 4, 5, 3], corners), mode, border, corners
        )
        for x in [paddle.stack([x[0], x[1]])]
        for corners in (False, True)
        for mode in ("bilinear", "nearest")
        for border in ("zeros", "border", "reflection")
    ],
    "ties_in_a_grid": lambda x, i: [
        F.grid_sample(
            x[:1, :, :5, :5], paddle.to_tensor([[[[-0.75, -0.25], [0.25, 1.25]]]]), "nearest"
        )
    ],
    "other_ranks": lambda x, i: [
        F.interpolate(x[:, :, 0], [13], mode="linear", data_format="NCW"),
        F.interpolate(x[:, None], scale_factor=2, mode="trilinear", data_format="NCDHW"),
        F.interpolate(last(x), sizes_of(x) + 2, mode="bilinear", data_format="NHWC"),
    ],
    "shuffles": lambda x, i: [
        *(F.pixel_shuffle(x, 2), F.pixel_shuffle(x, 2, "NHWC")),
        *(F.pixel_unshuffle(square(x), 2), F.pixel_unshuffle(last(square(x)), 2, "NHWC")),
        *(F.channel_shuffle(x, 2), F.channel_shuffle(x, 4, "NHWC")),
    ],
    "windows": lambda x, i: [
        F.unfold(x, [2, 3], [2, 1], [1, 0, 2, 1], [1, 2]),
        *(x.diagonal(1, 3, 2), x.diagonal(-2, 1, 2), F.maxout(x, 2)),
    ],
    "pads": lambda x, i: [
        *(F.pad(x, [1, 2, 3, 0], mode) for mode in ("reflect", "replicate", "circular")),
        F.pad(x, [0, 1, 2, 1], value=1.5, data_format="NHWC"),
    ],
    "moves": lambda x, i: [
        *(x.roll([2, -7], [2, 3]), x.roll(5), x.repeat_interleave(2, 2)),
        *paddle.unstack(x, 1),
        *paddle.meshgrid(i, paddle.arange(paddle.shape(x)[2])),
        *paddle.broadcast_tensors([x[:, :1], x[:1, :, :1]]),
    ],
    "orders": lambda x, i: [
        *(x.argmax(2), x.argmin(), x.argmax(1, keepdim=True, dtype="int32")),
        *(x.argsort(1, descending=True), x.sort(2), x.topk(3), x.topk(2, 2, largest=False)),
        x.topk(paddle.shape(x)[0], 1),
        *(x.cumsum(2), i.cumsum(), x.prod(1), x.cumprod(3)),
    ],
    "gathers": lambda x, i: [
        *(x[:, i], x[:, i, i], paddle.gather(x, i, 3), paddle.index_select(x, i, 2)),
        x[0, :, 0].take_along_axis(i[None], 1),
        ops.take_along_axis(x, i.reshape([1, 3, 1, 1]), 3),
        paddle.index_sample(x[0, :, 0], i.tile([4, 1])),
        F.embedding(i, x[0, :, 0], padding_idx=2),
        *(F.one_hot(i, 5), F.sequence_mask(i, paddle.shape(x)[2])),
        x[:, i[0]],
    ],
    "scatters": lambda x, i: [
        paddle.scatter(x[0], i, x[1, :3]),
        paddle.scatter(x[0], i // 2, x[1, :3], overwrite=False),
        paddle.scatter_nd_add(x[0], (i // 2)[:, None], x[1, :3]),
        paddle.index_add(x, i // 2, 1, x[:, 1:]),
        x[0, :, 0].put_along_axis(i[None], 2.0, 1, "add"),
        ops.put_along_axis(x, i.reshape([1, 3, 1, 1]), x[:1, 1:, :1, :1], 3, "assign", True),
    ],
    "attention": lambda x, i: [
        F.scaled_dot_product_attention(x, x + 1, x * 2, is_causal=True, training=False)
    ],
}


class Case(nn.Layer):
    def __init__(self, fn):
        super().__init__()
        self.fn = paddle.jit.not_to_static(fn)

    def forward(self, x, i):
        # Paddle refuses to save an input that nothing uses.
        return [*flatten(self.fn(x, i)), x[0, 0, 0, :3] + i.astype("float32")]


CALLS = [(random(n, 4, height, 8), np.array([2, 0, 3])) for n, height in ((2, 6), (3, 7))]


@either_way
@pytest.mark.parametrize("name", CASES)
def test_ops(name, load, tmp_path):
    check(Case(CASES[name]), CALLS, tmp_path, load)


@pytest.mark.filterwarnings("error:Scull leaves")
@pytest.mark.parametrize("name", CASES)
def test_ops_have_the_gradients_of_eager_mode(name):
    outcomes = []
    for fn in scull.paddle.compile(CASES[name]), CASES[name]:
        x, i = map(paddle.to_tensor, CALLS[0])
        x.stop_gradient = False
        results = flatten(fn(x, i))
        floats = [each for each in results if each.is_floating_point()]
        sum((x.sum(), *((each * weights(*each.shape)).sum() for each in floats))).backward()
        outcomes.append([each.numpy() for each in (*results, x.grad)])
    for index, (actual, wanted) in enumerate(zip(*outcomes, strict=True)):
        scale = 2e-5 * np.nanmax(np.abs(wanted.astype("float64")), initial=0)
        np.testing.assert_allclose(actual, wanted, 2e-5, scale, err_msg=str(index), strict=True)


class Assignments(nn.Layer):
    def forward(self, x, i):
        y, z, w = x + 1, x + 2, x + 3
        y[:, 1] = 2.0
        y[:, 2:, :, ::2] = x[:, :2, :, :4]
        z[..., -2:0:-3] = x[..., :2]
        z[-1, :, 1:] = x[0, :, :1]
        z[:, i[0]] = 5.0
        w[:, i] = 3.0
        w[x > 1] = 0.0
        return y, z, w


@either_way
def test_assignments(load, tmp_path):
    check(Assignments(), CALLS, tmp_path, load)


class Ragged(nn.Layer):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, lengths):
        return self.layer(x, sequence_length=lengths)


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(9, 8)
        self.body = nn.Transformer(8, 2, 1, 1, 16, activation="gelu", normalize_before=True)

    def forward(self, x, lengths):
        mask = F.sequence_mask(lengths, x.shape[1], "bool")[:, None, None]
        target = self.embed((x[:, 1:, 0] > 0).astype("int64"))
        causal = self.body.generate_square_subsequent_mask(paddle.shape(target)[1])
        return self.body(x, target, src_mask=mask, tgt_mask=causal)


class Branch(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(8, 8)

    def forward(self, x, lengths):
        if lengths.sum() > 8:  # noqa: SIM108
            y = self.linear(x)
        else:
            y = x * 2
        while y.abs().sum() < 1000:
            y = y * 2
        return y


class Steps(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(8, 8)

    def forward(self, x, lengths):
        rows, state = [], x[:, 0]
        for step in range(paddle.shape(x)[1]):
            state = self.linear(state + x[:, step]).tanh()
            rows.append(state)
        done = paddle.zeros([], "int64")
        while done < lengths[1]:
            state, done = self.linear(state), done + 1
        return paddle.stack(rows, 1), paddle.concat(rows, -1), state


SEQUENCES = {
    "transformer": Translator,
    "lstm": lambda: Ragged(nn.LSTM(8, 6, 2, direction="bidirect")),
    "gru": lambda: Ragged(nn.GRU(8, 6, 2)),
    "relu": lambda: Ragged(nn.SimpleRNN(8, 6, activation="relu")),
    "tanh": lambda: Ragged(nn.SimpleRNN(8, 6, direction="bidirect")),
    "projection": lambda: Ragged(nn.LSTM(8, 6, proj_size=4)),
    "cell": lambda: Ragged(nn.RNN(nn.LSTMCell(8, 6), is_reverse=True)),
    "two_cells": lambda: Ragged(nn.BiRNN(nn.GRUCell(8, 6), nn.GRUCell(8, 6))),
    "branch": Branch,
    "steps": Steps,
}
SEQUENCE_CALLS = [(random(2, 5, 8), np.array([5, 2])), (random(3, 7, 8), np.array([4, 7, 1]))]


@either_way
@pytest.mark.parametrize("name", SEQUENCES)
def test_sequences(name, load, tmp_path):
    paddle.seed(0)
    check(SEQUENCES[name](), SEQUENCE_CALLS, tmp_path, load)


@pytest.mark.parametrize("name", ["gru", "cell"])
def test_gradients_through_steps(name, tmp_path):
    paddle.seed(0)
    layer, arrays = SEQUENCES[name](), SEQUENCE_CALLS[0]
    model = check(layer, SEQUENCE_CALLS, tmp_path)
    gradients = scull.grad(lambda p: (model.apply(p, *arrays)[0] ** 2).sum())(model.parameters)
    layer.train()
    (layer(*map(paddle.to_tensor, arrays))[0] ** 2).sum().backward()
    for parameter in layer.parameters():
        np.testing.assert_allclose(gradients[parameter.name], parameter.grad.numpy(), 1e-4, 1e-5)


class Frozen(nn.Layer):
    def forward(self, x):
        with paddle.no_grad():
            y = x * 3
        return (x * y + x.detach()).sum()


def test_gradients_stop_where_the_program_stops_them(tmp_path):
    paddle.jit.save(Frozen(), str(tmp_path / "model"), [Spec([2], stop_gradient=False)])
    assert scull.grad(scull.load(tmp_path))(np.float32([1, 2])).tolist() == [3, 6]


class Half(nn.Layer):
    def forward(self, x):
        half = x.astype("float16")
        return (half * 3 + 1).astype("float32")


def test_each_op_rounds_a_16_bit_result(tmp_path):
    paddle.jit.save(Half(), str(tmp_path / "model"), [Spec([99])])
    half = random(99).astype("float16")
    np.testing.assert_array_equal(scull.load(tmp_path)(random(99)), half * 3 + 1)


@pytest.mark.slow
@either_way
@pytest.mark.parametrize(
    "name", ["resnet18", "mobilenet_v3_small", "squeezenet1_1", "shufflenet_v2_x0_25"]
)
def test_vision(name, load, tmp_path):
    paddle.seed(0)
    # Paddle cannot save a ShuffleNet whose image size is open.
    size = 64 if name.startswith("shuffle") else 96
    calls = [(random(1, 3, 64, 64),), (random(2, 3, size, size),)]
    check(getattr(vision, name)(num_classes=10), calls, tmp_path, load)


DIGITS = [(random(1, 1, 28, 28),), (random(3, 1, 28, 28),)]


def test_a_file_for_each_parameter(tmp_path):
    check(vision.LeNet(), DIGITS, tmp_path, separate_parameters=True)
    assert not list(tmp_path.glob("*.pdiparams"))


def run_python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *arguments]
    subprocess.run(command, env=os.environ | environment, check=True)


SAVE_STATIC = """
import sys, numpy, paddle
paddle.enable_static()
x = paddle.static.data("x", [None, 1, 28, 28])
layers = paddle.nn.Sequential(
    paddle.nn.Conv2D(1, 4, 3), paddle.nn.BatchNorm2D(4), paddle.nn.ReLU6(), paddle.nn.MaxPool2D(2),
    paddle.nn.Flatten(), paddle.nn.Dropout(), paddle.nn.Linear(676, 3), paddle.nn.Softmax(),
)
layers.eval()
y, executor = layers(x), paddle.static.Executor()
executor.run(paddle.static.default_startup_program())
paddle.static.save_inference_model(sys.argv[1], [x], [y], executor, trainable=False)
image = numpy.random.default_rng(0).normal(size=(2, 1, 28, 28)).astype("float32")
numpy.savez(sys.argv[1], x=image, y=executor.run(feed={"x": image}, fetch_list=[y])[0])
"""


@pytest.mark.slow
def test_a_static_program_that_is_not_trainable(tmp_path):
    run_python(SAVE_STATIC, tmp_path / "model")
    assert '"OA"' not in (tmp_path / "model.json").read_text()
    recorded = np.load(tmp_path / "model.npz")
    np.testing.assert_allclose(scull.load(tmp_path)(recorded["x"]), recorded["y"], 2e-5)


@pytest.mark.slow
def test_the_advice_converts_a_model_of_paddle_2(tmp_path):
    prefix = tmp_path / "Bob's model"
    run_python(SAVE_STATIC, prefix, FLAGS_enable_pir_api="0")
    with pytest.raises(scull.UnsupportedError, match="Paddle 2") as caught:
        scull.load(tmp_path)
    command = str(caught.value).splitlines()[-1]
    subprocess.run(command.replace("python", sys.executable, 1), shell=True, check=True)
    recorded = np.load(f"{prefix}.npz")
    np.testing.assert_allclose(scull.load(tmp_path)(recorded["x"]), recorded["y"], 2e-5)
