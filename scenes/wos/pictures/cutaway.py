"""Painting a mesh that is cut open at its slice."""

from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.colour import PALETTE_SIZE
from simloupe.kernels.tiers import FAST
from simloupe.kernels.wos import cutaway
from simloupe.scenes.core.grid import device_palette
from simloupe.scenes.core.simulation import sample
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.settings.parameters import clamped
from simloupe.scenes.start_cache import kept_for_the_scene
from simloupe.scenes.viewing.marks import Place
from simloupe.scenes.viewing.palettes import palette
from simloupe.scenes.wos.mesh_problem import MeshProblem
from simloupe.scenes.wos.outlines.conditions import MAX_RULES
from simloupe.scenes.wos.outlines.faces import MeshBoundary
from simloupe.scenes.wos.pictures.colouring import FieldPainter, Scale
from simloupe.scenes.wos.pictures.slices import SliceView
from simloupe.scenes.wos.solver.pixels import Pixels
from simloupe.scenes.wos.solver.triangles import geometry_of

_HELD, _WALL, _OWN_WALL = (0.8, 0.78, 0.74), (0.42, 0.48, 0.56), (0.2, 0.62, 0.56)


@kept_for_the_scene
def _finishes(boundary: MeshBoundary) -> DeviceArray:
    """A corner's normal is the mean of those round it on the same face, by their angles. So edges stay sharp."""
    keys = boundary.vertices + boundary.loops[:, None] * (boundary.vertices.max() + 1)
    groups, sides = np.unique(keys.ravel(), return_inverse=True)[1], np.roll(boundary.corners, -1, 1) - boundary.corners
    sides /= np.sqrt(np.einsum("ijk,ijk->ij", sides, sides))[..., None]
    angles = np.arccos(np.clip(-np.einsum("ijk,ijk->ij", sides, np.roll(sides, 1, 1)), -1, 1))
    sums = np.column_stack([np.bincount(groups, (angles * part[:, None]).ravel()) for part in boundary.normals.T])
    normals = (sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)).astype(np.float32)
    faces = np.column_stack([boundary.loops, _hollow(boundary)[boundary.loops]]).astype(np.float32)
    return DeviceArray.of(np.hstack([normals[groups].reshape(-1, 9), faces]))


def _hollow(boundary: MeshBoundary) -> Numbers:
    """Whether each face turns in towards its own middle."""
    faces, middles, sizes = boundary.loops, boundary.corners.mean(axis=1), np.linalg.norm(boundary.areas, axis=1)
    whole = np.maximum(np.bincount(faces, sizes), 1e-30)
    centres = np.column_stack([np.bincount(faces, sizes * part) / whole for part in middles.T])
    return np.asarray(np.bincount(faces, ((middles - centres[faces]) * boundary.areas).sum(axis=1)) < -1e-3 * whole)


def _tints(problem: MeshProblem, scale: Scale | None) -> Numbers:
    """For each rule, where it is Dirichlet and on a wall. A face that is held at one value has that value's colour."""
    tints = np.array([(_HELD, _WALL), *[(_HELD, _OWN_WALL)] * MAX_RULES], np.float32)
    for rule, formula in problem.conditions("dirichlet").items():
        if scale and rule and formula.constant is not None:
            at = clamped((formula.constant - scale.low) / (scale.high - scale.low), 0, 1) * (PALETTE_SIZE - 1)
            tints[rule, 0] = palette(scale.palette, PALETTE_SIZE).view(np.uint8).reshape(-1, 4)[int(at), :3] / 255
    return tints


class CutawayPainter(FieldPainter):
    """Paints the field on a slice, and the mesh round it."""

    def __init__(self, values: DeviceArray, pixels: Pixels) -> None:
        super().__init__(values, pixels)
        self._layers, self._depths, self._keys = DeviceArray(1, np.uint32), DeviceArray(1), DeviceArray(1, np.int32)
        self._shown: tuple[object, ...] = ()
        self._size, self._cut = (1, 1), dict[str, object]()

    def _cast(self, problem: MeshProblem, cut: dict[str, object], count: int, tints: Numbers, passes: int) -> None:
        self._layers, self._depths = self._layers.at_least(count), self._depths.at_least(count)
        self._keys, geometry = self._keys.at_least(3 * count), geometry_of(problem.boundary, problem.robin_bounds)[1:]
        given = *geometry, _finishes(problem.boundary), DeviceArray.of(tints), cut
        for finishing in range(passes):
            FAST.launch(cutaway.cast, *given, self._layers, self._depths, self._keys, finishing)

    def paint(
        self, problem: MeshProblem, channel: str, first: int, canvas: DeviceArray, width: int, height: int
    ) -> None:
        scale = self.scale(problem, channel, first)
        tints = _tints(problem, scale if channel == "value" else None)
        shown, (wide, high) = (problem.view, tints.tobytes()), self._size
        # The window varies its canvas to keep its pace, so a finer layer of the same shape is kept.
        if shown != self._shown or high < height or abs(width - height * wide / high) > 1 + width / height:
            self._size = wide, high = width, height
            self._cut = SliceView(problem, width / height).for_kernels | {"canvas": self._size}
            self._cast(problem, self._cut, width * height, tints, 2)
            self._shown = shown
        view: dict[str, object] = {
            "frame": (problem.width, problem.height),
            "canvas": (width, height),
            "corner": (0, 0),
        }
        view |= {"first": first, "step": high / height}
        arrays = self._values, self._pixels.starts_on_device, self._layers, canvas
        style = self.style(problem, channel, scale, height)
        FAST.launch(cutaway.composed, *arrays, view, device_palette(scale.palette), style, self._cut)

    def under(self, view: SliceView, at: Place, whole: bool = False) -> int:
        """The triangle that is seen at a place, or `cutaway.SLICE`, or `cutaway.NOTHING`. `whole` cuts nothing away."""
        cut: dict[str, Any] = (
            view.for_kernels | {"canvas": (1, 1)} | ({"exterior": 1, "away": (0, 0, 0)} if whole else {})
        )
        cut["corner"] = cut["corner"] + (at[0] - 0.5) * cut["across"] + (at[1] - 0.5) * cut["down"]
        self._cast(view.problem, cut, 1, _tints(view.problem, None), 1)
        self._shown = ()
        return int(sample(self._keys, np.array([2]))[0])
