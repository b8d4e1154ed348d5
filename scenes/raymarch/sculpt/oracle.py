"""Sculpted frames in float64 NumPy.

Each ray is followed to where it first comes within float32's rounding of a surface: in closed form for plain spheres,
planes and boxes, and by small, unrelaxed steps for the rest. The next few finest steps are then sampled closely. A ray
that does not plainly enter the solid there grazes it, and is left out.

How far rounding can move a surface is found by evaluating the field again with its own numbers perturbed.
"""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from simloupe.scenes.oracle import Cells, Evidence, Expectation, Numbers, Oracle, in_blocks
from simloupe.scenes.raymarch.language.reader import read_shape, walk
from simloupe.scenes.raymarch.language.shapes import PLACINGS, Shape
from simloupe.scenes.raymarch.oracle import loosest_at
from simloupe.scenes.raymarch.sculpt.fields import Fields, norm
from simloupe.scenes.raymarch.sculpt.parameters import Sculpt

_ROUNDING = 1e-6  # for each unit of distance from the origin: about eight float32 roundings
_NOISE_MARGIN = 2.0  # noise is how far rounding within a part can move its field
_NOISE_ROUNDS = 4  # between measurements of it
_CAUTION = 0.9
_MOST_ROUNDS = 4000
_BATCH, _MOST_AHEAD = 1024, 128  # when few rays are left, each samples several steps ahead at once
_WINDOW = np.arange(25) / 2  # in finest steps
_PHASES = (np.arange(8) + 0.5) / 8  # at which a ray's last step may end, past the root
_SURE = 3  # samples inside the solid, in a row, that no ray can step over
_BEHIND = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32])  # in finest steps
_MOST_OVERSTATED = 3.0
_CORNERS = np.array([(1, -1, -1), (-1, -1, 1), (-1, 1, -1), (1, 1, 1)], float)
_NORMAL_SPAN = 4
_SHADE_TOLERANCE, _VAGUE_SHADE, _MOST_BLUR = 4e-3, 5e-3, 2e-2
_Near = list[tuple[Shape, Cells]]  # parts, each with the rays that it matters to


class SculptOracle(Oracle[Sculpt]):
    """Finds each ray's depth and shade from the shape as it is written, with no tape or bounds."""

    def seconds_for_a_cell(self, tier: str) -> float:
        return read_shape(self.parameters.shape).seconds_to_check_a_ray

    def caveat(self, tier: str, channel: str) -> str:
        return "colours, shadows and reflections are in no channel, and are not checked" if channel == "shade" else ""

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        frame = _Frame(self.parameters, evidence.index)
        return in_blocks(evidence.cells, lambda cells: frame.expect(cells, "shade" in evidence.values))

    def doubt(self, evidence: Evidence) -> str:
        scene, frame = self.parameters, _Frame(self.parameters, evidence.index)
        in_blocks(evidence.cells[:: -(-len(evidence.cells) // _BATCH)], lambda cells: frame.expect(cells, False))
        if frame.undefined_at:
            point = ", ".join(f"{part:.3g}" for part in frame.undefined_at)
            return f"the shape's formula is NaN at ({point}). Keep it defined everywhere, as in sqrt(max(x, 0))"
        if frame.typical_noise > scene.sight(evidence.index).finest_step(0):
            moved = f"rounding to float32 can move its surface by {frame.typical_noise:.1g}"
            return f"the shape's formula is ill-conditioned: {moved}. Keep the numbers within it smaller"
        cause = "most rays graze the shape, or meet a solid too thin for their steps or too large for float32"
        return cause + ("" if scene.centred else ". Set centred=true for finer steps")


class _Frame:
    """The rays of one frame, in the scene's own coordinates."""

    def __init__(self, scene: Sculpt, index: int) -> None:
        sight, files, given = scene.untiled().sight(index), scene.files, scene.variables_at(index)
        self._scene, self._view, self._finest = scene, sight.view, sight.finest_step
        self._fields, self._perturbed = Fields(given, files), Fields(given, files, perturbed=True)
        self._offset = np.abs(sight.view.eye).max() + sight.unit  # from the origin of the kernels' coordinates
        self.typical_noise = 0.0
        self.undefined_at: list[float] = []  # a point where a ray was stopped by a NaN
        self._parts, self._may_be_rough = read_shape(scene.shape).parts, read_shape(scene.shape).has_a_field
        self._eye = np.array(scene.camera_at(index).position)[:, None]

    def _rounding(self, depth: Any) -> Any:
        return _ROUNDING * (depth + self._offset)

    def _field(self, points: Numbers, near: _Near, perturbed: bool = False) -> tuple[Any, Any]:
        """Of the whole scene. The last axis counts rays."""
        value, slope = np.full(points.shape[1:], np.inf), np.ones(points.shape[1:])
        for part, rays in near:
            own, own_slope = (self._perturbed if perturbed else self._fields).at(part, tuple(points[..., rays]))
            slope[..., rays] = np.where(own < value[..., rays], own_slope, slope[..., rays])
            value[..., rays] = np.minimum(own, value[..., rays])
        return value, slope

    def expect(self, cells: Cells, shaded: bool) -> dict[str, Expectation]:
        scene, view, far = self._scene, self._view, self._scene.far
        row, column = np.divmod(cells, scene.width)
        (left, top), (width, height) = scene.corner, scene.whole_size
        u, v = (left + column + 0.5) * 2 / width - 1, 1 - (top + row + 0.5) * 2 / height
        rays = np.outer(view.right, u) + np.outer(view.up, v) + view.forward[:, None]
        rays /= norm(*rays)
        beyond = far + _WINDOW[-1] * self._finest(far)
        first, exact, noise = np.full(len(cells), beyond), np.full(len(cells), np.inf), np.zeros(len(cells))
        for part in sorted(self._parts, key=lambda part: not self._is_plain(part)):
            if self._is_plain(part):
                exact = np.minimum(exact, self._closed_form(part, rays, 0.0))
                first = np.minimum(first, self._closed_form(part, rays, self._rounding(0.0)))
            else:
                first = self._approach(part, rays, first, noise)
        depth, allowed, vague = np.full(len(cells), far), np.zeros(len(cells)), np.zeros(len(cells), bool)
        shade, shade_allowed, shade_vague = np.zeros(len(cells)), allowed.copy(), vague.copy()
        if len(hit := np.flatnonzero(subject := first < beyond)):
            rays, first = rays[:, hit], first[hit]
            reach = 3 * _WINDOW[-1] * self._finest(first)
            fields = (self._fields.at(part, tuple(self._eye + first * rays)) for part in self._parts)
            near = [np.flatnonzero(value < reach * slope + noise[hit]) for value, slope in fields]
            nearby = [(part, some) for part, some in zip(self._parts, near, strict=True) if len(some)]
            points = self._eye[:, None] + (first + _WINDOW[::6, None] * self._finest(first)) * rays[:, None]
            moved = np.abs(self._field(points, nearby, perturbed=True)[0] - self._field(points, nearby)[0])
            noise = np.fmax(noise[hit], _NOISE_MARGIN * moved.max(axis=0))
            self.typical_noise = float(np.median(noise))
            root, slack, doubt, sure, direct = self._entry(rays, first, nearby, noise)
            root = np.where(np.abs(exact[hit] - root) < 0.01 * slack, exact[hit], root)
            depth[hit], allowed[hit] = np.minimum(root, far), slack
            vague[hit] = ~sure | self._overstated(rays, first, nearby) | (slack > loosest_at(root))
            if shaded:
                light, spread, blur = self._shade(rays, root, doubt, nearby, noise)
                shade[hit], shade_allowed[hit] = np.where(root < far, light, 0), _SHADE_TOLERANCE + 4 * (spread + blur)
                steady = direct & (spread < _VAGUE_SHADE) & (blur < _MOST_BLUR)
                shade_vague[hit] = vague[hit] | ~steady | (np.abs(root - far) < slack)
        shading = Expectation.of(shade, shade_allowed, shade_vague, subject)
        return {"depth": Expectation.of(depth, allowed, vague, subject), "shade": shading}

    def _is_plain(self, part: Shape) -> bool:
        while part.kind in (*PLACINGS, "paint"):
            part = part.children[0]
        return part.kind in ("sphere", "plane") or (part.kind == "box" and not self._fields.numbers(part)[3])

    def _closed_form(self, part: Shape, rays: Numbers, growth: float) -> Any:
        """Where each ray enters the solid, grown a little; infinity if it misses."""
        ends = tuple(np.hstack([self._eye, self._eye + rays]))
        while part.children:
            growth /= min(self._fields.numbers(part)) if part.kind == "scale" else 1
            ends, part = self._fields.own_point(part, ends), part.children[0]
        start, own = np.array(ends)[:, :1], np.array(self._fields.numbers(part))
        own *= 1 + _ROUNDING / 4 * (growth > 0 and part.kind != "plane")
        rays = np.array(ends)[:, 1:] - start
        if part.kind == "plane":
            height = start[1, 0] - own[0] - growth
            return np.where(height <= 0, 0, np.where(rays[1] < 0, height / -rays[1], np.inf))
        if part.kind == "sphere":
            speed = norm(*rays)
            middle = -(start * rays).sum(axis=0) / speed**2
            half = np.sqrt((own[0] + growth) ** 2 - norm(*(start + middle * rays)) ** 2) / speed
            enter, leave = middle - half, middle + half
        else:
            walls = np.array([(sign * (own[:3, None] / 2 + growth) - start) / rays for sign in (-1, 1)])
            enter, leave = reduce(np.fmax, np.fmin(*walls)), reduce(np.fmin, np.fmax(*walls))
        return np.where((enter <= leave) & (leave >= 0), np.maximum(enter, 0), np.inf)

    def _approach(self, part: Shape, rays: Numbers, limit: Numbers, noises: Numbers) -> Numbers:
        """How far each ray goes before it is within rounding of the part, up to its limit. It notes the noise there."""
        result, going = limit.copy(), np.arange(len(limit))
        depth, stride, noise = np.zeros((3, len(limit)))
        for round_number in range(_MOST_ROUNDS):
            count = min(max(_BATCH // len(going), 1), _MOST_AHEAD) if round_number else 1
            places, lanes = depth + stride * np.arange(count)[:, None], np.arange(len(going))
            points = self._eye[:, None] + places * rays[:, None, going]
            value, slope = self._fields.at(part, tuple(points))
            slope = np.broadcast_to(slope, value.shape)  # noise is kept as a length: a field may flatten on the way
            if count > 1 or round_number % _NOISE_ROUNDS == 0:  # one sample's may be small by chance, so keep the most
                moved = abs(self._perturbed.at(part, tuple(points[:, 0]))[0] - value[0])
                noise = np.fmax(noise, _NOISE_MARGIN * moved / slope[0])
            clearance = value / slope - noise
            touching = ~(clearance > self._rounding(places))
            stops = touching | (_CAUTION * clearance < stride)  # the next sample would be out of this one's reach
            stops[-1] = True
            last = stops.argmax(axis=0)
            place, clearance, touched = places[last, lanes], clearance[last, lanes], touching[last, lanes]
            result[going[touched]] = np.minimum(place, limit[going])[touched]
            if (undefined := np.isnan(value[last, lanes]) & (place < limit[going])).any():
                self.undefined_at = points[:, last, lanes][:, undefined.argmax()].tolist()
            noises[going[touched]] = (noise * slope[last, lanes])[touched]
            depth = place + _CAUTION * clearance
            keep = ~touched & (depth < limit[going])
            going, depth, stride, noise = going[keep], depth[keep], 0.4 * clearance[keep], noise[keep]
            if not len(going):
                break
        result[going] = depth  # a ray that is still creeping along the surface will be left out
        return result

    def _entry(self, rays: Numbers, first: Numbers, near: _Near, noise: Numbers) -> tuple[Any, ...]:
        """The root just after `first`; how far off a right ray may be, and is likely to be; whether it is plain; and
        whether it is direct. A ray that nicks one bump on its way into the next may take either one's normal.
        """
        lanes, finest = np.arange(len(first)), self._finest(first)
        places = first + _WINDOW[:, None] * finest
        value, slope = self._field(self._eye[:, None] + places * rays[:, None], near)
        inside = value < -slope * self._rounding(places) - noise
        deep = np.lib.stride_tricks.sliding_window_view(inside, _SURE, axis=0).all(axis=-1)
        crossed, entered = (value <= 0).argmax(axis=0), deep.argmax(axis=0)
        direct = ~((np.diff(value, axis=0) > 0) & (places[1:] <= places[entered, lanes])).any(axis=0)

        def secant(before: int, after: int) -> Any:
            ends = np.clip([crossed - before, crossed + after], 0, len(_WINDOW) - 1)
            (low, high), (above, below) = places[ends, lanes], value[ends, lanes]
            return np.where(above > below, low + (high - low) * np.maximum(above, 0) / (above - below), first)

        root, overshot = secant(1, 0), inside[0] & (first > 0)  # the slope was steeper than its estimate
        doubt = np.abs(np.array([secant(3, 0), secant(1, 2)]) - root).max(axis=0) + (root - first) / 4
        if self._may_be_rough:
            doubt = np.fmax(doubt, self._scatter(rays, root, near))
        return root, places[entered, lanes] - first + finest, doubt, deep.any(axis=0) & ~overshot, direct

    def _scatter(self, rays: Numbers, root: Numbers, near: _Near) -> Any:
        """How far from the root a right ray's last step may put it, if the field has bumps within a finest step."""
        finest = self._finest(root)
        places = root + (_PHASES + np.array([-1, 0])[:, None])[..., None] * finest
        (before, after), _ = self._field(self._eye[:, None, None] + places * rays[:, None, None], near)
        found = places[0] + finest * before / (before - after)
        return np.where((before > 0) & (after <= 0), np.abs(found - root), 0).max(axis=0)

    def _overstated(self, rays: Numbers, first: Numbers, near: _Near) -> Any:
        """Whether, just before a hit, a Mandelbulb's estimate is several times the true distance, as it can be."""
        bulbs = [(part, some) for part, some in near if any(node.kind == "mandelbulb" for node in walk(part))]
        behind = _BEHIND[:, None] * self._finest(first)
        value, _ = self._field(self._eye[:, None] + (first - behind) * rays[:, None], bulbs)
        return (np.isfinite(value) & (value > _MOST_OVERSTATED * behind)).any(axis=0)

    def _shade(self, rays: Numbers, root: Numbers, doubt: Numbers, near: _Near, noise: Numbers) -> tuple[Any, ...]:
        """The shade; its change if the hit is moved a little or other parts are ignored; and its blur by rounding."""
        hit, rounding = self._eye + root * rays, self._rounding(root)
        centres = np.stack([hit, hit - doubt * rays, hit + doubt * rays, hit + _CORNERS[0, :, None] * rounding], axis=1)
        corners = centres[:, None] + _CORNERS.T[:, :, None, None] * (_NORMAL_SPAN * self._finest(root))
        nearest, _ = self._field(hit, near)
        owners = [(part, some[self._fields.at(part, tuple(hit[:, some]))[0] <= nearest[some]]) for part, some in near]
        value = np.hstack([self._field(corners, near)[0], self._field(corners[:, :, :1], owners)[0]])
        gradient = np.tensordot(_CORNERS.T, value, 1)
        normal = gradient / np.maximum(norm(*gradient), 1e-18)
        light = np.minimum(0.2 + 0.1 * normal[1] + 0.7 * np.maximum(np.tensordot(self._view.sun, normal, 1), 0), 1)
        return light[0], np.abs(light - light[0]).max(axis=0), (0.15 * rounding + 0.4 * noise) / norm(*gradient[:, 0])
