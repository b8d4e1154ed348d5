"""Panning, framing, and shapes that are too far away to be drawn."""

import numpy as np
import pytest

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.viewing.navigation import Gesture
from support import computed

SIZE = {"width": 60, "height": 40}


def covered(scene):
    """The rows and the columns of the pixels that show the shape."""
    return np.nonzero(computed(scene, 0, "fast").read("shade"))


def test_a_pan_keeps_the_target_under_the_cursor():
    scene = open_scene("sculpt", SIZE | {"shape": "sphere(0.3)"})
    parameters, _ = scene.parameters.navigated(Gesture(0.25, -0.1, pans=True), 0)
    assert np.mean(covered(scene.with_parameters(parameters)), axis=1) == pytest.approx((19.5 - 4, 29.5 + 10), abs=0.4)


@pytest.mark.parametrize("shape", ["sphere(300).move(2000, 0, -900)", "sphere(0.002).move(0, 1, 0)"])
def test_framing_fills_the_view_with_the_shape(shape):
    scene = open_scene("sculpt", SIZE | {"shape": shape})
    framed = scene.with_settings(scene.parameters.framed(0, 1.5))
    rows, columns = covered(framed)
    assert (rows.mean(), columns.mean()) == pytest.approx((19.5, 29.5), abs=0.5) and 18 < np.ptp(rows) < 38
    assert not framed.parameters.advice()


def test_an_endless_shape_cannot_be_framed():
    with pytest.raises(InputError, match="nothing to frame"):
        open_scene("sculpt", {"shape": "plane()"}).parameters.framed(0, 1)


def test_a_shape_beyond_far_gets_advice_that_works():
    scene = open_scene("sculpt", SIZE | {"shape": "sphere(100)", "camera.position": (0, 0, 500)})
    (note,) = scene.notes
    assert "far is 40" in note and not len(covered(scene)[0])
    mended = scene.with_settings(dict(one.split("=") for one in note[:-1].split("Set ")[1].split(" and ")))
    assert len(covered(mended)[0]) > 400 and not mended.parameters.advice()
    assert not open_scene("sculpt", {"shape": "sphere(1) | sphere(1).move(300, 200, 500) | plane(-1)"}).notes
