"""Dragging a slice through a mesh, and turning the mesh."""

import pytest
from PySide6.QtCore import QPoint, Qt

from simloupe.scenes.viewing.marks import Handle
from support import small


def test_a_handle_drags_the_slice_and_a_drag_elsewhere_orbits_without_starting_again(driver, qtbot):
    driver.show(small("wos_exchanger", width=7, height=5, epsilon=0.01), 2)
    view, player = driver.window.view, driver.player

    def drag(start, end):
        start, end = (QPoint(round(x * view.width()), round(y * view.height())) for x, y in (start, end))
        qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=start)
        qtbot.mouseMove(view, end)
        qtbot.mouseRelease(view, Qt.MouseButton.LeftButton, pos=end)
        driver.settle()

    before, turn = driver.pixels(), player.parameters.view.turn
    drag((0.5, 0.5), (0.52, 0.5))
    assert player.parameters.view.turn < turn and player.wanted.index == 2 and (driver.pixels() != before).mean() > 0.05
    (handle,) = (mark for mark in player.picture.marks if isinstance(mark, Handle))
    drag(handle.place, Handle("", handle.start, handle.end, 0.8).place)
    assert player.parameters.slice.at == pytest.approx(0.8, abs=0.03) and player.wanted.index == 0
