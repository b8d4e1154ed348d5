"""Bodies on the device."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import direct, state, steps, tree
from simloupe.kernels.nbody.step_errors import StepErrors
from simloupe.kernels.tiers import TIERS, Tier
from simloupe.scenes.core.protocols import Snapshot
from simloupe.scenes.core.simulation import DeviceSlice, Simulation, sample
from simloupe.scenes.errors import RunError
from simloupe.scenes.nbody.bodies import Conserved, Totals
from simloupe.scenes.nbody.integrators import INTEGRATORS
from simloupe.scenes.nbody.parameters import DRIFT, LONGEST_TRAIL, MOST_BODIES_WITH_TRAILS, NbodyParameters
from simloupe.scenes.nbody.view import PLANE_OF, StarPainter
from simloupe.scenes.oracle import Evidence, Numbers
from simloupe.scenes.viewing.marks import Mark
from simloupe.scenes.viewing.projection import Projection


class NbodySimulation(Simulation[NbodyParameters]):
    """Between stages, the accelerations are those of the positions."""

    def __init__(self, parameters: NbodyParameters, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._start = parameters.start()
        self.values = DeviceArray(state.PLANES * parameters.bodies, parameters.real)
        self.after_step: Callable[[int], None] | None = None
        self._watch, self._sums = steps.FiniteWatch(), steps.ConservedSums(self.values, self._start.mass)
        self._painter = StarPainter(self._start, parameters.G, self.values)
        self._step_stages = INTEGRATORS[parameters.integrator].stages
        self._stages: int | None = None  # how many have begun; None before the start is loaded
        self._forces_due = False  # the last stage has moved the bodies and no more
        self._first_energy = 0.0
        self._history: dict[int, Numbers] = {}  # the positions of a few bodies in recent frames
        self._shown = 0
        self._backend = device.current().backend  # whose choice of solver is followed
        self._rods: dict[str, tuple[Numbers, ...]] = {}  # the tree's test, in each tier
        self._steered_at, self._blur = 0.0, 0.0

    @cached_property
    def _step_errors(self) -> StepErrors | None:
        scene, start = self.parameters, self._start
        if scene.judgement() != "steps":
            return None
        slow = math.sqrt(scene.G * start.mass.sum(dtype=float) / start.extent) / 10
        return StepErrors(self.values, scene.dt, INTEGRATORS[scene.integrator].order, np.append(start.drift, slow))

    @cached_property
    def _direct(self) -> direct.ForcePass:
        return direct.ForcePass(self.values, self.parameters.softening_squared)

    @cached_property
    def _tree(self) -> tree.TreePass:
        return tree.TreePass(self.values, self.parameters.softening_squared, self.parameters.theta)

    @property
    def _steps(self) -> int:
        return math.ceil((self._stages or 0) / len(self._step_stages))

    @property
    def time(self) -> float:
        return self._steps * self.parameters.dt

    def values_of(self, channel: str) -> DeviceSlice:
        return DeviceSlice(self.values, PLANE_OF[channel] * self.parameters.bodies, self.parameters.cells)

    def checked_channels(self) -> tuple[str, ...]:
        return "acceleration", "position", "velocity"

    def _uses_tree(self, tier: str) -> bool:
        return self.parameters.uses_tree(tier, self._backend)

    def compute(self, index: int) -> Iterator[None]:
        in_a_frame = self.parameters.substeps * len(self._step_stages)
        if self._stages is None or self._stages > index * in_a_frame:
            self._load_start()
        while self._stages != index * in_a_frame or self._forces_due:
            yield from self._stage(in_a_frame)
            assert self._stages is not None
            frame, beyond = divmod(self._stages, in_a_frame)
            if not beyond:
                self._remember(frame)
            if self.after_step and self._stages != index * in_a_frame and self._stages % len(self._step_stages) == 0:
                self.after_step(frame + bool(beyond))

    def _load_start(self) -> None:
        scene, start = self.parameters, self._start
        self.values.write(start.position, state.POSITION * scene.bodies)
        self.values.write(start.velocity, state.VELOCITY * scene.bodies)
        with np.errstate(over="ignore"):  # the watch will report it
            self.values.write(scene.real(scene.G) * start.mass, state.MASS * scene.bodies)
        self._watch.reset()
        self._stages, self._forces_due = 0, True

    def _stage(self, in_a_frame: int) -> Iterator[None]:
        """Finishes the stage that is under way, or takes the next."""
        assert self._stages is not None
        scene, system = self.parameters, (self.values, self.parameters.bodies)
        self._stages += not self._forces_due
        first_kick, drift, last_kick = self._step_stages[(self._stages - 1) % len(self._step_stages)]
        if not self._forces_due:
            lengths = scene.dt * first_kick, scene.dt * drift
            self.tier.launch(steps.kick_drift, *system, *lengths, self._steps, self._watch.fault)
            self._forces_due = True
        ends_frame = self._stages % in_a_frame == 0
        yield from self._forces(potential=ends_frame)
        if ends_frame:
            self._watch.look_at_forces(self.values, scene.bodies, self._steps)
            self._stop_if_broken()
        if last_kick and self._stages:
            self.tier.launch(steps.kick, *system, scene.dt * last_kick)
        self._forces_due = False
        if self._stages == 0:
            self._first_energy = self._totals().energy
        if self._step_errors and self._stages % len(self._step_stages) == 0:
            self._step_errors.add(self._steps) if self._stages else self._step_errors.begin()

    def _forces(self, potential: bool) -> Iterator[None]:
        bodies, slices = self.parameters.bodies, device.current().slices
        if self._uses_tree(self.tier.name):
            self._stop_if_broken()  # an infinite node would be opened by every body
            self._tree.build()
            terms = min(tree.TERMS_FOR_A_BODY / max(self.parameters.theta, 1e-3) ** 3, bodies)
            for first, end in slices(self._tree.groups, tree.GROUP * terms):
                self._tree.walk(self.tier, first, end)
                yield
        else:
            for first, end in slices(bodies, bodies):
                self._direct(self.tier, first, end, potential)
                yield

    def _stop_if_broken(self) -> None:
        if (fault := self._watch.first_fault()) is None:
            return
        scene, (step, cell) = self.parameters, fault
        plane, body = divmod(cell, scene.bodies)
        if plane < state.VELOCITY:
            what, cause, fixes = "position", "a step threw it too far", ["a smaller dt"]
        elif plane == state.POTENTIAL:
            what, cause, fixes = "potential", "a distance or a mass is too large", ["a smaller dt", "other units"]
        else:
            what, cause, fixes = "acceleration", "a body is too near, too far or too heavy", ["more softening"]
            fixes += ["a smaller dt"] if step else ["other units"]
        fixes += ["precision = f64"] * (scene.precision == "f32")
        frame = math.ceil(step / scene.substeps)
        raise RunError(
            f"The run stopped at step {step:,} (time {step * scene.dt:.6g}, frame {frame:,}): "
            f"the {what} of body {body} is not finite, because {cause}. Try {', or '.join(fixes)}."
        )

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
        return Totals(*energies, Conserved(sums[2:5], float(sums[5])), Conserved(sums[6:9], float(sums[9])))

    def diagnostics(self, index: int) -> dict[str, float]:
        totals = self._totals()
        energy = abs(totals.energy - self._first_energy) / totals.energy_scale(self._first_energy, self._start)
        drifts = (energy, *totals.momentum_drifts(self._start)) if self._stages else (0.0, 0.0, 0.0)
        return {
            "time": self.time,
            "energy": totals.energy,
            "momentum": math.hypot(*totals.momentum.total),
            "angular_momentum": math.hypot(*totals.spin.total),
            **dict(zip(DRIFT.series, drifts, strict=True)),
        }

    def context(self, evidence: Evidence) -> dict[str, Any]:
        """The oracle's direct sums need every position. All else is sampled or summed on the device."""
        scene = self.parameters
        ends_frame = not (self._stages or 0) % (scene.substeps * len(self._step_stages))
        if (by_tree := self._uses_tree(evidence.tier)) and evidence.tier not in self._rods:
            self._rods[evidence.tier] = tree.rod_test(TIERS[evidence.tier], self.values.dtype, scene.theta)
        return {
            "position": self.planes(state.POSITION),
            "velocity": self.planes(state.VELOCITY) if scene.judgement() == "orbits" else None,
            "earlier_position": self.planes(state.EARLIER_POSITION),
            "earlier_velocity": sample(self.values, evidence.cells, state.EARLIER_VELOCITY * scene.bodies),
            "by_tree": by_tree,
            "rod": self._rods.get(evidence.tier),
            "worst_steps": self._step_errors and self._step_errors.worst(),
            "own_energy": self._own_energy,
            "blur": self._blur,
            "totals": self._totals(),
            "first_energy": self._first_energy if ends_frame else None,  # a frame's end has the potential
        }

    def snapshot(self) -> Snapshot:
        planes = self.planes(0, state.PLANES)
        kept = {"state": planes, "first_energy": np.array(self._first_energy), "trail": np.array(self._trail())}
        return kept | ({"step_errors": self._step_errors.record.read()} if self._step_errors else {})

    def restore(self, index: int, snapshot: Snapshot) -> bool:
        if self._step_errors:
            if "step_errors" not in snapshot:  # format 1 kept none, so the run must be made again
                return False
            self._step_errors.record.write(snapshot["step_errors"])
        self.values.write(snapshot["state"])
        self._watch.reset()
        self._history |= {index - age: positions for age, positions in enumerate(snapshot.get("trail", ()))}
        self._first_energy, self._forces_due = float(snapshot["first_energy"]), False
        self._shown = index
        self._stages = index * self.parameters.substeps * len(self._step_stages)
        return True

    def imitate(self, backend: str) -> None:
        self._backend = backend if backend in ("cpu", "cuda") else self._backend

    def leeway(self, channel: str) -> Numbers:
        """The rounding of each step, and what a slightly other pull adds up to in a frame."""
        scene, span = self.parameters, self.parameters.dt * self.parameters.substeps
        own, pull = (
            np.linalg.norm(self.planes(at).astype(float), axis=0) for at in (PLANE_OF[channel], state.ACCELERATION)
        )
        # A rounding can move a body to another node, which changes a tree's error.
        share = scene.truncation / 10 * self._uses_tree(self.tier.name) + 1e3 * np.finfo(scene.real).eps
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
        for _ in self._forces(potential=True):
            pass

    def replay(self, index: int, channel: str, values: Numbers) -> None:
        self.values_of(channel).write(values)
        self._stages = None
        if channel == "position":
            self._remember(index)

    def _colour(self, channel: str) -> str:
        """A stored frame of another channel has no speeds."""
        stored = self._stages is None and channel != "velocity"
        return "galaxy" if stored and self.parameters.colour == "speed" else self.parameters.colour

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        trail = self._trail() if channel == "position" else []
        self._painter.paint(self.parameters, channel, self._colour(channel), trail, canvas, width, height)

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        return self._painter.marks(self.parameters, channel, self._colour(channel), aspect)

    def projection(self, channel: str, aspect: float) -> Projection:
        return self._painter.projection(self.parameters, channel, aspect)
