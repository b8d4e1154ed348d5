"""Everhart's Gauss-Radau method of order 15, with compensated sums (Rein and Spiegel 2015, MNRAS 446, 1424).

Over a step each pull is a polynomial through eight nodes, kept as Newton's divided differences. Sweeps through the
nodes refine it until the step's result stops changing. A step is a share of the time in which the closest pair would
pass or fall together, so none is ever rejected. The compensation needs the exact tier on CUDA.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import comb
from typing import Any

import numpy as np
import taichi as ti

from simloupe.kernels.annotations import Value
from simloupe.kernels.internals import compile_time, double, held, local_object
from simloupe.kernels.nbody.integrators.system import COMMON, MASS, POSITION, PULL, VELOCITY, System

# A body's slots. A rest is what rounding has left out, and the gain is a step's mean pull less its first.
POSITION_REST, VELOCITY_REST, _SHIFT, _FIRST_PULL, _GAIN, _DIFFERENCES = (COMMON + 3 * at for at in range(6))
# The system's slots: the time still to go, the last step's length, the steps taken, the longest step that the bodies
# would now allow, a member's quickest pair, the longest step that an outside pull would allow, and that pair's rate.
LEFT, LAST, TAKEN, ALLOWED, PAIR, OUTSIDE_ALLOWED, RATE2 = 0, 1, 2, 3, 4, 6, 7
FINISHED, UNFINISHED, COLLIDED = 0, 1, 2

_NODES = (
    0.05626256053692215,
    0.18024069173689236,
    0.35262471711316964,
    0.5471536263305554,
    0.7342101772154105,
    0.8853209468390958,
    0.9775206135612875,
)
_SHARE2_OVER_ETA = 4  # so that the usual eta of 0.01 gives steps of 0.2 of an encounter, whose error is under rounding
_SHORTEST = 2.0**-50  # of a span. A shorter step would not move the clock
_FIRST_OUTSIDE, _MOST_GROWTH = 2.0**-20, 4
_QUADRATURE = 1.5e-9  # the integral of t times the square of the other nodes' polynomial
_MOST_SWEEPS, _SETTLED, _FORESEEN = 12, 1e-16, 1e-18


def _tables() -> tuple[Any, ...]:
    """Worked out exactly, for the nodes as they are rounded. Row m of `basis` is the mth Newton polynomial."""
    nodes, powers = [Fraction(0), *map(Fraction, _NODES)], np.arange(1, 8).astype(object)
    basis, row = np.zeros((7, 7), object), np.array([Fraction(1), *[Fraction(0)] * 6])
    for m in range(7):
        basis[m], row = row, np.append(0, row[:-1]) - nodes[m + 1] * row
    twice = [basis @ (end ** (powers + 2) / ((powers + 1) * (powers + 2))) for end in (*nodes[1:], Fraction(1))]
    gaps = [[1 / (node - other) if other < node else 0 for other in nodes[1:]] for node in nodes[1:]]
    moved_on = basis @ np.array([[comb(power, lower) for lower in powers] for power in powers], object)
    newton = np.eye(7, dtype=int).astype(object)
    for power in range(7):
        newton[power] -= basis[power, :power] @ newton[:power]
    tables = twice, basis @ (Fraction(1) / (powers + 1)), gaps, moved_on.T, newton.T
    return tuple(np.array(table, float).tolist() for table in tables)


# Weights of the differences for a place at each node and at the end, and for the gain; the reciprocal gaps between
# nodes; weights for the powers of time from the step's end; and weights of those powers for differences again.
_TWICE, _ONCE, _GAPS, _MOVED_ON, _NEWTON = _tables()


@compile_time
def _doubles(*numbers: float) -> Value:
    return ti.Vector([double(number) for number in numbers])


@ti.func
def _of_node(node: Value) -> Value:
    """Its share of the step, and its rows of _TWICE and _GAPS. Taichi would copy a whole table at each look-up."""
    row = ti.Vector.zero(ti.f64, 15)
    for one in ti.static(range(7)):
        if node == one:
            row = _doubles(_NODES[one], *_TWICE[one], *_GAPS[one])
    return row


@compile_time
def _combined(weights: Sequence[float], vectors: Sequence[Value]) -> Value:
    """From the last term, which is the least."""
    terms = [double(weight) * vector for weight, vector in zip(weights, vectors, strict=True) if weight]
    return held(sum(terms[-2::-1], terms[-1]))


@ti.func
def _two_sum(a: Value, b: Value) -> Value:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@local_object
class Radau(System):
    """A system that moves by Gauss-Radau steps of its own choosing."""

    width = _DIFFERENCES + 21

    @ti.func
    def begin(self) -> None:
        """After POSITION or VELOCITY has been written."""
        for turn in range(self.turns()):
            body = self.body(turn)
            self.put(body, POSITION_REST, ti.Vector.zero(ti.f64, 3))
            self.put(body, VELOCITY_REST, ti.Vector.zero(ti.f64, 3))
        self.put_number(self.own_row(), LAST, 0.0)

    @ti.func
    def advance(self, end: Value, span: Value, eta: Value, most_steps: Value) -> Value:
        """Goes on through what is LEFT of a span that lasts until `end`. Gives FINISHED, UNFINISHED or COLLIDED."""
        left, last, status, taken = self.number(self.own_row(), LEFT), self.number(self.own_row(), LAST), FINISHED, 0
        while left > 0:
            if taken == most_steps:
                status = UNFINISHED
                break
            allowed = self._allowed(span, eta)
            if not allowed > span * ti.f64(_SHORTEST):
                status = COLLIDED
                break
            after = ti.select(left <= allowed, 0.0, ti.max(left - allowed, left / 2))
            step = left - after  # exact, so the steps add up to the span
            self._step(end - left, step, ti.select(step < 2 * _MOST_GROWTH * last, step / last, 0.0), eta)
            left, last, taken = after, step, taken + 1
        self.put_number(self.own_row(), LEFT, left)
        self.put_number(self.own_row(), LAST, last)
        self.put_number(self.own_row(), TAKEN, self.number(self.own_row(), TAKEN) + taken)
        return status

    @ti.func
    def missed(self, body: Value) -> Value:
        """About how much of its pull the last step left out: a smooth pull's differences shrink by a steady ratio."""
        size = ti.max(self.get(body, _FIRST_PULL).norm(), self.get(body, _DIFFERENCES).norm())
        return ti.select(size > 0, self.get(body, _DIFFERENCES + 18).norm_sqr() * _QUADRATURE / size, 0.0)

    @ti.func
    def _allowed(self, span: Value, eta: Value) -> Value:
        quickest = ti.f64(0.0)  # the square of the rate at which a pair's pull changes
        self.wait()
        for turn in range(self.turns()):
            body = self.body(turn)
            x, v, mass = self.get(body, POSITION), self.get(body, VELOCITY), self.number(body, MASS)
            for other in range(ti.min(body, self.sources)):
                apart = self.get(other, POSITION) - x + (self.get(other, POSITION_REST) - self.get(body, POSITION_REST))
                square, both = apart.norm_sqr() + self.softening2, mass + self.number(other, MASS)
                falling = ti.select(square > 0, 2 * both / ti.sqrt(square), 0.0)
                rate2 = ((self.get(other, VELOCITY) - v).norm_sqr() + falling) / square
                if both > 0 and rate2 > quickest:
                    quickest = rate2
                    self.put_number(self.own_row(), PAIR, other)
                    self.put_number(self.own_row(), PAIR + 1, body)
        self.put_number(self.own_row(), RATE2, quickest)
        allowed = ti.min(ti.sqrt(eta * _SHARE2_OVER_ETA / self.greatest(quickest)), span)
        if ti.static(self.outside):
            known = self.number(self.own_row(), OUTSIDE_ALLOWED)
            allowed = ti.min(allowed, ti.select(known > 0, known, span * _FIRST_OUTSIDE))
        self.put_number(self.own_row(), ALLOWED, allowed)
        return allowed

    @ti.func
    def _step(self, time: Value, step: Value, ratio: Value, eta: Value) -> None:
        """`ratio` is this step over the last, whose polynomial is carried on as a first guess. 0 drops it."""
        for turn in range(self.turns()):
            body = self.body(turn)
            self.put(body, _SHIFT, self.get(body, POSITION_REST))
        self.pull(time, _SHIFT)
        largest = ti.f64(0.0)
        for turn in range(self.turns()):
            body = self.body(turn)
            pull = self.get(body, PULL)
            largest = ti.max(largest, ti.abs(pull).max())
            self.put(body, _FIRST_PULL, pull)
            self._guess(body, ratio)
        largest, last_change = self.greatest(largest), ti.f64(0.0)
        for sweep in range(_MOST_SWEEPS):
            for node in range(7):
                self._refine(node, time, step)
            change = ti.f64(0.0)
            for turn in range(self.turns()):
                body = self.body(turn)
                gain = _combined(_ONCE, [self.get(body, _DIFFERENCES + 3 * m) for m in ti.static(range(7))])
                change = ti.max(change, ti.abs(gain - self.get(body, _GAIN)).max())
                self.put(body, _GAIN, gain)
            change = self.greatest(change)
            foreseen = change * change <= last_change * largest * ti.f64(_FORESEEN)
            if change <= largest * ti.f64(_SETTLED) or foreseen or (sweep > 1 and change >= last_change):
                break
            last_change = change
        if ti.static(self.outside):
            self._follow_outside(step, largest, eta)
        for turn in range(self.turns()):
            body = self.body(turn)
            self._finish(body, step)

    @ti.func
    def _guess(self, body: Value, ratio: Value) -> None:
        old = [self.get(body, _DIFFERENCES + 3 * m) for m in ti.static(range(7))]
        powers, scale = [_combined(weights, old) for weights in ti.static(_MOVED_ON)], ratio
        for power in ti.static(range(7)):
            powers[power] *= scale
            scale *= ratio
        new = [_combined(weights, powers) for weights in ti.static(_NEWTON)]
        for m in ti.static(range(7)):
            self.put(body, _DIFFERENCES + 3 * m, new[m])
        self.put(body, _GAIN, _combined(_ONCE, new))

    @ti.func
    def _refine(self, node: Value, time: Value, step: Value) -> None:
        row = _of_node(node)
        share = row[0]
        since = share * step
        for turn in range(self.turns()):
            body = self.body(turn)
            bent = ti.Vector.zero(ti.f64, 3)
            for m in ti.static(range(6, -1, -1)):
                bent += row[1 + m] * self.get(body, _DIFFERENCES + 3 * m)
            fallen = self.get(body, _FIRST_PULL) * (since * since / 2) + bent * (step * step)
            self.put(body, _SHIFT, self.get(body, VELOCITY) * since + (fallen + self.get(body, POSITION_REST)))
        self.pull(time + since, _SHIFT)
        for turn in range(self.turns()):
            body = self.body(turn)
            # A rounded reciprocal here would err the same way in every step.
            difference = (self.get(body, PULL) - self.get(body, _FIRST_PULL)) / share
            for m in ti.static(range(6)):
                if m < node:
                    difference = (difference - self.get(body, _DIFFERENCES + 3 * m)) * row[8 + m]
            self.put(body, _DIFFERENCES + 3 * node, difference)

    @ti.func
    def _finish(self, body: Value, step: Value) -> None:
        bent = _combined(_TWICE[7], [self.get(body, _DIFFERENCES + 3 * m) for m in ti.static(range(7))])
        v, v_rest, pull = self.get(body, VELOCITY), self.get(body, VELOCITY_REST), self.get(body, _FIRST_PULL)
        self._add(body, POSITION, POSITION_REST, v * step, ((pull / 2 + bent) * step + v_rest) * step)
        self._add(body, VELOCITY, VELOCITY_REST, pull * step, self.get(body, _GAIN) * step)

    @ti.func
    def _add(self, body: Value, slot: Value, rest_slot: Value, large: Value, small: Value) -> None:
        total, lost = _two_sum(self.get(body, slot), large)
        total, rest = _two_sum(total, small + (lost + self.get(body, rest_slot)))
        self.put(body, slot, total)
        self.put(body, rest_slot, rest)

    @ti.func
    def _follow_outside(self, step: Value, largest: Value, eta: Value) -> None:
        """An outside pull has no pair, so Aarseth's rule finds its time scale from the polynomial at the step's end."""
        quickest = ti.f64(0.0)
        for turn in range(self.turns()):
            body = self.body(turn)
            known = [self.get(body, _DIFFERENCES + 3 * m) for m in ti.static(range(7))]
            jerk, snap, crackle = [_combined(_MOVED_ON[k], known).norm() for k in ti.static(range(3))]
            size = self.get(body, PULL).norm() + largest * 1e-4  # or the noise in a pull that cancels would set it
            quickest = ti.max(
                quickest, (6 * jerk * crackle + 4 * snap * snap) / (2 * size * snap + jerk * jerk + 1e-37)
            )
        known = ti.max(self.number(self.own_row(), OUTSIDE_ALLOWED), step)
        allowed = ti.min(step * ti.sqrt(eta * (_SHARE2_OVER_ETA / 3) / self.greatest(quickest)), known * _MOST_GROWTH)
        self.put_number(self.own_row(), OUTSIDE_ALLOWED, ti.min(allowed, ti.max(known, step * _MOST_GROWTH)))
