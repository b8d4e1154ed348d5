"""Run this file to draw the gallery's thumbnails: of the presets that are named, or else of those that lack one."""

import sys
from pathlib import Path

import imageio.v3 as imageio

from simloupe.export.painter import Painter
from simloupe.scenes.files.registry import presets
from simloupe.scenes.viewing.navigation import FreeViewParameters

FOLDER = Path(__file__).parents[1] / "assets" / "thumbnails"
WIDTH, HEIGHT, SUPERSAMPLE = 208, 116, 2
_LAST_WITH_STATE = 200


def draw(name):
    scene = presets()[name].for_preview("cpu").surveyed("auto", "fast")
    parameters, channel = scene.parameters, scene.parameters.picture_channel
    if isinstance(parameters, FreeViewParameters):
        scene = scene.with_settings({"width": WIDTH * SUPERSAMPLE, "height": HEIGHT * SUPERSAMPLE})
    runner = scene.for_channel(channel).runner("fast", [channel])
    index = min(parameters.frames // 3, _LAST_WITH_STATE) if parameters.stateful else parameters.frames * 2 // 3
    runner.seek(index)
    imageio.imwrite(
        FOLDER / f"{name}.png", Painter((WIDTH, HEIGHT), SUPERSAMPLE).paint(runner.simulation, channel)[..., :3]
    )


if __name__ == "__main__":
    for preset in sys.argv[1:] or [name for name in presets() if not (FOLDER / f"{name}.png").exists()]:
        draw(preset)
