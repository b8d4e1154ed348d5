"""Gestures, the iteration limit and the minibrot tool."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

from simloupe.export.painter import Painter
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.mandelbrot import simulation as mandelbrot
from simloupe.scenes.mandelbrot.parameters import MINIBROT
from simloupe.scenes.viewing.navigation import Gesture
from simloupe.scenes.viewing.tools import ToolUse
from support import computed


def view(**settings):
    return open_scene("mandelbrot_abyss", {"frames": 1, "width": 40, "height": 20, "iterations": 4000} | settings)


def visited(scene):
    work = computed(scene, 0).simulation.use(ToolUse(MINIBROT.name), 0, 2.0)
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


def test_far_from_the_set_there_is_no_minibrot():
    with pytest.raises(InputError, match="No minibrot"):
        visited(view(re="1", im="1", zoom="1e20"))


def test_recolouring_recomputes_nothing(monkeypatch):
    scene = view(zoom="1e30", look={"outline": 0})
    runner, painter = computed(scene, 0), Painter((40, 20), 1)
    plain = painter.paint(runner.simulation, "smooth").astype(int)
    monkeypatch.setattr(mandelbrot, "perturbed", None)
    assert runner.adopt(scene.with_settings({"look.outline": 2}).parameters)
    runner.seek(0)
    share = painter.paint(runner.simulation, "smooth")[..., :3].sum(axis=-1) / plain[..., :3].sum(axis=-1)
    distance = runner.read("distance")
    assert np.median(share[distance < 0.05]) < 0.5 < 0.7 < np.median(share[distance > 1])
