"""ONNX's own tests, and real files against ONNX Runtime and PyTorch."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from numpy.testing import assert_allclose
from onnxruntime import quantization

import scull

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.filterwarnings("ignore")


def assert_near(result, wanted, share=2e-5):
    assert_allclose(result, wanted, rtol=0, atol=share * np.abs(wanted).max(), strict=True)


def run_everywhere(path, folder):
    """Functions of a list of inputs: from Python, from scull-run, and as a library."""

    def run_tool(*inputs):
        for index, x in enumerate(inputs):
            np.save(folder / f"{index}.npy", x)
        given = [f"--input={folder}/{index}.npy" for index in range(len(inputs))]
        subprocess.run([tools / "scull-run", path, *given, f"--output={folder}/y.npy"], check=True)
        return np.load(folder / "y.npy")

    tools = ROOT / "build/bin"
    subprocess.run([tools / "scull-compile", path, "-o", folder / "libm.so"], check=True)
    return scull.load(path), run_tool, scull.load(folder / "libm.so")


def run_peer(path, inputs):
    # Its optimiser makes int8 kernels of QDQ pairs, and those saturate on CPUs without VNNI.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return session.run(None, {i.name: x for i, x in zip(session.get_inputs(), inputs, strict=True)})


def export(module, example, path, open_axes):
    torch.onnx.export(
        module, (example,), path, dynamo=False, input_names=["x"], dynamic_axes={"x": open_axes}
    )
    return path


def check_gradients(model, by_scull, module):
    """The exporter renames weights and transposes some, so they are paired by their values."""
    unpaired = dict(model.parameters)
    largest = max(float(w.grad.abs().max()) for w in module.parameters() if w.grad is not None)
    for weight in module.parameters():
        for value, gradient in (
            [] if weight.grad is None else [(weight, weight.grad), (weight.t(), weight.grad.t())]
        ):
            for name in [n for n, w in unpaired.items() if np.array_equal(w, value.detach())]:
                assert_allclose(by_scull[name], gradient, rtol=0, atol=2e-5 * largest, err_msg=name)
                del unpaired[name]
    assert not unpaired


def test_node_tests_give_the_table_in_the_docs():
    command = [sys.executable, ROOT / "utils/onnx_coverage.py"]
    assert subprocess.check_output(command, text=True) == (ROOT / "docs/onnx-ops.md").read_text()


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(6, 8, num_layers=2, bidirectional=True, batch_first=True)

    def forward(self, x):
        return self.lstm(x)[0]


def test_gradients_of_an_lstm(tmp_path):
    torch.manual_seed(0)
    module, x = Recurrent(), torch.randn(3, 7, 6, requires_grad=True)
    model = scull.load(export(module, x[:1, :2], tmp_path / "m.onnx", [0, 1]))
    by_weights, by_x = scull.grad(lambda w, x: scull.sum(scull.sin(model.apply(w, x))), (0, 1))(
        model.parameters, x.detach().numpy()
    )
    module(x).sin().sum().backward()
    assert_near(by_x, x.grad.numpy())

    # The exporter packs the gates and directions, so a second export packs the gradients alike.
    with torch.no_grad():
        for weight in module.parameters():
            weight.copy_(weight.grad)
    wanted = scull.load(export(module, x[:1, :2], tmp_path / "g.onnx", [0, 1])).parameters
    assert len(wanted) == 6
    for gradient, packed in zip(by_weights.values(), wanted.values(), strict=True):
        assert_near(gradient, packed)


def make_convolutional():
    torch.manual_seed(0)
    nn = torch.nn
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *(nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.Hardswish(), nn.Upsample(scale_factor=2)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10)),
    ).eval()


def test_an_exported_network_at_two_sizes(tmp_path):
    module = make_convolutional()
    path = export(module, torch.randn(2, 3, 16, 16), tmp_path / "m.onnx", [0, 2, 3])
    for run in run_everywhere(path, tmp_path):
        for x in torch.randn(1, 3, 32, 32), torch.randn(3, 3, 19, 45):
            assert_near(run(x.numpy()), module(x).detach().numpy())


@pytest.mark.parametrize("form", quantization.QuantFormat)
def test_a_statically_quantised_network(tmp_path, form):
    x = np.random.default_rng(0).standard_normal((2, 3, 16, 16), np.float32)

    class Samples(quantization.CalibrationDataReader):
        rest = iter([{"x": x}])

        def get_next(self):
            return next(self.rest, None)

    plain = export(make_convolutional(), torch.from_numpy(x), tmp_path / "plain.onnx", [0])
    path = tmp_path / "m.onnx"
    quantization.quantize_static(plain, path, Samples(), form, ["Conv"], per_channel=True)
    assert_near(scull.load(path)(x), run_peer(path, [x])[0], 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("file", ["model.onnx", "model_quantized.onnx"])
def test_minilm(tmp_path, file):
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}")
    # A last bit that differs may round an activation to the next of its 256 steps.
    share = 2e-5 if file == "model.onnx" else 5e-2
    for run in run_everywhere(path, tmp_path):
        for shape in (1, 16), (3, 41):
            ids = np.random.default_rng(0).integers(1000, 20000, shape)
            inputs = ids, (ids % 5 > 0).astype(np.int64), np.zeros_like(ids)
            assert_near(run(*inputs), run_peer(path, inputs)[0], share)
    assert (tmp_path / "libm.so").stat().st_size < 1_000_000


@pytest.mark.slow
def test_fine_tuning_has_pytorchs_gradients():
    example = runpy.run_path(str(ROOT / "examples/fine_tune_onnx.py"))
    model, weights, batch, labels = example["prepare"](example["MODEL"])
    loss, gradients = scull.value_and_grad(example["get_loss"], 1)(model, weights, batch, labels)

    module = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    tensors = {name: torch.from_numpy(x) for name, x in batch.items()}
    mask = tensors["attention_mask"][..., None]
    sentences = (module(**tensors).last_hidden_state * mask).sum(1) / mask.sum(1)
    logits = sentences @ torch.from_numpy(weights[example["HEAD"]])
    wanted = torch.nn.functional.cross_entropy(logits, torch.from_numpy(labels))
    wanted.backward()
    assert_near(loss, wanted.detach().numpy())
    check_gradients(model, gradients, module)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["xpu-sim", "opencl"])
def test_minilm_on_devices(target):
    if target == "opencl" and not Path("/etc/OpenCL/vendors/scull-pocl.icd").exists():
        pytest.skip("there is no PoCL")
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    ids = np.random.default_rng(0).integers(1000, 20000, (1, 16))
    inputs = ids, (ids % 5 > 0).astype(np.int64), np.zeros_like(ids)
    assert_near(scull.load(path, target=target)(*inputs), scull.load(path)(*inputs))
