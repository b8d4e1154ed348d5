"""Timing kernels by the host's clock, once their results have passed the oracle."""

import pkgutil
from collections.abc import Callable, Iterator
from time import perf_counter_ns

from simloupe.bench.rows import Row, failed_row, timing_row
from simloupe.kernels.device import synchronise
from simloupe.scenes.scene import Scene
from simloupe.verify.sampling import sampled_cells
from simloupe.verify.verdict import judge

_WARM_UPS = 3
# For each metric: samples, launches in a sample, and whether the synchronise is timed.
_METRICS = {
    "kernel_ns": (20, 1, True),
    "latency_ns": (20, 1, True),
    "dispatch_ns": (50, 1, False),
    "pipeline_ns": (5, 16, True),
}
_SLOW_METRICS = {"kernel_ns": (5, 1, True)}


def _sample(launch: Callable[[], None], launches: int, wait: bool) -> float:
    synchronise()
    began = perf_counter_ns()
    for _ in range(launches):
        launch()
    if wait:
        synchronise()
    return (perf_counter_ns() - began) / launches


def kernel_rows(scene: Scene, tier: str, plain: bool) -> Iterator[Row]:
    assert scene.model.workloads
    for workload in pkgutil.resolve_name(scene.model.workloads)(scene.parameters, tier):
        if workload.kernel == "plain" and not plain:
            continue
        workload.launch()
        verdict = judge(workload.oracle, workload.evidence(sampled_cells(scene.parameters, 0)))
        if not verdict.passed:
            yield failed_row(scene.name, tier, verdict.reason)
            continue
        for _ in range(0 if workload.slow else _WARM_UPS):
            workload.launch()
        about = {name: getattr(workload, name) for name in ("flops", "moved_bytes", "kernel", "form")}
        size = "m={m} n={n}".format(**scene.parameters.header(scene.channel(None)))
        for metric, (samples, launches, wait) in (_SLOW_METRICS if workload.slow else _METRICS).items():
            times = [_sample(workload.launch, launches, wait) for _ in range(samples)]
            yield timing_row(
                scene.name, metric, tier, times, **about, note="; ".join(filter(None, (size, workload.note)))
            )
