"""Ctrl-C and SIGTERM, sent to real processes."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from support import RAYMARCH, small_arguments, spawn, wait_for

# Every check tells that it has begun, and never ends. Spawned children run the top of this script too.
ENDLESS_CHECKS = """
import pathlib, time
from simloupe.cli import main
from simloupe.verify import stored, verdict

def endless(*_):
    pathlib.Path(__file__).with_name("checking").touch()
    time.sleep(3600)

verdict.Comparison.__init__, stored._SECONDS_WORTH_A_POOL = endless, 0
if __name__ == "__main__":
    main()
"""


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("command", ["verify", "play"])
def test_no_checker_outlives_its_command(cli, tmp_path, command, how):
    cli("dump", *small_arguments(RAYMARCH), "--frames", 4, "--dir", tmp_path)
    (script := tmp_path / "endless.py").write_text(ENDLESS_CHECKS)
    running, children = psutil.Popen([sys.executable, script, command, tmp_path], stderr=subprocess.DEVNULL), []
    try:
        wait_for((tmp_path / "checking").exists)
        children = running.children(recursive=True)
        running.send_signal(how)
        assert running.wait(120) == (143 if how == signal.SIGTERM else -9)
        wait_for(lambda: not any(map(is_alive, children)), 30)
    finally:
        for process in filter(is_alive, [running, *children]):
            process.kill()


@pytest.mark.parametrize(
    ("movie", "stage", "whole_group"),
    [
        ("gif", "rawvideo", True),
        ("gif", "palettegen", True),
        ("gif", "palettegen", False),
        ("mp4", "rawvideo", True),
    ],
)
def test_a_movie_that_is_interrupted_says_so(tmp_path, movie, stage, whole_group):
    """FFmpeg is made to wait at one stage, so that the signal finds it there."""
    import imageio_ffmpeg

    (folder := tmp_path / "out").mkdir()
    (old := folder / f"a.{movie}").write_text("the old movie")
    waiting, sent = tmp_path / "waiting", tmp_path / "sent"
    released = f"[ -e '{sent}' ]" if stage == "rawvideo" else "false"  # it has a group of its own, and hears nothing
    (ffmpeg := tmp_path / "ffmpeg").write_text(
        f"#!/bin/sh\ncase \"$*\" in *{stage}*) touch '{waiting}'; until {released}; do sleep 0.05; done;; esac\n"
        f"exec '{imageio_ffmpeg.get_ffmpeg_exe()}' \"$@\"\n"
    )
    ffmpeg.chmod(0o755)
    options = {"env": os.environ | {"IMAGEIO_FFMPEG_EXE": str(ffmpeg)}, "start_new_session": True}
    export = spawn("dump", *small_arguments(RAYMARCH), "--frames", 20, f"--{movie}", old, **options)
    wait_for(waiting.exists)
    children = psutil.Process(export.pid).children()
    os.killpg(export.pid, signal.SIGINT) if whole_group else export.terminate()
    sent.touch()
    _, errors = export.communicate(timeout=120)
    assert export.returncode == (130 if whole_group else 143) and "Interrupted" in errors and "disk" not in errors
    assert list(folder.iterdir()) == [old] and old.read_text() == "the old movie" and not any(map(is_alive, children))
