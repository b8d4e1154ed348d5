"""Each kernel's time and share of the machine's limit, and the history of frame times, drawn over the view."""

import json
from collections import defaultdict, deque
from pathlib import Path
from time import monotonic

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from simloupe.engine.messages import Picture
from simloupe.kernels.timing import COMPILE, READBACK, Timings, duration
from simloupe.scenes.files.saving import replacing
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts, theme

_REFRESH_MS = 250
_SECONDS_UNTIL_BUSY = 0.6
_PICTURES_KEPT, _PICTURES_DRAWN = 600, 100
_MOST_KERNELS = 6
_HISTORY_HEIGHT, _MARGIN = 24, 7


class TimingOverlay(QLabel):
    """Times are means over the pictures since it was last refreshed."""

    def __init__(self, player: Player, view: QWidget) -> None:
        super().__init__(view, textFormat=Qt.TextFormat.PlainText)
        self._player = player
        self._fresh: list[dict[str, Timings]] = []
        self._kept: deque[tuple[int, dict[str, Timings]]] = deque(maxlen=_PICTURES_KEPT)
        self._history: deque[float] = deque(maxlen=_PICTURES_DRAWN)
        self._arrivals: deque[float] = deque(maxlen=30)
        self._answered = monotonic()
        self._kernels: dict[str, dict[str, float]] = {}  # by tier
        self._shares: dict[str, float] = {}
        self._readback = self._compile = 0.0
        self._first_run = 0
        self.unfolded = True
        self.setProperty("role", "overlay")
        self.setFont(theme.monospace())
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click to fold or unfold the timings. O hides them.")
        self.move_below(0)
        player.shown.connect(self._take)
        player.opened.connect(self._clear)
        parts.every(_REFRESH_MS, self.refresh, self)
        self.refresh()

    def move_below(self, top: int) -> None:
        self.move(_MARGIN, top + _MARGIN)

    def save_trace(self, path: Path) -> None:
        """The last pictures' launches in Chrome's trace format, with a track for each tier."""
        spans = [(index, tier, *span) for index, tiers in self._kept for tier in tiers for span in tiers[tier].spans]
        origin, tracks = min((span[3] for span in spans), default=0), {"exact": 1, "fast": 2}
        names = [{"name": "thread_name", "ph": "M", "tid": tid, "args": {"name": tier}} for tier, tid in tracks.items()]
        events = [
            {"name": name, "ph": "X", "tid": tracks[tier], "ts": (began - origin) * 1e6, "dur": seconds * 1e6}
            | {"args": {"frame": index}}
            for index, tier, name, began, seconds in spans
        ]
        with replacing(path) as temporary:
            temporary.write_text(json.dumps({"traceEvents": [event | {"pid": 1} for event in names + events]}), "utf-8")

    def _clear(self) -> None:
        self._fresh, self._kernels, self._shares, self._compile = [], {}, {}, 0.0
        self._first_run = self._player.wanted.run
        for record in (self._arrivals, self._history, self._kept):
            record.clear()

    def _take(self, picture: Picture) -> None:
        if picture.run < self._first_run:  # of the scene before
            return
        self._fresh.append(picture.timings)
        self._kept.append((picture.index, picture.timings))
        self._answered = monotonic()
        self._arrivals.append(self._answered) if self._player.playing else self._arrivals.clear()

    def _digest(self) -> None:
        spent = defaultdict[str, defaultdict[str, list[float]]](lambda: defaultdict(list))
        readbacks, limits = [], self._player.limits
        for tiers in self._fresh:
            self._history.append(0.0)
            for tier, timings in tiers.items():
                totals = timings.totals()
                self._compile += totals.pop(COMPILE, 0)
                self._history[-1] += sum(totals.values())
                readbacks.append(totals.pop(READBACK, 0))
                for name, seconds in totals.items():
                    spent[tier][name].append(seconds)
                if limits and tier == self._player.wanted.tier:
                    self._shares |= {name: limits.share(*work, totals[name]) for name, work in timings.work.items()}
        self._kernels = {  # a repaint runs few kernels; the others keep their last times
            tier: self._kernels.get(tier, {}) | {name: sum(times) / len(times) for name, times in spent[tier].items()}
            for tier in sorted(self._fresh[-1])
        }
        self._readback, self._fresh = sum(readbacks) / len(self._fresh), []

    def _kernel_lines(self) -> list[str]:
        tiers = self._kernels
        names = list(dict.fromkeys(name for kernels in tiers.values() for name in kernels))
        slowest = sorted(names, key=lambda name: -max(kernels.get(name, 0) for kernels in tiers.values()))
        rest = slowest[_MOST_KERNELS - 1 :] if len(names) > _MOST_KERNELS else []
        rows = {name: [name] for name in names if name not in rest} | ({f"{len(rest)} more": rest} if rest else {})
        lines = [f"{'kernel':16}" + "".join(f"{tier:>10}" for tier in tiers) + " limit"]
        for title, members in rows.items():
            times = (sum(kernels.get(name, 0) for name in members) for kernels in tiers.values())
            share = f"{self._shares[title]:6.0%}" if title in self._shares else ""
            lines.append(f"{title:16.16}" + "".join(f"{duration(time) if time else '':>10}" for time in times) + share)
        return lines

    def refresh(self) -> None:
        if self._fresh:
            self._digest()
        player = self._player
        if not player.busy:
            self._answered = monotonic()
        rate = "paused"
        if player.playing and len(self._arrivals) > 1:
            rate = f"{(len(self._arrivals) - 1) / (self._arrivals[-1] - self._arrivals[0]):.1f} frames/s"
        if monotonic() - self._answered > _SECONDS_UNTIL_BUSY:
            rate = "working…"
        picture = player.picture
        lines = [
            f"{'▾' if self.unfolded else '▸'} {rate:14}{picture.size if picture else '':>16}",
            *[player.activity] * bool(player.activity),
        ]
        if self.unfolded:
            others = {READBACK: duration(self._readback), COMPILE: duration(self._compile)}
            others["memory"] = f"{picture.device_bytes / 1e6 if picture else 0:,.0f} MB"
            lines += [*self._kernel_lines(), *(f"{name:10}{value:>16}" for name, value in others.items())]
            lines += [f"history, up to {duration(max(self._history, default=0))}", "", ""]
        self.setText("\n".join(lines))
        self.adjustSize()
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.unfolded = not self.unfolded
        self.refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.unfolded:
            return
        width, tallest = (self.width() - 2 * _MARGIN) / _PICTURES_DRAWN, max(self._history, default=0) or 1
        with QPainter(self) as painter:
            for at, seconds in enumerate(self._history):
                height = _HISTORY_HEIGHT * seconds / tallest
                bar = QRectF(_MARGIN + at * width, self.height() - _MARGIN - height, width, height)
                painter.fillRect(bar, QColor(theme.ACCENT))
