"""Completion, the reference, the camera and traced light, in the window."""

from PySide6.QtCore import QPoint, Qt

from simloupe.scenes.raymarch.language.glossary import glossary
from simloupe.ui.controls.glossary import Reference
from support import small


def offered(field):
    model = field.completer.completionModel()
    return [model.index(row, 0).data() for row in range(model.rowCount()) if field.completer.list.isVisible()]


def test_words_are_completed_as_they_are_typed(driver, qtbot):
    driver.show(small("sculpt"))
    field = driver.window.editor.fields["shape"]
    field.setPlainText("")
    qtbot.keyClicks(field, "rod_width = 0.5; to")
    assert offered(field) == ["torus(radius, tube)"]
    qtbot.keyClick(field.completer.list, Qt.Key.Key_Return)
    qtbot.keyClicks(field, "1, rod")
    assert offered(field) == ["rod_width"]
    qtbot.keyClick(field.completer.list, Qt.Key.Key_Tab)
    qtbot.keyClick(field, Qt.Key.Key_End)
    qtbot.keyClicks(field, ".ro")
    assert offered(field) == ["rotate(x=0, y=0, z=0)"]
    qtbot.keyClick(field.completer.list, Qt.Key.Key_Return)
    qtbot.keyClicks(field, "9.")
    assert not offered(field)
    qtbot.keyClick(field, Qt.Key.Key_End)
    qtbot.keyClicks(field, " # sp")
    assert not offered(field)
    assert field.toPlainText() == "rod_width = 0.5; torus(1, rod_width).rotate(9.) # sp"


def test_a_word_of_the_reference_is_written_into_the_shape(driver):
    driver.show(small("sculpt"))
    editor = driver.window.editor
    (reference,) = [one for one in editor.findChildren(Reference) if one.isVisible()]
    editor.fields["shape"].setPlainText("")
    (item,) = reference.findItems("menger(", Qt.MatchFlag.MatchStartsWith | Qt.MatchFlag.MatchRecursive)
    reference.itemDoubleClicked.emit(item, 0)
    driver.wait(lambda: driver.player.parameters.shape == "menger()")
    assert all(term.meaning for term in glossary() if term.name in ("sphere", "glass"))


def test_the_camera_pans_and_frames_a_shape_that_is_lost_in_the_distance(driver, qtbot):
    driver.show(small("sculpt"))
    view, camera = driver.window.view, driver.player.parameters.camera
    qtbot.mousePress(view, Qt.MouseButton.RightButton, pos=view.rect().center())
    qtbot.mouseMove(view, view.rect().center() + QPoint(60, 0))
    qtbot.mouseRelease(view, Qt.MouseButton.RightButton, pos=view.rect().center() + QPoint(60, 0))
    assert driver.player.parameters.camera.target != camera.target
    driver.window.editor.fields["shape"].setPlainText("sphere(20).move(-72, -44, -108)")
    driver.wait(lambda: "far is 40" in driver.window.notice.text())
    driver.window.toolbar.buttons["Frame the shape"].click()
    driver.wait(lambda: driver.player.parameters.camera.target == (-72, -44, -108))
    assert driver.player.parameters.far > 100


def test_a_still_view_is_traced_and_then_its_light_is_checked(driver):
    driver.player.want(tier="fast")
    driver.show(small("sculpt", shape="sphere(1.5).glass()", **{"light.samples": 2}))
    driver.wait(lambda: (check := driver.check_log.current) and any("bias" in law.name for law in check.verdict.laws))
    assert driver.check_log.current.verdict.passed and driver.player.diagnostics["samples"] == 2
