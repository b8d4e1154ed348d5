"""`bench`."""

import json
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simloupe.cli import options
from simloupe.cli.options import Backend, Tiers
from simloupe.cli.progress import progress
from simloupe.cli.viewing import require_window
from simloupe.scenes.errors import InputError

if TYPE_CHECKING:
    from simloupe.bench.rows import Row
    from simloupe.scenes.files.scene import Scene


def bench(
    workload: Annotated[str | None, typer.Argument(help="A preset, a file or orbits; by default, the battery.")] = None,
    backend: options.BackendOption = Backend.auto,
    tiers: options.TiersOption = Tiers.exact,
    size: options.SizeOption = None,
    assignments: options.SetOption = None,
    peers: Annotated[bool, typer.Option("--peers", help="Add other systems, such as CUDA C or REBOUND.")] = False,
    plain: Annotated[bool, typer.Option("--plain", help="Add our own untuned forms, as baselines.")] = False,
    compiling: Annotated[
        bool | None, typer.Option("--compile/--no-compile", help="Time compiling too, as the whole battery does.")
    ] = None,
    as_table: Annotated[bool, typer.Option("--table", help="Print a table instead of the rows.")] = False,
    chart: Annotated[Path | None, typer.Option(metavar="SVG", help="Also draw a chart.")] = None,
    window: Annotated[
        str | None, typer.Option(metavar="WxH", help="Time the real window, with a view of this size.")
    ] = None,
    writing: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Time a dump in this folder, beside a plain write.")
    ] = None,
    saving: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Time --save-state to such a file, and measure its memory.")
    ] = None,
) -> None:
    """Print timing rows as JSON Lines."""
    from simloupe.bench import battery
    from simloupe.dumps.outputs import check_outputs
    from simloupe.scenes.files.registry import presets
    from simloupe.verify.scripts import is_a_script

    if (window or writing or saving) and (as_table or chart or peers):
        raise InputError("--table, --chart and --peers are for kernels. Leave out --window, --writing and --saving.")
    if chart and (chart.suffix.lower() != ".svg" or not chart.parent.is_dir()):
        raise InputError(f"The chart cannot be written to {chart}. Give an .svg file in a folder that exists.")
    if workload == "orbits":
        if window or writing or saving or size or assignments:
            raise InputError("`bench orbits` times fixed problems. It takes --peers, --table and --chart.")
        from simloupe.bench.orbits import orbit_rows

        return _report(orbit_rows(tiers.names, backend.value, peers), as_table, chart)
    playable = [name for name, scene in presets().items() if not scene.model.classic and scene.parameters.frames > 1]
    names = playable if window else battery.standard_workloads()
    scenes = [options.chosen_scene(name, size, assignments) for name in ([workload] if workload else names)]
    check_outputs([chart] if chart else [], [path for scene in scenes for path in scene.inputs])
    if is_a_script(scenes[0]) and (as_table or chart):
        raise InputError("--table and --chart are for the battery's workloads. A script's rows are JSON Lines.")
    if window:
        require_window(backend)
        from simloupe.ui.benchmark import window_rows

        rows = window_rows(scenes, tiers.names, backend.value, options.parse_size(window))
    elif writing or saving:
        rows = _writing_rows(scenes, tiers.names, backend.value, writing, saving)
    elif is_a_script(scenes[0]):
        from simloupe.bench.scripts import script_rows

        rows = script_rows(scenes[0], tiers.names, backend.value, peers)
    elif scenes[0].model.workloads:
        compiling = not workload if compiling is None else compiling
        rows = battery.rows(battery.Battery(scenes, tiers.names, backend.value, plain, peers, compiling))
    else:
        raise InputError(f"{workload} is not a benchmark workload. Choose from {', '.join(names)}, or use --window.")
    _report(rows, as_table, chart)


def _report(rows: Iterator["Row"], as_table: bool, chart: Path | None) -> None:
    from simloupe.bench import report

    gathered = []
    with progress() if as_table else nullcontext() as show:
        for row in rows:
            gathered.append(row)
            show(f"Timing {row.get('workload', '')}", 0, None) if show else print(json.dumps(row), flush=True)
    if as_table:
        print(report.table(gathered))
    if chart:
        report.save_chart(gathered, chart)
    if any(row.get("status") == "failed" for row in gathered):
        raise typer.Exit(options.CHECK_FAILED)


def _writing_rows(
    scenes: list["Scene"], tiers: list[str], backend: str, folder: Path | None, state: Path | None
) -> Iterator["Row"]:
    from simloupe.bench.rows import meta_row
    from simloupe.bench.saving import saving_rows
    from simloupe.bench.writing import writing_rows
    from simloupe.kernels import device

    running = device.start(backend)
    yield meta_row(running.name, running.backend)
    for scene in scenes:
        for tier in tiers:
            yield from writing_rows(scene, tier, backend, folder) if folder else ()
            yield from saving_rows(scene, tier, state) if state else ()
