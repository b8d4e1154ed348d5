"""What a scene offers in the window besides its parameters: tools to use on it, and plots of its diagnostics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from simloupe.scenes.marks import Place


@dataclass(frozen=True)
class Tool:
    """A plain click on the view uses the first tool that takes a point and asks no question."""

    name: str
    help: str
    takes: Literal["nothing", "point", "polygon"] = "nothing"
    question: str = ""  # asked once the places are chosen


@dataclass(frozen=True)
class Use:
    tool: str  # its name
    places: tuple[Place, ...] = ()
    answer: str = ""


@dataclass(frozen=True)
class Effect:
    message: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)  # applied as by --set, and can be undone
    index: int | None = None  # the frame to go to
    play: bool = False  # once the settings are applied


@dataclass(frozen=True)
class Plot:
    """Of diagnostics, by their keys."""

    title: str
    x: str
    series: tuple[str, ...]
    log_x: bool = False
    log_y: bool = True
