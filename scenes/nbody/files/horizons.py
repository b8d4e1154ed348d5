"""Vectors from JPL's Horizons: its own text, or the table that astroquery makes of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.files import columns
from simloupe.scenes.nbody.files.fields import Line
from simloupe.scenes.nbody.files.particles import MOST_NAMES, USUAL, Particles, check_count, checked_rows
from simloupe.scenes.nbody.mechanics.units import solar_masses_in

START = "$$SOE"
# G·M in km³/s² by Horizons's numbers, from DE440 (Park and others 2021, AJ 161, 105). A planet has its moons' too.
_GMS = {10: 132712440041.279419, 399: 398600.435507, 301: 4902.800118, 3: 398600.435507 + 4902.800118}
_SYSTEMS = {1: 22031.868551, 2: 324858.592, 4: 42828.375816, 5: 126712764.1, 6: 37940584.8418}
_SYSTEMS |= {7: 5794556.4, 8: 6836527.10058, 9: 975.5}
_GMS |= _SYSTEMS | {100 * system + 99: gm for system, gm in _SYSTEMS.items()}
_UNITS = {"AU-D": "AU day Msun", "KM-S": "km s Msun", "KM-D": "km day Msun"}
_NUMBER = r"[-+]?\d*\.\d+E[-+]\d+"
_SETTINGS = re.compile(r"(Target body name|Center body name|Output units|Reference frame|Output type)\s*:\s*([^{,]*)")


class StateVector(NamedTuple):
    """One body's position and velocity on one date."""

    line: int
    target: str  # such as "Earth (399)"
    date: float
    motion: Sequence[float]


def plain(title: str) -> str:
    return re.sub(r"[\W_]", "", columns.without_units(title).lower())


def is_table(titles: Sequence[str]) -> bool:
    """Of astroquery's, unless the user has added masses."""
    return {"targetname", "datetimejd"} <= set(map(plain, titles)) and "m" not in columns.meanings(titles)


def bodies(vectors: Sequence[StateVector], units: str = _UNITS["AU-D"]) -> Particles:
    """Each target's first."""
    chosen = sorted({one.target: one for one in reversed(vectors)}.values())
    check_count(len(chosen))
    if late := [one for one in chosen if one.date != chosen[0].date]:
        raise InputError(
            f"Line {late[0].line} starts {late[0].target} at JD {late[0].date}, and the first body starts at "
            f"{chosen[0].date}. Fetch every body for the same date."
        )
    named = [re.fullmatch(r"(\D.*?) \((-?\d{1,9})\)", one.target) for one in chosen]
    numbers = [int(name[2]) if name else 0 for name in named]
    if twice := [number for number in numbers if number > 100 and number in _GMS and number // 100 in numbers]:
        raise InputError(f"It holds body {twice[0]} and its system's barycentre, which has its mass too. Remove one.")
    masses = np.array([_GMS.get(number, 0.0) for number in numbers]) * solar_masses_in("km3/s2")
    rows = checked_rows(
        np.vstack([masses, np.transpose([one.motion for one in chosen])]), lambda at: f"Line {chosen[at].line}"
    )
    massless = ", ".join(one.target for one, mass in zip(chosen, masses, strict=True) if not mass)
    notes = {
        f"It is an ephemeris, so only the first row of each body is read, at JD {chosen[0].date}.": len(chosen)
        < len(vectors),
        "Horizons gives no masses, so the Sun, the planets and the Moon have those of DE440.": masses.any(),
        f"These have no mass: {massless:.200}.": massless,
        "The Sun is not among the bodies. If they orbit it, add its vectors to the file, or "
        '--set "potential=-G/hypot(x, y, z)".': 10 not in numbers,
    }
    names = tuple(name[1] if name else one.target for name, one in zip(named, chosen, strict=True))
    return Particles(rows, tuple(filter(notes.get, notes)), names * (len(names) <= MOST_NAMES), units=units)


def _records(lines: Iterator[Line]) -> Iterator[tuple[int, str]]:
    """Up to the end of an ephemeris. One starts with its Julian date, and may take several lines."""
    record: tuple[int, str] | None = None
    for number, text in lines:
        starts = re.match(r"\s*(\d+\.\d+\s*[,=]|\$\$EOE)", text)
        if record and starts:
            yield record
        if "$$EOE" in text:
            return
        record = (number, text) if starts or not record else (record[0], record[1] + text)
    raise InputError("It is cut short: an ephemeris has no $$EOE. Fetch it again.")


def read(lines: Iterable[Line]) -> Particles:
    """Several bodies' outputs may follow one another."""
    vectors, said, first, titles = list[StateVector](), dict[str, str](), dict[str, str](), ""
    for number, text in (lines := iter(lines)):
        if setting := _SETTINGS.match(text):
            said[setting[1]], titles = setting[2].strip(), ""
        if not text.startswith(START):
            titles = titles[-2000:] + text
            continue
        target, first = said.pop("Target body name", f"body {len(vectors)}"), first or said.copy()
        if other := [key for key in first if first[key] != said[key] and key != "Target body name"]:
            raise InputError(f"The ephemeris at line {number} has another {other[0].lower()}. Fetch them all alike.")
        for line, record in _records(lines):
            date, motion = re.match(r"\s*\d+\.\d+", record), re.findall(_NUMBER, record)
            if not (date and len(motion) >= 6 and re.search(r"\bX\W+Y\W+Z\W+VX\b", titles)):
                raise InputError(
                    f"Line {line} has no position and velocity. Ask Horizons for a Vector Table with the whole state."
                )
            vectors.append(StateVector(line, target, float(date[0]), tuple(map(float, motion[: len(USUAL) - 1]))))
    if (units := _UNITS.get(first.get("Output units", "").upper())) is None:
        raise InputError("It does not give its output units. Keep Horizons's whole text, with the lines before $$SOE.")
    return bodies(vectors, units)
