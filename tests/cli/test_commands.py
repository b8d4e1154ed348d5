import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import simloupe
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import presets
from simloupe.scenes.mandelbrot import simulation
from support import DISK, MANDELBROT, RAYMARCH, SMALL, WALKS, small_arguments, spawn

ROOT = Path(__file__).parents[2]


def test_output_survives_a_pipe_that_is_not_utf_8():
    run = spawn("list", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "wos_disk" in run.communicate()[0] and run.returncode == 0


def test_list_names_every_preset(cli):
    assert {line.split()[0] for line in cli("list").out.splitlines()} == set(simloupe.presets()) >= set(SMALL)
    assert {open_scene(name).model for name in SMALL} == {
        model
        for name in simloupe.presets()
        if not (model := open_scene(name).model).survey or model.kind == "mandelbrot"
    }
    assert "camera.fov = 40" in cli("list", DISK).out
    assert ["reaction_diffusion"] * 2 in [line.split()[:2] for line in cli("list").out.splitlines()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nbody_galaxi"], "Did you mean 'nbody_galaxy'"),
        (["absent.toml"], "No such file"),
        ([DISK, "--set", "bodys=3"], "Did you mean 'bodies'"),
        ([DISK, "--set", "bodies"], "KEY=VALUE"),
        ([DISK, "--set", "bodies=0"], "at least 1"),
        ([DISK, "--set", "bodies=1e9"], "bodies = 1000000000"),
        ([DISK, "--set", "bodies=99000000"], "10485760"),
        ([DISK, "--set", "camera.position=[1,2]"], "three numbers"),
        ([DISK, "--set", "camera.position=[0,-0.1,0]"], "must differ"),
        ([DISK, "--set", "dt.x=1"], "no parameter 'dt.x'"),
        ([DISK, "--dt", "nan"], "finite"),
        ([DISK, "--set", "G=inf"], "finite"),
        ([DISK, "--frames", "100001"], "100000"),
        ([DISK, "--channel", "depth"], "position, velocity, acceleration"),
        ([DISK, "--resume", "--overwrite"], "contradict"),
        ([DISK, "--fps", "nan"], "--fps"),
        ([DISK, "--gif", "a.gif", "--movie-size", "5000x10", "--supersample", "2"], "8192"),
        ([MANDELBROT, "--size", "0x10"], "width = 0"),
        ([MANDELBROT, "--size", "99999x10"], "8192"),
        ([MANDELBROT, "--size", "big"], "WxH"),
        (["mandelbrot_seahorse", "--set", "zoom=1e10001"], "1e+10000"),
        ([DISK, "--gif", "a.mp4"], "End it in .gif"),
        ([DISK, "--png", "a.JPG"], "End it in .png"),
        ([DISK, "--frames", "many"], "frames = many"),
        (["mandelbrot_seahorse", "--set", "re=NaN"], "decimal number"),
        (["mandelbrot_seahorse", "--set", "re=-0,7,5"], "decimal number"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, tmp_path, arguments, message):
    ran = cli("dump", *arguments, "--dir", tmp_path / "dump")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err and not (tmp_path / "dump").exists()


@pytest.mark.parametrize("option", ["--dir", "--gif", "--mp4", "--png"])
def test_an_unwritable_place_is_bad_input(cli, tmp_path, option):
    (tmp_path / "file").touch()
    ran = cli("dump", *small_arguments(DISK), option, tmp_path / "file" / "inside")
    assert ran.status == 2 and str(tmp_path / "file") in ran.err


@pytest.mark.parametrize("command", [["dump", DISK, "--dir", "dump"], ["bench"], ["gui"], ["conformance"]])
def test_asking_for_cuda_without_a_card_exits_3(tmp_path, command):
    run = spawn(*command, "--backend", "cuda", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, cwd=tmp_path)
    out, errors = run.communicate()
    assert (run.returncode, out, errors.count("\n")) == (3, "", 1)
    assert "--backend cpu" in errors and not list(tmp_path.iterdir())


def test_the_window_without_a_display_says_so(cli, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    ran = cli()
    assert ran.status == 2 and "no display" in ran.err


def test_a_scene_or_a_folder_alone_goes_to_the_window(cli, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr("simloupe.cli.viewing._show", lambda source, *_: opened.append(source()))
    cli("dump", *small_arguments(DISK, frames=1), "--dir", tmp_path)
    for first in ("plummer", tmp_path / f"{DISK}.json", tmp_path):
        assert cli(first).status == 0
    assert [opened[0].name, opened[1].name, opened[2].files.workload] == ["plummer", DISK, DISK]
    assert "Did you mean 'plummer'" in cli("plumer").err
    assert "Did you mean 'dump'" in cli("dupm").err and "simloupe " in cli("--version").out and "probe" in cli("-h").out


@pytest.mark.parametrize(
    ("commands", "unloaded"),
    [
        ([["list"], ["doctor"]], {"taichi", "PySide6"}),
        ([["dump", *small_arguments(WALKS), "--dir", ".", "--gif", "a.gif"], ["verify", "."]], {"PySide6"}),
        ([["gui", *small_arguments(WALKS), "--screenshot", "a.png"]], {"taichi"}),
    ],
)
def test_commands_load_only_what_they_need(tmp_path, commands, unloaded):
    script = f"""
import sys
from simloupe.cli import app
assert not any(app(command, standalone_mode=False) for command in {commands!r})
assert not {unloaded!r} & set(sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize(
    ("name", "flops", "moved", "variants"),
    [
        (DISK, 20 * 301**2, 28 * 301, 2),
        (MANDELBROT, 640 * 203**2, 4 * 203**2, 2),
        (RAYMARCH, 2400 * 131**2, 4 * 131**2, 1),
        (WALKS, None, 16 * 5003, 2),
    ],
)
def test_bench_rows(cli, name, flops, moved, variants):
    ran = cli("bench", *small_arguments(name), "--plain")
    meta, *rows = map(json.loads, ran.out.splitlines())
    assert ran.status == 0 and meta["meta"] is True and meta["device"] and meta["detail"]
    samples = [("kernel_ns", 20), ("latency_ns", 20), ("dispatch_ns", 50), ("pipeline_ns", 5)]
    assert [(row["metric"], row["samples"]) for row in rows] == samples * variants
    flops = flops or 12 * next(simloupe.frames(name, SMALL[name], channel="steps")).sum()
    for row in rows:
        fixed = ("schema", "system", "workload", "status", "oracle", "tier", "flops", "moved_bytes")
        assert [row[key] for key in fixed] == [
            "accy.versus/v2",
            "simloupe",
            name,
            "ok",
            "passed",
            "exact",
            flops,
            moved,
        ]
        assert 0 < row["p10_ns"] <= row["median_ns"] <= row["p90_ns"] and isinstance(row["median_ns"], int)


def test_a_workload_that_fails_its_oracle_gets_no_timing(cli, monkeypatch):
    monkeypatch.setattr(simulation.ClassicMandelbrotSimulation, "launcher", lambda *_, **__: lambda *_: None)
    ran = cli("bench", *small_arguments(MANDELBROT))
    assert ran.status == 1 and '"oracle": "failed"' in ran.out and "median_ns" not in ran.out


def test_the_api_yields_arrays_and_refuses_bad_arguments_at_the_call():
    first, second = simloupe.frames(DISK, {"bodies": 10, "frames": 2}, channel="velocity", tier="fast")
    assert (first.shape, first.dtype) == ((3, 10), np.float32) and not np.array_equal(first, second)
    for bad in ({"tier": "quick"}, {"channel": "depth"}, {"settings": {"bodies": 0}}, {"backend": "gpu"}):
        with pytest.raises(simloupe.InputError):
            simloupe.frames(DISK, **bad)


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join((package, *path.parent.relative_to(ROOT / folder).parts))
        for package, folder in listed["package-dir"].items()
        for path in (ROOT / folder).rglob("__init__.py")
    }
    assert found == set(listed["packages"])


@pytest.mark.parametrize("name", presets())
def test_no_preset_is_taken_for_a_misspelt_command(name, cli, monkeypatch):
    monkeypatch.setattr("simloupe.cli.viewing._show", lambda source, *_: print(source().name))
    assert cli(name).out == f"{name}\n"
