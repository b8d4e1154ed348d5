"""Interval arithmetic: bounds on a formula's value, and on its slopes along x, y and z, over a box."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

from simloupe.scenes.expressions.noise import STEEPEST
from simloupe.scenes.expressions.tree import Scalar
from simloupe.scenes.raymarch.language.formulas import SPACE, spatial_steps

_INF = math.inf
_GENTLE_SLOPE, _LONGEST_SPLIT = 2.5, 200


class Range(NamedTuple):
    """Bounds on a value and on its slopes. A slope is infinite wherever the value may jump or be undefined."""

    low: float
    high: float
    slopes: tuple[float, ...] = (0.0, 0.0, 0.0)

    @property
    def largest(self) -> float:
        return max(-self.low, self.high)

    @property
    def smallest(self) -> float:
        return max(self.low, -self.high, 0.0)

    @property
    def steepest(self) -> float:
        return _length(self.slopes)


def _length(sides: Iterable[float]) -> float:
    """Summed in order: `sum` and `hypot` round differently from one Python to the next."""
    return math.sqrt(reduce(lambda total, side: total + side * side, sides, 0.0))


def range_of(formula: Scalar, numbers: Mapping[Scalar, float], box: Sequence[float]) -> Range:
    """`box` holds the low corner and then the high one."""
    found = dict(lasting := _lasting(formula, tuple(box)))

    def of(node: Scalar) -> Range:
        return found[node] if node in found else Range(numbers[node], numbers[node])

    for node, _ in spatial_steps(formula):
        if node in found:
            continue
        operands = [of(operand) for operand in node.operands]
        if node.operation == "variable":
            axis = "xyz".index(min(node.uses))
            result = Range(box[axis], box[axis + 3], tuple(float(axis == other) for other in range(3)))
        elif square := _as_square(node, numbers):
            result = _product(_power(of(square[0]), Range(2, 2)), Range(square[1], square[1]))
        elif node.operation == "sqrt" and (sides := _squared_terms(node.operands[0], numbers)) is not None:
            # A length is no steeper than its sides, though a square root is infinitely steep at zero.
            slopes = [_chained(0, 0, (rate, of(side))).slopes for side, rate in sides]
            steepest = tuple(_length(one[axis] for one in slopes) for axis in range(3))
            result = _apply("sqrt", *operands)._replace(slopes=steepest)
        else:
            result = _apply(node.operation, *operands)
        found[node] = result if result.low <= result.high else _wild(-_INF, _INF)
        if node.uses <= SPACE:
            lasting[node] = found[node]
    return of(formula)


@lru_cache(maxsize=256)
def _lasting(formula: Scalar, box: tuple[float, ...]) -> dict[Scalar, Range]:
    """Where the ranges of those steps that depend on no time and no slider are kept from frame to frame."""
    return {}


def steepest_in(formula: Scalar, numbers: Mapping[Scalar, float], box: Sequence[float], splits: int = 64) -> float:
    """Over a wide box, intervals make even a gentle hill seem steep. So the worst piece is halved again and again."""

    def piece(box: Sequence[float]) -> tuple[float, Sequence[float]]:
        return -range_of(formula, numbers, box).steepest, box

    pieces, axes = [piece(tuple(box))], [axis for axis in range(3) if "xyz"[axis] in formula.uses]
    for _ in range(splits * (len(spatial_steps(formula)) <= _LONGEST_SPLIT)):
        negated, box = pieces[0]
        middle = [(box[axis] + box[axis + 3]) / 2 for axis in range(3)]
        if -negated <= _GENTLE_SLOPE or negated >= 1.5 * piece(middle * 2)[0]:
            break
        axis = max(axes, key=lambda axis: box[axis + 3] - box[axis])
        heapq.heapreplace(pieces, piece((*box[:axis], middle[axis], *box[axis + 1 :])))
        heapq.heappush(pieces, piece((*box[: axis + 3], middle[axis], *box[axis + 4 :])))
    return -pieces[0][0]


def _unscaled(node: Scalar, numbers: Mapping[Scalar, float]) -> tuple[Scalar, float]:
    """What a node is a plain multiple of, and the factor."""
    factor = 1.0
    while node not in numbers:
        if node.operation == "neg":
            node, factor = node.operands[0], -factor
        elif node.operation == "mul" and any(operand in numbers for operand in node.operands):
            node, number = sorted(node.operands, key=numbers.__contains__)
            factor *= numbers[number]
        else:
            break
    return node, factor


def _as_square(node: Scalar, numbers: Mapping[Scalar, float]) -> tuple[Scalar, float] | None:
    """As intervals alone see it, −3·x·x could have either sign."""
    node, factor = _unscaled(node, numbers)
    if node.operation == "pow" and numbers.get(node.operands[1]) == 2:
        return node.operands[0], factor
    if node.operation != "mul":
        return None
    (left, of_left), (right, of_right) = (_unscaled(operand, numbers) for operand in node.operands)
    return (left, factor * of_left * of_right) if left is right else None


def _squared_terms(total: Scalar, numbers: Mapping[Scalar, float]) -> list[tuple[Scalar, float]] | None:
    """The sides, and their scales, if this is a sum of squares."""
    sides: list[tuple[Scalar, float]] = []
    waiting = [total]
    while waiting and len(waiting) + len(sides) < 16:
        node = waiting.pop()
        if node in numbers:
            if numbers[node] < 0:
                return None
        elif node.operation == "add":
            waiting += node.operands
        elif (square := _as_square(node, numbers)) and square[1] >= 0:
            sides.append((square[0], math.sqrt(square[1])))
        else:
            return None
    return None if waiting else sides


def _times(a: float, b: float) -> float:
    return a * b if a and b else 0.0


def _chained(low: float, high: float, *terms: tuple[float, Range]) -> Range:
    """Each term is the most that the result changes with an operand, and that operand."""
    x = y = z = 0.0
    for rate, (_, _, (along_x, along_y, along_z)) in terms:
        x, y, z = x + _times(rate, along_x), y + _times(rate, along_y), z + _times(rate, along_z)
    return Range(low, high, (x, y, z))


def _wild(low: float, high: float) -> Range:
    return Range(low, high, (_INF,) * 3)


def _at(name: str, *operands: float) -> float:
    """Rounded to 24 bits, which hides the last bit in which maths libraries differ."""
    try:
        mantissa, exponent = math.frexp(getattr(math, name)(*operands))
        return math.ldexp(round(mantissa * 2**24), exponent - 24)
    except (OverflowError, ValueError):
        return -_INF if name == "pow" and operands[0] < 0 and operands[1] % 2 == 1 else _INF


def _product(a: Range, b: Range) -> Range:
    corners = [_times(one, other) for one in a[:2] for other in b[:2]]
    return _chained(min(corners), max(corners), (b.largest, a), (a.largest, b))


def _reciprocal(a: Range) -> Range:
    if not a.smallest:
        return _wild(-_INF, _INF)
    return _chained(1 / a.high, 1 / a.low, (1 / a.smallest / a.smallest, a))


def _power(base: Range, exponent: Range) -> Range:
    power = exponent.low
    if power != exponent.high:
        return _apply("exp", _product(exponent, _apply("log", base)))
    if power < 0:
        return _reciprocal(_power(base, Range(-power, -power)))
    if power % 1 and base.low < 0:
        return _wild(-_INF, _INF)
    ends = (base.smallest, base.largest) if power % 2 == 0 else (base.low, base.high)
    rate = _times(power, _at("pow", base.largest if power >= 1 else base.smallest, power - 1))
    return _chained(_at("pow", ends[0], power), _at("pow", ends[1], power), (rate, base))


def _apply(name: str, a: Range, *rest: Range) -> Range:
    b = rest[0] if rest else a
    steeper = tuple(map(max, a.slopes, b.slopes))
    match name:
        case "add":
            return _chained(a.low + b.low, a.high + b.high, (1, a), (1, b))
        case "sub":
            return _chained(a.low - b.high, a.high - b.low, (1, a), (1, b))
        case "neg":
            return Range(-a.high, -a.low, a.slopes)
        case "mul":
            return _product(a, b)
        case "div":
            return _product(a, _reciprocal(b))
        case "pow":
            return _power(a, b)
        case "abs":
            return Range(a.smallest, a.largest, a.slopes)
        case "min":
            return Range(min(a.low, b.low), min(a.high, b.high), steeper)
        case "max":
            return Range(max(a.low, b.low), max(a.high, b.high), steeper)
        case "sin" | "cos":
            return Range(-1, 1, a.slopes)
        case "tanh":
            return Range(_at(name, a.low), _at(name, a.high), a.slopes)
        case "exp":
            return _chained(_at(name, a.low), high := _at(name, a.high), (high, a))
        case "sqrt" if a.low > 0:
            return _chained(math.sqrt(a.low), math.sqrt(a.high), (0.5 / math.sqrt(a.low), a))
        case "sqrt":
            return _wild(0, math.sqrt(max(a.high, 0)))
        case "log" if a.low > 0:
            return _chained(_at(name, a.low), _at(name, a.high), (1 / a.low, a))
        case "atan2" if b.low > 0:
            return _chained(-math.pi / 2, math.pi / 2, (1 / b.low, a), (0.5 / b.low, b))
        case "atan2":
            return _wild(-math.pi, math.pi)
        case "noise2" | "noise3":
            return _chained(-1, 1, *((STEEPEST, one) for one in (a, *rest)))
        case "floor":
            return _wild(a.low - 1, a.high)
        case "less" | "at_most" | "equal" | "hash":
            return _wild(0, 1)
        case "choose" if a.low == a.high:
            return b if a.low else rest[1]
        case "choose":
            return _wild(min(b.low, rest[1].low), max(b.high, rest[1].high))
    return _wild(-_INF, _INF)
