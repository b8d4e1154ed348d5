"""The lessons that come with Simloupe."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from simloupe.scenes.settings.sources import read_toml

# In the order of the gallery, each with the preset whose picture stands for it.
_THUMBNAILS = {
    "lesson_fast_math": "nbody_figure_eight",
    "lesson_integrators": "nbody_planets",
    "lesson_monte_carlo": "wos_disk",
}


class ShippedLesson(NamedTuple):
    name: str  # that opens it on the command line
    title: str
    description: str
    path: Path
    thumbnail: str


def shipped_path(name: str) -> Path | None:
    return Path(str(files("simloupe.assets") / "lessons" / f"{name}.toml")) if name in _THUMBNAILS else None


def is_shipped(path: Path) -> bool:
    return (own := shipped_path(path.stem)) is not None and own.resolve() == path.resolve()


@cache
def shipped_lessons() -> list[ShippedLesson]:
    """Without the cost of making their scenes."""
    paths = {name: path for name in _THUMBNAILS if (path := shipped_path(name))}
    tops = {name: read_toml(path) for name, path in paths.items()}
    return [
        ShippedLesson(name, top["title"], top["description"], paths[name], _THUMBNAILS[name])
        for name, top in tops.items()
    ]
