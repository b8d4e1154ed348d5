"""The escape-time formula, z ← f(z) + c, in every form that the kernels and the reference orbit need it.

Another analytic formula is another such class, and its own oracle.
"""

from dataclasses import dataclass
from typing import Any

import taichi as ti

from simloupe.kernels.annotations import Static, Value
from simloupe.kernels.mandelbrot import extended

_MARGIN = 2e-4


@dataclass(frozen=True)
class Quadratic:
    """f(z) = z²"""

    power = 2

    @ti.func
    def of(self, x: Value, y: Value) -> Value:
        """For numbers or for lanes of them, as is `slope`."""
        return x * x - y * y, (x + x) * y

    @ti.func
    def slope(self, x: Value, y: Value) -> Value:
        return x + x, y + y

    @ti.func
    def known_inside(self, x: Value, y: Value) -> Value:
        """Well inside the cardioid or the largest bulb, by a margin that leaves rounding no say in any count."""
        q = (x - 0.25) * (x - 0.25) + y * y
        return ti.min(q * (q + x - 0.25) - 0.25 * y * y, (x + 1) * (x + 1) + y * y - 0.0625) < -_MARGIN

    @ti.func
    def secant(self, reference: Value, delta: Value) -> Value:
        """(f(Z + δ) − f(Z)) / δ, with no cancellation."""
        return reference + reference + delta

    @ti.func
    def extended_secant(self, reference: Static, delta: Static) -> Value:
        return extended.total(extended.doubled(reference), delta)

    @ti.func
    def extended_slope(self, z: Static) -> Value:
        return extended.doubled(z)

    def precisely(self, context: Any, z: Any) -> Any:
        """f(z) in a gmpy2 context."""
        return context.square(z)

    def series(self, z: Any, one: Any) -> tuple[Any, Any]:
        """f′(Z) and f″(Z)/2, from which skips are made. They are the host's numbers, with `plus` and `times`."""
        return z.plus(z), one
