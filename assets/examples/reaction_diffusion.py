"""Gray and Scott's reaction, u + 2v → 3v, on a plate whose edges wrap around."""

from typing import Any, ClassVar

import numpy as np
import taichi as ti

import simloupe


@ti.data_oriented
class GrayScott(simloupe.Simulation):
    feed: float = simloupe.parameter(0.042, "How quickly u is supplied.", 0, 0.1)
    kill: float = simloupe.parameter(0.06, "How quickly v is removed, besides.", 0, 0.1)
    rows: int = simloupe.parameter(270, "Cells from top to bottom.", 9, 4096)
    substeps, frames, atol = 24, 900, 2e-5
    channels = state = ("v", "u")
    look: ClassVar = {"palette": "magma", "range": (0, 0.42)}

    def seeds(self) -> Any:
        """Drops of v, on a sunflower's spiral."""
        x, y = np.indices((self.rows * 16 // 9, self.rows))
        drops = np.sqrt(np.arange(21)) * np.exp(2.399963j * np.arange(21)) / 10 * (0.97 + 0.24j)
        places = np.rint((drops.real * 1.7 + 8 / 9) * self.rows), np.rint((drops.imag + 0.5) * self.rows)
        return (((x[..., None] - places[0]) ** 2 + (y[..., None] - places[1]) ** 2).min(-1) < 16) * np.float32(0.5)

    def start(self) -> None:
        seeds = self.seeds()
        self.u, self.v = ti.field(float, seeds.shape), ti.field(float, seeds.shape)
        self.change = ti.Vector.field(2, float, seeds.shape)
        self.u.from_numpy(1 - seeds)
        self.v.from_numpy(seeds)

    @ti.kernel
    def step(self) -> None:
        columns, rows = ti.static(self.u.shape)
        for i, j in self.u:
            u, v = self.u[i, j], self.v[i, j]
            spread = ti.Vector([-4 * u, -4 * v])
            for di, dj in ti.static(((1, 0), (-1, 0), (0, 1), (0, -1))):
                beside = ti.Vector([(i + di) % columns, (j + dj) % rows])
                spread += ti.Vector([self.u[beside], self.v[beside]])
            self.change[i, j].x = 0.2 * spread.x - u * v * v + self.feed * (1 - u)
            self.change[i, j].y = 0.1 * spread.y + u * v * v - (self.feed + self.kill) * v
        for i, j in self.u:
            self.u[i, j], self.v[i, j] = ti.Vector([self.u[i, j], self.v[i, j]]) + self.change[i, j]

    def reference(self, index: int, channel: str) -> Any:
        return None if index else {"u": 1 - self.seeds(), "v": self.seeds()}[channel]

    def reference_step(self, state: dict[str, Any]) -> dict[str, Any]:
        u, v = state["u"].astype(float), state["v"].astype(float)
        du, dv = (sum(np.diff(np.pad(a, 1, "wrap"), 2, axis)[keep] for axis, keep in enumerate(_INNER)) for a in (u, v))
        made = u * v**2
        return {"u": u + du / 5 - made + self.feed * (1 - u), "v": v + dv / 10 + made - (self.feed + self.kill) * v}


_INNER = np.s_[:, 1:-1], np.s_[1:-1, :]
