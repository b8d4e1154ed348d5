"""The force pass over a whole state, by either solver, and the watch that stops a run which has blown up."""

import math
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import direct, state, tree
from simloupe.kernels.nbody.integrators import steps
from simloupe.kernels.nbody.outside import Outside, outside_pulls
from simloupe.kernels.pacing import Slicer
from simloupe.kernels.tiers import Tier
from simloupe.scenes.errors import RunError
from simloupe.scenes.nbody.mechanics.potential import Potential
from simloupe.scenes.nbody.parameters import NbodyParameters


def kernel_potential(potential: Potential | None) -> Outside | None:
    return Outside(potential.gravity, potential.value, potential.pull, potential.jerk) if potential else None


class Forces:
    def __init__(self, scene: NbodyParameters, values: DeviceArray) -> None:
        self._scene, self._values = scene, values
        self.backend = device.current().backend  # whose choice of solver is followed
        self.watch = steps.FiniteWatch()
        self.outside = kernel_potential(scene.outside)
        float64, threads = scene.real is np.float64, tree.GROUP if device.on_cuda() else 1
        self._by_body, self._by_group = Slicer(float64=float64), Slicer(threads, float64)

    @cached_property
    def direct(self) -> direct.ForcePass:
        return direct.ForcePass(self._values, self._scene.softening_squared, self._scene.start().sources)

    @cached_property
    def _tree(self) -> tree.TreePass:
        return tree.TreePass(self._values, self._scene.softening_squared, self._scene.theta)

    def uses_tree(self, tier: str) -> bool:
        return self._scene.uses_tree(tier, self.backend)

    def __call__(self, tier: Tier, time: float, potential: bool) -> Iterator[None]:
        """Fills the accelerations, and on request the potential, from the positions at that time."""
        bodies = self._scene.bodies
        if self.uses_tree(tier.name):
            self.stop_if_broken()  # an infinite node would be opened by every body
            self._tree.build()
            terms = min(tree.TERMS_FOR_A_BODY / max(self._scene.theta, 1e-3) ** 3, bodies)
            yield from self._by_group.run(partial(self._tree.walk, tier), self._tree.groups, tree.GROUP * terms)
        else:
            yield from self._by_body.run(partial(self.direct, tier, potential=potential), bodies, self.direct.terms)
        if self.outside:
            tier.launch(outside_pulls, self.outside, self._values, bodies, time)

    def stop_if_broken(self) -> None:
        if (fault := self.watch.first_fault()) is None:
            return
        scene, (step, cell) = self._scene, fault
        plane, body = divmod(cell, scene.bodies)
        if plane < state.VELOCITY:
            what, cause, fixes = "position", "a step threw it too far", ["a smaller dt"]
        elif plane == state.POTENTIAL:
            what, cause, fixes = "potential", "a distance or a mass is too large", ["a smaller dt", "other units"]
        else:
            what, cause, fixes = "acceleration", "a body is too near, too far or too heavy", ["more softening"]
            cause += ", or `potential` has no value there" * bool(self.outside)
            fixes += ["a smaller dt"] if step else ["other units"]
        fixes += ["precision = f64"] * (scene.real is np.float32)
        frame = math.ceil(step / scene.substeps)
        raise RunError(
            f"The run stopped at step {step:,} (time {step * scene.dt:.6g}, frame {frame:,}): "
            f"the {what} of body {body} is not finite, because {cause}. Try {', or '.join(fixes)}."
        )
