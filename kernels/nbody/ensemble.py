"""Many small systems, one to a thread. Each is moved on by turns, and looked at after each for chaos and for escapes.

Chaos is measured by a shadow: a copy that is kept a tiny way off, whose gain in distance gives MEGNO (Cincotta and
Simó 2000, A&AS 147, 205). Between two turns a system is its planes of the state alone, so launches change no byte.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Double, Int, Static, Value
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.counting import read, summed, tallying
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import compile_time, local_object, uninitialised
from simloupe.kernels.lanes import is_finite, load, store
from simloupe.kernels.launch import costing, unsimplified
from simloupe.kernels.nbody.integrators import radau
from simloupe.kernels.nbody.integrators.system import MASS, POSITION, VELOCITY, System
from simloupe.kernels.nbody.integrators.wisdom_holman import WisdomHolman
from simloupe.kernels.nbody.outside import Outside

# The first planes: how the system ended and when; its loneliest body, and a glow for the picture; ∫ t·d ln δ and
# ∫ Y dt; and the step that an outside pull allows. Then come G·mass, the motion, and the shadow's motion.
FATE, ENDED, LONELIEST, GLOW, GROWTH, MEAN, _OUTSIDE_STEP, RECORD = range(8)
RUNNING, ESCAPED, STOPPED = range(3)
_ETA, _MOST_STEPS = 0.0225, 10_000  # of Gauss-Radau: its accuracy, and the most steps in one turn


class EnsembleForm(NamedTuple):
    """What a kernel is compiled for."""

    bodies: int
    adaptive: bool
    shadowed: bool
    outside: Outside | None

    @property
    def is_isolated(self) -> bool:
        return self.outside is None

    def motion(self, shadow: int = 0) -> int:
        """Its first plane. Each body has three of position, and then three of velocity."""
        return RECORD + self.bodies * (1 + 6 * shadow)


@ti.dataclass
class Rules:
    cells: Int
    turn: Double  # its length
    steps: Int  # in a turn
    softening2: Double
    escape: Double
    closest: Double  # the G·m·dt²/r³ of a pass that a fixed step cannot follow
    length: Double  # the system's size and speed, by which a shadow's distance is measured
    speed: Double
    offset: Double  # that distance, at the start of each turn


@local_object
class _Member:
    """One system's planes."""

    def __init__(self, form: EnsembleForm, state: Array, cell: Value, cells: Value) -> None:
        self._form, self._state, self._cell, self._cells = form, state, cell, cells
        self._motion = form.motion()

    @ti.func
    def get(self, plane: Value) -> Value:
        return self._state[plane * self._cells + self._cell]

    @ti.func
    def put(self, plane: Value, value: Value) -> None:
        self._state[plane * self._cells + self._cell] = value

    @ti.func
    def vector(self, shadow: Value, body: Value, part: Value) -> Value:
        """`part` is 0 for the position, and 1 for the velocity."""
        return load(self._state, self._place(shadow, body, part), 3, self._cells)

    @ti.func
    def put_vector(self, shadow: Value, body: Value, part: Value, vector: Value) -> None:
        store(self._state, self._place(shadow, body, part), vector, self._cells)

    @ti.func
    def _place(self, shadow: Value, body: Value, part: Value) -> Value:
        return (self._motion + 6 * (shadow * self._form.bodies + body) + 3 * part) * self._cells + self._cell


@compile_time
def _system(form: EnsembleForm, softening2: Value) -> System:
    """In the thread's own memory."""
    kind = radau.Radau if form.adaptive else WisdomHolman
    memory = uninitialised(ti.f64, kind.cells(form.bodies))
    outside: Static = form.outside
    return kind(memory, 0, 1, form.bodies, form.bodies, softening2, outside)


@ti.func
def _too_close(form: Static, system: Static, rules: Static, dt: Value) -> Value:
    """Whether two planets, in the middle of a step, pull each other too hard for it."""
    close = False
    for body in range(2, form.bodies):
        for other in range(1, body):
            square = (system.get(body, POSITION) - system.get(other, POSITION)).norm_sqr() + rules.softening2
            reach = (system.number(body, MASS) + system.number(other, MASS)) * dt * dt / rules.closest
            close = close or reach * reach > square * square * square
    return close


@ti.func
def _take_turn(form: Static, system: Static, member: Static, shadow: Value, rules: Static, turn: Value) -> None:
    for body in range(form.bodies):
        system.put(body, POSITION, member.vector(shadow, body, 0))
        system.put(body, VELOCITY, member.vector(shadow, body, 1))
        system.put_number(body, MASS, member.get(RECORD + body))
    system.begin()
    sound, reached = True, (turn + 1) * rules.turn
    if ti.static(form.adaptive):
        system.put_number(form.bodies, radau.LEFT, rules.turn)
        system.put_number(form.bodies, radau.OUTSIDE_ALLOWED, member.get(_OUTSIDE_STEP))
        sound = system.advance(reached, rules.turn, ti.f64(_ETA), _MOST_STEPS) == radau.FINISHED
        reached -= system.number(form.bodies, radau.LEFT)
        member.put(_OUTSIDE_STEP, system.number(form.bodies, radau.OUTSIDE_ALLOWED))
    else:
        dt = rules.turn / rules.steps
        for step in range(rules.steps):
            system.step(turn * rules.turn + step * dt, dt, ti.select(step == 0, 0.0, dt / 2))
            if sound and shadow == 0 and _too_close(form, system, rules, dt):
                sound, reached = False, turn * rules.turn + (step + 0.5) * dt
        system.synchronise(dt / 2)
    for body in range(form.bodies):
        x, v = system.get(body, POSITION), system.get(body, VELOCITY)
        member.put_vector(shadow, body, 0, x)
        member.put_vector(shadow, body, 1, v)
        sound = sound and is_finite(x.norm_sqr() + v.norm_sqr())
    if not sound and member.get(FATE) == RUNNING:
        member.put(FATE, STOPPED)
        member.put(ENDED, reached)


@ti.func
def _measure_chaos(form: Static, member: Static, rules: Static, turn: Value) -> None:
    """Y(t) is (2/t)·∫ s·d ln δ, and MEGNO is its mean. The shadow is then drawn in again."""
    square = ti.f64(0.0)
    for body in range(form.bodies):
        square += ((member.vector(1, body, 0) - member.vector(0, body, 0)) / rules.length).norm_sqr()
        square += ((member.vector(1, body, 1) - member.vector(0, body, 1)) / rules.speed).norm_sqr()
    gain = ti.sqrt(square) / rules.offset
    growth = member.get(GROWTH) + ti.log(gain) * (turn + 0.5)
    member.put(GROWTH, growth)
    member.put(MEAN, member.get(MEAN) + 2 * growth / (turn + 1))
    for body in range(form.bodies):
        for part in ti.static(range(2)):
            own = member.vector(0, body, part)
            member.put_vector(1, body, part, own + (member.vector(1, body, part) - own) / gain)


@ti.func
def _look_for_an_escape(form: Static, member: Static, rules: Static, turn: Value) -> None:
    """The loneliest body has left if it is far from every other, and is going away too fast to come back.

    In an outside potential it is the one furthest from the origin, and need only be going away.
    """
    loneliest, widest = 0, ti.f64(-1.0)
    for body in range(form.bodies):
        gap = member.vector(0, body, 0).norm()
        if ti.static(form.is_isolated):
            gap = 1e38
            for other in range(form.bodies):
                if other != body:
                    gap = ti.min(gap, (member.vector(0, body, 0) - member.vector(0, other, 0)).norm())
        if gap > widest or (gap == widest and member.get(RECORD + body) < member.get(RECORD + loneliest)):
            loneliest, widest = body, gap
    x, v = member.vector(0, loneliest, 0), member.vector(0, loneliest, 1)
    excess = v.norm_sqr()  # its squared speed at infinity
    if ti.static(form.is_isolated):
        rest, moment, momentum = ti.f64(0.0), ti.Vector.zero(ti.f64, 3), ti.Vector.zero(ti.f64, 3)
        for other in range(form.bodies):
            mass = ti.select(other == loneliest, 0.0, member.get(RECORD + other))
            rest += mass
            moment += mass * member.vector(0, other, 0)
            momentum += mass * member.vector(0, other, 1)
        x, v = x - moment / rest, v - momentum / rest
        excess = ti.select(rest > 0, v.norm_sqr() - 2 * (rest + member.get(RECORD + loneliest)) / x.norm(), 0.0)
    member.put(LONELIEST, loneliest)
    member.put(GLOW, ti.min(widest / rules.escape, 1))
    if widest > rules.escape and x.dot(v) > 0 and excess > 0:
        member.put(GLOW, ti.sqrt(excess) / rules.speed)
        member.put(FATE, ESCAPED)
        since = (widest - rules.escape) * x.norm() / x.dot(v)  # it crossed that distance
        member.put(ENDED, (turn + 1) * rules.turn - ti.min(since, rules.turn))


def _tally(
    form: EnsembleForm, state: DeviceArray, rules: Mapping[str, Any], first: int, end: int, turns: int
) -> tuple[float, float]:
    """The pulls of the systems that still run. An adaptive turn is at least one step of eight passes."""
    running = summed(first, end, lambda cells: read(state, FATE * rules["cells"] + cells) == RUNNING)
    passes = turns * (1 + form.shadowed) * (8 if form.adaptive else rules["steps"])
    return 20 * math.comb(form.bodies, 2) * passes * running, 8 * (end - first)


@tallying(_tally)
@unsimplified
@ti.kernel
def follow_systems(form: Static, state: Array, rules: Rules, first: Int, end: Int, done: Double, turns: Int) -> None:
    """Takes the systems from `first` to `end` through some more turns."""
    ti.loop_config(block_dim=64 if ti.static(on_cuda()) else 4)
    for cell in range(first, end):
        system, member = _system(form, rules.softening2), _Member(form, state, cell, rules.cells)
        for slot in range((form.bodies + 1) * system.width):
            system.put_number(0, slot, 0.0)
        for taken in range(turns):
            if member.get(FATE) != RUNNING:
                break
            for shadow in range(1 + form.shadowed):
                _take_turn(form, system, member, shadow, rules, done + taken)
            if member.get(FATE) == RUNNING:
                if ti.static(form.shadowed):
                    _measure_chaos(form, member, rules, done + taken)
                _look_for_an_escape(form, member, rules, done + taken)


@costing(lambda cells: (0, 60 * cells))
@ti.kernel
def read_out(state: Array, cells: Int, turns: Double, time: Double, broken_up: Double, shown: Array) -> None:
    """Fills the planes of a frame, in the order of `maps.SHOWN`."""
    ti.loop_config(block_dim=256)
    for cell in range(cells):
        fate, ended, loneliest, glow, _, mean = load(state, cell, MEAN + 1, cells)
        escaper = ti.select(fate == ESCAPED, loneliest, ti.select(fate == RUNNING, -1, -2))
        megno, lasted = ti.select(fate == RUNNING, mean / turns, broken_up), ti.select(fate == RUNNING, time, ended)
        store(shown, cell, ti.cast(ti.Vector([megno, lasted, escaper, loneliest, glow]), ti.f32), cells)
