"""Solids from meshes and from flat profiles, against closed forms and the oracle."""

import numpy as np
import pytest
import trimesh

from simloupe.dumps.reader import open_dump
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.geometry import boxes
from support import computed, whole_verdict

WASHER = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 50 50">
<path d="M10 10H50V30H10Z"/><circle cx="20" cy="15" r="4" fill="white"/></svg>"""
# Each is the same solid as a plain one, which other code draws.
TWINS = {
    "polygon(-1, -0.5, 1, -0.5, 1, 0.5, -1, 0.5).extrude(1.5)": "box(2, 1, 1.5)",
    "polygon(1, 1, around=4).scale(1, 0.5, 1).rotate(z=30).move(0.2, 0.3).extrude(1)": (
        "box(2, 1, 1).rotate(z=30).move(0.2, 0.3)"
    ),
    "(polygon(1, 1, around=4) - polygon(0.5, 0.5, around=4)).extrude(1)": "box(2, 2, 1) - box(1, 1, 3)",
    "polygon(0, -1, 1, -1, 0.4, 1, 0, 1).revolve() - sphere(2).move(2.1)": "cone(1, 2, 0.4) - sphere(2).move(2.1)",
    "polygon(0.25, 0.25, around=4).move(1, 0.5).revolve()": "(cylinder(1.25, 0.5) - cylinder(0.75, 1)).move(0, 0.5)",
    "outline(3).extrude(0.5)": "box(3, 1.5, 0.5) - cylinder(0.3, 1).rotate(x=90).move(-0.75, 0.375)",
    'text("I", 2).extrude(1)': "box(2*385/1493, 2, 1)",  # the font's stem, and the height of its capitals
    "mesh(fit=false).move(-100, -50).scale(0.1)": "box(1.6, 1, 1).move(-0.4) | box(1.6, 0.6, 2).move(0.4)",
    "mesh(2.4) - sphere(0.9).move(1, 0.5, 0.5)": "(box(1.6, 1, 1).move(-0.4) | box(1.6, 0.6, 2).move(0.4))"
    " - sphere(0.9).move(1, 0.5, 0.5)",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The mesh is two boxes that overlap, far from the origin. One has lost its top."""
    folder = tmp_path_factory.mktemp("solids")
    long, flat = trimesh.creation.box((16, 10, 10)), trimesh.creation.box((16, 6, 20))
    long.update_faces(long.face_normals[:, 1] < 0.5)
    (long.apply_translation((96, 50, 0)) + flat.apply_translation((104, 50, 0))).export(folder / "boxes.stl")
    (folder / "washer.svg").write_text(WASHER)
    return {"mesh": str(folder / "boxes.stl"), "outline": str(folder / "washer.svg")}


def sculpt(shape, **settings):
    return open_scene("sculpt", {"width": 48, "height": 30, "shape": shape, "camera.fov": 25} | settings)


def agreeing(scene, tier, index=0):
    runner = computed(scene, index, tier, ["depth", "shade"])
    verdict = whole_verdict(scene, runner)
    assert verdict.status == "passed" and verdict.excluded < 0.03 * verdict.checked, verdict.reason
    assert (runner.read("shade") > 0).sum() > 50
    return runner.read("depth")


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize("shape", TWINS)
def test_a_solid_agrees_with_the_oracle_and_with_its_plain_twin(shape, tier, files):
    depth, twin = agreeing(sculpt(shape, **files), tier), computed(sculpt(TWINS[shape]), 0, tier).read("depth")
    assert np.count_nonzero(np.abs(depth - twin) > 2e-3) <= 1


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize(
    "shape",
    [
        'text("Aç8ΩЖ", 0.7).extrude(0.4, rounding=0.03)',
        "polygon(1.3*cos(t), 0, -1, 0.8, 0.4, -1.2, 0.4, 1.2, -1, -0.8).extrude(0.5)",  # it crosses itself
        "union(mesh(2.5).rotate(x=40), sphere(0.5).move(1, 0.5), smooth=0.3)",
    ],
)
def test_letters_stars_and_blends_agree_with_the_oracle(shape, tier, tmp_path):
    trimesh.creation.torus(1, 0.3, 15, 7).export(tmp_path / "ring.ply")
    agreeing(sculpt(shape, mesh=str(tmp_path / "ring.ply")), tier, 9)


@pytest.mark.parametrize("shape", ["mesh(3).rotate(x=40)", "polygon(0.6, 0, around=37).move(0.9).revolve()"])
def test_boxes_too_small_for_what_they_hold_are_caught(shape, tmp_path, monkeypatch):
    trimesh.creation.torus(1, 0.3, 10, 5).export(tmp_path / "ring.stl")
    monkeypatch.setattr(boxes, "_SLACK", -0.02)
    scene = sculpt(shape, mesh=str(tmp_path / "ring.stl"), width=24, height=15)
    assert whole_verdict(scene, computed(scene, 0, "exact", ["depth"])).status == "failed"


def test_tables_follow_their_numbers_from_frame_to_frame(files):
    scene = sculpt("polygon(1, 0, 0.5, 0.2, around=3 + 60*t).extrude(1) | mesh(1).move(0, 1.2)", **files)
    runner = computed(scene, 0)
    for index in (5, 1, 40):
        runner.seek(index)
        assert (runner.read("depth") == computed(scene, index).read("depth")).all()


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("mesh(2)", "Set the parameter mesh"),
        ("sphere(1) | outline(2).revolve()", "column 13: outline.. needs its file"),
        ('text("a").move(1)', r"text is flat. Follow it with .extrude"),
        ('text("a").rotate(x=90).extrude(1)', "Do the rest afterwards"),
        ("sphere(1).revolve()", "takes flat profiles"),
        ('text("字").extrude(1)', "no '字'"),
        ('text(" ").extrude(1)', "no letters"),
        ("polygon(0, 0, 1, 1, 2).extrude(1)", "x0, y0"),
    ],
)
def test_mistakes_name_their_cause(shape, words):
    with pytest.raises(InputError, match=words):
        sculpt(shape)


def test_a_dump_keeps_its_mesh_and_its_outline(cli, tmp_path):
    mesh, outline = tmp_path / "part.obj", tmp_path / "part.svg"
    trimesh.creation.icosahedron().export(mesh)
    outline.write_text(WASHER)
    shape = "mesh(2) | outline(4).extrude(0.2)"
    settings = [f"--set=mesh={mesh}", f"--set=outline={outline}", f"--set=shape={shape}", "--size=24x16", "--frames=1"]
    assert cli("dump", "sculpt", *settings, "--dir", tmp_path / "out").status == 0
    mesh.unlink()
    outline.unlink()
    again = computed(open_scene(tmp_path / "out" / "sculpt.json"), 0).read("shade")
    assert again.any() and (again == open_dump(tmp_path / "out")[0]).all()
