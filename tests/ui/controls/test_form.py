"""The form's sliders, its fold and its keys."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from simloupe.scenes.files.opening import open_scene
from simloupe.ui.playback import history
from support import DISK, small

LEFT, Key = Qt.MouseButton.LeftButton, Qt.Key


@pytest.fixture
def form(driver, qtbot):
    driver.window.activateWindow()
    driver.wait(driver.window.isActiveWindow)
    yield driver.window.form
    if driver.window.form.more.isChecked():
        driver.window.form.more.click()


def look_at(driver, scene):
    """Without waiting for a picture."""
    driver.player.open(scene)
    driver.player.set_playing(False)
    QApplication.processEvents()


def drag(qtbot, slider, *shares, after_each=lambda: None):
    qtbot.mousePress(slider, LEFT, pos=slider.point_of(slider.value()).toPoint())
    for share in shares:
        qtbot.mouseMove(slider, QPoint(round(share * slider.width()), 5))
        after_each()
    qtbot.mouseRelease(slider, LEFT)


def type_into(qtbot, box, text, key=Key.Key_Return):
    box.setFocus()
    box.selectAll()
    qtbot.keyClicks(box, text)
    qtbot.keyClick(box, key)


def test_a_drag_acts_live_and_is_one_step_of_undo_however_slow(driver, form, qtbot, monkeypatch):
    driver.show(small("mandelbrot_seahorse", frames=1))
    monkeypatch.setattr(history, "_SECONDS_IN_A_STROKE", 0)
    player, slider, pictures = driver.player, form.sliders["look.offset"], [driver.pixels()]
    before = player.parameters
    drag(qtbot, slider, 0.5, 0.2, after_each=lambda: (driver.settle(), pictures.append(driver.pixels())))
    assert np.abs(np.diff(pictures, axis=0)).mean(axis=(1, 2, 3)).min() > 5
    first = player.parameters
    assert first.look.offset == pytest.approx(0.2, abs=0.04) == float(form.editors["look.offset"].text())
    drag(qtbot, slider, 0.6, 0.7)
    assert driver.window.view.hasFocus()
    for expected in (first, before):
        driver.choose("Undo")
        assert player.parameters == expected and slider.track.stops[slider.value()] == expected.look.offset


def test_a_dragged_limit_is_not_retuned(driver, form, qtbot):
    driver.show(small("mandelbrot_seahorse", frames=1, iterations=640))
    drag(qtbot, form.sliders["iterations"], 0.3, -1)
    driver.settle()
    assert driver.player.parameters.iterations == 20


def test_drags_cannot_climb_but_a_typed_value_is_kept(driver, form, qtbot):
    look_at(driver, small(DISK))
    player = driver.player
    for _ in range(3):
        drag(qtbot, form.sliders["bodies"], 0.1, 2)
    assert player.parameters.bodies == 2 * 301
    type_into(qtbot, form.editors["bodies"], "1,001")
    assert form.sliders["bodies"].track.stops[form.sliders["bodies"].value()] == player.parameters.bodies == 1001
    type_into(qtbot, form.editors["exposure"], "55.5")
    slider = form.sliders["exposure"]
    drag(qtbot, slider)  # a touch on the handle
    qtbot.keyClick(slider, Key.Key_Right)
    assert slider.value() == slider.maximum() and player.parameters.exposure == 55.5
    qtbot.keyClick(slider, Key.Key_Home)
    assert player.parameters.exposure == 0.1


def test_enter_and_escape_give_the_keys_back(driver, form, qtbot):
    look_at(driver, small(DISK))
    box, view, player = form.editors["dt"], driver.window.view, driver.player
    type_into(qtbot, box, "0.001")
    assert player.parameters.dt == 0.001 and view.hasFocus()
    type_into(qtbot, box, "0.002", Key.Key_Escape)
    assert (player.parameters.dt, box.text()) == (0.001, "0.001") and view.hasFocus()
    type_into(qtbot, box, "-1")
    assert box.hasFocus() and "at least" in form.error.text() and form.error.isVisible()
    qtbot.keyClick(box, Key.Key_Escape)
    assert box.text() == "0.001" and view.hasFocus() and form.error.isHidden()
    for control in (form.editors["integrator"], form.sliders["dt"]):
        control.setFocus()
        qtbot.keyClick(control, Key.Key_Escape)
        assert view.hasFocus()
    type_into(qtbot, box, "0.003", Key.Key_Tab)
    assert player.parameters.dt == 0.003 and form.sliders["dt"].hasFocus()
    type_into(qtbot, box, "0.00", Key.Key_4)
    qtbot.mouseClick(form.more, LEFT)
    assert player.parameters.dt == 0.004 and view.hasFocus()


def test_escape_drops_a_mistaken_line_of_the_editor(driver, form, qtbot):
    look_at(driver, small("wos_heat_sink", width=16, height=16))
    editor, before = driver.window.editor, driver.player.parameters
    type_into(qtbot, field := editor.fields["source"], "1 +")
    assert editor.has_a_mistake and field.hasFocus()
    qtbot.keyClick(field, Key.Key_Escape)
    assert field.toPlainText() == before.source and not editor.has_a_mistake and driver.window.view.hasFocus()
    type_into(qtbot, field, "2")
    assert driver.player.parameters.source == "2" and driver.window.view.hasFocus()


def test_a_refused_choice_goes_back_to_the_one_in_use(driver, form, qtbot):
    look_at(driver, open_scene("nbody_planets", {"integrator": "radau15"}))
    qtbot.keyClick(form.editors["solver"], Key.Key_End)
    assert "sums every pair" in form.error.text() and form.editors["solver"].currentText() == "auto"


def test_the_rest_is_behind_the_fold_and_the_wheel_only_scrolls(driver, form, qtbot):
    look_at(driver, small("mandelbrot_seahorse", frames=1))
    before, bar = driver.player.parameters, form.scroller.verticalScrollBar()
    assert {key for key, field in form.fields.items() if field.isVisible()} == set(before.featured)
    form.more.setFocus()
    qtbot.keyClick(form.more, Key.Key_Space)
    driver.wait(bar.maximum)
    assert all(field.isVisible() for field in form.fields.values())
    for control in (form.sliders["power"], form.editors["formula"], form.editors["look.palette"].names):
        bar.setValue(0)
        control.setFocus()
        place = QPointF(control.mapTo(driver.window, control.rect().center()))
        QTest.wheelEvent(driver.window.windowHandle(), place, QPoint(0, -120))
        assert driver.player.parameters == before and bar.value() > 0


def test_lamps_are_added_set_and_removed(driver, form, qtbot):
    look_at(driver, scene := small("sculpt", shape="sphere(1)", look={"traced": "never"}))
    form.more.click()
    for _ in range(2):
        form.buttons["light.lamps"].click()
    type_into(qtbot, form.editors["light.lamps.2.position"], "[1, 2.5, 3]")
    type_into(qtbot, form.editors["light.lamps.2.colour"], "pink?")
    assert "#ffeedd" in form.error.text()
    qtbot.keyClick(form.editors["light.lamps.2.colour"], Key.Key_Escape)
    qtbot.keyClick(form.sliders["light.lamps.2.radiance"], Key.Key_End)
    form.buttons["light.lamps.1"].click()
    as_written = [{"position": [1, 2.5, 3], "radiance": 100}]
    assert driver.player.parameters == scene.with_settings({"light.lamps": as_written}).parameters
    assert form.editors["light.lamps.1.radiance"].text() == "100" and "light.lamps.2.radiance" not in form.editors
