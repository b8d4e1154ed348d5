"""What passes between a script's `ti.GUI` and its user. This module does not load Taichi."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass
class Control:
    """One of the script's widgets. The script holds it, and reads or sets `value`."""

    type: Literal["slider", "label", "text", "button", "checkbox"]
    text: str
    value: float = 0.0
    limits: tuple[float, float] = (0.0, 0.0)
    key: str = ""  # of a button's event
    words: str = ""  # of a text, which may change in every frame


@dataclass(frozen=True)
class Panel:
    """What a script offers its user, in one frame."""

    controls: Sequence[Control]
    listens: bool  # it has asked for keys or the mouse
    warning: str  # about its kernels, and what is not drawn
    area: tuple[float, float, float, float]  # its canvas's left, top, width and height, as fractions of the view


@dataclass(frozen=True)
class UserEvent:
    """A key, a button, the mouse or a slider."""

    type: Literal["press", "release", "move", "slide"]
    key: str  # Taichi's name for it, or a slider's place among the controls
    place: tuple[float, float] | None = None  # of the cursor, from the bottom left of the canvas
    amount: float = 0.0  # a slider's value, or a turn of the wheel
