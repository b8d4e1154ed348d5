"""Other programs' frames in the window."""

import numpy as np
from PySide6.QtWidgets import QInputDialog, QLabel

from simloupe.dumps.opening import open_frames, open_pair
from simloupe.scenes.oracle import Reference
from simloupe.ui.widgets import theme
from simloupe.verify.differences import side_by_side

RAMP = np.tile(np.linspace(1, 2, 40), (8, 20, 1))


def test_dropped_frames_are_replayed_and_never_shown_as_right(driver, tmp_path, monkeypatch):
    for index, frame in enumerate(RAMP.astype("<f4")):
        frame[3, 5] = np.nan if index == 7 else 1
        frame.tofile(tmp_path / f"u{index}.f32")
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("40x20", True))
    driver.drop(tmp_path)
    driver.show(driver.player.wanted.dump, 2)
    badge = driver.window.verification.badge
    assert (badge.colour, badge.headline.text()) == (theme.WARNING, "Frame 2 is unconfirmed")
    driver.show(driver.player.wanted.dump, 7)
    assert badge.colour == theme.FAILED and "nan at [3, 5]" in driver.window.verification.details.text()
    np.save(tmp_path / "all.npy", RAMP)
    asked = []
    monkeypatch.setattr(QInputDialog, "getItem", lambda *given, **_: (asked.extend(given[3]) or asked[0], True))
    driver.drop(tmp_path / "all.npy")
    assert asked == ["Frames to replay", "Distance grid"] and np.array_equal(driver.player.wanted.dump[:], RAMP)


def test_a_reference_holds_float64_to_its_last_bits(driver, tmp_path):
    (frames := RAMP.copy())[5, 4, 30] += 1e-14
    np.save(tmp_path / "all.npy", frames)
    (path := tmp_path / "right.py").write_text(
        "import numpy as np\ndef reference(index, channel):\n    return np.tile(np.linspace(1, 2, 40), (20, 1))"
    )
    dump = open_frames(tmp_path / "all.npy").with_reference(Reference(path))
    driver.show(dump, 4)
    assert driver.check_log.current.finding.status == "passed"
    driver.show(dump, 5)
    driver.wait(lambda: driver.player.picture.wrong_places)
    assert driver.check_log.current.verdict.worst.place == "[4, 30]" and driver.player.picture.worst_place[0] > 0.7


def test_two_runs_are_split_mapped_and_plotted(driver, tmp_path):
    (b := RAMP.copy())[3, 15, 30] += 1e-13
    b[6] *= 2
    np.save(tmp_path / "a.npy", RAMP), np.save(tmp_path / "b.npy", b[:7])
    driver.show(side_by_side(*open_pair(tmp_path / "a.npy", tmp_path / "b.npy")), 6)
    panel = driver.window.comparison
    assert "A has 8 frames and B has 7" in driver.window.notice.text()
    shown = [label.text() for label in driver.window.header.findChildren(QLabel)]
    assert f"A is from {tmp_path / 'a.npy'}, and B from {tmp_path / 'b.npy'} (b)" in shown
    driver.window.notice.hide()
    row = driver.pixels()[driver.window.view.height() // 2 - 30].sum(axis=1)
    middle = len(row) // 2
    assert driver.player.picture.sides == ("A", "B") and row[middle + 9] > row[middle - 9] + 200  # on A's scale
    driver.wait(lambda: not panel.scan.running)
    panel.refresh()
    assert [index for index, worst, _ in panel.scan.points() if worst] == [3, 6]
    assert "First: frame 3, cell [15, 30]" in panel.summary.text()
    panel.first.click()
    driver.wait(lambda: driver.player.picture.index == 3 and "levels" in driver.player.picture.layers)
    driver.settle()
    levels = driver.player.ring.image(driver.player.picture.layers["levels"], 1)
    down, across = np.argwhere(levels).mean(axis=0) / levels.shape
    assert down > 0.6 and abs(across - 30.5 / 40) < 0.05 and levels.astype(bool).mean() < 0.01
    driver.show(open_frames(tmp_path / "a.npy"))
    assert driver.player.wanted.compare == "off" and not panel.mode.isEnabled()
