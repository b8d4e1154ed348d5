"""The pull of an outside potential, from Φ alone: an imaginary nudge of a place comes out as the slope there."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from simloupe.scenes.expressions.operations import NATIVE, Operations
from simloupe.scenes.nbody.mechanics.potential import Potential
from simloupe.scenes.oracle import Numbers

_NUDGE = 1e-180  # its square is 0
_NEARBY, _NOISE, _TRIALS = 1e-7, 1e-10, 4


def _of_real_parts(name: str) -> Callable[..., Any]:
    return lambda *operands: NATIVE[name](*map(np.real, operands))


def _atan2(y: Numbers, x: Numbers) -> Any:
    square = np.real(x) ** 2 + np.real(y) ** 2
    turn = (np.real(x) * np.imag(y) - np.real(y) * np.imag(x)) / np.where(square > 0, square, 1)
    return _of_real_parts("atan2")(y, x) + 1j * turn


_COMPLEX: Operations = NATIVE | {
    **{name: _of_real_parts(name) for name in ("floor", "less", "at_most", "equal")},
    "abs": lambda a: a * np.sign(np.real(a)),
    "min": lambda a, b: np.where(np.real(a) <= np.real(b), a, b),
    "max": lambda a, b: np.where(np.real(a) >= np.real(b), a, b),
    "choose": lambda condition, a, b: np.where(np.real(condition) == 0, b, a),
    "sin": np.sin,
    "cos": np.cos,
    "pow": np.power,
    "atan2": _atan2,
}


def _pulls(potential: Potential, position: Numbers, time: Any, operations: Operations = _COMPLEX) -> Numbers:
    nudged = position[..., None, :, :] + 1j * _NUDGE * np.eye(3)[..., None]
    variables = [*np.moveaxis(nudged, -2, 0), time, potential.gravity]
    with np.errstate(all="ignore"):
        value = potential.value.every_step(operations, variables, potential.value.numbers)[-1]
        return np.broadcast_to(np.imag(value) / -_NUDGE, position.shape)


def outside_pulls(potential: Potential, position: Numbers, time: Any) -> Numbers:
    """Positions are (…, 3, bodies), and times broadcast with them. A tiny imaginary part is carried along."""
    pulls = _pulls(potential, position.real.astype(float), time)
    if not np.iscomplexobj(position):
        return pulls
    size, offset = (np.linalg.norm(part, axis=-2, keepdims=True) for part in (position.real, position.imag))
    stretch = _NEARBY * np.where(size > 0, size, 1) / np.where(offset > 0, offset, 1)
    ahead, behind = (_pulls(potential, position.real + sign * stretch * position.imag, time) for sign in (1, -1))
    return np.asarray(pulls + 1j * ((ahead - behind) / (2 * stretch)))


def outside_sizes(potential: Potential, position: Numbers, time: float) -> Numbers:
    """What a pull's rounding is a share of, which is more than the pull where terms cancel. Noise in each finds it."""
    chance, position = np.random.default_rng(0), position.astype(float)

    def noisy(operation: Callable[..., Any], *operands: Any) -> Any:
        result = operation(*operands)
        real, imaginary = 1 + _NOISE * chance.normal(size=(2, *np.shape(result)))
        return np.real(result) * real + 1j * np.imag(result) * imaginary if np.iscomplexobj(result) else result

    operations: Operations = {name: partial(noisy, operation) for name, operation in _COMPLEX.items()}
    others = _pulls(potential, np.stack([position] * _TRIALS), time, operations)
    return np.asarray(np.linalg.norm(others - _pulls(potential, position, time), axis=-2).max(axis=0) / _NOISE)
