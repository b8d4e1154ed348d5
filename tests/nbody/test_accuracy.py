"""Runs that are computed as written, and too coarse. Each fails, and passes once its remedy is followed."""

import json
import re

import numpy as np
import pytest

from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.nbody.oracle.reference import ReferenceOrbits
from support import computed, frame_bytes, whole_verdict

FIXED = {"integrator": "leapfrog"}
SUN = [1, 0, 0, 0, 0, 0, 0]
BURRAU = [[3, 1, 3, 0, 0, 0, 0], [4, -2, -1, 0, 0, 0, 0], [5, 1, -1, 0, 0, 0, 0]]


def comet(eccentricity, mass=0.0, axis=1.0):
    """At the far end of its orbit. With an axis of 1, it passes the sun at t = π."""
    furthest = axis * (1 + eccentricity)
    return [mass, furthest, 0, 0, 0, ((1 + mass) * (1 - eccentricity) / furthest) ** 0.5, 0]


def belt(count=40):
    """Too many massive bodies for the oracle to follow, on slow circles."""
    return [comet(0, 1e-12, axis) for axis in np.linspace(5, 9, count)]


def cluster():
    return np.column_stack([np.full(200, 1 / 200), np.random.default_rng(0).normal(size=(200, 6)) * 0.4])


@pytest.fixture
def table(tmp_path):
    def saved(rows):
        np.save(path := tmp_path / "bodies.npy", np.array(rows, float))
        return path

    return saved


def last_verdict(path, index, **settings):
    """No earlier frame is checked, as may happen in the window."""
    scene = open_scene(path, FIXED | settings)
    return whole_verdict(scene, computed(scene, index))


def test_the_reference_follows_burraus_problem_to_its_end(table):
    """The values are those of REBOUND's IAS15."""
    reference = ReferenceOrbits(open_scene(table(BURRAU), FIXED | {"dt": 1e-3, "substeps": 1000}).parameters)
    early = [[0.778480, -2.025092, 1.152986], [0.141392, 0.097219, -0.162611]]
    assert reference.at(10).motion[0, 0, :2].real == pytest.approx(np.array(early), abs=1e-6)
    assert reference.at(70).motion[0, 0, :2, 0].real == pytest.approx([6.934, 20.262], abs=0.003)


@pytest.mark.parametrize(
    ("rows", "settings", "says"),
    [
        ([SUN, comet(0.9)], "dt=0.01 substeps=157", r"orbit of body 1 at t = 4.71, .* pass at t = 3.14"),
        ([SUN, comet(0.3, 1e-3)], "dt=0.01 substeps=100 integrator=euler", "orbit of body 1"),
        ([SUN, comet(0.3, 1e-3)], "dt=0.2 substeps=5 integrator=yoshida4", "energy drift"),
        (BURRAU, "dt=0.02 substeps=50 softening=0.3", "orbit of body"),
        ([SUN, comet(0.9), *belt()], "dt=0.05 substeps=25 integrator=yoshida4", r"body 1, .* step was at t = 3.[12]"),
        (cluster(), "dt=0.01 substeps=25", "estimated error in the orbit"),
        (cluster(), "dt=0.3 substeps=5 softening=0.05", "energy drift|typical change"),
    ],
    ids=["massless", "euler", "energy", "three bodies", "among many", "cluster", "softened"],
)
def test_a_coarse_run_fails_and_each_remedy_works(cli, table, tmp_path, rows, settings, says):
    arguments = ["dump", table(rows), "--frames", 5, "--dir", folder := tmp_path / "out", "--overwrite"]
    arguments += [f"--set={setting}" for setting in f"integrator=leapfrog {settings}".split()]
    ran, checked = cli(*arguments), cli("verify", folder)
    assert ran.status == checked.status == 1 and len(frame_bytes(folder)) == 5
    assert re.search(says, checked.out) and "computed as written: yes" in checked.out
    times = [one["time"] for one in json.loads((folder / "bodies.json").read_text())["diagnostics"]]
    remedies = re.findall(r"(?:--set \S+[^.\s] ?|--set \S+=\d ?)+", ran.err.partition("Remedy:")[2])
    assert remedies
    for remedy in remedies:
        again = cli(*arguments, *remedy.split())
        assert again.status == 0 and "Accurate: yes" in again.err
        assert json.loads((folder / "bodies.json").read_text())["diagnostics"][-1]["time"] == pytest.approx(times[-1])


@pytest.mark.parametrize("others", [[], belt()], ids=["orbits", "steps"])
def test_a_close_pass_between_two_checks_is_found_and_outlives_a_restore(table, others):
    scene = open_scene(table([SUN, comet(0.99), *others]), FIXED | {"dt": 0.01, "substeps": 100})
    assert whole_verdict(scene, computed(scene, 2)).accurate
    restored = scene.runner("exact", ["position"])
    restored.restore(5, computed(scene, 5).snapshot())
    restored.seek(7)
    verdict = whole_verdict(scene, restored)
    assert (verdict.as_written, verdict.accurate) == (True, False)
    assert re.search(r"body 1\b.* at t = 3\.1", verdict.reason)


@pytest.mark.parametrize("others", [[], belt()], ids=["orbits", "steps"])
def test_small_errors_add_up(table, others):
    path = table([SUN, comet(0), *others])
    assert [last_verdict(path, index, dt=0.02, substeps=20).accurate for index in (5, 100)] == [True, False]


def test_a_moon_is_held_to_its_own_orbit(table):
    path = table([SUN, [1e-3, 30, 0, 0, 0, 30**-0.5, 0], [0, 30.1, 0, 0, 0, 30**-0.5 + 0.1, 0]])
    assert "body 2" in last_verdict(path, 1, dt=0.1, substeps=100).reason


def test_massless_bodies_count_in_a_bulk(table):
    path = table([SUN, *(comet(0, 0, axis) for axis in np.linspace(1, 2, 50))])
    assert "typical change" in last_verdict(path, 1, dt=1, substeps=3, judged_by="bulk").reason


def test_energy_is_held_against_its_own_size_however_the_system_moves(table):
    for speed in (0, 100):
        rows = np.add([SUN, comet(0.5, 0.5)], [0, 0, 0, 0, speed, 0, 0])
        scene = open_scene(table(rows), FIXED | {"dt": 0.05, "substeps": 50})
        first, last = (computed(scene, index).diagnostics() for index in (0, 1))
        binding = 1 * 0.5 / 2  # G·m·m′/2a
        assert last["energy_drift"] == pytest.approx(abs(last["energy"] - first["energy"]) / binding)
        assert last_verdict(table(rows), 1, dt=0.05, substeps=50).accuracy.laws[1].value == last["energy_drift"] > 1e-3


def test_bodies_that_collide_or_turn_chaotic_are_not_passed(table):
    assert "close pass of body" in last_verdict(table([SUN, [1, 1, 0, 0, 0, 0, 0]]), 1, dt=0.011, substeps=100).reason
    ring = [
        [1, np.cos(turn), np.sin(turn), 0, -1.2 * np.sin(turn), 1.2 * np.cos(turn), 0.1 * turn] for turn in range(6)
    ]
    verdict = last_verdict(table(ring), 1, dt=0.05, substeps=4000, softening=0.3)
    assert verdict.accurate is False and "no step can follow" in verdict.remedy


def test_the_error_in_the_steps_is_near_the_true_one(table):
    path = table([SUN, comet(0)])
    for integrator, dt in (("leapfrog", 0.02), ("yoshida4", 0.1)):
        settings = {"dt": dt, "substeps": 300, "integrator": integrator}
        true, estimated = (
            last_verdict(path, 1, **settings, judged_by=by).accuracy.laws[0] for by in ("orbits", "steps")
        )
        assert true.value / 2 < estimated.value < 5 * true.value


def test_a_galaxys_verdict_says_that_only_its_bulk_was_judged():
    verdict = last_verdict("plummer", 3, bodies=300)
    assert verdict.accurate and "by its bulk, and not by each orbit" in verdict.accuracy.note
    assert last_verdict("plummer", 60, bodies=1000, softening=0).accurate is False


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize("name", ["nbody_planets", "nbody_figure_eight"])
def test_the_presets_of_few_bodies_end_accurate(name, tier):
    scene = open_scene(name)
    assert whole_verdict(scene, computed(scene, scene.parameters.frames - 1, tier)).accurate
