"""Keeping the moment that the window shows, and going back to one."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject

from simloupe.dumps.reader import Dump
from simloupe.engine.messages import Picture
from simloupe.lessons.bookmark import Bookmark, Moment, Replay
from simloupe.lessons.scripts import runnable, script_of
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.sources import file_digest
from simloupe.ui.dialogs import questions
from simloupe.ui.documents.reading import read_aside
from simloupe.ui.documents.unsaved import UnsavedWork
from simloupe.ui.playback.curve_log import CurveLog
from simloupe.ui.playback.player import Player
from simloupe.ui.viewport.view import View


class Moments(QObject):
    """The one way by which a bookmark reaches the player, and so the one place that asks leave to run a script."""

    def __init__(self, player: Player, view: View, unsaved: UnsavedWork, curves: CurveLog) -> None:
        super().__init__()
        self._player, self._view, self._unsaved, self._curves = player, view, unsaved, curves
        self._allowed: set[tuple[Path, str]] = set()  # scripts, with their digests, for as long as the window is open
        self._steered = False
        player.opened.connect(self._allow_what_was_named)
        player.restarted.connect(self._forget_the_run)
        player.shown.connect(self._follow_the_run)
        self._allow_what_was_named()

    def keep(self) -> Moment:
        """Pauses on the frame that is in view."""
        player = self._player
        if player.playing:
            shown = player.picture if player.picture and player.picture.run == player.wanted.run else player.wanted
            player.step(shown.index - player.wanted.index)
        return Moment.of(player.wanted, self._view.split)

    def note_kept(self, moment: Moment) -> None:
        if isinstance(moment.source, Scene):
            self._unsaved.note_kept(moment.source)

    @property
    def caveat(self) -> str:
        """Why the moment in view will not come back as it is, if it will not."""
        wanted = self._player.wanted
        made_again = wanted.dump is None and wanted.scene.parameters.stateful
        steered, mixed = made_again and self._steered, made_again and set(self._player.tiers) - {wanted.tier}
        reasons = {
            "It does not keep the reference, which is Python.": wanted.scene.reference,
            "It does not keep pinned curves. Compare side by side to keep a second run.": self._curves.pinned,
            "It does not keep what the mouse and keys did to the run, so its frame may differ.": steered,
            f"This run changed tier on the way. It will be made again all in {wanted.tier}, so it may differ.": mixed,
        }
        return " ".join(reason for reason, holds in reasons.items() if holds)

    def show(self, bookmark: Bookmark) -> None:
        moment, player = bookmark.moment, self._player
        source = self._opened(moment.source)
        wanted = moment.asked_of(source.scene if isinstance(source, Dump) else source)
        plays = bookmark.play_from is not None and bookmark.play_from < wanted["index"]
        first = bookmark.play_from if plays else wanted["index"]
        opening = wanted | {"index": first, "measuring": bool(bookmark.plot)}  # a curve with gaps would lose its spikes
        player.open(replace(source, frame=first) if isinstance(source, Scene) else source, **opening)
        player.playing = False
        self._view.split = moment.split
        self.note_kept(moment)
        if plays:
            player.play_to(wanted["index"])
            player.annotate(whole=moment.whole, fault=moment.fault)  # which playing has just put away
        player.changed.emit()

    def _opened(self, source: Scene | Replay) -> Scene | Dump:
        if isinstance(source, Replay):
            return read_aside(source.path.name, source.open)
        if script_of(source) is None:
            return source
        scene = runnable(source)
        path = Path(script_of(scene) or "")
        if (path, digest := file_digest(path)) not in self._allowed:
            changed = source.parameters.model_dump()["digest"] not in ("", digest)
            question = (
                f"This step runs a Python script:\n\n{path}\n\n"
                + "It has changed since the step was kept. " * changed
                + "A script can do anything that you can, such as reading or deleting your files. "
                "Do you trust it, and want to run it?"
            )
            yes, no = questions.Button.Yes, questions.Button.No
            if questions.ask(self._view.window(), "Run Python?", question, yes | no, default=no) != yes:
                raise InputError(f"{path.name} was not run, so the view is as it was.")
        return scene

    def _allow_what_was_named(self) -> None:
        scene = self._player.wanted.scene
        runs = self._player.wanted.dump is None and not scene.model.when_named
        if runs and (path := script_of(scene)) and path.is_file():
            self._allowed.add((path.resolve(), file_digest(path)))

    def _forget_the_run(self) -> None:
        self._steered = False

    def _follow_the_run(self, picture: Picture) -> None:
        if picture.run == self._player.wanted.run:
            self._steered |= bool(self._player.wanted.events)
