"""The integrators. To add one, give it a record here, a stepper in `steppers` and a check in `oracle`."""

from typing import TYPE_CHECKING, Literal, NamedTuple


class Stage(NamedTuple):
    """A kick, a drift, a force pass and a kick. These are their lengths, as shares of dt."""

    first_kick: float
    drift: float
    last_kick: float


class Integrator(NamedTuple):
    """Its code is named and not imported, so that listing scenes does not load Taichi."""

    title: str
    order: int
    energy_limit: float  # the drift over |E| that an accurate run may have
    stepper: str = "kicks:KickDrift"  # in `steppers`
    check: str = "kicks:last_stage"  # in `oracle`: it takes the last step again, from the state before it
    stages: tuple[Stage, ...] = ()
    last_stage: float = 1.0  # its share of dt, which the oracle is told apart from the stages


def _leapfrogs(*shares: float) -> tuple[Stage, ...]:
    return tuple(Stage(share / 2, share, share / 2) for share in shares)


_OUTER = 1.3512071919596578  # 1/(2 − ∛2)
INTEGRATORS = {
    "euler": Integrator("symplectic Euler", 1, 1e-2, stages=(Stage(1.0, 1.0, 0.0),)),
    "leapfrog": Integrator("kick-drift-kick", 2, 1e-3, stages=_leapfrogs(1.0)),
    "yoshida4": Integrator(
        "Yoshida's fourth order",
        4,
        1e-5,
        stages=_leapfrogs(_OUTER, 1 - 2 * _OUTER, _OUTER),
        last_stage=1 / (2 - 2 ** (1 / 3)),
    ),
}
if TYPE_CHECKING:
    IntegratorName = str
else:
    IntegratorName = Literal[tuple(INTEGRATORS)]
