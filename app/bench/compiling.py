"""Timing compilation in new processes: first with empty caches, and then with what that left in them."""

import os
import tempfile
from collections.abc import Iterator, Sequence

from simloupe.bench.kernels import workloads_of
from simloupe.bench.rows import Row, timing_row
from simloupe.kernels import device, timing
from simloupe.scenes.files.scene import Scene
from simloupe.verify.processes import process_pool


def _compile_seconds(jobs: Sequence[tuple[Scene, str]], backend: str, cache: str) -> list[float]:
    os.environ.update(TI_OFFLINE_CACHE="1", TI_OFFLINE_CACHE_FILE_PATH=cache, CUDA_CACHE_PATH=f"{cache}/driver")
    device.start(backend)
    seconds = []
    for scene, tier in jobs:
        with timing.recording() as spent:
            next(workloads_of(scene, tier)).launch()
        seconds.append(spent.totals()[timing.COMPILE])
    return seconds


def compile_rows(jobs: Sequence[tuple[Scene, str]], backend: str) -> Iterator[Row]:
    """Each job is a scene and a tier that has passed its oracle. A time includes each kernel's first launch."""
    with tempfile.TemporaryDirectory() as cache:
        for metric in ("compile_cold_ns", "compile_cached_ns"):
            with process_pool(1) as process:
                times = process.submit(_compile_seconds, jobs, backend, cache).result()
            for (scene, tier), seconds in zip(jobs, times, strict=True):
                yield timing_row(scene.name, metric, tier, [seconds * 1e9])
