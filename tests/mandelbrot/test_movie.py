"""Movies from rings of keyframes."""

import re
from dataclasses import replace

import numpy as np
import pytest

from simloupe.export.job import Job, Pictures
from simloupe.export.maker import FrameMaker
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.mandelbrot import simulation
from simloupe.scenes.mandelbrot.oracle.frames import MandelbrotOracle
from simloupe.scenes.mandelbrot.simulation import MandelbrotSimulation
from simloupe.scenes.oracle import Expectation

ZOOM = {"width": 96, "height": 55, "frames": 120, "re": "0", "im": "1", "start_zoom": "1e9", "zoom": "1e13"}
ZOOM |= {"iterations": 200, "rotation": 20, "look": {"cycles": 1.5}}


def maker(tmp_path, verify="off", directory=None, png=None, **settings):
    pictures = Pictures(mp4=tmp_path / "zoom.mp4", png=png)
    return FrameMaker(Job(open_scene("mandelbrot_abyss", ZOOM | settings), directory, "count", pictures, verify=verify))


@pytest.fixture
def launched(monkeypatch):
    """The number of cells computed for each frame or ring."""
    counts, run = [], MandelbrotSimulation.compute_ring
    monkeypatch.setattr(MandelbrotSimulation, "compute_ring", lambda *given: counts.append(given[3]) or run(*given))
    return counts


@pytest.mark.parametrize("ends", [{}, {"start_zoom": "1e13", "zoom": "1e9"}])
def test_pictures_from_rings_look_like_whole_frames(tmp_path, ends):
    film, whole = maker(tmp_path, **ends), maker(tmp_path, keyframes=False, **ends)
    for index in (0, 1, 58, 117, 119, 30):
        made = film.make(index).picture.astype(int)
        right, other = (np.abs(made - whole.make(at).picture) for at in (index, index + (3 if index < 60 else -3)))
        assert np.median(right[..., :3]) <= 1 and 3 * right.mean() < other.mean()
        assert np.mean(right.max(axis=-1) > 60) < 0.04  # the filaments, which a whole frame aliases


def test_each_ring_is_computed_once(tmp_path, launched):
    film = maker(tmp_path)
    assert all(not film.make(index).on_the_way for index in range(120))
    assert len(launched) == 55  # four for each of 13.3 octaves, and the last view
    assert sum(launched) < 120 * 96 * 55 / 4


@pytest.mark.parametrize("needs", ["directory", "png"])
def test_stored_frames_and_stills_are_computed_in_full(tmp_path, launched, needs):
    maker(tmp_path, **{needs: tmp_path}).make(7)
    assert launched == [96 * 55]


@pytest.mark.parametrize("kernel", ["mandelbrot", "perturbed"])
def test_rings_are_checked(tmp_path, monkeypatch, kernel):
    assert all(verdict.passed for verdict in maker(tmp_path, "frames").make(50).on_the_way)
    view = simulation.EscapeSimulation.view

    def shifted(self, grid, hole=None):
        is_offsets = grid.pixel >= 0.5
        moved = grid.origin + grid.by_column * (is_offsets == (kernel == "perturbed"))
        return view(self, replace(grid, origin=moved), hole)

    monkeypatch.setattr(simulation.EscapeSimulation, "view", shifted)
    assert not all(verdict.passed for verdict in maker(tmp_path, "frames").make(50).on_the_way)


def test_a_movie_from_keyframes_gives_both_answers(cli, tmp_path):
    zoom = ("mandelbrot_seahorse", "--size=96x55", "--frames=120", "--set=zoom=30")
    ran = cli("dump", *zoom, "--gif", tmp_path / "zoom.gif")
    assert ran.status == 0 and "Computed as written: yes" in ran.err and "Accurate: " in ran.err


def test_a_ring_whose_cells_are_all_left_out_is_unconfirmed(cli, tmp_path, monkeypatch):
    arguments = (
        "dump",
        "mandelbrot_seahorse",
        "--size=96x55",
        "--frames=120",
        "--set=zoom=30",
        "--gif",
        tmp_path / "a.gif",
    )
    assert "unconfirmed" not in cli(*arguments).err
    monkeypatch.setattr(
        MandelbrotOracle,
        "expect",
        lambda _, evidence: {name: Expectation.of(got, excluded=True) for name, got in evidence.values.items()},
    )
    ran = cli(*arguments)
    assert ran.status == 0 and 0 < int(re.search(r"(\d+) frames? \w+ unconfirmed", ran.err)[1]) < 30
