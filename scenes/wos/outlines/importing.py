"""Opening a drawing as a scene."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import Imported
from simloupe.scenes.geometry.loops import Drawing
from simloupe.scenes.settings.sources import check_size, kept_until_changed

CURVE_TOLERANCE = 1e-5
_READERS = {
    ".svg": "geometry.svg:read",
    ".obj": "wos.outlines.meshes:read_obj",
    ".poly": "wos.outlines.meshes:read_poly",
}
SUFFIXES = tuple(_READERS)
_MOST_MEGABYTES = 64
_CONDITIONS = {"dirichlet", "source", "neumann", "loops"}


@kept_until_changed
def drawing(path: Path, tolerance: float) -> Drawing:
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path.name} is not an outline. Give a file that ends in {', '.join(SUFFIXES)}.")
    check_size(path, _MOST_MEGABYTES, "an outline")
    try:
        read: Drawing = pkgutil.resolve_name(f"simloupe.scenes.{reader}")(path, tolerance)
    except UnicodeDecodeError:
        raise InputError("The outline is not UTF-8 text. Save it as UTF-8.") from None
    return read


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
    return Imported(recipe_with_preview, drawing(path, CURVE_TOLERANCE).notes)
