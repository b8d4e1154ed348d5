"""PNG and EXR files, written a strip at a time. Each writer yields the number of rows that it has been through."""

import os
import struct
import zlib
from collections import deque
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np

from simloupe.export.poster.tiles import COLOURS
from simloupe.scenes.errors import InputError
from simloupe.scenes.oracle import Numbers

_THREADS = min(os.cpu_count() or 1, 16)
_LEVEL, _SUB_FILTER, _RGB = 4, 1, 2
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x5e", b"\x03\x00"
Rows = Generator[int, None, None]


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", len(content), kind) + content + struct.pack(">I", zlib.crc32(kind + content))


def _filtered(strip: Numbers) -> Numbers:
    """Each byte less the same byte of the pixel to its left, after a byte for each row that says so."""
    parts = strip.view(strip.dtype[0])
    plain = parts.astype(parts.dtype.newbyteorder(">")).view(np.uint8)
    rows = np.insert(plain, 0, _SUB_FILTER, axis=1)
    rows[:, 1 + strip.itemsize :] -= plain[:, : -strip.itemsize]
    return rows


def _deflated(rows: Numbers) -> bytes:
    """Blocks that end on a whole byte, so that those of strips which were compressed apart can follow one another."""
    compressor = zlib.compressobj(_LEVEL, wbits=-zlib.MAX_WBITS)
    return _chunk(b"IDAT", compressor.compress(rows.data) + compressor.flush(zlib.Z_SYNC_FLUSH))


def write_png(
    path: Path, size: tuple[int, int], bits: int, strips: Iterable[Numbers], notes: Mapping[str, str]
) -> Rows:
    """Pillow writes neither 16-bit colour nor a picture that is not in memory."""
    with path.open("wb") as file, ThreadPoolExecutor(_THREADS) as threads:
        file.write(b"\x89PNG\r\n\x1a\n" + _chunk(b"IHDR", struct.pack(">II5B", *size, bits, _RGB, 0, 0, 0)))
        file.write(_chunk(b"sRGB", b"\0"))
        file.writelines(_chunk(b"iTXt", key.encode() + bytes(5) + text.encode()) for key, text in notes.items())
        file.write(_chunk(b"IDAT", _ZLIB_HEADER))
        waiting, checksum, done = deque[Future[bytes]](), zlib.adler32(b""), 0
        for rows in map(_filtered, strips):
            checksum = zlib.adler32(rows.data, checksum)
            waiting.append(threads.submit(_deflated, rows))
            if len(waiting) > _THREADS:
                file.write(waiting.popleft().result())
            yield (done := done + len(rows))
        file.writelines(work.result() for work in waiting)
        file.write(_chunk(b"IDAT", _LAST_BLOCK + struct.pack(">I", checksum)) + _chunk(b"IEND", b""))


@cache
def _linear_light() -> Numbers:
    """For each 16-bit level of sRGB."""
    level = np.arange(65536) / 65535
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4).astype(np.float16)


def write_exr(path: Path, size: tuple[int, int], strips: Iterable[Numbers], notes: Mapping[str, str]) -> Rows:
    """Colours are linear half floats, and raw channels float32. Only OpenEXR's older interface takes strips."""
    import Imath
    import OpenEXR

    strips = iter(strips)
    strip: Numbers | None = next(strips)
    assert strip is not None and strip.dtype.names
    names, header, done = strip.dtype.names, OpenEXR.Header(*size), 0
    kinds = {name: Imath.PixelType.HALF if name in COLOURS else Imath.PixelType.FLOAT for name in names}
    header["channels"] = {name: Imath.Channel(Imath.PixelType(kind)) for name, kind in kinds.items()}
    header |= {key: text.encode() for key, text in notes.items()}
    with closing(OpenEXR.OutputFile(str(path), header)) as file:
        while strip is not None:
            planes = {name: _linear_light()[strip[name]] if name in COLOURS else strip[name] for name in names}
            file.writePixels({name: plane.tobytes() for name, plane in planes.items()}, len(strip))
            yield (done := done + len(strip))
            strip = next(strips, None)
    with closing(OpenEXR.InputFile(str(path))) as written:
        if not written.isComplete():  # a failure while it closes is not reported
            raise InputError("The EXR file could not be finished. Make room on the disk, and go on with --resume.")
