"""Asking a simulation for values, gradients and fluxes."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from simloupe.scenes.core.protocols import Probeable, Surveyable
from simloupe.scenes.errors import InputError


def results_of(
    simulation: object,
    points: Sequence[tuple[float, ...]],
    walks: int,
    error: float,
    gradients: bool,
    line: int,
    fluxes: Sequence[str],
) -> Iterator[dict[str, Any]]:
    """Whatever is refused is refused before the first result."""
    if isinstance(simulation, Surveyable):
        return chain(simulation.survey(points, walks, error, gradients, line), simulation.fluxes(fluxes, walks, error))
    if not isinstance(simulation, Probeable):
        raise InputError("This scene has no walks to probe with. Give a scene of kind wos, or an outline to import.")
    if gradients or line or fluxes:
        raise InputError("This scene can be probed only for its values at points.")
    return simulation.probe(points, walks, error)
