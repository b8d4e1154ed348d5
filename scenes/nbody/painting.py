"""Pictures of bodies: the camera, colours, trails and picking."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody.painting import splat
from simloupe.kernels.nbody.painting.bloom import DENSITY_DECADES, Bloom, Piece
from simloupe.kernels.nbody.state import ACCELERATION, POSITION, VELOCITY
from simloupe.kernels.primitives import Sampler
from simloupe.kernels.tiers import FAST
from simloupe.scenes.core.grid import device_palette
from simloupe.scenes.core.simulation import sample
from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.nbody.mechanics.moving_frame import MovingFrame
from simloupe.scenes.nbody.mechanics.naming import bodies_named
from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import camera_axes
from simloupe.scenes.viewing.marks import MOST_LABELS, ColourBar, Label, Mark
from simloupe.scenes.viewing.projection import PICK_REACH, PointProjection

PLANE_OF = {"position": POSITION, "velocity": VELOCITY, "acceleration": ACCELERATION}
_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
_SPEED_PALETTE, _DENSITY_PALETTE = "speed", "magma"
_ALL_LIGHT = 2.0**30  # in the whole numbers that are summed, so that no pixel can overflow
_BRIGHTEST_STAR = 30.0
_SMALL = (4096, 720)
_NOBODY = np.iinfo(np.int64).max


def _projected(camera: Numbers, points: Numbers) -> tuple[Numbers, Numbers]:
    x, y, depth = camera[:, :3] @ points + camera[:, 3:]
    depth = np.where(depth > 0, depth, np.nan)
    return x / depth, y / depth


@dataclass(frozen=True)
class BodyProjection:
    """As `PointProjection`, but the bodies stay on the device until an error map needs them all."""

    state: DeviceArray
    first: int
    bodies: int
    camera: Numbers

    def places(self, cells: Cells) -> tuple[Numbers, Numbers]:
        wanted = (cells % self.bodies + np.arange(3)[:, None] * self.bodies).ravel()
        return _projected(self.camera, Sampler(self.state.dtype)(self.state, self.first, wanted).reshape(3, -1))

    def cell_at(self, x: float, y: float) -> int | None:
        best, camera = DeviceArray.of(np.array([_NOBODY])), DeviceArray.of(self.camera.astype(self.state.dtype))
        FAST.launch(splat.nearest, self.state, self.first, self.bodies, camera, (x, y), PICK_REACH, best)
        found = int(best.read()[0])
        return None if found == _NOBODY else found & 0xFFFFFFFF

    def rasterise(self, levels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
        points = self.state.read(3 * self.bodies, self.first).reshape(3, -1)
        return PointProjection(*_projected(self.camera, points)).rasterise(levels, width, height)


class StarPainter:
    """Paints a state. The picture keeps its brightness whatever the canvas's size or the number of bodies."""

    def __init__(self, start: Bodies, gravity: float, state: DeviceArray) -> None:
        self._start, self._gravity, self._state, self._bodies = start, gravity, state, len(start.mass)
        self._lights, self._tinted = DeviceArray.of(start.lights), DeviceArray(1)
        self._stars = max(int(np.count_nonzero(start.lights[:, 3])), 1)
        self._total_light = float((np.maximum(start.lights[:, :3].max(axis=1), 1) * start.lights[:, 3] ** 2).sum()) + 1
        self._camera, self._paths = DeviceArray(12, state.dtype), DeviceArray(1, state.dtype)
        self._sharp, self._bloom = DeviceArray(1, np.uint32), Bloom()
        self._extents = {"position": start.extent}
        self.leader: StarPainter | None = None  # whose magnification, centre and range of speeds this one takes

    @cached_property
    def _top_speed(self) -> float:
        """Of the colour bar. Bodies that start at rest will come to about the speed of a circular orbit."""
        start, some = self._start, slice(None, None, self._bodies // 4096 + 1)
        radius = np.percentile(np.linalg.norm(start.position[:, some] - np.c_[[*start.centre]], axis=0), 90)
        circular = math.sqrt(self._gravity * start.mass.sum(dtype=float) / radius) if radius else 1.0
        quickest = np.percentile(np.linalg.norm(start.velocity[:, some], axis=0), 98)
        return float(f"{max(1.2 * quickest, 1.5 * circular) or 1:.1e}")

    def _frame(self, scene: NbodyParameters) -> MovingFrame | None:
        return MovingFrame(self._start, bodies_named("follow", scene.follow, self._start)) if scene.follow else None

    def _extent(self, scene: NbodyParameters, channel: str) -> float:
        if channel not in self._extents:  # velocities and accelerations are drawn as points, scaled to fit
            vectors = self._state.read(3 * self._bodies, PLANE_OF[channel] * self._bodies).reshape(3, -1)
            reach = float(np.percentile(np.linalg.norm(vectors.astype(float), axis=0), 90))
            usual = type(scene).model_fields["camera"].default
            self._extents[channel] = 3 * reach / math.dist(usual.position, usual.target) if reach > 0 else 1.0
        return self._extents[channel]

    def _matrix(self, scene: NbodyParameters, channel: str, aspect: float) -> Numbers:
        """Takes a point to (x·w, y·w, w), with x and y as fractions of the canvas."""
        camera, scaler = scene.camera, self.leader or self
        right, up, forward = camera_axes(camera.position, camera.target, camera.fov)
        depth = forward / forward.dot(forward)
        rows = np.array([(depth + right / aspect) / 2, (depth - up) / 2, depth])
        turned = (rows @ _Z_UP if scene.up == "z" else rows) / scaler._extent(scene, channel)
        centre = np.array(scaler._start.centre) * (channel == "position")
        if channel == "position" and (frame := self._frame(scene)):
            cells = (np.array(frame.bodies) + np.arange(3)[:, None] * self._bodies).ravel()
            (centre,), (turn,) = frame.poses(sample(self._state, cells, POSITION * self._bodies).reshape(1, 3, -1))
            turned = turned @ turn
        return np.column_stack([turned, -rows @ camera.position - turned @ centre])

    def projection(self, scene: NbodyParameters, channel: str, aspect: float) -> BodyProjection:
        first = PLANE_OF[channel] * self._bodies
        return BodyProjection(self._state, first, self._bodies, self._matrix(scene, channel, aspect))

    def paint(
        self,
        scene: NbodyParameters,
        channel: str,
        colour: str,
        trail: Sequence[Numbers],
        canvas: DeviceArray,
        width: int,
        height: int,
    ) -> None:
        """`trail` holds positions from the newest to the oldest."""
        piece = Piece(scene.whole_size if scene.tile else (width, height), scene.corner, (width, height))
        self._camera.write(self._matrix(scene, channel, piece.size[0] / piece.size[1]))
        if len(trail) > 1:
            self._paths = self._paths.at_least(3 * self._bodies * len(trail))
            frame = self._frame(scene)
            self._paths.write(frame.carried(np.array(trail)) if frame else np.array(trail))
        # A tile's glow comes from a small picture of the whole. That one's units are also fine enough for wide stars.
        shrink = max(piece.size[0] / _SMALL[0], piece.size[1] / _SMALL[1], 1) if scene.tile else 1
        small = max(round(piece.size[0] / shrink), 1), max(round(piece.size[1] / shrink), 1)
        units = min(_ALL_LIGHT / (self._total_light * math.pi * self._radius(small[1]) ** 2 / 4), 2.0**20)
        draw = partial(self._draw, scene, channel, self._coloured(colour), len(trail), units)
        gain = draw(Piece(small, (0, 0), small))
        self._bloom.spread(self._sharp, small, gain)
        if scene.tile:
            gain = draw(piece)
        palette = device_palette(_DENSITY_PALETTE) if colour == "density" else None
        self._bloom.tone_map(self._sharp, piece, gain, scene.bloom, palette, canvas)

    def _radius(self, height: int) -> float:
        return float(max(height * 0.024 * self._stars**-0.25, 1.4))

    def _draw(
        self, scene: NbodyParameters, channel: str, colours: DeviceArray, moments: int, units: float, piece: Piece
    ) -> float:
        """Sums light in whole numbers, with so many `units` for a star's peak. It gives what one of them is worth."""
        height, cells = piece.size[1], 3 * math.prod(piece.extent)
        self._sharp = self._sharp.at_least(cells)
        lights, radius = (colours, self._bodies, self._camera, self._sharp), self._radius(height)
        peak = min(0.1 * height**2 / (self._stars * math.pi * radius**2 / 4), _BRIGHTEST_STAR)
        brush = piece._asdict() | {"radius": radius, "gain": units}
        FAST.launch(splat.clear, self._sharp, cells)
        FAST.launch(splat.splat, self._state, PLANE_OF[channel] * self._bodies, *lights, brush)
        if moments > 1:
            brush |= {"radius": max(height / 330, 1.4), "gain": units * 1.2 / max(peak, 1)}
            FAST.launch(splat.strokes, self._paths, moments, scene.trail, *lights, brush)
        return scene.exposure * peak / units

    def _coloured(self, colour: str) -> DeviceArray:
        if colour == "galaxy":
            return self._lights
        self._tinted = self._tinted.at_least(self._lights.size)
        scale = ((self.leader or self)._top_speed if colour == "speed" else 0.0, device_palette(_SPEED_PALETTE))
        FAST.launch(splat.tint_by_speed, self._state, self._bodies, *scale, self._lights, self._tinted)
        return self._tinted

    def marks(self, scene: NbodyParameters, channel: str, colour: str, aspect: float) -> list[Mark]:
        marks: list[Mark] = []
        if colour == "speed":
            marks.append(ColourBar(_SPEED_PALETTE, 0, (self.leader or self)._top_speed, "speed"))
        if colour == "density":
            marks.append(ColourBar(_DENSITY_PALETTE, -DENSITY_DECADES, 0, "log₁₀ density on the sky"))
        if 0 < len(self._start.names) <= MOST_LABELS:
            places = zip(*self.projection(scene, channel, aspect).places(np.arange(self._bodies)), strict=True)
            labels: list[Label] = []
            for name, (x, y) in zip(self._start.names, places, strict=True):
                crowded = any(abs(x - one.place[0]) * aspect < 0.07 and abs(y - one.place[1]) < 0.02 for one in labels)
                if 0 <= x <= 1 and 0 <= y <= 1 and not crowded:
                    labels.append(Label((float(x), float(y)), name))
            marks += labels
        return marks
