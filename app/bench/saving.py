"""Timing `--save-state`, and the memory that it takes."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter_ns

from simloupe.bench.rows import Row, failed_row, timing_row
from simloupe.scenes.files.formats import Saved
from simloupe.scenes.files.saving import save_state, state_format
from simloupe.scenes.files.scene import Scene

_SAMPLES = 3


def _peak_host_bytes() -> int | None:
    """Windows has no `resource`. macOS counts in bytes, and Linux in kibibytes."""
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def saving_rows(scene: Scene, tier: str, path: Path) -> Iterator[Row]:
    """Of frame 0. Only the path's folder and its suffix are used."""
    state_format(scene, path)
    runner, times, saved = scene.runner(tier, [scene.channel(None)]), [], Saved()
    runner.seek(0)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        for _ in range(1 + _SAMPLES):  # the first round compiles, and is dropped
            began = perf_counter_ns()
            saved = save_state(scene, runner, Path(scratch, path.name))
            times.append(perf_counter_ns() - began)
            if saved.doubt:
                yield failed_row(scene.name, tier, saved.doubt)
                return
        size = Path(scratch, path.name).stat().st_size
    peak = _peak_host_bytes()
    about = {"moved_bytes": size, "peak_host_bytes": peak, "device_bytes": saved.device_bytes, "note": saved.note}
    yield timing_row(scene.name, "save_ns", tier, times[1:], **about)
