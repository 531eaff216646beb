"""Judges results by PyTorch's in f64."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from runner import as_tuple, take_sample
from systems import Eager, Scull
from workloads import Case, get_dtype

# One number has no RMS error, so a case that gives one is run on this many inputs.
DRAWS = 16
# A system that is further than this from the reference has computed something else.
TOLERANCES = {"f16": 0.02, "bf16": 0.1, "f32": 1e-3, "f64": 1e-6, "i32": 0, "i64": 0}


@dataclass
class Truth:
    samples: list[Any]
    # Of all arguments and of all results.
    argument_bytes: int
    result_bytes: int
    largest_bytes: int

    def agrees(self, case: Case, samples: list[Any]) -> bool:
        # A sum of terms that cancel is judged by the size that such sums usually have.
        return len(samples) == len(self.samples) and all(
            got.shape == wanted.shape
            and _rms(got - wanted)
            <= TOLERANCES[case.dtype] * max(_rms(wanted), (wanted.size == 1) * case.elements**0.5)
            for got, wanted in zip(samples, self.samples, strict=True)
        )


def _rms(values: Any) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


class Reference:
    def __init__(self) -> None:
        self.eager, self.scull = Eager(), Scull()

    def _run_eager(self, case: Case, inputs: list[Any], is_exact: bool) -> list[Any]:
        tensors = [self.eager.convert(x) for x in inputs]
        if is_exact and "f" in case.dtype:
            tensors = [x.double() for x in tensors]
        # The last form is the formula, without the epsilon of torch.renorm.
        form = list(self.eager.list_forms(case, tensors))[-1 if is_exact else 0]
        return [self.eager.to_numpy(result) for result in as_tuple(form(*tensors))]

    def evaluate(self, case: Case) -> Truth:
        inputs = case.make_inputs()
        results = self._run_eager(case, inputs, is_exact=True)
        return Truth(
            [take_sample(result) for result in results],
            sum(x.nbytes for x in inputs),
            sum(result.size for result in results) * inputs[0].itemsize,
            max(x.size for x in (*inputs, *results)) * inputs[0].itemsize,
        )

    def measure_errors(self, case: Case) -> dict[str, list[float]]:
        """The RMS error of each result over the RMS of its ulps, for Scull and for eager."""
        jitted = self.scull.jit(case)
        draws: dict[str, list[list[Any]]] = {"exact": [], "Scull": [], "eager": []}
        for draw in range(DRAWS):
            inputs = case.make_inputs(draw)
            for name, results in (
                ("exact", self._run_eager(case, inputs, is_exact=True)),
                ("eager", self._run_eager(case, inputs, is_exact=False)),
                ("Scull", as_tuple(jitted(*inputs))),
            ):
                draws[name].append([take_sample(result) for result in results])
            if all(sample.size > 1 for sample in draws["exact"][0]):
                break
        stacked = {
            name: list(map(np.stack, zip(*each, strict=True))) for name, each in draws.items()
        }
        exact = stacked.pop("exact")
        epsilon = float(np.spacing(np.ones((), get_dtype(case.dtype))))
        ulps = [_rms(np.ldexp(epsilon / 2, np.frexp(x)[1]) * (x != 0)) for x in exact]
        return {
            name: [_rms(x - y) / ulp for x, y, ulp in zip(results, exact, ulps, strict=True)]
            for name, results in stacked.items()
        }
