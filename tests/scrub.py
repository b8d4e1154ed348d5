"""Scrubs through gigabytes of another program's frames in the real window, and reports the most memory that it took."""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from simloupe.dumps.opening import open_frames
from simloupe.ui.application import open_window
from wear import pause

SIDE, SEEKS = 1024, 300


def written(folder, count):
    wave = np.sin(np.hypot(*np.mgrid[:SIDE, :SIDE]) / 20).astype(np.float32)
    with (path := Path(folder, "stack.npy")).open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (count, SIDE, SIDE)}
        np.lib.format.write_array_header_1_0(file, header)
        for index in range(count):
            (wave + index).tofile(file)
    return path


def megabytes():
    """Resident in the largest of our processes, and in them all with each shared page counted once (PSS, on Linux)."""
    own = psutil.Process()
    sizes = [one.memory_full_info() for one in (own, *own.children(recursive=True))]
    return np.array([max(size.rss for size in sizes), sum(size.pss for size in sizes)]) / 1e6


if __name__ == "__main__":
    count = round(float(sys.argv[1]) * 1e9 / (4 * SIDE * SIDE))
    with (
        tempfile.TemporaryDirectory() as folder,
        open_window(open_frames(written(folder, count)), sys.argv[2], "exact") as window,
    ):
        player, sizes, waits = window.player, [], []
        player.set_playing(False)
        for index in random.Random(0).sample(range(count), min(SEEKS, count)):
            began = time.perf_counter()
            player.seek(index)
            while not (player.picture and player.picture.index == index):
                pause(0.001)
            waits.append(time.perf_counter() - began)
            sizes.append(megabytes())
        print(f"{count:,} frames; a seek takes {statistics.median(waits) * 1e3:.0f} ms")
        print("MB in the largest and in all, at first:", sizes[0].round(), "at most:", np.max(sizes, axis=0).round())
