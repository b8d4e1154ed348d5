"""The light of a path-traced picture."""

import math
import re
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from simloupe.scenes.settings.parameters import Around, ParameterGroup, Span, group_list, parameter
from simloupe.scenes.viewing.navigation import Coordinate

Colour = tuple[float, float, float]
Side = Annotated[float, Field(ge=1e-4, le=1e4)]
MAX_LAMPS = 16
WIDEST_SUN = 0.7  # the sine of its radius in a caustic


class Sky(NamedTuple):
    """In linear light. `sunlight` is the radiance of a white surface that faces the sun."""

    zenith: Colour
    horizon: Colour
    ground: Colour
    sunlight: Colour


SKIES = {
    "day": Sky((0.1, 0.24, 0.62), (0.62, 0.72, 0.86), (0.2, 0.18, 0.16), (1.5, 1.33, 1.1)),
    "dusk": Sky((0.03, 0.07, 0.24), (0.72, 0.36, 0.24), (0.07, 0.05, 0.06), (1.9, 1.1, 0.58)),
    "studio": Sky((0.6, 0.66, 0.82), (0.035, 0.04, 0.055), (0.04, 0.04, 0.05), (1.7, 1.62, 1.5)),
    "night": Sky((0.012, 0.022, 0.07), (0.03, 0.035, 0.09), (0.005, 0.006, 0.012), (0.36, 0.48, 0.8)),
    "white": Sky((1, 1, 1), (1, 1, 1), (1, 1, 1), (0, 0, 0)),
}


def linear(colour: Any) -> Any:
    """Near enough to sRGB's curve."""
    return colour * colour * (0.75 + 0.25 * colour)


class Lamp(ParameterGroup):
    """A rectangle that shines from its front, and casts no shadow."""

    position: tuple[Coordinate, Coordinate, Coordinate] = parameter((0.0, 4.0, 0.0), "Its centre.")
    target: tuple[Coordinate, Coordinate, Coordinate] = parameter((0.0, 0.0, 0.0), "The point that it faces.")
    size: tuple[Side, Side] = parameter((2.0, 2.0), "Its width and height.")
    colour: str = parameter("#ffffff", "Its colour.")
    radiance: Annotated[float, Span(0.1, 100, log=True)] = parameter(
        10.0, "Its brightness, where the white sky's is 1.", 0, 1e6
    )

    def model_post_init(self, _context: Any) -> None:
        if math.dist(self.position, self.target) < 1e-9:
            raise ValueError("a lamp's position and target must differ")
        if not re.fullmatch("#?[0-9a-fA-F]{6}", self.colour):
            raise ValueError('write a lamp\'s colour as "#ffeedd"')

    @property
    def shine(self) -> list[float]:
        return [self.radiance * linear(byte / 255) for byte in bytes.fromhex(self.colour[-6:])]


class Light(ParameterGroup):
    """How paths of light are traced."""

    samples: int = parameter(256, "Paths for each pixel.", 1, 16384)
    bounces: Annotated[int, Span(0, 32)] = parameter(16, "The most surfaces at which a path may turn.", 0, 256)
    sun: Annotated[float, Span(0, 4)] = parameter(1.0, "The sun's strength.", 0, 1000, "×")
    sky: Annotated[float, Span(0, 4)] = parameter(1.0, "The sky's strength.", 0, 1000, "×")
    lamps: Annotated[tuple[Lamp, ...], Field(max_length=MAX_LAMPS)] = group_list("Rectangles that shine.", Lamp())
    aperture: Annotated[float, Around(10, 10, 0.1)] = parameter(
        0.0, "The radius of the lens, which blurs whatever is out of focus.", 0, 1000
    )
    focus: Annotated[float, Around(10, 10, 10)] = parameter(
        0.0, "The distance that is sharp; 0 for that of the camera's target.", 0, 1e4
    )
    caustics: Annotated[float, Span(1, 1000, log=True)] = parameter(
        30.0, "The most radiance that makes a caustic. More is truer, and noisier.", 0.01, 1e6
    )
    seed: Annotated[int, Span(0, 100)] = parameter(0, "Chooses the random numbers.", 0, 2**31 - 1)
