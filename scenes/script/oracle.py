"""Holding a script to the user's own reference. Without one, no frame is confirmed."""

import contextlib
import runpy
import sys
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from simloupe.scenes.errors import ScriptError
from simloupe.scenes.oracle import Evidence, Expectation, Law, Numbers, Oracle, OutOfReachError, Reference
from simloupe.scenes.script.mistakes import placed
from simloupe.scenes.script.parameters import NamedScript, RecordedScript

_ONE_AT_A_TIME = threading.Lock()  # an export checks on several threads, which a user's function need not expect


class ScriptOracle(Oracle[RecordedScript]):
    def __init__(self, parameters: RecordedScript, reference: Reference | None = None) -> None:
        super().__init__(parameters)
        self._reference = reference
        self._names: dict[str, Any] | None = None

    def expect(self, evidence: Evidence) -> Mapping[str, Expectation]:
        if not (reference := self._reference):
            lacking = "; ".join(filter(None, ["there is no --reference to check against", self._provenance()]))
            raise OutOfReachError(evidence.context.get("fault") or lacking)
        (channel,) = evidence.values
        values = self._expected(reference, evidence.index, channel).ravel()[evidence.cells]
        allowed = reference.atol + reference.rtol * np.abs(np.where(np.isfinite(values), values, 0))
        return {channel: Expectation.of(values, allowed)}

    def seconds_for_a_cell(self, tier: str) -> float:
        return 0.0  # the reference gives whole frames anyway

    def laws(self, evidence: Evidence) -> list[Law]:
        return [Law("the count of fields found not finite", 1, 0)] if evidence.context.get("fault") else []

    def caveat(self, tier: str, channel: str) -> str:
        if not self._reference:
            return ""
        return "; ".join(filter(None, [f"only {channel} is held to {self._reference.path.name}", self._provenance()]))

    def _provenance(self) -> str:
        return "" if isinstance(self.parameters, NamedScript) else self.parameters.provenance()

    def _expected(self, reference: Reference, index: int, channel: str) -> Numbers:
        """Rounded to float32, as the frame was."""
        path, shape = reference.path, self.parameters.shape_of(channel)
        with _ONE_AT_A_TIME, contextlib.redirect_stdout(sys.stderr):
            try:
                self._names = self._names or runpy.run_path(str(path))
                function = self._names.get("reference")
                given = function(index, channel) if function else None
                values = np.atleast_1d(np.asarray(given, np.float32)).astype(float)
            except (Exception, SystemExit) as error:
                raise ScriptError(placed(error, path)) from None
        if not function:
            raise ScriptError(f"{path} has no function reference(index, channel). Add one that returns the array.")
        if given is None:
            raise OutOfReachError(f"{path.name} gives nothing for {channel}")
        if values.shape != shape:
            raise ScriptError(
                f"{path} gives the shape {values.shape} for {channel} in frame {index}, and not {shape}. "
                "Return that shape, or choose another --channel."
            )
        return values
