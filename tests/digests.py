"""Digests of exact results. Run this file on a CUDA machine to print tests/data/digests.json."""

import hashlib
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import simloupe
from simloupe.conformance import suite
from simloupe.kernels import device
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import presets
from simloupe.scenes.nbody.problems import with_a_belt
from support import DISK, MANDELBROT, RAYMARCH, SMALL, WALKS, computed, like_channels


def of_run(name, settings, channel=None):
    """Under the rules of format 1, whose bytes are promised."""
    digest, settings = hashlib.sha256(), dict(presets()[name].parameters.format_1) | settings
    for frame in simloupe.frames(name, settings, channel=channel, check="off"):
        digest.update(frame.data)
    return digest.hexdigest()[:16]


def of_bodies(rows, settings):
    """Of every digit, and not only of the frames' float32."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "bodies.npy", rows.round(6))  # NumPy's sines differ in the last bit
        runner = computed(open_scene(path, settings), 3)
    return hashlib.sha256(runner.snapshot()["state"].tobytes()).hexdigest()[:16]


def of_conformance():
    digests = [result.digest for result in suite.conformance("auto", ["exact"]) if result.digest]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()[:16]


_TODAYS_FRACTALS = {"width": 21, "height": 13, "frames": 6, "precision": "accurate", "smoothing": "far"}
RECIPES = {
    **{f"{name}, whole": partial(of_run, name, {}) for name in (DISK, MANDELBROT, RAYMARCH, WALKS)},
    **{
        f"{name}, small, {channel}": partial(of_run, name, settings | {"frames": 8}, channel)
        for name, settings in SMALL.items()
        for channel in like_channels(presets()[name])
    },
    **{
        f"{name}, {channel}": partial(of_run, name, _TODAYS_FRACTALS, channel)
        for name in ("mandelbrot_ship", "mandelbrot_julia")
        for channel in ("count", "distance")
    },
    "unsoftened bodies": partial(of_run, "nbody_galaxy", {"bodies": 77, "softening": 0, "frames": 8}),
    "tree": partial(of_run, "plummer", {"bodies": 3001, "solver": "tree", "frames": 4}, "acceleration"),
    "tree, float64, yoshida4": partial(
        of_run,
        "nbody_collision",
        {"bodies": 1001, "solver": "tree", "precision": "f64", "integrator": "yoshida4", "frames": 3},
    ),
    "gear": partial(of_run, "sculpt_gear", {"width": 61, "height": 35, "frames": 3}),
    "traced light": partial(of_run, "sculpt_glass", {"width": 61, "height": 35, "light.samples": 8}, "radiance"),
    **{
        f"{name}, small": partial(of_run, name, {"width": 41, "height": 23, "frames": 2, "dt": 3})
        for name in ("sculpt_terrain", "sculpt_folds")
    },
    "walks with a cache": partial(
        of_run, "wos_heat_sink", {"width": 70, "height": 44, "frames": 2, "cache_points": 500}
    ),
    "walks at Robin walls": partial(
        of_run, "wos_heat_sink", {"width": 20, "height": 13, "frames": 1, "absorption": 0, "robin": "0.005 * (y >= 20)"}
    ),
    "radau15": partial(of_bodies, with_a_belt(131), {"integrator": "radau15", "dt": 0.5}),
    "wisdom_holman": partial(of_bodies, with_a_belt(21), {"integrator": "wisdom_holman", "dt": 0.1, "substeps": 9}),
    "walks in open space": partial(
        of_run, "wos_disk_editable", {"width": 20, "height": 20, "frames": 1, "exterior": True}
    ),
    "walks across regions, with a small source": partial(
        of_run,
        "wos_disk_editable",
        {"width": 20, "height": 20, "frames": 1, "epsilon": 1e-3, "regions": "4: [0.2, 0, 0.5]"}
        | {"source": "1e4 * (abs(x) + abs(y) < 0.01)", "small_sources": "direct"},
    ),
    "hermite4": partial(of_bodies, with_a_belt(295), {"integrator": "hermite4", "dt": 0.5}),
    "walks as a fold": partial(of_run, WALKS, {"form": "fold"}),
    **{
        f"{name}, small": partial(of_run, name, {"rows": 27, "frames": 8})
        for name in ("reaction_diffusion", "vortex_street", "wave_tank")
    },
    "conformance": of_conformance,
}

if __name__ == "__main__":
    digests = {name: recipe() for name, recipe in RECIPES.items()}
    print(json.dumps({"made_on": device.current().name, "digests": digests}, indent=1))
