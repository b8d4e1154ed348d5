"""Run this file to draw the picture that follows each example in docs/language.md."""

import re
from pathlib import Path

import imageio.v3 as imageio

from simloupe.export.painter import Painter
from simloupe.scenes.files.opening import open_scene

DOCS = Path(__file__).parents[1] / "docs"
WIDTH, HEIGHT, SUPERSAMPLE = 384, 216, 2

if __name__ == "__main__":
    page = (DOCS / "language.md").read_text("utf-8")
    for shape, path in re.findall(r"^```\w+\n([^`]*)```\n\n!\[.*\]\((.*)\)", page, re.MULTILINE):
        scene = open_scene("sculpt", {"shape": shape, "width": WIDTH * SUPERSAMPLE, "height": HEIGHT * SUPERSAMPLE})
        (runner := scene.runner("fast", ["shade"])).seek(0)
        picture = Painter((WIDTH, HEIGHT), SUPERSAMPLE).paint(runner.simulation, "shade")
        imageio.imwrite(DOCS / path, picture[..., :3], quality=85)
