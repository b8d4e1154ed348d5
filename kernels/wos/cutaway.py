"""A shaded part that is cut open at a slice, with the field on the cut. What was cut away is drawn as glass.

A pipe or a cavity with a condition of its own is left standing in the glass.
Rays are cast only when the view changes. They leave a layer: a colour for each pixel, and how much of the field to add.
"""

import math

import taichi as ti
from taichi.math import clamp, mix, vec4

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value, Vec2, Vec3
from simloupe.kernels.colour import BACKDROP, bytes_of, packed
from simloupe.kernels.geometry.bvh import NOWHERE, Tree, least
from simloupe.kernels.lanes import load, quotient
from simloupe.kernels.launch import costing, unsimplified
from simloupe.kernels.wos.painting import Framing, Style, coloured
from simloupe.kernels.wos.triangles import Ray, Triangles

_FINISH = 11  # numbers for a triangle: the normals at its corners, its face, and whether that is a pipe or a cavity
NOTHING, SLICE = -1, -2  # what a ray ends on, if not a triangle
_PANES, _EDGE_SAMPLES, _TAPS = 6, 8, 8
_GLASS = (0.62, 0.78, 0.95)
_BESIDE = (Vec2(0, 0), Vec2(1, 0), Vec2(0, 1))


@ti.dataclass
class Cutaway:
    """The ray through place (x, y) of the canvas runs along corner + x·across + y·down."""

    canvas: Int2
    eye: Vec3
    corner: Vec3
    across: Vec3
    down: Vec3
    away: Vec3  # the slice's unit normal, on the side that is kept
    offset: Float  # of the slice along it
    columns: Vec3  # a point's place in the frame, from its middle
    rows: Vec3
    frame: Vec2
    exterior: Int

    @ti.func
    def direction(self, pixel: Value) -> Value:
        place = pixel / self.canvas
        return (self.corner + place.x * self.across + place.y * self.down).normalized()

    @ti.func
    def to_slice(self, direction: Value) -> Value:
        """How far along a ray, and where in the frame."""
        rate = direction.dot(self.away)
        reach = ti.select(rate > 1e-6, (self.offset - self.eye.dot(self.away)) / rate, NOWHERE)
        point = self.eye + reach * direction
        return reach, Vec2(point.dot(self.columns), point.dot(self.rows)) + self.frame / 2


@ti.func
def _first_hit(geometry: Static, ray: Static) -> Value:
    reached, found = NOWHERE / 2, NOTHING
    for walls in range(2):
        tree = geometry.dirichlet
        if walls:
            tree = geometry.neumann
        reached, found = least(geometry, tree, ray, reached, found)
    return reached, found


@ti.func
def _lit(cut: Static, tint: Value, normal: Value, direction: Value) -> Value:
    """By a lamp over the viewer's left shoulder, a sky and a rim."""
    right, up = cut.across.normalized(), -cut.down.normalized()
    lamp, normal = (0.75 * up - 0.5 * right - 0.6 * direction).normalized(), normal * -ti.math.sign(normal @ direction)
    glint, rim = max(normal.dot((lamp - direction).normalized()), 0.0), (1 + normal.dot(direction)) ** 3
    light = 0.2 + 0.12 * normal.dot(up) + 0.8 * max(normal.dot(lamp), 0.0)
    return ti.sqrt(tint * tint * light + 0.3 * glint**64 + 0.04 * glint**8 + 0.1 * rim * Vec3(_GLASS))


@ti.func
def _seen(geometry: Static, finishes: Static, tints: Static, cut: Static, pixel: Value) -> Value:
    """`ending` is a triangle, the slice or nothing. `face` and `glass` differ where there is an edge to draw."""
    ray = Ray(cut.eye, cut.direction(pixel), 0.0, True)
    to_slice, place = cut.to_slice(ray.direction)
    framed = (place >= 0).all() & (place <= cut.frame).all()
    veil, clear, glass, depth, ending, face, colour = Vec3(0.0), 1.0, 0, NOWHERE, NOTHING, NOTHING, Vec3(0.0)
    for pane in range(_PANES + 1):
        ray.after = ti.select(pane == _PANES, max(ray.after, to_slice), ray.after)
        reached, at = _first_hit(geometry, ray)
        triangle, first = geometry.primitive(max(at, 0)), _FINISH * max(at, 0)
        leaving = triangle.normal.dot(ray.direction) < 0
        if (to_slice < reached) & ti.select(cut.exterior, framed, leaving & (at >= 0)):
            depth, ending, face = to_slice, SLICE, SLICE
        if (at < 0) | (ending == SLICE):
            break
        shares, held = ray.crossing(triangle)[1], at < geometry.dirichlet.count
        normals = [load(finishes, first + 3 * corner, 3) for corner in ti.static(range(3))]
        normal = (shares.x * normals[0] + shares.y * normals[1] + shares.z * normals[2]).normalized(1e-20)
        tint, own = load(tints, 3 * (2 * int(triangle.rule) + ti.select(held, 0, 1)), 3), triangle.rule > 0
        if cut.exterior | (reached > to_slice) | (own & (finishes[first + 10] > 0)):
            depth, ending, face = reached, at, 2 * int(finishes[first + 9]) + ti.select(held, 0, 1)
            colour = _lit(cut, tint, normal, ray.direction)
            break
        opacity = ti.select(own, 0.15, 0.012) + 0.22 * (1 - abs(normal.dot(ray.direction))) ** 4
        veil, clear = veil + clear * opacity * ti.select(own, tint, Vec3(_GLASS)), clear * (1 - opacity)
        glass, ray.after = (31 * glass + int(finishes[first + 9]) + 1) & 0xFFFFFF, reached + 1e-5
    if ending == NOTHING:
        glow = ti.exp(-5 * (pixel / cut.canvas - 0.5).norm_sqr())
        colour = bytes_of(ti.u32(BACKDROP)) / 255 + glow * Vec3(0.045, 0.06, 0.09)
    layer = vec4(veil + clear * colour, ti.select(ending == SLICE, clear, 0.0))
    return ti.Struct(layer=layer, depth=depth, ending=ending, face=face, glass=glass)


@ti.func
def _word(layer: Value) -> Value:
    return packed(layer) & 0xFFFFFF | ti.cast(clamp(layer.w, 0.0, 1.0) * 255 + 0.5, ti.u32) << 24


@ti.func
def _layer(word: Value) -> Value:
    return vec4(bytes_of(word), word >> 24) * (1 / 255)


@ti.func
def _near(cut: Static, pixel: Value) -> Value:
    x, y = clamp(int(pixel), 0, cut.canvas - 1)
    return y * cut.canvas.x + x


@ti.func
def _openness(cut: Static, depths: Static, pixel: Value, depth: Value) -> Value:
    """Less than 1 in a hollow. Opposite taps cancel on a flat face."""
    hidden, span = 0.0, 0.06 * depth * cut.down.norm() / (cut.corner + (cut.across + cut.down) / 2).norm()
    for tap in range(_TAPS):
        share, angle = (tap + 1) / _TAPS, tap * 2.399963
        way = Vec2(ti.cos(angle), ti.sin(angle)) * share * 0.06 * cut.canvas.y
        rises = (depth - Vec2(depths[_near(cut, pixel + way)], depths[_near(cut, pixel - way)])) / (share * span)
        hidden += clamp(rises.sum(), 0.0, 1.0) * clamp(2 - rises.max() * share / 3, 0.0, 1.0)
    return 1 - 0.5 * hidden / _TAPS


@costing(lambda cut: (0, 8 * math.prod(cut["canvas"])))
@unsimplified
@ti.kernel
def cast(
    nodes: Array,
    table: Array,
    dirichlet: Tree,
    neumann: Tree,
    finishes: Array,
    tints: Array,
    cut: Cutaway,
    layers: Array,
    depths: Array,
    keys: Array,
    finishing: Int,
) -> None:
    """First a ray for each pixel. Then, `finishing`, more of them along edges, which are inked; and hollows' shade."""
    geometry = ti.static(Triangles(nodes, table, dirichlet, neumann))
    count = cut.canvas.x * cut.canvas.y
    ti.loop_config(block_dim=64)
    for at in range(count):
        line = quotient(at, cut.canvas.x)
        pixel, samples = Vec2(at - line * cut.canvas.x, line) + 0.5, 1 - finishing
        if finishing:
            for side in range(4):
                other = _near(cut, pixel + ti.select(side & 2, Vec2(0, 1), Vec2(1, 0)) * (2 * (side & 1) - 1))
                if (load(keys, other, 2, count) != load(keys, at, 2, count)).any() | (depths[other] > depths[at] + 0.1):
                    samples = _EDGE_SAMPLES
        total, alike = vec4(0.0), Vec2(0.0)
        for sample in range(samples):
            within = (Vec2(sample, 3 * sample % _EDGE_SAMPLES) + 0.5) / _EDGE_SAMPLES - 0.5
            seen = _seen(geometry, finishes, tints, cut, pixel + 1.4 * finishing * within)
            if not finishing:
                depths[at], keys[at], keys[count + at], keys[2 * count + at] = (
                    seen.depth,
                    seen.face,
                    seen.glass,
                    seen.ending,
                )
            total += seen.layer / samples
            alike += Vec2(seen.face == keys[at], seen.glass == keys[count + at]) / samples
        layer = ti.select(samples > 0, total, _layer(layers[at]))
        if finishing:
            ink = 4 * alike * (1 - alike)
            if keys[at] >= 0:
                layer *= _openness(cut, depths, pixel, depths[at])
            layer = mix(layer * (1 - 0.4 * ink.x), vec4(_GLASS, 0.0), 0.4 * ink.y * (1 - ink.x))
        layers[at] = _word(layer)


@costing(lambda view: (0, 4 * math.prod(view["canvas"])))
@ti.kernel
def composed(
    values: Array,
    start_of: Array,
    layers: Array,
    canvas: Array,
    view: Framing,
    palette: Array,
    style: Style,
    cut: Cutaway,
) -> None:
    """The layer may be finer than the canvas."""
    ti.loop_config(block_dim=256)
    for at in range(view.canvas.x * view.canvas.y):
        line = quotient(at, view.canvas.x)
        pixel = (Vec2(at - line * view.canvas.x, line) + 0.5) * view.step
        layer = _layer(layers[_near(cut, pixel)])
        colour = layer.xyz
        if layer.w > 0:
            place, right, below = [cut.to_slice(cut.direction(pixel + view.step * by))[1] for by in ti.static(_BESIDE)]
            steps, place = ti.Matrix.rows([right - place, below - place]), clamp(place, 0.0, cut.frame)
            colour += layer.w * coloured(values, start_of, view, palette, style, place, steps)
        canvas[at] = packed(colour)
