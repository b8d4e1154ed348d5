"""Cutting a closed mesh: along a plane, and along the line where some condition changes."""

from collections.abc import Callable

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.loops import place
from simloupe.scenes.geometry.meshes import MAX_TRIANGLES, Mesh
from simloupe.scenes.oracle import Cells, Numbers

Condition = Callable[[Numbers], Numbers]  # of points whose last axis is x, y and z

_FINEST = 1 / 128  # of the size: a line of change is followed by chords no longer than this
_SAMPLES_ACROSS, _MOST_SAMPLES = 256, 2_000_000
_INSET = 1e-6  # of the size. A side belongs to both of its triangles, and so decides for neither
_BISECTIONS = 30
_MOST_ADDED = 400_000  # triangles


def section(corners: Numbers, axis: int, height: float) -> tuple[Numbers, Numbers, Cells]:
    """The segments in which a plane meets triangles, and their triangles. Neighbours have the very same ends."""
    above = corners[:, :, axis] > height
    met = np.flatnonzero((above[:, 0] != above[:, 1]) | (above[:, 1] != above[:, 2]))
    corners, above, following = corners[met], above[met], np.roll(above[met], -1, axis=1)
    rising, falling, rows = (~above & following).argmax(axis=1), (above & ~following).argmax(axis=1), range(len(met))

    def between(low: Numbers, high: Numbers) -> Numbers:
        return np.asarray(low + (high - low) * ((height - low[:, axis]) / (high[:, axis] - low[:, axis]))[:, None])

    starts = between(corners[rows, rising], corners[rows, (rising + 1) % 3])
    return starts, between(corners[rows, (falling + 1) % 3], corners[rows, falling]), met


def cut_where(mesh: Mesh, holds: Condition, judged: Numbers) -> tuple[Mesh, Cells]:
    """Splits the `judged` triangles until the condition is steady on each. Gives the one that each came from."""
    vertices, faces, size = mesh.vertices, mesh.faces, mesh.size
    whole, doubtful = np.arange(len(faces)), np.flatnonzero(judged)
    while len(doubtful := doubtful[_mixed(vertices[faces[doubtful]], holds, size)]):
        corners = vertices[faces[doubtful]]
        lengths = _lengths(corners)
        if last := lengths.max() <= _FINEST * size:
            shares = _changes(corners, holds, size)
        else:
            shares = np.where(lengths > np.maximum(0.7 * lengths.max(axis=1), _FINEST * size)[:, None], 0.5, np.nan)
        vertices, faces, parents = _split(vertices, faces, doubtful, shares)
        whole, doubtful = whole[parents], np.flatnonzero(np.isin(parents, doubtful))
        if len(faces) > min(len(mesh.faces) + _MOST_ADDED, MAX_TRIANGLES):
            raise InputError(
                f"neumann_where flickers over the surface near {place(corners[len(corners) // 2].mean(axis=0))}, which "
                "may lie on its threshold. Leave a margin, as in x + y < 0.999."
            )
        if last:
            break
    return (Mesh(vertices, faces) if len(faces) > len(mesh.faces) else mesh), whole


def _lengths(corners: Numbers) -> Numbers:
    x, y, z = np.moveaxis(np.roll(corners, -1, axis=1) - corners, 2, 0)
    return np.asarray(np.sqrt(x * x + y * y + z * z))


def _inset(corners: Numbers, size: float) -> Numbers:
    """A coordinate that all three corners share stays as it is."""
    sides = np.roll(corners, -1, axis=1) - corners
    share = np.minimum(_INSET * size / _lengths(corners).min(axis=1), 0.1)[:, None, None]
    return np.asarray(corners + share * (sides - np.roll(sides, 1, axis=1)))


def _mixed(corners: Numbers, holds: Condition, size: float) -> Numbers:
    """Whether the condition changes within each triangle, from a lattice of samples on it."""
    spans, mixed = _lengths(corners).max(axis=1, initial=0) / size, np.zeros(len(corners), bool)
    corners, across = _inset(corners, size), _SAMPLES_ACROSS
    while np.square(spans * across).sum() > _MOST_SAMPLES:
        across //= 2
    levels = np.maximum(np.frexp(spans * across)[1], 0)
    for level in np.unique(levels).tolist():
        u, v = np.indices((2**level + 1,) * 2).reshape(2, -1, 1, 1) / 2**level
        a, b, c = corners[levels == level].swapaxes(0, 1)
        answers = holds(a + (u[(u + v <= 1).ravel()] * (b - a) + v[(u + v <= 1).ravel()] * (c - a)))
        mixed[levels == level] = answers.any(axis=0) != answers.all(axis=0)
    return mixed


def _changes(corners: Numbers, holds: Condition, size: float) -> Numbers:
    """How far along each side the condition changes, or NaN."""
    starts = _inset(corners, size)
    along, first = np.roll(starts, -1, axis=1) - starts, holds(starts)
    low, span = np.zeros(first.shape), 1.0
    for _ in range(_BISECTIONS):
        span /= 2
        low += span * (holds(starts + (low + span)[..., None] * along) == first)
    clear = np.minimum(low, 1 - low) * _lengths(corners) > 4 * _INSET * size
    return np.where((first != np.roll(first, -1, axis=1)) & clear, low, np.nan)


def _split(vertices: Numbers, faces: Cells, among: Cells, shares: Numbers) -> tuple[Numbers, Cells, Cells]:
    """Puts a vertex on each of those triangles' sides that has a share, and in its neighbour too, so no crack opens."""
    row, corner = np.nonzero(~np.isnan(shares))
    starts, ends, count = faces[among[row], corner], faces[among[row], (corner + 1) % 3], len(vertices)
    keys, first = np.unique(np.minimum(starts, ends) * count + np.maximum(starts, ends), return_index=True)
    added = vertices[starts] + shares[row, corner, None] * (vertices[ends] - vertices[starts])
    touched = np.flatnonzero((np.bincount(np.append(starts, ends), minlength=count) > 0)[faces].sum(axis=1) >= 2)
    pieces, parents, faces = faces[touched], touched, faces.copy()
    for _ in range(3):
        following = np.roll(pieces, -1, axis=1)
        low, high = np.minimum(pieces, following), np.maximum(pieces, following)
        at = np.minimum(np.searchsorted(keys, low * count + high), len(keys) - 1)
        marked = (keys[at] == low * count + high) & (high < count)
        cut = np.flatnonzero(marked.any(axis=1))
        side = marked[cut].argmax(axis=1)
        (a, b, c), new = (pieces[cut, (side + turn) % 3] for turn in range(3)), count + at[cut, side]
        pieces[cut] = np.column_stack([a, new, c])
        pieces, parents = np.concatenate([pieces, np.column_stack([new, b, c])]), np.append(parents, parents[cut])
    faces[touched] = pieces[: len(touched)]
    every = np.append(np.arange(len(faces)), parents[len(touched) :])
    return np.concatenate([vertices, added[first]]), np.concatenate([faces, pieces[len(touched) :]]), every
