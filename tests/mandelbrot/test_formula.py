"""Another formula is one class."""

import gmpy2
import numpy as np
import pytest
import taichi as ti

from simloupe.kernels.mandelbrot import extended
from simloupe.kernels.mandelbrot.formula import Quadratic
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.mandelbrot.simulation import EscapeSimulation
from support import computed


class Cubic(Quadratic):
    power = 3

    @ti.func
    def of(self, x, y):
        return x * (x * x - 3 * y * y), y * (3 * x * x - y * y)

    @ti.func
    def known_inside(self, x, y):
        return x * x + y * y < 0.1

    @ti.func
    def secant(self, reference, delta):
        return 3 * extended.times(reference, reference + delta) + extended.times(delta, delta)

    @ti.func
    def extended_secant(self, reference, delta):
        part = extended.product(reference, extended.total(reference, delta))
        return extended.total(extended.total(extended.doubled(part), part), extended.product(delta, delta))

    def precisely(self, context, z):
        return context.mul(context.square(z), z)

    def series(self, z, one):
        thrice = z.plus(z).plus(z)
        return thrice.times(z), thrice


@pytest.mark.parametrize("zoom", ["3", "1e30", "1e200"])
def test_a_cubic_runs_at_every_depth(monkeypatch, zoom):
    monkeypatch.setattr(EscapeSimulation, "formula", Cubic())

    def count(c):
        z, steps = c**3 + c, 1
        while gmpy2.norm(z) < 4 and steps < 2000:
            z, steps = z**3 + c, steps + 1
        return steps

    with gmpy2.context(precision=900):
        centre = gmpy2.sqrt(gmpy2.root_of_unity(3, 1) - 1)  # whose orbit lands on a repelling point
        place = {"re": str(centre.real), "im": str(centre.imag), "zoom": zoom, "iterations": 2000}
        pixel = 4 / gmpy2.mpfr(zoom) / 6
        true = [[count(centre + complex(column - 3.5, 2.5 - row) * pixel) for column in range(8)] for row in range(6)]
    scene = open_scene("mandelbrot_abyss", place | {"frames": 1, "width": 8, "height": 6})
    got = computed(scene, 0, channels=["count"]).read("count")
    assert len(np.unique(true)) > 2 and got.tolist() == true
