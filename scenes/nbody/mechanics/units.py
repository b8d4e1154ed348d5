"""Systems of units. They set G and label plots, and no number in a file is ever converted."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from simloupe.scenes.errors import InputError

# CODATA 2018's G, the Julian year, and the IAU's lengths and nominal G·M. A product G·M is known far better than G.
_G, _DAY, _AU, _PARSEC = 6.6743e-11, 86400.0, 149597870700.0, 3.0856775814913673e16
_YEAR, _SUN = 365.25 * _DAY, 1.3271244e20
_LENGTHS = {"m": 1.0, "cm": 0.01, "km": 1e3, "Rsun": 6.957e8, "AU": _AU, "ly": 299792458 * _YEAR}
_LENGTHS |= {"pc": _PARSEC, "kpc": 1e3 * _PARSEC, "Mpc": 1e6 * _PARSEC}
_TIMES = {"s": 1.0, "hr": 3600.0, "day": _DAY, "yr": _YEAR, "kyr": 1e3 * _YEAR, "Myr": 1e6 * _YEAR, "Gyr": 1e9 * _YEAR}
_GMS = {"kg": _G, "g": _G / 1e3, "Mearth": 3.986004e14, "Mjup": 1.2668653e17, "Msun": _SUN, "1e10Msun": 1e10 * _SUN}
_ALSO_CALLED = {
    "m": "metre meter",
    "km": "kilometre kilometer",
    "pc": "parsec",
    "s": "sec second",
    "hr": "h hour",
    "day": "d",
    "yr": "y year",
    "kg": "kilogram",
    "Msun": "msol m☉ m⊙ sun solar solarmass solarmasses solmass",
    "Mjup": "mj mjupiter jupitermass",
    "Mearth": "m⊕ earthmass",
}
_SPELLINGS = {
    spelling + plural: name
    for name in (*_LENGTHS, *_TIMES, *_GMS)
    for spelling in (name.lower(), *_ALSO_CALLED.get(name, "").split())
    for plural in ("", "s" * (len(spelling) > 2 or spelling in ("yr", "hr")))
}
_SPELLINGS |= {f"{ten}{sun}": "1e10Msun" for ten in ("1e10", "1e+10", "10^10", "10**10") for sun in ("msun", "solmass")}
_SYSTEMS = {"si": "m s kg", "mks": "m s kg", "cgs": "cm s g"}
_USUAL_TIMES = {"Rsun": "day", "AU": "yr", "ly": "Myr", "pc": "Myr", "kpc": "Myr", "Mpc": "Gyr"}
_ROUNDED_G = 2e-3  # by which a G that the user gives may differ, as 4π² does for AU, years and solar masses


@dataclass(frozen=True)
class Units:
    """Their names, and their sizes in SI. With no names, the numbers are the user's own."""

    length: str = ""
    time: str = ""
    speed: str = ""
    mass: str = ""
    metres: float = 1.0
    seconds: float = 1.0
    gm: float = 1.0  # G times the unit of mass

    @property
    def gravity(self) -> float:
        return self.gm * self.seconds * self.seconds / (self.metres * self.metres * self.metres)

    def suits(self, gravity: float) -> bool:
        return not self.length or abs(gravity / self.gravity - 1) < _ROUNDED_G


def unit_named(text: str) -> str:
    """The usual spelling of a unit or of a speed, or "" if it is not known."""
    text = text.lower().strip()
    if name := _SPELLINGS.get(re.sub(r"[\s_]", "", text)):
        return name
    if text == "kms":
        return "km/s"
    over = re.fullmatch(r"([a-z]+)(?:\s*/\s*|[\s_]+per[\s_]+|[\s_.]+)([a-z]+)(?:\^?-1|⁻¹)?", text)
    length, time = (_SPELLINGS.get(part, "") for part in over.groups()) if over else ("", "")
    return f"{length}/{time}" if length in _LENGTHS and time in _TIMES else ""


def solar_masses_in(text: str) -> float:
    """For a unit of G·mass, such as "km^3/s^2"; or 0 if it is not known."""
    parts = re.fullmatch(r"([a-z]+)\W{0,2}[3³][\s/_.*]*([a-z]+)\W{0,3}[2²]", text.lower().strip())
    length, time = (_SPELLINGS.get(part, "") for part in parts.groups()) if parts else ("", "")
    if length not in _LENGTHS or time not in _TIMES:
        return 0.0
    return _LENGTHS[length] * _LENGTHS[length] * _LENGTHS[length] / (_TIMES[time] * _TIMES[time]) / _SUN


def units_near(metres: float, speed: float, gravity: float) -> str:
    """The named units with that length, that speed in m/s and that G, if there are any."""
    for length, mass in product(_LENGTHS, _GMS):
        for pace in ("km/s", *_TIMES) if abs(_LENGTHS[length] / metres - 1) < _ROUNDED_G else ():
            units = units_of(text := f"{length} {pace} {mass}")
            if abs(units.metres / units.seconds / speed - 1) < _ROUNDED_G and units.suits(gravity):
                return text
    return ""


def usual_time(length: str) -> str:
    return _USUAL_TIMES.get(length, "s")


@lru_cache(maxsize=16)
def units_of(text: str) -> Units:
    """From a length, a mass and either a time or a speed, in any order."""
    spelt = re.sub(r"(?i)\bsolar\s+mass", "solarmass", re.sub(r"\s*/\s*", "/", text))
    words = re.findall(r"[^\s,;]+", _SYSTEMS.get(text.strip().lower(), spelt))
    if not words:
        return Units()
    names = [unit_named(word) for word in words]
    lengths, masses = ([name for name in names if name in table] for table in (_LENGTHS, _GMS))
    paces = [name for name in names if name in _TIMES or "/" in name]
    if not (len(names) == 3 and len(lengths) == len(paces) == len(masses) == 1):
        strange = "".join(
            f"{word:.40} is not known. " for word, name in zip(words[:4], names, strict=False) if not name
        )
        raise InputError(
            f"units = {text!r:.80} cannot be used. {strange}Name a length ({', '.join(_LENGTHS)}), a time "
            f'({", ".join(_TIMES)}) or a speed such as km/s, and a mass ({", ".join(_GMS)}), as in "AU yr Msun".'
        )
    (length,), (mass,) = lengths, masses
    distance, _, time = paces[0].rpartition("/")
    distance = distance or length
    seconds = _TIMES[time] * (_LENGTHS[length] / _LENGTHS[distance])
    own_time = time if distance == length else f"{length}/({distance}/{time})"
    return Units(length, own_time, f"{distance}/{time}", mass, _LENGTHS[length], seconds, _GMS[mass])


def check_gravity(text: str, gravity: float) -> None:
    if not (units := units_of(text)).suits(gravity):
        raise InputError(
            f'G = {gravity:g} disagrees with units = "{text}", in which it is {units.gravity:.9g}. '
            'Leave G out, or set units = "".'
        )
