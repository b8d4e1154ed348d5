"""The simulation protocol. The window, the command line and the Python API all drive this one object."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, Protocol

import numpy as np
from numpy.typing import NDArray

from simloupe.kernels import primitives
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import EXACT, TIERS, Tier
from simloupe.scenes.errors import InputError
from simloupe.scenes.marks import Mark
from simloupe.scenes.oracle import Cells, Evidence, Numbers, Oracle, P
from simloupe.scenes.projection import Projection
from simloupe.scenes.tools import Effect, Use


class Film(Protocol):
    """Paints a run's pictures from keyframes, which together cost less than its frames."""

    oracle: Oracle[Any]  # of the keyframes

    def compute(self, index: int) -> Iterator[None]:
        """Makes the keyframes that a frame's picture still lacks."""

    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None: ...


class Simulation(ABC, Generic[P]):
    """A frame's channels are planes of one device array, `values`."""

    values: DeviceArray

    def __init__(self, parameters: P, tier: str, channels: Iterable[str]) -> None:
        self.parameters = parameters
        self.tier = tier  # may change between frames; the state stays
        self.channels = tuple(dict.fromkeys(channels))  # what must be computed
        self.index: int | None = None  # the finished frame that is held, if any
        self.made_with = tier
        self.after_step: Callable[[int], None] | None = None  # called between a frame's steps, with its index
        self.activity = ""  # what slow work is under way, such as "Reference orbit, 40%"; the window shows it
        self._sample = primitives.Sampler(np.float32)
        self._total = DeviceArray(1, np.int64)

    @property
    def arithmetic(self) -> Tier:
        return TIERS[self.tier]

    @abstractmethod
    def _compute(self, index: int) -> Iterator[None]:
        """Makes a frame. It yields wherever it can be abandoned, and must then still be able to make any frame."""

    @abstractmethod
    def _start_of(self, channel: str) -> int:
        """Where a channel begins in `values`."""

    @abstractmethod
    def paint(self, channel: str, canvas: DeviceArray, width: int, height: int) -> None:
        """Colours the frame into packed RGBA, top row first."""

    @abstractmethod
    def projection(self, channel: str, aspect: float) -> Projection: ...

    def diagnostics(self) -> dict[str, float]:
        return {}

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        """Asked for with every picture in the window. Exports do not show them."""
        return ()

    def use(self, use: Use, aspect: float) -> Generator[None, None, Effect]:
        """Applies one of the parameters' tools to the finished frame. It yields wherever it can be abandoned."""
        raise NotImplementedError

    @property
    def refinable(self) -> bool:
        """Whether `refine` would improve the finished frame's picture. A paused window calls it until it would not."""
        return False

    def refine(self) -> Iterator[None]:
        """Improves what `paint` gives by one pass, and changes no channel."""
        raise NotImplementedError

    @property
    def conclusion(self) -> str:
        """Why later frames will add nothing to the finished one, if so. The window then pauses and says it."""
        return ""

    def retuned(self) -> Mapping[str, Any]:
        """Settings that would suit the finished frame better. The window applies them after a drag or a zoom."""
        return {}

    def film(self, channel: str, check: Callable[[Evidence], None] | None) -> Film | None:
        """A quicker way to a movie of the whole run, if there is one. `check` is given evidence of each keyframe."""
        return None

    def probe(
        self, points: Sequence[tuple[float, float]], walks: int, error: float = 0.0
    ) -> Iterator[dict[str, float]]:
        """An estimate at each point, from that many walks, or fewer once its standard error is below `error`."""
        raise InputError("This scene has no walks to probe with. Give a scene of kind wos, or an outline to import.")

    def snapshot(self) -> dict[str, Numbers]:
        """For a scene with state: all that `restore` needs to go on from this frame."""
        raise NotImplementedError

    def restore(self, index: int, snapshot: Mapping[str, Numbers]) -> None:
        raise NotImplementedError

    def _context(self, cells: Cells) -> dict[str, Any]:
        return {}

    def _checked_channels(self) -> tuple[str, ...]:
        return self.channels

    def compute(self, index: int) -> Iterator[None]:
        """Makes a frame in slices, unless it is already held."""
        if index != self.index or (self.made_with != self.tier and not self.parameters.stateful):
            self.index, self.made_with = None, self.tier
            yield from self._compute(index)
            self.index = index

    def seek(self, index: int) -> None:
        for _ in self.compute(index):
            pass

    def adopt(self, parameters: P) -> bool:
        """Takes new parameters if it can without starting again."""
        if parameters.numeric_settings() != self.parameters.numeric_settings():
            return False
        self.parameters = parameters
        return True

    def show(self, index: int, channel: str, values: Numbers) -> None:
        """Holds a stored frame, to be painted."""
        self.write(channel, values)
        self.index = None

    def read(self, channel: str) -> NDArray[np.float32]:
        return self.values.read(self.parameters.cells, self._start_of(channel)).reshape(self.parameters.dimensions)

    def write(self, channel: str, values: Numbers) -> None:
        self.values.write(values, self._start_of(channel))

    def evidence(self, cells: Cells, unfinished: int | None = None) -> Evidence:
        """Of the finished frame or, from `after_step`, of the last step towards an unfinished one."""
        index = self.index if unfinished is None else unfinished
        assert index is not None, "there is no finished frame"
        values = {name: self._values_at(name, cells) for name in self._checked_channels()}
        return Evidence(index, self.made_with, cells, values, self._context(cells))

    def _values_at(self, channel: str, cells: Cells) -> Numbers:
        return self._sample(self.values, self._start_of(channel), cells)

    def _sum(self, plane: str) -> int:
        EXACT.launch(primitives.total, self.values, self._start_of(plane), self.parameters.cells, self._total)
        return int(self._total.read()[0])
