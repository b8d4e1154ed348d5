"""A failure stays red until its frame is made again, and the badge answers two questions apart."""

import json
import os
import re
from dataclasses import replace

import numpy as np
import psutil
import pytest

from simloupe.dumps.reader import open_dump
from simloupe.scenes.files.opening import open_scene
from simloupe.ui.widgets import theme
from simloupe.verify.report import Finding
from simloupe.verify.sampling import sampled_cells
from support import DISK, MANDELBROT, small, small_arguments, wait_for


@pytest.fixture
def dump(cli, tmp_path):
    """Six frames as another program would leave them, with no checksums. Returns a way to spoil one cell of one."""
    cli("dump", *small_arguments(MANDELBROT), "--dir", tmp_path, "--frames", 6)
    metadata = tmp_path / f"{MANDELBROT}.json"
    metadata.write_text(json.dumps(dict(list(json.loads(metadata.read_text()).items())[:8])))

    def spoil(index):
        path, parameters = tmp_path / f"{MANDELBROT}-f{index:04d}.f32", small(MANDELBROT).parameters
        sound = np.fromfile(path, "<f4")
        unsampled = np.setdiff1d(np.flatnonzero(sound == sound.min()), sampled_cells(parameters, index))
        np.where(np.arange(sound.size) == unsampled[0], np.float32(40), sound).tofile(path)
        return lambda: (sound.tofile(path), os.utime(path, (1, 1)))

    return spoil


def visit(driver, index):
    driver.player.set_playing(False)
    driver.player.seek(index)
    driver.settle()


def play_on(driver, checks):
    """Returns the colours that the badge took."""
    panel, until, colours = driver.window.verification, driver.check_log.checked + checks, set()
    driver.window.transport.play.click()
    driver.wait(lambda: panel.refresh() or colours.add(panel.badge.colour) or driver.check_log.checked >= until)
    return colours


def test_a_bad_cell_in_a_replay_stays_red_until_its_file_is_written_again(driver, dump, tmp_path):
    mend, panel = dump(2), driver.window.verification
    driver.drop(tmp_path)
    visit(driver, 2)
    assert panel.badge.colour == theme.PASSED  # the sample misses it
    panel.whole.click()
    driver.settle()
    assert play_on(driver, 20) == {theme.FAILED}
    driver.player.restart()
    driver.show(small(DISK))
    assert panel.badge.colour == theme.PASSED
    driver.drop(tmp_path)
    visit(driver, 2)
    assert panel.badge.headline.text() == "Frame 2 failed" and "1 of 41,209" in panel.details.text()
    assert (driver.pixels(driver.window.transport) == (0xFF, 0x4D, 0x5E)).all(axis=-1).sum() > 50
    mend()
    visit(driver, 3)
    visit(driver, 2)
    assert panel.badge.colour == theme.PASSED and not panel.next_failure.isEnabled()


def test_the_whole_dump_is_checked_and_its_failures_are_visited_in_turn(driver, dump, tmp_path):
    dump(1), dump(4)
    (tmp_path / f"{MANDELBROT}-f0005.f32").unlink()
    panel = driver.window.verification
    driver.drop(tmp_path)
    driver.choose("Check the whole dump")
    driver.wait(lambda: not panel.dump_check.running)
    assert all(words in driver.window.notice.text() for words in ("3 of 6", "wrong: frames 1, 4", "missing: frame 5"))
    visit(driver, 2)
    assert panel.badge.headline.text() == "Frame 1 failed, and 2 more"
    visited = []
    for _ in range(3):
        panel.next_failure.click()
        visited.append(driver.player.wanted.index)
    driver.settle()
    assert visited == [4, 5, 1] and driver.check_log.current.verdict.wrong == 1


def test_leaving_a_dump_ends_its_check(driver, dump, tmp_path):
    before, check = set(psutil.Process().children()), driver.window.verification.dump_check
    driver.drop(tmp_path)
    check.start_or_stop()
    assert set(psutil.Process().children()) > before
    driver.show(small(DISK))
    wait_for(lambda: set(psutil.Process().children()) <= before)
    driver.choose("Check the whole dump")
    assert not check.running and "No dump is being replayed" in driver.window.notice.text()


def test_an_injected_fault_leaves_no_failure_behind(driver):
    driver.show(small(DISK), 3)
    driver.player.want(whole=True, fault="nan")
    driver.settle()
    assert [one.index for one in driver.check_log.failures] == [3]
    play_on(driver, 3)
    driver.settle()
    assert driver.window.verification.badge.colour == theme.PASSED


def test_a_live_failure_yields_only_to_a_check_that_is_as_thorough(driver):
    driver.show(small(DISK), 3)
    passed, badge = driver.check_log.current, driver.window.verification.badge
    wrong = Finding.of(replace(passed.verdict, wrong=1))
    driver.player.checked.emit(replace(passed, finding=wrong, mapped=True))
    visit(driver, 4)
    visit(driver, 3)
    assert driver.check_log.current.verdict.passed and badge.colour == theme.FAILED
    driver.window.verification.whole.click()
    driver.settle()
    assert badge.colour == theme.PASSED


def test_a_frame_that_cannot_be_judged_is_amber_unless_it_has_been_altered(driver, cli, tmp_path):
    """A fast run with state, from another device, cannot be made again here."""
    cli("dump", *small_arguments("wos_disk"), "--dir", tmp_path, "--frames", 3, "--math-tier", "fast")
    metadata, badge = tmp_path / "wos_disk.json", driver.window.verification.badge
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"device": "another"}))
    (tmp_path / "wos_disk-f0002.f32").write_bytes((tmp_path / "wos_disk-f0000.f32").read_bytes())
    driver.show(open_dump(tmp_path), 1)
    assert badge.colour == theme.WARNING and "Computed as written: unconfirmed" in badge.answers.text()
    assert not (driver.pixels(driver.window.verification) == (0x2F, 0xBF, 0x71)).all(axis=-1).any()
    visit(driver, 2)
    assert badge.colour == theme.FAILED


def test_an_inaccurate_run_stays_so_until_its_remedy_is_followed(driver, tmp_path):
    (table := tmp_path / "comet.csv").write_text("1,0,0,0,0,0,0\n0,1.9,0,0,0,0.2294,0")
    settings = {"columns": "m x y z vx vy vz", "integrator": "leapfrog", "dt": 0.01, "substeps": 157, "frames": 5}
    scene = open_scene(table, settings)
    badge = driver.window.verification.badge
    driver.show(scene, 1)
    assert (badge.colour, badge.answers.text()) == (theme.PASSED, "Computed as written: yes\nAccurate: yes")
    visit(driver, 3)
    assert badge.answers.text().startswith("Computed as written: yes\nAccurate: no, by frame 3\nRemedy: ")
    assert play_on(driver, 10) == {theme.FAILED} and badge.headline.text() == "The run is inaccurate"
    dt, substeps = re.search(r"dt = ([\d.e-]{1,9}), substeps = (\d+)", badge.answers.text()).groups()
    assert "--" not in badge.answers.text() and float(dt) * int(substeps) == pytest.approx(1.57, rel=1e-3)
    driver.player.set_parameters(scene.with_settings({"dt": float(dt), "substeps": int(substeps)}).parameters)
    visit(driver, 3)
    assert (badge.colour, badge.answers.text()) == (theme.PASSED, "Computed as written: yes\nAccurate: yes")


def test_a_replay_that_is_checked_only_when_paused_does_not_play_under_green(driver, cli, tmp_path):
    cli("dump", *small_arguments(DISK), "--dir", tmp_path, "--frames", 30)
    driver.show(open_dump(tmp_path))
    driver.player.set_playing(True)
    driver.wait(lambda: driver.player.picture.index > 0)
    driver.window.verification.refresh()
    assert driver.window.verification.badge.colour == theme.UNCHECKED


def test_a_scripts_first_nan_is_red_without_a_reference_as_it_is_for_verify(driver, tmp_path):
    (script := tmp_path / "spoilt.py").write_text(
        "import taichi as ti\nti.init()\nu, gui = ti.field(float, (4, 4)), ti.GUI('test', 4)\n"
        "while True:\n    gui.set_image(u)\n    gui.show()\n    u[1, 2] = float('nan')\n"
    )
    badge = driver.window.verification.badge
    driver.show(open_scene(script))
    assert badge.colour == theme.WARNING
    visit(driver, 1)
    assert badge.colour == theme.FAILED and "✗ Frame 1: u[1, 2] is nan" in driver.window.verification.details.text()
