"""Bodies on the device."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import direct
from simloupe.kernels.nbody.splat import Starlight
from simloupe.scenes.nbody.parameters import NbodyParameters
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import camera_axes
from simloupe.scenes.projection import PointProjection, Projection
from simloupe.scenes.simulation import Simulation

_PLANE_OF = {"position": direct.POSITION, "velocity": direct.VELOCITY, "acceleration": direct.ACCELERATION}


class NbodySimulation(Simulation[NbodyParameters]):
    """Between steps, the accelerations are those of the positions."""

    def __init__(self, parameters: NbodyParameters, tier: str, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._start = parameters.start()
        self.values = DeviceArray(direct.PLANES * parameters.bodies)
        self._forces = direct.ForcePass(self.values, parameters.softening_squared)
        self._starlight = Starlight(self._start.lights)
        self._steps: int | None = None  # None before the start is loaded
        self._forces_due = False  # the last step has moved the bodies and no more
        self._first_energy = 0.0
        self._host: Numbers | None = None
        self._shown_scale: dict[str, float] = {"position": 1.0}

    def _start_of(self, channel: str) -> int:
        return _PLANE_OF[channel] * self.parameters.bodies

    def _checked_channels(self) -> tuple[str, ...]:
        return "acceleration", "position", "velocity"

    def _compute(self, index: int) -> Iterator[None]:
        scene = self.parameters
        goal = index * scene.substeps
        if self._steps is None or self._steps > goal:
            self._load_start()
        while self._steps != goal or self._forces_due:
            yield from self._step()
            if self.after_step and self._steps != goal:
                self.after_step(math.ceil((self._steps or 0) / scene.substeps))

    def _load_start(self) -> None:
        state = np.zeros((direct.PLANES, self.parameters.bodies), np.float32)
        state[direct.POSITION : direct.POSITION + 3] = self._start.position
        state[direct.VELOCITY : direct.VELOCITY + 3] = self._start.velocity
        state[direct.MASS] = np.float32(self.parameters.G) * self._start.mass
        self.values.write(state)
        self._steps, self._forces_due = 0, True

    def _step(self) -> Iterator[None]:
        """Finishes the step that is under way, or takes the next."""
        assert self._steps is not None
        scene, self._host = self.parameters, None
        leapfrog = scene.integrator == "leapfrog"
        if not self._forces_due:
            direct.kick_drift(self.arithmetic, self.values, scene.bodies, scene.dt / (1 + leapfrog), scene.dt)
            self._steps, self._forces_due = self._steps + 1, True
        for first, end in device.current().slices(scene.bodies, scene.bodies):
            self._forces(self.arithmetic, first, end, potential=self._steps % scene.substeps == 0)
            yield
        if leapfrog and self._steps:
            direct.kick(self.arithmetic, self.values, scene.bodies, scene.dt / 2)
        self._forces_due = False
        if self._steps == 0:
            self._first_energy = sum(self._energies())

    def _planes(self, first: int, count: int = 3) -> Numbers:
        if self._host is None:
            self._host = self.values.read().reshape(direct.PLANES, -1)
        return self._host[first : first + count]

    def _energies(self) -> tuple[float, float]:
        return self.parameters.energies(self._planes(direct.VELOCITY), self._planes(direct.POTENTIAL, 1)[0])

    def diagnostics(self) -> dict[str, float]:
        kinetic, potential = self._energies()
        momenta = self._planes(direct.VELOCITY) * self._start.mass.astype(float)
        spin = np.cross(self._planes(direct.POSITION), momenta, axis=0)
        return {
            "time": (self._steps or 0) * self.parameters.dt,
            "energy": kinetic + potential,
            "momentum": float(np.linalg.norm(momenta.sum(axis=1))),
            "angular_momentum": float(np.linalg.norm(spin.sum(axis=1))),
        }

    def _values_at(self, channel: str, cells: Cells) -> Numbers:
        return self._planes(_PLANE_OF[channel]).ravel()[cells]  # the context brings the whole state over anyway

    def _context(self, cells: Cells) -> dict[str, Any]:
        context: dict[str, Any] = {
            "position": self._planes(direct.POSITION),
            "velocity": self._planes(direct.VELOCITY),
            "earlier_position": self._planes(direct.EARLIER_POSITION),
            "earlier_velocity": self._planes(direct.EARLIER_VELOCITY),
        }
        if self.index is not None:  # only a frame's last step works out the potential
            context |= {"depth": self._planes(direct.POTENTIAL, 1)[0], "first_energy": self._first_energy}
        return context

    def snapshot(self) -> dict[str, Numbers]:
        return {"state": self._planes(0, direct.PLANES), "first_energy": np.array(self._first_energy)}

    def restore(self, index: int, snapshot: Mapping[str, Numbers]) -> None:
        self.values.write(snapshot["state"])
        self._first_energy, self._host = float(snapshot["first_energy"]), None
        self.index, self._steps, self._forces_due = index, index * self.parameters.substeps, False

    def write(self, channel: str, values: Numbers) -> None:
        super().write(channel, values)
        self._host = None

    def show(self, index: int, channel: str, values: Numbers) -> None:
        super().show(index, channel, values)
        self._steps = None

    def _camera(self, channel: str, aspect: float) -> Numbers:
        """The 3 × 4 matrix that takes a point to (x·w, y·w, w), with x and y as fractions of the canvas."""
        camera = self.parameters.camera
        if channel not in self._shown_scale:  # velocities and accelerations are drawn as points, scaled to fit
            reach = np.percentile(np.linalg.norm(self._planes(_PLANE_OF[channel]), axis=0), 90)
            self._shown_scale[channel] = 0.8 / reach if reach > 0 else 1.0
        right, up, forward = camera_axes(camera.position, camera.target, camera.fov)
        depth = forward / forward.dot(forward)
        rows = np.array([(depth + right / aspect) / 2, (depth - up) / 2, depth])
        return np.column_stack([rows * self._shown_scale[channel], -rows @ camera.position])

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        camera, first = self._camera(channel, width / height), self._start_of(channel)
        self._starlight.paint(self.values, first, camera, self.parameters.exposure, canvas, width, height)

    def projection(self, channel: str, aspect: float) -> Projection:
        camera = self._camera(channel, aspect)
        x, y, depth = camera[:, :3] @ self._planes(_PLANE_OF[channel]) + camera[:, 3:]
        depth = np.where(depth > 0, depth, np.nan)
        return PointProjection(x / depth, y / depth)
