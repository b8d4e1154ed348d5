"""A whole run of `bench`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from simloupe.bench.rows import OURS, Row, meta_row
from simloupe.scenes.files.registry import catalogue
from simloupe.scenes.files.scene import Scene


@dataclass(frozen=True)
class Battery:
    """What one run of `bench` is to time, and beside which baselines."""

    scenes: Sequence[Scene]
    tiers: Sequence[str]
    backend: str = "auto"
    plain: bool = False
    peers: bool = False
    compiling: bool = False


def standard_workloads() -> list[str]:
    """The classic ones, and then a preset for each solver that they leave out."""
    timed = [name for name, heading in catalogue().items() if heading.classic or heading.benchmark]
    return sorted(timed, key=lambda name: not catalogue()[name].classic)


def rows(battery: Battery) -> Iterator[Row]:
    from simloupe.bench.compiling import compile_rows
    from simloupe.bench.kernels import kernel_rows
    from simloupe.kernels import device, limits

    running, ceiling = device.start(battery.backend), limits.measure()
    yield meta_row(
        running.name, running.backend, flops_limit=round(ceiling.flops), bytes_limit=round(ceiling.moved_bytes)
    )
    passed = []
    for scene in battery.scenes:
        tiers = list(battery.tiers)
        for row in kernel_rows(scene, battery.tiers, battery.plain, battery.peers):
            if row["status"] == "failed" and row["system"] == OURS and row["tier"] in tiers:
                tiers.remove(row["tier"])
            yield row
        passed += [(scene, tier) for tier in tiers]
    if battery.compiling:
        yield from compile_rows(passed, running.backend)
