"""The interpreter of a shape's tape. Shapes are data to it, so that no edit of a scene ever compiles anything.

An instruction is a word, `code + CODES·row`, and then its numbers. The machine holds a point, one value and, where it
paints, a coat. Whatever must wait is kept in a row of its memory.
"""

from collections.abc import Callable
from functools import partial

import taichi as ti

from simloupe.kernels.annotations import Array, Value
from simloupe.kernels.control import assign, counting, leave_if, looping, switch, when
from simloupe.kernels.formulas import OPERATIONS
from simloupe.kernels.raymarch import solids
from simloupe.kernels.raymarch.packets import Packet, Triple, clamped, greatest, least
from simloupe.kernels.tiers import Tier
from simloupe.kernels.values import elements, held

ROWS, CODES = 104, 64
COAT = 6  # red, green, blue, gloss, metal, glow
FRAME = 12  # for each of a solid's own axes: its multiples of x, y and z, and an offset
_UNARY = ("abs", "floor", "sqrt", "sin", "cos", "exp", "log", "tanh")
_BINARY = ("add", "sub", "mul", "div", "min", "max", "less", "at_most", "equal", "pow", "atan2")
_SOLIDS = ("linear", "sphere", "box", "lathe", "cone", "gyroid", "menger", "bulb", "grid")
_SHAPING = (*_SOLIDS, "save", "fetch", "join", "affine", "choose", "enter", "leave", "twist", "repeat")
_PAINTING = ("coat", "save_coat", "mix_coats", "tint")
INSTRUCTIONS = {name: code for code, name in enumerate((*_SHAPING, *_UNARY, *_BINARY, *_PAINTING))}


class Machine:
    def __init__(self, tier: Tier, packet: Packet, tape: Array, grid: Array, paints: bool) -> None:
        self._tier, self._packet, self._tape, self._grid_values = tier, packet, tape, grid
        self.point, self.result = packet.registers(), packet.register()
        self.coat = packet.registers(COAT if paints else 0)
        self._memory = packet.memory(ROWS)
        self._at, self._row = held(0), held(0)

    def run(self, start: Value, end: Value) -> None:
        cases: list[Callable[[], None]] = [getattr(self, f"_{name}") for name in _SHAPING]
        cases += [partial(self._operate, name) for name in (*_UNARY, *_BINARY)]
        cases += [getattr(self, f"_{name}") for name in _PAINTING if self.coat]
        assign(self._at, start)
        with looping():
            word = held(ti.cast(self._take(1)[0], ti.i32))
            assign(self._row, ti.raw_div(word, CODES))
            switch(held(word & (CODES - 1)), cases)
            leave_if(self._at >= end)

    def _take(self, count: int) -> Triple:
        numbers = elements(self._tape, self._at, count)
        assign(self._at, self._at + count)
        return numbers

    def _placed(self, frame: Triple) -> Triple:
        point = self.point.value
        return tuple(held(self._tier.dot(frame[at : at + 3], point, frame[at + 3])) for at in range(0, len(frame), 4))

    def _solid(self, distance: Callable[..., Value], count: int) -> None:
        frame, (gain, *numbers) = self._take(FRAME), self._take(1 + count)
        with self._packet.each():
            self.result.value = self._tier.mul(distance(self._tier, self._placed(frame), *numbers), gain)

    def _linear(self) -> None:
        """A plane, a coordinate or a constant."""
        row = self._take(4)
        with self._packet.each():
            self.result.value = self._placed(row)[0]

    def _sphere(self) -> None:
        *centre, radius = self._take(4)
        with self._packet.each():
            offset = tuple(part - middle for part, middle in zip(self.point.value, centre, strict=True))
            self.result.value = solids.length(self._tier, offset) - radius

    def _box(self) -> None:
        self._solid(solids.box, 4)

    def _lathe(self) -> None:
        self._solid(solids.lathe, 4)

    def _cone(self) -> None:
        self._solid(solids.cone, 4)

    def _gyroid(self) -> None:
        self._solid(solids.gyroid, 3)

    def _grid(self) -> None:
        self._solid(lambda tier, at, per_cell, *sizes: solids.sampled(tier, self._grid_values, at, per_cell, sizes), 4)

    def _menger(self) -> None:
        """The sponge has sides of 1."""
        tier, packet, own = self._tier, self._packet, self._packet.registers()
        frame, (gain, levels) = self._take(FRAME), self._take(2)
        with packet.each():
            own.value = self._placed(frame)
            self.result.value = tier.mul(solids.box(tier, own.value, 0.5, 0.5, 0.5, 0.0), gain)
        holes, sixth = held(1.0), held(tier.mul(gain, 1 / 6))
        with counting(0, ti.cast(levels, ti.i32)):
            with packet.each():
                self.result.value = greatest(self.result.value, solids.menger_holes(tier, own.value, holes, sixth))
            assign(holes, tier.mul(holes, 3.0))
            assign(sixth, tier.mul(sixth, 1 / 3))

    def _bulb(self) -> None:
        """A point's two angles are multiplied by raising complex numbers to the power, which needs no trigonometry."""
        tier, packet = self._tier, self._packet
        frame, (gain, power, iterations, escape) = self._take(FRAME), self._take(4)
        seed, orbit, stretch, inside = (
            packet.registers(),
            packet.registers(),
            packet.register(),
            packet.register(ti.i32),
        )
        factors, products = packet.registers(5), packet.registers(5)  # two complex numbers, and the radius
        with packet.each():
            seed.value = orbit.value = self._placed(frame)
            stretch.value = 1.0
        with counting(0, ti.cast(iterations, ti.i32)):
            with packet.each():
                x, y, z = orbit.value
                radius, level = solids.length(tier, (x, y, z)), solids.length(tier, (x, z))
                inside.value = ti.select(radius < escape, 1, 0)
                inverse = held(tier.div(1.0, greatest(level, 1e-12)))
                factors.value = (y, level, tier.mul(z, inverse), tier.mul(x, inverse), radius)
                products.value = (*factors.value[:4], 1.0)
            leave_if(packet.none(inside))
            bits = held(ti.cast(power, ti.i32) - 1)
            with looping():
                with when(bits & 1), packet.each():
                    products.value = self._bulb_product(products.value, factors.value)
                assign(bits, bits >> 1)
                leave_if(bits == 0)
                with packet.each():
                    factors.value = self._bulb_product(factors.value, factors.value)
            with packet.each():
                up, level, ahead, aside, growth = products.value
                raised = (tier.mul(level, aside), up, tier.mul(level, ahead))
                for register, part, start in zip(orbit, raised, seed.value, strict=True):
                    register.update(inside.value, part + start)
                growth = greatest(tier.mul(growth, power), solids.BULB_LEAST_STRETCH)
                stretch.update(inside.value, tier.mul(growth, stretch.value) + 1)
        with packet.each():
            self.result.value = tier.mul(solids.bulb_distance(tier, seed.value, orbit.value, stretch.value), gain)

    def _bulb_product(self, a: Triple, b: Triple) -> Triple:
        tier = self._tier
        return (*tier.complex_mul(a[:2], b[:2]), *tier.complex_mul(a[2:4], b[2:4]), tier.mul(a[4], b[4]))

    def _save(self) -> None:
        with self._packet.each():
            self._memory(self._row).value = self.result.value

    def _fetch(self) -> None:
        with self._packet.each():
            self.result.value = self._memory(self._row).value

    def _joined(self, first_sign: Value, second_sign: Value) -> Triple:
        first, second = self._memory(self._row).value, self.result.value
        return held(self._tier.mul(first, first_sign)), held(self._tier.mul(second, second_sign))

    def _join(self) -> None:
        """A smooth minimum. The signs make it a union, an intersection or a difference."""
        tier, (first_sign, second_sign, width, per_four_widths) = self._tier, self._take(4)
        with self._packet.each():
            a, b = self._joined(first_sign, second_sign)
            overlap = held(greatest(width - ti.abs(a - b), 0.0))
            self.result.value = tier.mul(
                least(a, b) - tier.mul(tier.mul(overlap, per_four_widths), overlap), first_sign
            )

    def _affine(self) -> None:
        factor, offset = self._take(2)
        with self._packet.each():
            self.result.value = self._tier.mul(self.result.value, factor) + offset

    def _operate(self, name: str) -> None:
        """The first of two operands is in the row."""
        with self._packet.each():
            waiting = [self._memory(self._row).value] if name in _BINARY else []
            self.result.value = OPERATIONS[name](*waiting, self.result.value)

    def _choose(self) -> None:
        chosen = held(ti.cast(self._take(1)[0], ti.i32))
        with self._packet.each():
            self.result.update(self._memory(self._row).value != 0, self._memory(chosen).value)

    def _enter(self) -> None:
        """Moves the point into a frame, in which it can be warped, until `leave`."""
        frame = self._take(FRAME)
        with self._packet.each():
            for axis, part in enumerate(self.point.value):
                self._memory(self._row + axis).value = part
            self.point.value = self._placed(frame)

    def _leave(self) -> None:
        with self._packet.each():
            self.point.value = [self._memory(self._row + axis).value for axis in range(3)]

    def _twist(self) -> None:
        (rate,) = self._take(1)
        with self._packet.each():
            x, y, z = self.point.value
            sine, cosine = held(ti.sin(y * rate)), held(ti.cos(y * rate))
            self.point[0].value, self.point[2].value = self._tier.complex_mul((x, z), (cosine, sine))

    def _repeat(self) -> None:
        tier, periods, frequencies = self._tier, self._take(3), self._take(3)
        with self._packet.each():
            self.point.value = [
                part - tier.mul(ti.floor(tier.mul(part, frequency) + 0.5), period)
                for part, period, frequency in zip(self.point.value, periods, frequencies, strict=True)
            ]

    def _coat(self) -> None:
        coat = self._take(COAT)
        with self._packet.each():
            self.coat.value = coat

    def _save_coat(self) -> None:
        with self._packet.each():
            for offset, part in enumerate(self.coat.value, start=1):
                self._memory(self._row + offset).value = part

    def _mix_coats(self) -> None:
        """Comes just before the `join` of the same row."""
        first_sign, second_sign, width = self._take(3)
        with self._packet.each():
            a, b = self._joined(first_sign, second_sign)
            share = clamped(0.5 + (b - a) * (0.5 / greatest(width, 1e-12)))
            self.coat.value = [
                part + (self._memory(self._row + offset).value - part) * share
                for offset, part in enumerate(self.coat.value, start=1)
            ]

    def _tint(self) -> None:
        """Sets the part of the coat that the row numbers."""
        with self._packet.each():
            value = held(ti.max(self.result.value, 0.0))
            for which, part in enumerate(self.coat):
                part.update(self._row == which, value)
