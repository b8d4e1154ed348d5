"""A map's colours, axes and key."""

import math
from functools import lru_cache

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import maps
from simloupe.kernels.tiers import FAST
from simloupe.scenes.core.grid import device_palette
from simloupe.scenes.ensemble.parameters import Axis, EnsembleParameters
from simloupe.scenes.ensemble.starts import Family
from simloupe.scenes.nbody.following import name_of
from simloupe.scenes.nbody.units import units_of
from simloupe.scenes.viewing.marks import ColourBar, Label, Lines, Mark
from simloupe.scenes.viewing.projection import GridProjection

_MEGNO_SPAN = 1.0, 32.0  # so that 2 falls on the darkest stop of its palette
_PALETTES = {"megno": "chaos", "escape_time": "magma", "escaper": "magma"}
_MOST_TICKS, _TICK = 8, 0.012


def _hues(family: Family) -> np.typing.NDArray[np.float32]:
    """Those that the bodies have when they are played."""
    lights = family.bodies.lights[:, :3]
    return np.asarray(lights / lights.max(axis=1, keepdims=True))


@lru_cache(maxsize=1)
def _device_hues(family: Family) -> DeviceArray:
    return DeviceArray.of(_hues(family))


def colour(
    scene: EnsembleParameters,
    channel: str,
    values: DeviceArray,
    stored: bool,
    times: tuple[float, float],
    image: DeviceArray,
) -> None:
    shading = {
        "cells": scene.cells,
        "channel": maps.SHOWN.index(channel),
        "alone": stored,
        "megnos": _MEGNO_SPAN,
        "times": times,
    }
    palettes = device_palette(_PALETTES[channel]), device_palette("ember")
    FAST.launch(maps.colour_map, values, *palettes, _device_hues(scene.family), shading, image)


def _ticks(axis: Axis, start: float, span: float) -> list[tuple[float, str]]:
    """Round values in the view, with their places. `start` and `span` are the view's, as shares of the axis."""
    low, high = sorted(axis.at(min(max(share, 0), 1)) for share in (start, start + span))
    if not high - low > 1e-13 * abs(high):
        return []
    decade = 10 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    apart = next(decade * step for step in (1, 2, 5, 10) if decade * step * _MOST_TICKS >= high - low)
    values = [count * apart for count in range(math.ceil(low / apart), math.floor(high / apart) + 1)]
    return [(((value - axis.low) / (axis.high - axis.low) - start) / span, f"{value:.14g}") for value in values]


def marks(scene: EnsembleParameters, channel: str, fit: GridProjection, times: tuple[float, float]) -> list[Mark]:
    """The axes run along the map's bottom and right, or the view's where the map is larger."""
    bottom, left = min((fit.rows - fit.top) / fit.down, 1), max(-fit.left / fit.across, 0)
    titles, drawn, pen = [scene.axis_title(one) for one in scene.varied], list[Mark](), []
    for place, text in _ticks(scene.x, fit.left / fit.columns, fit.across / fit.columns):
        if left + 0.03 < place < 0.98:
            pen += [(place, bottom), (place, bottom - _TICK), (math.nan, math.nan)]
            drawn.append(Label((place, bottom - 3 * _TICK), text, centred=True))
    for place, text in _ticks(scene.y, 1 - fit.top / fit.rows, -fit.down / fit.rows) if scene.y.vary else ():
        if 0.02 < place < bottom - 0.06:
            pen += [(left, place), (left + _TICK / 2, place), (math.nan, math.nan)]
            drawn.append(Label((left + 2.4 * _TICK, place), text, centred=True))
    axes = "      ".join(f"{arrow} {title}" for arrow, title in zip("→↑", titles, strict=False))
    drawn += [Lines(np.reshape(pen, (-1, 2))), Label((0.5, bottom - 7 * _TICK), axes, centred=True)]
    return drawn + _key(scene, channel, times)


def _key(scene: EnsembleParameters, channel: str, times: tuple[float, float]) -> list[Mark]:
    if channel == "megno":
        ended = Label((0.85, 0.04), "Red: systems that have ended", centred=True)
        return [ColourBar(_PALETTES[channel], *_MEGNO_SPAN, "MEGNO, darkest at 2"), ended]
    if channel == "escape_time":
        return [ColourBar(_PALETTES[channel], *times, f"{units_of(scene.units).time or 'time'}, log scale")]
    key = list[Mark]()
    for body, hue in enumerate(_hues(scene.family)):
        y, colour = 0.04 + 0.045 * body, "#" + bytes((hue * 255).astype(np.uint8)).hex()
        key += [Lines(np.array([(0.98, y), (0.985, y)]), colour, 12)]
        key += [Label((0.9, y), f"{name_of(body, scene.family.bodies)} leaves", centred=True)]
    return key
