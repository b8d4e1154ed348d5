"""The oracle's own statement of a step, z ← f(z)^power + c, and of where a frame's cells lie."""

import math
from typing import Any, NamedTuple

import gmpy2
import numpy as np

from simloupe.scenes.mandelbrot.parameters import Mandelbrot
from simloupe.scenes.oracle import Numbers


class Step(NamedTuple):
    """One step of a formula, z ← f(z)^power + c."""

    formula: str
    power: int

    @property
    def is_analytic(self) -> bool:
        return self.formula == "mandelbrot"

    @property
    def has_creases(self) -> bool:
        return self.formula == "burning_ship"

    def signs(self, x: Numbers, y: Numbers) -> tuple[Any, Any]:
        """What f multiplies each part by."""
        if self.has_creases:
            return np.where(x < 0, -1, 1).astype(x.dtype), np.where(y < 0, -1, 1).astype(x.dtype)
        return 1, 1 if self.is_analytic else -1

    def precisely(self, z: Any) -> Any:
        """f(z)^power, in gmpy2's present context."""
        if not self.is_analytic:
            z = gmpy2.mpc(abs(z.real), abs(z.imag)) if self.has_creases else z.conjugate()
        return _precise_power(z, self.power)

    def apply(self, z: Numbers, cx: Numbers, cy: Numbers, of_c: float, slopes: bool) -> None:
        """In place, in the order that an exact frame is held to. Rows are x, y, and their slopes along Re and Im.

        An analytic formula needs only the first slope. `of_c` is what c adds to each.
        """
        if not self.is_analytic:
            across, up = self.signs(z[0], z[1])
            z[0::2] *= across
            z[1::2] *= up
        x, y = z[:2]
        if slopes:
            a, b = _power(x, y, self.power - 1)
            for at in range(2, len(z), 2):
                z[at], z[at + 1] = self.power * (a * z[at] - b * z[at + 1]), self.power * (a * z[at + 1] + b * z[at])
            z[2::3] += of_c
        x, y = _power(x, y, self.power)
        z[0], z[1] = x + cx, y + cy


def _power(x: Numbers, y: Numbers, power: int) -> tuple[Numbers, Numbers]:
    if power == 1:
        return x, y
    a, b = _power(x, y, power - 1 if power % 2 else power // 2)
    return (a * x - b * y, a * y + b * x) if power % 2 else (a * a - b * b, (2 * a) * b)


def _precise_power(z: Any, power: int) -> Any:
    if power == 2:
        return gmpy2.square(z)
    return z * _precise_power(z, power - 1) if power % 2 else gmpy2.square(_precise_power(z, power // 2))


def steepest(along_re: Numbers, along_im: Numbers) -> Numbers:
    """The most that z changes for a unit move in any direction, from its complex slopes in two."""
    most: Numbers = (np.abs(along_re - 1j * along_im) + np.abs(along_re + 1j * along_im)) / 2
    return most


def in_the_plane(scene: Mandelbrot, places: Any) -> Any:
    """From places in the picture, whose real part is to the right and whose imaginary part is up."""
    if scene.stretch != 1:
        way = np.exp(1j * math.radians(scene.stretch_angle))
        places = way * ((places / way).real * scene.stretch + 1j * (places / way).imag / scene.stretch)
    places = places * np.exp(1j * math.radians(scene.rotation))
    return places.conjugate() if scene.mirrored else places
