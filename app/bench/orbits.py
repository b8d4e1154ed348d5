"""Whole runs of the integrators, each held to its problem's limit on the error before it is timed."""

import importlib.util
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from time import perf_counter_ns

import numpy as np

from simloupe.bench.rows import OURS, Row, failed_row, meta_row, missing_row, timing_row
from simloupe.kernels import device, limits
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.nbody.problems import OrbitProblem, problems
from simloupe.scenes.oracle import Numbers

# Sets a run up, and gives what takes it to its end and what then reads its rows.
Run = Callable[[], tuple[Callable[[], None], Callable[[], Numbers]]]
_SAMPLES, _NANOSECONDS = 9, 1e9  # at most, for one row


def orbit_rows(tiers: Sequence[str], backend: str, peers: bool, chosen: Iterable[OrbitProblem] = ()) -> Iterator[Row]:
    running, ceiling = device.start(backend), limits.measure()
    yield meta_row(
        running.name, running.backend, flops_limit=round(ceiling.flops), bytes_limit=round(ceiling.moved_bytes)
    )
    for problem in chosen or problems():
        for tier in tiers:
            with tempfile.TemporaryDirectory() as folder:
                yield _timed(problem, OURS, tier, problem.settings["integrator"], _ours(problem, tier, Path(folder)))
        if peers and not importlib.util.find_spec("rebound"):
            yield missing_row(problem.name, "rebound", "rebound is not installed")
        elif peers:
            from simloupe.bench.peers.in_rebound import forms

            for form, run in forms(problem):
                if (row := _timed(problem, "rebound", "fast", form, run, problem.peers_share))["status"] == "ok":
                    break
            yield row


def _ours(problem: OrbitProblem, tier: str, folder: Path) -> Run:
    np.save(path := folder / f"{problem.name}.npy", problem.rows)
    scene = open_scene(path, problem.settings)
    scene.with_settings({"dt": problem.settings["dt"] / 1024, "substeps": 1}).runner(tier, ["position"]).seek(1)
    runner = scene.runner(tier, ["position"])  # that one has compiled its kernels

    def read() -> Numbers:
        return np.vstack([problem.rows[:, 0], *runner.simulation.motion()]).T  # type: ignore[attr-defined]

    def prepare() -> tuple[Callable[[], None], Callable[[], Numbers]]:
        runner.seek(0)
        return lambda: runner.seek(1), read

    return prepare


def _timed(problem: OrbitProblem, system: str, tier: str, form: str, run: Run, share: float = 1) -> Row:
    times: list[float] = []
    while len(times) < _SAMPLES and sum(times) * share < _NANOSECONDS:
        finish, read = run()
        began = perf_counter_ns()
        finish()
        times.append((perf_counter_ns() - began) / share)
        if len(times) == 1:
            note = f"{form}: {problem.measure} is {(error := problem.error(read())):.2g}, against {problem.limit:g}"
            if not error <= problem.limit:
                return failed_row(problem.name, tier, note, system)
    note += f"; scaled from the first 1/{1 / share:.0f} of the run" * (share < 1)
    return timing_row(problem.name, "kernel_ns", tier, times, note=note, system=system)
