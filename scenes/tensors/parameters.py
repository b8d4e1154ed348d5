"""Each tensor workload's size, input and nominal cost."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.portable import fill, sincos
from simloupe.scenes.settings.parameters import MAX_SIDE, ListParameters, Parameters, parameter
from simloupe.scenes.viewing.navigation import MagnifiedParameters


class Tensor(MagnifiedParameters):
    """The parameters of a tensor workload."""

    channels = ("value",)

    kind: ClassVar[str]
    flops_for_a_cell: ClassVar[int]
    vectors: ClassVar[int] = 0  # inputs as long as a row, which follow the first
    shown: ClassVar[tuple[float, float]] = (-0.5, 0.5)  # the values at the ends of the palette

    frames: int = Parameters.redefault("frames", 1)
    width: int = Parameters.redefault("width", 4096)
    height: int = Parameters.redefault("height", 4096)

    @property
    def moved_bytes(self) -> int:
        return 8 * self.cells + 4 * self.vectors * self.width

    def inputs(self) -> NDArray[np.float32]:
        return fill(np.arange(self.cells + self.vectors * self.width, dtype=np.uint32))


class Softmax(Tensor):
    kind, flops_for_a_cell = "softmax", 5


class LayerNorm(Tensor):
    kind, flops_for_a_cell, vectors, shown = "layernorm", 8, 2, (-1.2, 1.2)


class RmsNorm(Tensor):
    kind, flops_for_a_cell, vectors, shown = "rmsnorm", 5, 1, (-0.8, 0.8)


class Stencil(Tensor):
    kind, flops_for_a_cell = "stencil", 4


class Warp(Tensor):
    kind, flops_for_a_cell = "warp2d", 24

    width: int = Parameters.redefault("width", 2048)
    height: int = Parameters.redefault("height", 2048)

    def transform(self) -> tuple[float, ...]:
        """ca, sa, tx and ty: a turn of 0.35 and a magnification of 1.15 about the centre, rounded to float32."""
        sa, ca = (float(part) / 1.15 for part in sincos(0.35))
        x, y = (self.width - 1) / 2, (self.height - 1) / 2
        return tuple(float(np.float32(number)) for number in (ca, sa, x - x * ca - y * sa, y - y * ca + x * sa))


class Chain(Tensor, ListParameters):
    """A flat array, pictured as a square."""

    kind, flops_for_a_cell, shown = "ewchain", 12, (-0.8, 0.8)
    counted = "values"

    width: int = Parameters.redefault("width", 720)
    height: int = Parameters.redefault("height", 720)
    values: int = parameter(1 << 24, "Number of values.", 1, MAX_SIDE**2)

    def header(self, channel: str) -> dict[str, Any]:
        return super().header(channel) | {"m": 1}

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
        """The classic suite writes m = n = 1 for its 2²⁴ values."""
        count = header["m"] * header["n"]
        return {"values": count} if count > 1 else {}, "value"

    def describe(self, cell: int) -> str:
        return f"value {cell}"


TENSORS = (Softmax, LayerNorm, RmsNorm, Stencil, Warp, Chain)
