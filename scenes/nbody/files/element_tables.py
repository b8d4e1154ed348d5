"""Tables of orbital elements: what their titles mean, and the bodies that they describe."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

import numpy as np

from simloupe.scenes.errors import InputError, MissingSettingError
from simloupe.scenes.nbody.files import columns
from simloupe.scenes.nbody.files.particles import MOST_NAMES, OrbitalElements, Particles, checked_rows
from simloupe.scenes.nbody.mechanics.elements import ANGLES, ELEMENTS, STAND_INS, motion_from
from simloupe.scenes.nbody.mechanics.units import unit_named
from simloupe.scenes.oracle import Numbers

PRIMARY = "primary"
_BY_CASE = {"M": "M", "Omega": "Omega", "OMEGA": "Omega", "Ω": "Omega", "Q": None}  # Q is the apocentre
_ALSO_CALLED = {
    "m": "mass masses gm",
    "a": "sma semimajoraxis semimajor",
    "q": "pericentre pericenter periheliondistance",
    "e": "ec ecc eccentricity",
    "inc": "i in incl inclination",
    "Omega": "om node lan raan ascendingnode longitudeofascendingnode longnode",
    "omega": "ω w peri argperi argp aop argumentofpericentre argumentofpericenter argumentofperiapsis",
    "pomega": "ϖ varpi longperi longitudeofpericentre longitudeofpericenter longitudeofperihelion",
    "M": "ma m0 meananomaly",
    "f": "ν nu ta trueanomaly",
    "lambda": "λ l meanlongitude",
    PRIMARY: "parent orbits centre center",
}
_MEANINGS = {other: name for name, others in _ALSO_CALLED.items() for other in others.split()}
_MEANINGS |= {name: name for name in _ALSO_CALLED if name.islower()}
_DEGREES, _RADIANS = ("deg", "degs", "degree", "degrees", "°"), ("rad", "rads", "radian", "radians")


def _meaning(title: str) -> str | None:
    words = re.findall(r"[^\W_]+", columns.without_units(title))
    for count in range(len(words), 0, -1):
        unit, name = columns.unit_in(title, count), "".join(words[:count])
        if count == len(words) or unit in _DEGREES + _RADIANS or unit_named(unit):
            if name == "M" and unit_named(unit):
                return "m"
            if name in _BY_CASE or name.lower() in _MEANINGS:
                return _BY_CASE[name] if name in _BY_CASE else _MEANINGS[name.lower()]
    return plain if (plain := columns.meanings([title])[0]) in (columns.NAME, columns.SKIP) else None


def is_header(titles: Sequence[str]) -> bool:
    found = set(map(_meaning, titles))
    enough = len(found - {None}) > 2 and "m" in {*found, *map(str.lower, titles)}
    return bool(found & {"a", "q"}) and (enough or {"e", "inc"} <= found)


def _ask(cause: str, example: Sequence[str]) -> NoReturn:
    known = ", ".join(("m", *ELEMENTS, *STAND_INS, columns.NAME, PRIMARY, columns.SKIP))
    advice = f"Choose from {known}. Add _deg or _rad to an angle."
    raise MissingSettingError(
        f'{cause} Name all {len(example)} columns in their order, as in --set columns="{" ".join(example)}". {advice}',
        "columns",
        f"{cause} What are the {len(example)} columns, as in: {' '.join(example)}? {advice}",
    )


def _example(titles: Sequence[str], found: Sequence[str | None], width: int) -> list[str]:
    """Each quantity once. An M before the orbit's size is likelier a mass, and the first of two omegas the node."""
    names = list(found)
    if "m" not in names and "M" in names[: next(at for at, name in enumerate(names) if name in ("a", "q"))]:
        names[names.index("M")] = "m"
    if names.count("m") > 1 and "M" not in names:
        names[len(names) - 1 - names[::-1].index("m")] = "M"
    if names.count("omega") > 1 and "Omega" not in names:
        names[names.index("omega")] = "Omega"
    marks = [next((f"_{unit[:3]}" for unit in ("deg", "rad") if unit in title.lower()), "") for title in titles]
    once = [
        name + marks[at] * (name in ANGLES) if name and name not in names[:at] else columns.SKIP
        for at, name in enumerate(names)
    ]
    return [*once, *[columns.SKIP] * width][:width]


class ElementTable:
    """What a header of elements says. `places` gives each quantity's column."""

    def __init__(self, titles: Sequence[str], sample: columns.Sample, source: str) -> None:
        found, width = list(map(_meaning, titles)), len(sample)
        self._example = _example(titles, found, width)
        if len(titles) != width:
            _ask(f"{source} names {len(titles)} columns, but the rows have {width}.", self._example)
        if twice := [name for name in _ALSO_CALLED if found.count(name) > 1]:
            _ask(f"{source} has {twice[0]} twice. M is an angle and m a mass; Omega is the node.", self._example)
        if "m" in self._example and "m" not in found:
            _ask(f"{source} has no masses: M is the mean anomaly, and m the mass.", self._example)
        places = {name: found.index(name) for name in (*_ALSO_CALLED, columns.NAME) if name in found}
        for stand_in, usual in reversed(STAND_INS.items()):  # of two columns that say the same, the usual one is read
            if usual in places or (stand_in == "f" and "lambda" in places):
                places.pop(stand_in, None)
        unknown = ", ".join(repr(title) for title, meaning in zip(titles, found, strict=True) if meaning is None)
        missing = ", ".join(name for name in ELEMENTS if name not in {STAND_INS.get(one, one) for one in places})
        if unknown and missing:  # a column that is not understood may be the very one that is missing
            _ask(f"{source} has no {missing}, and {unknown} is not known.", self._example)
        self.places, self._titles = places, {name: titles[place] for name, place in places.items()}
        self.notes = [f"Columns that are not used: {unknown}."] * bool(unknown)
        self.notes += [f"Elements that are not given are taken as 0: {missing}."] * bool(missing)
        sun = {"m": "m [Msun]"} if "m" not in places and any(map(columns.unit_of, self._titles.values())) else {}
        self._scales = columns.scales_in_titles(self._titles | sun, ("a", "q"), ())
        self.notes += self._scales.notes

    def _in_radians(self, values: Mapping[str, Numbers]) -> dict[str, Numbers]:
        """Angles with no unit have that of the others. If none has one, only small angles can be taken for radians."""
        marks = {
            name: set(re.findall(r"°|[a-z]+", self._titles[name].lower())) for name in ANGLES if name in self._titles
        }
        degrees, radians = ([name for name in marks if marks[name] & set(words)] for words in (_DEGREES, _RADIANS))
        if bare := [name for name in marks if name not in degrees + radians]:
            turns = [
                name for name in bare if np.abs(values[name]).max() > (math.pi if name == "inc" else math.tau) + 0.01
            ]
            if (degrees and radians) or (turns and not (degrees or radians)):
                example = [f"{name}_deg" if name in bare else name for name in self._example]
                _ask(f"The column {(turns or bare)[0]} has no unit, and could be in degrees or in radians.", example)
            if not (degrees or radians):
                self.notes.append("Angles are taken as radians. For degrees, end their titles in _deg.")
            degrees += bare * bool(degrees)
        return {name: column * (math.pi / 180) if name in degrees else column for name, column in values.items()}

    def bodies(
        self, values: Mapping[str, Numbers], names: Sequence[str], primaries: Sequence[str], lines: Sequence[int]
    ) -> Particles:
        """About the centre of mass, for G = 1."""
        elements = self._in_radians(values)
        size = "a" if "a" in elements else "q"
        if "m" not in elements:  # as in lists of asteroids
            if elements[size].all():
                elements = {name: np.append(0, column) for name, column in elements.items()}
                lines, names, primaries = [0, *lines], names and ["Sun", *names], primaries and ["", *primaries]
            elements["m"] = (elements[size] == 0) * 1.0
            self.notes.append("There are no masses, so the bodies have none, and orbit a first one of mass 1.")

        def line(body: int) -> str:
            return f"Line {lines[body]}"

        mass = elements.pop("m") * self._scales.mass_factor
        rows = checked_rows(np.vstack([mass, np.zeros((6, len(mass)))]), line)
        if len(central := np.flatnonzero(elements[size] == 0)) != 1:
            fault = f"{line(central[1])} is the second" if len(central) else "It has no"
            raise InputError(
                f"{fault} row with {size} = 0. Give one, for the central body: its mass, and 0 for each element."
            )
        about = _primaries(names, primaries, len(mass), int(central[0]), line)
        placed = np.arange(len(mass)) == central[0]
        while (ready := ~placed & placed[about]).any():
            own = {name: column[ready] for name, column in elements.items()}
            gm = mass[ready] + mass[about[ready]]
            rows[1:, ready] = rows[1:, about[ready]] + np.vstack(motion_from(own, np.where(gm > 0, gm, np.nan)))
            placed |= ready
        if not placed.all():
            raise InputError(f"{line(int(placed.argmin()))} has primaries that run in a circle. Mend them.")
        if not (sound := np.isfinite(rows).all(axis=0)).all():
            raise InputError(
                f"{line(int(sound.argmin()))} is no orbit. An ellipse has a > 0 and e from 0 to under 1, a hyperbola "
                "has a < 0 and e > 1, and a parabola needs q and f. The body or its primary must have a mass."
            )
        if mass.any():
            rows[1:] -= np.array([[math.fsum(row * mass) / math.fsum(mass)] for row in rows[1:]])
        whose = "its primary" if primaries else "the central body"
        self.notes.append(f"Each body's elements are about {whose}. The centre of mass is put at rest at the origin.")
        about[central] = central
        labels, orbits = tuple(names) * (len(names) <= MOST_NAMES), OrbitalElements(elements, about)
        return Particles(
            rows, tuple(self.notes), labels, units=self._scales.units, orbits=orbits, holds_gm=self._scales.holds_gm
        )


def _primaries(
    names: Sequence[str], primaries: Sequence[str], count: int, central: int, line: Callable[[int], str]
) -> Numbers:
    """Each is a name, or else a body's number from 0. A blank is the central body."""
    about = np.full(count, central)
    numbers = {name.casefold(): body for body, name in reversed(list(enumerate(names)))} | {"": central, "-": central}
    for body, primary in enumerate(primaries):
        number = numbers.get(primary.casefold(), int(primary) if re.fullmatch(r"[0-9]{1,9}", primary) else count)
        if number >= count:
            raise InputError(f"{line(body)} orbits {primary!r:.40}, which is no body's name, nor its number from 0.")
        about[body] = number
    return about
