"""Checks and times the workloads on a GPU. docs/gpu.md has the method.

`scripts/benchmark-gpu pack FOLDER` compiles the libraries, and copies this script beside them.
`python FOLDER/gpu.py` then needs only the driver and PyTorch.
"""

import argparse
import ctypes
import functools
import json
import math
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import operations
import workloads
from workloads import Case

HERE = Path(__file__).resolve().parent
SIZES = {**workloads.SIZES, "huge": (16384, 8192)}
GRAPHS = tuple(function.__name__ for function in workloads.GRAPHS)
ROUNDS, CALLS_PER_ROUND = 5, 20
# Long enough for the host to queue a round meanwhile.
PAUSE_CYCLES = 10**8
# Of a result's RMS error against f64, over its RMS. A sum that cancels is judged by its terms.
TOLERANCE, PEER_TOLERANCE = 1e-5, 1e-3


def list_cases(pattern: str) -> Iterator[tuple[str, Case]]:
    for size, matrix in SIZES.items():
        for case in workloads.list_cases(size, matrix):
            if pattern in (name := f"{size}_{case.name}"):
                yield name, case


def pack(options: argparse.Namespace) -> None:
    import numpy as np
    import systems

    options.folder.mkdir(parents=True, exist_ok=True)
    scull = systems.Scull()
    for name, case in list_cases(options.only):
        print(name, file=sys.stderr)
        program = scull.jit(case).mlir(*(np.empty(shape, "f4") for shape in case.shapes))
        flags = [f"--target={options.target}", "--header=/dev/null", "--name=case"]
        command = ["scull-compile", "-", *flags, "-o", options.folder / f"{name}.so"]
        subprocess.run(command, input=program, text=True, check=True)
    for script in "gpu.py", "operations.py", "workloads.py":
        shutil.copy(HERE / script, options.folder)


class Tensor(ctypes.Structure):
    """DLPack's, for dense f32."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("rest", ctypes.c_uint64 * 2),
    )


def describe(tensors: list[Any]) -> Any:
    return (Tensor * len(tensors))(
        *(
            Tensor(
                x.data_ptr(),
                (2, x.device.index) if x.is_cuda else (1, 0),
                x.ndim,
                (2, 32, 1, 0),
                (ctypes.c_int64 * x.ndim)(*x.shape),
            )
            for x in tensors
        )
    )


def bind(path: Path, inputs: list[Any], results: list[Any]) -> Callable[[], None]:
    """PyTorch's default stream is CUDA's, and so the library's."""
    library = ctypes.CDLL(str(path))
    library.scull_case_error.restype = ctypes.c_char_p
    arguments = describe(inputs), len(inputs), describe(results), len(results)

    def call() -> None:
        if library.scull_case_run(*arguments):
            sys.exit(f"error: {path.name}: {library.scull_case_error().decode()}")

    return call


def as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def measure_error(case: Case, results: Sequence[Any], exact: Sequence[Any]) -> float:
    """The largest of any result. A NaN counts as infinite."""
    errors = (
        (got - wanted).square().mean().sqrt()
        / wanted.square().mean().sqrt().clamp(min=(wanted.numel() == 1) * case.elements**0.5)
        for got, wanted in zip(results, exact, strict=True)
    )
    return max(float(error.nan_to_num(math.inf)) for error in errors)


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        import torch

        self.torch, self.options = torch, options
        self.device = torch.device("cpu") if options.host else torch.device("cuda", 0)
        if not options.host and not torch.cuda.is_available():
            sys.exit("error: PyTorch finds no GPU. Libraries for OpenCL are run with --host")

    def time(self, call: Callable[[], Any]) -> float:
        """In microseconds."""
        if self.options.host:
            began = time.perf_counter()
            call()
            return (time.perf_counter() - began) * 1e6
        start, end = (self.torch.cuda.Event(enable_timing=True) for _ in range(2))
        self.torch.cuda._sleep(PAUSE_CYCLES)
        start.record()
        for _ in range(CALLS_PER_ROUND):
            call()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3 / CALLS_PER_ROUND

    def list_peers(self, case: Case, inputs: list[Any]) -> Iterator[tuple[str, Callable[..., Any]]]:
        from torch.fx.experimental.proxy_tensor import make_fx

        self.torch.compiler.reset()
        for kind in operations.TorchNormOperations, operations.TorchOperations:
            form = functools.partial(case.function, kind(self.torch))
            yield "eager", form
            graph = make_fx(lambda *xs, form=form: form(*xs), tracing_mode="fake")(*inputs)
            yield "Inductor", self.torch.compile(graph.forward, dynamic=False, fullgraph=True)

    def run(self, name: str, case: Case) -> dict[str, float]:
        torch = self.torch
        torch.manual_seed(0)
        inputs = [torch.randn(shape, device=self.device) for shape in case.shapes]
        exact = case.function(operations.TorchOperations(torch), *(x.double() for x in inputs))
        exact = as_tuple(exact)
        results = [torch.full(x.shape, math.nan, device=self.device) for x in exact]
        call = bind(self.options.folder / f"{name}.so", inputs, results)
        call()
        row = {"error": measure_error(case, results, exact)}
        if self.options.check_only:
            return row

        halves = torch.empty(2, sum(x.numel() for x in inputs + results) // 2, device=self.device)
        calls: list[tuple[str, Callable[[], Any]]] = [("Scull", call)]
        calls += [("copy", functools.partial(halves[0].copy_, halves[1]))]
        for peer, function in self.list_peers(case, inputs):
            if not measure_error(case, as_tuple(function(*inputs)), exact) <= PEER_TOLERANCE:
                sys.exit(f"error: {peer}'s results for {name} are wrong")
            calls.append((peer, functools.partial(function, *inputs)))
        rounds = [[self.time(each) for _, each in calls] for _ in range(1 + ROUNDS)][1:]
        for (system, _), times in zip(calls, zip(*rounds, strict=True), strict=True):
            row[system] = min(row.get(system, math.inf), statistics.median(times))
        return row


def run(options: argparse.Namespace) -> None:
    bench, rows = Bench(options), {}
    systems = [] if options.check_only else ["Scull", "eager", "Inductor", "copy"]
    print("| case | error |", *(f"{system} (µs) |" for system in systems))
    print("|---|--:|" + "--:|" * len(systems))
    for name, case in list_cases(options.only):
        row = rows[name] = bench.run(name, case)
        print(f"| {name} | {row['error']:.1e} |", *(f"{row[s]:.1f} |" for s in systems), flush=True)
    (options.folder / "gpu.json").write_text(json.dumps(rows, indent=1))
    graphs = [row for name, row in rows.items() if name.endswith(GRAPHS)]
    huge = [row for name, row in rows.items() if name.startswith("huge")]
    if systems and graphs and huge:
        lead = statistics.geometric_mean(row["Inductor"] / row["Scull"] for row in graphs)
        print(f"\nlead over Inductor on graphs: {lead:.2f}x")
        print(f"least lead: {min(row['Inductor'] / row['Scull'] for row in rows.values()):.2f}x")
        print(
            f"least share of a copy's speed, huge: {min(r['copy'] / r['Scull'] for r in huge):.0%}"
        )
    if wrong := [name for name, row in rows.items() if not row["error"] <= TOLERANCE]:
        sys.exit(f"error: wrong results in {', '.join(wrong)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", nargs="?", choices=["pack", "run", "both"], default="run")
    parser.add_argument("folder", nargs="?", type=Path, default=HERE)
    parser.add_argument("--target", choices=["cuda", "opencl"], default="cuda", help="for pack")
    parser.add_argument("--only", default="", metavar="TEXT", help="the cases whose names have it")
    parser.add_argument("--host", action="store_true", help="keep tensors on the CPU, for OpenCL")
    parser.add_argument("--check-only", action="store_true", help="time nothing")
    options = parser.parse_args()
    options.folder = options.folder.resolve()
    if not any(list_cases(options.only)):
        parser.error(f"no case has '{options.only}' in its name")
    if options.action != "run":
        pack(options)
    if options.action != "pack":
        run(options)


if __name__ == "__main__":
    main()
