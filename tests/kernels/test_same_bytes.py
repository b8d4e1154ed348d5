import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import digests
from simloupe.kernels.pacing import Slicer
from simloupe.kernels.threads import LaunchShape, forced
from support import SMALL, WALKS, computed, like_channels, small

TESTS = Path(__file__).parents[1]


@pytest.mark.parametrize("name", digests.RECIPES)
def test_exact_results_have_the_digests_made_on_a_card(name):
    recorded = json.loads((TESTS / "data" / "digests.json").read_text())
    assert "NVIDIA" in recorded["made_on"]
    assert digests.RECIPES[name]() == recorded["digests"][name]


@pytest.mark.parametrize("name", SMALL)
def test_launch_shape_changes_no_result(name, monkeypatch):
    scene = small(name)
    usual = computed(scene, 2)
    monkeypatch.setattr(Slicer, "size", lambda *_: 97)
    for shape in (LaunchShape(1, 32), LaunchShape(3, 256)):
        with forced(shape):
            other = computed(scene, 2)
        for channel in like_channels(scene):
            assert other.read(channel).tobytes() == usual.read(channel).tobytes()


@pytest.mark.parametrize("threads", [1, 5])
def test_the_cpu_gives_this_back_ends_bytes_with_any_number_of_threads(threads):
    script = (
        f"import digests; digests.device.start('cpu', {threads})\n"
        "for name, settings in digests.SMALL.items(): print(digests.of_run(name, settings | {'frames': 3}))"
    )
    printed = subprocess.run([sys.executable, "-c", script], cwd=TESTS, capture_output=True, text=True, check=True)
    assert printed.stdout.split() == [digests.of_run(name, size | {"frames": 3}) for name, size in SMALL.items()]


@pytest.mark.parametrize("tier", ["exact", "fast"])
def test_both_forms_of_walk_agree(tier):
    early, masked = (computed(small(WALKS, form=form), 0, tier) for form in ("while", "fold"))
    for channel in ("value", "steps"):
        assert np.array_equal(early.read(channel), masked.read(channel))
