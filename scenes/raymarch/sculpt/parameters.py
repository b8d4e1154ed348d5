"""The parameters of a scene whose shape the user writes."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import ConfigDict, Field

from simloupe.scenes.errors import InputError, PlacedError, suggestion
from simloupe.scenes.portable import length
from simloupe.scenes.raymarch.compiler.bounds import Bounds
from simloupe.scenes.raymarch.compiler.placing import Zone
from simloupe.scenes.raymarch.language.files import NEEDS, ShapeFiles
from simloupe.scenes.raymarch.language.glossary import glossary
from simloupe.scenes.raymarch.language.reader import SLIDER, read_shape
from simloupe.scenes.raymarch.parameters import CameraAxes, RaymarchParameters
from simloupe.scenes.raymarch.sculpt.framing import beyond_far, boxes_of, framing
from simloupe.scenes.raymarch.sculpt.lights import Light
from simloupe.scenes.raymarch.sculpt.materials import has_glass
from simloupe.scenes.settings.declared import DeclaredParameter, Term
from simloupe.scenes.settings.parameters import (
    Around,
    ParameterGroup,
    Parameters,
    Span,
    attachment,
    expression,
    parameter,
    recorded,
)
from simloupe.scenes.viewing.navigation import Camera, Coordinate, Gesture, OrbitedParameters
from simloupe.scenes.viewing.tiles import TiledParameters
from simloupe.scenes.viewing.tools import Tool

RADIANCE = "radiance"
FRAME = Tool("Frame the shape", "Moves the camera so that the shape fills the view.")
_SECONDS_FOR_A_CHECK, _FEWEST_CHECKED = 0.06, 256


class Keyframe(Camera):
    t: float = parameter(0.0, "When the camera is here.", 0, 1e6, "s")


class SculptLook(ParameterGroup):
    """How the picture is lit. Only `sky`, `softness` and `fog` change a channel, which is radiance."""

    show: Literal["colour", "normals", "steps"] = parameter(
        "colour", "What the picture shows. Among the steps, a ray that ran out of them is green."
    )
    traced: Literal["auto", "always", "never"] = parameter(
        "auto", "Whether a still or exported picture is path-traced; auto for glass, lamps or an aperture."
    )
    sky: Literal["day", "dusk", "studio", "night", "white"] = parameter("day", "The sky, and the colour of its light.")
    shadows: bool = parameter(True, "Whether the sun casts shadows.")
    softness: float = parameter(0.055, "The sun's radius, which blurs shadows.", 0.005, 0.5, "radians")
    occlusion: Annotated[float, Around(10, 10)] = parameter(
        0.6, "How far a surface hides the sky from its neighbours; 0 for not at all.", 0, 100
    )
    reflections: bool = parameter(True, "Whether glossy surfaces show the scene, or only the sky.")
    fog: Annotated[float, Around(30, 30, 0.02)] = parameter(
        0.02, "Fog's density. It hides 60% at a distance of 1 over this.", 0, 10
    )
    exposure: Annotated[float, Span(0.1, 10, log=True)] = parameter(
        1.0, "Brightness before tone mapping.", 0.01, 100, "×"
    )


class _Sliders(ParameterGroup):
    """The value of each that the shape declares."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float]


class Sight(NamedTuple):
    """What a frame's rays go by, about the zone's centre."""

    view: CameraAxes
    zone: Zone
    growth: float
    unit: float

    def finest_step(self, depth: Any) -> Any:
        return self.growth * (depth + self.unit)


class Sculpt(OrbitedParameters, TiledParameters, RaymarchParameters):
    featured = (
        "camera.fov",
        "look.sky",
        "look.exposure",
        "look.shadows",
        "look.softness",
        "look.fog",
        "look.traced",
        "light.samples",
    )
    format_1 = MappingProxyType({"centred": False, "open_cuts": False})
    presentation = Parameters.presentation | {"resolution", "light"}
    channels = (*RaymarchParameters.channels, RADIANCE)
    tools: ClassVar = (FRAME,)

    shape: str = expression("box(2, 2, 2) - sphere(1.3)", "The solid, as an expression in t.")
    sliders: _Sliders = _Sliders.model_validate({})
    frames: int = Parameters.redefault("frames", 480)
    dt: Annotated[float, Around(10, 10, 0.02)] = parameter(
        1 / 60, "Time between frames: t is the frame's number times this.", 0, 100, "s"
    )
    steps: int = parameter(2048, "The most steps that a ray may take through one part.", 1, 65536)
    camera: Camera = Camera(position=(3.6, 2.2, 5.4), target=(0.0, 0.0, 0.0), fov=34.0)
    keyframes: Annotated[tuple[Keyframe, ...], Field(max_length=1000)] = parameter((), "A path for the camera.")
    follow: bool = parameter(True, "Whether the camera follows the keyframes, if there are any.")
    sun: tuple[Coordinate, Coordinate, Coordinate] = parameter((-0.5, 0.75, 0.55), "The direction towards the sun.")
    look: SculptLook = SculptLook()
    light: Light = Light()
    in_colour: bool = recorded(False)  # a frame is radiance, with three cells for each pixel
    grid: str = attachment("A .npy file of distances, for the solid grid().")
    mesh: str = attachment("An STL, OBJ or PLY file, for the solid mesh().")
    outline: str = attachment("An SVG file, for the profile outline().")
    resolution: Annotated[int, Span(0, 512)] = parameter(
        0, "Cells along a saved surface's longest side; 0 for as many as it needs.", 0, 1024
    )
    bounds: bool = parameter(True, "Whether a ray skips the parts whose boxes it misses.")
    relaxed: bool = parameter(True, "Whether a ray tries longer steps than are sure to be safe.")
    centred: bool = parameter(True, "Whether rays are worked out about the eye, and so as well far from the origin.")
    open_cuts: bool = parameter(True, "Whether no ray stops in the mouth of a cut that is flush with a face.")

    def model_post_init(self, _context: Any) -> None:
        if math.hypot(*self.sun) < 1e-9:
            raise InputError("sun cannot be used: it is a direction, so it must not be zero.")
        if any(later.t <= earlier.t for earlier, later in pairwise(self.keyframes)):
            raise InputError("keyframes cannot be used: each one's t must be later than the one before.")
        try:
            self._settle_sliders()
            _check(self.shape, tuple(self.variables_at(0).items()), self.files, self.sight(0).zone)
        except PlacedError as error:
            raise PlacedError(error.reason, error.line, error.column, "shape") from None

    def _settle_sliders(self) -> None:
        """One that has not been set starts where the shape says."""
        declared, given = read_shape(self.shape).sliders, dict(self.sliders)
        for name, value in given.items():
            if name not in declared:
                hint = suggestion(name, declared) if declared else f"Declare it, as in {name} = slider(1, 0, 2)."
                raise InputError(f"The shape has no slider {name!r}. {hint}")
            low, high = declared[name].low, declared[name].high
            if not low <= value <= high:
                raise InputError(
                    f"sliders.{name} = {value:g} cannot be used: it must be from {low:g} to {high:g}. To go further, "
                    "widen the slider in the shape."
                )
        self.__dict__["sliders"] = _Sliders.model_validate({name: one.start for name, one in declared.items()} | given)

    def further(self) -> Iterator[DeclaredParameter]:
        values = dict(self.sliders)
        for name, one in read_shape(self.shape).sliders.items():
            about = (f"The shape's {name}.", "", (one.low, one.high), (), False, float, one.step)
            yield DeclaredParameter(SLIDER + name, values.get(name, one.start), *about)

    def outdated_by(self, changes: Mapping[str, Any]) -> Iterable[str]:
        """A slider keeps its place through an edit, unless its own numbers were edited."""
        after = {}
        with suppress(PlacedError):  # validation reports it
            after = read_shape(str(changes.get("shape", self.shape))).sliders
        before = read_shape(self.shape).sliders
        kept = {name for name in before.keys() & after.keys() if before[name].declaration == after[name].declaration}
        return [f"sliders.{name}" for name in dict(self.sliders).keys() - kept]

    def variables_at(self, index: int) -> dict[str, float]:
        return {SLIDER + name: value for name, value in self.sliders} | {"t": index * self.dt}

    @property
    def files(self) -> ShapeFiles:
        return ShapeFiles.read(self.grid, self.mesh, self.outline)

    @property
    def pixels(self) -> int:
        return self.width * self.height

    @property
    def dimensions(self) -> tuple[int, ...]:
        return (self.height, self.width, 3) if self.in_colour else (self.height, self.width)

    @property
    def raw_channels(self) -> tuple[str, ...]:
        return self.channels if self.is_traced else RaymarchParameters.channels

    @property
    def is_traced(self) -> bool:
        if self.look.traced != "auto":
            return self.look.traced == "always"
        return bool(self.light.lamps or self.light.aperture) or any(map(has_glass, read_shape(self.shape).parts))

    @property
    def lit_by(self) -> dict[str, Any]:
        """What radiance depends on and the other channels do not."""
        return {"light": self.light.model_dump(mode="json")} | self.look.model_dump(include={"sky", "softness", "fog"})

    def for_channel(self, channel: str) -> Self:
        return self.model_copy(update={"in_colour": channel == RADIANCE})

    def numeric_settings(self) -> dict[str, Any]:
        return super().numeric_settings() | (self.lit_by if self.in_colour else {})

    def header(self, channel: str) -> dict[str, Any]:
        plain = RaymarchParameters.header(self.for_channel("depth"), channel)
        return plain | ({"n": 3 * self.width, "layout": "row-major rgb"} if channel == RADIANCE else {})

    def describe(self, cell: int) -> str:
        if self.in_colour:
            return f"{super().describe(cell // 3)}, {('red', 'green', 'blue')[cell % 3]}"
        return super().describe(cell)

    def framed(self, index: int, aspect: float) -> dict[str, Any]:
        """Settings that fill the view with the shape. They take the camera off its path."""
        boxes = boxes_of(read_shape(self.shape), tuple(self.variables_at(index).items()), self.files)
        settings = framing(boxes, self.camera_at(index), aspect, self.far, self.look.fog)
        return settings | ({"follow": False, "camera.fov": self.camera_at(index).fov} if self.keyframes else {})

    def glossary(self) -> tuple[Term, ...]:
        return glossary()

    def advice(self) -> str:
        boxes = boxes_of(read_shape(self.shape), tuple(self.variables_at(0).items()), self.files)
        return beyond_far(boxes, self.camera_at(0), self.width / self.height, self.far, self.look.fog)

    def camera_at(self, index: int) -> Camera:
        """On a Catmull-Rom spline. A path that ends where it began repeats, and any other stops at its ends."""
        keys = self.keyframes
        if not (keys and self.follow):
            return self.camera
        times, poses = [key.t for key in keys], np.array([(*key.position, *key.target, key.fov) for key in keys])
        time, pose = index * self.dt, poses[0]
        if len(keys) > 1:
            rates = np.zeros_like(poses)
            rates[1:-1] = (poses[2:] - poses[:-2]) / np.subtract(times[2:], times[:-2])[:, None]
            if (poses[0] == poses[-1]).all():
                time = times[0] + (time - times[0]) % (times[-1] - times[0])
                rates[0] = rates[-1] = (poses[1] - poses[-2]) / (times[1] - times[0] + times[-1] - times[-2])
            at = min(max(bisect_right(times, time) - 1, 0), len(keys) - 2)
            span = times[at + 1] - times[at]
            gone = min(max((time - times[at]) / span, 0), 1)
            left = 1 - gone
            pose = poses[at] + (poses[at + 1] - poses[at]) * (gone * gone * (3 - 2 * gone))
            pose = pose + (rates[at] * left - rates[at + 1] * gone) * (span * gone * left)
        x, y, z, *target, fov = pose.tolist()
        if math.dist((x, y, z), target) < 1e-6:  # the path crosses its own target
            z += 1e-3
        return Camera.model_construct(position=(x, y, z), target=tuple(target), fov=min(max(fov, 1.0), 170.0))

    def sight(self, index: int) -> Sight:
        camera, sun = self.camera_at(index), np.array(self.sun)
        view = CameraAxes.of(camera, self, sun / length(sun))
        growth, unit, origin = 2.5e-5, length(view.eye - camera.target), np.zeros(3)
        if self.centred:  # the origin is on a lattice, so that a small move of the camera changes no part
            growth, unit = 4e-5, min(unit, 1.0)
            origin = np.rint(view.eye / _power_of_two_over(2 * unit)) * _power_of_two_over(2 * unit)
        view = view._replace(eye=view.eye - origin)
        reach = _power_of_two_over(self.far + max(map(abs, view.eye)))
        return Sight(view, Zone(tuple(origin.tolist()), reach, self.centred), growth, unit)

    def cells_to_check(self, index: int) -> int:
        if self.in_colour:  # the oracle shares its paths among however many there are
            return self.cells
        return max(int(_SECONDS_FOR_A_CHECK / read_shape(self.shape).seconds_to_check_a_ray), _FEWEST_CHECKED)

    def navigated(self, gesture: Gesture, index: int) -> tuple[Self, int]:
        """A drag takes the camera off its path, from where it is."""
        camera = self.camera_at(index).moved(gesture)
        return self.changed(camera=camera, follow=self.follow and not self.keyframes), index


def _power_of_two_over(number: float) -> float:
    return math.ldexp(1, math.frexp(number)[1])


@lru_cache(maxsize=8)
def _check(text: str, variables: tuple[tuple[str, float], ...], files: ShapeFiles, zone: Zone) -> None:
    tree = read_shape(text)
    for word in tree.file_words:
        if getattr(files, word.text) is None:
            raise word.mistake(f"{word.text}() needs its file. Set the parameter {word.text} to {NEEDS[word.text]}.")
    numbers = tree.numbers_at(dict(variables))
    bounds = Bounds(numbers)
    for part in tree.parts:
        node = zone.placed(part, numbers, files)
        if box := bounds.extent(node, zone.box):
            bounds.slope(node, box)
