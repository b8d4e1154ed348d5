"""The built-in systems, each with its own settings and defaults."""

from typing import Annotated, ClassVar

from simloupe.scenes.nbody.initial import galaxies, known_orbits, light_disks
from simloupe.scenes.nbody.integrators import IntegratorName
from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.nbody.mechanics.units import units_of
from simloupe.scenes.nbody.parameters import Axis, NbodyParameters, Precision, Solver
from simloupe.scenes.settings.parameters import Span, parameter
from simloupe.scenes.viewing.navigation import Camera

_default = NbodyParameters.redefault


class ClassicDisk(NbodyParameters):
    """Light bodies on circular orbits around a heavy one."""

    smooth = True

    integrator: IntegratorName = _default("integrator", "euler")
    solver: Solver = _default("solver", "direct")

    def _bodies(self) -> Bodies:
        return light_disks.classic_disk(self.bodies)


class _Random(NbodyParameters):
    """A system that is drawn from a seed."""

    smooth = True

    seed: Annotated[int, Span(0, 100)] = parameter(1, "Seed of the random numbers.", 0, 2**32 - 1)


class Galaxy(_Random):
    """A disk galaxy, and a companion whose tide draws out its arms."""

    featured = ("bodies", "disk_mass", "companion_mass", "integrator", "dt", "softening", "colour", "exposure")

    frames: int = _default("frames", 600)
    softening: float = _default("softening", 0.06)
    dt: float = _default("dt", 0.008)
    substeps: int = _default("substeps", 2)
    solver: Solver = _default("solver", "direct")  # as in the recipes that have no such key
    disk_mass: Annotated[float, Span(0, 1)] = parameter(0.15, "Mass of the disk, over that of the core.", 0, 10)
    companion_mass: Annotated[float, Span(0, 2)] = parameter(
        0.35, "Mass of the companion, over that of the galaxy.", 0, 10
    )
    camera: Camera = Camera(position=(0.0, 3.5, 2.5), target=(0.0, -0.2, 0.0))
    exposure: float = _default("exposure", 1.8)

    def _bodies(self) -> Bodies:
        return light_disks.galaxies(self.bodies, self.G, self.softening, self.disk_mass, self.companion_mass, self.seed)


class Plummer(_Random):
    """A star cluster in equilibrium, in Hénon's units: its mass is 1 and its energy −G/4."""

    featured = ("bodies", "seed", "integrator", "dt", "softening", "solver", "colour", "exposure")

    softening: float = _default("softening", 0.01)
    dt: float = _default("dt", 1 / 128)
    substeps: int = _default("substeps", 1)
    camera: Camera = Camera(position=(0.0, 1.5, 6.0), target=(0.0, 0.0, 0.0))

    def _bodies(self) -> Bodies:
        return galaxies.plummer(self.bodies, self.G, self.seed)


class Spiral(_Random):
    """A smooth disk of mass 1 and scale length 1 in a live halo. Its own gravity amplifies noise into arms."""

    featured: ClassVar[tuple[str, ...]] = ("bodies", "halo_mass", "toomre_q", "integrator", "dt", "colour", "exposure")

    frames: int = _default("frames", 900)
    softening: float = _default("softening", 0.07)
    dt: float = _default("dt", 0.07)
    substeps: int = _default("substeps", 1)
    halo_mass: Annotated[float, Span(0, 12)] = parameter(4.5, "Mass of the dark halo, over that of the disk.", 0, 100)
    toomre_q: float = parameter(1.0, "Toomre's Q: how warm the disk is. More makes fainter arms.", 0, 4)
    camera: Camera = Camera(position=(0.0, 14.5, 10.0), target=(0.0, -0.8, 0.0))
    exposure: float = _default("exposure", 1.6)

    def _bodies(self) -> Bodies:
        return galaxies.spiral(self.bodies, self.G, self.softening, self.halo_mass, self.toomre_q, self.seed)


class Collision(Spiral):
    """Two such galaxies pass, throw out tails, fall back and merge."""

    featured = ("bodies", "mass_ratio", "pericentre", "first_tilt", "second_tilt", "dt", "colour", "exposure")

    frames: int = _default("frames", 1700)
    halo_mass: float = Spiral.redefault("halo_mass", 5.0)
    toomre_q: float = Spiral.redefault("toomre_q", 1.1)
    mass_ratio: Annotated[float, Span(0.01, 1)] = parameter(
        0.8, "Mass of the second galaxy, over that of the first.", 0.01, 1
    )
    pericentre: Annotated[float, Span(0, 20)] = parameter(
        5.0, "How near two point masses would pass.", 0, 50, "disk scale lengths"
    )
    first_tilt: float = parameter(15.0, "Of the first disk, from the orbit's plane.", -180, 180, "degrees")
    second_tilt: float = parameter(35.0, "Of the second disk. At 180 it spins against the orbit.", -180, 180, "degrees")
    camera: Camera = Camera(position=(0.0, 33.0, 16.0), target=(0.0, 0.0, 1.0))
    exposure: float = _default("exposure", 1.8)

    def _bodies(self) -> Bodies:
        each = (self.G, self.softening, self.halo_mass, self.toomre_q, self.seed)
        return galaxies.collision(
            self.bodies, *each, self.mass_ratio, self.pericentre, (self.first_tilt, self.second_tilt)
        )


class _Few(NbodyParameters):
    """A system of a few bodies, whose orbits are known."""

    featured = ("integrator", "dt", "substeps", "precision", "watch", "follow", "trail")

    softening: float = _default("softening", 0.0)
    precision: Precision = _default("precision", "f64")
    up: Axis = _default("up", "z")


class FigureEight(_Few):
    """A period is 240 frames."""

    bodies: int = parameter(3, "Number of bodies.", 3, 3)
    frames: int = _default("frames", 481)
    dt: float = _default("dt", known_orbits.FIGURE_EIGHT_PERIOD / 960)
    substeps: int = _default("substeps", 4)
    integrator: IntegratorName = _default("integrator", "yoshida4")
    trail: int = _default("trail", 110)
    camera: Camera = Camera(position=(0.0, 2.4, 0.5), target=(0.0, 0.0, 0.0))

    def _bodies(self) -> Bodies:
        return known_orbits.figure_eight()


class Planets(_Few):
    """Time is in years. Neptune goes round once."""

    bodies: int = parameter(5, "Number of bodies.", 5, 5)
    frames: int = _default("frames", 826)
    dt: float = _default("dt", 0.01)
    substeps: int = _default("substeps", 20)
    trail: int = _default("trail", 500)
    camera: Camera = Camera(position=(0.0, 48.0, 62.0), target=(0.0, -6.0, 0.0))

    def _bodies(self) -> Bodies:
        return (
            known_orbits.outer_planets_in(units_of(self.units), self.G) if self.units else known_orbits.outer_planets()
        )
