"""Helpers that tests share."""

import subprocess
import sys
import time
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np

from simloupe.scenes.files.opening import open_scene
from simloupe.verify.verdict import judge

DISK, MANDELBROT, RAYMARCH, WALKS = "nbody_f32_4096", "mandelbrot_f32_2048x2048", "raymarch_f32_1024x1024", "wos_f32_1m"
COMMAND = [sys.executable, "-c", "from simloupe.cli import main; main()"]
# A preset of each model, at a size that fills no block or vector and is quick for the oracles.
SMALL = {
    name: settings
    for path in sorted((Path(__file__).parent / "data" / "small").glob("*.toml"))
    for name, settings in tomllib.loads(path.read_text()).items()
}


def small(name, **settings):
    return open_scene(name).with_settings(SMALL[name] | settings)


def small_arguments(name, **settings):
    return [name, *(f"--set={key}={value}" for key, value in (SMALL[name] | settings).items())]


def like_channels(scene):
    """Those with the shape of the scene's own frame. That leaves out radiance, which is slow and has its own tests."""
    parameters = scene.parameters
    return [name for name in parameters.channels if parameters.for_channel(name).dimensions == parameters.dimensions]


def computed(scene, index, tier="exact", channels=None):
    runner = scene.runner(tier, channels or like_channels(scene))
    runner.seek(index)
    return runner


def whole_verdict(scene, runner, **planted):
    """Checks every cell, with some channels' values replaced."""
    evidence = runner.evidence(np.arange(scene.parameters.cells))
    values = dict(evidence.values) | {channel: np.ravel(frame) for channel, frame in planted.items()}
    return judge(scene.oracle(), replace(evidence, values=values))


def spawn(*arguments, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def frame_bytes(directory):
    return {path.name: path.read_bytes() for path in sorted(directory.glob("*.f32"))}
