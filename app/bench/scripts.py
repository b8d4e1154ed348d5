"""Timing a user's script or class: its frames as the window's worker makes them, and its kernels."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from time import perf_counter_ns

import numpy as np

from simloupe.bench.rows import Row, failed_row, meta_row, missing_row, timing_row
from simloupe.kernels import device, timing
from simloupe.kernels.arrays import DeviceArray, pinned
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.script.parameters import NamedScript
from simloupe.verify.scripts import ReferenceCheck

_CHECKED, _WARM_UPS, _SAMPLES = 2, 10, 100
_ALONE = "taichi"


def script_rows(scene: Scene, tiers: Sequence[str], backend: str, with_peers: bool) -> Iterator[Row]:
    """A row's `oracle` is "unconfirmed" where there is no reference."""
    running = device.start(backend)
    yield meta_row(running.name, running.backend)
    for tier in tiers:
        check = ReferenceCheck(scene, running.backend, tier)
        findings = [check.next_frame() for _ in range(_CHECKED)]
        del check
        if failed := [finding for finding in findings if finding.fault]:
            yield failed_row(scene.name, tier, f"frame {failed[0].index}: {failed[0].reason}")
            continue
        for row in _hosted(scene.surveyed(backend, tier), tier):
            yield row | {"oracle": findings[-1].status}
    if with_peers:
        yield _alone(scene, running.backend)


def _hosted(scene: Scene, tier: str) -> Iterator[Row]:
    channel, size = scene.parameters.picture_channel, (scene.parameters.width, scene.parameters.height)
    runner, canvas = scene.for_channel(channel).runner(tier, [channel]), DeviceArray(size[0] * size[1], np.uint32)
    frames, kernels, pixels = [], defaultdict[str, list[float]](list), np.empty(canvas.size, np.uint32)
    with pinned(pixels):
        for index in range(_WARM_UPS + _SAMPLES):
            began = perf_counter_ns()
            with timing.recording() as spent:
                runner.seek(index)
                own = spent.totals()
                runner.simulation.paint(channel, canvas, *size)
                canvas.read_into(pixels)
            frames.append(perf_counter_ns() - began)
            runner.stop_at_a_fault()
            for name in own.keys() - {timing.COMPILE, timing.COPIES} if index else ():
                kernels[name].append(own[name] * 1e9)
    yield timing_row(scene.name, "frame_ns", tier, frames[_WARM_UPS:], note="computed, searched for a NaN and painted")
    for name, times in sorted(kernels.items()):
        yield timing_row(scene.name, "kernel_ns", tier, times, kernel=name, note="all its launches in a frame")


def _alone(scene: Scene, backend: str) -> Row:
    assert isinstance(scene.parameters, NamedScript)
    windowed = sys.platform != "linux" or "DISPLAY" in os.environ
    given = (scene.parameters.script, backend, _WARM_UPS + _SAMPLES, windowed)
    code = f"from simloupe.kernels.script.standalone import main; main(*{given!r})"
    printed = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, check=False).stdout
    if not printed:
        return missing_row(scene.name, _ALONE, "it shows too few frames of a ti.GUI by itself")
    note = f"by itself, with Taichi's own arithmetic and {'its own' if windowed else 'no'} window"
    times = np.diff(json.loads(printed))[-_SAMPLES:].tolist()
    return timing_row(scene.name, "frame_ns", "fast", times, system=_ALONE, note=note) | {"oracle": "unconfirmed"}
