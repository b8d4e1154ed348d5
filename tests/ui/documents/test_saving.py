"""What the window writes never replaces what it reads."""

import numpy as np
import pytest
import trimesh
from PySide6.QtWidgets import QFileDialog

from simloupe.scenes.files.opening import open_scene
from simloupe.ui.widgets import theme
from support import RAYMARCH, small, small_arguments

TABLE = "x,y,vx,vy,m\n1,0,0,0,1\n-1,0,0,0,2\n"
LOCATION = '[location]\nreal = "-0.5"\n[image]\nwidth = 64\nheight = 48\n[colour]\ngain = 2\n'


@pytest.fixture
def save(driver, monkeypatch):
    def through(action, path):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
        driver.window.notice.hide()
        next(one for text, one in driver.menus.actions.items() if text.startswith(action)).trigger()
        driver.wait(lambda: driver.window.notice.isVisible() and path.name in driver.window.notice.text())
        return driver.window.notice.text()

    return through


@pytest.mark.parametrize(
    ("action", "name"), [("Save bodies", "pair.csv"), ("Save timings", "pair.csv"), ("Save scene", "link.toml")]
)
def test_a_table_is_not_saved_over(driver, save, tmp_path, action, name):
    (table := tmp_path / "pair.csv").write_text(TABLE)
    (tmp_path / "link.toml").symlink_to(table)
    driver.show(open_scene(table))
    assert "it is an input" in save(action, tmp_path / name) and table.read_text() == TABLE


def test_a_location_is_saved_over_itself_as_a_location_and_never_as_a_scene(driver, save, tmp_path):
    (path := tmp_path / "dive.toml").write_text(LOCATION)
    driver.show(open_scene(path, {"frames": 1}))
    assert "is a location" in save("Save scene", path) and path.read_text() == LOCATION
    assert "Saved" in save("Save bodies", path) and "gain = 2" in path.read_text()


def test_a_shapes_surface_is_saved(driver, save, tmp_path):
    driver.player.open(small("sculpt", resolution=24))
    assert "triangles" in save("Save bodies", tmp_path / "cube.obj")
    assert trimesh.load_mesh(tmp_path / "cube.obj").is_watertight


def test_a_scene_is_saved_over_itself(driver, save, tmp_path):
    (path := tmp_path / "mine.toml").write_text('kind = "mandelbrot"')
    driver.show(open_scene(path, {"frames": 1, "rotation": 30}))
    assert "Saved" in save("Save scene", path) and open_scene(path).parameters.rotation == 30


@pytest.mark.parametrize("policy", range(3))
def test_the_export_dialog_keeps_a_movie_that_it_did_not_write(driver, tmp_path, policy):
    (movie := tmp_path / f"{RAYMARCH}.mp4").write_text("mine")
    driver.show(small(RAYMARCH, frames=2))
    driver.window.header.export.click()
    dialog = driver.window.export_dialog
    dialog.folder.setText(str(tmp_path))
    dialog.existing.setCurrentIndex(policy)
    dialog.start.click()
    driver.wait(lambda: not dialog.job.running)
    assert "in the way" in dialog.status.text() and movie.read_text() == "mine"


def test_a_replayed_frame_without_its_checksum_fails_however_close_it_is(driver, cli, tmp_path):
    cli("dump", *small_arguments(RAYMARCH), "--dir", tmp_path, "--frames", 2, "--math-tier", "fast")
    path = tmp_path / f"{RAYMARCH}-f0001.f32"
    (np.fromfile(path, "<f4") * np.float32(1 - 1e-6)).tofile(path)
    driver.drop(tmp_path)
    driver.player.set_playing(False)
    for index, colour in ((0, theme.PASSED), (1, theme.FAILED)):
        driver.player.seek(index)
        driver.settle()
        assert driver.window.verification.badge.colour == colour


def test_a_watched_body_is_plotted_and_the_plots_are_saved(driver, tmp_path, monkeypatch):
    driver.show(small("nbody_planets"))
    charts = len(driver.window.plots.charts)
    driver.player.set_parameters(driver.player.parameters.changed(watch="Jupiter"))
    for index in (0, 1):
        driver.player.seek(index)
        driver.settle()
    assert len(driver.window.plots.charts) == charts + 4
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "plots"), ""))
    driver.choose("Save plots as CSV…")
    table = np.genfromtxt(tmp_path / "plots.csv", delimiter=",", names=True)
    assert table["frame"].tolist() == [0, 1] and table["a"] == pytest.approx(5.2, rel=0.01)
