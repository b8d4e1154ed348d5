"""A closed mesh cut into triangles that each have one condition. Its faces are numbered as an outline's loops are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from simloupe.scenes.errors import InputError, PlacedError
from simloupe.scenes.expressions import Formula
from simloupe.scenes.geometry.body import Body
from simloupe.scenes.geometry.boxes import tree_order, unit_normals
from simloupe.scenes.geometry.cutting import cut_where
from simloupe.scenes.geometry.loops import expand_ranges, place
from simloupe.scenes.geometry.meshes import Mesh
from simloupe.scenes.geometry.reference import squared_distances
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.wos.boundary import Boundary
from simloupe.scenes.wos.outlines.conditions import Rule

_RUN = 16
_FLAT = 1e-4  # radians. A bend that is less hides no more than that share of a wall, and is mostly rounding


@dataclass(frozen=True, eq=False)
class MeshBoundary(Boundary):
    """A boundary of triangles.

    Each triangle faces into the domain. The two kinds are each in the order of a hierarchy.
    """

    outline: Body
    vertices: Cells  # each corner's number
    corners: Numbers  # in the frame, as float32
    normals: Numbers
    beyond: Numbers  # for each side at which a wall bends into the domain, the next triangle's normal; or zeros

    @cached_property
    def parts(self) -> Cells:
        body = self.outline
        shells = body.mesh.shells[np.unique(body.faces, return_index=True)[1]]
        outermost = np.where(body.depths % 2 == self.exterior, np.arange(len(body.depths)), body.parents)
        return np.append(np.unique(shells, return_index=True)[1], -1)[outermost[shells]]

    @cached_property
    def areas(self) -> Numbers:
        a, b, c = self.corners.astype(float).swapaxes(0, 1)
        return np.cross(c - a, b - a) / 2

    @cached_property
    def _runs(self) -> tuple[Cells, Cells, Numbers, Numbers]:
        """Of neighbours of one kind: each one's first triangle and count, and a sphere round it about a corner."""
        split = self.dirichlet_count
        firsts = np.append(np.arange(0, split, _RUN), np.arange(split, self.count, _RUN))
        low, high = (end.reduceat(self.corners.reshape(-1, 3), 3 * firsts) for end in (np.minimum, np.maximum))
        centres = self.corners[firsts, 0].astype(float)
        radii = np.linalg.norm(np.maximum(high - centres, centres - low), axis=1)
        return firsts, np.diff(firsts, append=self.count), centres.T.copy(), radii

    def encloses(self, points: Numbers) -> Numbers:
        return self.outline.encloses(points.T) ^ self.exterior

    def distances(self, point: Numbers) -> Numbers:
        """For a triangle that is not among the nearest of its kind, it is a lower bound."""
        firsts, counts, centres, radii = self._runs
        reach, walls = np.linalg.norm(centres - point[:, None], axis=0), firsts >= self.dirichlet_count
        nearest = np.where(walls, reach[walls].min(initial=np.inf), reach[~walls].min(initial=np.inf))
        distances, near = (reach - radii).repeat(counts), reach - radii <= nearest
        among = expand_ranges(firsts[near], counts[near])[1]
        distances[among] = np.sqrt(squared_distances(point[:, None], self.corners[among].transpose(1, 2, 0).copy()))
        return np.asarray(distances)

    def just_inside(self, primitives: Cells, points: Numbers, lift: float) -> Numbers:
        corners, normals = self.corners[primitives].astype(float), self.normals[primitives, None]
        starts, ends = np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1)
        areas = (np.cross(starts - points[:, None], ends - points[:, None]) * normals).sum(axis=2)
        areas = np.maximum(areas, 8 * lift * np.sqrt(np.square(ends - starts).sum(axis=2)))
        return np.asarray((areas[..., None] * corners).sum(axis=1) / areas.sum(axis=1)[:, None] + lift * normals[:, 0])


def boundary_of(body: Body, neumann_where: Formula, rules: Sequence[Rule], exterior: bool) -> MeshBoundary:
    own_rule = np.zeros(body.face_count, int)
    for number, rule in enumerate(rules, 1):
        if missing := [face for face in rule.loops if not 1 <= face <= body.face_count]:
            reason = f"There is no face {missing[0]}: they run from 1 to {body.face_count}."
            raise PlacedError(reason, rule.line, rule.column, "loops")
        own_rule[np.array(rule.loops) - 1] = number
    mesh, faces, general = body.mesh, body.faces, np.array(bool(neumann_where.constant))
    if neumann_where.constant is None:
        mesh, whole = cut_where(mesh, partial(_holds, neumann_where), own_rule[faces] == 0)
        a, b, c = mesh.vertices[mesh.faces.T]
        faces, general = faces[whole], _holds(neumann_where, a + ((b - a) + (c - a)) / 3)
    walls = np.where(own_rule[faces], np.array([False, *(rule.neumann for rule in rules)])[own_rule[faces]], general)
    vertices = mesh.faces if exterior else mesh.faces[:, ::-1]
    corners = body.framed(mesh.vertices).astype(np.float32)[vertices]
    normals = unit_normals(corners).astype(np.float32)
    kinds = [np.flatnonzero(normals.any(axis=1) & (walls == wall)) for wall in (False, True)]
    kept = np.concatenate([kind[tree_order(corners[kind])] for kind in kinds])
    beyond = _beyond(Mesh(mesh.vertices, vertices), corners, normals, walls)[kept]
    general_part = len(kinds[0]), mesh.vertices[vertices[kept]], faces[kept], own_rule[faces[kept]], exterior
    return MeshBoundary(body, *general_part, vertices[kept], corners[kept], normals[kept], beyond)


def _holds(where: Formula, points: Numbers) -> Numbers:
    answers = where(*np.moveaxis(points, -1, 0), portable=True)
    if (undefined := np.isnan(answers)).any():
        raise InputError(f"neumann_where has no value at {place(points[undefined][0])}. Mend it.")
    return np.asarray(answers != 0)


def _beyond(mesh: Mesh, corners: Numbers, normals: Numbers, walls: Numbers) -> Numbers:
    """A side with no one neighbour to go by is a silhouette from everywhere. Of two that meet, one serves for both."""
    if not walls.any():
        return np.zeros_like(corners)
    beyond, (one, other, _) = -normals.repeat(3, axis=0), mesh.edges.pairs
    known = normals[one // 3].any(axis=1) & normals[other // 3].any(axis=1)
    one, other = one[known], other[known]
    along = (np.roll(corners, -1, axis=1) - corners).reshape(-1, 3)[one].astype(float)
    here, there = normals[one // 3].astype(float), normals[other // 3].astype(float)
    lean, level = (np.cross(here, there) * along).sum(axis=1), _FLAT * np.sqrt(np.square(along).sum(axis=1))
    bends_in = (lean > level) | ((lean >= -level) & ((here * there).sum(axis=1) < 0))
    beyond[one], beyond[other] = there * (bends_in & walls[other // 3])[:, None], 0
    return np.asarray(beyond.reshape(-1, 3, 3) * walls[:, None, None])
