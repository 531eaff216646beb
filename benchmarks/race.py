"""Times the systems against each other, case by case, in alternating rounds."""

import functools
import math
import statistics
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reference import Reference, Truth
from runner import Runner
from worker import Failure, Worker
from workloads import Case

FLOOR = "floor"
WARM = "Scull with a warm disk cache"


@dataclass
class Row:
    """All that was measured of one case. The dicts are by system."""

    group: str
    name: str
    rounds: dict[str, list[float]] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)
    first_call: dict[str, float] = field(default_factory=dict)
    # The peak beyond the arguments and the results, as a share of those.
    extra_memory: dict[str, float] = field(default_factory=dict)
    errors: dict[str, list[float]] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.name} ({self.group})"

    def get_seconds(self, system: str) -> float:
        return statistics.median(self.rounds.get(system, [math.nan]))

    @property
    def best_peer(self) -> str:
        peers = self.rounds.keys() - {"Scull", FLOOR}
        return min(peers, key=self.get_seconds, default="none")

    @property
    def lead(self) -> float:
        return self.get_seconds(self.best_peer) / self.get_seconds("Scull")

    @property
    def over_floor(self) -> float:
        floor = min(self.get_seconds(FLOOR), self.get_seconds(self.best_peer))
        return self.get_seconds("Scull") / floor

    def is_behind(self, margin: float) -> bool:
        """By more than `margin`, and by more than the spread between rounds."""
        if not self.lead * (1 + margin) < 1:
            return False
        ours, theirs = self.rounds["Scull"], self.rounds[self.best_peer]
        spread = max(_find_spread(ours), _find_spread(theirs))
        return statistics.median(ours) - statistics.median(theirs) > spread


def _find_spread(times: list[float]) -> float:
    """The median distance from the median, which one disturbed round does not change."""
    return statistics.median(abs(time - statistics.median(times)) for time in times)


class Race:
    def __init__(
        self, systems: Sequence[str], rounds: int, folder: Path, environment: dict[str, str]
    ) -> None:
        """`folder` is for the floor's program."""
        self.rounds, self.floor = rounds, folder / "floor"
        self.workers = {
            name: Worker(functools.partial(Runner, name), environment) for name in systems
        }
        self.warm = Worker(functools.partial(Runner, "Scull"), environment)
        self.reference = Worker(Reference, {**environment, "SCULL_CACHE_DIR": ""})

    def close(self) -> None:
        for worker in (*self.workers.values(), self.warm, self.reference):
            worker.close()

    def get_versions(self) -> dict[str, str]:
        return {name: worker.ask("get_version") for name, worker in self.workers.items()}

    def _time_floor(self, truth: Truth) -> float:
        if not self.floor.exists():
            source = Path(__file__).with_name("floor.c")
            flags = ["-O2", "-march=native", "-pthread"]
            subprocess.run(["clang-22", *flags, source, "-o", self.floor], check=True)
        # Equal arrays of as many bytes in all, however the case divides them.
        moved = truth.argument_bytes, truth.result_bytes
        reads, writes = (round(each / truth.largest_bytes) for each in moved)
        elements = sum(moved) // (4 * (reads + writes))
        return float(subprocess.check_output([self.floor, *map(str, (elements, reads, writes))]))

    def _ask(self, row: Row, system: str, method: str, *arguments: Any) -> Any:
        """A peer that fails is absent from the row."""
        try:
            return self.workers[system].ask(method, *arguments)
        except Failure as failure:
            if system == "Scull":
                raise
            row.absent[system] = str(failure)
            return None

    def run(self, case: Case, in_depth: bool) -> Row:
        """`in_depth` adds the floor, the warm cache, the memory and the errors."""
        row = Row(case.group, case.name)
        truth = self.reference.ask("evaluate", case)
        timers: dict[str, Callable[[], float]] = {}
        for system in self.workers:
            if not (answer := self._ask(row, system, "prepare", case)):
                continue
            if truth.agrees(case, answer[1]):
                row.first_call[system] = answer[0]
                timers[system] = functools.partial(self._ask, row, system, "time")
            elif system == "Scull":
                raise Failure(f"Scull's results for {case.name} are wrong")
            else:
                row.absent[system] = "its results differ from the reference"
        if in_depth:
            timers[FLOOR] = functools.partial(self._time_floor, truth)
        for _ in range(self.rounds):
            for system, timer in timers.items():
                if system not in row.absent:
                    row.rounds.setdefault(system, []).append(timer())
        row.rounds = {name: each for name, each in row.rounds.items() if name not in row.absent}
        if in_depth:
            row.first_call[WARM] = self.warm.ask("prepare", case)[0]
            row.errors = self.reference.ask("measure_errors", case)
            for system in row.rounds.keys() - {FLOOR}:
                extra = self.workers[system].ask("measure_memory") - truth.result_bytes
                row.extra_memory[system] = extra / (truth.argument_bytes + truth.result_bytes)
        return row
