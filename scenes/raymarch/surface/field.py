"""The bounded parts of a frame's shape, as a field that can be asked about any points."""

from functools import partial

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.pacing import Slicer
from simloupe.kernels.raymarch.fields import NODE, SHAPING
from simloupe.kernels.raymarch.interpreter import Interpreter
from simloupe.kernels.raymarch.packets import Tiling, tuned_shape
from simloupe.kernels.raymarch.sampling import clearances
from simloupe.kernels.tiers import Tier
from simloupe.scenes.errors import InputError
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.compiler.placing import Zone
from simloupe.scenes.raymarch.language.reader import read_shape
from simloupe.scenes.raymarch.sculpt.parameters import Sculpt
from simloupe.scenes.raymarch.sculpt.tape import Compiler

POINTS_AT_ONCE = 1 << 20
_FARTHEST = 2.0**17  # from the origin. A part that reaches it is endless
_STEPS_FOR_A_NODE = 10  # nominal, as a `Slicer` takes them
_SURVEY = 48  # samples along a box that is being tightened
_MARGIN = 0.01  # of the size, between a part and its box, so that a normal's samples are all within that


class ShapeField:
    """Points are about `centre`, with a row for each axis. The shape lies between `low` and `high`."""

    def __init__(self, scene: Sculpt, index: int, tier: Tier) -> None:
        self._tier, self._points, self._out = tier, DeviceArray(3 * POINTS_AT_ONCE), DeviceArray(POINTS_AT_ONCE)
        self._slicer, self._steps = (
            Slicer(Tiling(tuned_shape()).threads),
            _STEPS_FOR_A_NODE * max(read_shape(scene.shape).work),
        )
        self.centre, reach = np.zeros(3), _FARTHEST
        self.endless = self._compile(scene.changed(bounds=True), index, reach)
        while (half := float((self.high - self.low).max()) / 2) < reach / 4:  # a smaller zone gives tighter bounds
            self.centre, reach = self.centre + (self.low + self.high) / 2, 2 * half
            self._compile(scene.changed(bounds=True), index, reach)
        self._tighten()

    def _compile(self, scene: Sculpt, index: int, reach: float) -> int:
        """Gives the number of parts that were left out for being endless."""
        compiler, zone = Compiler(), Zone(tuple(self.centre.tolist()), reach, True)
        tape, self._end_of_nodes, *_ = compiler.tape(scene, index, scene.sight(index)._replace(zone=zone, growth=0.0))
        nodes = tape[: self._end_of_nodes].reshape(-1, NODE)
        endless = (nodes[:, SHAPING] > 0) & (np.abs(nodes[:, :6]).max(axis=1, initial=0) >= 0.999 * reach)
        nodes[endless, SHAPING] = 0
        boxes = nodes[nodes[:, SHAPING] > 0, :6].astype(float)
        if not len(boxes) and endless.any():
            raise InputError("The shape is endless, so its surface cannot be closed. Cut it, as in … & box(2, 2, 2).")
        if not len(boxes) or not (boxes[:, 3:] > boxes[:, :3]).any():
            raise InputError(f"The shape is empty in frame {index}, so there is no surface to save.")
        self.low, self.high = boxes[:, :3].min(axis=0), boxes[:, 3:].max(axis=0)
        nodes[:, :6] += np.repeat([-_MARGIN, _MARGIN], 3) * (self.high - self.low).max()
        self._shape = DeviceArray.of(tape), compiler.tables.on_device()
        return int(endless.sum())

    def _tighten(self) -> None:
        """A box round a turned or a cut solid may be far too large, and would waste the lattice."""
        for _ in range(6):
            cell = float((self.high - self.low).max()) / _SURVEY
            counts = np.maximum(np.ceil((self.high - self.low) / cell), 1).astype(int)
            points = self.low[:, None] + (np.indices(tuple(counts)).reshape(3, -1) + 0.5) * cell
            if not (near := self(points, 2 * cell) < cell).any():
                raise InputError("The shape is empty, so there is no surface to save.")
            self.low = np.maximum(self.low, points[:, near].min(axis=1) - cell / 2)
            self.high = np.minimum(self.high, points[:, near].max(axis=1) + cell / 2)
            if (self.high - self.low).max() > 0.8 * _SURVEY * cell:
                break

    def __call__(self, points: Numbers, reach: float) -> Numbers:
        """Negative inside, and never more than the distance to the surface, or than `reach`."""
        found, tiling = np.empty(points.shape[1], np.float32), Tiling(tuned_shape())
        for first in range(0, len(found), POINTS_AT_ONCE):
            count = min(len(found) - first, POINTS_AT_ONCE)
            for axis in range(3):
                self._points.write(points[axis, first : first + count], axis * count)
            given = (*self._shape, self._end_of_nodes, self._points, self._out, count, reach)
            for _ in self._slicer.run(
                partial(self._launch, given), -(-count // tiling.rays), self._steps * tiling.rays
            ):
                pass
            self._out.read_into(found[first : first + count])
        return found

    def _launch(self, given: tuple[object, ...], first: int, end: int) -> None:
        each = Tiling(tuned_shape()).threads
        self._tier.launch(clearances, Interpreter, tuned_shape(), *given, (first * each, end * each))
