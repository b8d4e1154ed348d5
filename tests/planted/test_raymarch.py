"""Faults in the raymarchers. A written shape's kernel is slow to compile, so its faults take the tiers in turn."""

from planted.harness import Fault, catching

EXACT, FAST = ("exact",), ("fast",)
_ARCH, _PAIR = "box(3, 0.4, 1).bend(-40)", "sphere(0.6).move(1).mirror(x=1)"


def in_balls(name, old, new, module="kernels.raymarch.balls", **more):
    return Fault(name, module, old, new, "raymarch_carousel", **more)


def in_shape(name, module, old, new, shape, tiers):
    return Fault(name, module, old, new, "sculpt", {"shape": shape}, tiers)


def in_kernel(name, module, *rest):
    return in_shape(name, f"kernels.raymarch.{module}", *rest)


FAULTS = [
    in_balls("rays through a pixel's corner", "self.film_point(lane, 0.5)", "self.film_point(lane, 0.0)"),
    in_balls("a ray stops too soon", "_HIT = 1e-4", "_HIT = 1e-3"),
    in_balls("the sky's light from below", "0.6 + 0.4 * normal.y", "0.6 - 0.4 * normal.y"),
    in_balls("balls hide no sky", "greatest(1 - hidden, 0.0)", "1.0"),
    in_balls("a wider sun", "_PENUMBRA = 0.09", "_PENUMBRA = 0.1"),
    in_balls(
        "the closest pass is a little off", "depth - closest[:, lane]", "depth - closest[:, lane] * 1.001", tiers=FAST
    ),
    in_balls("the balls of a stale frame", ".balls_at(index)", ".balls_at(0)", "scenes.raymarch.simulation"),
    in_kernel(
        "a blend twice as deep",
        "instructions",
        "overlap * per_four_widths *",
        "overlap * per_four_widths * 2 *",
        "union(sphere(1), box(3, 1, 1), smooth=0.3)",
        EXACT,
    ),
    in_kernel(
        "a twist the wrong way", "instructions", "ti.sin(angle)", "-ti.sin(angle)", "box(1, 3, 1).twist(20)", FAST
    ),
    in_kernel("cells off by half", "instructions", "+ 0.5) * _vector", ") * _vector", "sphere(0.5).repeat(x=2)", EXACT),
    in_kernel(
        "a box without its rounding",
        "solids",
        "abs(point) - half) - rounding",
        "abs(point) - half)",
        "box(2, 2, 2, 0.02)",
        FAST,
    ),
    in_kernel(
        "a sponge a level short", "solids", "range(int(levels))", "range(int(levels) - 1)", "menger(2, 3)", EXACT
    ),
    in_kernel(
        "a Mandelbulb without its skin", "solids", "_BULB_SKIN = 0.002", "_BULB_SKIN = 0.0", "mandelbulb(8, 3)", FAST
    ),
    in_kernel(
        "long strides are never doubted",
        "casting",
        "(behind + ahead >= stride)",
        "(behind + ahead >= 0)",
        "union(plane(-1), box(3, 3, 0.02), smooth=0.01)",
        FAST,
    ),
    in_kernel("a normal with a wrong sign", "casting", "(c - a) + (d - b)", "(c - a) - (d - b)", "sphere(1)", EXACT),
    in_kernel("a dimmer sun", "surfaces", "0.7 * greatest", "0.69 * greatest", "sphere(1)", FAST),
    in_kernel("a bend too slight", "instructions", "inward) * radius", "inward) * radius * 1.02", _ARCH, FAST),
    in_shape(
        "noise with straight sides",
        "kernels.noise",
        "share * share * (3 - (share + share))",
        "share",
        "field(y - 0.3*fbm(p.xz, 2)) & box(3, 3, 3)",
        EXACT,
    ),
    in_shape(
        "a field taken for a distance",
        "scenes.raymarch.compiler.field_bounds",
        "max(proven, 1e-9)",
        "1.0",
        "field(8*(abs(length(p) - 1) - 0.05))",
        FAST,
    ),
    in_shape("a mirror that shears", "scenes.raymarch.compiler.placing", "(2 * (x", "(1.9 * (x", _PAIR, EXACT),
    in_shape(
        "a stale tape",
        "scenes.raymarch.sculpt.tape",
        "values_at(scene.variables_at(index))",
        "values_at(scene.variables_at(0))",
        "sphere(1).move(t)",
        EXACT + FAST,
    ),
]

test_the_fault_is_caught = catching(FAULTS)
