"""Gradients, fluxes and lines, against closed forms."""

import csv
import inspect
import json

import numpy as np
import pytest
from wos.known import CASES, FLUXES, SINK, SLOPES, SQUARE, WIRES, problem, simulation

import simloupe
from simloupe.scenes.wos.solver import fluxes, gradients
from simloupe.scenes.wos.solver.cutoffs import cutoff_round
from simloupe.scenes.wos.solver.parts import Part


@pytest.mark.parametrize("name", FLUXES | SLOPES)
def test_an_integral_finds_the_known_answer(name):
    case = (FLUXES | SLOPES)[name]
    deviations, result = case.deviations(40_000)
    assert abs(deviations) < 4 and result["stderr"] < 0.04 * max(abs(case.truth), 1) and "warning" not in result


@pytest.mark.parametrize(
    ("old", "new"),
    [("(axes / (2", "(3 / (2"), ("(found[0] - found[1])", "(found[1] - found[0])"), (" * math.fsum(growth)", "")],
    ids=["the weight of three dimensions", "the source's part reversed", "absorption left out"],
)
def test_a_planted_fault_in_the_gradient_misses_a_known_answer(monkeypatch, old, new):
    source, names = inspect.getsource(gradients.gradient), dict(vars(gradients))
    assert source.count(old) == 1
    exec(source.replace(old, new), names)
    monkeypatch.setattr(gradients.gradient, "__code__", names["gradient"].__code__)
    assert any(abs(case.deviations(40_000)[0]) > 4 for case in SLOPES.values())


def test_a_cutoffs_derivatives_are_those_of_its_values():
    boundary = WIRES.parameters.boundary
    cutoff, points = (
        cutoff_round(Part(boundary, 0), None),
        np.random.default_rng(0).uniform(-1, 1, (500, 2)),
    )
    (value, slope, laplacian), step = cutoff(points), 1e-6
    ahead, behind = (np.array([cutoff(points + sign * step * way)[0] for way in np.eye(2)]) for sign in (1, -1))
    assert slope == pytest.approx((ahead - behind).T / (2 * step), abs=1e-6) and np.abs(slope).max() > 1
    assert laplacian == pytest.approx((ahead + behind - 2 * value).sum(axis=0) / step**2, abs=0.01)
    assert cutoff(boundary.starts)[0].tolist() == (boundary.loops == 0).tolist()


def test_a_part_that_meets_other_dirichlet_boundary_is_split_evenly_and_says_so():
    (side,) = simulation(CASES["square"].scene).fluxes(["y == 1"], 100_000, 0)
    assert side["flux"] == pytest.approx(-0.25, abs=4 * side["stderr"]) and side["stderr"] < 0.02
    assert "meets other Dirichlet" in side["warning"]


def test_a_formula_picks_part_of_a_segment():
    (chip,) = simulation(SINK).fluxes(["y == 0 and x > 3.3"], 20_000, 0)
    assert chip["flux"] == pytest.approx(1.5 * 10.7, abs=4 * chip["stderr"]) and chip["stderr"] < 0.1


def test_the_table_of_fluxes_balances_and_a_wrong_one_fails_the_command(cli, tmp_path, monkeypatch):
    arguments = ["probe", "wos_heat_sink", "--flux", "all", "--walks", 4000]
    ran = cli(*arguments, "--csv", tmp_path / "fluxes.csv")
    *loops, total = map(json.loads, ran.out.splitlines())
    assert (ran.status, [one["loop"] for one in loops], total["balanced"]) == (0, [1, 2, 3], True)
    assert loops[2]["flux"] == pytest.approx(1.5 * 28, rel=0.01)
    assert total["expected"] == pytest.approx(82.8 + 40.75 + 42, abs=4 * total["expected_stderr"])
    assert [float(row["flux"]) for row in csv.DictReader((tmp_path / "fluxes.csv").open())][-1] == total["flux"]
    monkeypatch.setattr(
        fluxes, "uniform_cutoff", lambda boundary, value, real=fluxes.uniform_cutoff: real(boundary, 3 * value)
    )
    ran = cli(*arguments)
    assert ran.status == 1 and "Do not trust them" in ran.err


def test_a_line_skips_holes_and_has_no_gradient_on_the_boundary(cli, tmp_path):
    line = ["--at", "-3,0", "--at", "3,0", "--at", "3,2", "--line", 9, "--gradient", "--csv", tmp_path / "line.csv"]
    (scene := tmp_path / "wires.toml").write_text(
        'kind = "wos"\ncircles = [[-2, 0, 1], [2, 0, 1]]\nloops = "1: -0.5; 2: 0.5"\nexterior = true'
    )
    assert cli("probe", scene, *line, "--walks", 20_000).status == 0
    table = np.genfromtxt(tmp_path / "line.csv", delimiter=",", names=True)
    assert table["distance"].tolist() == [0, 2, 3, 4, 6, 7, 8]
    assert np.isfinite(table["gradient_x"]).tolist() == [0, 0, 1, 0, 0, 1, 1]
    z = table["x"] + 1j * table["y"]
    truth = np.log(abs((z + 3**0.5) / (z - 3**0.5))) / (2 * np.arccosh(2))
    assert (np.abs(table["mean"] - truth) <= 4 * table["stderr"] + 1e-12).all()
    assert table["gradient_x"][2] == pytest.approx(1 / (3**0.5 * np.arccosh(2)), abs=4 * table["gradient_stderr_x"][2])


def test_an_integral_stops_at_its_error_and_is_the_same_every_time():
    scene = problem(polygons=[SQUARE], source=1)
    first, again = (next(simulation(scene).fluxes(["1"], 10**9, 0.02)) for _ in range(2))
    assert first == again and 0.01 < first["stderr"] < 0.02


def test_the_api_gives_gradients_and_fluxes():
    point, flux = simloupe.probe([SQUARE], [(0.5, 0.5)], {"source": 1}, gradient=True, flux=1, walks=20_000)
    assert np.abs(point["gradient"]).max() < 4 * max(point["gradient_stderr"]) < 0.01
    assert flux["flux"] == pytest.approx(-1, abs=4 * flux["stderr"])
