"""HDF5 snapshots in GADGET's layout, which AREPO, GIZMO and SWIFT share."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.files.particles import Particles, check_count, checked_rows
from simloupe.scenes.nbody.files.snapshots import GAS_NOTE
from simloupe.scenes.nbody.mechanics.units import units_near
from simloupe.scenes.oracle import Numbers

OWN_GROUP = "Simloupe"  # in a file that was saved here: the run's settings, and the bodies' colours
_MOST_PARTS = 1 << 14
G_IN_CGS = 6.6743e-8
_GROUPS = ("Header", "Parameters", "Units", "Cosmology", "PhysicalConstants/InternalUnits")
_CONSTANTS = ("GravityConstantInternal", "Gravitational_Constant_In_Code_Inits", "newton_G")  # GIZMO's is so spelt
_SWITCHES = ("ComovingIntegrationOn", "Cosmological run")


def _scalar(attributes: Any, name: str, default: float = 0.0) -> float:
    """Some programs store a number as an array of one."""
    return float(np.ravel(attributes.get(name, default))[0])


def _gadget_rows(group: Any, table_mass: float) -> Numbers:
    position, name = group["Coordinates"], group.name.lstrip("/")
    velocity = next((group[key] for key in ("Velocities", "Velocity") if key in group), None)
    mass = next((group[key] for key in ("Masses", "Mass", "DynamicalMasses") if key in group), None)
    if velocity is None or (mass is None and not table_mass):
        missing = "Velocities" if velocity is None else "Masses, and no entry in the header's MassTable"
        raise InputError(f"{name} has no {missing}. Add them to the snapshot.")
    count = len(position)
    if position.shape != (count, 3) or velocity.shape != (count, 3) or (mass is not None and mass.size != count):
        raise InputError(f"{name} needs Coordinates and Velocities of shape ({count}, 3), and as many Masses.")
    masses = np.full(count, table_mass) if mass is None else np.ravel(mass)
    rows = np.vstack([masses, position[:].T, velocity[:].T], dtype=float)
    return checked_rows(rows, lambda body: f"Particle {body} of {name}")


def _stated(file: Any) -> Callable[..., float]:
    """Gives the first of some attributes that any of the usual groups has as a positive number, or else 0."""
    attributes = [file[name].attrs for name in _GROUPS if name in file]

    def stated(*names: str) -> float:
        for name, group in product(names, attributes):
            with suppress(TypeError, ValueError, IndexError):
                if 0 < (value := _scalar(group, name)) < math.inf:
                    return value
        return 0.0

    return stated


def _gravity(stated: Callable[..., float]) -> tuple[float, str, str]:
    """G, the named units that it has if any, and where it comes from. G is 0 if the file does not tell."""
    length = stated("UnitLength_in_cm", "UnitLength_In_CGS", "Unit length in cgs (U_L)")
    mass = stated("UnitMass_in_g", "UnitMass_In_CGS", "Unit mass in cgs (U_M)")
    speed = stated("UnitVelocity_in_cm_per_s", "UnitVelocity_In_CGS") or length / (
        stated("Unit time in cgs (U_t)") or math.inf
    )
    source = next((name for name in _CONSTANTS if stated(name)), "units")
    gravity = stated(*_CONSTANTS) or (length and speed and G_IN_CGS * mass / length / speed / speed)
    if not 0 < gravity < math.inf:
        return 0.0, "", ""
    return gravity, units_near(length / 100, speed / 100, gravity) if length and speed else "", f"the file's {source}"


def _notes(stated: Callable[..., float], has_the_switch: bool) -> list[str]:
    parts, redshift = stated("NumFilesPerSnapshot"), stated("Redshift")
    expanding = abs(stated("Time") * (1 + redshift) - 1) < 1e-3 and bool(redshift or stated("Omega0", "Omega_Matter"))
    comoving = bool(stated(*_SWITCHES)) if has_the_switch else expanding
    notes = {
        f"The snapshot is in {parts:g} files, and only this one is read.": parts > 1,
        f"Its coordinates are comoving, at redshift {redshift:.3g}, which is not supported: they are run as if "
        "they were physical, in a space that is neither expanding nor periodic.": comoving,
        "Space is not periodic here.": stated("BoxSize") and not comoving,
    }
    return list(filter(notes.get, notes))


def gadget_parts(path: Path) -> list[Path]:
    """A file, and the others of its snapshot if it is one of NAME.0.hdf5, NAME.1.hdf5 and so on."""
    if not (named := re.fullmatch(r"(.*\.)\d+(\.\w+)", path.name)):
        return [path]
    import h5py

    parts = 0
    with suppress(OSError, KeyError), h5py.File(path, "r") as file:
        parts = int(min(_scalar(file["Header"].attrs, "NumFilesPerSnapshot"), _MOST_PARTS))
    return [path, *(path.with_name(f"{named[1]}{part}{named[2]}") for part in range(parts) if parts > 1)]


def read_gadget(path: Path) -> Particles:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            header = file["Header"].attrs if "Header" in file else {}
            groups = {kind: file[f"PartType{kind}"] for kind in range(10) if f"PartType{kind}/Coordinates" in file}
            if not groups:
                raise InputError("It has no PartType0/Coordinates or the like. Only GADGET's layout of HDF5 is read.")
            counts = [len(group["Coordinates"]) for group in groups.values()]
            check_count(sum(counts))
            masses = dict(enumerate(np.ravel(header.get("MassTable", ()))))
            parts = [
                _gadget_rows(group, masses.get(kind, 0)) for kind, group in groups.items() if len(group["Coordinates"])
            ]
            stated, own = _stated(file), file.get(OWN_GROUP)
            has_the_switch = any(name in file[group].attrs for group in _GROUPS if group in file for name in _SWITCHES)
            notes, (gravity, units, source) = (
                [GAS_NOTE] * (0 in groups) + _notes(stated, has_the_switch),
                _gravity(stated),
            )
            settings = {key: np.asarray(value).item() for key, value in own.attrs.items()} if own else {}
            lights = own["Lights"][:] if own and own["Lights"].shape == (sum(counts), 4) else None
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError, IndexError, AttributeError, RuntimeError) as error:
        raise InputError(f"It is damaged, or not laid out as GADGET's HDF5 is ({error}).") from None
    if settings:
        units, source = str(settings.pop("units", "")), ""
    elif gravity:
        settings = {"G": gravity}
    types, rows = np.repeat(list(groups), counts), np.concatenate(parts, axis=1)
    return Particles(
        rows, tuple(notes), types=types, lights=lights, settings=settings, units=units, gravity_source=source
    )
