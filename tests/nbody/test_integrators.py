"""Gauss-Radau, Wisdom-Holman and Hermite steps, against known answers and under their oracles."""

import json
import math
import re

import numpy as np
import pytest

from simloupe.bench.orbits import orbit_rows
from simloupe.kernels.pacing import Pace
from simloupe.scenes.errors import InputError, RunError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.nbody.problems import BURRAU, giants, kepler, problems, with_a_belt
from support import computed, frame_bytes, whole_verdict

ALL = ["radau15", "wisdom_holman", "hermite4"]


@pytest.fixture
def table(tmp_path):
    def saved(rows):
        np.save(path := tmp_path / "bodies.npy", np.array(rows, float))
        return path

    return saved


def shuffled_planets():
    """Neither the sun nor the massive bodies come first, and the test particles fill no group of lanes."""
    return np.random.default_rng(0).permutation(with_a_belt(11))


def cold(count):
    return np.column_stack(
        [np.full(count, 1 / count), np.random.default_rng(0).normal(size=(count, 6)) * [1, 1, 1, 0, 0, 0]]
    )


def test_each_known_problem_keeps_its_limit():
    rows = list(orbit_rows(["exact"], "auto", False, problems(belt=50, cluster=250)))[1:]
    assert [(row["status"], row["note"]) for row in rows if row["status"] != "ok"] == [] and len(rows) == 5


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize("integrator", ALL)
def test_a_run_passes_and_resumes_bit_for_bit(table, integrator, tier, monkeypatch):
    scene = open_scene(table(shuffled_planets()), {"integrator": integrator, "dt": 0.05, "substeps": 7, "eta": 0.002})
    whole = computed(scene, 4, tier)
    verdict = whole_verdict(scene, whole)
    assert verdict.as_written and verdict.accurate and verdict.accuracy.laws[0].value < 1e-5
    assert whole.diagnostics()["time"] == pytest.approx(1.4)
    nudged = whole.simulation.motion()[0] * (1 + 1e-11 * (np.arange(17) == 3))
    assert whole_verdict(scene, whole, position=nudged).as_written is False
    monkeypatch.setattr(Pace, "allowed", property(lambda _: 600, lambda *_: None), raising=False)  # a part of a dt
    resumed = scene.runner(tier, ["position"])
    resumed.restore(2, computed(scene, 2, tier).snapshot())
    work = resumed.compute(4)
    next(work), next(work)
    work.close()
    resumed.seek(4)
    ours, theirs = (
        {name: np.asarray(part).tobytes() for name, part in one.snapshot().items()} for one in (resumed, whole)
    )
    assert [name for name in theirs if ours[name] != theirs[name]] == []  # a checkpoint holds them all


@pytest.mark.parametrize("integrator", ALL)
def test_checking_each_step_changes_no_byte_and_the_dump_verifies(cli, table, tmp_path, integrator):
    arguments = ["dump", table(shuffled_planets()), "--frames", 3, "--dt", 0.05, "--set=substeps=3"]
    for verify in ("steps", "off"):
        assert (
            cli(*arguments, f"--set=integrator={integrator}", "--verify", verify, "--dir", tmp_path / verify).status
            == 0
        )
    assert frame_bytes(tmp_path / "steps") == frame_bytes(tmp_path / "off")
    assert "3 of 3 frames passed" in cli("verify", tmp_path / "off").out


@pytest.mark.parametrize(("speed", "dt"), [(0.05, 7.3), (1.0, 40.0), (2**0.5, 3.0), (5.0, 20.0)])
def test_the_map_follows_any_conic_in_long_steps(table, speed, dt):
    rows = [[1, 0, 0, 0, 0, 0, 0], [0, 1, 0, 0, -0.6 * speed, 0.8 * speed, 0]]
    scene = open_scene(table(rows), {"integrator": "wisdom_holman", "dt": dt, "substeps": 1})
    verdict = whole_verdict(scene, computed(scene, 2))
    assert verdict.as_written and verdict.accuracy.laws[0].value < 1e-9


def test_the_orders_are_as_claimed(table):
    def error(**settings):
        scene = open_scene(table(kepler(0.5)), settings)
        return whole_verdict(scene, computed(scene, 1)).accuracy.laws[0].value

    coarse, fine = (
        error(integrator="hermite4", dt=2 * math.pi / steps, substeps=steps, eta=0.1) for steps in (256, 512)
    )
    assert math.log2(coarse / fine) == pytest.approx(4, abs=0.4)
    assert error(integrator="radau15", dt=20) < 1e-13


@pytest.mark.parametrize("integrator", ALL)
def test_an_outside_potential(table, integrator):
    """A planet and a test particle, far from a sun in a field that changes with time."""
    rows = [[1, 0, 0, 0, 0, 0, 0], [1e-3, 1, 0, 0, 0, 1, 0.1], [0, 0, -2, 0, 0.7, 0, 0]]
    settings = {"integrator": integrator, "dt": 0.05, "substeps": 20, "eta": 0.002}
    scene = open_scene(table(rows), settings | {"potential": "0.01*(z*z - x*y*cos(t))"})
    runner = computed(scene, 3)
    verdict = whole_verdict(scene, runner)
    assert verdict.as_written and verdict.accuracy.laws[0].value < 1e-5
    alone = computed(open_scene(table(rows), settings), 3)
    assert np.abs(runner.simulation.motion()[0] - alone.simulation.motion()[0]).max() > 0.01


@pytest.mark.parametrize(
    ("rows", "settings", "says"),
    [
        (giants(), "integrator=wisdom_holman dt=4 substeps=10", "orbit of body|energy"),
        (with_a_belt(200), "integrator=wisdom_holman dt=1 substeps=10", "estimated error in the orbit"),
        (BURRAU, "integrator=hermite4 dt=4 eta=0.05", "orbit of body"),
        (kepler(0.99), "integrator=radau15 dt=20 eta=0.1", "energy drift"),
        (cold(40), "integrator=hermite4 dt=0.5 eta=0.1", "energy drift"),
    ],
    ids=["planets", "belt", "burrau", "kepler", "cluster"],
)
def test_a_coarse_run_fails_and_each_remedy_works(table, rows, settings, says):
    scene = open_scene(table(rows), dict(word.split("=") for word in settings.split()))
    verdict = whole_verdict(scene, computed(scene, 4))
    assert verdict.as_written and verdict.accurate is False and re.search(says, verdict.reason)
    for remedy in verdict.remedy.split(". Or "):
        mended = scene.with_settings(dict(re.findall(r"--set (\w+)=(\S+)", remedy)))
        assert whole_verdict(mended, computed(mended, 4)).accurate


@pytest.mark.parametrize("integrator", ["radau15", "hermite4"])
def test_a_collision_names_the_pair_and_the_time(tmp_path, integrator):
    (path := tmp_path / "fall.csv").write_text("name,m,x,y\nfar,0,50,3\nsun,1,0,0\nmoon,1,0.6,0.8\n")
    with pytest.raises(RunError, match=r"time 0\.78539.*: body 1 \(sun\) and body 2 \(moon\) collide") as stopped:
        computed(scene := open_scene(path, {"integrator": integrator, "dt": 0.1}), 10)
    softened = scene.with_settings(dict(re.findall(r"--set (\w+)=(\S+)\.$", str(stopped.value))))
    assert computed(softened, 10).diagnostics()["energy_drift"] < 1e-2


def test_a_body_whose_pulls_cancel_is_no_collision(table):
    ring = [
        [1, math.cos(turn), math.sin(turn), 0, -math.sin(turn), math.cos(turn), 0]
        for turn in np.arange(3) * math.tau / 3
    ]
    scene = open_scene(table([[1, 0, 0, 0, 0, 0, 0], *ring]), {"integrator": "hermite4", "dt": 0.1})
    assert whole_verdict(scene, computed(scene, 5)).accurate


@pytest.mark.parametrize(
    ("rows", "settings", "integrator"),
    [
        (BURRAU, {}, "radau15"),
        (kepler(0.99, 0), {}, "radau15"),
        (cold(70), {}, "hermite4"),
        (with_a_belt(2500)[np.r_[:6, 6:2506:3]], {}, "wisdom_holman"),
        (cold(70), {"softening": 0.2}, "leapfrog"),
        (giants(), {"precision": "f32", "dt": 0.005}, "leapfrog"),
    ],
)
def test_a_table_gets_an_integrator_that_suits_it(table, rows, settings, integrator):
    scene = open_scene(table(rows), settings)
    assert scene.parameters.integrator == integrator and f"integrator = {integrator}" in " ".join(scene.notes)
    assert whole_verdict(scene, computed(scene, 100)).accurate


def test_past_the_reach_of_float64_only_the_steps_are_judged(table):
    scene = open_scene(table(BURRAU), {"dt": 10})
    early, late = (whole_verdict(scene, computed(scene, index)) for index in (1, 7))
    assert early.accurate and "far more exact run" in early.accuracy.note
    assert late.accurate and "one possible run" in late.accuracy.note
    strict = scene.with_settings({"judged_by": "orbits"})
    assert "no step can follow" in whole_verdict(strict, computed(strict, 7)).remedy


def test_a_dump_from_before_the_choice_resumes_with_its_own_settings(cli, table, tmp_path):
    arguments = ["dump", table(giants()), "--dir", folder := tmp_path / "out"]
    assert cli(*arguments, "--frames", 2, "--set", "integrator=leapfrog").status == 0
    assert cli(*arguments, "--frames", 3, "--resume").status == 0
    assert json.loads((folder / "bodies.json").read_text())["scene"]["integrator"] == "leapfrog"
    assert cli(*arguments, "--frames", 4, "--resume", "--set", "integrator=radau15").status == 2
    (old := tmp_path / "old.toml").write_text('version = 1\nkind = "nbody"\nfile = "bodies.npy"\n')
    assert open_scene(old).parameters.integrator == "leapfrog"


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"integrator": "radau15", "bodies": 257}, "up to 256 massive bodies.*integrator = hermite4"),
        ({"integrator": "hermite4"}, "up to 16,384 massive bodies.*integrator = leapfrog"),
        ({"integrator": "hermite4", "bodies": 100, "solver": "tree"}, "sums every pair"),
    ],
)
def test_what_an_integrator_cannot_take_is_refused(settings, says):
    with pytest.raises(InputError, match=says):
        open_scene("plummer", settings)
