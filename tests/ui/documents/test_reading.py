"""A file that takes long to read leaves the window alive."""

import threading

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QPushButton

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
