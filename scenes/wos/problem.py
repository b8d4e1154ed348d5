"""A boundary value problem on any outline: Δu − absorption·u = −source."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from simloupe.scenes.errors import InputError
from simloupe.scenes.expressions import Formula, PlaneExpression, formula
from simloupe.scenes.geometry.loops import check_count, extent, place
from simloupe.scenes.geometry.outline import Outline, outline_of, snapped
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import sincos
from simloupe.scenes.settings.parameters import ParameterGroup, Parameters, attachment, clamped, expression, parameter
from simloupe.scenes.settings.sources import file_digest
from simloupe.scenes.viewing.tools import Plot, Tool
from simloupe.scenes.wos.outlines.boundary import Boundary, boundary_of
from simloupe.scenes.wos.outlines.conditions import recentred, rules
from simloupe.scenes.wos.outlines.importing import CURVE_TOLERANCE, drawing
from simloupe.scenes.wos.parameters import WalkPicture

PROBE, CONDITION, ADD_LOOP, REDRAW, UNTIL = "Probe", "Set a loop", "Add a loop", "New outline", "Run until"
Polygons = tuple[tuple[tuple[float, float], ...], ...]
Circles = tuple[tuple[float, float, float], ...]
LEAST_EPSILON = 2e-6
UNIT_DISK = ((0.0, 0.0, 1.0),)
_WALKS_TO_CHECK = 1024
_T = TypeVar("_T")


def _table(given: Any, key: str, depth: int, width: int, example: str) -> Any:
    """Reads nested lists of numbers."""
    try:
        rows = [np.array(row, float) for row in given]
        rows = [np.array(rows)] if rows and all(row.ndim == depth - 1 for row in rows) else rows  # a lone one
        if all(row.ndim == depth and row.shape[-1] == width and np.isfinite(row).all() for row in rows):
            return [row.tolist() for row in rows]
    except (ValueError, TypeError):
        pass
    raise InputError(f"{key} cannot be used: it must be lists of finite numbers, as in {key} = {example}.")


def _polygons(given: Any) -> Any:
    return _table(given, "polygons", 2, 2, "[[[0, 0], [1, 0], [0, 1]]]")


def _circles(given: Any) -> Any:
    return _table(given, "circles", 1, 3, "[[0, 0, 1]], for x, y and radius")


def _checked_rules(text: str) -> str:
    rules(text)
    return text


def _checked_solution(given: Any) -> str:
    if text := str(given).strip() and str(given):
        formula(text)
    return text


class Look(ParameterGroup):
    """How a solution is coloured, and what is drawn over it."""

    palette: Literal["auto", "heat", "magma", "balance"] = parameter(
        "auto", "auto takes balance for values of both signs."
    )
    low: float = parameter(
        0.0, "The value at the foot of the colour bar. If it equals high, both follow the picture.", -1e30, 1e30
    )
    high: float = parameter(0.0, "The value at the head of the colour bar.", -1e30, 1e30)
    contours: int = parameter(20, "About this many contour lines.", 0, 200)
    arrows: int = parameter(0, "Gradient arrows down the height of the window.", 0, 64)


class Problem(WalkPicture):
    """With no geometry, the domain is the unit disk."""

    presentation = Parameters.presentation | {"solution"}
    format_1: ClassVar = {"stopping": "observed"}
    tools: ClassVar = (
        Tool(PROBE, "Estimate the solution at a point, and draw a few of its walks.", "point"),
        Tool(
            CONDITION,
            "Click a loop to give it a condition of its own.",
            "point",
            "Condition, such as dirichlet = 1 or neumann = 0 (or none):",
        ),
        Tool(ADD_LOOP, "Draw a polygon: a hole inside the domain, or an island outside it.", "polygon"),
        Tool(REDRAW, "Draw a polygon to replace the whole outline.", "polygon"),
        Tool(UNTIL, "Pause once the error is small enough.", "nothing", "Run until the standard error is below:"),
    )
    plots: ClassVar = (Plot("Error", "walks_per_pixel", ("rms_stderr", "worst_stderr", "rms_error"), log_x=True),)

    frames: int = Parameters.redefault("frames", 64)
    epsilon: float = parameter(
        1e-5, "A walk ends this close to a Dirichlet boundary.", LEAST_EPSILON, 0.25, "outline sizes"
    )
    cap: int = parameter(20_000, "The most steps that a walk may take.", 1, 10_000_000)
    dirichlet: PlaneExpression = expression("0", "u on the boundary.")
    source: PlaneExpression = expression("0", "f in Δu − absorption·u = −f.")
    absorption: float = parameter(0.0, "Screening: how quickly u decays away from what drives it.", 0, 1e30)
    neumann_where: PlaneExpression = expression("0", "Where this is true, neumann holds in place of dirichlet.")
    neumann: PlaneExpression = expression("0", "The outward derivative of u.")
    loops: Annotated[str, AfterValidator(_checked_rules)] = expression(
        "", "Conditions for single loops, one a line, such as `2: dirichlet = 1` or `3, 4: neumann = 0`."
    )
    solution: Annotated[str, BeforeValidator(_checked_solution)] = expression("", "The true u, if it is known.")
    mean_value_cache: bool = parameter(False, "Share walks between pixels: far less noise, and a small bias.")
    target_error: float = parameter(0.0, "Stop once the picture's RMS standard error is below this. 0 never stops.", 0)
    stopping: Literal["bounded", "observed"] = parameter(
        "bounded", "Whether target_error allows for what no walk has found yet, or trusts the spread that was seen."
    )
    outline: str = attachment("An SVG, OBJ or Triangle .poly file.")
    polygons: Annotated[Polygons, BeforeValidator(_polygons)] = parameter((), "Further loops, as lists of [x, y].")
    circles: Annotated[Circles, BeforeValidator(_circles)] = parameter((), "Further loops, as [x, y, radius].")
    curve_tolerance: float = parameter(
        CURVE_TOLERANCE, "How far chords stray from curves.", 1e-10, 0.01, "outline sizes"
    )
    y_axis: Literal["auto", "up", "down"] = parameter("auto", "Which way y runs in the picture. auto is down for SVG.")
    look: Look = Look()

    def model_post_init(self, _context: Any) -> None:
        if not self.model_fields_set:  # the defaults are sound, and quicker left unbuilt
            return
        boundary, outline = self.boundary, self.boundary.outline
        loose = set(outline.parts) - set(outline.parts[boundary.loops[: boundary.dirichlet_count]])
        if loose and not self.absorption:
            raise InputError(
                f"There is no unique solution inside loop {min(loose) + 1}, at {place(outline.loops[min(loose)][0])}: "
                "its whole boundary is Neumann, so any constant could be added. "
                "Make some of it Dirichlet, or set an absorption."
            )
        if boundary.dirichlet_count and self.screening * self.shell**2 > 0.01:
            raise InputError("absorption is so strong that u would fade within epsilon of the boundary. Lower either.")
        if self.screening > 1e12:
            raise InputError("absorption is so strong that float32 cannot hold a walk's steps. Lower it.")

    @property
    def boundary(self) -> Boundary:
        digest = self.outline and file_digest(Path(self.outline))
        outline = _outline(self.outline, digest, self.polygons, self.circles, self.curve_tolerance)
        return _boundary(outline, self.neumann_where, self.loops)

    @property
    def downward(self) -> bool:
        return self.y_axis == "down" or (self.y_axis == "auto" and self.outline.lower().endswith(".svg"))

    @property
    def pixel(self) -> float:
        """In the frame, as are the other lengths here."""
        outline = self.boundary.outline
        return float((outline.sides / (self.width, self.height)).max() / outline.unit)

    @property
    def shell(self) -> float:
        return self.epsilon * self.boundary.outline.size / self.boundary.outline.unit

    @property
    def screening(self) -> float:
        return self.absorption * self.boundary.outline.unit**2

    @property
    def widest(self) -> float:
        """The largest ball. Under absorption it spans two decay lengths, within which short series are accurate."""
        return 2 / math.sqrt(max(self.screening, 1))

    def in_frame(self, column: Numbers | float, row: Numbers | float) -> tuple[Any, Any]:
        """From places in the picture, counted in pixels from its top left corner."""
        down = self.pixel if self.downward else -self.pixel
        return (column - self.width / 2) * self.pixel, (row - self.height / 2) * down

    def centres(self) -> tuple[Numbers, Numbers]:
        """x for each column, and y for each row."""
        x, y = self.in_frame(np.arange(self.width) + 0.5, np.arange(self.height) + 0.5)
        return snapped(x), snapped(y)

    def conditions(self, neumann: bool) -> dict[int, Formula]:
        """The formulas of one kind that some segment has, by rule, as kernels evaluate them."""
        boundary = self.boundary
        texts = [self.neumann if neumann else self.dirichlet, *(rule.text for rule in rules(self.loops))]
        used = np.split(boundary.rules, [boundary.dirichlet_count])[neumann]
        return {rule: self.local(texts[rule]) for rule in np.flatnonzero(np.bincount(used)).tolist()}

    def local(self, text: str) -> Formula:
        return recentred(formula(text), self.boundary.origin)

    def run_settings(self) -> dict[str, Any]:
        return self.numeric_settings() | {"target_error": None}

    def cells_to_check(self, index: int) -> int:
        return int(clamped(_WALKS_TO_CHECK // (1 + 3 * self.boundary.mixed) // self.walks_per_frame, 8, 512))


def kept_for_the_problem(work: Callable[[Problem], _T]) -> Callable[[Problem], _T]:
    """Keeps the last few results. The boundary is part of the key, since its file may change."""
    kept = lru_cache(maxsize=4)(lambda problem, _: work(problem))
    return lambda problem: kept(problem.model_copy(update={"view": None, "look": None}), problem.boundary)


@lru_cache(maxsize=8)
def _outline(path: str, _digest: str, polygons: Polygons, circles: Circles, tolerance: float) -> Outline:
    """Loops are numbered from the file's, through the circles, to the polygons."""
    read, drawn = list(drawing(Path(path), tolerance).loops if path else ()), list(map(np.array, polygons))
    circles = circles if circles or polygons or path else UNIT_DISK
    if any(radius <= 0 for _, _, radius in circles):
        raise InputError("circles cannot be used: each is [x, y, radius], with a radius above 0.")
    size = extent(read + drawn + [np.array([[x - r, y - r], [x + r, y + r]]) for x, y, r in circles])
    # A multiple of four puts vertices at the extremes, so that the bounding box is the circle's.
    counts = [4 * math.ceil(math.pi / 4 * math.sqrt(r / (2 * tolerance * size)) + 1) for _, _, r in circles]
    check_count(sum(counts))
    return outline_of([*read, *map(_circle, circles, counts), *drawn])


def _circle(circle: Sequence[float], count: int) -> Numbers:
    sine, cosine = sincos(np.arange(count) * (math.tau / count))
    return np.stack([circle[0] + circle[2] * cosine, circle[1] + circle[2] * sine], axis=1)


@lru_cache(maxsize=8)
def _boundary(outline: Outline, neumann_where: str, loops: str) -> Boundary:
    return boundary_of(outline, formula(neumann_where), rules(loops))
