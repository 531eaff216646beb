"""What a worker measures of one system on one whole model."""

import ctypes
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networks
import numpy as np
from runner import measure_seconds, read_status, reset_peak_memory, take_sample, wait_until_idle

ROUND_SECONDS = 0.3
# Paddle 3.3 crashes on PP-OCR with oneDNN, so `scripts/benchmark` puts an older one here.
PADDLE_INFERENCE = Path(__file__).resolve().parents[1] / "build/paddle-inference"
THREADS = len(os.sched_getaffinity(0))

Call = Callable[..., Any]


@dataclass(frozen=True)
class Saved:
    """A model's file, with inputs for it."""

    path: Path
    inputs: tuple[Any, ...]


def _load_scull(path: Path) -> Callable[[], Call]:
    import scull

    return lambda: scull.load(path)


def _load_onnx_runtime(path: Path) -> Callable[[], Call]:
    import onnxruntime

    def load() -> Call:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        session = onnxruntime.InferenceSession(path, options)
        names = [each.name for each in session.get_inputs()]
        return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]

    return load


def _load_openvino(path: Path) -> Callable[[], Call]:
    # OpenVINO reports its use from the import on, unless this module is missing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    def load() -> Call:
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
        request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda *inputs: request.infer(inputs, share_inputs=True, share_outputs=True)[0]

    return load


def _load_paddle(path: Path) -> Callable[[], Call]:
    sys.path.insert(0, str(PADDLE_INFERENCE))
    from paddle import inference

    def load() -> Call:
        config = inference.Config(str(path), str(path.with_suffix(".pdiparams")))
        config.enable_mkldnn()
        config.set_cpu_math_library_num_threads(THREADS)
        config.disable_glog_info()
        predictor = inference.create_predictor(config)

        def call(*inputs: Any) -> Any:
            for name, array in zip(predictor.get_input_names(), inputs, strict=True):
                predictor.get_input_handle(name).copy_from_cpu(array)
            predictor.run()
            return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()

        return call

    return load


# Each imports its library, which is not timed, and gives what loads the file.
LOADERS = {
    "Scull": _load_scull,
    "ORT": _load_onnx_runtime,
    "OpenVINO": _load_openvino,
    "Paddle": _load_paddle,
}


class ModelRunner:
    """A subclass gives `load`, which makes the function to time, and its `inputs`."""

    load: Callable[[], Call]
    inputs: tuple[Any, ...]

    def start(self) -> tuple[float, Any]:
        """Gives the time to the first result, and what that is compared by."""
        self.memory_before = reset_peak_memory()
        start = time.perf_counter()
        self.call = self.load()
        result = self.call(*self.inputs)
        first_call = time.perf_counter() - start
        summary = self.summarize(result)
        for _ in range(2):
            self.call(*self.inputs)
        wait_until_idle()
        return first_call, summary

    def summarize(self, result: Any) -> Any:
        return take_sample(np.asarray(result))

    def time(self) -> float:
        seconds = measure_seconds(self.call, list(self.inputs), ROUND_SECONDS)
        wait_until_idle()
        return seconds

    def measure_memory(self) -> int:
        """By how much the process has grown at its peak, since before the model was loaded."""
        return read_status("VmHWM") - self.memory_before


class FileRunner(ModelRunner):
    def __init__(self, system: str, saved: Saved) -> None:
        self.load, self.inputs = LOADERS[system](saved.path), saved.inputs


class TorchRunner(ModelRunner):
    def __init__(self, system: str, group: str, name: str) -> None:
        import torch

        network = networks.build(group, name)
        self.torch, self.network, self.inputs = torch, network, network.inputs
        torch.set_grad_enabled(False)
        compiled = torch.compile(network.function, options={"freezing": True})
        self.load = lambda: compiled if system == "Inductor" else network.function

    def measure_memory(self) -> int:
        tensors = self.network.module.state_dict().values()
        return super().measure_memory() + sum({x.data_ptr(): x.nbytes for x in tensors}.values())

    def export(self, path: Path) -> Saved:
        """A file that is there already is kept."""
        module = self.torch.nn.Module().eval()
        module.model, function = self.network.module, self.network.function
        module.forward = lambda *inputs: function(*inputs)
        if not path.exists():
            self.torch.onnx.export(module, self.inputs, path, verbose=False)
        return Saved(path, tuple(x.numpy() for x in self.inputs))

    def count_flops(self) -> int:
        from torch.nn.attention import SDPBackend, sdpa_kernel
        from torch.utils.flop_counter import FlopCounterMode

        # The counter does not know the CPU's fused attention.
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            self.load()(*self.inputs)
        return int(counter.get_total_flops())


class Trainer(TorchRunner):
    def __init__(self, system: str, group: str, name: str) -> None:
        super().__init__(system, group, name)
        torch, loss = self.torch, self.network.function
        torch.set_grad_enabled(True)
        self.trim: Call = lambda: None
        if system == "Scull":
            import scull.torch

            loss, self.trim = torch.compile(loss, backend=scull.torch.backend), scull.trim_memory
        elif system == "Inductor":
            loss = torch.compile(loss)
        self.optimiser = torch.optim.AdamW(self.network.module.parameters(), 1e-5, fused=True)

        def step(*inputs: Any) -> Any:
            self.optimiser.zero_grad()
            value = loss(*inputs)
            value.backward()
            self.optimiser.step()
            return value

        self.load = lambda: step

    def _list_gradients(self) -> list[Any]:
        return [p.grad for p in self.network.module.parameters() if p.grad is not None]

    def summarize(self, result: Any) -> Any:
        """The loss, and the length of each gradient."""
        return np.array([result.item(), *(x.norm().item() for x in self._list_gradients())])

    def measure_memory(self) -> int:
        """The peak of one step, beyond the weights, their gradients and the optimiser's state."""
        gradient_bytes = sum(x.nbytes for x in self._list_gradients())
        self.optimiser.zero_grad()
        self.trim()
        ctypes.CDLL(None).malloc_trim(0)
        before = reset_peak_memory()
        self.call(*self.inputs)
        return int(read_status("VmHWM") - before - gradient_bytes)
