"""A shape's field in float64 NumPy, for the oracle. It applies each operation as written, and knows no bounds."""

from collections.abc import Mapping
from functools import lru_cache, reduce
from itertools import product
from typing import Any

import numpy as np

from simloupe.scenes.expressions.operations import NATIVE
from simloupe.scenes.expressions.tree import Scalar, in_order
from simloupe.scenes.geometry.reference import ReferenceSurface
from simloupe.scenes.raymarch.language.files import MeshSolid, ShapeFiles
from simloupe.scenes.raymarch.language.formulas import is_spatial
from simloupe.scenes.raymarch.language.profiles import loops_of
from simloupe.scenes.raymarch.language.shapes import Shape

_BULB_SKIN, _BULB_LEAST_STRETCH, _BULB_SLOPE = 0.002, 3.0, 4.5
_SLOPE_MARGIN = 1.3  # over the most that was sampled
_BEND_MARGIN = 3.0
_FIELD_SAMPLES, _NEWTON_STEPS, _FIELD_LEVELS = 1024, 4, 16
_AFAR = 1e3
_EXAGGERATION = 4
_LINEAR = ("add", "sub", "mul", "neg")
_ENDLESS = ("plane", "gyroid")


def norm(*parts: Any) -> Any:
    return np.sqrt(sum(part * part for part in parts))


def _outside(*gaps: Any) -> Any:
    return norm(*(np.maximum(gap, 0) for gap in gaps)) + np.minimum(reduce(np.maximum, gaps), 0)


def _to_segment(x: Any, y: Any, start: tuple[float, float], end: tuple[float, float]) -> Any:
    x, y, across, up = x - start[0], y - start[1], end[0] - start[0], end[1] - start[1]
    share = np.clip((x * across + y * up) / max(across**2 + up**2, 1e-300), 0, 1)
    return norm(x - share * across, y - share * up)


def _cone(x: Any, y: Any, z: Any, base: float, height: float, top: float) -> Any:
    outline, radius = [(0.0, -height / 2), (base, -height / 2), (top, height / 2), (0.0, height / 2)], norm(x, z)
    distance = reduce(np.minimum, (_to_segment(radius, y, *outline[at : at + 2]) for at in range(3)))
    inside = (np.abs(y) < height / 2) & (radius < base + (top - base) * (y / height + 0.5))
    return np.where(inside, -distance, distance)


def _gyroid(x: Any, y: Any, z: Any, period: float, thickness: float) -> Any:
    k = 2 * np.pi / period
    wave = np.sin(k * x) * np.cos(k * y) + np.sin(k * y) * np.cos(k * z) + np.sin(k * z) * np.cos(k * x)
    return np.abs(wave) / (k * np.sqrt(3)) - thickness / 2


def _menger(x: Any, y: Any, z: Any, size: float, levels: float) -> Any:
    field = _outside(*(np.abs(part) - size / 2 for part in (x, y, z)))
    for cell in size / 3.0 ** np.arange(levels):
        a, b, c = (cell / 6 - np.abs(part - cell * np.rint(part / cell)) for part in (x, y, z))
        field = reduce(np.maximum, (np.minimum(a, b), np.minimum(b, c), np.minimum(c, a)), field)
    return field


def _mandelbulb(x: Any, y: Any, z: Any, power: float, iterations: float) -> Any:
    seed = np.array([x, y, z])
    orbit, stretch = seed.copy(), np.ones_like(x)
    for _ in range(int(iterations)):
        going = norm(*orbit) < max(64 / (power - 1) ** 2, 4)
        a, b, c = orbit[:, going]
        radius, tilt, turn = norm(a, b, c), power * np.arctan2(norm(a, c), b), power * np.arctan2(a, c)
        stretch[going] = np.maximum(power * radius ** (power - 1), _BULB_LEAST_STRETCH) * stretch[going] + 1
        heading = np.array([np.sin(tilt) * np.sin(turn), np.cos(tilt), np.sin(tilt) * np.cos(turn)])
        orbit[:, going] = radius**power * heading + seed[:, going]
    radius = np.maximum(norm(*orbit), 1e-6)
    return np.minimum(radius * np.log(radius) / (2 * stretch), norm(x, y, z)) - _BULB_SKIN


@lru_cache(maxsize=2)
def _triangles(solid: MeshSolid) -> ReferenceSurface:
    return ReferenceSurface(solid.mesh.vertices[solid.mesh.faces])


def _mesh(files: ShapeFiles, x: Any, y: Any, z: Any, size: float, fit: float) -> Any:
    assert files.mesh
    shrink, centre = (files.mesh.mesh.size / size, files.mesh.mesh.centre) if fit else (1.0, np.zeros(3))
    return (
        _triangles(files.mesh).signed_distances(*(a * shrink + b for a, b in zip((x, y, z), centre, strict=True)))
        / shrink
    )


@lru_cache(maxsize=64)
def _segments(files: ShapeFiles, profile: tuple[float, ...], off_axis: bool = False) -> ReferenceSurface | None:
    ends = np.concatenate([np.stack([loop, np.roll(loop, -1, axis=0)], axis=1) for loop in loops_of(profile, files)])
    ends = ends[(ends[..., 0] > 1e-9 * np.abs(ends[..., 0]).max()).any(axis=1)] if off_axis else ends
    return ReferenceSurface(ends) if len(ends) and np.isfinite(ends).all() else None


def _extrude(files: ShapeFiles, x: Any, y: Any, z: Any, height: float, rounding: float, *profile: float) -> Any:
    flat = sides.signed_distances(x, y) if (sides := _segments(files, profile)) else x * np.nan
    return _outside(flat + rounding, np.abs(z) - height / 2 + rounding) - rounding


def _revolve(files: ShapeFiles, x: Any, y: Any, z: Any, *profile: float) -> Any:
    return sides.signed_distances(norm(x, z), y) if (sides := _segments(files, profile, True)) else norm(x, y, z) + 1


_SURFACES: dict[str, Any] = {"mesh": _mesh, "extrude": _extrude, "revolve": _revolve}
_SOLIDS: dict[str, Any] = {
    "sphere": lambda x, y, z, radius: norm(x, y, z) - radius,
    "box": lambda x, y, z, a, b, c, r: _outside(abs(x) - a / 2 + r, abs(y) - b / 2 + r, abs(z) - c / 2 + r) - r,
    "torus": lambda x, y, z, radius, tube: norm(norm(x, z) - radius, y) - tube,
    "cylinder": lambda x, y, z, radius, height, r: _outside(norm(x, z) - radius + r, abs(y) - height / 2 + r) - r,
    "capsule": lambda x, y, z, radius, length: norm(x, y - np.clip(y, -length / 2, length / 2), z) - radius,
    "plane": lambda x, y, z, height: y - height,
    "cone": _cone,
    "gyroid": _gyroid,
    "menger": _menger,
    "mandelbulb": _mandelbulb,
}


def _turned(point: tuple[Any, ...], axis: int, angle: Any) -> tuple[Any, ...]:
    """Anticlockwise, seen from the axis's tip."""
    parts, first, second = list(point), (axis + 1) % 3, (axis + 2) % 3
    sine, cosine = np.sin(angle), np.cos(angle)
    parts[first], parts[second] = (
        cosine * point[first] - sine * point[second],
        sine * point[first] + cosine * point[second],
    )
    return tuple(parts)


class Fields:
    """Evaluates shapes at one time. A point is a tuple of three arrays.

    If `perturbed`, each number that float32 would round is moved by several times as much. Whatever is linear in the
    point is spared until it is used, since the host works that out in float64.
    """

    def __init__(self, variables: Mapping[str, float], files: ShapeFiles, perturbed: bool = False) -> None:
        self._variables, self._files, self._perturbed = variables, files, perturbed
        self._numbers: dict[Shape, list[Any]] = {}
        self._estimates: dict[Shape, float] = {}
        self._steepness: dict[Shape, tuple[Any, Any]] = {}  # values of a user's field, and its slope up to each

    def _rounded(self, *numbers: Any) -> tuple[Any, ...]:
        return tuple(x + _EXAGGERATION * (np.float32(x) - x) for x in numbers) if self._perturbed else numbers

    def formula(self, formula: Scalar, point: tuple[Any, ...]) -> Any:
        values: dict[Scalar, Any] = {}
        linear: set[Scalar] = set()
        for node in in_order([formula]):
            if node.operation == "variable":
                name = min(node.uses)
                values[node] = point["xyz".index(name)] if is_spatial(node) else np.float64(self._variables[name])
                linear.add(node)
            elif node.operands:
                operands, varying = [values[one] for one in node.operands], list(filter(is_spatial, node.operands))
                if node.operation in _LINEAR and len(varying) == 1 and varying[0] in linear:
                    linear.add(node)
                spared = node in linear or not varying
                values[node] = NATIVE[node.operation](*(operands if spared else self._rounded(*operands)))
            else:
                values[node] = np.float64(node.value)
        return values[formula]

    def numbers(self, shape: Shape) -> list[Any]:
        if shape not in self._numbers:
            self._numbers[shape] = [float(self.formula(number, (np.nan,) * 3)) for number in shape.numbers]
        return self._numbers[shape]

    def own_point(self, shape: Shape, point: tuple[Any, ...]) -> tuple[Any, ...]:
        """The point as the shape's children see it."""
        own = self.numbers(shape)
        match shape.kind:
            case "move":
                return tuple(part - shift for part, shift in zip(point, own, strict=True))
            case "scale":
                return tuple(part / factor for part, factor in zip(point, own, strict=True))
            case "turn":
                return _turned(point, shape.detail, -own[0])
            case "reflect":
                along = sum(part * normal for part, normal in zip(point, own, strict=True))
                return tuple(part - 2 * along * normal for part, normal in zip(point, own, strict=True))
            case "bend":
                (x, y), radius = self._rounded(*point[:2]), 1 / own[0]
                inward = (radius - y) * np.sign(radius)
                return abs(radius) * np.arctan2(x, inward), radius - np.sign(radius) * norm(x, inward), point[2]
            case "twist":
                x, z = self._rounded(point[0], point[2])
                return _turned((x, point[1], z), 1, -own[0] * point[1])
            case "fold":
                return tuple(x - cell * np.rint(x / cell) if cell else x for x, cell in zip(point, own, strict=True))
        return point

    def at(self, shape: Shape, point: tuple[Any, ...]) -> tuple[Any, Any]:
        """The field, and a generous estimate of how steep it is between here and the surface."""
        kind, own = shape.kind, self.numbers(shape)
        if kind == "field":
            return self._own_field(shape, point)
        if kind == "grid":
            return self._sampled(shape, point, *own)
        if kind in _SURFACES:
            return _SURFACES[kind](self._files, *self._rounded(*point), *own), 1.0
        if not shape.children:
            point = point if kind in _ENDLESS else self._rounded(*point)
            return _SOLIDS[kind](*point, *own), _BULB_SLOPE if kind == "mandelbulb" else 1.0
        inner = self.own_point(shape, point)
        value, slope = self.at(shape.children[0], inner)
        for child in shape.children[1:]:
            other, other_slope = self.at(child, inner)
            other, slope = -other if kind == "difference" else other, np.maximum(slope, other_slope)
            fillet = np.maximum(own[0] - np.abs(value - other), 0) ** 2 / (4 * own[0]) if own and own[0] else 0
            value = np.minimum(value, other) - fillet if kind == "union" else np.maximum(value, other) + fillet
        match kind:
            case "scale":
                return value * min(own), slope
            case "shell":
                return np.abs(value) - own[0] / 2, slope
            case "twist":
                return value, slope * (1 + abs(own[0]) * np.minimum(norm(point[0], point[2]), self._size(shape)))
            case "bend":
                return value, slope * np.clip(_BEND_MARGIN / norm(own[0] * point[0], 1 - own[0] * point[1]), 1, 12)
            case "displace":
                return value + self.formula(shape.numbers[0], point), slope + (own[1] or self._sampled_slope(shape))
        return value, slope

    def _own_field(self, shape: Shape, point: tuple[Any, ...]) -> tuple[Any, Any]:
        """A stated slope is not trusted: one that is too small is the likeliest cause of a wrong picture."""
        if shape not in self._steepness:
            chance = np.random.default_rng(0)
            points = chance.normal(size=(3, _FIELD_SAMPLES)) * 2 ** chance.uniform(-3, 5, _FIELD_SAMPLES)
            found = []
            for _ in range(_NEWTON_STEPS):  # which bring some samples to the surface
                here, gradient = self._sampled_gradient(shape, points)
                found.append((here, norm(*gradient)))
                points = points - np.nan_to_num(gradient * (here / norm(*gradient) ** 2)).clip(-_AFAR, _AFAR)
            here, slopes = np.hstack(found)
            order = np.argsort(np.abs(here) + 0 * slopes)[: max(np.isfinite(here + slopes).sum(), 1)]
            levels = np.array_split(order, min(len(order), _FIELD_LEVELS))
            steepest = np.maximum.accumulate([np.quantile(slopes[level], 0.99) for level in levels])
            self._steepness[shape] = [abs(here[level[0]]) for level in levels], _SLOPE_MARGIN * steepest
        value = self.formula(shape.numbers[0], point)
        return value, np.fmax(np.interp(np.abs(value), *self._steepness[shape]), max(self.numbers(shape)[1], 1e-9))

    def _sampled_gradient(self, shape: Shape, points: Any) -> tuple[Any, Any]:
        """Its formula's values, and their gradients."""
        here, *nearby = self.formula(shape.numbers[0], tuple(points[:, None] + 1e-6 * np.eye(3, 4, 1)[..., None]))
        return here, (np.array(nearby) - here) / 1e-6

    def _size(self, shape: Shape) -> float:
        """How far from the origin its child may reach, judged by the field at a great distance."""
        if shape not in self._estimates:
            points = np.random.default_rng(0).normal(size=(3, 1024))
            value, _ = self.at(shape.children[0], tuple(points * (_AFAR / norm(*points))))
            reach = _AFAR - value.min()
            self._estimates[shape] = _SLOPE_MARGIN * reach if 0 <= reach < 0.5 * _AFAR else np.inf
        return self._estimates[shape]

    def _sampled_slope(self, shape: Shape) -> float:
        if shape not in self._estimates:
            points = np.random.default_rng(0).uniform(-1, 1, (3, 2048)) * np.resize([1.0, 3.0], 2048)
            slopes = norm(*self._sampled_gradient(shape, points)[1]) if is_spatial(shape.numbers[0]) else 0
            self._estimates[shape] = _SLOPE_MARGIN * float(np.max(np.nan_to_num(slopes)))
        return self._estimates[shape]

    def _sampled(self, shape: Shape, point: tuple[Any, ...], size: float) -> tuple[Any, float]:
        assert self._files.grid
        grid = self._files.grid.values
        cell = size / (max(grid.shape) - 1)
        places = [np.clip(x / cell + (n - 1) / 2, 0, n - 1) for x, n in zip(point, grid.shape, strict=True)]
        below = [np.minimum(place.astype(int), n - 2) for place, n in zip(places, grid.shape, strict=True)]
        value = 0.0
        for corner in product((0, 1), repeat=3):
            index = tuple(low + step for low, step in zip(below, corner, strict=True))
            value = value + grid[index] * np.prod(
                [1 - np.abs(a - b) for a, b in zip(places, index, strict=True)], axis=0
            )
        if shape not in self._estimates:
            self._estimates[shape] = max(norm(*(np.abs(np.diff(grid, axis=axis)).max() for axis in range(3))) / cell, 1)
        walls = _outside(*(np.abs(x) - cell * (n - 1) / 2 for x, n in zip(point, grid.shape, strict=True)))
        return np.maximum(value, walls), self._estimates[shape]
