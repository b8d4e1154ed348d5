"""A look as the colouring kernels take it, fitted to a sample of the picture where it asks for that."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.mandelbrot.colour import CURVE_SIZE, CURVE_SPAN, PALETTE_STEPS, Mapping
from simloupe.scenes.mandelbrot.look import E_FOLDS_OF_DISTANCE, FITTED, MandelbrotLook
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import GOLDEN
from simloupe.scenes.viewing import gradients

SAMPLE_CELLS = 1 << 15
_PLACE_OF_THE_TOP = 0.62  # in the palette, so that the rest of it is left for the very edge of the set
_EVEN_SHARE = 0.9  # of the histogram's curve. The rest keeps a gradient where few pixels lie
# The ranks whose means are the low, middle and top values. Unlike single ranks, they never jump.
_RANKS = (0.0, 0.1), (0.3, 0.7), (0.95, 0.995)
_HEIGHT_OF_UNIT_RELIEF = 400
_SLOPE_IN_A_WIDTH = 2.83 / 640  # as Kalles Fraktaler scales it


def sample_cells(cells: int) -> Cells:
    """One from each run of cells, at the same places in every frame."""
    runs = np.arange(count := min(cells, SAMPLE_CELLS))
    return ((runs + runs * GOLDEN % 1) * (cells / count)).astype(np.int64)


class Colouring:
    """Keeps a look's tables on the device, and gives the colouring kernels their arguments."""

    def __init__(self) -> None:
        self._tables = DeviceArray(3 * (PALETTE_STEPS + 1) + CURVE_SIZE + 1)

    def arguments(
        self, look: MandelbrotLook, power: int, size: tuple[int, int], smooth: bool, escaped: Callable[[], Numbers]
    ) -> tuple[Any, ...]:
        """`size` is the whole picture's. Whole counts are not lit."""
        low, scale, curve = (
            _fitted(escaped(), look.mapping, 0.01 if smooth else 1) if look.mapping in FITTED else _NO_FIT
        )
        self._tables.write(np.concatenate([gradients.table(look.palette, PALETTE_STEPS).ravel(), curve]))
        rates = {"root": look.cycles, "linear": 1 / look.period, "distance": look.repeats / E_FOLDS_OF_DISTANCE}
        towards, relief = math.radians(look.light), look.relief * size[1] / _HEIGHT_OF_UNIT_RELIEF
        return self._tables, {
            "mapping": int(Mapping.FITTED if look.mapping in FITTED else Mapping[look.mapping.upper()]),
            "rate": rates.get(look.mapping, look.repeats),
            "offset": look.offset,
            "low": (math.floor(low), low % 1),
            "scale": 1 / scale if look.mapping in FITTED else _SLOPE_IN_A_WIDTH * size[0],
            "interior": tuple(part / 255 for part in bytes.fromhex(look.interior[1:])),
            "relief": relief * smooth,
            "light": (-math.cos(towards), math.sin(towards)),
            "outline": look.outline * math.log(power) * smooth,
        }


_STEPS = np.linspace(*CURVE_SPAN, CURVE_SIZE + 1)
_NO_FIT = 0.0, 1.0, _STEPS


def _fitted(values: Numbers, mapping: str, least_scale: float) -> tuple[float, float, Numbers]:
    """The place in the palette is a curve of asinh((value − low) / scale), which is even in small counts and
    logarithmic in large ones. All three move smoothly as the picture does, so a movie does not flicker."""
    if not len(values):
        return _NO_FIT
    ranked = np.sort(values)
    low, middle, top = (
        float(ranked[int(first * len(ranked)) : math.ceil(last * len(ranked))].mean()) for first, last in _RANKS
    )
    scale = max(middle - low, least_scale)
    curve = _STEPS * _PLACE_OF_THE_TOP / math.asinh(max((top - low) / scale, 1))
    if mapping == "histogram":
        shares = np.searchsorted(ranked, low + scale * np.sinh(_STEPS)) / len(ranked)
        window = np.hanning(9) / np.hanning(9).sum()  # so that the colours have no kinks
        curve = _EVEN_SHARE * np.convolve(np.pad(shares, 4, "edge"), window, "valid") + (1 - _EVEN_SHARE) * curve
    return low, scale, curve
