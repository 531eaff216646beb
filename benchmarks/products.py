"""Races products and convolutions against their best peers, and against the machine's peak.

Frozen weights race ONNX Runtime, which packs them once too. Changing ones race PyTorch.
"""

import dataclasses
import functools
import math
import os
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from product_shapes import Convolution, Product
from race import Row
from report import Verdict, find_mean, format_number, format_table, group_rows, judge_margin
from runner import as_tuple, measure_seconds, take_sample, wait_until_idle, warm_up
from systems import Eager, Scull, System
from worker import Failure, Worker
from workloads import Case, Function

LEADS = {"products": 1.0, "convolutions": 1.15}
MARGIN = 0.15
# Products of so many rows or more should reach this share of the peak.
MANY_ROWS, SHARE_OF_PEAK = 128, 0.85
# Of the RMS error over the RMS of the result. That of a sum in f32 is some twenty times less.
TOLERANCE = 2e-5


def is_frozen(case: Case) -> bool:
    return case.group.startswith("frozen")


def get_form(case: Case) -> Product | Convolution:
    assert isinstance(case.function, Product | Convolution)
    return case.function


class ScullProducts(Scull):
    def conv(self, form: Convolution, x: Any, w: Any) -> Any:
        return self.scull.conv(x, w, *dataclasses.astuple(form))

    def conv_gradients(self, form: Convolution, x: Any, w: Any, dout: Any) -> Any:
        return self.scull.vjp(functools.partial(self.conv, form), x, w)[1](dout)

    def list_forms(self, case: Case, inputs: list[Any]) -> Iterator[Function]:
        def compute(*operands: Any) -> Any:
            return self._in_row_order(case.function(self, *operands))

        if is_frozen(case):
            weight = inputs.pop()
            yield self.scull.jit(lambda x: compute(x, weight), freeze=True)
        else:
            yield self.scull.jit(compute)


class TorchProducts(Eager):
    def conv(self, form: Convolution, x: Any, w: Any) -> Any:
        return self.torch.conv2d(x, w, None, *dataclasses.astuple(form))

    def conv_gradients(self, form: Convolution, x: Any, w: Any, dout: Any) -> Any:
        pairs = [[each] * 2 for each in (form.stride, form.padding, form.dilation)]
        backward = self.torch.ops.aten.convolution_backward.default
        return backward(dout, x, w, None, *pairs, False, [0, 0], form.groups, [1, 1, 0])[:2]

    def list_forms(self, case: Case, inputs: list[Any]) -> Iterator[Function]:
        yield functools.partial(case.function, self)


class OnnxRuntime(System):
    def __init__(self) -> None:
        import onnx
        import onnxruntime

        self.onnx, self.runtime, self.version = onnx, onnxruntime, onnxruntime.__version__

    def convert(self, array: Any) -> Any:
        return array

    def _make_node(self, form: Product | Convolution) -> Any:
        if isinstance(form, Product):
            return self.onnx.helper.make_node("MatMul", ["x", "w"], ["y"])
        settings: dict[str, Any] = {
            "strides": [form.stride] * 2,
            "pads": [form.padding] * 4,
            "dilations": [form.dilation] * 2,
        }
        return self.onnx.helper.make_node("Conv", ["x", "w"], ["y"], group=form.groups, **settings)

    def list_forms(self, case: Case, inputs: list[Any]) -> Iterator[Function]:
        helper, element = self.onnx.helper, self.onnx.TensorProto.FLOAT
        graph = helper.make_graph(
            [self._make_node(get_form(case))],
            "product",
            [helper.make_tensor_value_info("x", element, case.shapes[0])],
            [helper.make_tensor_value_info("y", element, None)],
            [self.onnx.numpy_helper.from_array(inputs.pop(), "w")],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        options = self.runtime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        session = self.runtime.InferenceSession(model.SerializeToString(), options)
        yield lambda x: session.run(None, {"x": x})


SYSTEMS: dict[str, type[System]] = {
    "Scull": ScullProducts,
    "ORT": OnnxRuntime,
    "eager": TorchProducts,
}


class ProductRunner:
    def __init__(self, name: str) -> None:
        self.system = SYSTEMS[name]()

    def get_version(self) -> str:
        return self.system.version

    def _load(self, case: Case, dtype: Any) -> list[Any]:
        """A form takes the weight out of the inputs if it holds that itself."""
        self.inputs = [self.system.convert(x.astype(dtype, copy=False)) for x in case.make_inputs()]
        self.form = next(self.system.list_forms(case, self.inputs))
        results = as_tuple(self.form(*self.inputs))
        return [take_sample(self.system.to_numpy(result)) for result in results]

    def evaluate(self, case: Case) -> list[Any]:
        return self._load(case, np.float64)

    def prepare(self, case: Case) -> list[Any]:
        """Gives samples of the results of a later call, which is what is timed."""
        self._load(case, np.float32)
        warm_up(self.form, self.inputs)
        results = as_tuple(self.form(*self.inputs))
        wait_until_idle()
        return [take_sample(self.system.to_numpy(result)) for result in results]

    def time(self) -> float:
        seconds = measure_seconds(self.form, self.inputs)
        wait_until_idle()
        return seconds


def build_peak(folder: Path) -> Path:
    flags = ["-O2", "-march=native", "-ffp-contract=fast", "-pthread"]
    source = Path(__file__).with_name("peak.c")
    subprocess.run(["clang-22", *flags, source, "-o", folder / "peak"], check=True)
    return folder / "peak"


def measure_peaks(program: Path) -> list[float]:
    """In operations a second."""
    return [float(word) for word in subprocess.check_output([program]).split()]


@dataclasses.dataclass
class ProductRow(Row):
    flops: int = 0
    has_many_rows: bool = False
    # Measured in the row's own rounds, since a shared machine's is not always there.
    peaks: list[float] = dataclasses.field(default_factory=list)

    def get_rate(self, system: str) -> float:
        return self.flops / self.get_seconds(system)


def _find_error(sample: Any, exact: Any) -> float:
    if sample.shape != exact.shape:
        return math.inf
    return float(np.linalg.norm(sample - exact) / np.linalg.norm(exact))


def measure(
    case: Case, workers: dict[str, Worker], rounds: int, has_peer: bool, peak: Path
) -> ProductRow:
    form = get_form(case)
    row = ProductRow(case.group, case.name, flops=form.count_flops(case.shapes))
    row.has_many_rows = isinstance(form, Product) and form.count_rows(case.shapes) >= MANY_ROWS
    systems = ["Scull", "ORT" if is_frozen(case) else "eager"][: 1 + has_peer]
    exact = workers["eager"].ask("evaluate", case)
    for system in systems:
        samples = workers[system].ask("prepare", case)
        row.errors[system] = [_find_error(*pair) for pair in zip(samples, exact, strict=True)]
        if not all(error <= TOLERANCE for error in row.errors[system]):
            raise Failure(f"{system}'s results for {row.key} are off by {row.errors[system]}")
    for _ in range(rounds):
        for system in systems:
            row.rounds.setdefault(system, []).append(workers[system].ask("time"))
        row.peaks += measure_peaks(peak)
    return row


def format_rates(rows: Sequence[ProductRow], peak: float) -> Iterator[str]:
    usual = statistics.median(each for row in rows for each in row.peaks)
    yield f"The multiply-add peak is {peak / 1e9:.0f} GFLOP/s, and its median {usual / 1e9:.0f}.\n"
    for group in group_rows(rows):
        members = [row for row in rows if row.group == group]
        peer = members[0].best_peer
        lines = [
            [
                row.name,
                format_number(row.get_seconds("Scull") * 1e6),
                *(format_number(row.get_rate(system) / 1e9) for system in ("Scull", peer)),
                f"{row.get_rate('Scull') / peak:.0%}",
                f"{row.lead:.2f}",
            ]
            for row in members
        ]
        share = find_mean(row.get_rate("Scull") / peak for row in members)
        lead = find_mean(row.lead for row in members)
        lines.append(["geometric mean", "", "", "", f"{share:.0%}", f"**{lead:.2f}**"])
        yield format_table([group, "µs", "GFLOP/s", f"{peer}'s", "of peak", "lead"], lines)


def judge(rows: Sequence[ProductRow], peak: float) -> Iterator[Verdict]:
    if large := [row for row in rows if row.has_many_rows]:
        target = f"products of {MANY_ROWS} rows or more reach {SHARE_OF_PEAK:.0%} of the peak"
        share = find_mean(row.get_rate("Scull") / peak for row in large)
        own = find_mean(row.get_rate("Scull") / statistics.median(row.peaks) for row in large)
        yield target, f"{share:.0%}, or {own:.0%} of its median beside each", share >= SHARE_OF_PEAK
    for kind, least in LEADS.items():
        if not math.isnan(lead := find_mean(row.lead for row in rows if kind in row.group)):
            yield f"a lead of {least}x on {kind}", f"{lead:.2f}x", lead >= least
    yield from judge_margin(rows, MARGIN)
