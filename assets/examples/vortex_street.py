"""A stream sheds vortices from a cylinder, by the lattice Boltzmann method with nine velocities."""

from typing import Any, ClassVar

import numpy as np
import taichi as ti

import simloupe

MOVES = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
WEIGHTS, BACK = [4 / 9, *[1 / 9] * 4, *[1 / 36] * 4], [0, 3, 4, 1, 2, 7, 8, 5, 6]
STREAM = 0.1  # cells a step


@ti.data_oriented
class VortexStreet(simloupe.Simulation):
    reynolds: float = simloupe.parameter(160.0, "Of the flow round the cylinder.", 10, 250)
    rows: int = simloupe.parameter(180, "Cells across the stream.", 18, 2048)
    substeps, frames = 20, 1200
    channels, state = ("vorticity", "velocity"), ("f",)
    look: ClassVar = {"palette": "balance", "range": (-2.5, 2.5)}

    @property
    def atol(self) -> float:
        """Each step may round four velocities by a unit in their last place, and the vorticity magnifies that."""
        return self.substeps * 4 * float(np.spacing(np.float32(STREAM))) * self.rows / 18 / STREAM

    def cells(self) -> tuple[Any, Any]:
        """Which are solid, and which are held at the stream's own flow."""
        x, y = np.indices((self.rows * 16 // 9, self.rows))
        solid = (x - self.rows // 3) ** 2 + (y - self.rows // 2) ** 2 < (self.rows / 18) ** 2
        return solid, x == 0

    def equilibrium(self, density: Any, velocity: Any) -> Any:
        along = velocity[..., :1] * np.array(MOVES)[:, 0] + velocity[..., 1:] * np.array(MOVES)[:, 1]
        return WEIGHTS * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * (velocity**2).sum(-1, keepdims=True))

    def flow(self) -> Any:
        """At first the stream is askew behind the cylinder, so that shedding starts soon."""
        x = np.indices(self.cells()[0].shape)[0] / self.rows
        return np.stack([np.full(x.shape, STREAM), STREAM * np.clip(0.5 - 2 * abs(x - 0.55), 0, 1)], -1)

    def start(self) -> None:
        shape, self.rate = self.cells()[0].shape, 1 / (0.5 + STREAM * self.rows / 3 / self.reynolds)
        self.f, self.next = ti.Vector.field(9, float, shape), ti.Vector.field(9, float, shape)
        self.velocity, self.vorticity = ti.Vector.field(2, float, shape), ti.field(float, shape)
        self.solid = ti.field(ti.i8, shape)
        self.solid.from_numpy(self.cells()[0].astype(np.int8))
        self.f.from_numpy((self.equilibrium(1, self.flow()) - WEIGHTS).astype(np.float32))

    @ti.kernel
    def step(self) -> None:
        """Each population is kept less its weight, which leaves float32's digits for the flow."""
        columns, rows = ti.static(self.f.shape)
        for i, j in self.f:
            f = ti.Vector([self.f[(i - MOVES[k][0]) % columns, (j - MOVES[k][1]) % rows][k] for k in range(9)])
            excess = f.sum()
            velocity = ti.Matrix(MOVES).transpose() @ f / (1 + excess)
            if i == 0:
                excess, velocity = 0.0, ti.Vector([STREAM, 0.0])
            along = ti.Matrix(MOVES) @ velocity
            moving = 3 * along + 4.5 * along * along - 1.5 * velocity.norm_sqr()
            rest = ti.Vector(WEIGHTS) * (excess + (1 + excess) * moving)
            self.next[i, j], self.velocity[i, j] = rest if i == 0 else f + self.rate * (rest - f), velocity
            if self.solid[i, j]:
                self.next[i, j], self.velocity[i, j] = ti.Vector([f[k] for k in ti.static(BACK)]), 0
        for i, j in self.f:
            self.f[i, j] = self.next[i, j]
            across = self.velocity[(i + 1) % columns, j].y - self.velocity[(i - 1) % columns, j].y
            up = self.velocity[i, (j + 1) % rows].x - self.velocity[i, (j - 1) % rows].x
            self.vorticity[i, j] = (across - up) * (rows / 18 / STREAM)

    def reference(self, index: int, channel: str) -> Any:
        return None if index else np.zeros(self.flow().shape[: 2 if channel == "vorticity" else 3])

    def reference_step(self, state: dict[str, Any]) -> dict[str, Any]:
        solid, inlet = (cells[..., None] for cells in self.cells())
        f = np.stack([np.roll(state["f"][..., k], move, (0, 1)) for k, move in enumerate(MOVES)], -1) + WEIGHTS
        density = np.where(inlet, 1, f.sum(-1, keepdims=True))
        velocity = np.where(inlet, (STREAM, 0), f @ np.array(MOVES, float) / density)
        relaxation = 0.5 + 3 * STREAM * (self.rows / 9) / self.reynolds
        rest = self.equilibrium(density, velocity)
        f = np.where(solid, f[..., BACK], np.where(inlet, rest, f - (f - rest) / relaxation))
        u, v = np.moveaxis(velocity * ~solid, -1, 0)
        curl = (np.roll(v, -1, 0) - np.roll(v, 1, 0) - np.roll(u, -1, 1) + np.roll(u, 1, 1)) / 2
        return {"f": f - WEIGHTS, "velocity": velocity * ~solid, "vorticity": curl * (self.rows / 9) / STREAM}
