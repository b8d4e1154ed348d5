"""The settings of a map: its bodies, the values that vary, and how each system is run."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from simloupe.scenes.ensemble.starts import BaseSystem, VariedValue, are_alike, family_of
from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.imported import FromFile, gravity_for, particles_in
from simloupe.scenes.nbody.mechanics.elements import ANGLES
from simloupe.scenes.nbody.mechanics.naming import name_of
from simloupe.scenes.nbody.mechanics.potential import PotentialText, potential_of
from simloupe.scenes.nbody.mechanics.units import check_gravity, units_of
from simloupe.scenes.nbody.parameters import MOST_SUBSTEPS, NbodyParameters, as_text
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.portable import fill
from simloupe.scenes.settings.parameters import Around, ParameterGroup, parameter
from simloupe.scenes.viewing.navigation import MagnifiedParameters
from simloupe.scenes.viewing.tools import Plot, Tool

PLAY = Tool("Play a system", "Click a pixel to watch its system. Undo comes back to the map.", "point")
REMAP = Tool("Map this view", "Makes a new map of what the view shows, after you have zoomed or dragged.")
BROKEN_UP = 100.0  # the MEGNO of a system that has ended
SHADOW_OFFSET = 2.0**-26  # as a share of the system's size and speed
CLOSEST = 0.02  # G·m·dt²/r³ for two planets. Beyond it, Wisdom-Holman stops their system
_STEPS_IN_A_TURN, _TURNS_CHECKED, _CELLS_CHECKED = 8, 4, 32
_STEPS_IN_AN_ORBIT, _SIZES_TO_ESCAPE = 32, 5


class Axis(ParameterGroup):
    """A starting value, and the range that a side of the map gives it."""

    vary: str = parameter("", 'A body and one of its values, such as "Saturn.a", "2.vx" or "Moon.inc_deg".')
    low: float = parameter(0.0, "The value at the left, or at the bottom.", -1e30, 1e30)
    high: float = parameter(1.0, "The value at the right, or at the top.", -1e30, 1e30)

    def at(self, share: Any) -> Any:
        return self.low + (self.high - self.low) * share


class EnsembleParameters(MagnifiedParameters):
    """A `dt` or an `escape` of 0 is chosen to suit the table's own system."""

    featured = ("x.vary", "x.low", "x.high", "y.vary", "y.low", "y.high", "integrator", "substeps")
    stateful = True
    divisible: ClassVar[bool] = True
    shadowed: ClassVar[bool]  # each system has a shadow, which measures its chaos
    tools: ClassVar[tuple[Tool, ...]] = (PLAY, REMAP)

    width: int = MagnifiedParameters.redefault("width", 256)
    height: int = MagnifiedParameters.redefault("height", 144)
    x: Axis = Axis()
    y: Axis = Axis()
    integrator: Literal["radau15", "wisdom_holman"] = parameter(
        "radau15", "Gauss-Radau suits any system. Wisdom-Holman is far quicker for planets that keep apart."
    )
    dt: Annotated[float, Around(10, 10, 0.1)] = parameter(
        0.0, "Length of a step. A system is looked at after every eight.", 0, 1e30
    )
    substeps: int = parameter(64, "Steps in a frame.", 1, MOST_SUBSTEPS)
    escape: Annotated[float, Around(10, 10, 10)] = parameter(
        0.0, "The distance from all the others at which an unbound body has left.", 0, 1e30
    )
    softening: Annotated[float, Around(10, 10, 0.01)] = NbodyParameters.redefault("softening", 0.0)
    potential: PotentialText = parameter("", "An outside potential, in x, y, z, t and G.")
    file: str = FromFile.redefault("file", "")
    table: str = FromFile.redefault("table", "")
    columns: str = FromFile.redefault("columns", "")
    G: Annotated[float, Around(10, 10)] = NbodyParameters.redefault("G", None)
    units: str = NbodyParameters.redefault("units", None)

    @classmethod
    def with_implied(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        return NbodyParameters.with_implied(settings)

    @model_validator(mode="before")
    @classmethod
    def _with_the_tables_units(cls, values: dict[str, Any]) -> dict[str, Any]:
        given = {key: value for key, value in values.items() if value is not None}
        given |= {key: as_text(given[key]) for key in ("columns", "units") if key in given}
        particles = particles_in(*(str(given.get(key, "")) for key in ("file", "columns", "table")))
        return gravity_for(particles, given) | given

    @model_validator(mode="after")
    def _every_system_must_exist(self) -> Self:
        check_gravity(self.units, self.G)
        varied = self.varied
        if len(varied) == 2 and are_alike(*varied):
            raise InputError(f"x and y both vary {self.x.vary}. Vary another, or leave y.vary empty.")
        for key, axis, one in zip("xy", (self.x, self.y), varied, strict=False):
            if one.name in ANGLES and not one.degrees and max(abs(axis.low), abs(axis.high)) > math.tau + 0.01:
                raise InputError(f'{key} runs over a full turn of radians. For degrees, vary "{axis.vary}_deg".')
        rows, columns = self.dimensions
        corners = np.array([0, columns - 1, self.cells - columns, self.cells - 1, rows // 2 * columns + columns // 2])
        with np.errstate(all="ignore"):
            systems = self.systems(corners)
        if (unsound := ~np.isfinite(systems).all(axis=(0, 1))).any():
            raise InputError(
                f"There is no system with {self.values_in_words(corners[unsound][0])}. A mass must not be negative, "
                "an ellipse has a > 0 and e from 0 to under 1, and a hyperbola has a < 0 and e > 1. Narrow the range."
            )
        if self.integrator == "wisdom_holman" and not (systems[0, 0] >= systems[0].max(axis=0)).all():
            raise InputError("wisdom_holman needs the heaviest body first, and the rest outwards. Or use radau15.")
        return self

    @property
    def family(self) -> BaseSystem:
        return family_of(
            particles_in(self.file, self.columns, self.table), self.G, potential_of(self.potential, self.G)
        )

    @property
    def varied(self) -> list[VariedValue]:
        axes = {"x.vary": self.x} | ({"y.vary": self.y} if self.y.vary else {})
        return [self.family.varied(key, axis.vary) for key, axis in axes.items()]

    @property
    def dimensions(self) -> tuple[int, ...]:
        return self.height if self.y.vary else 1, self.width

    @property
    def size_in_words(self) -> str:
        return "{1} × {0} systems".format(*self.dimensions)

    @property
    def step(self) -> float:
        return self.dt or float(f"{self.family.shortest_period / _STEPS_IN_AN_ORBIT:.1g}")

    @property
    def escape_distance(self) -> float:
        return self.escape or _SIZES_TO_ESCAPE * self.family.size

    @property
    def turns(self) -> int:
        """In a frame."""
        return math.ceil(self.substeps / _STEPS_IN_A_TURN)

    @property
    def turn(self) -> float:
        """The time from one look at a system to the next."""
        return self.step * self.substeps / self.turns

    @property
    def steps_in_a_turn(self) -> int:
        return math.ceil(self.substeps / self.turns)

    @property
    def turns_checked(self) -> int:
        """At the end of a frame."""
        return min(self.turns, _TURNS_CHECKED)

    def time_at(self, index: int) -> float:
        """A map of the start would be blank, so frame 0 is one frame on from it."""
        return (index + 1) * self.turns * self.turn

    def values_at(self, cells: Cells) -> list[Numbers]:
        """At the cells' centres. Row 0 is the top."""
        (row, column), (rows, columns) = np.divmod(cells, self.width), self.dimensions
        return [self.x.at((column + 0.5) / columns), self.y.at((rows - row - 0.5) / rows)]

    def systems(self, cells: Cells) -> Numbers:
        return self.family.systems(dict(zip(self.varied, self.values_at(cells), strict=False)))

    def first_nudge(self) -> Numbers:
        """Where a shadow starts, for an offset of 1: rows of position and velocity, in no special direction."""
        family = self.family
        nudge = fill(np.arange(6 * len(family.bodies.mass)) ** 2 * 7919).astype(float).reshape(6, -1)
        scales = np.repeat([family.size, family.speed], 3)[:, None]
        return np.asarray(nudge / math.sqrt(math.fsum(nudge.ravel() ** 2)) * scales)

    def axis_title(self, one: VariedValue) -> str:
        units = units_of(self.units)
        known = dict.fromkeys("xyzaq", units.length) | dict.fromkeys(("vx", "vy", "vz"), units.speed)
        unit = "degrees" if one.degrees else (known | {"m": units.mass}).get(one.name)
        return f"{one.name} of {name_of(one.body, self.family.bodies)}" + (f" ({unit})" if unit else "")

    def values_in_words(self, cell: int) -> str:
        values = self.values_at(np.array(cell))
        return ", ".join(
            f"{axis.vary} = {value:.7g}" for axis, value in zip((self.x, self.y), values, strict=True) if axis.vary
        )

    def describe(self, cell: int) -> str:
        return f"{super().describe(cell)} ({self.values_in_words(cell)})"

    def cells_to_check(self, index: int) -> int:
        return _CELLS_CHECKED

    def header(self, channel: str) -> dict[str, Any]:
        return super().header(channel) | {"dt": self.step, "substeps": self.substeps}

    @property
    def plots(self) -> tuple[Plot, ...]:
        shares = ("chaotic",) * self.shadowed + ("escaped", "stopped")
        return (Plot("Share of the systems", "time", shares, log_y=False, x_unit=units_of(self.units).time),)


class StabilityMap(EnsembleParameters):
    channels = ("megno", "escape_time", "escaper")
    shadowed = True


class EscapeMap(EnsembleParameters):
    """With no shadows, it takes half the time."""

    channels = ("escape_time", "escaper")
    shadowed = False

    @property
    def picture_channel(self) -> str:
        return "escaper"
