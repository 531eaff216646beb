"""Races whole models: inference from a file, and training steps through torch.compile."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from model_runners import FileRunner, Saved, TorchRunner, Trainer
from networks import HALVES, INFERENCE, ONE_SENTENCE, ONE_TOKEN, TRAINING
from race import WARM, Row
from report import (
    Verdict,
    find_mean,
    format_number,
    format_table,
    group_rows,
    judge_margin,
    list_systems,
)
from worker import Failure, Worker

PEERS = "eager", "Inductor", "ORT", "OpenVINO", "Paddle"
PADDLE = "Paddle inference"
LEADS = {INFERENCE: 1.2, TRAINING: 1.3}
MARGIN = 0.05
# Of the RMS error over the RMS of the result.
TOLERANCES = {HALVES: 1e-2}
TOLERANCE = 1e-4
FIRST_CALL_TIMEOUT = 1200

Makers = dict[str, Callable[[], Any]]


@dataclasses.dataclass
class ModelRow(Row):
    flops: int = 0
    peak_bytes: dict[str, int] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class ModelRace:
    peers: Sequence[str]
    rounds: int
    # Where the exported files go.
    folder: Path
    start: Callable[[Callable[[], Any]], contextlib.closing[Worker]]

    def run_network(self, group: str, name: str) -> ModelRow:
        runner = TorchRunner if group in (INFERENCE, HALVES) else Trainer
        makers: Makers = {
            system: functools.partial(runner, system, group, name)
            for system in ("Scull", "eager", "Inductor")
        }
        with self.start(makers["eager"]) as eager:
            expected = eager.ask("start")[1]
            row = ModelRow(group, name, flops=eager.ask("count_flops"))
            if runner is TorchRunner:
                path = self.folder / f"{group} {name}.onnx"
                saved = eager.ask("export", path, timeout=FIRST_CALL_TIMEOUT)
                makers |= _open_with(("Scull", "ORT", "OpenVINO"), saved)
        # That row is compared with Scull's own in f32.
        return self._race(row, {"Scull": makers["Scull"]} if group == HALVES else makers, expected)

    def run_paddle(self, path: Path, shape: Sequence[int]) -> ModelRow:
        image = np.random.default_rng(0).standard_normal(shape, np.float32)
        makers = _open_with(("Scull", "Paddle"), Saved(path, (image,)))
        with self.start(makers["Paddle"]) as paddle:
            expected = paddle.ask("start")[1]
        return self._race(ModelRow(PADDLE, path.stem), makers, expected)

    def _race(self, row: ModelRow, makers: Makers, expected: Any) -> ModelRow:
        with contextlib.ExitStack() as stack:
            workers = {
                system: stack.enter_context(self.start(make))
                for system, make in makers.items()
                if system in ("Scull", *self.peers)
            }
            for system, worker in list(workers.items()):
                try:
                    row.first_call[system] = _start_and_check(row, system, worker, expected)
                except Failure as failure:
                    if system == "Scull":
                        raise
                    row.absent[system] = str(failure)
                    del workers[system]
            for _ in range(self.rounds):
                for system, worker in workers.items():
                    row.rounds.setdefault(system, []).append(worker.ask("time"))
            row.peak_bytes = {
                system: each.ask("measure_memory") for system, each in workers.items()
            }
        with self.start(makers["Scull"]) as warm:
            row.first_call[WARM] = _start_and_check(row, WARM, warm, expected)
        return row


def _open_with(systems: Sequence[str], saved: Saved) -> Makers:
    return {system: functools.partial(FileRunner, system, saved) for system in systems}


def _start_and_check(row: ModelRow, system: str, worker: Worker, expected: Any) -> float:
    seconds, found = worker.ask("start", timeout=FIRST_CALL_TIMEOUT)
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    row.errors[system] = [float(error)]
    if not error <= TOLERANCES.get(row.group, TOLERANCE):
        raise Failure(f"{system}'s result for {row.key} is off by {error:.1e}")
    return float(seconds)


def format_rows(rows: Sequence[ModelRow], peak: float) -> Iterator[str]:
    yield f"The multiply-add peak is {peak / 1e9:.0f} GFLOP/s.\n"
    for group in group_rows(rows):
        members = [row for row in rows if row.group == group]
        systems = list_systems(members)
        lines = [
            [
                row.name,
                *(f"{row.get_seconds(system) * 1e3:.2f}" for system in systems),
                f"{row.flops / row.get_seconds('Scull') / peak:.0%}" if row.flops else "",
                f"{row.lead:.2f}".replace("nan", ""),
            ]
            for row in members
        ]
        if not math.isnan(mean := find_mean(row.lead for row in members)):
            lines.append(["geometric mean", *[""] * len(systems), "", f"**{mean:.2f}**"])
        yield format_table([f"{group} (ms)", *systems, "of peak", "lead"], lines)
    systems = list_systems(rows)
    yield format_table(
        ["first call (s)", WARM, *systems],
        (
            [
                row.key,
                *(
                    f"{row.first_call[s]:.2f}" if s in row.first_call else ""
                    for s in (WARM, *systems)
                ),
            ]
            for row in rows
        ),
    )
    yield format_table(
        ["peak memory (MiB)", *systems],
        (
            [
                row.key,
                *(
                    format_number(row.peak_bytes[s] / 2**20) if s in row.peak_bytes else ""
                    for s in systems
                ),
            ]
            for row in rows
        ),
    )
    yield "".join(
        f"- {system} is absent from {row.key}: {reason}\n"
        for row in rows
        for system, reason in row.absent.items()
    )


def _judge_shares(target: str, shares: dict[str, float], most: float) -> Iterator[Verdict]:
    if shares:
        found = ", ".join(f"{name} {share:.2f}" for name, share in shares.items())
        yield target, found, max(shares.values()) <= most


def judge(rows: Sequence[ModelRow]) -> Iterator[Verdict]:
    for group, target in LEADS.items():
        if not math.isnan(lead := find_mean(row.lead for row in rows if row.group == group)):
            yield f"a lead of {target}x in {group}", f"{lead:.2f}x", lead >= target
    yield from judge_margin(rows, MARGIN)
    by_key = {(row.group, row.name): row for row in rows}
    if sentence := by_key.get((INFERENCE, ONE_SENTENCE)):
        cold, warm = sentence.first_call["Scull"], sentence.first_call[WARM]
        yield "MiniLM's first result takes at most 2 s", f"{cold:.2f} s", cold <= 2
        if peer := sentence.first_call.get("ORT"):
            yield "and no longer than ORT's from a warm cache", f"{warm / peer:.2f}x", warm <= peer
    if (single := by_key.get((INFERENCE, ONE_TOKEN))) and (half := by_key.get((HALVES, ONE_TOKEN))):
        gain = single.get_seconds("Scull") / half.get_seconds("Scull")
        yield "f16 weights make one token 1.6 times as fast", f"{gain:.2f}x", gain >= 1.6
    steps = [row for row in rows if row.group == TRAINING]
    yield from _judge_shares(
        "a first step takes at most 0.5 of Inductor's time",
        {
            r.name: r.first_call["Scull"] / r.first_call["Inductor"]
            for r in steps
            if "Inductor" in r.rounds
        },
        0.5,
    )
    yield from _judge_shares(
        "a step needs at most 0.7 of eager's memory",
        {
            r.name: r.peak_bytes["Scull"] / max(r.peak_bytes["eager"], 1)
            for r in steps
            if "eager" in r.rounds
        },
        0.7,
    )
