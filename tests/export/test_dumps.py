import hashlib
import json
import resource
import signal

import numpy as np
import pytest

import simloupe
from simloupe.dumps import writer
from simloupe.kernels.nbody import direct
from support import DISK, MANDELBROT, RAYMARCH, SMALL, WALKS, frame_bytes, small_arguments, spawn, wait_for


def metadata(directory, name):
    return json.loads((directory / f"{name}.json").read_text())


def assert_tells_the_truth(directory, name):
    about = metadata(directory, name)
    frames = list(frame_bytes(directory).values())
    assert len(about["checksums"]) == about["frames_done"] <= len(frames)
    assert about["checksums"] == [hashlib.sha256(frame).hexdigest() for frame in frames[: about["frames_done"]]]
    assert len({len(frame) for frame in frames}) <= 1
    return about


@pytest.mark.parametrize(
    ("name", "keys", "cells"),
    [
        (DISK, ("nbody", 301, 1, 2e-4, 8, "px,py,pz", "position"), 903),
        (MANDELBROT, ("mandelbrot", 203, 203, 0, 1, "row-major", "count"), 203**2),
        (RAYMARCH, ("raymarch", 131, 131, 0, 1, "row-major shade, sky zero", "shade"), 131**2),
        (WALKS, ("wos", 5003, 1, 0, 1, "row-major", "value"), 5003),
        ("wos_disk", ("wos", 47, 61, 0, 1, "row-major", "value"), 47 * 61),
    ],
)
def test_the_format(cli, tmp_path, name, keys, cells):
    ran = cli("dump", *small_arguments(name), "--dir", tmp_path, "--frames", 3)
    assert (ran.status, ran.out) == (0, f"{tmp_path / name}.json\n")
    about = assert_tells_the_truth(tmp_path, name)
    assert tuple(about[key] for key in ("kind", "m", "n", "dt", "substeps", "layout", "channel")) == keys
    assert (about["workload"], about["frames"], about["frames_done"], about["format"]) == (name, 3, 3, 1)
    assert about["device"] and about["versions"]["numpy"] and all(one["passed"] for one in about["verdicts"])
    for index, frame in enumerate(simloupe.frames(name, SMALL[name] | {"frames": 3})):
        stored = np.fromfile(tmp_path / f"{name}-f{index:04d}.f32", "<f4")
        assert stored.size == cells and stored.tobytes() == frame.tobytes()


def test_a_dump_opens_as_a_scene_and_makes_itself_again(cli, tmp_path):
    recipe = ["--frames", 3, "--dt", 1e-4, "--channel", "acceleration", "--math-tier", "fast"]
    cli("dump", *small_arguments(DISK), "--dir", tmp_path / "a", *recipe)
    assert cli("dump", tmp_path / "a" / f"{DISK}.json", "--dir", tmp_path / "b").status == 0
    assert frame_bytes(tmp_path / "a") == frame_bytes(tmp_path / "b") != {}


def test_overwrite_is_needed_and_touches_one_workload(cli, tmp_path):
    for name in ("a", "a-f0001", "a[1]"):
        (tmp_path / f"{name}.toml").write_text('kind = "mandelbrot"\nwidth = 8\nheight = 8\nframes = 3')
        cli("dump", tmp_path / f"{name}.toml", "--dir", tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    refused = cli("dump", tmp_path / "a.toml", "--dir", tmp_path, "--frames", 1, "--gif", tmp_path / "a.gif")
    assert refused.status == 2 and "--overwrite" in refused.err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert cli("dump", tmp_path / "a.toml", "--dir", tmp_path, "--frames", 1, "--overwrite").status == 0
    assert set(before) - {path.name for path in tmp_path.iterdir()} == {"a-f0001.f32", "a-f0002.f32"}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("name", [DISK, "wos_disk", RAYMARCH])
def test_an_export_killed_midway_resumes_to_the_unbroken_bytes(cli, tmp_path, name, how):
    arguments = ["dump", *small_arguments(name), "--frames", 250, "--dir"]
    export = spawn(*arguments, tmp_path / "broken")
    wait_for((tmp_path / "broken" / f"{name}-f0030.f32").exists)
    export.send_signal(how)
    _, errors = export.communicate()
    about = assert_tells_the_truth(tmp_path / "broken", name)
    assert about["frames_done"] < 250 and "Traceback" not in errors
    if how == signal.SIGINT:
        assert (export.returncode, about["frames_done"]) == (130, len(frame_bytes(tmp_path / "broken")))
    assert cli(*arguments, tmp_path / "broken", "--resume").status == 0
    assert cli(*arguments, tmp_path / "whole").status == 0
    assert frame_bytes(tmp_path / "broken") == frame_bytes(tmp_path / "whole")
    assert metadata(tmp_path / "broken", name) == metadata(tmp_path / "whole", name)
    assert not list((tmp_path / "broken").glob(".*.partial"))


@pytest.mark.parametrize("checkpoint", ["kept", "damaged"])
def test_resuming_bodies_goes_on_from_the_checkpoint(cli, tmp_path, monkeypatch, checkpoint):
    arguments = ["dump", *small_arguments(DISK), "--dir"]
    cli(*arguments, tmp_path / "whole", "--frames", 7)
    cli(*arguments, tmp_path / "raised", "--frames", 5)
    if checkpoint == "damaged":
        (tmp_path / "raised" / f".{DISK}.checkpoint.npz").write_bytes(b"PK\x03\x04 and no more")
    taken, force_pass = [], direct.ForcePass.__call__

    def counted(forces, tier, first, end, potential):
        taken.append(first)  # a pass may be cut into several launches
        force_pass(forces, tier, first, end, potential)

    monkeypatch.setattr(direct.ForcePass, "__call__", counted)
    assert cli(*arguments, tmp_path / "raised", "--frames", 7, "--resume").status == 0
    assert taken.count(0) == (8 * 2 if checkpoint == "kept" else 1 + 8 * 6)
    assert frame_bytes(tmp_path / "raised") == frame_bytes(tmp_path / "whole")


def test_resume_mends_a_damaged_frame(cli, tmp_path):
    arguments = ["dump", *small_arguments(DISK), "--dir", tmp_path, "--frames", 5]
    cli(*arguments)
    sound = frame_bytes(tmp_path)
    (tmp_path / f"{DISK}-f0002.f32").write_bytes(bytes(4 * 903))
    assert cli(*arguments, "--resume").status == 0
    assert frame_bytes(tmp_path) == sound


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (DISK, ["--dt", 1e-4], "dt = 0.0002, not 0.0001"),
        (DISK, ["--math-tier", "fast"], "tier = exact"),
        (DISK, ["--channel", "velocity"], "channel = position"),
        (DISK, ["--frames", 2], "has 3 frames"),
        (RAYMARCH, ["--frames", 4], "frames = 3, not 4"),
        ("mandelbrot_seahorse", ["--frames", 4], "frames = 3, not 4"),
    ],
)
def test_resume_refuses_another_recipe(cli, tmp_path, name, change, message):
    arguments = ["dump", *small_arguments(name), "--dir", tmp_path, "--frames", 3]
    cli(*arguments)
    before = frame_bytes(tmp_path), metadata(tmp_path, name)
    ran = cli(*arguments, "--resume", *change)
    assert ran.status == 2 and message in ran.err
    assert (frame_bytes(tmp_path), metadata(tmp_path, name)) == before


def test_two_writers_cannot_share_a_dump(cli, tmp_path):
    arguments = ["dump", *small_arguments(DISK), "--dir", tmp_path, "--frames", 100_000]
    first = spawn(*arguments)
    try:
        wait_for((tmp_path / f"{DISK}-f0000.f32").exists)
        for flag in ("--resume", "--overwrite"):
            second = cli(*arguments, flag)
            assert second.status == 2 and "Another export" in second.err
        assert first.poll() is None
    finally:
        first.kill()
        first.communicate()


def test_a_dump_that_cannot_fit_is_refused_before_anything_is_lost(cli, tmp_path):
    cli("dump", *small_arguments(MANDELBROT), "--dir", tmp_path, "--frames", 1)
    before = frame_bytes(tmp_path)
    ran = cli("dump", MANDELBROT, "--dir", tmp_path, "--size", "8192x8192", "--frames", 100_000, "--overwrite")
    assert ran.status == 2 and "MB free" in ran.err
    assert frame_bytes(tmp_path) == before


def test_a_disk_that_fills_keeps_the_finished_frames(cli, tmp_path, monkeypatch):
    write = writer.write_synced

    def write_until_full(path, content):
        if "f0004" in path.name:
            path.write_bytes(b"half")
            raise OSError(28, "No space left on device", str(path))
        write(path, content)

    arguments = ["dump", *small_arguments(DISK), "--dir", tmp_path, "--frames", 9]
    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_synced", write_until_full)
        ran = cli(*arguments)
    assert ran.status == 2 and "No space left" in ran.err and "--resume" in ran.err
    assert assert_tells_the_truth(tmp_path, DISK)["frames_done"] == len(frame_bytes(tmp_path)) == 4
    assert not list(tmp_path.glob(".*.partial"))
    assert cli(*arguments, "--resume").status == cli("verify", tmp_path).status == 0


def test_a_real_write_that_fails_halfway_leaves_no_frame(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8 << 20, 8 << 20))

    export = spawn("dump", MANDELBROT, "--dir", tmp_path, "--frames", 2, preexec_fn=limit)
    _, errors = export.communicate()
    assert export.returncode == 2 and "Traceback" not in errors
    assert [path.name for path in tmp_path.iterdir()] == [f"{MANDELBROT}.json"]
    assert metadata(tmp_path, MANDELBROT)["frames_done"] == 0


def test_checking_steps_finds_a_bad_force_pass_between_frames(cli, tmp_path, monkeypatch):
    passes, force_pass = [], direct.ForcePass.__call__

    def skip_the_fourth(*given, **named):
        passes.append(None)
        if len(passes) != 4:
            force_pass(*given, **named)

    monkeypatch.setattr(direct.ForcePass, "__call__", skip_the_fourth)
    ran = cli("dump", *small_arguments(DISK), "--dir", tmp_path, "--frames", 3, "--verify", "steps")
    assert ran.status == 1 and "frame 1: " in ran.err and "acceleration at body" in ran.err
    assert [verdict["passed"] for verdict in metadata(tmp_path, DISK)["verdicts"]][:2] == [True, False]


def test_load_is_lazy_and_names_a_bad_frame(cli, tmp_path):
    cli("dump", *small_arguments("wos_disk"), "--dir", tmp_path, "--frames", 4)
    frames = simloupe.load(tmp_path)
    (tmp_path / "wos_disk-f0001.f32").write_bytes(b"1234")
    (tmp_path / "wos_disk-f0002.f32").unlink()
    assert (len(frames), frames[-1].shape, frames[0].dtype, len(frames[::3])) == (4, (47, 61), np.float32, 2)
    for index, message in ((1, "f0001.f32 is short"), (2, "f0002.f32 is missing")):
        with pytest.raises(simloupe.InputError, match=message):
            frames[index]


def test_a_dump_keeps_the_file_that_its_scene_read(cli, tmp_path):
    (table := tmp_path / "pair.csv").write_text("m,x,y,vx,vy\n1,1,0,0,0.5\n1,-1,0,0,-0.5\n")
    folder = tmp_path / "dump"
    assert cli("dump", table, "--dir", folder, "--frames", 2).status == 0
    table.write_text("m,x,y,vx,vy\n2,1,0,0,0.5\n1,-1,0,0,-0.5\n")
    assert "cannot be resumed" in cli("dump", table, "--dir", folder, "--frames", 3, "--resume").err
    table.unlink()
    moved = folder.rename(tmp_path / "elsewhere")
    assert cli("dump", moved / "pair.json", "--dir", moved, "--frames", 3, "--resume").status == 0
    assert "3 of 3 frames passed" in cli("verify", moved).out
    assert [path.name for path in moved.glob("*input*")] == ["pair-input-file.csv"]
