"""A mesh and its slice on a canvas: where points fall, what lies under a click, and the marks over the picture."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.viewing.marks import Handle, Label, Lines, Mark, Place
from simloupe.scenes.viewing.projection import PointProjection
from simloupe.scenes.wos.mesh_problem import MeshProblem

_DISTANCE = 4.0  # of the eye, in radii of the ball that holds everything
_MARGIN = 1.06  # of the slice's rim, beyond the box


@dataclass(frozen=True)
class SliceView:
    """The camera's view of a mesh and its slice. It is also the frame's `Projection`. Points are rows, in the frame."""

    problem: MeshProblem
    aspect: float

    @cached_property
    def _rays(self) -> tuple[Numbers, Numbers]:
        """The eye, and rows that give the ray through place (x, y) as (1, x, y) times them."""
        view, radius = self.problem.view, float(np.linalg.norm(self.problem.extent)) / 2
        turn, rise = math.radians(view.turn), math.radians(view.rise)
        order = np.eye(3) if view.up == "y" else np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
        back = np.array([math.cos(rise) * math.sin(turn), math.sin(rise), math.cos(rise) * math.cos(turn)]) @ order
        right = np.array([math.cos(turn), 0, -math.sin(turn)]) @ order
        high = 2.0 / _DISTANCE / min(self.aspect, 1)
        right, down = right * high, np.cross(right, back) * high
        across, below = right * self.aspect / view.zoom, down / view.zoom
        corner = view.x * right + view.y * down - back - (across + below) / 2
        return back * _DISTANCE * radius, np.stack([corner, across, below])

    @property
    def for_kernels(self) -> dict[str, Any]:
        problem, (eye, (corner, across, down)) = self.problem, self._rays
        columns, rows, normal = np.eye(3)[list(problem.axes)]
        side = 1 if eye @ normal < problem.level else -1
        rays = {"eye": eye, "corner": corner, "across": across, "down": down, "exterior": int(problem.exterior)}
        cells = {"columns": columns / problem.pixel, "rows": -rows / problem.pixel}
        plane = {"away": side * normal, "offset": side * problem.level, "frame": (problem.width, problem.height)}
        return rays | cells | plane

    def places_of(self, points: Numbers) -> Numbers:
        eye, rows = self._rays
        seen = (points - eye) @ np.linalg.inv(rows)
        return np.asarray(seen[..., 1:] / seen[..., :1])

    def _on_slice(self, x: Any, y: Any) -> Numbers:
        (eye, (corner, across, down)), axis = self._rays, self.problem.axes[2]
        ways = corner + np.multiply.outer(x, across) + np.multiply.outer(y, down)
        with np.errstate(all="ignore"):
            reach = (self.problem.level - eye[axis]) / ways[..., axis]
            return np.asarray(eye + np.where(reach > 0, reach, np.nan)[..., None] * ways)

    def _cells_at(self, x: Any, y: Any) -> Cells:
        """−1 off the frame."""
        problem, points = self.problem, np.nan_to_num(self._on_slice(x, y) / self.problem.pixel, nan=1e9)
        column = np.floor(problem.width / 2 + points[..., problem.axes[0]])
        row = np.floor(problem.height / 2 - points[..., problem.axes[1]])
        within = (column >= 0) & (column < problem.width) & (row >= 0) & (row < problem.height)
        return np.where(within, row * problem.width + column, -1).astype(np.int64)

    def places(self, cells: Cells) -> tuple[Numbers, Numbers]:
        x, y = self.places_of(self.problem.points_of(cells).T).T
        return x, y

    def cell_at(self, x: float, y: float) -> int | None:
        return cell if (cell := int(self._cells_at(x, y))) >= 0 else None

    def rasterise(self, levels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
        """Each pixel takes the cell under it. Cells may be smaller than pixels, so each is also put on its own."""
        under = self._cells_at((np.arange(width) + 0.5) / width, (np.arange(height)[:, None] + 0.5) / height)
        own = PointProjection(*self.places(np.arange(levels.size))).rasterise(levels, width, height)
        return np.asarray(np.maximum(np.append(levels, np.uint8(0))[under], own))

    def point_on(self, at: Place, triangle: int | None) -> tuple[float, ...]:
        """In the user's coordinates: of the slice, with no more digits than a click can mean, or else of a triangle."""
        boundary, (eye, rows) = self.problem.boundary, self._rays
        if triangle is not None:
            way, normal = np.array([1, *at]) @ rows, boundary.normals[triangle]
            point = eye + way * ((boundary.corners[triangle, 0] - eye) @ normal) / (way @ normal)
            return tuple(
                boundary.outline.placed(boundary.just_inside(np.array([triangle]), point[None], 0)[0]).tolist()
            )
        point = boundary.outline.placed(self._on_slice(*at))
        digits = 3 - math.floor(math.log10(boundary.outline.size / self.problem.view.zoom))
        return tuple(np.where(np.arange(3) == self.problem.axes[2], point, point.round(digits) + 0.0).tolist())

    def marks(self) -> list[Mark]:
        """The slice's rim, with a handle at its upper right corner."""
        problem, axis = self.problem, self.problem.axes[2]
        rim = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0]])[:, np.argsort(problem.axes)]
        rim, normal = rim * problem.extent * _MARGIN / 2, np.eye(3)[axis]
        track = rim[(self.places_of(rim) @ (self.aspect, -1.5)).argmax()] + np.outer(
            (-0.5, 0.5), normal * problem.extent
        )
        (start, end), level = (
            map(tuple, self.places_of(track).tolist()),
            problem.boundary.outline.placed(normal * problem.level),
        )
        handle = Handle("slice.at", start, end, problem.slice.at)
        caption = Label(handle.place, f"{problem.slice.axis} = {float(f'{level[axis]:.4g}'):g}")
        return [Lines(self.places_of(rim + normal * problem.level), "#58ffffff"), handle, caption]
