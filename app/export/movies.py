"""GIF, MP4 and PNG files, streamed: memory does not grow with the number of frames."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from simloupe.dumps.metadata import frame_numbers, partial_path
from simloupe.dumps.outputs import MARK, check_marked, not_ours
from simloupe.dumps.writer import exclusive
from simloupe.export.ffmpeg import Ffmpeg
from simloupe.export.job import Cancelled, Pictures
from simloupe.export.sizes import RateLimit, rate_limit
from simloupe.export.stills import Picture, Stills, is_single, still_path
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.replacing import put_in_place
from simloupe.scenes.files.scene import Scene

GIF_TOP_RATE = 50  # viewers slow down any delay under 20 ms
_PALETTE_SAMPLE_SIDE = 512
_SCRATCH_FILES = ("movie.mp4", "movie.gif", "frames.avi", "colours.png", "lock")
# For a pixel of a frame, with scratch files. They are on the low side, so that an export that would fit is not refused.
_GIF_BYTES, _MP4_BYTES, _PNG_BYTES = 0.25, 0.004, 0.15


class Sink(Protocol):
    """Takes pictures in order. Its file appears whole when it finishes, or not at all."""

    path: Path

    def add(self, index: int, picture: Picture) -> None: ...
    def finish(self, cancelled: Cancelled) -> None: ...
    def close(self) -> None: ...


class _Video:
    """Streams pictures to FFmpeg, into a scratch folder beside the final file."""

    _ffmpeg: Ffmpeg | None  # it starts once the pictures' size is known

    def __init__(self, path: Path, stream_name: str, fps: float, options: list[str]) -> None:
        self.path = path
        self._scratch = partial_path(path).absolute()
        held = {one.name for one in self._scratch.glob("*")}
        if self._scratch.is_symlink() or self._scratch.is_file() or (held and "lock" not in held):
            raise not_ours(self._scratch)  # an export that was killed would have left its lock
        self._scratch.mkdir(parents=True, exist_ok=True)
        self._lock = exclusive(self._scratch / "lock", str(path))
        self._stream, self._frames = self._scratch / stream_name, 0
        self._fps, self._options, self._ffmpeg = fps, options, None

    def add(self, index: int, picture: Picture) -> None:
        if not self._ffmpeg:
            height, width, depth = picture.shape
            source = ["-f", "rawvideo", "-pix_fmt", "rgba" if depth == 4 else "rgb24", "-s", f"{width}x{height}"]
            source += ["-r", repr(float(self._fps)), "-i", "-"]
            self._ffmpeg = Ffmpeg([*source, *self._options, self._stream.name], self._scratch, self.path)
        self._ffmpeg.send(np.ascontiguousarray(picture).data)
        self._frames += 1

    def _finish_stream(self, cancelled: Cancelled) -> None:
        if not self._ffmpeg:
            raise InputError(f"{self.path} cannot be written: there are no frames.")
        self._ffmpeg.finish(cancelled)

    def close(self) -> None:
        if self._ffmpeg:
            self._ffmpeg.close()
        self._lock.release()
        with contextlib.suppress(OSError):
            for name in _SCRATCH_FILES:
                (self._scratch / name).unlink(missing_ok=True)
            self._scratch.rmdir()


class Mp4(_Video):
    def __init__(self, path: Path, fps: float, limit: RateLimit | None = None) -> None:
        # Browsers play only 4:2:0, which needs even sides. Without tags, a player guesses what the numbers mean.
        filters = "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709:out_range=tv,format=yuv420p,"
        filters += "setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1"
        options = ["-vf", filters, "-c:v", "libx264", "-crf", "17", "-preset", "fast"]
        if limit:
            options += ["-maxrate", f"{limit.kilobits_a_second}k", "-bufsize", f"{limit.buffered_kilobits}k"]
        options += ["-movflags", "+faststart+write_colr", "-metadata", f"comment={MARK}"]
        super().__init__(path, "movie.mp4", fps, options)

    def finish(self, cancelled: Cancelled) -> None:
        self._finish_stream(cancelled)
        if not cancelled():
            put_in_place(self._stream, self.path)


class Gif(_Video):
    """One palette for all frames and an ordered dither, so that a still pixel stays still.

    The palette is not known until the last frame, so the frames wait on disk in a lossless video.
    """

    def __init__(self, path: Path, fps: float, frames: int) -> None:
        super().__init__(path, "frames.avi", min(fps, GIF_TOP_RATE), ["-c:v", "ffv1", "-pix_fmt", "bgr0"])
        self._sample = np.zeros((_PALETTE_SAMPLE_SIDE**2, 4), np.uint8)
        self._shares = np.linspace(0, len(self._sample), frames + 1).astype(int)
        self._random = np.random.default_rng(0)

    def add(self, index: int, picture: Picture) -> None:
        share, pixels = (
            self._sample[self._shares[self._frames] : self._shares[self._frames + 1]],
            picture.reshape(-1, 4),
        )
        share[:] = pixels[self._random.integers(len(pixels), size=len(share))]
        super().add(index, picture)

    def finish(self, cancelled: Cancelled) -> None:
        self._finish_stream(cancelled)
        if cancelled():
            return
        Image.fromarray(self._sample.reshape(_PALETTE_SAMPLE_SIDE, -1, 4)).save(self._scratch / "colours.png")
        # Delays are whole hundredths of a second. FFmpeg spreads them, and the last one makes up the total.
        ends = [int(100 * frames / self._fps + 0.5) for frames in (self._frames - 1, self._frames)]
        command = ["-i", self._stream.name, "-i", "colours.png"]
        command += ["-lavfi", "[1]palettegen[palette];[0][palette]paletteuse=dither=bayer:bayer_scale=3"]
        command += ["-fps_mode", "passthrough", "-loop", "0", "-final_delay", str(ends[1] - ends[0]), "movie.gif"]
        with contextlib.closing(Ffmpeg(command, self._scratch, self.path)) as ffmpeg:
            ffmpeg.finish(cancelled)
        if cancelled():
            return
        with (movie := self._scratch / "movie.gif").open("r+b") as file:
            file.seek(-1, os.SEEK_END)  # FFmpeg writes no comment, so one goes in before the trailer
            file.write(b"!\xfe%c%b\0;" % (len(MARK), MARK.encode()))
        put_in_place(movie, self.path)


def planned(pictures: Pictures, scene: Scene, frames: range) -> list[tuple[Path, float]]:
    """The files to write, each with the bytes that it may add to its disk. The first still stands for the new ones."""
    width, height = pictures.size_for(scene)
    pixels, png = width * height * len(frames), pictures.png
    files = [(pictures.gif, pixels * _GIF_BYTES), (pictures.mp4, pixels * _MP4_BYTES)]
    if png and not is_single(png):
        stills = [still_path(png, scene.name, at) for at in sorted(frame_numbers(png) | {frames.start}) if at in frames]
        new = len(frames) - sum(path.exists() for path in stills)
        files += [(path, new * width * height * _PNG_BYTES * (path == stills[0])) for path in stills]
    else:
        files.append((png, width * height * _PNG_BYTES))
    return [(path, size) for path, size in files if path]


def check_replaced(pictures: Pictures, paths: Sequence[Path]) -> None:
    suffixes = {pictures.gif: ".gif", pictures.mp4: ".mp4", pictures.png: ".png"} if pictures.named else {}
    for path in paths:
        check_marked(path, suffixes.get(path))


def finished(sinks: Sequence[Sink], cancelled: Cancelled) -> bool:
    """False if it was cancelled on the way."""
    for sink in sinks:
        if not cancelled():
            sink.finish(cancelled)
    return not (sinks and cancelled())


@contextlib.contextmanager
def sinks(pictures: Pictures, scene: Scene, frames: int) -> Iterator[list[Sink]]:
    with contextlib.ExitStack() as stack:
        opened: list[Sink] = []
        if pictures.gif:
            opened.append(stack.enter_context(contextlib.closing(Gif(pictures.gif, pictures.fps, frames))))
        if pictures.mp4:
            limit = rate_limit(pictures, frames)
            opened.append(stack.enter_context(contextlib.closing(Mp4(pictures.mp4, pictures.fps, limit))))
        if pictures.png:
            opened.append(stack.enter_context(contextlib.closing(Stills(pictures.png, scene))))
        yield opened


def size_warning(pictures: Pictures) -> str | None:
    """Of a finished MP4. The encoder can miss a limit that leaves it a few bytes for each frame."""
    if pictures.mp4 and pictures.mp4_megabytes and (size := pictures.mp4.stat().st_size / 1e6) > pictures.mp4_megabytes:
        return f"{pictures.mp4.name} takes {size:,.2f} MB, which is over its limit. Give it fewer frames or pixels."
    return None


def rate_warning(pictures: Pictures) -> str | None:
    if pictures.gif and pictures.fps > GIF_TOP_RATE:
        return f"A GIF cannot play at {pictures.fps:g} frames/s. It keeps every frame, at {GIF_TOP_RATE}."
    return None
