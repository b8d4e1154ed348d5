"""No command deletes or replaces a file that it has no record of writing, or that it reads."""

import json
import os
import shutil
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest

import simloupe
from simloupe.dumps import writer
from simloupe.scenes.files.opening import open_scene

TABLE = "m,x,y,vx,vy\n1,1,0,0,0.5\n1,-1,0,0,-0.5\n"
SHORT = ["--frames", 3, "--size", "32x24"]
DUMP = ["dump", "bodies.csv", *SHORT]
CLASSIC = {"workload": "bodies", "kind": "nbody", "m": 2, "n": 1, "frames": 3, "dt": 1, "substeps": 8}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bodies.csv").write_text(TABLE)
    Path("out").mkdir()


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def refusal(cli, *arguments):
    before, ran = contents(), cli(*arguments)
    assert ran.status == 2 and contents() == before and "--overwrite" not in ran.err
    return ran.err


def edit_metadata(**keys):
    path = Path("out/bodies.json")
    about = json.loads(path.read_text()) | keys
    path.write_text(json.dumps({key: value for key, value in about.items() if value is not None}))
    return about


def test_files_that_only_look_like_a_dumps_are_left_alone(cli):
    names = ["bodies-input-old.csv", "bodies-f0007.f32", ".bodies-f0008.f32.partial", ".bodies-input-old.csv.partial"]
    for name in names:
        Path(name).write_text("mine")
    for flags in ([], ["--overwrite"], ["--resume"]):
        assert cli(*DUMP, "--dir", ".", *flags).status == 0
    assert [Path(name).read_text() for name in names] == ["mine"] * 4


@pytest.mark.parametrize("flags", [[], ["--overwrite"], ["--resume"]])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("bodies.json", '{"mine": 1}'),
        ("bodies.json", json.dumps(CLASSIC | {"layout": "px,py,pz"})),
        ("bodies-f0002.f32", "x" * 24),
        ("bodies-input-file.csv", TABLE),
        (".bodies.checkpoint.npz", "mine"),
        (".bodies.lock", "mine"),
        (".bodies.json.partial", "mine"),
    ],
)
def test_a_file_with_a_name_that_a_dump_needs_is_refused(cli, name, text, flags):
    Path("out", name).write_text(text)
    assert f"{name} is in the way" in refusal(cli, *DUMP, "--dir", "out", *flags)


def test_a_file_beyond_a_dumps_record_is_not_its_frame(cli):
    cli(*DUMP, "--dir", "out")
    Path("out/bodies-f0004.f32").write_text("x" * 24)
    for flag in ("--resume", "--overwrite"):
        assert "f0004.f32 is in the way" in refusal(cli, *DUMP, "--dir", "out", "--frames", 5, flag)


def test_a_file_that_an_edited_recipe_names_is_not_a_copy(cli):
    cli(*DUMP, "--dir", "out")
    Path("out/bodies-input-file.csv").rename("out/mine.csv")
    edit_metadata(scene=edit_metadata()["scene"] | {"file": "mine.csv"})
    assert cli(*DUMP, "--dir", "out", "--overwrite").status == 0
    assert Path("out/mine.csv").read_text() == TABLE


@pytest.mark.parametrize("flag", ["--resume", "--overwrite"])
def test_what_a_killed_writer_left_is_taken_over(cli, flag):
    cli(*DUMP, "--dir", "out")
    whole, about = set(contents()), edit_metadata()
    edit_metadata(
        frames_done=1, inputs=None, **{key: about[key][:1] for key in ("checksums", "diagnostics", "verdicts")}
    )
    for name in (".bodies.lock", ".bodies-f0002.f32.partial", ".bodies.json.partial"):
        Path("out", name).touch()
    assert cli(*DUMP, "--dir", "out", flag).status == cli("verify", "out").status == 0
    assert set(contents()) == whole


@pytest.mark.parametrize("step", range(3))
def test_an_overwrite_that_fails_as_it_begins_can_be_tried_again(cli, monkeypatch, step):
    cli(*DUMP, "--dir", "out", "--frames", 5)
    steps, write = iter(range(99)), writer.write_synced
    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_synced", lambda *given: write(*given) if next(steps) < step else os.close(-1))
        assert cli(*DUMP, "--dir", "out", "--overwrite").status == 2
    assert cli(*DUMP, "--dir", "out", "--overwrite").status == 0
    assert len(list(Path("out").glob("*.f32"))) == 3


def test_a_checkpoint_that_outlasts_its_dump_is_known(cli):
    cli(*DUMP, "--dir", "out")
    for path in Path("out").glob("bodies*"):
        path.unlink()
    assert cli(*DUMP, "--dir", "out").status == 0


def test_overwrite_removes_the_copy_that_it_recorded_unless_it_is_read(cli):
    cli(*DUMP, "--dir", "out")
    Path("bodies.txt").symlink_to("out/bodies-input-file.csv")
    assert cli("dump", "out/bodies.json", "--dir", "out", "--overwrite").status == 0
    assert Path("bodies.txt").read_text() == TABLE
    Path("bodies.csv").rename("bodies.dat")
    assert cli("dump", "bodies.dat", *SHORT, "--dir", "out", "--overwrite").status == 0
    assert [path.name for path in Path("out").glob("*input*")] == ["bodies-input-file.dat"]


@pytest.mark.parametrize("option", ["--gif", "--mp4", "--save-state"])
@pytest.mark.parametrize("spelling", ["bodies.csv", "out/../bodies.csv", "soft.csv", "hard.csv", "here/bodies.csv"])
@pytest.mark.parametrize("scene", ["bodies.csv", "scene.toml"])
def test_an_output_is_never_an_input(cli, scene, option, spelling):
    Path("scene.toml").write_text('kind = "nbody"\nfile = "bodies.csv"')
    Path("soft.csv").symlink_to("bodies.csv")
    Path("hard.csv").hardlink_to("bodies.csv")
    Path("here").symlink_to(".")
    assert "it is an input" in refusal(cli, "dump", scene, *SHORT, option, spelling)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--gif", "new/../bodies.csv"], "an input"),
        (["--gif", "a", "--mp4", "out/../A"], "another output"),
        (["--gif", "a.csv", "--save-state", "a.csv"], "another output"),
        (["--gif", "a", "--png", "a"], "a folder"),
        (["--gif", "a", "--dir", "a/b"], "a folder"),
        (["--gif", "out"], "a folder"),
        (["--dir", "out", "--gif", "out/bodies.json"], "the dump being written"),
        (["--dir", "out", "--mp4", "out/bodies-f0002.f32"], "the dump being written"),
        (["--dir", "out", "--png", "out/bodies-f0002.f32"], "a folder"),
        (["--dir", "out", "--save-state", "out/bodies-input-file.csv"], "the dump being written"),
    ],
)
def test_outputs_never_clash(cli, arguments, message):
    assert message in refusal(cli, *DUMP, *arguments)


@pytest.mark.parametrize("name", ["bodies.json", "bodies-f0001.f32", "bodies-input-file.csv", ".bodies.checkpoint.npz"])
def test_an_output_is_never_a_dumps_file(cli, name):
    cli(*DUMP, "--dir", "out")
    Path("hard.gif").hardlink_to(f"out/{name}")
    Path("soft.csv").symlink_to(f"out/{name}")
    assert "cannot be written" in refusal(cli, "encode", "out", "--gif", f"out/{name}")
    assert "cannot be written" in refusal(cli, "encode", "out", "--gif", "hard.gif")
    assert "cannot be written" in refusal(cli, "play", "out", "--screenshot", f"out/{name}")
    assert "a file of the dump" in refusal(cli, "dump", "plummer", *SHORT, "--save-state", "soft.csv")


def test_no_other_command_writes_over_its_scene(cli):
    Path("a.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"><rect width="8" height="8"/></svg>')
    Path("a.toml").write_text('kind = "mandelbrot"')
    assert "an input" in refusal(cli, "bench", "a.svg", "--chart", "a.svg")
    assert "an input" in refusal(cli, "gui", "a.svg", "--screenshot", "a.svg")
    assert "an input" in refusal(cli, "dump", "a.toml", *SHORT, "--save-state", "a.toml")


def test_the_other_parts_of_a_snapshot_are_inputs(cli):
    cli(*DUMP, "--save-state", "snap.0.hdf5")
    with h5py.File("snap.0.hdf5", "r+") as file:
        file["Header"].attrs["NumFilesPerSnapshot"] = 2
    shutil.copy("snap.0.hdf5", "snap.1.hdf5")
    assert "an input" in refusal(cli, "dump", "snap.0.hdf5", *SHORT, "--save-state", "snap.1.hdf5")
    assert cli("dump", "snap.0.hdf5", *SHORT, "--save-state", "snap.2.hdf5").status == 0


def test_the_same_command_works_twice(cli):
    for _ in range(2):
        assert cli(*DUMP, "--gif", "a", "--mp4", "b", "--png", "out", "--save-state", "end.csv").status == 0
        assert cli(*DUMP, "--png", "last.png").status == 0


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("out/bodies-f0001.png", ["--png", "out"]),
        ("notes.txt", ["--gif", "notes.txt"]),
        (".a.gif.partial", ["--gif", "a.gif"]),
        (".a.gif.partial/movie.gif", ["--gif", "a.gif"]),
    ],
)
def test_a_picture_replaces_no_file_that_was_not_named_for_it(cli, name, arguments):
    cli(*DUMP, "--dir", "out")
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("mine")
    assert "is in the way" in refusal(cli, *DUMP, "--dir", "out", "--overwrite", *arguments)
    assert "is in the way" in refusal(cli, "encode", "out", *arguments)


def test_a_killed_movies_scratch_files_are_removed_and_no_others(cli):
    (scratch := Path(".a.gif.partial")).mkdir()
    for name in ("lock", "frames.avi", "rescued.avi"):
        (scratch / name).touch()
    assert cli(*DUMP, "--gif", "a.gif").status == 0
    assert [path.name for path in scratch.iterdir()] == ["rescued.avi"]


def test_a_kfr_saved_over_itself_keeps_its_other_lines(cli):
    others = b"Colors: 1,2,3,\r\nTextureFile: C:\\caf\xe9\x85.jpg\r\n\r\nGLSL: a\\\r\n  Power = 3;\nSlopes: 1"
    Path("a.kfr").write_bytes(b"\xef\xbb\xbfre = -0.5\r\nIm: 0\r\nZoom: 2\r\nPower: 2\r\n" + others)
    assert (
        cli("dump", "a.kfr", *SHORT, "--set", "re=-0.75", "--set", "rotation=30", "--save-state", "a.kfr").status == 0
    )
    saved = open_scene("a.kfr").parameters
    assert others + b"\r\n" in Path("a.kfr").read_bytes() and (float(saved.re), saved.rotation) == (-0.75, 30)


def test_a_fraktaler_file_saved_over_itself_keeps_its_other_keys(cli):
    Path("a.toml").write_text(
        'version = "3.1"\n[Location]\nReal = "-0.5"\nzoom = "2"\nperiod = 7\n[colour]\nShader = "é"\ngain = 1e0\n'
        "[bailout]\niterations = 99\nmaximum_bla_steps = 5\nescape_radius = 625.0\n[[formula]]\npower = 2\n",
        "utf-8",
    )
    before = tomllib.loads(Path("a.toml").read_text("utf-8"))
    assert cli("dump", "a.toml", *SHORT, "--set", "re=-0.75", "--save-state", "a.toml").status == 0
    after = tomllib.loads(Path("a.toml").read_text("utf-8"))
    assert all(repr(after[key]) == repr(before[key]) for key in ("version", "colour", "formula"))
    assert after["bailout"].items() >= before["bailout"].items() and after["Location"]["period"] == 7
    assert float(open_scene("a.toml").parameters.re) == -0.75


def test_an_altered_frame_is_not_loaded_or_encoded(cli):
    cli(*DUMP, "--dir", "out")
    np.ones(6, "<f4").tofile("out/bodies-f0001.f32")
    frames = simloupe.load("out")
    with pytest.raises(simloupe.InputError, match=r"f0001\.f32.*checksum"):
        frames[1]
    assert frames[2].shape == (3, 2)
    ran = cli("encode", "out", "--png", "stills")
    assert "f0001.f32" in ran.err and len(list(Path("stills").iterdir())) == 2
    assert all(words in cli("verify", "out").out for words in ("cells differ", "checksum"))


@pytest.mark.parametrize("edited", [TABLE.replace("0.5", "0.4"), "nonsense"])
def test_an_edited_copy_of_the_input_is_named(cli, edited):
    cli(*DUMP, "--dir", "out")
    Path("out/bodies-input-file.csv").write_text(edited)
    for arguments in (["verify", "out"], ["dump", "out/bodies.json", "--dir", "out", "--frames", 4, "--resume"]):
        assert "bodies-input-file.csv, has been edited" in refusal(cli, *arguments)


def test_frames_outlast_an_edited_copy_and_without_its_checksum_both_causes_are_given(cli):
    cli(*DUMP, "--dir", "out")
    Path("out/bodies-input-file.csv").write_text(TABLE.replace("0.5", "0.4"))
    assert simloupe.load("out")[2].shape == (3, 2)
    edit_metadata(inputs=None)
    ran = cli("verify", "out")
    assert ran.status == 1 and "or else bodies-input-file.csv has been edited" in ran.out


@pytest.mark.parametrize("option", ["--gif", "--mp4", "--png"])
def test_the_room_for_pictures_is_counted(cli, monkeypatch, option):
    usage = shutil.disk_usage(".")._replace(free=100_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert cli(*DUMP, "--dir", "out", option, "small").status == 0
    large = [option, "large", "--movie-size", "4000x4000"]
    for command in (DUMP, [*DUMP, "--dir", "out", "--overwrite"], ["encode", "out"]):
        assert "MB free" in refusal(cli, *command, *large)
