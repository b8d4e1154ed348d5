import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QMouseEvent

from simloupe.engine.messages import FAULTS
from simloupe.scenes.files.opening import open_scene
from simloupe.ui.widgets import theme
from support import DISK, MANDELBROT, RAYMARCH, computed, small


def count_of(pixels, colour):
    return (np.abs(pixels - QColor(colour).getRgb()[:3]).max(axis=-1) < 30).sum()


def inject(driver, fault):
    box = driver.window.verification.fault
    box.setCurrentIndex(max(box.findData(fault), 0))
    box.activated.emit(box.currentIndex())
    driver.settle()


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", [DISK, RAYMARCH, "wos_disk"])
def test_an_injected_fault_is_caught_and_does_no_harm(driver, name, fault):
    scene = small(name)
    driver.show(scene, 3)
    inject(driver, fault)
    assert driver.window.verification.badge.colour == theme.FAILED
    if fault in ("cell", "nan"):
        places = {DISK: "body 129", RAYMARCH: "row 93, column 56", "wos_disk": "row 33, column 26"}
        assert places[name] in driver.check_log.current.verdict.worst.place
    inject(driver, None)
    assert driver.window.verification.badge.colour == theme.PASSED
    driver.player.step()
    driver.settle()
    assert driver.player.picture.diagnostics == computed(scene, 4).diagnostics()


def test_one_nan_in_four_million_cells_is_visible_and_a_click_goes_to_it(driver):
    driver.show(open_scene(MANDELBROT))
    assert count_of(driver.pixels(), theme.FAILED) == 0
    inject(driver, "nan")
    assert driver.check_log.current.verdict.checked == 2048**2
    assert count_of(driver.pixels(), theme.FAILED) > 50
    driver.window.verification.worst.click()
    driver.wait(lambda: driver.player.wanted.scene.parameters.view.zoom > 10)
    driver.settle()
    assert driver.player.picture.worst_place == pytest.approx((0.5, 0.5), abs=1e-3)


def test_an_unchecked_frame_is_never_green(driver):
    driver.show(small(DISK), 1)
    panel = driver.window.verification
    assert panel.badge.colour == theme.PASSED
    panel.checking.setChecked(False)
    driver.player.step()
    driver.wait(lambda: driver.player.picture.index == 2)
    assert panel.badge.colour == theme.UNCHECKED and 2 not in driver.check_log.findings
    assert panel.counts.text().startswith(
        f"{driver.check_log.checked} checked · {driver.check_log.shown - driver.check_log.checked} skipped"
    )
    assert driver.check_log.shown > driver.check_log.checked


def test_the_cursor_shows_expected_against_computed(driver):
    driver.show(small(MANDELBROT))
    view, reading = driver.window.view, driver.window.verification.cursor_reading
    point, none = QPointF(view.width() // 2 + 130, view.height() // 2), Qt.MouseButton.NoButton
    move = QMouseEvent(QEvent.Type.MouseMove, point, point, none, none, Qt.KeyboardModifier.NoModifier)
    # Not the real pointer, which another test's window may be under.
    driver.wait(lambda: "expected" in reading.text() or view.mouseMoveEvent(move))
    assert "count at row 101" in reading.text() and "expected 64, got 64" in reading.text()


def test_the_error_plot_draws_its_curves(driver):
    driver.player.open(small(DISK))
    driver.wait(lambda: driver.check_log.checked > 10)
    driver.settle()
    below_the_legend = driver.pixels(driver.window.verification.plot)[40:]
    assert count_of(below_the_legend, theme.WARNING) > 50 and count_of(below_the_legend, theme.ACCENT) > 50


def test_the_split_shows_both_tiers_with_their_times_and_drags(driver, qtbot):
    driver.show(small(RAYMARCH), 2)
    driver.window.comparison.mode.setCurrentText("Split view")
    driver.player.step()
    driver.settle()
    assert {"exact", "fast"} == set(driver.player.picture.layers) == set(driver.player.picture.timings)
    view = driver.window.view
    before = driver.player.wanted.scene
    qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(view.width() // 2, 50))
    qtbot.mouseMove(view, QPoint(view.width() // 4, 50))
    qtbot.mouseRelease(view, Qt.MouseButton.LeftButton)
    assert view.split == pytest.approx(0.25, abs=0.01) and driver.player.wanted.scene is before


def test_the_difference_map_follows_two_runs_as_they_diverge(driver):
    scene = small(DISK)
    driver.show(scene, 5)
    driver.window.comparison.mode.setCurrentText("Difference map")
    driver.settle()
    driver.player.seek(60)
    driver.settle()
    fast = computed(scene, 5)
    fast.tier = "fast"
    fast.seek(60)
    worst = np.abs(fast.read("position") - computed(scene, 60).read("position")).max()
    assert [point[:2] for point in driver.window.comparison.curves.differences.values()] == [(5, 0), (60, worst)]
    assert worst > 0 and driver.player.ring.image(driver.player.picture.layers["levels"], 1).any()
