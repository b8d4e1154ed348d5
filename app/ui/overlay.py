"""Each kernel's time, drawn over the view."""

from collections import defaultdict, deque
from time import monotonic

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from simloupe.engine.messages import Picture
from simloupe.ui import theme
from simloupe.ui.player import Player
from simloupe.ui.timers import every

_REFRESH_MS = 250
_SECONDS_UNTIL_BUSY = 0.6


class TimingOverlay(QLabel):
    """Times are means over the pictures since it was last refreshed."""

    def __init__(self, player: Player, view: QWidget) -> None:
        super().__init__(view, textFormat=Qt.TextFormat.PlainText)
        self._player = player
        self._fresh: list[Picture] = []
        self._arrivals: deque[float] = deque(maxlen=30)
        self._answered = monotonic()
        self._kernels: dict[str, dict[str, float]] = {}
        self._readback = self._compile = 0.0
        self._first_run = 0
        self.setProperty("role", "overlay")
        self.setFont(theme.monospace())
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.move(12, 12)
        player.shown.connect(self._take)
        player.opened.connect(self._clear)
        every(_REFRESH_MS, self.refresh, self)
        self.refresh()

    def _clear(self) -> None:
        self._fresh, self._kernels, self._compile = [], {}, 0.0
        self._first_run = self._player.wanted.run
        self._arrivals.clear()

    def _take(self, picture: Picture) -> None:
        if picture.run < self._first_run:  # of the scene before
            return
        self._fresh.append(picture)
        self._answered = monotonic()
        self._arrivals.append(self._answered) if self._player.playing else self._arrivals.clear()

    def _digest(self) -> None:
        spent = defaultdict[str, defaultdict[str, list[float]]](lambda: defaultdict(list))
        for picture in self._fresh:
            for tier, timings in picture.timings.items():
                self._compile += timings.compile
                for name, seconds in timings.kernels.items():
                    spent[tier][name].append(seconds)
        self._kernels = {  # a repaint runs few kernels; the others keep their last times
            tier: self._kernels.get(tier, {}) | {name: sum(times) / len(times) for name, times in spent[tier].items()}
            for tier in sorted(self._fresh[-1].timings)
        }
        self._readback = sum(one.readback for picture in self._fresh for one in picture.timings.values()) / len(
            self._fresh
        )
        self._fresh = []

    def refresh(self) -> None:
        if self._fresh:
            self._digest()
        player, tiers = self._player, self._kernels
        if not player.busy:
            self._answered = monotonic()
        lines = [f"{'kernel':16}" + "".join(f"{tier:>11}" for tier in tiers)]
        for name in dict.fromkeys(name for kernels in tiers.values() for name in kernels):
            times = (_duration(kernels[name]) if name in kernels else "" for kernels in tiers.values())
            lines.append(f"{name:16}" + "".join(f"{time:>11}" for time in times))
        rate = "paused"
        if player.playing and len(self._arrivals) > 1:
            rate = f"{(len(self._arrivals) - 1) / (self._arrivals[-1] - self._arrivals[0]):.1f}"
        if monotonic() - self._answered > _SECONDS_UNTIL_BUSY:
            rate = "working…"
        size = player.picture.size if player.picture else ""
        others = {"readback": _duration(self._readback), "compile": _duration(self._compile), "frames/s": rate}
        lines += ["", *(f"{name:16}{value:>11}" for name, value in others.items()), f"{'size':12}{size:>15}"]
        lines += [player.activity] * bool(player.activity)
        self.setText("\n".join(lines))
        self.adjustSize()


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s "
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"
