"""How counts are coloured."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from simloupe.scenes.settings.parameters import Around, ParameterGroup, Span, gradient, parameter
from simloupe.scenes.viewing import gradients

FITTED = ("automatic", "histogram")  # to the counts in a picture
E_FOLDS_OF_DISTANCE = 8  # in one repeat of the palette
MOST_REPEATS, LONGEST_PERIOD, MOST_CYCLES = 1000, 1e9, 10


class MandelbrotLook(ParameterGroup):
    """None of these changes a frame's numbers."""

    palette: Annotated[gradients.Gradient, BeforeValidator(gradients.checked)] = gradient(
        "dusk", "A name, a list of colours, or a .kfp or .map file."
    )
    mapping: Literal["automatic", "histogram", "root", "linear", "logarithm", "distance"] = parameter(
        "automatic", "What picks a pixel's place in the palette. The first two fit themselves to each picture."
    )
    repeats: Annotated[float, Span(0.1, 30, log=True)] = parameter(
        1.0, "How often the colours repeat, unless by `cycles` or `period`.", 0, MOST_REPEATS
    )
    cycles: Annotated[float, Around(10, 10, 0.1)] = parameter(
        0.11, "How quickly they repeat under `root`.", 0, MOST_CYCLES, "cycles per √iteration"
    )
    period: Annotated[float, Around(16, 16)] = parameter(
        256.0, "The length of a cycle under `linear`.", 1e-3, LONGEST_PERIOD, "iterations"
    )
    offset: float = parameter(0.82, "Where in the palette they start.", 0, 1)
    interior: Annotated[str, BeforeValidator(gradients.colour)] = parameter("#030305", "The colour inside the set.")
    relief: Annotated[float, Span(0, 4)] = parameter(1.0, "Strength of the lighting of slopes; 0 is flat.", 0, 10)
    light: Annotated[float, Span(0, 360)] = parameter(
        135.0, "Where that light comes from, anticlockwise from the right.", -360, 360, "degrees"
    )
    outline: Annotated[float, Span(0, 5)] = parameter(
        0.0, "Darkens what is this near the set, by its estimated distance.", 0, 20, "pixels"
    )


def with_mapping(settings: dict[str, Any]) -> dict[str, Any]:
    """A rate that belongs to one mapping chooses it."""
    mapping = "root" if "look.cycles" in settings else "linear" if "look.period" in settings else None
    return {"look.mapping": mapping} | settings if mapping else settings
