"""Shapes that users make from formulas, and the operations that came with them."""

import re

import numpy as np
import pytest
from raymarch.test_shapes import DOWN_THE_Z_AXIS, agreeing, sculpt

from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.errors import PlacedError
from support import computed, whole_verdict

MANDELBOX = """
q = 3*p; k = 1
for i in range(5) {
  q = clamp(q, -1, 1)*2 - q
  grow = 1/clamp(dot(q, q), 0.25, 1)
  q = q*(-1.5*grow) + 3*p
  k = k*1.5*grow + 1
}
field((length(q) - 2)/k/3) & box(2, 2, 2)
"""
# How far from the origin each shape's surface is, along z.
SURFACES = {
    "field(length(p) - 1.5)": 1.5,
    "field(50*(length(p) - 1.5))": 1.5,
    "field((length(p) - 1.5)/50)": 1.5,
    "field(dot(p, p) - 2)": 2**0.5,
    "field(x^4 + y^4 + z^4 - 16).scale(0.5).move(z=1)": 2,
    "field(abs(mod(z, 4) - 2) - 0.25) & sphere(3)": 2.25,
    "field(distance(p, [0, 0, 2]) - 1) - sphere(0.5).translate([0, 0, 3])": 2.5,
    "sphere(1).move(z=-2).mirror(z=1)": 3,
    "sphere(1).move(x=2).mirror(1, 0, -1, keep=false)": 3,
    # A quarter of a circle of radius 2 brings the bar's end up to (2, 2).
    "box(2*pi, 0.5, 1).bend(90/pi).move(-2, -1.9).rotate(y=-90)": (2.25**2 - 0.1**2) ** 0.5 - 2,
    "box(2*pi, 0.5, 1).bend(-90/pi).move(1).rotate(x=-90)": 2 - (1.75**2 - 1) ** 0.5,
    "box(1, 1, 3).bend(0)": 1.5,
    "s = sphere(0.1)\nfor k in range(1, 4):\n  s |= sphere(0.5).move(z=k)\ns": 3.5,
}
PICTURES = {
    "a quartic": "q = 2*p\nfield(dot(q*q, q*q) - 5*dot(q, q) + 11.8)",
    "a heart": "field((x*x + 9/4*z*z + y*y - 1)^3 - x*x*y^3 - 9/80*z*z*y^3)",
    "a folded fractal": MANDELBOX,
    "a slope that is a little too small": "field(2*(length(p) - 1.3), slope=1.2)",
    "noise": "sphere(1.2).displace(0.15*noise(3*p + t))",
    "a terrain": "field(y + 1 - 0.6*fbm(p.xz, octaves=3)) & box(5, 5, 5)",
    "hashed cells": "c = round(p.xz)\nfield(length(p - vec3(c.x, 0, c.y)) - 0.2 - 0.2*hash(c), slope=3) & box(3, 3, 3)",
    "a bend": "capsule(0.3, 6).rotate(z=90).bend(55).move(y=-1)",
    "a tight bend": "box(2, 0.9, 1).move(0.5).bend(-100)",
    "a mirror": "cone(0.5, 1.2).rotate(z=50).move(0.8, 0.3).mirror(1, 0.3, 0.2)",
}


@pytest.mark.parametrize("shape", SURFACES)
def test_shapes_are_where_their_definitions_put_them(shape):
    depth = agreeing(sculpt(shape, **DOWN_THE_Z_AXIS), 0, "exact").read("depth")[0, 0]
    assert 10 - depth == pytest.approx(SURFACES[shape], abs=2e-5)


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize("name", PICTURES)
def test_pictures_agree_with_the_oracle(name, tier):
    runner = agreeing(sculpt(PICTURES[name]), 30, tier)
    assert runner.read("shade").any() and runner.diagnostics()["exhausted_rays"] == 0


def test_a_stated_slope_that_is_too_small_fails_the_check():
    scene = sculpt("field(8*(abs(length(p) - 1) - 0.05), slope=1)")
    assert whole_verdict(scene, computed(scene, 0)).status == "failed"


@pytest.mark.parametrize(
    ("shape", "status"),
    [
        ("field(length(p) - 1 + sqrt(x))", "unconfirmed"),
        ("sphere(1).displace(0.1*sqrt(y), slope=1)", "unconfirmed"),
        ("field(length(p) - 1 + 0.1*log(y), slope=1) | plane(-1)", "failed"),
    ],
)
def test_a_formula_that_is_undefined_in_places_is_said_to_be_nan_at_one_of_them(shape, status):
    verdict = whole_verdict(scene := sculpt(shape), computed(scene, 0, "exact", ["depth", "shade"]))
    x, y, _ = map(float, re.search(r"is NaN at \((.*?)\)", verdict.summary()["reason"])[1].split(","))
    assert verdict.status == status and (x if "(x)" in shape else y) < 0


def test_a_colour_may_be_any_formula():
    def colour_of(paint):
        scene = sculpt(f"sphere(1).colour({paint})", width=24, height=16)
        return np.asarray(painted(scene), float)

    by_parts = colour_of("mix(1, 0, y*y), mix(0.2, 0.4, y*y), y*y")
    assert np.abs(colour_of("mix(#ff3300, #0066ff, y*y)") - by_parts).max() <= 1
    assert np.abs(colour_of("hsv(0.5)") - colour_of("0, 1, 1")).max() == 0 < np.abs(colour_of("0.5") - by_parts).max()


def painted(scene):
    canvas = DeviceArray(24 * 16, np.uint32)
    computed(scene, 0, "fast", ["shade"]).simulation.paint("shade", canvas, 24, 16)
    return canvas.read().view(np.uint8)


@pytest.mark.parametrize(
    ("shape", "hint"),
    [
        ("field(1)", "formula in x, y and z"),
        ("field(sqrt(-1 - x*x))", "be NaN"),
        ("field(p)", "field(distance, slope=0)"),
        ("cube([1, 2, 3])", "box(x, y, z)"),
        ("translate([1, 0, 0]) sphere(1)", "sphere(1).translate("),
        ("translate(sphere(1), 1)", "sphere(1).translate("),
        ("difference() { sphere(2); sphere(1); }", "a - b"),
        ("sphere(1).move(sin(iTime))", "Write t."),
        ("sphere(1).mirror()", "mirror(x=1)"),
        ("sphere(1).move(p)", "t alone"),
        ("n = slider(2, 1, 4); s = sphere(1)\nfor i in range(n) { s = s.move(1) }\ns", "fixed length"),
        ("q = p\nfor i in range(400) { q = abs(q) - 1 }\nfield(length(q))", "2,000 steps"),
    ],
)
def test_a_mistake_shows_our_spelling(shape, hint):
    with pytest.raises(PlacedError) as caught:
        sculpt(shape)
    assert hint in caught.value.reason
