"""Outlines from CAD programs and from Triangle. Their areas are known in closed form."""

import math
import random

import ezdxf
import numpy as np
import pytest
import shapely

import simloupe
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.geometry.loops import cross
from simloupe.scenes.wos.outlines.importing import drawing

MIRRORED = {"extrusion": (0, 0, -1)}  # as CAD programs store what has been mirrored


def area(scene):
    tips = scene.parameters.boundary.tips
    return cross(tips[:, 0], tips[:, 1]).sum() / 2


def saved(folder, document, form="asc"):
    document.saveas(folder / "a.dxf", fmt=form)
    return open_scene(folder / "a.dxf")


def slot(space, chance):
    """From (0, 0) to (6, 2), with round ends."""
    way = chance.randrange(4)
    corners = [(1, 0, 0), (5, 0, 1), (5, 2, 0), (1, 2, 1)]
    if way == 0:
        space.add_lwpolyline(corners, "xyb", close=True)
    elif way == 1:
        space.add_polyline2d([(-x, y, -bulge) for x, y, bulge in corners], "xyb", close=True, dxfattribs=MIRRORED)
    else:
        pieces = [
            lambda: space.add_line((1, 0), (5, 0)),
            lambda: space.add_line((1, 2), (5 + 1e-9, 2)),
            lambda: space.add_arc((-5, 1), 1, 90, 270, dxfattribs=MIRRORED),
            lambda: space.add_arc((1, 1), 1, 90, -90) if way == 2 else space.add_ellipse((1, 1), (0, 1), 1, 0, math.pi),
        ]
        for piece in chance.sample(pieces, 4) + chance.sample(pieces, 1):  # one is drawn twice
            piece()


def bore(space, chance):
    """Of radius 0.5, at (2, 1)."""
    way = chance.randrange(4)
    if way == 0:
        space.add_circle((-2, 1), 0.5, MIRRORED)
    elif way == 1:
        space.add_lwpolyline([(1.5, 1, -1), (2.5, 1, -1)], "xyb", close=True)
    elif way == 2:
        space.add_spline().apply_construction_tool(ezdxf.math.rational_bspline_from_arc((2, 1), 0.5))
    else:
        space.doc.blocks.new("bore", base_point=(7, 0)).add_ellipse((8, 0), (0, 1), 0.5)
        space.add_blockref("bore", (2, 0), {"rotation": 90, "yscale": -0.5})


def clutter(space):
    space.doc.layers.add("hidden").off()
    space.add_circle((4, 1), 0.5, {"layer": "Hidden"})
    space.add_circle((4, 1), 0.3, {"invisible": 1})
    space.add_line((-1, 1), (7, 1))
    space.add_text("Maß")
    space.doc.paperspace().add_circle((0, 0), 9)


def test_every_way_of_drawing_a_part_gives_the_part(tmp_path):
    for seed in range(24):
        chance = random.Random(seed)
        space = (document := ezdxf.new(chance.choice(["R2000", "R2018"]))).modelspace()
        if chance.random() < 0.3:
            space.add_blockref("part", (0, 0))
            space = document.blocks.new("part")
        slot(space, chance), bore(space, chance), seed % 2 and clutter(space)
        scene = saved(tmp_path, document, chance.choice(["asc", "bin"]))
        boxes = [[*loop.min(axis=0), *loop.max(axis=0)] for loop in scene.parameters.boundary.outline.loops]
        assert np.allclose(boxes, [[0, 0, 6, 2], [1.5, 0.5, 2.5, 1.5]], atol=2e-4), seed
        assert area(scene) == pytest.approx(8 + 0.75 * math.pi, 1e-4) and not scene.parameters.downward
        assert len(scene.notes) == seed % 2
    assert "Hidden layers" in scene.notes[0] and "TEXT" in scene.notes[0] and "close no loop" in scene.notes[0]


def test_splines_arrays_and_overlaps(tmp_path):
    space = (document := ezdxf.new()).modelspace()
    space.add_open_spline([(0, 0), (0, 10), (10, 10), (10, 0)])
    space.add_line((0, 0), (10, 0))
    space.add_lwpolyline([(4, -1), (6, -1), (6, 0.5), (4, 0.5)], close=True)
    document.blocks.new("pin").add_lwpolyline([(0, 0), (1, 0), (0, 1)], close=True)
    space.add_blockref("pin", (2, 1)).grid((2, 3), (2, 2))
    assert area(saved(tmp_path, document)) == pytest.approx(60 + 2 - 3, 1e-4)
    space.add_line((0, 0, 0), (0, 0, 1))
    with pytest.raises(InputError, match="not flat"):
        saved(tmp_path, document)
    document.blocks.get("pin").add_blockref("pin", (0, 0))
    with pytest.raises(InputError, match="within itself"):
        saved(tmp_path, document)


def poly(vertices, segments, rest="0"):
    rows = [f"{len(vertices)} 2 0 0", *(f"{at} {x} {y}" for at, (x, y) in enumerate(vertices))]
    return "\n".join([*rows, f"{len(segments)} 0", *(f"{at} {a} {b}" for at, (a, b) in enumerate(segments)), rest])


BOX, RIM = [(0, 0), (2, 0), (2, 1), (0, 1)], [(0, 1), (1, 2), (2, 3), (3, 0)]


@pytest.mark.parametrize(
    ("vertices", "segments"),
    [
        ([(1, 0), (1, 1)], [(0, 4), (4, 1), (1, 2), (2, 5), (5, 3), (3, 0), (4, 5)]),
        ([(1, 0), (1, 1)], [*RIM, (4, 5)]),
        ([(1, 1e-12), (1, 1 - 1e-12)], [*RIM, (4, 5)]),
        ([(1, -1), (1, 3)], [(4, 5), *RIM]),
    ],
)
def test_a_segment_between_two_regions_is_no_boundary_unless_one_is_a_hole(tmp_path, vertices, segments):
    (path := tmp_path / "a.poly").write_text(poly(BOX + vertices, segments, "0\n2\n1 .5 .5 7 -1\n2 1.5 .5 8 -1"))
    read = drawing((scene := open_scene(path)).parameters.outline_file)
    assert area(scene) == pytest.approx(2) and len(read.loops) == 1 and "both sides" in scene.notes[-1]
    assert np.allclose(np.sort(read.inner, axis=1), [[[1, 0], [1, 1]]])
    assert read.regions.tolist() == [[0.5, 0.5, 7], [1.5, 0.5, 8]]
    path.write_text(poly(BOX + vertices, segments, "1\n1 .5 .5"))
    (loop,) = open_scene(path).parameters.boundary.outline.loops
    assert shapely.Polygon(loop).hausdorff_distance(shapely.box(1, 0, 2, 1)) < 1e-9


def test_parts_may_touch_where_segments_cross(tmp_path):
    (path := tmp_path / "a.poly").write_text(poly(BOX, [(0, 2), (1, 3), (1, 2), (3, 0)]))
    assert area(open_scene(path)) == 1


def test_vertices_come_from_a_node_file_which_a_dump_keeps(cli, tmp_path):
    lines = poly(BOX, RIM).split("\n")
    (path := tmp_path / "mesh.1.poly").write_text("\n".join(["0 2 0 1", *lines[5:]]))
    (nodes := tmp_path / "mesh.1.node").write_text("\n".join(lines[:5]))
    assert area(open_scene(path)) == 2
    nodes.write_text(nodes.read_text().replace("2 2 1", "2 2 3"))
    assert area(open_scene(path)) == 4
    assert cli("dump", path, "--size", "8x8", "--frames", 1, "--dir", out := tmp_path / "out").status == 0
    nodes.write_text("4 2 0 0\n0 0 0")
    with pytest.raises(InputError, match=r"mesh\.1\.node: Line 1 .* only 1 vertices"):
        open_scene(path)
    assert area(simloupe.load(out).scene) == area(open_scene(out / "mesh.1.json")) == 4
