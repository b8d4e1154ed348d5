"""Wisdom and Holman's map, for planets and the test particles among them."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import state
from simloupe.kernels.nbody.integrators import planets
from simloupe.kernels.nbody.integrators.planets import GROUP, TRACKED
from simloupe.kernels.nbody.integrators.wisdom_holman import WisdomHolman
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.scenes.nbody.mechanics.hierarchy import Hierarchy, hierarchy_of
from simloupe.scenes.nbody.steppers.packed import Packed
from simloupe.scenes.oracle import Numbers

_PAIRS_FOR_A_DRIFT = 40
_LONGEST_TRACK = 1024
# Pairs in a launch that has test particles: of the massive bodies, on the CPU and on CUDA, and then of the particles.
_PLANETS_PAIRS = (2e7, 2e5)
_BELTS_PAIRS_FOR_A_THREAD, _BELTS_PAIRS_FOR_A_CARD = 5e7, 2e9
_SLOWER_FLOAT64 = 32  # times, is a consumer's card
_UNSHOWN = -1
# The time and length of each kick, in steps. Σ length·exp(time·x) is ((x/2)/sinh(x/2) − 1)/x, up to x⁶.
_LATE_KICKS = ((1.5, -377 / 120960), (1.0, 367 / 15120), (0.5, -9781 / 120960))
_CORRECTOR = tuple((way * time, way * length) for time, length in _LATE_KICKS for way in (1, -1))


class WisdomHolmanMap(Packed):
    _owed = 0.0  # of a drift

    @cached_property
    def _hierarchy(self) -> Hierarchy:
        return hierarchy_of(self.scene.start(), self.scene.G)

    @cached_property
    def order(self) -> Numbers:
        return self._hierarchy.chain

    @cached_property
    def _members(self) -> Numbers:
        """A row for each lane. The last group about each centre is filled up with its last body."""
        inside, rows = self._hierarchy.inside, [np.zeros((0, 2), np.int32)]
        tests = np.delete(np.arange(self.scene.bodies), self.order)
        for outermost in np.unique(inside[tests]):
            bodies = tests[inside[tests] == outermost]
            bodies = np.pad(bodies, (0, -len(bodies) % GROUP), "edge")
            rows.append(np.column_stack([bodies, inside[bodies]]).astype(np.int32))
        return np.concatenate(rows)

    @cached_property
    def _members_on_device(self) -> DeviceArray:
        return DeviceArray.of(self._members)

    @cached_property
    def kept(self) -> dict[str, DeviceArray]:
        sizes = {"memory": WisdomHolman.cells(len(self.order)), "belt": planets.GROUP_PLANES * len(self._members)}
        return {name: DeviceArray(size, np.float64) for name, size in sizes.items() if size}

    @cached_property
    def _work_in_a_step(self) -> float:
        """In pairs, for one thread."""
        return len(self.order) * (len(self.order) + _PAIRS_FOR_A_DRIFT)

    @cached_property
    def _tracked_steps(self) -> int:
        """In a launch, or 0 with no test particles.

        Their errors are summed within a launch, and a checkpoint holds those sums. So the clock has no say in this.
        """
        if not len(self._members):
            return 0
        running, each = device.current(), len(self.order) + _PAIRS_FOR_A_DRIFT
        pairs = _BELTS_PAIRS_FOR_A_CARD if running.is_cuda else _BELTS_PAIRS_FOR_A_THREAD * running.threads
        pairs /= 1 if running.quick_float64 else _SLOWER_FLOAT64
        steps = min(_PLANETS_PAIRS[running.is_cuda] / self._work_in_a_step, pairs / (len(self._members) * each))
        return max(int(min(steps, _LONGEST_TRACK)), 1)

    @cached_property
    def _track(self) -> DeviceArray:
        return DeviceArray((1 + self._tracked_steps) * len(self.order) * TRACKED, np.float64)

    def take_up(self, step: int) -> None:
        motion = self.planes(state.POSITION, 6)
        self.kept["memory"].write(self.system_rows(self.order, WisdomHolman.width))
        self._move_planets(EXACT, self.stretch(step, step), 0.0, state.EARLIER_POSITION, beginning=True)
        self._owed = 0.0
        if len(self._members):
            centres = self._track.read(len(self.order) * TRACKED).reshape(-1, TRACKED)[:, 3:]
            bodies, inside = self._members.T
            lanes = np.zeros((planets.GROUP_PLANES, len(bodies)))
            lanes[:6] = motion[:, bodies] - centres.T[:, inside]
            self.kept["belt"].write(lanes.reshape(planets.GROUP_PLANES, -1, GROUP).swapaxes(0, 1))

    def _move_planets(self, tier: Tier, run: dict[str, float], owed: float, plane: int, beginning: bool) -> None:
        arrays = self.kept["memory"], *self.shared, self._track
        tier.launch(planets.planet_steps, self.forces.outside, *arrays, run, owed, plane, beginning)

    def _move_all(self, tier: Tier, run: dict[str, float], owed: float, plane: int = _UNSHOWN) -> None:
        self._move_planets(tier, run, owed, state.EARLIER_POSITION if plane == _UNSHOWN else plane, beginning=False)
        if len(self._members):
            static = 1 if device.on_cuda() else GROUP, self.forces.outside
            arrays = self.kept["belt"], self._members_on_device, self.kept["memory"], *self.shared[1:], self._track
            tier.launch(planets.belt_steps, *static, *arrays, run, owed, plane)

    def _correct(self, tier: Tier) -> Iterator[None]:
        """The map follows a slightly other system, in which orbits from the true start would run ever further ahead.

        So the start is moved to that system's coordinates (Wisdom, Holman and Touma 1996). Moving each frame back would
        mend only an error that does not grow.
        """
        dt, reached = self.scene.dt, 0.0
        for time, share in _CORRECTOR:
            kick = share * dt
            run = self.stretch(0, 1) | {"dt": kick, "first": time / share - 0.5, "end": time / share + 0.5}
            self._move_all(tier, run, (time - reached) * dt - kick / 2)
            reached = time
            yield
        self._owed = -reached * dt
        self.errors.clear(keeping_pulls=True)

    def move(self, tier: Tier, step: int, end: int) -> Iterator[None]:
        if step == 0:
            yield from self._correct(tier)
        yield from self._move_to(tier, step, end - 1, state.EARLIER_POSITION)
        yield from self._move_to(tier, end - 1, end, state.POSITION)

    def _move_to(self, tier: Tier, start: int, stop: int, plane: int) -> Iterator[None]:
        """It shows the bodies in that plane, even if there is no step to take."""
        step, shown = start, False
        while not shown:
            some = min(self._tracked_steps or self.pace.repeats(1, self._work_in_a_step), stop - step)
            shown, run = step + some == stop, self.stretch(step, step + some)
            take = partial(self._move_all, tier, run, self._owed, plane if shown else _UNSHOWN)
            whole = bool(self._tracked_steps) or (shown and step == start)  # then its time would change no cut
            self.pace.timed(some * self._work_in_a_step, take, whole)
            step, self._owed = step + some, self.scene.dt / 2 if some else self._owed
            yield

    def snapshot(self) -> dict[str, Numbers]:
        return super().snapshot() | {"owed": np.array(self._owed)}

    def restore(self, snapshot: Mapping[str, Numbers]) -> bool:
        self._owed = float(snapshot["owed"])
        return super().restore(snapshot)
