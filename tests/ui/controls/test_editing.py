"""Expressions typed in the window or saved in a file, and a scene's own tools."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog

from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.viewing.navigation import Gesture
from simloupe.scenes.viewing.tools import ToolUse
from simloupe.ui.controls.editor import CodeField
from simloupe.ui.widgets import theme
from support import DISK, small

LEFT = Qt.MouseButton.LeftButton
SCULPTURE = 'kind = "raymarch"\nframes = 1\nshape = """\nball = sphere({})\nball | {}(-1)"""\n'


def square(tmp_path, dirichlet="x"):
    path = tmp_path / "square.toml"
    path.write_text(
        'kind = "wos"\npolygons = [[[0, 0], [1, 0], [1, 1], [0, 1]]]\n'
        f'dirichlet = "{dirichlet}"\nwidth = 24\nheight = 24\nframes = 400'
    )
    return path


def click(driver, qtbot, x, y):
    """In heights of the view, from its centre."""
    view = driver.window.view
    point = view.rect().center() + QPoint(round(x * view.height()), round(y * view.height()))
    qtbot.mouseClick(view, LEFT, pos=point)
    return point


def test_a_typed_mistake_is_pointed_at_and_the_last_good_shape_stays(driver):
    driver.show(small("sculpt", shape="sphere(1)"))
    editor, before = driver.window.editor, driver.pixels()
    editor.fields["shape"].setPlainText("r = 0.5\n  spher(r)")
    driver.wait(editor.error.isVisible)
    assert "line 2, column 3" in editor.error.text() and "sphere" in editor.error.text()
    assert editor.fields["shape"].extraSelections()[0].cursor.position() == 11
    driver.player.navigate(Gesture(dx=0.01))
    assert (
        driver.player.wanted.scene.parameters.shape == "sphere(1)" and "spher(" in editor.fields["shape"].toPlainText()
    )
    editor.fields["shape"].setPlainText("r = 0.5\n  sphere(r)")
    driver.wait(editor.error.isHidden)
    driver.settle()
    assert np.abs(driver.pixels() - before).mean() > 1 and driver.check_log.failed == 0
    driver.window.history.undo()
    assert editor.fields["shape"].toPlainText() == "sphere(1)"


def test_a_saved_file_is_reloaded_and_a_mistake_is_placed_in_the_file(driver, tmp_path):
    (path := tmp_path / "mine.toml").write_text(SCULPTURE.format(1, "plane"))
    driver.window.open_path(path)
    driver.player.navigate(Gesture(dx=0.1))
    camera, notice = driver.player.wanted.scene.parameters.camera, driver.window.notice
    path.write_text(SCULPTURE.format(1, "plain"))
    driver.wait(notice.isVisible)
    assert "line 5, column 8" in notice.text() and "plane(" in driver.player.wanted.scene.parameters.shape
    (spare := tmp_path / "mine.toml~").write_text(SCULPTURE.format(0.25, "plane"))
    spare.replace(path)  # as many editors save
    driver.wait(lambda: "0.25" in driver.player.wanted.scene.parameters.shape)
    assert driver.player.wanted.scene.parameters.camera == camera and "Reloaded" in notice.text()


def test_a_click_probes_and_one_outside_is_refused_without_losing_the_run(driver, qtbot, tmp_path):
    driver.window.open_path(square(tmp_path))
    driver.wait(lambda: driver.player.picture and driver.player.diagnostics.get("walks_per_pixel", 0) > 20)
    driver.settle()
    notice, index, marks = driver.window.notice, driver.player.picture.index, len(driver.player.picture.marks)
    click(driver, qtbot, 0, 0)
    driver.wait(lambda: "±" in notice.text())
    assert len(driver.player.picture.marks) > marks
    driver.player.navigate(Gesture(zoom=0.5))
    driver.settle()
    click(driver, qtbot, 0, 0.4)
    driver.wait(lambda: "outside" in notice.text())
    assert driver.player.picture.index == index
    driver.window.plots.refresh()
    line = (
        np.abs(driver.pixels(driver.window.plots.charts[0])[20:140] - list(bytes.fromhex(theme.WARNING[1:]))) < 40
    ).all(axis=-1)
    assert line.sum() > 50


@pytest.mark.parametrize("dirichlet", ["x", "1"])  # with no error, the band's edges lie on the mean
def test_a_line_is_plotted_and_saved_and_fluxes_are_shown(driver, qtbot, tmp_path, dirichlet):
    driver.window.open_path(square(tmp_path, dirichlet))
    driver.settle()
    window, profile = driver.window, driver.window.profile
    window.toolbar.buttons["Profile"].click()
    click(driver, qtbot, -0.3, 0), click(driver, qtbot, 0.3, 0)
    driver.wait(lambda: not profile.isHidden())
    assert (np.abs(driver.pixels(profile)[20:140] - list(bytes.fromhex(theme.ACCENT[1:]))) < 40).all(axis=-1).sum() > 50
    profile.save(tmp_path / "line.csv")
    table = np.genfromtxt(tmp_path / "line.csv", delimiter=",", names=True)
    assert table["mean"].tolist() == profile.curves[0].getData()[1].tolist() and len(table) > 20
    window.toolbar.buttons["Fluxes"].click()
    driver.wait(lambda: "Sum: " in window.notice.text())
    (table,) = [mark.text for mark in driver.player.picture.marks if "Sum: " in getattr(mark, "text", "")]
    assert table.startswith("1: ")


def test_a_drawn_polygon_becomes_a_hole_that_can_be_undone(driver, qtbot, tmp_path):
    driver.window.open_path(square(tmp_path))
    driver.settle()
    before = driver.player.wanted.scene.parameters
    tool = next(tool for tool in before.tools if tool.takes == "polygon")
    driver.window.toolbar.buttons[tool.name].click()
    for x, y in ((-0.2, -0.2), (0.2, -0.2), (0, 0.2)):
        last = click(driver, qtbot, x, y)
    qtbot.mouseDClick(driver.window.view, LEFT, pos=last)
    driver.wait(lambda: len(driver.player.wanted.scene.parameters.polygons) == 2)
    driver.settle()
    beside_its_number = driver.pixels()[driver.window.view.height() * 35 // 100, driver.window.view.width() // 2 + 20]
    assert beside_its_number.tolist() == list(bytes.fromhex(theme.BACKDROP[1:]))
    driver.window.history.undo()
    assert driver.player.wanted.scene.parameters == before


def test_a_run_pauses_once_its_error_is_small_enough(driver, tmp_path):
    driver.window.open_path(square(tmp_path))
    driver.window.toolbar.buttons[driver.player.wanted.scene.parameters.tools[-1].name].click()
    question = driver.window.toolbar.findChild(QInputDialog)
    question.setTextValue("0.08")
    question.accept()
    driver.wait(lambda: not driver.player.playing)
    driver.settle()
    assert 0 < driver.player.picture.index < 100 and 0.04 < driver.player.diagnostics["rms_stderr"] < 0.08


def test_the_minibrot_tool_moves_the_view(driver):
    driver.show(small("mandelbrot_seahorse", frames=1, re="-1.7548", im="0.0001", zoom="50"))
    next(iter(driver.window.toolbar.buttons.values())).click()
    driver.wait(lambda: driver.player.wanted.scene.parameters.re.startswith("-1.7548776"))


def test_a_julia_set_follows_the_cursor_and_can_be_opened(driver, qtbot):
    driver.show(small("mandelbrot_seahorse", frames=1, re="-0.6", im="0", zoom="1.4"))
    view, corners = driver.window.view, []
    for place in (QPoint(150, 60), QPoint(250, 100)):
        qtbot.mouseMove(view, place)
        driver.settle()
        corners.append(driver.pixels()[-170:-20, -170:-20])
    assert abs(corners[0] - corners[1]).mean() > 5
    view.clicked.emit((0.4, 0.4))  # a plain click uses no tool
    driver.window.toolbar.buttons["Julia set"].click()
    view.clicked.emit((0.5, 0.5))
    driver.wait(lambda: driver.player.parameters.julia)
    assert driver.window.form.editors["julia"].text() == '["-0.6000000","0.0000000"]'


def test_escape_abandons_a_tool_and_a_limit_can_follow_every_view(driver):
    driver.show(small("mandelbrot_seahorse", frames=1, re="-0.1", im="0", zoom="30", iterations=16_000_000))
    next(iter(driver.window.toolbar.buttons.values())).click()
    driver.wait(lambda: "period" in driver.player.activity)
    driver.window.escape()
    driver.settle()
    assert driver.player.parameters.re == "-0.1" and not driver.window.notice.isVisible()
    driver.show(small("mandelbrot_seahorse", frames=1, iterations=100, auto_limit=True))
    driver.wait(lambda: driver.player.parameters.iterations > 700)


def test_a_run_that_blows_up_stops_and_says_when(driver):
    driver.player.open(small("nbody_figure_eight", precision="f32", dt=1e3, G=1e6, substeps=50, softening=0))
    driver.player.set_parameters(driver.player.wanted.scene.parameters.model_copy(update={"G": 1e36}))
    driver.wait(driver.window.notice.isVisible)
    assert "stopped at step" in driver.window.notice.text() and not driver.player.playing


def test_run_until_keeps_the_walks_and_plays_on(driver):
    driver.show(small("wos_heat_sink", width=16, height=16, frames=64), 20)
    player, shown = driver.player, []
    run = player.wanted.run
    player.shown.connect(note := lambda picture: shown.append(picture.index))
    player.do_once(ToolUse("Run until", answer="1e-9"))
    driver.wait(lambda: max(shown, default=0) > 23)
    player.shown.disconnect(note)
    assert min(shown) == 20 and player.wanted.run == run and not driver.check_log.failed


def test_the_form_applies_good_values_and_explains_bad_ones(driver, qtbot):
    driver.show(small(DISK), 3)
    form = driver.window.form

    def enter(key, text):
        form.editors[key].selectAll()
        qtbot.keyClicks(form.editors[key], text)
        qtbot.keyClick(form.editors[key], Qt.Key.Key_Return)

    enter("bodies", "<b>many</b>")
    assert "<b>many</b>" in form.error.text() and driver.player.wanted.scene.parameters.bodies == 301
    enter("camera.fov", "25")
    assert driver.player.wanted.index == 3 and form.error.isHidden()
    enter("bodies", "77")
    driver.settle()
    assert (driver.player.picture.index, driver.player.picture.size) == (0, "77 bodies")


def test_the_form_has_switches_and_finds_files(driver, monkeypatch, tmp_path):
    driver.show(small("wos_heat_sink", width=16, height=16))
    driver.window.form.editors["mean_value_cache"].click()
    assert not driver.player.wanted.scene.parameters.mean_value_cache
    (path := tmp_path / "[an] island.obj").write_text("v 90 0\nv 99 0\nv 90 9\nl 1 2 3 1")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    driver.window.form.editors["outline"].actions()[0].trigger()
    assert driver.player.wanted.scene.parameters.outline == str(path)
    assert driver.window.form.editors["outline"].cursorPosition() == len(str(path))  # so that its name shows
    driver.show(open_scene("nbody_planets"))
    assert "bodies" not in driver.window.form.editors and driver.window.windowTitle().startswith("Outer planets")


def test_a_message_does_not_push_the_line_being_typed_out_of_sight(driver, qtbot):
    driver.show(small("sculpt"))
    field = driver.window.editor.fields["shape"]
    field.setPlainText("a = 1\n" * 30 + "sphere(")
    field.moveCursor(field.textCursor().MoveOperation.End)
    tall = field.height()
    field.paused.emit()
    driver.wait(lambda: field.height() < tall)
    assert field.viewport().rect().contains(field.cursorRect().center())
    field.setPlainText("sphere(1)")
    field.paused.emit()


def test_a_click_on_side_b_says_where_tools_work(driver, qtbot):
    driver.show(small("mandelbrot_seahorse"))
    driver.choose("Compare side by side")
    qtbot.mouseClick(driver.window.viewport.second_view, Qt.MouseButton.LeftButton)
    driver.choose("Compare side by side")
    assert "Tools work on A" in driver.window.notice.text()


def test_the_colours_follow_the_theme_and_are_no_edit(qtbot):
    def lightness():
        call, _number = field.document().firstBlock().layout().formats()
        return call.format.foreground().color().lightnessF()

    theme.apply("light")
    qtbot.addWidget(field := CodeField(one_line=True, terms=()))
    field.show_text("sphere(1)")
    on_white = lightness()
    theme.apply("dark")
    assert lightness() > 1.3 * on_white and not field.typing.isActive()
