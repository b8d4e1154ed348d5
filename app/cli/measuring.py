"""`bench`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simloupe.cli import options
from simloupe.cli.options import Backend, Tiers
from simloupe.cli.viewing import require_window
from simloupe.scenes.errors import InputError

if TYPE_CHECKING:
    from simloupe.bench.rows import Row
    from simloupe.scenes.scene import Scene


def bench(
    workload: Annotated[str | None, typer.Argument(help="A preset; by default, each that can be timed.")] = None,
    backend: options.BackendOption = Backend.auto,
    tiers: options.TiersOption = Tiers.exact,
    size: options.SizeOption = None,
    assignments: options.SetOption = None,
    plain: Annotated[bool, typer.Option("--plain", help="Add the plain Taichi loops, as a baseline.")] = False,
    window: Annotated[
        str | None, typer.Option(metavar="WxH", help="Time the real window, with a view of this size.")
    ] = None,
    writing: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Time a dump in this folder, beside a plain write.")
    ] = None,
) -> None:
    """Print timing rows as JSON Lines."""
    from simloupe.scenes.registry import presets

    names = [name for name, scene in presets().items() if scene.model.classic != bool(window)]
    scenes = [options.chosen_scene(name, size, assignments) for name in ([workload] if workload else names)]
    if window:
        require_window(backend)
        from simloupe.ui.benchmark import window_rows

        rows = window_rows(scenes, tiers.names, backend.value, options.parse_size(window))
    elif writing or scenes[0].model.workloads:
        rows = _headless_rows(scenes, tiers.names, backend.value, plain, writing)
    else:
        raise InputError(f"{workload} is not a benchmark workload. Choose from {', '.join(names)}, or use --window.")
    failed = False
    for row in rows:
        print(json.dumps(row), flush=True)
        failed |= row.get("status") == "failed"
    if failed:
        raise typer.Exit(options.CHECK_FAILED)


def _headless_rows(
    scenes: list["Scene"], tiers: list[str], backend: str, plain: bool, writing: Path | None
) -> Iterator["Row"]:
    from simloupe.bench.kernels import kernel_rows
    from simloupe.bench.rows import meta_row
    from simloupe.bench.writing import writing_rows
    from simloupe.kernels import device

    running = device.start(backend)
    yield meta_row(running.name, running.backend)
    for scene in scenes:
        for tier in tiers:
            yield from writing_rows(scene, tier, backend, writing) if writing else kernel_rows(scene, tier, plain)
