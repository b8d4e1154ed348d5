import imageio.v3 as imageio
import numpy as np
import psutil
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QFileDialog

from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import presets
from support import DISK, MANDELBROT, SMALL, computed, small, small_arguments, spawn, wait_for


@pytest.mark.parametrize("name", SMALL)
def test_every_preset_opens_from_the_list_and_passes(driver, name):
    driver.show(small(DISK if name != DISK else MANDELBROT))
    driver.window.scenes.setCurrentRow(list(presets()).index(name))
    driver.wait(lambda: driver.ledger.checked >= min(3, driver.player.frames))
    driver.settle()
    assert driver.player.wanted.scene.name == name and driver.ledger.failed == 0
    assert "passed" in driver.window.verification.badge.text()
    assert len(np.unique(driver.pixels().reshape(-1, 3), axis=0)) > 100
    driver.window.refresh_status()
    assert driver.player.ready.backend.upper() in driver.window.device_label.text()


def test_step_timeline_and_restart_show_the_runs_own_frames(driver):
    scene, transport = small(DISK), driver.window.transport
    driver.show(scene)
    for action, index in (
        (transport.step.click, 1),
        (lambda: transport.slider.setValue(70), 70),
        (lambda: transport.slider.setValue(110), 110),
        (lambda: transport.slider.setValue(75), 75),
        (transport.restart.click, 0),
    ):
        action()
        driver.settle()
        assert (driver.player.picture.index, driver.player.picture.diagnostics) == (
            index,
            computed(scene, index).diagnostics(),
        )


def test_the_tier_toggle_keeps_the_state(driver):
    scene = small(DISK)
    driver.show(scene, 40)
    driver.window.header.tiers["fast"].click()
    driver.window.transport.step.click()
    driver.settle()
    mixed = computed(scene, 40)
    mixed.tier = "fast"
    mixed.seek(41)
    assert driver.player.picture.diagnostics == mixed.diagnostics() != computed(scene, 41, "fast").diagnostics()
    assert driver.ledger.current.verdict.tier == "fast"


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
    driver.show(open_scene("nbody_planets"))
    assert "bodies" not in driver.window.form.editors and driver.window.windowTitle().startswith("Outer planets")


@pytest.mark.parametrize("name", [DISK, MANDELBROT, "mandelbrot_seahorse", "raymarch_carousel"])
def test_dragging_and_scrolling_move_the_view(driver, qtbot, name):
    driver.show(small(name), 1)
    view, pictures = driver.window.view, [driver.pixels()]
    qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(200, 200))
    qtbot.mouseMove(view, QPoint(260, 230))
    qtbot.mouseRelease(view, Qt.MouseButton.LeftButton, pos=QPoint(260, 230))
    driver.settle()
    pictures.append(driver.pixels())
    place, buttons = QPointF(200, 200), (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    view.wheelEvent(QWheelEvent(place, place, QPoint(), QPoint(0, 360), *buttons, Qt.ScrollPhase.NoScrollPhase, False))
    driver.settle()
    pictures.append(driver.pixels())
    assert (np.abs(np.diff(pictures, axis=0)).mean(axis=(1, 2, 3)) > 1).all()
    assert driver.ledger.failed == 0


def test_the_overlay_shows_each_kernel_apart_from_compile_and_readback(driver):
    driver.show(small("raymarch_carousel"))
    driver.player.set_playing(True)
    driver.wait(lambda: driver.player.picture.index > 3)
    driver.window.overlay.refresh()
    names = {line.split()[0] for line in driver.window.overlay.text().splitlines() if line}
    assert {"march", "shade", "colour_surfaces", "readback", "compile", "memory"} <= names
    assert "frames/s" in driver.window.overlay.text()


def test_a_long_request_is_dropped_for_a_newer_one(driver):
    driver.show(small(DISK, substeps=10_000, frames=100_000))
    driver.player.seek(99_999)
    driver.player.annotate(probe=(0.5, 0.5))  # as when the mouse crosses the view
    driver.show(small(MANDELBROT), 2)
    assert driver.player.picture.size == "203 × 203"


def test_a_dead_worker_is_reported_and_replaced(driver):
    driver.show(small(DISK), 5)
    before, worker = driver.player.picture, psutil.Process(driver.player.supervisor.link.child.process.pid)
    checkers = worker.children()
    worker.kill()
    driver.wait(lambda: driver.player.picture is not before)
    assert "Another has been started" in driver.window.notice.text() and driver.window.notice.isVisible()
    assert driver.player.picture.diagnostics == before.diagnostics
    driver.settle()
    assert driver.ledger.checked == 1
    wait_for(lambda: all(not one.is_running() or one.status() == psutil.STATUS_ZOMBIE for one in checkers))


def test_screenshot_saves_the_checked_window_and_exits(tmp_path):
    run = spawn("gui", "wos_disk", "--screenshot", tmp_path / "window.png")
    out, errors = run.communicate()
    assert (run.returncode, out) == (0, "") and "Traceback" not in errors
    green = (imageio.imread(tmp_path / "window.png")[..., :3] == (0x2F, 0xBF, 0x71)).all(axis=-1)
    assert green.sum() > 5000


def test_play_names_a_missing_frame_and_shows_the_rest(cli, tmp_path):
    cli("dump", *small_arguments(DISK), "--dir", tmp_path, "--frames", 3)
    (tmp_path / f"{DISK}-f0000.f32").unlink()
    run = spawn("play", tmp_path, "--screenshot", tmp_path / "window.png")
    _, errors = run.communicate()
    assert run.returncode == 0 and "f0000.f32 is missing" in errors and (tmp_path / "window.png").exists()
