"""The window's tools that change a problem."""

import math
from typing import Any

from simloupe.scenes.errors import InputError, PlacedError
from simloupe.scenes.parameters import MAX_FRAMES
from simloupe.scenes.sources import number_or_nan
from simloupe.scenes.tools import Effect, Use
from simloupe.scenes.wos.annotations import Sheet
from simloupe.scenes.wos.conditions import with_rule
from simloupe.scenes.wos.problem import ADD_LOOP, CONDITION, UNIT_DISK, UNTIL


def edited(sheet: Sheet, use: Use) -> Effect:
    problem = sheet.problem
    if use.tool == UNTIL:
        return _until(use.answer)
    if use.tool == CONDITION:
        loop = int(problem.boundary.loops[problem.boundary.nearest(sheet.framed(use.places[0]))[0]]) + 1
        answer = "" if use.answer.strip().lower() == "none" else use.answer.strip()
        try:
            loops = with_rule(problem.loops, loop, answer)
        except PlacedError as error:
            raise InputError(f"{answer} cannot be used. {error.reason}") from None
        return Effect(f"Loop {loop}: {answer or 'the general conditions'}.", {"loops": loops, "solution": ""})
    polygon = [sheet.point_at(place) for place in use.places]
    if len(set(polygon)) < 3:
        raise InputError("A polygon needs three corners or more. Draw it again.")
    settings: dict[str, Any] = {"solution": ""}
    if use.tool == ADD_LOOP:
        # Polygons are numbered last, so the loops that are there keep their numbers and conditions.
        circles = problem.circles if problem.circles or problem.polygons or problem.outline else UNIT_DISK
        return Effect("", settings | {"polygons": [*problem.polygons, polygon], "circles": circles})
    settings |= {"outline": "", "circles": [], "loops": "", "y_axis": "down" if problem.downward else "up"}
    return Effect("", settings | {"polygons": [polygon], "view": {"zoom": 1.0, "x": 0.0, "y": 0.0}})


def _until(answer: str) -> Effect:
    if not 0 <= (target := number_or_nan(answer)) < math.inf:
        raise InputError(f"{answer!r} is not an error to aim for. Give a number such as 0.01, or 0 to run on.")
    message = f"Running until the standard error is below {target:g}." if target else "Running on."
    return Effect(message, {"target_error": target, "frames": MAX_FRAMES}, play=True)
