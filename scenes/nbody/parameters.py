"""The settings of a gravitating system."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np

from simloupe.scenes.nbody import starts
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.parameters import Camera, Gesture, Parameters, parameter

MAX_BODIES = 1 << 20


class NbodyParameters(Parameters):
    channels = ("position", "velocity", "acceleration")
    picture_channel = "position"
    stateful = True
    fills_view = True
    presentation = frozenset({"camera", "exposure", "width", "height", "energy_limit"})
    navigation_hint = "Drag to orbit, scroll to zoom"
    flat = False

    bodies: int = parameter(4096, "Number of bodies.", 1, MAX_BODIES)
    G: float = parameter(1.0, "The gravitational constant.", 0, 1e6)
    softening: float = parameter(math.sqrt(0.001), "The length below which gravity stops growing.", 0, 1e3)
    dt: float = parameter(2e-4, "Length of a step.", 1e-12, 1e3)
    substeps: int = parameter(8, "Steps in a frame.", 1, 10_000)
    integrator: Literal["euler", "leapfrog"] = parameter("leapfrog", "Symplectic Euler, or kick-drift-kick.")
    energy_limit: float = parameter(0.05, "The drift in energy that fails a check, over kinetic + |potential|.", 0, 1e9)
    exposure: float = parameter(1.0, "Brightness of the picture.", 0.01, 100)
    camera: Camera = Camera()

    @property
    def dimensions(self) -> tuple[int, ...]:
        return 3, self.bodies

    @property
    def softening_squared(self) -> float:
        square = float(np.float32(self.softening * self.softening))
        return square if square > 1e-20 else 0.0  # any less, and a body's pull on itself would overflow

    def start(self) -> starts.Bodies:
        raise NotImplementedError

    def energies(self, velocity: Numbers, depth: Numbers) -> tuple[float, float]:
        """Kinetic and potential. `depth` is each body's Σ G·m/√(d² + softening²), its own term included."""
        mass, softening = self.start().mass.astype(float), math.sqrt(self.softening_squared)
        own = self.G * mass / softening if softening else 0.0
        speeds = np.square(velocity, dtype=float).sum(axis=0)
        return float((mass * speeds).sum() / 2), float((mass * (depth - own)).sum() / -2)

    def header(self, channel: str) -> dict[str, Any]:
        return super().header(channel) | {"substeps": self.substeps, "layout": "px,py,pz"}

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
        return {"bodies": header["m"], "dt": header["dt"], "substeps": header["substeps"]}, "position"

    def describe(self, cell: int) -> str:
        return f"body {cell % self.bodies}, {'xyz'[cell // self.bodies]}"

    def navigated(self, gesture: Gesture, index: int) -> tuple[Self, int]:
        return self.changed(camera=self.camera.moved(gesture)), index


class ClassicDisk(NbodyParameters):
    """Light bodies on circular orbits around a heavy one."""

    integrator: Literal["euler", "leapfrog"] = NbodyParameters.redefault("integrator", "euler")

    def start(self) -> starts.Bodies:
        return starts.classic_disk(self.bodies)


class Galaxy(NbodyParameters):
    """A disk galaxy, and a companion whose tide draws out its arms."""

    frames: int = Parameters.redefault("frames", 600)
    softening: float = NbodyParameters.redefault("softening", 0.06)
    dt: float = NbodyParameters.redefault("dt", 0.008)
    substeps: int = NbodyParameters.redefault("substeps", 2)
    disk_mass: float = parameter(0.15, "Mass of the disk, over that of the core.", 0, 10)
    companion_mass: float = parameter(0.35, "Mass of the companion, over that of the galaxy.", 0, 10)
    seed: int = parameter(1, "Seed of the random numbers.", 0, 2**32 - 1)
    camera: Camera = Camera(position=(0.0, 3.5, 2.5), target=(0.0, -0.2, 0.0))
    exposure: float = NbodyParameters.redefault("exposure", 1.8)

    def start(self) -> starts.Bodies:
        return starts.galaxies(self.bodies, self.G, self.softening, self.disk_mass, self.companion_mass, self.seed)
