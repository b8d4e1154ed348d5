"""Which points of a lattice are inside a shape. The field is asked only near the surface."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simloupe.scenes.oracle import Numbers

Field = Callable[[Numbers, float], Numbers]  # of rows x, y and z, and of a reach beyond which it need not look
_SPLIT = 4  # a block is cut in so many along each axis, twice
_OFFSETS = np.array([0.4142135, 0.5772156, 0.3010299])  # in cells, so that no point lies on a face of a plain solid
_CAUTION = 1.2
_BLOCKS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class VoxelLattice:
    """The points at which a shape is sampled. Its outermost points are outside the box that it was made for."""

    origin: Numbers
    cell: float
    shape: tuple[int, ...]

    @classmethod
    def over(cls, low: Numbers, high: Numbers, cell: float) -> "VoxelLattice":
        blocks = np.ceil(((high - low) / cell + 3) / _SPLIT**2).astype(int)
        return cls(low - _OFFSETS * cell, cell, tuple((blocks * _SPLIT**2).tolist()))

    def points(self, places: Numbers) -> Numbers:
        """From rows of places, counted in cells."""
        points: Numbers = places.astype(np.float32, copy=False) * np.float32(self.cell)
        points += self.origin.astype(np.float32)[:, None]
        return points


class Occupancy(NamedTuple):
    """The lattice's points that are inside a shape, and an independent estimate of its volume."""

    inside: Numbers  # 0 or 1 for each point
    volume: float  # from other points, at random, so that it owes nothing to the mesh
    noise: float  # a bound on that volume's standard error


def _within(blocks: Numbers, places: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
    """Some blocks at a time, with the same places in each of them."""
    for first in range(0, blocks.shape[1], _BLOCKS_AT_ONCE):
        some = blocks[:, first : first + _BLOCKS_AT_ONCE]
        yield some, ((some * _SPLIT).astype(np.float32)[..., None] + places[:, None]).reshape(3, -1)


def _split(inside: Numbers) -> Numbers:
    return inside.repeat(_SPLIT, 2).repeat(_SPLIT, 1).repeat(_SPLIT, 0)


def _by_block(inside: Numbers) -> Numbers:
    x, y, z = (side // _SPLIT for side in inside.shape)
    return inside.reshape(x, _SPLIT, y, _SPLIT, z, _SPLIT).transpose(0, 2, 4, 1, 3, 5)


def occupancy(field: Field, lattice: VoxelLattice) -> Occupancy:
    def judged(blocks: Numbers, side: int) -> tuple[Numbers, Numbers]:
        """Whether each is inside, and whether the surface may pass through it."""
        radius = _CAUTION * math.sqrt(3) / 2 * side * lattice.cell
        clearance = field(lattice.points(blocks * side + (side - 1) / 2), 2 * radius)
        return clearance < 0, np.abs(clearance) < radius

    parts = np.indices((_SPLIT,) * 3, np.float32).reshape(3, -1)
    large = np.indices(coarse := tuple(side // _SPLIT**2 for side in lattice.shape)).reshape(3, -1)
    signs, near = judged(large, _SPLIT**2)
    inside, found = _split(signs.reshape(coarse).view(np.uint8)), [np.zeros((3, 0), np.int32)]
    for some, places in _within(large[:, near], parts):
        signs, near = judged(places, _SPLIT)
        _by_block(inside)[tuple(some)] = (signs & ~near).reshape(-1, *(_SPLIT,) * 3)
        found.append(places[:, near].astype(np.int32))
    small, filled, cut = np.concatenate(found, axis=1), int(np.count_nonzero(inside)) * _SPLIT**3, 0
    inside, chance = _split(inside), np.random.default_rng(0)
    for some, places in _within(small, parts):
        signs = field(lattice.points(places), lattice.cell) < 0
        _by_block(inside)[tuple(some)] = signs.reshape(-1, *(_SPLIT,) * 3)
    for _, places in _within(small, np.indices((2, 2, 2), np.float32).reshape(3, -1) * 2 - 0.5):
        clearance = field(lattice.points(places + 2 * chance.random(places.shape, np.float32)), 4 * lattice.cell)
        filled += 8 * int(np.count_nonzero(clearance < 0))
        cut += int(np.count_nonzero(np.abs(clearance) < 2 * math.sqrt(3) * lattice.cell))
    for axis in range(3):  # whatever the field says, the surface is closed
        np.moveaxis(inside, axis, 0)[[0, -1]] = 0
    return Occupancy(inside, filled * lattice.cell**3, 4 * math.sqrt(cut) * lattice.cell**3)
