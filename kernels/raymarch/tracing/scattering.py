"""How a surface turns a ray. Directions are in the surface's own axes, in which the normal is z.

A rough surface is made of GGX facets. A ray that a facet sends to the wrong side of the surface is mirrored back, so
that roughness loses no light.
"""

import math

import taichi as ti

from simloupe.kernels.annotations import Value, Vec2, Vec3
from simloupe.kernels.elementary import quick_sincos
from simloupe.kernels.raymarch.packets import greatest, length


@ti.func
def unit(vector: Value) -> Value:
    return vector * (1 / greatest(length(vector), 1e-18))


@ti.func
def root(square: Value) -> Value:
    return ti.sqrt(greatest(square, 0.0))


@ti.func
def around(radius: Value, turn: Value) -> Value:
    """In float32 alone, which is as exact as any other arithmetic and much quicker than the exact tier's sine."""
    sine, cosine = quick_sincos(turn * math.tau)
    return Vec2(cosine, sine) * radius


@ti.func
def tangents(normal: Value) -> Value:
    """Duff and others, 2017."""
    x, y, z = normal
    sign = ti.select(z < 0, -1.0, 1.0)
    scale = -1 / (sign + z)
    return Vec3(1 + sign * x * x * scale, sign * x * y * scale, -sign * x), Vec3(
        x * y * scale, sign + y * y * scale, -y
    )


@ti.func
def fresnel(incident: Value, ratio: Value) -> Value:
    """The share of unpolarised light that is reflected, and the cosine of the refracted ray.

    `incident` is a cosine, and `ratio` is the index of refraction behind the ray over that ahead of it.
    """
    refracted = root(1 - ratio * ratio * (1 - incident * incident))
    across = (ratio * incident - refracted) / (ratio * incident + refracted)
    along = (incident - ratio * refracted) / (incident + ratio * refracted)
    return (across * across + along * along) * 0.5, refracted


@ti.func
def visible_facet(back: Value, alpha: Value, height: Value, circle: Value) -> Value:
    """A facet's normal, as often as it is seen from `back` (Dupuy and Benyoub, 2023). `circle` is a unit vector."""
    stretched = unit(Vec3(back.xy * alpha, back.z))
    z = (1 - height) * (1 + stretched.z) - stretched.z
    halfway = Vec3(circle * root(1 - z * z), z) + stretched
    return unit(Vec3(halfway.xy * alpha, greatest(halfway.z, 1e-7)))


@ti.func
def glossy_density(back: Value, onward: Value, alpha: Value) -> Value:
    """Of rays that facets reflect along `onward`, for each steradian."""
    square, density = alpha * alpha, 0.0
    for side in ti.static((1, -1)):
        facet = unit(back + Vec3(onward.xy, side * onward.z))
        spread = facet.xy.norm_sqr() + square * facet.z * facet.z
        density += ti.select(facet.z > 0, square / greatest(spread * spread, 1e-20), 0.0)
    return density / (math.tau * (back.z + ti.sqrt(square + (1 - square) * back.z * back.z)))
