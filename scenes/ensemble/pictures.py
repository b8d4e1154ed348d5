"""A map's colours, axes and key."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody.painting import maps
from simloupe.kernels.tiers import FAST
from simloupe.scenes.core.grid import device_palette
from simloupe.scenes.ensemble.parameters import EnsembleParameters
from simloupe.scenes.ensemble.starts import BaseSystem
from simloupe.scenes.nbody.mechanics.naming import name_of
from simloupe.scenes.nbody.mechanics.units import units_of
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.marks import ColourBar, Label, Lines, Mark
from simloupe.scenes.viewing.projection import GridProjection

_MEGNO_SPAN = 1.0, 32.0  # so that 2 falls on the darkest stop of its palette
_PALETTES = {"megno": "chaos", "escape_time": "magma", "escaper": "magma"}


def _hues(family: BaseSystem) -> np.typing.NDArray[np.float32]:
    """Those that the bodies have when they are played."""
    lights = family.bodies.lights[:, :3]
    return np.asarray(lights / lights.max(axis=1, keepdims=True))


@lru_cache(maxsize=1)
def _device_hues(family: BaseSystem) -> DeviceArray:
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


def axes(scene: EnsembleParameters, fit: GridProjection) -> Axes:
    across, up, *_ = *map(scene.axis_title, scene.varied), ""
    return replace(
        Axes.of_grid(fit, (across, up), (scene.x.low, scene.x.high), (scene.y.high, scene.y.low)), in_view=True
    )


def _log_place(value: float, ends: tuple[float, float]) -> float:
    return math.log(value / ends[0]) / math.log(ends[1] / ends[0])


def marks(scene: EnsembleParameters, channel: str, fit: GridProjection, times: tuple[float, float]) -> list[Mark]:
    """The key, in the map's top right corner."""
    right, top = min((fit.columns - fit.left) / fit.across, 1), max(-fit.top / fit.down, 0)
    if channel == "megno":
        levels = tuple((_log_place(megno, _MEGNO_SPAN), megno) for megno in sorted((2.0, *_MEGNO_SPAN)))
        ended = Label((right - 0.15, top + 0.04), "Red: systems that have ended", centred=True)
        return [ColourBar(_PALETTES[channel], *_MEGNO_SPAN, "MEGNO, darkest at 2", levels), ended]
    if channel == "escape_time":
        levels = tuple((place, times[0] * (times[1] / times[0]) ** place) for place in (0, 0.25, 0.5, 0.75, 1))
        return [ColourBar(_PALETTES[channel], *times, f"{units_of(scene.units).time or 'time'}, log scale", levels)]
    key = list[Mark]()
    for body, hue in enumerate(_hues(scene.family)):
        y, colour = top + 0.04 + 0.045 * body, "#" + bytes((hue * 255).astype(np.uint8)).hex()
        key += [Lines(np.array([(right - 0.02, y), (right - 0.015, y)]), colour, 12)]
        key += [Label((right - 0.1, y), f"{name_of(body, scene.family.bodies)} leaves", centred=True)]
    return key
