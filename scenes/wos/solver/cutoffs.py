"""A smooth function that is 1 on some of the Dirichlet boundary and 0 on the rest, as a quadratic B-spline."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np
from scipy import ndimage

from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.boundary import Boundary, halved
from simloupe.scenes.wos.solver.parts import Part

_CELLS = {2: (96, 384, 1536), 3: (32, 64, 128)}  # across the outline's size, tried in turn
_COLLAR = 0.3  # of the size: how far the function takes to fall, where nothing is nearer
_LEAST_GAP = 4  # cells
_SMOOTHINGS = 12


@dataclass(frozen=True, eq=False)
class CutoffGrid:
    """Cells over the frame, and the boundary cut into pieces no longer than one."""

    corner: Numbers
    side: float
    shape: tuple[int, ...]
    pieces: Numbers  # their corners
    owners: Cells

    def cells_of(self, points: Numbers) -> Cells:
        return np.asarray(np.clip((points - self.corner) // self.side, 0, np.subtract(self.shape, 1)), int)

    def touched_by(self, pieces: Numbers) -> Numbers:
        touched, axes = np.zeros(self.shape, bool), np.arange(len(self.shape))
        ends = self.cells_of(np.stack([self.pieces[pieces].min(axis=1), self.pieces[pieces].max(axis=1)]))
        for corner in product((0, 1), repeat=len(axes)):
            touched[tuple(ends[corner, :, axes])] = True
        return touched


def cut_up(boundary: Boundary, side: float) -> tuple[Numbers, Cells]:
    """The corners of pieces that span less than `side`, and the primitive of each."""
    pieces, owners = boundary.outline.framed(boundary.tips), np.arange(boundary.count)
    kept = [(pieces[:0], owners[:0])]
    while len(pieces):
        short = np.ptp(pieces, axis=1).max(axis=1) < side
        kept.append((pieces[short], owners[short]))
        pieces, owners = halved(pieces[~short]), np.tile(owners[~short], 2)
    return np.concatenate([one[0] for one in kept]), np.concatenate([one[1] for one in kept])


@lru_cache(maxsize=3)
def grid_over(boundary: Boundary, cells: int) -> CutoffGrid:
    outline = boundary.outline
    side = outline.size / outline.unit / cells
    shape = np.ceil(outline.sides / outline.unit / side + 2 * (5 + boundary.exterior * _COLLAR * cells)).astype(int)
    return CutoffGrid(-shape * side / 2, side, tuple(shape.tolist()), *cut_up(boundary, side))


@dataclass(frozen=True)
class Cutoff:
    """The function φ of Green's identity for one part's flux."""

    grid: CutoffGrid
    coefficients: Numbers  # of the spline on each cell
    blurred: bool  # the two parts touch, so it passes from 1 to 0 along the boundary

    def __call__(self, points: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """Its value, its gradient and its Laplacian. Beyond the grid it is constant."""
        grid, axes = self.grid, range(points.shape[1])
        cells = np.clip(grid.cells_of(points), 1, np.subtract(grid.shape, 2))
        t = np.clip((points - grid.corner) / grid.side - cells, 0, 1).T
        offsets = np.indices((3,) * len(axes))[..., None] - 1
        value = self.coefficients[tuple(cells[:, axis] + offsets[axis] for axis in axes)]
        slopes, laplacian = list[Numbers](), 0 * value
        for share in t:

            def level(of: Numbers, share: Numbers = share) -> Numbers:
                return np.asarray(of[1] + ((of[0] - of[1]) * (1 - share) ** 2 + (of[2] - of[1]) * share**2) / 2)

            slopes = [*map(level, slopes), (value[1] - value[0]) * (1 - share) + (value[2] - value[1]) * share]
            laplacian, value = level(laplacian) + (value[0] - 2 * value[1] + value[2]), level(value)
        return value, np.stack(slopes, axis=1) / grid.side, laplacian / grid.side**2

    @cached_property
    def bounds(self) -> tuple[Numbers, Numbers, Numbers, Numbers]:
        """On each cell: the least value and the most, and about the most that the slope and the Laplacian reach.

        Each of the last two is zero only where that derivative is.
        """
        low, high = ndimage.minimum_filter(self.coefficients, 3), ndimage.maximum_filter(self.coefficients, 3)
        bends = ndimage.maximum_filter(np.abs(ndimage.laplace(self.coefficients)), 3) + 0.03 * (high - low)
        return low, high, (high - low) / (2 * self.grid.side), bends / self.grid.side**2


def coarsest_grid(boundary: Boundary) -> CutoffGrid:
    return grid_over(boundary, _CELLS[boundary.tips.shape[2]][0])


def uniform_cutoff(boundary: Boundary, value: float) -> Cutoff:
    return Cutoff(grid := coarsest_grid(boundary), np.full(grid.shape, value), False)


def cutoff_round(part: Part, interfaces: Boundary | None, finest: bool = True) -> Cutoff:
    """The finest grid can take seconds, and is too large to keep."""
    return (_cutoff_round.__wrapped__ if finest else _cutoff_round)(part, interfaces, finest)


@lru_cache(maxsize=8)
def _cutoff_round(part: Part, interfaces: Boundary | None, finest: bool) -> Cutoff:
    boundary = part.boundary
    for cells in _CELLS[boundary.tips.shape[2]][: 2 + finest]:
        grid = grid_over(boundary, cells)
        held, chosen = grid.owners < boundary.dirichlet_count, part.holds(grid.pieces.mean(axis=1), grid.owners)
        if not (held & chosen).any():
            return uniform_cutoff(boundary, 0.0)
        own, other = (ndimage.maximum_filter(grid.touched_by(held & some), 3) for some in (chosen, ~chosen))
        if not (ndimage.maximum_filter(own, 2 * _LEAST_GAP + 1) & other).any():
            break
    behind = ndimage.distance_transform_edt(~own)
    ahead = np.maximum(_COLLAR * cells - behind, 0)
    ahead = np.minimum(ahead, ndimage.distance_transform_edt(~other)) if other.any() else ahead
    if interfaces and interfaces.count:  # a good conductor would magnify the noise, so it falls before them if it can
        met = np.zeros(grid.shape, bool)
        met[tuple(grid.cells_of(cut_up(interfaces, grid.side)[0][:, 0]).T)] = True
        if behind[met := ndimage.maximum_filter(met, 5)].min() > _COLLAR * cells / 4:
            ahead = np.minimum(ahead, ndimage.distance_transform_edt(~met))
    shares = np.where(own & other, 0.5, ahead / np.maximum(ahead + behind, 1e-9))
    values, fixed = shares * shares * (3 - 2 * shares), own | (ahead == 0)
    for _ in range(_SMOOTHINGS):  # of the ridges that distances have
        values = np.where(fixed, values, values + ndimage.laplace(values) / (4 * values.ndim))
    return Cutoff(grid, values, bool((own & other).any()))
