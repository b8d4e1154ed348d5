"""Which points of the plane each frame samples."""

import math
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator

from simloupe.scenes.parameters import Gesture, Group, MagnifiedParameters, Parameters, clamped, parameter
from simloupe.scenes.portable import sincos

MIN_ZOOM, MAX_ZOOM = 0.1, 1e11  # deeper, float64 cannot tell neighbouring pixels apart
_FARTHEST = 16
_FINEST_FLOAT32_PIXEL = 2.0**-19


def _decimal_between(low: float, high: float) -> BeforeValidator:
    def checked(value: Any) -> str:
        try:
            if low <= float(Decimal(str(value))) <= high:
                return str(value).strip()
        except InvalidOperation:
            pass
        raise ValueError(f"it must be a decimal number from {low:g} to {high:g}")

    return BeforeValidator(checked)


Place = Annotated[str, _decimal_between(-_FARTHEST, _FARTHEST)]
Zoom = Annotated[str, _decimal_between(MIN_ZOOM, MAX_ZOOM)]


@dataclass(frozen=True)
class Grid:
    """c = (origin + column·by_column) + row·by_row, each number rounded to the working precision first."""

    origin: complex
    by_column: complex
    by_row: complex
    double: bool

    @property
    def pixel(self) -> float:
        return math.sqrt(self.by_column.real**2 + self.by_column.imag**2)


class Look(Group):
    palette: Literal["dusk", "ember", "glacier"] = parameter("dusk", "The colours.")
    cycles: float = parameter(0.11, "How quickly the colours repeat.", 0, 10, "cycles per √iteration")
    offset: float = parameter(0.82, "Where in the palette they start.", 0, 1)
    relief: float = parameter(1.0, "Strength of the lighting; 0 is flat.", 0, 10)


class MandelbrotParameters(Parameters):
    channels = ("count", "smooth", "distance")
    presentation = frozenset({"look", "view"})

    iterations: int = parameter(1000, "The count at which a point is taken to be inside.", 1, 1_000_000)
    look: Look = Look()

    def grid(self, index: int) -> Grid:
        raise NotImplementedError


class Mandelbrot(MandelbrotParameters):
    """One frame is the view itself. More are a zoom at a steady rate that ends there."""

    picture_channel = "smooth"
    paced_by_frames = True
    fills_view = True

    frames: int = Parameters.redefault("frames", 1)
    re: Place = parameter("-0.6", "Real part of the centre.")
    im: Place = parameter("0", "Imaginary part of the centre.")
    zoom: Zoom = parameter("1.4", "Zoom of the last frame: the view is 4/zoom high.", unit="×")
    start_zoom: Zoom = parameter("1.4", "Zoom of the first frame.", unit="×")
    rotation: float = parameter(0.0, "Turns the picture clockwise.", -360, 360, "degrees")

    def zoom_at(self, index: int) -> float:
        if self.frames == 1:
            return float(self.zoom)
        start = Decimal(self.start_zoom)  # unlike pow(), Decimal is the same on every machine
        return float(start * (Decimal(self.zoom) / start) ** (Decimal(index) / (self.frames - 1)))

    def grid(self, index: int) -> Grid:
        pixel = 4 / self.zoom_at(index) / self.height
        sine, cosine = (float(part) * pixel for part in sincos(math.radians(self.rotation)))
        across, down = (1 - self.width) / 2, (1 - self.height) / 2
        x0, y0 = float(self.re) + across * cosine + down * sine, float(self.im) + across * sine - down * cosine
        return Grid(complex(x0, y0), complex(cosine, sine), complex(sine, -cosine), pixel < _FINEST_FLOAT32_PIXEL)

    def navigated(self, gesture: Gesture, index: int) -> tuple[Self, int]:
        """The view that results becomes the end of the zoom, so that playing flies there."""
        shown, grid = self.zoom_at(index), self.grid(index)
        zoom = clamped(shown * gesture.zoom, MIN_ZOOM, MAX_ZOOM)
        across, down = Gesture(gesture.dx, gesture.dy, zoom / shown, gesture.x, gesture.y).centre_shift()
        centre = complex(float(self.re), float(self.im)) + (across * grid.by_column + down * grid.by_row) * self.height
        digits = 6 + max(math.ceil(math.log10(zoom)), 0)
        re, im = (f"{clamped(part, -_FARTHEST, _FARTHEST):.{digits}f}" for part in (centre.real, centre.imag))
        return self.changed(re=re, im=im, zoom=f"{zoom:.6g}"), self.frames - 1


class ClassicMandelbrot(MagnifiedParameters, MandelbrotParameters):
    """Float32 throughout, sampled at cells' corners, with row 0 at the lowest imaginary part."""

    picture_channel = "count"

    width: int = Parameters.redefault("width", 2048)
    height: int = Parameters.redefault("height", 2048)
    iterations: int = MandelbrotParameters.redefault("iterations", 64)

    def grid(self, index: int) -> Grid:
        single = np.float32
        span = single(2.5) * single(float(single(0.962)) ** index)
        half = span * single(0.5)
        origin = complex(single(-0.74364388) - half, single(0.13182590) - half) if index else -2 - 1.25j
        return Grid(origin, complex(span / single(self.width), 0), complex(0, span / single(self.height)), False)
