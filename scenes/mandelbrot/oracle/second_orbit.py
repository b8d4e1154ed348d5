"""Many deep pixels at once, as offsets from an orbit of the oracle's own: that of another point, and with no skips."""

from functools import lru_cache
from typing import Any

import gmpy2
import numpy as np

from simloupe.scenes.mandelbrot.oracle.arbitrary import CAPTURED, NEAR_THE_TIP, PARTED, OrbitOutcome, point_of
from simloupe.scenes.mandelbrot.parameters import Mandelbrot
from simloupe.scenes.oracle import Cells, Numbers

_AWAY = 0.113 + 0.071j  # from the centre, in view heights
_SECONDS_FOR_A_STEP: dict[Any, float] = {np.float64: 3e-8, np.longdouble: 2e-7}
_STEPS_BETWEEN_DROPS = 16


def real_for(scene: Mandelbrot, index: int) -> Any:
    """A type that holds the squares of a frame's offsets, if any does. None can tell the tip's orbits from |z| = 2."""
    digits, at_the_tip = scene.decimal_zoom(index).adjusted(), abs(complex(*map(float, scene.centre))) > NEAR_THE_TIP
    return next(
        (real for real in _SECONDS_FOR_A_STEP if digits < 0.137 * np.finfo(real).maxexp and not at_the_tip), None
    )


def seconds_for_a_cell(scene: Mandelbrot, index: int) -> float:
    steps = max(len(_reference(scene, index)), scene.iterations / 50)  # a view's orbits are of a like length
    return steps * _SECONDS_FOR_A_STEP[real_for(scene, index)]


@lru_cache(maxsize=2)
def _reference(scene: Mandelbrot, index: int) -> Numbers:
    with point_of(scene, index, _AWAY) as (c, _):
        z, orbit = c, list[Any]([0j, complex(c)])
        while len(orbit) <= scene.iterations + 1 and (abs(orbit[-1]) < 4 or len(orbit) < 3):
            z = gmpy2.square(z) + c
            tiny = abs(near := complex(z)) < 1e-280
            orbit.append(np.longdouble(f"{z.real:.20e}") + 1j * np.longdouble(f"{z.imag:.20e}") if tiny else near)
    return np.array(orbit, np.result_type(real_for(scene, index), 1j))


def _norm(z: Numbers) -> Numbers:
    norm: Numbers = z.real * z.real + z.imag * z.imag
    return norm


def outcomes(scene: Mandelbrot, index: int, places: Numbers) -> OrbitOutcome:
    """Each field is an array. `places` are in view heights from the centre."""
    reference, height = _reference(scene, index), real_for(scene, index)(str(4 / scene.decimal_zoom(index)))
    offset = (places - _AWAY) * height
    cell: Cells = np.arange(len(places))
    steps, escaped, c = np.full(len(cell), scene.iterations), np.zeros(len(cell), bool), reference[1] + offset
    last, worst = np.zeros((2, len(cell)), complex), np.zeros((3, len(cell)))
    z, delta, slope, at = c, offset.copy(), np.full_like(offset, height), np.ones_like(cell)
    product, square, going = np.ones_like(offset.real), _norm(c), np.ones(len(cell), bool)
    squares = np.zeros((3, len(cell)), product.dtype)  # of the sensitivity, the closeness and the noise
    for step in range(1, scene.iterations + 1):
        again = np.flatnonzero((square < _norm(delta)) | (at == len(reference) - 1))
        delta[again], at[again] = z[again], 0
        delta, slope, product = (reference[at] + z) * delta + offset, 2 * z * slope + height, product * (4 * square)
        at += 1
        z = reference[at] + delta
        square, change = _norm(z), _norm(slope)
        np.maximum(squares[0], change / square, out=squares[0])
        np.maximum(squares[1], change / np.square(square / 4 - 1), out=squares[1])
        squares[2] += ((squares[2] > 0) | (change > PARTED**2)) / (change + 1e-300)
        ended = np.flatnonzero(going & ((square >= 4) | (product * square < CAPTURED**2) | (step == scene.iterations)))
        if len(ended):
            left = square[ended] >= 4
            going[ended], escaped[cell[ended]], steps[cell[ended[left]]] = False, left, step
            last[:, cell[ended]], worst[:, cell[ended]] = (z[ended], slope[ended] * left), np.sqrt(squares[:, ended])
        if step % _STEPS_BETWEEN_DROPS == 0 and not going.all():
            if not going.any():
                break
            state = (cell, at, z, delta, offset, slope, product, square, squares, going)
            cell, at, z, delta, offset, slope, product, square, squares, going = (one[..., going] for one in state)
    return OrbitOutcome(steps, escaped, last[0], c.astype(complex), last[1], *worst)
