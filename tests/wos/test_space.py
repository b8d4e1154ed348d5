"""Walks in and round closed meshes."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from wos.space import CASES, flux_misses, in_space, misses, probed

from simloupe.export.painter import Painter
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.start_cache import release_starts
from simloupe.scenes.viewing.tools import ToolUse
from simloupe.scenes.wos import field
from simloupe.scenes.wos.pictures.slices import SliceView
from simloupe.scenes.wos.solver import triangles
from simloupe.scenes.wos.solver.walker import Walker
from support import computed, small, whole_verdict


def box(*sides, at=(0, 0, 0)):
    return trimesh.creation.box(sides).apply_translation(at)


def saved(folder, mesh, name="part.stl"):
    mesh.export(folder / name)
    return str(folder / name)


@pytest.mark.parametrize("case", CASES)
def test_probes_meet_a_closed_form_and_the_host_takes_the_same_walks(case):
    found = misses(case, 24, 512)
    assert abs(found.mean()) < 4 / len(found) ** 0.5 and 0.5 < found.std() < 1.6
    scene = in_space(**CASES[case], walks_per_frame=1, **{"slice.at": 0.8})
    verdict = whole_verdict(scene, runner := computed(scene, 1))
    assert verdict.status == "passed" and not verdict.excluded, verdict.reason
    assert runner.diagnostics()["escaped_walks"] == 0 and np.isfinite(runner.read("value")).sum() > 50


def test_the_heat_that_enters_by_one_face_leaves_by_the_other():
    assert np.abs(flux_misses(2, 2048)).max() < 4


@pytest.mark.parametrize(("strength", "holds"), [(1, True), (1.5, False)])
def test_a_frames_fluxes_are_held_to_their_balance_though_its_faces_touch(monkeypatch, strength, holds):
    """Walks with a source half too strong are those that would take the plane's exit time in space."""
    monkeypatch.setattr(field, "_SHARE_BALANCED", 1)
    cube = {"mesh": "", "loops": "", "neumann_where": 0, "robin": 0, "dirichlet": 0, "width": 40, "height": 40}
    scene = small("wos_exchanger", **cube, source=1, walks_per_frame=16)
    runner = computed(scene, 0)
    runner.simulation.walker = Walker(scene.with_settings({"source": strength}).parameters)
    runner.simulation.walker.problem = scene.parameters
    (law,) = (law for law in scene.oracle().laws(runner.evidence(np.arange(1))) if "fluxes" in law.name)
    assert law.holds == holds, law


@pytest.mark.parametrize("name", ["cube.stl", "cube.obj", "cube.ply"])
def test_a_cube_with_a_source_from_each_kind_of_file(name, cli, tmp_path):
    cube = box(1, 1, 1, at=(1000.5, 0.5, 0.5))
    cube.invert()
    ran = cli("probe", saved(tmp_path, cube, name), "--at", "1000.5,0.5,0.5", "--set", "source=1", "--walks", "8000")
    line = json.loads(ran.out)
    assert line["z"] == 0.5 and abs(line["mean"] - 0.05621) < 4 * line["stderr"] < 0.02 * 0.05621


def test_a_line_between_conditions_is_followed_across_triangles():
    boundary = in_space(neumann_where="z == 1 and hypot(x - 0.4, y - 0.7) < 0.2").parameters.boundary
    sizes = np.linalg.norm(boundary.areas, axis=1) * boundary.outline.unit**2
    assert (sizes[boundary.dirichlet_count :].sum(), sizes.sum()) == pytest.approx((np.pi * 0.04, 6), rel=1e-3)
    assert trimesh.Trimesh(np.zeros((boundary.vertices.max() + 1, 3)), boundary.vertices, process=False).is_watertight
    assert in_space(neumann_where="y > 0").parameters.boundary.count == 12  # it changes only at edges


@pytest.mark.parametrize("turned", [False, True])
def test_a_shell_within_another_is_a_cavity_whichever_way_it_faces(turned, tmp_path):
    cavity = box(2, 2, 2)
    if turned:
        cavity.invert()
    scene = in_space(mesh=saved(tmp_path, box(4, 4, 4) + cavity + box(1, 1, 1)), width=8, height=8)
    assert scene.parameters.cells_inside()[3].tolist() == [1, 1, 0, 1, 1, 0, 1, 1]
    assert scene.parameters.boundary.outline.mesh.volumes().sum() == pytest.approx(57)
    with pytest.raises(InputError, match=r"no unique solution inside .* 13"):
        scene.with_settings({"neumann_where": "abs(x) < 1.5 and abs(y) < 1.5 and abs(z) < 1.5"})


def test_a_slice_that_lies_in_a_face_is_moved_off_it():
    for at in (0, 1):
        scene = in_space(**CASES["Robin"], walks_per_frame=1, **{"slice.axis": "x", "slice.at": at})
        runner = computed(scene, 0)
        y, z = scene.parameters.boundary.outline.placed(scene.parameters.points_of(np.arange(144)).T).T[1:]
        assert runner.read("value").ravel() == pytest.approx(np.exp(at) * np.cos(y) + z, abs=1e-5)
        assert whole_verdict(scene, runner).status == "passed"


def test_cones_too_narrow_for_their_normals_are_caught(monkeypatch):
    scene = small("wos_exchanger", loops="4: dirichlet = 1", width=5, height=3, epsilon=0.01)
    assert whole_verdict(scene, computed(scene, 0)).status == "passed"
    right = triangles._slopes
    monkeypatch.setattr(triangles, "_slopes", lambda *given: np.minimum(right(*given), 0.1))
    release_starts()
    assert whole_verdict(scene, computed(scene, 0)).status == "failed"
    release_starts()


def lidless():
    mesh = box(2, 4, 6)
    mesh.update_faces(mesh.face_normals[:, 2] < 0.5)
    return mesh


@pytest.mark.parametrize(
    ("mesh", "name", "words"),
    [
        (lidless(), "box.obj", r"open: it has a hole with a rim of 4 edges, .* \(-1, -2, 3\) and \(1, 2, 3\)"),
        (lidless() + lidless().apply_scale(2).apply_translation((9, 0, 0)), "two.stl", r"2 holes, .* \(7, -4, 6\)"),
        (box(9, 1, 1) + box(1.5, 9, 1.5), "cross.ply", "overlap or touch near"),
        (box(1, 1, 1) + box(1, 1, 1, at=(1, 0.3, 0.2)), "touching.stl", r"overlap or touch near \(0.5, "),
    ],
)
def test_a_mesh_with_no_clear_inside_is_refused_with_the_place(mesh, name, words, tmp_path):
    with pytest.raises(InputError, match=words):
        open_scene(Path(saved(tmp_path, mesh, name)))


def test_mistakes_name_their_cause():
    with pytest.raises(InputError, match="no face 7"):
        in_space(loops="7: dirichlet = 1")
    with pytest.raises(InputError, match="outside the domain"):
        probed(in_space(), [(0.5, 0.5, 1.1)], 1)
    with pytest.raises(InputError, match="X,Y,Z"):
        probed(in_space(), [(0.5, 0.5)], 1)


def used(simulation, *use):
    running = simulation.use(ToolUse(*use), 0, 1.5)
    try:
        while True:
            next(running)
    except StopIteration as done:
        return done.value


def test_the_picture_shows_the_slice_where_clicks_find_it_and_faces_can_be_picked():
    problem = (scene := small("wos_exchanger")).parameters
    simulation, view = computed(scene, 0).simulation, SliceView(problem, 1.5)
    cells = np.arange(problem.cells)
    assert [view.cell_at(*place) for place in zip(*view.places(cells), strict=True)] == cells.tolist()
    simulation.values.write(np.where(cells < 5 * 17, 40, -40).astype(np.float32))
    picture = Painter((150, 100), 1).paint(simulation, "value").astype(int)

    def place(*point):
        return tuple(view.places_of(problem.boundary.outline.framed(np.array(point))))

    def warmth(*point):
        red, _, blue, _ = picture[int(place(*point)[1] * 100), int(place(*point)[0] * 150)]
        return red - blue

    assert warmth(10, 0, 26) > 80 and warmth(40, 0, -26) < -80 and abs(warmth(0, 15, 30)) < 40
    assert (
        used(simulation, "Set a face", (place(50, -20, 20),), "neumann = 3")
        .settings["loops"]
        .endswith("5: neumann = 3")
    )
    assert used(simulation, "Probe", (place(10, 0, 26),)).message.startswith("u(10, 0, 26) = ")
    assert used(simulation, "Probe", (place(50, 22, 0),)).message.startswith("On face 5, u(50, 22")
    with pytest.raises(InputError, match="no face there"):
        used(simulation, "Set a face", ((0.01, 0.01),), "neumann = 3")
