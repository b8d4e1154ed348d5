"""Many steps of kicks and drifts in one launch, for a system whose step takes less time than a launch does.

One thread takes every body on the CPU, and one block does on CUDA. The bytes are those of the separate kernels.
"""

from collections.abc import Mapping
from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Array, Double, Int, Static
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.device import on_cuda
from simloupe.kernels.lanes import load
from simloupe.kernels.launch import costing, unsimplified
from simloupe.kernels.nbody import direct
from simloupe.kernels.nbody.integrators import step_errors, steps
from simloupe.kernels.nbody.outside import Outside, add_pull
from simloupe.kernels.nbody.state import ForceSlice
from simloupe.kernels.threads import together
from simloupe.kernels.tiers import Tier

_BLOCK = 128
_MOST_PAIRS = 128 * 128


def _cost(lengths: DeviceArray, share: Mapping[str, int], count: int) -> tuple[float, float]:
    return 20 * share["bodies"] * share["terms"] * (lengths.size // 3) * count, 0


@costing(_cost)
@unsimplified
@ti.kernel
def many_steps(
    lanes: Static,
    order: Static,
    outside: Static,
    state: Array,
    sources: Array,
    lengths: Array,
    fault: Array,
    record: Array,
    speeds: Array,
    share: ForceSlice,
    dt: Double,
    first: Double,
    count: Int,
) -> None:
    """`lengths` holds each stage's kick, drift and kick. With an `order` of 0, no errors are estimated."""
    team = ti.static(_BLOCK if on_cuda() else 1)
    ti.loop_config(block_dim=team)
    for member in range(team):
        bodies = share.bodies
        for taken in range(count):
            step, time = first + taken + 1, (first + taken) * dt
            for stage in range(lengths.shape[0] // 3):
                first_kick, drift, last_kick = load(lengths, 3 * stage, 3)
                for turn in range((3 * bodies - member + team - 1) // team):
                    steps.kick_and_drift(state, bodies, member + turn * team, first_kick, drift, step, fault)
                together()
                for turn in range(((bodies + lanes - 1) // lanes - member + team - 1) // team):
                    direct.sum_pulls(lanes, direct.LISTED, state, sources, share, (member + turn * team) * lanes)
                together()
                if ti.static(outside):
                    time += drift
                    for turn in range((bodies - member + team - 1) // team):
                        add_pull(outside, state, bodies, member + turn * team, time)
                    together()
                if last_kick != 0:
                    for turn in range((3 * bodies - member + team - 1) // team):
                        steps.kick_only(state, bodies, member + turn * team, last_kick)
            if ti.static(order):
                together()
                for turn in range((bodies - member + team - 1) // team):
                    step_errors.add_error(order, state, record, speeds, bodies, member + turn * team, dt, step)
                together()


def suits(forces: direct.ForcePass) -> bool:
    return forces.bodies * forces.terms <= _MOST_PAIRS and forces.bodies <= 8 * _BLOCK


class SmallSystem:
    def __init__(
        self, state: DeviceArray, forces: direct.ForcePass, lengths: DeviceArray, watch: steps.FiniteWatch
    ) -> None:
        self._state, self._forces, self._lengths, self._watch = state, forces, lengths, watch
        targets = -(-forces.bodies // _BLOCK) if on_cuda() else forces.bodies + 4
        self.work_in_a_step = targets * (forces.terms + 8) * lengths.size / 3  # in pairs, for one thread

    def __call__(
        self,
        tier: Tier,
        first: int,
        count: int,
        dt: float,
        outside: Outside | None,
        errors: step_errors.StepErrors | None,
    ) -> None:
        state, forces = self._state, self._forces
        estimate: tuple[Any, ...] = (errors.record, errors.speeds) if errors else (state, state)
        order = errors.order if errors else 0
        arrays = state, forces.sources, self._lengths, self._watch.fault, *estimate
        lanes = 1 if on_cuda() else 32 // state.dtype.itemsize
        tier.launch(many_steps, lanes, order, outside, *arrays, forces.share(0, forces.bodies), dt, first, count)
