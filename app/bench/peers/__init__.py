"""Baselines in other systems, which `bench --peers` times beside ours.

Each is written from the workload's definition in the plain way for its system, and is held to the same oracle. A
system's module has `BASELINES`: for each kind, a function from the classic parameters to a `Baseline`.
"""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from simloupe.scenes.core.workload import Workload
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.oracle import FOREIGN, Cells, Evidence, Numbers


@dataclass(frozen=True)
class Baseline:
    """Another system's version of a workload, ready to be timed."""

    launch: Callable[[], None]
    read: Callable[[], Numbers]  # waits for the result


@dataclass(frozen=True)
class Peer:
    """A system that has baselines, and the kinds of scene that they cover."""

    system: str
    backend: str
    module: str
    imports: str
    package: str  # what to install
    kinds: tuple[str, ...]
    tuned: bool  # with fast math, and whatever quicker launch the system has

    @property
    def installed(self) -> bool:
        return importlib.util.find_spec(self.imports) is not None


_PICTURES = ("nbody", "mandelbrot", "raymarch", "wos")
_ALL = (*_PICTURES, "softmax", "layernorm", "rmsnorm", "stencil", "warp2d", "ewchain")
PEERS = (
    Peer("warp", "cuda", "in_warp", "warp", "warp-lang", _ALL, tuned=False),
    Peer("warp-tuned", "cuda", "in_warp", "warp", "warp-lang", _ALL, tuned=True),
    Peer("cuda-c", "cuda", "in_cuda", "cupy", "CuPy", (*_PICTURES, "stencil", "warp2d"), tuned=True),
    Peer("pytorch", "cuda", "in_torch", "torch", "torch", ("softmax", "layernorm", "rmsnorm", "ewchain"), tuned=True),
    Peer("numba", "cpu", "in_numba", "numba", "numba", _PICTURES, tuned=True),
)
_TREECODE = Peer("pytreegrav", "cpu", "treecode", "pytreegrav", "pytreegrav", ("nbody",), tuned=True)
_SHAPES = Peer("cuda-c", "cuda", "shapes", "cupy", "CuPy", ("raymarch",), tuned=True)
_REBOUND = Peer("rebound", "cpu", "rebound_maps", "rebound", "rebound", ("ensemble",), tuned=True)


def _is_written_in_cuda(scene: Scene) -> bool:
    """One of those presets, at any size."""
    if scene.name not in importlib.import_module(f"{__name__}.shapes").SCENES:
        return False
    preset = open_scene(scene.name)
    return scene.model == preset.model and scene.differences_from(preset).keys() <= {"width", "height"}


def peers_of(scene: Scene, backend: str) -> list[Peer]:
    if scene.model.kind in _REBOUND.kinds:  # it has no form for a card, and is timed beside one all the same
        return [_REBOUND]
    candidates = PEERS if scene.model.classic else (_SHAPES,) if _is_written_in_cuda(scene) else (_TREECODE,)
    return [peer for peer in candidates if peer.backend == backend and scene.model.kind in peer.kinds]


def workloads(peer: Peer, scene: Scene, tier: str, ours: Workload) -> Iterator[Workload]:
    module = importlib.import_module(f"{__name__}.{peer.module}")
    if peer is _TREECODE:
        yield from module.workloads(scene.parameters, tier)
        return
    if peer is _SHAPES:
        yield from module.workloads(scene.name, scene.parameters, ours)
        return
    if peer is _REBOUND:
        yield from module.workloads(scene.parameters, ours)
        return
    baseline = module.BASELINES[scene.model.kind](scene.parameters, peer.tuned)

    def evidence(cells: Cells) -> Evidence:
        own = ours.evidence(cells)
        return replace(own, tier=FOREIGN, values={next(iter(own.values)): baseline.read().ravel()[cells]})

    yield replace(ours, launch=baseline.launch, evidence=evidence, kernel="plain")
