"""The settings that every gravitating system has."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import field_validator, model_validator

from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.integrators import INTEGRATORS, Integrator, IntegratorName
from simloupe.scenes.nbody.mechanics.bodies import MAX_BODIES, Bodies, rounded
from simloupe.scenes.nbody.mechanics.measures import Measures
from simloupe.scenes.nbody.mechanics.naming import bodies_named, name_of
from simloupe.scenes.nbody.mechanics.potential import Potential, PotentialText, potential_of
from simloupe.scenes.nbody.mechanics.units import check_gravity, units_of
from simloupe.scenes.settings.parameters import Around, ListParameters, Span, parameter
from simloupe.scenes.viewing.navigation import OrbitedParameters
from simloupe.scenes.viewing.tiles import TiledParameters
from simloupe.scenes.viewing.tools import Plot

Solver = Literal["auto", "direct", "tree"]
Precision = Literal["f32", "f64"]
Axis = Literal["y", "z"]

MOST_BODIES_WITH_TRAILS, LONGEST_TRAIL = 256, 2000
# The most bodies that `auto` sums directly: where the two solvers were measured to take equally long. An exact run must
# choose alike everywhere, so its figure lies between those of the CPU and of a card.
_CROSSOVER = {"exact": 8192, "cpu": 3000, "cuda": 90_000}
MOST_SUBSTEPS = 10_000_000
_MOST_PAIRS_FOLLOWED = 1024
_PAIRS_IN_A_CHECK, _FEWEST_CHECKED = 64e6, 24
_MOST_FOR_CLOSEST, _MOST_FOR_RADII, _FEWEST_IN_A_CLUSTER = 4096, 20_000, 33
DRIFT = Plot("Drift", "time", ("energy_drift", "momentum_drift", "angular_momentum_drift"))


def as_text(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value).strip()


class NbodyParameters(ListParameters, OrbitedParameters, TiledParameters):
    featured: ClassVar[tuple[str, ...]] = (
        "bodies",
        "integrator",
        "dt",
        "substeps",
        "softening",
        "precision",
        "colour",
        "exposure",
    )
    channels = ("position", "velocity", "acceleration")
    stateful = True
    counted = "bodies"
    presentation = ListParameters.presentation | {
        "tile",
        "camera",
        "up",
        "colour",
        "exposure",
        "bloom",
        "trail",
        "follow",
        "energy_limit",
    }
    smooth: ClassVar[bool] = False  # the bodies are only samples of a galaxy, however few they are

    bodies: Annotated[int, Around(32, 2)] = parameter(4096, "Number of bodies.", 1, MAX_BODIES)
    G: Annotated[float, Around(10, 10)] = parameter(1.0, "The gravitational constant.", 0, 1e15)
    units: str = parameter("", 'A length, a time and a mass, such as "AU yr Msun". They set G, and label the plots.')
    potential: PotentialText = parameter("", "An outside potential, in x, y, z, t and G, such as `-G/hypot(x, y, z)`.")
    softening: Annotated[float, Around(10, 10, 0.01)] = parameter(
        math.sqrt(0.001), "The length below which gravity stops growing.", 0, 1e30
    )
    dt: Annotated[float, Around(30, 30)] = parameter(
        2e-4, "Length of a step, or the longest that radau15 and hermite4 may take.", 1e-30, 1e30
    )
    substeps: int = parameter(8, "Steps in a frame.", 1, MOST_SUBSTEPS)
    integrator: IntegratorName = parameter("leapfrog", f"In turn: {', '.join(i.title for i in INTEGRATORS.values())}.")
    eta: Annotated[float, Around(10, 10)] = parameter(
        0.01, "The steps of radau15 and hermite4 go as its square root.", 1e-6, 0.1
    )
    solver: Solver = parameter("auto", "Every pair, a Barnes-Hut tree, or whichever is quicker.")
    theta: Annotated[float, Span(0.3, 1.5)] = parameter(
        0.8, "The tree's opening angle. Less is slower and more accurate.", 0, 1.5
    )
    precision: Precision = parameter("f32", "Of euler, leapfrog and yoshida4. The other integrators are always f64.")
    energy_limit: Annotated[float, Span(1e-12, 1, log=True)] = parameter(
        0.0, "The drift in energy, over |E|, that is too much. 0 suits the run.", 0, 1e9
    )
    judged_by: Literal["auto", "orbits", "steps", "bulk"] = parameter(
        "auto", "What must be accurate: each body's whole orbit, each body's steps, or only the system's bulk."
    )
    watch: str = parameter("", 'A body whose orbit is plotted, by name or number. "Moon, Earth" names its primary too.')
    measure: Literal["auto", "all", "none"] = parameter(
        "auto", "Whether to plot the closest approach, the Lagrangian radii and the virial ratio."
    )
    follow: str = parameter("", 'A body that the view follows, or a pair that it turns with, such as "Sun, Jupiter".')
    colour: Literal["galaxy", "speed", "density"] = parameter(
        "galaxy", "By the system that a body came from, by its speed, or by the density of stars on the sky."
    )
    exposure: Annotated[float, Span(0.1, 10, log=True)] = parameter(1.0, "Brightness of the picture.", 0.01, 100)
    bloom: float = parameter(0.4, "The share of the light that is spread into a glow.", 0, 1)
    trail: Annotated[int, Span(0, LONGEST_TRAIL)] = parameter(
        0, f"Length of trails, for up to {MOST_BODIES_WITH_TRAILS} bodies.", 0, LONGEST_TRAIL, "frames"
    )
    up: Axis = parameter("y", "The bodies' axis that points up in the picture.")

    @classmethod
    def with_implied(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        units = units_of(as_text(settings.get("units") or ""))
        return ({"G": units.gravity} if units.length else {}) | dict(settings)

    @field_validator("units", "watch", "follow", mode="before")
    @classmethod
    def _numbers_and_lists_are_text(cls, value: Any) -> str:
        return as_text(value)

    @model_validator(mode="after")
    def _names_must_agree(self) -> Self:
        check_gravity(self.units, self.G)
        for key in ("watch", "follow"):
            if text := getattr(self, key):
                bodies_named(key, text, self.start())
        return self

    @model_validator(mode="after")
    def _integrator_must_suit(self) -> Self:
        if self.method.stages:
            return self
        if self.solver == "tree":
            raise InputError(f"{self.integrator} sums every pair. Set solver = auto, or use leapfrog with the tree.")
        if not self.method.takes(self.bodies, massive := self.terms):
            most = f"{math.isqrt(int(self.method.most_pairs)):,} massive bodies"
            most += ", or as many pairs of a body and a massive one" * self.method.test_particles_count
            other = "hermite4" if INTEGRATORS["hermite4"].takes(self.bodies, massive) else "leapfrog"
            raise InputError(
                f"{self.integrator} takes up to {most}, and {massive:,} of these {self.bodies:,} have mass. "
                f"Use fewer, or set integrator = {other}."
            )
        return self

    @property
    def measures(self) -> Measures:
        """Unless a body is watched, this does not make the start, which the window could not afford."""
        watched = bodies_named("watch", self.watch, self.start()) if self.watch and self.bodies > 1 else ()
        if len(watched) == 1:
            watched += (int(np.where(np.arange(self.bodies) == watched[0], -1, self.start().mass).argmax()),)
        every, auto = (self.measure == choice and self.bodies > 1 for choice in ("all", "auto"))
        points = self.bodies <= _MOST_FOR_CLOSEST and not (self.smooth and self.softening)
        return Measures(
            units_of(self.units),
            watched,
            name_of(watched[0], self.start()) if watched else "",
            closest=every or (auto and (points or bool(watched))),
            radii=every or (auto and _FEWEST_IN_A_CLUSTER <= self.bodies <= _MOST_FOR_RADII),
            virial=every or (auto and self.bodies >= _FEWEST_IN_A_CLUSTER),
        )

    @property
    def outside(self) -> Potential | None:
        return potential_of(self.potential, self.G)

    @property
    def drifts(self) -> tuple[str, ...]:
        """Of what is conserved."""
        return DRIFT.series[: self.outside.is_steady] if self.outside else DRIFT.series

    @property
    def plots(self) -> tuple[Plot, ...]:
        drift = replace(DRIFT, series=self.drifts, x_unit=units_of(self.units).time)
        try:
            measures = self.measures
        except (InputError, OSError):  # the bodies' file is gone or spoilt, which the run itself will say
            measures = self.model_copy(update={"watch": ""}).measures
        return (drift,) * bool(self.drifts) + measures.plots

    @property
    def dimensions(self) -> tuple[int, ...]:
        return 3, self.bodies

    @property
    def method(self) -> Integrator:
        return INTEGRATORS[self.integrator]

    @property
    def real(self) -> type[np.floating]:
        return np.float32 if self.precision == "f32" and self.method.stages else np.float64

    @property
    def softening_squared(self) -> float:
        with np.errstate(over="ignore"):
            square = float(self.real(self.softening * self.softening))
        least = 1e-150 if self.real is np.float64 else 1e-20  # any less, and a body's pull on itself would overflow
        return square if square > least else 0.0

    @property
    def truncation(self) -> float:
        """How what the tree leaves out grows with theta."""
        return max(self.theta**3, self.theta**5)

    def uses_tree(self, tier: str, backend: str) -> bool:
        if self.solver == "auto" and self.method.stages:
            return self.bodies > _CROSSOVER[tier if tier == "exact" else backend]
        return self.solver == "tree"

    def judgement(self) -> str:
        """What `judged_by` comes to."""
        if self.judged_by == "auto" and self.smooth and self.softening and self.method.stages:
            return "bulk"
        start = self.start()
        if self.judged_by in ("auto", "orbits") and self.bodies * len(start.sources) <= _MOST_PAIRS_FOLLOWED:
            return "orbits"
        softened = self.softening * self.bodies ** (1 / 3) > start.extent / 200  # against the bodies' spacing
        # Chaos parts a cluster's orbits within a few crossings, long before the phase of a hard binary would matter.
        cluster = self.integrator == "hermite4" and len(start.sources) >= _FEWEST_IN_A_CLUSTER
        in_bulk = self.judged_by == "auto" and not start.has_a_sun and (softened if self.method.stages else cluster)
        return "bulk" if self.judged_by == "bulk" or in_bulk else "steps"

    def _bodies(self) -> Bodies:
        raise NotImplementedError

    def start(self) -> Bodies:
        return rounded(self._bodies(), np.dtype(self.real))

    @property
    def terms(self) -> int:
        """In the direct sum of a body's pull."""
        return self.bodies if self.smooth else len(self.start().sources)

    def cells_to_check(self, index: int) -> int:
        return max(int(_PAIRS_IN_A_CHECK / self.terms / self.method.check_passes), _FEWEST_CHECKED)

    def header(self, channel: str) -> dict[str, Any]:
        return super().header(channel) | {"substeps": self.substeps, "layout": "px,py,pz"}

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
        return {"bodies": header["m"], "dt": header["dt"], "substeps": header["substeps"]}, "position"

    def describe(self, cell: int) -> str:
        return f"body {cell % self.bodies}, {'xyz'[cell // self.bodies]}"
