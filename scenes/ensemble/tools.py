"""What the window's tools make of a map."""

import csv
import io
import math
from collections.abc import Mapping

import numpy as np

from simloupe.scenes.ensemble.parameters import EnsembleParameters
from simloupe.scenes.nbody.files.columns import NAME
from simloupe.scenes.nbody.files.particles import USUAL
from simloupe.scenes.nbody.mechanics.naming import name_of
from simloupe.scenes.settings.parameters import MAX_FRAMES
from simloupe.scenes.viewing.navigation import Magnifier
from simloupe.scenes.viewing.projection import GridProjection
from simloupe.scenes.viewing.tools import ToolEffect

_SHARED = {"G", "units", "potential", "softening", "integrator"}
_AFTER_THE_END = 1.15


def system_recipe(scene: EnsembleParameters, cell: int, until: float) -> dict[str, object]:
    """A scene of one cell's bodies, with every digit."""
    names, table = scene.family.bodies.names, io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow([*[NAME] * bool(names), *USUAL])
    for body, row in enumerate(scene.systems(np.array([cell]))[..., 0].T.tolist()):
        writer.writerow([*names[body : body + 1], *row])
    step = scene.turn / scene.steps_in_a_turn
    substeps = math.ceil(until / step / (MAX_FRAMES - 1))
    run = {"dt": step, "substeps": substeps, "frames": math.ceil(until / step / substeps) + 1, "precision": "f64"}
    body = scene.varied[0].body
    watched = {"watch": name_of(body, scene.family.bodies).removeprefix("body ")} if scene.shadowed else {}
    heading = {"kind": "nbody", "model": "file", "title": scene.values_in_words(cell), "table": table.getvalue()}
    return heading | scene.model_dump(include=_SHARED) | run | watched


def played(scene: EnsembleParameters, cell: int, found: Mapping[str, float]) -> ToolEffect:
    """`found` holds the cell's channels."""
    escaper, time, until = int(found["escaper"]), found["escape_time"], scene.time_at(scene.frames - 1)
    if escaper == -1:
        fate = f"is whole at t = {time:.5g}" + (f", with a MEGNO of {found['megno']:.3g}" if scene.shadowed else "")
    else:
        what = (
            "is stopped by a pass too close to follow"
            if escaper < 0
            else f"loses {name_of(escaper, scene.family.bodies)}"
        )
        fate, until = f"{what} at t = {time:.5g}", max(time * _AFTER_THE_END, scene.turn)
    message = f"In the map, the system with {scene.values_in_words(cell)} {fate}. Undo goes back there."
    return ToolEffect(message, recipe=system_recipe(scene, cell, until))


def remapped(scene: EnsembleParameters, fit: GridProjection) -> ToolEffect:
    """The ranges that the magnifier shows at the map's own shape."""
    if scene.view == Magnifier():
        return ToolEffect("Zoom or drag first, and then map that view.")
    middles = (fit.left + fit.across / 2) / fit.columns, 1 - (fit.top + fit.down / 2) / fit.rows
    settings = {f"view.{key}": value for key, value in Magnifier()}
    for key, axis, middle in zip("xy", (scene.x, scene.y), middles, strict=True):
        if axis.vary:
            reach = 0.5 / scene.view.zoom
            settings |= {f"{key}.low": axis.at(middle - reach), f"{key}.high": axis.at(middle + reach)}
    return ToolEffect(settings=settings, index=0, play=True)
