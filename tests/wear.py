"""Wears the real window out, and reports its memory. Run this file, with a number of minutes, for the long form."""

import random
import shutil
import subprocess
import sys
import time
from functools import partial

import psutil
from PySide6.QtCore import QEventLoop, QTimer

from simloupe.lessons.shipped import shipped_lessons
from simloupe.scenes.files.registry import presets
from simloupe.ui.application import open_window


def pause(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def _compare(window, wait):
    window.comparison.form.switch()
    wait()
    if window.plots.charts and window.plots.log.can_pin:
        window.plots.pin_curves()
    window.comparison.form.switch()


def _slide(window, wait):
    for slider in [one for one in window.form.sliders.values() if one.isEnabled()][:1]:
        for _ in range(3):
            slider.triggerAction(slider.SliderAction.SliderSingleStepSub)
        slider.let_go.emit()
    wait()


def _browse(window, wait):
    window.gallery.enter()
    wait()
    window.gallery.leave()


def _copy(window, wait):
    window.capture.copy(as_figure=True)
    wait()


def _teach(window, wait):
    window.open_path(shipped_lessons()[0].path)
    window.present()
    window.lesson.forward()
    wait()
    window.escape()
    window.lesson.close()


_ACTIVITIES = (_compare, _slide, _browse, _copy, _teach)


def wear(window, scenes, rounds, seconds):
    """Each round is 6 resizes, 2 changes of scene, a change of tier and an activity. Returns what went wrong."""
    wait = partial(pause, seconds / rounds / 7)
    player, chance, problems = window.player, random.Random(rounds), []
    player.noticed.connect(problems.append)
    for turn in range(2 * rounds):
        problems += [f"{player.wanted.scene.name} failed its check"] * bool(window.check_log.failed)
        player.open(scenes[turn % len(scenes)])
        for step in range(3):
            window.resize(chance.randint(1000, 1500), chance.randint(620, 900))
            wait()
            if turn % 2 and step == 1:
                player.want(tier="fast" if player.wanted.tier == "exact" else "exact")
        if turn % 2:
            _ACTIVITIES[turn // 2 % len(_ACTIVITIES)](window, wait)
    player.noticed.disconnect(problems.append)
    return problems


def megabytes_at_rest(window, scene):
    """In one state: the window's, its other processes', and the arrays on the device."""
    player = window.player
    window.resize(1360, 740)
    player.open(scene)
    player.want(tier="exact")
    player.set_playing(False)
    deadline = time.monotonic() + 120
    while (player.busy or not player.wanted.settled or not window.check_log.current) and time.monotonic() < deadline:
        pause(0.05)
    own = psutil.Process()
    others = sum(child.memory_info().rss for child in own.children(recursive=True))
    return [round(size / 1e6) for size in (own.memory_info().rss, others, player.picture.device_bytes)]


def _on_the_card():
    """All that the driver holds, which includes Taichi's pool and compiled kernels."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader"]
    return subprocess.check_output(query, text=True).strip() if shutil.which(query[0]) else ""


def _warm_up(window, scenes):
    """Compiled kernels stay in memory, so every scene is played in both tiers before the first reading."""
    for scene in scenes:
        window.player.open(scene)
        for tier in ("exact", "fast"):
            window.player.want(tier=tier)
            seen = window.check_log.shown
            while window.check_log.shown < seen + min(3, window.player.frames):
                pause(0.05)


if __name__ == "__main__":
    every = list(presets().values())
    with open_window(every[0], "auto", "exact") as opened:
        _warm_up(opened, every)
        print(
            "MB of window, worker and checkers, device:",
            megabytes_at_rest(opened, every[0]),
            _on_the_card(),
            flush=True,
        )
        for quarter in range(4):
            found = wear(opened, every[quarter:] + every[:quarter], 25, float(sys.argv[1]) * 15)
            print(
                f"after {50 * (quarter + 1)} scenes:",
                megabytes_at_rest(opened, every[0]),
                _on_the_card(),
                *found,
                flush=True,
            )
