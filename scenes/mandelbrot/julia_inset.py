"""A small Julia set in NumPy, which the window draws by itself, however busy the worker is."""

from functools import lru_cache

import numpy as np

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.viewing import gradients

_SIDE, _REACH, _STEPS = 168, 1.75, 120
_BAILOUT, _COLOURS = 4.0, 256
_INSIDE = 0xFF050303


@lru_cache(maxsize=1)
def julia_sketch(formula: str, power: int, c: complex, mirrored: bool, colours: gradients.Gradient) -> Numbers:
    """Packed pixels."""
    line = np.linspace(-_REACH, _REACH, _SIDE, dtype=np.float32)
    z: Numbers = (line + 1j * line[:, None] * (1 if mirrored else -1)).ravel()
    cell: Numbers = np.arange(len(z))
    pixels, table = np.full(len(z), _INSIDE, np.uint32), gradients.pixels(colours, _COLOURS)
    for step in range(1, _STEPS):
        if formula != "mandelbrot":
            z = z.conjugate() if formula == "tricorn" else np.abs(z.view(np.float32)).view(z.dtype)
        z = z**power + c
        if (left := np.abs(z) > _BAILOUT).any():
            smooth = step + 1 - np.log(np.log(np.abs(z[left])) / np.log(_BAILOUT)) / np.log(power)
            pixels[cell[left]] = table[(np.sqrt(np.maximum(smooth - 2, 0) / _STEPS) * _COLOURS).astype(int) % _COLOURS]
            z, cell = z[~left], cell[~left]
    return pixels.reshape(_SIDE, _SIDE)
