from simloupe.ui import benchmark
from support import DISK, small


def test_a_verdict_that_comes_after_the_timed_play_is_waited_for(window, monkeypatch):
    """So it is with millions of bodies. Here the play ends at its second picture, and verdicts wait for the ninth."""
    monkeypatch.setattr(benchmark, "_SECONDS", 0)
    log = window.check_log
    window.player.checked.disconnect(log._take_check)
    window.player.checked.connect(lambda checked: log.shown > 8 and log._take_check(checked))
    rows = list(benchmark._scene_rows(window, small(DISK, frames=100_000), "exact"))
    assert [row["status"] for row in rows] == ["ok"] * 4
    assert rows[0]["samples"] < 8 and "; 0 of " in rows[0]["note"]
