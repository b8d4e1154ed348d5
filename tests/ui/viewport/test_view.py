"""The picture, the gestures made on it, and the timings beside it."""

import json

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent

from simloupe.scenes.viewing.navigation import Gesture
from support import DISK, MANDELBROT, small


@pytest.mark.parametrize("name", [DISK, MANDELBROT, "mandelbrot_seahorse", "raymarch_carousel"])
def test_dragging_and_scrolling_move_the_view(driver, qtbot, name):
    driver.show(small(name), 1)
    view, pictures = driver.window.view, [driver.pixels()]
    qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(200, 200))
    qtbot.mouseMove(view, QPoint(260, 230))
    qtbot.mouseRelease(view, Qt.MouseButton.LeftButton, pos=QPoint(260, 230))
    driver.settle()
    pictures.append(driver.pixels())
    place, buttons = QPointF(200, 200), (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    view.wheelEvent(QWheelEvent(place, place, QPoint(), QPoint(0, 360), *buttons, Qt.ScrollPhase.NoScrollPhase, False))
    driver.settle()
    pictures.append(driver.pixels())
    assert (np.abs(np.diff(pictures, axis=0)).mean(axis=(1, 2, 3)) > 1).all()
    assert driver.check_log.failed == 0


def test_the_overlay_shows_each_kernel_and_the_parts_of_a_frame(driver):
    driver.show(small("raymarch_carousel"))
    driver.player.set_playing(True)
    driver.wait(lambda: driver.player.picture.index > 3)
    driver.window.overlay.refresh()
    names = {line[:20].strip() for line in driver.window.overlay.lines()}
    assert {"balls shade", "kernels", "copies", "host", "idle", "frame", "memory"} <= names
    *parts, frame = driver.window.overlay.breakdown().values()
    assert sum(parts) == pytest.approx(frame) and min(parts[:2]) > 0
    assert "frames/s" in driver.window.overlay.text()


def test_the_old_picture_follows_a_gesture_before_the_new_one_comes(driver):
    driver.show(small("mandelbrot_seahorse"), 0)
    before = driver.pixels()
    driver.player.navigate(Gesture(dx=40 / driver.window.view.height()))
    assert np.abs(driver.pixels()[:, 40:] - before[:, :-40]).mean() < 0.5  # no event has been handled meanwhile
    driver.settle()
    assert driver.window.view.frame() == driver.window.view.rect()
    assert np.abs(driver.pixels()[:, 40:] - before[:, :-40]).mean() < 3


def test_timings_are_saved_as_a_chrome_trace(driver, tmp_path):
    driver.show(small("raymarch_carousel"), 2)
    driver.window.overlay.save_trace(tmp_path / "trace.json")
    events = [one for one in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if one["ph"] == "X"]
    assert {"balls march", "copies", "frame"} <= {one["name"] for one in events if one["args"]["frame"] == 2}
    assert all(one["ts"] >= 0 and one["dur"] > 0 for one in events)


def test_a_click_on_a_map_plays_that_system_and_undo_comes_back(driver):
    scene = small("ensemble_three_body")
    driver.show(scene)
    driver.window.view.clicked.emit((0.5, 0.5))
    driver.wait(lambda: driver.player.wanted.scene.model.kind == "nbody" and driver.player.picture.index > 0)
    assert np.array_equal(
        driver.player.parameters.start().position, scene.parameters.systems(np.array([38]))[1:4, :, 0]
    )
    driver.choose("Undo")
    assert driver.player.parameters == scene.parameters
