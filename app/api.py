"""The public Python API."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.dumps.reader import open_dump
from simloupe.scenes.errors import InputError
from simloupe.scenes.files import registry
from simloupe.scenes.files.opening import open_scene

__all__ = ["InputError", "frames", "load", "presets"]


def presets() -> list[str]:
    """The names of the scenes that ship with Simloupe."""
    return list(registry.catalogue())


def frames(
    scene: str | Path,
    settings: Mapping[str, Any] | None = None,
    *,
    channel: str | None = None,
    tier: str = "exact",
    backend: str = "auto",
) -> Iterator[NDArray[np.float32]]:
    """Runs a preset or a scene file, and yields each frame as a new array.

    `settings` takes the keys of `--set`. A picture's shape is (rows, columns), that of bodies is (3, bodies), and that
    of single walks is (walks,). A process keeps the first back end that it starts, and runs it from that thread.
    """
    from simloupe.kernels import device

    for name, given, known in (("tier", tier, ("exact", "fast")), ("backend", backend, ("auto", "cuda", "cpu"))):
        if given not in known:
            raise InputError(f"There is no {name} {given!r}. Choose from {', '.join(known)}.")
    opened = open_scene(scene, settings).surveyed(backend, tier)
    wanted = opened.channel(channel)
    device.start(backend)
    runner = opened.for_channel(wanted).runner(tier, [wanted])

    def run() -> Iterator[NDArray[np.float32]]:  # apart, so that bad arguments raise at the call
        for index in range(opened.parameters.frames):
            runner.seek(index)
            runner.stop_at_a_fault()
            yield runner.read(wanted)

    return run()


def load(directory: str | Path, workload: str | None = None) -> Sequence[NDArray[np.float32]]:
    """A dump's frames, each read when it is indexed. A missing, short or altered one raises `InputError`."""
    return open_dump(Path(directory), workload, frames_only=True)
