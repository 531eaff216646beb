"""Tables in Markdown, and how the rows stand against the targets."""

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Sequence

from race import FLOOR, WARM, Row

# The least geometric mean of the best peer's time over Scull's.
LEADS = {
    "small graphs": 4,
    "medium graphs": 2.5,
    "large graphs": 3,
    "small slices and joins": 4,
    "medium slices and joins": 2.5,
    "large slices and joins": 2.5,
    "small single ops": 1.5,
    "medium single ops": 1.25,
    "large single ops": 1.3,
}
RACE_MARGIN, CLIFF_MARGIN = 0.1, 0.25

# What must hold, what was measured, and whether it holds.
Verdict = tuple[str, str, bool]


def format_table(header: Sequence[str], lines: Iterable[Sequence[str]], texts: int = 1) -> str:
    """The first `texts` columns are aligned left."""
    rule = ["---"] * texts + ["--:"] * (len(header) - texts)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *lines))


def format_number(number: float) -> str:
    return "absent" if math.isnan(number) else f"{number:,.{0 if number >= 100 else 1}f}"


def format_verdicts(verdicts: Iterable[Verdict]) -> str:
    lines = [(target, found, "met" if met else "**missed**") for target, found, met in verdicts]
    return format_table(["target", "measured", ""], lines, texts=3)


def group_rows(rows: Sequence[Row]) -> dict[str, list[Row]]:
    return {name: list(each) for name, each in itertools.groupby(rows, lambda row: row.group)}


def find_mean(ratios: Iterable[float]) -> float:
    """The geometric mean of those that are known."""
    known = [ratio for ratio in ratios if not math.isnan(ratio)]
    return statistics.geometric_mean(known) if known else math.nan


def list_systems(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in (*row.rounds, *row.absent)))


def format_times(rows: Sequence[Row]) -> Iterator[str]:
    systems = list_systems(rows)
    for group, members in group_rows(rows).items():
        lines = [
            [
                row.name,
                *(format_number(row.get_seconds(system) * 1e6) for system in systems),
                f"{row.lead:.2f}",
            ]
            for row in members
        ]
        mean = find_mean(row.lead for row in members)
        lines.append(["geometric mean", *[""] * len(systems), f"**{mean:.2f}**"])
        yield format_table([f"{group} (µs)", *systems, "lead"], lines)
    yield "".join(
        f"- {system} is absent from {row.key}: {reason}\n"
        for row in rows
        for system, reason in row.absent.items()
    )


def format_costs(rows: Sequence[Row]) -> Iterator[str]:
    systems = [system for system in list_systems(rows) if system != FLOOR]
    first_calls = (
        [
            group,
            *(
                format_number(
                    1e3 * find_mean(row.first_call.get(name, math.nan) for row in members)
                )
                for name in (WARM, *systems)
            ),
        ]
        for group, members in group_rows(rows).items()
    )
    yield format_table(["first call (ms)", WARM, *systems], first_calls)
    large = [row for row in rows if row.group.startswith("large")]
    memory = (
        [row.name, *(format_number(100 * row.extra_memory.get(s, math.nan)) for s in systems)]
        for row in large
    )
    if large:
        yield format_table(["peak memory beyond arguments and results (%)", *systems], memory)
    errors = (
        [
            row.key,
            *(", ".join(f"{error:.2f}" for error in row.errors[s]) for s in ("Scull", "eager")),
        ]
        for row in rows
    )
    yield format_table(["RMS error of each result (ulps)", "Scull", "eager"], errors)


def _judge_each(target: str, rows: Sequence[Row], offenders: Iterable[str]) -> Iterator[Verdict]:
    if rows:
        found = list(offenders)
        yield target, "; ".join(found) or f"all {len(rows)} rows", not found


def judge_margin(rows: Sequence[Row], margin: float) -> Iterator[Verdict]:
    raced = [row for row in rows if not math.isnan(row.lead)]
    behind = (f"{r.key}: {1 / r.lead:.2f}x" for r in raced if r.is_behind(margin))
    yield from _judge_each(f"no row is more than {margin:.0%} behind its best peer", raced, behind)


def judge_random(rows: Sequence[Row]) -> Iterator[Verdict]:
    raced = [row for row in rows if not math.isnan(row.lead)]
    behind = [f"{row.name}: {1 / row.lead:.2f}x" for row in raced if row.is_behind(RACE_MARGIN)]
    yield (
        f"at most one graph in 50 is more than {RACE_MARGIN:.0%} behind its best peer",
        "; ".join([f"{len(behind)} of {len(raced)}", *behind]),
        50 * len(behind) <= len(raced),
    )
    yield from judge_margin(rows, 1)


def judge_race(rows: Sequence[Row]) -> Iterator[Verdict]:
    groups = group_rows(rows)
    for group, target in LEADS.items():
        if not math.isnan(lead := find_mean(row.lead for row in groups.get(group, []))):
            yield f"a lead of {target}x on {group}", f"{lead:.2f}x", lead >= target
    yield from judge_margin(rows, RACE_MARGIN)
    if plain := groups.get("large graphs", []) + groups.get("large single ops", []):
        ratio = find_mean(row.over_floor for row in plain)
        yield (
            "the large graphs and ops are within 1.35x of the floor",
            f"{ratio:.2f}x",
            ratio <= 1.35,
        )
    for row in groups.get("large other axes", []):
        yield f"{row.key} is within 2x of the floor", f"{row.over_floor:.2f}x", row.over_floor <= 2
    shares = {
        row.key: row.first_call["Scull"] / row.first_call["XLA"]
        for row in rows
        if "XLA" in row.first_call
    }
    if shares:
        mean = find_mean(shares.values())
        yield "the first call takes no longer than XLA's", f"{mean:.2f}x", mean <= 1
        later = [f"{key}: {share:.2f}x" for key, share in shares.items() if share > 1]
        yield "nor does it in any single row", "; ".join(later) or "none is later", not later
    # That of a large row is mostly the call itself, on fresh pages.
    if short := [row for row in rows if not row.group.startswith("large")]:
        warm = max(row.first_call[WARM] for row in short)
        yield "with a warm disk cache it takes under 10 ms", f"{warm * 1e3:.1f} ms", warm < 0.01
    for row in groups.get("tiny", []):
        if not math.isnan(share := row.get_seconds("Scull") / row.get_seconds("eager")):
            yield "a tiny call takes no longer than an eager op", f"{share:.2f}x", share <= 1
    if graphs := groups.get("large graphs"):
        extra = max(row.extra_memory["Scull"] for row in graphs)
        yield "the large graphs need under 5% more memory", f"{extra:.1%}", extra < 0.05
    yield from _judge_each(
        "each error is at most twice eager's, or one ulp",
        rows,
        (
            f"{row.key}: {ours:.2f} ulps against {theirs:.2f}"
            for row in rows
            for ours, theirs in zip(row.errors["Scull"], row.errors["eager"], strict=True)
            if not ours <= max(2 * theirs, 1)
        ),
    )
