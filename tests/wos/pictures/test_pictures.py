"""Running means: their oracle, their errors, the mean value cache, and the window's tools."""

import numpy as np
import pytest
from wos.known import CASES, SQUARE, cache_bias, probe, problem, worst_cache_bias

from simloupe.export.painter import Painter
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import from_recipe
from simloupe.scenes.viewing.marks import ColourBar, Label, Lines
from simloupe.scenes.viewing.tools import ToolUse
from simloupe.scenes.wos import problem as tools
from simloupe.scenes.wos.oracle.walks import ReferenceWalker
from simloupe.scenes.wos.pictures.annotations import Viewport, with_error_bar
from simloupe.scenes.wos.solver.probes import probe_at
from support import computed, whole_verdict


def sized(name, side=16, walks=2, **settings):
    return CASES[name].scene.with_settings({"width": side, "height": side, "walks_per_frame": walks} | settings)


def used(runner, tool, *points, answer=""):
    viewport = Viewport(runner.parameters, 1.5)
    places = tuple(
        tuple(viewport.places(viewport.problem.boundary.outline.framed(np.array(point)))) for point in points
    )
    work = runner.simulation.use(ToolUse(tool, places, answer), 0, 1.5)
    with pytest.raises(StopIteration) as finished:
        while True:
            next(work)
    return finished.value.value


@pytest.mark.parametrize(
    "name",
    [
        "square",
        "Motz, left",
        "screened, Dirichlet",
        "Poisson, mixed",
        "screened, mixed",
        "screened, Robin",
        "two wires",
        "screened wire",
        "two layers",
    ],
)
def test_the_host_takes_the_same_walks_bit_for_bit(name):
    scene = sized(name, 11, mean_value_cache=False)
    verdict = whole_verdict(scene, computed(scene, 1))
    assert (verdict.passed, verdict.worst_error, verdict.excluded) == (True, 0, 0)


def test_a_robin_coefficient_of_any_form_is_followed_in_the_fast_tier_too():
    robin = "2 + x**3 + y**4 + sin(3*x) * exp(y) / 3 + (2 + x)**0.3"
    scene = problem(polygons=[SQUARE], neumann_where=1, robin=robin, neumann="1 + x/3", width=16, height=16)
    verdict = whole_verdict(scene, computed(scene, 0, "fast"))
    assert verdict.passed and verdict.worst_error < 1e-6


def test_the_hierarchy_finds_what_trying_every_segment_finds():
    random = np.random.default_rng(1)
    angles = np.sort(random.uniform(0, 2 * np.pi, 3000))
    radii = 4 + 0.5 * np.sin(7 * angles) + random.uniform(0, 0.02, len(angles))
    star = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]).tolist()
    holes = [[x, y, 0.3] for x in (-2, -1, 0, 1, 2) for y in (-1, 0.1, 1)]
    settings = {"polygons": [star], "circles": holes, "neumann_where": "x*x + y*y < 9 or y > 3", "epsilon": 1e-3}
    scene = sized("Motz, left", 12, 1, **settings, dirichlet="0.5 * (x == 1)", cap=150, mean_value_cache=False)
    assert whole_verdict(scene, computed(scene, 0)).as_written


def test_a_probe_is_the_mean_of_the_hosts_walks_and_draws_its_first_ones():
    scene, point, _ = CASES["Motz, left"]
    start, names, walker = probe_at(scene.parameters, point), np.arange(50), ReferenceWalker(scene.parameters)
    walks = walker.walk(np.repeat(start.start[:, None], 50, axis=1), 0 * names, names, start.stream)
    assert probe(scene, point, 50)["mean"] == walks.value.astype(float).mean()
    assert [len(path) - 1 for path in walker.paths(start.start, start.stream, 3)] == walks.steps[:3].tolist()


@pytest.mark.parametrize("setting", [{"absorption": 3.001}, {"seed": 1}, {"epsilon": 2e-5}, {"source": 0}])
def test_walks_of_a_slightly_other_problem_fail(setting):
    scene = sized("screened, Dirichlet", 8)
    assert not whole_verdict(scene.with_settings(setting), computed(scene, 0)).passed


def test_the_fast_tier_passes_with_little_allowed():
    scene = problem(polygons=[SQUARE], dirichlet="exp(x)*sin(3*y) + (x > 0.5)", width=12, height=12)
    runner = computed(scene, 1, "fast")
    assert whole_verdict(scene, runner).passed
    assert whole_verdict(scene, runner, value=runner.read("value") + 1e-4).wrong == 144


@pytest.mark.parametrize("cache", [False, True])
def test_a_wrong_known_solution_makes_a_frame_inaccurate(cache):
    scene = sized("square", 12, 32, mean_value_cache=cache, source=2, polygons=[], circles=[[0, 0, 1]])
    runner = computed(scene, 3)
    for factor, holds in ((0.5, True), (0.56, False)):
        verdict = whole_verdict(scene.with_settings({"solution": f"{factor}*(1 - x*x - y*y)"}), runner)
        assert (verdict.as_written, len(verdict.accuracy.laws), verdict.accurate) == (True, 4, holds)


@pytest.mark.parametrize("name", ["Laplace, Dirichlet", "screened, Dirichlet"])
def test_the_cache_cuts_the_error_and_its_error_bars_stay_honest(name):
    plain, cached = (computed(sized(name, 64, 16, mean_value_cache=cache), 0).diagnostics() for cache in (False, True))
    assert cached["rms_error"] < plain["rms_error"] / 3
    assert plain["rms_error"] == pytest.approx(plain["rms_stderr"], rel=0.06)
    assert cached["rms_error"] == pytest.approx(cached["rms_stderr"], rel=0.2)


@pytest.mark.parametrize("level", range(1, 7))
def test_the_caches_bias_is_as_stated(level):
    assert abs(cache_bias(level, lambda x, y: 3 + ((x + 1j * y - 0.3) ** 7).real / 9**7)) < 1e-6
    assert abs(cache_bias(level, lambda x, y: (x**4 + y * y) / 1e3, lambda x, y: -(12 * x * x + 2) / 1e3)) < 1e-6
    assert abs(cache_bias(level, lambda x, y: np.exp(0.06 * x + 0.08 * y), decay=0.01)) < 1e-6
    assert worst_cache_bias(level) < 0.11


def test_a_run_stops_adding_walks_at_its_target_and_goes_on_for_a_lower_one():
    scene = sized("square", 8, 8, target_error=0.004)
    runner = computed(scene, 50)
    walks = runner.diagnostics()["walks_per_pixel"]
    before = computed(scene, walks // 8 - 2)
    assert runner.diagnostics()["rms_stderr"] < 0.004 <= before.diagnostics()["rms_stderr"]
    assert f"{walks} walks" in runner.simulation.conclusion() and not before.simulation.conclusion()
    assert whole_verdict(scene, runner).passed
    for target in (0.002, 0.005):
        changed = scene.with_settings({"target_error": target})
        assert runner.adopt(changed.parameters)
        runner.seek(50)
        assert runner.read("value").tobytes() == computed(changed, 50).read("value").tobytes()


def test_a_run_does_not_stop_on_a_source_that_no_walk_has_found_unless_its_recipe_is_old():
    spot = {"polygons": [SQUARE], "dirichlet": "x", "source": "1e7*(hypot(x - 0.8, y - 0.8) < 1e-4)"}
    spot["small_sources"] = "by_chance"
    for version, walks in ((2, 80), (1, 16)):
        recipe = {"kind": "wos", "model": "outline", "version": version, "width": 8, "height": 8, "target_error": 0.1}
        runner = computed(from_recipe("spot", recipe | spot), 19)
        assert runner.diagnostics()["walks_per_pixel"] == walks and runner.diagnostics()["rms_stderr"] < 0.1


def test_a_click_warns_of_a_source_that_it_may_have_missed():
    runner = computed(sized("square", 4, source="1e9*(hypot(x - 0.8, y - 0.8) < 1e-6)", small_sources="by_chance"), 0)
    assert "cannot be trusted" in used(runner, tools.PROBE, (0.3, 0.3)).message
    assert runner.simulation.marks("value", 1.5)[-2].text.endswith("at worst")


def test_a_restored_run_and_one_in_other_batches_equal_an_unbroken_one():
    scene = sized("Motz, left")
    restored = scene.runner("exact", ["value"])
    restored.restore(1, computed(scene, 1).snapshot())
    restored.seek(3)
    assert restored.diagnostics() == computed(scene, 3).diagnostics()
    assert restored.read("value").tobytes() == computed(sized("Motz, left", walks=8), 0).read("value").tobytes()


def test_a_picture_covers_the_bounding_box_with_the_greatest_y_on_top():
    settings = {"polygons": [[[10, 20], [14, 20], [10, 22]]], "source": 1, "width": 4, "height": 4}
    inside = [[0, 0, 0, 0], [1, 0, 0, 0], [1, 1, 1, 0], [0, 0, 0, 0]]
    assert np.isfinite(computed(problem(**settings), 0).read("value")).tolist() == inside
    assert np.isfinite(computed(problem(**settings, y_axis="down"), 0).read("stderr")).tolist() == inside[::-1]


@pytest.mark.parametrize("points", [0, 100])
def test_a_domain_that_holds_no_pixel_still_runs(points):
    settings = {"width": 1, "height": 1, "mean_value_cache": True, "cache_points": points}
    scene = problem(circles=[[0, 0, 1], [0, 0, 0.9999]], source=1, **settings)
    runner = computed(scene, 1)
    assert np.isnan(runner.read("value")).all() and whole_verdict(scene, runner).passed
    assert Painter((9, 9), 1).paint(runner.simulation, "value").shape == (9, 9, 4)


def test_a_dump_keeps_its_outline_and_verifies(cli, tmp_path):
    (path := tmp_path / "plate.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nl 1 2 3 1\n")
    arguments = ["--dir", tmp_path / "out", "--size", "9x9", "--set", "source=1", "--frames", 2]
    assert cli("dump", path, *arguments).status == 0
    path.unlink()
    assert cli("verify", tmp_path / "out").status == 0


def test_arrows_point_uphill_and_the_bar_spans_the_values():
    scene = sized("square", 64, look={"arrows": 6})
    runner = computed(scene, 0)
    runner.write("value", np.add.outer(np.arange(64, 0, -1), np.arange(64)) / 12.8)  # rises to the top right
    *_, arrows, bar = runner.simulation.marks("value", 1.0)
    shafts = arrows.points[1::7] - arrows.points[::7]
    assert len(shafts) >= 25 and (shafts[:, 0] > 0).all() and shafts[:, 1] == pytest.approx(-shafts[:, 0])
    assert bar == ColourBar("heat", 0, 10, "u")


def test_contours_are_drawn_at_round_values():
    def row(contours):
        runner = computed(sized("square", 64, look={"contours": contours, "low": 0, "high": 8}), 0)
        runner.write("value", np.tile((np.arange(64) + 0.5) / 8, (64, 1)))
        return Painter((400, 400), 1).paint(runner.simulation, "value")[200, :, :3].astype(int)

    inked = np.flatnonzero(np.abs(row(4) - row(0)).max(axis=1) > 12)
    assert sorted(set(np.round((inked + 0.5 - 16) / 46).tolist())) == [2, 4, 6]


def test_a_click_probes_and_draws_walks():
    runner = computed(sized("square"), 0)
    before = len(runner.simulation.marks("value", 1.5))
    assert used(runner, tools.PROBE, (0.5, 0.5)).message.startswith("u(0.5, 0.5) = 0.07")
    *lines, label, _bar = runner.simulation.marks("value", 1.5)[before - 1 :]
    assert isinstance(label, Label) and label.place == pytest.approx((0.5, 0.5))
    assert sum(isinstance(one, Lines) and np.allclose(one.points[0], 0.5) for one in lines) == 4
    with pytest.raises(InputError, match="outside"):
        used(runner, tools.PROBE, (1.02, 0.5))


def test_capped_walks_are_shown():
    runner = computed(sized("square", cap=3), 0)
    assert f"{runner.diagnostics()['capped_walks']} capped" in runner.simulation.marks("value", 1.0)[-2].text


def test_tools_draw_loops_and_give_them_conditions():
    def after(scene, *use, **answer):
        return scene.with_settings(used(scene.runner("exact", ["value"]), *use, **answer).settings)

    scene = after(problem(), tools.ADD_LOOP, (-0.2, -0.2), (0.2, -0.2), (0, 0.3))
    scene = after(scene, tools.CONDITION, (0.01, -0.18), answer="neumann = 2*x")
    scene = after(scene, tools.CONDITION, (0.9, 0), answer="5")
    assert scene.parameters.loops == "2: neumann = 2*x\n1: 5"
    assert scene.parameters.boundary.count - scene.parameters.boundary.dirichlet_count == 3
    assert after(scene, tools.CONDITION, (0, -0.2), answer="none").parameters.loops == "1: dirichlet = 5"
    with pytest.raises(InputError, match="There is no 'z'"):
        after(scene, tools.CONDITION, (0, -0.2), answer="z")
    redrawn = after(open_scene("wos_lens"), tools.REDRAW, (0, 0), (4, 0), (0, 3)).parameters
    assert (redrawn.polygons, redrawn.loops) == ((((0, 0), (4, 0), (0, 3)),), "")
    assert after(scene, tools.UNTIL, answer="1e-3").parameters.target_error == 0.001


@pytest.mark.parametrize(
    ("mean", "stderr", "text"),
    [(176.0454, 0.239, "176.05 ± 0.24"), (3e5, 199, "3.0000e+05 ± 2.0e+02"), (500, 0, "500"), (0, 0, "0")],
)
def test_an_answer_has_the_digits_that_its_error_allows(mean, stderr, text):
    assert with_error_bar(mean, stderr) == text


def test_a_run_does_not_outlive_a_change_to_its_file(tmp_path):
    (path := tmp_path / "plate.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nl 1 2 3 1\n")
    scene = open_scene(path)
    runner = scene.runner("exact", ["value"])
    assert runner.adopt(scene.parameters)
    path.write_text("v 0 0 0\nv 2.5 0 0\nv 1 1 0\nl 1 2 3 1\n")
    assert not runner.adopt(scene.parameters)
