"""A file that takes long to read leaves the window alive."""

import threading

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QPushButton

from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.geometry.svg import paths


def test_a_slow_drawing_is_read_aside_and_can_be_cancelled(driver, tmp_path, monkeypatch):
    (path := tmp_path / "huge.svg").write_text('<svg><circle r="2"/><circle r="1"/></svg>')
    before, read, allowed, shapes = driver.player.wanted.scene, paths.subpaths, threading.Event(), []
    monkeypatch.setattr(paths, "subpaths", lambda *given: (allowed.wait(60), shapes.append(given), read(*given))[2])

    def meanwhile(act):
        dialog = QApplication.activeModalWidget()
        act(dialog) if dialog else QTimer.singleShot(10, lambda: meanwhile(act))

    meanwhile(lambda dialog: dialog.findChild(QPushButton).click())
    driver.drop(path)
    driver.wait(lambda: "huge.svg was cancelled" in driver.window.notice.text())
    allowed.set()
    driver.wait(lambda: not any(thread.name == "reader" for thread in threading.enumerate()))
    assert driver.player.wanted.scene.name == before.name and len(shapes) == 1
    allowed.clear()
    meanwhile(lambda _: allowed.set())
    driver.drop(path)
    driver.wait(lambda: driver.player.wanted.scene.name == "huge")
    assert len(shapes) == 3


def test_a_setting_that_has_the_drawing_read_again_leaves_the_window_alive(driver, qtbot, tmp_path, monkeypatch):
    (path := tmp_path / "ring.svg").write_text('<svg><circle r="3"/></svg>')
    driver.player.open(open_scene(path, {"width": 16, "height": 16, "frames": 1}))
    read, allowed, threads, form = paths.subpaths, threading.Event(), [], driver.window.form

    def slowly(*given):
        threads.append(threading.current_thread())
        assert threads[-1] is not threading.main_thread() and allowed.wait(60)
        return read(*given)

    def once_asked():
        if QApplication.activeModalWidget():
            box.editingFinished.emit()  # as when the dialog takes the focus
            slider_is_down.append(slider.isSliderDown())
            allowed.set()
        else:
            QTimer.singleShot(10, once_asked)

    monkeypatch.setattr(paths, "subpaths", slowly)
    box, slider, slider_is_down = form.editors["curve_tolerance"], form.sliders["curve_tolerance"], []
    slider.setSliderDown(True)
    once_asked()
    box.selectAll()
    qtbot.keyClicks(box, "0.002\r")
    assert driver.player.parameters.curve_tolerance == 0.002 and len(threads) == 1 and slider_is_down == [False]
    assert driver.window.comparison.form.set("curve_tolerance", "0.004") and len(threads) == 2
