"""The tables that kernels search in space: triangles, and trees of turned boxes with the cones of their normals."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.geometry.bvh import NOWHERE
from simloupe.kernels.wos.triangles import NODE, PRIMITIVE, Triangles
from simloupe.scenes.geometry.boxes import boxes
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.start_cache import kept_for_the_scene
from simloupe.scenes.wos.outlines.faces import MeshBoundary

_SLACK = 1e-5  # radians


def geometry_of(boundary: MeshBoundary, robin_bounds: Numbers) -> tuple[Any, ...]:
    """A walk kernel's first arguments. They are kept, so that moving the slice builds nothing."""
    return _geometry(boundary, robin_bounds.astype(np.float32).tobytes())


@kept_for_the_scene
def _geometry(boundary: MeshBoundary, robin_bounds: bytes) -> tuple[Any, ...]:
    table, tips = np.empty((boundary.count, PRIMITIVE), np.float32), boundary.tips
    own = (tips[:, 0] - boundary.origin, tips[:, 1:] - tips[:, :1], boundary.rules, np.frombuffer(robin_bounds, "f4"))
    parts = (boundary.corners, boundary.normals, boundary.beyond, *own)
    np.concatenate([part.reshape(boundary.count, -1) for part in parts], axis=1, out=table, casting="unsafe")
    nodes, trees = list[Numbers](), []
    for first, end in pairwise((0, boundary.dirichlet_count, boundary.count)):
        more = _nodes(boundary, slice(first, end), walls=bool(nodes)) if end > first else np.zeros((2, NODE), "f4")
        trees.append({"first_node": sum(map(len, nodes)), "nodes": len(more), "first": first, "count": end - first})
        nodes.append(more)
    return Triangles, DeviceArray.of(np.concatenate(nodes)), DeviceArray.of(table), *trees


def _nodes(boundary: MeshBoundary, among: slice, walls: bool) -> Numbers:
    turned = boxes(boundary.corners[among])
    rows = np.zeros((len(turned), NODE), np.float32)
    rows[:, :12], rows[:, 13] = turned, 2 * np.arange(len(rows)) - len(rows)
    if walls:
        rows[:, 12] = _slopes(turned[:, 3:6].astype(float), boundary.normals[among], boundary.beyond[among])
    return rows


def _angles(a: Numbers, b: Numbers) -> Numbers:
    return np.asarray(np.arctan2(np.sqrt(np.square(np.cross(a, b)).sum(axis=-1)), (a * b).sum(axis=-1)))


def _slopes(axes: Numbers, normals: Numbers, beyond: Numbers) -> Numbers:
    """A node's cone holds its children's. A triangle's holds the normals on both sides of each silhouette."""
    slopes, nodes, below = np.full(len(axes), -1.0), len(axes) // 2, normals.astype(float)
    (triangle, side), spreads = np.nonzero(beyond.any(axis=2)), np.zeros(len(normals))
    parents = axes[nodes + triangle // 2]
    np.maximum.at(spreads, triangle, _angles(parents, beyond[triangle, side]) - _angles(parents, below[triangle]))
    bent = np.bincount(triangle, minlength=len(normals)) > 0
    while nodes:
        firsts, parents = np.arange(0, len(below), 2), nodes + np.arange(len(below)) // 2
        spreads = np.maximum.reduceat(_angles(axes[parents], below) + spreads, firsts)
        bent, below = np.logical_or.reduceat(bent, firsts), axes[parents[firsts]]
        steepest = np.where(spreads < math.pi / 2 - 2 * _SLACK, np.tan(spreads + _SLACK), NOWHERE)
        slopes[parents[firsts]], nodes = np.where(bent, steepest, -steepest), nodes // 2
    return slopes
