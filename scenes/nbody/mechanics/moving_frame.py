"""The frame of reference in which the `follow` setting shows the bodies."""

from dataclasses import dataclass

import numpy as np

from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.oracle import Numbers


@dataclass(frozen=True)
class MovingFrame:
    """It follows one body, or a pair's centre of mass while it turns with them. Positions alone decide it."""

    start: Bodies
    bodies: tuple[int, ...]

    def _axes(self, places: Numbers) -> Numbers:
        """Rows along the pair, across it and normal to both, as near as can be to the plane in which it set out."""
        axes = np.tile(np.eye(3), (len(places), 1, 1))
        if len(self.bodies) == 1:
            return axes
        start = (np.diff(one[:, self.bodies].astype(float))[:, 0] for one in (self.start.position, self.start.velocity))
        along = places[..., 1] - places[..., 0]
        for normal in (*np.eye(3), np.cross(next(start), next(start))):  # the last that gives a plane stands
            across = np.cross(normal, along)
            found = np.stack([along, across, np.cross(along, across)], axis=1)[across.any(axis=1)]
            axes[across.any(axis=1)] = found / np.linalg.norm(found, axis=2, keepdims=True)
        return axes

    def poses(self, places: Numbers) -> tuple[Numbers, Numbers]:
        """From its bodies' places at some times: its origins, and rotations that turn them back to how they started."""
        places, mass = places.astype(float), self.start.mass[list(self.bodies)].astype(float)
        first = self._axes(self.start.position[None, :, self.bodies].astype(float))[0]
        return np.average(places, axis=2, weights=mass if mass.any() else None), first.T @ self._axes(places)

    def carried(self, trail: Numbers) -> Numbers:
        """Positions from the newest to the oldest, each moved to where the frame has since carried it."""
        origins, turns = self.poses(trail[..., self.bodies])
        return np.asarray(turns[0].T @ turns @ (trail - origins[..., None]) + origins[0][:, None])
