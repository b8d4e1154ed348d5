"""Bookmarks and lessons in the real window."""

import importlib.util
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QFileDialog, QLineEdit, QMessageBox, QPlainTextEdit

from planted.harness import planted_copy
from simloupe.dumps.opening import open_frames
from simloupe.engine.comparison import ComparisonSetup
from simloupe.lessons.reading import read_lesson
from simloupe.lessons.shipped import shipped_path
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.saving import save_scene
from simloupe.scenes.viewing.navigation import Gesture
from simloupe.ui.lessons import bookmarks
from simloupe.ui.widgets import theme
from support import DISK, small, small_arguments

Button, SEAHORSE = QMessageBox.StandardButton, "mandelbrot_seahorse"
TWO_STEPS = """kind = "lesson"
scene = { preset = "nbody_figure_eight" }
[[step]]
title = "<b>One</b>"
frame = 3
[[step]]
title = "Two"
note = "A note."
frame = 12
play_from = 0
plot = "Drift"
scene = { integrator = "euler", dt = 0.2 }
comparison = { mode = "beside", settings = { integrator = "radau15" } }
"""


@pytest.fixture
def answer(driver, monkeypatch):
    """Answers every question with one button, and gives what was asked. The lesson is thrown away afterwards."""

    def answering(button):
        asked = []
        monkeypatch.setattr(QMessageBox, "question", lambda *given: asked.append(given[2:]) or button)
        return asked

    yield answering
    answering(Button.Discard)
    driver.window.lesson.close()
    driver.window.escape()
    for path in bookmarks.bookmark_files().values():
        path.unlink()


def at_rest(driver):
    driver.wait(lambda: not driver.player.playing)
    driver.settle()


def seen(driver, tmp_path):
    """The request, every digit of the worker's own state, and the pixels."""
    at_rest(driver)
    wanted, state = driver.player.wanted, tmp_path / "state.csv"
    state.unlink(missing_ok=True)
    driver.player.do_once(state)
    driver.wait(lambda: state.exists() and not driver.player.busy)
    driver.window.notice.hide()
    request = replace(wanted, run=0, scene=replace(wanted.scene, name=""))
    return {"request": request, "state": state.read_bytes(), "pixels": driver.pixels().tobytes()}


def what_a_bookmark_loses(driver, tmp_path):
    player, comparison = driver.player, ComparisonSetup(mode="split", settings={"integrator": "leapfrog", "dt": 1e-4})
    player.open(small(DISK, frames=9, G=1.25), tier="fast", channel="velocity", comparison=comparison)
    player.step(5)
    player.navigate(Gesture(dx=0.1, zoom=1.3))
    driver.window.view.split = 0.3
    before = seen(driver, tmp_path)
    driver.window.bookmarks.add("../disk & co")
    driver.window.view.split = 0.5
    player.open(small(DISK), tier="exact", comparison=ComparisonSetup())
    driver.menus.bookmarks.aboutToShow.emit()
    driver.menus.bookmarks.actions()[-1].trigger()
    after = seen(driver, tmp_path)
    return {part for part in before if before[part] != after[part]}


def test_a_bookmark_gives_back_the_same_request_bytes_and_picture(driver, answer, tmp_path):
    assert what_a_bookmark_loses(driver, tmp_path) == set()


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ('"frame": moment.frame', '"frame": moment.frame - 1', {"request", "state"}),
        ('"tier": moment.tier', '"tier": "exact"', {"request", "state"}),
        ("moment.split if moment.split != 0.5 else None", "None", {"pixels"}),
    ],
)
def test_a_fault_planted_in_the_writer_is_caught(driver, answer, tmp_path, monkeypatch, old, new, lost):
    spec = importlib.util.spec_from_file_location("planted_writer", planted_copy("lessons.writing", old, new, tmp_path))
    spec.loader.exec_module(planted := importlib.util.module_from_spec(spec))
    monkeypatch.setattr(bookmarks, "save_lesson", planted.save_lesson)
    assert what_a_bookmark_loses(driver, tmp_path) >= lost


def test_a_scene_file_is_still_a_bookmark_and_a_taken_name_keeps_the_note(driver, answer):
    scene = small(SEAHORSE)
    save_scene(scene, path := bookmarks.new_file("Con"))
    assert path.name == "%43on.toml"  # Windows gives no file the other name
    driver.window.bookmarks.visit(bookmarks.bookmark_files()["Con"])
    player = driver.player
    assert (player.parameters, player.wanted.index, player.playing) == (scene.parameters, player.frames - 1, False)

    def fill_in():
        dialog = QApplication.activeModalWidget()
        suggested.append(dialog.findChild(QLineEdit).selectedText())
        dialog.findChild(QPlainTextEdit).setPlainText("Look here.")
        for name in ("cON ", "Spiral"):
            dialog.findChild(QLineEdit).setText(name)
            dialog.findChild(QDialogButtonBox).accepted.emit()

    suggested = []
    QTimer.singleShot(0, fill_in)
    driver.choose("Add bookmark…")
    assert suggested == [f"{scene.title}, frame {player.frames - 1}"]
    driver.choose("Make a lesson of the bookmarks")
    assert [(step.title, step.note) for step in driver.window.lesson.steps] == [
        (scene.title, ""),
        ("Spiral", "Look here."),
    ]


def test_a_bookmark_of_a_replay_shows_the_stored_frame_and_not_a_new_one(driver, answer, cli, tmp_path):
    assert cli("dump", *small_arguments(DISK, frames=3), "--dir", tmp_path, "--verify", "off").status == 0
    np.zeros((dump := open_frames(tmp_path)).scene.parameters.cells, "<f4").tofile(dump.files.frame(1))
    driver.show(dump.restyled({"exposure": 3}), 1)
    driver.window.bookmarks.add("Spoilt")
    driver.player.open(small(DISK))
    driver.window.bookmarks.visit(bookmarks.bookmark_files()["Spoilt"])
    at_rest(driver)
    assert driver.player.wanted.dump.files == dump.files and driver.player.parameters.exposure == 3
    assert [finding.index for finding in driver.check_log.failures] == [1]


def test_a_bookmark_says_what_it_cannot_keep(driver, answer):
    driver.show(small(DISK), 1)
    driver.window.bookmarks.add("One tier")
    assert "tier" not in driver.window.notice.text()
    driver.choose("Switch tier")
    driver.window.bookmarks.add("Two")
    assert "changed tier" in driver.window.notice.text()
    driver.show(small(DISK), 1)
    driver.window.plots.pin_curves()
    driver.window.bookmarks.add("Pinned")
    assert "pinned curves" in driver.window.notice.text()
    driver.choose("Switch tier")
    driver.window.bookmarks.add("Both")
    assert "pinned curves" in driver.window.notice.text() and "changed tier" in driver.window.notice.text()


def test_a_lesson_is_written_in_the_panel_and_nothing_is_lost(driver, answer, qtbot, tmp_path, monkeypatch):
    window, panel, lesson = driver.window, driver.window.lesson_panel, driver.window.lesson
    driver.player.open(small(DISK, frames=9))
    driver.choose("New lesson")
    qtbot.keyClicks(window.focusWidget(), "My class")
    assert lesson.lesson.title == "My class"
    for frame, title in enumerate("ABCD"):
        driver.player.step(frame - driver.player.wanted.index)
        driver.choose("Add a step")
        qtbot.keyClicks(window.focusWidget(), title)
        qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Return)
        qtbot.keyClicks(window.focusWidget(), f"On {title}, not T.")
    answer(Button.Yes)
    panel.up.click()
    panel.steps.setCurrentRow(1)
    panel.remove.click()
    driver.player.step(4)
    panel.renew.click()
    expected = [("A", "On A, not T.", 0), ("D", "On D, not T.", 7), ("C", "On C, not T.", 2)]

    def outline(steps):
        return [(step.title, step.note, step.moment.frame) for step in steps]

    assert outline(lesson.steps) == expected
    (bad := tmp_path / "bad.toml").write_text(TWO_STEPS + "frames = 1")
    window.open_path(bad)
    assert "step 2" in window.notice.text()
    asked = answer(Button.Cancel)
    window.open_path(shipped_path("lesson_integrators"))
    assert not window.close() and len(asked) == 2
    answer(Button.Save)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "missing" / "talk"), ""))
    assert not window.close() and "cannot be written" in window.notice.text() and outline(lesson.steps) == expected
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "talk"), ""))
    driver.choose("Close lesson")
    talk = tmp_path / "talk.toml"
    assert panel.isHidden() and outline(read_lesson(talk).steps) == expected
    with pytest.raises(InputError, match="a scene would destroy"):
        window.documents.save(talk)
    driver.drop(talk)
    assert panel.isVisible() and outline(lesson.steps) == expected and window.preferences.recent[0] == str(talk)
    lesson.edit_step(note="Newer than the file.")
    window.open_path(talk)
    assert lesson.step.note == read_lesson(talk).steps[0].note == "Newer than the file."
    talk.write_text(TWO_STEPS)
    asked = answer(Button.No)
    panel.save.click()
    assert "changed by another program" in asked[0][0] and talk.read_text() == TWO_STEPS


def test_presenting_goes_forward_and_back_with_the_plot_and_both_verdicts(driver, answer, qtbot, tmp_path):
    window, slide, player = driver.window, driver.window.slide, driver.player
    (path := tmp_path / "two.toml").write_text(TWO_STEPS)
    window.open_path(path)
    driver.choose("Present")
    driver.wait(slide.isVisible)
    assert not any(part.isVisible() for part in (window.form, window.lesson_panel, window.plots, window.transport))
    assert (slide.title.text(), slide.chart, player.wanted.index) == ("<b>One</b>", None, 3)
    window.activateWindow()
    driver.wait(window.isActiveWindow)
    for _ in range(2):  # the second has nowhere to go
        qtbot.keyClick(window.view, Qt.Key.Key_PageDown)
    at_rest(driver)
    assert (slide.title.text(), slide.note.label.text(), player.picture.index) == ("Two", "A note.", 12)
    assert slide.chart.isVisible() and slide.note.label.font().pixelSize() > 1.1 * window.fontInfo().pixelSize()
    driver.wait(lambda: [verdict.colour for verdict in slide.badges] == [theme.FAILED, theme.PASSED])
    assert all(verdict.isVisible() for verdict in slide.badges) and "inaccurate" in slide.badges[0].headline.text()
    assert slide.geometry().top() >= window.viewport.geometry().bottom() and slide.warning.isHidden()
    player.navigate(Gesture(dx=0.1))
    assert window.lesson.describes_the_view
    kept, finer = player.wanted, player.wanted.scene.with_settings({"dt": 0.1})
    for change in ({"comparison": ComparisonSetup()}, {"channel": "velocity"}, {"fault": "cell"}, {"scene": finer}):
        player.wanted = replace(kept, **change)
        assert not window.lesson.describes_the_view, change
    player.wanted = kept
    driver.choose("Switch tier")
    driver.wait(slide.warning.isVisible)
    qtbot.keyClick(window.view, Qt.Key.Key_PageUp)
    assert (window.lesson.position, player.wanted.tier, player.wanted.compare) == (0, "exact", "off")
    qtbot.keyClick(window.view, Qt.Key.Key_Escape)
    assert not slide.isVisible() and all(part.isVisible() for part in (window.lesson_panel, window.transport))


def test_the_timeline_goes_forward_on_page_down_and_to_a_click(driver, qtbot):
    driver.show(small(DISK, frames=40), 1)
    for key, frame in ((Qt.Key.Key_PageDown, 11), (Qt.Key.Key_Right, 12), (Qt.Key.Key_PageUp, 2)):
        driver.player.changed.emit()
        qtbot.keyClick(driver.window.transport.slider, key)
        assert driver.player.wanted.index == frame
    slider = driver.window.transport.slider
    qtbot.mouseClick(slider, Qt.MouseButton.LeftButton, pos=QPoint(3 * slider.width() // 4, slider.height() // 2))
    assert driver.player.wanted.index == pytest.approx(30, abs=1) and not slider.isSliderDown()


def test_a_script_runs_only_with_consent_and_asks_again_once_changed(driver, answer, tmp_path):
    window, script, mark = driver.window, tmp_path / "mine.py", tmp_path / "ran"
    script.write_text(f"open({str(mark)!r}, 'w').close()")
    (path := tmp_path / "l.toml").write_text('[[step]]\nscene = { kind = "script", script = "mine.py" }\n' * 2)
    driver.show(small(DISK))
    asked = answer(Button.No)
    window.open_path(path)
    driver.choose("Next step")
    assert len(asked) == 2 and "mine.py" in asked[0][0].replace("\n", "") and asked[0][-1] == Button.No
    assert driver.player.wanted.scene.model.kind == "nbody" and not mark.exists() and window.lesson.position == 1
    asked = answer(Button.Yes)
    driver.choose("Previous step")
    driver.wait(mark.exists)
    driver.choose("Next step")
    assert len(asked) == 1 and driver.player.wanted.scene.model == open_scene(script).model
    driver.player.open(small(DISK))
    script.write_text("")
    asked = answer(Button.No)
    driver.choose("Previous step")
    assert len(asked) == 1


def test_looking_round_a_steps_shape_is_not_unsaved_work(driver, answer, tmp_path):
    (path := tmp_path / "l.toml").write_text(
        '[[step]]\nscene = { preset = "wos_disk_editable", width = 16, height = 16 }'
    )
    driver.window.open_path(path)
    driver.player.navigate(Gesture(zoom=2))
    assert not driver.window.unsaved.in_view
    driver.player.set_parameters(driver.player.parameters.changed(dirichlet="x"))
    assert driver.window.unsaved.in_view
    driver.choose("Add a step")
    assert not driver.window.unsaved.in_view and driver.window.lesson.unsaved


def test_a_note_never_passes_for_that_of_another_picture(driver, answer, tmp_path):
    window, slide = driver.window, driver.window.slide
    (path := tmp_path / "two.toml").write_text(TWO_STEPS)
    window.open_path(path)
    driver.choose("Present")
    driver.wait(slide.isVisible)
    at_rest(driver)
    window.lesson.forward()
    assert "has not come yet" in slide.place.text() and driver.player.picture.index == 3
    at_rest(driver)
    driver.wait(lambda: slide.place.text().endswith("2 of 2   ·   frame 12"))
    window.escape()
    assert window.lesson_panel.warning.isHidden()
    driver.player.open(small(DISK))
    driver.wait(window.lesson_panel.warning.isVisible)


def test_escape_or_enter_in_the_lessons_fields_gives_the_keys_back(driver, answer, qtbot):
    window, panel = driver.window, driver.window.lesson_panel
    window.activateWindow()
    driver.wait(window.isActiveWindow)
    window.lesson.add_step()
    escape, enter = Qt.Key.Key_Escape, Qt.Key.Key_Return
    for field, key in ((panel.note, escape), (panel.step_title, escape), (panel.title, enter)):
        field.setFocus()
        qtbot.keyClick(field, key)
        assert window.view.hasFocus()
