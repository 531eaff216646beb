"""Races Scull against its peers. docs/performance.md has the method.

  race      the workloads at three sizes, with compile time, memory and error
  sweep     the search for cliffs, among odd shapes and types
  random    200 random graphs, against Inductor and XLA
  scaling   two threads against one, and ten times the elements
  models    whole models: inference from files, and training steps through torch.compile
  products  matrix products and convolutions, against ONNX Runtime, PyTorch and the peak
  programs  the examples that are written in Python, against the same source under JAX

With all peers a race takes a quarter of an hour. A row's lead is its best peer's time over Scull's.
"""

import argparse
import contextlib
import dataclasses
import functools
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import chart
import cliffs
import models
import neighbours
import networks
import product_shapes
import products
import programs
import random_graphs
import report
import scaling
import workloads
from race import Race, Row
from systems import SYSTEMS
from worker import KEEP_MEMORY, Failure, Worker
from workloads import Case


def list_workloads() -> Iterator[Case]:
    for size, matrix in workloads.SIZES.items():
        yield from workloads.list_cases(size, matrix)
        yield from neighbours.list_cases(size, matrix)
    yield workloads.TINY


class Run:
    """Each suite is a method that yields the parts of its report."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        caches = options.cache or folder
        self.environment = {
            "SCULL_CACHE_DIR": str(folder / "scull"),
            "TORCHINDUCTOR_CACHE_DIR": str(caches / "inductor"),
            **({} if options.default_allocator else KEEP_MEMORY),
        }
        cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        self.data: dict[str, Any] = {
            "machine": f"{len(os.sched_getaffinity(0))} cores of {cpu[0] if cpu else 'a CPU'}"
        }

    def _select(self, cases: Iterable[Case]) -> Iterator[Case]:
        chosen = [case for case in cases if self.options.only.search(f"{case.group} {case.name}")]
        for number, case in enumerate(chosen, 1):
            print(f"[{number}/{len(chosen)}] {case.group}: {case.name}", file=sys.stderr)
            yield case

    def _start(self, make: Any) -> contextlib.closing[Worker]:
        return contextlib.closing(Worker(make, self.environment))

    def _race(self, cases: Iterable[Case], in_depth: bool) -> list[Row]:
        systems = ["Scull", *self.options.peers]
        race = Race(systems, self.options.rounds, self.folder, self.environment)
        with contextlib.closing(race):
            self.data["versions"] = race.get_versions()
            rows = []
            for case in self._select(cases):
                rows.append(race.run(case, in_depth))
                self.data.setdefault("rows", []).append(dataclasses.asdict(rows[-1]))
        chart.draw(rows, self.options.output / f"{self.options.suite}.svg")
        return rows

    def race(self) -> Iterator[str]:
        rows = self._race(list_workloads(), in_depth=True)
        yield from report.format_times(rows)
        yield from report.format_costs(rows)
        yield report.format_verdicts(report.judge_race(rows))

    def cliffs(self) -> Iterator[str]:
        rows = self._race(cliffs.list_cases(), in_depth=False)
        yield from report.format_times(rows)
        yield report.format_verdicts(report.judge_margin(rows, report.CLIFF_MARGIN))

    def random(self) -> Iterator[str]:
        rows = self._race(random_graphs.list_cases(), in_depth=False)
        yield from report.format_times(rows)
        yield report.format_verdicts(report.judge_random(rows))

    def scaling(self) -> Iterator[str]:
        rounds, pairs = self.options.rounds, {b: a for a, b in scaling.list_grown_cases()}
        with self._start(scaling.ScalingRunner) as one, self._start(scaling.ScalingRunner) as other:
            growth = {
                case.name: scaling.measure_growth([one, other], (pairs[case], case), rounds)
                for case in self._select(pairs)
            }
            cases = self._select(list_workloads())
            speedups = [scaling.measure_speedup(one, case, rounds) for case in cases]
        self.data.update(growth=growth, speedups=list(map(dataclasses.asdict, speedups)))
        yield report.format_table(
            ["", "speed on two threads over one", "tasks"],
            ([f"{s.name} ({s.group})", f"{s.two_threads:.2f}", str(s.tasks)] for s in speedups),
        )
        yield report.format_table(
            ["", "time over that of 8192x4096"],
            ([name, f"{ratio:.1f}"] for name, ratio in growth.items()),
        )
        yield report.format_verdicts(scaling.judge(speedups, growth))

    def models(self) -> Iterator[str]:
        options, program = self.options, products.build_peak(self.folder)
        race = models.ModelRace(
            options.peers, options.rounds, options.cache or self.folder, self._start
        )
        runs = [
            functools.partial(race.run_network, *key)
            for key in networks.NETWORKS
            if options.only.search(" ".join(key))
        ]
        for path, shape in options.paddle_model:
            sizes = [int(size) for size in shape.split("x")]
            runs.append(functools.partial(race.run_paddle, Path(path), sizes))
        rows, peaks = [], []
        for number, run in enumerate(runs, 1):
            print(f"[{number}/{len(runs)}]", *run.args, file=sys.stderr)
            rows.append(run())
            self.data.setdefault("rows", []).append(dataclasses.asdict(rows[-1]))
            peaks += products.measure_peaks(program)
        chart.draw(rows, options.output / "models.svg", by_row=True)
        self.data["peak"] = max(peaks)
        yield from models.format_rows(rows, max(peaks))
        yield report.format_verdicts(models.judge(rows))

    def products(self) -> Iterator[str]:
        rounds, has_peers = self.options.rounds, bool(self.options.peers)
        program, rows = products.build_peak(self.folder), []
        with contextlib.ExitStack() as stack:
            workers = {
                name: stack.enter_context(
                    self._start(functools.partial(products.ProductRunner, name))
                )
                for name in products.SYSTEMS
            }
            for case in self._select(product_shapes.list_cases()):
                rows.append(products.measure(case, workers, rounds, has_peers, program))
                self.data.setdefault("rows", []).append(dataclasses.asdict(rows[-1]))
            names = report.list_systems(rows)
            self.data["versions"] = {name: workers[name].ask("get_version") for name in names}
        self.data["peak"] = peak = max(max(row.peaks) for row in rows)
        yield from products.format_rates(rows, peak)
        yield report.format_verdicts(products.judge(rows, peak))

    def programs(self) -> Iterator[str]:
        with contextlib.ExitStack() as stack:
            workers = {
                name: stack.enter_context(
                    self._start(functools.partial(programs.ProgramRunner, name))
                )
                for name in ("Scull", *self.options.peers)
            }
            self.data["versions"] = {name: x.ask("get_version") for name, x in workers.items()}
            names = filter(self.options.only.search, programs.NAMES)
            rows = [programs.measure(name, workers, self.options.rounds) for name in names]
        self.data["rows"] = list(map(dataclasses.asdict, rows))
        yield from report.format_times(rows)
        yield programs.format_first_calls(rows)
        yield report.format_verdicts(programs.judge(rows))


SUITES = {
    "race": Run.race,
    "sweep": Run.cliffs,
    "random": Run.random,
    "scaling": Run.scaling,
    "models": Run.models,
    "products": Run.products,
    "programs": Run.programs,
}


def parse_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def list_names(suite: str) -> list[str]:
    """What --only chooses from."""
    if suite == "models":
        return [" ".join(key) for key in networks.NETWORKS]
    if suite == "programs":
        return list(programs.NAMES)
    lists = {
        "sweep": cliffs.list_cases,
        "random": random_graphs.list_cases,
        "products": product_shapes.list_cases,
    }
    cases = list(lists.get(suite, list_workloads)())
    if suite == "scaling":
        cases += [grown for _, grown in scaling.list_grown_cases()]
    return [f"{case.group} {case.name}" for case in cases]


def list_peers(suite: str) -> list[str]:
    own = {"models": models.PEERS, "random": ("Inductor", "XLA"), "programs": ("XLA",)}
    return list(own.get(suite, list(SYSTEMS)[1:]))


def parse_options(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suite", nargs="?", choices=SUITES, default="race")
    parser.add_argument(
        "--only",
        type=parse_pattern,
        default="",
        metavar="REGEX",
        help="the rows to run, as in 'large.*norm'",
    )
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=list(dict.fromkeys([*list_peers("race"), *list_peers("models")])),
        help="by default all; each row of products has its own, unless this lists none",
    )
    parser.add_argument(
        "--paddle-model",
        nargs=2,
        action="append",
        default=[],
        metavar=("FILE", "SHAPE"),
        help="for models, one more to race against Paddle Inference: inference.json 1x3x48x320",
    )
    parser.add_argument("--rounds", type=int, default=5, help="how often each is timed in turn")
    parser.add_argument("--default-allocator", action="store_true", help="leave malloc as it is")
    parser.add_argument(
        "--cache",
        type=Path,
        metavar="FOLDER",
        help="keep exported models and Inductor's code here, which voids Inductor's compile times",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path(__file__).resolve().parents[1] / "build/benchmarks",
        metavar="FOLDER",
        help="receives SUITE.md, SUITE.json and SUITE.svg",
    )
    options = parser.parse_args(words)
    if options.rounds < 1:
        parser.error("there must be at least one round")
    peers = list_peers(options.suite)
    options.peers = peers if options.peers is None else options.peers
    if strangers := set(options.peers) - set(peers):
        parser.error(f"{options.suite} has no peer {strangers.pop()}, but {', '.join(peers)}")
    if options.paddle_model and options.suite != "models":
        parser.error("--paddle-model is for the suite models")
    names = list_names(options.suite)
    if not any(map(options.only.search, names)) and not options.paddle_model:
        parser.error("\n  ".join(["--only matches none of these rows:", *names]))
    return options


def main() -> None:
    options = parse_options(sys.argv[1:])
    for kept in filter(None, (options.output, options.cache)):
        kept.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        run = Run(options, Path(folder))
        try:
            text = "\n".join(filter(None, SUITES[options.suite](run)))
        except Failure as failure:
            sys.exit(f"error: {failure}")
        finally:
            # A run that is cut short keeps what it has measured.
            (options.output / f"{options.suite}.json").write_text(json.dumps(run.data, indent=1))
    versions = (f"{name} {version}" for name, version in run.data.get("versions", {}).items())
    text = f"{', '.join([run.data['machine'], *versions])}\n\n{text}"
    if options.only.pattern or len(options.peers) < len(list_peers(options.suite)):
        text += "\nThis run had only some of the rows or peers, and the verdicts are of those.\n"
    (options.output / f"{options.suite}.md").write_text(text)
    print(text, f"Written to {options.output / options.suite}.*", sep="\n")


if __name__ == "__main__":
    main()
