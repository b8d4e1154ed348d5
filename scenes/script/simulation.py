"""Running a script that the user has named."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from time import monotonic
from typing import Any

import numpy as np

from simloupe.kernels import device, timing
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.script.controls import Panel, UserEvent
from simloupe.kernels.script.picture import turn_canvas
from simloupe.kernels.tiers import EXACT, TIERS, Tier
from simloupe.scenes.core.arithmetic import Arithmetic
from simloupe.scenes.core.grid import extremes
from simloupe.scenes.core.protocols import Snapshot
from simloupe.scenes.core.simulation import DeviceSlice
from simloupe.scenes.errors import ScriptError
from simloupe.scenes.oracle import Evidence
from simloupe.scenes.script.messages import Advance, Recall
from simloupe.scenes.script.painting import StoredScript
from simloupe.scenes.script.parameters import PICTURE, NamedScript
from simloupe.scenes.script.run import ScriptRun
from simloupe.scenes.viewing.projection import GridProjection

_SECONDS_BETWEEN_TIMINGS = 0.5  # on a card, where timing a kernel means waiting for it


class ScriptSimulation(StoredScript):
    """Without a snapshot, an earlier frame is reached by running the script again with the same input."""

    parameters: NamedScript

    def __init__(self, parameters: NamedScript, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self.events: Mapping[int, Sequence[UserEvent]] = {}
        self._run: ScriptRun | None = None  # there is none for painting stored frames
        self._restored: tuple[int, Snapshot] | None = None  # and not yet sent
        self._fetched: set[str] = set()
        self._canvas, self._next_timing = DeviceArray(1), 0.0

    @property
    def activity(self) -> str:
        return self._run.activity if self._run else ""

    def compute(self, index: int) -> Iterator[None]:
        if self._restored and self._restored[0] > index:
            self._restored = None
        run = self._run
        if run is None or (run.is_busy if self._restored else run.is_past(index)):
            run = self._run = ScriptRun(self.parameters, device.current().backend)
        while self._restored or run.index != index or run.is_busy:
            self._fetched = set()
            if self._restored and run.index >= 0 and not run.is_busy:
                (at, snapshot), self._restored = self._restored, None
                yield from run.advance(Advance(self.tier.name, restored=snapshot), at)
            else:
                events = tuple(self.events.get(run.index + 1, ()))
                yield from run.advance(Advance(self.tier.name, events, run.index + 1 == index and self._is_timed()))
            if timing.active:
                timing.active.spans += run.shown.spans
            yield

    def _is_timed(self) -> bool:
        if not (timing.active and timing.active.whole):
            return False
        if device.on_cuda() and monotonic() < self._next_timing:
            timing.active.whole = False
            return False
        self._next_timing = monotonic() + _SECONDS_BETWEEN_TIMINGS
        return True

    @property
    def run(self) -> ScriptRun:
        assert self._run, "no frame has been computed"
        return self._run

    def snapshot(self) -> Snapshot:
        snapshot: Snapshot = self.run.ask(Recall("snapshot")) if self.run.shown.resumable else {}
        return snapshot

    def restore(self, index: int, snapshot: Snapshot) -> bool:
        self._restored = index, snapshot
        return False

    def fault(self) -> str:
        return self.run.fault

    def conclusion(self) -> str:
        return self.run.fault

    def context(self, evidence: Evidence) -> Mapping[str, Any]:
        return self.run.context()

    def checked_channels(self) -> Sequence[str]:
        return [self.parameters.channel]

    def arithmetic(self, tier: str, index: int) -> Arithmetic:
        exact = "Its kernels' operations are correctly rounded and never fused."  # their races are its own
        rules = exact if tier == "exact" else "Its kernels are compiled with Taichi's own fast math."
        return Arithmetic("own types", "A script computes in the types that it declares.", rules)

    def discovered(self) -> Mapping[str, Any]:
        return self.run.discovered(self.parameters)

    def panel(self, aspect: float) -> Panel:
        shown = self.run.shown
        rows, columns, _ = shown.shapes.get(PICTURE, (1, 1, 3))
        fit = GridProjection.fitted(rows, columns, aspect, self.parameters.view)
        area = (-fit.left / fit.across, -fit.top / fit.down, columns / fit.across, rows / fit.down)
        return Panel(shown.controls, shown.listens, f"{shown.undrawn} {shown.hazards}".strip(), area)

    def diagnostics(self, index: int) -> dict[str, float]:
        if (channel := self.parameters.channel) == PICTURE:
            return {}
        return dict(zip(("least", "greatest"), extremes(self.sliced(channel)) or (), strict=False))

    def shape_of(self, channel: str) -> tuple[int, ...]:
        if self._run is None:
            return super().shape_of(channel)
        if channel not in (shapes := self._run.shown.shapes):
            raise ScriptError(f"The script has no channel {channel!r} now. Choose from {', '.join(shapes)}.")
        return shapes[channel] or (1,)

    def values_of(self, channel: str) -> DeviceSlice:
        if (now := self.shape_of(channel)) != (before := self.parameters.shape_of(channel)):
            raise ScriptError(f"{channel} has changed its shape from {before} to {now}. An export needs one shape.")
        values = super().values_of(channel)
        if self._run and channel not in self._fetched:
            given = self._run.ask(channel)
            if channel == PICTURE:
                self._canvas = self._canvas.at_least(given.size)
                self._canvas.write(given)
                EXACT.launch(turn_canvas, self._canvas, *now[:2], values.array)
            else:
                with np.errstate(over="ignore"):
                    values.write(given)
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
