"""Choosing a lattice that is fine enough for a shape, and saving the surface that it gives."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simloupe.kernels.arrays import bytes_in_use
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import Saved
from simloupe.scenes.geometry.meshes import Mesh
from simloupe.scenes.geometry.writing import write_mesh
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.sculpt.simulation import SculptSimulation
from simloupe.scenes.raymarch.surface.contouring import dual_contour
from simloupe.scenes.raymarch.surface.field import ShapeField
from simloupe.scenes.raymarch.surface.lattice import VoxelLattice, occupancy

_TOLERANCE, _AIM = 0.005, 0.003  # of the volume
_FIRST, _FINEST, _MOST_POINTS = 256, 4096, 576**3
_MOST_TO_REFINE = 2_000_000  # triangles; halving the cell gives four times as many
_FACES_AT_ONCE = 1 << 15


def _lattices(low: Numbers, high: Numbers, resolution: int) -> Iterator[VoxelLattice]:
    """The one that was asked for, or else finer and finer ones."""
    cells = resolution or _FIRST
    yield VoxelLattice.over(low, high, float((high - low).max()) / cells)
    while not resolution and (cells := 2 * cells) <= _FINEST:
        if (
            math.prod((lattice := VoxelLattice.over(low, high, float((high - low).max()) / cells)).shape)
            <= _MOST_POINTS
        ):
            yield lattice


def _volume(mesh: Mesh) -> float:
    planes, total = np.ascontiguousarray(mesh.vertices.T), 0.0
    for first in range(0, len(mesh.faces), _FACES_AT_ONCE):
        a, b, c = (planes.take(corner, 1) for corner in mesh.faces[first : first + _FACES_AT_ONCE].T)
        total += float((a * np.cross(b, c, axis=0)).sum()) / 6
    return total


def write(path: Path, runner: Runner[SculptSimulation]) -> Saved:
    """The mesh's volume is held to one that is found from random points."""
    assert runner.index is not None
    scene = runner.simulation.parameters
    field = ShapeField(scene, runner.index, runner.simulation.tier)
    for lattice in _lattices(field.low, field.high, scene.resolution):
        inside, sampled, noise = occupancy(field, lattice)
        mesh = dual_contour(field, lattice, inside)
        volume, inside = _volume(mesh), inside[:0].copy()
        miss, unsure = (part / max(sampled, 1e-300) for part in (abs(volume - sampled), noise))
        if (sampled and miss + unsure <= _AIM) or len(mesh.faces) > _MOST_TO_REFINE:
            break
    if not len(mesh.faces):
        raise InputError(f"The shape is empty, or thinner than a cell of {lattice.cell:.3g}. Thicken it.")
    write_mesh(Mesh(mesh.vertices + field.centre, mesh.faces), path)
    note = f"The surface has {len(mesh.faces):,} triangles, from cells of {lattice.cell:.3g}, and holds {volume:.6g}."
    note += " Endless parts, such as a floor, are left out." * bool(field.endless)
    doubt = (
        f"Random points give the shape a volume of {sampled:.4g} ± {noise:.2g}, so the surface's may be off by over "
        f"{_TOLERANCE:.1%}. The shape has detail finer than a cell: thicken it, or raise resolution."
    )
    return Saved(note, doubt * (not sampled or miss + unsure > _TOLERANCE), bytes_in_use())
