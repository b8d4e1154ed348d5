"""Timing kernels by the host's clock, once their results have passed the oracle."""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from time import perf_counter_ns

from simloupe.bench import peers
from simloupe.bench.rows import OURS, Row, failed_row, missing_row, timing_row
from simloupe.kernels import device, timing
from simloupe.kernels.launch import Repeated
from simloupe.scenes.core.workload import Workload
from simloupe.scenes.files.scene import Scene
from simloupe.verify.sampling import sampled_cells
from simloupe.verify.verdict import judge

_WARM_UPS = 3
_SAMPLES = 1 << 16  # of a launch's results, for work that depends on the data
# For each metric: samples, launches in a sample, and whether the synchronise is timed.
_METRICS = {
    "kernel_ns": (20, 1, True),
    "latency_ns": (20, 1, True),
    "dispatch_ns": (50, 1, False),
    "pipeline_ns": (5, 16, True),
}
_SLOW_METRICS = {"kernel_ns": (5, 1, True)}


def workloads_of(scene: Scene, tier: str) -> Iterator[Workload]:
    assert scene.model.workloads
    made: Iterator[Workload] = pkgutil.resolve_name(scene.model.workloads)(scene.parameters, tier)
    return made


def kernel_rows(scene: Scene, tiers: Sequence[str], plain: bool, with_peers: bool) -> Iterator[Row]:
    first = None
    for tier in tiers:
        for workload in workloads_of(scene, tier):
            if workload.kernel == "plain" and not plain:
                break  # baselines come last
            if scene.model.classic:
                workload = replace(workload, launch=Repeated(workload.launch), slow=False)
            yield from _timed(scene, tier, workload, OURS)
            first = first or workload
    for peer in peers.peers_of(scene, device.current().backend) if with_peers and first else ():
        assert first
        if not peer.installed:
            yield missing_row(scene.name, peer.system, f"{peer.package} is not installed")
            continue
        for workload in peers.workloads(peer, scene, "fast", first):
            yield from _timed(scene, "fast", workload, peer.system)


def _timed(scene: Scene, tier: str, workload: Workload, system: str) -> Iterator[Row]:
    workload.launch()
    done = _work_done(workload) if system == OURS else {}
    verdict = judge(workload.oracle, workload.evidence(sampled_cells(scene.parameters, 0)))
    if not (verdict.passed and verdict.conclusive):
        yield failed_row(scene.name, tier, verdict.reason or "no cell could be judged", system)
        return
    for _ in range(0 if workload.slow else _WARM_UPS):
        workload.launch()
    about = {name: getattr(workload, name) for name in ("flops", "moved_bytes", "kernel", "form")} | done
    size = "m={m} n={n}".format(**scene.parameters.header(scene.channel(None)))
    note = "; ".join(filter(None, (size, workload.note)))
    for metric, (samples, launches, wait) in (_SLOW_METRICS if workload.slow else _METRICS).items():
        times = [_sample(workload.launch, launches, wait) * workload.scale for _ in range(samples)]
        yield timing_row(scene.name, metric, tier, times, **about, note=note, system=system)


def _work_done(workload: Workload) -> dict[str, int]:
    """By its kernels' own counts, in a launch that is not timed."""
    with timing.recording(timing.Timings(samples=_SAMPLES)) as spent:
        workload.launch()
    flops, moved_bytes = (sum(work[part] for work in spent.work.values()) * workload.scale for part in range(2))
    return {"counted_flops": round(flops), "counted_bytes": round(moved_bytes)}


def _sample(launch: Callable[[], None], launches: int, wait: bool) -> float:
    """Every system on a card shares its primary context, so one synchronise serves them all."""
    device.synchronise()
    began = perf_counter_ns()
    for _ in range(launches):
        launch()
    if wait:
        device.synchronise()
    return (perf_counter_ns() - began) / launches
