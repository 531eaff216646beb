"""What a worker measures of one system."""

import contextlib
import ctypes
import re
import resource
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
from systems import SYSTEMS
from workloads import Case, Function, add

ROUND_SECONDS = 0.05
WARM_UP_SECONDS = 1.5
# Calls that are shorter are timed in batches, so that reading the clock does not count.
BATCH_SECONDS = 1e-4
SAMPLE_ELEMENTS = 1 << 14


def as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def take_sample(array: Any) -> Any:
    """The same elements in every process."""
    if array.size > SAMPLE_ELEMENTS:
        array = array.flat[np.random.default_rng(0).integers(array.size, size=SAMPLE_ELEMENTS)]
    return array.astype(np.float64)


def measure_seconds(function: Function, inputs: list[Any], budget: float = ROUND_SECONDS) -> float:
    """The median time of a call."""
    times: list[float] = []
    batch, spent = 1, 0.0
    while spent < budget or (len(times) < 3 and spent < 4 * budget):
        start = time.perf_counter()
        for _ in range(batch):
            function(*inputs)
        elapsed = time.perf_counter() - start
        times.append(elapsed / batch)
        batch, spent = max(int(BATCH_SECONDS / times[-1]), 1), spent + elapsed
    return statistics.median(times)


def warm_up(function: Function, inputs: list[Any]) -> None:
    """Calls until the heap has stopped growing, which takes malloc several calls."""
    calm, deadline = 0, time.perf_counter() + WARM_UP_SECONDS
    while calm < 2 and time.perf_counter() < deadline:
        faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        function(*inputs)
        calm = calm + 1 if resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults < 8 else 0


def read_status(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024


def reset_peak_memory() -> int:
    """Gives the bytes that are resident, from which the peak starts again."""
    Path("/proc/self/clear_refs").write_text("5")
    return read_status("VmRSS")


def wait_until_idle() -> None:
    """ONNX Runtime's threads spin for long after a call, which would slow the next system."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.004)
        if time.process_time() - before < 0.001:
            return


class Runner:
    def __init__(self, name: str) -> None:
        self.system = SYSTEMS[name]()
        # What a system does once in a process is not charged to the first case.
        self.prepare(Case("", "", add, ((3, 5), (5,))))

    def get_version(self) -> str:
        return self.system.version

    def prepare(self, case: Case) -> tuple[float, list[Any]]:
        """Gives the time of the first call, compilation included, and samples of the results."""
        self.inputs: list[Any] = []
        self.inputs = [self.system.convert(x) for x in case.make_inputs()]
        start = time.perf_counter()
        others = self.system.list_forms(case, self.inputs)
        forms = [next(others)]
        forms[0](*self.inputs)
        first_call = time.perf_counter() - start
        with contextlib.suppress(Exception):
            for form in others:
                form(*self.inputs)
                forms.append(form)
        for form in forms:
            warm_up(form, self.inputs)
        if len(forms) > 1:
            forms.sort(key=lambda form: measure_seconds(form, self.inputs, ROUND_SECONDS / 2))
        self.form = forms[0]
        results = as_tuple(self.form(*self.inputs))
        return first_call, [take_sample(self.system.to_numpy(result)) for result in results]

    def time(self) -> float:
        return measure_seconds(self.form, self.inputs)

    def measure_memory(self) -> int:
        """By how many bytes a call makes the process grow at its peak, results included."""
        self.system.trim_memory()
        ctypes.CDLL(None).malloc_trim(0)
        before = reset_peak_memory()
        results = self.form(*self.inputs)
        growth = read_status("VmHWM") - before
        del results
        return growth
