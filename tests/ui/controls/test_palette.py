"""The palette's editor."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QFileDialog

from support import small

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


def test_stops_are_dragged_added_and_removed_with_no_new_frame(driver, qtbot, tmp_path, monkeypatch):
    driver.show(small("mandelbrot_seahorse", frames=1, look={"palette": ["red", "white", "blue", "black"]}))
    driver.wait(lambda: not driver.player.picture.improvable and not driver.player.busy)
    editor, serial, before = driver.window.form.editors["look.palette"], driver.player.picture.serial, driver.pixels()
    bar = editor.bar

    def places():
        return {stop[:7]: round(float(stop[8:-1]) / 5) * 5 for stop in driver.player.parameters.look.palette}

    qtbot.mousePress(bar, LEFT, pos=bar.point_of(0.25).toPoint())
    for place in (0.4, 0.6):  # past its neighbour
        qtbot.mouseMove(bar, bar.point_of(place).toPoint())
    qtbot.mouseRelease(bar, LEFT, pos=bar.point_of(0.6).toPoint())
    assert places() == {"#ff0000": 0, "#0000ff": 50, "#ffffff": 60, "#000000": 75}
    driver.settle()
    assert np.abs(driver.pixels() - before).mean() > 5 and driver.player.picture.serial == serial
    qtbot.mouseClick(bar, RIGHT, pos=bar.point_of(0.75).toPoint())
    qtbot.mouseDClick(bar, LEFT, pos=bar.point_of(0.2).toPoint())
    (dialog := bar.findChild(QColorDialog)).setCurrentColor(QColor("#00ff00"))
    dialog.accept()
    assert places() == {"#ff0000": 0, "#00ff00": 20, "#0000ff": 50, "#ffffff": 60}
    for name in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(tmp_path / "mine.map"), ""))
    editor.save.click()
    editor.load.click()
    assert len(driver.player.parameters.look.palette) == 256 and driver.player.parameters.look.palette[0] == "#ff0000"
    for _ in range(4):
        driver.window.history.undo()
    assert driver.player.parameters.look.palette == ("#ff0000", "#ffffff", "#0000ff", "#000000")
