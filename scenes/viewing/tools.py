"""What a scene offers in the window besides its parameters: tools to use on it, and plots of its diagnostics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from simloupe.scenes.viewing.marks import Place


@dataclass(frozen=True)
class Tool:
    """A plain click on the view uses the first tool that takes a point, asks no question and need not be chosen."""

    name: str
    help: str
    takes: Literal["nothing", "point", "line", "polygon"] = "nothing"
    question: str = ""  # asked once the places are chosen
    must_be_chosen: bool = False

    @property
    def takes_a_plain_click(self) -> bool:
        return self.takes == "point" and not (self.question or self.must_be_chosen)


@dataclass(frozen=True)
class ToolUse:
    """One use of a tool: where the user clicked, and what they answered."""

    tool: str  # its name
    places: tuple[Place, ...] = ()
    answer: str = ""


@dataclass(frozen=True)
class ToolEffect:
    """What the window is to do after a tool has been used."""

    message: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)  # applied as by --set, and can be undone
    index: int | None = None  # the frame to go to
    play: bool = False  # once the settings are applied
    profile: Sequence[Mapping[str, Any]] = ()  # to plot: probes along a line, with `distance`, `mean` and `stderr`
    recipe: Mapping[str, Any] | None = None  # of another scene to open, from which Undo comes back


@dataclass(frozen=True)
class Plot:
    """Of diagnostics, by their keys."""

    title: str
    x: str
    series: tuple[str, ...]
    log_x: bool = False
    log_y: bool = True
    x_unit: str = ""
    unit: str = ""  # of the series
    beside: tuple[str, ...] = ()  # diagnostics that go with the series in a table, and are not drawn


def tools_of(parameters: object) -> tuple[Tool, ...]:
    """Parameters list `tools` if their simulation `UsesTools`."""
    return getattr(parameters, "tools", ())


def plots_of(parameters: object) -> tuple[Plot, ...]:
    """Parameters list `plots` if their simulation `HasDiagnostics` that are worth watching."""
    return getattr(parameters, "plots", ())
