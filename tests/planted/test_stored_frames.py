"""Faults in the stored frames of every kind. The checksums are mended, so only the values can give them away."""

import hashlib
import json

import numpy as np
import pytest

from support import DISK, MANDELBROT, RAYMARCH, WALKS, small, small_arguments


def with_tile(frame, value):
    rows, columns = frame.shape
    frame[rows // 2 : rows // 2 + 4, columns // 2 : columns // 2 + 4] = value
    return frame


# Each is given the last frame and the one before it.
FAULTS = {
    "bodies a frame behind": (DISK, lambda frame, earlier: earlier),
    "two axes swapped": ("nbody_figure_eight", lambda frame, _: frame[[1, 0, 2]]),
    "bodies off by one place": ("plummer", lambda frame, _: np.roll(frame, 1, 1)),
    "counts a column to the right": (MANDELBROT, lambda frame, _: np.roll(frame, 1, 1)),
    "counts two too many": ("mandelbrot_seahorse", lambda frame, _: frame + 2),
    "a tile of zeros in a deep zoom": ("mandelbrot_abyss", lambda frame, _: with_tile(frame, 0)),
    "a picture upside down": (RAYMARCH, lambda frame, _: frame[::-1]),
    "a solid that has vanished": ("sculpt", lambda frame, _: frame * 0),
    "walks of the wrong sign": (WALKS, lambda frame, _: -frame),
    "a running mean a frame behind": ("wos_disk", lambda frame, earlier: earlier),
    "a tile of NaN in a field": ("wos_heat_sink", lambda frame, _: with_tile(frame, np.nan)),
    "rows that sum to 1.002": ("softmax_f32_4096x4096", lambda frame, _: frame * 1.002),
    "a last row left unwritten": ("stencil5_f32_4096x4096", lambda frame, _: np.vstack([frame[:-1], frame[-1] * 0])),
}


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_fault_is_caught(cli, tmp_path, fault, tier):
    name, spoil = FAULTS[fault]
    parameters = small(name).parameters
    arguments = ["--math-tier", tier, "--frames", min(parameters.frames, 2), "--verify", "off"]
    assert cli("dump", *small_arguments(name), "--dir", tmp_path, *arguments).status == 0
    assert cli("verify", tmp_path, "--strict").status == 0
    paths, record = sorted(tmp_path.glob("*.f32")), tmp_path / f"{name}.json"
    frames = [np.fromfile(path, "<f4").reshape(parameters.dimensions) for path in paths]
    paths[-1].write_bytes(spoil(frames[-1], frames[0]).astype("<f4").tobytes())
    checksums = [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]
    record.write_text(json.dumps(json.loads(record.read_text()) | {"checksums": checksums}))
    ran = cli("verify", tmp_path, "--json")
    *earlier, last = map(json.loads, ran.out.splitlines())
    assert ran.status == 1 and last["as_written"] is False and "checksum" not in last["reason"]
    assert all(one["verdict"] == "passed" for one in earlier)
