"""Escape times at any depth. A pixel's orbit is z = Z + δ, where Z is a reference orbit: δ ← (2Z + δ)·δ + δc.

While δ is tiny beside Z, a run of steps comes to δ ← A·δ + C·δ² + B·δc, and is skipped at once. When z is no longer
much larger than δ, the pixel is rebased: δ becomes z, and the reference starts again. So one reference serves them all.
"""

import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.lanes import load
from simloupe.kernels.mandelbrot.direct import Lattice, past_escape
from simloupe.kernels.mandelbrot.extended import (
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
from simloupe.kernels.mandelbrot.ring import cell_at
from simloupe.kernels.threads import LaunchShape, shape_for

# Each step of the reference has a row in three tables. They hold Z, the margin 4 − |Z|², and the skip whose middle that
# step is. A skip holds while δ and δc have exponents under its two limits.
POINT_COLUMNS, SKIP_COLUMNS, EXPONENT_COLUMNS = 3, 6, 7
Z_EXPONENT, MARGIN_EXPONENT, A_EXPONENT, B_EXPONENT, C_EXPONENT, DELTA_LIMIT, OFFSET_LIMIT = range(EXPONENT_COLUMNS)
LONGEST_SKIP = 4096
_PAYING_SKIP = 16  # shorter ones cost more than plain steps
_FIRST_LAP = 64


def tuned_block() -> int:
    return shape_for(cuda=LaunchShape(1, 128), cpu=LaunchShape(1, 16)).block


@ti.dataclass
class Pass:
    """One launch, over a view that gives δc in units of 2^scale."""

    view: Lattice
    scale: Int
    first: Int
    end: Int
    last_step: Int  # of the reference
    longest: Int  # skip
    floor: Int  # δ can be a plain float from 2^floor up
    smooth: Int


@ti.func
def _longest_skip(exponents: Static, job: Static, orbit: Static) -> Value:
    """A skip of length 2ᵏ starts where step − 1 is a multiple of it. Longer ones have tighter limits."""
    length, most = 1, ti.min(job.longest, job.last_step - orbit.step, job.view.limit - orbit.count)
    while orbit.step > 0 and (orbit.step - 1) & length == 0 and 2 * length <= most:
        row = (orbit.step - 1 + length) * EXPONENT_COLUMNS
        if orbit.delta.e >= exponents[row + DELTA_LIMIT] or orbit.offset.e >= exponents[row + OFFSET_LIMIT]:
            break
        length *= 2
    return length


@ti.func
def _plain_steps(form: Static, points: Static, exponents: Static, job: Static, orbit: Static, kept: Static) -> None:
    """Steps in plain floats, until the orbit ends, may be repeating, can skip again or needs its exponent."""
    delta, slope, offset, pixel = plain(orbit.delta), plain(orbit.slope), plain(orbit.offset), plain(orbit.pixel).x
    again, least, step, count = plain(kept.delta).x, power_of_two(form.real, job.floor), orbit.step, orbit.count
    while True:
        reference, margin = load(points, step * POINT_COLUMNS, 2), points[step * POINT_COLUMNS + 2]
        # |z|² − |Z|² against the margin, since near c = −2 the sum Z + δ would round the answer away.
        orbit.escaped = ((reference + reference + delta).dot(delta) >= margin) & (count > 0)
        if orbit.escaped | (count == job.view.limit):
            count += ti.select(orbit.escaped, 0, 1)
            break
        z, secant = reference + delta, form.formula.secant(reference, delta)
        if (size(z) < size(delta) + size(delta)) | (step == job.last_step):
            nothing = ti.Vector([-0.0, -0.0], form.real)  # which adds no instruction, unlike +0
            delta, secant, step = z, form.formula.secant(nothing, z), 0
        if ti.static(form.planes > 2):
            slope = times(ti.Vector(form.formula.slope(z.x, z.y)), slope)
            slope.x += pixel
        delta, step, count = times(secant, delta) + offset, step + 1, count + 1
        if (size(delta) < least) | (count >= kept.lap) | (delta.x == again):
            break
        if (step & (_PAYING_SKIP - 1) == 1) & (ti.min(job.longest, job.last_step - step) >= _PAYING_SKIP):
            row = (step - 1 + _PAYING_SKIP // 2) * EXPONENT_COLUMNS
            reach = power_of_two(form.real, exponents[row + DELTA_LIMIT])
            if (size(delta) < reach) & (orbit.offset.e < exponents[row + OFFSET_LIMIT]):
                break
    orbit.delta, orbit.slope, orbit.step, orbit.count = number(delta, 0), number(slope, 0), step, count


@ti.func
def _skip_terms(skips: Static, exponents: Static, row: Value, delta: Static) -> Value:
    """A + C·δ, B, and A + 2C·δ."""
    a, b, c = [
        ti.Struct(m=load(skips, row * SKIP_COLUMNS + 2 * at, 2), e=exponents[row * EXPONENT_COLUMNS + A_EXPONENT + at])
        for at in ti.static(range(3))
    ]
    bend = plain(product(c, delta), -a.e)
    return ti.Struct(m=a.m + bend, e=a.e), b, ti.Struct(m=a.m + bend + bend, e=a.e)


@ti.func
def _step_terms(form: Static, points: Static, exponents: Static, job: Static, orbit: Static) -> Value:
    """The same as in `_plain_steps`, with exponents: it tests for escape, rebases, and gives the secant and slope."""
    at, row = orbit.step * POINT_COLUMNS, orbit.step * EXPONENT_COLUMNS
    reference = number(load(points, at, 2), exponents[row + Z_EXPONENT])
    middle = total(doubled(reference), orbit.delta)
    gain = real_number(middle.m.dot(orbit.delta.m), middle.e + orbit.delta.e)
    margin = real_number(-points[at + 2], exponents[row + MARGIN_EXPONENT])
    orbit.escaped = (total(gain, margin).m.x >= 0) & (orbit.count > 0)
    z, secant = total(reference, orbit.delta), form.formula.extended_secant(reference, orbit.delta)
    if ((z.e <= orbit.delta.e + 1) | (orbit.step == job.last_step)) & (not orbit.escaped):
        orbit.delta, orbit.step, secant = z, 0, form.formula.extended_secant(real_number(form.real(0.0), 0), z)
    return secant, form.formula.extended_slope(z)


@ti.func
def _follow(form: Static, points: Static, skips: Static, exponents: Static, job: Static, orbit: Static) -> None:
    """To its end. A state that comes round again never escapes, so it is compared with one kept at ever longer laps."""
    kept = ti.Struct(delta=orbit.delta, step=-1, lap=_FIRST_LAP)
    while True:
        length = _longest_skip(exponents, job, orbit)
        if (length < _PAYING_SKIP) & (orbit.delta.e >= job.floor):
            _plain_steps(form, points, exponents, job, orbit, kept)
        else:
            by_delta, by_offset, by_slope = orbit.delta, real_number(form.real(1.0), 0), orbit.delta
            if length > 1:
                by_delta, by_offset, by_slope = _skip_terms(skips, exponents, orbit.step - 1 + length // 2, orbit.delta)
            else:
                by_delta, by_slope = _step_terms(form, points, exponents, job, orbit)
                if orbit.escaped | (orbit.count == job.view.limit):
                    break
            if ti.static(form.planes > 2):
                orbit.slope = total(product(by_slope, orbit.slope), product(by_offset, orbit.pixel))
            orbit.delta = total(product(by_delta, orbit.delta), product(by_offset, orbit.offset))
            orbit.step, orbit.count = orbit.step + length, orbit.count + length
        repeats = (orbit.step == kept.step) & (orbit.delta.e == kept.delta.e) & (orbit.delta.m == kept.delta.m).all()
        if orbit.escaped | (orbit.count > job.view.limit) | repeats:
            break
        if orbit.count >= kept.lap:
            kept.delta, kept.step, kept.lap = orbit.delta, orbit.step, orbit.count + orbit.count // 2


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
        offset = number(ti.cast(place, form.real), job.scale)
        pixel = real_number(ti.cast(view.pixel, form.real), job.scale)
        # Its slope is dz/dc, in pixels.
        orbit = ti.Struct(offset=offset, pixel=pixel, delta=offset, slope=pixel, step=1, count=0, escaped=False)
        _follow(form, points, skips, exponents, job, orbit)
        count, fraction, distance = view.limit, 0.0, 0.0
        if orbit.escaped:
            z = load(points, orbit.step * POINT_COLUMNS, 2) + plain(orbit.delta)
            count, c = orbit.count, load(points, POINT_COLUMNS, 2) + plain(offset)
            fraction, distance = past_escape(form, z, plain(orbit.slope), c, plain(pixel).x)
        out[cell] = count
        if job.smooth:
            out[view.cells + cell], fractions[cell] = count + fraction, fraction
        if ti.static(form.planes > 2):
            out[2 * view.cells + cell] = distance
