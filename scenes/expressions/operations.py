"""The few operations that every formula comes down to, in NumPy. `kernels/formulas.py` has the same names.

Where one is undefined it gives NaN, except that `min` and `max` pass over a NaN and no comparison with one holds.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simloupe.scenes.expressions.noise import lattice_hash, noise
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import sincos

Operations = dict[str, Callable[..., Any]]
_WIDEST_ANGLE = 1e7
_LN2 = tuple(map(float.fromhex, ("0x1.62e42feep-1", "0x1.a39ef35793c76p-33")))


def _on_angles(function: Callable[[Numbers], Numbers]) -> Callable[[Numbers], Numbers]:
    return lambda angle: function(np.where(np.abs(angle) <= _WIDEST_ANGLE, angle, np.nan))


def sines_or_cosines(sines: Any, angles: Numbers) -> Numbers:
    """The portable functions' values, for the cost of one."""
    return _on_angles(lambda angles: np.where(sines, *sincos(angles)))(angles)


def _signed(power: Callable[[Numbers, Numbers], Numbers]) -> Callable[[Numbers, Numbers], Numbers]:
    """Extends a power of magnitudes to negative bases with whole exponents."""

    def extended(base: Numbers, exponent: Numbers) -> Numbers:
        sign = np.where(base < 0, np.where(exponent % 1 == 0, 1 - 2 * (exponent % 2), np.nan), 1)
        return np.where(exponent == 0, 1, sign * power(np.abs(base), exponent))

    return extended


def _series(x: Numbers, coefficients: Sequence[float]) -> Numbers:
    total: Numbers = np.polynomial.polynomial.polyval(x, coefficients)
    return total


def _exp(x: Numbers) -> Numbers:
    x = np.clip(x, -750, 750)
    octaves = np.rint(np.nan_to_num(x) / _LN2[0])
    rest = x - octaves * _LN2[0] - octaves * _LN2[1]
    power: Numbers = np.ldexp(_series(rest, [1 / math.factorial(k) for k in range(15)]), octaves.astype(np.int32))
    return power


def _log(x: Numbers) -> Numbers:
    octaves = np.frexp(x * math.sqrt(0.5))[1]
    mantissa = np.ldexp(x, -octaves)
    ratio = (mantissa - 1) / (mantissa + 1)
    rest = ratio * _series(ratio * ratio, [2 / (2 * k + 1) for k in range(12)])
    whole: Numbers = octaves * _LN2[0] + (rest + octaves * _LN2[1])
    return np.where((x > 0) & (x < np.inf), whole, np.log(x))


def _power(base: Numbers, exponent: Numbers) -> Any:
    """Whole exponents up to 64 are multiplied out, so that 2**3 is 8 and 10**2 is 100."""
    small = (exponent % 1 == 0) & (np.abs(exponent) <= 64)
    bits, product, square = np.where(small, np.abs(exponent), 0).astype(int), np.ones_like(base), base
    for bit in range(int(bits.max(initial=0)).bit_length()):
        product, square = np.where(bits >> bit & 1, product * square, product), square * square
    return np.where(small, np.where(exponent < 0, 1 / product, product), small.all() or _exp(exponent * _log(base)))


def _tanh(x: Numbers) -> Any:
    growth = _exp(2 * np.clip(x, -20, 20))
    return np.where(np.abs(x) < 1e-3, x - x * x * x / 3, (growth - 1) / (growth + 1))


def _atan2(y: Numbers, x: Numbers) -> Any:
    rise, run = np.minimum(np.abs(y), np.abs(x)), np.maximum(np.abs(y), np.abs(x))
    slope = np.where(run == 0, 0, rise / run)
    for _ in range(2):  # halves the angle
        slope = slope / (1 + np.sqrt(1 + slope * slope))
    angle = 4 * slope * _series(-slope * slope, [1 / (2 * k + 1) for k in range(12)])
    angle = np.where(np.abs(y) > np.abs(x), math.pi / 2 - angle, angle)
    angle = np.where(x < 0, math.pi - angle, angle)
    return np.where(y < 0, -angle, angle)


# As quick and as accurate as this machine's maths library: for oracles.
NATIVE: Operations = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "abs": np.abs,
    "min": np.fmin,
    "max": np.fmax,
    "floor": np.floor,
    "sqrt": np.sqrt,
    "less": lambda a, b: np.where(a < b, 1.0, 0.0),
    "at_most": lambda a, b: np.where(a <= b, 1.0, 0.0),
    "equal": lambda a, b: np.where(a == b, 1.0, 0.0),
    "choose": lambda condition, a, b: np.where(condition == 0, b, a),
    "hash": lattice_hash,
    "noise2": noise,
    "noise3": noise,
    "sin": _on_angles(np.sin),
    "cos": _on_angles(np.cos),
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "pow": _signed(np.power),
    "atan2": lambda y, x: np.arctan2(y + 0.0, x + 0.0),  # adding zero drops the sign of a zero
}
# The same bits on every machine: for numbers that exact results grow from.
PORTABLE: Operations = NATIVE | {
    "sin": _on_angles(lambda angle: sincos(angle)[0]),
    "cos": _on_angles(lambda angle: sincos(angle)[1]),
    "exp": _exp,
    "log": _log,
    "tanh": _tanh,
    "pow": _signed(_power),
    "atan2": _atan2,
}
