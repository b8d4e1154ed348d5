"""The picture of a problem in space: a slice through its mesh."""

from collections.abc import Generator, Sequence
from functools import cached_property

from simloupe.kernels.wos.cutaway import NOTHING, SLICE
from simloupe.scenes.errors import InputError
from simloupe.scenes.viewing.marks import Mark
from simloupe.scenes.viewing.projection import Projection
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse
from simloupe.scenes.wos.field import FieldSimulation
from simloupe.scenes.wos.mesh_problem import SET_A_FACE, MeshProblem
from simloupe.scenes.wos.pictures import editing
from simloupe.scenes.wos.pictures.annotations import ProbeResult, in_words, pinned
from simloupe.scenes.wos.pictures.cutaway import CutawayPainter
from simloupe.scenes.wos.pictures.slices import SliceView
from simloupe.scenes.wos.problem import FLUXES, UNTIL
from simloupe.scenes.wos.solver.probes import probe_at


class MeshSimulation(FieldSimulation[MeshProblem]):
    """Walks from each pixel of a slice through a mesh."""

    _probed: ProbeResult | None = None

    @cached_property
    def _painter(self) -> CutawayPainter:
        return CutawayPainter(self.values, self.pixels)

    def projection(self, channel: str, aspect: float) -> Projection:
        return SliceView(self.parameters, aspect)

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        marks = (view := SliceView(self.parameters, aspect)).marks()
        if self._probed:
            marks += pinned(view.places_of(self._probed.start), aspect, self._probed.result)
        return [*marks, *super().marks(channel, aspect)]

    def use(self, use: ToolUse, index: int, aspect: float) -> Generator[None, None, ToolEffect]:
        if use.tool == UNTIL:
            return editing.until(use.answer)
        if use.tool == FLUXES:
            return (yield from self._show_fluxes())
        scene, view, at = self.parameters, SliceView(self.parameters, aspect), use.places[0]
        if use.tool == SET_A_FACE:
            if (triangle := self._painter.under(view, at, whole=True)) < 0:
                raise InputError("There is no face there. Click on the mesh.")
            return editing.conditioned(scene, "Face", int(scene.boundary.loops[triangle]) + 1, use.answer)
        self._probed = None
        if (seen := self._painter.under(view, at)) == NOTHING:
            raise InputError("There is nothing to probe there. Click on the slice, or on a shaded face.")
        probe = probe_at(scene, view.point_on(at, None if seen == SLICE else seen))
        self._probed = ProbeResult(probe.start, (yield from self._clicked(probe)), [])
        face = "" if seen == SLICE else f"On face {scene.boundary.loops[seen] + 1}, "
        return ToolEffect(face + in_words(self._probed.result))
