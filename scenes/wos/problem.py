"""A boundary value problem on any outline in the plane."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from simloupe.scenes.errors import InputError
from simloupe.scenes.expressions import PLANE, formula
from simloupe.scenes.geometry.loops import Drawing, check_count, extent
from simloupe.scenes.geometry.outline import Outline, chords_of, circle, outline_of, snapped
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.settings.parameters import Around, attachment, expression, parameter
from simloupe.scenes.settings.sources import file_digest
from simloupe.scenes.viewing.tools import Tool
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.outlines.boundary import OutlineBoundary, boundary_of
from simloupe.scenes.wos.outlines.conditions import rules
from simloupe.scenes.wos.outlines.importing import CURVE_TOLERANCE, OutlineFile, drawing, nodes_beside
from simloupe.scenes.wos.outlines.regions import Interfaces, interfaces_of, regions_in

PROBE, CONDITION, ADD_LOOP, REDRAW, UNTIL = "Probe", "Set a loop", "Add a loop", "New outline", "Run until"
PROFILE, FLUXES = "Profile", "Fluxes"
Polygons = tuple[tuple[tuple[float, float], ...], ...]
Circles = tuple[tuple[float, float, float], ...]
UNIT_DISK = ((0.0, 0.0, 1.0),)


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


def _checked_regions(text: str) -> str:
    regions_in(text)
    return text


class Problem(BoundaryValueProblem):
    """With no geometry, the domain is the unit disk."""

    featured = ("outline", "mean_value_cache", *BoundaryValueProblem.featured)
    variables = PLANE
    geometry = "simloupe.scenes.wos.solver.segments:geometry_of"
    queries = "simloupe.scenes.wos.oracle.segments:ReferenceSegments"
    format_1: ClassVar = BoundaryValueProblem.format_1 | {"cache_points": 0, "reading": "edges"}
    tools: ClassVar = (
        Tool(PROBE, "Estimate the solution at a point, and draw a few of its walks.", "point"),
        Tool(PROFILE, "Plot the solution along a line, with its error.", "line"),
        Tool(FLUXES, "Show or hide each loop's flux, and their balance."),
        Tool(
            CONDITION,
            "Click a loop to give it a condition of its own.",
            "point",
            "Condition, such as dirichlet = 1, neumann = 0 or robin = 2, neumann = 40 (or none):",
        ),
        Tool(ADD_LOOP, "Draw a polygon: a hole inside the domain, or an island outside it.", "polygon"),
        Tool(REDRAW, "Draw a polygon to replace the whole outline.", "polygon"),
        Tool(UNTIL, "Pause once the error is small enough.", "nothing", "Run until the standard error is below:"),
    )

    mean_value_cache: bool = parameter(False, "Share walks between pixels: far less noise, and a small bias.")
    cache_points: Annotated[int, Around(16, 4, 2000)] = parameter(
        0, "With mean_value_cache: share through a lattice of so many points, which reaches walls too.", 0, 1_000_000
    )
    outline: str = attachment("An SVG, DXF, OBJ or Triangle .poly file.")
    nodes: str = attachment("The .node file of a .poly that has no vertices. It is looked for beside that.")
    reading: Literal["drawn", "edges"] = parameter(
        "drawn", "edges takes every edge in an SVG as a loop, unmerged and unclipped, and an upright OBJ's z as y."
    )
    polygons: Annotated[Polygons, BeforeValidator(_polygons)] = parameter((), "Further loops, as lists of [x, y].")
    circles: Annotated[Circles, BeforeValidator(_circles)] = parameter((), "Further loops, as [x, y, radius].")
    curve_tolerance: Annotated[float, Around(10, 100)] = parameter(
        CURVE_TOLERANCE, "How far chords stray from curves.", 1e-10, 0.01, "outline sizes"
    )
    regions: Annotated[str, AfterValidator(_checked_regions)] = expression(
        "", "Conductivities other than 1, one a line: `10: [x, y, radius]`, `2: [[x, y], …]`, or `file`."
    )
    y_axis: Literal["auto", "up", "down"] = parameter("auto", "Which way y runs in the picture. auto is down for SVG.")

    @classmethod
    def with_implied(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        implied = {"nodes": nodes_beside(str(settings["outline"]))} if "outline" in settings else {}
        return implied | super().with_implied(settings)

    @property
    def outline_file(self) -> OutlineFile | None:
        if not self.outline:
            return None
        path, nodes = Path(self.outline), Path(self.nodes) if self.nodes else None
        digests = tuple(map(file_digest, filter(None, [path, nodes])))
        return OutlineFile(path, nodes, self.curve_tolerance, self.reading == "drawn", digests)

    def advice(self) -> str:
        return " ".join(drawing(file).notes) if (file := self.outline_file) else ""

    @property
    def boundary(self) -> OutlineBoundary:
        outline = _outline(self.outline_file, self.polygons, self.circles, self.curve_tolerance)
        return _boundary(outline, self.neumann_where, self.loops, self.exterior)

    @property
    def interfaces(self) -> Interfaces | None:
        if not regions_in(self.regions):
            return None
        return _interfaces(self.boundary, self.outline_file, self.regions, self.curve_tolerance)

    @property
    def cached(self) -> bool:
        """Whether pixels' walks end at a lattice. Pixels alone cannot share past an interface or a picture's edge."""
        return self.mean_value_cache and bool(self.cache_points or self.exterior or regions_in(self.regions))

    @property
    def downward(self) -> bool:
        return self.y_axis == "down" or (self.y_axis == "auto" and self.outline.lower().endswith((".svg", ".svgz")))

    @property
    def shown(self) -> Numbers:
        """The sides of the box that a picture covers, in the frame. Open space gets half a size more each way."""
        outline = self.boundary.outline
        return np.asarray((outline.sides + self.exterior * outline.size) / outline.unit)

    @property
    def pixel(self) -> float:
        return float((self.shown / (self.width, self.height)).max())

    def in_frame(self, column: Numbers | float, row: Numbers | float) -> tuple[Any, Any]:
        """From places in the picture, counted in pixels from its top left corner."""
        down = self.pixel if self.downward else -self.pixel
        return (column - self.width / 2) * self.pixel, (row - self.height / 2) * down

    def centres(self) -> tuple[Numbers, Numbers]:
        """x for each column, and y for each row."""
        x, y = self.in_frame(np.arange(self.width) + 0.5, np.arange(self.height) + 0.5)
        return snapped(x), snapped(y)

    def points_of(self, cells: Cells) -> Numbers:
        (x, y), (row, column) = self.centres(), np.divmod(cells, self.width)
        return np.stack([x[column], y[row]])

    def cells_inside(self) -> Numbers:
        return self.boundary.encloses_grid(*self.centres())

    @property
    def straying(self) -> float:
        return self.curve_tolerance


@lru_cache(maxsize=8)
def _outline(file: OutlineFile | None, polygons: Polygons, circles: Circles, tolerance: float) -> Outline:
    """Loops are numbered from the file's, through the circles, to the polygons."""
    read, drawn = list(drawing(file).loops if file else ()), list(map(np.array, polygons))
    circles = circles if circles or polygons or file else UNIT_DISK
    if any(radius <= 0 for _, _, radius in circles):
        raise InputError("circles cannot be used: each is [x, y, radius], with a radius above 0.")
    size = extent(read + drawn + [np.array([[x - r, y - r], [x + r, y + r]]) for x, y, r in circles])
    check_count(sum(chords_of(radius, tolerance * size) for _, _, radius in circles))
    return outline_of([*read, *(circle(one, tolerance * size) for one in circles), *drawn])


@lru_cache(maxsize=4)
def _interfaces(boundary: OutlineBoundary, file: OutlineFile | None, text: str, tolerance: float) -> Interfaces:
    return interfaces_of(boundary, regions_in(text), drawing(file) if file else Drawing(()), tolerance)


@lru_cache(maxsize=8)
def _boundary(outline: Outline, neumann_where: str, loops: str, exterior: bool) -> OutlineBoundary:
    return boundary_of(outline, formula(neumann_where), rules(loops), exterior)
