"""The integrators. To add one, give it a record here, a stepper in `steppers` and a check in `oracle`."""

import math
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
    adaptive: bool = False  # dt is only its longest step
    always_exact: bool = False  # its steps are the same in both tiers
    momenta_kept: int = 2  # but for rounding: neither, the linear one, or the angular one too
    check_passes: int = 1  # what its check costs, in force passes
    # One thread or one block works out this many pairs in a step at most. More would be one launch of many seconds.
    most_pairs: float = math.inf
    test_particles_count: bool = True  # towards that

    def takes(self, bodies: int, massive: int) -> bool:
        return (bodies if self.test_particles_count else massive) * massive <= self.most_pairs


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
    "radau15": Integrator(
        "adaptive Gauss-Radau for close passes",
        15,
        1e-9,
        "radau:GaussRadau",
        "radau:last_step",
        adaptive=True,
        always_exact=True,
        momenta_kept=1,
        check_passes=300,
        most_pairs=256**2,
    ),
    "wisdom_holman": Integrator(
        "Wisdom and Holman's map for planets",
        2,
        1e-5,
        "wisdom_holman:WisdomHolmanMap",
        "wisdom_holman:last_step",
        check_passes=40,
        most_pairs=512**2,
        test_particles_count=False,
    ),
    "hermite4": Integrator(
        "Hermite's block steps for clusters",
        4,
        1e-4,
        "hermite:Hermite",
        "hermite:last_step",
        adaptive=True,
        momenta_kept=0,
        check_passes=30,
        most_pairs=16384**2,
    ),
}
if TYPE_CHECKING:
    IntegratorName = str
else:
    IntegratorName = Literal[tuple(INTEGRATORS)]
