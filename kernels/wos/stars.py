"""Walk on stars (Sawhney, Miller, Gkioulekas and Crane, 2023), which is walk on spheres where nothing is Neumann.

This is the estimator alone. It asks a geometry, such as `Segments`, about the boundary, and an `Equation` for values.
A long walk is chaotic: no host could follow one that was rounded differently. So these kernels are always exact, and a
run's tier decides only how the user's formulas are evaluated.
"""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Word, Word2
from simloupe.kernels.geometry.bvh import Tree
from simloupe.kernels.lanes import is_finite, load, store
from simloupe.kernels.launch import unsimplified
from simloupe.kernels.philox import philox, uniform
from simloupe.kernels.wos.equation import Coefficients, Equation

TOTALS = ("sum", "squares", "steps", "capped", "escaped")  # planes of float64
_LIGHTEST = 0.25  # a walk that absorption leaves with less weight plays Russian roulette


@ti.dataclass
class Stopping:
    shell: Float  # a walk ends this close to a Dirichlet boundary
    widest: Float  # ball
    cap: Int


@ti.dataclass
class Batch:
    """Walks `done` to `done + more` from starts `first` to `end`. Planes are `stride` long."""

    first: Int
    end: Int
    done: Int
    more: Int
    stride: Int
    stream: Word
    key: Word2

    @ti.func
    def random(self, walk: Static, draw: Value) -> Value:
        """Four words, which do not depend on how walks are batched."""
        return philox((2 * walk.steps + draw, walk.number, walk.name, self.stream), self.key)


@ti.func
def _flux(geometry: Static, equation: Static, ball: Static, words: Value) -> Value:
    """Twice ∫ G·neumann over the walls in sight, from those that a random chord crosses."""
    middle, direction, offset = ball.chord(words)
    half = ti.sqrt((ball.radius - offset) * (ball.radius + offset))
    total, chord = 0.0, geometry.Ray(middle, direction, -half, True)
    while True:
        reached, at = geometry.first_wall(chord, half)
        if at < 0:
            break
        wall = geometry.primitive(at)
        _, spot = chord.crossing(wall)
        flux = equation.neumann(wall, spot)
        point, normal = wall.just_inside(spot)
        sight = point - ball.centre
        if (sight.dot(normal) < 2 * geometry.lift) & ((flux != 0) | (not is_finite(flux))):
            way = max(sight.norm(), 1e-12)
            if geometry.first_wall(geometry.Ray(ball.centre, sight / way, 0.0, False), way)[1] < 0:
                share = ti.sqrt(offset * offset + reached * reached) / ball.radius
                total += ball.green(share, equation.terms.screened)[0] * flux
        chord.after = reached
    return total * ball.radius


@ti.func
def _step(geometry: Static, equation: Static, batch: Static, walk: Static, radius: Value, shell: Value) -> None:
    """Adds the source and the flux in a star round the walk, and moves it to the star's edge."""
    terms = ti.static(equation.terms)
    unit, words = equation.coefficients.unit, batch.random(walk, 0)
    if ti.static(terms.mixed):
        radius = min(max(geometry.silhouette(walk.point, radius), shell), radius)
    ball = geometry.Ball(walk.point, radius, equation.coefficients.screening)
    ray = geometry.Ray(walk.point, ball.direction(words[0]), -geometry.lift / 2, False)
    reached, wall = radius, -1
    if ti.static(terms.mixed):
        if ray.direction.dot(walk.normal) < 0:
            ray.direction = -ray.direction
        reached, wall = geometry.first_wall(ray, radius + geometry.lift)
    if ti.static(len(terms.source)):
        share = ball.source_share(words)
        if (wall < 0) | (share * radius < reached):
            weight = ball.exit_time() * unit * unit * walk.weight
            if ti.static(terms.screened):
                green, unscreened, _ = ball.green(share, True)
                weight *= green / unscreened
            walk.value += weight * equation.source(walk.point + share * radius * ray.direction)
    if ti.static(len(terms.neumann)):
        sides = ti.select(walk.normal.any(), 1.0, 0.5)  # on a wall, half the ball counts twice
        walk.value += sides * unit * walk.weight * _flux(geometry, equation, ball, batch.random(walk, 1))
    if ti.static(terms.screened):
        if wall < 0:
            walk.weight /= ball.attenuation()
        elif ti.static(terms.mixed):
            walk.weight *= ball.green(reached / radius, True)[2]
        if walk.weight < _LIGHTEST:
            walk.weight = ti.select(uniform(words[3]) * _LIGHTEST < walk.weight, _LIGHTEST, 0.0)
    if wall < 0:
        walk.point, walk.normal = walk.point + radius * ray.direction, 0 * walk.normal
    elif ti.static(terms.mixed):
        primitive = geometry.primitive(wall)
        walk.point, walk.normal = primitive.just_inside(ray.crossing(primitive)[1])
    walk.steps += 1


@ti.func
def _walk_from(point: Value, name: Value, number: Value) -> Value:
    """`normal` is that of the wall that it stands on, or zeros."""
    return ti.Struct(name=name, number=number, point=point, normal=ti.zero(point), value=0.0, weight=1.0, steps=0)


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
    shape: Static,
    starts: Array,
    names: Array,
    earlier: Array,
    totals: Array,
    batch: Batch,
) -> None:
    """Sets `totals` to `earlier` plus the batch's walks. `kind` is the geometry's class."""
    geometry, equation = ti.static(kind(nodes, primitives, dirichlet, neumann), Equation(terms, numbers, coefficients))
    ti.loop_config(block_dim=shape.block)
    for start in range(batch.first, batch.end):
        sums = ti.select(batch.done > 0, load(earlier, start, ti.static(len(TOTALS)), batch.stride), 0)
        walk = _walk_from(load(starts, start, kind.dimensions, batch.stride), names[start], batch.done)
        guess, first_guess = 0, 0
        while walk.number < batch.done + batch.more:  # one loop over all the steps, so that no thread waits for another
            distance, guess = geometry.closest(dirichlet, walk.point, guess)
            first_guess = ti.select(walk.steps == 0, guess, first_guess)
            arrived, escaped = (distance <= limits.shell) | (walk.weight == 0), abs(walk.point).max() > 1.001
            if arrived | escaped | (walk.steps >= limits.cap):
                if (walk.weight != 0) & (guess >= 0):
                    nearest = geometry.primitive(guess)
                    walk.value += walk.weight * equation.dirichlet(nearest, nearest.nearest(walk.point))
                wide, capped = ti.f64(walk.value), ti.select(arrived | escaped, 0, 1)  # its square is exact
                sums += ti.Vector([wide, wide * wide, walk.steps, capped, ti.select(escaped, 1, 0)], ti.f64)
                walk = _walk_from(load(starts, start, kind.dimensions, batch.stride), walk.name, walk.number + 1)
                guess = first_guess
            else:
                _step(geometry, equation, batch, walk, min(distance, limits.widest), limits.shell)
        store(totals, start, sums, batch.stride)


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
