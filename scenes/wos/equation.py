"""A boundary value problem in any dimension: Δu − absorption·u = −source, and what holds on the boundary."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import numpy as np
from pydantic import field_validator

from simloupe.scenes.errors import InputError
from simloupe.scenes.expressions import Formula, Text, formula
from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.geometry.loops import place
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.settings.parameters import Around, ParameterGroup, Parameters, Span, clamped, expression, parameter
from simloupe.scenes.viewing.tools import Plot
from simloupe.scenes.wos.boundary import Boundary
from simloupe.scenes.wos.outlines.conditions import recentred, rules
from simloupe.scenes.wos.outlines.regions import Interfaces
from simloupe.scenes.wos.parameters import WalkPicture

LEAST_EPSILON = 2e-6
_WALKS_TO_CHECK = 1024
_WEAKEST_ROBIN, _STRONGEST_ROBIN = 0.25, 1e4  # in the frame. A weaker wall's flux would be met too seldom
_UNFOLLOWED = {"atan2", "noise2", "noise3"}  # operations that the host does not round as a kernel does
_T = TypeVar("_T")
Kind = Literal["dirichlet", "neumann", "robin"]


class FieldLook(ParameterGroup):
    """How a solution is coloured, and what is drawn over it."""

    palette: Literal["auto", "heat", "magma", "balance"] = parameter(
        "auto", "auto takes balance for values of both signs."
    )
    low: float = parameter(
        0.0, "The value at the foot of the colour bar. If it equals high, both follow the picture.", -1e30, 1e30
    )
    high: float = parameter(0.0, "The value at the head of the colour bar.", -1e30, 1e30)
    contours: Annotated[int, Span(0, 60)] = parameter(20, "About this many contour lines.", 0, 200)
    arrows: int = parameter(0, "Gradient arrows down the height of the window.", 0, 64)


class BoundaryValueProblem(WalkPicture):
    """A subclass adds a geometry, and names the two classes that answer queries of it."""

    featured: ClassVar[tuple[str, ...]] = (
        "walks_per_frame",
        "absorption",
        "look.palette",
        "look.contours",
        "look.arrows",
    )
    variables: ClassVar[tuple[str, ...]]
    geometry: ClassVar[str]  # the function that makes a kernel's, from a boundary and its `robin_bounds`
    queries: ClassVar[str]  # the class of the oracle's

    presentation = Parameters.presentation | {"solution"}
    format_1: ClassVar = {"stopping": "observed", "small_sources": "by_chance"}
    plots: ClassVar = (Plot("Error", "walks_per_pixel", ("rms_stderr", "worst_stderr", "rms_error"), log_x=True),)

    frames: int = Parameters.redefault("frames", 64)
    epsilon: float = parameter(
        1e-5, "A walk ends this close to a Dirichlet boundary.", LEAST_EPSILON, 0.25, "outline sizes"
    )
    cap: int = parameter(20_000, "The most steps that a walk may take.", 1, 10_000_000)
    dirichlet: Text = expression("0", "u on the boundary.")
    source: Text = expression("0", "f in Δu − absorption·u = −f.")
    absorption: Annotated[float, Around(100, 100)] = parameter(
        0.0, "Screening: how quickly u decays away from what drives it.", 0, 1e30
    )
    neumann_where: Text = expression("0", "Where this is true, neumann holds in place of dirichlet.")
    neumann: Text = expression("0", "The outward derivative of u, plus robin·u.")
    robin: Text = expression("0", "For convection: h/k, with neumann = h/k times the air's temperature.")
    loops: str = expression(
        "", "Conditions for single loops, one a line, such as `2: dirichlet = 1` or `3, 4: neumann = 0`."
    )
    exterior: bool = parameter(False, "Solve outside the boundary, in open space.")
    solution: Text = expression("", "The true u, if it is known.")
    target_error: Annotated[float, Around(100, 100, 0.01)] = parameter(
        0.0, "Stop once the picture's RMS standard error is below this. 0 never stops.", 0
    )
    stopping: Literal["bounded", "observed"] = parameter(
        "bounded", "Whether target_error allows for what no walk has found yet, or trusts the spread that was seen."
    )
    small_sources: Literal["direct", "by_chance"] = parameter(
        "direct", "Whether every step samples a small source, or only a ray that happens to meet it."
    )
    look: FieldLook = FieldLook()

    @field_validator("dirichlet", "source", "neumann_where", "neumann", "robin")
    @classmethod
    def _is_a_formula(cls, text: str) -> str:
        formula(text, cls.variables)
        return text

    @field_validator("solution")
    @classmethod
    def _is_blank_or_a_formula(cls, text: str) -> str:
        return text.strip() and cls._is_a_formula(text)

    @field_validator("loops")
    @classmethod
    def _are_rules(cls, text: str) -> str:
        rules(text, cls.variables)
        return text

    def model_post_init(self, _context: Any) -> None:
        if not self.model_fields_set:  # the defaults are sound, and quicker left unbuilt
            return
        boundary = self.boundary
        held = (np.arange(boundary.count) < boundary.dirichlet_count) | (self.robin_bounds > 0)
        parts = boundary.parts[boundary.loops]
        loose = ~np.isin(parts, [*np.unique(parts[held]), *[-1] * self.open_space])
        if loose.any() and not self.absorption:
            part = int(parts[loose].min())
            where = f"inside loop {part + 1}" if part >= 0 else "outside the loops"
            at = boundary.tips[(loose if part < 0 else boundary.loops == part).argmax(), 0]
            raise InputError(
                f"There is no unique solution {where}, at {place(at)}: its whole boundary is Neumann, so any "
                "constant could be added. Make some of it Dirichlet, or set robin or an absorption."
            )
        if boundary.dirichlet_count and self.screening * self.shell**2 > 0.01:
            raise InputError("absorption is so strong that u would fade within epsilon of the boundary. Lower either.")
        if self.screening > 1e12:
            raise InputError("absorption is so strong that float32 cannot hold a walk's steps. Lower it.")
        if self.interfaces and (self.absorption or self.exterior):
            raise InputError("regions cannot be used with absorption or exterior. Remove one or the other.")
        if self.horizon == math.inf:
            raise InputError(
                "In open space the source must be zero beyond one size from the outline's centre. "
                "Confine it, as in source = 5 * (abs(x) < 1 and abs(y) < 1)."
            )

    @property
    @abstractmethod
    def boundary(self) -> Boundary: ...

    @abstractmethod
    def points_of(self, cells: Cells) -> Numbers:
        """Pixels' centres in the frame, with a row for each axis."""

    @abstractmethod
    def cells_inside(self) -> Numbers:
        """Whether each pixel's centre is in the domain, as a picture."""

    @property
    def straying(self) -> float:
        """How far the boundary may lie from the one that was meant, in its sizes."""
        return 0.0

    @property
    def interfaces(self) -> Interfaces | None:
        """Between regions, unless the conductivity is 1 throughout."""
        return None

    def conductivity_at(self, points: Numbers) -> Numbers:
        return interfaces.conductivity_at(points) if (interfaces := self.interfaces) else np.ones(len(points))

    @property
    def turn(self) -> float:
        """That an interface may turn by within a step across it. The bias is about a twelfth of its square."""
        return min(32 * math.sqrt(self.epsilon), 0.25)

    @property
    def turning_reach(self) -> float:
        """The longest such step."""
        return self.turn * self.boundary.outline.size / self.boundary.outline.unit / 2

    @property
    def open_space(self) -> bool:
        """Whether walks can leave for good, so that u is zero at infinity. In the plane it is only bounded there."""
        return self.exterior and len(self.variables) > 2

    @property
    def fading(self) -> bool:
        """Whether a walk may end with no weight."""
        return bool(self.absorption or self.open_space or self.conditions("robin"))

    @property
    def shell(self) -> float:
        """In the frame, as are the other lengths here."""
        return self.epsilon * self.boundary.outline.size / self.boundary.outline.unit

    @property
    def hop(self) -> float:
        """Off a Robin wall. Its bias goes as its 3/2 power, and so is less than the shell's."""
        return self.shell / math.sqrt(math.sqrt(self.epsilon))

    @property
    def screening(self) -> float:
        return self.absorption * self.boundary.outline.unit**2

    @property
    def widest(self) -> float:
        """The largest ball. Under absorption it spans two decay lengths, within which short series are accurate."""
        return 2 / math.sqrt(max(self.screening, 1e-8 if self.exterior else 1))

    @property
    def horizon(self) -> float:
        """In open space, the radius of a ball that holds the boundary and the source."""
        outline, axes, source = self.boundary.outline, len(self.variables), self.formula(self.source)
        if not self.exterior or source.constant == 0:
            return 1.001 * math.sqrt(math.fsum(outline.sides**2)) / (2 * outline.unit)
        for half in (0.501 * outline.size, outline.size):
            low, high = np.where(np.eye(axes), half, -1e30), np.full((axes, axes), 1e30)
            beyond = outline.centre + np.vstack([low, -high]), outline.centre + np.vstack([high, -low])
            if not enclosure(source, *beyond).any():
                return half * math.sqrt(axes) / outline.unit
        return math.inf

    @property
    def robin_bounds(self) -> Numbers:
        """For each primitive: 0, or at least the most that the coefficient is on it."""
        return _robin_bounds(self.boundary, tuple(self.conditions("robin").items()))

    def formula(self, text: str) -> Formula:
        return formula(text, self.variables)

    def local(self, text: str) -> Formula:
        """As kernels evaluate it."""
        return recentred(self.formula(text), self.boundary.origin)

    def conditions(self, kind: Kind) -> dict[int, Formula]:
        """The local formulas of one kind that some primitive has, by rule. A `robin` of 0 is left out."""
        own = rules(self.loops, self.variables)
        texts = [getattr(self, kind), *(rule.robin if kind == "robin" else rule.text for rule in own)]
        found = {rule: self.local(texts[rule]) for rule in self.boundary.rules_in_use[kind != "dirichlet"]}
        return {rule: one for rule, one in found.items() if kind != "robin" or one.constant != 0}

    def run_settings(self) -> dict[str, Any]:
        return self.numeric_settings() | {"target_error": None}

    def cells_to_check(self, index: int) -> int:
        return int(clamped(_WALKS_TO_CHECK // (1 + 3 * self.boundary.mixed) // self.walks_per_frame, 8, 512))


def kept_for_the_problem(work: Callable[[Any], _T]) -> Callable[[BoundaryValueProblem], _T]:
    """Keeps the last few results. The boundary is part of the key, since its file may change."""
    kept = lru_cache(maxsize=4)(lambda problem, _: work(problem))
    return lambda problem: kept(problem.model_copy(update={"view": None, "look": None, "seed": 0}), problem.boundary)


@lru_cache(maxsize=4)
def _robin_bounds(boundary: Boundary, formulas: tuple[tuple[int, Formula], ...]) -> Numbers:
    bounds, unit = np.zeros(boundary.count), boundary.outline.unit
    for rule, one in formulas:
        if _UNFOLLOWED & {step[0] for step in one.steps}:
            raise InputError("robin cannot use atan2 or noise, since a check could not follow its walks. Leave it out.")
        served = boundary.served(rule, walls=True)
        corners = boundary.tips[served] - boundary.origin
        most = enclosure(one, corners.min(axis=1), corners.max(axis=1))[1] * unit
        met = one(*np.concatenate([corners, corners.mean(axis=1, keepdims=True)], axis=1).T, portable=True)
        if (wrong := ~(met >= 0).all(axis=0)).any():
            where = place(boundary.tips[served[wrong.argmax()]].mean(axis=0))
            raise InputError(f"robin is negative or has no value near {where}. It must be 0 or more.")
        if (wrong := most > _STRONGEST_ROBIN).any():
            raise InputError(
                f"robin may exceed {_STRONGEST_ROBIN / unit:.3g} near {place(boundary.tips[served[wrong.argmax()], 0])}"
                ". So strong a wall holds u at neumann/robin: make it Dirichlet."
            )
        bounds[served] = np.where(most > 0, np.maximum(1.001 * most, _WEAKEST_ROBIN), 0)
    return bounds.astype(np.float32)
