"""What the window wants to see, and its conversation with the worker."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from simloupe.dumps.reader import Dump
from simloupe.engine.comparison import ComparisonSetup
from simloupe.engine.messages import Checked, Dropped, Failed, Picture, Ready, Request, Supersede, WarmUp, Working
from simloupe.engine.pairing import check_comparison
from simloupe.engine.ring import SLOTS
from simloupe.engine.startup import Worker
from simloupe.kernels.script.controls import UserEvent
from simloupe.kernels.timing import Limits
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.registry import from_recipe
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.parameters import PacedParameters, Parameters
from simloupe.scenes.viewing.navigation import FreeViewParameters, Gesture, NavigableParameters
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse
from simloupe.ui.playback.supervisor import Supervisor

_SETTLE_MS = 180
_SECONDS_MADE_UP = 0.1  # after a late frame, so that the rate holds


class Player(QObject):
    """Panels change `wanted` through this, and follow its signals."""

    leaving = Signal()  # another scene is about to open
    editing = Signal(bool)  # the parameters are about to change; true if by a gesture
    comparing = Signal()  # the comparison is about to change
    opened = Signal()  # another scene or dump
    named = Signal()  # after that, and when the scene is saved under another name
    discovered = Signal()  # running the scene has shown what its channels and its own parameters are
    changed = Signal()  # anything in `wanted`, or `playing`
    restarted = Signal()  # earlier checks no longer describe this run
    shown = Signal(Picture)
    checked = Signal(Checked)
    checked_b = Signal(Checked)  # side B of a comparison
    noticed = Signal(str)  # something went wrong
    told = Signal(str)  # something is worth knowing

    def __init__(self, source: Scene | Dump, backend: str, tier: str, first: Worker) -> None:
        super().__init__()
        self.ring = first.ring
        self.backend = backend
        self.limits: Limits | None = None
        self.picture: Picture | None = None
        self.answered: Request | None = None  # by that picture
        self.diagnostics: Mapping[str, float] = {}
        self.tiers: list[str] = []  # in which this run's frames were made, in turn
        self.activity = ""  # what a slow request is doing
        self.unshown_gestures: list[Gesture] = []  # made since the picture was asked for
        self._gestures_under_way = 0
        self._action: ToolUse | Path | None = None
        self.playing = False
        self._last_to_play: int | None = None
        self.rate: float | None = 60  # frames a second, or as many as can be made
        scene = source.scene if isinstance(source, Dump) else source
        self.wanted = Request(scene, scene.parameters.picture_channel, tier=tier)
        self._under_way: Request | None = None
        self._superseded: Request | None = None
        self._stale = True
        self._shown_slot = 0
        self._next_frame_at = self._idle_seconds = 0.0
        self._settle_timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settle_timer.timeout.connect(self._settle)
        self._frame_timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._frame_timer.timeout.connect(self._advance)
        self.supervisor = Supervisor(first, backend)
        self.supervisor.received.connect(self._receive)
        self.supervisor.died.connect(self._take_death)
        self.open(source)
        any_size = isinstance(self.parameters, FreeViewParameters) and not self.parameters.stateful
        if any_size and self.wanted.dump is None:  # so a tiny frame is cheap
            self.supervisor.send(WarmUp(replace(self.wanted, size=(32, 32), checking=False)))

    @property
    def ready(self) -> Ready | None:
        return self.supervisor.ready

    @property
    def parameters(self) -> Parameters:
        return self.wanted.scene.parameters

    @property
    def frames(self) -> int:
        return self.parameters.frames

    @property
    def busy(self) -> bool:
        return self._under_way is not None or self.ready is None

    def open(self, source: Scene | Dump, **wanted: Any) -> None:
        """`wanted` holds any fields of the first request that are not to be the usual ones."""
        dump = source if isinstance(source, Dump) else None
        scene = source.scene if isinstance(source, Dump) else source
        if self.ready:
            scene = self.ready.preview(scene)
        wanted.setdefault("comparison", self._comparison_for(dump))
        wanted.setdefault("channel", dump.channel if dump is not None else scene.parameters.picture_channel)
        check_comparison(replace(self.wanted, scene=scene, dump=dump, **wanted))
        self.leaving.emit()
        self._last_to_play = None
        self.playing, self.diagnostics, self._action = scene.parameters.frames > 1 and scene.frame is None, {}, None
        self.unshown_gestures, self._gestures_under_way = [], 0
        index = min(scene.frame or 0, scene.parameters.frames - 1)
        usual = {"index": index, "whole": False, "fault": None, "exploring": False, "measuring": False}
        self._restart(scene=scene, dump=dump, **usual | wanted)
        self.opened.emit()
        self.named.emit()
        if scene.notes:
            self.told.emit(" ".join(scene.notes))

    def _comparison_for(self, dump: Dump | None) -> ComparisonSetup:
        """One of the tiers goes on from scene to scene. Two replays that are set against each other open as a split."""
        if dump is not None:
            return ComparisonSetup(mode="split" if dump.against else "off")
        last = self.wanted.comparison
        return ComparisonSetup() if last.settings or self.wanted.dump is not None else last.changed(since=0)

    def rename(self, scene: Scene) -> None:
        """Goes on with the same run under another name."""
        self.wanted = replace(self.wanted, scene=scene)
        self.named.emit()

    def do_once(self, action: ToolUse | Path) -> None:
        self._action = action
        self._refresh()

    def abandon_tool(self) -> None:
        if self._under_way and isinstance(self._under_way.action, ToolUse):
            self._refresh()

    def give(self, event: UserEvent) -> None:
        """The next frame gets it. Of several moves in a row, only the last counts."""
        index = self.wanted.index + 1
        events = list(self.wanted.events.get(index, ()))
        if events and event.type in ("move", "slide") and (events[-1].type, events[-1].key) == (event.type, event.key):
            events.pop()
        self.wanted = replace(self.wanted, events={**self.wanted.events, index: (*events, event)})

    def want(self, **changes: Any) -> None:
        """Asks for a quick picture, and for a fine one if nothing else changes soon."""
        old = self.wanted
        if changes.get("tier", old.tier) != old.tier and old.compare != "off" and not old.comparison.settings:
            changes.setdefault("comparison", old.comparison.changed(since=old.index))  # A goes on, so B joins it
        self.wanted = replace(old, settled=False, **changes)
        self._settle_timer.start()
        self._refresh()
        self.changed.emit()

    def annotate(self, **changes: Any) -> None:
        """Asks for the same picture with something added, at the quality that it has."""
        self.wanted = replace(self.wanted, **changes)
        self._stale = True
        self._send()

    def compare(self, comparison: ComparisonSetup) -> None:
        """Settings that this scene cannot take are refused, and nothing changes."""
        check_comparison(replace(self.wanted, comparison=comparison))
        if comparison != self.wanted.comparison:
            self.comparing.emit()
        self.want(comparison=comparison)

    def set_parameters(self, parameters: Parameters, index: int | None = None, by_gesture: bool = False) -> None:
        """An edit, which can be undone."""
        if parameters != self.parameters:
            self.editing.emit(by_gesture)
            if (advice := parameters.advice()) and advice != self.parameters.advice():
                self.told.emit(advice)
        moved = parameters.numeric_settings() != self.parameters.numeric_settings()
        self.show_parameters(parameters, index, exploring=by_gesture and moved)

    def show_parameters(self, parameters: Parameters, index: int | None, exploring: bool = False) -> None:
        self.wanted = replace(self.wanted, exploring=exploring)
        old = self.parameters
        index = min(self.wanted.index if index is None else index, parameters.frames - 1)
        scene = self.wanted.scene.with_parameters(parameters)
        if parameters.run_settings() == old.run_settings():
            self.want(scene=scene, index=index)
        else:
            self._restart(scene=scene, index=0 if parameters.stateful else index)

    def navigate(self, gesture: Gesture) -> None:
        old = self.parameters
        if not isinstance(old, NavigableParameters):
            return
        parameters, index = old.navigated(gesture, self.wanted.index)
        if self.wanted.dump is not None and parameters.numeric_settings() != old.numeric_settings():
            return  # a stored frame has one viewpoint
        if isinstance(parameters, PacedParameters) and parameters.numeric_settings() != old.numeric_settings():
            self.playing = False
        if not old.orbits:  # the old picture, slid and scaled, can stand in for the new
            self.unshown_gestures.append(gesture)
        self.set_parameters(parameters, index, by_gesture=True)

    def set_playing(self, playing: bool) -> None:
        self.playing, self._last_to_play = playing and self.frames > 1, None
        self.want(**({"whole": False, "fault": None, "exploring": False, "measuring": False} if self.playing else {}))

    def play_to(self, index: int) -> None:
        """Pauses on that frame. One that is already past is gone back to."""
        index = min(index, self.frames - 1)
        if index > self.wanted.index:
            self.set_playing(True)
            self._last_to_play = index
        else:
            self.step(index - self.wanted.index)

    def seek(self, index: int) -> None:
        self._last_to_play = None
        self.want(index=index % self.frames)

    def step(self, frames: int = 1) -> None:
        self.playing = False
        self.seek(min(max(self.wanted.index + frames, 0), self.frames - 1))

    def restart(self) -> None:
        self._restart(index=0)

    def close(self) -> None:
        self._frame_timer.stop()
        self._settle_timer.stop()
        self.supervisor.link.end()

    def _restart(self, **changes: Any) -> None:
        changes.setdefault("comparison", self.wanted.comparison.changed(since=0))
        self.tiers = []
        self.want(run=self.wanted.run + 1, events={}, **changes)
        self.restarted.emit()

    def _take_death(self, message: str, try_again: bool) -> None:
        self._under_way, self._stale, self.tiers = None, try_again, []
        self.playing &= try_again
        self.noticed.emit(message)
        self.changed.emit()
        self.restarted.emit()

    def _refresh(self) -> None:
        if self._under_way and self._under_way is not self._superseded:
            self._superseded = self._under_way
            self.supervisor.send(Supersede())
        self._stale = True
        self._send()

    def _send(self) -> None:
        if self._stale and not self.busy:
            slot, idle, self._idle_seconds = (self._shown_slot + 1) % SLOTS, self._idle_seconds, 0.0
            measuring = self.wanted.measuring or self._last_to_play is not None
            self._under_way = replace(
                self.wanted, slot=slot, action=self._action, idle_seconds=idle, measuring=measuring
            )
            self._stale, self._action, self._gestures_under_way = False, None, len(self.unshown_gestures)
            self.supervisor.send(self._under_way)

    def _settle(self) -> None:
        if not self.playing:
            self.annotate(settled=True)

    def _advance(self) -> None:
        if self.playing and self.wanted.index == self._last_to_play:
            self.set_playing(False)
        elif self.playing and not self.busy:
            due, now = self._next_frame_at + 1 / (self.rate or 1e9), monotonic()
            self._next_frame_at = due if due > now - _SECONDS_MADE_UP else now
            self.annotate(index=(self.wanted.index + 1) % self.frames, settled=False)

    def _receive(self, message: object) -> None:
        if isinstance(message, Checked):
            self._take_check(message)
            return
        if isinstance(message, Limits):
            self.limits = message
            return
        self.activity = message.activity if isinstance(message, Working) else ""
        if isinstance(message, Working):
            return
        answered, self._under_way = self._under_way, None
        if isinstance(message, Ready):
            self._take_ready(message)
        elif isinstance(message, Picture) and answered:
            self._take_picture(message, answered)
        elif isinstance(message, Failed):
            self.noticed.emit(message.message)
            if answered and answered.dump is not None:
                self._go_on(answered)  # past a frame that cannot be read
            else:
                self.playing = False
                self._send()
            self.changed.emit()
        elif isinstance(message, Dropped):
            if answered and isinstance(answered.action, Path):
                self._action = self._action or answered.action  # a tool can be abandoned, but a save was asked for
            self._send()

    def _take_ready(self, ready: Ready) -> None:
        scene = self.wanted.scene
        self.wanted = replace(self.wanted, scene=ready.preview(scene))
        self._send()
        if scene.preview:  # it was opened before the back end was known
            self.opened.emit()
            self.named.emit()
        self.changed.emit()

    def _take_picture(self, picture: Picture, answered: Request) -> None:
        self.picture, self.answered, self._shown_slot = picture, answered, answered.slot
        del self.unshown_gestures[: self._gestures_under_way]
        self._gestures_under_way = 0
        current = picture.run == self.wanted.run
        if current and self.tiers[-1:] != [answered.tier] and not (self.tiers and picture.repainted):
            self.tiers.append(answered.tier)
        if picture.diagnostics is not None and current:
            self.diagnostics = picture.diagnostics
        if picture.discovered and current:
            self.wanted = self.wanted.with_discovered(picture.discovered)
            self.discovered.emit()
            self.changed.emit()
        if self.wanted.events and current:
            waiting = {index: events for index, events in self.wanted.events.items() if index > picture.index}
            self.wanted = replace(self.wanted, events=waiting)
        if picture.conclusion and current and self.playing:
            self.set_playing(False)
            self.told.emit(picture.conclusion)
        if picture.effect:
            self._apply(picture.effect, current)
        if picture.retuned and current and self.wanted.retunable and not self.playing:
            self.show_parameters(self.wanted.scene.with_settings(picture.retuned).parameters, None, exploring=True)
        self._stale |= picture.improvable and self.wanted.settled
        self._go_on(answered)  # first, so that the worker computes while the window paints
        self.shown.emit(picture)

    def _apply(self, effect: ToolEffect, current: bool) -> None:
        if effect.recipe and current:
            try:
                self.open(from_recipe(f"{self.wanted.scene.name}-picked", effect.recipe))
            except InputError as error:
                self.noticed.emit(str(error))
                return
        if effect.message:
            self.told.emit(effect.message)
        if effect.settings and current:
            try:
                parameters = self.wanted.scene.with_settings(effect.settings).parameters
            except InputError as error:
                self.noticed.emit(str(error))
                return
            self.playing &= not isinstance(parameters, PacedParameters)
            self.set_parameters(parameters, effect.index)
            if effect.play:
                self.set_playing(True)
        elif effect.index is not None and current:
            self.seek(effect.index)

    def _go_on(self, answered: Request) -> None:
        moved_on = (answered.index, answered.run) != (self.wanted.index, self.wanted.run)
        wait = self._next_frame_at - monotonic()
        if self.playing and not moved_on and wait < 0.001:
            self._advance()
        elif self.playing and not moved_on:
            self._idle_seconds = wait
            self._frame_timer.start(round(1000 * wait))
        else:
            self._send()

    def _take_check(self, checked: Checked) -> None:
        if checked.side == "B":
            self.checked_b.emit(checked)
            return
        if checked.run != self.wanted.run:
            return
        self.checked.emit(checked)
        about_this_frame = self.picture and checked.serial == self.picture.serial
        if about_this_frame and not self.playing and checked.verdict and (checked.mapped or checked.verdict.wrong):
            self.annotate()  # the worker can now draw what the check found
