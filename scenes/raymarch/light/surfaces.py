"""Where rays cross the surfaces of a shape, in float64 NumPy, for the oracle. It knows no bounds and no long steps."""

from typing import Any, NamedTuple

import numpy as np

from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.raymarch.language.reader import read_shape
from simloupe.scenes.raymarch.language.shapes import PLACINGS, Shape
from simloupe.scenes.raymarch.sculpt.fields import Fields, norm
from simloupe.scenes.raymarch.sculpt.materials import INDEX, material_at
from simloupe.scenes.raymarch.sculpt.parameters import Sculpt

_TOUCH = 1e-6  # in grains. A field that goes no farther past zero has only touched it
_MOST_ROUNDS, _BISECTIONS = 2000, 5
_BATCH, _MOST_AHEAD = 2048, 64  # when few rays are left, each samples several steps ahead at once
AIR = np.array([1.0, 1, 1, 1, 0, 0, 1])[:, None]


class Crossing(NamedTuple):
    """Where each ray next meets a surface. A part of −1 means that it reaches the sky."""

    distance: Numbers
    part: Cells
    side: Numbers  # 1 from outside the part, and −1 from within


def _is_plane(part: Shape) -> bool:
    while part.kind in (*PLACINGS, "paint"):
        part = part.children[0]
    return part.kind == "plane"


class Surfaces:
    """The surfaces of one frame's shape. Points and directions have a column each."""

    def __init__(self, scene: Sculpt, index: int) -> None:
        self._fields, self._far = Fields(scene.variables_at(index), scene.files), scene.far
        self._parts = sorted(read_shape(scene.shape).parts, key=lambda part: not _is_plane(part))
        self._finest = scene.sight(index).finest_step
        self.eye = np.array(scene.camera_at(index).position)[:, None]

    def grain(self, points: Numbers) -> Any:
        """The scale below which nothing is resolved."""
        return 2 * self._finest(norm(*(points - self.eye)))

    def crossing(self, origin: Numbers, heading: Numbers) -> Crossing:
        ahead = ((self.eye - origin) * heading).sum(axis=0)
        distance = ahead + np.sqrt(np.maximum(self._far**2 - norm(*(origin + ahead * heading - self.eye)) ** 2, 0))
        found, grain = Crossing(distance, np.full(len(distance), -1), np.ones(len(distance))), self.grain(origin)
        for number, part in enumerate(self._parts):
            start, _ = self._fields.at(part, tuple(origin))
            side = np.where(start < -_TOUCH * grain, -1.0, 1.0)
            if _is_plane(part):
                root = start / (start - self._fields.at(part, tuple(origin + heading))[0])
            else:
                root = self._root(part, origin, heading, side, found.distance, grain)
            nearer = (root >= 0) & (root < found.distance)
            found.distance[nearer], found.part[nearer], found.side[nearer] = root[nearer], number, side[nearer]
        return found

    def _root(
        self, part: Shape, origin: Numbers, heading: Numbers, side: Numbers, limit: Numbers, grain: Numbers
    ) -> Any:
        def clearance(rays: Cells, places: Numbers) -> Any:
            value, slope = self._fields.at(part, tuple(origin[:, None, rays] + places * heading[:, None, rays]))
            return (side[rays] * value + _TOUCH * grain[rays]) / slope

        root, going = np.full(len(limit), np.inf), np.arange(len(limit))
        depth, stride = np.zeros((2, len(limit)))
        for round_number in range(_MOST_ROUNDS):
            count = min(max(_BATCH // len(going), 1), _MOST_AHEAD) if round_number else 1
            places, lanes = depth + stride * np.arange(count)[:, None], np.arange(len(going))
            clear = clearance(going, places)
            steps = np.maximum(clear, 2 * grain[going])
            stops = ~(clear > 0) | (steps < stride)  # the next sample would be out of this one's reach
            stops[-1] = True
            last = stops.argmax(axis=0), lanes
            crossed = ~(clear[last] > 0)
            root[going[crossed]] = places[last][crossed]
            depth = places[last] + steps[last]
            keep = ~crossed & (depth < limit[going] + 2 * grain[going])
            going, depth = going[keep], depth[keep]
            stride = np.maximum(0.5 * steps[last][keep], 2 * grain[going])
            if not len(going):
                break
        root[going] = depth
        if len(hit := np.flatnonzero(np.isfinite(root))):  # only a step of the least length can have crossed
            width = np.minimum(2 * grain[hit], root[hit])
            for _ in range(_BISECTIONS):
                width = width / 2
                root[hit] -= width * (clearance(hit, (root[hit] - width)[None])[0] <= 0)
        return root

    def normal(self, points: Numbers, crossed: Crossing) -> Numbers:
        """On the side that each ray came from."""
        gradient, offsets = np.zeros_like(points), np.stack([np.eye(3), -np.eye(3)], axis=1)[..., None]
        for number in np.unique(crossed.part):
            own = points[:, crossed.part == number]
            values, _ = self._fields.at(self._parts[number], tuple(own[:, None, None] + offsets * self.grain(own)))
            gradient[:, crossed.part == number] = values[0] - values[1]
        return np.asarray(gradient * crossed.side / np.maximum(norm(*gradient), 1e-300))

    def beyond(self, points: Numbers, normal: Numbers, crossed: Crossing) -> Numbers:
        """The material on the far side. Opaque parts displace glass, and glass displaces that of a lower index."""
        points = points - normal * self.grain(points)
        count = points.shape[1]
        material, rank, nearest = np.repeat(AIR, count, axis=1), np.zeros(count), np.zeros(count)
        for number, part in enumerate(self._parts):
            value, _ = self._fields.at(part, tuple(points))
            if len(some := np.flatnonzero((value < 0) | (crossed.part == number))):
                own = material_at(self._fields, part, tuple(points[:, some]))
                struck = (crossed.part[some] == number) & (own[INDEX] < 1)
                own[:, struck & (crossed.side[some] < 0)] = 0
                own_rank, value = np.where(own[INDEX] < 1, 10 + struck, own[INDEX]), value[some]
                better = (own_rank > rank[some]) | ((own_rank == rank[some]) & (value > nearest[some]))
                taken = better & (struck | (value < 0))
                material[:, some[taken]], rank[some[taken]] = own[:, taken], own_rank[taken]
                nearest[some[taken]] = value[taken]
        return material
