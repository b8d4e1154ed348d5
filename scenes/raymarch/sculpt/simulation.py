"""Sculpted frames on the device."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.device import on_cuda
from simloupe.kernels.raymarch.lighting import VIEWS, colour_pixels, light
from simloupe.kernels.raymarch.packets import tuned_shape
from simloupe.kernels.raymarch.surfaces import PLANES, trace
from simloupe.kernels.tiers import FAST, Tier
from simloupe.scenes.core.grid import device_palette
from simloupe.scenes.core.runner import Runner
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.errors import RunError
from simloupe.scenes.raymarch.language.reader import read_shape
from simloupe.scenes.raymarch.sculpt.lights import SKIES
from simloupe.scenes.raymarch.sculpt.oracle import SculptOracle
from simloupe.scenes.raymarch.sculpt.parameters import Sculpt, SculptLook
from simloupe.scenes.raymarch.sculpt.programs import Programs
from simloupe.scenes.raymarch.sculpt.tape import Compiler, Tape
from simloupe.scenes.raymarch.simulation import TracedSimulation

PASSES = 8  # of a paused picture
_SCATTER = (0.7548776662466927, 0.5698402909980532)  # their multiples cover a pixel evenly
_RELAXATION = 0.85  # the share that is taken of the longest stride that a plane would allow
_PATIENCE = 8  # with a user's field, which may be far flatter at its surface than elsewhere
_STEPS_FOR_A_RAY, _STEPS_FOR_A_NODE = 200, 20  # nominal, as a `Slicer` takes them


class SculptSimulation(TracedSimulation[Sculpt]):
    planes = PLANES

    def __init__(self, parameters: Sculpt, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        self._compiler, self._programs = Compiler(), Programs()
        self._tape, self._samples, self._means = (DeviceArray(1) for _ in range(3))
        self._marching: dict[str, Any] = {}
        self._look: SculptLook | None = None  # of the last picture, if there has been one
        self._distance = 1.0  # from the camera to its target
        self._passes = 0
        self._last: tuple[Sculpt, int] | None = None  # the frame that was computed last
        self._next_tape: Tape | None = None
        self._lit_to = 0  # the threads of an abandoned pass that are done

    def compile_at_once(self) -> None:
        """From now on a frame waits for its shape to be compiled, and is never interpreted."""
        self._programs.hurried = True

    def upload(self, index: int) -> None:
        scene = self.parameters
        sight = scene.sight(index)
        tape = self._next_tape if self._follows(index) else None
        tape, self._next_tape = tape or self._compiler.tape(scene, index, sight), None
        self._programs.follow(tape, scene.shape)
        self._tape = self._tape.at_least(tape.words.size)
        self._tape.write(tape.words)
        has_a_field = read_shape(scene.shape).has_a_field
        self._marching = {
            "view": {name: vector.tolist() for name, vector in sight.view._asdict().items()},
            "size": (scene.width, scene.height),
            "far": scene.far,
            "steps": scene.steps * (_PATIENCE if has_a_field else 1),
            "finest": sight.finest_step(0),
            "growth": sight.growth,
            "relaxation": _RELAXATION * scene.relaxed,
            "plunge": -0.02 if has_a_field else -1e20,  # a user's slope may be too small
            "open_cuts": scene.open_cuts,
            "end_of_nodes": tape.end_of_nodes,
        }
        self._samples = self._compiler.tables.on_device()

    def compute(self, index: int) -> Iterator[None]:
        self.upload(index)
        scene = self.parameters
        camera = scene.camera_at(index)
        self._distance, self._passes, self._lit_to = math.dist(camera.position, camera.target), 0, 0
        frame = (tuned_shape(), self._marching, self._tape, self._samples, self.values)
        done = 0
        while done < self.threads():
            done = self._cast(self.tier, trace, frame, done)
            yield
        if self._look and scene.look.show == "colour":  # it will be painted, and here the work can still be dropped
            yield from self.refine()
        playing, self._last = self._follows(index), (scene, index)
        if playing and on_cuda():  # the host is free while kernels run
            with suppress(RunError):  # that frame will say so, if it is ever asked for
                self._next_tape = self._compiler.tape(scene, index + 1, scene.sight(index + 1))

    def _follows(self, index: int) -> bool:
        return self._last is not None and self._last[0] is self.parameters and self._last[1] == index - 1

    def _form(self, tier: Tier, kernel: Any) -> tuple[Any, ...]:
        """An edit sends a shape back to the interpreter, which is many times slower."""
        return tier, kernel, self._programs.compiled

    def _cast(self, tier: Tier, kernel: Any, arguments: tuple[Any, ...], done: int) -> int:
        scene = self.parameters
        nodes = (max if scene.bounds else sum)(read_shape(scene.shape).work)
        launch = partial(self._programs.launch, tier, kernel, *arguments)
        return self.launch_span(self._form(tier, kernel), launch, _STEPS_FOR_A_RAY + _STEPS_FOR_A_NODE * nodes, done)

    def can_refine(self) -> bool:
        lit = self._look is not None and self.parameters.look.show == "colour"
        return lit and (self._passes < PASSES or self._look != self.parameters.look)

    def refine(self) -> Iterator[None]:
        scene, look = self.parameters, self.parameters.look
        if look != self._look:
            self._look, self._passes, self._lit_to = look, 0, 0
        lighting = SKIES[look.sky]._asdict() | vars(look)
        self._means = self._means.at_least(3 * scene.pixels)
        frame = (tuned_shape(), self._marching, self._tape, self._samples, self.values)
        lighting |= {"passes": self._passes, "within": [(0.5 + self._passes * stride) % 1 for stride in _SCATTER]}
        while self._lit_to < self.threads():
            self._lit_to = self._cast(FAST, light, (*frame, lighting, self._means), self._lit_to)
            yield
        self._passes, self._lit_to = self._passes + 1, 0

    def diagnostics(self, index: int) -> dict[str, float]:
        return {
            "mean_steps": self.values_of("steps").total() / self.parameters.pixels,
            "exhausted_rays": self.values_of("exhausted").total(),
        }

    def colour(self, channel: str, image: DeviceArray) -> None:
        scene = self.parameters
        if channel == "depth":
            farthest = min(scene.far, 2 * self._distance)  # spends the palette on what the camera looks at
            self.ramp(self.values_of(channel), image, "magma", (farthest, farthest / 5), contours=24)
            return
        if scene.look.show == "colour" and (not self._passes or self._look != scene.look):
            for _ in self.refine():
                pass
        sun, view = self._marching["view"]["sun"], VIEWS.index(scene.look.show)
        FAST.launch(colour_pixels, self.values, self._means, scene.pixels, sun, device_palette("magma"), view, image)


def workloads(scene: Sculpt, tier: str) -> Iterator[Workload]:
    """Whole pictures, played from frame 0: the host's tape, rays, lighting and pixels. No flops are counted."""
    yield _picture(scene, tier, "tuned")
    yield _picture(scene.changed(bounds=False), tier, "plain")


def _picture(scene: Sculpt, tier: str, kernel: str) -> Workload:
    runner, canvas = Runner(SculptSimulation, scene, tier, ("shade", "depth")), DeviceArray(scene.pixels, np.uint32)
    runner.simulation.compile_at_once()
    frames = count()

    def launch() -> None:
        runner.seek(next(frames))
        runner.simulation.paint("shade", canvas, scene.width, scene.height)

    about = (launch, runner.evidence, SculptOracle(scene), 0, 4 * scene.pixels, kernel)
    slow = kernel == "plain" or not on_cuda()
    return Workload(*about, note="a lit picture" + ", without bounds" * (not scene.bounds), slow=slow)
