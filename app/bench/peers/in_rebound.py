"""REBOUND on the problems of `bench orbits`. It is given its quickest settings that keep a problem's limit."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from simloupe.scenes.nbody.problems import OrbitProblem
from simloupe.scenes.oracle import Numbers

_Prepared = tuple[Callable[[], None], Callable[[], Numbers]]


def forms(problem: OrbitProblem) -> Iterator[tuple[str, Callable[[], _Prepared]]]:
    """From the quickest to the most accurate."""
    if problem.settings["integrator"] != "wisdom_holman":
        for power in range(4, 12):
            yield f"IAS15, epsilon 1e-{power}", partial(_prepared, problem, "ias15", 0, epsilon=10.0**-power)
        return
    for share in (2, 1.25, 1, 0.5, 0.25, 0.125):
        steps = round(problem.settings["substeps"] / share)
        for corrector in (0, 3, 7):
            form = f"WHFast, dt {problem.span / steps:g}, corrector {corrector}"
            yield form, partial(_prepared, problem, "whfast", steps, safe_mode=0, corrector=corrector)


def _prepared(problem: OrbitProblem, integrator: str, steps: int, **options: Any) -> _Prepared:
    import rebound

    mass, order = problem.rows[:, 0], np.arange(len(problem.rows))
    if steps:  # its Jacobi coordinates follow the list, so that goes outwards, with the test particles last
        order = np.lexsort([np.linalg.norm(problem.rows[:, 1:4], axis=1), mass == 0])
    simulation, motion = rebound.Simulation(), np.ascontiguousarray(problem.rows[order, 1:])
    blank = rebound.Particle()
    for _ in motion:
        simulation.add(blank)
    simulation.set_serialized_particle_data(m=mass[order], xyzvxvyvz=motion)
    simulation.N_active, simulation.integrator = np.count_nonzero(mass), integrator
    for name, value in options.items():
        setattr(simulation.integrator, name, value)

    def finish() -> None:
        if steps:
            simulation.dt = problem.span / steps
            simulation.steps(steps)
            simulation.synchronize()
        else:
            simulation.integrate(problem.span * problem.peers_share)

    def read() -> Numbers:
        simulation.serialize_particle_data(xyzvxvyvz=(last := np.empty_like(motion)))
        return np.column_stack([mass, last[order.argsort()]])

    return finish, read
