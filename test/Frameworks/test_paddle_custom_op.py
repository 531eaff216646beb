"""Operators from --emit=paddle-op, built against Paddle and loaded into it."""

import importlib
import subprocess
import sys

import numpy as np
import paddle
import pytest
from paddle.nn import functional

import scull
import scull.paddle

LAYER = """
!rows = tensor<?x?xf32>
func.func @main(%x: !rows, %labels: tensor<?x1xi64>, %w: tensor<?x6xf32> {scull.fixed},
                %b: tensor<6xf32>) -> (tensor<?x6xf32>, tensor<?x1xi64>, tensor<?x1xf32>) {
  %product = scull.matmul %x, %w : (!rows, tensor<?x6xf32>) -> tensor<?x6xf32>
  %sum = scull.add %product, %b : (tensor<?x6xf32>, tensor<6xf32>) -> tensor<?x6xf32>
  %y = scull.tanh %sum : tensor<?x6xf32>
  %twice = scull.add %labels, %labels : tensor<?x1xi64>
  %taken = scull.take_along_axis %y, %labels axis = 1
      : (tensor<?x6xf32>, tensor<?x1xi64>) -> tensor<?x1xf32>
  return %y, %twice, %taken : tensor<?x6xf32>, tensor<?x1xi64>, tensor<?x1xf32>
}
"""
COMPILE = [sys.executable, "-c", "import sys, scull._tools; sys.exit(scull._tools.compile_main())"]


def built_in(x, labels, w, b):
    y = paddle.tanh(x @ w + b)
    chosen = functional.one_hot(labels[:, 0], 6)
    return y, labels + labels, (y * chosen).sum(1, keepdim=True)


def install(folder, name):
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, f"--target={folder / 'site'}", folder], check=True)
    sys.path.insert(0, str(folder / "site"))
    return getattr(importlib.import_module(name), name)


@pytest.fixture(scope="module")
def op(tmp_path_factory):
    """Paddle would take this name for a gradient's."""
    folder = tmp_path_factory.mktemp("an operator")
    flags = ["-", "--emit=paddle-op", "--name=my_grad_layer", f"-o={folder}"]
    subprocess.run([*COMPILE, *flags], input=LAYER, text=True, check=True)
    return install(folder, "my_grad_layer")


def make_inputs(rows=5, varied=(0, 2, 3)):
    paddle.seed(rows)
    inputs = [paddle.randn([rows, 4]), paddle.arange(rows)[:, None] % 6]
    inputs += [paddle.randn([4, 6]), paddle.randn([6])]
    for index in varied:
        inputs[index].stop_gradient = False
    return inputs


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


def test_gradients_of_both_orders_for_each_set_of_inputs(op):
    for varied in (0,), (2,), (3,), (0, 2), (0, 3), (2, 3), (0, 2, 3):

        def derive(function, varied=varied):
            inputs = make_inputs(varied=varied)
            wrt = [inputs[index] for index in varied]
            y, twice, taken = function(*inputs)
            first = paddle.grad((y * y).sum() + taken.sum(), wrt, create_graph=True)
            return [y, twice, taken, *first, *paddle.grad((first[-1] * first[-1]).sum(), wrt)]

        assert_close(derive(op), derive(built_in))


@pytest.mark.parametrize("rows", [1, 300])
def test_an_unused_result_and_a_strided_input(op, rows):
    def derive(function):
        x, labels, w, b = make_inputs(rows)
        y = function(x, labels, w.T.contiguous().T, b)[0]
        return paddle.grad(y.sum(), [x, w, b])

    assert_close(derive(op), derive(built_in))


def test_a_cotangent_of_another_type(op):
    def derive(function, dtype):
        inputs = make_inputs()
        return paddle.grad(function(*inputs)[0], inputs[2], paddle.ones([5, 6], dtype))

    assert_close(derive(op, "float16"), derive(built_in, "float32"))


def test_no_rows(op):
    _, _, w, b = make_inputs()
    y = op(paddle.zeros([0, 4]), paddle.zeros([0, 1], "int64"), w, b)[0]
    assert y.shape == [0, 6]
    assert_close(paddle.grad(y.sum(), [w, b]), [paddle.zeros([4, 6]), paddle.zeros([6])])


def test_errors_name_their_cause(op):
    x, labels, w, b = make_inputs()
    for inputs, message in [
        ((x.astype("float64"), labels, w, b), "input 0 must be float32, but is float64"),
        ((x, labels, w, b[:5]), r"input 3 must have the shape \[6\], but has \[5\]"),
        ((x[0], labels, w, b), r"input 0 must have the shape \[-1, -1\], but has \[4\]"),
        ((x[:, :3], labels, w, b), "scull.matmul.*3.*4"),
        ((x, labels + 7, w, b), "index 11 is out of"),
    ]:
        with pytest.raises(ValueError, match=f"my_grad_layer: .*{message}"):
            op(*inputs)


class Model(paddle.nn.Layer):
    def __init__(self, function):
        super().__init__()
        paddle.seed(0)
        self.function = function
        self.first, self.second = paddle.nn.Linear(4, 4), paddle.nn.Linear(4, 6)
        self.norm = paddle.nn.LayerNorm(6)

    def forward(self, x, labels):
        y, _, taken = self.function(self.first(x), labels, self.second.weight, self.second.bias)
        return (self.norm(y) * y).mean() - taken.mean()


def train(model):
    optimiser = paddle.optimizer.SGD(0.1, model.parameters())
    for rows in 8, 8, 3, 8:
        loss = model(*make_inputs(rows, ())[:2])
        loss.backward()
        optimiser.step()
        optimiser.clear_grad()
        yield loss


def test_training_in_each_mode(op):
    expected = list(train(Model(built_in)))
    assert_close(train(Model(op)), expected)
    for full_graph in True, False:
        assert_close(train(paddle.jit.to_static(Model(op), full_graph=full_graph)), expected)


def test_a_saved_model_runs_and_trains(op, tmp_path):
    specs = [paddle.static.InputSpec([None, 4]), paddle.static.InputSpec([None, 1], "int64")]
    paddle.jit.save(Model(op), str(tmp_path / "model"), specs)
    loaded = paddle.jit.load(str(tmp_path / "model"))
    loaded.train()
    assert_close(train(loaded), list(train(Model(built_in))))


def test_open_sizes_are_inferred(op):
    def call(x, y, w, b):
        return op(x, y, w, b)

    for rows in 7, -1:
        types = [
            ([rows, 4], "float32"),
            ([rows, 1], "int64"),
            ([4, 6], "float32"),
            ([6], "float32"),
        ]
        specs = [paddle.static.InputSpec(*each) for each in types]
        traced = paddle.jit.to_static(call, specs, full_graph=True)
        results = traced.concrete_program.outputs
        assert [each.shape for each in results] == [[rows, 6], [rows, 1], [rows, 1]]
        assert results[1].dtype == paddle.int64


@pytest.mark.slow
def test_from_python(tmp_path):
    def scaled_norm(x, factor):
        return scull.l1_norm(x) * factor

    examples = np.ones((3, 4), np.float32), np.ones((), np.float32)
    scull.paddle.write_op(scaled_norm, tmp_path, *examples)
    x = paddle.full([3, 4], -2.0)
    x.stop_gradient = False
    result = install(tmp_path, "scaled_norm")(x, paddle.to_tensor(3.0))
    result.backward()
    assert result.shape == [] and result == 72
    np.testing.assert_array_equal(x.grad, np.full((3, 4), -3))


def test_a_bad_name_from_python(tmp_path):
    with pytest.raises(scull.ScullError, match="'<lambda>' cannot name a Python package"):
        scull.paddle.write_op(lambda x: x + 1, tmp_path, np.ones(3, np.float32))
    assert not list(tmp_path.iterdir())
