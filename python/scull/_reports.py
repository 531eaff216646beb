"""What `explain` and `profile` give: text, which a notebook shows as a picture and a table."""

import json
import os
from collections.abc import Callable
from typing import Any

from scull import _native
from scull._html import draw_plan, format_bytes, format_report


class Explanation(str):
    """The kernels of a program, the bytes that they move, and why they are separate.

    Attributes:
        plan: The same, as `scull-run --explain=json` gives it.
    """

    plan: dict[str, Any]

    def _repr_html_(self) -> str:
        kernels = self.plan["kernels"]
        header = ["kernel", "over", "tasks", "reads", "writes", "sources", "separate because"]
        rows = [
            [
                f"{number}{' (once)' * kernel['once']}",
                str(kernel["domain"]) if kernel["kind"] == "a sweep" else kernel["kind"],
                str(kernel["tasks"]),
                format_bytes(kernel["bytes_read"]),
                format_bytes(kernel["bytes_written"]),
                ", ".join(kernel["sources"]),
                "; ".join(kernel["splits"]),
            ]
            for number, kernel in enumerate(kernels)
        ]
        moved = [kernel["bytes_read"] + kernel["bytes_written"] for kernel in kernels]
        picture = draw_plan(self.plan, moved, [format_bytes(each) for each in moved])
        total, least = (format_bytes(self.plan[key]) for key in ("bytes_moved", "bytes_minimum"))
        summary = f"A call moves {total}. Its arguments and results take {least}."
        return format_report(picture, [header, *rows], summary)


class Profile(str):
    """The table of each kernel's time.

    Attributes:
        trace: The fastest call, as JSON in Chrome's trace format.
    """

    trace: str
    _plan: dict[str, Any]
    _table: list[list[str]]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the trace, for Perfetto to open."""
        _native.write_file(os.fsencode(path), self.trace.encode())

    def _repr_html_(self) -> str:
        shares, times = [0.0] * len(self._plan["kernels"]), [""] * len(self._plan["kernels"])
        for number, time, share, *_ in self._table[1:]:
            shares[int(number)], times[int(number)] = float(share.rstrip("%")), time
        picture = draw_plan(self._plan, shares, times)
        return format_report(picture, self._table, self.splitlines()[-1])


def explain(tracer: _native.Tracer, target: str) -> Explanation:
    text, plan = tracer.explain(target)
    explanation = Explanation(text)
    explanation.plan = json.loads(plan)
    return explanation


def measure(kernels: str, call: Callable[[], object]) -> Profile:
    """`call` runs the code that `compile_marked` gave with `kernels`."""
    text, table, trace = _native.measure(kernels, call)
    profile = Profile(text)
    profile.trace, profile._plan, profile._table = trace, json.loads(kernels), table
    return profile
