"""Writing a closed mesh as binary STL, OBJ or binary PLY, a block at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.meshes import Mesh
from simloupe.scenes.oracle import Cells, Numbers

_AT_ONCE = 1 << 15
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_PLY_FACE = np.dtype([("count", "u1"), ("corners", "<i4", 3)])
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def write_mesh(mesh: Mesh, path: Path) -> None:
    pieces = {".stl": _stl, ".obj": _obj, ".ply": _ply}[path.suffix.lower()]
    with path.open("wb") as file:
        file.writelines(pieces(_distinct(mesh), mesh.faces))


def _distinct(mesh: Mesh) -> Numbers:
    """In float32. Readers join vertices that are at one place, which would pinch the surface, so they are parted."""
    vertices: Numbers = mesh.vertices.astype("<f4") + np.float32(0)
    step = 4 * np.spacing(np.abs(vertices).max())
    if step > 1e-4 * mesh.size:
        raise InputError("The shape is too far from the origin for a mesh file's float32. Move it nearer.")
    while True:
        x, y, z = (vertices.view("<u4").astype(np.uint64) * _MIXERS).T
        ranked = np.sort(keys := x ^ y >> 1 ^ z >> 2)
        if not len(twice := ranked[1:][ranked[1:] == ranked[:-1]]):
            return vertices
        alike = np.flatnonzero(np.isin(keys, twice))
        later = np.delete(alike, np.unique(keys[alike], return_index=True)[1])
        vertices[later, later % 3] += step


def _blocks(rows: Numbers) -> Iterator[Numbers]:
    return (rows[at : at + _AT_ONCE] for at in range(0, len(rows), _AT_ONCE))


def _stl(vertices: Numbers, faces: Cells) -> Iterator[bytes]:
    yield b"Simloupe".ljust(80) + len(faces).to_bytes(4, "little")
    for block in _blocks(faces):
        facets, corners = np.zeros(len(block), _FACET), vertices.take(block, 0)
        a, b, c = corners.transpose(1, 2, 0).astype(float, order="C")
        normals = np.cross(b - a, c - a, axis=0)
        facets["corners"] = corners
        facets["normal"] = (normals / np.maximum(np.sqrt(np.square(normals).sum(axis=0)), 1e-300)).T
        yield facets.tobytes()


def _obj(vertices: Numbers, faces: Cells) -> Iterator[bytes]:
    for line, rows in ((b"v %.9g %.9g %.9g\n", vertices), (b"f %d %d %d\n", faces + 1)):
        for block in _blocks(rows):
            yield line * len(block) % tuple(block.ravel().tolist())


def _ply(vertices: Numbers, faces: Cells) -> Iterator[bytes]:
    yield f"ply\nformat binary_little_endian 1.0\nelement vertex {len(vertices)}\n".encode()
    yield b"property float x\nproperty float y\nproperty float z\n"
    yield f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n".encode()
    yield vertices.tobytes()
    for block in _blocks(faces):
        rows = np.empty(len(block), _PLY_FACE)
        rows["count"], rows["corners"] = 3, block
        yield rows.tobytes()
