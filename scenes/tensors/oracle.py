"""The tensor kernels in float64 NumPy."""

from collections.abc import Mapping

import numpy as np

from simloupe.scenes.oracle import FOREIGN, Cells, Evidence, Expectation, Numbers, Oracle, in_blocks
from simloupe.scenes.portable import fill
from simloupe.scenes.tensors.parameters import Tensor, Warp

# Absolute and relative tolerances: the classic suite's, for other programs, and ours.
_LOOSEST = {
    "softmax": (1e-7, 1e-3),
    "layernorm": (1e-3, 1e-3),
    "rmsnorm": (1e-3, 1e-3),
    "stencil": (1e-5, 1e-5),
    "warp2d": (5e-3, 5e-3),
    "ewchain": (1e-3, 1e-3),
}
_OURS = {
    "softmax": (0, 3e-6),
    "layernorm": (5e-6, 3e-6),
    "rmsnorm": (0, 2e-6),
    "stencil": (1e-7, 0),
    "ewchain": (5e-6, 0),
}
_ROUNDING = 2.0**-23
_ROWS_AT_ONCE = 8


class TensorOracle(Oracle[Tensor]):
    """Works out a tensor workload's cells in float64."""

    def seconds_for_a_cell(self, tier: str) -> float:
        return 1.5e-7

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        scene = self.parameters
        # A warp's error is that of rounding a coordinate, since neighbouring inputs differ by up to 1.
        ours = _OURS.get(scene.kind, (2 * _ROUNDING * (scene.width + scene.height), 0))
        absolute, relative = _LOOSEST[scene.kind] if evidence.tier == FOREIGN else ours

        def expect(cells: Cells) -> dict[str, Expectation]:
            values = self._values(cells)
            return {"value": Expectation.of(values, absolute + relative * np.abs(values))}

        return in_blocks(evidence.cells, expect)

    def _values(self, cells: Cells) -> Numbers:
        scene = self.parameters
        row, column = np.divmod(cells, scene.width)
        if scene.kind == "ewchain":
            value = given = fill(cells).astype(float)
            for _ in range(4):
                value = np.tanh(value * value + given)
            return value
        if scene.kind == "stencil":
            near = [self._input(row + down, column + across) for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1))]
            return np.asarray(np.mean(near, axis=0))
        return self._warped(scene, row, column) if isinstance(scene, Warp) else self._normalised(row, column)

    def _input(self, row: Numbers, column: Numbers) -> Numbers:
        """Zero outside."""
        rows, columns = self.parameters.dimensions
        inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        return np.where(inside, fill(row * columns + column).astype(float), 0)

    def _warped(self, scene: Warp, row: Cells, column: Cells) -> Numbers:
        ca, sa, tx, ty = scene.transform()
        x, y = (
            np.clip(column * ca + row * sa + tx, 0, scene.width - 1),
            np.clip(row * ca - column * sa + ty, 0, scene.height - 1),
        )
        corners = [(y.astype(int) + down, x.astype(int) + across) for down, across in np.ndindex(2, 2)]
        return np.asarray(
            np.sum([self._input(r, c) * (1 - np.abs(y - r)) * (1 - np.abs(x - c)) for r, c in corners], axis=0)
        )

    def _normalised(self, row: Cells, column: Cells) -> Numbers:
        scene = self.parameters
        rows, place = np.unique(row, return_inverse=True)
        moments = np.empty((3, len(rows)))
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            some = slice(first, first + _ROWS_AT_ONCE)
            whole = fill(rows[some, None] * scene.width + np.arange(scene.width)).astype(float)
            moments[:, some] = np.exp(whole).sum(axis=1), whole.mean(axis=1), np.square(whole).mean(axis=1)
        total, mean, mean_square = moments[:, place]
        x, gamma, beta = (
            fill(start + column).astype(float) for start in (row * scene.width, scene.cells, scene.cells + scene.width)
        )
        if scene.kind == "softmax":
            return np.asarray(np.exp(x) / total)
        if scene.kind == "rmsnorm":
            return np.asarray(x / np.sqrt(mean_square + 1e-5) * gamma)
        return np.asarray((x - mean) / np.sqrt(mean_square - mean * mean + 1e-5) * gamma + beta)
