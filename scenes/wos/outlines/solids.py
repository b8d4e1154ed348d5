"""Opening a closed mesh as a scene."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import Imported
from simloupe.scenes.geometry.body import read_body
from simloupe.scenes.geometry.meshes import read_mesh
from simloupe.scenes.wos.outlines.importing import first_look

_FLATNESS = 1e-6  # of the size
_SEARCHED = 1 << 29  # bytes


def is_solid(path: Path) -> bool:
    """An OBJ file that is flat, or that has no faces, is an outline."""
    if path.suffix.lower() != ".obj":
        return True
    with path.open("rb") as file:
        if not re.search(rb"[fF]\0?[ \t\xc2]\S*\s*-?\0?\d", file.read(_SEARCHED)):
            return False
    try:
        mesh = read_mesh(path)
    except InputError:
        return False
    return bool(mesh.sides.min() > _FLATNESS * mesh.size)


def imported(path: Path, settings: Mapping[str, Any]) -> Imported:
    """The slice lies across the thinnest side. Programs that write OBJ have y up, and the others z."""
    body, up = read_body(path), "y" if path.suffix.lower() == ".obj" else "z"
    axis = min("yzx" if up == "z" else "zyx", key=lambda axis: body.sides["xyz".index(axis)])
    view = {"up": up, "rise": 45, "zoom": 1.2} if axis == up else {"up": up}
    recipe = {"kind": "wos", "model": "mesh", "mesh": str(path), "slice": {"axis": axis}, "view": view}
    preview = {
        "cpu": {"width": 160, "height": 160, "walks_per_frame": 1},
        "cuda": {"width": 512, "height": 512, "walks_per_frame": 4},
    }
    shared = {"frames": 4000} | first_look(settings)
    return Imported(recipe | {"preview": {backend: size | shared for backend, size in preview.items()}})
