"""Timing rows as a table to read, and as a chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.sax.saxutils import escape

from simloupe.bench.rows import OURS, Row
from simloupe.kernels.timing import Limits, duration
from simloupe.scenes.files.replacing import replacing

_COLOURS = {"fast": "#4c9dff", "exact": "#2fbf71"}
_OTHERS, _INK, _FAINT, _PAPER = "#66708a", "#e3e7ef", "#8e97ab", "#14171f"
_WIDTH, _BARS_FROM, _LONGEST_BAR, _PITCH = 860, 290, 340, 15


@dataclass
class Line:
    """One workload. Times are in seconds, and ours are named by their tier."""

    title: str
    times: dict[str, float] = field(default_factory=dict)
    untimed: dict[str, str] = field(default_factory=dict)  # "failed" or "missing"
    compiling: dict[str, float] = field(default_factory=dict)  # cold and cached, in the last tier
    share: str = ""  # of the machine's limit, in our quickest tier

    @property
    def ours(self) -> float | None:
        return self.times.get("fast") or self.times.get("exact")

    @property
    def best_peer(self) -> str | None:
        peers = [name for name in self.times if name.removeprefix("plain ") not in _COLOURS]
        return min(peers, key=self.times.__getitem__, default=None)

    def cell(self, name: str) -> str:
        """For a baseline, also how many times as long it takes as ours."""
        if name not in self.times:
            return self.untimed.get(name, "")
        ratio = f" ({self.times[name] / self.ours:.2f}×)" if self.ours and name not in _COLOURS else ""
        return duration(self.times[name]) + ratio


def lines_of(rows: Sequence[Row]) -> list[Line]:
    limits, lines = Limits(rows[0]["flops_limit"], rows[0]["bytes_limit"]), dict[tuple[str, str], Line]()
    for row in rows[1:]:
        first = next((form for workload, form in lines if workload == row["workload"]), "")
        key = (row["workload"], row.get("form", first))
        line = lines.setdefault(key, Line(", ".join(filter(None, key))))
        name = row["system"] if row["system"] != OURS else row["tier"]
        name = f"plain {name}" if row["system"] == OURS and row.get("kernel") == "plain" else name
        if row["status"] != "ok":
            line.untimed[name] = row["status"]
        elif row["metric"].startswith("compile_"):
            line.compiling[row["metric"]] = row["median_ns"] / 1e9
        elif row["metric"] == "latency_ns" or (row["metric"] == "kernel_ns" and name not in line.times):
            line.times[name] = row["median_ns"] / 1e9
            if line.ours == line.times[name] and (row.get("counted_flops") or row.get("counted_bytes")):
                line.share = limits.share_in_words(row["counted_flops"], row["counted_bytes"], line.times[name])
    return list(lines.values())


def _machine(meta: Row) -> str:
    return (
        f"{meta['device']}: {meta['flops_limit'] / 1e9:,.0f} Gflop/s, and {meta['bytes_limit'] / 1e9:,.0f} GB/s copying"
    )


def _names(lines: Sequence[Line]) -> list[str]:
    names = dict.fromkeys(name for line in lines for name in (*line.times, *line.untimed))
    return sorted(names, key=lambda name: (name != "fast", name != "exact"))


def table(rows: Sequence[Row]) -> str:
    """In Markdown, padded so that it also reads well in a terminal."""
    lines = lines_of(rows)
    names = _names(lines)
    cells = [["Workload", *names, "Over the best peer", "Of the limit", "Compile: cold, cached"]]
    for line in lines:
        compiling = ", ".join(map(duration, line.compiling.values()))
        lead = f"{line.times[line.best_peer] / line.ours:.2f}×" if line.best_peer and line.ours else ""
        cells.append([line.title, *map(line.cell, names), lead, line.share, compiling])
    columns = [column for column in zip(*cells, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    text = [" | ".join(map(str.ljust, row, widths)) for row in zip(*columns, strict=True)]
    text.insert(1, " | ".join("-" * width for width in widths))
    return "\n".join([_machine(rows[0]), "", *(f"| {row} |" for row in text)])


def chart(rows: Sequence[Row]) -> str:
    """SVG. Each workload has its own scale, on which the longest bar is the quickest. Only its best peer is drawn."""
    lines, parts, y = lines_of(rows), list[str](), 70

    def words(x: float, y: float, text: str, colour: str = _INK, more: str = "") -> None:
        parts.append(f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" {more}>{escape(text)}</text>')

    words(16, 24, _machine(rows[0]), more='font-size="14" font-weight="bold"')
    words(16, 44, "Speed of a launch and a synchronise; longer is quicker. In brackets: its time over ours.", _FAINT)
    for line in lines:
        names = [name for name in _names([line]) if name.removeprefix("plain ") in _COLOURS or name == line.best_peer]
        quickest = min(line.times.values(), default=math.inf)
        words(16, y + 10, line.title, more='font-weight="bold"')
        if line.share and len(names) > 1:
            words(16, y + 10 + _PITCH, f"Of the limit: {line.share}", _FAINT)
        for name in names:
            length = _LONGEST_BAR * quickest / line.times[name] if name in line.times else 0
            colour = _COLOURS.get(name, _OTHERS)
            words(_BARS_FROM + 12, y + 10, name, _INK if name in _COLOURS else _FAINT, 'text-anchor="end"')
            parts.append(
                f'<rect x="{_BARS_FROM + 20}" y="{y}" width="{length:.1f}" height="12" rx="2" fill="{colour}"/>'
            )
            words(_BARS_FROM + 28 + length, y + 10, line.cell(name))
            y += _PITCH
        y += 12
    frame = f'xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y}" viewBox="0 0 {_WIDTH} {y}"'
    paper = f'<rect width="{_WIDTH}" height="{y}" fill="{_PAPER}"/>'
    return "\n".join([f'<svg {frame} font-family="DejaVu Sans, sans-serif" font-size="11">', paper, *parts, "</svg>\n"])


def save_chart(rows: Sequence[Row], path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_text(chart(rows), "utf-8")
