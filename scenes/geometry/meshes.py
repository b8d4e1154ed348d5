"""Triangle meshes from STL, OBJ and PLY files: reading them, turning their faces one way, and finding their holes."""

import codecs
import io
import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.graphs import components
from simloupe.scenes.geometry.loops import place
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.settings.sources import check_size, kept_until_changed

SUFFIXES = (".stl", ".obj", ".ply")
MAX_TRIANGLES = 4_000_000
_MOST_MEGABYTES = 512
_WIDEST_CRACK = 1e-6  # of the size. Some programs round one vertex differently in each of its faces
_SIZES = (1e-12, 1e12)
_SPACED = bytes.maketrans(b"\r\t", b"\n ")
_AGAIN = "Export it again, as triangles."


class Edges(NamedTuple):
    """Side k of face f has the number 3f + k, and runs from corner k to the next. An edge is one or more sides."""

    sides: Cells  # sorted by their edge
    firsts: Cells  # where each edge's sides begin among those
    counts: Cells
    ascending: Numbers  # whether each sorted side runs from its lower vertex

    @property
    def pairs(self) -> tuple[Cells, Cells, Numbers]:
        """The two sides of each edge that has just two, and whether they run the same way, as they should not."""
        at = self.firsts[self.counts == 2]
        return self.sides[at], self.sides[at + 1], self.ascending[at] == self.ascending[at + 1]


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles, each as the numbers of three vertices."""

    vertices: Numbers
    faces: Cells

    @cached_property
    def centre(self) -> Numbers:
        return np.asarray((self.vertices.min(axis=0) + self.vertices.max(axis=0)) / 2)

    @cached_property
    def sides(self) -> Numbers:
        """Of the bounding box."""
        return np.asarray(np.ptp(self.vertices, axis=0))

    @property
    def size(self) -> float:
        return float(self.sides.max())

    def tips(self, sides: Cells) -> tuple[Cells, Cells]:
        face, corner = np.divmod(sides, 3)
        return self.faces[face, corner], self.faces[face, (corner + 1) % 3]

    @cached_property
    def edges(self) -> Edges:
        starts, ends = self.faces.ravel(), np.roll(self.faces, -1, axis=1).ravel()
        keys = np.minimum(starts, ends) * len(self.vertices) + np.maximum(starts, ends)
        sides = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[sides], prepend=-1))
        return Edges(sides, firsts, np.diff(firsts, append=len(sides)), (starts < ends)[sides])

    @cached_property
    def rims(self) -> tuple[Cells, Cells]:
        """The start and the end of each side that no other side answers. A closed mesh has none."""
        edges = self.edges
        surplus = np.add.reduceat(2 * edges.ascending.astype(np.int32) - 1, edges.firsts)
        unanswered = np.flatnonzero(surplus).repeat(np.abs(surplus[surplus != 0]))
        low, high = np.sort(self.tips(edges.sides[edges.firsts[unanswered]]), axis=0)
        return np.where(surplus[unanswered] > 0, low, high), np.where(surplus[unanswered] > 0, high, low)

    @cached_property
    def holes(self) -> Cells:
        """Which hole each side of `rims` is on."""
        return np.unique(components(len(self.vertices), *self.rims)[self.rims[0]], return_inverse=True)[1]

    @cached_property
    def shells(self) -> Cells:
        """Which connected surface each face is on. They are numbered in the order of the file."""
        one, other, _ = self.edges.pairs
        return components(len(self.faces), one // 3, other // 3)

    def volumes(self) -> Numbers:
        """Of the cone from the centre to each face, which is negative if the face turns towards it."""
        a, b, c = (self.vertices - self.centre)[self.faces.T]
        x, y, z = (a * np.cross(b - a, c - a)).T
        return np.asarray((x + y + z) / 6)

    def flipped(self, which: Numbers) -> "Mesh":
        return Mesh(self.vertices, np.where(which[:, None], self.faces[:, ::-1], self.faces)) if which.any() else self


@kept_until_changed
def read_mesh(path: Path) -> Mesh:
    """With each vertex once, and with neighbouring faces turned the same way. It may have holes."""
    mesh = _welded(*_parsed(path))
    if not _SIZES[0] <= mesh.size <= _SIZES[1]:
        raise InputError(f"The mesh is {mesh.size:.3g} wide. Scale it to between {_SIZES[0]:g} and {_SIZES[1]:g}.")
    return _oriented(_without_copies(_without_cracks(mesh)))


def _parsed(path: Path) -> tuple[Numbers, Cells]:
    import trimesh

    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path.name} is not a mesh. Give a file that ends in {', '.join(SUFFIXES)}.")
    check_size(path, _MOST_MEGABYTES, "a mesh")
    content = _plain(path.read_bytes(), suffix)
    try:
        with np.errstate(all="ignore"):
            scene = trimesh.load_scene(
                io.BytesIO(content), suffix[1:], process=False, skip_materials=True, fix_texture=False
            )
        parts = [part for part in scene.geometry.values() if isinstance(part, trimesh.Trimesh) and len(part.faces)]
        found = [(np.array(part.vertices, float), np.array(part.faces, np.int64)) for part in parts]
    except Exception as error:  # the library passes on whatever its parsing meets
        raise InputError(f"{path.name} is not a whole {suffix[1:].upper()} file ({error!s:.80}). {_AGAIN}") from None
    if not found:
        raise InputError(f"{path.name} has no faces. It may be cut short, or hold only points or lines. {_AGAIN}")
    for vertices, faces in found:
        if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,) or not 0 <= faces.min() <= faces.max() < len(vertices):
            raise InputError(f"{path.name} has a face whose vertices are missing, or lack a coordinate. {_AGAIN}")
        if not (np.abs(vertices[faces]) < 1e30).all():
            raise InputError(f"{path.name} has a vertex that is not finite. {_AGAIN}")
    if (count := sum(len(faces) for _, faces in found)) > MAX_TRIANGLES:
        raise InputError(f"{path.name} has {count:,} triangles, and {MAX_TRIANGLES:,} are allowed. Decimate it.")
    promised = re.search(rb"element face +(\d+)", content[:4096]) if suffix == ".ply" else None
    listed = content.count(b"\nf ") if suffix == ".obj" else int(promised[1]) if promised else 0
    if count < listed:
        raise InputError(f"Only {count:,} of the {listed:,} faces in {path.name} are whole. {_AGAIN}")
    firsts = np.cumsum([0, *(len(vertices) for vertices, _ in found)])
    faces = np.concatenate([faces + first for (_, faces), first in zip(found, firsts, strict=False)])
    return np.concatenate([vertices for vertices, _ in found]), faces


def _plain(content: bytes, suffix: str) -> bytes:
    """Text without what editors add, which the library would misread in silence."""
    if suffix == ".stl" and 84 < (end := 84 + 50 * int.from_bytes(content[80:84], "little")) <= len(content):
        return content[:end]
    if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        content = content.decode("utf-16", "replace").encode()
    content = content.removeprefix(codecs.BOM_UTF8).lstrip()
    if suffix == ".ply" and b"format binary" in content[:1024]:
        return content
    content = content.replace(b"\r\n", b"\n").replace(b"\xc2\xa0", b" ").replace("−".encode(), b"-")
    content = content.translate(_SPACED, bytes(range(128, 256)))
    if b"," in content:
        content = re.sub(rb"(?<=\d),(?=\d)", b".", content)
    return _plain_obj(content.lower()) if suffix == ".obj" else content


def _plain_obj(content: bytes) -> bytes:
    """Its vertices and faces alone. A negative number counts back from the vertices that are known at its line."""
    lines = re.findall(rb"^ *([vf] [^#\n]*)", content.replace(b"\\\n", b" "), re.MULTILINE)
    vertices, faces = (b"\n".join(line.rstrip() for line in lines if line[0] == letter) for letter in b"vf")
    faces = re.sub(rb"/\S*", b"", faces)
    if b" 0 " in faces.replace(b"\n", b" ") + b" ":
        raise InputError("A face has the vertex 0, but OBJ counts from 1. Add 1 to the numbers in every face.")
    if b"-" in faces:
        known = np.cumsum(kinds := np.array([line[0] for line in lines]) == ord("v"))[~kinds].tolist()
        faces = b"\n".join(
            re.sub(rb"-\d+", lambda back: b"%d" % (count + 1 + int(back[0])), line)  # noqa: B023
            for count, line in zip(known, faces.split(b"\n"), strict=True)
        )
    return b"\n".join([vertices, faces, b""])


def _welded(vertices: Numbers, faces: Cells) -> Mesh:
    """Without second copies of vertices, vertices that no face has, or faces with two corners alike."""
    used = np.flatnonzero(np.bincount(faces.ravel()))
    used = used[np.lexsort(vertices[used].T)]
    ranked = vertices[used] + 0.0
    fresh = np.append(True, (ranked[1:] != ranked[:-1]).any(axis=1))
    numbers = np.zeros(len(vertices), np.int64)
    numbers[used] = np.cumsum(fresh) - 1
    faces = numbers[faces]
    whole = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    if not whole.any():
        raise InputError(f"None of the mesh's faces has three different corners. {_AGAIN}")
    return Mesh(ranked[fresh], faces) if whole.all() else _welded(ranked[fresh], faces[whole])


def _without_cracks(mesh: Mesh) -> Mesh:
    edges = mesh.edges
    if not len(loose := np.unique(mesh.tips(edges.sides[edges.firsts[edges.counts == 1]]))):
        return mesh
    from scipy.spatial import KDTree

    points = mesh.vertices[loose]
    near = KDTree(points).query(points, 8, distance_upper_bound=_WIDEST_CRACK * mesh.size)[1]
    groups = components(len(loose), np.nonzero(near < len(loose))[0], near[near < len(loose)])
    moved = mesh.vertices.copy()
    moved[loose] = points[np.unique(groups, return_index=True)[1][groups]]
    return _welded(moved, mesh.faces)


def _without_copies(mesh: Mesh) -> Mesh:
    """Two faces that are alike but turn opposite ways stay, since they are where two bodies touch."""
    if mesh.edges.counts.max() <= 2:
        return mesh
    rolled = np.take_along_axis(mesh.faces, (mesh.faces.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
    return Mesh(mesh.vertices, mesh.faces[np.sort(np.unique(rolled, axis=0, return_index=True)[1])])


def _oriented(mesh: Mesh) -> Mesh:
    """Each shell turns the way that most of its faces do. A face and its reverse are two nodes of one graph."""
    one, other, clashing = mesh.edges.pairs
    if not clashing.any():
        return mesh
    one, other = 2 * (one // 3), 2 * (other // 3) + clashing
    front, back = components(2 * len(mesh.faces), np.append(one, one ^ 1), np.append(other, other ^ 1)).reshape(-1, 2).T
    if (twisted := front == back).any():
        spot = place(mesh.vertices[mesh.faces[twisted.argmax(), 0]])
        raise InputError(f"The surface through {spot} has only one side, so it has no inside. Mend its twist.")
    votes = np.bincount(front, minlength=2 * len(front))
    return mesh.flipped((votes[front] < votes[back]) | ((votes[front] == votes[back]) & (back < front)))


def capped(mesh: Mesh) -> Mesh:
    """Each hole is closed by a fan of triangles about the middle of its rim."""
    starts, ends = mesh.rims
    if len(starts):
        holes = mesh.holes
        middles = np.stack([np.bincount(holes, part) / np.bincount(holes) for part in mesh.vertices[starts].T], axis=1)
        fans = np.stack([ends, starts, len(mesh.vertices) + holes], axis=1)
        mesh = Mesh(np.concatenate([mesh.vertices, middles]), np.concatenate([mesh.faces, fans]))
    if math.fsum(np.abs(np.bincount(mesh.shells, mesh.volumes()))) <= 1e-7 * mesh.size**3:
        raise InputError("The mesh is a flat sheet, which encloses nothing. Give it some thickness.")
    return mesh
