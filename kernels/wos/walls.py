"""What walls add to a walk and take from it: a Neumann flux, and Robin's reflectance.

Reflectance follows Miller, Sawhney, Crane and Gkioulekas (2024). A ray that meets a wall keeps 1 − robin·G/P of its
weight, where G and P are the ball's Green's function and Poisson kernel. From a wall itself P is zero along it, so a
walk leaves a Robin wall by a short hop along the normal.
"""

import taichi as ti

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.lanes import is_finite


@ti.func
def widest_star(distance: Value, height: Value, robin: Value) -> Value:
    """A radius that keeps robin·G/P within 1 on a flat wall so far away, from that height over its plane."""
    length = height / robin
    worst = max(distance, ti.sqrt(length))
    return worst + length / worst


@ti.func
def near_a_flux(equation: Static, ball: Static) -> Value:
    low, high = equation.coefficients.fluxed_low[: ball.centre.n], equation.coefficients.fluxed_high[: ball.centre.n]
    return ti.max(low - ball.centre, ball.centre - high, 0.0).norm() <= ball.radius


@ti.func
def flux(geometry: Static, equation: Static, ball: Static, words: Value) -> Value:
    """Twice ∫ G·neumann over the plain Neumann walls in sight, from those that a random chord crosses."""
    middle, direction, offset = ball.chord(words)
    half = ti.sqrt((ball.radius - offset) * (ball.radius + offset))
    total, chord = 0.0, geometry.Ray(middle, direction, -half, True)
    while True:
        reached, at = geometry.first_wall(chord, half)
        if at < 0:
            break
        wall = geometry.primitive(at)
        _, spot = chord.crossing(wall)
        given = equation.neumann(wall, spot)
        point, normal = wall.just_inside(spot)
        sight = point - ball.centre
        if (sight.dot(normal) < 2 * geometry.lift) & ((given != 0) | (not is_finite(given))) & (wall.robin == 0):
            way = max(sight.norm(), 1e-12)
            if geometry.first_wall(geometry.Ray(ball.centre, sight / way, 0.0, False), way)[1] < 0:
                share = ti.sqrt(offset * offset + reached * reached) / ball.radius
                total += ball.green(share, equation.terms.screened)[0] * given
        chord.after = reached
    return total * ball.chord_weight(offset)


@ti.func
def exposure(ball: Static, reached: Value, cosine: Value, robin: Value, screened: Static) -> Value:
    """G/P where a ray meets a wall, as a share of the weight that arrives. Only rounding can take it past 1/robin."""
    share = max(reached, 0.0) / ball.radius
    green, _, arriving = ball.green(share, screened)
    return min(max(ball.radius * green * ball.shrinkage(share), 0.0) / max(cosine * arriving, 1e-12), 1 / robin)
