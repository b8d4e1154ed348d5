"""Palettes, and the ways from a count to a place in one."""

import numpy as np
import pytest

from simloupe.export.painter import Painter
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import from_recipe
from simloupe.scenes.files.saving import save_state
from simloupe.scenes.mandelbrot import simulation as mandelbrot
from simloupe.scenes.settings.parsing import parse_settings
from simloupe.scenes.viewing import gradients
from support import computed

COLOURS = ("#ff8800", "#000080", "#ffffff")
RAMP = {"palette": ["black 0%", "white 100%"], "relief": 0, "outline": 0, "offset": 0}  # grey is then the place
KFR = "Re: -0.75\nIm: 0.1\nZoom: 10\nIterations: 300\n"
KF_COLOURS = "Colors: 0,136,255,128,0,0,255,255,255,\r\n"


def view(**settings):
    return open_scene("mandelbrot_abyss", {"frames": 1, "width": 40, "height": 20, "iterations": 4000} | settings)


def painted(runner):
    scene = runner.parameters
    return Painter((scene.width, scene.height), 1).paint(runner.simulation, "smooth")[..., :3].astype(int)


def places(scene, index=0):
    return painted(computed(scene, index))[..., 0] / 255


def test_recolouring_recomputes_nothing(monkeypatch):
    scene = view(zoom="1e30", look={"outline": 0})
    runner, painter = computed(scene, 0), Painter((40, 20), 1)
    plain = painter.paint(runner.simulation, "smooth").astype(int)
    monkeypatch.setattr(mandelbrot, "perturbed", None)
    assert runner.adopt(scene.with_settings({"look.outline": 2}).parameters)
    runner.seek(0)
    share = painter.paint(runner.simulation, "smooth")[..., :3].sum(axis=-1) / plain[..., :3].sum(axis=-1)
    distance = runner.read("distance")
    assert np.median(share[distance < 0.05]) < 0.5 < 0.7 < np.median(share[distance > 1])
    for look in ({"mapping": "histogram"}, {"mapping": "distance"}, {"palette": COLOURS}, {"light": -45}):
        assert runner.adopt(scene.with_settings({"look": look}).parameters)
        runner.seek(0)
        assert np.abs(painted(runner) - plain[..., :3]).mean() > 3


@pytest.mark.parametrize(
    "typed", ["[#ff8800,#000080,#ffffff]", '["#F80", "Navy", ffffff]', "[[255,136,0],[0,0,128],[1.0,1.0,1.0]]"]
)
def test_a_list_of_colours_is_read_as_it_is_typed(typed):
    assert view(**parse_settings([f"look.palette={typed}"])).parameters.look.palette == COLOURS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.map", "255 136 0\n0 0 128\n255 255 255"),
        ("a.MAP", "\ufeffSunset\r\n\r\n255\t136\t  0 ; orange, 2 of 3\r\n  0   0 128\r\n255,255,255\r\n\x1a"),
        ("a.kfp", KF_COLOURS),
    ],
)
def test_a_palettes_file_is_found_beside_its_scene_and_need_not_stay(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    (tmp_path / "scene.toml").write_text(f'kind = "mandelbrot"\nlook.palette = "{name}"')
    scene = open_scene(tmp_path / "scene.toml")
    assert view(**{"look.palette": str(tmp_path / name)}).parameters.look.palette == COLOURS
    (tmp_path / name).unlink()
    assert from_recipe("again", scene.recipe()).parameters.look.palette == COLOURS


@pytest.mark.parametrize("suffix", [".map", ".kfp"])
def test_a_saved_palette_opens_as_the_same_colours(tmp_path, suffix):
    placed = gradients.checked(["red 10%", "navy 30%", "white 80%"])
    (path := tmp_path / f"a{suffix}").write_text(gradients.as_text(placed, suffix))
    assert np.abs(gradients.table(gradients.read(path), 100) - gradients.table(placed, 100)).max() < 0.01


@pytest.mark.parametrize(
    ("palette", "text", "message"),
    [
        ("embre", None, "Did you mean 'ember'"),
        (["red", "blurple"], None, "blurple is not a colour"),
        (["red 10%", "blue"], None, "every colour has a place"),
        ([[0, 0, 256]], None, "not a colour"),
        ([], None, "from 1 to 1,024"),
        ("a.map", None, "cannot be read"),
        ("a.map", "1 2 3\n0.5 0.5 0.5", "Line 2"),
        ("a.map", "1 2 300", "300"),
        ("a.kfp", "Colors: 1,2,3,4", "4 numbers"),
        ("a.kfp", "IterDiv: 2", "no line 'Colors"),
    ],
)
def test_what_is_not_a_palette_is_refused(tmp_path, monkeypatch, palette, text, message):
    monkeypatch.chdir(tmp_path)
    if text:
        (tmp_path / palette).write_text(text)
    with pytest.raises(InputError, match=message):
        view(**{"look.palette": palette})


def test_a_location_and_a_kfp_bring_their_colours_and_cycle(tmp_path):
    colouring = KF_COLOURS + "IterDiv: 0.05\nColorOffset: 256\nInteriorColor: 0,0,200,\nSlopes: 0\n"
    (tmp_path / "a.kfr").write_text(KFR + colouring)
    (tmp_path / "a.kfp").write_text(colouring)
    scene = open_scene(tmp_path / "a.kfr", {"width": 40, "height": 20})
    assert not scene.notes and view(**{"look.palette": tmp_path / "a.kfp"}).parameters.look.period == pytest.approx(
        51.2
    )
    runner = computed(scene, 0)
    smooth, picture = runner.read("smooth"), painted(runner)
    stops = [(255, 0, 255, 255), (136, 0, 255, 136), (0, 128, 255, 0)]
    expected = np.stack([np.interp((smooth / 51.2 + 0.25) % 1, np.arange(4) / 3, part) for part in stops], axis=-1)
    expected[smooth == 300] = (200, 0, 0)
    assert 0.1 < np.mean(smooth == 300) < 0.9 and np.abs(picture - expected).max() <= 1
    save_state(scene, runner, tmp_path / "new.kfr")
    saved = gradients.table(open_scene(tmp_path / "new.kfr").parameters.look.palette, 50)
    assert np.abs(saved - gradients.table(COLOURS, 50)).max() < 0.01


@pytest.mark.parametrize("zoom", ["2", "1e4", "1e30", "1e70"])
def test_fitted_colours_use_the_palette_at_every_depth(zoom):
    def at(mapping):
        scene = view(zoom=zoom, iterations=20_000, look=RAMP | {"mapping": mapping, "offset": 0.1, "repeats": 0.7})
        runner = computed(scene, 0)
        return (painted(runner)[..., 0][runner.read("count") < 20_000] / 255 - 0.1) / 0.7

    assert np.percentile(at("automatic"), [5, 98]) == pytest.approx([0, 0.6], abs=0.08)
    assert np.percentile(at("histogram"), [25, 50, 75]) == pytest.approx([0.25, 0.5, 0.75], abs=0.1)


@pytest.mark.parametrize("mapping", ["automatic", "histogram"])
def test_fitted_colours_do_not_flicker_and_a_movie_has_those_of_its_frames(mapping):
    zoom = {"frames": 60, "start_zoom": "3000", "zoom": "9000", "width": 192, "height": 108, "iterations": 1000}
    scene = view(**zoom, look=RAMP | {"mapping": mapping, "offset": 0.1, "repeats": 0.6})
    runner, greys = computed(scene, 26, "fast", ["smooth"]), []
    level = np.median(runner.read("smooth"))
    for index in range(20, 32):
        runner.seek(index)
        picture, smooth = painted(runner)[..., 0].ravel(), runner.read("smooth").ravel()
        order = np.argsort(smooth)
        greys.append(np.interp(level, smooth[order], picture[order]))
    assert np.abs(np.diff(greys, 2)).max() < 3  # of 255, in the colour that one count is given
    movie = runner.simulation.movie("smooth", None)
    list(movie.compute(31))
    assert abs(np.median(Painter((192, 108), 1).paint(movie, "smooth")[..., 0]) - np.median(picture)) < 3


def test_tiles_share_one_fit():
    scene = view(zoom="3000", look={"mapping": "histogram"})
    tile = scene.with_parameters(scene.parameters.tiled((20, 5), (12, 10), (40, 20)))
    assert np.abs(painted(computed(tile, 0))[:-1, :-1] - painted(computed(scene, 0))[5:14, 20:31]).mean() < 2


def test_the_light_comes_from_where_it_is_said_to():
    """Counts rise towards the set, which so stands like a hill."""
    whole = {"re": "-0.3", "im": "0", "zoom": "0.8", "width": 40, "height": 40}
    for light, lit, shaded in ((0, (20, 30), (20, 4)), (90, (7, 20), (32, 20))):
        picture = places(view(**whole, look={"palette": ["grey"], "relief": 10, "light": light, "outline": 0}))
        assert picture[lit] > picture[shaded] + 0.03


def test_the_distance_view_follows_the_distance():
    scene = view(re="0", im="1", zoom="1e40", width=120, height=80, look=RAMP | {"mapping": "distance", "repeats": 4})
    runner = computed(scene, 0)
    distance = runner.read("distance")
    expected = np.log1p(2.83 / 640 * 120 / (distance * np.log(2))) / 2
    assert np.median(np.abs(painted(runner)[..., 0] / 255 - expected)[distance > 2]) < 0.005
