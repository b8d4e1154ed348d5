"""REBOUND's MEGNO at a sample of a map's cells, on one core. Its time is scaled to the whole map."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from simloupe.scenes.core.workload import Workload
from simloupe.scenes.ensemble.parameters import CLOSEST, EnsembleParameters
from simloupe.scenes.oracle import Cells, Evidence, Expectation, Numbers, Oracle
from simloupe.verify.sampling import standard_cells

_SAMPLED = 128
_CHAOTIC = 8.0  # above it, two correct runs may have parted
_ABSOLUTE, _RELATIVE = 0.03, 0.02  # REBOUND sums the rate of growth at each step, where we take the growth itself
_GRAZING = 1.25  # it looks for close passes between steps, and we in their middles


def megnos(scene: EnsembleParameters, cells: Cells, reach: float = 1.0) -> Numbers:
    """With our step, first tangent and close passes, in units in which its measure of a tangent is ours."""
    import rebound

    family, found = scene.family, []
    units = np.repeat([family.size * family.speed**2 / scene.G, family.size, family.speed], [1, 3, 3])[:, None]
    pace, nudge = family.speed / family.size, (scene.first_nudge() / units[1:]).T.tolist()
    for rows in scene.systems(cells).transpose(2, 0, 1) / units:
        run = rebound.Simulation()
        run.softening, run.dt = scene.softening / family.size, scene.turn / scene.steps_in_a_turn * pace
        for body in rows.T.tolist():
            run.add(**dict(zip(("m", "x", "y", "z", "vx", "vy", "vz"), body, strict=True)))
        if scene.integrator == "wisdom_holman":
            run.integrator = "whfast"
            run.exit_min_distance = reach * (np.sort(rows[0, 1:])[-2:].sum() * run.dt**2 / CLOSEST) ** (1 / 3)
        run.init_megno()
        for tangent, parts in zip(run.particles_var, nudge, strict=False):
            tangent.x, tangent.y, tangent.z, tangent.vx, tangent.vy, tangent.vz = parts
        try:
            run.integrate(scene.time_at(scene.frames - 1) * pace, exact_finish_time=0)
            found.append(run.megno())
        except rebound.Encounter:
            found.append(np.inf)
    return np.minimum(found, _CHAOTIC)


class Agreement(Oracle[EnsembleParameters]):
    """Holds our MEGNO to REBOUND's. A cell is left out if REBOUND's own hangs on how close a pass may be."""

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        near, far = (megnos(self.parameters, evidence.cells, reach) for reach in (1 / _GRAZING, _GRAZING))
        return {"megno": Expectation.of(near, _ABSOLUTE + _RELATIVE * np.abs(near), near != far)}


def workloads(scene: EnsembleParameters, ours: Workload) -> Iterator[Workload]:
    if not scene.shadowed or scene.family.outside:
        return
    cells = np.unique(standard_cells(scene.cells, _SAMPLED))

    def evidence(_: Cells) -> Evidence:
        own = ours.evidence(cells)
        return replace(own, values={"megno": np.minimum(own.values["megno"], _CHAOTIC)}, context={})

    def launch() -> None:
        megnos(scene, cells)

    note = f"one core, scaled from {len(cells)} cells at which the two agree"
    scale = scene.cells / len(cells)
    yield replace(
        ours, launch=launch, evidence=evidence, oracle=Agreement(scene), kernel="plain", note=note, scale=scale
    )
