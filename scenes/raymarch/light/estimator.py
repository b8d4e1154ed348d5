"""A second estimator of radiance, in float64 NumPy, for the oracle.

It has the kernels' mean, and reaches it by other ways. Its numbers are independent ones. It weighs no two strategies: a
rough surface takes the sun and lamps by sampling their areas alone, and all else is found by chance alone. It finds
facets by shooting rays at an ellipsoid, and works out Fresnel's and Snell's laws from angles.
"""

from typing import Any, NamedTuple

import numpy as np

from simloupe.scenes.geometry.vectors import dot
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.raymarch.language.reader import read_shape
from simloupe.scenes.raymarch.light.surfaces import AIR, Crossing, Surfaces
from simloupe.scenes.raymarch.sculpt.fields import norm
from simloupe.scenes.raymarch.sculpt.lights import SKIES, WIDEST_SUN, linear
from simloupe.scenes.raymarch.sculpt.materials import BRIGHTEST_GLOW, GLOSS, GLOW, INDEX, METAL, brightest_glow
from simloupe.scenes.raymarch.sculpt.parameters import Sculpt

SURFACES = ("the sky", "plain surfaces", "metal", "glass", "glowing surfaces")
_COAT, _BLURRING = 1.5, 0.25
_ROUGH = 0.22  # a smoother surface finds the sun and lamps by chance
_UP = np.array([0.0, 1.0, 0.0])


def _unit(vectors: Numbers) -> Any:
    return vectors / np.maximum(norm(*vectors), 1e-300)


def _smoothstep(share: Numbers) -> Any:
    share = np.clip(share, 0, 1)
    return share**2 * (3 - 2 * share)


def _reflectance(incidence: Numbers, before: Any, after: Any) -> tuple[Any, Any]:
    """Fresnel's sine and tangent laws, and the angle of refraction by Snell's."""
    incidence = np.maximum(incidence, 1e-7)
    sine = np.sin(incidence) * before / after
    refraction = np.arcsin(np.minimum(sine, 1))
    less, more = incidence - refraction, incidence + refraction
    share = ((np.sin(less) / np.sin(more)) ** 2 + (np.tan(less) / np.tan(more)) ** 2) / 2
    return np.where(sine >= 1, 1, share), refraction


def _mirrored(heading: Numbers, normal: Numbers) -> Any:
    return heading - 2 * dot(heading, normal) * normal


def _glossy(back: Numbers, onward: Numbers, normal: Numbers, alpha: Numbers) -> Any:
    """The share of a rough mirror's light that leaves along `onward`, for each steradian (Walter and others, 2007)."""
    cosine, total = np.maximum(dot(back, normal), 1e-4), np.zeros_like(alpha)
    unmasked = 2 / (1 + np.sqrt(1 + (alpha * np.tan(np.arccos(np.minimum(cosine, 1)))) ** 2))
    for heading in (onward, _mirrored(onward, normal)):
        tilt = np.arccos(np.clip(dot(_unit(back + heading), normal), -1, 1))
        facets = alpha**2 / (np.pi * np.cos(tilt) ** 4 * (alpha**2 + np.tan(tilt) ** 2) ** 2)
        total = total + np.where(tilt < np.pi / 2, facets, 0)
    return total * unmasked / (4 * cosine)


class _LivePaths(NamedTuple):
    """The paths that are still going. The last axis counts them."""

    number: Cells
    origin: Numbers
    heading: Numbers
    weight: Numbers
    medium: Numbers
    blurred: Numbers  # it has met a rough surface
    caustic: Numbers  # and then a glossy one or glass
    sampled: Numbers  # its last surface has taken the sun and lamps already

    def only(self, chosen: Numbers) -> "_LivePaths":
        return _LivePaths(*(part[..., chosen] for part in self))


class _Lamp(NamedTuple):
    """A rectangle that gives light from its front."""

    centre: Numbers
    front: Numbers
    sides: Numbers  # a row each
    radiance: Numbers


class Estimator:
    """Traces paths through one frame."""

    def __init__(self, scene: Sculpt, index: int) -> None:
        self._scene, self._light, self._surfaces = scene, scene.light, Surfaces(scene, index)
        self._camera = scene.camera_at(index)
        self._random = np.random.default_rng([index, scene.light.seed, *scene.corner])
        *sky, sunlight = np.array(SKIES[scene.look.sky], float)[..., None]
        self._sky_colours, self._sunlight = np.array(sky) * self._light.sky, sunlight * self._light.sun
        self._sun = _unit(np.array(scene.sun)[:, None])
        self._lamps = []
        for lamp in self._light.lamps:
            right, up, front = _axes(lamp.position, lamp.target)
            sides = np.array([right * lamp.size[0], up * lamp.size[1]])
            self._lamps.append(
                _Lamp(np.array(lamp.position)[:, None], front[:, None], sides, np.array(lamp.shine)[:, None])
            )
        tree = read_shape(scene.shape)
        numbers = tree.numbers_at(scene.variables_at(index))
        self._glow = max(brightest_glow(part, numbers) for part in tree.parts)
        self._met_a_lens = False  # any surface that finds the sun and lamps by chance

    def brightest(self, caustic: bool) -> float:
        """The most that one ray can gather, among all rays or among those that make caustics."""
        sun = self._sunlight.max() / np.sin(self._sun_radius(np.array(caustic))) ** 2
        lamps = [min(lamp.radiance.max(), self._light.caustics if caustic else np.inf) for lamp in self._lamps]
        return float(max(sun, self._glow, *lamps) + self._sky_colours.max() + self._sunlight.max())

    def rarest(self) -> float:
        """The most that a path so far could have gained by luck, in any part of the picture."""
        return (
            self.brightest(True)
            if self._met_a_lens
            else float(self._glow + self._sky_colours.max() + self._sunlight.max())
        )

    def surfaces_seen(self, pixels: Cells) -> Cells:
        """Which of `SURFACES` is at each pixel's centre."""
        origin, heading = self._from_the_lens(pixels, np.full((2, len(pixels)), 0.5), np.zeros((2, len(pixels))))
        crossed, seen = self._surfaces.crossing(origin, heading), np.zeros(len(pixels), np.int64)
        hit = crossed.part >= 0
        _, _, material = self._arrive(origin[:, hit], heading[:, hit], Crossing(*(part[hit] for part in crossed)))
        seen[hit] = np.select([material[GLOW] > 0, material[INDEX] >= 1, material[METAL] > 0.5], [4, 3, 2], 1)
        return seen

    def radiance(self, pixels: Cells) -> Numbers:
        """One sample for each, with a row for red, green and blue."""
        count = len(pixels)
        rays = self._from_the_lens(pixels, self._random.random((2, count)), self._in_a_disk(count))
        paths = _LivePaths(
            np.arange(count), *rays, np.ones((3, count)), np.repeat(AIR, count, 1), *np.zeros((3, count), bool)
        )
        total = np.zeros((3, count))
        for bounce in range(self._light.bounces + 1):
            crossed = self._surfaces.crossing(paths.origin, paths.heading)
            hit, sky = crossed.part >= 0, self._sky(paths.heading)
            sources = self._sources_along(paths, np.where(hit, crossed.distance, np.inf)) * ~paths.sampled
            clear = np.maximum(linear(paths.medium[:3]), 1e-6) ** crossed.distance
            if bounce == 0:
                thinning = _smoothstep(2 * crossed.distance / self._scene.far - 1)
                clear = clear * (1 - thinning) / (1 + (crossed.distance * self._scene.look.fog / 2) ** 2) ** 4
            total[:, paths.number] += paths.weight * (sources + sky * np.where(hit, (1 - clear) * (bounce == 0), 1))
            paths = paths._replace(weight=paths.weight * clear).only(hit)
            point, normal, material = self._arrive(
                paths.origin, paths.heading, Crossing(*(part[hit] for part in crossed))
            )
            glow = linear(material[:3]) * material[GLOW]
            total[:, paths.number] += paths.weight * np.where(
                paths.caustic, np.minimum(glow, self._light.caustics), glow
            )
            if bounce == self._light.bounces or not hit.any():
                break
            paths, direct = self._scatter(paths, point, normal, material)
            total[:, paths.number] += direct
            survival = np.minimum(2 * paths.weight.max(axis=0), 1)
            paths = paths._replace(weight=paths.weight / survival).only(self._random.random(len(survival)) < survival)
            if not len(paths.number):
                break
        return total

    def _from_the_lens(self, pixels: Cells, within: Numbers, on_lens: Numbers) -> tuple[Numbers, Numbers]:
        scene, camera = self._scene, self._camera
        right, up, forward = (axis[:, None] for axis in _axes(camera.position, camera.target))
        row, column = np.divmod(pixels, scene.width)
        (left, top), (width, height) = scene.corner, scene.whole_size
        pixel = 2 * np.tan(np.radians(camera.fov / 2)) / height
        across, down = left + column + within[0] - width / 2, top + row + within[1] - height / 2
        focus = self._light.focus or norm(*np.subtract(camera.target, camera.position))
        sharp = self._surfaces.eye + focus * (forward + pixel * (across * right - down * up))
        origin = self._surfaces.eye + self._light.aperture * (on_lens[0] * right + on_lens[1] * up)
        return origin, _unit(sharp - origin)

    def _arrive(self, origin: Numbers, heading: Numbers, crossed: Crossing) -> tuple[Numbers, Numbers, Numbers]:
        point = origin + crossed.distance * heading
        normal = self._surfaces.normal(point, crossed)
        material = np.maximum(self._surfaces.beyond(point, normal, crossed), 0)
        material[:GLOW], material[GLOW] = np.minimum(material[:GLOW], 1), np.minimum(material[GLOW], BRIGHTEST_GLOW)
        return point, normal, material

    def _sky(self, heading: Numbers) -> Any:
        zenith, horizon, ground = self._sky_colours
        low, under = (1 - np.clip(heading[1], 0, 1)) ** 4, _smoothstep(-1.4 * heading[1] - 0.1)
        near = np.clip(dot(heading, self._sun), 0, 1)
        halo = self._sunlight * (0.1 * near**8 + 0.5 * near**128)
        return (zenith * (1 - low) + horizon * low) * (1 - under) + ground * under + halo

    def _sun_radius(self, caustic: Numbers) -> Any:
        """In a caustic it is as wide as it must be to keep within the limit, and gives as much light."""
        wider = np.arcsin(min(np.sqrt(self._sunlight.max() / self._light.caustics), WIDEST_SUN))
        return np.maximum(self._scene.look.softness, wider * caustic)

    def _shine(self, lamp: _Lamp, caustic: Numbers) -> Any:
        return np.where(caustic, np.minimum(lamp.radiance, self._light.caustics), lamp.radiance)

    def _sources_along(self, paths: _LivePaths, reach: Numbers) -> Any:
        radius = self._sun_radius(paths.caustic)
        light = (
            self._sunlight / np.sin(radius) ** 2 * ((dot(paths.heading, self._sun) > np.cos(radius)) & np.isinf(reach))
        )
        for lamp in self._lamps:
            facing = dot(paths.heading, lamp.front)
            distance = dot(lamp.centre - paths.origin, lamp.front) / facing
            shares = (
                lamp.sides @ (paths.origin + distance * paths.heading - lamp.centre) / (lamp.sides**2).sum(1)[:, None]
            )
            seen = (facing < 0) & (distance > 0) & (distance < reach) & (np.abs(shares) < 0.5).all(axis=0)
            light = light + self._shine(lamp, paths.caustic) * seen
        return light

    def _in_a_disk(self, count: int) -> Numbers:
        angle = self._random.uniform(0, 2 * np.pi, count)
        return np.asarray(np.sqrt(self._random.random(count)) * np.array([np.cos(angle), np.sin(angle)]))

    def _lifted(self, axis: Numbers, radius: Any = 1.0) -> Any:
        """Where parallel rays, spread evenly within a radius of the axis, meet the unit sphere."""
        aside = self._random.normal(size=axis.shape)
        off = radius * np.sqrt(self._random.random(axis.shape[1]))
        return _unit(aside - dot(aside, axis) * axis) * off + axis * np.sqrt(1 - off**2)

    def _facets(self, back: Numbers, normal: Numbers, alpha: Numbers) -> Any:
        """GGX's facets are those of the upper half of an ellipsoid, which is a sphere once it is squeezed."""

        def squeezed(vectors: Numbers) -> Any:
            return _unit(alpha * vectors + (1 - alpha) * dot(vectors, normal) * normal)

        view, struck, missed = squeezed(back), np.empty_like(back), np.arange(len(alpha))
        for _ in range(40):  # at least half of the rays strike the upper half
            struck[:, missed] = self._lifted(view[:, missed])
            if not len(missed := missed[dot(struck[:, missed], normal[:, missed]) <= 0]):
                break
        return squeezed(struck)

    def _scatter(
        self, paths: _LivePaths, point: Numbers, normal: Numbers, material: Numbers
    ) -> tuple[_LivePaths, Numbers]:
        """The paths onward, and the light that they take from the sun and lamps here."""
        count, glass, albedo = len(paths.number), material[INDEX] >= 1, linear(material[:3])
        back = -paths.heading
        back = _unit(back + normal * np.maximum(1e-4 - dot(back, normal), 0))
        roughness = 1 - np.where(glass, np.minimum(material[GLOSS], paths.medium[GLOSS]), material[GLOSS])
        facet, cosine = self._facets(back, normal, roughness**2), np.minimum(dot(back, normal), 1)
        incidence = np.arccos(np.clip(dot(back, facet), 0, 1))
        reflectance, refraction = _reflectance(incidence, paths.medium[INDEX], np.maximum(material[INDEX], 1))
        coat = material[GLOSS] * _reflectance(np.arccos(cosine), 1, _COAT)[0]
        metallic = ~glass & (self._random.random(count) < material[METAL])
        reflects = metallic | (self._random.random(count) < np.where(glass, reflectance, coat))
        matte, refracts = ~reflects & ~glass, ~reflects & glass

        bent = -facet * np.cos(refraction) + _unit(facet * dot(back, facet) - back) * np.sin(refraction)
        onward = np.where(matte, self._lifted(normal), np.where(refracts, bent, _mirrored(-back, facet)))
        side = np.where(refracts, -1, 1)
        onward = np.where(dot(onward, normal) * side < 0, _mirrored(onward, normal), onward)
        tint = np.where(metallic, albedo + (1 - albedo) * (1 - cosine) ** 5, np.where(matte, albedo, 1))
        sampled = ~glass & (paths.medium[INDEX] == 1) & (matte | (roughness > _ROUGH))
        self._met_a_lens |= not sampled.all()
        paths = _LivePaths(
            paths.number,
            point + normal * side * self._surfaces.grain(point),
            _unit(onward),
            paths.weight * tint,
            np.where(refracts, material, paths.medium),
            paths.blurred | matte | (roughness > _BLURRING),
            (paths.blurred | (glass & (roughness > _BLURRING))) & ~matte,
            sampled,
        )
        direct = np.zeros((3, count))
        if sampled.any() and (self._lamps or self._sunlight.any()):
            heading, light = self._from_a_source(paths.only(sampled), normal[:, sampled])
            glossy = _glossy(back[:, sampled], heading, normal[:, sampled], roughness[sampled] ** 2)
            share = np.where(matte[sampled], dot(heading, normal[:, sampled]) / np.pi, glossy)
            direct[:, sampled] = np.where(light > 0, paths.weight[:, sampled] * light * share, 0)
        return paths, direct

    def _from_a_source(self, paths: _LivePaths, normal: Numbers) -> tuple[Numbers, Numbers]:
        """A direction, and the radiance along it over its density. A point is drawn on each source, and one is kept."""
        count, radius = len(paths.number), self._sun_radius(paths.caustic)
        towards = self._lifted(np.repeat(self._sun, count, axis=1), np.sin(radius))
        offers = [(towards, np.pi * self._sunlight / dot(towards, self._sun), np.full(count, np.inf))]
        for lamp in self._lamps:
            offset = lamp.centre + lamp.sides.T @ self._random.uniform(-0.5, 0.5, (2, count)) - paths.origin
            angle = np.maximum(-dot(offset, lamp.front), 0) * np.prod(norm(*lamp.sides.T)) / norm(*offset) ** 3
            offers.append((_unit(offset), self._shine(lamp, paths.caustic) * angle, norm(*offset)))
        headings, lights, distances = (np.array(part) for part in zip(*offers, strict=True))
        worths, lanes = lights.max(axis=1) * ((headings * normal).sum(axis=1) > 0), np.arange(count)
        kept = (worths.cumsum(axis=0) > self._random.random(count) * worths.sum(axis=0)).argmax(axis=0)
        heading, light = headings[kept, :, lanes].T, np.zeros((3, count))
        if len(some := np.flatnonzero(worths[kept, lanes] > 0)):
            crossed, chosen = self._surfaces.crossing(paths.origin[:, some], heading[:, some]), (kept[some], some)
            seen = (crossed.part < 0) | (crossed.distance > distances[chosen])
            light[:, some] = lights[kept[some], :, some].T * (seen * worths[:, some].sum(axis=0) / worths[chosen])
        return heading, light


def _axes(position: tuple[float, ...], target: tuple[float, ...]) -> tuple[Numbers, Numbers, Numbers]:
    """Right, up and forward."""
    forward = _unit(np.subtract(target, position))
    right = _unit(np.cross(forward, _UP)) if forward[0] or forward[2] else np.array([1.0, 0.0, 0.0])
    return right, np.cross(right, forward), forward
