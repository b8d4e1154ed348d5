"""Raymarched frames in NumPy.

An exact frame must equal this float32 march bit for bit. For any other, the rays are marched again with every distance
nudged each way. A ray that then ends somewhere else grazes a silhouette, and is left out.
"""

from collections.abc import Mapping

import numpy as np

from simloupe.scenes.geometry.vectors import dot
from simloupe.scenes.oracle import FOREIGN, Cells, Evidence, Expectation, Numbers, Oracle, in_blocks
from simloupe.scenes.raymarch.parameters import BallScene, RaymarchParameters

_NUDGE = 1e-6  # for each unit of distance from the origin: about eight float32 roundings
_SHADE_TOLERANCE = 5e-3


def loosest_at(depth: Numbers) -> Numbers:
    """The classic suite's tolerance, which no check of a depth exceeds."""
    return 2e-3 + 1e-3 * depth


class RaymarchOracle(Oracle[RaymarchParameters]):
    """Traces the rays of a frame of balls again."""

    def seconds_for_a_cell(self, tier: str) -> float:
        return len(self.parameters.balls_at(0).balls) * (2e-7 if tier == "exact" else 6e-7)

    def caveat(self, tier: str, channel: str) -> str:
        foreign_shade = tier == FOREIGN and channel == "shade"
        return "the lighting is the writer's own, so only the range and the sky are checked" if foreign_shade else ""

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        world = self.parameters.balls_at(evidence.index)
        return in_blocks(evidence.cells, lambda cells: self._expect(world, cells, evidence.tier))

    def _expect(self, world: BallScene, cells: Cells, tier: str) -> dict[str, Expectation]:
        rays = self._rays(world, cells)
        depth, shade = self._trace(world, rays, 0.0)
        if tier == "exact":
            return {"depth": Expectation.of(depth), "shade": Expectation.of(shade)}
        nudged = np.array([self._trace(world, rays, nudge) for nudge in (_NUDGE, -_NUDGE)])
        depth_spread, shade_spread = np.abs(nudged - (depth, shade)).max(axis=0)
        loosest = loosest_at(depth)
        grazing = depth_spread > loosest / 4
        allowed = loosest if tier == FOREIGN else np.minimum(loosest, 3e-4 + 1e-5 * depth + 4 * depth_spread)
        expected = {"depth": Expectation.of(depth, allowed, grazing, shade > 0)}
        on_the_horizon = grazing | ((nudged[:, 1] > 0) != (shade > 0)).any(axis=0)
        if tier == FOREIGN:  # anything in (0, 1] on a surface, and 0 in the sky
            middle = np.where(shade > 0, 0.5 + 1e-12, 0)
            expected["shade"] = Expectation.of(middle, np.where(shade > 0, 0.5, 0), on_the_horizon, shade > 0)
        else:
            vague = on_the_horizon | (shade_spread > _SHADE_TOLERANCE / 4)
            expected["shade"] = Expectation.of(shade, np.where(shade > 0, _SHADE_TOLERANCE, 0), vague, shade > 0)
        return expected

    def _rays(self, world: BallScene, cells: Cells) -> Numbers:
        single, scene = np.float32, self.parameters
        row, column = (part.astype(single) for part in np.divmod(cells, scene.width))
        u = (column + 0.5) * (single(2) / single(scene.width)) - 1
        v = 1 - (row + 0.5) * (single(2) / single(scene.height))
        _, right, up, forward, _ = world.view[:, :, None]
        rays = (u * right + v * up) + forward
        unit: Numbers = rays / np.sqrt(dot(rays, rays))
        return unit

    def _trace(self, world: BallScene, rays: Numbers, nudge: float) -> tuple[Numbers, Numbers]:
        eye, far = world.view[0, :, None], np.float32(self.parameters.far)
        depth, going, heading = np.zeros(rays.shape[1], np.float32), np.arange(rays.shape[1]), rays
        travelled = depth.copy()
        for _ in range(self.parameters.steps):
            point = eye + travelled * heading
            offsets = point[:, None] - world.balls.T[:3, :, None]
            field = np.minimum(point[1], (np.sqrt(dot(offsets, offsets)) - world.balls[:, 3:4]).min(axis=0))
            if nudge:
                field = field + nudge * (travelled + np.abs(eye).max())
            depth[going] = travelled = np.minimum(travelled + np.maximum(field, 0), far)
            keep = (field >= np.float32(1e-4)) & (travelled < far)
            if not keep.all():
                going, travelled, heading = going[keep], travelled[keep], heading[:, keep]
            if not len(going):
                break
        return depth, np.where(depth < far, _light(world, eye + depth * rays), np.float32(0))


def _light(world: BallScene, point: Numbers) -> Numbers:
    centres, radii, sun = world.balls[:, :3, None], world.balls[:, 3], world.view[4]
    outward = np.array([np.broadcast_to(np.array([[0], [1], [0]], np.float32), point.shape), *(point - centres)])
    gaps = [point[1], *(np.sqrt(dot(away, away)) - radius for away, radius in zip(outward[1:], radii, strict=True))]
    nearest = np.argmin(gaps, axis=0)
    normal = np.take_along_axis(outward, nearest[None, None], axis=0)[0]
    normal = normal / np.sqrt(np.maximum(dot(normal, normal), 1e-12))
    direct, sky = np.maximum(dot(normal, sun), 0), 0.6 + 0.4 * normal[1]
    for ball, (centre, radius) in enumerate(zip(centres, radii, strict=True), start=1):
        towards = centre - point
        square = np.maximum(dot(towards, towards), radius * radius)
        ahead = np.maximum(dot(towards, sun), 1e-3)
        miss = np.sqrt(np.maximum(square - ahead * ahead, 0)) - radius
        hidden = np.maximum(dot(towards, normal), 0) * (radius * radius) / (square * np.sqrt(square))
        direct = np.where(nearest == ball, direct, direct * np.clip(0.5 + miss / (ahead * 0.18 + 0.02), 0, 1))
        sky = np.where(nearest == ball, sky, sky * np.maximum(1 - hidden, 0))
    light: Numbers = np.minimum((0.02 + sky * 0.28) + direct * 0.7, 1)
    return light
