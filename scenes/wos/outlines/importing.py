"""Opening a drawing as a scene."""

import pkgutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import Imported
from simloupe.scenes.geometry.loops import Drawing
from simloupe.scenes.settings.sources import check_size

CURVE_TOLERANCE = 1e-5
_READERS = {  # each with the fields of an `OutlineFile` that it takes
    ".svg": ("geometry.svg.reading:read", "tolerance", "as_drawn"),
    ".svgz": ("geometry.svg.reading:read", "tolerance", "as_drawn"),
    ".dxf": ("geometry.dxf:read", "tolerance"),
    ".obj": ("wos.outlines.segment_files:read_obj", "as_drawn"),
    ".poly": ("wos.outlines.segment_files:read_poly", "nodes"),
}
SUFFIXES = tuple(_READERS)
_MOST_MEGABYTES = 64
_CONDITIONS = {"dirichlet", "source", "neumann", "loops"}


class OutlineFile(NamedTuple):
    """A drawing's file, with all else that decides how it is read."""

    path: Path
    nodes: Path | None  # the vertices of a .poly that has none of its own
    tolerance: float
    as_drawn: bool
    digests: tuple[str, ...]  # so that a changed file is read again


@lru_cache(maxsize=2)
def drawing(file: OutlineFile) -> Drawing:
    if (suffix := file.path.suffix.lower()) not in _READERS:
        raise InputError(f"{file.path.name} is not an outline. Give a file that ends in {', '.join(SUFFIXES)}.")
    for path in filter(None, [file.path, file.nodes]):
        check_size(path, _MOST_MEGABYTES, "an outline")
    reader, *wanted = _READERS[suffix]
    try:
        read: Drawing = pkgutil.resolve_name(f"simloupe.scenes.{reader}")(
            file.path, *(getattr(file, key) for key in wanted)
        )
    except UnicodeDecodeError:
        raise InputError("The outline is not UTF-8 text. Save it as UTF-8.") from None
    return read


def nodes_beside(outline: str) -> str:
    """Triangle keeps the vertices of mesh.1.poly in mesh.1.node."""
    if (path := Path(outline)).suffix.lower() != ".poly":
        return ""
    return next((str(one) for one in map(path.with_suffix, (".node", ".NODE")) if one.is_file()), "")


def first_look(settings: Mapping[str, Any]) -> dict[str, str]:
    """Every condition is zero until it is set, so the window starts with a source, to have something to show."""
    return {} if _CONDITIONS & set(settings) else {"source": "1"}


def imported(path: Path, settings: Mapping[str, Any]) -> Imported:
    preview = {
        "cpu": {"width": 256, "height": 256, "walks_per_frame": 1},
        "cuda": {"width": 720, "height": 720, "walks_per_frame": 8},
    }
    shared = {"frames": 4000, "mean_value_cache": True, "cache_points": 8000} | first_look(settings)
    recipe = {"kind": "wos", "model": "outline", "outline": str(path)}
    recipe_with_preview = recipe | {"preview": {backend: size | shared for backend, size in preview.items()}}
    return Imported(recipe_with_preview)
