"""Run this file to make the mesh of the preset `wos_exchanger`: a block with two pipes wound through it."""

from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay

from simloupe.scenes.geometry.body import body_of
from simloupe.scenes.geometry.meshes import Mesh, read_mesh
from simloupe.scenes.geometry.writing import write_mesh

LENGTH, HALF, FILLET = 100.0, 30.0, 10.0  # of the block, in millimetres
COIL, BORE, TURNS = 15.0, 4.6, 2.0
RINGS, ROUND = 112, 18


def tube(rings):
    numbers = np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    a, b = numbers[:-1], np.roll(numbers, -1, axis=1)[:-1]
    step = rings.shape[1]
    return np.stack([a, b, b + step, a, b + step, a + step], axis=-1).reshape(-1, 3)


def pipe(phase):
    """It straightens at both ends, so that it meets the end faces squarely."""
    along = np.linspace(-1, 1, 4001)
    angle = np.cumsum(np.sin(np.pi / 2 * np.clip((1 - np.abs(along)) / 0.22, 0, 1)) ** 2)
    angle = phase + (angle / angle[-1] - 0.5) * TURNS * 2 * np.pi
    middle = np.column_stack([along * LENGTH / 2, COIL * np.cos(angle), COIL * np.sin(angle)])
    ahead = np.gradient(middle, axis=0)
    gone = np.cumsum(np.linalg.norm(ahead, axis=1))
    at = np.searchsorted(gone, np.linspace(gone[0], gone[-1], RINGS))
    outward, aside = middle[at] * (0, 1, 1) / COIL, np.cross(ahead[at], middle[at] * (0, 1, 1))
    aside /= np.linalg.norm(aside, axis=1, keepdims=True)
    turn = np.arange(ROUND)[:, None] * 2 * np.pi / ROUND
    rings = middle[at, None] + BORE * (outward[:, None] * np.cos(turn) + aside[:, None] * np.sin(turn))
    rings[[0, -1], :, 0] = [[-LENGTH / 2], [LENGTH / 2]]
    return rings


def block():
    turn = (np.arange(4)[:, None] + np.linspace(0, 1, 9)) * np.pi / 2
    rim = ((HALF - FILLET) * np.sqrt(2) * np.exp(1j * turn[:, 4:5]) + FILLET * np.exp(1j * turn)).ravel()
    return np.array([np.column_stack([np.full(len(rim), x), rim.real, rim.imag]) for x in (-LENGTH / 2, LENGTH / 2)])


def exchanger():
    walls = [pipe(0), pipe(np.pi), block()]
    vertices = np.concatenate([rings.reshape(-1, 3) for rings in walls]).round(9)
    firsts = np.cumsum([0, *(rings[..., 0].size for rings in walls)])
    faces = [tube(rings) + first for rings, first in zip(walls, firsts, strict=False)]
    for x in (-LENGTH / 2, LENGTH / 2):
        on_it = np.flatnonzero(vertices[:, 0] == x)
        triangles = on_it[Delaunay(vertices[on_it, 1:]).simplices]
        wall = np.searchsorted(firsts, triangles, "right")
        faces.append(triangles[(wall.max(axis=1) == 3) | (np.ptp(wall, axis=1) > 0)])
    return Mesh(vertices, np.concatenate(faces))


if __name__ == "__main__":
    path = Path(__file__).parents[1] / "assets" / "presets" / "exchanger.ply"
    write_mesh(exchanger(), path)
    write_mesh(body_of(read_mesh(path)).mesh, path)  # which turns every face outward
