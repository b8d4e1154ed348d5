"""The Hermite method of order 4, with block steps (Makino and Aarseth 1992, PASJ 44, 141).

Each body's step is dt over a power of two, so bodies fall due in blocks, and all of them at the end of each dt. Every
body is predicted to a block's time, and those that are due are corrected by their pulls and jerks there. One thread
takes the whole run on the CPU, and one block does on CUDA. A body's sums have a fixed order: LANES interleaved parts.
"""

from collections.abc import Mapping
from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Array, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.counting import tallying
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import local_object
from simloupe.kernels.lanes import filled, load, store
from simloupe.kernels.launch import unsimplified
from simloupe.kernels.nbody import state as planes
from simloupe.kernels.nbody.integrators.step_errors import note_errors, speed_through
from simloupe.kernels.nbody.state import StepSlice
from simloupe.kernels.threads import together
from simloupe.kernels.tiers import is_exact

LANES, TEAM = 8, 256
# Planes of the memory, each padded to whole lanes. STEP and DUE are shares of dt. EARLIER keeps the first thirteen as
# they were before a body's last step of a dt.
POSITION, VELOCITY, PULL, JERK, STEP, DUE, MASS, _PLACE, _RATE, EARLIER, PLANES = 0, 3, 6, 9, 12, 13, 14, 15, 18, 21, 34
# The slots of `progress`: the spans of dt that are finished; 1 more than a body whose step has become too short, and
# when that was; the blocks taken; and each member's earliest due time.
DONE, STUCK, WHEN, TAKEN, EARLIEST = range(5)
SUMS = 7  # pull, jerk, and the sum of the pulls' sizes
_FIRST_STEP, _SHORTEST = 2.0**-20, 2.0**-50
_OF_THE_SIZES = 1e-3  # is added to a pull, or the noise in one that cancels would set the step
_OF_THE_RULE = 1 / 4  # of (step/τ)⁴, is missed of a step's kick


@local_object
class _Cluster:
    def __init__(self, memory: Array, sums: Array, run: Value, outside: Static) -> None:
        self.memory, self.sums, self.run, self.outside = memory, sums, run, outside

    @ti.func
    def cell(self, plane: Value, body: Value) -> Value:
        return plane * ((self.run.bodies + LANES - 1) & -LANES) + body

    @ti.func
    def get(self, plane: Value, body: Value) -> Value:
        return ti.Vector([self.memory[self.cell(plane + axis, body)] for axis in ti.static(range(3))])

    @ti.func
    def put(self, plane: Value, body: Value, vector: Value) -> None:
        for axis in ti.static(range(3)):
            self.memory[self.cell(plane + axis, body)] = vector[axis]

    @ti.func
    def in_lanes(self, lanes: Static, plane: Value, first: Value) -> Value:
        return load(self.memory, self.cell(plane, first), lanes)

    @ti.func
    def predict(self, lanes: Static, first: Value, now: Value) -> None:
        since = (now - (self.in_lanes(lanes, DUE, first) - self.in_lanes(lanes, STEP, first))) * self.run.dt
        half, third = since * 0.5, since * ti.f64(1 / 3)
        for axis in ti.static(range(3)):
            x, v, a, j = [self.in_lanes(lanes, 3 * order + axis, first) for order in ti.static(range(4))]
            store(self.memory, self.cell(_PLACE + axis, first), x + since * (v + half * (a + third * j)))
            store(self.memory, self.cell(_RATE + axis, first), v + since * (a + half * j))

    @ti.func
    def add_up(self, lanes: Static, body: Value, lane: Value, into: Value) -> None:
        """Some of the parts of a body's sums. Padding and test particles have no mass, and add nothing."""
        x, v = self.get(_PLACE, body), self.get(_RATE, body)
        totals = [filled(lanes, ti.f64(0.0)) for _ in ti.static(range(SUMS))]
        for group in range((self.run.sources + LANES - 1) // LANES):
            first = group * LANES + lane
            apart = [self.in_lanes(lanes, _PLACE + axis, first) - x[axis] for axis in ti.static(range(3))]
            closing = [self.in_lanes(lanes, _RATE + axis, first) - v[axis] for axis in ti.static(range(3))]
            distance2 = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2]
            inverse = 1 / ti.sqrt(distance2 + self.run.softening2)
            if ti.static(on_cuda() and not is_exact()):
                inverse = ti.rsqrt(distance2 + self.run.softening2)
            inverse = ti.select(distance2 > 0, inverse, 0.0)
            inverse2 = inverse * inverse
            size = self.in_lanes(lanes, MASS, first) * inverse2
            weight = size * inverse
            growth = (apart[0] * closing[0] + apart[1] * closing[1] + apart[2] * closing[2]) * (3 * inverse2)
            for axis in ti.static(range(3)):
                totals[axis] += weight * apart[axis]
                totals[3 + axis] += weight * (closing[axis] - growth * apart[axis])
            totals[6] += size
        for part in ti.static(range(SUMS)):
            store(self.sums, (into * SUMS + part) * LANES + lane, totals[part])

    @ti.func
    def correct(self, body: Value, place: Value, now: Value, time: Value) -> Value:
        """Gives (step/τ)², where τ is Aarseth's time scale at the step's end, and the size of the step's kick."""
        totals = filled(SUMS, ti.f64(0.0))
        for lane in range(LANES):
            totals += load(self.sums, place * SUMS * LANES + lane, SUMS, LANES)
        pull, jerk = totals[:3], totals[3:6]
        if ti.static(self.outside):
            pull += self.outside(self.get(_PLACE, body), time)
            jerk += self.outside.change(self.get(_PLACE, body), self.get(_RATE, body), time)
        if now == 1:
            for plane in range(STEP + 1):
                self.memory[self.cell(EARLIER + plane, body)] = self.memory[self.cell(plane, body)]
        x, v, a, j = [self.get(3 * order, body) for order in ti.static(range(4))]
        step = self.memory[self.cell(STEP, body)] * self.run.dt
        half, twelfth = step * 0.5, step * step / 12
        later = v + ((a + pull) * half + (j - jerk) * twelfth)
        self.put(POSITION, body, x + ((v + later) * half + (a - pull) * twelfth))
        self.put(VELOCITY, body, later)
        self.put(PULL, body, pull)
        self.put(JERK, body, jerk)
        # The pull's derivatives, each times a power of the step.
        first = jerk.norm() * step
        second = (6 * (a - pull) + (2 * j + 4 * jerk) * step).norm()
        third = (12 * (a - pull) + 6 * (j + jerk) * step).norm()
        size = pull.norm()
        below = (size + totals[6] * _OF_THE_SIZES) * second + first * first
        return ti.select(below > 0 and step > 0, (first * third + second * second) / below, 0.0), size * step

    @ti.func
    def schedule(self, body: Value, now: Value, coarseness: Value) -> Value:
        """A step may halve at any time, but doubles only where that keeps it in line with the others."""
        step = self.memory[self.cell(STEP, body)]
        if step == 0:
            step = _FIRST_STEP
        elif 4 * coarseness <= self.run.eta and step < 1 and ti.floor(now / (2 * step)) * (2 * step) == now:
            step *= 2
        while coarseness > self.run.eta and step >= _SHORTEST:
            step, coarseness = step * 0.5, coarseness * 0.25
        self.memory[self.cell(STEP, body)] = step
        self.memory[self.cell(DUE, body)] = step + ti.select(now == 1, 0.0, now)
        return step


def _tally(progress: DeviceArray, run: Mapping[str, Any]) -> tuple[float, float]:
    """Every body takes a step at the end of each dt. A pull and its rate of change are 40 flops or more."""
    done = float(progress.read(1, DONE)[0]) - run["first"]
    return 40 * run["bodies"] * (run["sources"] - 1) * done, 192 * run["bodies"]


@tallying(_tally)
@unsimplified
@ti.kernel
def hermite_steps(
    outside: Static,
    memory: Array,
    sums: Array,
    block: Array,
    progress: Array,
    order: Array,
    state: Array,
    record: Array,
    speeds: Array,
    run: StepSlice,
) -> None:
    """`block` holds the number of bodies that are due, and then those bodies. Steps of 0 begin a run."""
    team, lanes = ti.static((TEAM, 1) if on_cuda() else (1, LANES))
    ti.loop_config(block_dim=team)
    for member in range(team):
        cluster, bodies, done, work = _Cluster(memory, sums, run, outside), run.bodies, progress[DONE], run.work
        taken = progress[TAKEN]
        while done < run.end and work > 0 and progress[STUCK] == 0:
            earliest = filled(lanes, ti.f64(1.0))
            turns = ((bodies + lanes - 1) // lanes - member + team - 1) // team
            for turn in range(turns):
                earliest = ti.min(earliest, cluster.in_lanes(lanes, DUE, (member + turn * team) * lanes))
            progress[EARLIEST + member], block[0] = earliest.min(), 0
            together()
            now = ti.f64(1.0)
            for other in range(ti.min(team, bodies)):
                now = ti.min(now, progress[EARLIEST + other])
            for turn in range(turns):
                cluster.predict(lanes, (member + turn * team) * lanes, now)
            for turn in range((bodies - member + team - 1) // team):
                if memory[cluster.cell(DUE, member + turn * team)] == now:
                    block[1 + ti.atomic_add(block[0], 1)] = member + turn * team
            together()
            due = block[0]
            for turn in range((due * (LANES // lanes) - member + team - 1) // team):
                item = (member + turn * team) * lanes
                cluster.add_up(lanes, block[1 + item // LANES], item % LANES, item // LANES)
            together()
            for turn in range((due - member + team - 1) // team):
                body = block[1 + member + turn * team]
                coarseness, kick = cluster.correct(body, member + turn * team, now, (done + now) * run.dt)
                speed = speed_through(speeds, cluster.get(VELOCITY, body))
                error = ti.min(coarseness * coarseness * _OF_THE_RULE, 1) * kick / speed
                note_errors(record, bodies, order[body], error, error, done + now)
                if cluster.schedule(body, now, coarseness) < _SHORTEST:
                    ti.atomic_max(progress[STUCK], ti.f64(body + 1))
                    progress[WHEN] = done + now
            done, taken = done + (now == 1), taken + 1
            work -= ti.f64(ti.max(due, team // LANES)) * (run.sources + 64) + 2 * bodies
            together()
        together()
        for turn in range((bodies - member + team - 1) // team):
            body = member + turn * team
            for part in range(6):
                cell = part * bodies + order[body]
                state[planes.POSITION * bodies + cell] = memory[cluster.cell(part, body)]
                state[planes.EARLIER_POSITION * bodies + cell] = memory[cluster.cell(EARLIER + part, body)]
        progress[DONE], progress[TAKEN] = done, taken
