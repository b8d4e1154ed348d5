import tomllib
from pathlib import Path

from planted.harness import Fault, catching
from support import MANDELBROT

DIRECT, FORMULA, PERTURBED = (f"kernels.mandelbrot.{name}" for name in ("direct", "formula", "perturbed"))
SHALLOW = {"scene": "mandelbrot_seahorse", "settings": {"zoom": 30}}
DEEP = {"scene": "mandelbrot_abyss", "settings": {"zoom": "1e30", "iterations": 4000}, "frames": 1}
PLACES = tomllib.loads((Path(__file__).parents[1] / "data" / "formulas.toml").read_text())
SHIP, TRICORN, JULIA = (
    DEEP | {"settings": PLACES[name] | {"zoom": "1e60"}} for name in ("burning ship", "tricorn 3", "julia")
)
TIP = DEEP | {"settings": {"re": "-2", "im": "0", "zoom": "1e30", "iterations": 4000}}
EXACT, FAST = {"tiers": ("exact",)}, {"tiers": ("fast",)}
FAULTS = [
    Fault("a conjugated square", FORMULA, "held((real + real)", "held(-(real + real)", MANDELBROT),
    Fault("a wider escape radius", DIRECT, "y * y < 4, inside", "y * y < 4.5, inside", MANDELBROT, **EXACT),
    Fault("a bulb too large", FORMULA, "- 0.0625", "- 0.0725", MANDELBROT, **FAST),
    Fault("a step too many", DIRECT, "= filled(cx.n, 0), ti", "= filled(cx.n, 1), ti", **SHALLOW, **FAST),
    Fault("a slope with no pixel", DIRECT, "* up + of_c.x,", "* up,", **SHALLOW, **EXACT, channel="distance"),
    Fault("smoothing off by one", DIRECT, "(steps + 2)", "(steps + 1)", **SHALLOW, **FAST, channel="smooth"),
    Fault("no square of δ", FORMULA, "reference + reference + delta", "reference + reference + 0 * delta", **DEEP),
    Fault(
        "a skip with no δc",
        PERTURBED,
        "e=a.e), added, ti",
        "e=a.e), ti.Struct(m=b.m * 0, e=added.e), ti",
        **DEEP,
        **EXACT,
    ),
    Fault("the next row's skip", PERTURBED, "- 1 + length // 2", "+ length // 2", **DEEP, **FAST),
    Fault("a rebase to step 1", PERTURBED, "orbit.last = z, 0,", "orbit.last = z, 1,", **DEEP, **EXACT),
    Fault("a crease that δ never crosses", FORMULA, "-twice - outward)", "outward)", **SHIP, **EXACT),
    Fault(
        "skips that forget to conjugate",
        "scenes.mandelbrot.skips",
        "across * up, zero",
        "ones, zero",
        **TRICORN,
        **EXACT,
    ),
    Fault("a Julia set beside the orbit of 0", "scenes.mandelbrot.reference", "first + 1,", "1,", **JULIA, **FAST),
    Fault(
        "lobes at the tip", "scenes.mandelbrot.simulation", '== "far"', '== "near"', **TIP, **EXACT, channel="smooth"
    ),
]
test_the_fault_is_caught = catching(FAULTS)
