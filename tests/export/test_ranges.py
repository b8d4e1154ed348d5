"""Exports of some of a run's frames, and of no more than so many bytes."""

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from simloupe.export import movies
from simloupe.export.job import Pictures
from support import DISK, RAYMARCH, frame_bytes, small, small_arguments


def stills(folder):
    return {int(path.stem[-4:]): np.array(Image.open(path)).tobytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "scene",
    [
        small_arguments(RAYMARCH),
        small_arguments(DISK, trail=3),
        [*small_arguments(DISK), "--channel", "velocity"],  # whose scale is chosen at the first frame
    ],
)
def test_a_range_holds_those_frames_of_the_whole_run(cli, tmp_path, scene):
    common = ["dump", *scene, "--frames", 6, "--movie-size", "48x32"]
    assert cli(*common, "--png", tmp_path / "all", "--dir", tmp_path / "whole").status == 0
    assert cli(*common, "--png", tmp_path / "some", "--range", "3-4").status == 0
    assert cli(*common, "--png", tmp_path / "beside", "--range", "3-4", "--dir", tmp_path / "dump").status == 0
    whole = stills(tmp_path / "all")
    assert len(set(whole.values())) == 6
    assert stills(tmp_path / "some") == stills(tmp_path / "beside") == {3: whole[3], 4: whole[4]}
    assert frame_bytes(tmp_path / "dump") == frame_bytes(tmp_path / "whole")


def test_a_range_of_stored_frames_is_encoded(cli, tmp_path):
    cli("dump", *small_arguments(RAYMARCH), "--frames", 4, "--dir", tmp_path)
    cli("encode", tmp_path, "--png", tmp_path / "all")
    cli("encode", tmp_path, "--png", tmp_path / "one", "--range", "2")
    assert stills(tmp_path / "one") == {2: stills(tmp_path / "all")[2]}
    assert cli("encode", tmp_path, "--mp4", tmp_path / "a.mp4", "--range", "1-2", "--mp4-limit", 1).status == 0
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == 2


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--gif", "a.gif", "--range", "2-4"], "last is 3"),
        (["--gif", "a.gif", "--range", "2-1"], "after its end"),
        (["--gif", "a.gif", "--range", "1:3"], "such as 100-199"),
        (["--dir", "out", "--range", "1-2"], "always starts at frame 0"),
        (["--gif", "a.gif", "--mp4-limit", "5"], "needs --mp4"),
        (["--mp4", "a.mp4", "--mp4-limit", "nan"], "must be from"),
    ],
)
def test_a_bad_range_or_limit_is_refused_before_anything_is_written(cli, tmp_path, monkeypatch, options, said):
    monkeypatch.chdir(tmp_path)
    ran = cli("dump", *small_arguments(RAYMARCH), "--frames", 4, *options)
    assert ran.status == 2 and said in ran.err and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("frames", "fps"), [(60, 30), (12, 240), (20, 1)])
def test_a_movie_of_noise_keeps_to_its_limit(tmp_path, frames, fps):
    noise = np.random.default_rng(0).integers(256, size=(frames, 120, 160, 4), dtype=np.uint8)

    def megabytes(limit):
        pictures = Pictures(mp4=tmp_path / "a.mp4", fps=fps, mp4_megabytes=limit)
        with movies.sinks(pictures, small(DISK), frames) as (sink,):
            for index, picture in enumerate(noise):
                sink.add(index, picture)
            sink.finish(lambda: False)
        assert imageio_ffmpeg.count_frames_and_secs(sink.path)[0] == frames
        return sink.path.stat().st_size / 1e6

    assert 0.03 < megabytes(0.1) <= 0.1 < megabytes(None)
    assert "over its limit" in movies.size_warning(Pictures(mp4=tmp_path / "a.mp4", mp4_megabytes=0.1))
