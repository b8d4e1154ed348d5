"""What the formats of a location share."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.formats import Imported
from simloupe.scenes.mandelbrot.parameters import MAX_ITERATIONS, MAX_STRETCH, Mandelbrot, decimal_place
from simloupe.scenes.settings.parameters import MAX_SIDE
from simloupe.scenes.settings.sources import finite_decimal
from simloupe.scenes.viewing.tiles import MAX_POSTER_SIDE

if TYPE_CHECKING:
    from simloupe.scenes.core.runner import Runner

SAVED_OVER = dict.fromkeys(("zoom", "iterations"))  # as settings, since these need not be usable in such a file
_DIGITS_OF_A_ROUND_NUMBER = 20  # a centre this short, such as i or −2, is taken to be meant exactly
_DIGITS_OF_GRACE = 10
_LOOK = {"palette": "abyss", "outline": 0.2}  # deep views have dense detail


def angle(degrees: Decimal) -> float:
    if not math.isfinite(float(degrees)):
        raise InputError(f"An angle of {degrees} degrees cannot be used. Give one from -360 to 360.")
    return math.fmod(float(degrees), 360) + 0.0  # never −0


def stretch_settings(key: str, octaves: Decimal, degrees: float) -> dict[str, float]:
    if abs(octaves) > math.log2(MAX_STRETCH):
        raise InputError(f"{key} asks for a stretch of more than {MAX_STRETCH:,.0f}, which is the limit. Lower it.")
    way = angle(Decimal(degrees + 90 * (octaves < 0)))
    return {"stretch": float(2 ** abs(octaves)), "stretch_angle": way} if octaves else {}


def imported(location: dict[str, Any], settings: Mapping[str, Any], notes: list[str]) -> Imported:
    digits = max(-int(Decimal(location[part]).as_tuple().exponent) for part in ("re", "im"))
    needed = Decimal(location["zoom"]).adjusted()
    if _DIGITS_OF_A_ROUND_NUMBER < digits < needed - _DIGITS_OF_GRACE and not {"re", "im", "zoom"} & set(settings):
        raise InputError(
            f"Its centre has {digits:,} decimal places, and a zoom of {location['zoom']} needs about {needed:,}. "
            f"It has been cut short: copy it again in full, or see what is left with --set zoom=1e{digits}."
        )
    if "iterations" in settings:
        location.pop("iterations", None)
    elif not 1 <= location.get("iterations", 1) <= MAX_ITERATIONS:
        raise InputError(
            f"It asks for {location['iterations']} iterations. Counts are float32, so the limit is from 1 to "
            f"{MAX_ITERATIONS:,}: choose one, as in --set iterations=1000000."
        )
    size = {side: finite_decimal(side, location[side]) for side in ("width", "height") if side in location}
    if (largest := max(size.values(), default=0)) > MAX_SIDE and largest <= MAX_POSTER_SIDE:
        location |= {side: max(round(length * MAX_SIDE / largest), 1) for side, length in size.items()}
        if not size.keys() <= settings.keys():
            asked = "x".join(map(str, size.values()))
            notes.append(f"A frame is at most {MAX_SIDE} pixels a side. For its full size, use poster --size {asked}.")
    return Imported({"kind": "mandelbrot"} | location | {"look": _LOOK | location.get("look", {})}, tuple(notes))


class ShownLocation(NamedTuple):
    """A scene, and the centre and zoom of the frame that is held."""

    scene: Mandelbrot
    re: str
    im: str
    zoom: str

    @classmethod
    def by(cls, runner: "Runner[Any]") -> "ShownLocation":
        scene = runner.parameters
        if not isinstance(scene, Mandelbrot):
            raise InputError(
                "The classic workload's pixels are not a location. Save one from another Mandelbrot scene."
            )
        if scene.julia:
            raise InputError("Other programs' locations cannot hold a Julia set. Save the scene, or a PNG, instead.")
        index = scene.frames - 1 if runner.index is None else runner.index
        zoom = Decimal(scene.zoom) if index == scene.frames - 1 else Decimal(f"{scene.decimal_zoom(index):.12g}")
        re, im = (max(f"{part:f}", decimal_place(part, zoom), key=len) for part in scene.centre)
        return cls(scene, re, im, str(zoom).replace("+", ""))
