"""A frame of a map.

Its systems are chaotic, so each is checked from its state a few turns before. MEGNO comes from the tangent that complex
steps carry, where the kernel keeps a shadow. Two jostled copies of each system show how well its values are defined.
"""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from simloupe.scenes.ensemble.oracle.flow import Flow, Gravity, Splitting
from simloupe.scenes.ensemble.parameters import BROKEN_UP, SHADOW_OFFSET, EnsembleParameters
from simloupe.scenes.oracle import Accuracy, Cells, Evidence, Expectation, Law, Numbers, Oracle

_TINY = 1e-100  # the size of a tangent
_JOSTLE, _OVER_THE_JOSTLED = 1e-11, 100
_LOOSEST_MOTION, _LOOSEST_GROWTH = 1e-3, 0.1  # a system that is less well defined is left out
_SHADOW_NOISE = 3e-5  # in the logarithm of a turn's gain
_SPARE_STEPS, _SYSTEMS_AT_ONCE = 500, 256
_SINGLE = 2.0**-23
ORBIT_LIMIT, ENERGY_LIMIT = 3e-3, 1e-4
_SYSTEMS_JUDGED = 64


@dataclass(frozen=True)
class _Systems:
    """Some systems at the end of a turn. The imaginary part of their motion is a tangent."""

    motion: Numbers
    escaper: Numbers
    ended: Numbers
    growth: Numbers
    mean: Numbers


@dataclass(frozen=True)
class _Findings:
    """What taking the turns again has found, for each cell."""

    escaper: Numbers
    time: Numbers
    time_allowed: Numbers
    megno: Numbers
    megno_allowed: Numbers
    excluded: Numbers
    ran: Numbers  # it had not ended before these turns
    motion_miss: Numbers  # the state's error, over what is allowed
    shadow_miss: Numbers


class EnsembleOracle(Oracle[EnsembleParameters]):
    """Checks a map by taking some of its systems through their last turns again."""

    def __init__(self, parameters: EnsembleParameters) -> None:
        super().__init__(parameters)
        family = parameters.family
        self._gravity = Gravity(parameters.softening**2, family.outside)
        self._scales = np.array([family.size, family.speed])[:, None, None]
        self._latest = threading.local()

    def seconds_for_a_cell(self, tier: str) -> float:
        scene = self.parameters
        return 3e-5 * scene.turns_checked * scene.steps_in_a_turn * len(scene.family.bodies.mass) ** 2

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        if not evidence.context:
            return dict.fromkeys(evidence.values, Expectation.of(np.zeros(len(evidence.cells)), excluded=True))
        found = self._findings(evidence)
        marks = found.excluded, found.ran
        return {
            "megno": Expectation.of(found.megno, found.megno_allowed + _SINGLE * np.abs(found.megno), *marks),
            "escape_time": Expectation.of(found.time, found.time_allowed + _SINGLE * found.time, *marks),
            "escaper": Expectation.of(found.escaper, 0.0, *marks),
        }

    def doubt(self, evidence: Evidence) -> str:
        if not evidence.context:
            return "a map is checked by making the run again, as `simloupe verify` does"
        return "most of the systems are too chaotic or too tight to follow for so long: lower dt or substeps"

    def laws(self, evidence: Evidence) -> list[Law]:
        """The state, from which later frames will grow."""
        if not evidence.context:
            return []
        found, laws = self._findings(evidence), []
        named = {"motion": found.motion_miss} | ({"shadow": found.shadow_miss} if self.parameters.shadowed else {})
        for name, misses in named.items():
            misses = np.where(found.excluded, 0, np.nan_to_num(misses, nan=np.inf))
            laws.append(Law(f"the worst error in a system's {name}, over what is allowed,", float(misses.max()), 1))
        return laws

    def _findings(self, evidence: Evidence) -> _Findings:
        if getattr(self._latest, "evidence", None) is not evidence:
            blocks = np.array_split(np.arange(len(evidence.cells)), -(-len(evidence.cells) // _SYSTEMS_AT_ONCE))
            with np.errstate(all="ignore"):
                parts = [vars(self._found(evidence, block)).values() for block in blocks]
            self._latest.evidence, self._latest.found = (
                evidence,
                _Findings(*map(np.concatenate, zip(*parts, strict=True))),
            )
        found: _Findings = self._latest.found
        return found

    def _start(self, cells: Cells) -> tuple[Numbers, Numbers]:
        """G·mass and the motion."""
        rows = self.parameters.systems(cells).transpose(2, 0, 1)
        return self.parameters.G * rows[:, 0], rows[:, 1:].reshape(len(cells), 2, 3, -1)

    def _before(self, evidence: Evidence, some: Numbers) -> tuple[Numbers, int, _Systems]:
        """G·mass, the turns that were done, and the systems then. At the start they are not taken from the run."""
        scene, (gm, start) = self.parameters, self._start(evidence.cells[some])
        if done := (evidence.index + 1) * scene.turns - scene.turns_checked:
            return gm, done, self._given(evidence.context["before"], some)
        zero = np.zeros(len(some))
        return gm, 0, _Systems(start + 1j * _TINY * scene.first_nudge().reshape(2, 3, -1), zero - 1, zero, zero, zero)

    def _given(self, state: Mapping[str, Numbers], some: Numbers) -> _Systems:
        motion = state["motion"] + 1j * _TINY * (state["shadow"] - state["motion"]) / SHADOW_OFFSET
        return _Systems(motion[some], *(state[name][some] for name in ("escaper", "ended", "growth", "mean")))

    def _size(self, motion: Numbers) -> Numbers:
        return np.asarray(np.sqrt(np.square(motion / self._scales).sum(axis=(1, 2, 3))))

    def _found(self, evidence: Evidence, some: Numbers) -> _Findings:
        scene, (gm, done, first) = self.parameters, self._before(evidence, some)
        noise = np.random.default_rng(0).normal(size=first.motion.shape[1:]) * self._scales * _JOSTLE
        copies = [first.motion, first.motion + noise]
        copies += [first.motion + first.motion.imag * (SHADOW_OFFSET / _TINY)] * scene.shadowed
        records = (np.tile(part, len(copies)) for part in list(vars(first).values())[1:])
        last, lost = self._followed(np.tile(gm, (len(copies), 1)), done, _Systems(np.concatenate(copies), *records))
        own, jostled, *shadowing = (
            _Systems(*(np.split(part, len(copies))[copy] for part in vars(last).values()))
            for copy in range(len(copies))
        )
        turns, got, ran = done + scene.turns_checked, self._given(evidence.context["after"], some), first.escaper == -1
        running = own.escaper == -1
        moved = _OVER_THE_JOSTLED * self._size(jostled.motion.real - own.motion.real) + 1e-12 * self._size(
            own.motion.real
        )
        late = _OVER_THE_JOSTLED * np.abs(jostled.ended - own.ended)
        excluded = lost.reshape(len(copies), -1).any(axis=0) | (jostled.escaper != own.escaper)
        excluded |= ~(moved < _LOOSEST_MOTION) | (late > scene.turn / 10)
        bent, shadow_miss = np.zeros(len(some)), np.zeros(len(some))
        for other in shadowing:  # it shows how far a shadow's path bends away from the tangent
            spreads = self._size(other.motion.imag - own.motion.imag) / _TINY, np.abs(other.growth - own.growth) / turns
            bent = running * (10 * np.maximum(*spreads) + _SHADOW_NOISE * scene.turns_checked)
            misses = self._size(got.motion.imag - own.motion.imag) / _TINY, np.abs(got.growth - own.growth) / turns
            shadow_miss = np.where(running, np.maximum(*misses) / bent, 0)
            excluded |= running & ~(bent < _LOOSEST_GROWTH)
        return _Findings(
            escaper=own.escaper,
            time=np.where(running, scene.time_at(evidence.index), own.ended),
            time_allowed=np.nan_to_num(late) * ran,
            megno=np.nan_to_num(np.where(running, own.mean / turns, BROKEN_UP)),
            megno_allowed=np.nan_to_num(2 * bent * scene.turns_checked / turns),
            excluded=excluded & ran,
            ran=ran,
            motion_miss=np.where(ran & (own.escaper != -2), self._size(got.motion.real - own.motion.real) / moved, 0),
            shadow_miss=shadow_miss,
        )

    def _mover(self, gm: Numbers, true: bool = False) -> Flow | Splitting:
        scene = self.parameters
        most_steps = _SPARE_STEPS + 6 * scene.turns_checked * scene.steps_in_a_turn
        if true or scene.integrator == "radau15":
            return Flow(self._gravity, gm, most_steps)
        return Splitting(self._gravity, gm, scene.steps_in_a_turn, most_steps)

    def _followed(self, gm: Numbers, done: int, systems: _Systems) -> tuple[_Systems, Numbers]:
        """After the checked turns, and which of them could not be followed."""
        scene, move = self.parameters, self._mover(gm)
        for turn in range(done, done + scene.turns_checked):
            running = (systems.escaper == -1) & ~move.lost
            motion = move(systems.motion, turn * scene.turn, scene.turn, running)
            gain = np.where(running & scene.shadowed, self._size(motion.imag / _TINY), 1)
            growth = systems.growth + (turn + 0.5) * np.log(gain)
            escaper, since = self._escapes(gm, motion.real)
            escaper, ended = (
                np.where(move.stopped < np.inf, -2, escaper),
                (turn + 1) * scene.turn - np.minimum(since, scene.turn),
            )
            left = running & (escaper != -1)
            systems = replace(
                systems,
                motion=motion.real + 1j * motion.imag / gain[:, None, None, None],
                escaper=np.where(left, escaper, systems.escaper),
                ended=np.where(left, np.where(escaper == -2, move.stopped, ended), systems.ended),
                growth=growth,
                mean=systems.mean + running * 2 * growth / (turn + 1),
            )
        return systems, move.lost

    def _escapes(self, gm: Numbers, motion: Numbers) -> tuple[Numbers, Numbers]:
        """Which body has left, or −1, and how long ago it passed the distance."""
        (x, v), every = motion.swapaxes(0, 1), np.arange(len(gm))
        gaps, bound = np.linalg.norm(x, axis=1), np.zeros(gm.shape, bool)
        if not self._gravity.outside:
            others = ~np.eye(gm.shape[1], dtype=bool)
            gaps = np.linalg.norm(x[..., None] - x[:, :, None], axis=1).min(axis=2, where=others, initial=np.inf)
            weights = gm[..., None] * others
            x, v = (part - part @ weights / weights.sum(axis=1, keepdims=True) for part in (x, v))
            bound = ~((v * v).sum(axis=1) / 2 > gm.sum(axis=1, keepdims=True) / np.linalg.norm(x, axis=1))
        outwards = (x * v).sum(axis=1) / np.linalg.norm(x, axis=1)
        loneliest, beyond = np.lexsort([gm, -gaps])[:, 0], gaps - self.parameters.escape_distance
        gone = ((beyond > 0) & (outwards > 0) & ~bound)[every, loneliest]
        return np.where(gone, loneliest, -1), (beyond / outwards)[every, loneliest]

    def accuracy(self, evidence: Evidence) -> Accuracy:
        """Of the median system, since a fixed step can follow no close pass and any map may hold some."""
        scene = self.parameters
        if not evidence.context or not len(whole := np.flatnonzero(evidence.context["after"]["escaper"] == -1)):
            return Accuracy()
        some = whole[:: -(-len(whole) // _SYSTEMS_JUDGED)]
        (gm, start), got, laws = self._start(evidence.cells[some]), evidence.context["after"]["motion"][some], []
        with np.errstate(all="ignore"):
            if scene.integrator == "wisdom_holman":
                _, done, first = self._before(evidence, some)
                move, span = self._mover(gm, true=True), scene.turns_checked * scene.turn
                true = move(first.motion.real, done * scene.turn, span, np.ones(len(some), bool))
                errors = np.where(move.lost, np.inf, self._size(got - true))
                laws += [Law(f"the median system's error in a time of {span:.3g}", _lower_median(errors), ORBIT_LIMIT)]
            if gm.any() and not (self._gravity.outside and not self._gravity.outside.is_steady):
                first_energy, now = self._energies(gm, start), self._energies(gm, got)
                drifts = np.abs(now.sum(axis=0) - first_energy.sum(axis=0)) / (
                    np.abs(now[:2]).sum(axis=0) + np.abs(first_energy[:2]).sum(axis=0) + 1e-300
                )
                laws += [Law("the median system's energy drift", _lower_median(drifts), ENERGY_LIMIT)]
        excess = max((law.value / law.limit for law in laws), default=0)
        factor = 2 ** int(np.ceil(np.log2(np.clip(3 * excess, 4, 1e4)) / 2))
        remedy = f"lower dt, as with --set dt={scene.step / factor:.15g} --set substeps={scene.substeps * factor}"
        remedy += ". Where bodies pass close, use --set integrator=radau15" * (scene.integrator != "radau15")
        return Accuracy(tuple(laws), remedy, "the median system is judged, and not each one", factor)

    def _energies(self, gm: Numbers, motion: Numbers) -> Numbers:
        """Kinetic, mutual and outside, each times G."""
        (x, v), (first, second) = motion.swapaxes(0, 1), np.triu_indices(gm.shape[1], 1)
        apart = np.sqrt(np.square(x[..., first] - x[..., second]).sum(axis=1) + self._gravity.softening2)
        potential = self._gravity.outside
        outside = potential.value(*x.swapaxes(0, 1), 0, potential.gravity) if potential else 0
        parts = gm * (v * v).sum(axis=1) / 2, -gm[:, first] * gm[:, second] / apart, gm * outside
        return np.array([np.nansum(part, axis=1) for part in parts])


def _lower_median(values: Numbers) -> float:
    return float(np.sort(np.where(np.isnan(values), np.inf, values))[(len(values) - 1) // 2])
