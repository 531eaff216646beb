"""How Scull's time changes with the threads and with the size."""

import functools
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cliffs
from report import Verdict
from runner import Runner
from worker import Worker
from workloads import Case

# Rows that are bound by arithmetic, once they are in the cache.
COMPUTE_HEAVY = {"bias_gelu_step", "softmax_loss_step", "gradient_penalty"}
# How much slower than 1 a ratio of two times can look through noise alone.
NOISE = 1.05
GROWN_OPS = "add", "row_sum", "column_sum", "transpose", "softmax", "layer_norm_step"
# Four times the largest cache that Scull plans for, so that none of it is found there again.
BASE = 8192, 4096


class ScalingRunner(Runner):
    def __init__(self) -> None:
        super().__init__("Scull")
        import scull

        self.scull = scull

    def time_on(self, threads: int) -> float:
        self.scull.set_num_threads(threads)
        return self.time()

    def count_tasks(self) -> int:
        """Of the kernel that has the most. The others only finish a few numbers."""
        form: Any = self.form
        return max(map(int, re.findall(r"in (\d+) task", form.explain(*self.inputs))))


@dataclass
class Speedup:
    group: str
    name: str
    two_threads: float
    tasks: int


def measure_speedup(worker: Worker, case: Case, rounds: int) -> Speedup:
    worker.ask("prepare", case)
    ratios = [worker.ask("time_on", 1) / worker.ask("time_on", 2) for _ in range(rounds)]
    return Speedup(case.group, case.name, statistics.median(ratios), worker.ask("count_tasks"))


def list_grown_cases() -> Iterator[tuple[Case, Case]]:
    for name in GROWN_OPS:
        make = functools.partial(cliffs.make_case, "growth", name)
        yield make(BASE), make((10 * BASE[0], BASE[1]))
        yield make(BASE), make((BASE[0], 10 * BASE[1]))


def measure_growth(workers: list[Worker], cases: tuple[Case, Case], rounds: int) -> float:
    for worker, case in zip(workers, cases, strict=True):
        worker.ask("prepare", case)
    ratios: list[float] = [workers[1].ask("time") / workers[0].ask("time") for _ in range(rounds)]
    return statistics.median(ratios)


def judge(speedups: list[Speedup], growth: dict[str, float]) -> Iterator[Verdict]:
    # A row of one task stays on the calling thread, so its ratio is only noise.
    if shared := [each.two_threads for each in speedups if each.tasks > 1]:
        least = min(shared)
        yield "two threads are never slower than one", f"{least:.2f}x", least * NOISE >= 1
    if heavy := [s for s in speedups if s.name in COMPUTE_HEAVY and "medium" in s.group]:
        least = min(each.two_threads for each in heavy)
        yield "they are 1.7x as fast on compute-heavy rows", f"{least:.2f}x", least >= 1.7
    if large := [each.tasks for each in speedups if "large" in each.group]:
        yield "the large rows have tasks for 64 cores", f"{min(large)} or more", min(large) >= 64
    if growth:
        most = max(growth.values())
        yield "10x the elements take at most 12x the time", f"{most:.1f}x", most <= 12
