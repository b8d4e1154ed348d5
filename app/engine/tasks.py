"""What the Python API asks of the process that holds the device."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from simloupe.engine.probing import results_of
from simloupe.kernels import device
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.arrays import HeldFile
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.oracle import Cells, Numbers, OutOfReachError, Reference
from simloupe.verify.report import Finding
from simloupe.verify.sampling import affordable_cells, routine_cells
from simloupe.verify.verdict import judge


class LiveRun:
    def __init__(
        self,
        backend: str,
        source: str | Path | HeldFile,
        settings: Mapping[str, Any],
        channel: str | None,
        tier: str,
        reference: Reference | None,
    ) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        source = self._placed("array", source)
        try:
            scene = open_scene(source, {key: self._placed(key, value) for key, value in settings.items()})
        except InputError as error:
            if self._folder:
                raise InputError(str(error).replace(f"{source}:", "The array:")) from None
            raise
        scene = scene.with_reference(reference).surveyed(backend, tier)
        self._channel = scene.channel(channel)
        self._scene = scene.for_channel(self._channel)
        device.start(backend)
        self._runner, self._oracle = self._scene.runner(tier, [self._channel]), self._scene.oracle()

    def _placed(self, name: str, given: Any) -> Any:
        if not isinstance(given, HeldFile):
            return given
        self._folder = self._folder or tempfile.TemporaryDirectory()
        (path := Path(self._folder.name, name + given.suffix)).write_bytes(given.content)
        return path

    def about(self) -> tuple[int, str, tuple[str, ...], str]:
        """Its length, its channel, the importer's notes, and what a pass does not cover."""
        scene = self._scene
        return (
            scene.parameters.frames,
            self._channel,
            scene.notes,
            self._oracle.caveat(self._runner.tier, self._channel),
        )

    def frame(self, index: int, unrounded: bool, checked: bool) -> tuple[Numbers, Finding | None]:
        self._make(index)
        values = (self._runner.read_unrounded if unrounded else self._runner.read)(self._channel)
        if unrounded and values.dtype != "float64":
            raise InputError(
                f"This run holds {self._channel} in {values.dtype}, so float64 would add nothing. "
                "Leave out dtype, or set precision to f64 in a scene that has it."
            )
        return values, self._judged(index, routine_cells(self._scene, index)) if checked else None

    def verified(self, index: int, seconds: float | None) -> Finding:
        self._make(index)
        return self._judged(index, affordable_cells(self._oracle, self._runner.tier, index, seconds))

    def diagnostics(self) -> dict[str, float]:
        return self._runner.diagnostics() if self._runner.index is not None else {}

    def probe(self, *request: Any) -> list[dict[str, Any]]:
        return list(results_of(self._runner.simulation, *request))

    def _make(self, index: int) -> None:
        self._runner.seek(index)
        self._runner.stop_at_a_fault()

    def _judged(self, index: int, cells: Cells) -> Finding:
        try:
            return Finding.of(judge(self._oracle, self._runner.evidence(cells)))
        except OutOfReachError as error:
            return Finding(index, "unconfirmed", str(error))


class Collected:
    """All that a generator yields. Checking a dump may make its run again, or start a pool of processes."""

    def __init__(self, generator: Callable[..., Iterator[Any]], *arguments: Any) -> None:
        self._items = list(generator(*arguments))

    def items(self) -> list[Any]:
        return self._items
