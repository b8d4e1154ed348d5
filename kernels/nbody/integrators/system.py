"""A few bodies that one thread moves, in float64. A kernel may give each of its threads a system of its own."""

from collections.abc import Callable

import taichi as ti

from simloupe.kernels.annotations import Array, Static, Value
from simloupe.kernels.internals import local_object
from simloupe.kernels.threads import together

# The slots that each body has under any integrator. A vector takes three, and MASS holds G·mass.
POSITION, VELOCITY, PULL, MASS, COMMON = 0, 3, 6, 9, 10


@local_object
class System:
    """Its cells are `memory[first + k·stride]`, `width` to a body. Only the first `sources` of the bodies pull.

    `outside` gives an acceleration from a position and a time. On CUDA a `team`, which is a whole block, may share the
    bodies out. That changes no byte.
    """

    width = COMMON

    def __init__(
        self,
        memory: Array,
        first: Value,
        stride: Value,
        bodies: Value,
        sources: Value,
        softening2: Value,
        outside: Callable[[Value, Value], Value] | None = None,
        team: int = 1,
        member: Value = 0,
    ) -> None:
        self.team, self.member = team, member
        self._memory, self._first, self._stride = memory, first, stride
        self.bodies, self.sources, self.softening2, self.outside = bodies, sources, softening2, outside

    @classmethod
    def cells(cls, bodies: int, team: int = 1) -> int:
        """The row after the last body's is the system's own. Each member of a team has a copy of it."""
        return (bodies + team) * cls.width

    @ti.func
    def own_row(self) -> Value:
        return self.bodies + self.member

    @ti.func
    def turns(self) -> Value:
        """How many of the bodies fall to this member."""
        if ti.static(self.team == 1):
            return self.bodies
        else:
            return (self.bodies - self.member + self.team - 1) // self.team

    @ti.func
    def body(self, turn: Value) -> Value:
        return self.member + turn * self.team

    @ti.func
    def wait(self) -> None:
        if ti.static(self.team > 1):
            together()

    @ti.func
    def greatest(self, value: Value) -> Value:
        """Of the members' values."""
        most = value
        if ti.static(self.team > 1):
            self.put_number(self.own_row(), self.width - 1, value)
            together()
            for member in range(ti.min(self.team, self.bodies)):
                most = ti.max(most, self.number(self.bodies + member, self.width - 1))
            together()
        return most

    @ti.func
    def number(self, body: Value, slot: Value) -> Value:
        return self._memory[self._first + (body * self.width + slot) * self._stride]

    @ti.func
    def put_number(self, body: Value, slot: Value, value: Value) -> None:
        self._memory[self._first + (body * self.width + slot) * self._stride] = value

    @ti.func
    def get(self, body: Value, slot: Value) -> Value:
        at = self._first + (body * self.width + slot) * self._stride
        return ti.Vector([self._memory[at], self._memory[at + self._stride], self._memory[at + 2 * self._stride]])

    @ti.func
    def put(self, body: Value, slot: Value, vector: Value) -> None:
        at = self._first + (body * self.width + slot) * self._stride
        self._memory[at], self._memory[at + self._stride], self._memory[at + 2 * self._stride] = vector

    @ti.func
    def publish(self, body: Value, state: Static, first: Value, bodies: Value) -> None:
        """Copies a position and a velocity into six planes of that many bodies."""
        for part in ti.static(range(6)):
            state[first + part * bodies] = self.number(body, POSITION + part)

    @ti.func
    def pull(self, time: Value, shift: Static = None) -> None:
        """Fills PULL. The slot `shift` holds a small part of each position, kept apart so that no digit is lost."""
        self.wait()
        for turn in range(self.turns()):
            body = self.body(turn)
            here, mass, total = self.get(body, POSITION), self.number(body, MASS), ti.Vector.zero(ti.f64, 3)
            moved = self.get(body, shift) if ti.static(shift) else total
            for other in range(ti.min(body, self.sources)):
                apart, weight = self._towards(other, here, moved, shift)
                total += apart * (weight * self.number(other, MASS))
                if ti.static(self.team == 1):  # each pair is worked out once
                    self.put(other, PULL, self.get(other, PULL) - apart * (weight * mass))
            if ti.static(self.outside):
                total += self.outside(here + moved, time)  # type: ignore[misc]
            if ti.static(self.team > 1):
                for other in range(body + 1, self.sources):
                    apart, weight = self._towards(other, here, moved, shift)
                    total += apart * (weight * self.number(other, MASS))
            self.put(body, PULL, total)
        self.wait()

    @ti.func
    def _towards(self, other: Value, here: Value, moved: Value, shift: Static) -> Value:
        apart = self.get(other, POSITION) - here
        if ti.static(shift):
            apart += self.get(other, shift) - moved
        square = apart.norm_sqr() + self.softening2
        return apart, ti.select(square > 0, 1 / (square * ti.sqrt(square)), 0.0)
