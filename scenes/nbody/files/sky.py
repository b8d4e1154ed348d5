"""Stars as Gaia lists them: by their places and motions on the sky."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.files import columns
from simloupe.scenes.nbody.mechanics.units import unit_named, units_of
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import sincos

UNITS = "pc km/s Msun"
# With the unit that each must have, and its other titles.
_QUANTITIES = {
    "ra": ("deg", "raicrs radeg raj2000"),
    "dec": ("deg", "de deicrs decicrs dedeg decdeg dej2000"),
    "parallax": ("mas", "plx"),
    "pmra": ("mas/yr", "pmracosdec"),
    "pmdec": ("mas/yr", "pmde"),
    "radial_velocity": ("km/s", "radialvelocity rv vrad"),
    "m": ("Msun", "mass massflame"),
}
_MEANINGS = {other: name for name, (_, others) in _QUANTITIES.items() for other in (name, *others.split())}
_ASTROMETRY = tuple(_QUANTITIES)[:6]


def _meanings(titles: Sequence[str]) -> list[str | None]:
    return [_MEANINGS.get(re.sub(r"[\W_]", "", columns.without_units(title).lower())) for title in titles]


def is_header(titles: Sequence[str]) -> bool:
    return {"ra", "dec", "parallax"} <= set(_meanings(titles))


def places_in(titles: Sequence[str], source: str) -> dict[str, int]:
    found = _meanings(titles)
    if missing := [name for name in _ASTROMETRY if name not in found]:
        raise InputError(
            f"{source} has no {', '.join(missing)}. A star needs {', '.join(_ASTROMETRY)}: query them all."
        )
    places = {name: found.index(name) for name in _QUANTITIES if name in found}
    for name, place in places.items():
        unit, wanted = columns.unit_in(titles[place], 9), _QUANTITIES[name][0]
        if unit and (unit_named(unit) or re.sub(r"\s|[. *]\s*(?=yr)|\**\^?-1|/|rees?$", "", unit)) not in (
            wanted,
            wanted.replace("/", ""),
        ):
            raise InputError(f"{source} gives {name} in {unit:.40}. Convert it to {wanted}, as Gaia has it.")
    return places


def stars(values: Mapping[str, Numbers]) -> tuple[Numbers, Numbers, list[str]]:
    """Rows of m, x, y, z, vx, vy and vz about the Sun, on equatorial axes; which stars they are of; and notes."""
    kept = np.isfinite([values[name] for name in _ASTROMETRY]).all(axis=0) & (values["parallax"] > 0)
    if not kept.any():
        raise InputError("No star has a positive parallax, a proper motion and a radial velocity. Query some that do.")
    ra, dec, parallax, east, north, away = (values[name][kept] for name in _ASTROMETRY)
    (sin_a, cos_a), (sin_d, cos_d) = (sincos(angle * (math.pi / 180)) for angle in (ra, dec))
    outwards = np.stack([cos_d * cos_a, cos_d * sin_a, sin_d])
    across = east * np.stack([-sin_a, cos_a, 0 * ra]) + north * np.stack([-sin_d * cos_a, -sin_d * sin_a, cos_d])
    year, mass = units_of("AU yr Msun"), values["m"][kept] if "m" in values else np.full(len(ra), np.nan)
    velocity = away * outwards + across * (year.metres / year.seconds / 1000) / parallax
    dropped = f"{np.count_nonzero(~kept):,} of {len(kept):,} stars"
    notes = {
        "Places on the sky are turned into pc and km/s about the Sun, on equatorial axes.": True,
        f"{dropped} lack a motion or a parallax, and are left out.": not kept.all(),
        f"{np.count_nonzero(np.isnan(mass)):,} stars have no mass, and are given the Sun's.": np.isnan(mass).any(),
    }
    rows = np.vstack([np.where(np.isnan(mass), 1, mass), outwards * (1000 / parallax), velocity])
    return rows, np.flatnonzero(kept), [note for note, applies in notes.items() if applies]
