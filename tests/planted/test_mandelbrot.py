from planted.harness import Fault, catching
from support import MANDELBROT

DIRECT, FORMULA, PERTURBED = (f"kernels.mandelbrot.{name}" for name in ("direct", "formula", "perturbed"))
SHALLOW = {"scene": "mandelbrot_seahorse", "settings": {"zoom": 30}}
DEEP = {"scene": "mandelbrot_abyss", "settings": {"zoom": "1e30", "iterations": 4000}, "frames": 1}
EXACT, FAST = {"tiers": ("exact",)}, {"tiers": ("fast",)}
FAULTS = [
    Fault("a conjugated square", FORMULA, "(x + x) * y", "-(x + x) * y", MANDELBROT),
    Fault("a wider escape radius", DIRECT, "y * y < 4, inside", "y * y < 4.5, inside", MANDELBROT, **EXACT),
    Fault("a bulb too large", FORMULA, "- 0.0625", "- 0.0725", MANDELBROT, **FAST),
    Fault("a step too many", DIRECT, "= filled(cx.n, 0), ti", "= filled(cx.n, 1), ti", **SHALLOW, **FAST),
    Fault("a slope with no pixel", DIRECT, "* dy + pixel,", "* dy,", **SHALLOW, **EXACT, channel="distance"),
    Fault("smoothing off by one", DIRECT, "(steps + 2)", "(steps + 1)", **SHALLOW, **FAST, channel="smooth"),
    Fault("no square of δ", FORMULA, "reference + reference + delta", "reference + reference + 0 * delta", **DEEP),
    Fault("a skip with no δc", PERTURBED, "e=a.e), b, ti", "e=a.e), ti.Struct(m=b.m * 0, e=b.e), ti", **DEEP, **EXACT),
    Fault("the next row's skip", PERTURBED, "- 1 + length // 2", "+ length // 2", **DEEP, **FAST),
    Fault("a rebase to step 1", PERTURBED, "secant(nothing, z), 0", "secant(nothing, z), 1", **DEEP, **EXACT),
]
test_the_fault_is_caught = catching(FAULTS)
