"""Fixed steps of kicks and drifts: a launch for each part of a step, or for a small system, many steps in one."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody.integrators import small, steps
from simloupe.kernels.nbody.integrators.step_errors import StepErrors
from simloupe.kernels.tiers import Tier
from simloupe.scenes.nbody.steppers.stepper import Stepper
from simloupe.scenes.oracle import Numbers


class KickDrift(Stepper):
    @cached_property
    def _errors(self) -> StepErrors | None:
        scene = self.scene
        if scene.judgement() != "steps":
            return None
        return StepErrors(self.values, scene.dt, scene.method.order, self.speeds())

    @cached_property
    def _small(self) -> small.SmallSystem:
        lengths = self.scene.dt * np.array(self.scene.method.stages)
        return small.SmallSystem(self.values, self.forces.direct, DeviceArray.of(lengths), self.forces.watch)

    def _is_small(self, tier: Tier) -> bool:
        return not self.forces.uses_tree(tier.name) and small.suits(self.forces.direct)

    def start(self, tier: Tier) -> Iterator[None]:
        yield from super().start(tier)
        if self._errors:
            self._errors.begin()

    def take_up(self, step: int) -> None:
        """The state is all that there is."""

    def advance(self, tier: Tier, step: int, count: int) -> Iterator[None]:
        if self._is_small(tier):
            take = partial(self._small, tier, dt=self.scene.dt, outside=self.forces.outside, errors=self._errors)
            done = 0
            while done < count:
                some = min(self.pace.repeats(1, self._small.work_in_a_step), count - done)
                self.pace.timed(some * self._small.work_in_a_step, partial(take, step + done, some), some == count)
                done += some
                yield
        else:
            for one in range(step + 1, step + count + 1):
                yield from self._step(tier, one)

    def _step(self, tier: Tier, step: int) -> Iterator[None]:
        scene, system, reached = self.scene, (self.values, self.scene.bodies), (step - 1) * self.scene.dt
        for stage, (first_kick, drift, last_kick) in enumerate(scene.method.stages, 1):
            lengths, reached = (scene.dt * first_kick, scene.dt * drift), reached + scene.dt * drift
            tier.launch(steps.kick_drift, *system, *lengths, step, self.forces.watch.fault)
            ends_frame = stage == len(scene.method.stages) and step % scene.substeps == 0
            yield from self.forces(tier, reached, potential=ends_frame)
            if last_kick:
                tier.launch(steps.kick, *system, scene.dt * last_kick)
        if self._errors:
            self._errors.add(step)

    def context(self) -> dict[str, Any]:
        return {"worst_steps": self._errors and self._errors.worst()}

    def snapshot(self) -> dict[str, Numbers]:
        return {"step_errors": self._errors.record.read()} if self._errors else {}

    def restore(self, snapshot: Mapping[str, Numbers]) -> bool:
        if self._errors:
            if "step_errors" not in snapshot:  # format 1 kept none
                return False
            self._errors.record.write(snapshot["step_errors"])
        return True
