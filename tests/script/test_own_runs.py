"""Checking a script against itself, finding its fields, and standing in for ti.ui."""

import json

import numpy as np
import pytest

import simloupe
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.script.messages import Advance
from simloupe.scenes.script.run import ScriptRun

SCRIPT = """\
import os, time
import taichi as ti
from sizes import SIDE

ti.init()

class Grid:
    def __init__(self):
        self.pair = [ti.field(float, SIDE), ti.field(float, SIDE)]

@ti.kernel
def fill(x: ti.template(), seed: float):
    for i in x:
        x[i] = seed + i

@ti.kernel
def wave(x: ti.template(), y: ti.template()):
    for i in x:
        y[i] = x[i] / 7 + (x[i] + 1e8 - 1e8)

def main():
    grid, gui = Grid(), ti.GUI("test", 4)
    while True:
        fill(grid.pair[0], 1.0)
        wave(*grid.pair)
        gui.show()

main()
"""
GGUI = """\
import taichi as ti

ti.init()
image, points = ti.Vector.field(3, float, (4, 2)), ti.Vector.field(3, float, 5)
image[3, 1] = (0, 1, 0)
window = ti.ui.Window("test", (8, 4), vsync=True)
canvas, scene, camera = window.get_canvas(), window.get_scene(), ti.ui.Camera()
while window.running:
    camera.track_user_inputs(window, hold_key=ti.ui.RMB)
    scene.set_camera(camera)
    scene.particles(points, radius=0.1)
    canvas.set_image(image)
    canvas.scene(scene)
    points[0].x += window.get_gui().slider_float("pace", 2, 0, 4)
    window.show()
"""


def first_frame(script):
    run = ScriptRun(open_scene(script).parameters, "auto")
    list(run.advance(Advance("exact")))
    return run.shown


@pytest.fixture(autouse=True)
def sizes(write):
    return write("SIDE = 64\n", "sizes.py")


def test_runs_that_agree_stay_unconfirmed_and_the_fast_tiers_first_difference_is_placed(cli, write):
    ran = cli("verify", write(SCRIPT), "--frames", 2, "--strict")
    assert ran.status == 1 and "2 frames are unconfirmed" in ran.out and "does not make it right" in ran.out
    assert "finite values: yes" in ran.out and "against a second run: the same values" in ran.out
    assert "against the CPU: the same values" in ran.out or "only the CPU is in use" in ran.out
    assert "fast tier: frame 0 differs, first in grid.pair[1] after the kernel wave (mine.py" in ran.out


@pytest.mark.parametrize(("seed", "status"), [("os.getpid()", 1), ("time.perf_counter() % 1", 0)])
def test_a_run_that_does_not_repeat_fails_unless_the_cause_is_named(cli, write, seed, status):
    ran = cli("verify", write(SCRIPT.replace("1.0)", f"{seed} * gui.frame)")), "--frames", 2, "--json")
    assert ran.status == status
    assert [json.loads(line)["verdict"] for line in ran.out.splitlines()] == [
        "unconfirmed",
        "failed" if status else "unconfirmed",
    ]
    assert "second run: frame 1 differs, first in grid.pair[0] after the kernel fill" in ran.err


def test_a_nan_in_an_objects_field_is_found_and_imports_are_inputs(write, sizes):
    script = write(SCRIPT.replace("1.0)", "float('inf') if gui.frame else time.time() % 1)"))
    with pytest.raises(Exception, match=r"Frame 1: grid.pair\[0\]\[0\] is inf, first seen after the kernel fill"):
        list(simloupe.frames(script, {"frames": 2}))
    assert "It reads the clock (mine.py, line 24)" in first_frame(script).hazards
    assert sizes in open_scene(script).surveyed("auto", "exact").inputs


def test_a_ggui_script_shows_its_image_and_fields_and_says_what_it_lacks(write):
    picture = next(simloupe.frames(write(GGUI)))
    assert picture.shape == (4, 8, 3) and np.argwhere(picture).tolist() == [[0, 6, 1], [0, 7, 1], [1, 6, 1], [1, 7, 1]]
    assert "Not drawn: the 3D scene's particles" in first_frame(write(GGUI)).undrawn
    assert [frame[0, 0] for frame in simloupe.frames(write(GGUI), {"frames": 2}, channel="points")] == [2, 4]


def test_the_fast_tier_is_taichis_own_and_so_takes_wide_angles(write):
    script = write(SCRIPT.replace("x[i] / 7 + (x[i] + 1e8 - 1e8)", "ti.sin(x[i] * 2**20)"))
    values = next(simloupe.frames(script, channel="grid.pair[1]", tier="fast"))
    assert np.abs(values).max() <= 1


def test_a_texture_is_refused_at_its_line(write):
    with pytest.raises(simloupe.InputError, match="line 4: RuntimeError: Taichi has textures only on Vulkan"):
        first_frame(write(GGUI.replace("ti.init()", "ti.init()\nti.Texture(ti.Format.r32f, (4, 4))")))
