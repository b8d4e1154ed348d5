"""What the window says of a tier, against what is launched in it."""

import numpy as np
import pytest
import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier
from simloupe.scenes.core.arithmetic import Arithmetic
from simloupe.scenes.nbody.simulation import NbodySimulation
from support import DISK, MANDELBROT, RAYMARCH, computed, small


def launched(monkeypatch, runner, index):
    """The tiers, the kernels' modules and the types of float that make a frame."""
    seen, launch = set(), Tier.launch

    def watched(tier, kernel, *arguments):
        seen.update([tier.name, kernel.__module__.rpartition(".")[2]])
        for argument in arguments:
            if isinstance(argument, DeviceArray):
                seen.add(argument.dtype.name)
            elif isinstance(argument, tuple) and hasattr(argument, "real"):  # a form that it is compiled for
                seen.add("float64" if argument.real == ti.f64 else "float32")
        launch(tier, kernel, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Tier, "launch", watched)
        runner.seek(index)
    return seen


def is_told_truly(monkeypatch, scene, index, tier):
    runner = scene.runner(tier, [scene.parameters.picture_channel])
    runner.seek(index - 1) if scene.parameters.stateful else None
    seen, told = launched(monkeypatch, runner, index), runner.arithmetic(tier)
    assert told.numbers.split()[-1] in seen
    assert "float64" not in seen or "float64" in told.numbers + told.words
    assert ("perturbed" in seen) == ("is perturbed from" in told.words)
    assert ("tree" in seen) == ("tree" in told.words)
    return runner


SHALLOW = {"start_zoom": "1", "zoom": "1", "iterations": 50}
CASES = {
    "classic zoom": (MANDELBROT, {}, "float32", "float32"),
    "shallow": ("mandelbrot_seahorse", SHALLOW, "float64", "float32"),
    "deep": ("mandelbrot_abyss", {}, "float64", "extended float32"),
    "deeper": ("mandelbrot_abyss", {"zoom": "1e200", "iterations": 50}, "extended float64", "extended float32"),
    "bodies": (DISK, {}, "float32", "float32"),
    "tree": (DISK, {"solver": "tree"}, "float32", "float32"),
    "planets": ("nbody_planets", {}, "float64", "float64"),
    "planets in f32": ("nbody_planets", {"precision": "f32"}, "float32", "float32"),
    "walks": ("wos_disk", {}, "float32", "float32"),
    "rays": (RAYMARCH, {}, "float32", "float32"),
    "rows": ("softmax_f32_4096x4096", {}, "float32", "float32"),
}


@pytest.mark.parametrize("case", CASES)
def test_each_tier_computes_as_it_is_said_to(monkeypatch, case):
    name, settings, *numbers = CASES[case]
    scene = small(name, **settings)
    index = 1 if scene.parameters.stateful else min(scene.parameters.frames - 1, 7)
    for tier in ("exact", "fast"):  # each must also be right about the other
        runner = is_told_truly(monkeypatch, scene, index, tier)
        assert [runner.arithmetic(one).numbers for one in ("exact", "fast")] == numbers


def test_a_planted_word_for_the_setting_in_place_of_the_type_is_caught(monkeypatch):
    scene = small("nbody_planets", integrator="radau15", precision="f32")
    is_told_truly(monkeypatch, scene, 1, "exact")
    monkeypatch.setattr(NbodySimulation, "arithmetic", lambda *_: Arithmetic("float32"))
    with pytest.raises(AssertionError):
        is_told_truly(monkeypatch, scene, 1, "exact")


@pytest.mark.parametrize(
    ("name", "settings", "same"),
    [("nbody_planets", {"integrator": "radau15"}, True), ("ensemble_jupiter", {}, True), (DISK, {}, False)],
)
def test_a_fast_tier_that_is_said_to_be_exact_gives_the_same_bytes(name, settings, same):
    scene = small(name, **settings)
    channel = scene.parameters.picture_channel
    exact, fast = (computed(scene, 30 if name == DISK else 1, tier, [channel]) for tier in ("exact", "fast"))
    assert ("exact tier" in fast.arithmetic("fast").words) == same
    assert np.array_equal(exact.read_unrounded(channel), fast.read_unrounded(channel), equal_nan=True) == same
    assert ("fused into sums" in fast.arithmetic("fast").words) == (device.on_cuda() and not same)
