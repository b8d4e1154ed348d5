"""What the path tracer is told of a frame's light and lens. It has the same bits on every machine."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.kernels.raymarch.tracing.sources import BALL
from simloupe.scenes.portable import camera_axes, length, sincos
from simloupe.scenes.raymarch.compiler.bounds import Bounds
from simloupe.scenes.raymarch.language.reader import read_shape
from simloupe.scenes.raymarch.sculpt.lights import SKIES, WIDEST_SUN
from simloupe.scenes.raymarch.sculpt.materials import brightest_glow
from simloupe.scenes.raymarch.sculpt.parameters import Sculpt, Sight

_MOST_GLOWS = 16  # to aim at. Dimmer ones are still found by chance
_EVEN_SHARE = 0.3  # of the aimed rays. The rest go by how well each source lights the camera's target
_Source = tuple[float, list[float]]  # how well it lights the target, and its row of the table without its chance


def tracing_of(scene: Sculpt, index: int) -> tuple[dict[str, Any], NDArray[np.float32]]:
    """A `Tracing` without its samples, and the table of sources."""
    light, sight, camera = scene.light, scene.untiled().sight(index), scene.camera_at(index)
    zenith, horizon, ground, sunlight = (
        np.array(SKIES[scene.look.sky]) * np.array([light.sky] * 3 + [light.sun])[:, None]
    )
    target, view = np.subtract(camera.target, sight.zone.centre), sight.view
    radius = float(sincos(scene.look.softness)[0])
    wider = max(radius, min(math.sqrt(sunlight.max() / light.caustics), WIDEST_SUN))
    glows = sorted(_glows(scene, index, sight, target), reverse=True)
    balls = [(math.pi * sunlight.max(), [*view.sun, 0, radius, wider]), *glows[:_MOST_GLOWS]]
    sources = [*balls, *_lamps(scene, sight, target)]
    total, shining = math.fsum(worth for worth, _ in sources), sum(worth > 0 for worth, _ in sources)
    table = [
        number
        for worth, row in sources
        for number in (worth and _EVEN_SHARE / shining + (1 - _EVEN_SHARE) * worth / total, *row)
    ]
    tracing = {"zenith": zenith, "horizon": horizon, "ground": ground, "sunlight": sunlight, "fog": scene.look.fog}
    tracing |= {
        "caustics": light.caustics,
        "bounces": light.bounces,
        "seed": light.seed,
        "corner": scene.corner,
        "lens_right": view.right * (light.aperture / length(view.right)),
        "lens_up": view.up * light.aperture,
        "focus": (light.focus or length(target - view.eye)) / length(view.forward),
        "first_lamp": BALL * len(balls),
        "end_of_lamps": len(table),
        "aims": int(shining > 0),
        "glows": int(bool(glows)),
    }
    return tracing, np.array(table, np.float32)


def _worth(radiance: float, area: float, offset: NDArray[np.float64]) -> float:
    return radiance * area / (length(offset) * length(offset) + area / math.pi)


def _glows(scene: Sculpt, index: int, sight: Sight, target: NDArray[np.float64]) -> Iterator[_Source]:
    """A ball round each part that may glow."""
    tree = read_shape(scene.shape)
    numbers = tree.numbers_at(scene.variables_at(index))
    for part in tree.parts:
        glow = brightest_glow(part, numbers)
        if glow and (box := Bounds(numbers).extent(sight.zone.placed(part, numbers, scene.files), sight.zone.box)):
            low, high = np.reshape(box, (2, 3))
            centre, radius = (low + high) / 2, max(length(high - low) / 2, 1e-9)
            yield _worth(glow, radius * radius, centre - target), [*centre, 1, radius, radius]


def _lamps(scene: Sculpt, sight: Sight, target: NDArray[np.float64]) -> Iterator[_Source]:
    for lamp in scene.light.lamps:
        (right, up, _), (width, height) = camera_axes(lamp.position, lamp.target, 90), lamp.size
        centre = np.subtract(lamp.position, sight.zone.centre)
        row = [*centre, *(up * (height / 2)), *(right * (width / 2)), *lamp.shine]
        yield _worth(max(lamp.shine), width * height, centre - target), row
