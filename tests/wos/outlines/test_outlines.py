"""Files, polygons and conditions. No kernel runs here."""

import math

import numpy as np
import pytest
from wos.known import SQUARE, problem

from simloupe.scenes.errors import InputError, PlacedError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.geometry.loops import cross

FRAME_OBJ = "v 0 0 0\nv 4 0 0\nv 4 4 0\nv 0 4 0\nv 1 1 0\nv 2 1 0\nv 2 2 0\nv 1 2 0\n"
FRAME_POLY = "8 2 0 0\n1 0 0\n2 4 0\n3 4 4\n4 0 4\n5 1 1\n6 2 1\n7 2 2\n8 1 2\n8 0\n" + "".join(
    f"{at} {at} {following}\n" for at, following in enumerate((2, 3, 4, 1, 6, 7, 8, 5), 1)
)
PEN = 'fill="none" stroke="black" stroke-width=".01"'


def svg(body, attributes='viewBox="0 0 10 10"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}>{body}</svg>'


def opened(folder, name, text, **settings):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return open_scene(folder / name, settings)


def area(scene):
    """Right only if every loop has the domain on its left."""
    tips = scene.parameters.boundary.tips
    return cross(tips[:, 0], tips[:, 1]).sum() / 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.obj", FRAME_OBJ + "l 1 2 3 4 1\nl 5 6 7 8 5"),
        (
            "a.OBJ",
            "\ufeff# a frame\n"
            + (FRAME_OBJ + "l 4 3 2\nl 5/1 6/2\nl 1 4\nl -1 -2 \\\n-3\nl 1 2\nl 8 5\n").replace("\n", "\r\n"),
        ),
        ("a.obj", FRAME_OBJ + "v 4 0 0\nl 1 2 2\nl 2 9\nl 9 3 4 1\nl 5 6 7 8 5\nl 6 5"),
        ("a.obj", FRAME_OBJ + "f 1 2 6 5\nf 2//1 3//1 7//1 6//1\nf 3 4 8 7\nf 4 1 5 8"),
        ("a.obj", FRAME_OBJ.replace("v ", "v\t").replace(" 0\n", "\n") + "l 1 2 3 4 1\nl 5 6 7 8 5"),
        ("a.poly", FRAME_POLY + "1\n1 1.5 1.5\n"),
        ("a.poly", "# a frame\n\n" + FRAME_POLY.replace("1 0 0\n", "1 0 0 7.5 1  # marked\n") + "1\n1 1.5 1.5\n0\n"),
        ("a.svg", svg('<path d="M0 0H4V4H0zM1 1h1v1h-1z"/>')),
        ("a.svg", svg('<path fill="none" d="M0 0H4V4H0zM1 1h1v1h-1z"/>')),
        ("a.svg", svg('<path fill="none" d="M-1-1H9V9H-1z"/><path d="M0 0H4V4H0zM1 1h1v1h-1z"/>')),
        ("a.svg", svg('<mask><circle r="1"/></mask><path fill="url(#g)" d="M0 0H4V4H0zM1 1h1v1h-1z"/>')),
        ("a.svg", svg('<symbol id="s"><path d="M0 1H4V5H0zM1 2h1v1h-1z"/></symbol><use href="#s" y="-1"/>')),
        (
            "a.svg",
            svg(
                '<rect width="4" height="4"/><rect x="1" y="1" width="1" height="1"/>',
                'width="7cm" height="9cm" viewBox="-3 -3 9 9"',
            ),
        ),
        (
            "a.svg",
            svg(
                '<polygon points="0,0 0,4 4,4 4,0"/><g transform="translate(2 1)">'
                '<path transform="rotate(90) scale(.5)" d="M0 0h2v2h-2z"/></g>',
                "",
            ),
        ),
        (
            "a.svg",
            svg(
                '<defs><rect id="r" width="1" height="1"/></defs><use href="#r" x="1" y="1"/>'
                '<use href="#r" transform="scale(4)"/>'
            ),
        ),
        (
            "a.svg",
            svg(
                '<polyline points="0,0 4,0 4,4"/><line x1="0" y1="4" x2="4" y2="4"/>'
                '<path d="M0 0V4M7 7M1 1h1v1h-1v-1"/>'
            ),
        ),
        (
            "a.svg",
            svg(
                '<path d="M0 0H4V4H0zM1 1h1v1h-1z"/><rect fill="none" stroke="red" width="4" height="4"/>'
                '<circle r="3" style="display:none"/>'
            ),
        ),
        (
            "a.toml",
            'kind = "wos"\nsource = 1\npolygons = [[[0,0],[0,4],[4,4],[4,4],[4,0],[0,0]], [[1,1],[2,1],[2,2],[1,2.0]]]',
        ),
    ],
)
def test_every_way_of_writing_a_frame_gives_the_frame(tmp_path, name, text):
    scene = opened(tmp_path, name, text)
    corners = {tuple(point) for point in scene.parameters.boundary.tips[:, 0].tolist()}
    assert corners == {(0, 0), (4, 0), (4, 4), (0, 4), (1, 1), (2, 1), (2, 2), (1, 2)}
    assert (scene.parameters.boundary.count, area(scene)) == (8, 15)
    assert scene.parameters.downward == name.endswith(".svg")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('<circle cx="5" cy="5" r="2"/>', 4 * math.pi),
        ('<ellipse rx="3" ry="1" transform="skewX(40) scale(1 -2)"/>', 6 * math.pi),
        ('<path d="M0 0a2 1 30 1 0 1 1 2 1 30 0 0-1-1" transform="matrix(1 .5 0 1 0 0)"/>', None),
        ('<path d="M0 0a1 1 0 0 1 2 0z"/>', math.pi / 2),
        ('<path d="M0 0A2 1 90 0 0 0 4z"/>', math.pi),
        ('<rect width="4" height="3" rx="1"/>', 8 + math.pi),
        ('<path d="M0 0Q1 2 2 0z"/>', 4 / 3),
        ('<path d="M0 0C0 1 1 1 1 0z"/>', 0.6),
    ],
)
def test_curves_enclose_their_areas(tmp_path, body, expected):
    assert area(opened(tmp_path, "a.svg", svg(body))) == pytest.approx(expected or 2 * math.pi, rel=1e-4)


def test_a_finer_tolerance_gives_more_segments(tmp_path):
    body = svg('<circle r="2"/>')
    coarse, fine = (opened(tmp_path, "a.svg", body, curve_tolerance=one).parameters.boundary for one in (1e-3, 1e-7))
    assert fine.count / coarse.count == pytest.approx(100, rel=0.1)


def test_what_an_importer_leaves_out_or_assumes_is_told(tmp_path):
    unmarked = opened(tmp_path, "a.poly", FRAME_POLY + "0\n")
    assert area(unmarked) == 16 and "no hole point" in unmarked.notes[0]
    upright = opened(tmp_path, "a.obj", "v 0 7 0\nv 2 7 0\nv 0 7 1\nf 1 2 3")
    assert area(upright) == 1 and "x and −z" in upright.notes[0]
    assert "Text" in opened(tmp_path, "a.svg", svg('<circle r="1"/><text>hot</text>')).notes[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.obj", FRAME_OBJ + "l 1 2 3 4", r"open: there is a gap of 4 between \(0, 0\) and \(0, 4\)"),
        ("a.svg", svg(f'<path {PEN} d="M1 1H9V9H1V2"/><circle r="1"/>'), r"1 between \(1, 1\) and \(1, 2\).*<path>"),
        ("a.obj", FRAME_OBJ + "l 1 2 3 4 1 3", r"3 lines meet at \(0, 0\)"),
        ("a.obj", FRAME_OBJ + "l 1 2 9", "Line 9 .* no vertex 9"),
        ("a.obj", "v 1,500 1 0", "Line 1 .* decimal points"),
        ("a.obj", "v nan 1 0", "finite"),
        ("a.obj", FRAME_OBJ, "no lines"),
        ("a.obj", "v 0 0 0\nv 1 0 1\nv 0 1 0\nl 1 2 3 1", "not flat"),
        ("a.obj", FRAME_OBJ.encode("utf-16"), "UTF-8"),
        ("a.poly", FRAME_POLY[:-12], "only 6 segments"),
        ("a.poly", "0 2 0 0\n1 0\n1 1 2", r"\.node"),
        ("a.poly", "", "ends before"),
        ("a.svg", "<svg><path", "not well-formed"),
        ("a.svg", "<html/>", "no <svg>"),
        ("a.svg", svg(""), "no outline"),
        ("a.svg", svg("".join(f'<g id="g{k + 1}">' + f'<use href="#g{k}"/>' * 9 + "</g>" for k in range(9))), "copies"),
        ("a.svg", svg('<path d="M0 0H4V4L0"/>'), "cannot be understood"),
        ("a.svg", svg('<g id="a"><use href="#a"/></g>'), '<g id="a"> on line 1, a link leads back'),
        ("a.obj", FRAME_OBJ + "l 1 3 2 4 1", r"itself near \(2, 2\)"),
        ("a.obj", FRAME_OBJ + "v 0 0 1\nf 1 2 9\nf 2 4 9\nf 4 1 9", "The mesh is open"),
        ("a.toml", 'kind = "wos"\ncircles = [[0, 0, 5], [8, 0, 5]]', r"Loop 1 crosses .* loop 2 near \(4, -?3\)"),
        ("a.toml", 'kind = "wos"\npolygons = [[[0,0],[4,0],[4,4]], [[4,1],[6,1],[4,3]]]', "overlaps loop 2"),
        ("a.toml", 'kind = "wos"\npolygons = [[[0,0],[1,1],[2,2],[2,0],[1,1],[0,2]]]', "itself"),
        ("a.poly", FRAME_POLY.replace("4 4 1", "4 4 3") + "0", "gap of 4 between .* line 11"),
        ("a.poly", FRAME_POLY + "2\n1 .5 .5\n2 1.5 1.5", "every part has a hole point"),
        ("a.svgz", b"\x1f\x8b\x08", "cannot be unpacked"),
        ("a.dxf", b"AC1032\0\0\0", "not as DWG"),
        ("a.svg", svg('\n<rect id="r" width="calc(1px + 2%)" height="1"/>'), '<rect id="r"> on line 2, calc'),
        ("a.svg", svg('<circle r="1" style="transform: rotateX(9deg)"/>'), r"<circle> on line 1, rotatex\(9deg\)"),
        ("a.svg", svg('<path d="M0 0H4V4 # H0z"/>'), "the path at .*# H0z cannot be understood"),
        ("a.svg", svg('<rect width="50%" height="1"/>', ""), "no view box"),
        ("a.svg", svg("<text>hot</text>"), "no outline.*Text is left out"),
        ("a.svg", svg(f'<path {PEN} d="M0 0H4V4M0 0V4H4M0 0L4 4"/>'), r"3 lines meet at \(0, 0\): <path>"),
        ("a.svg", svg('<path d="M0 0L1 1z"/>'), "encloses nothing"),
        ("a.toml", 'kind = "wos"\npolygons = [[[0, 0], [1, 0], [1]]]', "lists of finite numbers"),
        ("a.toml", 'kind = "wos"\npolygons = [[[0, 0], [1, 0], [2, 0]]]', "encloses nothing"),
        ("a.toml", 'kind = "wos"\ncircles = [[0, 0, -1]]', "radius above 0"),
        ("a.toml", 'kind = "wos"\ncircles = [[1e12, 0, 1]]', "move it"),
        ("a.toml", 'kind = "wos"\noutline = "a.toml"', "not an outline"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_a_bad_outline_is_named_with_its_fault(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, name, text)


def test_an_open_surface_is_not_taken_for_its_flat_rim(tmp_path):
    (tmp_path / "tent.obj").write_text(FRAME_OBJ + "v 0 0 1\nf 1 2 9\nf 2 4 9\nf 4 1 9")
    with pytest.raises(InputError, match=r"not flat.*open at \(0, 0, 0\)"):
        opened(tmp_path, "a.toml", 'kind = "wos"\noutline = "tent.obj"')


def test_islands_nest_and_loops_may_touch_at_a_point():
    rings = problem(circles=[[0, 0, 3], [0, 0, 1], [0, 0, 2]])
    assert area(rings) == pytest.approx(6 * math.pi, rel=1e-4)
    assert (
        area(problem(polygons=[SQUARE, (np.array(SQUARE) + 1).tolist(), [[0, 0.5], [0.5, 0.25], [0.5, 0.75]]])) == 1.875
    )


def test_neumann_where_is_judged_on_the_boundary_and_cuts_a_segment():
    boundary = open_scene("wos_motz").parameters.boundary
    assert boundary.tips[: boundary.dirichlet_count] == pytest.approx(
        np.array([[[-1, 0], [0, 0]], [[1, 0], [1, 1]]]), abs=1e-9
    )
    assert boundary.count == 5
    strip = problem(polygons=[SQUARE], neumann_where="y == 0 and abs(x - 0.3) < 0.001").parameters.boundary
    assert strip.tips[strip.dirichlet_count :] == pytest.approx(np.array([[[0.299, 0], [0.301, 0]]]))


def test_a_boundary_on_the_threshold_of_neumann_where_is_refused():
    with pytest.raises(InputError, match="Leave a margin"):
        problem(polygons=[[[0, 0], [0.7, 0], [0, 0.3]]], neumann_where="x/0.7 + y/0.3 < 1")


def test_each_connected_part_needs_a_dirichlet_boundary_or_absorption():
    apart = {"circles": [[0, 0, 2], [0, 0, 1], [5, 0, 1]], "neumann_where": "true"}
    with pytest.raises(InputError, match="no unique solution inside loop 3"):
        problem(**apart, loops="2: dirichlet = 1")
    assert problem(**apart, loops="2, 3: dirichlet = 1").parameters.boundary.mixed
    assert problem(**apart, absorption=1).parameters.boundary.dirichlet_count == 0


@pytest.mark.parametrize(
    ("text", "line", "column", "reason"),
    [
        ("1: dirichlet = 1\n2: neumann = 2*z", 2, 16, "no 'z'"),
        ("1: 0; 3: 1", 1, 7, "no loop 3"),
        ("1: 0\n2, 1: 1", 2, 1, "already"),
        ("1: nuemann = 0", 1, 4, "as in"),
        ("dirichlet = 1", 1, 1, "as in"),
    ],
)
def test_a_mistake_in_a_loops_condition_is_pointed_at(text, line, column, reason):
    with pytest.raises(PlacedError, match=reason) as raised:
        problem(circles=[[0, 0, 2], [0, 0, 1]], loops=text)
    assert (raised.value.key, raised.value.line, raised.value.column) == ("loops", line, column)


def test_a_scene_file_takes_numbers_for_formulas_and_a_file_beside_it(tmp_path):
    (tmp_path / "frame.obj").write_text(FRAME_OBJ + "l 1 2 3 4 1")
    text = 'kind = "wos"\noutline = "frame.obj"\ndirichlet = 2.5\nsource = 1\nneumann_where = false\nsolution = 0'
    scene = opened(tmp_path, "a.toml", text)
    assert (scene.parameters.dirichlet, scene.parameters.solution, area(scene)) == ("2.5", "0", 16)
