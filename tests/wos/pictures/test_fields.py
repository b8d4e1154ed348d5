"""Whole fields: the lattice cache, and the file for ParaView."""

import base64
from xml.etree import ElementTree

import numpy as np
import pytest
from wos.known import CASES, SQUARE, problem

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.wos import lattice
from support import computed, whole_verdict

SHARED = {"mean_value_cache": True, "cache_points": 300, "width": 44, "height": 44}
MIXED = CASES["screened, mixed"].scene.with_settings(SHARED | {"walks_per_frame": 1})


def test_the_host_takes_the_same_walks_to_the_cache_and_batches_change_nothing():
    runner = computed(MIXED, 1)
    verdict = whole_verdict(MIXED, runner)
    assert (verdict.passed, verdict.worst_error) == (True, 0) and runner.diagnostics()["steps_per_walk"] < 12
    together = computed(MIXED.with_settings({"walks_per_frame": 2}), 0)
    assert together.read("value").tobytes() == runner.read("value").tobytes()
    restored = MIXED.runner("exact", ["value"])
    restored.restore(1, runner.snapshot())
    assert whole_verdict(MIXED, restored).passed


def test_the_lattice_cuts_the_error_at_walls_and_its_error_bars_stay_honest():
    shared = computed(MIXED, 11).diagnostics()
    own = computed(MIXED.with_settings({"mean_value_cache": False}), 0).diagnostics()
    assert shared["rms_error"] == pytest.approx(shared["rms_stderr"], rel=0.15)
    assert shared["rms_error"] < own["rms_error"] / 12**0.5 / 2


def test_a_disks_mean_over_the_lattice_is_off_centre_by_no_more_than_is_stated():
    random = np.random.default_rng(0)
    ways = np.mgrid[-7:8, -7:8].reshape(2, -1, 1) - random.random((2, 1, 4000))
    weights = np.maximum(1 - (ways**2).sum(axis=0) / random.uniform(lattice.NARROWEST, 4, 4000) ** 2, 0) ** 2
    assert 0.01 < np.hypot(*(weights * ways).sum(axis=1) / weights.sum(axis=0)).max() < 0.02


@pytest.mark.parametrize("y_axis", ["up", "down"])
def test_a_field_is_saved_for_paraview_at_its_own_coordinates(cli, tmp_path, y_axis):
    triangle = [[[10, 20], [14, 20], [10, 22]]]
    settings = {"polygons": triangle, "dirichlet": "x + 9*y", "width": 8, "height": 4, "y_axis": y_axis}
    arguments = [f"--set={key}={value}" for key, value in (settings | {"walks_per_frame": 256}).items()]
    (scene := tmp_path / "plate.toml").write_text(f'kind = "wos"\npolygons = {[SQUARE]}')
    ran = cli("dump", scene, *arguments, "--frames", 1, "--save-state", tmp_path / "plate.vti")
    image = ElementTree.parse(tmp_path / "plate.vti").find("ImageData")
    assert (ran.status, image.get("WholeExtent"), image.get("Origin")) == (0, "0 7 0 3 0 0", "10.25 20.25 0.0")
    data = {one.get("Name"): base64.b64decode(one.text)[8:] for one in image.iter("DataArray")}
    value, stderr = (np.frombuffer(data[name], "<f4").reshape(4, 8) for name in ("value", "stderr"))
    y, x = np.mgrid[20.25:22:0.5, 10.25:14:0.5]
    inside = np.frombuffer(data["vtkGhostType"], np.uint8).reshape(4, 8) == 0
    assert (inside == (x + 2 * y < 54)).all() and (np.abs(value - x - 9 * y) < 5 * stderr)[inside].all()


def test_regions_lie_over_each_other_and_a_sliver_makes_no_interface():
    regions = "2: [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]\n5: [[0.5000003, 0], [1, 0], [1, 1], [0.5000003, 1]]"
    scene = problem(polygons=[SQUARE], regions=f"{regions}  # nearly touching\n2: [0.2, 0.5, 0.1]; 7: [0.8, 0.5, 0.1]")
    interfaces, outline = scene.parameters.interfaces, scene.parameters.boundary.outline
    assert interfaces.sides.tolist() == [[5, 2], [7, 5]] and (interfaces.rules == 0).sum() == 1
    assert interfaces.conductivity_at(outline.framed(np.array([[0.2, 0.5], [0.6, 0.5], [0.8, 0.5]]))).tolist() == [
        2,
        5,
        7,
    ]


def test_a_poly_files_regions_become_conductivities(tmp_path):
    vertices = "6 2 0 0\n1 0 0\n2 3 1\n3 3 2\n4 0 1\n5 1 0.333333333333\n6 1.3 1.433333333333"
    (path := tmp_path / "a.poly").write_text(
        f"{vertices}\n5 0\n1 1 2\n2 2 3\n3 3 4\n4 4 1\n5 5 6\n0\n2\n1 .5 .5 7 -1\n2 2.5 1.5 8 -1"
    )
    assert open_scene(path).parameters.interfaces is None
    for regions, sides in (("file", [[8, 7]]), ("file; 20: [0.5, 0.5]", [[20, 8]]), ("3: [2, 1]", [[3, 1]])):
        interfaces = open_scene(path).with_settings({"regions": regions}).parameters.interfaces
        assert interfaces.sides.tolist() == sides
        assert np.hypot(*np.diff(interfaces.tips, axis=1)[:, 0].T).sum() == pytest.approx(np.hypot(0.3, 1.1), abs=1e-5)
    path.write_text(path.read_text().replace(" 7 -1", " 0 -1"))
    with pytest.raises(InputError, match="no conductivity"):
        open_scene(path).with_settings({"regions": "file"})
