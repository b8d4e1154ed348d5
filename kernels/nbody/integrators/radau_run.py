"""Many Gauss-Radau steps of a scene's bodies in one launch, by one thread of the CPU or one block of a card."""

from collections.abc import Mapping
from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Array, Static
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.counting import tallying
from simloupe.kernels.device import on_cuda
from simloupe.kernels.launch import unsimplified
from simloupe.kernels.nbody import state as planes
from simloupe.kernels.nbody.integrators.radau import COLLIDED, FINISHED, LAST, LEFT, Radau
from simloupe.kernels.nbody.integrators.step_errors import note_errors, speed_through
from simloupe.kernels.nbody.integrators.system import MASS, VELOCITY
from simloupe.kernels.nbody.state import StepSlice

# More of the system's slots: the spans of dt that are finished, how the last step ended, and the most that Σ G·m·|v|
# has been, of which the momentum's rounding is a share.
DONE, STATUS, PEAK = 8, 9, 10
TEAM, _PASSES_IN_A_STEP = 128, 25


def _tally(memory: DeviceArray, run: Mapping[str, Any]) -> tuple[float, float]:
    """Each dt that it finished took at least one step, of at least eight passes over the pairs."""
    done = float(memory.read(1, run["bodies"] * Radau.width + DONE)[0]) - run["first"]
    return 20 * 8 * run["bodies"] * (run["sources"] - 1) / 2 * done, 96 * run["bodies"]


@tallying(_tally)
@unsimplified
@ti.kernel
def radau_steps(
    outside: Static, memory: Array, order: Array, state: Array, record: Array, speeds: Array, run: StepSlice
) -> None:
    team = ti.static(TEAM if on_cuda() else 1)
    ti.loop_config(block_dim=team)
    for member in range(team):
        bodies, own = run.bodies, run.bodies + member
        system = Radau(memory, 0, 1, bodies, run.sources, run.softening2, outside, team, member)
        for slot in range(ti.select(member > 0, PEAK + 1, 0)):
            system.put_number(own, slot, system.number(bodies, slot))
        system.wait()
        done, work, status = system.number(own, DONE), run.work, FINISHED
        while done < run.end and work > 0 and status != COLLIDED:
            if system.number(own, LEFT) == 0:
                system.put_number(own, LEFT, run.dt)
            for turn in range(system.turns()):
                body = system.body(turn)
                system.publish(body, state, planes.EARLIER_POSITION * bodies + order[body], bodies)
            status = system.advance((done + 1) * run.dt, run.dt, run.eta, 1)
            step, when = system.number(own, LAST), done + 1 - system.number(own, LEFT) / run.dt
            for turn in range(system.turns()):
                body = system.body(turn)
                error = system.missed(body) * step / speed_through(speeds, system.get(body, VELOCITY))
                note_errors(record, bodies, order[body], error, error, when)
            system.wait()
            momenta = ti.f64(0.0)
            for body in range(run.sources):
                momenta += system.number(body, MASS) * system.get(body, VELOCITY).norm()
            system.put_number(own, PEAK, ti.max(system.number(own, PEAK), momenta))
            done += status == FINISHED
            work -= _PASSES_IN_A_STEP * ((bodies + team - 1) // team) * (run.sources + 8)
        for turn in range(system.turns()):
            system.publish(system.body(turn), state, planes.POSITION * bodies + order[system.body(turn)], bodies)
        system.put_number(own, DONE, done)
        system.put_number(own, STATUS, status)
