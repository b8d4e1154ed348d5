"""One run of FFmpeg, whose own words are kept for when it fails."""

import contextlib
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from simloupe.export.job import Cancelled
from simloupe.scenes.errors import InputError

_LINES_QUOTED = 3


class Ffmpeg:
    """A running FFmpeg process.

    It works in `folder`, so that it takes no part of a user's name for an option or a protocol.
    """

    def __init__(self, arguments: Sequence[str], folder: Path, movie: Path) -> None:
        from imageio_ffmpeg import get_ffmpeg_exe

        self._movie, self._log = movie, tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [get_ffmpeg_exe(), "-nostdin", "-y", "-loglevel", "error", *arguments],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                # Ctrl-C is ours to handle. Each system ignores the other's way of saying so.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except (OSError, RuntimeError) as error:
            raise InputError(f"FFmpeg cannot be started: {error}. Set IMAGEIO_FFMPEG_EXE to one that runs.") from None
        assert self._process.stdin
        self._input = self._process.stdin

    def send(self, data: bytes | memoryview) -> None:
        try:
            self._input.write(data)
        except OSError:
            self._process.wait()
            raise self._failure() from None

    def finish(self, cancelled: Cancelled) -> None:
        with contextlib.suppress(OSError):  # its status will say so
            self._input.close()
        while self._process.returncode is None and not cancelled():
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(0.1)
        # Some versions end with status 0 when the last of a file could not be written.
        if not cancelled() and (self._process.returncode or self._said()):
            raise self._failure()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._input.close()
        self._log.close()

    def _said(self) -> list[str]:
        self._log.seek(0)
        lines = re.sub(r"\[[^]]* @ \w+\] ", "", self._log.read().decode(errors="replace")).splitlines()
        return list(dict.fromkeys(line.strip(" .") for line in lines if line.strip()))

    def _failure(self) -> InputError:
        if said := self._said():
            return InputError(f"FFmpeg could not write {self._movie}. It said: {'; '.join(said[:_LINES_QUOTED])}.")
        status = self._process.returncode
        return InputError(f"FFmpeg could not write {self._movie} (status {status}). Check that the disk has room.")
