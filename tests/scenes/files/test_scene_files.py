import shlex
from itertools import pairwise

import pytest

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import from_recipe, presets
from simloupe.scenes.files.saving import command_line, save_scene
from simloupe.scenes.settings.parsing import parse_settings
from simloupe.scenes.viewing.navigation import Gesture

CLEAN = 'kind = "mandelbrot"\nre = -0.743643887037158704752\nzoom = 1e3\n\n[look]\npalette = "ember"\n'


@pytest.mark.parametrize("name", presets())
def test_a_recipe_makes_its_scene_again(name):
    assert from_recipe(name, presets()[name].recipe()).parameters == presets()[name].parameters


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\n# A title\n" + CLEAN,
        CLEAN.replace('"mandel', '"Mandel'),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (path := tmp_path / "my view.TOML").write_bytes(content.encode())
    scene = open_scene(path)
    assert (scene.name, scene.parameters.re) == ("my view", "-0.743643887037158704752")
    assert (scene.parameters.zoom_at(0), scene.parameters.look.palette) == (1000, "ember")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"re = 1", "no 'kind'"),
        (b'kind = "nbdy"', "Did you mean 'nbody'"),
        (b'kind = "nbody"\nbodys = 3', "Did you mean 'bodies'"),
        (b'kind = "nbody"\nbodies = true', "bodies = True cannot be used"),
        (b'kind = "nbody"\nversion = 3', "Upgrade"),
        (b'kind = "nbody"\ndt = nan', "finite"),
        (b'kind = "nbody"\ndt = 0,5', "line 2"),
        (b'kind = "nbody"\ncamera = 3', "camera"),
        (b'kind = "nbody"\npreview.cuda.bodies = 0', "bodies = 0"),
        ('kind = "nbody"'.encode("utf-16"), "UTF-8"),
        (b"#" * (2 << 20), "1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    (path := tmp_path / "scene.toml").write_bytes(content)
    with pytest.raises(InputError, match=message) as raised:
        open_scene(path)
    assert str(path) in str(raised.value)


def test_settings_take_dotted_keys_vectors_hexadecimal_and_long_decimals():
    camera = (
        open_scene("nbody_galaxy").with_settings(parse_settings(["camera.position=[1, 2,3]", "G = 2e0"])).parameters
    )
    assert (camera.camera.position, camera.G) == ((1, 2, 3), 2)
    assert open_scene("wos_disk").with_settings(parse_settings(["seed=0xFF", "form='fold'"])).parameters.seed == 255
    digits = "0.1234567890123456789012345"
    assert open_scene("mandelbrot_seahorse").with_settings(parse_settings([f"im={digits}"])).parameters.im == digits


@pytest.mark.parametrize("name", presets())
def test_the_command_line_of_an_edited_scene_gives_its_settings(name):
    scene = presets()[name].for_preview("cpu")
    scene = scene.with_parameters(scene.parameters.navigated(Gesture(0.1, 0.05, 1.5, 0.2, 0.1), 0)[0])
    words = shlex.split(command_line(scene, "exact", scene.channel(None)))
    settings = parse_settings(word for before, word in pairwise(words) if before == "--set")
    assert settings and open_scene(words[2], settings).parameters == scene.parameters


def test_what_the_user_sets_outranks_the_previews_size():
    galaxy = open_scene("nbody_galaxy")
    assert galaxy.for_preview("cuda").parameters.bodies > galaxy.for_preview("cpu").parameters.bodies
    assert galaxy.with_settings({"bodies": 99}).for_preview("cuda").parameters.bodies == 99


def test_a_saved_scene_moves_with_the_file_that_it_reads(tmp_path):
    (tmp_path / "here" / "data").mkdir(parents=True)
    (table := tmp_path / "here" / "data" / "pair.txt").write_text("1 0 0 0 0 0 0\n2 1 0 0 0 1 0\n")
    save_scene(open_scene(table), tmp_path / "here" / "pair.toml")
    (tmp_path / "here").rename(tmp_path / "there")
    assert open_scene(tmp_path / "there" / "pair.toml").parameters.start().mass.tolist() == [1, 2]
