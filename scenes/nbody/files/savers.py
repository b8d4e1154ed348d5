"""Saving a frame's bodies with every digit, in files that open as scenes again."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.files.columns import NAME
from simloupe.scenes.nbody.files.gadget import G_IN_CGS, OWN_GROUP
from simloupe.scenes.nbody.files.particles import USUAL
from simloupe.scenes.nbody.mechanics.elements import ANGLES, ELEMENTS, elements_of
from simloupe.scenes.nbody.mechanics.naming import name_of
from simloupe.scenes.nbody.mechanics.units import units_of
from simloupe.scenes.oracle import Numbers

if TYPE_CHECKING:
    from simloupe.scenes.core.runner import Runner
    from simloupe.scenes.nbody.simulation import NbodySimulation

_ROWS_AT_ONCE = 1 << 15
_RECORDED = {
    "G",
    "units",
    "potential",
    "softening",
    "dt",
    "substeps",
    "integrator",
    "eta",
    "solver",
    "theta",
    "precision",
    "up",
}


def _write_table(path: Path, titles: Sequence[str], rows: Numbers, digits: int, names: Sequence[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*titles, *[NAME] * bool(names)])
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            for body, values in enumerate(rows[first : first + _ROWS_AT_ONCE].tolist(), first):
                writer.writerow([*(f"{value:.{digits}g}" for value in values), *names[body : body + 1]])


def _titled(names: Sequence[str], units: Sequence[str]) -> list[str]:
    return [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=True)]


def write_csv(path: Path, runner: "Runner[NbodySimulation]") -> None:
    simulation = runner.simulation
    start, units = simulation.parameters.start(), units_of(simulation.parameters.units)
    rows, digits = np.vstack([start.mass, *simulation.motion()]).T, 17 if start.mass.dtype == np.float64 else 9
    _write_table(path, _titled(USUAL, [units.mass, *[units.length] * 3, *[units.speed] * 3]), rows, digits, start.names)


def write_elements(path: Path, runner: "Runner[NbodySimulation]") -> None:
    """About the heaviest body, whose own are zeros."""
    scene = runner.simulation.parameters
    start, units = scene.start(), units_of(scene.units)
    mass, central = start.mass.astype(float), int(start.mass.argmax())
    position, velocity = (part.astype(float) - part[:, [central]] for part in runner.simulation.motion())
    found = elements_of(position, velocity, scene.G * (mass + mass[central]))
    rows = np.column_stack([mass, *(np.degrees(found[name]) if name in ANGLES else found[name] for name in ELEMENTS)])
    rows[central, 1:] = 0
    if (lacking := ~np.isfinite(rows).all(axis=1) | (rows[:, 2] == 1)).any():
        raise InputError(
            f"Orbital elements cannot describe {name_of(int(lacking.argmax()), start)}, which moves on a line or a "
            f"parabola about {name_of(central, start)}. Save the bodies as a plain .csv."
        )
    _write_table(path, _titled(("m", *ELEMENTS), [units.mass, units.length, "", *["deg"] * 4]), rows, 17, start.names)


def write_hdf5(path: Path, runner: "Runner[NbodySimulation]") -> None:
    """GADGET's layout for an isolated system, with every body of type 1 so that they keep their order."""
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
        # With no units, readers assume comoving ones. So a scene with none gets kpc, km/s and the mass that suits G.
        units = units_of(scene.units or "kpc km/s 1e10Msun")
        length, speed = 100 * units.metres, 100 * units.metres / units.seconds
        file.create_group("Parameters").attrs.update(
            UnitLength_in_cm=length,
            UnitMass_in_g=(scene.G or units.gravity) * length * speed * speed / G_IN_CGS,
            UnitVelocity_in_cm_per_s=speed,
            GravityConstantInternal=scene.G,
            ComovingIntegrationOn=0,
            Time_GYR=simulation.time * units.seconds / units_of("kpc Gyr Msun").seconds,
        )
        ids = np.arange(1, scene.bodies + 1, dtype=np.uint32)
        file.create_group("PartType1").update(
            Coordinates=position.T, Velocities=velocity.T, Masses=start.mass, ParticleIDs=ids
        )
        own = file.create_group(OWN_GROUP)
        own.attrs.update(scene.model_dump(include=_RECORDED))
        own["Lights"] = start.lights
