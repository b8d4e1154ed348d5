"""The bookkeeping that every simulation needs. The window, the commands and the Python API all drive a `Runner`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from simloupe.kernels import device
from simloupe.kernels.tiers import TIERS
from simloupe.scenes.core import protocols
from simloupe.scenes.core.arithmetic import Arithmetic
from simloupe.scenes.core.simulation import Simulation
from simloupe.scenes.errors import RunError
from simloupe.scenes.oracle import Cells, Evidence, Numbers
from simloupe.scenes.settings.parameters import Parameters

S_co = TypeVar("S_co", bound=Simulation[Any], covariant=True)


class Runner(Generic[S_co]):
    """Drives one simulation, and knows which frame it holds and in which tier that was made."""

    def __init__(self, make: Callable[..., S_co], parameters: Parameters, tier: str, channels: Iterable[str]) -> None:
        self.simulation = make(parameters, TIERS[tier], channels)
        self.index: int | None = None  # the finished frame that is held, if any
        self.made_with = tier
        self.settings = parameters.numeric_settings()  # kept, since an attached file may change

    @property
    def parameters(self) -> Parameters:
        parameters: Parameters = self.simulation.parameters
        return parameters

    @property
    def tier(self) -> str:
        return self.simulation.tier.name

    @tier.setter
    def tier(self, name: str) -> None:
        self.simulation.tier = TIERS[name]

    def compute(self, index: int) -> Iterator[None]:
        """Makes a frame, unless it is already held. It yields wherever it can be abandoned."""
        if index != self.index or (self.made_with != self.tier and not self.parameters.stateful):
            self.index, self.made_with = None, self.tier
            yield from self.simulation.compute(index) or ()
            self.index = index

    def seek(self, index: int, afresh: bool = False) -> None:
        if afresh:
            self.index = None
        for _ in self.compute(index):
            pass

    def stop_at_a_fault(self) -> None:
        if isinstance(self.simulation, protocols.FindsFaults) and (fault := self.simulation.fault()):
            raise RunError(fault)

    def adopt(self, parameters: Parameters) -> bool:
        """Takes new parameters if it can without starting again."""
        if (settings := parameters.numeric_settings()) != self.settings:
            if not (isinstance(self.simulation, protocols.Adaptable) and self.simulation.adapt(parameters)):
                return False
            self.index, self.settings = None, settings
        self.simulation.parameters = parameters
        return True

    def snapshot(self) -> protocols.Snapshot | None:
        """None where there is no finished frame, or no state that can be kept."""
        if self.index is not None and isinstance(self.simulation, protocols.Resumable):
            return self.simulation.snapshot()
        return None

    def restore(self, index: int, snapshot: protocols.Snapshot) -> None:
        assert isinstance(self.simulation, protocols.Resumable)
        self.index = index if self.simulation.restore(index, snapshot) else None

    def replay(self, index: int, channel: str, values: Numbers) -> None:
        """Holds a stored frame, to be painted. That may overwrite the state, so such a runner computes no frames."""
        self.index = None
        if isinstance(self.simulation, protocols.Replayable):
            self.simulation.replay(index, channel, values)
        else:
            self.write(channel, values)

    def read(self, channel: str) -> NDArray[np.float32]:
        with np.errstate(over="ignore"):
            return self.read_unrounded(channel).astype(np.float32, copy=False)

    def read_unrounded(self, channel: str) -> Numbers:
        """In float64, where the run holds it so."""
        return self.simulation.values_of(channel).read().reshape(self.parameters.for_channel(channel).dimensions)

    def write(self, channel: str, values: Numbers) -> None:
        self.simulation.values_of(channel).write(values)
        if isinstance(self.simulation, protocols.WatchesWrites):
            self.simulation.overwritten()

    def diagnostics(self) -> dict[str, float]:
        assert self.index is not None, "there is no finished frame"
        return self.simulation.diagnostics(self.index) if isinstance(self.simulation, protocols.HasDiagnostics) else {}

    def arithmetic(self, tier: str) -> Arithmetic:
        """How the finished frame was made, or would be in the other tier."""
        assert self.index is not None, "there is no finished frame"
        if isinstance(simulation := self.simulation, protocols.TellsArithmetic):
            told = simulation.arithmetic(tier, self.index)
        else:
            told = Arithmetic(simulation.values_of(simulation.channels[0]).array.dtype.name)
        return told.completed(tier, device.current().backend)

    def evidence(self, cells: Cells, unfinished: int | None = None) -> Evidence:
        """Of the finished frame or, from `after_step`, of the last step towards an unfinished one."""
        simulation, index = self.simulation, self.index if unfinished is None else unfinished
        assert index is not None, "there is no finished frame"
        names = (
            simulation.checked_channels() if isinstance(simulation, protocols.ChoosesChecks) else simulation.channels
        )
        evidence = Evidence(
            index, self.made_with, cells, {name: simulation.values_of(name).at(cells) for name in names}
        )
        if isinstance(simulation, protocols.GivesContext):
            return replace(evidence, context=simulation.context(evidence))
        return evidence
