"""The window as a whole: its look, its layout and its help."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMessageBox, QPushButton

from simloupe.ui.application import open_window
from simloupe.ui.dialogs.keys import KeysDialog
from simloupe.ui.documents import preferences
from support import DISK, small


def test_themes_and_the_full_screen(driver):
    driver.show(small(DISK))
    window = driver.window
    driver.choose("Light or dark")
    light = driver.pixels(window.form).mean()
    driver.choose("Light or dark")
    assert light > 200 and driver.pixels(window.form).mean() < 60
    driver.choose("Full screen")
    assert not window.form.isVisible() and window.view.isVisible()
    driver.choose("Leave a tool or the full screen")
    assert window.form.isVisible() and not window.editor.isVisible()


def test_the_layout_and_the_unfolded_timings_are_remembered(qtbot):
    def opened():
        return open_window(small(DISK), "auto", "exact")

    preferences.Preferences().save()  # an earlier window may have hidden its timings
    with opened() as window:
        window.resize(1200, 660)
        qtbot.mouseClick(window.overlay, Qt.MouseButton.LeftButton)
        assert window.overlay.table.isVisible()
        window.close()
    try:
        with opened() as window:
            assert window.height() == 660 and window.overlay.table.isVisible()
    finally:
        preferences.Preferences().save()


def test_help_lists_the_keys(driver, monkeypatch):
    shown = []
    monkeypatch.setattr(QMessageBox, "about", lambda *given: shown.append(given[-1]))
    driver.choose("Mouse and keys")
    driver.choose("About Simloupe")
    keys = driver.window.findChild(KeysDialog)
    listed = {label.text() for label in keys.findChildren(QLabel)}
    keys.close()
    assert {"Ctrl+Shift+C", "Copy as command line"} <= listed and "taichi 1.7.4" in shown[0]


def test_another_scene_leaves_the_screen_full(driver):
    driver.show(small(DISK))
    driver.choose("Full screen")
    driver.player.open(small("sculpt"))
    parts = (driver.window.editor, driver.window.toolbar)
    assert not any(part.isVisible() for part in parts)
    driver.choose("Full screen")
    assert all(part.isVisible() for part in parts)
    driver.choose("Full screen")
    driver.player.open(small("softmax_f32_4096x4096"))
    driver.choose("Full screen")
    assert not any(part.isVisible() for part in parts)


def test_no_two_actions_share_a_key(driver):
    keys = [key.toString() for action in driver.menus.actions.values() for key in action.shortcuts()]
    assert len(keys) > 20 and sorted(keys) == sorted(set(keys))


def test_the_view_gets_the_keys_of_a_button_that_goes(driver):
    driver.show(small(DISK))
    window, button = driver.window, driver.window.verification.findChild(QPushButton)
    window.activateWindow()
    driver.wait(window.isActiveWindow)
    for allow in (button.setVisible, button.setEnabled):
        button.setFocus()
        assert button.hasFocus()
        allow(False)
        allow(True)
        assert window.view.hasFocus()


def test_a_tall_window_leaves_no_gaps_among_the_checks(driver):
    window, size = driver.window, driver.window.size()
    window.panels.turn_to("Checks")
    window.resize(size.width(), 1100)
    driver.wait(lambda: window.panels.height() > 1000)
    counts = window.verification.counts
    spare = counts.height() - counts.sizeHint().height()
    window.resize(size)
    assert spare == 0
