"""A sculpted frame's picture: materials, soft shadows, occlusion, one reflection, sky and fog. Always the fast tier."""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value, Vec2, Vec3
from simloupe.kernels.colour import from_palette, put
from simloupe.kernels.elementary import whole_power
from simloupe.kernels.internals import element_type, local_object
from simloupe.kernels.lanes import filled, is_finite, load
from simloupe.kernels.launch import costing, unsimplified
from simloupe.kernels.raymarch.casting import HIT, NORMAL, OCCLUSION, PAINT, SHADOW, UMBRA, Caster, Marching
from simloupe.kernels.raymarch.fields import MATERIAL, Program
from simloupe.kernels.raymarch.packets import Tiling, greatest, least, mix, saturated
from simloupe.kernels.raymarch.surfaces import DEPTH, EXHAUSTED, NORMALS, SHADE, STEPS, shade_of

VIEWS = ("colour", "normals", "steps")
_FAINTEST_REFLECTION = 0.015
_OCCLUSION_WEIGHTS = ti.Vector([0.12, 0.25, 0.28, 0.25])
_PER_OCCLUSION_PLACE = ti.Vector([16 / k**2 for k in (1, 2, 3, 4)])  # its samples lie at k²/16 of its reach
_LEAST_OPENNESS = 0.22  # stands for the light that bounces into a crevice
_STEPS_AT_FULL_HEAT = 128.0
_OUT_OF_STEPS = Vec3(32 / 255, 1, 64 / 255)  # green, which the palette of steps lacks
_SHADE_SLACK = 0.015
BRIGHTEST_GLOW = 100.0


@ti.dataclass
class Lighting:
    """The sky's colours, in linear light, the settings of a look, and which pass over the picture this is."""

    zenith: Vec3
    horizon: Vec3
    ground: Vec3
    sunlight: Vec3
    shadows: Int
    softness: Float
    occlusion: Float
    reflections: Int
    fog: Float
    exposure: Float
    passes: Int  # so far
    within: Vec2  # the place in each pixel


@ti.func
def _eased(share: Value) -> Value:
    share = saturated(share)
    return share * share * (3 - 2 * share)


@ti.func
def sky(look: Static, ray: Value, sun: Value) -> Value:
    low, under = whole_power(1 - saturated(ray.y), 4), _eased(-ray.y * 1.4 - 0.1)
    near_sun = whole_power(saturated(ray.dot(sun)), 8)
    halo = near_sun * 0.1 + whole_power(near_sun, 16) * 0.5
    return mix(mix(look.zenith, look.horizon, low), look.ground, under) + halo * look.sunlight


@ti.func
def linear(colour: Value) -> Value:
    """Near enough to sRGB's curve."""
    return colour * colour * (0.75 + 0.25 * colour)


@ti.func
def clearness(depth: Value, far: Value, fog: Value) -> Value:
    """The share of a surface's light that reaches the eye. The sky's takes the place of the rest."""
    return (1 - _eased(depth / far * 2 - 1)) / whole_power(1 + whole_power(depth * fog, 2) * 0.25, 4)


@ti.func
def toned(light: Value) -> Value:
    """A filmic curve, and then a display's."""
    light = greatest(light, 0.0)
    return saturated(ti.sqrt(light * (0.7 + light * 3.6) / (1 + light * (1.1 + light * 3.45))))


@ti.func
def dither(image: Static, cell: Value) -> Value:
    """Less than one level of a colour, which hides banding."""
    levels = ti.static(65535 if element_type(image) == ti.u64 else 255)
    return (ti.cast(ti.cast(cell, ti.u32) * ti.u32(0x9E3779B9) >> 24, ti.i32) / 256 - 0.5) / levels


@local_object
class _Paths(Caster):
    """Follows a packet from the eye through its bounces. After each cast it sets up the next."""

    def __init__(
        self, program: Program, shape: Value, thread: Value, marching: Value, tape: Array, grid: Array, look: Value
    ) -> None:
        super().__init__(program, shape, thread, marching, tape, grid, True)
        self._look, self._alive = look, self.array(kind=ti.i32)
        self.colour, self._throughput, self._incoming, self._normal = (self.array(3) for _ in range(4))
        self._travelled, self._sunlit, self._scratch = self.array(), self.array(), self.array(1)

    @ti.func
    def follow(self, planes: Static, known: Value) -> None:
        """If `known`, the first hit and its normal are read from the frame's planes."""
        for lane in range(self.lanes):
            self.colour[:, lane], self._throughput[:, lane] = Vec3(0), Vec3(1)
        if known:
            self.transfer(planes, NORMALS, self._normal, False)
            self.transfer(planes, DEPTH, self._scratch, False)
            for lane in range(self.lanes):
                self.reach[lane] = self._scratch[0, lane]
        for bounce in range(1 + self._look.reflections):
            self.for_each_purpose(self._step, OCCLUSION, (known, bounce))
            if not self.any(self._alive):
                break

    @ti.func
    def _step(self, purpose: Value, state: Static) -> None:
        known, bounce = state
        given = known & (bounce == 0) & (purpose <= NORMAL)
        if not given:
            self.cast(purpose, ti.select(purpose == SHADOW, self._look.softness, float(purpose == OCCLUSION)))
        if purpose == HIT:
            self._arrive()
        elif purpose == NORMAL:
            for lane in range(self.lanes):
                self._normal[:, lane] = ti.select(given, self._normal[:, lane], self.normal(lane))
                self.material[:, lane] = filled(MATERIAL, 0.0)
        elif purpose == PAINT:
            for lane in range(self.lanes):
                self._turn_to_sun(lane)
        elif purpose == SHADOW:
            for lane in range(self.lanes):
                self._look_up(lane, bounce)
        else:
            for lane in range(self.lanes):
                self._light(lane, bounce < self._look.reflections)

    @ti.func
    def _arrive(self) -> None:
        for lane in range(self.lanes):
            self._incoming[:, lane], self._travelled[lane] = self.heading[:, lane], self.reach[lane]
        self.advance()
        for lane in range(self.lanes):
            self._alive[lane] = self.reach[lane] >= 0

    @ti.func
    def _turn_to_sun(self, lane: Value) -> None:
        normal, lift, sun = self._normal[:, lane], self.span[lane] * 1.5, self.marching.view.sun
        self.origin[:, lane] = self.origin[:, lane] + lift * normal
        self.heading[:, lane], self.span[lane] = sun, lift * 2
        wanted = (self._alive[lane] != 0) & (self._look.shadows != 0) & (normal.dot(sun) > 0)
        self.reach[lane] = ti.select(wanted, self.marching.far * 0.5, -1.0)

    @ti.func
    def _look_up(self, lane: Value, bounce: Value) -> None:
        self._sunlit[lane] = _eased((least(self.samples[0, lane], 1.0) - UMBRA) * (1 / (1 - UMBRA)))
        self.heading[:, lane], radius = self._normal[:, lane], self._look.occlusion
        self.reach[lane] = ti.select((self._alive[lane] != 0) & (radius > 0) & (bounce == 0), radius, -1.0)

    @ti.func
    def _light(self, lane: Value, may_bounce: Value) -> None:
        look, sun, far = self._look, self.marching.view.sun, self.marching.far
        ray, normal, depth = self._incoming[:, lane], self._normal[:, lane], self._travelled[lane]
        material = saturated(self.material[:, lane])
        paint, gloss, metal = material[:3], material[3], material[4]
        glow, alive = least(greatest(self.material[5, lane], 0.0), BRIGHTEST_GLOW), self._alive[lane]
        albedo = linear(paint)
        facing = saturated(-ray.dot(normal))
        mirrored = ray + 2 * facing * normal

        clearances = least(self.samples[:, lane], 1e9) * (1 / greatest(self.reach[lane], 1e-9)) * _PER_OCCLUSION_PLACE
        openness = greatest(1 - saturated(1 - clearances).dot(_OCCLUSION_WEIGHTS), _LEAST_OPENNESS)
        ambient = mix(look.ground, mix(look.zenith, look.horizon, 0.4), 0.5 + 0.5 * normal.y) * openness
        direct = greatest(normal.dot(sun), 0.0) * self._sunlit[lane]
        blur = whole_power(mix(0.8, 0.3, gloss), 4)
        glint = direct * gloss * blur / whole_power(blur + (1 - mirrored.dot(sun)), 2) * 0.5
        lit = albedo * ((look.sunlight * direct + ambient) * (1 - metal * gloss * 0.85) + glow)
        behind = sky(look, ray, sun)
        lit = ti.select(self.material[6, lane] >= 1, albedo * behind * mix(0.3, 1.0, facing), lit)  # a sketch of glass
        lit += look.sunlight * glint * mix(0.06, albedo * 0.3, metal)

        fresnel = gloss * (0.05 + 0.75 * whole_power(1 - facing, 5))
        mirror = mix(fresnel, mix(albedo, 1.0, fresnel) * mix(0.3, 0.9, gloss), metal)
        clear = clearness(depth, far, look.fog)
        onward = ti.select(alive, self._throughput[:, lane] * mirror * clear, 0.0)
        bouncing = may_bounce & (onward.sum() > 3 * _FAINTEST_REFLECTION)
        lit += ti.select(bouncing, 0.0, mirror * sky(look, mirrored, sun) * openness)
        shown = self._throughput[:, lane] * ti.select(alive, mix(behind, lit, clear), behind)
        self.colour[:, lane] = self.colour[:, lane] + ti.select(depth < 0, 0.0, shown)
        self._throughput[:, lane], self._alive[lane] = onward, bouncing
        self.heading[:, lane], self.reach[lane] = mirrored, ti.select(bouncing, far, -1.0)


@costing(lambda shape, marching, span: (0, 12 * Tiling(shape).pixels_in(span, marching["size"])))
@unsimplified
@ti.kernel
def light(
    program: Static,
    shape: Static,
    marching: Marching,
    tape: Array,
    grid: Array,
    planes: Array,
    look: Lighting,
    means: Array,
    span: Int2,
) -> None:
    """Adds a pass to the mean colour of the earlier ones, for a span of threads."""
    ti.loop_config(block_dim=shape.block)
    for thread in range(span[0], span[1]):
        paths = _Paths(program, shape, thread, marching, tape, grid, look)
        paths.aim(look.within)
        paths.follow(planes, look.passes == 0)
        for lane in range(paths.lanes):
            paths.colour[:, lane] = toned(paths.colour[:, lane] * look.exposure)
        if look.passes:
            earlier = paths.array(3)
            paths.transfer(means, 0, earlier, False)
            for lane in range(paths.lanes):
                paths.colour[:, lane] = mix(earlier[:, lane], paths.colour[:, lane], 1 / (look.passes + 1))
        paths.transfer(means, 0, paths.colour, True)


@costing(lambda cells: (0, 20 * cells))
@ti.kernel
def colour_pixels(planes: Array, means: Array, cells: Int, sun: Vec3, palette: Array, view: Int, image: Array) -> None:
    """A shade that is not its normal's has been put there, by a replay or a planted fault, and is shown as it is."""
    ti.loop_config(block_dim=512)
    for cell in range(cells):
        shade, normal = planes[SHADE * cells + cell], load(planes, NORMALS * cells + cell, 3, cells)
        solid = normal.norm_sqr() > 0
        colour = ti.select(solid, normal * 0.5 + 0.5, 0.05)
        if view == 0:
            colour = load(means, cell, 3, cells) + dither(image, cell)
            if abs(shade - shade_of(normal, sun) * solid) > _SHADE_SLACK:
                colour = Vec3(shade)
        elif view == 2:
            colour = from_palette(palette, ti.sqrt(planes[STEPS * cells + cell] / _STEPS_AT_FULL_HEAT))
            colour = ti.select(planes[EXHAUSTED * cells + cell] > 0, _OUT_OF_STEPS, colour)
        put(image, cell, colour, is_finite(shade))
