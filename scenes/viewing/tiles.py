"""Scenes whose picture can be made a piece at a time, and so at any size."""

from typing import Annotated, Self

from pydantic import Field

from simloupe.scenes.settings.parameters import Parameters, recorded
from simloupe.scenes.viewing.navigation import FreeViewParameters

MAX_POSTER_SIDE = 131_072
Pair = tuple[int, int]
_Place = Annotated[int, Field(ge=0, le=1 << 20)]
_Side = Annotated[int, Field(ge=1, le=1 << 20)]


class TiledParameters(FreeViewParameters):
    """A frame may be a tile: `width` by `height` of the pixels of a larger picture, from its `corner` on.

    The view belongs to the whole picture. So whatever depends on a picture's size, such as the size of a pixel, goes by
    `whole_size`, and a painter may read no farther than two pixels from the one that it paints.
    """

    tile: tuple[_Place, _Place, _Side, _Side] | None = recorded(None)

    @property
    def corner(self) -> Pair:
        """The whole picture's column and row at which this frame starts."""
        return self.tile[:2] if self.tile else (0, 0)

    @property
    def whole_size(self) -> Pair:
        return self.tile[2:] if self.tile else (self.width, self.height)

    def tiled(self, corner: Pair, size: Pair, whole_size: Pair) -> Self:
        return self.changed(tile=(*corner, *whole_size), width=size[0], height=size[1])

    def untiled(self) -> Self:
        """The whole picture, to be measured or coarsened. It may be too large to be a frame."""
        width, height = self.whole_size
        return self.model_copy(update={"tile": None, "width": width, "height": height})


def whole_size(parameters: Parameters) -> Pair:
    return parameters.whole_size if isinstance(parameters, TiledParameters) else (parameters.width, parameters.height)
