"""Asking a user's own function or class what a frame should hold."""

import contextlib
import sys
import threading
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from simloupe.scenes.errors import ScriptError
from simloupe.scenes.oracle import Evidence, Expectation, OutOfReachError, Reference, wide_enough
from simloupe.scenes.script import loading
from simloupe.scenes.script.interface import Simulation, class_in, overrides
from simloupe.scenes.script.parameters import BEFORE
from simloupe.scenes.script.tracebacks import error_message
from simloupe.scenes.settings.sources import as_real

_ONE_AT_A_TIME = threading.RLock()  # an export checks on several threads, which a user's function need not expect


class UsersReference:
    """The user's own source of expected frames.

    Its file, or else the script's own, is run when the first frame is asked for. A class is given `values`.
    """

    def __init__(self, reference: Reference | None, script: str = "", values: Mapping[str, Any] | None = None) -> None:
        self._reference, self._source = reference, str(reference.path) if reference else script
        self._function, self._values = reference and reference.function, values or {}
        self.name = Path(self._source).name
        self.by_steps = False  # whether an answer has come from the state of the frame before

    def expect(self, evidence: Evidence, shape: tuple[int, ...]) -> dict[str, Expectation]:
        """Values are rounded as the frame's were."""
        ((channel, got),) = evidence.values.items()
        with self._users_python():
            if (answer := self._answer(evidence, channel)) is None:
                raise OutOfReachError(f"{self.name} gives nothing for {channel}")
            given = as_real(np.asarray(answer), "What it returns")
        if given.squeeze().shape != tuple(side for side in shape if side != 1):
            raise ScriptError(
                f"{self._source} gives the shape {given.shape} for {channel} in frame {evidence.index}, "
                f"and not {shape}. Return that shape, or None where it has no answer."
            )
        values = given.ravel()[evidence.cells]
        with np.errstate(over="ignore"):
            values = (values.astype(got.dtype) if got.dtype.kind == "f" else values).astype(wide_enough(got.dtype))
        chosen = self._reference and (self._reference.atol or self._reference.rtol)
        within = self._reference if chosen or not self._simulation else self._simulation
        assert within
        allowed = within.atol + within.rtol * np.abs(np.where(np.isfinite(values), values, 0))
        return {channel: Expectation.of(values, allowed)}

    @contextlib.contextmanager
    def _users_python(self) -> Iterator[None]:
        """A function is the caller's own, who wants its prints and its traceback."""
        with _ONE_AT_A_TIME:
            if self._function:
                yield
                return
            try:
                with contextlib.redirect_stdout(sys.stderr):
                    yield
            except (OutOfReachError, ScriptError):
                raise
            except (Exception, SystemExit) as error:
                raise ScriptError(error_message(error, loading.file_of(self._source))) from None

    @cached_property
    def _names(self) -> dict[str, Any]:
        return {"reference": self._function} if self._function else loading.names_in(self._source)

    @cached_property
    def _simulation(self) -> Simulation | None:
        """A file's class, unless it has been named for its function."""
        cls = None if self._reference and "reference" in self._names else class_in(self._names)
        return cls(**self._values) if cls else None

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
        self.by_steps, after = True, dict[str, Any]()
        for _ in range(simulation.substeps):
            after = dict(simulation.reference_step(state) or {})
            state = {name: after.get(name, value) for name, value in state.items()}
        return after.get(channel)
