"""The language's constants, operators and functions, in terms of the few basic operations."""

import math
from collections.abc import Callable
from functools import partial, reduce

from simloupe.scenes.expressions.tree import Operand, Scalar, applied, scalar

_ZERO = scalar(0)
CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "e": math.e, "true": 1, "false": 0, "True": 1, "False": 0}

sin, cos, exp, log, tanh, sqrt, floor, atan2, less, at_most, equal, choose = (
    partial(applied, name)
    for name in ("sin", "cos", "exp", "log", "tanh", "sqrt", "floor", "atan2", "less", "at_most", "equal", "choose")
)


def least(*values: Operand) -> Scalar:
    return reduce(partial(applied, "min"), map(scalar, values))


def greatest(*values: Operand) -> Scalar:
    return reduce(partial(applied, "max"), map(scalar, values))


def hypot(*values: Scalar) -> Scalar:
    return sqrt(reduce(Scalar.__add__, (value * value for value in values)))


def _cosh(x: Scalar) -> Scalar:
    growth = exp(x)
    return growth * 0.5 + scalar(0.5) / growth


def _other_side(x: Scalar) -> Scalar:
    return sqrt((-x + 1) * (x + 1))


def _smoothstep(low: Scalar, high: Scalar, x: Scalar) -> Scalar:
    share = least(greatest((x - low) / (high - low), 0), 1)
    return share * share * (share * -2 + 3)


def fract(x: Scalar) -> Scalar:
    return x - floor(x)


def noise(x: Scalar, y: Scalar = _ZERO, z: Scalar = _ZERO) -> Scalar:
    return applied("noise2", x, y) if z is _ZERO else applied("noise3", x, y, z)


def _smooth_least(a: Scalar, b: Scalar, width: Scalar) -> Scalar:
    overlap = greatest(width - applied("abs", a - b), 0)
    return least(a, b) - overlap * overlap / (greatest(width, 1e-30) * 4)


def _modulo(x: Scalar, period: Scalar) -> Scalar:
    return x - period * floor(x / period)


OPERATORS: dict[str, Callable[[Scalar, Scalar], Scalar]] = {
    "+": Scalar.__add__,
    "-": Scalar.__sub__,
    "*": Scalar.__mul__,
    "/": Scalar.__truediv__,
    "%": _modulo,
    "**": partial(applied, "pow"),
    "&": lambda a, b: choose(a, choose(b, 1, 0), 0),
    "|": lambda a, b: choose(a, 1, choose(b, 1, 0)),
    "<": less,
    "<=": at_most,
    ">": lambda a, b: less(b, a),
    ">=": lambda a, b: at_most(b, a),
    "==": equal,
    "!=": lambda a, b: equal(equal(a, b), 0),
}
# Messages about a call quote these arguments' names.
FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    "sin": lambda x: sin(x),
    "cos": lambda x: cos(x),
    "tan": lambda x: sin(x) / cos(x),
    "asin": lambda x: atan2(x, _other_side(x)),
    "acos": lambda x: atan2(_other_side(x), x),
    "atan": lambda x: atan2(x, 1),
    "atan2": lambda y, x: atan2(y, x),
    "sinh": lambda x: tanh(x) * _cosh(x),  # a difference of exponentials would cancel near zero
    "cosh": _cosh,
    "tanh": lambda x: tanh(x),
    "exp": lambda x: exp(x),
    "log": lambda x: log(x),
    "ln": lambda x: log(x),
    "log2": lambda x: log(x) / log(2),
    "log10": lambda x: log(x) / log(10),
    "sqrt": lambda x: sqrt(x),
    "pow": lambda x, power: applied("pow", x, power),
    "abs": lambda x: applied("abs", x),
    "min": lambda a, b, *more: least(a, b, *more),
    "max": lambda a, b, *more: greatest(a, b, *more),
    "hypot": lambda a, b, *more: hypot(a, b, *more),
    "floor": lambda x: floor(x),
    "ceil": lambda x: -floor(-x),
    "round": lambda x: floor(x + 0.5),
    "fract": fract,
    "mod": _modulo,
    "sign": lambda x: less(0, x) - less(x, 0),
    "clamp": lambda x, low, high: least(greatest(x, low), high),
    "mix": lambda a, b, share: a + (b - a) * share,
    "step": lambda edge, x: at_most(edge, x),
    "smoothstep": _smoothstep,
    "where": lambda condition, a, b: choose(condition, a, b),
    "smin": _smooth_least,
    "smax": lambda a, b, width: -_smooth_least(-a, -b, width),
    "hash": lambda x, y=_ZERO, z=_ZERO: applied("hash", x, y, z),
    "noise": noise,
    "radians": lambda degrees: degrees * (math.pi / 180),
    "degrees": lambda radians: radians * (180 / math.pi),
}
