"""Saving, opening, copying and undoing, through the window's own menus."""

import shlex

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog, QLineEdit, QMessageBox, QPlainTextEdit

import simloupe
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.viewing.navigation import Gesture
from simloupe.ui.application import open_window
from simloupe.ui.documents import preferences
from support import DISK, computed, small

SEAHORSE = "mandelbrot_seahorse"


def test_a_stroke_of_gestures_is_one_step_to_undo_and_redo(driver):
    driver.show(small(SEAHORSE), 3)
    player = driver.player
    before = player.wanted.scene.parameters
    for _ in range(5):
        player.navigate(Gesture(dx=0.01, zoom=1.2))
    zoomed = player.wanted.scene.parameters
    player.set_parameters(zoomed.changed(rotation=30))
    driver.choose("Undo")
    assert player.wanted.scene.parameters == zoomed
    driver.choose("Undo")
    assert (player.wanted.scene.parameters, player.wanted.index) == (before, 3)
    driver.choose("Redo")
    assert (player.wanted.scene.parameters, player.wanted.index) == (zoomed, 7)


def test_undo_outlasts_a_save_and_returns_to_a_scene_that_was_left(driver, tmp_path):
    driver.show(small(SEAHORSE), 3)
    player = driver.player
    player.set_parameters(turned := player.wanted.scene.parameters.changed(rotation=30))
    driver.window.documents.save(tmp_path / "turned.toml")
    driver.show(small(DISK))
    driver.choose("Undo")
    driver.settle()
    assert (player.wanted.scene.name, player.wanted.scene.parameters, player.picture.index) == ("turned", turned, 3)
    driver.choose("Undo")
    assert player.wanted.scene.parameters == small(SEAHORSE).parameters
    for _ in range(2):
        driver.choose("Redo")
    assert player.wanted.scene.name == DISK


def test_recolouring_computes_nothing(driver):
    driver.show(small(SEAHORSE), 5)
    pictures, before = [], driver.pixels()
    driver.player.shown.connect(pictures.append)
    driver.player.set_parameters(driver.player.wanted.scene.with_settings({"look.palette": "ember"}).parameters)
    driver.settle()
    driver.player.shown.disconnect(pictures.append)
    assert np.abs(driver.pixels() - before).mean() > 10
    assert pictures and not any("mandelbrot" in str(one.timings["exact"].spans) for one in pictures)


def test_a_scene_is_saved_listed_as_recent_and_opened_by_a_drop(driver, tmp_path):
    scene, path = small("nbody_galaxy", seed=7), tmp_path / "mine & yours.toml"
    driver.show(scene)
    driver.window.documents.save(path)
    driver.show(small(DISK))
    driver.drop(path)
    assert driver.player.wanted.scene.parameters == scene.for_preview("cpu").parameters
    driver.menus.list_recent()
    assert driver.menus.recent.actions()[0].text().endswith("mine && yours.toml")


@pytest.mark.parametrize("kind", [QPlainTextEdit, QLineEdit])
def test_a_file_dropped_on_text_is_opened_and_never_moved(driver, tmp_path, kind):
    (path := tmp_path / "pair.csv").write_text("x,y,vx,vy,m\n1,0,0,0,1\n-1,0,0,0,2\n")
    driver.show(small("sculpt"))
    field = next(one for one in driver.window.findChildren(kind) if one.acceptDrops() and one.visibleRegion())
    assert driver.drop(path, field) == Qt.DropAction.CopyAction
    assert driver.player.wanted.scene.name == "pair"


def test_an_ambiguous_table_asks_for_its_columns_and_its_state_is_saved(driver, tmp_path, monkeypatch):
    (table := tmp_path / "pair.txt").write_text("1 0 0 0 1\n-1 0 0 0 2\n")
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("x y vx vy m", True))
    driver.drop(table)
    driver.player.set_playing(False)
    driver.player.seek(2)
    driver.settle()
    driver.player.do_once(tmp_path / "later.csv")
    driver.wait(lambda: "Saved frame 2" in driver.window.notice.text())
    expected = computed(driver.player.wanted.scene, 2).read("position")
    assert np.array_equal(next(simloupe.frames(tmp_path / "later.csv")), expected)


def test_a_view_is_copied_and_pasted_and_so_is_a_location_from_elsewhere(driver):
    driver.show(small(SEAHORSE), 3)
    shown = driver.player.wanted.scene.parameters.zoom_at(3)
    driver.choose("Copy scene")
    driver.show(small(DISK))
    driver.choose("Paste scene or location")
    assert float(driver.player.wanted.scene.parameters.zoom) == pytest.approx(float(shown), rel=1e-5)
    QApplication.clipboard().setText("Re: -1.25066\r\nIm: -0.02012\r\nZoom: 2E3\r\nIterations: 900\r\n")
    driver.choose("Paste scene or location")
    assert driver.player.wanted.scene.parameters.re == "-1.25066"
    QApplication.clipboard().setText("Dear diary")
    driver.choose("Paste scene or location")
    assert "holds no scene" in driver.window.notice.text() and driver.player.wanted.scene.parameters.iterations == 900


def test_the_copied_command_dumps_what_is_shown(driver, cli, tmp_path, monkeypatch):
    driver.show(small("wos_heat_sink", frames=2, source="1 + (x > 0)  # it's 'hot'"), 1)
    driver.choose("Copy as command line")
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(QApplication.clipboard().text())[1:]).status == 0
    assert open_scene(tmp_path / "frames" / "wos_heat_sink.json").parameters == driver.player.wanted.scene.parameters


@pytest.mark.parametrize("content", [b"{", b"\xff\xfe", b'{"theme": "plaid"}', b'{"recent": 3}'])
def test_damaged_preferences_are_set_aside_with_a_message(content):
    preferences.Preferences(theme="light").save()
    assert preferences.Preferences.load() == (preferences.Preferences(theme="light"), "")
    (preferences.folder() / "preferences.json").write_bytes(content)
    loaded, message = preferences.Preferences.load()
    assert loaded == preferences.Preferences() and "cannot be read" in message
    assert (preferences.folder() / "preferences.damaged").read_bytes() == content


def test_a_draft_with_a_mistake_outlasts_a_save_and_a_change_of_scene(driver, tmp_path):
    driver.show(small(SEAHORSE))
    driver.show(small("sculpt"))  # whose `keyframes` is no switch
    window = driver.window
    window.editor.fields["shape"].setPlainText("sphere(1).move(1,")
    driver.wait(lambda: window.editor.has_a_mistake)
    window.documents.save(tmp_path / "draft.toml")
    assert "last text with no mistake" in window.notice.text() and window.windowTitle().startswith("draft")
    driver.show(small(DISK))
    assert not window.editor.has_a_mistake
    driver.choose("Undo")
    assert window.editor.fields["shape"].toPlainText() == "sphere(1).move(1," and window.editor.has_a_mistake


def test_a_name_with_a_dot_gets_its_suffix_and_the_next_save_starts_there(driver, tmp_path, monkeypatch):
    driver.show(small(SEAHORSE))
    offered = []
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *given: offered.append(given[2]) or (str(tmp_path / "zoom 4.6"), "")
    )
    driver.choose("Save scene…")
    saved = (tmp_path / "zoom 4.6.toml").read_text()
    driver.player.navigate(Gesture(zoom=2))
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.No)
    driver.choose("Save scene…")
    assert offered[1] == str(tmp_path / "zoom 4.6") and (tmp_path / "zoom 4.6.toml").read_text() == saved


def test_other_recent_files_do_not_push_a_script_out(tmp_path):
    kept = preferences.Preferences()
    for name in ("mine.py", *(f"{number}.toml" for number in range(12))):
        kept.note_recent(tmp_path / name)
    assert kept.recent == [str(tmp_path / name) for name in (*(f"{n}.toml" for n in range(11, 1, -1)), "mine.py")]


def test_quitting_asks_about_what_was_written_and_not_about_a_camera(driver, monkeypatch, tmp_path):
    driver.show(open_scene("sculpt", {"frames": 2}))
    window, player = driver.window, driver.player
    player.navigate(Gesture(dx=0.1))
    assert not window.unsaved.in_view
    player.set_parameters(player.wanted.scene.parameters.changed(shape="torus(1, 0.3)"))
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Save)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: ("", ""))
    assert not window.close() and window.isVisible()
    window.documents.save(tmp_path / "ring.toml")
    assert not window.unsaved.in_view


def test_quitting_leads_back_to_what_was_written_in_an_earlier_scene(driver, monkeypatch, tmp_path):
    driver.show(small("sculpt"))
    window, player, questions = driver.window, driver.player, []
    window.unsaved.left_behind.clear()  # of other tests
    player.set_parameters(player.wanted.scene.parameters.changed(shape="torus(1, 0.4)"))
    driver.show(small("sculpt"))
    player.navigate(Gesture(dx=0.1))
    driver.show(small(DISK))
    monkeypatch.setattr(QMessageBox, "question", lambda *given: questions.append(given[2]))
    assert not window.close() and len(questions) == 1 and "in Sculpt," in questions[0]
    assert player.wanted.scene.parameters.shape == "torus(1, 0.4)" and window.unsaved.in_view
    window.documents.save(tmp_path / "ring.toml")
    driver.show(small(DISK))
    assert not window.unsaved.left_behind


def test_what_was_written_before_the_back_end_was_known_is_unsaved(qtbot):
    with open_window(open_scene("wos_lens"), "auto", "exact") as window:
        player = window.player
        assert player.ready is None and player.wanted.scene.preview
        player.set_parameters(player.wanted.scene.parameters.changed(source="x + 7"))
        qtbot.waitUntil(lambda: player.ready is not None, timeout=90_000)
        assert window.unsaved.in_view


def test_a_pasted_shape_is_unsaved_once_it_is_edited(driver):
    driver.show(small("sculpt"))
    driver.choose("Copy scene")
    driver.show(small(DISK))
    driver.window.documents.paste()
    assert not driver.window.unsaved.in_view
    driver.player.set_parameters(driver.player.wanted.scene.parameters.changed(shape="sphere(0.7)"))
    assert driver.window.unsaved.in_view
