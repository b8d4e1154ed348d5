"""Maps of systems. Most tests keep to three bodies, so that they share the presets' kernels."""

import json
import math

import numpy as np
import pytest

from simloupe.export.job import Job
from simloupe.export.rows import RowMaker
from simloupe.scenes.ensemble import tools
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import from_recipe
from simloupe.scenes.nbody.mechanics.elements import elements_of
from simloupe.scenes.viewing.navigation import Gesture
from simloupe.verify.verdict import judge
from support import computed, frame_bytes, small, small_arguments, whole_verdict

JUPITER, THREE = "ensemble_jupiter", "ensemble_three_body"
BURRAU = "m x y\n3 1 3\n4 -2 -1\n5 1 -1"
PLANETS = "m x y z vx vy vz\n1 0 0 0 0 0 0\n1e-3 1 0 0 0 0.9 0.3\n1e-4 0 -3 0 0.55 0 0"


def along(name, vary, low, high, width, **settings):
    """A map of one row."""
    ranges = {"x.vary": vary, "x.low": low, "x.high": high, "y.vary": "", "width": width}
    return open_scene(name, ranges | settings)


def test_megno_is_two_for_a_kepler_orbit_and_more_among_overlapping_resonances():
    table = "name,m,a,e,M_deg\nSun,1,0,0,0\nAsteroid,0,4.3,0.02,0\nJupiter,0,5.2,0.05,90"
    scene = along(JUPITER, "Jupiter.m", -1e-3 / 2, 3e-3 / 2, 2, table=table, substeps=8000)
    alone, disturbed = computed(scene, 1).read("megno")[0]
    assert alone == pytest.approx(2, abs=0.06) and disturbed > 5


def test_burraus_lightest_body_leaves_near_time_sixty():
    scene = along(THREE, "0.x", 1, 1, 1, table=BURRAU, escape=math.hypot(6.934, 20.262) * 12 / 9, dt=0.1, substeps=80)
    runner = computed(scene, 9)
    assert runner.read("escaper")[0, 0] == 0 and runner.read("escape_time")[0, 0] == pytest.approx(70, abs=0.3)


def test_a_collision_stops_only_its_own_system():
    table = "m x y vx vy\n1 -0.5 0 0 0\n1 0.5 0 0 0\n0 0 4 0.5 0"
    runner = computed(along(THREE, "1.vy", -0.5, 1.5, 2, table=table), 0)
    assert runner.read("escaper").tolist() == [[-2, -1]]
    assert runner.read("escape_time")[0, 0] == pytest.approx(math.pi / 4, abs=1e-6)


def test_regular_and_chaotic_orbits_in_henon_and_heiless_potential():
    settings = {"table": "m x y vx vy\n1 0 0 0 0", "potential": "(x*x + y*y)/2 + x*x*y - y^3/3", "units": "", "G": 1}
    table = {"table": f"m x y vx vy\n1 0 -0.2 {math.sqrt(1 / 4 - 0.04 - 0.016 / 3)} 0", "integrator": "radau15"}
    scene = along(JUPITER, "0.vx", 0.1 - 0.176, 0.452 + 0.176, 2, **settings | table, substeps=8000, escape=3)
    runner = computed(scene, 0)
    gentle, wild = runner.read("megno")[0]
    assert gentle < 2.3 < 6 < wild and whole_verdict(scene, runner).accurate


@pytest.mark.parametrize("table", [PLANETS, "m a e inc omega M\n1 0 0 0 0 0\n1e-3 1 0 0.3 1 2\n1e-4 3 0.1 0 0 1"])
def test_only_the_named_values_change(table):
    axes = {"x.vary": "1.e", "x.low": 0.1, "x.high": 0.5, "y.vary": "1.inc_deg", "y.low": 0, "y.high": 80}
    scene = open_scene(JUPITER, axes | {"table": table, "units": "", "G": 2, "width": 2, "height": 4}).parameters
    rows, given = scene.systems(np.arange(8)), scene.family.bodies
    found = elements_of(rows[1:4, 1] - rows[1:4, 0], rows[4:, 1] - rows[4:, 0], 2.002)
    first = elements_of(np.diff(given.position[:, :2]), np.diff(given.velocity[:, :2]), 2.002)
    assert found["e"] == pytest.approx([0.2, 0.4] * 4) and found["a"] == pytest.approx(first["a"][0])
    assert np.degrees(found["inc"]) == pytest.approx(np.repeat([70, 50, 30, 10], 2))
    assert found["omega"] == pytest.approx(1 if "omega" in table else first["omega"][0])
    assert np.einsum("abc,bc->ac", rows[1:], rows[0]) == pytest.approx(0, abs=1e-15)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"x.vary": "Asteriod.a"}, "there is no body 'Asteriod'"),
        ({"x.vary": "a"}, 'Name a body and a value, as in "Jupiter.vx"'),
        ({"x.vary": "Sun.e"}, "the central body"),
        ({"y.vary": "Asteroid.q"}, "x and y both vary"),
        ({"y.high": 1.5}, "There is no system with Asteroid.a = "),
        ({"y.vary": "Asteroid.M", "y.high": 360}, 'vary "Asteroid.M_deg"'),
        ({"y.vary": "Jupiter.m", "y.high": 2}, "heaviest body first"),
        ({"table": "m x y\n" + "1 2 3\n" * 17}, "from 2 to 16 bodies"),
        ({"table": "m x y\n1 2 3\n1 2 oops"}, "table cannot be used. Line 3"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        open_scene(JUPITER, settings)


def test_a_long_step_is_inaccurate_and_the_remedy_works():
    scene = along(JUPITER, "Asteroid.a", 2.8, 3.3, 5, dt=2.5)
    verdict = whole_verdict(scene, computed(scene, 0))
    assert verdict.as_written and not verdict.accurate
    advice = dict(word.rstrip(".").split("=") for word in verdict.remedy.partition("Where")[0].split() if "=" in word)
    mended = scene.with_settings(advice)
    assert whole_verdict(mended, computed(mended, 0)).accurate


def test_a_played_system_is_the_maps_own():
    scene = small(THREE)
    runner = computed(scene, 3)
    recipe = tools.system_recipe(scene.parameters, 40, scene.parameters.time_at(3))
    played = from_recipe("picked", recipe)
    there = runner.evidence(np.array([40])).context["after"]["motion"][0]
    assert np.array(computed(played, played.parameters.frames - 1).simulation.motion()) == pytest.approx(
        there, abs=1e-8
    )


def test_mapping_a_view_keeps_what_is_under_the_cursor():
    scene = small(JUPITER)
    zoomed = scene.with_parameters(scene.parameters.navigated(Gesture(zoom=4, x=0.3, y=-0.2), 0)[0])
    fit = zoomed.runner("exact", ["megno"]).simulation.fitted(2.0)
    closer, before = zoomed.with_settings(tools.remapped(zoomed.parameters, fit).settings).parameters, scene.parameters
    shares = 0.5 + 0.3 * 7 / 11, 0.7
    assert [closer.x.at(shares[0]), closer.y.at(shares[1])] == pytest.approx([before.x.at(shares[0]), before.y.at(0.7)])
    assert closer.x.high - closer.x.low == pytest.approx((before.x.high - before.x.low) / 4) and closer.view.zoom == 1


def test_a_resumed_map_and_a_clusters_map_have_the_same_bytes(cli, tmp_path):
    import distributed

    dump = ["dump", *small_arguments(THREE), "--frames"]
    assert cli(*dump, 2, "--dir", tmp_path / "alone").status == 0
    assert cli(*dump, 4, "--dir", tmp_path / "alone", "--resume", "--png", tmp_path / "alone.png").status == 0
    quiet = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **quiet) as local:
        spread = "--dir", tmp_path / "spread", "--png", tmp_path / "spread.png", "--cluster", local.scheduler_address
        ran = cli(*dump, 4, *spread)
    assert ran.status == 0 and "Computed as written: yes" in ran.err
    assert frame_bytes(tmp_path / "spread") == frame_bytes(tmp_path / "alone")
    assert (tmp_path / "spread.png").read_bytes() == (tmp_path / "alone.png").read_bytes()


def test_rows_in_three_parts_make_the_same_checked_map(tmp_path):
    job = Job(small(JUPITER), tmp_path, "megno")
    maker = RowMaker(job)
    joined = maker.join(2, [maker.share(2, part, 3, None) for part in range(3)])
    assert joined.values.tobytes() == computed(job.scene, 2).read("megno").tobytes()
    assert judge(job.scene.oracle(), joined.evidence).accurate


def test_rebound_agrees_or_is_reported_missing(cli):
    ran = cli("bench", JUPITER, "--size", "6x3", "--set", "frames=40", "--peers")
    ours, theirs = map(json.loads, ran.out.splitlines()[1:])
    assert (ran.status, ours["status"], theirs["system"]) == (0, "ok", "rebound")
    assert theirs["status"] == "ok" or theirs["note"] == "rebound is not installed"
