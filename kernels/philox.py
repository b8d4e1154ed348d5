"""Philox4x32-10 (Salmon et al., 2011). `ti.random` is not reproducible across threads; a counter-based generator is."""

import taichi as ti

from simloupe.kernels.annotations import Static, Value


@ti.func
def _product(word: Value, multiplier: Static) -> Value:
    """Its high word and its low one."""
    return ti.cast(ti.cast(word, ti.u64) * ti.u64(multiplier) >> 32, ti.u32), word * ti.u32(multiplier)


@ti.func
def philox(counter: Value, key: Value) -> Value:
    """Four words from a counter of four and a key of two. A word may be a vector of lanes."""
    k0, k1 = ti.cast(key[0], ti.u32), ti.cast(key[1], ti.u32)
    lanes = ti.cast(counter[0] ^ counter[1] ^ k0, ti.u32) & 0  # spreads a scalar over the other words' lanes
    c0, c1, c2, c3 = [ti.cast(counter[at], ti.u32) | lanes for at in ti.static(range(4))]
    for _ in ti.static(range(10)):
        high0, low0 = _product(c0, 0xD2511F53)
        high2, low2 = _product(c2, 0xCD9E8D57)
        c0, c1, c2, c3 = high2 ^ c1 ^ k0, low2, high0 ^ c3 ^ k1, low0
        k0, k1 = k0 + ti.u32(0x9E3779B9), k1 + ti.u32(0xBB67AE85)
    return c0, c1, c2, c3


@ti.func
def uniform(word: Value) -> Value:
    """A float32 in [0, 1), exactly."""
    return float(int(word >> 8)) * 2.0**-24
