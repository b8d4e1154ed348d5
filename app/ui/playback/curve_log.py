"""What has been measured of each frame: in this run, in side B of a comparison, and in runs that are pinned."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from PySide6.QtCore import QObject

from simloupe.engine.messages import Picture
from simloupe.engine.pairing import Pairing, captions
from simloupe.export.plots import Records
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.viewing.tools import plots_of
from simloupe.ui.playback.player import Player

MOST_PINNED = 4


@dataclass(frozen=True, eq=False)
class Measured:
    """One run's diagnostics, by its own frames."""

    role: str  # "A", "B", "Now" or "Pinned"
    place: int  # among the runs' colours
    scene: Scene
    tier: str
    records: Records = field(repr=False)
    label: str = ""  # its role, and what tells it from the others


class CurveLog(QObject):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.edition = 0  # grows whenever there is something new to draw
        self.pinned: list[Measured] = []
        self.differences: dict[int, tuple[int, float, float]] = {}  # the frame, the worst and the RMS
        self._a: dict[int, Mapping[str, float]] = {}
        self._b: dict[int, Mapping[str, float]] = {}
        self._left: tuple[Scene | None, list[Measured]] = (None, [])  # the last scene that was left with pins
        self._b_run: int | None = None
        self._subtracted: object = None
        self._labelled: tuple[object, list[Measured]] = (None, [])
        player.leaving.connect(self._put_pins_away)
        player.opened.connect(self._bring_pins_back)
        player.restarted.connect(self._restart)
        player.shown.connect(self._take)

    @property
    def can_pin(self) -> bool:
        return bool(self._a) and len(self.pinned) < MOST_PINNED

    def pin(self) -> None:
        """Keeps this run's curves as they are now."""
        if self.can_pin:
            place = min(set(range(2, 2 + MOST_PINNED)) - {one.place for one in self.pinned})
            self.pinned.append(replace(self._present(), role="Pinned", place=place, records=dict(self._a)))
            self.edition += 1

    def unpin(self, place: int) -> None:
        self.pinned = [one for one in self.pinned if one.place != place]
        self.edition += 1

    def runs(self) -> list[Measured]:
        """This one first."""
        wanted, tiers = self._player.wanted, tuple(self._player.tiers)
        asked = (wanted.scene, wanted.tier, wanted.comparison, self._b_run, tiers, tuple(self.pinned))
        if asked != self._labelled[0]:
            other = self._side_b()
            runs = [replace(self._present(), role="A" if other else "Now"), *other, *self.pinned]
            named = captions([(one.scene, one.tier) for one in runs], wanted.scene.parameters.presentation)
            labels = [f"{one.role}: {name}" if name else one.role for one, name in zip(runs, named, strict=True)]
            labels = [
                text + f" ({labels[:at].count(text) + 1})" * (text in labels[:at]) for at, text in enumerate(labels)
            ]
            self._labelled = asked, [replace(one, label=label) for one, label in zip(runs, labels, strict=True)]
        return self._labelled[1]

    def tables(self) -> list[tuple[str, Records]]:
        return [(run.label, run.records) for run in self.runs()]

    def _present(self) -> Measured:
        wanted = self._player.wanted
        tiers = self._player.tiers if wanted.comparison.settings or self._b_run is None else []
        return Measured("Now", 0, wanted.scene, " then ".join(tiers[-3:]) or wanted.tier, self._a)

    def _side_b(self) -> list[Measured]:
        wanted = self._player.wanted
        if self._b_run is None or wanted.compare == "off":
            return []
        try:
            pairing = Pairing(wanted.scene, wanted.tier, wanted.comparison)
        except InputError:  # the comparison's panel says why
            return []
        tier = self._present().tier if wanted.comparison.tier == "auto" and wanted.comparison.settings else pairing.tier
        return [Measured("B", 1, pairing.scene, tier, self._b)]

    def _put_pins_away(self) -> None:
        if self.pinned:
            self._left, self.pinned = (self._player.wanted.scene, self.pinned), []
            self.edition += 1

    def _bring_pins_back(self) -> None:
        """As after an undo, since a run can take long to make again."""
        scene, pinned = self._left
        if scene == self._player.wanted.scene:
            self._left, self.pinned = (None, []), pinned
            self.edition += 1

    def _restart(self) -> None:
        for kept in (self._a, self._b, self.differences):
            kept.clear()
        self.edition += 1

    def _take(self, picture: Picture) -> None:
        answered, other = self._player.answered, picture.side_b
        if picture.run != self._player.wanted.run or answered is None:
            return
        self.edition += 1
        if (run := other.run if other else None) != self._b_run:
            self._b_run = run
            self._b.clear()
        if (subtracted := (run, answered.channel)) != self._subtracted:
            self._subtracted = subtracted
            self.differences.clear()
        if plots_of(answered.scene.parameters):
            self._a |= picture.measured
            self._b |= other.measured if other else {}
        if picture.difference:
            self.differences[picture.index] = (picture.index, *picture.difference)
