"""Many Wisdom-Holman steps in one launch: first of the massive bodies, and then of the test particles.

The massive bodies leave a track, with a row for each step. Test particles follow it in lanes and threads of their own.
Each drifts about the centre of mass of the bodies inside its orbit, so the lanes of a group share their outermost one.
"""

import math
from collections.abc import Mapping

import taichi as ti

from simloupe.kernels.annotations import Array, Double, Int, Static, Value
from simloupe.kernels.lanes import filled, load, store
from simloupe.kernels.launch import costing, unsimplified
from simloupe.kernels.nbody.integrators.kepler import drift_factors
from simloupe.kernels.nbody.integrators.step_errors import note_errors
from simloupe.kernels.nbody.integrators.system import MASS, POSITION
from simloupe.kernels.nbody.integrators.wisdom_holman import (
    CENTRE,
    CENTRE_RATE,
    INNER_MASS,
    JACOBI_POSITION,
    JACOBI_VELOCITY,
    KICK,
    WisdomHolman,
)
from simloupe.kernels.nbody.state import StepSlice

TRACKED = 9  # numbers for a body in a row: its position, and the centre of mass up to it with that centre's rate
GROUP = 8  # test particles lie in groups, and each of a group's numbers is a run of this many
GROUP_PLANES = 9  # Jacobi position and velocity, and the last kick
_OF_THE_CHANGE = 0.25  # the energy is off by about 1/12 of (Δkick/kick)², and that moves a phase three times as far


@ti.func
def _missed(change2: Value, size2: Value, over_central: Value, dt: Value, speed: Value) -> Value:
    """A step's error, from the squares of its kick and of the change in that, and 1 over the Kepler orbit's pull.

    The corrector leaves terms of a higher order in the change, or in the kick's share of the pull.
    """
    size, coarseness = ti.sqrt(size2), change2 / size2
    left = coarseness * ti.min(coarseness + size * over_central, 1)
    return ti.select(size2 > 0, left * size * (dt * _OF_THE_CHANGE) / speed, 0.0)


@ti.func
def _lay(system: Static, track: Static, row: Value) -> None:
    for body in range(system.bodies):
        for part, slot in ti.static(enumerate((POSITION, CENTRE, CENTRE_RATE))):
            store(track, (row * system.bodies + body) * TRACKED + 3 * part, system.get(body, slot))


@costing(lambda run: (20 * math.comb(run["sources"], 2) * round(run["end"] - run["first"]), 96 * run["sources"]))
@unsimplified
@ti.kernel
def planet_steps(
    outside: Static,
    memory: Array,
    order: Array,
    state: Array,
    record: Array,
    speeds: Array,
    track: Array,
    run: StepSlice,
    owed: Double,
    plane: Int,
    beginning: Int,
) -> None:
    """It ends by showing the bodies in the state, from `plane` on."""
    ti.loop_config(block_dim=1)
    for _ in range(ti.min(run.sources, 1)):  # if LLVM knew the thread's number, it would fuse the exact tier's products
        system = WisdomHolman(memory, 0, 1, run.sources, run.sources, run.softening2, outside)
        count, unpaid, tracked = int(run.end - run.first + 0.5), owed, run.bodies > run.sources
        if beginning:
            system.begin()
        for taken in range(count):
            system.step((run.first + taken) * run.dt, run.dt, unpaid)
            if tracked:
                _lay(system, track, taken)
            for body in range(1, run.sources):
                kick, last = system.get(body, KICK), load(record, order[body], 3, run.bodies)
                store(record, order[body], kick, run.bodies)
                speed = system.get(body, JACOBI_VELOCITY).norm() + speeds[3]
                over_central = system.get(body, JACOBI_POSITION).norm_sqr() / system.number(body, INNER_MASS)
                size2 = ti.max(kick.norm_sqr(), last.norm_sqr())
                error = _missed((kick - last).norm_sqr(), size2, over_central, run.dt, speed)
                if unpaid != 0:
                    note_errors(record, run.bodies, order[body], error, error, run.first + taken + 0.5)
            unpaid = run.dt / 2
        system.synchronise(unpaid)
        _lay(system, track, count * tracked)
        for body in range(run.sources):
            system.publish(body, state, plane * run.bodies + order[body], run.bodies)


@ti.func
def _dot(a: Static, b: Static) -> Value:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@ti.func
def _drift(x: Static, v: Static, gm: Value, duration: Value) -> None:
    f, g, f_rate, g_rate = drift_factors(_dot(x, x), _dot(x, v), _dot(v, v), gm, duration)
    for axis in ti.static(range(3)):
        place, rate = x[axis], v[axis]
        x[axis] = place + (f * place + g * rate)
        v[axis] = rate + (f_rate * place + g_rate * rate)


def _belt_cost(run: Mapping[str, float]) -> tuple[float, float]:
    """The kicks. Kepler's equation takes as many turns as it needs, and nothing records them."""
    tests = run["bodies"] - run["sources"]
    return 20 * tests * run["sources"] * round(run["end"] - run["first"]), 72 * tests


@costing(_belt_cost)
@unsimplified
@ti.kernel
def belt_steps(
    lanes: Static,
    outside: Static,
    belt: Array,
    members: Array,
    planets: Array,
    state: Array,
    record: Array,
    speeds: Array,
    track: Array,
    run: StepSlice,
    owed: Double,
    plane: Int,
) -> None:
    """`members` has two numbers for each lane: its body, and the outermost massive body inside it.

    With a `plane` below 0, nothing is shown in the state.
    """
    ti.loop_config(block_dim=64)
    for thread in range(members.shape[0] // (2 * lanes)):
        first, count, unpaid = thread * lanes, int(run.end - run.first + 0.5), owed
        at, inside = first // GROUP * (GROUP * GROUP_PLANES) + first % GROUP, members[2 * first + 1]
        x, v, last = [
            [load(belt, at + (3 * part + axis) * GROUP, lanes) for axis in ti.static(range(3))]
            for part in ti.static(range(3))
        ]
        gm, zeros = planets[inside * WisdomHolman.width + INNER_MASS], filled(lanes, ti.f64(0.0))
        added, worst, when = zeros, zeros, zeros
        for taken in range(count + (plane >= 0)):
            # The turn after the last step pays the drift that is owed, on a copy.
            _drift(x, v, gm, unpaid + ti.select(taken < count, run.dt / 2, 0.0))
            row = taken * run.sources * TRACKED
            centre, rate = load(track, row + inside * TRACKED + 3, 3), load(track, row + inside * TRACKED + 6, 3)
            place = [x[axis] + centre[axis] for axis in ti.static(range(3))]
            if taken == count:
                for lane, axis in ti.static(ti.ndrange(lanes, 3)):
                    cell = (plane + axis) * run.bodies + members[2 * (first + lane)]
                    state[cell], state[cell + 3 * run.bodies] = place[axis][lane], v[axis][lane] + rate[axis]
                break
            square = _dot(x, x)
            weight = gm / (square * ti.sqrt(square))
            kick = [x[axis] * weight - rate[axis] for axis in ti.static(range(3))]
            for source in range(run.sources):
                apart = [track[row + source * TRACKED + axis] - place[axis] for axis in ti.static(range(3))]
                square = _dot(apart, apart) + run.softening2
                weight = planets[source * WisdomHolman.width + MASS] / (square * ti.sqrt(square))
                for axis in ti.static(range(3)):
                    kick[axis] += apart[axis] * weight
            for lane in ti.static(range(lanes if ti.static(outside) else 0)):
                here = ti.Vector([place[axis][lane] for axis in ti.static(range(3))])
                pull = outside(here, (run.first + taken + 0.5) * run.dt)
                for axis in ti.static(range(3)):
                    kick[axis][lane] += pull[axis]
            change = [kick[axis] - last[axis] for axis in ti.static(range(3))]
            size2 = ti.select(unpaid != 0, ti.max(_dot(kick, kick), _dot(last, last)), 0.0)
            error = _missed(_dot(change, change), size2, _dot(x, x) * (1 / gm), run.dt, ti.sqrt(_dot(v, v)) + speeds[3])
            when = ti.select(error > worst, run.first + taken + 0.5, when)
            added, worst, unpaid = added + error, ti.max(worst, error), run.dt / 2
            for axis in ti.static(range(3)):
                v[axis] += kick[axis] * run.dt
                last[axis] = kick[axis]
            if taken == count - 1:
                for axis in ti.static(range(3)):
                    store(belt, at + axis * GROUP, x[axis])
                    store(belt, at + (3 + axis) * GROUP, v[axis])
                    store(belt, at + (6 + axis) * GROUP, last[axis])
        for lane in range(lanes):
            body = members[2 * (first + lane)]
            if (first + lane) % GROUP == 0 or body != members[
                2 * ti.max(first + lane - 1, 0)
            ]:  # padding repeats a body
                note_errors(record, run.bodies, body, added[lane], worst[lane], when[lane])
