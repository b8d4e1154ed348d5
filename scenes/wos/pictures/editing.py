"""The window's tools that change a problem."""

import math
from typing import Any

from simloupe.scenes.errors import InputError, PlacedError
from simloupe.scenes.settings.parameters import MAX_FRAMES
from simloupe.scenes.settings.sources import number_or_nan
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.outlines.conditions import with_rule
from simloupe.scenes.wos.pictures.annotations import Viewport
from simloupe.scenes.wos.problem import ADD_LOOP, CONDITION, UNIT_DISK, UNTIL


def edited(viewport: Viewport, use: ToolUse) -> ToolEffect:
    problem = viewport.problem
    if use.tool == UNTIL:
        return until(use.answer)
    if use.tool == CONDITION:
        nearest = problem.boundary.distances(viewport.framed(use.places[0])).argmin()
        return conditioned(problem, "Loop", int(problem.boundary.loops[nearest]) + 1, use.answer)
    polygon = [viewport.point_at(place) for place in use.places]
    if len(set(polygon)) < 3:
        raise InputError("A polygon needs three corners or more. Draw it again.")
    settings: dict[str, Any] = {"solution": ""}
    if use.tool == ADD_LOOP:
        # Polygons are numbered last, so the loops that are there keep their numbers and conditions.
        circles = problem.circles if problem.circles or problem.polygons or problem.outline else UNIT_DISK
        return ToolEffect("", settings | {"polygons": [*problem.polygons, polygon], "circles": circles})
    settings |= {"outline": "", "circles": [], "loops": "", "y_axis": "down" if problem.downward else "up"}
    return ToolEffect("", settings | {"polygons": [polygon], "view": {"zoom": 1.0, "x": 0.0, "y": 0.0}})


def conditioned(problem: BoundaryValueProblem, what: str, number: int, answer: str) -> ToolEffect:
    answer = "" if answer.strip().lower() == "none" else answer.strip()
    try:
        loops = with_rule(problem.loops, number, answer, problem.variables)
    except PlacedError as error:
        raise InputError(f"{answer} cannot be used. {error.reason}") from None
    return ToolEffect(f"{what} {number}: {answer or 'the general conditions'}.", {"loops": loops, "solution": ""})


def until(answer: str) -> ToolEffect:
    if not 0 <= (target := number_or_nan(answer)) < math.inf:
        raise InputError(f"{answer!r} is not an error to aim for. Give a number such as 0.01, or 0 to run on.")
    message = f"Running until the standard error is below {target:g}." if target else "Running on."
    return ToolEffect(message, {"target_error": target, "frames": MAX_FRAMES}, play=True)
