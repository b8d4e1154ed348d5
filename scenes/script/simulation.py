"""Running a script that the user has named."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from simloupe.kernels import device, timing
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.script.controls import Panel, UserEvent
from simloupe.kernels.script.picture import turn_canvas
from simloupe.kernels.tiers import EXACT, TIERS, Tier
from simloupe.scenes.core.grid import extremes
from simloupe.scenes.core.simulation import DeviceSlice
from simloupe.scenes.errors import ScriptError
from simloupe.scenes.oracle import Evidence
from simloupe.scenes.script.messages import Advance, Ended, NotFinite, Shown
from simloupe.scenes.script.painting import StoredScript
from simloupe.scenes.script.parameters import PICTURE, NamedScript
from simloupe.scenes.script.process import ScriptProcess
from simloupe.scenes.settings.parameters import MAX_SIDE
from simloupe.scenes.viewing.projection import GridProjection


class ScriptSimulation(StoredScript):
    """A script cannot go back, so an earlier frame is reached by running it again with the same input."""

    def __init__(self, parameters: NamedScript, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self.activity, self._canvas = "", DeviceArray(1)
        self.events: Mapping[int, Sequence[UserEvent]] = {}
        self._start()

    def _start(self) -> None:
        self._process = ScriptProcess(self.parameters.script, device.current().backend)
        self._orders: list[Advance] = []
        self._shown = Shown((), [], (), False, "", None)
        self._fetched: set[str] = set()
        self._failure = self._fault = ""

    def compute(self, index: int) -> Iterator[None]:
        if index < self._process.index + self._process.running:
            self._start()
        while not self._failure:
            if self._shown.not_finite and not self._fault:
                self._fault = yield from self._traced(self._shown.not_finite)
            if self._process.index == index:
                return
            yield from self._advance(timed=timing.active is not None and self._process.index + 1 == index)
            yield
        raise ScriptError(self._failure)

    def _advance(self, timed: bool) -> Iterator[None]:
        index, name = self._process.index + 1, Path(self.parameters.script).name
        if not self._process.running:
            watched = self.parameters.stop_at_nan and not self._fault
            self._orders.append(Advance(self.tier.name, tuple(self.events.get(index, ())), timed, watched))
        self.activity, self._fetched = f"Running {name} to frame {index}", set()
        answer = yield from self._process.advance(self._orders[-1])
        if isinstance(answer, Ended):
            fix = f"Ask for no more, with --frames {index}." if index else "Each show() of a ti.GUI ends a frame."
            self._failure = answer.message or f"{name} ended after {index} frame{'s' * (index != 1)}. {fix}"
            return
        self._shown = answer
        if timing.active:
            timing.active.spans += answer.spans

    def _traced(self, found: NotFinite) -> Generator[None, None, str]:
        """Looking after every kernel is slow, so only a second run does it, and only in the frame that went wrong."""
        *earlier, last = self._orders
        self.activity = f"Finding the kernel that wrote {found.value} in frame {len(earlier)}"
        again = ScriptProcess(self.parameters.script, device.current().backend, quiet=True)
        for order in earlier:
            yield from again.advance(replace(order, timed=False, watched=False))
            yield
        answer = yield from again.advance(replace(last, traced=True))
        if isinstance(answer, NotFinite):
            words = f"{answer}, first seen after {answer.writer}"
        elif isinstance(answer, Shown) and answer.not_finite:
            words = f"{found}, written by the script's Python"
        else:
            words = f"{found}. A second run did not repeat that, so its kernel is not known"
        return f"Frame {len(earlier)}: {words}. If it is meant, set stop_at_nan=false."

    def fault(self) -> str:
        return self._fault

    def conclusion(self) -> str:
        return self._fault

    def context(self, evidence: Evidence) -> Mapping[str, Any]:
        return {"fault": self._fault}

    def checked_channels(self) -> Sequence[str]:
        return [self.parameters.channel]

    def discovered(self) -> Mapping[str, Any]:
        if self._shown.shapes == self.parameters.shapes:
            return {}
        height, width, _ = self.shape_of(PICTURE)
        return {"shapes": self._shown.shapes, "width": min(width, MAX_SIDE), "height": min(height, MAX_SIDE)}

    def panel(self, aspect: float) -> Panel:
        rows, columns, _ = self.shape_of(PICTURE)
        fit = GridProjection.fitted(rows, columns, aspect, self.parameters.view)
        area = (-fit.left / fit.across, -fit.top / fit.down, columns / fit.across, rows / fit.down)
        return Panel(self._shown.controls, self._shown.listens, self._shown.warning, area)

    def diagnostics(self, index: int) -> dict[str, float]:
        if (channel := self.parameters.channel) == PICTURE:
            return {}
        return dict(zip(("least", "greatest"), extremes(self.sliced(channel)) or (), strict=False))

    def shape_of(self, channel: str) -> tuple[int, ...]:
        if channel not in (shapes := dict(self._shown.shapes)):
            raise ScriptError(f"The script has no channel {channel!r} now. Choose from {', '.join(shapes)}.")
        return shapes[channel] or (1,)

    def values_of(self, channel: str) -> DeviceSlice:
        if (now := self.shape_of(channel)) != (before := self.parameters.shape_of(channel)):
            raise ScriptError(f"{channel} has changed its shape from {before} to {now}. An export needs one shape.")
        values = super().values_of(channel)
        if channel not in self._fetched:
            if channel == PICTURE:
                canvas = self._process.read(channel)
                self._canvas = self._canvas.at_least(canvas.size)
                self._canvas.write(canvas)
                EXACT.launch(turn_canvas, self._canvas, *now[:2], values.array)
            else:
                values.write(self._process.read(channel))
            self._fetched.add(channel)
        return values


_surveyed: list[ScriptSimulation] = []  # waiting at its first frame, so that the script need not start twice


def survey(parameters: NamedScript, backend: str, tier: str) -> Mapping[str, Any]:
    device.start(backend)
    first = simulation(parameters, TIERS[tier], ())
    for _ in first.compute(0):
        pass
    _surveyed[:] = [first]
    return first.discovered()


def simulation(parameters: NamedScript, tier: Tier, channels: Iterable[str]) -> ScriptSimulation:
    first = _surveyed.pop() if _surveyed else None
    if first and (first.tier, first.parameters.numeric_settings()) == (tier, parameters.numeric_settings()):
        first.parameters, first.channels = parameters, tuple(channels)
        return first
    return ScriptSimulation(parameters, tier, channels)
