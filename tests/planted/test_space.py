"""Faults in walks through a closed mesh."""

from planted.harness import Fault, catching

CUBE = {"mesh": "", "loops": "", "neumann_where": 0, "robin": 0, "source": 1, "width": 6, "height": 6}
BOWL = "-((x - 0.5)^2 + (y - 0.5)^2 + (z - 0.5)^2)/6"
FAULTS = [
    Fault(
        "the plane's exit time in space, on the host too",
        "kernels.wos.spheres",
        "self.radius * (1 / 6)",
        "self.radius * (1 / 4)",
        "wos_exchanger",
        CUBE | {"dirichlet": BOWL, "solution": BOWL, "walks_per_frame": 64},
        ("exact",),
        says="known solution",
        twin=("scenes.wos.oracle.spheres", "radius * (1 / 6)", "radius * (1 / 4)"),
    ),
]

test_the_fault_is_caught = catching(FAULTS)
