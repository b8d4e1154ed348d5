"""GIF, MP4 and PNG files, streamed: memory does not grow with the number of frames."""

import contextlib
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import imageio.v2 as imageio
import numpy as np
from numpy.typing import NDArray

from simloupe.dumps.metadata import partial
from simloupe.dumps.writer import exclusive
from simloupe.export.job import Pictures
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.saving import replacing

Picture = NDArray[np.uint8]
GIF_TOP_RATE = 50  # viewers slow down any delay under 20 ms
_PALETTE_SAMPLE_SIDE = 512


class Sink(Protocol):
    """Takes pictures in order. Its file appears whole when it finishes, or not at all."""

    path: Path

    def add(self, index: int, picture: Picture) -> None: ...
    def finish(self) -> None: ...
    def close(self) -> None: ...


class _Video:
    """Streams pictures to FFmpeg, into a scratch folder beside the final file."""

    def __init__(self, path: Path, stream_name: str, **options: Any) -> None:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give a file's name for the movie.")
        self.path = path
        self._scratch = partial(path).absolute()  # so that FFmpeg cannot take a name for an option or a protocol
        self._scratch.mkdir(parents=True, exist_ok=True)
        self._lock = exclusive(self._scratch / "lock", str(path))
        self._stream, self._frames = self._scratch / stream_name, 0
        settings: dict[str, Any] = {"format": "FFMPEG", "macro_block_size": 1, "quality": None} | options
        self._writer = imageio.get_writer(self._stream, ffmpeg_log_level="fatal", **settings)

    def add(self, index: int, picture: Picture) -> None:
        try:
            self._writer.append_data(picture)
        except OSError:
            raise self._failure() from None
        self._frames += 1

    def _finish_stream(self) -> None:
        from imageio_ffmpeg import count_frames_and_secs

        self._writer.close()
        try:  # imageio does not report an encoder that fails while closing
            complete = count_frames_and_secs(self._stream)[0] == self._frames
        except RuntimeError:
            complete = False
        if not complete:
            raise self._failure()

    def _failure(self) -> InputError:
        return InputError(f"FFmpeg could not write {self.path}. Check that the disk has room.")

    def close(self) -> None:
        self._writer.close()
        self._lock.release()
        shutil.rmtree(self._scratch, ignore_errors=True)


class Mp4(_Video):
    def __init__(self, path: Path, fps: float) -> None:
        # Browsers play only 4:2:0, which needs even sides, and they assume BT.709.
        filters = "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709"
        tags = ["-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "iec61966-2-1"]
        options = ["-vf", filters, *tags, "-crf", "17", "-preset", "fast", "-movflags", "+faststart"]
        super().__init__(path, "movie.mp4", fps=fps, codec="libx264", pixelformat="yuv420p", output_params=options)

    def finish(self) -> None:
        self._finish_stream()
        self._stream.replace(self.path)


class Gif(_Video):
    """One palette for all frames and an ordered dither, so that a still pixel stays still.

    The palette is not known until the last frame, so the frames wait on disk in a lossless video.
    """

    def __init__(self, path: Path, fps: float, frames: int) -> None:
        self._fps = min(fps, GIF_TOP_RATE)
        super().__init__(path, "frames.avi", fps=self._fps, codec="ffv1", pixelformat="bgr0")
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

    def finish(self) -> None:
        from imageio_ffmpeg import get_ffmpeg_exe

        self._finish_stream()
        imageio.imwrite(self._scratch / "colours.png", self._sample.reshape(_PALETTE_SAMPLE_SIDE, -1, 4))
        # Delays are whole hundredths of a second. FFmpeg spreads them, and the last one makes up the total.
        ends = [int(100 * frames / self._fps + 0.5) for frames in (self._frames - 1, self._frames)]
        command = [get_ffmpeg_exe(), "-nostdin", "-y", "-i", self._stream.name, "-i", "colours.png"]
        command += ["-lavfi", "[1]palettegen[palette];[0][palette]paletteuse=dither=bayer:bayer_scale=3"]
        command += ["-fps_mode", "passthrough", "-loop", "0", "-final_delay", str(ends[1] - ends[0]), "movie.gif"]
        if subprocess.run(command, cwd=self._scratch, capture_output=True).returncode:
            raise self._failure()
        (self._scratch / "movie.gif").replace(self.path)


class Stills:
    def __init__(self, path: Path, name: str) -> None:
        self.path, self._name = path, name
        self._single = path.suffix.lower() == ".png"
        (path.parent if self._single else path).mkdir(parents=True, exist_ok=True)
        self._last: Picture | None = None

    def add(self, index: int, picture: Picture) -> None:
        if self._single:
            self._last = picture
        else:
            self._write(self.path / f"{self._name}-f{index:04d}.png", picture)

    def finish(self) -> None:
        if self._last is not None:
            self._write(self.path, self._last)

    def close(self) -> None:
        self._last = None

    def _write(self, path: Path, picture: Picture) -> None:
        with replacing(path) as temporary:
            temporary.write_bytes(imageio.imwrite("<bytes>", picture[..., :3], format="PNG"))


@contextlib.contextmanager
def sinks(pictures: Pictures, name: str, frames: int) -> Iterator[list[Sink]]:
    with contextlib.ExitStack() as stack:
        opened: list[Sink] = []
        if pictures.gif:
            opened.append(stack.enter_context(contextlib.closing(Gif(pictures.gif, pictures.fps, frames))))
        if pictures.mp4:
            opened.append(stack.enter_context(contextlib.closing(Mp4(pictures.mp4, pictures.fps))))
        if pictures.png:
            opened.append(stack.enter_context(contextlib.closing(Stills(pictures.png, name))))
        yield opened


def rate_warning(pictures: Pictures) -> str | None:
    if pictures.gif and pictures.fps > GIF_TOP_RATE:
        return f"A GIF cannot play at {pictures.fps:g} frames/s. It keeps every frame, at {GIF_TOP_RATE}."
    return None
