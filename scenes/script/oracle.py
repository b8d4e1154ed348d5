"""Holding a script to the user's own reference. Without one, no frame is confirmed."""

import contextlib
import sys
import threading
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from simloupe.scenes.errors import ScriptError
from simloupe.scenes.oracle import Evidence, Expectation, Law, Numbers, Oracle, OutOfReachError, Reference
from simloupe.scenes.script import loading
from simloupe.scenes.script.interface import Simulation, class_in, overrides
from simloupe.scenes.script.mistakes import placed
from simloupe.scenes.script.parameters import BEFORE, NamedScript, RecordedScript

_ONE_AT_A_TIME = threading.RLock()  # an export checks on several threads, which a user's function need not expect


class ScriptOracle(Oracle[RecordedScript]):
    """The answers come from `--reference`, or else from a class that the user has named."""

    def __init__(self, parameters: RecordedScript, reference: Reference | None = None) -> None:
        super().__init__(parameters)
        own = parameters.script if isinstance(parameters, NamedScript) and parameters.declarations else ""
        self._reference, self._source = reference, str(reference.path) if reference else own
        self._name = Path(self._source).name
        self._by_steps = False

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        (channel,) = evidence.values
        try:
            values = self._expected(evidence, channel).ravel()[evidence.cells]
        except OutOfReachError as error:
            raise OutOfReachError(evidence.context.get("fault") or str(error)) from None
        given = self._reference and (self._reference.atol or self._reference.rtol)
        within = self._reference if given or not self._simulation else self._simulation
        assert within
        allowed = within.atol + within.rtol * np.abs(np.where(np.isfinite(values), values, 0))
        return {channel: Expectation.of(values, allowed)}

    def seconds_for_a_cell(self, tier: str) -> float:
        return 0.0  # the reference gives whole frames anyway

    def laws(self, evidence: Evidence) -> list[Law]:
        return [Law("the count of fields found not finite", 1, 0)] if evidence.context.get("fault") else []

    def caveat(self, tier: str, channel: str) -> str:
        if not self._source:
            return ""
        scope = f"only {channel} is held to {self._name}" + ", from the state of the frame before" * self._by_steps
        return "; ".join(filter(None, [scope, self._provenance()]))

    def _provenance(self) -> str:
        return "" if isinstance(self.parameters, NamedScript) else self.parameters.provenance()

    @contextlib.contextmanager
    def _users_python(self) -> Iterator[None]:
        with _ONE_AT_A_TIME, contextlib.redirect_stdout(sys.stderr):
            try:
                yield
            except (OutOfReachError, ScriptError):
                raise
            except (Exception, SystemExit) as error:
                raise ScriptError(placed(error, loading.file_of(self._source))) from None

    @cached_property
    def _names(self) -> dict[str, Any]:
        return loading.names_in(self._source)

    @cached_property
    def _simulation(self) -> Simulation | None:
        """A file's class, unless it has been named for its function."""
        cls = None if self._reference and "reference" in self._names else class_in(self._names)
        return cls(**self.parameters.values) if cls else None

    def _expected(self, evidence: Evidence, channel: str) -> Numbers:
        """Rounded to float32, as the frame was."""
        if not self._source:
            raise OutOfReachError(
                "; ".join(filter(None, ["there is no --reference to check against", self._provenance()]))
            )
        with self._users_python():
            given = self._answer(evidence, channel)
            if given is None:
                raise OutOfReachError(f"{self._name} gives nothing for {channel}")
            values = np.atleast_1d(np.asarray(given, np.float32)).astype(float)
        if values.shape != (shape := self.parameters.shape_of(channel)):
            raise ScriptError(
                f"{self._source} gives the shape {values.shape} for {channel} in frame {evidence.index}, "
                f"and not {shape}. Return that shape, or choose another --channel."
            )
        return values

    def _answer(self, evidence: Evidence, channel: str) -> Any:
        if not (simulation := self._simulation):
            if "reference" not in self._names:
                raise ScriptError(
                    f"{self._source} has no function reference(index, channel). Add one that returns the array."
                )
            return self._names["reference"](evidence.index, channel)
        given = simulation.reference(evidence.index, channel)
        if given is not None or not overrides(simulation, "reference_step"):
            return given
        state = {
            key.removeprefix(BEFORE): value.copy() for key, value in evidence.context.items() if key.startswith(BEFORE)
        }
        if not state:
            raise OutOfReachError("reference_step needs the state of the frame before, and there is none")
        self._by_steps, after = True, dict[str, Any]()
        for _ in range(simulation.substeps):
            after = dict(simulation.reference_step(state) or {})
            state = {name: after.get(name, value) for name, value in state.items()}
        return after.get(channel)
