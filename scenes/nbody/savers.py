"""Saving a frame's bodies with every digit, in files that open as scenes again."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simloupe.scenes.nbody.columns import NAME, USUAL
from simloupe.scenes.nbody.snapshots import OWN_GROUP

if TYPE_CHECKING:
    from simloupe.scenes.core.runner import Runner
    from simloupe.scenes.nbody.simulation import NbodySimulation

_ROWS_AT_ONCE = 1 << 15
_RECORDED = {"G", "softening", "dt", "substeps", "integrator", "solver", "theta", "precision", "up"}


def write_csv(path: Path, runner: "Runner[NbodySimulation]") -> None:
    simulation = runner.simulation
    start = simulation.parameters.start()
    rows, digits = np.vstack([start.mass, *simulation.motion()]).T, 17 if start.mass.dtype == np.float64 else 9
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(USUAL + (NAME,) * bool(start.names))
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            for body, values in enumerate(rows[first : first + _ROWS_AT_ONCE].tolist(), first):
                writer.writerow([*(f"{value:.{digits}g}" for value in values), *start.names[body : body + 1]])


def write_hdf5(path: Path, runner: "Runner[NbodySimulation]") -> None:
    """GADGET's layout, with every body of type 1 so that they keep their order."""
    import h5py

    simulation = runner.simulation
    scene, start, (position, velocity) = simulation.parameters, simulation.parameters.start(), simulation.motion()
    counts = np.array([0, scene.bodies, 0, 0, 0, 0], np.uint32)
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(
            NumPart_ThisFile=counts,
            NumPart_Total=counts,
            NumPart_Total_HighWord=0 * counts,
            MassTable=np.zeros(6),
            Time=simulation.time,
            Redshift=0.0,
            BoxSize=0.0,
            NumFilesPerSnapshot=1,
        )
        ids = np.arange(1, scene.bodies + 1, dtype=np.uint32)
        file.create_group("PartType1").update(
            Coordinates=position.T, Velocities=velocity.T, Masses=start.mass, ParticleIDs=ids
        )
        own = file.create_group(OWN_GROUP)
        own.attrs.update(scene.model_dump(include=_RECORDED))
        own["Lights"] = start.lights
