"""The heat sink by finite elements, in scikit-fem. The docs' figures are from its `compare` and `intervals`."""

import sys
import time

import numpy as np
import skfem
from scipy.spatial import Delaunay, KDTree
from scipy.stats import t
from skfem.helpers import dot, grad

from simloupe.kernels import device
from simloupe.scenes.files.opening import open_scene


def mesh_of(problem, size):
    """Delaunay's triangles on points along the boundary and a lattice that keeps clear of it."""
    boundary, rims = problem.boundary, []
    for loop in boundary.outline.loops:
        closed = np.vstack([loop, loop[:1]])
        reached = np.append(0, np.cumsum(np.hypot(*np.diff(closed, axis=0).T)))
        corners = reached[[0, -1]] if len(loop) > 100 else reached  # a circle is cut afresh, and finely
        counts = np.ceil(np.diff(corners) / size * (4 if len(loop) > 100 else 1)).astype(int)
        at = np.concatenate(
            [np.linspace(*one, endpoint=False) for one in zip(corners, corners[1:], counts, strict=False)]
        )
        rims.append(np.column_stack([np.interp(at, reached, axis) for axis in closed.T]))
    rim = np.concatenate(rims)
    x, y = np.meshgrid(*map(np.arange, rim.min(axis=0), rim.max(axis=0), (size, size)))
    inner = np.column_stack([(x + size / 2 * (np.arange(len(x))[:, None] % 2)).ravel(), y.ravel()])
    inner = inner[boundary.encloses(boundary.outline.framed(inner)) & (KDTree(rim).query(inner)[0] > 0.75 * size)]
    points = np.vstack([rim, inner])
    triangles = Delaunay(points).simplices
    a, b, c = points[triangles].swapaxes(0, 1)
    flat = np.abs((b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]) < 1e-9
    in_a_pipe = (triangles < len(rims[0])).all(axis=1) | (
        np.digitize(triangles, np.cumsum([*map(len, rims)])) == 1
    ).all(axis=1)
    kept = boundary.encloses(boundary.outline.framed((a + b + c) / 3)) & ~flat & ~in_a_pipe
    return skfem.MeshTri(points.T.copy(), triangles[kept].T.copy())


def heat_sink(problem, size):
    """Quadratic elements. Gives the basis and the solution."""
    basis = skfem.Basis(mesh := mesh_of(problem, size), skfem.ElementTriP2())
    stiffness = skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v)) + problem.absorption * u * v).assemble(basis)
    foot = skfem.FacetBasis(mesh, basis.elem, facets=mesh.facets_satisfying(lambda x: x[1] < 1e-9, True), intorder=40)
    chip = skfem.LinearForm(lambda v, w: 1.5 * (abs(w.x[0]) < 14) * v).assemble(foot)
    u, held = basis.zeros(), []
    for middle, value in ((-30, 70), (30, 45)):
        pipe = mesh.facets_satisfying(lambda x, middle=middle: np.hypot(x[0] - middle, x[1] - 10) < 5.01, True)
        held.append(basis.get_dofs(pipe).all())
        u[held[-1]] = value
    return basis, skfem.solve(*skfem.condense(stiffness, chip, x=u, D=np.concatenate(held)))


def at_pixels(problem, basis, u):
    """Each pixel takes the quadratic of whichever near triangle it is deepest in."""
    inside = problem.cells_inside()
    points, mesh = problem.boundary.outline.placed(problem.points_of(np.flatnonzero(inside)).T), basis.mesh
    near = KDTree(mesh.p[:, mesh.t].mean(axis=1).T).query(points, 8)[1]
    local = np.array([basis.mapping.invF(points.T[..., None], tind=one)[..., 0] for one in near.T])
    best, each = np.minimum(local.min(axis=1), 1 - local.sum(axis=1)).argmax(axis=0), np.arange(len(points))
    shapes = np.array([basis.elem.lbasis(local[best, :, each].T, corner)[0] for corner in range(6)])
    return (shapes * u[basis.element_dofs[:, near[each, best]]]).sum(axis=0)


def compare(seconds=30):
    scene = open_scene("wos_heat_sink")
    problem, inside = scene.parameters, scene.parameters.cells_inside().ravel()
    truth = at_pixels(problem, *heat_sink(problem, 0.5))
    print(f"{device.current().name}; u runs from {truth.min():.2f} to {truth.max():.2f}")
    for size in (4, 2):
        began = time.perf_counter()
        basis, u = heat_sink(problem, size)
        took, error = time.perf_counter() - began, at_pixels(problem, basis, u) - truth
        share = np.sqrt(np.mean(error**2)) / np.ptp(truth)
        print(f"scikit-fem, {basis.N:,} unknowns: {took:.3f} s with meshing; RMS error {share:.3%} of the range")
    scene.with_settings({"width": 8, "height": 8}).runner("exact", ["value"]).seek(0)  # compiles
    took, spent, began, worked = 0.0, 0.0, time.perf_counter(), time.process_time()
    runner = scene.runner("exact", ["value", "stderr"])
    for frame in range(10**4):
        runner.seek(frame)
        took, spent = took + time.perf_counter() - began, spent + time.process_time() - worked
        error, stderr = (runner.read(one).ravel()[inside] for one in ("value", "stderr"))
        error = error - truth
        share, said = (np.sqrt(np.mean(one**2)) / np.ptp(truth) for one in (error, stderr))
        if (0 < said < 0.01 and share < 0.01) or took > seconds:
            break
        began, worked = time.perf_counter(), time.process_time()
    print(
        f"Walks, {runner.diagnostics()['walks_per_pixel']} from each pixel: {took:.3f} s ({spent:.1f} s of CPU); "
        f"RMS error {share:.3%} of the range, and by `stderr` {said:.3%}",
        flush=True,
    )


def intervals(seeds=8, walks=16):
    """How many pixels' 95% intervals hold, by Student's t for so few walks."""
    scene = open_scene("wos_heat_sink").with_settings({"width": 320, "height": 202, "walks_per_frame": walks})
    truth, held = at_pixels(scene.parameters, *heat_sink(scene.parameters, 0.5)), []
    for seed in range(seeds):
        (runner := scene.with_settings({"seed": seed}).runner("exact", ["value", "stderr"])).seek(0)
        value, stderr = (runner.read(one)[scene.parameters.cells_inside()] for one in ("value", "stderr"))
        held.append(np.mean(np.abs(value - truth) <= t.ppf(0.975, walks - 1) * stderr))
    print(f"{np.mean(held):.1%} of the pixels' intervals hold, over {seeds} seeds of {walks} walks", flush=True)


if __name__ == "__main__":
    {"compare": compare, "intervals": intervals}[sys.argv[1]](*map(int, sys.argv[2:]))
