"""Walk on stars (Sawhney, Miller, Gkioulekas and Crane, 2023), which is walk on spheres where nothing is Neumann.

This is the estimator alone, for any dimension. It asks a geometry, such as `Segments`, about the boundary and for its
kind of ball, and an `Equation` for values.

A long walk is chaotic: no host could follow one that was rounded differently. So these kernels are always exact, and a
run's tier decides only how the user's formulas are evaluated.
"""

from collections.abc import Mapping
from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Word, Word2
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.counting import read, summed, tallying
from simloupe.kernels.geometry.bvh import Tree
from simloupe.kernels.lanes import load, store
from simloupe.kernels.launch import costing, unsimplified
from simloupe.kernels.philox import philox, uniform
from simloupe.kernels.wos import sources, walls
from simloupe.kernels.wos.disk import FLOPS_IN_A_STEP
from simloupe.kernels.wos.equation import Coefficients, Equation
from simloupe.kernels.wos.interfaces import InterfaceSearch, Layers
from simloupe.kernels.wos.lattice import Cache, Lattice
from simloupe.kernels.wos.segments import Segments

TOTALS = ("sum", "squares", "steps", "capped", "escaped")  # planes of float64
_LIGHTEST = 0.25  # a walk that absorption or a wall leaves with less weight plays Russian roulette
_STEP, _CHORD, _SPOTS, _READING = 0, 1, 1 << 28, (1 << 28) + 1  # a step's draws


@ti.dataclass
class Stopping:
    shell: Float  # a walk ends this close to a Dirichlet boundary
    widest: Float  # ball
    cap: Int
    hop: Float  # off a Robin wall
    horizon: Float  # outside an outline: the radius of a ball that holds it, and the source


@ti.dataclass
class WalkBatch:
    """Walks `done` to `done + more` from starts `first` to `end`. Planes are `stride` long.

    After every `turn` starts the numbers rise by one, so that copies of some starts can take their walks side by side.
    """

    first: Int
    end: Int
    done: Int
    more: Int
    stride: Int
    turn: Int
    adding: Int  # to earlier totals
    stream: Word
    key: Word2

    @ti.func
    def random(self, walk: Static, draw: Value) -> Value:
        """Four words, which do not depend on how walks are batched."""
        return philox((2 * walk.steps + draw, walk.number, walk.name, self.stream), self.key)


@ti.func
def _roulette(walk: Static, word: Value) -> None:
    if walk.weight < _LIGHTEST:
        walk.weight = ti.select(uniform(word) * _LIGHTEST < walk.weight, _LIGHTEST, 0.0)


@ti.func
def _add_sources(
    geometry: Static, equation: Static, batch: Static, walk: Static, ball: Static, way: Value, share: Value, seen: Value
) -> None:
    weight = walk.weight
    if ti.static(equation.terms.layered):
        weight /= walk.conductivity
    if seen:
        walk.value += sources.along_the_ray(equation, ball, way, share, weight)
    if ti.static(equation.terms.spotted):
        unit, sides = equation.coefficients.unit, ti.select(walk.normal.any(), 2.0, 1.0)
        found = sources.from_spots(geometry, equation, ball, walk.normal, batch.random(walk, _SPOTS))
        walk.value += sides * unit * unit * weight * found


@ti.func
def _land(equation: Static, walk: Static, ball: Static, ray: Static, reached: Value, wall: Static) -> None:
    spot = ray.crossing(wall)[1]
    walk.point, walk.normal = wall.just_inside(spot)
    if ti.static(len(equation.terms.robin)):
        walk.hopping = wall.robin > 0
        if walk.hopping:
            unit = equation.coefficients.unit
            walk.robin, walk.flux = equation.robin(wall, spot) * unit, equation.neumann(wall, spot) * unit
            length = walls.exposure(ball, reached, -ray.direction.dot(walk.normal), wall.robin, equation.terms.screened)
            walk.value += walk.weight * length * walk.flux
            walk.weight *= 1 - walk.robin * length


@ti.func
def _step(geometry: Static, equation: Static, batch: Static, limits: Static, walk: Static, radius: Value) -> None:
    """Adds the source and the flux in a star round the walk, and moves it to the star's edge."""
    terms = ti.static(equation.terms)
    unit, words, hopping = equation.coefficients.unit, batch.random(walk, _STEP), False
    if ti.static(terms.mixed):
        radius = min(max(geometry.silhouette(walk.point, radius), limits.shell), radius)
    if ti.static(len(terms.robin)):
        hopping, walk.hopping = walk.hopping, False
        if hopping:
            radius = min(radius, 2 * limits.hop)
        else:
            radius = geometry.robin_radius(walk.point, radius, equation.coefficients.robin)
    ball = geometry.Ball(walk.point, radius, equation.coefficients.screening)
    ray = geometry.Ray(walk.point, ti.select(hopping, walk.normal, ball.direction(words)), -geometry.lift / 2, False)
    reached, wall = radius, -1
    if ti.static(terms.mixed):
        if ray.direction.dot(walk.normal) < 0:
            ray.direction = -ray.direction
        reached, wall = geometry.first_wall(ray, radius + geometry.lift)
    if hopping:  # by a difference quotient for the normal derivative
        length = max(reached, 0.0) / 2
        walk.weight /= 1 + walk.robin * length
        walk.value += walk.weight * length * walk.flux
        walk.point, walk.normal = walk.point + length * walk.normal, 0 * walk.normal
    else:
        if ti.static(len(terms.source)):
            share = ball.source_share(words)
            seen = (wall < 0) | (share * radius < reached)
            _add_sources(geometry, equation, batch, walk, ball, ray.direction, share, seen)
        if ti.static(len(terms.neumann)):
            if walls.near_a_flux(equation, ball):
                sides = ti.select(walk.normal.any(), 1.0, 0.5)  # on a wall, half the ball counts twice
                found = walls.flux(geometry, equation, ball, batch.random(walk, _CHORD))
                walk.value += sides * unit * walk.weight * found
        if wall < 0:
            if ti.static(terms.screened):
                walk.weight /= ball.attenuation()
            walk.point, walk.normal = walk.point + radius * ray.direction, 0 * walk.normal
        elif ti.static(terms.mixed):
            if ti.static(terms.screened):
                walk.weight *= ball.green(reached / radius, True)[2]
            _land(equation, walk, ball, ray, reached, geometry.primitive(wall))
    if ti.static(terms.screened or len(terms.robin) > 0):
        _roulette(walk, words[3])


@ti.func
def _step_from_afar(geometry: Static, equation: Static, batch: Static, limits: Static, walk: Static) -> None:
    """Straight back to the horizon, unless absorption weighs on the way there.

    It lands where a walk from its image inside the horizon would. By Malmheden's theorem that is at an end of a random
    chord through the image, with odds that are linear along the chord.
    """
    words, distance, horizon = batch.random(walk, _STEP), walk.point.norm(), limits.horizon
    if ti.static(equation.terms.screened):
        ball = geometry.Ball(walk.point, min(distance - horizon, limits.widest), equation.coefficients.screening)
        walk.point, walk.weight = walk.point + ball.radius * ball.direction(words), walk.weight / ball.attenuation()
    else:
        ball, ratio = geometry.Ball(0 * walk.point, horizon, 0.0), horizon / distance
        image, direction = walk.point * (ratio * ratio), ball.direction(words)
        middle = -image.dot(direction)
        half = ti.sqrt(middle * middle + (horizon * horizon - image.norm_sqr()))
        ahead = uniform(batch.random(walk, _CHORD)[0]) * (2 * half) < half - middle
        walk.point = image + (middle + ti.select(ahead, half, -half)) * direction
        walk.weight *= ball.return_odds(distance)
    _roulette(walk, words[3])


@ti.func
def _read(geometry: Static, equation: Static, batch: Static, cache: Static, walk: Static, reach: Value) -> None:
    """Ends a walk with the cache's mean over a disk, and the source in one of the circles that make that disk up."""
    ball = geometry.Ball(walk.point, reach, equation.coefficients.screening)
    mean, sourced = cache.mean(ball, walk.number)
    walk.value += walk.weight * mean
    if ti.static(len(equation.terms.source)):
        words = batch.random(walk, _STEP)
        ball.radius *= cache.share(batch.random(walk, _READING))
        walk.weight *= sourced * ball.attenuation()
        _add_sources(geometry, equation, batch, walk, ball, ball.direction(words), ball.source_share(words), True)
    walk.weight = 0


@ti.func
def _onto(geometry: Static, interfaces: Static, walk: Static, at: Value, radius: Value, shell: Value) -> Value:
    """Moves a walk onto an interface, and gives the radius of its step. At a corner it steps from where it is."""
    segment = interfaces.segments.primitive(at)
    foot = segment.just_inside(segment.nearest(walk.point))[0]
    clear = interfaces.widest(segment, foot, radius)
    clear = min(
        clear, geometry.closest(geometry.neumann, foot, min(geometry.neumann.count, 1) * geometry.neumann.first)[0]
    )
    walk.point, walk.conductivity = ti.select(clear > 2 * shell, foot, walk.point), interfaces.side(segment, False)
    return min(max(clear, 2 * shell), radius)


@ti.func
def _walk_from(
    kind: Static, terms: Static, starts: Static, at: Value, stride: Value, name: Value, number: Value
) -> Value:
    """`normal` is that of the wall that it stands on, or zeros. `robin` and `flux` are that wall's, if it is to hop."""
    point, conductivity = load(starts, at, kind.dimensions, stride), 1.0
    if ti.static(terms.layered):
        conductivity = starts[kind.dimensions * stride + at]
    return ti.Struct(
        name=name,
        number=number,
        point=point,
        normal=ti.zero(point),
        value=0.0,
        weight=1.0,
        steps=0,
        hopping=False,
        robin=0.0,
        flux=0.0,
        conductivity=conductivity,
    )


def _tally(earlier: DeviceArray, totals: DeviceArray, batch: Mapping[str, Any]) -> tuple[float, float]:
    """Steps as in the disk. Nothing records the nodes that their queries visit."""

    def steps_in(array: DeviceArray) -> float:
        plane = TOTALS.index("steps") * batch["stride"]
        return summed(batch["first"], batch["end"], lambda starts: read(array, plane + starts))

    steps = steps_in(totals)
    if batch["adding"]:  # if the earlier totals are gone, these walks are taken to be like those
        steps -= steps * batch["done"] / (batch["done"] + batch["more"]) if earlier is totals else steps_in(earlier)
    return FLOPS_IN_A_STEP * steps, 8 * len(TOTALS) * (batch["end"] - batch["first"])


@tallying(_tally)
@unsimplified
@ti.kernel
def walks(
    kind: Static,
    nodes: Array,
    primitives: Array,
    dirichlet: Tree,
    neumann: Tree,
    terms: Static,
    numbers: Array,
    coefficients: Coefficients,
    limits: Stopping,
    layers: Layers,
    layer_nodes: Array,
    layer_segments: Array,
    layer_tree: Tree,
    lattice: Lattice,
    lattice_numbers: Array,
    estimates: Array,
    shape: Static,
    starts: Array,
    names: Array,
    earlier: Array,
    totals: Array,
    batch: WalkBatch,
) -> None:
    """Sets `totals` to `earlier` plus the batch's walks. `kind` is the geometry's class."""
    geometry, equation = ti.static(kind(nodes, primitives, dirichlet, neumann), Equation(terms, numbers, coefficients))
    cache = ti.static(Cache(lattice, lattice_numbers, estimates))
    interfaces = ti.static(
        InterfaceSearch(Segments(layer_nodes, layer_segments, layer_tree, layer_tree), layers, numbers)
    )
    ti.loop_config(block_dim=shape.block)
    for start in range(batch.first, batch.end):
        sums = ti.select(batch.adding, load(earlier, start, ti.static(len(TOTALS)), batch.stride), 0)
        done, guess, first_guess, interface = batch.done + start // batch.turn, 0, 0, 0
        walk = _walk_from(kind, terms, starts, start, batch.stride, names[start], done)
        while walk.number < done + batch.more:  # one loop over all the steps, so that no thread waits for another
            distance = 0.0
            if walk.weight != 0:
                distance, guess = geometry.closest(dirichlet, walk.point, guess)
            first_guess = ti.select(walk.steps == 0, guess, first_guess)
            arrived, escaped = distance <= limits.shell, False
            if ti.static(not terms.exterior):
                escaped = abs(walk.point).max() > 1.001
            if arrived | escaped | (walk.steps >= limits.cap):
                if (walk.weight != 0) & (guess >= 0):
                    nearest = geometry.primitive(guess)
                    walk.value += walk.weight * equation.dirichlet(nearest, nearest.nearest(walk.point))
                wide, capped = ti.f64(walk.value), ti.select(arrived | escaped, 0, 1)  # its square is exact
                sums += ti.Vector([wide, wide * wide, walk.steps, capped, ti.select(escaped, 1, 0)], ti.f64)
                walk = _walk_from(kind, terms, starts, start, batch.stride, walk.name, walk.number + 1)
                guess = first_guess
            else:
                radius, stepping, crossing = min(distance, limits.widest), True, False
                if ti.static(terms.layered):
                    gap, interface = interfaces.closest(walk.point, interface)
                    crossing = (gap <= limits.shell) & (not walk.hopping)
                    if crossing:
                        radius = _onto(geometry, interfaces, walk, interface, radius, limits.shell)
                    else:
                        radius = min(radius, max(gap, limits.shell))
                if ti.static(terms.exterior):
                    if walk.point.norm() > 1.25 * limits.horizon:
                        _step_from_afar(geometry, equation, batch, limits, walk)
                        stepping = False
                if ti.static(terms.cached):
                    reach = cache.reach(geometry, walk, ti.select(stepping & (not crossing), radius, 0.0))
                    if reach > 0:
                        _read(geometry, equation, batch, cache, walk, reach)
                        stepping = False
                    radius = min(radius, max(lattice.stride, (abs(walk.point) - lattice.half).max()))
                point, normal = walk.point, walk.normal
                if stepping:
                    _step(geometry, equation, batch, limits, walk, radius)
                if ti.static(terms.layered):
                    if crossing:
                        greater = walk.conductivity
                        walk.conductivity = interfaces.conductivity_at(walk.point, interface, point)
                        if uniform(batch.random(walk, _READING)[0]) * greater >= walk.conductivity:
                            walk.point, walk.normal, walk.hopping = point, normal, False
                walk.steps += 1
        store(totals, start, sums, batch.stride)


@costing(lambda count: (0, 16 * count))
@ti.kernel
def clearances(
    kind: Static, nodes: Array, primitives: Array, dirichlet: Tree, neumann: Tree, points: Array, out: Array, count: Int
) -> None:
    """A plane of each point's distance from the Dirichlet boundary, and one of its distance from the walls."""
    geometry = ti.static(kind(nodes, primitives, dirichlet, neumann))
    ti.loop_config(block_dim=64)
    for at in range(count):
        point = load(points, at, kind.dimensions, count)
        out[at] = geometry.closest(dirichlet, point, 0)[0]
        out[count + at] = geometry.closest(neumann, point, min(neumann.count, 1) * neumann.first)[0]
