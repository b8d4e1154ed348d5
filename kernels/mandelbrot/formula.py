"""Escape-time formulas, z ← f(z)^power + c, in every form that the kernels and the reference orbit need them.

The fold f is a reflection, or none, at each point. So a formula is a subclass that says which, and has its own oracle.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import gmpy2
import numpy as np
import taichi as ti

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.internals import compile_time, held
from simloupe.kernels.mandelbrot.extended import NOTHING, doubled, number, plain, times, total

_MARGIN = 2e-4


@compile_time
def _raised(x: Value, y: Value, power: int) -> tuple[Value, Value]:
    """By squaring, from the highest bit down. The order is part of an exact result."""
    real, imaginary = x, y
    for bit in f"{power:b}"[1:]:
        real, imaginary = held(real * real - imaginary * imaginary), held((real + real) * imaginary)
        if bit == "1":
            real, imaginary = held(real * x - imaginary * y), held(real * y + imaginary * x)
    return real, imaginary


@ti.func
def _vector_raised(z: Value, power: Static) -> Value:
    return ti.Vector(_raised(z.x, z.y, power))


@ti.func
def _sum_of_products(a: Value, b: Value, power: Static) -> Value:
    """(aᵖ − bᵖ) / (a − b)"""
    if ti.static(power == 2):
        return a + b
    elif ti.static(power % 2):
        return times(a, _sum_of_products(a, b, ti.static(power - 1))) + _vector_raised(b, ti.static(power - 1))
    else:
        return times(a + b, _sum_of_products(_vector_raised(a, 2), _vector_raised(b, 2), ti.static(power // 2)))


def in_the_main_bulbs(x: Any, y: Any) -> Any:
    """`known_inside` for z² + c, in NumPy."""
    q = (x - 0.25) ** 2 + y * y
    return np.minimum(q * (q + x - 0.25) - 0.25 * y * y, (x + 1) ** 2 + y * y - 1 / 16) < -_MARGIN


@dataclass(frozen=True)
class EscapeFormula:
    """f(z) = z. Functions of x and y take numbers or lanes of them, and the others take vectors."""

    power: int = 2
    reflects: ClassVar[bool] = False  # so z is not analytic in c
    creased: ClassVar[bool] = False  # the reflection changes at the axes

    @ti.func
    def fold(self, x: Value, y: Value) -> Value:
        return self.reflected(x, y, x, y)

    @ti.func
    def reflected(self, x: Value, y: Value, dx: Value, dy: Value) -> Value:
        """A direction, as the fold at x + iy leaves it."""
        return dx, dy

    @ti.func
    def fold_change(self, reference: Value, delta: Value) -> Value:
        """f(Z + δ) − f(Z), with no cancellation."""
        return ti.Vector(self.reflected(reference.x, reference.y, delta.x, delta.y))

    def signs(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The fold's factors for each part, in NumPy."""
        return np.ones_like(x), np.ones_like(y)

    def fold_precisely(self, z: Any) -> Any:
        return z

    @ti.func
    def known_inside(self, x: Value, y: Value) -> Value:
        """A c that is well inside, by a margin that leaves rounding no say in any count."""
        if ti.static(self.power == 2 and not self.reflects):  # the cardioid and the largest bulb
            q = (x - 0.25) * (x - 0.25) + y * y
            return ti.min(q * (q + x - 0.25) - 0.25 * y * y, (x + 1) * (x + 1) + y * y - 0.0625) < -_MARGIN
        else:  # such a c keeps z within r, where r − rᵖ is greatest
            return x * x + y * y < ti.static(((1 - 1 / self.power) * self.power ** (1 / (1 - self.power))) ** 2 * 0.99)

    @ti.func
    def of(self, x: Value, y: Value) -> Value:
        real, imaginary = self.fold(x, y)
        return _raised(real, imaginary, self.power)

    @ti.func
    def slope(self, x: Value, y: Value) -> Value:
        """What a step multiplies a `reflected` direction by."""
        real, imaginary = self.fold(x, y)
        if ti.static(self.power == 2):
            return real + real, imaginary + imaginary
        else:
            real, imaginary = _raised(real, imaginary, ti.static(self.power - 1))
            return self.power * real, self.power * imaginary

    @ti.func
    def reflected_all(self, z: Value, directions: Value) -> Value:
        """One direction, or two end to end."""
        result = directions
        for at in ti.static(range(0, directions.n, 2)):
            result[at], result[at + 1] = self.reflected(z.x, z.y, directions[at], directions[at + 1])
        return result

    @ti.func
    def carried(self, z: Value, directions: Value) -> Value:
        """Through one step."""
        return times(ti.Vector(self.slope(z.x, z.y)), self.reflected_all(z, directions))

    @ti.func
    def secant(self, reference: Value, delta: Value) -> Value:
        """((Z + δ)ᵖ − Zᵖ) / δ, with no cancellation. Both have been folded."""
        if ti.static(self.power == 2):
            return reference + reference + delta
        else:
            return _sum_of_products(reference + delta, reference, self.power)

    @ti.func
    def extended_secant(self, reference: Static, delta: Static) -> Value:
        if ti.static(self.power == 2):
            return total(doubled(reference), delta)
        else:
            exponent = ti.max(reference.e, delta.e, NOTHING)
            secant = self.secant(plain(reference, -exponent), plain(delta, -exponent))
            return number(secant, ti.max(exponent * (self.power - 1), NOTHING))

    @ti.func
    def extended_slope(self, z: Static) -> Value:
        return ti.Struct(m=ti.Vector(self.slope(z.m.x, z.m.y)), e=ti.max(z.e * (self.power - 1), NOTHING))

    def precisely(self, z: Any) -> Any:
        """f(z)^power, in gmpy2's present context."""
        raised = z = self.fold_precisely(z)
        for bit in f"{self.power:b}"[1:]:
            raised = gmpy2.square(raised) * z if bit == "1" else gmpy2.square(raised)
        return raised


class Tricorn(EscapeFormula):
    """f(z) is the conjugate."""

    reflects = True

    @ti.func
    def reflected(self, x: Value, y: Value, dx: Value, dy: Value) -> Value:
        return dx, -dy

    def signs(self, x: Any, y: Any) -> tuple[Any, Any]:
        return np.ones_like(x), -np.ones_like(y)

    def fold_precisely(self, z: Any) -> Any:
        return z.conjugate()


class BurningShip(EscapeFormula):
    """f(z) = |Re z| + i·|Im z|"""

    reflects = creased = True

    @ti.func
    def fold(self, x: Value, y: Value) -> Value:
        return abs(x), abs(y)

    @ti.func
    def reflected(self, x: Value, y: Value, dx: Value, dy: Value) -> Value:
        return ti.select(x < 0, -dx, dx), ti.select(y < 0, -dy, dy)

    @ti.func
    def fold_change(self, reference: Value, delta: Value) -> Value:
        outward, twice = ti.select(reference < 0, -delta, delta), abs(reference) + abs(reference)
        return ti.max(outward, -twice - outward)

    def signs(self, x: Any, y: Any) -> tuple[Any, Any]:
        return np.where(x < 0, -1.0, 1.0), np.where(y < 0, -1.0, 1.0)

    def fold_precisely(self, z: Any) -> Any:
        return gmpy2.mpc(abs(z.real), abs(z.imag))


FORMULAS = {"mandelbrot": EscapeFormula, "burning_ship": BurningShip, "tricorn": Tricorn}
