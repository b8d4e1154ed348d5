"""Where a shape lies: a camera that frames it, and whether some of it is too far away to be drawn."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.compiler.bounds import Bounds
from simloupe.scenes.raymarch.compiler.placing import Zone
from simloupe.scenes.raymarch.language.files import ShapeFiles
from simloupe.scenes.raymarch.language.reader import ShapeTree
from simloupe.scenes.viewing.navigation import Camera

_EVERYWHERE = Zone((0.0, 0.0, 0.0), 2.0**21, False)
_MOST_FAR, _MARGIN = 1e4, 1.08
_FADED = 0.8  # the share of `far` at which a picture has more sky in it than shape
_HAZE = 0.15  # fog's density times the distance to the shape, once it is framed


@lru_cache(maxsize=4)
def boxes_of(tree: ShapeTree, variables: tuple[tuple[str, float], ...], files: ShapeFiles) -> Numbers:
    """The low and high corners of each part that has an end, as a floor has not."""
    numbers = tree.numbers_at(dict(variables))
    found = [Bounds(numbers).extent(_EVERYWHERE.placed(part, numbers, files), _EVERYWHERE.box) for part in tree.parts]
    return np.reshape([box for box in found if box and max(map(abs, box)) < _EVERYWHERE.reach / 2], (-1, 2, 3))


def _reaching(boxes: Numbers, eye: Numbers, far: float, fog: float) -> dict[str, float]:
    """Settings under which nothing in the boxes fades."""
    farthest = np.linalg.norm(np.abs(boxes - eye).max(axis=1), axis=1).max()
    if 2 * farthest <= far:
        return {}
    return {
        "far": min(float(f"{2.1 * farthest:.2g}"), _MOST_FAR),
        "look.fog": min(fog, float(f"{_HAZE / farthest:.1g}")),
    }


def framing(boxes: Numbers, camera: Camera, aspect: float, far: float, fog: float) -> dict[str, Any]:
    """Settings that fill the view with the boxes, seen from the same direction."""
    if not len(boxes):
        raise InputError("There is nothing to frame: the shape is empty, or has no end. Cut it down with &.")
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    centre, radius = (low + high) / 2, max(math.dist(low, high) / 2, 1e-4)
    half_view = math.atan(math.tan(math.radians(camera.fov / 2)) * min(aspect, 1))
    back = np.subtract(camera.position, camera.target) / math.dist(camera.position, camera.target)
    eye, digits = centre + back * (_MARGIN * radius / math.sin(half_view)), 4 - math.floor(math.log10(radius))
    placed = {"camera.position": eye.round(digits).tolist(), "camera.target": centre.round(digits).tolist()}
    return placed | _reaching(boxes, eye, far, fog)


def beyond_far(boxes: Numbers, camera: Camera, aspect: float, far: float, fog: float) -> str:
    """What to tell the user, if a part that is in view is mostly lost in the distance."""
    eye, ahead = np.array(camera.position), np.subtract(camera.target, camera.position)
    offsets, radii = boxes.mean(axis=1) - eye, np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1) / 2
    distances = np.maximum(np.linalg.norm(offsets, axis=1), 1e-30)
    aside = np.arccos(np.clip(offsets @ ahead / (distances * np.linalg.norm(ahead)), -1, 1))
    view = math.atan(math.tan(math.radians(camera.fov / 2)) * math.hypot(1, aspect))
    outside = ((eye < boxes[:, 0]) | (eye > boxes[:, 1])).any(axis=1)
    lost = outside & (distances > _FADED * far) & (aside < view + np.arcsin(np.minimum(radii / distances, 1)))
    if not lost.any():
        return ""
    distance = distances[lost].max()
    settings = " and ".join(f"{key}={value:g}" for key, value in _reaching(boxes[lost], eye, far, fog).items())
    remedy = f"Set {settings}" if distance < _FADED * _MOST_FAR else "Scale it down, or bring the camera nearer"
    subject = "The shape" if lost.all() else "Part of the shape"
    return f"{subject} is {distance:,.0f} from the camera and far is {far:g}, so it is lost in the sky. {remedy}."
