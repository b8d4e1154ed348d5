"""Posters, and pictures that carry their scenes."""

from dataclasses import replace

import imageio.v3 as imageio
import numpy as np
import OpenEXR
import pytest
from PySide6.QtGui import QImage

from simloupe.export.job import Notice
from simloupe.export.poster import store, tiles
from simloupe.export.poster.job import Poster
from simloupe.export.poster.run import make_poster
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from support import DISK, MANDELBROT, computed, small, small_arguments, spawn

FAST = ["--math-tier", "fast"]
SHALLOW = ["mandelbrot_seahorse", "--set", "frames=1", "--set", "zoom=30", "--set", "iterations=200"]
TIP = ["mandelbrot_seahorse", "--set=frames=1", "--set=re=0", "--set=im=1", "--set=zoom=1e40", "--set=rotation=20"]
TILED = {
    "shallow": SHALLOW,
    "deep": TIP,
    "balls": ["raymarch_carousel", "--set", "frames=3"],
    "shape": ["sculpt", "--set", "frames=3", *FAST],
    "traced": ["sculpt_glass", "--set", "light.samples=2", *FAST],
}


def sixteen_bits(path):
    image = QImage(str(path)).convertToFormat(QImage.Format.Format_RGBX64)
    return np.frombuffer(image.constBits(), np.uint16).reshape(image.height(), -1, 4)[..., :3].astype(int)


def planes(path):
    return {name: one.pixels for name, one in OpenEXR.File(str(path), separate_channels=True).channels().items()}


def poster_of(path, **options):
    scene = open_scene("mandelbrot_seahorse", {"frames": 1, "zoom": 30, "iterations": 200})
    return Poster(scene, path, (50, 40), 0, "smooth", **{"tile": 16} | options)


@pytest.mark.parametrize("scene", TILED.values(), ids=TILED)
def test_tiles_leave_no_seams(cli, tmp_path, scene, monkeypatch):
    monkeypatch.setattr(store, "_BYTES_IN_A_STRIP", 1000)
    size = ["--size", "45x27", "--supersample", 2]
    ran = cli("poster", *scene, *size, "--tile", 48, "--out", tmp_path / "tiled.png")
    assert ran.status == 0 and "4 of 4 tiles passed" in ran.err
    assert cli("dump", *scene, *size, "--verify", "off", "--png", tmp_path / "whole.png").status == 0
    tiled, whole = (imageio.imread(tmp_path / name).astype(int) for name in ("tiled.png", "whole.png"))
    apart = np.abs(tiled - whole).max(axis=-1) > 2  # each tile has its own dither
    assert whole.std() > 10 and apart.mean() < 0.02 and apart[:, 23:25].sum() + apart[23:25].sum() < 6
    assert sorted(path.name for path in tmp_path.iterdir()) == ["tiled.png", "whole.png"]


@pytest.mark.parametrize("name", ["nbody_galaxy", "nbody_figure_eight"])
def test_bodies_and_their_trails_and_glow_cross_the_joins_of_tiles(cli, tmp_path, name):
    scene = [name, "--set=frames=5", "--size", "400x900", *["--set=bodies=300"] * (name == "nbody_galaxy")]
    ran = cli("poster", *scene, "--tile", 190, "--out", tmp_path / "tiled.png")
    assert ran.status == 0 and "The frame's check: passed" in ran.err
    assert cli("dump", *scene, "--verify", "off", "--png", tmp_path / "whole.png").status == 0
    tiled, whole = (imageio.imread(tmp_path / name).astype(int) for name in ("tiled.png", "whole.png"))
    assert whole.max() > 150 and np.abs(tiled - whole).max() <= 4
    assert "Leave out --cluster" in cli("poster", *scene, "--out", tmp_path / "a.png", "--cluster", "local").err


@pytest.mark.parametrize("scene", [TIP, TILED["shape"], TILED["traced"]], ids=["deep", "shape", "traced"])
def test_a_tile_from_the_wrong_place_fails_its_check(cli, tmp_path, scene, monkeypatch):
    compute = tiles.Runner.compute

    def misplaced(runner, index):
        right = runner.parameters
        runner.simulation.parameters = right.tiled((0, 0), (right.width, right.height), right.whole_size)
        yield from compute(runner, index)
        runner.simulation.parameters = right

    monkeypatch.setattr(tiles.Runner, "compute", misplaced)
    ran = cli("poster", *scene, "--size", "32x16", "--tile", 16, "--out", tmp_path / "wrong.png")
    assert ran.status == 1 and "the tile at column 16, row 0" in ran.err and "1 of 2 tiles failed" in ran.err


@pytest.mark.parametrize("scene", [SHALLOW, TILED["balls"], TILED["shape"], small_arguments(DISK, frames=2)], ids=str)
def test_sixteen_bits_are_the_same_colours_with_more_levels(cli, tmp_path, scene):
    for bits in (8, 16):
        assert cli("poster", *scene, "--size", "48x32", "--bits", bits, "--out", tmp_path / f"{bits}.png").status == 0
    fine = sixteen_bits(tmp_path / "16.png")
    assert np.abs(fine / 257 - imageio.imread(tmp_path / "8.png")).max() < 1.1
    assert len(np.unique(fine)) > 500


def test_an_exr_holds_linear_colours_and_the_raw_channels(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_BYTES_IN_A_STRIP", 5000)
    for poster in (poster_of(tmp_path / "a.png", supersample=3, bits=16), poster_of(tmp_path / "a.exr", supersample=3)):
        list(make_poster(poster, lambda: False))
    held = planes(tmp_path / "a.exr")
    assert set(held) == {"R", "G", "B", "count", "smooth", "distance"}
    frame = computed(poster.scene.with_settings({"width": 50, "height": 40}), 0)
    assert np.mean(held["count"] == frame.read("count")) > 0.995
    green = sixteen_bits(tmp_path / "a.png")[..., 1] / 65535
    assert held["G"].astype(float) == pytest.approx(green**2.2, abs=0.01)


def test_an_exr_of_traced_light_holds_its_radiance(cli, tmp_path):
    assert cli("poster", *TILED["traced"], "--size", "24x16", "--out", tmp_path / "a.exr").status == 0
    scene = open_scene(tmp_path / "a.exr")
    assert np.array_equal(
        planes(tmp_path / "a.exr")["radiance.B"], computed(scene, 0, "fast", ["radiance"]).read("radiance")[..., 2]
    )


def test_a_fixed_frame_is_made_in_one_piece_and_its_channels_lie_as_its_picture_does(cli, tmp_path):
    arguments = ["poster", MANDELBROT, "--frame", 10, "--out", tmp_path / "a.exr", "--size"]
    assert cli(*arguments, "40x40").status == 0
    assert np.array_equal(
        planes(tmp_path / "a.exr")["count"][::-1], computed(small(MANDELBROT, width=40, height=40), 10).read("count")
    )
    assert "cannot be made in tiles" in cli(*arguments, "9000x9000").err


def test_a_side_may_be_longer_than_any_frames(cli, tmp_path):
    ran = cli(
        "poster", *SHALLOW, "--size", "70000x2", "--tile", 4096, "--set=iterations=20", "--out", tmp_path / "a.png"
    )
    assert ran.status == 0 and imageio.imread(tmp_path / "a.png").shape == (2, 70000, 3)
    assert open_scene(tmp_path / "a.png").parameters.width == 8192


def test_a_stopped_poster_resumes_to_the_same_bytes_and_makes_damaged_tiles_again(tmp_path):
    list(make_poster(poster_of(tmp_path / "whole.png"), lambda: False))
    poster, folder = poster_of(tmp_path / "broken.png"), tmp_path / ".broken.png.partial"
    *_, outcome = make_poster(poster, (folder / "2.json").exists)
    assert outcome.cancelled and 2 < outcome.done < 12 and not poster.path.exists()
    with pytest.raises(InputError, match="--resume"):
        list(make_poster(poster, lambda: False))
    with pytest.raises(InputError, match="zoom = 30, not 31"):
        list(make_poster(replace(poster, scene=poster.scene.with_settings({"zoom": 31}), resume=True), lambda: False))
    (folder / "1.npy").write_bytes((folder / "1.npy").read_bytes()[:-3] + b"bad")
    events = list(make_poster(replace(poster, resume=True), lambda: False))
    assert Notice(f"Resuming after {outcome.done - 1} finished tiles.") in events
    assert "12 of 12 tiles passed" in events[-1].checks[0]
    assert poster.path.read_bytes() == (tmp_path / "whole.png").read_bytes() and not folder.exists()


def test_a_cluster_gives_one_machines_poster(cli, tmp_path):
    arguments = ["poster", *SHALLOW, "--size", "50x40", "--tile", 16, "--out"]
    spread = spawn(*arguments, tmp_path / "spread.png", "--cluster", "local")
    assert cli(*arguments, tmp_path / "alone.png").status == 0
    assert "12 of 12 tiles passed" in spread.communicate()[1]
    assert (tmp_path / "spread.png").read_bytes() == (tmp_path / "alone.png").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["poster", "--out", "a.jpg"], ".png or .exr"),
        (["poster", "--out", "a.exr", "--bits", 16], "is for a PNG"),
        (["poster", "--out", "a.png", "--size", "200000x10"], "131,072"),
        (["poster", "--out", "a.png", "--size", "0x10"], "from 1"),
        (["poster", "--out", "a.png", "--size", "65536x65536", "--tile", 16], "Raise --tile"),
        (["poster", "--out", "a.png", "--frame", 1], "from 0 to 0"),
        (["poster", "--out", "mine.png"], "no record of writing it"),
        (["dump", "--png", "a.exr"], "simloupe poster SCENE --out a.exr"),
        (["dump", "--png", "a.png", "--size", "16384x16384"], "simloupe poster"),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(cli, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / ".mine.png.partial").mkdir()
    (folder / "1.npy").write_text("mine")
    ran = cli(*arguments, *SHALLOW)
    assert ran.status == 2 and words in ran.err
    assert [path.name for path in tmp_path.rglob("*")] == [folder.name, "1.npy"]


@pytest.mark.parametrize("name", ["mandelbrot_seahorse", "sculpt", DISK, "wos_disk", MANDELBROT])
def test_a_still_opens_as_its_scene_and_gives_the_same_picture_again(cli, tmp_path, name):
    assert cli("dump", *small_arguments(name), "--frames", 3, "--png", tmp_path / "stills").status == 0
    opened = open_scene(still := tmp_path / "stills" / f"{name}-f0001.png")
    assert (opened.parameters, opened.frame) == (small(name, frames=3).parameters, 1)
    assert cli("poster", still, "--out", tmp_path / "again.png").status == 0
    assert np.array_equal(imageio.imread(tmp_path / "again.png"), imageio.imread(still))
    assert "it is an input" in cli("poster", still, "--out", still).err


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("plain.png", "no scene"),
        ("text.png", "PNG format"),
        ("cut.png", "damaged"),
        ("cut.exr", "damaged"),
        ("gone.exr", "cannot be read"),
    ],
)
def test_a_picture_with_no_scene_says_so(tmp_path, name, words):
    imageio.imwrite(tmp_path / "plain.png", np.zeros((2, 2, 3), np.uint8))
    (tmp_path / "text.png").write_text("kind = 'mandelbrot'")
    (tmp_path / "cut.png").write_bytes((tmp_path / "plain.png").read_bytes()[:20])
    (tmp_path / "cut.exr").write_bytes(b"v/1\x01\x02\0")
    with pytest.raises(InputError, match=words):
        open_scene(tmp_path / name)
