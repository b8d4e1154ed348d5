"""The files that solids are made from, and the tables that kernels search for such a solid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.boxes import table_of
from simloupe.scenes.geometry.meshes import Mesh, capped, read_mesh
from simloupe.scenes.geometry.outline import Outline, outline_of
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.language.grids import DistanceGrid, read_grid
from simloupe.scenes.settings.sources import check_size, kept_until_changed

# For each word that needs the parameter of the same name.
NEEDS = {"grid": "a .npy file", "mesh": "an STL, OBJ or PLY file", "outline": "an SVG file"}
_CURVE_TOLERANCE = 5e-5  # of the drawing's size
_MOST_SVG_MEGABYTES = 64
_Read = TypeVar("_Read")


@dataclass(frozen=True, eq=False)
class Table:
    """Segments or triangles, from −1 to 1. Only a process that draws them builds their hierarchy."""

    corners: Numbers

    @cached_property
    def numbers(self) -> Numbers:
        return table_of(self.corners)


@dataclass(frozen=True, eq=False)
class MeshSolid:
    """A user's mesh, as a solid."""

    mesh: Mesh  # with its holes closed

    @cached_property
    def table(self) -> Table:
        mesh = self.mesh
        return Table(((mesh.vertices - mesh.centre) / (mesh.size / 2)).astype(np.float32)[mesh.faces])


class ShapeFiles(NamedTuple):
    """The files that a scene gives its shape."""

    grid: DistanceGrid | None = None
    mesh: MeshSolid | None = None
    outline: Outline | None = None

    @classmethod
    def read(cls, grid: str, mesh: str, outline: str) -> "ShapeFiles":
        return cls(read_grid(grid), _named("mesh", _mesh, mesh), _named("outline", _outline, outline))

    def drawing(self) -> Sequence[Numbers]:
        """The outline's loops, upright and centred, with a longest side of 1."""
        assert self.outline
        return [(loop - self.outline.centre) * (1, -1) / self.outline.size for loop in self.outline.loops]


def _named(key: str, read: Callable[[Path], _Read], path: str) -> _Read | None:
    try:
        return read(Path(path)) if path else None
    except InputError as error:
        raise InputError(f"{key} cannot be used. {error}") from None


@kept_until_changed
def _mesh(path: Path) -> MeshSolid:
    return MeshSolid(capped(read_mesh(path)))


@kept_until_changed
def _outline(path: Path) -> Outline:
    from simloupe.scenes.geometry.svg.reading import read

    check_size(path, _MOST_SVG_MEGABYTES, "an outline")
    return outline_of(read(path, _CURVE_TOLERANCE).loops)
