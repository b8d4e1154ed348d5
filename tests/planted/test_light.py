"""Faults in the path tracer. Its kernel is slow to compile, so other tests spoil its frames instead."""

from planted.harness import Fault, catching

LIT = {"width": 24, "height": 16, "light.samples": 32, "light.sun": 0, "look.fog": 0}
POOL = {"shape": "plane().glass(2.4) | plane(-1).colour(0, 0, 0)", "look.sky": "white"}


def in_light(name, module, old, new, settings):
    return Fault(name, module, old, new, "sculpt", LIT | settings, ("fast",), 1, "radiance", says="bias")


FAULTS = [
    in_light(
        "Fresnel's law for one polarisation",
        "kernels.raymarch.tracing.scattering",
        "along * along",
        "across * across",
        POOL,
    ),
]

test_the_fault_is_caught = catching(FAULTS)
