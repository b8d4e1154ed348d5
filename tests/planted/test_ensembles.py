"""Faults in maps of systems."""

from planted.harness import Fault, catching

KERNEL, EXACT = "kernels.nbody.ensemble", ("exact",)

FAULTS = [
    Fault("MEGNO weighs growth by a turn's end", KERNEL, "(turn + 0.5)", "(turn + 1)", "ensemble_jupiter", tiers=EXACT),
    Fault(
        "each turn is a thousandth short",
        "scenes.ensemble.simulation",
        '"turn": scene.turn,',
        '"turn": scene.turn * 0.999,',
        "ensemble_three_body",
        tiers=EXACT,
        says="motion",
    ),
]

test_the_fault_is_caught = catching(FAULTS)
