"""A whole picture of frame 0: the host's tape, the rays, the lighting and the pixels. Its flops are not counted."""

from collections.abc import Iterator

import numpy as np

from simloupe.kernels import device
from simloupe.kernels.arrays import DeviceArray
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.raymarch.sculpt import Sculpt
from simloupe.scenes.raymarch.sculpt_oracle import SculptOracle
from simloupe.scenes.raymarch.sculpt_simulation import SculptSimulation


def workloads(scene: Sculpt, tier: str) -> Iterator[Workload]:
    yield _picture(scene, tier, "tuned")
    yield _picture(scene.changed(bounds=False), tier, "plain")


def _picture(scene: Sculpt, tier: str, kernel: str) -> Workload:
    runner, canvas = Runner(SculptSimulation, scene, tier, scene.channels), DeviceArray(scene.cells, np.uint32)

    def launch() -> None:
        runner.seek(0, afresh=True)
        runner.simulation.paint("shade", canvas, scene.width, scene.height)

    about = (launch, runner.evidence, SculptOracle(scene), 0, 4 * scene.cells, kernel)
    slow = kernel == "plain" or not device.current().is_cuda
    return Workload(*about, note="a lit picture" + ", without bounds" * (not scene.bounds), slow=slow)
