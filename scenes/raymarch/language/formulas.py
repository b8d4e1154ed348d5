"""Formulas in x, y and z: the order in which their steps are taken, and their limits."""

from collections.abc import Mapping
from functools import lru_cache

from simloupe.scenes.expressions.tree import Formula, RefusedError, Scalar, Step, in_order

SPACE = frozenset("xyz")
MAX_SPATIAL_STEPS, MAX_WAITING = 2000, 30  # of one formula: its steps, and values that wait at once


def is_spatial(number: Scalar) -> bool:
    return not number.uses.isdisjoint(SPACE)


@lru_cache(maxsize=1024)
def spatial_steps(*results: Scalar) -> tuple[tuple[Scalar, int], ...]:
    """The steps that vary in space, each with a row that is its own while it waits. Results wait to the end.

    A sum of named parts holds fewest values if each is worked out when needed, and a loop if it runs as written.
    """
    nodes = [node for node in in_order(results) if is_spatial(node)]
    if len(nodes) > MAX_SPATIAL_STEPS:
        raise RefusedError(
            f"A formula in x, y and z may have {MAX_SPATIAL_STEPS:,} steps, and this has {len(nodes):,}. Simplify it."
        )
    orders = [_with_rows(order, results) for order in (nodes, sorted(nodes, key=lambda node: node.serial))]
    if _rows(steps := min(orders, key=_rows)) > MAX_WAITING:
        raise RefusedError(f"This formula holds more than {MAX_WAITING} values at once. Simplify it.")
    return steps


def _rows(steps: tuple[tuple[Scalar, int], ...]) -> int:
    return 1 + max((row for _, row in steps), default=-1)


def _with_rows(nodes: list[Scalar], results: tuple[Scalar, ...]) -> tuple[tuple[Scalar, int], ...]:
    last_use = {operand: node for node in nodes for operand in node.operands if operand not in results}
    rows: dict[Scalar, int] = {}
    free, used = [], 0
    for node in nodes:
        free += [rows[one] for one in dict.fromkeys(node.operands) if one in rows and last_use.get(one) is node]
        rows[node], used = (free.pop(), used) if free else (used, used + 1)
    return tuple(rows.items())


def in_space(result: Scalar, numbers: Mapping[Scalar, float]) -> Formula:
    """As a formula in x, y and z alone, at one time."""
    places: dict[Scalar, int] = {}
    steps: list[Step] = []
    values: list[float] = []
    for node in [node for node, _ in spatial_steps(result)] or [result]:
        for known in (one for one in (*node.operands, node) if one in numbers and one not in places):
            places[known] = len(steps)
            steps.append(("number", len(values)))
            values.append(numbers[known])
        if node not in places:
            places[node], axis = len(steps), "xyz".find(min(node.uses))
            steps.append((node.operation, *([places[one] for one in node.operands] or [axis])))
    return Formula(tuple("xyz"), tuple(steps), tuple(values))
