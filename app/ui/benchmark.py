"""Timing the real window, with its overlay on, and with its checks on and off."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from time import perf_counter_ns

from PySide6.QtCore import QEventLoop, Qt, QTimer

from simloupe.bench.rows import Row, failed_row, meta_row, timing_row
from simloupe.engine.messages import Picture
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.scene import Scene
from simloupe.ui.application import open_window
from simloupe.ui.window import MainWindow

_SECONDS, _SECONDS_FOR_A_VERDICT = 4, 300
# For each metric: the most frames a second, and whether they are checked.
_MODES = {"paced_frame_ns": (60, True), "frame_ns": (None, True), "unchecked_frame_ns": (None, False)}


def _run_until(window: MainWindow, done: Callable[[], bool]) -> list[int]:
    """Returns the gaps between the ticks of a 5 ms timer, which show any stall of the interface."""
    loop, timer, ticks = QEventLoop(), QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer), [perf_counter_ns()]
    problems = list[str]()

    def tick() -> None:
        ticks.append(perf_counter_ns())
        if done() or problems:
            loop.quit()

    window.player.noticed.connect(note := problems.append)
    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    window.player.noticed.disconnect(note)
    if problems:
        raise InputError(problems[0])
    return [later - earlier for earlier, later in pairwise(ticks)]


def _scene_rows(window: MainWindow, scene: Scene, tier: str) -> Iterator[Row]:
    player, check_log, arrivals = window.player, window.check_log, list[int]()
    if scene.parameters.frames == 1:
        raise InputError(f"{scene.name} has one frame, so there is nothing to play. Add --set frames=100.")
    player.rate = None
    player.open(scene)
    player.want(tier=tier)

    def note_arrival(picture: Picture) -> None:
        if picture.run == player.wanted.run:  # or else the restart would be timed as a frame
            arrivals.append(perf_counter_ns())

    def play() -> list[int]:
        player.restart()
        arrivals.clear()
        return _run_until(window, lambda: bool(arrivals) and arrivals[-1] - arrivals[0] > _SECONDS * 1e9)

    def await_a_verdict() -> None:
        """A checker must first make the run's start, which for millions of bodies takes longer than the timed play."""
        deadline = perf_counter_ns() + _SECONDS_FOR_A_VERDICT * 1e9
        _run_until(window, lambda: check_log.latest is not None or perf_counter_ns() > deadline)

    player.shown.connect(note_arrival)
    gaps = play()  # compiles every kernel that the timed runs will meet
    await_a_verdict()
    for metric, (player.rate, checking) in _MODES.items():
        player.want(checking=checking)
        gaps += play()
        timed, tally = list(arrivals), f"{check_log.checked} of {check_log.shown} checked"
        if checking:
            await_a_verdict()
        if checking and (check_log.failed or not check_log.checked):
            yield failed_row(
                scene.name, tier, next((one.reason for one in check_log.history if not one.passed), "unchecked")
            )
            break
        assert player.picture
        rate = (len(timed) - 1) * 1e9 / (timed[-1] - timed[0])
        painted = "{0.width} × {0.height}".format(player.picture.layers[tier])
        note = f"{rate:.1f} frames/s, ending at {player.picture.size}, painted {painted}; {tally}"
        intervals = [later - earlier for earlier, later in pairwise(timed)]
        yield timing_row(scene.name, metric, tier, intervals, note=note)
    else:
        yield timing_row(scene.name, "longest_stall_ns", tier, [max(gaps)], note="compiling included")
    player.shown.disconnect(note_arrival)
    player.want(checking=True)


def window_rows(scenes: list[Scene], tiers: list[str], backend: str, size: tuple[int, int]) -> Iterator[Row]:
    with open_window(scenes[0], backend, tiers[0]) as window:
        window.viewport.views.setFixedSize(*size)
        _run_until(window, lambda: window.player.ready is not None)
        assert window.player.ready
        yield meta_row(window.player.ready.device, window.player.ready.backend)
        for scene in scenes:
            for tier in tiers:
                yield from _scene_rows(window, scene, tier)
