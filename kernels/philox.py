"""Philox4x32-10 (Salmon et al., 2011). `ti.random` is not reproducible across threads; a counter-based generator is."""

import taichi as ti

from simloupe.kernels.annotations import Value, traced
from simloupe.kernels.values import held, number


def _product(word: Value, multiplier: int) -> tuple[Value, Value]:
    wide = ti.cast(word, ti.u64) * number(multiplier, ti.u64)
    return ti.cast(wide >> 32, ti.u32), word * number(multiplier, ti.u32)


@traced
def philox(counter: tuple[Value, ...], key: tuple[Value, ...]) -> tuple[Value, ...]:
    """Four words from a counter of four and a key of two."""
    c0, c1, c2, c3, k0, k1 = (held(ti.cast(word, ti.u32)) for word in (*counter, *key))
    for _ in range(10):
        high0, low0 = _product(c0, 0xD2511F53)
        high2, low2 = _product(c2, 0xCD9E8D57)
        c0, c1, c2, c3 = held(high2 ^ c1 ^ k0), held(low2), held(high0 ^ c3 ^ k1), held(low0)
        k0, k1 = held(k0 + number(0x9E3779B9, ti.u32)), held(k1 + number(0xBB67AE85, ti.u32))
    return c0, c1, c2, c3


@traced
def uniform(word: Value) -> Value:
    """A float32 in [0, 1), exactly."""
    return ti.cast(ti.cast(word >> 8, ti.i32), ti.f32) * 2.0**-24
