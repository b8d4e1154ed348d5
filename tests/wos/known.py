"""Problems with known answers. Run this file with the name of one of its last functions, for the docs' figures."""

import math
import sys
from typing import NamedTuple

import numpy as np
from scipy.special import k0, k1

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.expressions import formula
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import from_recipe
from simloupe.scenes.wos import stencils
from simloupe.scenes.wos.solver.pixels import MeanValueCache, ProblemPixels
from simloupe.scenes.wos.solver.walker import Walker

SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]]
# An L with a round hole has corners that hide walls, and walls that curve into the domain.
ELL = {"polygons": [[[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]], "circles": [[0.5, 0.5, 0.2]]}


def problem(**settings):
    return from_recipe("problem", {"kind": "wos", "model": "outline"}, settings=settings)


def made_up(curvature, absorption, neumann_where, robin=0):
    """u = x² + curvature·y² + y on the L. Every one has formulas of the same form, and so shares kernels."""
    u, across, up = f"x*x + {curvature}*y*y + y", "2*x", f"({2 * curvature}*y + 1)"
    flux = f"where(y == 0, -{up}, where(y == 1 or y == 2, {up}, {across}))"
    source = f"{absorption}*({u}) - {2 + 2 * curvature}" if absorption else -2 - 2 * curvature
    loops = f"1: neumann = -({across}*(x - 0.5) + {up}*(y - 0.5)) / 0.2" if neumann_where != "false" else ""
    if robin:  # on some walls, so that the rest stay plain
        flux, loops = f"{flux} + {robin}*y*({u})", f"{loops} + {robin}*({u}), robin = {robin}"
    conditions = {"dirichlet": u, "source": source, "neumann": flux, "neumann_where": neumann_where, "loops": loops}
    return problem(**ELL, **conditions, absorption=absorption, solution=u, robin=f"{robin}*y" if robin else 0)


class Case(NamedTuple):
    scene: object
    point: tuple[float, float]
    truth: float

    def deviations(self, walks, seed=0, error=0.0):
        """The error in standard errors, and the probe's result."""
        result = probe(self.scene.with_settings({"seed": seed}), self.point, walks, error)
        return (result["mean"] - self.truth) / result["stderr"], result


def probe(scene, point, walks, error=0.0):
    (result,) = simulation(scene).probe([point], walks, error)
    return result


def simulation(scene):
    return scene.runner("exact", ["value"]).simulation


class Flux(NamedTuple):
    scene: object
    part: str
    truth: float

    def deviations(self, walks, seed=0, error=0.0):
        (result,) = simulation(self.scene.with_settings({"seed": seed})).fluxes([self.part], walks, error)
        return (result["flux"] - self.truth) / result["stderr"], result | {"mean": result["flux"]}


class Slope(NamedTuple):
    """Along y."""

    scene: object
    point: tuple[float, float]
    truth: float

    def deviations(self, walks, seed=0, error=0.0):
        (result,) = simulation(self.scene.with_settings({"seed": seed})).survey([self.point], walks, error, True, 0)
        mean, stderr = result["gradient"][1], result["gradient_stderr"][1]
        return (mean - self.truth) / stderr, result | {"mean": mean, "stderr": stderr}


def _made_up_case(*arguments):
    scene = made_up(*arguments)
    return Case(scene, (0.9, 1.2), float(formula(scene.parameters.solution)(0.9, 1.2)))


WIRES = problem(circles=[[-2, 0, 1], [2, 0, 1]], loops="1: -0.5; 2: 0.5", exterior=True)
SPOT = {"polygons": [SQUARE], "dirichlet": "20 + x", "source": "1e6*(hypot(x - 0.8, y - 0.8) < 0.002)"}
ACROSS = {"polygons": [SQUARE], "dirichlet": "x", "neumann_where": "y == 0 or y == 1"}
# In both halves conductivity·du/dx = 2.3 − 2x.
LAYERS = problem(**ACROSS, regions="4: [[0.5, -1], [2, -1], [2, 2], [0.5, 2]]", source=2)
# A rod of conductivity 3 in an even field, inside which u = x/2.
ROD = problem(
    polygons=[[[-1, -1], [1, -1], [1, 1], [-1, 1]]], regions="3: [0, 0, 0.5]", dirichlet="x - x / (8*(x*x + y*y))"
)
# u = 21 + 2/3 + x − r²
COOLED = problem(neumann_where=True, robin=3, neumann="60 + 4*x", source=4)
CASES = {
    "square": Case(problem(polygons=[SQUARE], source=1), (0.5, 0.5), 0.0736713532815),
    "Motz, middle": Case(open_scene("wos_motz"), (0, 0.5), 176.0454),
    "Motz, right": Case(open_scene("wos_motz"), (0.5, 0.5), 330.7553),
    "Motz, left": Case(open_scene("wos_motz"), (-0.5, 0.5), 88.4548),
    "Laplace, Dirichlet": _made_up_case(-1, 0, "false"),
    "Poisson, Dirichlet": _made_up_case(0.5, 0, "false"),
    "screened, Dirichlet": _made_up_case(0.5, 3, "false"),
    "Laplace, mixed": _made_up_case(-1, 0, "x > 0"),
    "Poisson, mixed": _made_up_case(0.5, 0, "x > 0"),
    "screened, mixed": _made_up_case(0.5, 3, "x > 0"),
    "screened, Neumann": _made_up_case(0.5, 3, "true"),
    "screened, Robin": _made_up_case(0.5, 3, "x > 0", 2),
    "Robin disk": Case(COOLED, (0.5, 0.2), 21 + 2 / 3 + 0.5 - 0.29),
    "two wires": Case(WIRES, (4, 0), 0.352022),
    "screened wire": Case(problem(dirichlet=1, absorption=0.25, exterior=True), (3, 0), k0(1.5) / k0(0.5)),
    "small source": Case(problem(**SPOT), (0.3, 0.3), 20.4742),
    "two layers": Case(LAYERS, (0.75, 0.9), 0.965625),
}
FLUXES = {
    "a wire": Flux(WIRES, "2", math.pi / math.acosh(2)),
    "Motz's right side": Flux(open_scene("wos_motz"), "x == 1", 340.30),
    "round a small source": Flux(problem(**SPOT), "1", -4 * math.pi),
    "the upper half of the Robin disk": Flux(COOLED, "y > 0", -2 * math.pi),
    "a screened wire": Flux(CASES["screened wire"].scene, "1", math.pi * k1(0.5) / k0(0.5)),
    "out of two layers": Flux(LAYERS, "x == 0", -2.3),
}
SLOPES = {
    "slope, Poisson": Slope(CASES["Poisson, Dirichlet"].scene, (0.5, 1.4), 2.4),
    "slope, screened": Slope(CASES["screened, Dirichlet"].scene, (0.5, 1.4), 2.4),
}
SINK = open_scene("wos_heat_sink")
AIRED = SINK.with_settings({"absorption": 0, "robin": "0.005 * (y >= 20)"})
# The first three groups are by finite elements.
DEARER = {
    "heat sink at (0, 5)": Case(SINK, (0, 5), 52.611),
    "heat sink at (0, 55)": Case(SINK, (0, 55), 20.973),
    "heat sink at (45, 55)": Case(SINK, (45, 55), 16.911),
    "heat sink, slope at (0, 30)": Slope(SINK, (0, 30), -0.686),
    "heat sink, pipe 1": Flux(SINK, "1", 82.8),
    "heat sink, pipe 2": Flux(SINK, "2", 40.75),
    "in air at (0, 5)": Case(AIRED, (0, 5), 65.57),
    "in air at (0, 55)": Case(AIRED, (0, 55), 21.66),
    "in air at (45, 55)": Case(AIRED, (45, 55), 15.30),
    "a disc of conductivity 10": Flux(problem(**ACROSS, regions="10: [0.5, 0.5, 0.25]", cap=10**5), "x == 1", 1.383),
    "inside a rod": Case(ROD, (0.4, 0.1), 0.2),
}


def cache_bias(level, solution, source=lambda x, y: 0 * x, decay=0.0):
    """The error of one stencil at the origin, given true values and no noise. A pixel is 1 wide."""
    y, x = np.mgrid[-stencils.REACH : stencils.REACH + 1, -stencils.REACH : stencils.REACH + 1].astype(float)
    for_values, for_source = (grids[level].astype(float) for grids in stencils.stencils(decay))
    return (for_values * solution(x, y) + for_source * source(x, y)).sum() - solution(x, y)[x * x + y * y == 0][0]


def worst_cache_bias(level):
    """Over every harmonic function between 0 and 1 in the stencil's disk: half the variation of a Poisson kernel."""
    rim = stencils.RADII[level - 1] * np.exp(1j * np.linspace(0, math.tau, 4096, endpoint=False))
    kernels = [lambda x, y, at=at: ((at + x + 1j * y) / (at - x - 1j * y)).real for at in rim * (1 + 1e-9)]
    return np.mean([abs(cache_bias(level, kernel)) for kernel in kernels]) / 2


def picture_bias(solution, **settings):
    """The cache's largest and RMS error over a picture of the unit disk, given true values and no noise."""
    scene = problem(**settings).parameters
    pixels, out = ProblemPixels(scene), DeviceArray(3 * scene.cells)
    cache, truth = MeanValueCache(scene, pixels, Walker(scene)), np.zeros(scene.cells)
    truth[pixels.cell_of] = pixels.evaluated(solution)
    cache.own.write(truth)
    cache.share(out)
    errors = (out.read(scene.cells) - truth)[pixels.cell_of]
    return np.abs(errors).max(), np.sqrt(np.mean(errors**2))


BIASES = {
    "a smooth solution": ("sin(3*x)*exp(2*y)/7", {"source": "5*sin(3*x)*exp(2*y)/7"}),
    "a jump from 0 to 1 on the boundary": ("0.5 + atan2(2*y, 1 - x*x - y*y)/pi", {}),
    "a source of 1 within radius 0.3": (
        "r = hypot(x, y); where(r < 0.3, (0.09 - r*r)/4 - 0.045*log(0.3), -0.045*log(r))",
        {"source": "hypot(x, y) < 0.3"},
    ),
}


def _told(name, case, deviations, result):
    estimate = f"{result['mean']:.7g} ± {result['stderr']:.2g}, true {case.truth:.7g}, {deviations:+.2f} errors"
    lost = f"{result['capped']} capped, {result['escaped']} escaped"
    print(f"{name}: {estimate}; {result['walks']:,} walks, {lost}{', warned' * ('warning' in result)}", flush=True)


def answers(walks=1_000_000):
    for name, case in (CASES | FLUXES | SLOPES).items():
        _told(name, case, *case.deviations(walks))


def fields(parts_in_10000=50):
    """Until the standard error is that share of the answer."""
    for name, case in ({"two wires": CASES["two wires"], "a wire": FLUXES["a wire"]} | DEARER).items():
        _told(name, case, *case.deviations(10**10, error=abs(case.truth) * parts_in_10000 / 1e4))


def intervals(seeds=400, walks=2000, first=0, end=None):
    held, cases = [], list((CASES | FLUXES | SLOPES).items())
    for number, (name, case) in list(enumerate(cases))[first:end]:
        held += [abs(case.deviations(walks, 1 + number * seeds + seed)[0]) < 1.96 for seed in range(seeds)]
        print(f"{name}: {np.mean(held[-seeds:]):.1%}", flush=True)
    print(f"In all, {np.mean(held):.1%} of {len(held):,} intervals hold the truth.")


def coarsely(walks=20_000_000):
    """With an epsilon so large that the bias of a Robin wall, and of a curved interface, stands out."""
    cases = CASES | DEARER
    for name, epsilon in (("Robin disk", 1e-2), ("Robin disk", 1e-3), ("inside a rod", 6e-5)):
        case = cases[name]._replace(scene=cases[name].scene.with_settings({"epsilon": epsilon}))
        _told(f"{name}, epsilon {epsilon:g}", case, *case.deviations(walks))


def alarms(seeds=40):
    """The most of its limit that any law reached, in short runs of each problem and each preset."""
    presets = {name: open_scene(name) for name in ("wos_disk_editable", "wos_heat_sink", "wos_lens")}
    for name, scene in ({name: case.scene for name, case in CASES.items()} | presets).items():
        shares = []
        for seed in range(seeds):
            sized = scene.with_settings({"width": 64, "height": 48, "walks_per_frame": 16, "seed": seed})
            (runner := sized.runner("exact", ["value"])).seek(0)
            laws = sized.oracle().laws(runner.evidence(np.arange(64 * 48)))
            shares += [law.value and law.value / law.limit for law in laws]
        print(f"{name}: {max(shares):.2f} in {len(shares)} laws", flush=True)


def bias():
    print("At worst, by stencil:", *(f"{worst_cache_bias(level + 1):.2g}" for level in range(len(stencils.RADII))))
    for name, (solution, settings) in BIASES.items():
        print("At 512² for {}: at most {:.2g}, RMS {:.2g}".format(name, *picture_bias(solution, **settings)))


if __name__ == "__main__":
    print(device.current().name)
    {one.__name__: one for one in (answers, fields, intervals, coarsely, alarms, bias)}[sys.argv[1]](
        *map(int, sys.argv[2:])
    )
