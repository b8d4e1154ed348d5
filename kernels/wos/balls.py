"""A step's ball in the plane: how to sample it, and its Green's function for Δ − screening."""

import math

import taichi as ti

from simloupe.kernels.annotations import Float, Static, Value, Vec2
from simloupe.kernels.elementary import polynomial
from simloupe.kernels.philox import uniform

_COSINE, _SINE = (tuple((-1) ** k / math.factorial(2 * k + odd) for k in range(5)) for odd in (0, 1))
# Series in q = screening·r²/4, good to q = 1: I₀, the part of K₀ that has no logarithm, and r times their derivatives.
_I0 = tuple(1 / math.factorial(k) ** 2 for k in range(7))
_K0 = tuple(sum(1 / j for j in range(1, k + 1)) * term for k, term in enumerate(_I0))
_I0_SLOPE, _K0_SLOPE = (tuple(2 * k * term for k, term in enumerate(series)) for series in (_I0, _K0))


@ti.func
def perpendicular(vector: Static) -> Value:
    return ti.Vector([-vector.y, vector.x])


@ti.func
def heading(word: Value) -> Value:
    """From float32 series over an eighth of a turn each way, which cost a consumer card far less than float64."""
    angle, quarter = (uniform(word << 2) - 0.5) * (math.pi / 2), int(word >> 30)
    way = ti.Vector([polynomial(angle * angle, _COSINE), polynomial(angle * angle, _SINE) * angle])
    way = ti.select(quarter & 1, perpendicular(way), way)
    return ti.select(quarter & 2, -way, way)


@ti.dataclass
class Disc:
    """The ball of one step in the plane.

    Places in it are shares of its radius. `screened` leaves Bessel's functions out of a kernel that needs none.
    """

    centre: Vec2
    radius: Float
    screening: Float

    @ti.func
    def direction(self, words: Static) -> Value:
        """It must be independent of `source_share`, and of `uniform(words[3])`."""
        return heading(words[0])

    @ti.func
    def chord(self, words: Static) -> Value:
        """Its middle, its direction and its offset from the centre. It meets each length of wall equally often.

        Over the walls that it crosses, `chord_weight`·`green` sums on average to twice the integral of G.
        """
        direction, offset = heading(words[0]), self.radius * (2 * uniform(words[1]) - 1)
        return self.centre + offset * perpendicular(direction), direction, offset

    @ti.func
    def chord_weight(self, offset: Value) -> Value:
        return self.radius

    @ti.func
    def source_share(self, words: Static) -> Value:
        """As dense as the Green's function is without screening."""
        return ti.sqrt((1 - uniform(words[1])) * (1 - uniform(words[2])))

    @ti.func
    def exit_time(self) -> Value:
        """The integral of that Green's function."""
        return self.radius * self.radius * 0.25

    @ti.func
    def attenuation(self) -> Value:
        """What screening divides a weight by, on its way to the rim."""
        return polynomial(self.exit_time() * self.screening, _I0)

    @ti.func
    def girth(self) -> Value:
        """`green` over this is the Green's function."""
        return math.tau

    @ti.func
    def shrinkage(self, share: Value) -> Value:
        """The size of a smaller sphere, over the rim's."""
        return share

    @ti.func
    def return_odds(self, distance: Value) -> Value:
        """That a walk from so far away ever meets this ball."""
        return 1.0

    @ti.func
    def green(self, share: Value, screened: Static) -> Value:
        """2π times the Green's function, the same without screening, and the weight that reaches that far."""
        logarithm = -ti.log(min(max(share, 1e-9), 1 - 2.0**-20))
        green, weight = logarithm, 1.0
        if ti.static(screened):
            rim = self.exit_time() * self.screening
            q, factor = share * share * rim, logarithm - polynomial(rim, _K0) / polynomial(rim, _I0)
            bessel = polynomial(q, _I0)
            green = bessel * factor + polynomial(q, _K0)
            weight = (bessel - polynomial(q, _I0_SLOPE) * factor) - polynomial(q, _K0_SLOPE)
        return green, logarithm, weight
