"""Integrators, built-in systems and pictures."""

import math

import numpy as np
import pytest

from simloupe.export.painter import Painter
from simloupe.scenes.errors import RunError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.nbody.initial import sampling
from simloupe.scenes.nbody.initial.known_orbits import FIGURE_EIGHT_PERIOD
from simloupe.scenes.viewing.marks import ColourBar, Label
from support import computed, small, whole_verdict


def eight_after(time, steps, integrator):
    scene = open_scene("nbody_figure_eight", {"dt": time / steps, "substeps": steps, "integrator": integrator})
    return computed(scene, 1).simulation.motion()[0]


def picture(runner, **settings):
    assert runner.adopt(runner.parameters.changed(**settings))
    return Painter((160, 90), 1).paint(runner.simulation, "position")[..., :3].astype(int)


def test_the_figure_eight_is_back_after_a_period():
    scene = open_scene("nbody_figure_eight")
    runner = computed(scene, 240)
    assert runner.simulation.time == pytest.approx(FIGURE_EIGHT_PERIOD)
    assert np.abs(runner.simulation.motion()[0] - scene.parameters.start().position).max() < 1e-6
    assert runner.diagnostics()["energy"] == pytest.approx(-1.28714199, abs=1e-8)


@pytest.mark.parametrize(("integrator", "order"), [("euler", 1), ("leapfrog", 2), ("yoshida4", 4)])
def test_orders(integrator, order):
    coarse, middle, fine = (eight_after(1, steps, integrator) for steps in (100, 200, 400))
    assert math.log2(np.linalg.norm(coarse - middle) / np.linalg.norm(middle - fine)) == pytest.approx(order, abs=0.05)


def test_the_planets_have_the_benchmarks_games_energies():
    runner = computed(open_scene("nbody_planets", {"integrator": "euler"}), 0)
    assert runner.diagnostics()["energy"] == pytest.approx(-0.169075164, abs=1e-9)
    runner.seek(50)
    assert runner.diagnostics()["energy"] == pytest.approx(-0.169087605, abs=1e-9)


def test_yoshidas_steps_pass_one_by_one_in_float32():
    scene = small("plummer", integrator="yoshida4", substeps=3)
    runner, verdicts = scene.runner("exact", ["position"]), []
    runner.seek(0)
    runner.simulation.after_step = lambda index: verdicts.append(
        scene.oracle().laws(runner.evidence(np.arange(9), index))
    )
    runner.seek(1)
    assert len(verdicts) == 2 and all(law.holds for laws in verdicts for law in laws)
    assert whole_verdict(scene, runner).passed


@pytest.mark.parametrize("setting", [{"integrator": "leapfrog"}, {"G": 1 + 1e-11}, {"softening": 1e-5}])
def test_float64_is_held_to_float64(setting):
    assert not whole_verdict(small("nbody_figure_eight"), computed(small("nbody_figure_eight", **setting), 1)).passed


@pytest.mark.parametrize("solver", ["direct", "tree"])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1 0 0 0 0 0 0\n1 5 0 0 1.6e37 0 0\n", r"step \d+ \(time .*body [01] is not finite"),
        (
            "1 9 9 9 0 0 0\n1e30 0 0 0 0 0 0\n1 1e-6 0 0 0 0 0\n",
            r"step 0 \(time 0, frame 0\): the acceleration of body 2",
        ),
    ],
)
def test_a_run_that_blows_up_says_when_and_why(tmp_path, rows, message, solver):
    (path := tmp_path / "wild.txt").write_text(rows)
    scene = open_scene(path, {"precision": "f32", "dt": 1, "substeps": 8, "solver": solver})
    with pytest.raises(RunError, match=message):
        computed(scene, 4)


def test_the_step_that_is_named_is_the_first_bad_one_and_earlier_frames_stand(tmp_path):
    (path := tmp_path / "runaway.txt").write_text("1 0 0 0 1.6e37 0 0\n")
    runner = computed(open_scene(path, {"precision": "f32", "dt": 1, "substeps": 8}), 2)
    with pytest.raises(RunError, match=r"step 22 \(time 22, frame 3\): the position of body 0 .* precision = f64"):
        runner.seek(3)
    runner.seek(1)
    assert runner.read("position")[0, 0] == pytest.approx(8 * 1.6e37)


def test_portable_logarithms_and_powers():
    values = np.geomspace(1e-10, 1e10, 1001)
    assert sampling.log(values) == pytest.approx(np.log(values), abs=1e-12)
    assert sampling.exp(np.log(values)) == pytest.approx(values, rel=1e-12)


@pytest.mark.parametrize("name", ["plummer", "nbody_spiral"])
def test_systems_start_in_equilibrium(name):
    scene = open_scene(name, {"bodies": 6000, "solver": "tree"})
    start, runner = scene.parameters.start(), computed(scene, 0)
    virial = (start.mass * start.position * runner.read("acceleration")).sum()
    assert (start.mass * start.velocity**2).sum() / -virial == pytest.approx(1, abs=0.05)
    if name == "plummer":
        assert runner.diagnostics()["energy"] == pytest.approx(-0.25, abs=0.01)
    runner.seek(40)
    stars = start.lights[:, 3] > 0
    before, after = (np.linalg.norm(one[:, stars], axis=0) for one in (start.position, runner.read("position")))
    assert np.percentile(after, [25, 50, 90]) == pytest.approx(np.percentile(before, [25, 50, 90]), rel=0.08)


def test_diagnostics_are_the_hosts_sums():
    scene = small("nbody_collision", dt=0.01)
    runner, mass = computed(scene, 3), scene.parameters.start().mass.astype(float)
    position, velocity = runner.simulation.motion()
    spin = np.linalg.norm(np.cross(position, velocity * mass, axis=0).sum(axis=1))
    found = runner.diagnostics()
    assert found["angular_momentum"] == pytest.approx(spin, rel=1e-12)
    assert found["momentum"] == pytest.approx(np.linalg.norm((velocity * mass).sum(axis=1)), abs=1e-13)
    assert all(0 < found[key] < 1e-3 for key in scene.parameters.plots[0].series)


def test_colours_differ_and_speed_has_a_scale():
    runner = computed(small("nbody_collision"), 1)
    galaxy, density, speed = (picture(runner, colour=one) for one in ("galaxy", "density", "speed"))
    assert min(np.abs(speed - galaxy).max(), np.abs(speed - density).max()) > 40
    left, right = galaxy[:, :70].sum(axis=(0, 1)), galaxy[:, 90:].sum(axis=(0, 1))
    assert left[0] / left[2] > right[0] / right[2]
    (bar,) = runner.simulation.marks("position", 1.0)
    assert isinstance(bar, ColourBar) and bar.high > np.median(np.linalg.norm(runner.read("velocity"), axis=0))


def test_trails_are_drawn_and_survive_a_restore():
    scene = open_scene("nbody_figure_eight")
    runner, restored = computed(scene, 60), scene.runner("exact", ["position"])
    restored.restore(50, computed(scene, 50).snapshot())
    restored.seek(60)
    trailed = picture(runner)
    assert np.array_equal(picture(restored), trailed)
    assert np.count_nonzero((trailed - picture(runner, trail=0)).max(axis=-1) > 40) > 100


def test_planets_are_labelled_where_they_are_picked():
    runner = computed(open_scene("nbody_planets"), 14)
    labels = [mark for mark in runner.simulation.marks("position", 1.5) if isinstance(mark, Label)]
    assert [label.text for label in labels] == ["Sun", "Jupiter", "Saturn", "Uranus", "Neptune"]
    projection = runner.simulation.projection("position", 1.5)
    assert [projection.cell_at(*label.place) for label in labels] == [0, 1, 2, 3, 4]
    assert projection.cell_at(0.01, 0.01) is None
    runner.adopt(runner.parameters.changed(camera={"position": (0, 9000, 9000)}))
    assert [label.text for label in runner.simulation.marks("position", 1.5)] == ["Sun"]  # the rest would cover it
