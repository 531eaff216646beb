"""A plan as a picture, for notebooks."""

import html
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

# A picture of more would tell nothing. The table has them all.
_MOST_KERNELS = 48
_WIDTH, _HEIGHT, _GAP_X, _GAP_Y = 170, 40, 14, 30
_LINE_LENGTH = 27


class _Box(NamedTuple):
    row: int
    lines: tuple[str, str]
    tooltip: str
    # From 0 to 1 for a kernel, and None for tensors.
    weight: float | None = None


def format_bytes(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{count / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def _describe_tensors(tensors: list[dict[str, Any]], row: int) -> _Box:
    roles = [role for tensor in tensors for role in tensor["roles"]]
    title = roles[0] if len(roles) == 1 else f"{roles[0]} and {len(roles) - 1} more"
    tooltip = "\n".join(f"{', '.join(each['roles'])}: {each['type']}" for each in tensors)
    return _Box(row, (title, ", ".join(each["type"] for each in tensors)), tooltip)


def _arrange(
    plan: dict[str, Any], weights: Sequence[float], notes: Sequence[str]
) -> tuple[list[_Box], set[tuple[int, int]]]:
    """The boxes, of which the kernels come first, and the arrows between them."""
    kernels = plan["kernels"][:_MOST_KERNELS]
    arrows: set[tuple[int, int]] = set()
    # The arguments by their readers, and the results by their writer.
    given: defaultdict[tuple[int, ...], list[dict[str, Any]]] = defaultdict(list)
    returned: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
    for tensor in plan["tensors"]:
        writer, readers = tensor["writer"], tuple(x for x in tensor["readers"] if x < len(kernels))
        if writer is None and tensor["roles"] and readers:
            given[readers].append(tensor)
        elif writer is not None and writer < len(kernels):
            arrows.update((writer, reader) for reader in readers if reader > writer)
            if tensor["roles"]:
                returned[writer].append(tensor)

    boxes: list[_Box] = []
    most = max(weights, default=0) or 1
    for number, kernel in enumerate(kernels):
        row = 1 + max((boxes[start].row for start, end in arrows if end == number), default=0)
        ops = dict.fromkeys(source.rpartition(" ")[2] for source in kernel["sources"])
        lines = f"kernel {number}  {notes[number]}", ", ".join(x.rpartition(".")[2] for x in ops)
        boxes.append(_Box(row, lines, "\n".join(kernel["sources"]), weights[number] / most))
    for readers, tensors in given.items():
        arrows.update((len(boxes), reader) for reader in readers)
        boxes.append(_describe_tensors(tensors, min(boxes[x].row for x in readers) - 1))
    for writer, tensors in returned.items():
        arrows.add((writer, len(boxes)))
        boxes.append(_describe_tensors(tensors, boxes[writer].row + 1))
    return boxes, arrows


def _draw_box(box: _Box, x: int, y: int) -> Iterator[str]:
    place = f'x="{x}" y="{y}" width="{_WIDTH}" height="{_HEIGHT}"'
    fill = "white" if box.weight is None else f"hsl(24,95%,{round(96 - 34 * box.weight)}%)"
    corner = _HEIGHT // 2 if box.weight is None else 4
    yield f"<g><title>{html.escape(box.tooltip)}</title>"
    yield f'<rect {place} rx="{corner}" fill="{fill}" stroke="#777"/>'
    for offset, line in zip((16, 32), box.lines, strict=True):
        text = line if len(line) <= _LINE_LENGTH else line[: _LINE_LENGTH - 1] + "…"
        yield f'<text x="{x + _WIDTH // 2}" y="{y + offset}">{html.escape(text)}</text>'
    yield "</g>"


def draw_plan(plan: dict[str, Any], weights: Sequence[float], notes: Sequence[str]) -> str:
    """SVG in which data flows down, and a kernel is the darker the larger its weight."""
    boxes, arrows = _arrange(plan, weights, notes)
    taken: defaultdict[int, int] = defaultdict(int)
    corners = []
    for box in boxes:
        corners.append((1 + taken[box.row] * (_WIDTH + _GAP_X), 1 + box.row * (_HEIGHT + _GAP_Y)))
        taken[box.row] += 1
    width = max((x for x, _ in corners), default=0) + _WIDTH + _GAP_X
    height = max((y for _, y in corners), default=0) + _HEIGHT + 2
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="11" text-anchor="middle">'
    ]
    for start, end in sorted(arrows):
        (x0, y0), (x1, y1) = corners[start], corners[end]
        x0, y0, x1 = x0 + _WIDTH // 2, y0 + _HEIGHT, x1 + _WIDTH // 2
        # One that skips a row swings out, so that it does not seem to end at the box between.
        out = _WIDTH * 3 // 4 if y1 - y0 > _GAP_Y and x0 == x1 else 0
        curve = f"M{x0},{y0} C{x0 + out},{y0 + _GAP_Y} {x1 + out},{y1 - _GAP_Y} {x1},{y1}"
        parts.append(f'<path d="{curve}" fill="none" stroke="#888"/>')
    for box, corner in zip(boxes, corners, strict=True):
        parts += _draw_box(box, *corner)
    left_out = len(plan["kernels"]) - _MOST_KERNELS
    return "".join([*parts, "</svg>", f"<p>and {left_out} more kernels</p>" * (left_out > 0)])


def format_report(picture: str, table: Sequence[Sequence[str]], summary: str) -> str:
    """The first row of `table` is its header."""

    def format_row(cells: Sequence[str], tag: str) -> str:
        marked = (f'<{tag} style="text-align:left">{html.escape(x)}</{tag}>' for x in cells)
        return f"<tr>{''.join(marked)}</tr>"

    rows = format_row(table[0], "th") + "".join(format_row(row, "td") for row in table[1:])
    return (
        f'<div><div style="overflow:auto;max-height:600px">{picture}</div>'
        f"<table>{rows}</table><p>{html.escape(summary)}</p></div>"
    )
