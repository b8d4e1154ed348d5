"""Side B, against a separate run with its settings."""

import tomllib
from types import SimpleNamespace

import numpy as np
import pytest
import tomli_w

from simloupe.engine.comparison import ComparisonSetup
from simloupe.engine.messages import Request
from simloupe.engine.pairing import Pairing, check_comparison
from simloupe.engine.pipeline import Pipeline
from simloupe.engine.ring import Ring
from simloupe.engine.stages import kept_run
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from support import DISK, computed, small

PLANETS = "nbody_planets"  # a frame is three steps of 0.01


@pytest.fixture(scope="module")
def ring():
    return Ring()


def answered(pipeline, request):
    work = pipeline.answer(request)
    try:
        while True:
            next(work)
    except StopIteration as done:
        return done.value


@pytest.fixture
def ask(ring):
    pipeline = Pipeline(ring, SimpleNamespace(latest=None, usual_seconds=0))

    def answer(scene, index, mode="beside", since=0, tier="auto", channel=None, **settings):
        comparison = ComparisonSetup(mode=mode, settings=settings, since=since, tier=tier)
        channel = channel or scene.parameters.picture_channel
        request = Request(scene, channel, index=index, size=(64, 48), settled=True, comparison=comparison)
        return answered(pipeline, request)

    return answer


# A scene, B's settings, then the separate run's settings and its frame that goes with A's frame 6.
CASES = {
    "integrator": (PLANETS, {"integrator": "euler"}, {"integrator": "euler"}, 6),
    "step": (PLANETS, {"dt": 0.0025}, {"dt": 0.0025, "substeps": 12}, 6),
    "shorter frames": (PLANETS, {"dt": 0.005, "substeps": 2}, {"dt": 0.005, "substeps": 2}, 18),
    "longer frames": (PLANETS, {"dt": 0.09}, {"dt": 0.09, "substeps": 1}, 2),
    "precision": (PLANETS, {"precision": "f32"}, {"precision": "f32"}, 6),
    "seed": ("wos_disk", {"seed": 7}, {"seed": 7}, 6),
}


def holds_to_a_separate_run(ask, case):
    name, settings, separate, index = CASES[case]
    scene = small(name)
    channel = scene.parameters.picture_channel
    ask(scene, 2, "off")  # B joins a run that is under way, and must still begin at its own start
    picture, checks = ask(scene, 6, since=2, **settings)
    a, b = computed(scene, 6), computed(scene.with_settings(separate), index)
    evidence = {check.side: check.evidence for check in checks}
    for side, runner in (("A", a), ("B", b)):
        expected = runner.read_unrounded(channel).ravel()[evidence[side].cells]
        np.testing.assert_array_equal(evidence[side].values[channel], expected)
    assert picture.difference[0] == np.nanmax(np.abs(a.read_unrounded(channel) - b.read_unrounded(channel))) > 0
    assert picture.side_b.measured[index] == b.diagnostics()
    assert b.diagnostics().get("time", 0) == pytest.approx(a.diagnostics().get("time", 0), rel=1e-14)


@pytest.mark.parametrize("case", CASES)
def test_side_b_has_the_numbers_of_a_separate_run(ask, case):
    holds_to_a_separate_run(ask, case)


@pytest.mark.parametrize(
    ("case", "method", "fault"),
    [
        ("integrator", "_with_settings", lambda self, scene, comparison: scene),
        ("shorter frames", "index_at", lambda self, index: index),
    ],
)
def test_a_planted_fault_in_the_pairing_is_caught(ask, monkeypatch, case, method, fault):
    monkeypatch.setattr(Pairing, method, fault)
    with pytest.raises(AssertionError, match="not equal"):
        holds_to_a_separate_run(ask, case)


def test_each_side_is_painted_as_it_would_be_alone_and_is_named_by_what_differs(ask, ring):
    scene = small(PLANETS)
    picture, _ = ask(scene, 5, dt=0.005)
    assert picture.captions == ("A: dt = 0.01, substeps = 3", "B: dt = 0.005, substeps = 6")
    assert picture.side_b.remarks == ("In step: both sides are at time 0.15.",)
    picture, _ = ask(scene, 5, exposure=8.0)
    a, b = (ring.image(picture.layers[side], 4).copy() for side in picture.sides)
    for settings, image in (({}, a), ({"exposure": 8.0}, b)):
        alone, _ = ask(scene.with_settings(settings), 5, "off")
        assert np.array_equal(ring.image(alone.layers["exact"], 4), image)
    assert not np.array_equal(a, b)


def test_the_other_tier_takes_over_the_state_at_the_frame_that_is_asked_for(ask):
    scene = small(DISK)
    picture, _ = ask(scene, 9, "difference", since=4)  # as from a bookmark: no earlier request has held frame 4
    fast = computed(scene, 4)
    fast.tier = "fast"
    fast.seek(9)
    assert picture.difference[0] == np.abs(fast.read("position") - computed(scene, 9).read("position")).max()
    assert "B took over A's state at frame 4." in picture.side_b.remarks and picture.captions == ("A: exact", "B: fast")


def test_sides_at_different_times_say_so_and_give_no_difference(ask):
    picture, _ = ask(small(PLANETS), 1, "difference", dt=0.007)
    assert picture.side_b.remarks[0].startswith("Not in step: A is at time 0.03, and B's nearest frame at 0.028.")
    assert picture.difference is None and "levels" not in picture.layers
    assert "not in step" in picture.side_b.problem and "not in step" in picture.marks[-1].text
    assert ask(small(PLANETS), 1, dt=0.007)[0].captions[1] == "B, not in step: dt = 0.007, substeps = 4"
    assert ask(small(PLANETS), 14, "difference", dt=0.007)[0].difference  # 14 × 0.03 = 15 × 0.028


def test_unlike_shapes_are_shown_side_by_side_and_never_subtracted(ask):
    scene = small(DISK)
    picture, _ = ask(scene, 1, bodies=150)
    assert picture.sides and picture.difference is None
    picture, _ = ask(scene, 1, "difference", bodies=150)
    assert "A has 301 bodies and B has 150 bodies" in picture.side_b.problem and "levels" not in picture.layers
    comparison = ComparisonSetup(mode="difference", settings={"bodies": 150})
    with pytest.raises(InputError, match="Show them side by side"):
        check_comparison(Request(scene, "position", comparison=comparison))


def test_a_side_b_that_breaks_down_is_told_of_and_side_a_goes_on(ask):
    for index in (3, 4):
        picture, checks = ask(small(DISK), index, softening=0.0, potential="1/(x - x)")
        assert picture.side_b.problem.startswith("Side B has stopped.") and picture.sides is None
        assert [(check.side, check.evidence.index) for check in checks] == [("A", index)]


@pytest.mark.parametrize(
    ("name", "settings", "says"),
    [
        (PLANETS, {"integrater": "euler"}, "Did you mean 'integrator'"),
        (PLANETS, {"dt": -1}, "at least"),
        (PLANETS, {"dt": 1e-20}, "steps in a frame"),
        (PLANETS, {"dt": 1e-9, "substeps": 1}, "over 1,000 frames"),
        (PLANETS, {"frames": 9}, "both sides share"),
        ("mandelbrot_seahorse", {"width": 9}, "both sides share"),
        ("wos_lens", {"outline": "other.svg"}, "both sides share"),
        ("wave_tank", {"Script": "other.py"}, "both sides share"),
    ],
)
def test_settings_that_cannot_be_compared_are_refused(name, settings, says):
    comparison = ComparisonSetup(mode="split", settings=settings)
    with pytest.raises(InputError, match=says):
        check_comparison(Request(open_scene(name), "position", comparison=comparison))


def test_a_jump_measures_the_frames_that_it_passes(ask):
    scene = small(PLANETS)
    ask(scene, 1, integrator="euler")
    picture, _ = ask(scene, 5, integrator="euler")
    for measured, own in ((picture.measured, scene), (picture.side_b.measured, small(PLANETS, integrator="euler"))):
        assert measured == {index: computed(own, index).diagnostics() for index in range(2, 6)}


def test_a_comparison_goes_through_toml():
    comparison = ComparisonSetup(mode="beside", tier="fast", settings={"camera": {"fov": 30.0}, "seed": 2})
    text = tomli_w.dumps(comparison.model_dump(exclude_defaults=True))
    assert ComparisonSetup.model_validate(tomllib.loads(text)) == comparison and "camera.fov" in comparison.settings


def test_a_jump_that_must_measure_does_so_however_long_it_takes(ring, monkeypatch):
    monkeypatch.setattr(kept_run, "_FREE_SECONDS", -1e9)
    comparison = ComparisonSetup(mode="beside", settings={"integrator": "euler"})
    for measuring, frames in ((False, [5]), (True, [0, 1, 2, 3, 4, 5])):
        request = Request(small(PLANETS), "position", index=5, settled=True, comparison=comparison, measuring=measuring)
        picture, _ = answered(Pipeline(ring, SimpleNamespace(latest=None, usual_seconds=0)), request)
        assert sorted(picture.measured) == sorted(picture.side_b.measured) == frames


SLOPE = """
import numpy as np
import simloupe
import taichi as ti

class Slope(simloupe.Simulation):
    gain: float = simloupe.parameter(1.0, "Its height.", 0, 4)
    channels = state = ("u",)

    def start(self):
        self.u = ti.field(ti.f32, (8, 6))
        self.u.from_numpy(self.gain * np.linspace(0, 2, 48, dtype=np.float32).reshape(8, 6))

    def step(self):
        pass
"""


def side(ring, picture, which):
    return ring.image(picture.layers[picture.sides[which]], 4).copy()


def test_a_scripts_field_has_one_range_of_colours_on_both_sides(ask, ring, tmp_path):
    (tmp_path / "slope.py").write_text(SLOPE)
    scene = open_scene(tmp_path / "slope.py")
    scene = scene.with_discovered(ask(scene, 0, "off")[0].discovered)
    picture, _ = ask(scene, 0, channel="u", gain=0.5)
    a, b = side(ring, picture, 0), side(ring, picture, 1)
    alone, _ = ask(scene.with_settings({"gain": 0.5, "look.range": [0, 2]}), 0, "off", channel="u")
    assert np.array_equal(b, ring.image(alone.layers["exact"], 4)) and not np.array_equal(a, b)
    assert picture.marks == picture.other_marks


def test_less_noise_looks_like_less_noise(ask, ring):
    picture, _ = ask(small("wos_disk", walks_per_frame=16), 3, channel="stderr", walks_per_frame=256)
    assert picture.marks == picture.other_marks
    a, b = (side(ring, picture, which).reshape(-1, 4)[:, :3].mean() for which in (0, 1))
    assert b < 0.7 * a


def test_bodies_are_magnified_alike_on_both_sides(ask, ring):
    """Accelerations are scaled to fit the first frame that is painted, which for B is a later one."""
    scene = small("nbody_figure_eight", colour="speed")
    ask(scene, 0, "off", channel="acceleration")
    picture, _ = ask(scene, 30, channel="acceleration", energy_limit=0.5)
    assert np.array_equal(side(ring, picture, 0), side(ring, picture, 1))
