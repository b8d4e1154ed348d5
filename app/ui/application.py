"""Starting the window."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from simloupe.dumps.outputs import MARK
from simloupe.dumps.reader import Dump
from simloupe.engine.startup import Worker, loading, started
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.replacing import replacing
from simloupe.scenes.files.scene import Scene
from simloupe.ui.menus import Menus
from simloupe.ui.playback.player import Player
from simloupe.ui.window import MainWindow

_SCREENSHOT_FRAMES = 8  # played first, so that the overlay and the plot have something to show


@contextmanager
def open_window(source: Scene | Dump, backend: str, tier: str, first: Worker | None = None) -> Iterator[MainWindow]:
    application = QApplication.instance() or QApplication(sys.argv[:1])
    assert isinstance(application, QApplication)
    application.setWindowIcon(QIcon(str(files("simloupe.assets") / "icon.svg")))
    with ExitStack() as stack:
        with loading():
            player = Player(source, backend, tier, first or stack.enter_context(started(backend)))
            stack.callback(player.close)
            window = MainWindow(player)
            Menus(window)
            stack.callback(window.hide)
            stack.callback(window.shut_down)
            window.show()
        yield window


def run(
    source: Scene | Dump,
    backend: str,
    tier: str,
    screenshot: Path | None,
    first: Worker,
    then: Callable[[MainWindow], object] | None = None,
) -> int:
    """`then` is done once the window is open. Returns the exit status."""
    with open_window(source, backend, tier, first) as window:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: QApplication.exit(128 + number))
        if then:
            then(window)
        return _photograph(window, screenshot) if screenshot else QApplication.exec()


def _photograph(window: MainWindow, path: Path) -> int:
    player, check_log, problems = window.player, window.check_log, list[str]()

    def look() -> None:
        gave_up = problems and (player.wanted.dump is None or len(set(problems)) >= player.frames)
        at_rest = not (player.playing or player.busy or window.comparison.scan.running) and player.wanted.settled
        if gave_up or (at_rest and check_log.current):
            QApplication.exit(0)
        elif window.lesson.on_stage:  # a step pauses by itself
            return
        elif player.playing and player.picture and check_log.shown >= min(_SCREENSHOT_FRAMES, player.frames):
            player.set_playing(False)
            if player.wanted.dump is not None:  # the frame under way may be one that cannot be read
                player.seek(player.picture.index)

    player.noticed.connect(problems.append)
    timer = QTimer(interval=20)
    timer.timeout.connect(look)
    timer.start()
    if status := QApplication.exec():
        return status
    if not check_log.current:
        raise InputError(problems[0])
    for problem in dict.fromkeys(problems):
        print(problem, file=sys.stderr)
    for panel in (window.overlay, window.plots, window.verification, window.comparison):
        panel.refresh()
    window.slide.refresh()
    window.refresh_status()
    timer.stop()
    QApplication.processEvents()
    (image := window.grab().toImage()).setText("Software", MARK)
    with replacing(path) as temporary:
        if not image.save(str(temporary), "PNG"):  # type: ignore[call-overload]
            raise InputError(f"{path} cannot be written. Choose a folder that exists and can be written.")
    return int(check_log.failed > 0)
