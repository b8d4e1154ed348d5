"""What a path aims at in search of light: the sun, glowing parts and lamps.

The table holds a row for each ball, of which the sun is the first, and then one for each lamp. Every row starts with
the chance that it is chosen.
"""

import math

import taichi as ti

from simloupe.kernels.annotations import Array, Value, Vec3
from simloupe.kernels.internals import local_object
from simloupe.kernels.lanes import load
from simloupe.kernels.raymarch.packets import greatest, least
from simloupe.kernels.raymarch.tracing.scattering import around, root, tangents, unit

BALL = 7  # chance; centre; 1, or 0 for the sun, whose centre moves with the viewer; radius; and radius in a caustic
LAMP = 13  # chance; centre; half of each side, whose cross product is its front; radiance


@local_object
class Sources:
    """The lights that a path can aim at."""

    def __init__(self, table: Array, lighting: Value) -> None:
        self._table, self._lighting = table, lighting

    @ti.func
    def _cone(self, row: Value, point: Value, caustic: Value) -> Value:
        """A ball's direction, and 1 less the cosine of its angular radius. That is 0 from inside it."""
        towards = load(self._table, row + 1, 3) - point * self._table[row + 4]
        radius = self._table[row + 5 + caustic]
        sine_squared = radius * radius / greatest(towards.norm_sqr(), 1e-30)
        return unit(towards), ti.select(sine_squared < 1, sine_squared / (1 + root(1 - sine_squared)), 0.0)

    @ti.func
    def aim(self, point: Value, caustic: Value, first: Value, second: Value) -> Value:
        """A direction towards one of them, or zero if that one cannot be aimed at."""
        row, lamps = 0, self._lighting.first_lamp
        following = BALL
        while (first >= self._table[row]) & (following < self._lighting.end_of_lamps):
            first -= self._table[row]
            row, following = following, following + ti.select(following < lamps, BALL, LAMP)
        first = least(first / greatest(self._table[row], 1e-9), 1.0)
        heading = Vec3(0)
        if row < lamps:
            axis, cap = self._cone(row, point, caustic)
            across, along = tangents(axis)
            x, y = around(root(first * cap * (2 - first * cap)), second)
            heading = ti.select(cap > 0, across * x + along * y + axis * (1 - first * cap), 0.0)
        else:
            lamp = load(self._table, row + 1, 9)
            heading = unit(lamp[:3] + lamp[3:6] * (2 * first - 1) + lamp[6:] * (2 * second - 1) - point)
        return heading

    @ti.func
    def survey(self, point: Value, heading: Value, reach: Value, caustic: Value) -> Value:
        """The light of the sun and lamps along a ray, and how densely `aim` gives its heading, for each steradian.

        `reach` is negative for a ray that meets no solid.
        """
        lighting, light, density, row = self._lighting, Vec3(0), 0.0, 0
        while row < lighting.first_lamp:
            axis, cap = self._cone(row, point, caustic)
            if (heading - axis).norm_sqr() < cap + cap:
                density += self._table[row] / (math.tau * cap)
                if (row == 0) & (reach < 0):
                    light += lighting.sunlight / (cap * (2 - cap))
            row += BALL
        while row < lighting.end_of_lamps:
            lamp = load(self._table, row + 1, LAMP - 1)
            offset, across, up, radiance = point - lamp[:3], lamp[3:6], lamp[6:9], lamp[9:]
            front = across.cross(up)
            facing, height = -heading.dot(front), offset.dot(front)
            if (facing > 1e-20) & (height > 0):
                distance = height / facing
                place = offset + heading * distance
                if (abs(place.dot(across)) < across.norm_sqr()) & (abs(place.dot(up)) < up.norm_sqr()):
                    density += self._table[row] * distance * distance / (4 * facing)
                    if (reach < 0) | (distance < reach):
                        light += ti.select(caustic, least(radiance, lighting.caustics), radiance)
            row += LAMP
        return light, least(density, 1e15)
