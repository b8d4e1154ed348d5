"""What a simulation may offer besides its frames. It needs only the methods: callers test with `isinstance`."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.script.controls import Panel, UserEvent
from simloupe.scenes.core.arithmetic import Arithmetic
from simloupe.scenes.oracle import Cells, Evidence, Numbers, Oracle
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.marks import Mark
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse

Snapshot = Mapping[str, Numbers]


@runtime_checkable
class Resumable(Protocol):
    """Without it, a run with state starts again in order to go back or to resume."""

    def snapshot(self) -> Snapshot:
        """All that `restore` needs to go on from the finished frame."""

    def restore(self, index: int, snapshot: Snapshot) -> bool:
        """False if that frame must still be computed, as when a setting that stops the run has changed since."""


@runtime_checkable
class Steerable(Protocol):
    """A chaotic run that can follow the stored frames of another device's, so that each is judged by its own steps."""

    def imitate(self, backend: str) -> None:
        """Takes the methods that the other back end would choose."""

    def leeway(self, channel: str) -> Numbers:
        """How far from the finished frame another device could come in one frame, chaos aside."""

    def jostle(self, real: Any) -> None:
        """Moves the state at random by the rounding of a NumPy type, or with None, of its own."""

    def steer(self, channel: str, values: Numbers) -> None:
        """Moves the state onto a stored frame that lies close by."""


@runtime_checkable
class Divisible(Protocol):
    """A run with state whose rows do not depend on one another, so that a cluster can share them out.

    Its parameters have `divisible = True`.
    """

    def confine(self, part: int, parts: int) -> None:
        """Before its first frame: it is to compute only one row in so many."""

    def share(self, cells: Cells) -> Snapshot:
        """Its rows of the finished frame, and what the oracle will need of any of these cells that are in them."""

    def join(self, index: int, shares: Sequence[Snapshot]) -> None:
        """Holds the frame that every part's share makes up. It can be painted, and those cells can be checked."""


@runtime_checkable
class Adaptable(Protocol):
    def adapt(self, parameters: Any) -> bool:
        """Gets ready for parameters that change a frame's numbers. False if that takes a new simulation."""


@runtime_checkable
class Refinable(Protocol):
    """A paused window refines its picture for as long as it can."""

    def can_refine(self) -> bool: ...

    def refine(self) -> Iterator[None]:
        """Improves what `paint` gives by one pass, and changes no channel."""


@runtime_checkable
class Converging(Protocol):
    """Its picture is unfinished until it has been refined in full, so an export waits for that."""

    def converge(self, channel: str) -> Iterator[None]:
        """Finishes what `paint` gives, by the quickest way. It yields wherever it can be abandoned."""

    def has_converged(self) -> bool: ...


@runtime_checkable
class PaintsDeep(Protocol):
    def paints_deep(self, channel: str) -> bool:
        """Whether `paint` can also fill a canvas of uint64, with 16 bits for each colour."""


@runtime_checkable
class Probeable(Protocol):
    def probe(self, points: Sequence[tuple[float, ...]], walks: int, error: float) -> Iterator[dict[str, Any]]:
        """An estimate at each point, from that many walks, or fewer once its standard error is below `error`."""


@runtime_checkable
class Surveyable(Probeable, Protocol):
    def survey(
        self, points: Sequence[tuple[float, ...]], walks: int, error: float, gradients: bool, line: int
    ) -> Iterator[dict[str, Any]]:
        """As `probe`, perhaps with gradients; and unless `line` is 0, at so many places along a line through those."""

    def fluxes(self, parts: Sequence[str], walks: int, error: float) -> Iterator[dict[str, Any]]:
        """Through each part of the boundary: a loop's number, a formula, or "all" for every loop and their sum."""


@runtime_checkable
class UsesTools(Protocol):
    def use(self, use: ToolUse, index: int, aspect: float) -> Generator[None, None, ToolEffect]:
        """Applies one of the parameters' tools to the finished frame. It yields wherever it can be abandoned."""


@runtime_checkable
class FindsPlaces(Protocol):
    def find(self, at: tuple[float, float] | None, index: int) -> Generator[None, None, ToolEffect]:
        """A view worth going to, near the centre or so many view heights right of it and below it."""


@runtime_checkable
class HasMarks(Protocol):
    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        """Asked for with every picture in the window. Exports do not show them."""


@runtime_checkable
class HasAxes(Protocol):
    def axes(self, channel: str, index: int, aspect: float) -> Axes | None:
        """Where the picture lies in the scene's own coordinates, if it has any along its sides."""


@runtime_checkable
class HasDiagnostics(Protocol):
    def diagnostics(self, index: int) -> dict[str, float]:
        """Figures of the finished frame, which the window shows and a dump records."""


@runtime_checkable
class TellsArithmetic(Protocol):
    """Without it, a simulation is said to compute in its channel's type, by the tier's usual rules."""

    def arithmetic(self, tier: str, index: int) -> Arithmetic:
        """How the finished frame was made, or would be in the other tier."""


@runtime_checkable
class Concluding(Protocol):
    def conclusion(self) -> str:
        """Why later frames will add nothing to the finished one, if so. The window then pauses and says it."""


@runtime_checkable
class FindsFaults(Protocol):
    def fault(self) -> str:
        """Why the finished frame is unsound, if it is. The window may show it, but an export stops."""


@runtime_checkable
class Discovering(Protocol):
    def discovered(self) -> Mapping[str, Any]:
        """Settings that the finished frame has shown to be out of date, such as the shapes of its channels."""


@runtime_checkable
class Interactive(Protocol):
    events: Mapping[int, Sequence[UserEvent]]  # by the frame that gets them

    def panel(self, aspect: float) -> Panel: ...


@runtime_checkable
class Retunable(Protocol):
    def retuned(self, index: int) -> Mapping[str, Any]:
        """Settings that would suit the finished frame better. The window applies them after a drag or a zoom."""


@runtime_checkable
class ReportsActivity(Protocol):
    activity: str  # what slow work is under way, such as "Reference orbit, 40%"; the window shows it


@runtime_checkable
class ReportsSteps(Protocol):
    after_step: Callable[[int], None] | None  # to be called between a frame's steps, with the frame's index


@runtime_checkable
class GivesContext(Protocol):
    def context(self, evidence: Evidence) -> Mapping[str, Any]:
        """What the oracle needs besides the cells' values, such as the state that the frame grew from."""


@runtime_checkable
class ChoosesChecks(Protocol):
    def checked_channels(self) -> Sequence[str]:
        """To be checked in place of the channels that were asked for. The first is the one that is reported."""


@runtime_checkable
class Replayable(Protocol):
    def replay(self, index: int, channel: str, values: Numbers) -> None:
        """Takes a stored frame to paint, where writing it into its channel is not enough."""


@runtime_checkable
class SharesScale(Protocol):
    def scale_like(self, other: Any) -> None:
        """Paints at the scales that another of its class last chose, so that the two can be compared by eye."""


@runtime_checkable
class WatchesWrites(Protocol):
    def overwritten(self) -> None:
        """A channel has been given values from outside, so whatever else `paint` reads may not match it."""


class KeyframeMovie(Protocol):
    """Paints a run's pictures from keyframes, which together cost less than its frames."""

    oracle: Oracle[Any]  # of the keyframes

    def compute(self, index: int) -> Iterator[None]:
        """Makes the keyframes that a frame's picture still lacks."""

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None: ...


@runtime_checkable
class MakesMovies(Protocol):
    def movie(self, channel: str, check: Callable[[Evidence], None] | None) -> KeyframeMovie | None:
        """A quicker way to a movie of the whole run, if there is one. `check` is given evidence of each keyframe."""
