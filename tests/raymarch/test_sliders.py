"""Sliders: in the text, in settings and in dumps."""

import json

import pytest
from raymarch.test_shapes import DOWN_THE_Z_AXIS, agreeing, sculpt

from simloupe.scenes.errors import InputError
from support import computed

BALL = "Size = slider(1, 0.5, 3)\nsphere(Size)"


def test_a_slider_starts_where_it_is_declared_and_takes_any_value_within_its_limits():
    scene = sculpt(BALL, **DOWN_THE_Z_AXIS)
    runner = computed(scene, 0)
    assert runner.read("depth")[0, 0] == pytest.approx(9)
    assert runner.adopt(scene.with_settings({"sliders.size": "2,25"}).parameters)
    runner.seek(0)
    assert runner.read("depth")[0, 0] == pytest.approx(7.75)


@pytest.mark.parametrize(
    ("setting", "hint"),
    [
        ({"sliders.sise": 1}, "Did you mean 'size'"),
        ({"sliders.size": 4}, "0.5 to 3"),
        ({"sliders.size": 0}, "0.5 to 3"),
        ({"sliders.size": "nan"}, "finite"),
    ],
)
def test_a_wrong_setting_names_its_cause(setting, hint):
    with pytest.raises(InputError, match=hint):
        sculpt(BALL, **setting)


@pytest.mark.parametrize(
    ("shape", "hint"),
    [
        ("sphere(slider(1, 0, 2))", "line of its own"),
        ("a = slider(3, 0, 2); sphere(a)", "between them"),
        ("a = slider(1, 0, t); sphere(a)", "cannot depend"),
        ("a = slider(1, 0, 2); A = slider(1, 0, 2); sphere(a)", "already"),
        ("a = slider(1, 0, 900); sphere(1).ring(a)", "at most 512"),
    ],
)
def test_a_wrong_declaration_names_its_cause(shape, hint):
    with pytest.raises(InputError, match=hint):
        sculpt(shape)


def test_a_slider_keeps_its_place_until_its_own_line_is_edited():
    moved = sculpt(BALL, **{"sliders.size": 2})

    def after(shape):
        return dict(moved.with_settings({"shape": shape}).parameters.sliders)

    assert after(BALL + ".move(1)") == {"size": 2}
    assert after(BALL.replace("(1,", "(1.5,")) == {"size": 1.5}
    assert after("sphere(1)") == {}


@pytest.mark.parametrize("pattern", ["move(1.5).ring({})", "copies({}, x=0.7)"])
def test_a_slider_may_count_copies(pattern):
    slid = sculpt(f"n = slider(3, 2, 8); sphere(0.3).{pattern.format('n')}", **{"sliders.n": 5})
    plain = computed(sculpt(f"sphere(0.3).{pattern.format(5)}"), 0, "fast")
    assert agreeing(slid).read("depth") == pytest.approx(plain.read("depth"), abs=1e-3)


def test_a_dump_records_its_sliders(cli, tmp_path):
    command = ("dump", "sculpt", "--dir", tmp_path, "--size", "16x12", "--frames", 1, "--set", f"shape={BALL}")
    assert cli(*command, "--set", "sliders.Size=2").status == 0
    assert json.loads((tmp_path / "sculpt.json").read_text())["scene"]["sliders"] == {"size": 2}
    assert cli("verify", tmp_path).status == 0
    assert "sliders.size" in cli(*command, "--resume").err
