"""Where a frame's time goes, and the history of frame times: a line under the picture, and a table beside it."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from time import monotonic

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from simloupe.engine.messages import Picture
from simloupe.kernels.timing import COMPILE, COPIES, duration
from simloupe.scenes.files.replacing import replacing
from simloupe.ui.playback.player import Player
from simloupe.ui.widgets import parts, theme

_REFRESH_MS = 250
_SECONDS_UNTIL_BUSY = 0.6
_PICTURES_KEPT, _PICTURES_DRAWN = 600, 100
_MOST_KERNELS, _LONGEST_ACTIVITY = 6, 40
_HISTORY_HEIGHT, _MARGIN = 24, 7


def _is_timed(picture: Picture) -> bool:
    return all(timings.whole for timings in picture.timings.values())


def _compiling(picture: Picture) -> float:
    return sum(timings.totals()[COMPILE] for timings in picture.timings.values())


class _Table(QLabel):
    """Its width does not follow its text, since each change of the view's size makes the frame again."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, textFormat=Qt.TextFormat.PlainText, alignment=Qt.AlignmentFlag.AlignTop)
        self._history: Sequence[float] = ()
        self.setProperty("role", "overlay")
        self.setFont(theme.monospace())
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Ignored)
        self.hide()

    def fill(self, lines: Sequence[str], sides: int, history: Sequence[float]) -> None:
        self._history = history
        self.ensurePolished()
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * (27 + 10 * sides)) + 3 * _MARGIN)
        self.setText("\n".join(lines))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        width, tallest = (self.width() - 2 * _MARGIN) / _PICTURES_DRAWN, max(self._history, default=0) or 1
        bottom = self.sizeHint().height() + _HISTORY_HEIGHT
        with QPainter(self) as painter:
            for at, seconds in enumerate(self._history):
                height = _HISTORY_HEIGHT * seconds / tallest
                painter.fillRect(QRectF(_MARGIN + at * width, bottom - height, width, height), QColor(theme.ACCENT))


class TimingOverlay(QLabel):
    """Times are means over the pictures since it was last refreshed. Repainting a frame leaves them as they were."""

    def __init__(self, player: Player, parent: QWidget) -> None:
        super().__init__(parent, textFormat=Qt.TextFormat.PlainText)
        self._player = player
        self._fresh: list[Picture] = []
        self._kept: deque[Picture] = deque(maxlen=_PICTURES_KEPT)
        self._history: deque[float] = deque(maxlen=_PICTURES_DRAWN)
        self._arrivals: deque[float] = deque(maxlen=30)
        self._answered = monotonic()
        self._kernels: dict[str, dict[str, float]] = {}  # by tier
        self._work: dict[str, tuple[float, float, float]] = {}  # flops, bytes and seconds, as last counted
        self._copies = self._busy = self._idle = self._compile = 0.0
        self._first_run = 0
        self._unfolded, self.table = False, _Table(parent)
        self.setProperty("role", "overlay")
        self.setFont(theme.monospace())
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click to fold or unfold the timings. O hides them.")
        self.setMinimumWidth(4 * _MARGIN)
        player.shown.connect(self._take)
        player.opened.connect(self._clear)
        parts.every(_REFRESH_MS, self.refresh, self)
        self.refresh()

    def save_trace(self, path: Path) -> None:
        """The last timed pictures in Chrome's trace format, with a track for the worker and one for each tier."""
        spans = [
            (one.index, tier, *span) for one in self._kept for tier in one.timings for span in one.timings[tier].spans
        ]
        for one in self._kept:
            spans.append((one.index, "worker", "frame", one.began, one.seconds))
            spans += [(one.index, "worker", "idle", one.began - one.idle_seconds, one.idle_seconds)] * bool(
                one.idle_seconds
            )
        origin = min((span[3] for span in spans), default=0)
        tracks = {track: tid for tid, track in enumerate(sorted({span[1] for span in spans}), 1)}
        names = [{"name": "thread_name", "ph": "M", "tid": tid, "args": {"name": tier}} for tier, tid in tracks.items()]
        events = [
            {"name": name, "ph": "X", "tid": tracks[tier], "ts": (began - origin) * 1e6, "dur": seconds * 1e6}
            | {"args": {"frame": index}}
            for index, tier, name, began, seconds in spans
        ]
        with replacing(path) as temporary:
            temporary.write_text(json.dumps({"traceEvents": [event | {"pid": 1} for event in names + events]}), "utf-8")

    def _clear(self) -> None:
        self._fresh, self._kernels, self._work, self._compile = [], {}, {}, 0.0
        self._first_run = self._player.wanted.run
        for record in (self._arrivals, self._history, self._kept):
            record.clear()

    def _take(self, picture: Picture) -> None:
        if picture.run < self._first_run:  # of the scene before
            return
        self._fresh.append(picture)
        if _is_timed(picture):
            self._kept.append(picture)
        self._answered = monotonic()
        self._arrivals.append(self._answered) if self._player.playing else self._arrivals.clear()

    def _digest(self) -> None:
        fresh, self._fresh = self._fresh, []
        self._compile += sum(map(_compiling, fresh))
        busy = [max(picture.seconds - _compiling(picture), 0) for picture in fresh]
        self._history.extend(busy)
        if not (made := [at for at, picture in enumerate(fresh) if not (picture.repainted and self._kernels)]):
            return
        self._busy, self._idle = fmean(busy[at] for at in made), fmean(fresh[at].idle_seconds for at in made)
        timed = [
            fresh[at]
            for at in made
            if _is_timed(fresh[at]) and fresh[at].timings.keys() == fresh[made[-1]].timings.keys()
        ]
        if not timed:
            return
        self._kernels, self._copies = {}, 0.0
        for tier in sorted(timed[-1].timings):
            spent = self._kernels[tier] = defaultdict(float)
            for timings in (picture.timings[tier] for picture in timed):
                totals = timings.totals()
                for name in totals:
                    spent[name] += totals[name] / len(timed)
                if tier == next(iter(timed[-1].timings)):  # side A
                    self._work |= {name: (*work, totals[name]) for name, work in timings.work.items()}
            self._copies += spent.pop(COPIES, 0)
            spent.pop(COMPILE, 0)

    def breakdown(self) -> dict[str, float]:
        """A frame's parts, and last their sum. The host's is the time in which the device had nothing to do."""
        kernels = sum(seconds for spent in self._kernels.values() for seconds in spent.values())
        parts = {"kernels": kernels, COPIES: self._copies, "host": max(self._busy - kernels - self._copies, 0)}
        return parts | {"idle": self._idle, "frame": sum(parts.values()) + self._idle}

    def _share(self, names: list[str]) -> str:
        """A dash until the limits have been measured, and for a user's own kernels, whose work is not known."""
        counted, limits = [self._work[name] for name in names if name in self._work], self._player.limits
        return limits.share_in_words(*map(sum, zip(*counted, strict=True))) if counted and limits else "–"

    def _kernel_lines(self) -> list[str]:
        tiers = self._kernels
        names = list(dict.fromkeys(name for kernels in tiers.values() for name in kernels))
        slowest = sorted(names, key=lambda name: -max(kernels.get(name, 0) for kernels in tiers.values()))
        rest = slowest[_MOST_KERNELS - 1 :] if len(names) > _MOST_KERNELS else []
        rows = {name: [name] for name in names if name not in rest} | ({f"{len(rest)} more": rest} if rest else {})
        lines = [f"{'kernel':20}" + "".join(f"{tier:>10}" for tier in tiers) + "  limit"]
        for title, members in rows.items():
            times = (sum(kernels.get(name, 0) for name in members) for kernels in tiers.values())
            share = f"{self._share(members):>7}"
            lines.append(f"{title:20.20}" + "".join(f"{duration(time) if time else '':>10}" for time in times) + share)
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
        doing = f"{player.activity:.{_LONGEST_ACTIVITY}}" or (picture.size if picture else "")
        self.setText(f"{'▾' if self.unfolded else '▸'} {rate:14} {doing}")
        if not self.table.isHidden():
            self.table.fill(self.lines(), 1 + (player.wanted.compare != "off"), self._history)

    def lines(self) -> list[str]:
        """Those of the table."""
        picture = self._player.picture
        others = {name: duration(seconds) for name, seconds in self.breakdown().items()}
        others["compiled so far"] = duration(self._compile)
        others["memory"] = f"{picture.device_bytes / 1e6 if picture else 0:,.0f} MB"
        history = f"history, up to {duration(max(self._history, default=0))}"
        return [*self._kernel_lines(), *(f"{name:20}{value:>10}" for name, value in others.items()), history]

    @property
    def unfolded(self) -> bool:
        return self._unfolded

    @unfolded.setter
    def unfolded(self, unfolded: bool) -> None:
        self._unfolded = unfolded
        self._show_table()

    def setVisible(self, visible: bool) -> None:
        super().setVisible(visible)
        self._show_table()

    def _show_table(self) -> None:
        self.table.setVisible(self._unfolded and not self.isHidden())
        self.refresh()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.unfolded = not self.unfolded
