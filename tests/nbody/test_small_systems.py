"""Many steps in one launch, and test particles. Neither may change a byte."""

import numpy as np
import pytest

from simloupe.kernels.nbody import direct, small
from simloupe.scenes.files.opening import open_scene
from support import computed, whole_verdict


def belt(path, count):
    """A few massive bodies, scattered through a list of massless ones."""
    rows = np.random.default_rng(1).normal(size=(count, 7))
    rows[:, 0] = np.isin(np.arange(count), [0, 1, 2, count // 2, count - 1]) * np.abs(rows[:, 0])
    np.save(path := path / "belt.npy", rows)
    return path


@pytest.mark.parametrize(("integrator", "precision"), [("euler", "f32"), ("yoshida4", "f64")])
def test_one_launch_gives_the_bytes_of_many(tmp_path, monkeypatch, integrator, precision):
    settings = {"integrator": integrator, "precision": precision, "dt": 1e-3, "substeps": 5, "judged_by": "steps"}
    scene = open_scene(belt(tmp_path, 70), settings)
    fused = computed(scene, 2).snapshot()
    monkeypatch.setattr(small, "suits", lambda _: False)
    apart = computed(scene, 2).snapshot()
    assert fused["state"].tobytes() == apart["state"].tobytes()
    assert fused["step_errors"] == pytest.approx(apart["step_errors"], rel=1e-3) and fused["step_errors"].any()


def test_a_long_frame_can_be_dropped_and_taken_up_again():
    scene = open_scene("nbody_planets", {"substeps": 600_000})
    runner = computed(scene, 0)
    work = runner.compute(1)
    next(work), next(work)
    work.close()
    assert runner.index is None
    runner.seek(1)
    assert np.array_equal(runner.simulation.motion(), computed(scene, 1).simulation.motion())


def test_massless_bodies_are_left_out_of_the_sums_and_no_byte_changes(tmp_path, monkeypatch):
    settings = {"integrator": "leapfrog", "precision": "f32", "softening": 0.1, "dt": 1e-3, "substeps": 2}
    scene = open_scene(belt(tmp_path, 1100), settings)
    runner = computed(scene, 1)
    assert runner.simulation._forces.direct.terms == 5 and whole_verdict(scene, runner).as_written
    whole = direct.ForcePass.__init__
    monkeypatch.setattr(direct.ForcePass, "__init__", lambda *given: whole(*given[:3]))
    assert computed(scene, 1).snapshot()["state"].tobytes() == runner.snapshot()["state"].tobytes()
