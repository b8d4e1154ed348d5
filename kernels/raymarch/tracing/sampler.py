"""Pairs of random numbers: Sobol's first two dimensions, shuffled and scrambled by hashes (Burley, 2020).

Each pair is uniform, so an estimate has no bias, and a pixel's samples spread more evenly than independent ones.
"""

import taichi as ti

from simloupe.kernels.annotations import Static, Value

_HALVES = ((1, 0x55555555), (2, 0x33333333), (4, 0x0F0F0F0F), (8, 0x00FF00FF), (16, 0x0000FFFF))
_LAINE_KARRAS = (0x6C50B47C, 0xB82F1E52, 0xC7AFE638, 0x8D22F6E6)


@ti.func
def hashed(word: Value) -> Value:
    """Wellons's lowbias32."""
    word = (word ^ word >> 16) * ti.u32(0x7FEB352D)
    word = (word ^ word >> 15) * ti.u32(0x846CA68B)
    return word ^ word >> 16


@ti.func
def _reversed(word: Value) -> Value:
    for shift, mask in ti.static(_HALVES):
        word = (word >> shift & ti.u32(mask)) | (word & ti.u32(mask)) << shift
    return word


@ti.func
def _scrambled(word: Value, seed: Value) -> Value:
    """Each bit is flipped or not by those below it alone. The result is reversed."""
    mixed = word + seed
    for factor in ti.static(_LAINE_KARRAS):
        mixed ^= mixed * ti.u32(factor)
    return _reversed(mixed)


@ti.func
def pairs(key: Value, sample: Value, vertex: Value, count: Static) -> Value:
    """For one vertex of a pixel's sample: the first number of each pair, and the second. All are in [0, 1)."""
    seed = hashed(key + ti.cast(vertex * 4 + ti.Vector(ti.static(list(range(count)))), ti.u32) * ti.u32(0x9E3779B9))
    index = _scrambled(_reversed(ti.cast(sample, ti.u32)), seed)
    seed = hashed(seed + 1)
    first = _scrambled(index, seed)
    for shift, mask in ti.static(_HALVES):  # Pascal's triangle, modulo 2
        index ^= index >> shift & ti.u32(mask)
    second = _scrambled(index, hashed(seed + 1))
    return float(int(first >> 8)) * 2.0**-24, float(int(second >> 8)) * 2.0**-24
