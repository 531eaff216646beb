"""Times the single ops in Scull, in PyTorch eager and at the memory floor, in one run.

Needs NumPy and PyTorch, and a build of Scull. docs/performance.md has the method.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from workloads import SIZES, WORKLOADS, Workload, shapes

HERE = Path(__file__).resolve().parent
SETTLE_SECONDS = 0.1
ROUND_SECONDS = 0.3
# Every system keeps freed memory and gets huge pages, or the table would measure page faults.
KEEP_MEMORY = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:glibc.malloc.hugetlb=1"
)


def make_inputs(workload: Workload, size: str) -> list[torch.Tensor]:
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shapes(size)[name], generator=generator) for name in workload.inputs]


def median_seconds(function: Callable[..., Any], inputs: list[torch.Tensor]) -> float:
    function(*inputs)
    times: list[float] = []
    while sum(times) < ROUND_SECONDS or len(times) < 5:
        start = time.perf_counter()
        function(*inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_eager(workloads: list[Workload], size: str) -> dict[str, float]:
    times = {}
    for workload in workloads:
        inputs = make_inputs(workload, size)
        times[workload.name] = min(median_seconds(form, inputs) for form in workload.eager_forms)
    return times


class Race:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.environment = dict(os.environ)
        if not options.default_allocator:
            self.environment["GLIBC_TUNABLES"] = KEEP_MEMORY
        self.floor_program = folder / "floor"
        compiler = [options.cc, "-O2", "-march=native", "-pthread"]
        self.run(*compiler, HERE / "floor.c", "-o", self.floor_program)

    def run(self, *command: str | Path) -> str:
        time.sleep(SETTLE_SECONDS)
        return subprocess.check_output(command, text=True, env=self.environment)

    def run_scull(self, workload: Workload, *flags: str) -> str:
        program = HERE / "single_ops.mlir"
        return self.run(self.options.tool, program, f"--entry={workload.name}", *flags)

    def check(self, workload: Workload) -> None:
        """Scull and every form of PyTorch's must agree with PyTorch in f64."""
        inputs = make_inputs(workload, self.options.size)

        def evaluate(form: Callable[..., Any], dtype: torch.dtype) -> list[Any]:
            results = form(*(x.to(dtype) for x in inputs))
            return [r.numpy() for r in (results if isinstance(results, tuple) else [results])]

        flags = []
        for index, x in enumerate(inputs):
            np.save(self.folder / f"in{index}.npy", x.numpy())
            flags.append(f"--input={self.folder}/in{index}.npy")
        exact = evaluate(workload.eager_forms[0], torch.float64)
        outputs = [self.folder / f"out{index}.npy" for index in range(len(exact))]
        self.run_scull(workload, *flags, *(f"--output={path}" for path in outputs))
        for path, wanted in zip(outputs, exact, strict=True):
            scale = np.abs(wanted).max()
            np.testing.assert_allclose(np.load(path), wanted, rtol=0, atol=1e-6 * scale)
        for form in workload.eager_forms:
            for got, wanted in zip(evaluate(form, torch.float64), exact, strict=True):
                np.testing.assert_allclose(got, wanted, rtol=1e-6, err_msg=workload.name)

    def scull(self, workload: Workload) -> float:
        specs = ["x".join(map(str, shapes(self.options.size)[name])) for name in workload.inputs]
        flags = [f"--input={spec}xf32=random" for spec in specs]
        return float(json.loads(self.run_scull(workload, *flags, "--bench=json"))["median_seconds"])

    def floor(self, workload: Workload) -> float:
        counts = math.prod(SIZES[self.options.size]), workload.reads, workload.writes
        return float(self.run(self.floor_program, *map(str, counts)))

    def round(self, workloads: list[Workload]) -> dict[str, dict[str, float]]:
        eager = json.loads(self.run(sys.executable, *sys.argv, "--only-time-eager"))
        return {
            w.name: {"scull": self.scull(w), "eager": eager[w.name], "floor": self.floor(w)}
            for w in workloads
        }


def print_table(rounds: list[dict[str, dict[str, float]]]) -> None:
    print("| op | Scull (µs) | eager (µs) | floor (µs) | Scull / floor | eager / Scull |")
    print("|---|--:|--:|--:|--:|--:|")
    over_floor, leads = [], []
    for name in rounds[0]:
        scull, eager, floor = (
            statistics.median(each[name][system] for each in rounds) * 1e6
            for system in ("scull", "eager", "floor")
        )
        floor = min(floor, eager)
        over_floor.append(scull / floor)
        leads.append(eager / scull)
        times = f"{scull:,.0f} | {eager:,.0f} | {floor:,.0f}"
        print(f"| {name} | {times} | {over_floor[-1]:.2f} | {leads[-1]:.2f} |")
    means = (statistics.geometric_mean(ratios) for ratios in (over_floor, leads))
    print("| **geometric mean** | | | | **{:.2f}** | **{:.2f}** |".format(*means))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default=HERE.parent / "build/bin/scull-run")
    parser.add_argument("--cc", default="clang-22", help="the clang that builds the floor")
    parser.add_argument("--size", choices=SIZES, default="large")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("-k", default="", help="only workloads whose name holds this")
    parser.add_argument("--default-allocator", action="store_true", help="leave glibc as it is")
    parser.add_argument("--only-time-eager", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    workloads = [workload for workload in WORKLOADS if options.k in workload.name]
    if not workloads or options.rounds < 1:
        parser.error("there is nothing to run")
    if options.only_time_eager:
        print(json.dumps(time_eager(workloads, options.size)))
        return

    with tempfile.TemporaryDirectory() as folder:
        race = Race(options, Path(folder))
        print("checking results", file=sys.stderr)
        for workload in workloads:
            race.check(workload)
        rounds = []
        for number in range(1, options.rounds + 1):
            print(f"round {number} of {options.rounds}", file=sys.stderr)
            rounds.append(race.round(workloads))
    print(f"{options.size} size, PyTorch {torch.__version__}, {torch.get_num_threads()} threads\n")
    print_table(rounds)


if __name__ == "__main__":
    main()
