"""How large an export's files will be, as far as that can be known before it starts."""

from typing import NamedTuple

from simloupe.export.job import Pictures
from simloupe.scenes.files.scene import Scene

_BUFFERED_SECONDS = 2.0
_MOST_KILOBITS = 1_000_000  # a second. The encoder takes little more
_MP4_SHARE, _MP4_HEADER, _MP4_INDEX = 0.97, 3000, 24  # the stream's share of a limit, less bytes once and for a frame
_BLURRING_BITS = 0.05  # for a pixel of a frame: with fewer, fine detail that moves is lost
# Bytes for a pixel of a frame, round the least and the most that `tests/export_sizes.py` finds.
MP4_BYTES, GIF_BYTES, PNG_BYTES = (0.002, 0.2), (0.05, 0.6), (0.1, 1.5)


class RateLimit(NamedTuple):
    """A stream holds no more than its length at this rate, and one full buffer."""

    kilobits_a_second: int
    buffered_kilobits: int


def rate_limit(pictures: Pictures, frames: int) -> RateLimit | None:
    """That keeps the MP4 within its limit. It lowers the quality only where the picture would need more."""
    if not pictures.mp4_megabytes:
        return None
    kilobits = (1e6 * pictures.mp4_megabytes * _MP4_SHARE - _MP4_HEADER - _MP4_INDEX * frames) * 8 / 1000
    buffered = max(min(_BUFFERED_SECONDS, frames / pictures.fps / 2), 1 / pictures.fps)
    rate = min(max(kilobits / (frames / pictures.fps + buffered), 1), _MOST_KILOBITS)
    return RateLimit(int(rate), max(int(rate * buffered), 1))


def _megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f}" if size >= 1e7 else f"{size / 1e6:.2g}" if size >= 1e4 else "0.01"


def in_words(pictures: Pictures, scene: Scene) -> list[str]:
    """A line for each kind of picture. How well they compress is not known until they have been painted."""
    frames, (width, height) = len(pictures.frames_of(scene.parameters.frames)), pictures.size_for(scene)
    lines, pixels = list[str](), width * height * frames
    if pictures.mp4:
        limit, line = pictures.mp4_megabytes, f"MP4 of {frames / pictures.fps:,.1f} s: "
        line += f"at most {limit:,g} MB" if limit else _usually(pixels, MP4_BYTES)
        lines.append(line + ", which may blur it" * bool(limit and 8e6 * limit < _BLURRING_BITS * pixels))
    if pictures.gif:
        lines.append(f"GIF: {_usually(pixels, GIF_BYTES)}")
    if pictures.png:
        lines.append(f"{frames:,} PNG{'s' * (frames > 1)}: {_usually(pixels, PNG_BYTES)}")
    return lines


def _usually(pixels: int, bytes_for_one: tuple[float, float]) -> str:
    return "about {} to {} MB, by how busy the picture is".format(*(_megabytes(pixels * one) for one in bytes_for_one))


def dump_in_words(scene: Scene) -> str:
    """Of its frames, without their metadata."""
    frames, cells = scene.parameters.frames, scene.parameters.cells
    return f".f32 frames 0 to {frames - 1:,}: {4 * cells * frames / 1e6:,.2f} MB"
