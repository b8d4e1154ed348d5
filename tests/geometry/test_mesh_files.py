"""Meshes as programs and people really save them."""

import numpy as np
import pytest
import trimesh

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.meshes import capped, read_mesh

CORNERS = "".join(f"v {x} {y} {z}\n" for x in (0, 1.5) for y in (0, 2) for z in (0, 3))
QUADS = [(1, 2, 4, 3), (5, 7, 8, 6), (1, 5, 6, 2), (3, 4, 8, 7), (1, 3, 7, 5), (2, 6, 8, 4)]
BRICK = trimesh.creation.box((1.5, 2, 3))


def faces(quads, form="{}"):
    return "".join(f"f {' '.join(map(form.format, quad))}\n" for quad in quads)


def exported(kind, **options):
    content = BRICK.export(file_type=kind, **options)
    return content.encode() if isinstance(content, str) else content


def cracked():
    soup = BRICK.triangles.reshape(-1, 3) + np.random.default_rng(0).uniform(-3e-7, 3e-7, (36, 3))
    return trimesh.Trimesh(soup, np.arange(36).reshape(-1, 3), process=False).export(file_type="stl")


OBJ, TEXT_STL, TEXT_PLY = CORNERS + faces(QUADS), exported("stl_ascii"), exported("ply", encoding="ascii")
WHOLE = {
    "plain.obj": OBJ,
    "windows.OBJ": "\ufeff" + OBJ.replace("\n", "\r\n"),
    "wide.obj": OBJ.encode("utf-16"),
    "latin.obj": ("# pièce\no pièce\n" + OBJ).encode("latin-1"),
    "typed.obj": OBJ.upper().replace(" ", " \t").replace("\n", "  # a note\n  ").replace("1.5", "1,5"),
    "textured.obj": f"mtllib gone.mtl\n{CORNERS}vt 0 0\nvn 0 0 1\n{faces(QUADS[:2], '{}/1/1')}usemtl b\n"
    + faces(QUADS[2:]),
    "backwards.obj": CORNERS + faces(np.array(QUADS) - 9) + "v 7 7 7\n",
    "mixed.obj": CORNERS + faces([*QUADS[1:], (1, 2, 4), (1, 4, 3)]),
    "one face reversed.obj": CORNERS + faces([QUADS[0][::-1], *QUADS[1:]]),
    "one face twice.obj": OBJ + faces([QUADS[0], (1, 1, 2)]),
    "binary.stl": exported("stl"),
    "called solid.stl": b"solid " + exported("stl")[6:] + b"\r\n",
    "cracked.stl": cracked(),
    "text.stl": TEXT_STL,
    "windows.stl": b"\xef\xbb\xbf" + TEXT_STL.upper().replace(b"\n", b"\r\n").replace(b".", b","),
    "binary.ply": exported("ply"),
    "windows.ply": b"\xef\xbb\xbf" + TEXT_PLY.replace(b"\n", b"\r\n"),
}
BROKEN = {
    "empty.stl": (b"", "no faces"),
    "short.stl": (exported("stl")[:-30], "not a whole|cut short"),
    "short.ply": (exported("ply")[:-30], "not a whole"),
    "short text.ply": (TEXT_PLY.rsplit(b"\n", 4)[0], "not a whole|are whole"),
    "points.obj": (CORNERS, "no faces"),
    "from zero.obj": (CORNERS + faces(np.array(QUADS) - 1), "counts from 1"),
    "missing.obj": (OBJ + "f 1 2 9\n", "not a whole|missing"),
    "nan.obj": (OBJ.replace("1.5", "nan"), "not finite"),
    "sheet.obj": (CORNERS + faces(QUADS[:1]), "flat sheet"),
    "moebius.obj": (CORNERS + faces([(1, 2, 3), (2, 3, 4), (3, 4, 5), (4, 5, 1), (5, 1, 2)]), "only one side"),
    "part.step": (b"ISO-10303-21;", "not a mesh"),
}


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_mesh(folder / name)


@pytest.mark.parametrize("name", WHOLE)
def test_every_way_of_saving_a_brick_gives_the_brick(name, tmp_path):
    mesh = read(tmp_path, name, WHOLE[name])
    assert (len(mesh.vertices), len(mesh.faces), len(mesh.rims[0])) == (8, 12, 0)
    assert mesh.volumes().sum() == pytest.approx(9, rel=1e-5) and mesh.sides == pytest.approx([1.5, 2, 3], rel=1e-5)


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(name, tmp_path):
    with pytest.raises(InputError, match=BROKEN[name][1]):
        capped(read(tmp_path, name, BROKEN[name][0]))


def test_each_hole_gets_a_cap(tmp_path):
    tube = read(tmp_path, "tube.obj", CORNERS + faces(QUADS[2:]))
    assert np.bincount(tube.holes).tolist() == [4, 4]
    assert not len(capped(tube).rims[0]) and capped(tube).volumes().sum() == pytest.approx(9)
