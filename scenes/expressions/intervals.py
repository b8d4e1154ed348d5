"""Interval arithmetic on arrays: the least and the most that a formula can be in each of many boxes."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from simloupe.scenes.expressions.noise import STEEPEST, noise
from simloupe.scenes.expressions.operations import PORTABLE, Operations
from simloupe.scenes.expressions.tree import Formula
from simloupe.scenes.oracle import Numbers

Interval = Numbers  # rows of the least and of the most


def _unless(unbounded: Numbers, a: Interval, bound: float = math.inf) -> Interval:
    return np.where(unbounded, [[-bound], [bound]], a)


def _holds_zero(a: Interval) -> Numbers:
    return np.asarray((a[0] <= 0) & (a[1] >= 0))


def _corners(name: str, a: Interval, b: Interval) -> Interval:
    values = PORTABLE[name](*np.broadcast_arrays(a[[0, 0, 1, 1]], b[[0, 1, 0, 1]]))
    return np.stack([np.fmin.reduce(values), np.fmax.reduce(values)])


def _magnitude(a: Interval) -> Interval:
    return np.stack([np.maximum(np.maximum(a[0], -a[1]), 0), np.abs(a).max(axis=0)])


def _power(base: Interval, exponent: Interval) -> Interval:
    whole = (exponent[0] == exponent[1]) & (exponent[0] % 1 == 0)
    base = np.where(whole, np.where(exponent[0] % 2, base, _magnitude(base)), np.maximum(base, 0))
    return _unless(_holds_zero(base) & (exponent[0] < 0), _corners("pow", base, exponent))


def _wave(name: str, crest: float, a: Interval) -> Interval:
    ends, turns = np.sort(PORTABLE[name](a), axis=0), (a - crest) / math.tau
    passes = [np.floor(turns[1] + shift) > np.floor(turns[0] + shift) for shift in (0.5, 0)]
    return np.where(np.stack(passes) | np.isnan(ends), [[-1], [1]], ends)


def _choice(condition: Interval, a: Interval, b: Interval) -> Interval:
    either = np.stack([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])])
    return np.where(_holds_zero(condition), np.where(condition.any(axis=0), either, b), a)


def _noise(*point: Interval) -> Interval:
    middle, reach = noise(*((a[0] + a[1]) / 2 for a in point)), sum((a[1] - a[0]) * (STEEPEST / 2) for a in point)
    return np.stack([np.fmax(middle - reach, -1), np.fmin(middle + reach, 1)])


_OPERATIONS: Operations = {
    **{name: PORTABLE[name] for name in ("add", "min", "max", "floor", "exp", "tanh")},  # these only ever rise
    "sub": lambda a, b: a - b[::-1],
    "neg": lambda a: -a[::-1],
    "abs": _magnitude,
    "mul": lambda a, b: _magnitude(a) ** 2 if a is b else _corners("mul", a, b),
    "div": lambda a, b: _unless(_holds_zero(b), _corners("div", a, b)),
    "pow": _power,
    "sqrt": lambda a: np.sqrt(np.maximum(a, 0)),
    "log": lambda a: PORTABLE["log"](np.maximum(a, 0)),
    "sin": partial(_wave, "sin", math.pi / 2),
    "cos": partial(_wave, "cos", 0.0),
    "atan2": lambda y, x: _unless(_holds_zero(y) & (x[0] <= 0), _corners("atan2", y, x), math.pi),
    "less": lambda a, b: 1.0 * (a[::-1] < b),
    "at_most": lambda a, b: 1.0 * (a[::-1] <= b),
    "equal": lambda a, b: 1.0 * ((a[::-1] <= b) & (b[::-1] <= a)),
    "choose": _choice,
    "hash": lambda *_: np.array([[0.0], [1.0]]),
    "noise2": _noise,
    "noise3": _noise,
}


def _applied(operation: Callable[..., Interval], *operands: Interval) -> Interval:
    result = operation(*operands)
    return _unless(np.isnan(result[0]) | np.isnan(result[1]), result)


@np.errstate(all="ignore")
def enclosure(formula: Formula, low: Numbers, high: Numbers) -> Interval:
    """Of its values where it is defined, to within rounding, and the same on every machine. A box is a row of each."""
    operations: Operations = {name: partial(_applied, operation) for name, operation in _OPERATIONS.items()}
    variables, numbers = list(np.stack([low.T, high.T], axis=1)), [np.full((2, 1), one) for one in formula.numbers]
    return np.broadcast_to(formula.every_step(operations, variables, numbers)[-1], (2, len(low)))
