"""Many Gauss-Radau steps of a scene's bodies in one launch."""

import taichi as ti

from simloupe.kernels.annotations import Array, Static
from simloupe.kernels.launch import unsimplified
from simloupe.kernels.nbody import state as planes
from simloupe.kernels.nbody.radau import COLLIDED, FINISHED, LAST, LEFT, Radau
from simloupe.kernels.nbody.state import Stretch
from simloupe.kernels.nbody.step_errors import note_errors, speed_through
from simloupe.kernels.nbody.system import MASS, VELOCITY

# More of the system's slots: the spans of dt that are finished, how the last step ended, and the most that Σ G·m·|v|
# has been, of which the momentum's rounding is a share.
DONE, STATUS, PEAK = 8, 9, 10
_PASSES_IN_A_STEP = 25


@unsimplified
@ti.kernel
def radau_steps(
    outside: Static, memory: Array, order: Array, state: Array, record: Array, speeds: Array, run: Stretch
) -> None:
    ti.loop_config(block_dim=1)
    for _ in range(1):
        bodies = run.bodies
        system = Radau(memory, 0, 1, bodies, run.sources, run.softening2, outside)
        done, work, status = system.number(bodies, DONE), run.work, FINISHED
        while done < run.end and work > 0 and status != COLLIDED:
            if system.number(bodies, LEFT) == 0:
                system.put_number(bodies, LEFT, run.dt)
            for body in range(bodies):
                system.publish(body, state, planes.EARLIER_POSITION * bodies + order[body], bodies)
            status = system.advance((done + 1) * run.dt, run.dt, run.eta, 1)
            step, when = system.number(bodies, LAST), done + 1 - system.number(bodies, LEFT) / run.dt
            momenta = ti.f64(0.0)
            for body in range(run.sources):
                momenta += system.number(body, MASS) * system.get(body, VELOCITY).norm()
            system.put_number(bodies, PEAK, ti.max(system.number(bodies, PEAK), momenta))
            for body in range(bodies):
                error = system.missed(body) * step / speed_through(speeds, system.get(body, VELOCITY))
                note_errors(record, bodies, order[body], error, error, when)
            done, work = done + (status == FINISHED), work - _PASSES_IN_A_STEP * bodies * (run.sources + 8)
        for body in range(bodies):
            system.publish(body, state, planes.POSITION * bodies + order[body], bodies)
        system.put_number(bodies, DONE, done)
        system.put_number(bodies, STATUS, status)
