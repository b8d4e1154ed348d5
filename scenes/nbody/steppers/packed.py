"""What the integrators share that keep the bodies in memory of their own, and take many steps in a launch."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import state
from simloupe.kernels.nbody.integrators import system
from simloupe.kernels.nbody.integrators.step_errors import StepErrors
from simloupe.kernels.tiers import Tier
from simloupe.scenes.errors import RunError
from simloupe.scenes.nbody.mechanics.naming import label_of
from simloupe.scenes.nbody.steppers.stepper import Stepper
from simloupe.scenes.oracle import Numbers


class Packed(Stepper):
    @cached_property
    def order(self) -> Numbers:
        """The bodies as the memory has them."""
        start = self.scene.start()
        return np.concatenate([start.sources, np.delete(np.arange(self.scene.bodies), start.sources)])

    @cached_property
    def _order(self) -> DeviceArray:
        return DeviceArray.of(self.order.astype(np.int32))

    @cached_property
    def errors(self) -> StepErrors:
        return StepErrors(self.values, self.scene.dt, self.scene.method.order, self.speeds())

    @property
    def shared(self) -> tuple[DeviceArray, ...]:
        """Arguments of every such kernel."""
        return self._order, self.values, self.errors.record, self.errors.speeds

    @property
    @abstractmethod
    def kept(self) -> dict[str, DeviceArray]:
        """What a snapshot must hold."""

    @abstractmethod
    def move(self, tier: Tier, step: int, end: int) -> Iterator[None]:
        """Leaves the positions and velocities at `end` in the state, and those before the last step."""

    def start(self, tier: Tier) -> Iterator[None]:
        self.errors.clear()
        return super().start(tier)

    def advance(self, tier: Tier, step: int, count: int) -> Iterator[None]:
        yield from self.move(tier, step, step + count)
        yield from self.forces(tier, (step + count) * self.scene.dt, potential=True)

    def stretch(self, first: int, end: int) -> dict[str, float]:
        scene = self.scene
        sizes = {"bodies": scene.bodies, "sources": len(scene.start().sources), "work": self.pace.allowed}
        return sizes | {
            "softening2": scene.softening_squared,
            "dt": scene.dt,
            "eta": scene.eta,
            "first": first,
            "end": end,
        }

    def planes(self, first: int, count: int) -> Numbers:
        """Of the state, in the scene's order."""
        return self.values.read(count * self.scene.bodies, first * self.scene.bodies).reshape(count, -1)

    def system_rows(self, bodies: Numbers, width: int) -> Numbers:
        """The memory of a `System` that holds these bodies of the state, and nothing else yet."""
        rows = np.zeros((len(bodies) + 1, width))
        rows[:-1, system.POSITION : system.POSITION + 6] = self.planes(state.POSITION, 6).T[bodies]
        rows[:-1, system.MASS] = self.planes(state.MASS, 1)[0, bodies]
        return rows

    def collision(self, pair: Numbers, time: float) -> RunError:
        start = self.scene.start()
        first, second = (label_of(int(body), start) for body in sorted(pair))
        return RunError(
            f"The run stopped at time {time:.9g}: {first} and {second} collide, and no step is short enough to follow "
            f"them. End the run before that, or give them a size, as with --set softening={start.extent / 1000:.1g}."
        )

    def singularity(self, body: int, time: float) -> RunError:
        return RunError(
            f"The run stopped at time {time:.9g}: the pull on {label_of(body, self.scene.start())} changes too quickly "
            "for any step. End the run before that, or smooth the potential there."
        )

    def context(self) -> dict[str, Any]:
        worst = self.errors.worst(in_one_step=self.scene.judgement() == "bulk")
        return {"worst_steps": worst, "earlier_motion": self.planes(state.EARLIER_POSITION, 6)}

    def snapshot(self) -> dict[str, Numbers]:
        return {name: array.read() for name, array in (self.kept | {"step_errors": self.errors.record}).items()}

    def restore(self, snapshot: Mapping[str, Numbers]) -> bool:
        for name, array in (self.kept | {"step_errors": self.errors.record}).items():
            array.write(snapshot[name])
        return True
