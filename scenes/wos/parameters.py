"""Where walks start and when they stop."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import sincos32, uniform
from simloupe.scenes.settings.parameters import Around, ListParameters, Parameters, Span, parameter
from simloupe.scenes.start_cache import kept_for_the_scene
from simloupe.scenes.viewing.navigation import MagnifiedParameters

MAX_WALKS = 1 << 24
_DRAWS_IN_A_RUN = 2048


def _hexadecimal_too(value: Any) -> Any:
    return int(value, 16) if isinstance(value, str) and value.lower().startswith("0x") else value


class WalkParameters(MagnifiedParameters):
    seed: Annotated[int, BeforeValidator(_hexadecimal_too), Span(0, 100)] = parameter(
        0x00C0FFEEDEADBEEF, "Seed of the random numbers.", 0, 2**64 - 1
    )
    epsilon: Annotated[float, Span(1e-6, 0.1, log=True)] = parameter(
        1e-3, "A walk ends this close to the boundary.", 1e-6, 0.5
    )
    cap: int = parameter(64, "The most steps that a walk may take.", 1, 4096)

    @property
    def key(self) -> tuple[int, int]:
        return self.seed & 0xFFFFFFFF, self.seed >> 32


class DiskWalks(WalkParameters):
    """The parameters of walks in the unit disk."""

    form: Literal["while", "fold"] = parameter("while", "Leave the loop early, or mask finished walks. Same results.")


class WalkPicture(WalkParameters):
    """Every frame adds walks from the centre of every pixel."""

    featured: ClassVar[tuple[str, ...]] = ("walks_per_frame", "epsilon", "cap", "seed", "width", "height")
    channels = ("value", "stderr", "steps")
    stateful = True

    width: int = Parameters.redefault("width", 512)
    height: int = Parameters.redefault("height", 512)
    walks_per_frame: int = parameter(4, "Walks that a frame adds to each pixel.", 1, 4096)


class DiskPicture(WalkPicture, DiskWalks):
    frames: int = Parameters.redefault("frames", 240)

    def centres(self, column: Cells, row: Cells) -> tuple[Numbers, Numbers, Numbers]:
        """Pixels' x and y, and whether they are inside. Whole numbers decide that, so that no rounding can."""
        across, up, side = 2 * column + 1 - self.width, self.height - 1 - 2 * row, min(self.width, self.height)
        half = np.float32(1 / side)
        return across.astype(np.float32) * half, up.astype(np.float32) * half, across**2 <= side**2 - up**2


class ClassicWalks(DiskWalks, ListParameters):
    """Single walks from random starts. Every frame is the same."""

    featured = ("walks", "epsilon", "cap", "seed", "form")
    channels = ("value", "steps")
    counted = "walks"

    frames: int = Parameters.redefault("frames", 1)
    width: int = Parameters.redefault("width", 720)
    walks: Annotated[int, Around(256, 4)] = parameter(1 << 20, "Number of walks.", 1, MAX_WALKS)

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
        return {"walks": header["m"]}, "value"

    def describe(self, cell: int) -> str:
        return f"walk {cell}"

    def starts(self) -> NDArray[np.float32]:
        """Rows x and y."""
        return _starts(self.seed, self.walks)


@kept_for_the_scene
def _starts(seed: int, walks: int) -> NDArray[np.float32]:
    draws = uniform(_xorshift_states(seed | 1, 2 * walks) >> 32)
    sine, cosine = sincos32(np.float32(math.tau) * draws[1::2])
    return np.float32(0.9) * np.sqrt(draws[0::2]) * np.stack([cosine, sine])


def _xorshift_runs(states: NDArray[Any]) -> NDArray[np.uint64]:
    runs = np.empty((_DRAWS_IN_A_RUN, len(states)), np.uint64)
    for draw in range(_DRAWS_IN_A_RUN):
        states = states ^ states << 13
        states ^= states >> 7
        states ^= states << 17
        runs[draw] = states
    return runs


def _xorshift_states(state: int, count: int) -> NDArray[np.uint64]:
    """The generator is linear in its bits, so it can jump to the start of each run and draw all runs side by side."""
    bits = np.uint64(1) << np.arange(64, dtype=np.uint64)
    jump = _xorshift_runs(bits)[-1]
    heads = [np.uint64(state)]
    while len(heads) * _DRAWS_IN_A_RUN < count:
        heads.append(np.bitwise_xor.reduce(jump[heads[-1] & bits != 0]))
    return _xorshift_runs(np.array(heads)).T.ravel()[:count]
