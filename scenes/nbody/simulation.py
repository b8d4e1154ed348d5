"""Bodies on the device."""

import math
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import state, tree
from simloupe.kernels.nbody.integrators import steps
from simloupe.kernels.nbody.outside import OutsideSums
from simloupe.kernels.tiers import TIERS, Tier
from simloupe.scenes.core.arithmetic import Arithmetic
from simloupe.scenes.core.protocols import Snapshot
from simloupe.scenes.core.simulation import DeviceSlice, Simulation, sample
from simloupe.scenes.nbody.forces import Forces
from simloupe.scenes.nbody.mechanics.bodies import Conserved, Totals
from simloupe.scenes.nbody.painting import PLANE_OF, StarPainter
from simloupe.scenes.nbody.parameters import LONGEST_TRAIL, MOST_BODIES_WITH_TRAILS, NbodyParameters
from simloupe.scenes.nbody.steppers.stepper import Stepper
from simloupe.scenes.oracle import Evidence, Numbers
from simloupe.scenes.viewing.marks import Mark
from simloupe.scenes.viewing.projection import Projection


class NbodySimulation(Simulation[NbodyParameters]):
    """Holds the state, which the integrator's stepper moves."""

    def __init__(self, parameters: NbodyParameters, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._start = parameters.start()
        self.values = DeviceArray(state.PLANES * parameters.bodies, parameters.real)
        self.after_step: Callable[[int], None] | None = None
        self._forces, self._sums = Forces(parameters, self.values), steps.ConservedSums(self.values, self._start.mass)
        self._painter = StarPainter(self._start, parameters.G, self.values)
        self._steps: int | None = None  # of dt, with those that are under way; None before the start is loaded
        self._under_way: Iterator[None] | None = None  # it outlives a request that is abandoned
        self._first_energy = 0.0
        self._history: dict[int, Numbers] = {}  # the positions of a few bodies in recent frames
        self._shown = 0
        self._rods: dict[str, tuple[Numbers, ...]] = {}  # the tree's test, in each tier
        self._steered_at, self._blur = 0.0, 0.0

    @cached_property
    def _stepper(self) -> Stepper:
        made: type[Stepper] = pkgutil.resolve_name(f"{__package__}.steppers.{self.parameters.method.stepper}")
        return made(self.parameters, self.values, self._forces)

    @property
    def time(self) -> float:
        return (self._steps or 0) * self.parameters.dt

    def values_of(self, channel: str) -> DeviceSlice:
        return DeviceSlice(self.values, PLANE_OF[channel] * self.parameters.bodies, self.parameters.cells)

    def checked_channels(self) -> tuple[str, ...]:
        return "acceleration", "position", "velocity"

    def compute(self, index: int) -> Iterator[None]:
        substeps = self.parameters.substeps
        if self._steps is None or self._steps > index * substeps:
            self._load_start()
        assert self._steps is not None
        while self._under_way or self._steps < index * substeps:
            if not self._under_way:
                count = 1 if self.after_step else substeps - self._steps % substeps
                self._under_way = self._stepper.advance(self.tier, self._steps, count)
                self._steps += count
            frame, beyond = divmod(self._steps, substeps)
            try:
                for _ in self._under_way:  # `yield from` would close it along with this generator
                    yield
                self._under_way = None
                if not beyond:
                    self._finish(frame)
            except Exception:
                self._steps = self._under_way = None
                raise
            if self.after_step and self._steps != index * substeps:
                self.after_step(frame + bool(beyond))

    def _load_start(self) -> None:
        scene, start = self.parameters, self._start
        self.values.write(start.position, state.POSITION * scene.bodies)
        self.values.write(start.velocity, state.VELOCITY * scene.bodies)
        with np.errstate(over="ignore"):  # the watch will report it
            self.values.write(scene.real(scene.G) * start.mass, state.MASS * scene.bodies)
        self._forces.watch.reset()
        self._steps, self._under_way = 0, self._stepper.start(self.tier)

    def _finish(self, index: int) -> None:
        self._forces.watch.look_at_forces(self.values, self.parameters.bodies, index * self.parameters.substeps)
        self._forces.stop_if_broken()
        if index == 0:
            self._first_energy = self._totals().energy
        self._remember(index)

    def _remember(self, index: int) -> None:
        self._shown = index
        if self.parameters.bodies <= MOST_BODIES_WITH_TRAILS:
            self._history[index] = self.planes(state.POSITION)
            self._history.pop(index - LONGEST_TRAIL - 1, None)

    def _trail(self) -> list[Numbers]:
        """Back from the frame that is shown, as far as it is known."""
        frames = range(self._shown, self._shown - self.parameters.trail - 1, -1)
        return [self._history[index] for index in takewhile(self._history.__contains__, frames)]

    def planes(self, first: int, count: int = 3) -> Numbers:
        """Of the state, in its own precision."""
        bodies = self.parameters.bodies
        return self.values.read(count * bodies, first * bodies).reshape(count, bodies)

    def motion(self) -> tuple[Numbers, Numbers]:
        """Positions and velocities, with every digit."""
        return self.planes(state.POSITION), self.planes(state.VELOCITY)

    @cached_property
    def _own_energy(self) -> float:
        """The depths include each body's pull on itself."""
        softening = math.sqrt(self.parameters.softening_squared)
        return self.parameters.G * float(np.square(self._start.mass, dtype=float).sum()) / softening if softening else 0

    def _totals(self) -> Totals:
        sums = self._sums()
        energies = float(sums[0] / 2), float((self._own_energy - sums[1]) / 2)
        momenta = Conserved(sums[2:5], float(sums[5])), Conserved(sums[6:9], float(sums[9]))
        return Totals(*energies, *momenta, *(self._outside_sums(self.time) if self._outside_sums else ()))

    @cached_property
    def _outside_sums(self) -> OutsideSums | None:
        outside = self._forces.outside
        return OutsideSums(outside, self.values, self._start.mass) if outside else None

    def diagnostics(self, index: int) -> dict[str, float]:
        totals = self._totals()
        energy = abs(totals.energy - self._first_energy) / totals.energy_scale(self._first_energy, self._start)
        drifts = (energy, *totals.momentum_drifts(self._start)) if self._steps else (0.0, 0.0, 0.0)
        return {
            "time": self.time,
            "energy": totals.energy,
            "momentum": math.hypot(*totals.momentum.total),
            "angular_momentum": math.hypot(*totals.spin.total),
            **dict(zip(self.parameters.drifts, drifts, strict=False)),
            **self.parameters.measures.of(self._start, self.parameters.G, totals, self.motion),
        }

    def arithmetic(self, tier: str, index: int) -> Arithmetic:
        scene = self.parameters
        forces = "come from a Barnes-Hut tree" if self._forces.uses_tree(tier) else "are summed directly"
        rules = "Its steps are the exact tier's, since fast math would cancel their compensated sums."
        same = tier != "exact" and scene.method.always_exact
        method = f"The forces {forces}." + " Time is kept in float64." * (scene.real is np.float32)
        return Arithmetic(self.values.dtype.name, method, rules * same)

    def context(self, evidence: Evidence) -> dict[str, Any]:
        """The oracle's direct sums need every position. All else is sampled or summed on the device."""
        scene = self.parameters
        ends_frame = not (self._steps or 0) % scene.substeps
        if (by_tree := self._forces.uses_tree(evidence.tier)) and evidence.tier not in self._rods:
            self._rods[evidence.tier] = tree.rod_test(TIERS[evidence.tier], self.values.dtype, scene.theta)
        return {
            "position": self.planes(state.POSITION),
            "velocity": self.planes(state.VELOCITY) if scene.judgement() == "orbits" else None,
            "earlier_position": self.planes(state.EARLIER_POSITION),
            "earlier_velocity": sample(self.values, evidence.cells, state.EARLIER_VELOCITY * scene.bodies),
            "time": self.time,
            "by_tree": by_tree,
            "rod": self._rods.get(evidence.tier),
            **self._stepper.context(),
            "own_energy": self._own_energy,
            "blur": self._blur,
            "totals": self._totals(),
            "first_energy": self._first_energy if ends_frame else None,  # a frame's end has the potential
        }

    def snapshot(self) -> Snapshot:
        planes = self.planes(0, state.PLANES)
        kept = {"state": planes, "first_energy": np.array(self._first_energy), "trail": np.array(self._trail())}
        return kept | self._stepper.snapshot()

    def restore(self, index: int, snapshot: Snapshot) -> bool:
        if not self._stepper.restore(snapshot):
            return False
        self.values.write(snapshot["state"])
        self._forces.watch.reset()
        self._history |= {index - age: positions for age, positions in enumerate(snapshot.get("trail", ()))}
        self._first_energy, self._under_way = float(snapshot["first_energy"]), None
        self._shown = index
        self._steps = index * self.parameters.substeps
        return True

    def imitate(self, backend: str) -> None:
        self._forces.backend = backend if backend in ("cpu", "cuda") else self._forces.backend

    def leeway(self, channel: str) -> Numbers:
        """The rounding of each step, and what a slightly other pull adds up to in a frame."""
        scene, span = self.parameters, self.parameters.dt * self.parameters.substeps
        own, pull = (
            np.linalg.norm(self.planes(at).astype(float), axis=0) for at in (PLANE_OF[channel], state.ACCELERATION)
        )
        # A rounding can move a body to another node, which changes a tree's error.
        share = scene.truncation / 10 * self._forces.uses_tree(self.tier.name) + 1e3 * np.finfo(scene.real).eps
        rounding = 8 * (np.finfo(np.float32).eps + np.finfo(scene.real).eps * math.sqrt(scene.substeps))
        reach = {"position": span**2, "velocity": span, "acceleration": 1}[channel]
        return np.asarray(rounding * (own + own.mean()) + share * (pull + pull.mean()) * reach + 1e-37)

    def jostle(self, real: type[np.floating] | None) -> None:
        motion = np.stack(self.motion()).astype(float)
        sizes = np.linalg.norm(motion, axis=1, keepdims=True) * math.sqrt(self.parameters.substeps)
        noise = np.random.default_rng(self._steps).normal(size=motion.shape)
        self.values.write(
            motion + noise * sizes * np.finfo(real or self.parameters.real).eps, state.POSITION * self.parameters.bodies
        )
        self._stepper.take_up(self._steps or 0)

    def steer(self, channel: str, values: Numbers) -> None:
        """A stored frame holds half of the state. The other half is set to what would have led there."""
        (position, velocity), span = self.motion(), self.time - self._steered_at
        if channel == "acceleration" or not span:
            return
        miss = values - self.planes(PLANE_OF[channel])
        shift, kick = (miss, miss / span) if channel == "position" else (miss * span / 2, miss)
        self.values.write(np.stack([position + shift, velocity + kick]), state.POSITION * self.parameters.bodies)
        kicked, moving = (np.linalg.norm(part, axis=0) @ self._start.mass.astype(float) for part in (kick, velocity))
        self._steered_at, self._blur = self.time, max(float(kicked / (moving + 1e-300)), self._blur / 2)
        self._stepper.take_up(self._steps or 0)
        for _ in self._forces(self.tier, self.time, potential=True):
            pass

    def replay(self, index: int, channel: str, values: Numbers) -> None:
        self.values_of(channel).write(values)
        self._steps = self._under_way = None
        if channel == "position":
            self._remember(index)

    def _colour(self, channel: str) -> str:
        """A stored frame of another channel has no speeds."""
        stored = self._steps is None and channel != "velocity"
        return "galaxy" if stored and self.parameters.colour == "speed" else self.parameters.colour

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        trail = self._trail() if channel == "position" else []
        self._painter.paint(self.parameters, channel, self._colour(channel), trail, canvas, width, height)

    def scale_like(self, other: Any) -> None:
        self._painter.leader = other._painter

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        return self._painter.marks(self.parameters, channel, self._colour(channel), aspect)

    def paints_deep(self, channel: str) -> bool:
        return True

    def projection(self, channel: str, aspect: float) -> Projection:
        return self._painter.projection(self.parameters, channel, aspect)
