"""Other programs' ways of writing a formula. Each comes to a list of Fraktaler 3's operations on z."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from simloupe.scenes.errors import InputError
from simloupe.scenes.mandelbrot.parameters import MAX_POWER

FOLDS = ("absx", "absy", "negx", "negy")
FOLDS_OF = {"mandelbrot": (), "burning_ship": ("absx", "absy"), "tricorn": ("negy",)}


class _Register(NamedTuple):
    """A power of z, whose parts may have lost their signs first. The result's parts then have these."""

    unsigned: frozenset[str] = frozenset()
    power: int = 1
    across: int = 1
    up: int = 1

    def times(self, other: "_Register") -> "_Register | None":
        if (self.unsigned, self.across * self.up) != (other.unsigned, other.across * other.up):
            return None
        return _Register(self.unsigned, self.power + other.power, self.across * other.across, self.up * other.across)


def refusal(what: str) -> InputError:
    return InputError(
        f"{what}. Simloupe draws the Mandelbrot set, the Burning Ship and the tricorn, with powers 2 to {MAX_POWER}."
    )


def operations(folds: Iterable[str], power: object) -> list[str]:
    if power not in range(2, MAX_POWER + 1):
        raise refusal(f"Its formula has power {power}")
    return [*folds, "store", *["mul"] * (range(MAX_POWER + 1).index(power) - 1)]  # type: ignore[arg-type]


def formula_settings(steps: Iterable[Sequence[str]], as_given: str) -> dict[str, object]:
    """The settings for steps that are taken in turn, which must all be the same."""
    found = {_step(step) for step in steps}
    if len(found) > 1:
        raise refusal(f"It is a hybrid of several formulas ({as_given:.200})")
    if (step := next(iter(found), None)) is None:
        raise refusal(f"It is another formula ({as_given:.200})")
    operations((), step[1])
    return {"formula": step[0], "power": step[1]}


def _step(step: Sequence[str]) -> tuple[str, int] | None:
    z: _Register | None = _Register()
    stored = None
    for name in step:
        if z is None or z.power > 1 << 16:
            return None
        if name == "store":
            stored = z
        elif name == "sqr" or (name == "mul" and stored):
            z = z.times(stored if name == "mul" and stored else z)
        elif name in ("negx", "negy"):
            z = z._replace(across=-z.across) if name == "negx" else z._replace(up=-z.up)
        elif name in ("absx", "absy") and z.power == 1:
            z = (z._replace(across=1) if name == "absx" else z._replace(up=1))._replace(unsigned=z.unsigned | {name})
        else:
            return None
    if z is None or z.across < 0:
        return None
    folds = (*sorted(z.unsigned), *["negy"] * (z.up < 0))
    return next(((name, z.power) for name in FOLDS_OF if FOLDS_OF[name] == folds), None)
