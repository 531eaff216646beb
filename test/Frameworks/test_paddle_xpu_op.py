"""The XPU forms of examples/paddle_kernels.mlir: compiled against Paddle, and simulated."""

import subprocess
from pathlib import Path

import numpy as np
import paddle
import pytest

import scull

ROOT = Path(__file__).parents[2]
PROGRAM, TOOLS = ROOT / "examples/paddle_kernels.mlir", ROOT / "build/bin"
VENDOR = "xpu/xpuml xpu/runtime_ex xpu/xdnn xre/cuda_runtime_api cuda cuda_runtime"
MATRIX = 5, 37
SHAPES = {
    "l1_norm": [MATRIX],
    "renorm": [MATRIX],
    "huber_loss": [MATRIX, MATRIX],
    "add_channel": [(2, 3, 4, 9), (3,)],
    "transpose": [MATRIX],
    "colwise_sum": [MATRIX],
    "rowwise_sum": [MATRIX],
}


def emit(name, folder):
    flags = [f"--entry={name}", "--target=xpu", "--emit=paddle-op", f"-o={folder}"]
    subprocess.run([TOOLS / "scull-compile", PROGRAM, *flags], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", SHAPES)
def test_it_compiles_against_paddle(name, tmp_path):
    emit(name, tmp_path)
    for header in (tmp_path / f"{each}.h" for each in VENDOR.split()):
        header.parent.mkdir(exist_ok=True)
        header.write_text('#include "xpu-vendor.h"')
    own = Path(paddle.sysconfig.get_include())
    folders = tmp_path, Path(__file__).with_name("Inputs"), ROOT / "lib/Simulator/Headers/host"
    flags = [f"-I{folder}" for folder in (*folders, own, own / "third_party")]
    flags += ["-std=c++17", "-w", "-fsyntax-only", "-DPADDLE_WITH_XPU"]
    subprocess.run(["g++", *flags, tmp_path / f"{name}_op.cc"], check=True)


def simulate(folder, prefix, inputs, shapes):
    def declare(name, arrays):
        data = (f"float {name}{i}[] = {{{', '.join(map(str, x.flat))}}};" for i, x in arrays)
        tensors = (
            f"{{{name}{i}, {x.ndim}, {{{', '.join(map(str, x.shape))}}}}}" for i, x in arrays
        )
        return f"{''.join(data)} ScullXpuTensor {name}[] = {{{', '.join(tensors)}}};"

    prints = (f'for (float x : out{i}) printf("%.9g ", x);' for i in range(len(shapes)))
    (folder / "main.cpp").write_text(f"""#include "{prefix}.h"
        #include <stdio.h>
        {declare("in", list(enumerate(inputs)))}
        {declare("out", list(enumerate(map(np.zeros, shapes))))}
        int main() {{
          if ({prefix}_run_from_host(in, out).status) return 1;
          {"".join(prints)}
          return 0;
        }}""")
    files = [*folder.glob(f"{prefix}*.xpu"), *folder.glob("*.h"), folder / f"{prefix}.cpp"]
    printed = subprocess.check_output([TOOLS / "scull-xpu-sim", *files, folder / "main.cpp"])
    return np.array(printed.split(), np.float32)


@pytest.mark.slow
@pytest.mark.parametrize("name", SHAPES)
def test_its_kernels_agree_with_the_cpu(name, tmp_path):
    emit(name, tmp_path)
    random, loaded = np.random.default_rng(0), scull.load(PROGRAM, entry=name)
    function, shapes = (lambda *xs: (loaded(*xs),)), SHAPES[name]
    wanted, inputs = 2 ** len(shapes) - 1, []
    for role in "forward", f"first{wanted}", f"second{wanted}":
        inputs += [random.standard_normal(shape, np.float32) for shape in shapes]
        expected = scull.jit(function)(*inputs)
        shapes = [x.shape for x in expected]
        found = simulate(tmp_path, f"scull_{name}_{role}", inputs, shapes)
        flat = np.concatenate([np.ravel(x) for x in expected])
        np.testing.assert_allclose(found, flat, rtol=1e-5, atol=1e-5)
        count = len(inputs)

        def function(*xs, inner=function, count=count):
            return scull.vjp(inner, *xs[:count])[1](xs[count:])
