"""What is asked of a slice through a mesh besides."""

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.wos.mesh_problem import MeshProblem
from simloupe.scenes.wos.oracle.field import FieldOracle
from simloupe.scenes.wos.oracle.walks import ReferenceWalker


class MeshOracle(FieldOracle[MeshProblem]):
    """The oracle of a slice through a mesh."""

    def _enclosed(self, walker: ReferenceWalker, points: Numbers) -> tuple[Numbers, Numbers]:
        """By rays in space, where the picture goes by the slice's own outline. On the surface either may be said."""
        boundary = self.parameters.boundary
        return boundary.encloses(points.T), boundary.outline.search.touches(points, 2.0**-24)
