"""Casting a packet of rays at a scene of many parts.

Parts lie in a hierarchy of boxes, and a ray is marched through one part at a time, only within its box. One loop serves
every purpose, so that a kernel holds one copy of the interpreter.

A tape starts with the numbers that `Stage` names. The hierarchy follows in depth-first order, and then instructions.
"""

from enum import IntEnum

import taichi as ti

from simloupe.kernels.annotations import Array, Value
from simloupe.kernels.control import assign, counting, either, leave_if, looping, switch, when
from simloupe.kernels.raymarch.machine import Machine
from simloupe.kernels.raymarch.packets import Packet, Triple, clamped, greatest, least
from simloupe.kernels.raymarch.solids import length
from simloupe.kernels.tiers import Tier
from simloupe.kernels.values import element, elements, held


class Stage(IntEnum):
    EYE, RIGHT, UP, FORWARD, SUN = 0, 3, 6, 9, 12
    FAR, STEPS, FINEST, FINEST_GROWTH, RELAXATION, END_OF_NODES, SIZE = range(15, 22)


# A node: its box's low and high corners, and the node that follows if the box is missed. A part adds where its shape's
# instructions start (0 for a group), where those that also paint start and end, and 1 over its field's steepest slope.
NODE = 11
HIT, NORMAL, PAINT, SHADOW, OCCLUSION = range(5)  # the purposes of a cast
_CORNERS = ((1, -1, -1), (-1, -1, 1), (-1, 1, -1), (1, 1, 1))  # where a normal is sampled
_NORMAL_SPAN = 4.0  # in finest steps
_SHADOW_STEPS = 96
# The clearance, in radii of a shadow ray's cone, at which no light gets by. At −1 a thin sheet would let half through.
UMBRA = -0.25
_NOWHERE = 1e30


class Caster:
    """Set `origin`, `heading` and `reach`, which is negative for an idle lane, and then `cast`."""

    def __init__(self, tier: Tier, packet: Packet, tape: Array, grid: Array, lights: bool) -> None:
        self._tier, self._packet, self._tape, self._lights = tier, packet, tape, lights
        self.origin, self.heading, self.reach = packet.registers(), packet.registers(), packet.register()
        self.span = packet.register()  # how far apart a normal's samples are, or where a shadow ray starts
        self.steps, self.exhausted = packet.register(), packet.register()
        self.samples = packet.registers(4)  # the least of all parts' fields, at each of four points
        self.coat = packet.registers(6 if lights else 0)
        self._machine = Machine(tier, packet, tape, grid, lights)
        self._going = packet.register(ti.i32)
        self._low_rates, self._high_rates = packet.registers(), packet.registers()
        self._depth, self._exit, self._clearance, self._stride = packet.registers(4)

    def setting(self, at: int) -> Value:
        return held(element(self._tape, int(at)))

    def vector(self, at: int) -> Triple:
        return elements(self._tape, int(at), 3)

    def aim(self, columns: Value, rows: Value, shift: Triple) -> None:
        """From the eye, through a place within each lane's pixel."""
        tier, far = self._tier, self.setting(Stage.FAR)
        eye, *axes = (self.vector(at) for at in (Stage.EYE, Stage.RIGHT, Stage.UP, Stage.FORWARD))
        across, down = (held(tier.div(2.0, ti.cast(side, ti.f32))) for side in (columns, rows))
        with self._packet.each():
            column, row = self._packet.pixel(columns)
            u = held(tier.mul(ti.cast(column, ti.f32) + shift[0], across) - 1)
            v = held(1 - tier.mul(ti.cast(row, ti.f32) + shift[1], down))
            ray = tuple(tier.dot((u, v), (right, up), forward) for right, up, forward in zip(*axes, strict=True))
            self.origin.value, self.heading.value = eye, self._unit(ray)
            self.reach.value = ti.select((column < columns) & (row < rows), far, -1.0)

    def advance(self) -> None:
        """Moves each origin to where its ray hit, ready for a cast for the normal. Rays that missed fall idle."""
        far, finest, growth = (self.setting(at) for at in (Stage.FAR, Stage.FINEST, Stage.FINEST_GROWTH))
        with self._packet.each():
            reach = self.reach.value
            self.origin.value = self._along(reach)
            self.span.value = self._tier.mul(self._tier.mul(reach, growth) + finest, _NORMAL_SPAN)
            self.reach.value = ti.select((reach >= 0) & (reach < far), 0.0, -1.0)

    def normal(self) -> Triple:
        a, b, c, d = self.samples.value
        return self._unit(((a - b) + (d - c), (c - a) + (d - b), (b - a) + (d - c)))

    def cast(self, purpose: Value, widening: Value) -> None:
        """A ray is a cone whose radius grows by `widening` for each unit of its length."""
        packet = self._packet
        with packet.each():
            self._low_rates.value = [self._reciprocal(part + widening) for part in self.heading.value]
            self._high_rates.value = [self._reciprocal(part - widening) for part in self.heading.value]
            self.samples.value = [_NOWHERE] * 4
        node, end = held(int(Stage.SIZE)), held(ti.cast(self.setting(Stage.END_OF_NODES), ti.i32))
        with looping():
            leave_if(node >= end)
            box = elements(self._tape, node, 6)
            with packet.each():
                self._clip(box, purpose)

            def enter(box: Triple = box) -> None:
                with when(element(self._tape, node + 7) > 0):
                    self._visit(purpose, widening, box, *elements(self._tape, node + 7, 4))
                assign(node, node + NODE)

            either(
                packet.none(self._going), lambda: assign(node, ti.cast(element(self._tape, node + 6), ti.i32)), enter
            )

    def _unit(self, vector: Triple) -> Triple:
        vector = tuple(map(held, vector))
        inverse = held(self._tier.div(1.0, greatest(length(self._tier, vector), 1e-18)))
        return tuple(held(self._tier.mul(part, inverse)) for part in vector)

    def _reciprocal(self, value: Value) -> Value:
        value = held(value)
        return self._tier.div(1.0, ti.select(ti.abs(value) < 1e-12, 1e-12, value))

    def _along(self, distance: Value) -> Triple:
        pairs = zip(self.origin.value, self.heading.value, strict=True)
        return tuple(held(start + self._tier.mul(distance, part)) for start, part in pairs)

    def _clip(self, box: Triple, purpose: Value) -> None:
        """Finds the stretch of each cone that touches a box."""
        margin = held(ti.select((purpose == NORMAL) | (purpose == PAINT), self.span.value + self.span.value, 0.0))
        near, far = held(ti.select(purpose == SHADOW, self.span.value, 0.0)), self.reach.value
        for axis, start in enumerate(self.origin.value):
            low_rate, high_rate = self._low_rates[axis].value, self._high_rates[axis].value
            low = held(self._tier.mul((box[axis] - start) - margin, low_rate))
            high = held(self._tier.mul((box[axis + 3] - start) + margin, high_rate))
            near = greatest(greatest(near, ti.select(low_rate > 0, low, 0.0)), ti.select(high_rate > 0, 0.0, high))
            far = least(least(far, ti.select(low_rate > 0, _NOWHERE, low)), ti.select(high_rate > 0, high, _NOWHERE))
        self._depth.value, self._exit.value = near, far
        self._going.value = ti.select(self._depth.value <= self._exit.value, 1, 0)

    def _visit(self, purpose: Value, widening: Value, box: Triple, *part: Value) -> None:
        packet, per_slope = self._packet, part[3]
        shape, paint, paint_end = (held(ti.cast(place, ti.i32)) for place in part[:3])
        limit = ti.select(purpose == SHADOW, _SHADOW_STEPS, ti.select(purpose == PAINT, 1, len(_CORNERS)))
        limit = held(ti.select(purpose == HIT, ti.cast(self.setting(Stage.STEPS), ti.i32), limit))
        with packet.each():
            self._clearance.value = self._stride.value = 0.0
        with counting(0, limit) as step:
            self._place(purpose, step)
            self._machine.run(
                ti.select(purpose == PAINT, paint, shape), held(ti.select(purpose == PAINT, paint_end, paint))
            )
            cases = [lambda: self._march(per_slope), lambda: self._sample(step, None)]
            if self._lights:
                cases += [self._paint, lambda: self._shade(widening, box, per_slope), lambda: self._sample(step, box)]
            switch(purpose, cases)
            leave_if(packet.none(self._going))
        with when(purpose == HIT), packet.each():  # a ray that is out of steps stops where it is, and leaves no hole
            self.reach.update(self._going.value, self._depth.value)
            self.exhausted.update(self._going.value, 1.0)

    def _place(self, purpose: Value, step: Value) -> None:
        def on_the_ray() -> None:
            share = held(ti.cast(step + 1, ti.f32) * (1 / len(_CORNERS)))
            with self._packet.each():
                distance = self._depth.value + self._stride.value
                if self._lights:
                    distance = ti.select(purpose == OCCLUSION, self.reach.value * (share * share), distance)
                self._machine.point.value = self._along(held(distance))

        def at_a_corner() -> None:
            masks = [sum((corner[axis] > 0) << k for k, corner in enumerate(_CORNERS)) for axis in range(3)]
            upward = [held(mask >> step & 1) for mask in masks]
            with self._packet.each():
                span, pairs = self.span.value, zip(self.origin.value, upward, strict=True)
                self._machine.point.value = [start + ti.select(up, span, -span) for start, up in pairs]

        either(purpose == NORMAL, at_a_corner, on_the_ray)

    def _march(self, per_slope: Value) -> None:
        """Goes on until the field changes sign, and interpolates. A long stride stands if its ends' spheres meet."""
        tier = self._tier
        finest, growth, relaxation = (self.setting(at) for at in (Stage.FINEST, Stage.FINEST_GROWTH, Stage.RELAXATION))
        with self._packet.each():
            going, depth, stride, behind = (
                one.value for one in (self._going, self._depth, self._stride, self._clearance)
            )
            ahead, least_step = (
                held(tier.mul(self._machine.result.value, per_slope)),
                held(tier.mul(depth, growth) + finest),
            )
            sound = held((stride <= greatest(behind, least_step)) | ((ahead > 0) & (behind + ahead >= stride)))
            hit = held((going != 0) & sound & (ahead <= 0))
            # At a hit this gives the root. Elsewhere it gives the stride whose spheres would just meet, over a plane.
            fall = held(behind - ahead)
            ratio = tier.div(stride, greatest(ti.select(ahead <= 0, fall, stride + fall), 1e-18))
            ratio = held(ratio)
            self.reach.update(hit, depth + least(tier.mul(ratio, behind), stride))
            self.exhausted.update(hit, 0.0)
            boldness = tier.mul(clamped(ratio + ratio - 1, 0.0, 2.0), ti.select(sound, relaxation, 0.0))
            depth, clearance = held(ti.select(sound, depth + stride, depth)), held(ti.select(sound, ahead, behind))
            least_step = held(tier.mul(depth, growth) + finest)
            left = held(self._exit.value - depth)
            self._stride.value = least(greatest(clearance + tier.mul(clearance, boldness), least_step), left)
            self._depth.value, self._clearance.value = depth, clearance
            self._going.value = ti.select((clearance > 0) & (clearance < left) | (sound == 0), going, 0)
            self.steps.value = self.steps.value + ti.cast(going, ti.f32)

    def _bounded_field(self, box: Triple) -> Value:
        """Some fields are less than the distance to their box, which would show where the box is passed over."""
        field = self._machine.result.value
        for axis, part in enumerate(self._machine.point.value):
            field = greatest(field, greatest(box[axis] - part, part - box[axis + 3]))
        return held(field)

    def _sample(self, step: Value, box: Triple | None) -> None:
        with self._packet.each():
            field = self._bounded_field(box) if box else self._machine.result.value
            for which, sample in enumerate(self.samples):
                sample.update((self._going.value != 0) & (step == which), least(sample.value, field))

    def _paint(self) -> None:
        with self._packet.each():
            gap = held(ti.abs(self._machine.result.value))
            nearest = held((self._going.value != 0) & (gap < self.samples[0].value))
            for register, value in zip((self.samples[0], *self.coat), (gap, *self._machine.coat.value), strict=True):
                register.update(nearest, value)

    def _shade(self, widening: Value, box: Triple, per_slope: Value) -> None:
        """Keeps, in the first sample, the least clearance as a share of the cone's radius."""
        caution = held(least(per_slope * 1.5, 0.9))
        with self._packet.each():
            going, depth, field = self._going.value, self._depth.value, self._bounded_field(box)
            radius = held(depth * widening + 1e-12)
            self.samples[0].update(going, least(self.samples[0].value, field / radius))
            depth = held(depth + greatest(ti.abs(field) * caution, radius * 0.25 + self.span.value * 0.5))
            dark = held(self.samples[0].value <= UMBRA)
            self.reach.update(dark, -1.0)
            self._depth.value = depth
            self._going.value = ti.select((depth < self._exit.value) & (dark == 0), going, 0)
