"""Hard use, and things going wrong."""

import gc
import os
import subprocess
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import simloupe
import wear
from simloupe.engine.messages import Request
from simloupe.engine.pipeline import Pipeline
from simloupe.engine.ring import Ring
from simloupe.scenes.files.opening import open_scene
from simloupe.ui.application import open_window
from support import COMMAND, DISK, MANDELBROT, WALKS, small, small_arguments


def test_resizes_scene_changes_and_toggles_leave_nothing_behind(driver):
    scenes = [small(name) for name in (DISK, "mandelbrot_seahorse", "raymarch_carousel", "wos_disk", MANDELBROT)]
    worker = driver.player.supervisor.link.child.process.pid
    *_, before = wear.megabytes_at_rest(driver.window, scenes[0])
    assert wear.wear(driver.window, scenes, rounds=10, seconds=4) == []
    *_, after = wear.megabytes_at_rest(driver.window, scenes[0])
    assert (
        driver.player.supervisor.link.child.process.pid == worker and after <= 1.1 * before + 6
    )  # the largest canvas is kept


def test_the_cap_on_device_memory_gives_a_message_and_spoils_no_dump(cli, tmp_path, monkeypatch):
    cli("dump", *small_arguments(WALKS), "--dir", tmp_path)
    saved = simloupe.load(tmp_path)[0]
    monkeypatch.setenv("SIMLOUPE_DEVICE_MB", "1")
    ran = cli("dump", WALKS, "--dir", tmp_path, "--overwrite")
    assert ran.status == 2 and "Memory ran out" in ran.err and "SIMLOUPE_DEVICE_MB=1" in ran.err
    assert np.array_equal(simloupe.load(tmp_path)[0], saved)


def test_the_window_outlives_the_cap_on_device_memory(qtbot, monkeypatch):
    monkeypatch.setenv("SIMLOUPE_DEVICE_MB", "60")
    with open_window(open_scene(WALKS, {"walks": 10_000_000}), "auto", "exact") as window:
        worker = window.player.supervisor.link.child.process.pid
        qtbot.waitUntil(lambda: "Memory ran out" in window.notice.text(), timeout=90_000)
        window.player.open(small(DISK))
        qtbot.waitUntil(lambda: window.check_log.checked > 0, timeout=90_000)
        assert window.player.supervisor.link.child.process.pid == worker and not window.check_log.failed


@pytest.mark.parametrize("arguments", [["gui", "--screenshot", "a.png"], ["dump", "--dir", ".", "--gif", "a.gif"]])
def test_no_process_opens_a_network_connection(tmp_path, arguments):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "log = os.open('calls', os.O_WRONLY | os.O_APPEND | os.O_CREAT)\n"
        "os.write(log, b'watching\\n')\n"
        "watched = ('socket.connect', 'socket.sendto', 'socket.bind', 'socket.getaddrinfo', 'urllib.Request')\n"
        "sys.addaudithook(lambda event, details: event in watched and os.write(log, f'{event}\\n'.encode()))\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    command = [*COMMAND, *arguments, *small_arguments(DISK, frames=3)]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert set((tmp_path / "calls").read_text().split()) == {"watching"}


def test_a_worker_lets_go_of_the_bodies_of_a_scene_that_it_has_left():
    pipeline, scene = Pipeline(Ring(), SimpleNamespace(latest=None, usual_seconds=0)), small("plummer", seed=77)
    list(pipeline.answer(Request(scene, "position", checking=False)))
    bodies = weakref.ref(scene.parameters.start())
    list(pipeline.answer(Request(small(MANDELBROT), "count", checking=False)))
    gc.collect()
    assert bodies() is None
