"""A custom operator of Paddle's, which a mapping turns into an op of Scull's."""

import numpy as np
import paddle
import pytest
from paddle.utils import cpp_extension

import scull
import scull.paddle

SOURCE = """
#include "paddle/extension.h"

std::vector<paddle::Tensor> leak(const paddle::Tensor &x, float negative_slope) {
  return {paddle::experimental::leaky_relu(x, negative_slope)};
}
PD_BUILD_OP(leak).Inputs({"X"}).Outputs({"Out"}).Attrs({"negative_slope: float"})
    .SetKernelFn(PD_KERNEL(leak));

std::vector<paddle::Tensor> leakBack(const paddle::Tensor &x, const paddle::Tensor &dy,
                                     float negative_slope) {
  return {dy * paddle::experimental::leaky_relu(x, negative_slope) / x};
}
PD_BUILD_GRAD_OP(leak).Inputs({"X", paddle::Grad("Out")}).Outputs({paddle::Grad("X")})
    .Attrs({"negative_slope: float"}).SetKernelFn(PD_KERNEL(leakBack));
"""


@pytest.fixture(scope="module")
def function(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operator")
    (folder / "leak.cc").write_text(SOURCE)
    library = cpp_extension.load(
        "leaks", [str(folder / "leak.cc")], extra_cxx_cflags=["-O0"], build_directory=str(folder)
    )
    scull.map_paddle_op("leak", "scull.leaky_relu")
    return lambda x: paddle.tanh(library.leak(x, 0.25))


def test_a_compiled_function_takes_it(function):
    compiled = scull.paddle.compile(function)
    x = paddle.to_tensor([-2.0, 0.5], stop_gradient=False)
    assert compiled.report(x).regions == (("custom_op.leak", "tanh"),)
    ours, theirs = compiled(x), function(x)
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    np.testing.assert_allclose(paddle.grad(ours, x)[0], paddle.grad(theirs, x)[0], rtol=1e-6)


def test_a_saved_program_opens(function, tmp_path):
    class Net(paddle.nn.Layer):
        def forward(self, x):
            return function(x)

    paddle.jit.save(Net(), str(tmp_path / "net"), [paddle.static.InputSpec([None])])
    x = paddle.to_tensor([-2.0, 0.5])
    np.testing.assert_allclose(scull.load(tmp_path / "net")(x.numpy()), function(x), rtol=1e-6)
