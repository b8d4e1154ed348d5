"""The solids of the language. A record here is all that the reader, the bounds and the assembler know of one.

Its oracle is in sculpt/fields.py. One that no instruction can draw also needs a distance in kernels/raymarch/solids.py.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simloupe.scenes.expressions.functions import greatest, least
from simloupe.scenes.expressions.tree import Scalar, scalar
from simloupe.scenes.geometry.loops import segments_of
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.language.files import ShapeFiles, Table
from simloupe.scenes.raymarch.language.profiles import loops_of
from simloupe.scenes.raymarch.language.shapes import ALL_AXES, ZERO, positive, size, whole

_ONE, _TWO, _THREE, _FIVE, _EIGHT = map(scalar, (1, 2, 3, 5, 8))
_UPRIGHT = frozenset({0, 2})


class Primitive(NamedTuple):
    """A solid whose numbers are known: the instruction that draws it, and what rays need to know of its field."""

    instruction: str
    numbers: tuple[float, ...]
    hull: tuple[float, ...] = ()  # it lies in a box of these half sides, swept by a ball of this radius; or is endless
    slope: float = 1.0  # the steepest
    shortfall: float = 1.0  # the most that the distance from the hull is, as a multiple of the field
    scale: float = 1.0  # of the instruction's own solid
    period: float = 0.0  # along every axis, if it repeats
    centre: tuple[float, ...] = ()  # of the instruction's own solid and its hull, if that is not the origin
    table: Table | None = None  # its place on the device is the instruction's first number


class Solid(NamedTuple):
    """One kind of solid, such as the sphere."""

    read: Callable[..., tuple[Scalar, ...]] | None  # from the arguments that the user writes, to the shape's numbers
    primitive: Callable[..., Primitive]  # takes the values of those numbers
    mirrors: frozenset[int] = ALL_AXES  # axes along which it is symmetric
    seconds_to_check: float = 4e-7  # for a ray
    takes_files: bool = False  # as the first argument of `primitive`


def _sizes(**named: Scalar) -> tuple[Scalar, ...]:
    return tuple(size(name, value) for name, value in named.items())


def _box(x: float, y: float, z: float, rounding: float) -> Primitive:
    numbers = (x / 2 - rounding, y / 2 - rounding, z / 2 - rounding, rounding)
    return Primitive("box", numbers, numbers)


def _cylinder(radius: float, height: float, rounding: float) -> Primitive:
    return Primitive("lathe", (0, radius - rounding, height / 2 - rounding, rounding), (radius, height / 2, radius, 0))


def _cone(base: float, height: float, top: float) -> Primitive:
    per_square_side, widest = 1 / ((top - base) * (top - base) + height * height), max(base, top)
    return Primitive("cone", (base, top, height / 2, per_square_side), (widest, height / 2, widest, 0))


def _gyroid(period: float, thickness: float) -> Primitive:
    return Primitive("gyroid", (math.tau / period, period / math.tau / math.sqrt(3), thickness / 2), period=period)


def _mandelbulb(power: float, iterations: float) -> Primitive:
    """Its field is an estimate with no proven bound. With this slope, about one ray in 100,000 jumps a spike."""
    radius = {2: 2.05, 3: 1.5, 4: 1.35}.get(int(power), 1.25)  # an orbit that starts beyond 2^(1/(power − 1)) escapes
    escape = max(64 / ((power - 1) * (power - 1)), 4.0)  # a low power needs a far one, or the field has seams
    return Primitive("bulb", (power, iterations, escape), (0, 0, 0, radius), slope=3.0, shortfall=2.0)


def _grid(files: ShapeFiles, side: float) -> Primitive:
    grid = files.grid
    assert grid
    cells = max(grid.values.shape) - 1
    slope = max(grid.steepest * cells / side, 1.0)
    return Primitive("grid", (cells / side, *grid.values.shape), (side / 2, side / 2, side / 2, 0), slope)


def _mesh(files: ShapeFiles, side: float, fit: float) -> Primitive:
    assert files.mesh
    mesh = files.mesh.mesh
    side, centre = (side, ()) if fit else (mesh.size, tuple(mesh.centre.tolist()))
    hull = (mesh.sides * (side / 2 / mesh.size)).tolist()
    return Primitive("mesh", (), (*hull, 0), scale=side / 2, centre=centre, table=files.mesh.table)


def _fitted(segments: Numbers) -> tuple[Table, list[float], list[float], float]:
    """Their table, and the centre, half sides and scale of their box."""
    low, high = segments.min(axis=(0, 1)), segments.max(axis=(0, 1))
    centre, half = (low + high) / 2, (high - low) / 2
    scale = max(float(half.max()), 1e-12)
    return Table(np.nan_to_num((segments - centre) / scale)), centre.tolist(), half.tolist(), scale


def _extruded(files: ShapeFiles, height: float, rounding: float, *profile: float) -> Primitive:
    table, centre, half, scale = _fitted(np.stack(segments_of(loops_of(profile, files))[:2], axis=1))
    numbers = (0, 0, height / 2 / scale, rounding / scale)
    return Primitive("profile", numbers, (*half, height / 2, 0), scale=scale, centre=(*centre, 0), table=table)


def _revolved(files: ShapeFiles, *profile: float) -> Primitive:
    """A side on the axis is no surface, and whatever is left of the axis is never reached."""
    segments = np.stack(segments_of(loops_of(profile, files))[:2], axis=1)
    if (unreached := segments[..., 0].max(axis=1) <= 1e-9 * np.abs(segments[..., 0]).max()).all():
        return Primitive("sphere", (-1.0,), (0, 0, 0, 0))
    table, (x, y), (wide, high), scale = _fitted(segments[~unreached])
    hull = (x + wide, high, x + wide, 0)
    return Primitive("profile", (1, x / scale, 1e9, 0), hull, scale=scale, centre=(0, y, 0), table=table)


SOLIDS = {
    "sphere": Solid(
        lambda radius=_ONE: _sizes(radius=radius),
        lambda radius: Primitive("sphere", (radius,), (0, 0, 0, radius)),
    ),
    "box": Solid(
        lambda x, y, z, rounding=ZERO: _sizes(x=x, y=y, z=z, rounding=least(rounding, greatest(least(x, y, z) / 2, 0))),
        _box,
    ),
    "torus": Solid(
        lambda radius, tube: _sizes(radius=radius, tube=tube),
        lambda radius, tube: Primitive("lathe", (radius, 0, 0, tube), (radius, 0, radius, tube)),
    ),
    "cylinder": Solid(
        lambda radius, height, rounding=ZERO: _sizes(
            radius=radius, height=height, rounding=least(rounding, greatest(least(radius, height / 2), 0))
        ),
        _cylinder,
    ),
    "capsule": Solid(
        lambda radius, length: _sizes(radius=radius, length=length),
        lambda radius, length: Primitive("box", (0, length / 2, 0, radius), (0, length / 2, 0, radius)),
    ),
    "cone": Solid(
        lambda radius, height, top=ZERO: (size("radius", radius), positive("height", height), size("top", top)),
        _cone,
        _UPRIGHT,
    ),
    "plane": Solid(lambda height=ZERO: (height,), lambda height: Primitive("linear", (height,)), _UPRIGHT),
    "gyroid": Solid(
        lambda period, thickness: (positive("period", period), size("thickness", thickness)),
        _gyroid,
        frozenset(),
    ),
    "menger": Solid(
        lambda size=_TWO, levels=_THREE: (positive("size", size), whole("levels", levels, 0, 6)),
        lambda side, levels: Primitive("menger", (levels,), (side / 2, side / 2, side / 2, 0), scale=side),
    ),
    "mandelbulb": Solid(
        lambda power=_EIGHT, iterations=_FIVE: (whole("power", power, 2, 12), whole("iterations", iterations, 1, 12)),
        _mandelbulb,
        frozenset(),
        3e-4,
    ),
    "grid": Solid(lambda size=_TWO: (positive("size", size),), _grid, frozenset(), 1e-5, True),
    "mesh": Solid(lambda size=_TWO, fit=_ONE: (positive("size", size), fit), _mesh, frozenset(), 2e-3, True),
    "extrude": Solid(None, _extruded, frozenset(), 3e-4, True),  # these two are methods, in profiles.py
    "revolve": Solid(None, _revolved, frozenset(), 3e-4, True),
}
