"""Many deep pixels at once, as offsets from an orbit of the oracle's own: that of another point, and with no skips."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from simloupe.scenes.mandelbrot.oracle.arbitrary import NEAR_THE_TIP, PARTED, OrbitOutcome, log_capture, point_of
from simloupe.scenes.mandelbrot.oracle.step import Step, in_the_plane, steepest
from simloupe.scenes.mandelbrot.parameters import Mandelbrot
from simloupe.scenes.oracle import Cells, Numbers

_AWAY = 0.113 + 0.071j  # from the centre, in view heights
_SECONDS_FOR_A_STEP: dict[Any, float] = {np.float64: 3e-8, np.longdouble: 2e-7}
_STEPS_BETWEEN_DROPS = 16


def real_for(scene: Mandelbrot, index: int) -> Any:
    """A type that holds the squares of a frame's offsets, if any does. None can tell the tip's orbits from |z| = 2."""
    digits = (scene.decimal_zoom(index).adjusted() + math.log10(scene.stretch)) * (scene.power if scene.julia else 1)
    digits += 5 * scene.power * bool(scene.julia)
    at_the_tip = abs(complex(*map(float, scene.julia or scene.centre))) > NEAR_THE_TIP
    return next(
        (real for real in _SECONDS_FOR_A_STEP if digits < 0.137 * np.finfo(real).maxexp and not at_the_tip), None
    )


def seconds_for_a_cell(scene: Mandelbrot, index: int) -> float:
    orbits, start = _references(scene, index)
    steps = max(len(orbits) - start, scene.iterations / 50)  # a view's orbits are of a like length
    dearer = scene.power / 2 * (1 if scene.formula == "mandelbrot" else 3)
    return steps * dearer * _SECONDS_FOR_A_STEP[real_for(scene, index)]


@lru_cache(maxsize=2)
def _references(scene: Mandelbrot, index: int) -> tuple[Numbers, int]:
    """The orbit of 0, then a Julia set's second, and where the one that pixels start beside begins."""
    of, orbits = Step(*scene.step).precisely, list[list[Any]]()
    with point_of(scene, index, complex(in_the_plane(scene, _AWAY))) as (first, c, _):
        for z in (c, first)[: 1 + bool(scene.julia)]:
            orbits.append(orbit := list[Any]([0j]))
            while len(orbit) <= scene.iterations + 1 and (abs(orbit[-1]) < 4 or len(orbit) < 3):
                near = complex(z)
                tiny = min(abs(near.real), abs(near.imag)) < 1e-280
                orbit.append(np.longdouble(f"{z.real:.20e}") + 1j * np.longdouble(f"{z.imag:.20e}") if tiny else near)
                z = of(z) + c
    joined = np.array([z for orbit in orbits for z in orbit], np.result_type(real_for(scene, index), 1j))
    return joined, len(joined) - len(orbits[-1])


def _norm(z: Numbers) -> Numbers:
    norm: Numbers = z.real * z.real + z.imag * z.imag
    return norm


def _change_in_size(part: Numbers, change: Numbers) -> Numbers:
    """|part + change| − |part|"""
    moved = part + change
    return np.where(part >= 0, np.where(moved >= 0, change, -part - moved), np.where(moved > 0, part + moved, -change))


def _advanced(step: Step, reference: Numbers, z: Numbers, delta: Numbers, slopes: Numbers) -> tuple[Numbers, ...]:
    """δ and its slopes after f and the power, and that step's own slope."""
    if step.has_creases:
        across, up = step.signs(z.real, z.imag)
        slopes = across * slopes.real + 1j * (up * slopes.imag)
        delta = _change_in_size(reference.real, delta.real) + 1j * _change_in_size(reference.imag, delta.imag)
        reference, z = (np.abs(one.real) + 1j * np.abs(one.imag) for one in (reference, z))
    elif not step.is_analytic:
        reference, z, delta, slopes = (one.conjugate() for one in (reference, z, delta, slopes))
    raised, secant = z, reference + z
    for _ in range(step.power - 2):
        raised = raised * z
        secant = secant * reference + raised
    gain = step.power * raised
    return secant * delta, gain * slopes, gain


def outcomes(scene: Mandelbrot, index: int, places: Numbers) -> OrbitOutcome:
    """Each field is an array. `places` are in the plane, in view heights from the centre."""
    (reference, start), real, rule = _references(scene, index), real_for(scene, index), Step(*scene.step)
    height, captured = real(str(4 / scene.decimal_zoom(index))), np.exp(real(2 * log_capture(scene, index)))
    delta = (places - in_the_plane(scene, _AWAY)) * height
    ways = height * np.array([[1]] if rule.is_analytic else [[1], [1j]], complex)
    offset, of_c = (0 * delta, 0 * ways) if scene.julia else (delta.copy(), ways)
    is_last = np.isin(np.arange(len(reference)), (start - 1, len(reference) - 1))
    cell: Cells = np.arange(len(places))
    steps, escaped, c = np.full(len(cell), scene.iterations), np.zeros(len(cell), bool), reference[1] + offset
    last, worst = np.zeros((1 + len(ways), len(cell)), complex), np.zeros((4, len(cell)))
    z, slopes, at = reference[start + 1] + delta, ways + 0 * delta, np.full_like(cell, start + 1)
    product, square, going = np.ones_like(offset.real), _norm(z), np.ones(len(cell), bool)
    squares = np.zeros((4, len(cell)), product.dtype)  # of the sensitivity, the closeness, the noise and the crease
    change = product * height**2
    squares[0] = change / square
    for step in range(1, scene.iterations + 1):
        if rule.has_creases:
            np.maximum(squares[3], change / np.minimum(z.real * z.real, z.imag * z.imag), out=squares[3])
        again = np.flatnonzero((square < _norm(delta)) | is_last[at])
        delta[again], at[again] = z[again], 0
        delta, slopes, gain = _advanced(rule, reference[at], z, delta, slopes)
        delta, slopes, product, at = delta + offset, slopes + of_c, product * _norm(gain), at + 1
        z = reference[at] + delta
        square, change = _norm(z), _norm(slopes[0]) if rule.is_analytic else steepest(*slopes) ** 2
        np.maximum(squares[0], change / square, out=squares[0])
        np.maximum(squares[1], change / np.square(square / 4 - 1), out=squares[1])
        squares[2] += ((squares[2] > 0) | (change > PARTED**2)) / (change + 1e-300)
        settled = product * square ** (rule.power - 1) < captured
        ended = np.flatnonzero(going & ((square >= 4) | settled | (step == scene.iterations)))
        if len(ended):
            left = square[ended] >= 4
            going[ended], escaped[cell[ended]], steps[cell[ended[left]]] = False, left, step
            last[:, cell[ended]] = (z[ended], *slopes[:, ended] * left)
            worst[:, cell[ended]] = np.sqrt(squares[:, ended])
        if step % _STEPS_BETWEEN_DROPS == 0 and not going.all():
            if not going.any():
                break
            state = (cell, at, z, delta, offset, slopes, change, product, square, squares, going)
            cell, at, z, delta, offset, slopes, change, product, square, squares, going = (
                one[..., going] for one in state
            )
    upward = 1j * last[1] if rule.is_analytic else last[2]
    return OrbitOutcome(steps, escaped, last[0], c.astype(complex), 0 * steps, last[1], upward, *worst)
