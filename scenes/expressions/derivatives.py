"""Derivatives of an expression's tree, by the chain rule."""

from collections.abc import Mapping

from simloupe.scenes.expressions.functions import choose, cos, floor, less, log, sin
from simloupe.scenes.expressions.tree import Operand, Scalar, applied, in_order, scalar

_ZERO = scalar(0)


def derivative(result: Scalar, rates: Mapping[str, Operand]) -> Scalar:
    """How fast it changes while the variables change at these rates. A jump adds nothing."""
    known: dict[Scalar, Scalar] = {}
    for node in in_order([result]):
        if not node.uses & rates.keys():
            known[node] = _ZERO
        elif node.operation == "variable":
            known[node] = scalar(rates[min(node.uses)])
        else:
            known[node] = _chained(node, [known[operand] for operand in node.operands])
    return known[result]


def _chained(node: Scalar, rates: list[Scalar]) -> Scalar:
    if node.operation in ("floor", "less", "at_most", "equal", "hash"):
        return _ZERO
    if node.operation == "choose":
        return choose(node.operands[0], *rates[1:])
    if node.operation in ("min", "max"):
        return choose(applied("equal", node, node.operands[0]), *rates)
    terms = [_times(_slope(node, place), rate) for place, rate in enumerate(rates) if rate is not _ZERO]
    return sum(terms[1:], terms[0]) if terms else _ZERO


def _times(a: Scalar, b: Scalar) -> Scalar:
    return b if not a.uses and a.value == 1 else a if not b.uses and b.value == 1 else a * b


def _slope(node: Scalar, place: int) -> Scalar:
    """With respect to one operand. At the tip of a cone, as of a radius on its axis, it is taken as 0."""
    a, b, one = node.operands[0], node.operands[-1], scalar(1)
    match node.operation, place:
        case ("add", _) | ("sub", 0):
            return one
        case ("sub", 1) | ("neg", _):
            return -one
        case "mul", _:
            return a if place else b
        case "div", _:
            return -node / b if place else one / b
        case "abs", _:
            return less(0, a) - less(a, 0)
        case "sqrt", _:
            return choose(node, scalar(0.5) / node, 0)
        case "sin", _:
            return cos(a)
        case "cos", _:
            return -sin(a)
        case "exp", _:
            return node
        case "log", _:
            return one / a
        case "tanh", _:
            return one - node * node
        case "pow", 0:
            slope = b * applied("pow", a, b - 1)
            return slope if not b.uses and b.value >= 1 else choose(a, slope, 0)
        case "noise2" | "noise3", _:
            before, at, after = node.operands[:place], node.operands[place], node.operands[place + 1 :]
            near, far = (applied(node.operation, *before, floor(at) + side, *after) for side in (0, 1))
            return (far - near) * (share := at - floor(at)) * (one - share) * 6
        case "pow", 1:
            return node * log(a)
    assert node.operation == "atan2"
    square = a * a + b * b
    return choose(square, (-a if place else b) / square, 0)
