"""A step's ball in space: how to sample it, and its Green's function for Δ − screening."""

import math

import taichi as ti

from simloupe.kernels.annotations import Float, Static, Value, Vec3
from simloupe.kernels.elementary import polynomial
from simloupe.kernels.philox import uniform
from simloupe.kernels.wos.balls import heading

# Series in q = screening·r²/6, good to q = 1: cosh x and sinh x / x, for x = r·√screening.
_COSH, _SINH = (tuple(6**k / math.factorial(2 * k + odd) for k in range(8)) for odd in (0, 1))


@ti.func
def frame_about(unit: Value) -> Value:
    """Right-handed rows, of which it is the last (Duff and others, 2017)."""
    sign = ti.select(unit.z < 0, -1.0, 1.0)
    lean = unit.xy * (-1 / (sign + unit.z))
    first = Vec3(1 + sign * (unit.x * lean.x), sign * (unit.x * lean.y), -sign * unit.x)
    return ti.Matrix.rows([first, Vec3(unit.x * lean.y, sign + unit.y * lean.y, -unit.y), unit])


@ti.dataclass
class Sphere:
    """The ball of one step in space. It has the methods of `Disc`."""

    centre: Vec3
    radius: Float
    screening: Float

    @ti.func
    def direction(self, words: Static) -> Value:
        height = 2 * uniform(words[1]) - 1
        return Vec3(heading(words[0]) * ti.sqrt((1 - height) * (1 + height)), height)

    @ti.func
    def chord(self, words: Static) -> Value:
        direction, offset = self.direction(words), self.radius * uniform(words[3])
        across, aside = frame_about(direction), heading(words[2]) * offset
        return self.centre + (aside.x * across[0, :] + aside.y * across[1, :]), direction, offset

    @ti.func
    def chord_weight(self, offset: Value) -> Value:
        """Chords crowd towards the centre, and so cancel the Green's function's pole."""
        return 2 * offset

    @ti.func
    def source_share(self, words: Static) -> Value:
        """The middle one of three even draws, from bits that nothing else uses, is as dense as s·(1 − s)."""
        a, b, c = int(words[2] >> 16), int(words[2] & 0xFFFF), int((words[1] & 255) << 8 | words[3] & 255)
        return (max(min(a, b), min(max(a, b), c)) + 0.5) * 2.0**-16

    @ti.func
    def exit_time(self) -> Value:
        return self.radius * self.radius * (1 / 6)

    @ti.func
    def attenuation(self) -> Value:
        return polynomial(self.exit_time() * self.screening, _SINH)

    @ti.func
    def girth(self) -> Value:
        return 4 * math.pi * self.radius

    @ti.func
    def shrinkage(self, share: Value) -> Value:
        return share * share

    @ti.func
    def return_odds(self, distance: Value) -> Value:
        return self.radius / distance

    @ti.func
    def green(self, share: Value, screened: Static) -> Value:
        near = min(max(share, 1e-9), 1 - 2.0**-20)
        far, weight = 1 - near, 1.0
        green = unscreened = far / near
        if ti.static(screened):
            q, rim = far * far * (self.exit_time() * self.screening), self.attenuation()
            green = unscreened * (polynomial(q, _SINH) / rim)
            weight = (near * polynomial(q, _COSH) + far * polynomial(q, _SINH)) / rim
        return green, unscreened, weight
