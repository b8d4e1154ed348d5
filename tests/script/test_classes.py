"""A simulation that is one class."""

import json
import os
import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

import simloupe
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.saving import save_scene
from simloupe.ui.application import open_window
from support import frame_bytes, spawn

GUIDE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")
HEAT = re.search(r"# heat.py\n(.*?)```", GUIDE, re.DOTALL)[1]
COUNTER = """\
import numpy as np
import taichi as ti

import simloupe

open(__file__ + ".ran", "a").write("x")

class Counter(simloupe.Simulation):
    by: int = simloupe.parameter(2, "What a step adds.", 1, 9)
    substeps, state, channels = 3, ("total", "steps"), ("total", "twice")

    def start(self):
        self.total, self.twice, self.steps = ti.ndarray(float, 4), ti.ndarray(float, (2, 5)), 0

    def step(self):
        open(__file__ + ".steps", "a").write("x")
        self.steps += 1
        self.total.from_numpy(self.total.to_numpy() + self.by * self.steps)
        self.twice.fill(2.0 * self.steps)

    def reference(self, index, channel):
        steps = index * self.substeps
        return np.full(4, self.by * steps * (steps + 1) / 2) if channel == "total" else np.full((2, 5), 2 * steps)
"""


def test_the_guides_heat_is_short_and_its_planted_fault_is_found(write):
    assert len(HEAT.splitlines()) <= 40
    spoilt = write(HEAT.replace("(j + 1) % 200", "min(j + 1, 199)"))
    with pytest.raises(AssertionError, match=r"frame 1 is wrong: .* u at \[\d+, 199\]"):
        simloupe.assert_matches_reference(spoilt, frames=2)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("reaction_diffusion", "0.1 * spread.y", "0.101 * spread.y"),
        ("vortex_street", "4.5 * along * along", "4.4 * along * along"),
        ("wave_tank", "(1, h.shape[1] - 1)", "(1, h.shape[1] - 2)"),
    ],
)
def test_an_example_is_held_to_its_reference(write, name, old, new):
    settings, text = {"rows": 27, "substeps": 40}, (files("simloupe.assets.examples") / f"{name}.py").read_text("utf-8")
    simloupe.assert_matches_reference(name, settings, frames=3)
    assert old in text
    with pytest.raises(AssertionError, match="is wrong"):
        simloupe.assert_matches_reference(write(text.replace(old, new)), settings, frames=3)


def test_a_dump_holds_every_cell_to_the_classs_reference(cli, write, tmp_path):
    script = write(HEAT.replace("= self.new[i, j]", "= self.new[i, j] + (i == 7 and j == 9) * 1e-4"))
    ran = cli("dump", script, "--frames", 2, "--set", "substeps=1", "--dir", tmp_path / "out")
    assert ran.status == 1 and "1 of 64,000 checked cells" in ran.err and "u at [7, 9]" in ran.err


def test_a_class_without_a_reference_never_passes(write):
    with pytest.raises(AssertionError, match="frame 1 is unconfirmed"):
        simloupe.assert_matches_reference(write(COUNTER.replace("def reference", "def other")), frames=2)


def test_parameters_are_set_and_a_dump_resumes_from_its_state(cli, write, tmp_path):
    script, out = write(COUNTER), tmp_path / "out"
    assert re.search(r"by = 2 +What a step adds", cli("list", script).out)
    assert cli("dump", script, "--set", "BY=5", "--frames", 3, "--dir", out).status == 0
    steps = script.with_suffix(".py.steps")
    steps.unlink()
    ran = cli("dump", script, "--set", "by=5", "--frames", 5, "--dir", out, "--resume")
    assert ran.status == 0 and "Computed as written: yes" in ran.err
    assert [frame[0] for frame in simloupe.load(out)] == [0, 30, 105, 225, 390]
    assert len(steps.read_text()) == 6
    refused = cli("dump", script, "--set", "by=6", "--frames", 6, "--dir", out, "--resume")
    assert refused.status == 2 and len(frame_bytes(out)) == 5
    assert cli("verify", out, "--reference", script, "--strict").status == 0


def test_a_scene_file_keeps_the_settings_and_runs_nothing_until_its_script_is_named(cli, write, tmp_path):
    script, saved = write(COUNTER), tmp_path / "saved.toml"
    save_scene(open_scene(script, {"by": 7, "frames": 2}), saved)
    sly = write(f'kind = "wave_tank"\nscript = "{script}"\n', "sly.toml")
    previewed = write(f'{saved.read_text()}\n[preview.cuda]\nscript = "{script}"\n', "previewed.toml")
    for scene in (saved, previewed):
        assert cli("list", scene).status == cli("dump", scene, "--dir", tmp_path / "no").status == 2
    assert open_scene(sly).parameters.script.endswith(":WaveTank")
    with pytest.raises(simloupe.InputError, match="no installed package offers it"):
        open_scene(write('kind = "wave_tank"\n[preview.cpu]\nscript = "os:abort"\n', "slyer.toml"))
    assert not script.with_suffix(".py.ran").exists()
    assert [frame[0] for frame in simloupe.frames(saved, {"script": script})] == [0, 42]


@pytest.mark.parametrize(
    ("old", "new", "settings", "words"),
    [
        ("", "", {"bye": 3}, "no parameter 'bye'. Did you mean"),
        ("", "", {"by": 10}, "by"),
        ('"steps"), ("total"', '"stepz"), ("total"', {}, "`state` names 'stepz'"),
        ("def start(self)", "def __init__(self)", {}, "has an __init__"),
    ],
)
def test_a_mistake_in_a_class_is_named(write, old, new, settings, words):
    with pytest.raises(simloupe.InputError, match=re.escape(words)):
        next(simloupe.frames(write(COUNTER.replace(old, new)), settings))


def test_a_package_offers_a_kind(write, tmp_path):
    write(COUNTER, "theirs.py")
    (about := tmp_path / "theirs-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[simloupe.kinds]\ncounter = theirs:Counter\nnbody = theirs:Counter\n")
    scene = write('kind = "counter"\nby = 4\nframes = 2\n', "four.toml")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))

    def run(*arguments):
        return "".join(spawn(*arguments, env=os.environ | {"PYTHONPATH": path}).communicate())

    assert run("list").count("theirs:Counter") == 1 and not (tmp_path / "theirs.py.ran").exists()
    assert "Computed as written: yes" in run("dump", scene, "--dir", tmp_path / "out")
    assert np.fromfile(next((tmp_path / "out").glob("*1.f32")), np.float32).tolist() == [24] * 4


def test_bench_checks_a_class_and_then_times_it(cli, write):
    ran = cli("bench", write(COUNTER))
    frame = json.loads(ran.out.splitlines()[1])
    assert (ran.status, frame["metric"], frame["oracle"], frame["samples"]) == (0, "frame_ns", "passed", 100)
    ran = cli("bench", write(COUNTER.replace("2.0 * self", "3.0 * self")))
    assert ran.status == 1 and "median_ns" not in ran.out


def test_the_window_gives_a_class_a_form_goes_back_and_compares_its_runs(qtbot, write):
    script = write(COUNTER)
    with open_window(open_scene(script, {"frames": 40}), "auto", "exact") as window:
        player, told = window.player, []
        player.told.connect(told.append)
        player.noticed.connect(pytest.fail)

        def passed(index):
            player.set_playing(False)
            player.seek(index)
            log = window.check_log
            qtbot.waitUntil(lambda: bool(log.current and log.current.finding.index == index), timeout=120_000)
            return log.current.finding.status == "passed"

        qtbot.waitUntil(lambda: "by" in window.form.editors, timeout=120_000)
        window.form.editors["by"].selectAll()
        qtbot.keyClicks(window.form.editors["by"], "3\r")
        assert passed(12) and player.picture.diagnostics["least"] == 3 * 36 * 37 / 2
        player.want(channel="twice")
        assert passed(5)
        window.verification.compare_runs.click()
        qtbot.waitUntil(lambda: any("Against a second run: the same values" in one for one in told), timeout=120_000)
