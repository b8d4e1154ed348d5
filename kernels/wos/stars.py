"""Walk on stars (Sawhney, Miller, Gkioulekas and Crane, 2023), which is walk on spheres where nothing is Neumann.

A long walk is chaotic: no host could follow one that was rounded differently. So paths and weights are exact in both
tiers, and the tier decides only how the user's formulas are evaluated.
"""

from typing import Any, NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Word, func, traced
from simloupe.kernels.formulas import evaluate
from simloupe.kernels.launch import Kernel, unsimplified
from simloupe.kernels.philox import philox, uniform
from simloupe.kernels.threads import LaunchShape, shape_for
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.kernels.values import is_finite
from simloupe.kernels.wos.balls import bessel, direction, green_function
from simloupe.kernels.wos.queries import closest, column, crossing, first_hit, length, share_nearest, silhouette

TOTALS = ("sum", "squares", "steps", "capped", "escaped")  # planes of float64
_LIFT = 2.0**-21  # how far inside a wall a walk stands, so that rounding cannot put it outside
_MARGIN = 8 * _LIFT  # and how far from the wall's ends
_LIGHTEST = 0.25  # a walk that absorption leaves with less weight plays Russian roulette
_mul = EXACT.mul


class Program(NamedTuple):
    steps: tuple[tuple[Any, ...], ...]
    first: int  # of its numbers
    rules: tuple[int, ...] = ()  # whose segments it serves; each has its numbers after the last one's


class Plan(NamedTuple):
    """What a kernel is compiled for. The tier is in here so that it does not switch on fast math for the paths."""

    tier: Tier
    dirichlet: tuple[Program, ...]
    neumann: tuple[Program, ...]  # none if no flux crosses any wall
    source: Program | None
    mixed: bool
    screened: bool


def tuned_shape() -> LaunchShape:
    return shape_for(cuda=LaunchShape(1, 64), cpu=LaunchShape(1, 32))


@func
def _condition(tier: Static, programs: Static, numbers: Static, segments: Static, at: Value, share: Value) -> Value:
    """Evaluated on the segment as the user gave it, so that `x == 1` holds all along an edge at 1."""
    x = column(segments, at, "own_x") + _mul(share, column(segments, at, "own_dx"))
    y = column(segments, at, "own_y") + _mul(share, column(segments, at, "own_dy"))
    value = 0.0
    for program in ti.static(programs):
        first = _first_number(program, column(segments, at, "rule"))
        if first >= 0:
            value = tier.inlined(evaluate)(program.steps, numbers, first, x, y)
    return value


@traced
def _first_number(program: Program, rule: Value) -> Value:
    first, count = -1, sum(step[0] == "number" for step in program.steps)
    for at, served in enumerate(program.rules):
        first = ti.select(rule == served, program.first + at * count, first)
    return first


@func
def _on_wall(segments: Static, at: Value, share: Value) -> Value:
    """A point just inside a segment, and the unit normal that points into the domain."""
    dx, dy, over_length = column(segments, at, "dx"), column(segments, at, "dy"), column(segments, at, "over_length")
    margin = ti.min(_mul(over_length, _MARGIN), 0.5)
    inset = ti.min(ti.max(share, margin), 1 - margin)
    normal_x, normal_y = -_mul(dy, over_length), _mul(dx, over_length)
    x = column(segments, at, "x") + (_mul(inset, dx) + _mul(normal_x, _LIFT))
    y = column(segments, at, "y") + (_mul(inset, dy) + _mul(normal_y, _LIFT))
    return x, y, normal_x, normal_y


@func
def _flux(plan: Static, walls: Static, numbers: Static, ball: Static, words: Static) -> Value:
    """∫ G·neumann over the walls in sight. A random chord of the ball meets each length of wall equally often."""
    x, y, radius, rim = ti.static(ball)
    dx, dy = direction(words[0])
    offset = _mul(radius, (uniform(words[1]) - 0.5) + (uniform(words[1]) - 0.5))
    half = ti.sqrt(_mul(radius - offset, radius + offset))
    from_x, from_y = x - _mul(offset, dy), y + _mul(offset, dx)
    total, after = 0.0, -half
    while True:
        reached, at = first_hit(walls, (from_x, from_y, dx, dy, after, True), half)
        if at < 0:
            break
        _, share = crossing(walls[1], at, (from_x, from_y, dx, dy, after, True))
        flux = _condition(plan.tier, plan.neumann, numbers, walls[1], at, share)
        wall_x, wall_y, normal_x, normal_y = _on_wall(walls[1], at, share)
        facing = EXACT.dot((wall_x - x, wall_y - y), (normal_x, normal_y)) < 2 * _LIFT
        if facing & ((flux != 0) | (not is_finite(flux))):
            way = ti.max(length(wall_x - x, wall_y - y), 1e-12)
            sight_x, sight_y = EXACT.div(wall_x - x, way), EXACT.div(wall_y - y, way)
            _way, blocker = first_hit(walls, (x, y, sight_x, sight_y, 0.0, False), way)
            if blocker < 0:
                total += _mul(green_function(plan.screened, EXACT.div(length(offset, reached), radius), rim)[1], flux)
        after = reached
    return _mul(total, radius)


@unsimplified
@Kernel
def walks(
    plan: Static,
    shape: Static,
    nodes: Array,
    segments: Array,
    numbers: Array,
    starts: Array,
    names: Array,
    earlier: Array,
    totals: Array,
    leaves: Int,
    count: Int,
    wall_leaves: Int,
    wall_count: Int,
    unit: Float,
    centre_x: Float,
    centre_y: Float,
    shell: Float,
    screening: Float,
    widest: Float,
    cap: Int,
    seed_low: Word,
    seed_high: Word,
    stream: Word,
    stride: Int,
    first: Int,
    end: Int,
    done: Int,
    more: Int,
) -> None:
    """Sets `totals` to `earlier` plus walks `done` to `done + more` from each start. Planes are `stride` long.

    A walk's random numbers depend only on its number, its start's name and the stream.
    """
    ti.loop_config(block_dim=shape.block)
    for start in range(first, end):
        shores = ti.static((nodes, segments, 0, leaves, 0, count))
        walls = ti.static((nodes, segments, leaves, wall_leaves, count, wall_count))
        sums = ti.Vector([ti.select(done > 0, earlier[k * stride + start], 0) for k in ti.static(range(len(TOTALS)))])
        x, y, normal_x, normal_y = starts[start], starts[stride + start], 0.0, 0.0
        walk, step, value, weight, guess, first_guess = done, 0, 0.0, 1.0, 0, 0
        while walk < done + more:  # one loop over all the walks' steps, so that no thread waits for another's walk
            distance, nearest = closest(shores, x, y, guess)
            guess, first_guess = nearest, ti.select(step == 0, nearest, first_guess)
            arrived, escaped = (distance <= shell) | (weight == 0), ti.max(ti.abs(x), ti.abs(y)) > 1.001
            if arrived | escaped | (step >= cap):
                if (weight != 0) & (nearest >= 0):
                    share = share_nearest(segments, nearest, x, y)
                    value += _mul(weight, _condition(plan.tier, plan.dirichlet, numbers, segments, nearest, share))
                wide = ti.cast(value, ti.f64)  # its square is exact
                capped = ti.select(arrived | escaped, 0, 1)
                sums += ti.Vector([wide, wide * wide, step, capped, ti.select(escaped, 1, 0)], ti.f64)
                x, y, normal_x, normal_y = starts[start], starts[stride + start], 0.0, 0.0
                walk, step, value, weight, guess = walk + 1, 0, 0.0, 1.0, first_guess
                continue
            words = philox((2 * step, walk, names[start], stream), (seed_low, seed_high))
            dx, dy = direction(words[0])
            radius = ti.min(distance, widest)
            reached, wall = radius, -1
            if ti.static(plan.mixed):
                in_sight, _corner = silhouette(walls, x, y, radius)
                radius = ti.min(ti.max(in_sight, shell), radius)
                if EXACT.dot((dx, dy), (normal_x, normal_y)) < 0:
                    dx, dy = -dx, -dy
                reached, wall = first_hit(walls, (x, y, dx, dy, -_LIFT / 2, False), radius + _LIFT)
            area = _mul(_mul(radius, radius), 0.25)
            rim = _mul(area, screening)
            if ti.static(plan.source):
                share = ti.sqrt(_mul(1 - uniform(words[1]), 1 - uniform(words[2])))  # as dense as ln(R/r)
                away = _mul(share, radius)
                if (wall < 0) | (away < reached):
                    own_x = _mul(x + _mul(away, dx), unit) + centre_x
                    own_y = _mul(y + _mul(away, dy), unit) + centre_y
                    heft = _mul(_mul(_mul(area, unit), unit), weight)
                    if ti.static(plan.screened):
                        logarithm, green, _weight = green_function(plan.screened, share, rim)
                        heft = _mul(heft, EXACT.div(green, logarithm))
                    value += _mul(
                        heft, plan.tier.inlined(evaluate)(plan.source.steps, numbers, plan.source.first, own_x, own_y)
                    )
            if ti.static(len(plan.neumann)):
                others = philox((2 * step + 1, walk, names[start], stream), (seed_low, seed_high))
                sides = ti.select((normal_x != 0) | (normal_y != 0), 1.0, 0.5)  # on a wall, half the ball counts twice
                flux = _flux(plan, walls, numbers, (x, y, radius, rim), (others[0], others[1]))
                value += _mul(_mul(_mul(sides, unit), weight), flux)
            if ti.static(plan.screened):
                if wall < 0:
                    weight = EXACT.div(weight, bessel(rim, False))
                else:
                    weight = _mul(weight, green_function(plan.screened, EXACT.div(reached, radius), rim)[2])
                if weight < _LIGHTEST:
                    weight = ti.select(_mul(uniform(words[3]), _LIGHTEST) < weight, _LIGHTEST, 0.0)
            if wall < 0:
                x, y, normal_x, normal_y = x + _mul(radius, dx), y + _mul(radius, dy), 0.0, 0.0
            elif ti.static(plan.mixed):
                _reached, share = crossing(segments, wall, (x, y, dx, dy, -_LIFT / 2, False))
                x, y, normal_x, normal_y = _on_wall(segments, wall, share)
            step += 1
        for k in ti.static(range(len(TOTALS))):
            totals[k * stride + start] = sums[k]


@Kernel
def clearances(
    nodes: Array,
    segments: Array,
    starts: Array,
    out: Array,
    leaves: Int,
    count: Int,
    wall_leaves: Int,
    wall_count: Int,
    stride: Int,
) -> None:
    """Each start's distance from the whole boundary."""
    ti.loop_config(block_dim=64)
    for start in range(stride):
        x, y = starts[start], starts[stride + start]
        to_shore, _shore = closest((nodes, segments, 0, leaves, 0, count), x, y, 0)
        to_wall, _wall = closest(
            (nodes, segments, leaves, wall_leaves, count, wall_count), x, y, ti.select(wall_count > 0, count, 0)
        )
        out[start] = ti.min(to_shore, to_wall)
