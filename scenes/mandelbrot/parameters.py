"""Which points of the plane each frame samples."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Context, Decimal, InvalidOperation
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, field_validator

from simloupe.scenes.mandelbrot.julia_inset import julia_sketch
from simloupe.scenes.mandelbrot.kalles import Entries, look_of
from simloupe.scenes.mandelbrot.look import MandelbrotLook, with_mapping
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import sincos
from simloupe.scenes.settings.parameters import (
    MAX_SIDE,
    Around,
    PacedParameters,
    Parameters,
    Span,
    parameter,
    short_list,
)
from simloupe.scenes.settings.sources import plain_number
from simloupe.scenes.viewing.gradients import is_file
from simloupe.scenes.viewing.navigation import Gesture, MagnifiedParameters
from simloupe.scenes.viewing.tiles import TiledParameters
from simloupe.scenes.viewing.tools import Tool

MIN_ZOOM, MAX_ZOOM = Decimal("0.1"), Decimal("1e10000")
MAX_DIGITS = 20_000
MAX_POWER, MAX_STRETCH = 8, 1e6
MAX_ITERATIONS = 1 << 24  # float32 holds every count up to here
MINIBROT = Tool("Nearest minibrot", "Go to the minibrot nearest the centre of the view, by Newton's method.")
NEWTON = Tool(
    "Newton's zoom",
    "Zoom towards the minibrot nearest a click, as far as `newton_depth`.",
    "point",
    must_be_chosen=True,
)
JULIA = Tool(
    "Julia set", "Open the Julia set of a point. From a Julia set, go back to its c.", "point", must_be_chosen=True
)
UNSTRETCH = Tool("Unstretch", "Choose the stretch that makes the middle of the view round.")
_FARTHEST = Decimal(16)
_FINEST_FLOAT32_PIXEL = 2.0**-19
_DEEPEST_DIRECT = 1e11  # deeper, float64 cannot tell neighbouring pixels apart
_DEEPEST_FAST_FLOAT32 = 200.0  # deeper, rounding c to float32 changes the counts of much of a busy view
_SHALLOWEST_PILOT = 50.0  # wider views gain nothing from perturbation
_PILOT_CELLS, _MOST_APART = 2048, 0.006
_SPARE_DIGITS = 7  # of a centre, beyond its zoom's
_FARTHEST_REFERENCE = 4  # from the centre, in view heights
_SECONDS_TO_CHECK_A_VIEW, _SECONDS_TO_CHECK_IN_PASSING = 4.0, 0.1
_FEWEST_CELLS_OF_A_VIEW = 4
_STEPS_TO_CHECK_IN_PASSING = 5_000_000
_STEPS_PAST_ESCAPE = {"near": 4, "far": 64}  # the second takes an orbit from float64's last bit past |z| = 2


def _decimal_between(low: Decimal, high: Decimal) -> BeforeValidator:
    def checked(value: Any) -> str:
        if len(str(value)) > MAX_DIGITS:
            raise ValueError(f"it must have at most {MAX_DIGITS:,} digits")
        try:
            if low <= Decimal(text := plain_number(str(value))) <= high:
                return text
        except InvalidOperation:
            pass
        raise ValueError(f"it must be a decimal number from {low:g} to {high:g}")

    return BeforeValidator(checked)


Place = Annotated[str, _decimal_between(-_FARTHEST, _FARTHEST)]
Zoom = Annotated[str, _decimal_between(MIN_ZOOM, MAX_ZOOM)]


@dataclass(frozen=True)
class Grid:
    """Points (origin + column·by_column) + row·by_row, each number rounded to the working precision first."""

    origin: complex
    by_column: complex
    by_row: complex
    columns: int
    cells: int
    c: complex | None = None  # of a Julia set. Otherwise each point is its own

    @property
    def pixel(self) -> float:
        return math.sqrt(self.by_column.real**2 + self.by_column.imag**2)

    def nudged(self) -> "Grid":
        """Moved by the last bit, which is as far as rounding moves it."""
        return replace(self, origin=_next_to(self.origin), c=None if self.c is None else _next_to(self.c))


def _next_to(z: complex) -> complex:
    return complex(math.nextafter(z.real, 32), math.nextafter(z.imag, 32))


def too_far_apart(counts: Numbers, nudged: Numbers) -> bool:
    """Whether a pilot shows that rounding c to float64 would decide too many of a frame's counts."""
    return bool(np.mean(np.abs(counts - nudged) > 1) > _MOST_APART)


def decimal_place(value: Decimal, zoom: Decimal) -> str:
    """A coordinate with the digits that a zoom needs."""
    digits = _SPARE_DIGITS + max(zoom.adjusted(), 0)
    return f"{min(max(value, -_FARTHEST), _FARTHEST):.{digits}f}"


class MandelbrotParameters(Parameters):
    featured: ClassVar[tuple[str, ...]] = ("iterations", "look.palette", "look.repeats", "look.offset", "look.relief")
    channels = ("count", "smooth", "distance")

    iterations: Annotated[int, Around(32, 8)] = parameter(
        1000, "The count at which a point is taken to be inside.", 1, MAX_ITERATIONS
    )
    look: MandelbrotLook = MandelbrotLook()

    @classmethod
    def paths_from(cls, folder: Path, recipe: Mapping[str, Any]) -> dict[str, Path]:
        return {key: folder / recipe[key] for key in ["look.palette"] if is_file(recipe.get(key))}

    @classmethod
    def with_implied(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """A palette of Kalles Fraktaler's brings the length of its cycle too."""
        given, palette = with_mapping(dict(settings)), settings.get("look.palette", "")
        if is_file(palette) and (path := Path(palette)).suffix.lower() != ".map" and path.is_file():
            return {f"look.{key}": value for key, value in look_of(Entries(path))[0].items()} | given
        return given

    def grid(self, index: int) -> Grid:
        raise NotImplementedError

    @property
    def step(self) -> tuple[str, int]:
        """The formula's name, and its power."""
        return "mandelbrot", 2

    @property
    def is_skewed(self) -> bool:
        """Whether a step across a pixel and a step down it may change z by different amounts."""
        return False

    @property
    def steps_past_escape(self) -> int:
        return _STEPS_PAST_ESCAPE["near"]

    def is_double(self, index: int, tier: str) -> bool:
        """Whether c itself is iterated in float64."""
        return False


class Mandelbrot(PacedParameters, TiledParameters, MandelbrotParameters):
    """One frame is the view itself. More are a zoom at a steady rate that ends there."""

    featured = (
        "formula",
        "power",
        "zoom",
        "iterations",
        "rotation",
        "look.palette",
        "look.repeats",
        "look.offset",
        "look.relief",
    )
    presentation = Parameters.presentation | {"adaptive", "auto_limit", "keyframes", "newton_depth", "live_julia"}
    tools: ClassVar = (MINIBROT, NEWTON, JULIA, UNSTRETCH)
    format_1: ClassVar = {"precision": "coarse", "smoothing": "near"}

    frames: int = Parameters.redefault("frames", 1)
    formula: Literal["mandelbrot", "burning_ship", "tricorn"] = parameter(
        "mandelbrot", "The f in z ← f(z)^power + c: z itself, |Re z| + i·|Im z|, or the conjugate."
    )
    power: int = parameter(2, "The power in each step.", 2, MAX_POWER)
    julia: tuple[Place, ...] = short_list((), "The c of a Julia set, as [re,im]. Its z starts at the pixel.")
    re: Place = parameter("-0.6", "Real part of the centre.")
    im: Place = parameter("0", "Imaginary part of the centre.")
    zoom: Annotated[Zoom, Span(0.5, 1e12, log=True)] = parameter(
        "1.4", "Zoom of the last frame: the view is 4/zoom high.", unit="×"
    )
    start_zoom: Annotated[Zoom, Span(0.5, 1e12, log=True)] = parameter("1.4", "Zoom of the first frame.", unit="×")
    rotation: Annotated[float, Span(-180, 180)] = parameter(0.0, "Turns the picture clockwise.", -360, 360, "degrees")
    mirrored: bool = parameter(False, "Points the imaginary axis down.")
    stretch: Annotated[float, Span(1, 100, log=True)] = parameter(
        1.0, "Shows this much more of the plane one way, and as much less across that.", 1, MAX_STRETCH, "×"
    )
    stretch_angle: Annotated[float, Span(-90, 90)] = parameter(
        0.0, "That way, anticlockwise from the picture's right.", -360, 360, "degrees"
    )
    smoothing: Literal["far", "near"] = parameter(
        "far", "`smooth` and `distance` come from a large |z|, or from at most four steps past |z| = 2."
    )
    precision: Literal["accurate", "coarse"] = parameter(
        "accurate", "The exact tier picks its numbers by their error, or takes any that tell pixels apart."
    )
    adaptive: bool = parameter(True, "Lets the window change `iterations` to suit the view as you explore.")
    auto_limit: bool = parameter(
        False, "Fits `iterations` to every view, and before an export. `iterations=auto` sets it."
    )
    newton_depth: float = parameter(1.0, "How much of the way to a minibrot a tool goes, in digits of zoom.", 0.05, 1)
    live_julia: bool = parameter(True, "Shows the Julia set of the point under the cursor, in a paused window.")
    keyframes: bool = parameter(True, "Lets a GIF or MP4 reuse keyframes, where that is quicker.")
    reference: tuple[Place, ...] = parameter((), "A point near the centre whose orbit deep pixels follow.")

    @field_validator("julia", "reference", mode="before")
    @classmethod
    def _a_point_or_nothing(cls, point: Any) -> Any:
        if point in ("", [""]):
            return ()
        if not isinstance(point, list | tuple) or len(point) not in (0, 2):
            raise ValueError("it must be a real and an imaginary part, as in [-0.8,0.156], or empty")
        return point

    @classmethod
    def with_implied(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """A `fitted_limit` is what a survey has found, which stands even over a file's own."""
        given = super().with_implied(settings)
        for other, own in (("real", "re"), ("imag", "im")):  # as other programs name them
            if other in given and own not in given:
                given[own] = given.pop(other)
        if str(given.get("iterations")).lower() == "auto":
            del given["iterations"]
            given["auto_limit"] = True
        if "fitted_limit" in given:
            given |= {"iterations": given.pop("fitted_limit"), "auto_limit": False}
        return given

    @property
    def always_retuned(self) -> bool:
        return self.auto_limit

    def inset(self, across: float, down: float, index: int) -> Numbers | None:
        if self.julia or not self.live_julia:
            return None
        zoom = self.decimal_zoom(index)
        c = complex(*map(float, self.place_at(across, down, zoom, Decimal(10**9))))
        return julia_sketch(self.formula, self.power, c, self.mirrored, self.look.palette)

    @property
    def step(self) -> tuple[str, int]:
        return self.formula, self.power

    @property
    def is_skewed(self) -> bool:
        return self.formula != "mandelbrot" or self.stretch != 1

    @property
    def steps_past_escape(self) -> int:
        return _STEPS_PAST_ESCAPE[self.smoothing]

    @property
    def julia_point(self) -> tuple[Decimal, Decimal] | None:
        return (Decimal(self.julia[0]), Decimal(self.julia[1])) if self.julia else None

    def finest(self, zoom: Decimal) -> Decimal:
        """The zoom whose digits the orbits of a view need. Passing 0 raises a Julia set's offsets to the power."""
        zoom = zoom if self.stretch == 1 else zoom * Decimal(self.stretch)
        if not (c := self.julia_point):
            return zoom
        return max(max(zoom, Decimal(1)) ** self.power, Decimal(10) ** max(len(part.as_tuple().digits) for part in c))

    def _magnification(self, index: int) -> float:
        """The zoom, as floats feel it: across the stretch, and after a Julia set's first step has shrunk the view."""
        zoom = self.decimal_zoom(index)
        if self.julia:
            zoom /= min(max(*map(abs, self.centre), 2 / zoom), Decimal(1)) ** (self.power - 1)
        return float(zoom) * self.stretch * max(self.whole_size[1] / MAX_SIDE, 1)  # a poster has finer pixels

    def decimal_zoom(self, index: int) -> Decimal:
        if self.frames == 1:
            return Decimal(self.zoom)
        start = Decimal(self.start_zoom)  # unlike pow(), Decimal is the same on every machine
        return _steady(start, Decimal(self.zoom), index, self.frames - 1)

    def zoom_at(self, index: int) -> float:
        """Infinite beyond float64."""
        return float(self.decimal_zoom(index))

    @property
    def centre(self) -> tuple[Decimal, Decimal]:
        return Decimal(self.re), Decimal(self.im)

    @property
    def deepest_frame(self) -> int:
        return self.frames - 1 if Decimal(self.zoom) >= Decimal(self.start_zoom) else 0

    @property
    def deepest(self) -> Decimal:
        return Decimal(self.zoom if self.frames == 1 or self.deepest_frame else self.start_zoom)

    def is_deep(self, index: int) -> bool:
        """Whether a frame is beyond float64, and so has no `grid`."""
        return self._magnification(index) > _DEEPEST_DIRECT

    def outgrows_float32(self, index: int) -> bool:
        """Whether a fast frame is past iterating c itself in float32."""
        return self._magnification(index) > _DEEPEST_FAST_FLOAT32 or self.grid(index).pixel < _FINEST_FLOAT32_PIXEL

    def is_double(self, index: int, tier: str) -> bool:
        if tier != "exact":
            return self.outgrows_float32(index)
        return self.precision == "accurate" or self.stretch != 1 or self.grid(index).pixel < _FINEST_FLOAT32_PIXEL

    def pilots(self, index: int, tier: str) -> tuple[Grid, ...]:
        """A coarse grid over a frame, and the same nudged, if their counts are to decide whether it is perturbed."""
        if (
            tier != "exact"
            or self.precision == "coarse"
            or not _SHALLOWEST_PILOT < self._magnification(index) <= _DEEPEST_DIRECT
        ):
            return ()
        grid, stride = self.grid(index), max(math.sqrt(self.cells / _PILOT_CELLS), 1)
        columns, rows = math.ceil(self.width / stride), math.ceil(self.height / stride)
        across, down = (complex(step.real * stride, step.imag * stride) for step in (grid.by_column, grid.by_row))
        return (pilot := Grid(grid.origin, across, down, columns, columns * rows, grid.c)), pilot.nudged()

    def coarsened(self, cells: int) -> Self:
        """The same view with about so many cells."""
        scale = math.sqrt(cells / self.cells)
        return self.changed(width=max(round(self.width * scale), 1), height=max(round(self.height * scale), 1))

    def axes(self) -> tuple[complex, complex]:
        """The directions in the plane of a step to the right and of a step down."""
        sine, cosine = (float(part) for part in sincos(math.radians(self.rotation)))
        right, down = complex(cosine, sine), complex(sine, -cosine)
        if self.stretch != 1:
            sine, cosine = (float(part) for part in sincos(math.radians(self.stretch_angle)))
            along, across = _weighted(cosine, right, -sine, down), _weighted(-sine, right, -cosine, down)
            more, less = self.stretch, 1 / self.stretch
            right = _weighted(more * cosine, along, -less * sine, across)
            down = _weighted(-more * sine, along, -less * cosine, across)
        return (right.conjugate(), down.conjugate()) if self.mirrored else (right, down)

    def grid_about(self, centre: complex, pixel: float) -> Grid:
        right, down = (complex(axis.real * pixel, axis.imag * pixel) for axis in self.axes())
        columns, rows = (first + (1 - whole) / 2 for first, whole in zip(self.corner, self.whole_size, strict=True))
        x0 = centre.real + columns * right.real + rows * down.real
        y0 = centre.imag + columns * right.imag + rows * down.imag
        c = complex(*map(float, self.julia)) if self.julia else None
        return Grid(complex(x0, y0), right, down, self.width, self.cells, c)

    def grid(self, index: int) -> Grid:
        return self.grid_about(complex(*map(float, self.centre)), 4 / self.zoom_at(index) / self.whole_size[1])

    def reference_point(self) -> tuple[Decimal, Decimal]:
        """It is a setting, and not whichever orbit is at hand, so that a frame's bytes depend on its scene alone."""
        return (Decimal(self.reference[0]), Decimal(self.reference[1])) if self._reference_is_near() else self.centre

    def _reference_is_near(self) -> bool:
        if not self.reference:
            return False
        gaps = (abs(Decimal(one) - other) for one, other in zip(self.reference, self.centre, strict=True))
        return max(gaps) * self.deepest <= 4 * _FARTHEST_REFERENCE * Decimal(self.stretch)

    def seconds_for_a_deep_cell(self, index: int) -> float:
        """The oracle's rough cost: an orbit in arbitrary precision, to half the limit."""
        digits, products = self.finest(self.decimal_zoom(index)).adjusted() + 30, math.log2(self.power)
        step = products * (1e-6 + 6e-6 * math.pow(digits / 1100, 1.6)) + 1e-6 * (self.formula != "mandelbrot")
        return 3e-4 + self.iterations * step

    def cells_to_check(self, index: int) -> int:
        last = index == self.frames - 1
        if not self.is_deep(index):  # NumPy's cost is that of the longest orbit, and fewer cells seldom hold a long one
            return self.cells if last else max(_STEPS_TO_CHECK_IN_PASSING // self.iterations, 1)
        seconds = _SECONDS_TO_CHECK_A_VIEW if last else _SECONDS_TO_CHECK_IN_PASSING
        return max(int(seconds / self.seconds_for_a_deep_cell(index)), _FEWEST_CELLS_OF_A_VIEW if last else 1)

    @property
    def picture_channel(self) -> str:
        return "smooth"

    def navigated(self, gesture: Gesture, index: int) -> tuple[Self, int]:
        """The view that results becomes the end of the zoom, so that playing flies there.

        The reference stays while it is near. Then it moves to the cursor, which further zooming leaves in view.
        """
        shown = self.decimal_zoom(index)
        zoom = Decimal(f"{min(max(shown * Decimal(gesture.zoom), MIN_ZOOM), MAX_ZOOM):.6g}")
        shift = Gesture(gesture.dx, gesture.dy, float(zoom / shown), gesture.x, gesture.y).centre_shift()
        re, im = self.place_at(*shift, shown, zoom)
        moved = self.changed(re=re, im=im, zoom=f"{zoom:g}", reference=tuple(map(str, self.reference_point())))
        if not moved.outgrows_float32(self.frames - 1):
            moved = moved.changed(reference=())
        elif not moved._reference_is_near():
            moved = moved.changed(reference=moved.place_at(gesture.x, gesture.y, zoom, zoom))
        return moved, self.frames - 1

    def place_at(self, across: float, down: float, shown: Decimal, zoom: Decimal) -> tuple[str, str]:
        """From view heights right of and below the centre at the zoom that is `shown`, with the digits for another."""
        right, below = self.axes()
        offset, finest = 4 * (across * right + down * below), zoom * Decimal(self.stretch)
        precise = Context(prec=max(shown.adjusted(), finest.adjusted(), 0) + 30)
        re = precise.add(Decimal(self.re), Decimal(offset.real) / shown)
        im = precise.add(Decimal(self.im), Decimal(offset.imag) / shown)
        return decimal_place(re, finest), decimal_place(im, finest)


def _weighted(first: float, one: complex, second: float, other: complex) -> complex:
    """In real products, which no machine fuses."""
    return complex(first * one.real + second * other.real, first * one.imag + second * other.imag)


@lru_cache(maxsize=8)
def _steady(start: Decimal, end: Decimal, step: int, steps: int) -> Decimal:
    return start * (end / start) ** (Decimal(step) / steps)


class ClassicMandelbrot(MagnifiedParameters, MandelbrotParameters):
    """Float32 throughout, sampled at cells' corners, with row 0 at the lowest imaginary part."""

    width: int = Parameters.redefault("width", 2048)
    height: int = Parameters.redefault("height", 2048)
    iterations: int = MandelbrotParameters.redefault("iterations", 64)

    def grid(self, index: int) -> Grid:
        single = np.float32
        span = single(2.5) * single(float(single(0.962)) ** index)
        half = span * single(0.5)
        origin = complex(single(-0.74364388) - half, single(0.13182590) - half) if index else -2 - 1.25j
        across, up = complex(span / single(self.width), 0), complex(0, span / single(self.height))
        return Grid(origin, across, up, self.width, self.cells)
