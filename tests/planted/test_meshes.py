"""Faults in solids that are made of segments or triangles. They are all on the host, so they share one kernel."""

from pathlib import Path

from planted.harness import Fault, catching

RING = {"shape": "mesh(3).rotate(x=40)", "mesh": Path(__file__).parents[1] / "data" / "ring.stl"}
VASE = {"shape": "polygon(0.2, -1, 1, -1, 0.4, 1, 0.2, 1).revolve()"}
SMALL = {"width": 32, "height": 20}


def in_shape(name, module, old, new, settings):
    return Fault(name, module, old, new, "sculpt", settings | SMALL, ("exact",), 1)


FAULTS = [
    in_shape("boxes too small for their triangles", "scenes.geometry.boxes", "/ 2 + _SLACK]", "/ 2.4]", RING),
    in_shape(
        "a profile off its ring", "scenes.raymarch.language.solids", "(1, x / scale,", "(1, x / scale * 0.99,", VASE
    ),
]

test_the_fault_is_caught = catching(FAULTS)
