import hashlib
import json
import shlex

import numpy as np
import pytest

from simloupe.verify import stored
from support import DISK, MANDELBROT, RAYMARCH, SMALL, WALKS, small, small_arguments

CLASSIC_KEYS = ("workload", "kind", "m", "n", "frames", "dt", "substeps", "layout")


def dumped(cli, directory, name, *more, frames=4):
    assert cli("dump", *small_arguments(name), "--dir", directory, "--frames", frames, *more).status == 0
    return [directory / f"{name}-f{index:04d}.f32" for index in range(frames)]


def rewrite(path, change):
    np.asarray(change(np.fromfile(path, "<f4")), "<f4").tofile(path)


def edit_metadata(path, change):
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def make_foreign(directory, name):
    edit_metadata(directory / f"{name}.json", lambda about: {key: about[key] for key in CLASSIC_KEYS})


def refresh_checksums(directory, name, frames):
    checksums = [hashlib.sha256(path.read_bytes()).hexdigest() for path in frames]
    edit_metadata(directory / f"{name}.json", lambda about: about | {"checksums": checksums})


@pytest.mark.parametrize("tier", ["exact", "fast"])
def test_every_dump_in_a_folder_passes(cli, tmp_path, tier):
    for name in SMALL:
        dumped(cli, tmp_path, name, "--math-tier", tier)
    (tmp_path / "notes.json").write_text("[1, 2]")
    ran = cli("verify", tmp_path)
    assert ran.status == 0 and ran.out.count("4 of 4 frames passed") == len(SMALL)


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize(
    ("name", "place"),
    [(DISK, "body 0, z"), (MANDELBROT, "row 2, column 196"), (WALKS, "walk 602"), ("wos_disk", "row 9, column 53")],
)
def test_a_wrong_cell_is_named_even_with_a_matching_checksum(cli, tmp_path, name, place, tier):
    directory = tmp_path / "it's here"
    frames = dumped(cli, directory, name, "--math-tier", tier)
    rewrite(frames[2], lambda values: np.where(np.arange(len(values)) == 602, 7.5, values))
    refresh_checksums(directory, name, frames)
    ran = cli("verify", directory)
    complaint, command, summary, *_ = ran.out.splitlines()
    assert ran.status == 1 and "frame 2" in complaint and place in complaint and "got 7.5" in complaint
    assert "3 of 4 frames passed, 1 failed" in summary
    again = cli(*shlex.split(command.partition(": simloupe ")[2]))
    assert (again.status, again.out.splitlines()[0]) == (1, complaint)


def test_short_missing_and_altered_frames_are_each_named(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "_SECONDS_WORTH_A_POOL", 0)
    frames = dumped(cli, tmp_path, RAYMARCH, "--math-tier", "fast")
    frames[0].write_bytes(frames[0].read_bytes()[:-4])
    frames[1].unlink()
    rewrite(frames[3], lambda values: values * (1 - 1e-6))
    ran = cli("verify", tmp_path)
    assert ran.status == 1 and "1 of 4 frames passed" in ran.out
    for complaint in ("f0000.f32 is short", "f0001.f32 is missing", "f0003.f32 is wrong: its checksum"):
        assert complaint in ran.out


@pytest.mark.parametrize("name", [DISK, MANDELBROT, RAYMARCH, WALKS])
def test_a_dump_with_the_classic_keys_alone_is_checked_and_encoded(cli, tmp_path, name):
    frames = dumped(cli, tmp_path, name, "--math-tier", "fast")
    make_foreign(tmp_path, name)
    for path in frames:  # another program rounds otherwise, and has its own lighting
        rewrite(path, np.sqrt if name == RAYMARCH else lambda values: values * np.float32(1 + 3e-7))
    ran = cli("verify", tmp_path)
    assert ran.status == 0 and ("only the range and the sky" in ran.out) == (name == RAYMARCH)
    assert cli("encode", tmp_path, "--png", tmp_path / "last.png").status == 0
    frames[3].write_bytes(frames[0].read_bytes()[::-1] if name == WALKS else frames[2].read_bytes())
    ran = cli("verify", tmp_path)
    assert ran.status == 1 and "frame 3" in ran.out and "3 of 4 frames passed" in ran.out


def test_another_programs_disk_is_followed_for_120_frames_and_no_further(cli, tmp_path):
    start = small(DISK, bodies=60).parameters.start()
    position, velocity = start.position.T.copy(), start.velocity.T.copy()
    for index in range(121):
        position.T.tofile(tmp_path / f"theirs-f{index:04d}.f32")
        for _ in range(8):
            apart = position - position[:, None]
            velocity += (apart * (start.mass / ((apart**2).sum(-1) + 0.001) ** 1.5)[..., None]).sum(1) * 2e-4
            position += velocity * 2e-4
    about = dict(zip(CLASSIC_KEYS, ("theirs", "nbody", 60, 1, 121, 0.0002, 8, "px,py,pz"), strict=True))
    (tmp_path / "theirs.json").write_text(json.dumps(about))
    ran = cli("verify", tmp_path)
    assert ran.status == 0 and "120 of 121 frames passed" in ran.out and "1 frames are unconfirmed" in ran.out


def test_a_fast_run_from_another_device_may_differ_a_little_but_not_be_stale(cli, tmp_path):
    frames = dumped(cli, tmp_path, DISK, "--math-tier", "fast")
    for path in frames[1:]:
        rewrite(path, lambda values: values * np.float32(1 + 1e-6))
    refresh_checksums(tmp_path, DISK, frames)
    assert cli("verify", tmp_path).status == 1
    edit_metadata(tmp_path / f"{DISK}.json", lambda about: about | {"device": "another"})
    assert cli("verify", tmp_path).status == 0
    frames[3].write_bytes(frames[2].read_bytes())
    refresh_checksums(tmp_path, DISK, frames)
    assert cli("verify", tmp_path).status == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda about: about | {"format": 2}, "Upgrade"),
        (lambda about: about | {"m": 5}, "m disagrees"),
        (lambda about: about | {"tier": "quick"}, "tier"),
        (lambda about: {key: about[key] for key in CLASSIC_KEYS} | {"m": 10**12}, "height"),
        (lambda about: {key: about[key] for key in CLASSIC_KEYS} | {"kind": "fluid"}, "fluid"),
        (lambda about: {key: about[key] for key in CLASSIC_KEYS[1:]}, "workload"),
        (lambda about: [about], "The whole file"),
    ],
)
def test_bad_metadata_is_bad_input(cli, tmp_path, change, message):
    dumped(cli, tmp_path, MANDELBROT, frames=1)
    edit_metadata(tmp_path / f"{MANDELBROT}.json", change)
    ran = cli("verify", tmp_path)
    assert ran.status == 2 and message in ran.err
