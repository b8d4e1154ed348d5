"""Compiled shapes against the interpreter, and the switch from one to the other."""

import numpy as np
import pytest
from raymarch.test_shapes import agreeing, sculpt

from simloupe.kernels.background import jobs
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.raymarch.compiler import batches
from simloupe.scenes.raymarch.sculpt import programs, simulation
from simloupe.scenes.raymarch.sculpt.tape import Compiler
from support import computed, wait_for, whole_verdict

# Every kind of instruction but those that need files, with fractals between the others.
EVERYTHING = """
n = slider(0.5, 0.1, 1)
u = sin(3*x + t); v = cos(2*y) + n*z; w = u*v
bumps = w/(2 + u) - max(u, v) + min(w, -v) + log(2 - u)*exp(u) + abs(w)^1.5 + atan2(u, 9 + x)*sqrt(9 + w) + tanh(w)
  + (x < 9)*u + (y <= 9) + (z == 9) + where(x > 9, 1, floor(x/99 + 1.5)) + noise(p) + noise(p.xy) + hash(p/99 + 0.5)
a = union(sphere(0.4).move(x=n).displace(0.01*bumps, slope=0.3), menger(0.7, 2).rotate(y=20*t), smooth=0.1).twist(20)
b = (gyroid(0.5, 0.1) & cone(0.5, 1)).bend(30*n).move(y=1) - mandelbulb(3, 2).scale(0.4).move(y=1)
c = (torus(0.3, 0.1).shell(0.05).repeat(x=1) & box(3, 1, 1)).move(y=-1)
a | b | c | field(length(p - 1) - n/2).colour(p) | plane(-1.5)
"""


def channels(runner):
    return runner.read("depth").tobytes() + runner.read("shade").tobytes()


def compiling(scene, tier="exact"):
    runner = scene.runner(tier, ["depth", "shade"])
    runner.simulation.compile_at_once()
    return runner


def test_one_compiled_shape_gives_the_interpreters_bytes_for_any_time_slider_and_camera():
    runner = compiling(scene := sculpt(EVERYTHING))
    for index, settings in enumerate([{}, {"sliders.n": 1}, {"dt": 70}, {"camera.position": (-9, 4, 7)}]):
        changed = scene.with_settings(settings)
        assert runner.adopt(changed.parameters)
        runner.seek(index)
        assert runner.simulation._programs.compiled and len(runner.simulation._programs._known) == 1
        assert channels(runner) == channels(computed(changed, index, "exact", ["depth", "shade"]))


def test_a_compiled_shape_agrees_with_the_oracle_in_the_fast_tier():
    (runner := compiling(scene := sculpt(EVERYTHING), "fast")).seek(5)
    assert runner.simulation._programs.compiled and whole_verdict(scene, runner).status == "passed"


def tape_of(scene, index):
    return Compiler().tape(scene.parameters, index, scene.parameters.sight(index))


@pytest.mark.parametrize("shape", ["sphere(1).move(clamp(t - 2000, 0, 1))", "box(1, 1, 1).scale(2, 1 + t, 3)"])
def test_a_number_that_stands_still_for_a_while_is_not_built_in(shape):
    first = tape_of(scene := sculpt(shape, dt=1), 0)
    assert programs._Specialised(first.code, list(first.variations())).fits(tape_of(scene, 3000))


@pytest.mark.parametrize("other", ["sphere(1.01).move(t)", "sphere(1).move(t).colour(1, 0, 0)", "box(1, 1, 1).move(t)"])
def test_a_program_is_never_used_for_another_shape(other):
    first = tape_of(sculpt("sphere(1).move(t)"), 0)
    assert not programs._Specialised(first.code, list(first.variations())).fits(tape_of(sculpt(other), 0))


def test_a_shape_that_plays_on_is_compiled_elsewhere_and_keeps_its_bytes(monkeypatch):
    monkeypatch.setattr(programs, "_SECONDS_UNEDITED", 0)
    runner = agreeing(sculpt("box(2, 2, 2) - sphere(1.3 + t/99)"), 7, "exact")
    interpreted = channels(runner)
    assert not runner.simulation._programs.compiled

    def switched():
        runner.seek(7, afresh=True)
        assert channels(runner) == interpreted
        return runner.simulation._programs.compiled

    wait_for(switched)
    jobs.stop()


def test_a_tape_that_is_made_ahead_is_used_only_for_its_own_frame(monkeypatch):
    monkeypatch.setattr(simulation, "on_cuda", lambda: True)
    runner = (scene := sculpt("sphere(1).move(sqrt(4 - t))", dt=1)).runner("exact", ["depth", "shade"])
    for index, shape in [(0, ""), (1, ""), (2, ""), (1, ""), (2, ""), (3, ".scale(0.5)"), (4, "")]:
        scene = scene.with_settings({"shape": scene.parameters.shape + shape}) if shape else scene
        assert runner.adopt(scene.parameters)
        runner.seek(index)
        assert channels(runner) == channels(computed(scene, index, "exact", ["depth", "shade"]))


@pytest.mark.parametrize(
    "scene",
    [
        open_scene("sculpt_crowd"),
        sculpt("(sphere(0.2) | menger(0.5)).colour(t, 0, 1).scale(1 + t).copies(4, z=30).rotate(y=t).mirror(x=1, y=t)"),
    ],
)
def test_solids_that_are_placed_together_are_where_they_are_one_at_a_time(scene, monkeypatch):
    def parts():
        tape = tape_of(scene, 9)
        nodes = tape.words[: tape.end_of_nodes].reshape(-1, 12)
        return [(*node[:7], node[10], *tape.words[int(node[7]) : int(node[9])]) for node in nodes], tape.code.forms

    together, forms = parts()
    monkeypatch.setattr(batches, "_FEWEST", np.inf)
    assert together == parts()[0] and forms != parts()[1]
