import json
import re
from dataclasses import replace

import imageio.v3 as imageio
import imageio_ffmpeg
import numpy as np
import psutil
import pytest
from PySide6.QtWidgets import QMessageBox

from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.viewing.navigation import Gesture
from support import DISK, MANDELBROT, RAYMARCH, small, small_arguments


def start_export(driver, folder, frames, outputs, existing=0):
    driver.window.header.export.click()
    dialog = driver.window.export_dialog
    dialog.folder.setText(str(folder))
    dialog.frames.setValue(frames)
    dialog.existing.setCurrentIndex(existing)
    for name, box in dialog.outputs.items():
        box.setChecked(name in outputs)
    return dialog


def test_an_export_is_framed_and_coloured_as_the_preview(driver, tmp_path):
    driver.show(small(DISK), 2)
    driver.player.navigate(Gesture(0.2, 0.1, 1.3))
    driver.settle()
    dialog = start_export(driver, tmp_path, 3, {"frames", "gif", "png"})
    dialog.columns.setValue(driver.window.view.width())
    dialog.rows.setValue(driver.window.view.height())
    dialog.start.click()
    driver.wait(lambda: not dialog.job.running)
    assert dialog.status.text().startswith("Wrote") and dialog.progress.value() == 3
    assert np.array_equal(imageio.imread(tmp_path / f"{DISK}-png" / f"{DISK}-f0002.png"), driver.pixels())
    dialog.start.click()
    assert "already exists" in dialog.status.text() and not dialog.job.running


def test_the_defaults_can_be_mailed(driver, monkeypatch):
    dialog, wanted = driver.window.export_dialog, driver.player.wanted
    for name in ("nbody_galaxy", "mandelbrot_abyss", "wos_disk", "sculpt_glass", "stencil5_f32_4096x4096"):
        monkeypatch.setattr(driver.player, "wanted", replace(wanted, scene=(scene := open_scene(name)), dump=None))
        dialog.follow_scene()
        dialog.existing.setCurrentIndex(0)
        job = dialog.task()[1]
        pictures, (width, height) = job.pictures, job.pictures.size
        assert not (job.directory or pictures.gif) and width <= 1280 and height <= 720
        assert width / height == pytest.approx(scene.parameters.width / scene.parameters.height, rel=0.01)
        if scene.parameters.frames > 1:
            assert pictures.mp4_megabytes == 15 and not pictures.png and dialog.sizes.text().endswith("at most 15 MB")
        else:
            assert pictures.png.name == f"{name}.png" and not pictures.mp4
    monkeypatch.undo()


def test_a_range_is_exported_under_its_name_at_the_size_that_was_shown(driver, tmp_path):
    driver.show(small(RAYMARCH, width=250, height=200))
    dialog = start_export(driver, tmp_path, 5, {"frames", "mp4", "png"})
    dialog.columns.setValue(60)
    dialog.rows.setValue(48)
    for first, name, problem in ((2, "../up", "short name"), (2, " ", "short name"), (4, "a", "after its end")):
        dialog.first.setValue(first)
        dialog.last.setValue(3)
        dialog.name.setText(name)
        dialog.start.click()
        assert problem in dialog.status.text() and not dialog.job.running
    dialog.first.setValue(2)
    dialog.name.setText(" week 4.6.MP4")
    said = dialog.sizes.text()
    dialog.start.click()
    driver.wait(lambda: not dialog.job.running)
    stills = sorted(path.name for path in (tmp_path / "week 4.6-png").iterdir())
    assert stills == ["week 4.6-f0002.png", "week 4.6-f0003.png"]
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "week 4.6.mp4")[0] == 2
    written = sum(path.stat().st_size for path in tmp_path.glob("week 4.6-f*.f32"))
    assert written == 1_000_000 and ".f32 frames 0 to 4: 1.00 MB" in said  # this scene's frames depend on its length


def test_the_preview_plays_through_an_export_that_is_then_cancelled(driver, tmp_path):
    driver.player.open(small(DISK))
    dialog = start_export(driver, tmp_path, 100_000, {"frames"})
    dialog.start.click()
    driver.wait(lambda: dialog.progress.value() > 5)
    shown = driver.check_log.shown
    driver.wait(lambda: driver.check_log.shown > shown + 5 and "left" in dialog.status.text())
    dialog.cancel.click()
    driver.wait(lambda: not dialog.job.running)
    assert dialog.status.text().startswith("Cancelled")
    assert json.loads((tmp_path / f"{DISK}.json").read_text())["frames_done"] == len(list(tmp_path.glob("*.f32"))) > 5


@pytest.mark.parametrize("name", [DISK, MANDELBROT, RAYMARCH, "wos_disk"])
def test_a_dropped_folder_replays_with_checks_and_names_a_bad_frame(driver, cli, tmp_path, name):
    cli("dump", *small_arguments(name), "--dir", tmp_path, "--frames", 5)
    frames = sorted(tmp_path.glob("*.f32"))
    frames[1].write_bytes(b"")
    frames[4].write_bytes(frames[2].read_bytes())
    driver.drop(tmp_path)
    driver.wait(lambda: "f0001.f32 is short" in driver.window.notice.text() and driver.window.notice.isVisible())
    driver.player.set_playing(False)
    for index, status in ((3, "passed"), (4, "failed"), (0, "passed")):
        driver.player.seek(index)
        driver.settle()
        assert (driver.player.picture.index, driver.check_log.current.finding.status) == (index, status)
    assert driver.window.verification.badge.headline.text() == "Frame 4 failed"


def test_a_dropped_file_that_is_no_scene_is_explained(driver, tmp_path):
    (path := tmp_path / "<i>notes.toml").write_text("a = 1")
    driver.drop(path)
    assert "<i>notes.toml" in driver.window.notice.text() and "no 'kind'" in driver.window.notice.text()


def test_a_poster_is_made_of_the_frame_on_the_screen_and_dropping_it_goes_back_there(driver, tmp_path):
    driver.show(small("raymarch_carousel"), 7)
    driver.player.navigate(Gesture(0.2, 0.1, 1.3))
    camera = driver.player.parameters.camera
    driver.choose("Poster…")
    dialog = driver.window.poster_dialog
    dialog.file.setText(str(tmp_path / "zoom 4.6"))
    dialog.columns.setValue(1100)
    dialog.rows.setValue(40)
    dialog.start.click()
    driver.wait(lambda: not dialog.job.running)
    assert dialog.status.text().startswith("Wrote zoom 4.6.png.\n2 of 2 tiles passed")
    dialog.start.click()
    assert "already exists" in dialog.status.text()
    dialog.close()
    driver.show(small(DISK))
    driver.drop(tmp_path / "zoom 4.6.png")
    assert (driver.player.parameters.camera, driver.player.wanted.index, driver.player.playing) == (camera, 7, False)


@pytest.fixture(scope="module", autouse=True)
def earlier():
    """The processes that other files' tests have kept, from before this module's window."""
    return psutil.Process().children(recursive=True)


def test_quitting_during_an_export_asks_first_and_leaves_nothing_running(driver, earlier, tmp_path, monkeypatch):
    """It closes this module's window, so it comes last."""
    driver.show(small(DISK))
    dialog = start_export(driver, tmp_path, 100_000, {"frames", "mp4"})
    dialog.start.click()
    driver.wait(lambda: dialog.progress.value() > 2)
    others = re.compile("resource_tracker|simloupe.engine.remote")  # multiprocessing's, and the Python API's
    newer = [one for one in psutil.Process().children(recursive=True) if one not in earlier]
    started = [one for one in newer if not others.search(" ".join(one.cmdline()))]
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.No)
    assert not driver.window.close() and dialog.job.running
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    assert driver.window.close()
    assert len(started) >= 4 and not [one for one in started if one.is_running()]
    assert {path.suffix for path in tmp_path.iterdir()} <= {".f32", ".json", ".npz"}
