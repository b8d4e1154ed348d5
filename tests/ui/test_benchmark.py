import re

import pytest
from PySide6.QtCore import QTimer

from simloupe.ui import benchmark
from support import DISK, small


@pytest.fixture(autouse=True)
def play_ends_at_its_second_picture(monkeypatch):
    monkeypatch.setattr(benchmark, "_SECONDS", 0)


def test_the_view_has_the_size_that_was_asked_for():
    rows = list(benchmark.window_rows([small(DISK, frames=100_000)], ["exact"], "auto", (320, 160)))
    width, height = map(int, re.search(r"painted (\d+) × (\d+)", rows[1]["note"]).groups())
    assert width / height == pytest.approx(2, abs=0.1)


def test_the_run_before_a_restart_is_not_timed(driver):
    """Its last picture would start the clock before millions of bodies had been made again."""
    driver.settle()
    player, old = driver.player, driver.player.picture

    def show_old_pictures():
        QTimer.singleShot(0, lambda: [player.shown.emit(old) for _ in range(100)])

    player.restarted.connect(show_old_pictures)
    rows = list(benchmark._scene_rows(driver.window, small(DISK, frames=100_000), "exact"))
    player.restarted.disconnect(show_old_pictures)
    assert 0 < rows[0]["samples"] < 50


def test_a_verdict_that_comes_after_the_timed_play_is_waited_for(window):
    """So it is with millions of bodies. Here verdicts wait for the ninth picture."""
    log = window.check_log
    window.player.checked.disconnect(log._take_check)
    window.player.checked.connect(lambda checked: log.shown > 8 and log._take_check(checked))
    rows = list(benchmark._scene_rows(window, small(DISK, frames=100_000), "exact"))
    assert [row["status"] for row in rows] == ["ok"] * 4
    assert rows[0]["samples"] < 8 and "; 0 of " in rows[0]["note"]
