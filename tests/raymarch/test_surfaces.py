"""Saved surfaces, read back by trimesh and held to closed forms."""

import json
from math import pi

import numpy as np
import pytest
import trimesh

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.saving import save_state
from simloupe.scenes.raymarch.surface import contouring, saving
from simloupe.scenes.raymarch.surface.lattice import VoxelLattice
from support import computed

# A volume, and Euler's number.
SOLIDS = {
    "sphere(1).move(30, -20, 10) | plane(-40)": (4 * pi / 3, 2),
    "torus(1, 0.3).rotate(20, 0, 30)": (2 * pi**2 * 0.09, 0),
    "box(2, 2, 1) - cylinder(0.5, 1).rotate(x=90)": (4 - pi / 4, 0),  # the cut is flush
    "cone(0.7, 2)": (pi * 0.49 * 2 / 3, 2),
    "menger(3, 1)": (20, -8),
    "sphere(1).shell(0.2)": (4 * pi / 3 * (1.1**3 - 0.9**3), 4),
    "polygon(0, 0, 1, 0, 1, 1, 0, 2).revolve()": (4 * pi / 3, 2),
    "polygon(1, 0, around=6).extrude(0.5).twist(40).scale(1000)": (0.75 * 3**0.5 * 1e9, 2),
}


def saved(path, shape, index=0, **settings):
    scene = open_scene("sculpt", {"width": 8, "height": 8, "shape": shape} | settings)
    said = save_state(scene, computed(scene, index), path)
    mesh = trimesh.load_mesh(path)
    assert mesh.is_watertight and mesh.is_winding_consistent
    return mesh, said


@pytest.mark.parametrize("shape", SOLIDS)
def test_a_surface_is_closed_and_has_the_solids_volume_and_holes(shape, tmp_path):
    mesh, said = saved(tmp_path / "part.stl", shape, resolution=48)
    assert (mesh.volume, mesh.euler_number) == pytest.approx(SOLIDS[shape], rel=0.003)
    assert ("left out" in said.note) == ("plane" in shape)


@pytest.mark.parametrize("name", ["box.stl", "box.OBJ", "box.ply"])
def test_a_turned_box_keeps_its_edges_and_corners_and_faces_outward(name, tmp_path):
    mesh, _ = saved(tmp_path / name, "box(1, 2, 3).rotate(60*t, 35, 50)", 20, resolution=24)
    turn = trimesh.transformations.euler_matrix(*np.radians([20, 35, 50]))[:3, :3]
    own, half = mesh.vertices @ turn, np.array([0.5, 1, 1.5])
    assert np.abs((np.abs(own) - half).max(axis=1)).max() < 1e-3  # a cell is 0.15
    assert (mesh.volume, mesh.area) == pytest.approx((6, 22), rel=2e-3)
    for corner in np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1:
        assert np.linalg.norm(own - corner * half, axis=1).min() < 0.005


def test_the_defaults_refine_a_thin_wall_until_its_volume_is_right(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "_FIRST", 16)  # so that it is quick
    mesh, said = saved(tmp_path / "blade.ply", "box(2, 0.4, 0.1).rotate(x=30)")
    assert mesh.volume == pytest.approx(0.08, rel=0.005) and not said.doubt


def test_a_lattice_that_loses_a_wall_is_owned_up_to(tmp_path):
    _, said = saved(tmp_path / "fin.stl", "sphere(0.5) | box(2, 2, 0.02)", resolution=32)
    assert "may be off by over 0.5%" in said.doubt


def test_the_gear_is_one_printable_piece_that_rolls_clear_of_its_rack(tmp_path):
    gear, sliders = open_scene("sculpt_gear").parameters.shape, {"sliders.teeth": 15, "sliders.holes": 4}
    mesh, _ = saved(tmp_path / "gear.stl", gear, resolution=64, **sliders)
    assert mesh.body_count == 1 and mesh.euler_number == 2 - 2 * (4 + 1)
    assert np.hypot(*mesh.vertices.T[:2]).max() == pytest.approx(17, abs=0.05) and mesh.extents[2] == pytest.approx(
        12, abs=0.05
    )
    clash = gear.strip().rpartition("\n")[0] + "\ngear & rack"
    with pytest.raises(InputError, match="empty"):
        saved(tmp_path / "clash.stl", clash, 7, resolution=32, **sliders)
    assert saved(tmp_path / "clash.stl", clash + ".move(0.3)", 7, resolution=64, **sliders)[0].volume > 1


def test_a_fault_in_contouring_is_caught_by_the_random_points(tmp_path, monkeypatch):
    assert not saved(tmp_path / "ball.stl", "sphere(1)", resolution=64)[1].doubt
    right = contouring._vertices
    monkeypatch.setattr(contouring, "_vertices", lambda *given: right(*given) * 1.003)
    assert "may be off" in saved(tmp_path / "ball.stl", "sphere(1)", resolution=64)[1].doubt


def test_any_signs_at_all_give_a_manifold():
    inside = np.pad(np.random.default_rng(1).random((24, 24, 24)) < np.linspace(0.2, 0.8, 24), 1).astype(np.uint8)
    made = contouring.dual_contour(lambda points, _: points[0] - 12, VoxelLattice(np.zeros(3), 1, inside.shape), inside)
    mesh = trimesh.Trimesh(made.vertices, made.faces, process=False)
    assert mesh.is_watertight and mesh.is_winding_consistent
    # The faces round each vertex are one fan.
    pairs, shared = mesh.face_adjacency, mesh.face_adjacency_edges
    links = [3 * pairs + (mesh.faces[pairs] == shared[:, end, None, None]).argmax(axis=2) for end in (0, 1)]
    assert trimesh.graph.connected_component_labels(np.concatenate(links)).max() + 1 == len(mesh.vertices)


@pytest.mark.parametrize(
    ("shape", "words"),
    [("gyroid(1, 0.1)", "endless"), ("sphere(1) - sphere(2)", "empty"), ("sphere(0.1).move(9000)", "too far")],
)
def test_a_shape_with_no_surface_to_save_is_refused_and_the_old_file_stays(shape, words, tmp_path):
    (tmp_path / "part.stl").write_text("mine")
    with pytest.raises(InputError, match=words):
        saved(tmp_path / "part.stl", shape, resolution=16)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_command_saves_the_last_frame_and_the_file_comes_back_as_a_solid(cli, tmp_path):
    settings = ("--set=shape=sphere(1 + t)", "--set=resolution=32", "--frames=50000", "--dt=2e-5", "--size=8x8")
    ran = cli("dump", "sculpt", *settings, "--save-state", tmp_path / "ball.stl")
    assert "triangles" in ran.err and ran.status == 0
    assert trimesh.load_mesh(tmp_path / "ball.stl").volume == pytest.approx(32 * pi / 3, rel=0.005)
    half, _ = saved(tmp_path / "half.stl", "mesh(2) & plane(0)", mesh=str(tmp_path / "ball.stl"), resolution=32)
    assert half.volume == pytest.approx(2 * pi / 3, rel=0.005)


def test_bench_times_a_save_and_leaves_no_file(cli, tmp_path):
    ran = cli("bench", "sculpt", "--set=shape=sphere(1)", "--set=resolution=64", "--saving", tmp_path / "ball.stl")
    row = json.loads(ran.out.splitlines()[-1])
    assert (row["metric"], row["status"]) == ("save_ns", "ok") and row["moved_bytes"] > 1e6
    assert not list(tmp_path.iterdir())
