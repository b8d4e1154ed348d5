"""Helpers that tests share."""

import subprocess
import sys
import time
from dataclasses import replace

import numpy as np

from simloupe.scenes.registry import open_scene
from simloupe.verify.verdict import judge

DISK, MANDELBROT, RAYMARCH, WALKS = "nbody_f32_4096", "mandelbrot_f32_2048x2048", "raymarch_f32_1024x1024", "wos_f32_1m"
COMMAND = [sys.executable, "-c", "from simloupe.cli import main; main()"]
# Sizes that fill no block or vector, and are quick for the oracles.
SMALL = {
    DISK: {"bodies": 301},
    MANDELBROT: {"width": 203, "height": 203},
    RAYMARCH: {"width": 131, "height": 131},
    WALKS: {"walks": 5003},
    "nbody_galaxy": {"bodies": 301},
    "mandelbrot_seahorse": {"width": 131, "height": 77, "frames": 8},
    "raymarch_carousel": {"width": 131, "height": 77, "dt": 0.1},
    "wos_disk": {"width": 61, "height": 47, "walks_per_frame": 4},
}


def small(name, **settings):
    return open_scene(name).with_settings(SMALL[name] | settings)


def small_arguments(name, **settings):
    return [name, *(f"--set={key}={value}" for key, value in (SMALL[name] | settings).items())]


def computed(scene, index, tier="exact", channels=None):
    simulation = scene.simulation(tier, channels or scene.parameters.channels)
    simulation.seek(index)
    return simulation


def whole_verdict(scene, simulation, **planted):
    """Checks every cell, with some channels' values replaced."""
    evidence = simulation.evidence(np.arange(scene.parameters.cells))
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
