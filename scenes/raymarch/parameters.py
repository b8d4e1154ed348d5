"""Where the camera and the balls are in each frame."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import camera_axes, sincos, sincos32
from simloupe.scenes.settings.parameters import Around, PacedParameters, Parameters, Span, parameter
from simloupe.scenes.viewing.navigation import Camera, Gesture, MagnifiedParameters, OrbitedParameters
from simloupe.scenes.viewing.tiles import TiledParameters

SHADED_LAYOUT = "row-major shade, sky zero"
_WARM_PAINTS = [(0.85, 0.07, 0.06), (0.95, 0.42, 0.03), (0.9, 0.75, 0.1)]
_PAINTS = np.array([*_WARM_PAINTS, (0.06, 0.6, 0.25), (0.03, 0.5, 0.75), (0.12, 0.14, 0.85), (0.6, 0.1, 0.65)])
_camera_axes = lru_cache(maxsize=4)(camera_axes)  # a camera is often still


class CameraAxes(NamedTuple):
    """The ray through (u, v), each from −1 to 1 over the picture, is u·right + v·up + forward."""

    eye: Numbers
    right: Numbers
    up: Numbers
    forward: Numbers
    sun: Numbers  # the unit vector towards it

    @classmethod
    def of(cls, camera: Camera, frame: TiledParameters, sun: ArrayLike) -> Self:
        """A tile's are those of a lens that is shifted to its centre."""
        right, up, forward = _camera_axes(camera.position, camera.target, camera.fov)
        (left, top), (width, height) = frame.corner, frame.whole_size
        if frame.tile:
            across, upward = 2 * left + frame.width - width, height - 2 * top - frame.height
            forward = forward + right * (across / height) + up * (upward / height)
        right, up = right * (frame.width / height), up * (frame.height / height)
        return cls(np.array(camera.position), right, up, forward, np.asarray(sun))


class BallScene(NamedTuple):
    """One frame's, in float32."""

    view: NDArray[np.float32]  # a row for each vector of its `CameraAxes`
    balls: NDArray[np.float32]  # a row each: centre, radius, colour


class RaymarchParameters(Parameters):
    channels: ClassVar[tuple[str, ...]] = ("shade", "depth")

    steps: int = parameter(128, "The most steps that a ray may take.", 1, 4096)
    far: Annotated[float, Around(10, 10)] = parameter(
        40.0, "The distance at which a ray is taken to be sky.", 0.01, 1e4
    )

    def balls_at(self, index: int) -> BallScene:
        raise NotImplementedError

    def header(self, channel: str) -> dict[str, Any]:
        return super().header(channel) | ({"layout": SHADED_LAYOUT} if channel == "shade" else {})

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
        return super().from_header(header)[0], "shade" if header["layout"] == SHADED_LAYOUT else "depth"


class Carousel(OrbitedParameters, TiledParameters, RaymarchParameters):
    """A ring of balls that bounce in a wave around a large one. The motion repeats every 8 seconds."""

    featured = ("balls", "bounce", "dt", "steps", "camera.fov")

    frames: int = Parameters.redefault("frames", 480)
    dt: Annotated[float, Around(10, 10, 0.02)] = parameter(1 / 60, "Time between frames.", 0, 100, "s")
    balls: int = parameter(7, "Balls in the ring.", 0, 14)
    bounce: Annotated[float, Span(0, 4)] = parameter(1.3, "How high they bounce.", 0, 10)
    camera: Camera = Camera(position=(0.0, 2.3, 7.2), target=(0.0, 1.05, 0.0), fov=38.0)

    def balls_at(self, index: int) -> BallScene:
        turn = math.tau * (index * self.dt / 8 % 1)
        places = math.tau * np.arange(self.balls) / max(self.balls, 1)
        sine, cosine = sincos(places + turn)
        height = 0.48 + self.bounce * np.abs(sincos(places + 4 * turn)[0])
        paints = _PAINTS[np.arange(self.balls) % len(_PAINTS)]
        ring = np.column_stack([2.5 * cosine, height, 2.5 * sine, np.full(self.balls, 0.48), paints])
        centre = np.array([0, 1.35 + 0.15 * sincos(2 * turn)[0], 0, 1.15, 0.5, 0.53, 0.6])
        view = CameraAxes.of(self.camera, self, (-9 / 11, 6 / 11, 2 / 11))
        return BallScene(np.array(view, np.float32), np.vstack([centre, ring]).astype(np.float32))

    def navigated(self, gesture: Gesture, index: int) -> tuple[Self, int]:
        camera = self.camera.moved(gesture, lowest=0.0)
        sunk = gesture.pans and min(camera.position[1], camera.target[1]) < 0  # into the floor
        return self if sunk else self.changed(camera=camera), index


class ClassicRaymarch(PacedParameters, MagnifiedParameters, RaymarchParameters):
    """Three balls, whose one cycle of motion is spread over all the frames. Frame 0 is at rest."""

    featured = ("steps", "far", "frames", "width", "height")

    width: int = Parameters.redefault("width", 1024)
    height: int = Parameters.redefault("height", 1024)
    steps: int = RaymarchParameters.redefault("steps", 48)
    far: float = RaymarchParameters.redefault("far", 24.0)

    def balls_at(self, index: int) -> BallScene:
        single = np.float32
        balls = np.hstack([[(0, 1, 6, 1), (-2.2, 0.6, 5, 0.6), (1.9, 0.8, 7.5, 0.8)], _PAINTS[[0, 4, 2]]], dtype=single)
        if index:
            angle = single(math.tau) * single(index) / single(self.frames)
            phases, amplitudes = np.array([(0, 2.1, 4.2), (0.55, 0.35, 0.45)], single)
            balls[:, 1] += amplitudes * sincos32(angle + phases)[0]
            balls[:, 0] += single(0.3) * amplitudes * sincos32(single(2) * angle + phases)[0]
        view = [(0, 1.2, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1.4), (-6 / 11, 7 / 11, -6 / 11)]
        return BallScene(np.array(view, single), balls)
