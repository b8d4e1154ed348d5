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
        step = ["--dt", 0.014] * (name == "nbody_collision")  # its own is too long for so few, heavy bodies
        dumped(cli, tmp_path, name, "--math-tier", tier, *step)
    (tmp_path / "notes.json").write_text("[1, 2]")
    ran = cli("verify", tmp_path)
    assert ran.status == 0 and ran.out.count("4 of 4 frames passed") == len(SMALL)


def test_a_galaxy_of_too_few_bodies_for_its_step_is_inaccurate(cli, tmp_path):
    ran = cli("dump", *small_arguments("nbody_collision"), "--frames", 4, "--dir", tmp_path)
    assert ran.status == 1 and "energy drift" in ran.err and "--set dt=0.014" in ran.err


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
    assert ran.status == 0 and "120 of 121 frames passed" in ran.out and "1 frame is unconfirmed" in ran.out
    for value in (0, np.nan):
        rewrite(tmp_path / "theirs-f0120.f32", lambda values, value=value: np.full_like(values, value))
        assert cli("verify", tmp_path, "--frame", 120).status == 1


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


def from_another_device(cli, directory, *more, frames):
    """The exact tier rounds otherwise than the fast one does, as another device would."""
    paths = dumped(cli, directory, "plummer", "--verify", "off", *more, frames=frames)
    edit_metadata(directory / "plummer.json", lambda about: about | {"tier": "fast", "device": "another"})
    return paths


def statuses(cli, directory, *more):
    return [json.loads(line)["verdict"] for line in cli("verify", directory, "--json", *more).out.splitlines()]


CHAOTIC = ["--set=bodies=60", "--set=softening=0.05", "--set=dt=0.02", "--set=substeps=2"]


@pytest.mark.parametrize("more", [[], ["--channel", "velocity"], ["--set=solver=tree", "--set=substeps=1"]])
def test_another_devices_bodies_are_judged_by_their_own_steps(cli, tmp_path, more):
    frames = from_another_device(cli, tmp_path, *CHAOTIC, *more, frames=400)
    faults = {
        3: lambda values: values + 0.01 * (np.arange(len(values)) < 3),
        100: lambda values: values * 0,
        200: lambda values: values * np.nan,
        390: lambda values: values + 0.01 * (np.arange(len(values)) < 3),
    }
    for index, fault in faults.items():
        rewrite(frames[index], fault)
    refresh_checksums(tmp_path, "plummer", frames)
    assert statuses(cli, tmp_path) == ["failed" if index in faults else "passed" for index in range(400)]
    assert statuses(cli, tmp_path, "--frame", 389) == ["passed"]


def test_only_chaos_leaves_another_devices_bodies_unconfirmed(cli, tmp_path):
    frames = from_another_device(cli, tmp_path, *CHAOTIC, "--set=substeps=200", frames=16)  # orbits apart
    rewrite(frames[14], lambda values: values * 0)
    rewrite(frames[15], lambda values: np.where(np.arange(len(values)) == 7, np.inf, values))
    refresh_checksums(tmp_path, "plummer", frames)
    found = statuses(cli, tmp_path)
    assert found[0] == "passed" and "failed" not in found[:14] and found[13:] == ["unconfirmed", "failed", "failed"]


def test_another_devices_run_under_other_physics_fails(cli, tmp_path):
    from_another_device(cli, tmp_path, "--set=softening=0.012", frames=20)
    edit_metadata(tmp_path / "plummer.json", lambda about: about | {"scene": about["scene"] | {"softening": 0.01}})
    assert statuses(cli, tmp_path)[-1] == "failed"


def test_a_cards_direct_sums_are_not_made_again_by_a_tree(cli, tmp_path):
    from_another_device(cli, tmp_path, "--set=bodies=3500", frames=2)
    edit_metadata(tmp_path / "plummer.json", lambda about: about | {"backend": "cuda"})
    lines = cli("verify", tmp_path, "--json", "--seconds", 0.01).out.splitlines()
    assert all(json.loads(line)["verdict"] == "passed" and json.loads(line)["rms_error"] < 1e-5 for line in lines)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda about: about | {"format": 2}, "Upgrade"),
        (lambda about: about | {"m": 5}, "m disagrees"),
        (lambda about: about | {"tier": "quick"}, "tier"),
        (lambda about: {key: about[key] for key in CLASSIC_KEYS} | {"m": 10**12}, "height"),
        (lambda about: {key: about[key] for key in CLASSIC_KEYS} | {"kind": "fluid", "m": 0}, "at least 1"),
        (lambda about: {key: about[key] for key in CLASSIC_KEYS[1:]}, "workload"),
        (lambda about: [about], "The whole file"),
    ],
)
def test_bad_metadata_is_bad_input(cli, tmp_path, change, message):
    dumped(cli, tmp_path, MANDELBROT, frames=1)
    edit_metadata(tmp_path / f"{MANDELBROT}.json", change)
    ran = cli("verify", tmp_path)
    assert ran.status == 2 and message in ran.err
