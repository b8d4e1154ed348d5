"""Faults in the forces, the tree and the integrators."""

from planted.harness import Fault, catching
from support import DISK

DIRECT, STEPS, TREE, OCTREE = (f"kernels.nbody.{name}" for name in ("direct", "integrators.steps", "tree", "octree"))
EIGHT, BY_TREE, EXACT, FAST = "nbody_figure_eight", {"solver": "tree", "bodies": 2000}, ("exact",), ("fast",)
RADAU, MAP, HERMITE = (
    {"integrator": name, "dt": 0.5, "substeps": 2} for name in ("radau15", "wisdom_holman", "hermite4")
)

FAULTS = [
    Fault("gravity repels along z", DIRECT, "source.z - target[2]", "target[2] - source.z", DISK),
    Fault(
        "no softening in exact sums", DIRECT, "dz * dz + softening2", "dz * dz + softening2 * 1e-3", DISK, tiers=EXACT
    ),
    Fault("softening doubled in fast sums", DIRECT, "= softening2 + dx", "= 2 * softening2 + dx", DISK, tiers=FAST),
    Fault(
        "the last source is dropped",
        DIRECT,
        "for at in range(start, stop):",
        "for at in range(start, stop - 1):",
        "nbody_planets",
        tiers=FAST,
    ),
    Fault(
        "a pair's reaction is not reversed",
        "kernels.nbody.paired",
        "cube * -own[3][one]",
        "cube * own[3][one]",
        "plummer",
        {"bodies": 1100, "solver": "direct"},
        FAST,
        backend="cpu",
    ),
    Fault("a tile's padding has mass", DIRECT, "< stop, mass, 0.0)", "< stop, mass, mass)", "plummer", backend="cuda"),
    Fault(
        "a drift with the old velocity",
        STEPS,
        "x += v * ti.cast(drift",
        "x += (v - a * ti.cast(kick, type_of(a))) * ti.cast(drift",
        DISK,
        tiers=FAST,
    ),
    Fault("the last kick is 1% short", STEPS, "ti.cast(duration,", "ti.cast(duration * 0.99,", "plummer", tiers=EXACT),
    Fault(
        "z gets no last kick",
        STEPS,
        "range(3 * bodies):\n        kick_only",
        "range(2 * bodies):\n        kick_only",
        "plummer",
        tiers=FAST,
    ),
    Fault(
        "Yoshida's middle stage is off",
        "scenes.nbody.integrators",
        "1 - 2 * _OUTER",
        "1.001 - 2 * _OUTER",
        EIGHT,
        {"substeps": 200},
        EXACT,
        frames=5,
        says="orbit of body",
    ),
    Fault(
        "stale forces within a frame",
        "kernels.nbody.integrators.small",
        "for turn in range(((bodies + lanes - 1) // lanes - member",
        "for turn in range(((bodies + lanes - 1) // lanes * ti.min(taken + stage, 1) - member",
        EIGHT,
        tiers=FAST,
        frames=10,
        says="angular momentum",
    ),
    Fault(
        "a root's slope is doubled in an outside potential",
        "scenes.expressions.derivatives",
        "scalar(0.5) / node",
        "scalar(1) / node",
        EIGHT,
        {"potential": "0.01*sqrt(1 + x*x)"},
        EXACT,
        says="acceleration",
    ),
    Fault(
        "a Radau step stops after one sweep",
        "kernels.nbody.integrators.radau",
        "range(_MOST_SWEEPS)",
        "range(1)",
        EIGHT,
        RADAU | {"eta": 0.1},
        EXACT,
        says="cells are wrong",
    ),
    Fault(
        "Kepler's series is cut short",
        "kernels.nbody.integrators.kepler",
        "k in range(8)",
        "k in range(3)",
        "nbody_planets",
        MAP,
        FAST,
        says="cells are wrong",
    ),
    Fault(
        "a wrong factor in the jerk",
        "kernels.nbody.integrators.hermite",
        "(3 * inverse2)",
        "(3.001 * inverse2)",
        EIGHT,
        HERMITE,
        EXACT,
        says="cells are wrong",
    ),
    Fault(
        "quadrupoles dropped in the walk",
        TREE,
        "tide = depth * inverse * inverse2",
        "tide = 0 * depth",
        "plummer",
        BY_TREE,
        says="quadrupole",
    ),
    Fault(
        "quadrupoles dropped in the nodes",
        OCTREE,
        "weight, spread, trace, grain)",
        "weight, 0 * spread, 0 * trace, grain)",
        "plummer",
        BY_TREE,
        FAST,
        says="quadrupole",
    ),
    Fault("a wrong constant in the quadrupole", TREE, "along * 2.5", "along * 2.0", "plummer", BY_TREE, EXACT),
    Fault(
        "a leaf's first body is skipped",
        TREE,
        "links[link + octree.FIRST],",
        "links[link + octree.FIRST] + 1,",
        "plummer",
        BY_TREE,
        FAST,
    ),
    Fault(
        "two of Newton's steps are left out",
        TREE,
        "for _ in ti.static(range(3)):",
        "for _ in ti.static(range(1)):",
        "plummer",
        BY_TREE,
        EXACT,
    ),
    Fault(
        "a stale tree",
        "scenes.nbody.forces",
        "self._tree.build()",
        "time or self._tree.build()",
        "nbody_spiral",
        BY_TREE,
        FAST,
    ),
]

test_the_fault_is_caught = catching(FAULTS)
