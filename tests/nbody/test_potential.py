"""An outside potential, against motions that are known in closed form."""

import math

import numpy as np
import pytest

from simloupe.kernels.nbody.integrators import small
from simloupe.scenes.errors import InputError, RunError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.nbody.mechanics.potential import Potential
from simloupe.scenes.nbody.oracle.outside import outside_pulls
from support import computed, whole_verdict

DRIVEN = "(x^2 + 4*y^2 + 9*z^2)/2 - x*cos(2*t)"
HALO = "r = hypot(x, y, z); -G*log(1 + r)/r - 2/(x^2 + y^2 + (1 + sqrt(z^2 + 0.1))^2)^0.5"


def star(folder, row="1,0,0.5,0,0,0,3", **settings):
    (folder / "star.csv").write_text(f"m,x,y,z,vx,vy,vz\n{row}\n")
    return open_scene(folder / "star.csv", {"integrator": "yoshida4"} | settings)


@pytest.mark.parametrize(
    "text",
    [
        HALO,
        "atan2(y, x)*tanh(z*t) + abs(x - y)*exp(-z) + asin(x/9)",
        "min(x, y*z) + max(x*x, y) + floor(x)*y + (x > y ? sin(x*y) : cos(z)/(2 + x*x))",
        "hypot(x, y)^z + (x*x + y*y)^1.5 + x^-2 + 2^y + y % 0.7",
    ],
)
def test_every_operation_is_differentiated(text):
    potential, (place, velocity) = Potential(text, 3.0), np.random.default_rng(1).normal(size=(2, 3, 50))
    pull = np.array([part(*place, 0.7, 3.0) for part in potential.pull])
    assert pull == pytest.approx(outside_pulls(potential, place, 0.7), rel=1e-10, abs=1e-12)
    ahead, behind = (outside_pulls(potential, place + velocity * step, 0.7 + step) for step in (1e-7, -1e-7))
    jerk = np.array([part(*place, 0.7, 3.0, *velocity) for part in potential.jerk])
    assert jerk == pytest.approx((ahead - behind) / 2e-7, rel=1e-5, abs=1e-5)


def test_a_driven_oscillator(tmp_path, monkeypatch):
    scene = star(tmp_path, potential=DRIVEN, dt=0.002, substeps=100)
    runner, t = computed(scene, 5), 1.0
    true = [(math.cos(t) - math.cos(2 * t)) / 3, 0.5 * math.cos(2 * t), math.sin(3 * t)]
    assert runner.simulation.motion()[0][:, 0] == pytest.approx(true, abs=1e-9)
    assert whole_verdict(scene, runner).accurate and "energy_drift" not in runner.diagnostics()
    coarse = scene.with_settings({"dt": 0.2, "substeps": 1})
    verdict = whole_verdict(coarse, computed(coarse, 10))
    assert verdict.as_written and not verdict.accurate and "orbit of body 0" in verdict.reason
    mended = coarse.with_settings(
        dict(word.split("=") for word in verdict.remedy.split(". Or")[0].split() if "=" in word)
    )
    assert whole_verdict(mended, computed(mended, 10)).accurate
    monkeypatch.setattr(small, "suits", lambda _: False)
    assert np.array_equal(computed(scene, 5).simulation.motion(), runner.simulation.motion())


def test_it_counts_in_the_energy_and_sets_the_step(tmp_path):
    scene = star(tmp_path, "2,3,0,4,0,0.5,0", potential=HALO, G=2)
    depth = -2 * math.log(6) / 5 - 2 / math.hypot(3, 1 + math.sqrt(16.1))
    assert computed(scene, 0).diagnostics()["energy"] == pytest.approx(2 * (0.125 + depth), rel=1e-14)
    runner = computed(scene, 300)
    assert runner.simulation.time > 20 and runner.diagnostics()["energy_drift"] < 1e-7
    assert whole_verdict(scene, runner).accurate
    at_rest = star(tmp_path, "1,0,0,1,0,0,0", potential="hypot(x, y) + z", dt=0.5, substeps=1)
    assert whole_verdict(at_rest, runner := computed(at_rest, 2)).as_written
    assert runner.simulation.motion()[0][:, 0] == pytest.approx([0, 0, 0.5])


def test_a_cluster_in_float32():
    scene = open_scene("plummer", {"bodies": 300, "potential": HALO})
    assert whole_verdict(scene, computed(scene, 3)).accurate


def test_mistakes_are_placed(tmp_path):
    with pytest.raises(InputError, match="potential, line 1, column 4: There is no 'r'"):
        star(tmp_path, potential="-1/r")
    with pytest.raises(RunError, match="`potential` has no value there"):
        computed(star(tmp_path, "1,0,0,0,0,0,0", potential=HALO, G=2), 0)
