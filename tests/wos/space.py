"""Closed forms in space. Run this file with a number of probes to see how often their 95% intervals hold."""

import sys
from pathlib import Path

import numpy as np

from simloupe.scenes.files.opening import open_scene

BLOCK = str(Path(__file__).parents[2] / "assets" / "presets" / "exchanger.ply")
_WAVE = "(cosh(2*z) + x*y*y)"
CASES = {
    "Dirichlet, in the exchanger's block": {"mesh": BLOCK, "solution": "exp(x/40)*cos(y/40) + z/30"},
    # The line between its conditions cuts across triangles.
    "Neumann, with a source and absorption": {
        "solution": _WAVE,
        "absorption": 4,
        "source": "4*x*y*y - 2*x",
        "neumann_where": "z == 1 or (x == 1 and hypot(y - 0.5, z - 1) < 0.7)",
        "neumann": "z == 1 ? 2*sinh(2) : y*y",
    },
    "Robin": {
        "solution": "exp(x)*cos(y) + z",
        "neumann_where": "z == 0 or z == 1",
        "robin": "2",
        "neumann": "2*z - 1 + 2*(exp(x)*cos(y) + z)",
    },
    "Open space": {"solution": "1/hypot(x - 0.4, y - 0.5, z - 0.6)", "exterior": True},
}


def in_space(**settings):
    """The unit cube, unless it is given a mesh."""
    plain = {"mesh": "", "loops": "", "neumann_where": "0", "robin": "0", "width": 12, "height": 12}
    return open_scene("wos_exchanger", plain | {"dirichlet": settings.get("solution", "0")} | settings)


def probed(scene, points, walks, tier="exact"):
    return list(scene.runner(tier, ["value"]).simulation.probe([tuple(point) for point in points], walks, 0.0))


def misses(case, count, walks):
    """Of probes at random points, in standard errors."""
    problem = (scene := in_space(**CASES[case])).parameters
    points = (np.random.default_rng(count).random((4 * count, 3)) - 0.5) * problem.extent * 0.98
    points = problem.boundary.outline.placed(points[problem.boundary.encloses(points)][:count])
    lines = probed(scene, points.tolist(), walks)
    means, errors = (np.array([line[key] for line in lines]) for key in ("mean", "stderr"))
    return ((means - problem.formula(problem.solution)(*points.T)) / np.maximum(errors, 1e-300))[errors > 0]


def flux_misses(count, walks):
    """Through a Dirichlet face and the Robin face opposite, each under as many seeds."""
    wave = "z + cos(pi*x)*exp(pi*(z - 1))"
    settings = {"solution": wave, "neumann_where": "z > 0", "loops": "6: robin = 2, neumann = 3 + (2 + pi)*cos(pi*x)"}
    scene, found = in_space(**settings), []
    for seed in range(count // 2):
        lines = scene.with_settings({"seed": seed}).runner("exact", ["value"]).simulation.fluxes("56", walks, 0.0)
        found += [(line["flux"] - true) / line["stderr"] for line, true in zip(lines, (-1, 1), strict=True)]
    return np.array(found)


if __name__ == "__main__":
    for name in sys.argv[2:] or [*CASES, "Fluxes"]:
        found = misses(name, int(sys.argv[1]), 1024) if name in CASES else flux_misses(int(sys.argv[1]), 1024)
        held = np.mean(np.abs(found) < 1.96)
        print(f"{name}: {held:.1%} of {len(found):,} hold; the mean miss is {found.mean():.3f}", flush=True)
