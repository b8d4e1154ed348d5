"""The integrators. To add one, give it a record here, and teach the oracle its last stage and its limit on energy."""

from typing import TYPE_CHECKING, Literal, NamedTuple


class Stage(NamedTuple):
    """A kick, a drift, a force pass and a kick. These are their lengths, as shares of dt."""

    first_kick: float
    drift: float
    last_kick: float


class Integrator(NamedTuple):
    title: str
    order: int
    stages: tuple[Stage, ...]


def _leapfrogs(*shares: float) -> tuple[Stage, ...]:
    return tuple(Stage(share / 2, share, share / 2) for share in shares)


_OUTER = 1.3512071919596578  # 1/(2 − ∛2)
INTEGRATORS = {
    "euler": Integrator("symplectic Euler", 1, (Stage(1.0, 1.0, 0.0),)),
    "leapfrog": Integrator("kick-drift-kick", 2, _leapfrogs(1.0)),
    "yoshida4": Integrator("Yoshida's fourth order", 4, _leapfrogs(_OUTER, 1 - 2 * _OUTER, _OUTER)),
}
if TYPE_CHECKING:
    IntegratorName = str
else:
    IntegratorName = Literal[tuple(INTEGRATORS)]
