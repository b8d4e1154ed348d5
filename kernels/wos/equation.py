"""The problem that walks solve, as a kernel sees it: Δu − screening·u = −source, and the boundary's conditions."""

from typing import Any, NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Static, Value, Vec3
from simloupe.kernels.formulas import evaluate
from simloupe.kernels.tiers import Tier


class Program(NamedTuple):
    """A formula without its numbers, which may change with no new kernel."""

    steps: tuple[tuple[Any, ...], ...]
    firsts: tuple[tuple[int, int], ...]  # each rule that it serves, and where that rule's numbers begin


class Terms(NamedTuple):
    """The terms that an equation has, for which a kernel is compiled. One that is zero everywhere has no programs."""

    tier: Tier  # of the formulas alone
    dirichlet: tuple[Program, ...]
    neumann: tuple[Program, ...]
    source: tuple[Program, ...]
    mixed: bool
    screened: bool


@ti.dataclass
class Coefficients:
    """Walks take place in a frame of their own. Its point p is at p·unit + centre for formulas."""

    unit: Float
    centre: Vec3
    screening: Float


class Equation(NamedTuple):
    """Evaluates the user's formulas. A spot is a place on a primitive, in whatever form the geometry gives it."""

    terms: Terms
    numbers: Array
    coefficients: Any

    @ti.func
    def _value(self, programs: Static, rule: Value, place: Value) -> Value:
        value, coordinates = 0.0, [place[axis] for axis in ti.static(range(place.n))]
        for program in ti.static(programs):
            first = -1
            for served, its_first in ti.static(program.firsts):
                first = ti.select(rule == served, its_first, first)
            if first >= 0:
                value = self.terms.tier.inlined(evaluate)(program.steps, self.numbers, first, *coordinates)
        return value

    @ti.func
    def dirichlet(self, primitive: Static, spot: Value) -> Value:
        return self._value(self.terms.dirichlet, primitive.rule, primitive.for_formulas(spot))

    @ti.func
    def neumann(self, primitive: Static, spot: Value) -> Value:
        return self._value(self.terms.neumann, primitive.rule, primitive.for_formulas(spot))

    @ti.func
    def source(self, point: Value) -> Value:
        return self._value(self.terms.source, 0, point * self.coefficients.unit + self.coefficients.centre[: point.n])
