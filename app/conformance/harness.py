"""Running one case with its output poisoned and guarded."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import philox

SIZE = 1021  # a prime, so that it fills no block
_GUARD_CELLS = 257
_POISON = 0xA5


class CaseFailedError(Exception):
    """The back end gave a wrong result."""


class CaseUnsupportedError(Exception):
    """The back end cannot run this case."""


def require(condition: Any, failure: str) -> None:
    if not condition:
        raise CaseFailedError(failure)


def uniform_numbers(low: float, high: float, stream: int, count: int = SIZE) -> Numbers:
    """Evenly random float64 numbers, the same on every machine."""
    first, second, *_ = philox((np.arange(count), 0, 0, 0), (stream, 1))
    values: Numbers = low + (high - low) * ((first << 21 ^ second).astype(float) * 2.0**-53)
    return values


def output_of(launch: Callable[[DeviceArray], None], size: int, dtype: DTypeLike, zeroed: bool = False) -> Numbers:
    """`zeroed` is for a kernel that adds to its output."""
    before = np.full((size + _GUARD_CELLS) * np.dtype(dtype).itemsize, _POISON, np.uint8).view(dtype)
    poison = before[-1]
    if zeroed:
        before[:size] = 0
    out = DeviceArray.of(before)
    launch(out)
    after = out.read()
    require((after[size:] == poison).all(), "it wrote past the end of its output")
    require((after[:size] != poison).all(), "it left some of its output unwritten")
    return after[:size]


def require_equal(got: Numbers, expected: Any, tolerance: float = 0.0) -> str:
    expected = np.ravel(expected)
    wrong = got != expected if not tolerance else ~(np.abs(got.astype(float) - expected) <= tolerance)
    at = int(wrong.argmax())
    require(not wrong.any(), f"{wrong.sum()} of {len(got)} differ; at {at}, expected {expected[at]} and got {got[at]}")
    return f"{len(got)} values " + (f"within {tolerance:g}" if tolerance else "equal")
