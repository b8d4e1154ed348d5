"""Run this file to draw the gallery's thumbnails: of the presets that are named, or else of those that lack one."""

import sys
from pathlib import Path

from PIL import Image

from simloupe.export.painter import Painter
from simloupe.scenes.files.registry import presets
from simloupe.scenes.viewing.navigation import FreeViewParameters

FOLDER = Path(__file__).parents[1] / "assets" / "thumbnails"
WIDTH, HEIGHT = 416, 232  # twice a card's, for dense screens
_WITH_THIN_LINES = ("nbody", "wos")  # which supersampling would make fainter
_LAST_WITH_STATE = 200
_FRAMES = {"mandelbrot_f32_2048x2048": 0, "nbody_figure_eight": 250}
_MOST_BYTES = 64_000  # a larger picture gets 256 colours, to keep the wheel small


def save(picture, path):
    picture.save(path, optimize=True)
    if path.stat().st_size > _MOST_BYTES:
        colours = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3)
        picture.quantize(palette=colours).save(path, optimize=True)


def draw(name):
    scene = presets()[name].for_preview("cpu").surveyed("auto", "fast")
    parameters, channel = scene.parameters, scene.parameters.picture_channel
    supersample = 1 if scene.model.kind.startswith(_WITH_THIN_LINES) else 2
    if isinstance(parameters, FreeViewParameters):
        scene = scene.with_settings({"width": WIDTH * supersample, "height": HEIGHT * supersample})
    runner = scene.for_channel(channel).runner("fast", [channel])
    index = min(parameters.frames // 3, _LAST_WITH_STATE) if parameters.stateful else parameters.frames * 2 // 3
    runner.seek(_FRAMES.get(name, index))
    pixels = Painter((WIDTH, HEIGHT), supersample).paint(runner.simulation, channel)
    save(Image.fromarray(pixels[..., :3]), FOLDER / f"{name}.png")


if __name__ == "__main__":
    for preset in sys.argv[1:] or [name for name in presets() if not (FOLDER / f"{name}.png").exists()]:
        draw(preset)
