"""Escape times at any depth. A pixel's orbit is z = Z + δ, where Z is a reference orbit: for z², δ ← (2Z + δ)·δ + δc.

While δ is tiny beside Z, a run of steps comes to δ ← A·δ + C·δ² + B·δc, and is skipped at once. When z is no longer
much larger than δ, the pixel is rebased: δ becomes z, and the reference starts again. So one reference serves them all.

A Julia set has δc = 0. Its pixels start beside an orbit of their own, and are rebased onto that of 0.
"""

from typing import NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.internals import compile_time
from simloupe.kernels.lanes import load
from simloupe.kernels.launch import costing
from simloupe.kernels.mandelbrot.direct import Orbits, PixelGrid, past_escape, pixel_steps
from simloupe.kernels.mandelbrot.extended import (
    conjugate,
    doubled,
    number,
    plain,
    power_of_two,
    product,
    real_number,
    size,
    times,
    total,
)
from simloupe.kernels.mandelbrot.formula import EscapeFormula
from simloupe.kernels.mandelbrot.ring import cell_at
from simloupe.kernels.threads import LaunchShape, shape_for

# Each step of the reference has a row in three tables. They hold Z, the margin 4 − |Z|², and the skip whose middle that
# step is. A skip holds while δ and δc have exponents under its two limits.
POINT_COLUMNS = 3
Z_EXPONENT, MARGIN_EXPONENT, A_EXPONENT, B_EXPONENT, C_EXPONENT, DELTA_LIMIT, OFFSET_LIMIT = range(7)
# If the formula reflects, a skip may conjugate δ first, and has a term in δc's conjugate, with B's exponent. Z's parts
# are also kept with an exponent each, since one of them may be tiny, and δ may cross the crease there.
CONJUGATES, PART_EXPONENTS = 7, 8
OF_CONJUGATE, PARTS = 6, 8
LONGEST_SKIP = 4096
_PAYING_SKIP = 16  # shorter ones cost more than plain steps
_FIRST_LAP = 64
_NEAR_THE_TIP, _CLEAR = 3.9, 0.25  # past that |c|², an orbit creeps, and is followed until |z|² is this far over 4


class Columns(NamedTuple):
    points: int
    skips: int
    exponents: int


@compile_time
def columns_for(formula: EscapeFormula) -> Columns:
    return Columns(POINT_COLUMNS, 10, 10) if formula.reflects else Columns(POINT_COLUMNS, 6, 7)


@compile_time
def _row(form: Static, step: Value) -> Value:
    """Where a step's exponents begin."""
    return step * columns_for(form.formula).exponents


def tuned_block() -> int:
    return shape_for(cuda=LaunchShape(1, 128), cpu=LaunchShape(1, 16)).block


@ti.dataclass
class Pass:
    """One launch, over a view that gives δc in units of 2^scale."""

    view: PixelGrid
    orbits: Orbits
    scale: Int
    first: Int
    end: Int
    last_step: Int  # of the orbit of 0
    start: Int  # the step that pixels start beside
    start_ends: Int  # the last step of that orbit
    longest: Int  # skip
    floor: Int  # δ can be a plain float from 2^floor up
    smooth: Int
    creeps: Int  # orbits near the tip are followed on from |z| = 2


@ti.func
def _longest_skip(form: Static, exponents: Static, job: Static, orbit: Static) -> Value:
    """A skip of length 2ᵏ starts where step − 1 is a multiple of it. Longer ones have tighter limits."""
    length, most = 1, ti.min(job.longest, orbit.last - orbit.step, job.view.limit - orbit.count)
    while orbit.step > 0 and (orbit.step - 1) & length == 0 and 2 * length <= most:
        row = _row(form, orbit.step - 1 + length)
        if orbit.delta.e >= exponents[row + DELTA_LIMIT] or orbit.offset.e >= exponents[row + OFFSET_LIMIT]:
            break
        length *= 2
    return length


@ti.func
def _factors(formula: Static, reference: Value, delta: Value) -> Value:
    """Of the next δ, before δc is added."""
    change = formula.fold_change(reference, delta)
    return formula.secant(ti.Vector(formula.fold(reference.x, reference.y)), change), change


@ti.func
def _plain_steps(form: Static, points: Static, exponents: Static, job: Static, orbit: Static, kept: Static) -> Value:
    """Steps in plain floats, until the orbit ends, may be repeating, can skip again or needs its exponent.

    It returns whether the next step would underflow, as a high power of a small z can.
    """
    delta, slope, offset, pixel = plain(orbit.delta), plain(orbit.slope), plain(orbit.offset), plain(orbit.pixel)
    again, least, step, count = plain(kept.delta).x, power_of_two(form.real, job.floor), orbit.step, orbit.count
    underflows = False
    while True:
        reference, margin = load(points, step * POINT_COLUMNS, 2), points[step * POINT_COLUMNS + 2]
        # |z|² − |Z|² against the margin, since near c = −2 the sum Z + δ would round the answer away.
        orbit.escaped = ((reference + reference + delta).dot(delta) >= margin) & (count > 0)
        if orbit.escaped | (count == job.view.limit):
            count += ti.select(orbit.escaped, 0, 1)
            break
        z = reference + delta
        secant, change = _factors(form.formula, reference, delta)
        if (size(z) < size(delta) + size(delta)) | (step == orbit.last):
            nothing = ti.Vector([-0.0, -0.0], form.real)  # which adds no instruction, unlike +0
            secant, change = _factors(form.formula, nothing, z)
            delta, step, orbit.last = z, 0, job.last_step
        after = times(secant, change) + offset
        if ti.static(form.formula.power > 2):
            if size(after) < least * least:
                underflows = True
                break
        if ti.static(form.planes > 2):
            slope = form.formula.carried(z, slope) + pixel
        delta, step, count = after, step + 1, count + 1
        if (size(delta) < least) | (count >= kept.lap) | (delta.x == again):
            break
        if (step & (_PAYING_SKIP - 1) == 1) & (ti.min(job.longest, orbit.last - step) >= _PAYING_SKIP):
            row = _row(form, step - 1 + _PAYING_SKIP // 2)
            reach = power_of_two(form.real, exponents[row + DELTA_LIMIT])
            if (size(delta) < reach) & (orbit.offset.e < exponents[row + OFFSET_LIMIT]):
                break
    orbit.delta, orbit.slope, orbit.step, orbit.count = number(delta, 0), number(slope, 0), step, count
    return underflows


@ti.func
def _skip_terms(form: Static, skips: Static, exponents: Static, step: Value, orbit: Static) -> Value:
    """A + C·δ, what δc adds, A + 2C·δ, and what δc's slope adds. δ and its slope are left reflected."""
    first, row = step * columns_for(form.formula).skips, _row(form, step)
    a, b, c = [
        ti.Struct(m=load(skips, first + 2 * at, 2), e=exponents[row + A_EXPONENT + at]) for at in ti.static(range(3))
    ]
    added, added_slope = product(b, orbit.offset), product(b, orbit.pixel)
    if ti.static(form.formula.reflects):
        of_conjugate, conjugates = load(skips, first + OF_CONJUGATE, 2), exponents[row + CONJUGATES]
        added.m += times(of_conjugate, conjugate(orbit.offset.m, True))
        added_slope.m += times(of_conjugate, conjugate(orbit.pixel.m, True))
        orbit.delta.m, orbit.slope.m = conjugate(orbit.delta.m, conjugates), conjugate(orbit.slope.m, conjugates)
    bend = plain(product(c, orbit.delta), -a.e)
    return ti.Struct(m=a.m + bend, e=a.e), added, ti.Struct(m=a.m + bend + bend, e=a.e), added_slope


@ti.func
def _fold(form: Static, skips: Static, exponents: Static, orbit: Static) -> None:
    """Folds δ and its slope. Z's parts are taken in δ's units, and need only be far larger where they are larger."""
    parts = load(skips, orbit.step * columns_for(form.formula).skips + PARTS, 2)
    for at in ti.static(range(2)):
        exponent = exponents[_row(form, orbit.step) + PART_EXPONENTS + at] - orbit.delta.e
        parts[at] *= power_of_two(form.real, ti.min(exponent, 8))
    orbit.slope.m = form.formula.reflected_all(parts + orbit.delta.m, orbit.slope.m)
    orbit.delta.m = form.formula.fold_change(parts, orbit.delta.m)


@ti.func
def _step_terms(form: Static, points: Static, skips: Static, exponents: Static, job: Static, orbit: Static) -> Value:
    """As `_plain_steps`, with exponents: it tests for escape, rebases, folds, and gives the secant and slope."""
    at, row = orbit.step * POINT_COLUMNS, _row(form, orbit.step)
    reference = number(load(points, at, 2), exponents[row + Z_EXPONENT])
    middle = total(doubled(reference), orbit.delta)
    gain = real_number(middle.m.dot(orbit.delta.m), middle.e + orbit.delta.e)
    excess = total(gain, real_number(-points[at + 2], exponents[row + MARGIN_EXPONENT]))
    orbit.escaped = (excess.m.x >= 0) & (plain(excess).x >= orbit.beyond) & (orbit.count > 0)
    z = total(reference, orbit.delta)
    if not orbit.escaped and orbit.count < job.view.limit:
        if (z.e <= orbit.delta.e + 1) | (orbit.step == orbit.last):
            reference, orbit.delta, orbit.step, orbit.last = real_number(form.real(0.0), 0), z, 0, job.last_step
        if ti.static(form.formula.reflects):
            _fold(form, skips, exponents, orbit)
            reference.m = ti.Vector(form.formula.fold(reference.m.x, reference.m.y))
    return form.formula.extended_secant(reference, orbit.delta), form.formula.extended_slope(z)


@ti.func
def _follow(form: Static, points: Static, skips: Static, exponents: Static, job: Static, orbit: Static) -> None:
    """To its end. A state that comes round again never escapes, so it is compared with one kept at ever longer laps."""
    kept = ti.Struct(delta=orbit.delta, step=-1, lap=_FIRST_LAP)
    while True:
        length, extended = _longest_skip(form, exponents, job, orbit), True
        if (length < _PAYING_SKIP) & (orbit.delta.e >= job.floor) & (orbit.beyond == 0):
            length, extended = 1, _plain_steps(form, points, exponents, job, orbit, kept)
        if extended:
            by_delta, added, by_slope, added_slope = orbit.delta, orbit.offset, orbit.delta, orbit.pixel
            if length > 1:
                middle = orbit.step - 1 + length // 2
                by_delta, added, by_slope, added_slope = _skip_terms(form, skips, exponents, middle, orbit)
            else:
                by_delta, by_slope = _step_terms(form, points, skips, exponents, job, orbit)
                if orbit.escaped | (orbit.count == job.view.limit):
                    break
            if ti.static(form.planes > 2):
                orbit.slope = total(product(by_slope, orbit.slope), added_slope)
            orbit.delta = total(product(by_delta, orbit.delta), added)
            orbit.step, orbit.count = orbit.step + length, orbit.count + length
        repeats = (orbit.step == kept.step) & (orbit.delta.e == kept.delta.e) & (orbit.delta.m == kept.delta.m).all()
        if orbit.escaped | (orbit.count > job.view.limit) | repeats:
            break
        if orbit.count >= kept.lap:
            kept.delta, kept.step, kept.lap = orbit.delta, orbit.step, orbit.count + orbit.count // 2


@costing(lambda job: (0, (4 + 8 * job["smooth"]) * (job["end"] - job["first"])))
@ti.kernel
def perturbed(
    block: Static, form: Static, out: Array, fractions: Array, points: Array, skips: Array, exponents: Array, job: Pass
) -> None:
    """`fractions` gets `smooth` less `count`, most of which float32 loses from their sum at a million iterations."""
    ti.loop_config(block_dim=block)
    for thread in range(job.end - job.first):
        view = job.view
        cell = cell_at(job.first + thread, view.hole, view.columns, view.cells)
        place = view.origin + cell % view.columns * view.by_column + cell // view.columns * view.by_row
        delta, slope = number(ti.cast(place, form.real), job.scale), number(pixel_steps(form, view), job.scale)
        offset, pixel = (
            number(delta.m * (1 - job.orbits.julia), delta.e),
            number(slope.m * (1 - job.orbits.julia), slope.e),
        )
        # Its `slope` is z's, in pixels, and `pixel` is c's. It escapes where |z|² is `beyond` 4.
        orbit = ti.Struct(
            offset=offset,
            pixel=pixel,
            delta=delta,
            slope=slope,
            step=job.start,
            last=job.start_ends,
            count=0,
            escaped=False,
            beyond=form.real(0.0),
        )
        count, fraction, distance, c = 0, 0.0, 0.0, load(points, POINT_COLUMNS, 2) + plain(offset)
        while True:
            _follow(form, points, skips, exponents, job, orbit)
            if count > 0 or not orbit.escaped:
                break
            count, orbit.beyond = orbit.count, _CLEAR
            if not job.creeps or c.norm_sqr() < _NEAR_THE_TIP:
                break
        if count > 0:
            z = load(points, orbit.step * POINT_COLUMNS, 2) + plain(orbit.delta)
            fraction, distance = past_escape(form, z, plain(orbit.slope), c, plain(pixel), job.orbits.past)
            fraction += ti.min(orbit.count, view.limit) - count
        else:
            count = view.limit
        out[cell] = count
        if job.smooth:
            out[view.cells + cell], fractions[cell] = count + fraction, fraction
        if ti.static(form.planes > 2):
            out[2 * view.cells + cell] = distance
