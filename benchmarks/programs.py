"""The examples that are whole programs in Python, with Scull and with JAX in its place."""

import importlib
import math
import runpy
import sys
import time
import types
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import report
from race import Row
from runner import measure_seconds, warm_up
from worker import Failure, Worker
from workloads import Function

NAMES = "gpt", "per_sample_gradients", "simulation", "n_body", "k_means"
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
LEAD, ROUND_SECONDS = 2, 0.3
# Of each result's norm. Both sides compute in float32.
TOLERANCE = 1e-3


def make_jax_namespace() -> Any:
    """JAX, under the names that Scull has."""
    jax = importlib.import_module("jax")

    def cross_entropy(logits: Any, labels: Any) -> Any:
        return -jax.numpy.take_along_axis(jax.nn.log_softmax(logits), labels[..., None], -1).mean()

    return types.SimpleNamespace(
        **vars(jax.numpy),
        **{
            name: getattr(jax, name) for name in ("jit", "grad", "value_and_grad", "vmap", "random")
        },
        Traced=jax.Array,
        scan=jax.lax.scan,
        fori_loop=jax.lax.fori_loop,
        tree_map=jax.tree.map,
        tree_leaves=jax.tree.leaves,
        softmax=jax.nn.softmax,
        log_softmax=jax.nn.log_softmax,
        layer_norm=jax.nn.standardize,
        gelu=lambda x: jax.nn.gelu(x, approximate=False),
        cross_entropy=cross_entropy,
    )


def load(name: str, namespace: Any) -> dict[str, Any]:
    """The globals of an example, for which `import scull` gives `namespace`."""
    real = importlib.import_module("scull")
    sys.modules["scull"] = namespace
    try:
        return runpy.run_path(str(EXAMPLES / f"{name}.py"))
    finally:
        sys.modules["scull"] = real


def find_error(ours: Any, theirs: Any) -> float:
    """The largest of any leaf, relative to its norm."""
    scull = importlib.import_module("scull")

    def compare(x: Any, y: Any) -> float:
        return float(np.linalg.norm(np.ravel(x - y)) / (np.linalg.norm(np.ravel(y)) or 1))

    return float(np.max(scull.tree_leaves(scull.tree_map(compare, ours, theirs))))


class ProgramRunner:
    def __init__(self, system: str) -> None:
        self.library = importlib.import_module("scull" if system == "Scull" else "jax")
        self.namespace = self.library if system == "Scull" else make_jax_namespace()
        self.wait = getattr(self.library, "block_until_ready", lambda results: results)

    def get_version(self) -> str:
        return str(self.library.__version__)

    def prepare(self, name: str) -> tuple[float, Any]:
        """Gives the time of the first call, and its results."""
        example = load(name, self.namespace)
        self.inputs, run = list(self.wait(example["prepare"]())), example["run"]
        self.call: Function = lambda *inputs: self.wait(run(*inputs))
        start = time.perf_counter()
        results = self.call(*self.inputs)
        first_call = time.perf_counter() - start
        warm_up(self.call, self.inputs)
        return first_call, self.namespace.tree_map(np.asarray, results)

    def time(self) -> float:
        return measure_seconds(self.call, self.inputs, ROUND_SECONDS)


def measure(name: str, workers: Mapping[str, Worker], rounds: int) -> Row:
    row, results = Row("programs", name), {}
    for system, worker in workers.items():
        row.first_call[system], results[system] = worker.ask("prepare", name)
        if not (error := find_error(results["Scull"], results[system])) <= TOLERANCE:
            raise Failure(f"{name}: Scull and {system} differ by {error:.1e}")
    for _ in range(rounds):
        for system, worker in workers.items():
            row.rounds.setdefault(system, []).append(worker.ask("time"))
    return row


def format_first_calls(rows: Sequence[Row]) -> str:
    systems = report.list_systems(rows)
    lines = (
        [x.name, *(report.format_number(1e3 * x.first_call[y]) for y in systems)] for x in rows
    )
    return report.format_table(["first call (ms)", *systems], lines)


def judge(rows: Sequence[Row]) -> Iterator[report.Verdict]:
    if not math.isnan(lead := report.find_mean(row.lead for row in rows)):
        yield f"a lead of {LEAD}x", f"{lead:.2f}x", lead >= LEAD
    yield from report.judge_margin(rows, 0)
