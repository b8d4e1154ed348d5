import imageio.v3 as imageio
import numpy as np
import psutil
import pytest

from support import DISK, MANDELBROT, SMALL, computed, small, small_arguments, spawn, wait_for


@pytest.mark.parametrize("name", SMALL)
def test_every_preset_opens_from_the_gallery_and_passes(driver, name):
    driver.show(small(DISK if name != DISK else MANDELBROT))
    driver.window.gallery.enter()
    next(card for card in driver.window.gallery.page.page.cards if card.item.source == name).click()
    driver.wait(lambda: driver.check_log.checked >= min(3, driver.player.frames))
    driver.settle()
    assert driver.player.wanted.scene.name == name and driver.check_log.failed == 0
    assert "passed" in driver.window.verification.badge.headline.text()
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
    assert driver.check_log.current.verdict.tier == "fast"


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
    assert driver.check_log.checked == 1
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
