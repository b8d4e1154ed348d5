"""Binary files of bodies: NumPy arrays and TIPSY."""

import struct
from pathlib import Path

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.files import columns
from simloupe.scenes.nbody.files.particles import Particles, check_count, checked_rows, rows_from_columns
from simloupe.scenes.settings.sources import mapped_array

GAS_NOTE = "Gas is moved by gravity alone, with no pressure."
_SAMPLED = 60
# Gas, dark matter and stars: GADGET's type, the floats in a record, and which of them is the softening.
_TIPSY_FAMILIES = ((0, 12, 9), (1, 9, 7), (4, 11, 9))


@np.errstate(invalid="ignore")  # a signalling NaN is refused like any other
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
    if array.dtype.kind in "cb":
        raise InputError(f"It is of type {array.dtype}. Save it as real numbers.")
    scales, sample = columns.StatedUnits(), [list(map(str, column[:_SAMPLED])) for column in table]
    if setting or titles:
        titles, source = (columns.titles_in(setting), columns.SETTING) if setting else (titles, "It")
        places, notes = columns.from_titles(titles, sample, source)
        scales = columns.scales_of(titles, places)
    else:
        whole = bool(table) and table[0].dtype.kind in "iuf" and bool((table[0] == np.rint(table[0])).all())
        places, notes = columns.by_convention(sample, whole)
    used = {name: table[place] for name, place in places.items() if name != columns.NAME}
    if strange := [name for name, values in used.items() if values.dtype.kind not in "iuf" or values.ndim != 1]:
        raise InputError(f"Its {strange[0]} is of type {used[strange[0]].dtype}. Save it as real numbers.")
    rows = rows_from_columns(len(array), used)
    rows[0] *= scales.mass_factor
    return Particles(
        checked_rows(rows, "Row {}".format), (*notes, *scales.notes), units=scales.units, holds_gm=scales.holds_gm
    )


def tipsy_header(start: bytes) -> tuple[str, list[int]] | None:
    """The byte order and the three families' counts, if a file starts as TIPSY does."""
    for order in "><" if len(start) >= 28 else "":
        total, dimensions, *counts = struct.unpack_from(f"{order}5i", start, 8)
        if dimensions in (2, 3) and min(counts) >= 0 and total == sum(counts):
            return order, counts
    return None


@np.errstate(invalid="ignore")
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
    rows = checked_rows(np.concatenate(parts, axis=1, dtype=float), "Particle {}".format)
    usual = float(np.median(np.concatenate(softenings)))
    types = np.repeat([kind for kind, _, _ in _TIPSY_FAMILIES], counts)
    settings = {"softening": float(f"{usual:.6g}")} if 0 < usual < np.inf else {}
    return Particles(
        rows, (GAS_NOTE,) * bool(counts[0]), types=types, settings=settings, gravity_source="TIPSY's convention"
    )
