from planted.harness import Fault, catching
from support import WALKS

BALLS, DISK, ESTIMATES, SEGMENTS, SINGLES, SOURCES, STARS = (
    f"kernels.wos.{name}" for name in ("balls", "disk", "estimates", "segments", "single_walks", "sources", "stars")
)
BVH = "kernels.geometry.bvh"
EXACT, FAST = {"tiers": ("exact",)}, {"tiers": ("fast",)}
SINK = {"scene": "wos_heat_sink", "settings": {"width": 20, "height": 13}, "frames": 1}
DISK_OF_16 = {"width": 16, "height": 16, "source": "1 + x", "absorption": 2}
POISSON = {"scene": "wos_disk_editable", "settings": DISK_OF_16 | {"cache_points": 0}}
IN_KERNELS = [
    Fault("a wrong boundary value", DISK, "- 3 * x * y * y", "- 2.9 * x * y * y", WALKS, frames=1),
    Fault("a key that ignores the walk", DISK, "(cell, number, 0, 0)", "(cell, 0, 0, 0)", "wos_disk", **FAST),
    Fault("the spare totals kept", DISK, "earlier[at], 0)", "totals[at], 0)", "wos_disk", **EXACT),
    Fault("a packed walk dropped", SINGLES, "+ lane < going", "+ lane < going - 1", WALKS, frames=1, backend="cpu"),
    Fault(
        "a queued walk's stale steps", SINGLES, "idle, 0, steps)", "idle, 1, steps)", WALKS, frames=1, backend="cuda"
    ),
    Fault("a flux of the wrong sign", STARS, "+= sides * unit * walk", "-= sides * unit * walk", **SINK, **FAST),
    Fault("a dropped term of the weight", BALLS, " - polynomial(q, _K0_SLOPE)", "", **SINK, **EXACT),
    Fault(
        "no silhouettes",
        SEGMENTS,
        "ClosestSilhouette(point), limit, -1)[0]",
        "ClosestSilhouette(point + 9), limit, -1)[0]",
        **SINK,
        **FAST,
    ),
    Fault("a leaf's second segment skipped", BVH, "in range(2):", "in range(1):", **POISSON, **EXACT),
    Fault("an unscreened source", SOURCES, "weight *= green / unscreened", "weight *= 1", **POISSON, **FAST),
    Fault("stale totals", STARS, "load(earlier, start", "load(totals, start", **POISSON, **EXACT),
    Fault("a variance over n", ESTIMATES, "max(count - 1, 1)", "count", **POISSON, **FAST, channel="stderr"),
    Fault(
        "a stencil's last tap dropped",
        ESTIMATES,
        "+ 1]):\n            other",
        "+ 1] - 1):\n            other",
        **POISSON,
        **EXACT,
    ),
]


def in_both(name, kernel, host, says, tier, **settings):
    """The host then takes the kernel's wrong walks bit for bit, so only a law can object."""
    settings = {"width": 20, "height": 20, "walks_per_frame": 256, "mean_value_cache": "false"} | settings
    twin = (f"scenes.wos.oracle.{host[0]}", *host[1:])
    return Fault(name, *kernel, "wos_disk_editable", settings, (tier,), frames=1, says=says, twin=twin)


WALL = {
    "circles": [],
    "polygons": [[[-1, 0], [1, 0], [1, 1], [-1, 1]]],
    "neumann_where": "y == 0",
    "width": 32,
    "height": 16,
}
IN_THE_HOST_TOO = [
    in_both(
        "a source half too strong",
        (SOURCES, "ball.exit_time() * unit", "ball.exit_time() * 1.5 * unit"),
        ("walks", "exit_time(radius) * self.unit", "exit_time(radius) * 1.5 * self.unit"),
        "mean value property round",
        "exact",
        dirichlet=0,
        source=1,
    ),
    in_both(
        "a source of the wrong sign",
        (SOURCES, "return weight *", "return -weight *"),
        ("walks", "seen = _scaled(heft,", "seen = _scaled(-heft,"),
        "maximum principle",
        "fast",
        dirichlet=0,
        source=1,
    ),
    in_both(
        "half the absorption",
        (STARS, "radius, equation.coefficients.screening)", "radius, equation.coefficients.screening / 2)"),
        ("paths", "* self.screening)", "* (self.screening / 2))"),
        "mean value property round",
        "fast",
        dirichlet=1,
        absorption=4,
    ),
    in_both(
        "a flux that is not doubled on a wall",
        (STARS, "1.0, 0.5)", "0.5, 0.5)"),
        ("walks", "self.unit, self.unit / 2", "self.unit / 2, self.unit / 2"),
        "mean value property at the wall",
        "exact",
        **WALL,
        dirichlet=0,
        neumann=1,
        walks_per_frame=512,
    ),
]
BALANCE = "imbalance of the loops' fluxes"
SQUARE = {"circles": [], "polygons": [[[0, 0], [1, 0], [1, 1], [0, 1]]], "width": 12, "height": 12}
IN_THE_HOST_TOO += [
    in_both(
        "a Robin wall that takes too little",
        (STARS, "1 - walk.robin * length", "1 - walk.robin * length / 2"),
        ("paths", "1 - then.wall[0, met] * length", "1 - then.wall[0, met] * length / 2"),
        BALANCE,
        "exact",
        **SQUARE,
        neumann_where=1,
        robin=4,
        source=1,
    ),
    in_both(
        "a small source counted twice",
        (SOURCES, "total += weight *", "total += 2 * weight *"),
        (
            "walks",
            "_scaled(heft, self._source_at(points[:, seen]))",
            "_scaled(2 * heft, self._source_at(points[:, seen]))",
        ),
        BALANCE,
        "exact",
        **SQUARE,
        dirichlet=0,
        source="1e6*(hypot(x - 0.7, y - 0.6) < 0.002)",
        walks_per_frame=1024,
    ),
]
TINY = SQUARE | {"dirichlet": "x", "epsilon": 1e-3, "walks_per_frame": 1}


def once(name, module, old, new, says="", **settings):
    return Fault(name, module, old, new, "wos_disk_editable", TINY | settings, ("exact",), frames=1, says=says)


ELSEWHERE = [
    once("a return to the wrong end of a chord", STARS, "< half - middle", "< half + middle", exterior=True),
    once(
        "a step across an interface that is always kept",
        STARS,
        "* greater >= walk.conductivity",
        "* greater >= 9 * walk.conductivity",
        regions="4: [[0.5, -1], [2, -1], [0.5, 9]]",
    ),
    once(
        "a cache whose passes share their random numbers",
        "scenes.wos.solver.walk_cache",
        "stream_of(turn)",
        "stream_of(0)",
        "the cache's walks",
    ),
]
test_the_fault_is_caught = catching(IN_KERNELS + IN_THE_HOST_TOO + ELSEWHERE)
