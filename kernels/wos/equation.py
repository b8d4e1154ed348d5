"""The problem that walks solve, as a kernel sees it: Δu − screening·u = −source, and the boundary's conditions."""

from typing import Any, NamedTuple

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static, Value, Vec3
from simloupe.kernels.formulas import evaluate
from simloupe.kernels.tiers import EXACT, Tier


class Program(NamedTuple):
    """A formula without its numbers, which may change with no new kernel."""

    steps: tuple[tuple[Any, ...], ...]
    firsts: tuple[tuple[int, int], ...]  # each rule that it serves, and where that rule's numbers begin


class Terms(NamedTuple):
    """The terms that an equation has, for which a kernel is compiled. One that is zero everywhere has no programs."""

    tier: Tier  # of the formulas alone
    dirichlet: tuple[Program, ...]
    neumann: tuple[Program, ...]
    robin: tuple[Program, ...]
    source: tuple[Program, ...]
    mixed: bool
    screened: bool
    exterior: bool
    spotted: bool  # some small sources are sampled directly
    layered: bool  # there are regions of different conductivity
    cached: bool


@ti.dataclass
class Coefficients:
    """Walks take place in a frame of their own. Its point p is at p·unit + centre for formulas."""

    unit: Float
    centre: Vec3
    screening: Float
    robin: Float  # the most of any primitive
    fluxed_low: Vec3  # a box round the plain Neumann walls that have a flux
    fluxed_high: Vec3
    first_spot: Int  # among the numbers. Each is a box round a small source: its low corner, then its sides
    spots: Int


class Equation(NamedTuple):
    """Evaluates the user's formulas. A spot is a place on a primitive, in whatever form the geometry gives it."""

    terms: Terms
    numbers: Array
    coefficients: Any

    @ti.func
    def _value(self, tier: Static, programs: Static, rule: Value, place: Value) -> Value:
        value, coordinates = 0.0, [place[axis] for axis in ti.static(range(place.n))]
        for program in ti.static(programs):
            first = -1
            for served, its_first in ti.static(program.firsts):
                first = ti.select(rule == served, its_first, first)
            if first >= 0:
                value = tier.inlined(evaluate)(program.steps, self.numbers, first, *coordinates)
        return value

    @ti.func
    def dirichlet(self, primitive: Static, spot: Value) -> Value:
        return self._value(self.terms.tier, self.terms.dirichlet, primitive.rule, primitive.for_formulas(spot))

    @ti.func
    def neumann(self, primitive: Static, spot: Value) -> Value:
        return self._value(self.terms.tier, self.terms.neumann, primitive.rule, primitive.for_formulas(spot))

    @ti.func
    def robin(self, primitive: Static, spot: Value) -> Value:
        """Always exact, since it steers the walk."""
        return self._value(EXACT, self.terms.robin, primitive.rule, primitive.for_formulas(spot))

    @ti.func
    def source(self, point: Value) -> Value:
        place = point * self.coefficients.unit + self.coefficients.centre[: point.n]
        return self._value(self.terms.tier, self.terms.source, 0, place)
