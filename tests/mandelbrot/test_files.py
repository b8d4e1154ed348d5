"""Kalles Fraktaler's and Fraktaler 3's locations."""

from decimal import Decimal

import pytest

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.saving import save_state

RE, IM = "-0." + "7436" * 30, "1.318" + "2590" * 30 + "e-1"
KFR = f"Re: {RE}\nIm: {IM}\nZoom: 2.50E0100\nIterations: 5000\n"
FRAKTALER = f'[location]\nreal = "{RE}"\nimag = "{IM}"\nzoom = "2.5e100"\n[bailout]\niterations = 5000\n'
RUST = f'real = "{RE}"\nimag = "{IM}"\nzoom = "2.5E100"\niterations = 5000\n'
HYBRID = KFR + "UseHybridFormula: 1\nHybridFormula: "
NO_TERM = ";0,0,0,0,0,0,0;0"


def opened(tmp_path, name, content, **settings):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_scene(path, settings)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.kfr", KFR),
        ("a.KFR", "\ufeff" + KFR.replace("\n", "\r\n")),
        ("a.kfr", "My dive\n\n" + KFR.lower().replace(": ", " = ").replace("5000", "5e3").rstrip()),
        ("a.kfr", KFR.encode() + b"TextureFile: C:\\caf\xe9.jpg\nMultiColors: \nRotate: 0.000\nRatio: 360.000\n"),
        ("a.f3.toml", FRAKTALER),
        ("a.toml", FRAKTALER + '[[formula]]\npower = 2\nabs_x = false\n[[formula]]\nopcodes = "sqr add"\n'),
        (
            "a.toml",
            f'program = "fraktaler-3"\nversion = "3"\nlocation.real = """\n{RE[:60]}\\\n{RE[60:]}\n"""\n'
            f"location.imag = {IM}\nlocation.zoom = 2.5e100\nbailout.iterations = 5_000\n",
        ),
        ("a.toml", RUST),
        ("a.toml", 'kind = "mandelbrot"\n' + RUST),
    ],
    ids=range(9),
)
def test_a_location_keeps_its_digits_however_it_was_saved(tmp_path, name, content):
    scene = opened(tmp_path, name, content)
    view = scene.parameters
    assert view.centre == (Decimal(RE), Decimal(IM))
    assert (view.decimal_zoom(0), view.iterations, view.frames, scene.notes) == (Decimal("2.5e100"), 5000, 1, ())


@pytest.mark.parametrize(
    ("name", "content", "right", "down"),
    [
        ("a.kfr", KFR, 1, 1j),
        ("a.kfr", KFR + "ImagPointsUp: 1", 1, -1j),
        ("a.kfr", KFR + "RotateAngle: 450", 1j, -1),
        ("a.kfr", KFR + "RotateAngle: 90\nImagPointsUp: 1", -1j, -1),
        ("a.toml", FRAKTALER, 1, -1j),
        ("a.toml", FRAKTALER + "[transform]\nreflect = true", 1, 1j),
        ("a.toml", FRAKTALER + "[transform]\nrotate = 90", 1j, 1),
        ("a.toml", RUST + "rotate = 90", 1j, -1),
        ("a.kfr", KFR + "StretchAmount: 1", 2, 0.5j),
        ("a.kfr", KFR + "StretchAmount: -1\nRotateAngle: 90", 2j, -0.5),
        ("a.kfr", KFR + "StretchAmount: 1\nStretchAngle: 45", 1.25 + 0.75j, 0.75 + 1.25j),
        ("a.toml", FRAKTALER + "[transform]\nstretch_amount = 100\nrotate = 90", 2j, 0.5),
        ("a.toml", FRAKTALER + "[transform]\nstretch_amount = 100\nstretch_angle = 45", 1.25 + 0.75j, -0.75 - 1.25j),
    ],
    ids=range(13),
)
def test_each_program_has_its_own_axes(tmp_path, name, content, right, down):
    assert opened(tmp_path, name, content).parameters.axes() == pytest.approx((right, down))


def test_fraktalers_defaults_and_a_zoom_that_ends_at_the_location(tmp_path):
    home = opened(tmp_path, "a.toml", 'program = "fraktaler-3"').parameters
    assert (home.centre, home.zoom_at(0), home.iterations) == ((0, 0), 1, 1024)
    zoom = opened(tmp_path, "a.kfr", KFR, frames=3).parameters
    assert [zoom.zoom_at(index) for index in range(3)] == pytest.approx([1.4, 3.5e100**0.5, 2.5e100])


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.toml", RUST + "glitch_percentage = 0.1", ": glitch_percentage."),
        ("a.kfr", KFR + "Ratio: 200\nRotate: 1.5", "Rotate, Ratio"),
        (
            "a.kfr",
            KFR + "Colors: 0,0,0,255,255,\nMultiColor: 1\nIterDiv: 2\nColorMethod: 5",
            "MultiColor; Colors, which is damaged; ColorMethod",
        ),
        ("a.toml", FRAKTALER + "[transform]\nexponential_map = true", ": transform.exponential_map."),
    ],
    ids=range(4),
)
def test_an_ignored_setting_is_named(tmp_path, name, content, named):
    (note,) = opened(tmp_path, name, content).notes
    assert named in note


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.kfr", KFR + "FractalType: 3", "the Celtic"),
        ("a.kfr", KFR + "Power: 9", "power 9"),
        ("a.kfr", HYBRID + f"0/1|0,0,0,0,2,1,0{NO_TERM}/1|1,1,0,0,2,1,0{NO_TERM}", "hybrid of several"),
        ("a.kfr", HYBRID + f"0/1|0,0,0,0,2,0.5,0{NO_TERM}", "another formula"),
        ("a.kfr", HYBRID + "0/1|0,0,0,0,2,1,0;0,0,0,0,3,1,0;0", "another formula"),
        ("a.kfr", KFR + "StretchAmount: 40", "StretchAmount.*limit"),
        ("a.kfr", KFR + "UseHybridFormula: 1", "hybrid"),
        ("a.kfr", KFR + "SeedR: 0.1", "SeedR"),
        ("a.kfr", "Re: 0\nZoom: 1", "no Im"),
        ("a.kfr", KFR.encode("utf-16"), "UTF-8"),
        ("a.kfr", KFR + "Re: 0", "Re twice"),
        ("a.kfr", "Re: 0\nIm: 0\nZoom: 1,500", "Zoom is '1,500"),
        ("a.kfr", KFR.replace("5000", "20000000"), "16,777,216"),
        ("a.kfr", KFR.replace("5000", "1e999999"), "16,777,216"),
        ("a.kfr", KFR.replace("E0100", "E2000"), "124 decimal places.*2,000"),
        ("a.toml", FRAKTALER + "[[formula]]\nabs_x = true", "another formula .abs_x"),
        ("a.toml", FRAKTALER + "[[formula]]\nneg_x = true\nneg_y = true\npower = 3", "another formula"),
        ("a.toml", FRAKTALER + "[[formula]]\n[[formula]]\npower = 4", "hybrid.*power 4"),
        ("a.toml", FRAKTALER + '[[formula]]\nopcodes = "sqr absx add"', "sqr absx add"),
        ("a.toml", FRAKTALER + '[[formula]]\nopcodes = "store absx absy mul add"', "another formula"),
        ("a.toml", FRAKTALER + '[[formula]]\nopcodes = "sqr"', "another formula"),
        ("a.toml", FRAKTALER + "[[formula]]\nabsx = true", "formula.absx is not known"),
        ("a.toml", "center_x = 0.3\ncenter_y = 0.5", 'kind = "mandelbrot", re = '),
        ("a.toml", FRAKTALER.replace("imag", "im"), "location.im is not"),
    ],
    ids=range(24),
)
def test_what_cannot_be_drawn_is_refused_by_name(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, name, content)


@pytest.mark.parametrize(
    ("name", "content", "step"),
    [
        ("a.kfr", KFR + "FractalType: 1", ("burning_ship", 2)),
        ("a.kfr", KFR + "FractalType: 4\nPower: 5", ("tricorn", 5)),
        ("a.kfr", HYBRID + f"0/1|1,1,0,0,3,1,0{NO_TERM}\nFractalType: 0", ("burning_ship", 3)),
        ("a.kfr", HYBRID + f"0,0,1,0,2,1,0{NO_TERM}", ("tricorn", 2)),
        (
            "a.kfr",
            f"Power: 3\nFractalType: 0\nUseHybridFormula: 1\nHybridFormula: 0/1|0,0,0,0,3,1,0{NO_TERM}",
            ("mandelbrot", 3),
        ),
        ("a.toml", FRAKTALER + "[[formula]]\nabs_x = true\nabs_y = true\npower = 4", ("burning_ship", 4)),
        ("a.toml", FRAKTALER + '[[formula]]\nopcodes = "negy store sqr mul sqr mul add"', ("tricorn", 7)),
        ("a.toml", FRAKTALER + '[[formula]]\nopcodes = "absy absx sqr add absx absy sqr add"', ("burning_ship", 2)),
    ],
    ids=range(8),
)
def test_a_formula_is_read(tmp_path, name, content, step):
    assert opened(tmp_path, name, content).parameters.step == step


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.kfr", KFR + "ImageWidth: 320\nImageHeight: 200"),
        ("a.toml", FRAKTALER + "[image]\nwidth = 320\nheight = 200"),
        ("a.toml", RUST + "image_width = 320\nimage_height = 200"),
    ],
    ids=range(3),
)
def test_a_location_has_its_own_size(tmp_path, name, content):
    assert opened(tmp_path, name, content).parameters.dimensions == (200, 320)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.kfr", HYBRID + f"0/1|0,0,0,0,3,1,0{NO_TERM}\nStretchAmount: 2\n"),
        ("a.toml", FRAKTALER + '[transform]\nstretch_amount = 30\n[[formula]]\nopcodes = "sqr sqr add"'),
    ],
    ids=range(2),
)
@pytest.mark.parametrize(
    "more", [{"stretch": 1}, {"stretch": 3, "stretch_angle": 25, "rotation": 40, "mirrored": True}]
)
def test_a_formula_and_a_stretch_are_saved_back(tmp_path, name, content, more):
    scene = opened(tmp_path, name, content, formula="burning_ship", power=2, **more)
    save_state(scene, scene.runner("exact", ["count"]), tmp_path / name)
    again = open_scene(tmp_path / name).parameters
    assert again.step == ("burning_ship", 2) and again.axes() == pytest.approx(scene.parameters.axes())


def test_a_location_of_a_posters_size_opens_with_its_shape(tmp_path):
    scene = opened(tmp_path, "a.toml", FRAKTALER + "[image]\nwidth = 15360\nheight = 8640")
    assert scene.parameters.dimensions == (4608, 8192) and "poster --size 15360x8640" in scene.notes[0]


def test_a_flat_location_is_saved_back_in_its_own_keys_and_a_julia_set_is_not(tmp_path):
    scene = opened(tmp_path, "a.toml", RUST + "jitter = true", zoom="1e50", rotation=30)
    save_state(scene, scene.runner("exact", ["count"]), path := tmp_path / "a.toml")
    assert (open_scene(path).parameters.rotation, open_scene(path).parameters.zoom) == (30, "1E50")
    assert "jitter = true" in (saved := path.read_text())
    julia = scene.with_settings({"julia": ["0", "1"]})
    with pytest.raises(InputError, match="cannot hold a Julia set"):
        save_state(julia, julia.runner("exact", ["count"]), path)
    assert path.read_text() == saved


def test_a_round_centre_or_a_shallower_zoom_needs_no_more_digits(tmp_path):
    assert opened(tmp_path, "a.kfr", "Re: 0\nIm: 1\nZoom: 1e2000").parameters.is_deep(0)
    assert opened(tmp_path, "a.kfr", KFR.replace("E0100", "E2000"), zoom="1e99").parameters.zoom == "1e99"


@pytest.mark.parametrize("suffix", [".kfr", ".toml"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_saved_location_opens_as_the_same_view(tmp_path, cli, suffix, mirrored):
    settings = {"re": "0." + "3" * 30, "zoom": "1e60", "rotation": 12.5, "mirrored": mirrored, "iterations": 77}
    arguments = [f"--set={key}={value}" for key, value in settings.items()]
    path = tmp_path / f"saved{suffix}"
    assert cli("dump", "mandelbrot_abyss", "--frames=1", "--size=2x2", *arguments, "--save-state", path).status == 0
    before, after = open_scene("mandelbrot_abyss", settings).parameters, open_scene(path).parameters
    assert (after.centre, after.deepest, after.axes()) == (before.centre, before.deepest, before.axes())
    assert after.iterations == 77
