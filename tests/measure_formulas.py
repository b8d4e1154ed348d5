"""Run this file for the manual's table of formulas: with `times`, or else each tier's agreement with gmpy2."""

import sys
import tomllib
from pathlib import Path
from statistics import median
from time import perf_counter

import gmpy2
import numpy as np

from simloupe.kernels import device
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.mandelbrot.oracle.step import in_the_plane
from support import computed

PLACES = tomllib.loads((Path(__file__).parent / "data" / "measured_formulas.toml").read_text())
FOLDS = {
    "mandelbrot": lambda z: z,
    "burning_ship": lambda z: gmpy2.mpc(abs(z.real), abs(z.imag)),
    "tricorn": lambda z: z.conjugate(),
}


def frame(name, tier, width, height):
    scene = open_scene("mandelbrot_abyss", PLACES[name] | {"frames": 1, "width": width, "height": height})
    return computed(scene, 0, tier, ["count"])


def true_count(scene, cell):
    row, column = divmod(cell, scene.width)
    place = complex(column + (1 - scene.width) / 2, (scene.height - 1) / 2 - row)
    with gmpy2.context(precision=8 * scene.deepest.adjusted() + 300):
        pixel = 4 / gmpy2.mpfr(scene.zoom) / scene.height
        z = gmpy2.mpc(gmpy2.mpfr(scene.re), gmpy2.mpfr(scene.im)) + complex(in_the_plane(scene, place)) * pixel
        c = gmpy2.mpc(*map(gmpy2.mpfr, scene.julia)) if scene.julia else z
        for step in range(1, scene.iterations):
            if gmpy2.norm(z := FOLDS[scene.formula](z) ** scene.power + c) >= 4:
                return step
    return scene.iterations


def agreement(name):
    runners = [frame(name, tier, 320, 180) for tier in ("exact", "fast")]
    cells = np.random.default_rng(0).choice(320 * 180, 256, replace=False)
    true = [true_count(runners[0].parameters, cell) for cell in cells.tolist()]
    return [int(np.sum(np.abs(runner.read("count").ravel()[cells] - true) <= 1)) for runner in runners]


def milliseconds(runner):
    def once():
        began = perf_counter()
        runner.seek(0, afresh=True)
        device.synchronise()
        return 1e3 * (perf_counter() - began)

    return round(median(once() for _ in range(9)), 2)


if __name__ == "__main__":
    print(device.start().name)
    for place in PLACES:
        if sys.argv[1:] == ["times"]:
            tiers = [frame(place, tier, 1920, 1080) for tier in ("exact", "fast")]
            print(place, "mean count", round(tiers[0].read("count").mean()), "ms", *map(milliseconds, tiers))
        else:
            print(place, "of 256, exact and fast:", *agreement(place), flush=True)
