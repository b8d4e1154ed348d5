"""Many steps in one launch, and test particles. Neither may change a byte."""

import numpy as np
import pytest

from simloupe.kernels.nbody import direct
from simloupe.kernels.nbody.integrators import small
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


@pytest.mark.parametrize("scale", [1, 1e7], ids=["tame", "wild"])
def test_exact_forces_are_numpys_at_any_scale(tmp_path, scale):
    """A card has a shorter route for a tile whose numbers are far from float32's limits."""
    rows = np.random.default_rng(2).normal(size=(320, 7)).astype(np.float32)
    rows[:, 0] = np.abs(rows[:, 0])
    rows[100:105] *= np.float32([scale**-2, *[scale] * 6])
    np.save(path := tmp_path / "bodies.npy", rows)
    scene = open_scene(path, {"precision": "f32", "softening": 0.125, "solver": "direct"})
    x, y, z = apart = rows.T[1:4, :, None] - rows.T[1:4, None]
    square = x * x + y * y + z * z + np.float32(0.125**2)
    terms = (rows[:, :1] / (square * np.sqrt(square)) * apart).reshape(3, direct.CHUNKS, -1, len(rows))
    expected = terms.cumsum(axis=2)[:, :, -1].cumsum(axis=1)[:, -1]
    assert np.array_equal(computed(scene, 0).read("acceleration"), expected)


@pytest.mark.parametrize("softening", [0, 0.05])
def test_pairs_that_are_worked_out_once_give_the_forces_and_the_energy(softening):
    scene = open_scene("plummer", {"bodies": 1100, "softening": softening})
    fast, exact = (computed(scene, 0, tier) for tier in ("fast", "exact"))
    assert whole_verdict(scene, fast).as_written
    assert fast.diagnostics()["energy"] == pytest.approx(exact.diagnostics()["energy"], rel=1e-5)


def test_massless_bodies_are_left_out_of_the_sums_and_no_byte_changes(tmp_path, monkeypatch):
    settings = {"integrator": "leapfrog", "precision": "f32", "softening": 0.1, "dt": 1e-3, "substeps": 2}
    scene = open_scene(belt(tmp_path, 1100), settings)
    runner = computed(scene, 1)
    assert runner.simulation._forces.direct.terms == 5 and whole_verdict(scene, runner).as_written
    whole = direct.ForcePass.__init__
    monkeypatch.setattr(direct.ForcePass, "__init__", lambda *given: whole(*given[:3]))
    assert computed(scene, 1).snapshot()["state"].tobytes() == runner.snapshot()["state"].tobytes()
