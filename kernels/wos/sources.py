"""What the source adds to a walk in one star: ∫ G·source over all that its centre can see."""

import taichi as ti

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.lanes import load
from simloupe.kernels.philox import uniform


@ti.func
def _spot(equation: Static, ball: Static, number: Value) -> Value:
    """A small source's low corner and sides, and whether this ball is so large that it samples them directly."""
    first = equation.coefficients.first_spot + 2 * ball.centre.n * number
    low = load(equation.numbers, first, ball.centre.n)
    sides = load(equation.numbers, first + ball.centre.n, ball.centre.n)
    return low, sides, sides.max() < ball.radius


@ti.func
def along_the_ray(equation: Static, ball: Static, direction: Value, share: Value, weight: Value) -> Value:
    """From one point, which is as dense as the Green's function."""
    unit, point = equation.coefficients.unit, ball.centre + share * ball.radius * direction
    weight = ball.exit_time() * unit * unit * weight
    if ti.static(equation.terms.screened):
        green, unscreened, _ = ball.green(share, True)
        weight *= green / unscreened
    if ti.static(equation.terms.spotted):
        for number in range(equation.coefficients.spots):
            low, sides, direct = _spot(equation, ball, number)
            weight = ti.select(direct & (point >= low).all() & (point - low < sides).all(), 0.0, weight)
    return weight * equation.source(point)


@ti.func
def from_spots(geometry: Static, equation: Static, ball: Static, normal: Value, words: Value) -> Value:
    """From a point in each small source, which a ray would seldom find. `normal` is that of a wall underfoot."""
    total, place = 0.0, ti.Vector([uniform(words[axis]) for axis in ti.static(range(ball.centre.n))])
    for number in range(equation.coefficients.spots):
        low, sides, direct = _spot(equation, ball, number)
        point = low + place * sides
        sight = point - ball.centre
        way = max(sight.norm(), 1e-12)
        seen = direct & (way < ball.radius) & (sight.dot(normal) >= 0)
        if ti.static(equation.terms.mixed):
            if seen:
                seen = geometry.first_wall(geometry.Ray(ball.centre, sight / way, 0.0, False), way)[1] < 0
        if seen:
            weight = ball.green(way / ball.radius, equation.terms.screened)[0] / ball.girth()
            for axis in ti.static(range(sides.n)):
                weight *= sides[axis]
            total += weight * equation.source(point)
    return total
