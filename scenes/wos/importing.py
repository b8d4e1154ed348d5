"""Opening a drawing as a scene."""

import pkgutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from simloupe.scenes.errors import InputError
from simloupe.scenes.formats import Imported
from simloupe.scenes.parameters import file_digest
from simloupe.scenes.wos.loops import Drawing

CURVE_TOLERANCE = 1e-5
_READERS = {".svg": "svg:read", ".obj": "meshes:read_obj", ".poly": "meshes:read_poly"}
SUFFIXES = tuple(_READERS)
_MAX_BYTES = 64 << 20
_CONDITIONS = {"dirichlet", "source", "neumann", "loops"}


def drawing(path: str, tolerance: float) -> Drawing:
    if Path(path).suffix.lower() not in _READERS:
        raise InputError(f"{Path(path).name} is not an outline. Give a file that ends in {', '.join(SUFFIXES)}.")
    if Path(path).stat().st_size > _MAX_BYTES:
        raise InputError(f"{Path(path).name} is larger than the {_MAX_BYTES >> 20} MB that an outline may be.")
    return _drawing(path, file_digest(path), tolerance)


@lru_cache(maxsize=4)
def _drawing(path: str, _digest: str, tolerance: float) -> Drawing:
    reader = pkgutil.resolve_name(f"{__package__}.{_READERS[Path(path).suffix.lower()]}")
    try:
        read: Drawing = reader(Path(path), tolerance)
    except UnicodeDecodeError:
        raise InputError("The outline is not UTF-8 text. Save it as UTF-8.") from None
    return read


def imported(path: Path, settings: Mapping[str, Any]) -> Imported:
    """Every condition is zero until it is set, so the window starts with a source, to have something to show."""
    first_look = {} if _CONDITIONS & set(settings) else {"source": "1"}
    preview = {
        "cpu": {"width": 256, "height": 256, "walks_per_frame": 1},
        "cuda": {"width": 720, "height": 720, "walks_per_frame": 8},
    }
    shared = {"frames": 4000, "mean_value_cache": True} | first_look
    recipe = {"kind": "wos", "model": "outline", "outline": str(path)}
    recipe_with_preview = recipe | {"preview": {backend: size | shared for backend, size in preview.items()}}
    return Imported(recipe_with_preview, drawing(str(path), CURVE_TOLERANCE).notes)
