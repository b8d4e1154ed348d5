"""Hermite's block steps."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import state
from simloupe.kernels.nbody.integrators import hermite
from simloupe.kernels.tiers import Tier
from simloupe.scenes.errors import RunError
from simloupe.scenes.nbody.steppers.packed import Packed
from simloupe.scenes.oracle import Numbers

_TOUCHING = 1e-6  # of the system's size


class Hermite(Packed):
    first_pairs = (2e6, 1e6)

    @cached_property
    def _padded(self) -> int:
        return -(-self.scene.bodies // hermite.LANES) * hermite.LANES

    @cached_property
    def kept(self) -> dict[str, DeviceArray]:
        sizes = {"memory": hermite.PLANES * self._padded, "progress": hermite.EARLIEST + hermite.TEAM}
        return {name: DeviceArray(size, np.float64) for name, size in sizes.items()}

    @cached_property
    def _scratch(self) -> tuple[DeviceArray, DeviceArray]:
        bodies = self.scene.bodies
        return DeviceArray(hermite.SUMS * hermite.LANES * bodies, np.float64), DeviceArray(bodies + 1, np.int32)

    def _own_planes(self, first: int, count: int) -> Numbers:
        """In the scene's order."""
        planes = self.kept["memory"].read(count * self._padded, first * self._padded).reshape(count, -1)
        return planes[:, self.order.argsort()]

    def take_up(self, step: int) -> None:
        bodies, planes = self.scene.bodies, np.zeros((hermite.PLANES, self._padded))
        planes[:6, :bodies] = self.planes(state.POSITION, 6)[:, self.order]
        planes[hermite.MASS, :bodies] = self.planes(state.MASS, 1)[0, self.order]
        planes[hermite.DUE, bodies:] = 2  # padding never falls due
        self.kept["memory"].write(planes)
        self.kept["progress"].write(np.array([step, 0, 0] + [0] * (step == 0)))

    def move(self, tier: Tier, step: int, end: int) -> Iterator[None]:
        memory, progress = self.kept.values()
        while step < end:
            arrays = memory, *self._scratch, progress, *self.shared
            take = partial(tier.launch, hermite.hermite_steps, self.forces.outside, *arrays, self.stretch(step, end))
            self.pace.spend(take, lambda: bool(progress.read(1, hermite.DONE)[0] < end))
            done, stuck, when = progress.read(hermite.TAKEN)
            if stuck:
                raise self._stuck(int(self.order[int(stuck) - 1]), when * self.scene.dt)
            step = int(done)
            yield

    def _stuck(self, body: int, time: float) -> RunError:
        position, start = self.planes(state.POSITION, 3), self.scene.start()
        distances = np.linalg.norm(position - position[:, [body]], axis=0)
        distances[start.mass + start.mass[body] == 0] = distances[body] = np.inf
        if self.forces.outside and distances.min() > _TOUCHING * start.extent:
            return self.singularity(body, time)
        return self.collision(np.array([body, distances.argmin()]), time)

    def context(self) -> dict[str, Any]:
        rates = self._own_planes(hermite.EARLIER + hermite.PULL, 7)
        steps = int(self.kept["progress"].read(1, hermite.TAKEN)[0])
        return super().context() | {"earlier_rates": rates[:6], "last_step": rates[6] * self.scene.dt, "steps": steps}
