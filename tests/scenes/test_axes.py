"""A picture's axes agree with the points that its cells were computed at."""

from decimal import Decimal

import numpy as np
import pytest

from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.viewing.axes import PictureAxis
from simloupe.scenes.viewing.marks import ColourBar
from support import MANDELBROT, WALKS, small

MAGNIFIED = {"view.zoom": 1.7, "view.x": 0.1, "view.y": -0.2}
CELLS = np.array([3, 50, 77])


def read_off(scene, index=0, aspect=1.9):
    channel = scene.channel(None)
    simulation = scene.runner("exact", [channel]).simulation
    axes, places = simulation.axes(channel, index, aspect), simulation.projection(channel, aspect).places(CELLS)
    lines = (np.polyfit(axis.places, axis.values, 1) for axis in (axes.x, axes.y))
    return np.array([np.polyval(line, along) for line, along in zip(lines, places, strict=True)])


def sampled(grid):
    c = grid.origin + CELLS % grid.columns * grid.by_column + CELLS // grid.columns * grid.by_row
    return c.real, c.imag


@pytest.mark.parametrize(
    ("name", "points"),
    [
        (MANDELBROT, lambda scene: sampled(scene.grid(2))),
        ("ensemble_jupiter", lambda scene: scene.values_at(CELLS)),
        ("wos_disk", lambda scene: scene.centres(CELLS % scene.width, CELLS // scene.width)[:2]),
        (WALKS, lambda scene: scene.starts()[:, CELLS]),
        ("wos_heat_sink", lambda scene: scene.boundary.outline.placed(scene.points_of(CELLS).T).T),
    ],
)
def test_cells_lie_at_their_points(name, points):
    scene = small(name, **MAGNIFIED)
    assert read_off(scene, 2) == pytest.approx(np.array(points(scene.parameters)), rel=1e-5, abs=1e-5)


def test_a_deep_view_is_measured_from_its_centre():
    scene = open_scene("mandelbrot_abyss", {"frames": 1, "zoom": "3e500", "width": 19, "height": 10})
    view, zoom = scene.parameters, Decimal("3e500")
    axes = scene.runner("exact", ["count"]).simulation.axes("count", 0, 1.9)
    re, im = map(Decimal, view.place_at(0.95, 0.5, zoom, zoom))
    assert axes.x.title.endswith("/ 1e-500") and view.re[:20] in axes.note
    corner = [float((part - centre).scaleb(500)) for part, centre in zip((re, im), view.centre, strict=True)]
    assert [axes.x.values[1], axes.y.values[1]] == pytest.approx(corner, rel=1e-5)


@pytest.mark.parametrize("values", [(0, 1), (70, 15), (-3e-9, 1e-9), (1e30, 5e30), (-0.74364, -0.74363), (-0.5, 2.5)])
def test_a_tick_reads_as_the_value_at_its_place(values):
    ticks = PictureAxis("x", values, (-0.2, 0.9)).ticks(6)
    assert 2 <= len(ticks) <= 7
    for place, text in ticks:
        expected = np.interp(place, (-0.2, 0.9 + 1e-12), values)
        assert float(text.replace("−", "-")) == pytest.approx(expected, abs=1e-6 * np.ptp(values))


def test_the_ends_of_a_narrow_colour_bar_differ():
    assert ColourBar("magma", 300.001, 300.004, "T").ends == ("300.001", "300.004")
    assert ColourBar("magma", -1234.5, 0.12345, "T").ends == ("−1230", "0.123")
