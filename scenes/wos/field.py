"""A problem's running mean, pixel by pixel, in any dimension."""

import math
from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier
from simloupe.kernels.wos import stars
from simloupe.scenes.errors import InputError
from simloupe.scenes.oracle import Evidence
from simloupe.scenes.viewing.marks import MOST_LABELS, Label, Mark
from simloupe.scenes.viewing.tools import ToolEffect
from simloupe.scenes.wos.equation import BoundaryValueProblem
from simloupe.scenes.wos.oracle.extremes import extremes_of
from simloupe.scenes.wos.pictures.annotations import flux_words
from simloupe.scenes.wos.pictures.colouring import FieldPainter
from simloupe.scenes.wos.solver.pixels import ProblemPixels
from simloupe.scenes.wos.solver.probes import MISSED, Probe, estimate_at
from simloupe.scenes.wos.solver.running_mean import RunningMean
from simloupe.scenes.wos.solver.surveys import Surveyor, balance_rows, collect_lines, flux_table
from simloupe.scenes.wos.solver.walker import CacheLookup, Walker

_FEWEST_TO_STOP_ON = 16  # walks; with fewer, a standard error is itself too unsure
_BALANCED = {False: (1024, 16384), True: (1024, 1 << 18)}  # the least and most walks for the flux law, by back end
_SHARE_BALANCED = 16  # the picture takes so many walks for each of those
_P = TypeVar("_P", bound=BoundaryValueProblem)


class FieldSimulation(RunningMean[_P], Surveyor):
    """What the simulations of a problem in the plane and in space share."""

    totalled = stars.TOTALS

    def __init__(self, parameters: _P, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._run_settings = parameters.run_settings()  # kept, since the outline's file may change
        self._figures: dict[str, float] = {}
        self._solution = ""  # that the figures compare with
        self._balance: tuple[int, list[dict[str, Any]]] = (0, [])  # its walks, and its rows
        self._fluxes: list[Mark] = []

    @cached_property
    def pixels(self) -> ProblemPixels:
        return ProblemPixels(self.parameters)

    @cached_property
    def walker(self) -> Walker:
        return Walker(self.parameters)

    @cached_property
    @abstractmethod
    def _painter(self) -> FieldPainter: ...

    @property
    def target(self) -> float:
        return self.parameters.target_error

    def walk(self, totals: Sequence[DeviceArray], numbers: range, reading: CacheLookup | None = None) -> Iterator[None]:
        totalling, among = (totals[0] if numbers.start else None, totals[1]), range(self.pixels.count)
        return self.walker.walk(self.tier, self.pixels.starts, totalling, 0, among, numbers, reading)

    def _means(self, out: DeviceArray) -> None:
        super().estimate(out)

    def estimate(self, out: DeviceArray) -> None:
        self._means(out)
        self._figures = self.pixels.figures(out, self.totals[0], self.walks, self.parameters.solution)
        self._solution = self.parameters.solution
        self.error = self._trusted(self._figures["rms_stderr"]) if self.walks >= _FEWEST_TO_STOP_ON else math.inf

    def _trusted(self, stderr: float) -> float:
        return max(stderr, self._unseen / self.walks) if self.parameters.stopping == "bounded" else stderr or math.inf

    @cached_property
    def _unseen(self) -> float:
        """The RMS error of one walk from each pixel, if a few of them met the most that a walk can."""
        return extremes_of(self.parameters).swing * math.sqrt(MISSED / max(self._independent, 1))

    @property
    def _independent(self) -> int:
        """The whole walks that one walk from each pixel stands for."""
        return self.pixels.count

    def adapt(self, parameters: _P) -> bool:
        """A new target keeps the walks that have been taken."""
        return parameters.run_settings() == self._run_settings

    def diagnostics(self, index: int) -> dict[str, float]:
        if self._solution != self.parameters.solution:
            self.estimate(self.values)
        return dict(self._figures)

    def conclusion(self) -> str:
        walks = f"after {self.walks:,} walks from each pixel"
        return f"The standard error is {self.error:.3g}, below {self.target:g}, {walks}." * (self.error < self.target)

    def context(self, evidence: Evidence) -> dict[str, Any]:
        context = super().context(evidence)
        context["lost"] = self._figures["capped_walks"], self._figures["escaped_walks"], self.walks * self.pixels.count
        return context | {"fluxes": self._flux_rows()}

    def _flux_rows(self) -> list[dict[str, Any]]:
        """For the law of their balance. They are made again whenever the picture's walks have grown fourfold."""
        (least, most), loops = _BALANCED[device.on_cuda()], len(self.parameters.boundary.parts)
        walks = min(self.walks * self._independent // _SHARE_BALANCED, most // self._dearness)
        if loops <= MOST_LABELS and walks >= max(least * loops, 4 * self._balance[0]):
            self._balance = walks, balance_rows(self.walker, self.tier, walks)
        return self._balance[1]

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        self._painter.paint(self.parameters, channel, self.values_of(channel).first, canvas, width, height)

    def scale_like(self, other: Any) -> None:
        self._painter.leader = other._painter

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        marks = list(self._fluxes)
        lost = [f"{count:,} {how}" for how in ("capped", "escaped") if (count := self._figures.get(f"{how}_walks"))]
        if lost:
            marks.append(Label((0.02, 0.08), f"Of {self.walks * self.pixels.count:,} walks, {' and '.join(lost)}"))
        return [*marks, self._painter.bar(self.parameters, channel, self.values_of(channel).first)]

    @property
    def _walks_for_a_click(self) -> int:
        return (1 << 20 if device.on_cuda() else 4096 if self.parameters.boundary.mixed else 32768) // self._dearness

    @property
    def _dearness(self) -> int:
        """Walks that cross interfaces are far longer."""
        return 8 if self.parameters.interfaces else 1

    def _clicked(self, probe: Probe) -> Generator[None, None, dict[str, Any]]:
        return estimate_at(self.walker, self.tier, probe, self._walks_for_a_click, 0.0)

    def _show_fluxes(self) -> Generator[None, None, ToolEffect]:
        """Or hides them, if they are shown."""
        if self._fluxes:
            self._fluxes = []
            return ToolEffect()
        if len(self.parameters.boundary.parts) > MOST_LABELS:
            raise InputError(f"Only {MOST_LABELS} fluxes fit on the picture. Use simloupe probe --flux all.")
        rows = yield from collect_lines(flux_table(self.walker, self.tier, 2 * self._walks_for_a_click, 0.0))
        words = [flux_words(row) for row in rows]
        self._fluxes = [Label((0.01, 0.97), "\n".join(words))]  # one label, whose lines cannot overlap in a small view
        return ToolEffect(f"Each loop's flux into the domain. {'; '.join(words)}.")
