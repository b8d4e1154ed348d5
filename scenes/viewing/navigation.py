"""Moving through a scene: gestures, and the magnifier or the camera that they move."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from simloupe.scenes.portable import camera_axes, length
from simloupe.scenes.settings.parameters import ParameterGroup, Parameters, Span, clamped, parameter

_DEGREES_FOR_A_VIEW = 150


@dataclass(frozen=True)
class Gesture:
    """A drag and a zoom about a point. Lengths are in view heights from the view's centre, x right and y down."""

    dx: float = 0.0
    dy: float = 0.0
    zoom: float = 1.0
    x: float = 0.0
    y: float = 0.0
    pans: bool = False  # the drag slides a camera, which it would otherwise turn

    def centre_shift(self) -> tuple[float, float]:
        """Where the view's centre goes, in the old view's units."""
        return self.x * (1 - 1 / self.zoom) - self.dx, self.y * (1 - 1 / self.zoom) - self.dy


class Magnifier(ParameterGroup):
    """Which part of a finished frame is shown."""

    zoom: float = parameter(1.0, "Magnification of the frame.", 0.25, 1024, "×")
    x: Annotated[float, Span(-1, 1)] = parameter(
        0.0, "The view's centre, right of the frame's.", -100, 100, "frame heights"
    )
    y: Annotated[float, Span(-1, 1)] = parameter(
        0.0, "The view's centre, below the frame's.", -100, 100, "frame heights"
    )

    def moved(self, gesture: Gesture) -> Self:
        zoom = clamped(self.zoom * gesture.zoom, 0.25, 1024)
        across, down = Gesture(gesture.dx, gesture.dy, zoom / self.zoom, gesture.x, gesture.y).centre_shift()
        x, y = (clamped(place, -100, 100) for place in (self.x + across / self.zoom, self.y + down / self.zoom))
        return self.changed(zoom=zoom, x=x, y=y)


Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class Camera(ParameterGroup):
    """Right-handed, with y up."""

    position: tuple[Coordinate, Coordinate, Coordinate] = parameter((0.0, 1.25, 1.9), "Where the eye is.")
    target: tuple[Coordinate, Coordinate, Coordinate] = parameter((0.0, -0.1, 0.0), "The point that it looks at.")
    fov: Annotated[float, Span(10, 120)] = parameter(40.0, "Vertical field of view.", 1, 170, "degrees")

    def model_post_init(self, _context: Any) -> None:
        if math.dist(self.position, self.target) < 1e-9:
            raise ValueError("position and target must differ")

    def moved(self, gesture: Gesture, lowest: float = -89.0) -> Self:
        """Orbits the target, no lower than `lowest` degrees of elevation."""
        if gesture.pans:
            return self._slid(gesture)
        x, y, z = (eye - centre for eye, centre in zip(self.position, self.target, strict=True))
        distance = clamped(math.hypot(x, y, z) / gesture.zoom, 1e-2, 1e4)
        turn = math.atan2(x, z) - math.radians(gesture.dx * _DEGREES_FOR_A_VIEW)
        elevation = math.degrees(math.atan2(y, math.hypot(x, z))) + gesture.dy * _DEGREES_FOR_A_VIEW
        rise = math.radians(clamped(elevation, lowest, 89.0))
        offset = (math.cos(rise) * math.sin(turn), math.sin(rise), math.cos(rise) * math.cos(turn))
        place = (centre + distance * part for centre, part in zip(self.target, offset, strict=True))
        return self.changed(position=tuple(round(clamped(part, -1e6, 1e6), 5) for part in place))

    def _slid(self, gesture: Gesture) -> Self:
        """Whatever is as far away as the target stays under the cursor."""
        right, up, forward = camera_axes(self.position, self.target, self.fov)
        shift = (up * gesture.dy - right * gesture.dx) * (2 * math.dist(self.position, self.target) / length(forward))
        ends = np.array([self.position, self.target])
        position, target = (ends + np.clip(shift, -1e6 - ends.min(axis=0), 1e6 - ends.max(axis=0))).round(9).tolist()
        return self.changed(position=position, target=target)


class NavigableParameters(Parameters):
    """A scene that the user can drag and zoom."""

    orbits: ClassVar[bool] = False  # a drag turns the view, and does not slide it

    @abstractmethod
    def navigated(self, gesture: Gesture, index: int) -> tuple[Self, int]:
        """The settings, and the frame to show, after a drag or a zoom."""


class MagnifiedParameters(NavigableParameters):
    """A scene whose frame is fixed: dragging and zooming move a magnifier over it."""

    view: Magnifier = Magnifier()

    def navigated(self, gesture: Gesture, index: int) -> tuple[Self, int]:
        return self.changed(view=self.view.moved(gesture)), index


class FreeViewParameters(NavigableParameters):
    """A scene with no edges: any shape of picture is a fair view of it, so the preview takes the window's."""


@runtime_checkable
class HasInset(Protocol):
    def inset(self, across: float, down: float, index: int) -> NDArray[np.uint32] | None:
        """A small picture about the place under the cursor, in view heights from the centre. The window makes it."""


class OrbitedParameters(FreeViewParameters):
    """A scene in space: dragging orbits its camera, and zooming draws it nearer."""

    orbits = True

    camera: Camera = Camera()

    def navigated(self, gesture: Gesture, index: int) -> tuple[Self, int]:
        return self.changed(camera=self.camera.moved(gesture)), index
