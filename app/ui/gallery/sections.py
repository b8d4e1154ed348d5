"""What the gallery lists: lessons, the user's own files, and the presets by kind."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from simloupe.lessons.shipped import is_shipped, shipped_lessons
from simloupe.scenes.files.registry import SceneHeader, catalogue
from simloupe.ui.gallery import thumbnails

_LATEST = 3


@dataclass(frozen=True)
class Item:
    """Something to open."""

    source: str | Path  # a preset's name, or a file
    title: str
    description: str
    thumbnail: Path
    keywords: str = ""


@dataclass(frozen=True)
class GallerySection:
    title: str
    about: str
    items: tuple[Item, ...]
    if_empty: str = ""
    most_in_brief: int | None = None  # where every section is listed

    def matching(self, search: str) -> list[Item]:
        """Those that have every word of it, in any order and any letter case."""
        texts = {item: f"{item.title} {item.description} {item.keywords} {self.title}" for item in self.items}
        return [item for item, text in texts.items() if all(word in _folded(text) for word in _folded(search).split())]


def sections(recent: Sequence[str]) -> list[GallerySection]:
    unplaced, of_presets = dict(catalogue()), []
    for table in tomllib.loads((files("simloupe.assets") / "sections.toml").read_text("utf-8"))["section"]:
        names = [name for name, heading in unplaced.items() if _takes(table, heading)]
        items = tuple(_preset(name, unplaced.pop(name)) for name in names)
        of_presets.append(GallerySection(table["title"], table["about"], items))
    installed = [_preset(name, heading) for name, heading in unplaced.items()]
    own = {path: _file(path) for path in map(Path, recent) if not is_shipped(path)}
    scripts = [own.pop(path) for path in list(own) if path.suffix.lower() == ".py"]
    lessons = tuple(
        Item(lesson.path, lesson.title, lesson.description, thumbnails.of_preset(lesson.thumbnail))
        for lesson in shipped_lessons()
    )
    return [
        GallerySection(
            "Recent files",
            "What you opened or saved last.",
            tuple(own.values()),
            "Nothing yet. The scenes, imported files and dumps that you open will be listed here.",
            _LATEST,
        ),
        GallerySection(
            "Your scripts",
            "Your own Taichi programs. Opening one runs it.",
            (*scripts, *installed),
            "Nothing yet. Open a .py file, or drop it on the window, and it will be listed here.",
            _LATEST,
        ),
        GallerySection("Lessons", "Step through one, or present it to a class.", lessons),
        *of_presets,
    ]


def _takes(table: dict[str, list[str]], heading: SceneHeader) -> bool:
    return "classic" in table if heading.classic else heading.kind in table.get("kinds", ())


def _preset(name: str, heading: SceneHeader) -> Item:
    return Item(name, heading.title, heading.description, thumbnails.of_preset(name), f"{name} {heading.kind}")


def _file(path: Path) -> Item:
    """The file is not looked at, since it may be on a drive that is slow or away."""
    folder = Path("~", path.parent.relative_to(Path.home())) if path.parent.is_relative_to(Path.home()) else path.parent
    return Item(path, path.name, f"In {folder}", thumbnails.of_file(path))


def _folded(text: str) -> str:
    return text.casefold().replace("-", "").replace("’", "'")
