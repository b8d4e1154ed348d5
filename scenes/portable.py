"""Host maths that gives the same bits on every machine, for setting scenes up."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

GOLDEN = 0.6180339887498949  # the fractions of its multiples spread evenly, however many are taken
# π/2 in pieces of 29 bits, so that a piece times a count of quarter turns is exact.
_HALF_PI = tuple(map(float.fromhex, ("0x1.921fb54p+0", "0x1.10b4611p-30", "0x1.4c4c662p-59")))


def sincos(angle: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """From + and × alone, since maths libraries differ in the last bit. For |angle| ≤ 1e7."""
    rest = np.asarray(angle, np.float64)
    quarters = np.rint(rest * (2 / math.pi))
    for piece in _HALF_PI:
        rest = rest - quarters * piece
    square = rest * rest if np.ndim(rest) else float(rest * rest)  # for one angle, plain floats are far quicker
    sine: Any = 1.0
    cosine: Any = 1.0
    for k in range(18, 0, -2):
        sine = 1 - sine * square / (k * (k + 1))
        cosine = 1 - cosine * square / (k * (k - 1))
    cycle = [sine * rest, cosine, -sine * rest, -cosine]
    quadrant = quarters.astype(np.int64)
    return np.choose(quadrant % 4, cycle), np.choose((quadrant + 1) % 4, cycle)


def sincos32(angle: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    sine, cosine = sincos(angle)
    return sine.astype(np.float32), cosine.astype(np.float32)


def uniform(words: NDArray[Any]) -> NDArray[np.float32]:
    """A number in [0, 1) from each 32-bit word."""
    fractions: NDArray[np.float32] = (words >> 8).astype(np.float32) * np.float32(2.0**-24)
    return fractions


def fill(indices: ArrayLike) -> NDArray[np.float32]:
    """The classic workloads' input: a hash of each index, in [−0.5, 0.5)."""
    state = np.atleast_1d(indices).astype(np.uint32)
    for _ in range(2):
        state = state * np.uint32(1664525) + np.uint32(1013904223)
    return uniform(state) - np.float32(0.5)


def philox(counter: tuple[ArrayLike, ...], key: tuple[ArrayLike, ...]) -> tuple[NDArray[Any], ...]:
    """Philox4x32-10: four 32-bit words from a counter of four and a key of two."""
    words: list[NDArray[Any]] = [np.asarray(word, np.uint64) for word in (*counter, *key)]
    c0, c1, c2, c3, k0, k1 = words
    for _ in range(10):
        first, second = c0 * 0xD2511F53, c2 * 0xCD9E8D57
        c0, c1, c2, c3 = second >> 32 ^ c1 ^ k0, second & 0xFFFFFFFF, first >> 32 ^ c3 ^ k1, first & 0xFFFFFFFF
        k0, k1 = (k0 + 0x9E3779B9) & 0xFFFFFFFF, (k1 + 0xBB67AE85) & 0xFFFFFFFF
    return c0, c1, c2, c3


def camera_axes(
    position: tuple[float, ...], target: tuple[float, ...], fov: float
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Unit right and up vectors, and a forward vector that reaches the plane on which the view is 2 high."""
    forward = _unit(np.subtract(target, position))
    right = _unit(np.cross(forward, (0.0, 1.0, 0.0))) if forward[0] or forward[2] else np.array([1.0, 0.0, 0.0])
    sine, cosine = sincos(math.radians(fov / 2))
    return right, np.cross(right, forward), forward * (cosine / sine)


def _unit(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    return vector / length(vector)


def length(vector: NDArray[np.float64]) -> float:
    return math.sqrt(math.fsum(vector * vector))
