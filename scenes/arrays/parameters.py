"""What is known of another program's frames, and how they are to look."""

from typing import Literal

import numpy as np
from pydantic import ConfigDict

from simloupe.scenes.arrays.layout import AxisLayout
from simloupe.scenes.script.parameters import ScriptLook
from simloupe.scenes.settings.parameters import Parameters, parameter, recorded
from simloupe.scenes.viewing.navigation import MagnifiedParameters


class ArrayLook(ScriptLook):
    """How an array is drawn."""

    draw: Literal["auto", "grid"] = parameter("auto", "auto draws RGB, graphs and points where the shape suits.")
    axes: Literal["image", "upward", "xy"] = parameter(
        "image", "Rows run down, or rows run up, or the first axis is x and the second is y."
    )


class ArrayParameters(MagnifiedParameters):
    model_config = ConfigDict(defer_build=True)  # or every other scene would wait for it
    presentation = Parameters.presentation | {"width", "height"}

    frames: int = recorded(1)
    channel: str = recorded("")
    shape: tuple[int, ...] = recorded(())
    look: ArrayLook = ArrayLook()

    @property
    def channels(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.channel,)

    @property
    def dimensions(self) -> tuple[int, ...]:
        return self.shape

    @property
    def is_grid(self) -> bool:
        return False

    @property
    def layout(self) -> AxisLayout:
        return AxisLayout.of(self.shape, self.look.draw == "grid", self.look.axes == "xy")

    @property
    def size_in_words(self) -> str:
        return " × ".join(f"{side:,}" for side in self.shape)

    def describe(self, cell: int) -> str:
        return str([int(index) for index in np.unravel_index(cell, self.shape)])
