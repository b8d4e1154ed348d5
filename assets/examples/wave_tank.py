"""A paddle sends ripples through two slits and over a shoal, in a tank whose beaches soak them up."""

from typing import Any, ClassVar

import numpy as np
import taichi as ti

import simloupe


@ti.data_oriented
class WaveTank(simloupe.Simulation):
    wavelength: float = simloupe.parameter(16.0, "In deep water.", 6, 200, "cells")
    gap: float = simloupe.parameter(0.2, "Between the two slits, over the tank's breadth.", 0, 0.8)
    lens: float = simloupe.parameter(0.68, "The waves' speed over the round shoal, as a share.", 0.3, 1)
    rows: int = simloupe.parameter(360, "Cells across the tank.", 18, 4096)
    substeps, frames, atol = 6, 900, 1e-5
    channels, state = ("surface",), ("surface", "rising", "steps")
    look: ClassVar = {"palette": "ocean", "range": (-0.26, 0.34)}

    def tank(self) -> tuple[Any, Any, Any]:
        """The square of the waves' speed, the share of its motion that the water keeps, and the paddle's reach."""
        x, y = (np.indices((self.rows * 16 // 9, self.rows)) + 0.5) / self.rows
        speed = np.where(np.hypot(x - 0.95, y - 0.5) < 0.27, 0.6 * self.lens, 0.6)
        shore = np.minimum(np.minimum(x, 16 / 9 - x), np.minimum(y, 1 - y))
        kept = 1 - 0.12 * np.clip(1 - shore / 0.08, 0, 1) ** 2
        wall = (abs(x - 0.14) < 0.008) & (abs(abs(y - 0.5) - self.gap / 2) > 0.022)
        return speed**2, kept * ~wall, np.clip(1 - abs(x - 0.09) * self.rows / 2, 0, 1)

    def push(self, steps: int) -> float:
        """A smoothed triangle, which unlike a library's sine is the same on every machine."""
        swing = 4 * abs(steps * 0.6 / self.wavelength % 1 - 0.5) - 1
        return min(steps / 60, 1) * swing * (3 - swing * swing) / self.wavelength

    def start(self) -> None:
        tank = np.stack(self.tank(), -1).astype(np.float32)
        self.surface, self.rising = ti.field(float, tank.shape[:2]), ti.field(float, tank.shape[:2])
        self.bed, self.steps = ti.Vector.field(3, float, tank.shape[:2]), 0
        self.bed.from_numpy(tank)

    def step(self) -> None:
        self.ripple(self.push(self.steps))
        self.steps += 1

    @ti.kernel
    def ripple(self, push: float) -> None:
        h = ti.static(self.surface)
        for i, j in ti.ndrange((1, h.shape[0] - 1), (1, h.shape[1] - 1)):
            stiffness, kept, paddle = self.bed[i, j]
            curvature = h[i - 1, j] + h[i + 1, j] + h[i, j - 1] + h[i, j + 1] - 4 * h[i, j]
            self.rising[i, j] = kept * (self.rising[i, j] + stiffness * curvature + paddle * push)
        for i, j in h:
            h[i, j] += self.rising[i, j]

    def reference(self, index: int, channel: str) -> Any:
        return None if index else np.zeros_like(self.tank()[0])

    def reference_step(self, state: dict[str, Any]) -> dict[str, Any]:
        (stiffness, kept, paddle), surface = self.tank(), state["surface"].astype(float)
        curvature = np.diff(surface, 2, 0)[:, 1:-1] + np.diff(surface, 2, 1)[1:-1]
        rising = kept * (state["rising"] + stiffness * np.pad(curvature, 1) + paddle * self.push(int(state["steps"])))
        rising = np.pad(rising[1:-1, 1:-1], 1)
        return {"surface": surface + rising, "rising": rising, "steps": state["steps"] + 1}
