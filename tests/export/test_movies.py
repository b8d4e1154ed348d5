import json
import signal
import struct
from contextlib import closing

import imageio.v3 as imageio
import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

from simloupe.export.movies import Mp4
from simloupe.scenes.errors import InputError
from support import DISK, RAYMARCH, small_arguments, spawn, wait_for


def gif_frames(path):
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0
        frames = [(np.array(frame.convert("RGB")), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)]
    return np.array([picture for picture, _ in frames]), [delay for _, delay in frames]


def stills(folder):
    return np.array([imageio.imread(path) for path in sorted(folder.iterdir())])


@pytest.mark.parametrize(("frames", "fps", "total"), [(60, 30, 2000), (24, 24, 1000), (7, 50, 140), (1, 10, 100)])
def test_a_gif_lasts_as_long_as_it_should(cli, tmp_path, frames, fps, total):
    assert (
        cli("dump", *small_arguments(RAYMARCH), "--frames", frames, "--fps", fps, "--gif", tmp_path / "a.gif").status
        == 0
    )
    _, delays = gif_frames(tmp_path / "a.gif")
    assert (len(delays), sum(delays)) == (frames, total)
    assert min(delays) >= 20 and max(delays) - min(delays) <= 10
    assert [path.name for path in tmp_path.iterdir()] == ["a.gif"]


def test_a_rate_that_a_gif_cannot_have_is_reported(cli, tmp_path):
    ran = cli("dump", *small_arguments(RAYMARCH), "--frames", 6, "--fps", 60, "--gif", tmp_path / "a.gif")
    assert ran.status == 0 and "cannot play at 60" in ran.err
    assert gif_frames(tmp_path / "a.gif")[1] == [20] * 6


def test_still_pixels_never_flicker_and_colours_are_kept(cli, tmp_path):
    cli("dump", *small_arguments(RAYMARCH), "--frames", 20, "--gif", tmp_path / "a.gif", "--png", tmp_path / "png")
    source, (decoded, _) = stills(tmp_path / "png"), gif_frames(tmp_path / "a.gif")
    still = (source == source[0]).all(axis=(0, 3))
    assert 0.3 < still.mean() < 1
    assert (decoded == decoded[0]).all(axis=(0, 3))[still].all()
    assert np.abs(decoded.astype(int) - source).mean() < 4


def test_an_mp4_of_odd_size_is_h264_for_browsers_and_the_same_way_up(cli, tmp_path):
    movie = tmp_path / "-odd: name's %d.mp4"
    cli(
        "dump",
        *small_arguments("raymarch_carousel"),
        "--frames",
        12,
        "--fps",
        24,
        "--mp4",
        movie,
        "--png",
        tmp_path / "png",
    )
    reader = imageio_ffmpeg.read_frames(str(movie))
    about = next(reader)
    decoded = np.array([np.frombuffer(frame, np.uint8).reshape(78, 132, 3) for frame in reader])
    assert (about["codec"], about["pix_fmt"][:7], about["fps"], about["duration"]) == ("h264", "yuv420p", 24, 0.5)
    assert np.abs(decoded[:, :77, :131].astype(int) - stills(tmp_path / "png")).mean() < 5
    assert movie.read_bytes().index(b"moov") < movie.read_bytes().index(b"mdat")


def test_an_mp4_says_what_its_colours_mean_and_keeps_them(tmp_path):
    colours = np.array([(255, 0, 0), (0, 200, 0), (40, 60, 255), (0, 0, 0), (255, 255, 255), (224, 160, 32)], np.uint8)
    with closing(Mp4(movie := tmp_path / "a.mp4", 30)) as sink:
        sink.add(0, np.tile(np.pad(colours, ((0, 0), (0, 1))).repeat(32, axis=0), (32, 1, 1)))
        sink.finish(lambda: False)
    assert b"colrnclx" + struct.pack(">HHHB", 1, 13, 1, 0) in movie.read_bytes()  # sRGB, by BT.709 in studio range
    reader = imageio_ffmpeg.read_frames(str(movie))
    _, frame = reader
    assert np.abs(np.frombuffer(frame, np.uint8).reshape(32, -1, 3)[16, 16::32].astype(int) - colours).max() <= 4


def test_ffmpegs_own_error_is_passed_on(tmp_path, monkeypatch):
    wide = np.zeros((2, 20_000, 4), np.uint8)
    with closing(Mp4(tmp_path / "a.mp4", 30)) as sink, pytest.raises(InputError, match=r"a.mp4. It said: .*20000x2"):
        sink.add(0, wide)
        sink.finish(lambda: False)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(tmp_path / "missing"))
    with closing(Mp4(tmp_path / "a.mp4", 30)) as sink, pytest.raises(InputError, match="FFmpeg cannot be started"):
        sink.add(0, wide)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "channel"),
    [(DISK, "position"), (RAYMARCH, "shade"), ("mandelbrot_seahorse", "smooth"), ("wos_disk", "value")],
)
def test_encode_paints_what_the_export_painted(cli, tmp_path, name, channel):
    cli("dump", *small_arguments(name), "--frames", 3, "--channel", channel, "--dir", tmp_path, "--png", tmp_path / "a")
    assert cli("encode", tmp_path, "--png", tmp_path / "b").status == 0
    assert np.array_equal(stills(tmp_path / "a"), stills(tmp_path / "b"))


def test_pictures_of_any_size_keep_their_framing_and_supersampling_smooths_them(cli, tmp_path):
    arguments = ["dump", *small_arguments("mandelbrot_seahorse", frames=1), "--dir", tmp_path, "--overwrite"]
    cli(*arguments, "--movie-size", "240x120", "--png", tmp_path / "large.png")
    cli(*arguments, "--movie-size", "80x40", "--supersample", 3, "--png", tmp_path / "smooth.png")
    averaged = imageio.imread(tmp_path / "large.png").reshape(40, 3, 80, 3, 3).mean(axis=(1, 3))
    assert np.abs(imageio.imread(tmp_path / "smooth.png") - averaged).max() < 1
    assert json.loads((tmp_path / "mandelbrot_seahorse.json").read_text())["n"] == 131


def test_encode_names_a_missing_frame_and_uses_the_rest(cli, tmp_path):
    cli("dump", *small_arguments(RAYMARCH), "--frames", 4, "--dir", tmp_path)
    (tmp_path / f"{RAYMARCH}-f0002.f32").unlink()
    ran = cli("encode", tmp_path, "--gif", tmp_path / "a.gif")
    assert ran.status == 0 and "f0002.f32 is missing" in ran.err
    assert len(gif_frames(tmp_path / "a.gif")[1]) == 3


def test_a_stopped_export_keeps_the_old_movie_and_a_resumed_one_makes_it_whole(cli, tmp_path):
    (movie := tmp_path / "a.gif").write_bytes(b"the old movie")
    arguments = ["dump", *small_arguments(DISK), "--size", "64x48", "--frames", 400, "--dir", tmp_path, "--gif", movie]
    export = spawn(*arguments)
    wait_for((tmp_path / f"{DISK}-f0005.f32").exists)
    second = cli(*arguments, "--resume")
    assert second.status == 2 and "Another export" in second.err and (tmp_path / ".a.gif.partial").exists()
    export.send_signal(signal.SIGTERM)
    export.communicate()
    assert movie.read_bytes() == b"the old movie" and not list(tmp_path.glob(".*.partial"))
    assert cli(*arguments, "--resume").status == 0
    assert len(gif_frames(movie)[1]) == 400
