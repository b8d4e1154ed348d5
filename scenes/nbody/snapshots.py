"""Binary files of bodies: NumPy arrays, GADGET-style HDF5 and TIPSY."""

import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody import columns
from simloupe.scenes.nbody.particles import Particles, check_count, checked, gathered
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.settings.sources import mapped_array

OWN_GROUP = "Simloupe"  # in an HDF5 file that was saved here: the run's settings, and the bodies' colours
_MOST_PARTS = 1 << 14
_G_IN_CGS = 6.6743e-8
_GAS_NOTE = "Gas is moved by gravity alone, with no pressure."
# Gas, dark matter and stars: GADGET's type, the floats in a record, and which of them is the softening.
_TIPSY_FAMILIES = ((0, 12, 9), (1, 9, 7), (4, 11, 9))


def read_npy(path: Path, setting: str) -> Particles:
    array = mapped_array(path)
    titles: list[str] = []
    if array.dtype.names and array.ndim == 1:
        table = []
        for name in array.dtype.names:
            vector = array[name].shape[1:] in ((2,), (3,))
            table += list(array[name].T) if vector else [array[name]]
            titles += [f"{name}_{axis}" for axis in "xyz"[: array[name].shape[1]]] if vector else [name]
    elif array.ndim == 2 and array.shape[1] <= max(len(array), 64):
        table = list(array.T)
    else:
        raise InputError(f"Its shape is {array.shape}. Save an array with a row for each body, such as (N, 7).")
    check_count(len(array))
    notes, units = list[str](), ""
    if setting or titles:
        named = (columns.titles_in(setting), len(table), columns.SETTING) if setting else (titles, len(table), "It")
        places, notes, units = columns.from_titles(*named)
    else:
        whole = bool(table) and table[0].dtype.kind in "iuf" and bool((table[0] == np.rint(table[0])).all())
        places = columns.by_convention(len(table), whole)
    used = {name: table[place] for name, place in places.items() if name != columns.NAME}
    if strange := [name for name, values in used.items() if values.dtype.kind not in "iuf" or values.ndim != 1]:
        raise InputError(f"Its {strange[0]} is of type {used[strange[0]].dtype}. Save it as real numbers.")
    return Particles(checked(gathered(len(array), used), "Row {}".format), tuple(notes), units=units)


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
    return checked(rows, lambda body: f"Particle {body} of {name}")


def _gadget_notes(file: Any, header: Any) -> list[str]:
    units = {
        key: value
        for name in ("Header", "Parameters", "Units")
        if name in file
        for key, value in file[name].attrs.items()
    }
    length = _scalar(units, "UnitLength_in_cm", _scalar(units, "Unit length in cgs (U_L)"))
    mass = _scalar(units, "UnitMass_in_g", _scalar(units, "Unit mass in cgs (U_M)"))
    speed = _scalar(units, "UnitVelocity_in_cm_per_s", length / _scalar(units, "Unit time in cgs (U_t)", 1))
    parts = _scalar(header, "NumFilesPerSnapshot")
    notes = [f"The snapshot is in {parts:g} files, and only this one is read."] * (parts > 1)
    notes += ["Space is neither periodic nor expanding here."] * (_scalar(header, "BoxSize") > 0)
    if length and mass and speed:
        return [*notes, f"In the file's own units G would be {_G_IN_CGS * mass / (length * speed**2):.6g}."]
    return notes + ['For kpc, km/s and 1e10 solar masses, set units = "kpc km/s 1e10Msun".'] * (OWN_GROUP not in file)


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
            notes, own = [_GAS_NOTE] * (0 in groups) + _gadget_notes(file, header), file.get(OWN_GROUP)
            settings = {key: np.asarray(value).item() for key, value in own.attrs.items()} if own else {}
            lights = own["Lights"][:] if own and own["Lights"].shape == (sum(counts), 4) else None
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError, IndexError, AttributeError, RuntimeError) as error:
        raise InputError(f"It is damaged, or not laid out as GADGET's HDF5 is ({error}).") from None
    types, units = np.repeat(list(groups), counts), str(settings.pop("units", ""))
    rows = np.concatenate(parts, axis=1)
    return Particles(rows, tuple(notes), types=types, lights=lights, settings=settings, units=units)


def tipsy_header(start: bytes) -> tuple[str, list[int]] | None:
    """The byte order and the three families' counts, if a file starts as TIPSY does."""
    for order in "><" if len(start) >= 28 else "":
        total, dimensions, *counts = struct.unpack_from(f"{order}5i", start, 8)
        if dimensions in (2, 3) and min(counts) >= 0 and total == sum(counts):
            return order, counts
    return None


def read_tipsy(path: Path, order: str, counts: list[int]) -> Particles:
    check_count(sum(counts))
    size = 4 * sum(count * floats for count, (_, floats, _) in zip(counts, _TIPSY_FAMILIES, strict=True))
    if (offset := path.stat().st_size - size) not in (28, 32):  # the header may be padded
        raise InputError(
            f"Its TIPSY header promises {sum(counts):,} particles in {size + 32:,} bytes, but it has "
            f"{path.stat().st_size:,}. It is cut short, or in double precision: write it again in single."
        )
    parts, softenings = [], []
    for count, (_, floats, softening) in zip(counts, _TIPSY_FAMILIES, strict=True):
        records = np.fromfile(path, f"{order}f4", count * floats, offset=offset).reshape(count, floats)
        offset += records.nbytes
        parts.append(records[:, :7].T)
        softenings.append(records[:, softening])
    rows = checked(np.concatenate(parts, axis=1, dtype=float), "Particle {}".format)
    usual = float(np.median(np.concatenate(softenings)))
    types = np.repeat([kind for kind, _, _ in _TIPSY_FAMILIES], counts)
    settings = {"softening": float(f"{usual:.6g}")} if 0 < usual < np.inf else {}
    return Particles(rows, (_GAS_NOTE,) * bool(counts[0]), types=types, settings=settings)
