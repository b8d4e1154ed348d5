"""Gauss-Radau steps, which all the bodies share."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody.integrators import radau, system
from simloupe.kernels.nbody.integrators.radau_run import DONE, PEAK, STATUS, TEAM, radau_steps
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.scenes.nbody.steppers.packed import Packed
from simloupe.scenes.oracle import Numbers


class GaussRadau(Packed):
    @cached_property
    def _memory(self) -> DeviceArray:
        return DeviceArray(radau.Radau.cells(self.scene.bodies, TEAM), np.float64)

    @property
    def kept(self) -> dict[str, DeviceArray]:
        return {"memory": self._memory}

    def _own_row(self) -> Numbers:
        return self._memory.read(radau.Radau.width, self.scene.bodies * radau.Radau.width)

    def take_up(self, step: int) -> None:
        rows = self.system_rows(self.order, radau.Radau.width)
        history = [radau.TAKEN, PEAK]
        rows[-1, DONE], rows[-1, history] = step, self._own_row()[history] if step else 0
        self._memory.write(rows)

    def move(self, tier: Tier, step: int, end: int) -> Iterator[None]:
        """Fast math would cancel the compensation, so both tiers take exact steps."""
        while step < end:
            arguments = self.forces.outside, self._memory, *self.shared, self.stretch(step, end)
            self.pace.spend(partial(EXACT.launch, radau_steps, *arguments), lambda: bool(self._own_row()[DONE] < end))
            own = self._own_row()
            step = int(own[DONE])
            if own[STATUS] == radau.COLLIDED:
                time = (step + 1) * self.scene.dt - own[radau.LEFT]
                rows, team = np.split(self._memory.read().reshape(-1, radau.Radau.width), [self.scene.bodies])
                if 0 < own[radau.OUTSIDE_ALLOWED] <= own[radau.ALLOWED]:
                    pulled = np.abs(rows[:, system.PULL : system.PULL + 3]).max(axis=1).argmax()
                    raise self.singularity(int(self.order[pulled]), time)
                pair = team[team[:, radau.RATE2].argmax(), radau.PAIR : radau.PAIR + 2]
                raise self.collision(self.order[pair.astype(int)], time)
            yield

    def context(self) -> dict[str, Any]:
        own = self._own_row()
        peak = float(own[PEAK]) / (self.scene.G or 1)
        return super().context() | {"last_step": float(own[radau.LAST]), "steps": int(own[radau.TAKEN]), "peak": peak}
