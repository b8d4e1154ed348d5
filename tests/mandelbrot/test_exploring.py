"""Gestures, the iteration limit and the minibrot tool."""

import json
import tomllib
from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pytest

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.mandelbrot.parameters import JULIA, MINIBROT, NEWTON, UNSTRETCH
from simloupe.scenes.viewing.navigation import Gesture
from simloupe.scenes.viewing.tools import ToolUse
from support import computed

PLACES = tomllib.loads((Path(__file__).parents[1] / "data" / "formulas.toml").read_text())


def view(**settings):
    return open_scene("mandelbrot_abyss", {"frames": 1, "width": 40, "height": 20, "iterations": 4000} | settings)


def visited(scene, tool=MINIBROT, *places):
    work = scene.runner("exact", ["count"]).simulation.use(ToolUse(tool.name, places), 0, 2.0)
    with pytest.raises(StopIteration) as finished:
        while True:
            next(work)
    return finished.value.value


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_drag_moves_a_deep_picture_by_whole_pixels_and_keeps_the_reference(mirrored):
    scene = view(re="0", im="1", zoom="1e500", rotation=40, mirrored=mirrored)
    moved, _ = scene.parameters.navigated(Gesture(dx=0.25, dy=-0.1), 0)
    assert moved.reference_point() == (0, 1)
    before, after = (computed(scene.with_parameters(one), 0).read("smooth") for one in (scene.parameters, moved))
    assert np.abs(after[:-2, 5:] - before[2:, :-5]).max() < 0.01


def test_zooming_at_the_cursor_holds_its_point_and_needs_one_new_reference():
    scene, references = view(re="0", im="1", zoom="1e400").parameters, set()
    for _ in range(60):
        scene, _ = scene.navigated(Gesture(zoom=1.25, x=0.5, y=-0.25), 0)
        references.add(scene.reference_point())
    assert len(references) == 2
    assert float(Decimal(scene.zoom) / Decimal("1e400")) == pytest.approx(1.25**60, rel=1e-3)
    with localcontext(prec=500):
        (re, im), height = scene.centre, 4 / Decimal(scene.zoom)
        assert abs(re + height / 2 - Decimal("2e-400")) < Decimal("1e-405")
        assert abs(im + height / 4 - 1 - Decimal("1e-400")) < Decimal("1e-405")


@pytest.mark.parametrize("zoom", ["300", "1e30"])
def test_rotation_is_clockwise_and_a_mirror_turns_the_picture_over(zoom):
    upright, turned, mirrored = (
        computed(view(zoom=zoom, width=20, **more), 0).read("count")
        for more in ({}, {"rotation": 90}, {"mirrored": True})
    )
    assert np.mean(np.rot90(upright, -1) == turned) > 0.9 > np.mean(np.rot90(upright) == turned)
    assert np.mean(upright[::-1] == mirrored) > 0.9 > np.mean(upright == mirrored)


@pytest.mark.parametrize("start", [100, 1_000_000])
def test_the_limit_settles_where_little_is_hidden(start):
    scene = view(zoom="1e30", iterations=start)
    for _ in range(20):
        scene = scene.with_settings((runner := computed(scene, 0)).simulation.retuned(0))
    assert runner.simulation.retuned(0) == {}
    assert 1000 < scene.parameters.iterations < 50_000
    assert np.mean(runner.read("count") == scene.parameters.iterations) < 0.005
    assert computed(view(zoom="1e30", iterations=start, adaptive=False), 0).simulation.retuned(0) == {}


def test_the_minibrot_on_the_needle_is_found():
    effect = visited(view(re="-1.76", im="0.01", zoom="30"))
    assert "period 3," in effect.message
    assert float(effect.settings["re"]) == pytest.approx(-1.7548776662, abs=1e-8)
    assert float(effect.settings["im"]) == 0
    assert float(effect.settings["zoom"]) == pytest.approx(52.5, rel=0.01)


def test_a_deep_minibrot_is_framed():
    scene = view(re="0", im="1", zoom="1e170")
    there = scene.with_settings(visited(scene).settings)
    assert Decimal(there.parameters.zoom) > Decimal("1e335")
    inside = computed(there, 0).read("count") == there.parameters.iterations
    assert inside.mean() == pytest.approx(1.507 / 32, rel=0.25)  # the set's area, in a view 8 by 4


@pytest.mark.parametrize("name", ["burning ship", "tricorn 3", "power 8"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_another_formulas_minibrot_has_the_whole_sets_shape(name, mirrored):
    def moments(scene):
        rows, columns = np.nonzero(computed(scene, 0).read("count") == scene.parameters.iterations)
        return np.sqrt(np.linalg.eigvalsh(np.cov(rows, columns)))

    step = {key: value for key, value in PLACES[name].items() if key in ("formula", "power")} | {
        "width": 48,
        "height": 48,
    }
    scene = view(**PLACES[name] | step | {"zoom": "1e12", "stretch": 1, "rotation": 30, "mirrored": mirrored})
    there = scene.with_settings(visited(scene).settings)
    assert moments(there) == pytest.approx(moments(view(**step, re="0", im="0", zoom="1", iterations=200)), rel=0.08)


def test_unstretching_finds_the_stretch_of_the_minibrots_there():
    scene = view(**PLACES["burning ship"] | {"zoom": "1e12", "stretch": 1, "rotation": 30})
    found, minibrots = visited(scene, UNSTRETCH).settings, visited(scene).settings
    assert found["stretch"] > 1.1 and found == pytest.approx({key: minibrots[key] for key in found}, rel=0.01)


def test_a_click_starts_newtons_zoom_and_it_can_stop_part_of_the_way():
    scene, place = view(re="-1.8", im="0", zoom="10"), (0.5 + 0.0451 / 0.8, 0.5)
    whole, half = (visited(scene.with_settings({"newton_depth": share}), NEWTON, place) for share in (1, 0.5))
    assert "period 3," in whole.message and half.settings["re"] == whole.settings["re"]
    assert float(half.settings["zoom"]) == pytest.approx((10 * 52.5) ** 0.5, rel=0.01)
    assert "period 4," in visited(scene, NEWTON, (0.5 - 0.1408 / 0.8, 0.5)).message


def test_find_prints_and_saves_the_place(cli, tmp_path):
    start = ["find", "mandelbrot_seahorse", "--size=80x40", "--set=re=-1.8", "--set=im=0", "--set=zoom=10"]
    ran = cli(*start, "--at=25,20", "--depth=0.75", "--save-state", tmp_path / "there.kfr")
    found, saved = json.loads(ran.out), open_scene(tmp_path / "there.kfr").parameters
    assert float(found["re"]) == pytest.approx(-1.9407998065) and "75% of the way" in ran.err
    assert (saved.centre[0], saved.deepest) == (Decimal(found["re"]), Decimal(found["zoom"]))
    for arguments, message in (([*start, "--at=80,0"], "not a pixel"), (["find", "nbody_galaxy"], "no places")):
        ran = cli(*arguments)
        assert ran.status == 2 and message in ran.err


def test_an_automatic_limit_is_fitted_before_an_export_and_recorded(cli, tmp_path):
    (place := tmp_path / "a.kfr").write_text(
        f"Re: {(deep := view().parameters).re}\nIm: {deep.im}\nZoom: 1e30\nIterations: 9"
    )
    assert cli("dump", place, "--size=16x9", "--set=iterations=auto", "--dir", tmp_path).status == 0
    recipe = json.loads((tmp_path / "a.json").read_text())["scene"]
    assert 1000 < recipe["iterations"] < 50_000 and not recipe["auto_limit"]
    assert np.mean(np.fromfile(tmp_path / "a-f0000.f32", "<f4") == recipe["iterations"]) < 0.02


def test_the_julia_set_under_the_cursor_is_the_one_that_a_click_opens():
    scene = view(**{"formula": "burning_ship", "re": "-0.5", "im": "-0.5", "zoom": "2"})
    julia = scene.with_settings(visited(scene, JULIA, (0.55, 0.6)).settings)
    assert list(map(float, julia.parameters.julia)) == pytest.approx([-0.3, -0.7])
    sketch = scene.parameters.inset(0.1, 0.1, 0)
    same = julia.with_settings({"width": len(sketch), "height": len(sketch), "zoom": "1.136", "iterations": 118})
    inside = computed(same, 0).read("count") == 118
    assert inside.mean() > 0.03 and np.mean(inside != (sketch == sketch[inside][len(sketch)])) < 0.01
    assert julia.with_settings(visited(julia, JULIA, (0, 0)).settings).parameters.centre == julia.parameters.julia_point


def test_far_from_the_set_there_is_no_minibrot():
    with pytest.raises(InputError, match="No minibrot"):
        visited(view(re="1", im="1", zoom="1e20"))
