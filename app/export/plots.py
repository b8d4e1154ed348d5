"""Frames' diagnostics, which are all that the plots show, as a table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from simloupe.dumps.outputs import check_outputs
from simloupe.dumps.reader import Dump
from simloupe.export.tables import save_table
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.replacing import check_folder
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.viewing.tools import Plot, plots_of

Records = Mapping[int, Mapping[str, Any]]  # diagnostics, by frame


def check_plots(scene: Scene, path: Path) -> None:
    if not plots_of(scene.parameters):
        raise InputError(f"{scene.name} has no plots. Leave out --plots.")
    if path.suffix.lower() != ".csv":
        raise InputError(f"Plots are saved as CSV, and {path.name} names another format. End it in .csv.")
    check_folder(path)


def plot_rows(
    plots: Sequence[Plot], runs: Sequence[tuple[str, Records]], only_plotted: bool = False
) -> list[dict[str, Any]]:
    """A row for each frame of each named run. A title ends in its unit, where the scene has units."""
    units = {name: plot.unit for plot in plots for name in plot.series} | {plot.x: plot.x_unit for plot in plots}
    plotted = {name for plot in plots for name in (plot.x, *plot.series, *plot.beside)}
    return [
        ({"run": run} if len(runs) > 1 else {})
        | {"frame": index}
        | {
            f"{name} [{units[name]}]" if units.get(name) else name: value
            for name, value in records[index].items()
            if name in plotted or not only_plotted
        }
        for run, records in runs
        for index in sorted(records)
    ]


def save_plots(scene: Scene, records: Records, path: Path) -> None:
    save_table(plot_rows(plots_of(scene.parameters), [("", records)]), path)


def save_stored_plots(dump: Dump, path: Path) -> None:
    check_plots(dump.scene, path)
    check_outputs([path], dump.inputs)
    if not any(dump.metadata.diagnostics):
        raise InputError(f"{dump.files.metadata} records no diagnostics. Make the dump again, with --plots.")
    save_plots(dump.scene, dict(enumerate(dump.metadata.diagnostics)), path)
