"""Every dialog fits a small laptop's screen, whatever it has to say."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QDialog, QInputDialog

import simloupe.ui
from simloupe.conformance.result import Result
from simloupe.export.job import Notice, Outcome
from simloupe.scenes.viewing.tools import tools_of
from simloupe.ui.dialogs import questions
from simloupe.ui.dialogs.keys import KeysDialog
from simloupe.ui.playback.job import BackgroundJob
from support import small

ROOM = 1366 - 20, 768 - 80  # less a window's frame and a task bar
LONG = {"a path": "/" + "W" * 4000, "words": "It <b>went</b> wrong. " * 2000, "lines": "漢字 wrong\n" * 500}
# Each file that makes a dialog of Qt's, and so needs a test here.
MAKERS = {"battery", "conformance", "job", "keys", "questions", "toolbar", "menus", "naming"}


def fits(dialog):
    QApplication.processEvents()
    size = dialog.size().expandedTo(dialog.minimumSizeHint())
    return size.width() <= ROOM[0] and size.height() <= ROOM[1]


def fitted(action):
    """For each dialog that it opens, which is then dismissed, whether it fitted."""
    found, timer = [], QTimer(interval=10)

    def dismiss():
        for dialog in [one for one in QApplication.topLevelWidgets() if isinstance(one, QDialog) and one.isVisible()]:
            timer.stop()
            found.append(fits(dialog))
            dialog.done(0)
            timer.start()

    timer.timeout.connect(dismiss)
    timer.start()
    action()
    dismiss()
    timer.stop()
    return found


def test_every_file_that_makes_a_dialog_is_tested():
    making = re.compile(r"\(QDialog\)|QDialog\(|QMessageBox(\(|\.[a-z])|QInputDialog[(.]")
    sources = Path(simloupe.ui.__file__).parent.rglob("*.py")
    assert {path.stem for path in sources if making.search(path.read_text("utf-8"))} <= MAKERS


@pytest.mark.parametrize("text", LONG.values(), ids=LONG)
def test_questions_fit(window, text):
    assert fitted(lambda: questions.confirm(window, text, text)) == [True]
    assert fitted(lambda: questions.ask_text(window, text, text)) == [True]
    assert fitted(lambda: questions.ask_choice(window, text, text, [text, text + "2"])) == [True]


def test_a_question_that_is_left_to_qt_does_not_fit(window):
    assert fitted(lambda: QInputDialog.getText(window, "", "word " * 100)) == [False]


def test_choices_that_look_alike_once_abridged_are_told_apart(window, monkeypatch):
    choices = [f"{'a' * 99}{number}{'z' * 99}" for number in range(3)]
    monkeypatch.setattr(QInputDialog, "getItem", lambda *given, **_: (given[3][2], True))
    assert questions.ask_choice(window, "", "", choices) == choices[2]


def test_the_question_about_a_wide_tables_columns_fits(driver, tmp_path):
    titles, others = ["name", "mass", "a", "e"], [f"unknown_{number}" for number in range(70)]
    rows = [titles + others, ["Sun", *"100", *"0" * 70], ["Earth", "3e-6", "1", "0.02", *"1" * 70]]
    (table := tmp_path / "planets.csv").write_text("\n".join(map(",".join, rows)))
    assert fitted(lambda: driver.window.open_path(table)) == [True]


@pytest.mark.parametrize("text", LONG.values(), ids=LONG)
def test_the_dialogs_of_jobs_fit(driver, monkeypatch, text):
    window, player = driver.window, driver.player
    monkeypatch.setattr(BackgroundJob, "start", lambda *_: None)
    monkeypatch.setattr(player, "wanted", replace(player.wanted, scene=replace(player.wanted.scene, name=text)))
    for show in (window.show_export, window.show_poster, window.battery_dialog.show, window.show_conformance):
        show()
    dialogs = window.export_dialog, window.poster_dialog, window.battery_dialog, window.conformance_dialog
    monkeypatch.undo()
    window.export_dialog.channel.addItem(text)
    for box in window.export_dialog.outputs.values():
        box.setChecked(True)
    for dialog in dialogs[:2]:
        dialog.job.produced.emit(Notice(text))
        dialog.job.produced.emit(Outcome(1, 1, (Path(text),), (text,), checks=(text,) * 9))
        assert fits(dialog) and text.split()[0] in dialog.status.text()
    window.conformance_dialog.job.produced.emit(Result(text, "exact", "failed", text))
    for dialog in dialogs:
        dialog.job.ended.emit(text)
        assert fits(dialog), dialog
        dialog.close()


def test_the_keys_and_the_other_dialogs_of_the_menus_fit(driver):
    for text in ("Mouse and keys", "About Simloupe", "Add bookmark…"):
        assert fitted(lambda text=text: driver.choose(text)) == [True], text
    keys = {f"Ctrl+{number}": "does a great deal " * 20 for number in range(200)}
    assert fitted(KeysDialog(keys, driver.window).show) == [True]


def test_the_questions_of_tools_fit(driver):
    tools = [tool for name in ("wos_heat_sink", "wos_exchanger") for tool in tools_of(small(name).parameters)]
    for tool in [tool for tool in tools if tool.question]:
        assert fitted(lambda tool=tool: driver.window.toolbar._use(tool, ())) == [True]
