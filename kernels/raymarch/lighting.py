"""A sculpted frame's picture: coats, soft shadows, occlusion, one reflection, sky and fog. Always the fast tier."""

from enum import IntEnum

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, traced
from simloupe.kernels.colour import FAULT, from_palette, packed
from simloupe.kernels.control import assign, counting, leave_if, switch, when
from simloupe.kernels.launch import Kernel, unsimplified
from simloupe.kernels.raymarch.casting import NORMAL, OCCLUSION, PAINT, SHADOW, UMBRA, Caster, Stage
from simloupe.kernels.raymarch.packets import Packet, Triple, clamped, greatest, least
from simloupe.kernels.raymarch.surfaces import DEPTH, EXHAUSTED, NORMALS, SHADE, STEPS, shade_of
from simloupe.kernels.threads import LaunchShape
from simloupe.kernels.tiers import FAST
from simloupe.kernels.values import element, elements, held, is_finite, mix


class Look(IntEnum):
    ZENITH, HORIZON, GROUND, SUNLIGHT = 0, 3, 6, 9
    SHADOWS, SOFTNESS, OCCLUSION, BOUNCES, FOG, EXPOSURE, SIZE = range(12, 19)


VIEWS = ("colour", "normals", "steps")
_FAINTEST_REFLECTION = 0.015
_OCCLUSION_WEIGHTS = (0.12, 0.25, 0.28, 0.25)
_LEAST_OPENNESS = 0.22  # stands for the light that bounces into a crevice
_STEPS_AT_FULL_HEAT = 128.0
_OUT_OF_STEPS = 0xFF40FF20  # green, which the palette of steps lacks
_SHADE_SLACK = 0.015


def _squared(value: Value, times: int) -> Value:
    for _ in range(times):
        value = held(value * value)
    return value


def _eased(share: Value) -> Value:
    share = clamped(share)
    return share * share * (3 - 2 * share)


class _Painter:
    """Follows a packet from the eye through its bounces. After each cast it sets up the next."""

    def __init__(self, packet: Packet, tape: Array, grid: Array, look: Array) -> None:
        self._packet, self._look = packet, look
        self.caster = Caster(FAST, packet, tape, grid, lights=True)
        self.colour, self._weight, self._view, self.normal = (packet.registers() for _ in range(4))
        self._depth, self._sunlit = packet.registers(2)
        self._alive = packet.register(ti.i32)

    def _setting(self, at: Look) -> Value:
        return held(element(self._look, int(at)))

    def _sky(self) -> tuple[Triple, ...]:
        colours = (Look.ZENITH, Look.HORIZON, Look.GROUND, Look.SUNLIGHT)
        return (*(elements(self._look, int(at), 3) for at in colours), self.caster.vector(Stage.SUN))

    def follow(self, known: Value, planes: Array, columns: Value, rows: Value) -> None:
        """If `known`, the first hit and its normal are read from the frame's planes."""
        packet, caster = self._packet, self.caster
        with packet.each():
            self.colour.value, self._weight.value = (0.0,) * 3, (1.0,) * 3
        with when(known), packet.each(), when(caster.reach.value >= 0):
            column, row = packet.pixel(columns)
            places = [(plane * rows + row) * columns + column for plane in (DEPTH, *range(NORMALS, NORMALS + 3))]
            caster.reach.value, *self.normal.value = [held(element(planes, place)) for place in places]
        softness, bounces = self._setting(Look.SOFTNESS), held(ti.cast(self._setting(Look.BOUNCES), ti.i32))
        with counting(0, bounces) as bounce:
            with counting(0, OCCLUSION + 1) as purpose:
                given = held(known & (bounce == 0) & (purpose <= NORMAL))
                with when(given == 0):
                    caster.cast(
                        purpose, held(ti.select(purpose == SHADOW, softness, ti.select(purpose > PAINT, 1.0, 0.0)))
                    )
                last = bounce + 1 == bounces
                after = [self._arrive, lambda: self._face(given), self._turn_to_sun, lambda: self._look_up(bounce)]
                switch(purpose, [*after, lambda: self._light(last)])
            leave_if(packet.none(self._alive))

    def _arrive(self) -> None:
        with self._packet.each():
            self._view.value, self._depth.value = self.caster.heading.value, self.caster.reach.value
        self.caster.advance()
        with self._packet.each():
            self._alive.value = ti.select(self.caster.reach.value < 0, 0, 1)

    def _face(self, given: Value) -> None:
        with when(given == 0), self._packet.each():
            self.normal.value = self.caster.normal()
        with self._packet.each():
            self.caster.coat.value = (0.0,) * 6

    def _turn_to_sun(self) -> None:
        caster, sun = self.caster, self.caster.vector(Stage.SUN)
        reach = held(ti.select(self._setting(Look.SHADOWS) > 0, caster.setting(Stage.FAR) * 0.5, -1.0))
        with self._packet.each():
            normal, lift = self.normal.value, held(caster.span.value * 1.5)
            caster.origin.value = [start + lift * out for start, out in zip(caster.origin.value, normal, strict=True)]
            caster.heading.value, caster.span.value = sun, lift * 2
            caster.reach.value = ti.select((self._alive.value != 0) & (FAST.dot(normal, sun) > 0), reach, -1.0)

    def _look_up(self, bounce: Value) -> None:
        caster, radius = self.caster, self._setting(Look.OCCLUSION)
        with self._packet.each():
            self._sunlit.value = _eased((least(caster.samples[0].value, 1.0) - UMBRA) * (1 / (1 - UMBRA)))
            caster.heading.value = self.normal.value
            caster.reach.value = ti.select((self._alive.value != 0) & (radius > 0) & (bounce == 0), radius, -1.0)

    def _openness(self) -> Value:
        per_radius, openness = held(1 / greatest(self.caster.reach.value, 1e-9)), 1.0
        for k, (sample, weight) in enumerate(zip(self.caster.samples.value, _OCCLUSION_WEIGHTS, strict=True), start=1):
            openness = openness - weight * clamped(1 - least(sample, 1e9) * per_radius * (16 / k**2))
        return clamped(openness, _LEAST_OPENNESS)

    def _light(self, last: Value) -> None:
        caster, sky, fog = self.caster, self._sky(), self._setting(Look.FOG)
        zenith, horizon, ground, sunlight, sun = sky
        far = caster.setting(Stage.FAR)
        with self._packet.each():
            view, normal, depth, alive = self._view.value, self.normal.value, self._depth.value, self._alive.value
            *paint, gloss, metal, glow = (
                clamped(part, 0.0, 100.0 if k == 5 else 1.0) for k, part in enumerate(caster.coat.value)
            )
            facing, openness = clamped(-FAST.dot(view, normal)), self._openness()
            mirrored = tuple(held(ahead + 2 * facing * out) for ahead, out in zip(view, normal, strict=True))
            direct = held(greatest(FAST.dot(normal, sun), 0.0) * self._sunlit.value)
            blur = held(_squared(mix(0.8, 0.3, gloss), 2))
            glint = held(direct * gloss * blur / _squared(blur + (1 - FAST.dot(mirrored, sun)), 1) * 0.5)
            fresnel = held(gloss * (0.05 + 0.75 * _squared(1 - facing, 2) * (1 - facing)))
            clear = (1 - _eased(depth / far * 2 - 1)) / _squared(1 + _squared(depth * fog, 1) * 0.25, 2)
            clear = held(ti.select(alive, clear, 0.0))
            behind, reflected = _sky_towards(sky, view), _sky_towards(sky, mirrored)
            albedos = [held(part * part * (0.75 + 0.25 * part)) for part in paint]  # near enough to sRGB's curve
            mirrors = [
                held(mix(fresnel, mix(albedo, 1.0, fresnel) * mix(0.3, 0.9, gloss), metal)) for albedo in albedos
            ]
            weights = [ti.select(depth < 0, 0.0, weight) for weight in self._weight.value]
            onward = [held(weight * mirror * clear) for weight, mirror in zip(weights, mirrors, strict=True)]
            bouncing = held((onward[0] + onward[1] + onward[2] > 3 * _FAINTEST_REFLECTION) & (last == 0))
            for k, (albedo, mirror) in enumerate(zip(albedos, mirrors, strict=True)):
                ambient = mix(ground[k], mix(zenith[k], horizon[k], 0.4), 0.5 + 0.5 * normal[1]) * openness
                lit = albedo * ((sunlight[k] * direct + ambient) * (1 - metal * gloss * 0.85) + glow)
                lit = lit + sunlight[k] * glint * mix(0.06, albedo * 0.3, metal)
                lit = lit + ti.select(bouncing, 0.0, mirror * reflected[k] * openness)
                shown = ti.select(alive, mix(behind[k], lit, clear), behind[k])
                self.colour[k].value = self.colour[k].value + ti.select(depth < 0, 0.0, weights[k] * shown)
            self._weight.value, self._alive.value = onward, ti.select(bouncing, alive, 0)
            caster.heading.value, caster.reach.value = mirrored, ti.select(self._alive.value, far, -1.0)


def _sky_towards(sky: tuple[Triple, ...], ray: Triple) -> Triple:
    zenith, horizon, ground, sunlight, sun = sky
    low, under = _squared(1 - clamped(ray[1]), 2), _eased(-ray[1] * 1.4 - 0.1)
    near_sun = _squared(clamped(FAST.dot(ray, sun)), 3)
    halo = held(near_sun * 0.1 + _squared(near_sun, 4) * 0.5)
    return tuple(held(mix(mix(zenith[k], horizon[k], low), ground[k], under) + halo * sunlight[k]) for k in range(3))


def _toned(light: Value) -> Value:
    """A filmic curve, and then a display's."""
    light = held(greatest(light, 0.0))
    return clamped(FAST.sqrt(light * (0.7 + light * 3.6) / (1 + light * (1.1 + light * 3.45))))


@traced
def _light_packet(
    shape: LaunchShape, thread: Value, arrays: Triple, size: Triple, shift: Triple, passes: Value
) -> None:
    (tape, grid, look, planes, sums), (columns, rows) = arrays, size
    packet = Packet(shape, thread)
    painter = _Painter(packet, tape, grid, look)
    painter.caster.aim(columns, rows, shift)
    painter.follow(held(passes == 0), planes, columns, rows)
    exposure = held(element(look, int(Look.EXPOSURE)))
    with packet.each():
        painter.colour.value = [_toned(part * exposure) for part in painter.colour.value]
    with packet.each():
        column, row = packet.pixel(columns)
        with when((column < columns) & (row < rows)):
            for plane, part in enumerate(painter.colour.value):
                mean = element(sums, (plane * rows + row) * columns + column)
                assign(mean, ti.select(passes == 0, part, mix(mean, part, 1 / ti.cast(passes + 1, ti.f32))))


@unsimplified
@Kernel
def light(
    tier: Static,
    shape: Static,
    tape: Array,
    grid: Array,
    look: Array,
    planes: Array,
    means: Array,
    columns: Int,
    rows: Int,
    across: Float,
    down: Float,
    passes: Int,
    first: Int,
    end: Int,
) -> None:
    """Adds a pass, through a place within each pixel, to the mean colour of so many earlier ones."""
    ti.loop_config(block_dim=shape.block)
    for thread in range(first, end):
        _light_packet(shape, thread, (tape, grid, look, planes, means), (columns, rows), (across, down), passes)


@Kernel
def develop(
    tier: Static, tape: Array, planes: Array, means: Array, palette: Array, cells: Int, view: Int, image: Array
) -> None:
    """A shade that is not its normal's has been put there, by a replay or a planted fault, and is shown as it is."""
    ti.loop_config(block_dim=512)
    for cell in range(cells):
        shade = planes[SHADE * cells + cell]
        normal = ti.Vector([planes[(NORMALS + axis) * cells + cell] for axis in ti.static(range(3))])
        solid = normal.norm_sqr() > 0
        colour = ti.select(solid, normal * 0.5 + 0.5, 0.05)
        if view == 0:
            grain = ti.cast(ti.cast(cell, ti.u32) * ti.u32(0x9E3779B9) >> 24, ti.i32) / 256 - 0.5  # hides banding
            colour = ti.Vector([means[part * cells + cell] for part in ti.static(range(3))]) + grain / 255
            sun = elements(tape, ti.static(int(Stage.SUN)), 3)
            if ti.abs(shade - shade_of(tier, (normal[0], normal[1], normal[2]), sun) * solid) > _SHADE_SLACK:
                colour = ti.Vector([shade, shade, shade])
        elif view == 2:
            colour = from_palette(palette, tier.sqrt(planes[STEPS * cells + cell] / _STEPS_AT_FULL_HEAT))
        pixel = packed(colour)
        if view == 2 and planes[EXHAUSTED * cells + cell] > 0:
            pixel = ti.u32(_OUT_OF_STEPS)
        image[cell] = ti.select(is_finite(shade), pixel, ti.u32(FAULT))
