"""Signed distances to solids at the origin.

Each function in `DISTANCES` or `FRACTALS` is an instruction of a shape's tape. Its `Float` and vector
arguments are the numbers that its solid gives in scenes/raymarch/language/solids.py.
"""

import taichi as ti
from taichi.math import cmul

from simloupe.kernels.annotations import Float, Static, Value, Vec2, Vec3
from simloupe.kernels.elementary import whole_power
from simloupe.kernels.formulas import in_lanes
from simloupe.kernels.geometry.simplices import signed_distance
from simloupe.kernels.lanes import gathered
from simloupe.kernels.raymarch.packets import greatest, least, length, saturated
from simloupe.kernels.tiers import is_exact

TABLE_STEP = 64  # a table's place is counted in these
_BULB_SKIN = 0.002
# An orbit that passes near the origin hardly stretches, which puts spikes in the estimate that rays would jump from.
_BULB_LEAST_STRETCH = 3.0
_Polar = ti.types.vector(5, ti.f32)  # a point's tilt and its turn, each a complex number, and its radius


@ti.func
def _beyond(gaps: Value) -> Value:
    """The distance to a box or a rectangle, given those to each pair of its sides."""
    widest = gaps[0]
    for axis in ti.static(range(1, gaps.n)):
        widest = greatest(widest, gaps[axis])
    return length(greatest(gaps, 0.0)) + least(widest, 0.0)


@ti.func
def box(point: Value, half: Vec3, rounding: Float) -> Value:
    """Its half sides leave out the rounding. A capsule is one too."""
    return _beyond(abs(point) - half) - rounding


@ti.func
def lathe(point: Value, ring: Float, half: Vec2, rounding: Float) -> Value:
    """A rounded rectangle turned about y: a cylinder or a torus."""
    return _beyond(abs(Vec2(length(point.xz) - ring, point.y)) - half) - rounding


@ti.func
def cone(point: Value, base: Float, top: Float, half: Float, per_square_side: Float) -> Value:
    radius, y = length(point.xz), point.y
    to_cap = Vec2(greatest(radius - ti.select(y < 0, base, top), 0.0), abs(y) - half)
    side, from_rim = Vec2(top - base, half + half), Vec2(radius - base, y + half)
    to_side = from_rim - saturated(from_rim.dot(side) * per_square_side) * side
    distance = ti.sqrt(least(to_cap.norm_sqr(), to_side.norm_sqr()))
    return ti.select(greatest(to_side.x, to_cap.y) < 0, -distance, distance)


@ti.func
def gyroid(point: Value, frequency: Float, per_steepest: Float, half_thickness: Float) -> Value:
    phase = point * frequency
    return abs(ti.sin(phase).dot(ti.cos(phase).yzx)) * per_steepest - half_thickness


@ti.func
def menger(packet: Static, point: Static, out: Static, gain: Float, levels: Float) -> None:
    """The sponge has sides of 1. At each level there are `holes` in a unit, and `sixth` is half a hole's side."""
    for lane in range(packet.lanes):
        out[lane] = box(point[:, lane], Vec3(0.5), 0.0) * gain
    holes, sixth = 1.0, gain * (1 / 6)
    for _ in range(int(levels)):
        for lane in range(packet.lanes):
            phase = point[:, lane] * holes
            x, y, z = abs(phase - ti.floor(phase + 0.5))
            middle = greatest(least(x, y), least(greatest(x, y), z))
            out[lane] = greatest(out[lane], (1 - middle * 6) * sixth)
        holes, sixth = holes * 3, sixth * (1 / 3)


@ti.func
def _polar_product(a: Value, b: Value) -> Value:
    return _Polar(cmul(a[:2], b[:2]), cmul(a[2:4], b[2:4]), a[4] * b[4])


@ti.func
def _polar(point: Value, radius: Value) -> Value:
    """The first factor of a power, and the product so far."""
    level = length(point.xz)
    tilt, turn = Vec2(point.y, level), point.zx * (1 / greatest(level, 1e-12))
    return _Polar(tilt, turn, radius), _Polar(tilt, turn, 1.0)


@ti.func
def _raised(point: Value, radius: Value, power: Static) -> Value:
    factor, product = _polar(point, radius)
    if ti.static(is_exact()):  # in the order of `_raise_all`
        for bit in ti.static(range((power - 1).bit_length())):
            if ti.static(power - 1 >> bit & 1):
                product = _polar_product(product, factor)
            factor = _polar_product(factor, factor)
    else:
        for bit in ti.static(range(power.bit_length() - 2, -1, -1)):
            product = _polar_product(product, product)
            if ti.static(power >> bit & 1):
                product = _polar_product(product, factor)
        product = _Polar(product[:4], whole_power(radius, power - 1))
    return product


@ti.func
def _raise_all(packet: Static, orbit: Static, radius: Static, power: Value, product: Static) -> None:
    """The same, for a power that is not known as the kernel compiles."""
    factor, bits = packet.array(5), int(power) - 1
    for lane in range(packet.lanes):
        factor[:, lane], product[:, lane] = _polar(orbit[:, lane], radius[lane])
    while True:
        if bits & 1:
            for lane in range(packet.lanes):
                product[:, lane] = _polar_product(product[:, lane], factor[:, lane])
        bits >>= 1
        if bits == 0:
            break
        for lane in range(packet.lanes):
            factor[:, lane] = _polar_product(factor[:, lane], factor[:, lane])


def bulb(packet: Static, seed: Static, out: Static, gain: Float, power: Float, rounds: Float, escape: Float) -> None:
    """A point's two angles are multiplied by raising complex numbers to the power, which needs no trigonometry."""
    _bulb(packet, seed, out, int(power) if isinstance(power, float) else 0, gain, power, rounds, escape)


@ti.func
def _bulb(
    packet: Static, seed: Static, out: Static, known: Static, gain: Float, power: Float, rounds: Float, escape: Float
) -> None:
    orbit, radius, stretch, inside = packet.array(3), packet.array(), packet.array(), packet.array(kind=ti.i32)
    product = packet.array(5)
    for lane in range(packet.lanes):
        orbit[:, lane], radius[lane], stretch[lane] = seed[:, lane], length(seed[:, lane]), 1.0
        out[lane], inside[lane] = radius[lane], ti.select(radius[lane] < escape, 1, 0)
    for _ in range(int(rounds)):
        if not packet.any(inside):
            break
        if ti.static(not known):
            _raise_all(packet, orbit, radius, power, product)
        for lane in range(packet.lanes):
            polar = _raised(orbit[:, lane], radius[lane], known) if ti.static(known) else product[:, lane]
            up, level, ahead, aside, growth = polar
            raised = ti.select(inside[lane], Vec3(level * aside, up, level * ahead) + seed[:, lane], orbit[:, lane])
            stretched = greatest(growth * power, _BULB_LEAST_STRETCH) * stretch[lane] + 1
            stretch[lane] = ti.select(inside[lane], stretched, stretch[lane])
            orbit[:, lane], radius[lane] = raised, length(raised)
            inside[lane] = ti.select(radius[lane] < escape, 1, 0)
    for lane in range(packet.lanes):  # the usual estimate, which far away would exceed the distance to the origin
        last = greatest(radius[lane], 1e-6)
        estimate = in_lanes("log", last) * last * 0.5 / stretch[lane]
        out[lane] = (least(estimate, out[lane]) - _BULB_SKIN) * gain


@ti.func
def grid(tables: Static, point: Value, per_cell: Float, sizes: Vec3) -> Value:
    """A grid of distances about the origin, trilinear, and cut off at its own box."""
    middle, cells = (sizes - 1) * 0.5, point * per_cell
    place = ti.min(ti.max(cells + middle, 0.0), sizes - 1)  # these also keep a NaN within the array
    below = least(ti.floor(place), sizes - 2)
    share, row, slab = place - below, int(sizes.z), int(sizes.y) * int(sizes.z)
    edges = int(below.x) * slab + int(below.y) * row + int(below.z) + ti.Vector([0, slab, row, slab + row])
    low = gathered(tables, edges)
    face = low + (gathered(tables, edges + 1) - low) * share.z
    line = face.xy + (face.zw - face.xy) * share.y
    return greatest(line.x + (line.y - line.x) * share.x, _beyond(abs(cells) - middle) / per_cell)


@ti.func
def mesh(tables: Static, point: Value, table: Float) -> Value:
    return signed_distance(tables, int(table) * TABLE_STEP, point)


@ti.func
def profile(
    tables: Static, point: Value, table: Float, revolved: Float, ring: Float, half: Float, rounding: Float
) -> Value:
    """Extruded along z, or revolved about y with its centre on a ring."""
    flat = Vec2(ti.select(revolved != 0, length(point.xz) - ring, point.x), point.y)
    return (
        _beyond(Vec2(signed_distance(tables, int(table) * TABLE_STEP, flat), abs(point.z) - half) + rounding) - rounding
    )


DISTANCES = {distance.__name__: distance for distance in (box, lathe, cone, gyroid, grid, mesh, profile)}
# These take a whole packet: their loops must stand outside the one over lanes, for the CPU to vectorise that.
FRACTALS = {distances.__name__: distances for distances in (menger, bulb)}
