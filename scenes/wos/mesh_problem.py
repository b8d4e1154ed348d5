"""A boundary value problem inside or outside a closed mesh. A frame is a slice through it."""

from functools import cache, lru_cache
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np

from simloupe.scenes.expressions import formula
from simloupe.scenes.geometry.body import Body, body_of, read_body
from simloupe.scenes.geometry.cutting import section
from simloupe.scenes.geometry.loops import enclosed_grid
from simloupe.scenes.geometry.meshes import Mesh
from simloupe.scenes.geometry.outline import snapped
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.settings.parameters import ParameterGroup, attachment, clamped, parameter
from simloupe.scenes.viewing.navigation import Gesture, Magnifier
from simloupe.scenes.viewing.tools import Tool
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.outlines.conditions import rules
from simloupe.scenes.wos.outlines.faces import MeshBoundary, boundary_of
from simloupe.scenes.wos.problem import FLUXES, PROBE, UNTIL

SPACE = ("x", "y", "z")
SET_A_FACE = "Set a face"
_OFF_A_FACE = 2.0**-18  # that a slice is moved, if it would lie in one
_DEGREES_FOR_A_VIEW = 150
_CUBE_SIDES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


class Slice(ParameterGroup):
    """The plane whose points are a frame's pixels."""

    axis: Literal["x", "y", "z"] = parameter("y", "The axis that the slice lies across.")
    at: float = parameter(0.5, "How far the slice is through the mesh's bounding box.", 0, 1)


class Orbit(Magnifier):
    """Where the mesh is seen from, and which part of that picture is shown."""

    up: Literal["y", "z"] = parameter("z", "The axis that points up in the picture.")
    turn: float = parameter(32.0, "About that axis, from the front.", -180, 180, "degrees")
    rise: float = parameter(22.0, "Above the level.", -89, 89, "degrees")

    def moved(self, gesture: Gesture) -> Self:
        """A plain drag orbits."""
        if gesture.pans or gesture.zoom != 1:
            return super().moved(gesture)
        turn = (self.turn - gesture.dx * _DEGREES_FOR_A_VIEW + 180) % 360 - 180
        rise = clamped(self.rise + gesture.dy * _DEGREES_FOR_A_VIEW, -89, 89)
        return self.changed(turn=round(turn, 2), rise=round(rise, 2))


class MeshProblem(BoundaryValueProblem):
    """With no file, the domain is the unit cube."""

    featured = ("mesh", "slice.axis", "slice.at", "walks_per_frame", "absorption", "look.palette", "look.contours")
    variables = SPACE
    geometry = "simloupe.scenes.wos.solver.triangles:geometry_of"
    queries = "simloupe.scenes.wos.oracle.triangles:ReferenceTriangles"
    orbits = True
    format_1: ClassVar = {}
    tools: ClassVar = (
        Tool(PROBE, "Estimate the solution at a point of the slice or the surface.", "point"),
        Tool(
            SET_A_FACE,
            "Click a face to give it a condition of its own.",
            "point",
            "Condition, such as dirichlet = 1, neumann = 0 or robin = 2, neumann = 40 (or none):",
        ),
        Tool(FLUXES, "Show or hide each face's flux, and their balance."),
        Tool(UNTIL, "Pause once the error is small enough.", "nothing", "Run until the standard error is below:"),
    )

    mesh: str = attachment("A closed STL, OBJ or PLY file.")
    slice: Slice = Slice()
    view: Orbit = Orbit()

    @property
    def boundary(self) -> MeshBoundary:
        return _boundary(
            read_body(Path(self.mesh)) if self.mesh else _cube(), self.neumann_where, self.loops, self.exterior
        )

    @property
    def axes(self) -> tuple[int, int, int]:
        """Along a row, up a column, and across the slice."""
        return {"x": (1, 2, 0), "y": (0, 2, 1), "z": (0, 1, 2)}[self.slice.axis]

    @property
    def extent(self) -> Numbers:
        """The sides of the box that slices cover, in the frame. In open space it has half a size more on every side."""
        body = self.boundary.outline
        return np.asarray((body.sides + self.exterior * body.size) / body.unit)

    @property
    def pixel(self) -> float:
        return float((self.extent[list(self.axes[:2])] / (self.width, self.height)).max())

    @property
    def level(self) -> float:
        """Where the slice is along its axis, in the frame."""
        return _level(self.boundary, self.axes[2], float(snapped((self.slice.at - 0.5) * self.extent[self.axes[2]])))

    def _centres(self) -> tuple[Numbers, Numbers]:
        across, down = (np.arange(count) + 0.5 - count / 2 for count in (self.width, self.height))
        return snapped(across * self.pixel), snapped(-down * self.pixel)

    def points_of(self, cells: Cells) -> Numbers:
        (across, up), (row, column) = self._centres(), np.divmod(cells, self.width)
        return np.stack([across[column], up[row], np.full(len(cells), self.level)])[np.argsort(self.axes)]

    def cells_inside(self) -> Numbers:
        starts, ends, _ = section(self.boundary.outline.corners, self.axes[2], self.level)
        return enclosed_grid(starts[:, self.axes[:2]], ends[:, self.axes[:2]], *self._centres()) ^ self.exterior


@cache
def _cube() -> Body:
    """Its faces are, in order, those at the low and the high end of x, y and z."""
    return body_of(
        Mesh(np.indices((2, 2, 2), float).reshape(3, -1).T, np.array(_CUBE_SIDES)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))
    )


@lru_cache(maxsize=2)
def _boundary(body: Body, neumann_where: str, loops: str, exterior: bool) -> MeshBoundary:
    return boundary_of(body, formula(neumann_where, SPACE), rules(loops, SPACE), exterior)


@lru_cache(maxsize=4)
def _level(boundary: MeshBoundary, axis: int, wanted: float) -> float:
    a, b, c = np.equal(boundary.corners[:, :, axis].T, wanted)
    return wanted + (-_OFF_A_FACE if wanted > 0 else _OFF_A_FACE) * bool((a & b & c).any())
