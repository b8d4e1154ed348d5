"""An outside potential, which the user writes as an expression."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any

from pydantic import BeforeValidator

from simloupe.scenes.expressions import Formula, formula
from simloupe.scenes.expressions.derivatives import derivative
from simloupe.scenes.expressions.reader import Reader
from simloupe.scenes.expressions.tree import Scalar, as_formula, variable
from simloupe.scenes.oracle import Numbers

VARIABLES = ("x", "y", "z", "t", "G")
_SPEEDS = ("vx", "vy", "vz")


@dataclass(frozen=True)
class Potential:
    """Φ, and the formulas that follow from it."""

    text: str
    gravity: float

    @cached_property
    def _tree(self) -> Scalar:
        value: Scalar = Reader(VARIABLES).read(self.text)[0]
        return value

    @property
    def is_steady(self) -> bool:
        """Only then is energy conserved."""
        return "t" not in self._tree.uses

    @property
    def value(self) -> Formula:
        return formula(self.text, VARIABLES)

    @cached_property
    def _pulls(self) -> list[Scalar]:
        return [-derivative(self._tree, {axis: 1}) for axis in "xyz"]

    @cached_property
    def pull(self) -> tuple[Formula, ...]:
        """−∇Φ."""
        return tuple(as_formula(part, VARIABLES) for part in self._pulls)

    @cached_property
    def jerk(self) -> tuple[Formula, ...]:
        """How fast the pull on a moving body changes. Its velocity follows the other variables."""
        rates = dict(zip("xyz", map(variable, _SPEEDS), strict=True))
        return tuple(as_formula(derivative(part, {**rates, "t": 1}), VARIABLES + _SPEEDS) for part in self._pulls)

    def pull_at_first(self, position: Numbers) -> list[Numbers]:
        """With the same bits everywhere, since a step may be chosen from it."""
        return [part(*position, 0, self.gravity, portable=True) for part in self.pull]


@lru_cache(maxsize=16)
def potential_of(text: str, gravity: float) -> Potential | None:
    """Raises `PlacedError` for any mistake."""
    return Potential(text, gravity) if text and formula(text, VARIABLES).constant is None else None


def _checked(given: Any) -> str:
    potential_of(text := str(given).rstrip(), 1.0)
    return text


PotentialText = Annotated[str, BeforeValidator(_checked)]
