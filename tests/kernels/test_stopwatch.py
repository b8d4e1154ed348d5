"""What is recorded, and not how long it takes."""

import time
from itertools import pairwise

import numpy as np
import pytest

from simloupe.kernels import device, stopwatch, timing
from simloupe.kernels.arrays import DeviceArray
from support import computed, small


def test_a_frames_spans_do_not_overlap_and_lie_within_it():
    runner = computed(small("nbody_galaxy"), 1)
    began = time.perf_counter()
    with timing.recording() as spent:
        runner.seek(2)
        runner.read("position")
    kernels = sorted(span[1:] for span in spent.spans if span[0] != timing.COPIES)
    assert {"kick drift", timing.COPIES} <= set(spent.totals()) and spent.settle is None
    assert all(start + seconds <= later + 1e-6 for (start, seconds), (later, _) in pairwise(kernels))
    assert sum(spent.totals().values()) < time.perf_counter() - began


def test_a_frame_that_is_not_timed_records_nothing():
    array = DeviceArray(4)
    with timing.recording(timing.Timings(whole=False)) as spent, timing.recording() as inner:
        array.write(np.ones(4))
        DeviceArray(4).copy_from(array)
    assert spent.spans == inner.spans == []


def test_the_gate_lets_the_card_go_on_if_a_launch_waits_for_it():
    if not device.on_cuda():
        pytest.skip("only a card has a gate")
    with timing.recording() as spent:
        stopwatch.queued("waiting", device.synchronise)
    assert list(spent.totals()) == ["waiting"]
