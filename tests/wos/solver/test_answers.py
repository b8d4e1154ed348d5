"""Probes against known solutions, and what `probe` prints."""

import json

import numpy as np
import pytest
from wos.known import CASES, SPOT, SQUARE, probe, problem

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.wos.spots import spots_of


@pytest.mark.parametrize("name", CASES)
def test_a_probe_finds_the_known_answer(name):
    case = CASES[name]
    deviations, result = case.deviations(10_000 if "Neumann" in name or "Robin" in name else 25_000)
    assert abs(deviations) < 4
    assert result["stderr"] < 0.015 * max(abs(case.truth), 2)
    assert result["capped"] == result["escaped"] == 0


def test_about_95_in_100_intervals_hold_the_truth():
    held = [abs(CASES["square"].deviations(1000, seed)[0]) < 1.96 for seed in range(300)]
    assert np.mean(held) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize(("size", "offset"), [(1e-7, 0), (1e7, -3e7), (0.7, 0.1), (3, 5e8)])
def test_scale_and_offset_change_nothing(size, offset):
    polygon = (np.array(SQUARE) * size + offset).tolist()
    result = probe(problem(polygons=[polygon], source=size**-2), (offset + size / 2,) * 2, 20_000)
    assert result["mean"] == pytest.approx(CASES["square"].truth, abs=4 * result["stderr"])
    assert result["stderr"] == pytest.approx(1.8e-4, rel=0.1)


def test_formulas_keep_their_detail_far_from_the_origin():
    polygon = (np.array(SQUARE) * 0.7 + [5e8, -7e8]).tolist()
    right = polygon[1][0]
    scene = problem(polygons=[polygon], dirichlet=f"(x - 5e8)*2 - (7e8 + y) + 4*(x >= {right!r})")
    result = probe(scene, (5e8 + 0.35, -7e8 + 0.35), 20_000)
    assert result["mean"] == pytest.approx(0.35 + 4 / 4, abs=4 * result["stderr"])


def test_a_point_on_a_dirichlet_boundary_gives_its_value_and_one_on_a_wall_walks():
    motz = open_scene("wos_motz")
    for point, value in [((1, 0.3), 500), ((1, 1), 500), ((-0.5, 0), 0), ((0, 0), 0)]:
        result = probe(motz, point, 100)
        assert (result["mean"], result["stderr"]) == (value, 0)
    assert probe(problem(dirichlet="x + y"), (0.6, 0.8), 10)["mean"] == pytest.approx(1.4)  # off the circle's chords
    case = CASES["Laplace, mixed"]
    for x, y in [(1.5, 0), (2, 1), (1, 1), (0.7, 0.5)]:
        result = probe(case.scene, (x, y), 4000)
        assert result["mean"] == pytest.approx(x * x - y * y + y, abs=4 * result["stderr"])
        assert result["escaped"] == 0


def test_a_probe_stops_once_its_error_is_small_enough_and_has_the_same_walks():
    scene = CASES["square"].scene
    early = probe(scene, (0.5, 0.5), 10**9, error=9e-5)
    assert 8e-5 < early["stderr"] < 9e-5
    assert early == probe(scene, (0.5, 0.5), early["walks"])


STRIP = [[-5, -0.5], [5, -0.5], [5, 0.5], [-5, 0.5]]
# The patches' values are their widths times the square's Poisson kernel, or its Green's function, as Fourier series.
_ODD = np.arange(1, 40, 2) * np.pi
HARD_TO_FIND = {
    "a small source": (SPOT | {"small_sources": "by_chance"}, (0.3, 0.3), 20.4742),
    "a rare exit": ({"polygons": [STRIP], "dirichlet": "abs(x) > 4.9999"}, (0, 0), 3.8375879792512e-7),
    "a hot patch": (
        {"polygons": [SQUARE], "dirichlet": "x + 1e5*(y == 0 and abs(x - 0.5) < 1e-6)"},
        (0.5, 0.5),
        0.5 + 0.2 * (1 / np.cosh(_ODD / 2)).sum(),
    ),
    "a small flux": (
        {"polygons": [SQUARE], "dirichlet": "x", "neumann_where": "y == 0", "neumann": "1e5*(abs(x - 0.5) < 1e-6)"},
        (0.5, 0.5),
        0.5 + 0.2 * (2 * np.sinh(_ODD / 2) / (_ODD * np.cosh(_ODD))).sum(),
    ),
}


@pytest.mark.parametrize("name", HARD_TO_FIND)
def test_a_probe_does_not_stop_on_what_it_has_not_seen(name):
    settings, point, truth = HARD_TO_FIND[name]
    result = probe(problem(**settings), point, 20_000, error=truth / 100)
    assert result["walks"] == 20_000 and result["stderr"] > truth / 100 and "cannot be trusted" in result["warning"]
    assert abs(result["mean"] - truth) < result["bound"] < 200


def test_the_warning_goes_once_walks_have_found_the_source():
    wider = problem(**SPOT | {"source": "1e4*(hypot(x - 0.8, y - 0.8) < 0.02)", "small_sources": "by_chance"})
    assert "warning" in probe(wider, (0.3, 0.3), 4096)
    result = probe(wider, (0.3, 0.3), 10**7, error=0.01)
    assert "warning" not in result and result["mean"] == pytest.approx(20.4742, abs=0.04)


def test_a_small_source_is_sampled_directly_and_needs_no_warning():
    result = probe(CASES["small source"].scene, (0.3, 0.3), 10**6, error=0.01)
    assert result["walks"] < 10**5 and "warning" not in result and result["mean"] == pytest.approx(20.4742, abs=0.04)


def test_spots_hold_each_strong_part_and_no_wide_source():
    def boxes(source):
        scene = problem(polygons=[SQUARE], source=source).parameters
        return [(*scene.boundary.outline.placed(low), *(sides / 2)) for low, sides in spots_of(scene)]

    (x, y, width, height), weaker = boxes(f"1 + {SPOT['source']} + 1e3*(abs(x - 0.2) + abs(y - 0.3) < 0.01)")
    assert 0.797 < x <= 0.798 and 0.797 < y <= 0.798 and 0.802 <= x + width < 0.803 and 0.802 <= y + height < 0.803
    assert weaker == pytest.approx((0.19, 0.29, 0.02, 0.02), abs=2e-3)
    assert boxes("1 + x") == boxes("x > 0.5") == boxes("sin(40*x)") == []


def test_a_point_far_out_in_the_open_plane_is_one_step_from_the_outline():
    result = probe(CASES["two wires"].scene, (-3e30, 1), 4000)
    assert abs(result["mean"]) < 4 * result["stderr"] and result["steps"] < 30


def test_only_a_constant_answer_has_no_error():
    result = probe(problem(polygons=[SQUARE], dirichlet=20), (0.5, 0.5), 10**9, error=1e-9)
    assert (result["mean"], result["stderr"], result["walks"], "warning" in result) == (20, 0, 4096, False)
    faded = probe(problem(polygons=[SQUARE], dirichlet=20, absorption=1e4), (0.5, 0.5), 1000)
    assert faded["mean"] == 0 < faded["stderr"] < faded["bound"]


def test_the_command_prints_a_line_for_each_point(cli, tmp_path):
    (path := tmp_path / "square.obj").write_text("v -1 0 0\nv 0 0 0\nv 0 1 0\nv -1 1 0\nl 1 2 3 4 1\n")
    ran = cli("probe", path, "--set", "source=1", "--at", "-0.5,0.5", "--at", "0, 0.25", "--walks", "1e4")
    middle, edge = map(json.loads, ran.out.splitlines())
    assert (ran.status, ran.err, middle["x"], middle["y"], middle["walks"]) == (0, "", -0.5, 0.5, 10_000)
    assert middle["mean"] == pytest.approx(0.07367, abs=4 * middle["stderr"])
    assert (edge["mean"], edge["stderr"]) == (0, 0)


def test_the_built_in_disk_can_be_probed(cli):
    result = json.loads(cli("probe", "wos_disk", "--at", "-0.5,0.5", "--walks", 20_000).out)
    assert result["mean"] == pytest.approx(0.25, abs=4 * result["stderr"])


def test_capped_walks_are_counted_and_told(cli):
    ran = cli("probe", "wos_motz", "--at", "0,0.5", "--walks", 2000, "--set", "cap=12")
    capped = json.loads(ran.out)["capped"]
    assert 200 < capped < 1900 and f"{capped:,} of 2,000 walks ran out of steps" in ran.err
    assert json.loads(ran.out)["warning"] in ran.err and "too many walks were capped" in ran.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wos_motz", "--at", "0,0.5", "--at", "2,0.5"], "(2, 0.5) is outside the domain"),
        (["wos_motz", "--at", "1e300,0"], "outside the domain"),
        (["wos_heat_sink", "--at", "30,10"], "in none of its holes"),
        (["wos_motz", "--at", "0;0.5"], "X,Y"),
        (["wos_motz", "--at", "nan,0.5"], "X,Y"),
        (["wos_motz", "--at", "0,0.5", "--walks", "0"], "whole number"),
        (["wos_motz", "--at", "0,0.5", "--set", "neumann_where=true"], "no unique solution"),
        (["wos_motz", "--at", "0,0.5", "--set", "source=sin(z)"], "column 5"),
        (["wos_motz", "--at", "0,0.5,0"], "Give X,Y."),
        (["wos_motz"], "no point"),
        (["wos_motz", "--at", "0,0.5", "--set", "robin=x"], "robin is negative"),
        (["wos_motz", "--at", "0,0.5", "--set", "robin=4+atan2(y,x)"], "cannot use atan2"),
        (["wos_motz", "--at", "0,0.5", "--set", "robin=1e9"], "make it Dirichlet"),
        (["wos_motz", "--at", "0,0.5", "--set", "loops=1: dirichlet = 1, robin = 2"], "column 19"),
        (["wos_motz", "--at", "0,0.5", "--set", "exterior=true"], "outside the outline or in one"),
        (["wos_motz", "--at", "0,5", "--set", "exterior=true", "--set", "source=1"], "Confine it"),
        (["wos_motz", "--at", "0,5", "--set", "exterior=true", "--set", "neumann_where=1"], "outside the loops"),
        (["wos_motz", "--at", "0,0.5", "--at", "0.5,1", "--gradient"], "(0.5, 1) is too near the boundary"),
        (["wos_motz", "--at", "0,0.5", "--flux", "2"], "no loop 2"),
        (["wos_motz", "--flux", "x == 7"], "picks no part"),
        (["wos_motz", "--flux", "left"], "no formula"),
        (["wos_motz", "--at", "0,0.5", "--line", "9"], "two different points"),
        (["wos_motz", "--at", "3,3", "--at", "4,4", "--line", "9"], "No point of the line"),
        (["wos_motz", "--at", "0,0.5", "--csv", "out.txt"], "End it in .csv"),
        (["wos_motz", "--at", "0,0.5", "--set", "regions=0: [0, 0, 1]"], "conductivity above 0"),
        (["wos_motz", "--at", "0,0.5", "--set", "regions=2: [9, 9, 1]"], "covers none"),
        (["wos_heat_sink", "--at", "0,5", "--set", "regions=2: [0, 9, 1]"], "with absorption"),
        (["raymarch_carousel", "--at", "0,0"], "no walks"),
    ],
)
def test_bad_input_is_refused_before_any_result(cli, arguments, message):
    ran = cli("probe", *arguments)
    assert (ran.status, ran.out) == (2, "") and message in ran.err


def test_a_condition_with_no_value_is_an_error_and_not_a_nan():
    scene = problem(polygons=[SQUARE], dirichlet="sqrt(x - 0.5)", width=8, height=8)
    with pytest.raises(InputError, match="no finite value"):
        probe(scene, (0.5, 0.5), 100)
    with pytest.raises(InputError, match="no finite value"):
        scene.runner("exact", ["value"]).seek(0)
