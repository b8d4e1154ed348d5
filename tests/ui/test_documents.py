"""Saving, opening, copying and undoing, through the window's own menus."""

import json
import shlex

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog, QLineEdit, QMessageBox, QPlainTextEdit

import simloupe
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.viewing.navigation import Gesture
from simloupe.ui import preferences
from simloupe.ui.application import open_window
from support import DISK, computed, small

SEAHORSE = "mandelbrot_seahorse"


def choose(driver, text):
    driver.window.menus.actions[text].trigger()


def test_a_stroke_of_gestures_is_one_step_to_undo_and_redo(driver):
    driver.show(small(SEAHORSE), 3)
    player = driver.player
    before = player.wanted.scene.parameters
    for _ in range(5):
        player.navigate(Gesture(dx=0.01, zoom=1.2))
    zoomed = player.wanted.scene.parameters
    player.set_parameters(zoomed.changed(rotation=30))
    choose(driver, "Undo")
    assert player.wanted.scene.parameters == zoomed
    choose(driver, "Undo")
    assert (player.wanted.scene.parameters, player.wanted.index) == (before, 3)
    choose(driver, "Redo")
    assert (player.wanted.scene.parameters, player.wanted.index) == (zoomed, 7)


def test_undo_outlasts_a_save_and_returns_to_a_scene_that_was_left(driver, tmp_path):
    driver.show(small(SEAHORSE), 3)
    player = driver.player
    player.set_parameters(turned := player.wanted.scene.parameters.changed(rotation=30))
    driver.window.documents.save(tmp_path / "turned.toml")
    driver.show(small(DISK))
    choose(driver, "Undo")
    driver.settle()
    assert (player.wanted.scene.name, player.wanted.scene.parameters, player.picture.index) == ("turned", turned, 3)
    choose(driver, "Undo")
    assert player.wanted.scene.parameters == small(SEAHORSE).parameters
    for _ in range(2):
        choose(driver, "Redo")
    assert player.wanted.scene.name == DISK


def test_the_old_picture_follows_a_gesture_before_the_new_one_comes(driver):
    driver.show(small(SEAHORSE), 0)
    before = driver.pixels()
    driver.player.navigate(Gesture(dx=40 / driver.window.view.height()))
    assert np.abs(driver.pixels()[:, 40:] - before[:, :-40]).mean() < 0.5  # no event has been handled meanwhile
    driver.settle()
    assert driver.window.view.frame() == driver.window.view.rect()
    assert np.abs(driver.pixels()[:, 40:] - before[:, :-40]).mean() < 3


def test_recolouring_computes_nothing(driver):
    driver.show(small(SEAHORSE), 5)
    pictures, before = [], driver.pixels()
    driver.player.shown.connect(pictures.append)
    driver.player.set_parameters(driver.player.wanted.scene.with_settings({"look.palette": "ember"}).parameters)
    driver.settle()
    driver.player.shown.disconnect(pictures.append)
    assert np.abs(driver.pixels() - before).mean() > 10
    assert pictures and not any("mandelbrot" in one.timings["exact"].totals() for one in pictures)


def test_a_scene_is_saved_listed_as_recent_and_opened_by_a_drop(driver, tmp_path):
    scene, path = small("nbody_galaxy", seed=7), tmp_path / "mine & yours.toml"
    driver.show(scene)
    driver.window.documents.save(path)
    driver.show(small(DISK))
    driver.drop(path)
    assert driver.player.wanted.scene.parameters == scene.for_preview("cpu").parameters
    driver.window.menus.list_recent()
    assert driver.window.menus.recent.actions()[0].text().endswith("mine && yours.toml")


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
    driver.player.run_errand(tmp_path / "later.csv")
    driver.wait(lambda: "Saved frame 2" in driver.window.notice.text())
    expected = computed(driver.player.wanted.scene, 2).read("position")
    assert np.array_equal(next(simloupe.frames(tmp_path / "later.csv")), expected)


def test_a_view_is_copied_and_pasted_and_so_is_a_location_from_elsewhere(driver):
    driver.show(small(SEAHORSE), 3)
    shown = driver.player.wanted.scene.parameters.zoom_at(3)
    choose(driver, "Copy scene")
    driver.show(small(DISK))
    choose(driver, "Paste scene or location")
    assert float(driver.player.wanted.scene.parameters.zoom) == pytest.approx(float(shown), rel=1e-5)
    QApplication.clipboard().setText("Re: -1.25066\r\nIm: -0.02012\r\nZoom: 2E3\r\nIterations: 900\r\n")
    choose(driver, "Paste scene or location")
    assert driver.player.wanted.scene.parameters.re == "-1.25066"
    QApplication.clipboard().setText("Dear diary")
    choose(driver, "Paste scene or location")
    assert "holds no scene" in driver.window.notice.text() and driver.player.wanted.scene.parameters.iterations == 900


def test_the_copied_command_dumps_what_is_shown(driver, cli, tmp_path, monkeypatch):
    driver.show(small("wos_heat_sink", frames=2, source="1 + (x > 0)  # it's 'hot'"), 1)
    choose(driver, "Copy as command line")
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(QApplication.clipboard().text())[1:]).status == 0
    assert open_scene(tmp_path / "frames" / "wos_heat_sink.json").parameters == driver.player.wanted.scene.parameters


def test_a_bookmark_returns_to_its_view(driver):
    menus, name = driver.window.menus, "../spiral & co"
    driver.show(small(SEAHORSE), 4)
    menus.add_bookmark(name)
    driver.window.attempt(menus.add_bookmark, name)
    assert "already" in driver.window.notice.text()
    zoom = float(driver.player.wanted.scene.parameters.zoom_at(4))
    driver.show(small(DISK))
    menus.list_bookmarks()
    menus.bookmarks.actions()[-1].trigger()
    wanted = driver.player.wanted
    assert wanted.scene.title == name and preferences.bookmarks()[name].parent.name == "bookmarks"
    assert float(wanted.scene.parameters.zoom_at(wanted.index)) == pytest.approx(zoom, rel=1e-5)


def test_timings_are_saved_as_a_chrome_trace(driver, tmp_path):
    driver.show(small("raymarch_carousel"), 2)
    driver.window.overlay.save_trace(tmp_path / "trace.json")
    events = [one for one in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if one["ph"] == "X"]
    assert {"march", "shade", "readback"} <= {one["name"] for one in events if one["args"]["frame"] == 2}
    assert all(one["ts"] >= 0 and one["dur"] > 0 for one in events)


def test_the_benchmarks_run_in_the_window_and_draw_their_chart(driver):
    dialog = driver.window.battery_dialog
    dialog.show()
    dialog.start([small("stencil5_f32_4096x4096")])
    driver.wait(lambda: not dialog.running)
    assert dialog.status.text() == "Done. 0 checks failed."
    assert (driver.pixels(dialog.chart) == (0x4C, 0x9D, 0xFF)).all(axis=-1).sum() > 50
    dialog.close()


def test_themes_and_the_full_screen(driver):
    driver.show(small(DISK))
    window = driver.window
    choose(driver, "Light or dark")
    light = driver.pixels(window.form).mean()
    choose(driver, "Light or dark")
    assert light > 200 and driver.pixels(window.form).mean() < 60
    choose(driver, "Full screen")
    assert not window.form.isVisible() and window.view.isVisible()
    choose(driver, "Leave a tool or the full screen")
    assert window.form.isVisible() and not window.editor.isVisible()


def test_the_layout_and_the_folded_timings_are_remembered(qtbot):
    def opened():
        return open_window(small(DISK), "auto", "exact")

    with opened() as window:
        window.resize(1200, 660)
        qtbot.mouseClick(window.overlay, Qt.MouseButton.LeftButton)
        assert len(window.overlay.text().splitlines()) == 1
        window.close()
    try:
        with opened() as window:
            assert window.height() == 660 and not window.overlay.unfolded
    finally:
        preferences.Preferences().save()


def test_help_lists_the_keys(driver, monkeypatch):
    shown = []
    monkeypatch.setattr(QMessageBox, "about", lambda *given: shown.append(given[-1]))
    choose(driver, "Mouse and keys")
    choose(driver, "About Simloupe")
    assert "Ctrl+Shift+C" in shown[0] and "Copy as command line" in shown[0] and "taichi 1.7.4" in shown[1]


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
    choose(driver, "Undo")
    assert window.editor.fields["shape"].toPlainText() == "sphere(1).move(1," and window.editor.has_a_mistake


def test_a_name_with_a_dot_gets_its_suffix_and_the_next_save_starts_there(driver, tmp_path, monkeypatch):
    driver.show(small(SEAHORSE))
    offered = []
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *given: offered.append(given[2]) or (str(tmp_path / "zoom 4.6"), "")
    )
    choose(driver, "Save scene…")
    saved = (tmp_path / "zoom 4.6.toml").read_text()
    driver.player.navigate(Gesture(zoom=2))
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.No)
    choose(driver, "Save scene…")
    assert offered[1] == str(tmp_path / "zoom 4.6") and (tmp_path / "zoom 4.6.toml").read_text() == saved
    driver.settle()
    tile = driver.window.scenes.currentItem()
    assert tile.text() == "zoom 4.6" and tile.icon().availableSizes()[0].width() == 208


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
    choose(driver, "Copy scene")
    driver.show(small(DISK))
    driver.window.documents.paste()
    assert not driver.window.unsaved.in_view
    driver.player.set_parameters(driver.player.wanted.scene.parameters.changed(shape="sphere(0.7)"))
    assert driver.window.unsaved.in_view


def test_another_scene_leaves_the_screen_full(driver):
    driver.show(small(DISK))
    choose(driver, "Full screen")
    driver.player.open(small("sculpt"))
    assert not driver.window.editor.isVisible()
    choose(driver, "Full screen")
    assert driver.window.editor.isVisible() and not driver.window.toolbar.isVisible()
