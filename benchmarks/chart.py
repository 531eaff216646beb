"""Draws each system's speed as a share of Scull's."""

from collections.abc import Sequence
from pathlib import Path

from race import FLOOR, Row
from report import find_mean, group_rows, list_systems

# Told apart also by those who confuse red and green.
COLOURS = ["#0072b2", "#999999", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"]


def draw(rows: Sequence[Row], path: Path, by_row: bool = False) -> None:
    """Each group of rows gets one bar for each system, or with `by_row` each row does."""
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "scull", "font.size": 9})
    groups = {name: each for name, each in sorted(group_rows(rows).items()) if len(each) > 1}
    if by_row:
        groups = {f"{row.name}\n{row.group}": [row] for row in rows if len(row.rounds) > 1}
    systems = [system for system in list_systems(rows) if system != FLOOR]
    if not groups:
        return
    figure = Figure(figsize=(max(9, 1.1 * len(groups)), 3.2), layout="constrained")
    axes = figure.subplots()
    width = 0.84 / len(systems)
    for place, system in enumerate(systems):
        speeds = [
            find_mean(row.get_seconds("Scull") / row.get_seconds(system) for row in members)
            for members in groups.values()
        ]
        positions = [number - 0.42 + (place + 0.5) * width for number in range(len(groups))]
        bars = axes.bar(positions, speeds, width, label=system, color=COLOURS[place])
        axes.bar_label(bars, fmt=lambda speed: f"{speed:.2f}".removeprefix("0")[:3], fontsize=7)
    axes.set_xticks(range(len(groups)), list(groups))
    axes.set_ylabel("speed over Scull's" + ("" if by_row else " (geometric mean)"))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(systems), frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
