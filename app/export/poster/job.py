"""What a poster is asked for, and how it is cut into tiles."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.parameters import MAX_SIDE
from simloupe.scenes.viewing.tiles import MAX_POSTER_SIDE, TiledParameters

MAX_SUPERSAMPLE = 8
TILE, SMALLEST_TILE, LARGEST_TILE, MAX_TILES = 1024, 16, 4096, 1 << 20


class Box(NamedTuple):
    """Some of a poster's pixels."""

    left: int
    top: int
    width: int
    height: int


def within_a_frame(size: tuple[int, int]) -> tuple[int, int]:
    """A size of the same shape that a scene may have."""
    shrink = max(max(size) / MAX_SIDE, 1)
    return max(round(size[0] / shrink), 1), max(round(size[1] / shrink), 1)


@dataclass(frozen=True)
class Poster:
    """A frame to write as one PNG or EXR file."""

    scene: Scene
    path: Path
    size: tuple[int, int]
    frame: int
    channel: str  # the one that is painted
    supersample: int = 1
    bits: int | None = None  # for each colour of a PNG; 8 by default
    tile: int = TILE  # its side, in samples
    tier: str = "exact"
    backend: str = "auto"
    checked: bool = True
    resume: bool = False
    overwrite: bool = False
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.path.suffix.lower() not in (".png", ".exr"):
            raise InputError(f"A poster cannot be written as {self.path.name}. End the name in .png or .exr.")
        if self.bits is not None and (self.is_exr or self.bits not in (8, 16)):
            raise InputError("--bits is 8 or 16, and is for a PNG. An EXR holds floats.")
        if not 1 <= self.supersample <= MAX_SUPERSAMPLE:
            raise InputError(f"--supersample must be from 1 to {MAX_SUPERSAMPLE}, not {self.supersample}.")
        if not SMALLEST_TILE <= self.tile <= LARGEST_TILE:
            raise InputError(f"--tile must be from {SMALLEST_TILE} to {LARGEST_TILE}, not {self.tile}.")
        if self.frame not in range(frames := self.scene.parameters.frames):
            raise InputError(f"--frame must be from 0 to {frames - 1}, not {self.frame}. Set frames for a longer run.")
        if self.resume and self.overwrite:
            raise InputError("--resume and --overwrite contradict each other. Give one.")
        if self.cluster and self.scene.parameters.stateful:
            raise InputError(f"Every tile of {self.scene.name} is painted from one run. Leave out --cluster.")
        self._check_size()

    def _check_size(self) -> None:
        asked = "{}×{}".format(*self.size)
        if min(self.size) < 1 or max(self.size) > MAX_POSTER_SIDE:
            raise InputError(f"A poster's sides must be from 1 to {MAX_POSTER_SIDE:,}. This one is {asked}.")
        if not self.is_tiled and max(self.samples) > MAX_SIDE:
            raise InputError(
                f"{self.scene.name} cannot be made in tiles, so its sides, times its supersampling, must be at most "
                f"{MAX_SIDE}. This one is {asked}, times {self.supersample}."
            )
        if self.tiles > MAX_TILES:
            raise InputError(
                f"This poster would have {self.tiles:,} tiles, and {MAX_TILES:,} is the most. Raise --tile."
            )

    @property
    def is_exr(self) -> bool:
        return self.path.suffix.lower() == ".exr"

    @property
    def is_deep(self) -> bool:
        """Whether it keeps more than 8 bits of a colour."""
        return self.is_exr or self.bits == 16

    @property
    def is_tiled(self) -> bool:
        return isinstance(self.scene.parameters, TiledParameters)

    @property
    def samples(self) -> tuple[int, int]:
        return self.size[0] * self.supersample, self.size[1] * self.supersample

    @property
    def tile_pixels(self) -> int:
        """The side of a tile in the finished picture."""
        return self.tile // self.supersample if self.is_tiled else max(self.size)

    @property
    def tiles_across(self) -> int:
        return -(-self.size[0] // self.tile_pixels)

    @property
    def tiles(self) -> int:
        return self.tiles_across * -(-self.size[1] // self.tile_pixels)

    def box(self, tile: int) -> Box:
        """Tiles are counted along rows, from the top."""
        side, (width, height) = self.tile_pixels, self.size
        top, left = (side * place for place in divmod(tile, self.tiles_across))
        return Box(left, top, min(side, width - left), min(side, height - top))

    def recipe(self, device: str) -> dict[str, Any]:
        """All that decides its tiles."""
        own = {"size": "{}x{}".format(*self.size), "--frame": self.frame, "--channel": self.channel}
        own |= {"--supersample": self.supersample, "--tile": self.tile, "--math-tier": self.tier}
        own |= {"--bits": 16 if self.is_deep else 8}
        if self.scene.parameters.stateful and self.tier != "exact":
            own["the device"] = device  # on another, the run would end elsewhere
        return own | self.scene.recipe() | self.scene.parameters.attached_digests()
