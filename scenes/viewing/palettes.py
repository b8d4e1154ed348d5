"""Palettes, as tables of packed pixels."""

import tomllib
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray


@cache
def named_palettes() -> dict[str, list[str]]:
    return tomllib.loads((files("simloupe.assets") / "palettes.toml").read_text("utf-8"))


@cache
def palette(name: str, size: int) -> NDArray[np.uint32]:
    stops = named_palettes()[name]
    colours = np.array([list(bytes.fromhex(stop.removeprefix("#") + "ff")) for stop in stops])
    places = np.linspace(0, len(stops) - 1, size)
    table = np.stack([np.interp(places, np.arange(len(stops)), part) for part in colours.T], axis=1)
    return table.round().astype(np.uint8).view(np.uint32).ravel()
