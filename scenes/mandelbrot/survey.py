"""Fitting the iteration limit before an export."""

from simloupe.scenes.mandelbrot.limits import fitting_limit
from simloupe.scenes.mandelbrot.parameters import Mandelbrot

_CELLS, _FIRST_LIMIT = 4096, 1000


def survey(scene: Mandelbrot, backend: str, tier: str) -> dict[str, int]:
    """For `auto_limit`: what the deepest frame needs. The exact tier finds the same on every machine."""
    if not scene.auto_limit:
        return {}
    from simloupe.kernels import device  # these load Taichi, which listing a scene does not need
    from simloupe.scenes.core.runner import Runner
    from simloupe.scenes.mandelbrot.simulation import MandelbrotSimulation

    device.start(backend)
    view = scene.changed(frames=1, zoom=str(scene.deepest)).coarsened(_CELLS)
    runner, limit, tried = Runner(MandelbrotSimulation, view, "exact", ["count"]), _FIRST_LIMIT, set()
    while limit not in tried:
        tried.add(limit)
        runner.adopt(view.changed(iterations=limit))
        runner.seek(0)
        limit = fitting_limit(runner.read("count").ravel(), limit, scene.deepest)
    return {"fitted_limit": limit}
