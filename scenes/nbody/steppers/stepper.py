"""What the simulation asks of an integrator."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.device import on_cuda
from simloupe.kernels.pacing import Pace
from simloupe.kernels.tiers import Tier
from simloupe.scenes.nbody.forces import Forces
from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import Numbers


class Stepper(ABC):
    """Moves the bodies of a state. Between calls, the accelerations are those of the positions."""

    first_pairs = (2e6, 2e4)  # in its first launch of many steps, on the CPU and on CUDA

    def __init__(self, scene: NbodyParameters, values: DeviceArray, forces: Forces) -> None:
        self.scene, self.values, self.forces = scene, values, forces
        self.pace = Pace(self.first_pairs[on_cuda()])

    def start(self, tier: Tier) -> Iterator[None]:
        """Begins a run from the state's positions, velocities and masses."""
        self.take_up(0)
        return self.forces(tier, 0.0, potential=True)

    @abstractmethod
    def take_up(self, step: int) -> None:
        """Goes on from positions and velocities that were written into the state."""

    @abstractmethod
    def advance(self, tier: Tier, step: int, count: int) -> Iterator[None]:
        """Goes on from `step` by `count` times dt, within one frame. The bytes must not depend on where it yields.

        It leaves the state before its last step in the earlier planes, and at a frame's end fills the potential.
        """

    @abstractmethod
    def context(self) -> dict[str, Any]:
        """What its check needs besides the state. `worst_steps` is the estimate of a run that is judged by steps."""

    @abstractmethod
    def snapshot(self) -> dict[str, Numbers]:
        """All that it needs besides the state, to go on bit for bit."""

    @abstractmethod
    def restore(self, snapshot: Mapping[str, Numbers]) -> bool:
        """False if the run must be made again."""

    def speeds(self) -> Numbers:
        """The velocity of the centre of mass, and a small speed that stands in for a body at rest."""
        start = self.scene.start()
        return np.append(
            start.drift * (not self.scene.outside),
            math.sqrt(self.scene.G * start.mass.sum(dtype=float) / start.extent) / 10,
        )
