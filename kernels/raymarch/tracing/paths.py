"""Following paths of light backward from the lens, and adding them to the film.

At each surface a path picks one way of scattering. If that is not sharp, a second ray is aimed at a source of light.
Both gather whatever shines along them, weighted by the power heuristic (Veach and Guibas, 1995). A lane whose path has
ended starts its pixel's next sample at once, and sums its samples in order, so how work is divided changes no byte.
"""

import math

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value, Vec3
from simloupe.kernels.colour import put
from simloupe.kernels.elementary import whole_power
from simloupe.kernels.internals import local_object
from simloupe.kernels.lanes import is_finite, load, store
from simloupe.kernels.launch import costing, unsimplified
from simloupe.kernels.raymarch.casting import Marching
from simloupe.kernels.raymarch.lighting import BRIGHTEST_GLOW, clearness, dither, linear, sky, toned
from simloupe.kernels.raymarch.packets import Tiling, greatest, least, mix, saturated
from simloupe.kernels.raymarch.tracing.crossings import GLOSS, GLOW, INDEX, METAL, Crossings
from simloupe.kernels.raymarch.tracing.sampler import hashed, pairs
from simloupe.kernels.raymarch.tracing.scattering import (
    around,
    fresnel,
    glossy_density,
    root,
    tangents,
    unit,
    visible_facet,
)
from simloupe.kernels.raymarch.tracing.sources import Sources

_COAT = 1.5  # the index of refraction of an opaque solid's gloss
_SHARP = 0.002  # a lobe with a smaller alpha aims at no source
_BLURRING = 0.25  # a roughness after which light that comes through gloss or glass is a caustic
_DARKEST_GLASS = 1e-6
_BLURRED, _CAUSTIC = 2, 1  # bits of a path's history
_Medium = ti.types.vector(5, ti.f32)  # the logarithm of its colour, its gloss and its index of refraction


@ti.dataclass
class Tracing:
    """A frame's light and lens, and the samples to take."""

    zenith: Vec3
    horizon: Vec3
    ground: Vec3
    sunlight: Vec3
    fog: Float
    caustics: Float  # the most radiance that a caustic sees
    bounces: Int
    lens_right: Vec3
    lens_up: Vec3
    focus: Float
    first_lamp: Int
    end_of_lamps: Int
    aims: Int  # whether there is any source to aim at
    glows: Int  # whether any part may glow
    seed: Int
    corner: Int2  # of a tile. A pixel's random numbers go by its place in the whole picture
    samples: Int2  # the first, and the one after the last


@local_object
class _Paths(Crossings):
    def __init__(self, tracing: Value, table: Array, *scene: Value) -> None:
        super().__init__(*scene)
        self._tracing, self._sources = tracing, Sources(table, tracing)
        self.total, self._light, self._throughput, self._ray, self._weight = (self.array(3) for _ in range(5))
        self._medium = self.array(_Medium.n)  # the glass or air that the path is in
        # For each steradian, of the surface's own choice of the present ray and of the path's next. 0 if none is aimed.
        self._density, self._next_density = self.array(), self.array()
        self._sample, self._bounce, self._history, self._busy, self._casting = (
            self.array(kind=ti.i32) for _ in range(5)
        )
        self._key = self.array(kind=ti.u32)

    @ti.func
    def follow(self) -> None:
        """Adds each lane's samples to its `total`."""
        for lane in range(self.lanes):
            column, row = ti.cast(self.pixel(lane) + self._tracing.corner, ti.u32)
            self._key[lane] = hashed(hashed(ti.cast(self._tracing.seed, ti.u32)) ^ hashed((row << 16) + column))
            self._sample[lane], self._bounce[lane], self._light[:, lane] = self._tracing.samples[0] - 1, -1, Vec3(0)
        while True:
            for lane in range(self.lanes):
                self._resume(lane)
            if not self.any(self._busy):
                break
            for aimed in range(2):
                for lane in range(self.lanes):
                    self.reach[lane] = ti.select(self._casting[lane], self._to_the_sky(lane), -1.0)
                self.cross(aimed & (self._tracing.glows == 0))
                for lane in range(self.lanes):
                    if self._casting[lane]:
                        self._gather(lane, aimed)
                        if aimed == 0:
                            self._scatter(lane)

    @ti.func
    def _resume(self, lane: Value) -> None:
        if self._bounce[lane] < 0:
            self.total[:, lane], self._light[:, lane] = self.total[:, lane] + self._light[:, lane], Vec3(0)
            self._sample[lane] += 1
            if self._sample[lane] < self._tracing.samples[1]:
                self._start(lane)
        self._busy[lane] = self._bounce[lane] >= 0
        self._casting[lane], self._density[lane] = self._busy[lane], self._next_density[lane]
        self.heading[:, lane], self._weight[:, lane] = self._ray[:, lane], self._throughput[:, lane]

    @ti.func
    def _start(self, lane: Value) -> None:
        tracing, view = self._tracing, self.marching.view
        first, second = pairs(self._key[lane], self._sample[lane], 0, 2)
        u, v = self.film_point(lane, ti.Vector([first[0], second[0]]))
        x, y = around(ti.sqrt(first[1]), second[1])
        lens = tracing.lens_right * x + tracing.lens_up * y
        self.origin[:, lane] = view.eye + lens
        self._ray[:, lane] = unit((view.forward + u * view.right + v * view.up) * tracing.focus - lens)
        self._throughput[:, lane], self._medium[:, lane] = Vec3(1), _Medium(Vec3(0), 1, 1)
        self._bounce[lane], self._history[lane], self._next_density[lane] = 0, 0, 0.0

    @ti.func
    def _to_the_sky(self, lane: Value) -> Value:
        """The world ends at `far` from the eye."""
        offset, far = self.origin[:, lane] - self.marching.view.eye, self.marching.far
        along = offset.dot(self.heading[:, lane])
        return greatest(root(along * along + far * far - offset.norm_sqr()) - along, 0.0)

    @ti.func
    def _gather(self, lane: Value, aimed: Value) -> None:
        tracing, heading, reach = self._tracing, self.heading[:, lane], self.reach[lane]
        caustic, behind = self._history[lane] & _CAUSTIC, sky(tracing, heading, self.marching.view.sun)
        light, theirs = self._sources.survey(self.origin[:, lane], heading, reach, caustic)
        if reach < 0:
            light += behind
        else:
            clear = Vec3(1)
            if (aimed == 0) & (self._bounce[lane] == 0):
                clear = Vec3(clearness(reach, self.marching.far, tracing.fog))
                light += behind * (1 - clear)
            elif self._medium[:3, lane].sum() < 0:  # Beer and Lambert's law
                clear = ti.exp(self._medium[:3, lane] * reach)
            glow = linear(saturated(self.material[:3, lane])) * least(
                greatest(self.material[GLOW, lane], 0.0), BRIGHTEST_GLOW
            )
            light += ti.select(caustic, least(glow, tracing.caustics), glow) * clear
            self._throughput[:, lane] = self._throughput[:, lane] * ti.select(aimed, 1.0, clear)
        ours = self._density[lane]
        share = ti.select(
            ours > 0, ours * ti.select(aimed, theirs, ours) / (ours * ours + theirs * theirs + 1e-30), 1.0
        )
        self._light[:, lane] = self._light[:, lane] + self._weight[:, lane] * light * share

    @ti.func
    def _scatter(self, lane: Value) -> None:
        """Sets the path's next ray, and leaves in `heading` the one that is aimed, if `_casting`."""
        tracing, bounce = self._tracing, self._bounce[lane]
        self._bounce[lane], self._casting[lane] = -1, 0
        if (self.reach[lane] >= 0) & (bounce < tracing.bounces):
            first, second = pairs(self._key[lane], self._sample[lane], bounce + 1, 3)
            normal, medium, paint = self.normal[:, lane], self._medium[:, lane], saturated(self.material[:5, lane])
            across, along = tangents(normal)
            back = -self.heading[:, lane]
            back = unit(Vec3(back.dot(across), back.dot(along), greatest(back.dot(normal), 1e-4)))
            empty = self.is_empty_beyond(lane)
            paint, index = ti.select(empty, 1.0, paint), ti.select(empty, 1.0, self.material[INDEX, lane])
            glass, albedo = index >= 1, linear(paint[:3])
            roughness = 1 - ti.select(glass, least(paint[GLOSS], medium[3]), paint[GLOSS])
            alpha, circle = roughness * roughness, around(1.0, second[0])
            facet = visible_facet(back, alpha, first[0], circle)
            incident = least(greatest(back.dot(facet), 1e-6), 1.0)

            # What is reflected by facets, and the rest, which is refracted or else scattered evenly.
            ratio = ti.select(glass, medium[4] / greatest(index, 1.0), 1 / _COAT)
            reflectance, refracted = fresnel(ti.select(glass, incident, back.z), ratio)
            reflected, rest = Vec3(reflectance), Vec3(1 - reflectance)
            if not glass:
                coat, metal = reflectance * paint[GLOSS], paint[METAL]
                reflected = mix(Vec3(coat), mix(albedo, 1.0, whole_power(1 - back.z, 5)), metal)
                rest = albedo * ((1 - metal) * (1 - coat))
            chance = reflected.sum() / greatest(reflected.sum() + rest.sum(), 1e-20)
            if bounce < 2:  # a faint reflection of a bright lamp would be noisy
                chance = greatest(chance, least(4 * chance, 0.25))
            reflects = first[2] < chance
            matte = (reflects == 0) & (glass == 0)
            kept = ti.select(reflects, reflected, rest) / greatest(ti.select(reflects, chance, 1 - chance), 1e-20)
            throughput, side = self._throughput[:, lane] * kept, 1.0

            onward = facet * (incident + incident) - back
            if matte:
                onward = Vec3(circle * ti.sqrt(first[0]), ti.sqrt(1 - first[0]))
            elif not reflects:
                onward, side = facet * (ratio * incident - refracted) - back * ratio, -1.0
                absorption = Vec3(0)
                if albedo.sum() < 3:
                    absorption = ti.log(greatest(albedo, _DARKEST_GLASS))
                self._medium[:, lane] = _Medium(absorption, paint[GLOSS], index)
            onward.z = abs(onward.z) * side
            self._ray[:, lane] = unit(across * onward.x + along * onward.y + normal * onward.z)
            self.origin[:, lane] = self.point[:, lane] + normal * (self.grain[lane] * side)
            blurred = self._history[lane] >= _BLURRED
            caustic = ti.select((blurred | glass & (roughness > _BLURRING)) & (matte == 0), _CAUSTIC, 0)
            self._history[lane] = ti.select(blurred | matte | (roughness > _BLURRING), _BLURRED, 0) + caustic

            self._next_density[lane] = 0.0
            if (tracing.aims != 0) & (glass == 0) & (medium[4] == 1) & (matte | (alpha > _SHARP)):
                heading = self._sources.aim(self.origin[:, lane], caustic, first[1], second[1])
                aim = Vec3(heading.dot(across), heading.dot(along), heading.dot(normal))
                densities = ti.Vector([onward.z, aim.z]) * (1 / math.pi)
                if not matte:
                    densities = ti.Vector([glossy_density(back, onward, alpha), glossy_density(back, aim, alpha)])
                self._next_density[lane], self._density[lane] = greatest(densities, 1e-12)
                self.heading[:, lane], self._weight[:, lane], self._casting[lane] = heading, throughput, aim.z > 0

            survival = least(3 * greatest(greatest(throughput.x, throughput.y), throughput.z), 1.0)  # Russian roulette
            if second[2] < survival:
                self._throughput[:, lane], self._bounce[lane] = throughput / survival, bounce + 1


@costing(lambda shape, marching, span: (0, 24 * Tiling(shape).pixels_in(span, marching["size"])))
@unsimplified
@ti.kernel
def trace_paths(
    program: Static,
    shape: Static,
    marching: Marching,
    tape: Array,
    grid: Array,
    tracing: Tracing,
    sources: Array,
    totals: Array,
    radiance: Array,
    span: Int2,
) -> None:
    """Adds samples to each pixel's red, green and blue totals, and gives their means, for a span of threads."""
    ti.loop_config(block_dim=shape.block)
    for thread in range(span[0], span[1]):
        paths = _Paths(tracing, sources, program, shape, thread, marching, tape, grid)
        for lane in range(paths.lanes):
            paths.total[:, lane] = ti.select(tracing.samples[0] > 0, load(totals, 3 * paths.cell(lane), 3), 0.0)
        paths.follow()
        for lane in range(paths.lanes):
            column, row = paths.place(lane)
            if (column < marching.size.x) & (row < marching.size.y):
                store(totals, 3 * paths.cell(lane), paths.total[:, lane])
                store(radiance, 3 * paths.cell(lane), paths.total[:, lane] / float(tracing.samples[1]))


@costing(lambda pixels: (0, 16 * pixels))
@ti.kernel
def tone_map(radiance: Array, pixels: Int, exposure: Float, image: Array) -> None:
    """For the first of a picture's pixels."""
    ti.loop_config(block_dim=512)
    for pixel in range(pixels):
        light = load(radiance, 3 * pixel, 3)
        put(image, pixel, toned(light * exposure) + dither(image, pixel), is_finite(light.sum()))
