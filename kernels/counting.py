"""Counting a launch's work where it depends on the data, from a sample of what the launch left behind."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.kernels import timing
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.launch import costing, launcher_of
from simloupe.kernels.primitives import Sampler

Items = NDArray[np.int64]
_GOLDEN = (math.sqrt(5) - 1) / 2
_sampler = cache(Sampler)
_samples = 0


def tallying(count: Callable[..., tuple[float, float]]) -> Callable[[Any], Any]:
    """As `costing`, but `count` may use `summed`. That takes time, so it is called only where samples are asked for."""

    def attach(kernel: Any) -> Any:
        launcher = launcher_of(costing(count)(kernel))
        cost = launcher.cost

        def tally(arguments: tuple[Any, ...]) -> tuple[float, float]:
            global _samples
            if not ((spent := timing.active) and spent.samples):
                return 0, 0
            _samples = spent.samples
            with timing.recording(timing.Timings(whole=False)) as aside:
                work = cost(arguments)
            spent.spans += aside.spans  # any compiling
            return work

        launcher.cost = tally
        return kernel

    return attach


def summed(first: int, end: int, each: Callable[[Items], NDArray[Any]]) -> float:
    """The sum of `each` over a range. A long one is cut into equal runs, and one item stands for each run."""
    if (count := min(end - first, _samples)) <= 0:
        return 0.0
    runs = np.arange(count)
    items = first + ((runs + runs * _GOLDEN % 1) * ((end - first) / count)).astype(np.int64)
    return float(np.nansum(each(items), dtype=float)) * (end - first) / count


def read(array: DeviceArray, cells: Items) -> NDArray[Any]:
    return _sampler(array.dtype)(array, 0, cells) if len(cells) else np.zeros(0)
