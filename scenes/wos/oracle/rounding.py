"""A formula in float32, with a bound on how far a kernel's value may be from it."""

from functools import partial

import numpy as np

from simloupe.scenes.expressions import Formula
from simloupe.scenes.expressions.operations import NATIVE, Operations
from simloupe.scenes.oracle import Numbers

Bounded = tuple[Numbers, Numbers]  # a value and its doubt
ROUNDING = 3e-7
_CORRECTLY_ROUNDED = {"add", "sub", "mul", "div", "sqrt"}  # in the exact tier
_BY_SERIES = {"sin", "cos", "exp", "log", "tanh", "pow", "atan2"}
_SERIES_ERROR = 1e-6


def value_and_bound(formula: Formula, points: Numbers, exact: bool) -> Bounded:
    """Each operation is tried at both ends of each operand's doubt, so a comparison that could flip is in doubt too."""
    operations: Operations = {step[0]: partial(_operation, step[0], exact) for step in formula.steps}
    variables, numbers = (
        [(one, np.float64(0)) for one in given] for given in (points, np.array(formula.numbers, np.float32))
    )
    value, doubt = formula.every_step(operations, variables, numbers)[-1]
    return np.broadcast_to(value, points.shape[1:]), np.broadcast_to(doubt, points.shape[1:])


def exact_tier_value(formula: Formula, points: Numbers) -> Numbers:
    """The very value of a kernel in the exact tier, for a formula that steers a walk."""
    operations: Operations = {step[0]: partial(_rounded, step[0]) for step in formula.steps}
    value = formula.every_step(operations, list(points), np.array(formula.numbers, np.float32))[-1]
    return np.broadcast_to(value, points.shape[1:])


def _rounded(name: str, *operands: Numbers) -> Numbers:
    result = np.asarray(NATIVE[name](*(np.asarray(operand, float) for operand in operands)), np.float32)
    if name != "pow":
        return result
    base, exponent = operands  # cubes and fourth powers are rounded twice
    return np.asarray(np.select([exponent == 3, exponent == 4], [base * base * base, np.square(base * base)], result))


def _operation(name: str, exact: bool, *operands: Bounded) -> Bounded:
    values = [np.asarray(value, float) for value, _ in operands]
    result = NATIVE[name](*values)
    doubt = np.zeros_like(result)
    for at, (_, unsure) in enumerate(operands):
        if unsure.any():
            ends = [NATIVE[name](*values[:at], values[at] + side * unsure, *values[at + 1 :]) for side in (-1, 1)]
            doubt = doubt + np.nan_to_num(np.fmax(*np.abs(np.broadcast_arrays(*ends) - result)), posinf=np.inf)
    if name in _CORRECTLY_ROUNDED:
        doubt = doubt + ROUNDING * np.abs(result) * ((doubt > 0) | (not exact))
    elif name in _BY_SERIES:
        floor = {"sin": np.abs(values[0]), "cos": np.abs(values[0]), "log": 1.0}.get(name, 0.0)
        growth = 1 + np.abs(np.log(np.abs(result) + 1e-300)) if name in ("exp", "pow") else 1.0
        doubt = doubt + _SERIES_ERROR * (np.abs(result) * growth + floor) + 1e-37
    return np.asarray(result, np.float32), np.nan_to_num(doubt, posinf=np.inf)
