"""Frames' diagnostics, which are all that the plots show, as a table."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simloupe.dumps.outputs import check_outputs
from simloupe.dumps.reader import Dump
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.saving import replacing
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.viewing.tools import plots_of


def check_plots(scene: Scene, path: Path) -> None:
    if not plots_of(scene.parameters):
        raise InputError(f"{scene.name} has no plots. Leave out --plots.")
    if path.suffix.lower() != ".csv":
        raise InputError(f"Plots are saved as CSV, and {path.name} names another format. End it in .csv.")
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")


def save_plots(scene: Scene, records: Mapping[int, Mapping[str, Any]], path: Path) -> None:
    """A row for each frame. A title ends in its unit, where the scene has units."""
    plots = plots_of(scene.parameters)
    units = {name: plot.unit for plot in plots for name in plot.series} | {plot.x: plot.x_unit for plot in plots}
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["frame", *(f"{name} [{units[name]}]" if units.get(name) else name for name in names)])
        writer.writerows([index, *map(records[index].get, names)] for index in sorted(records))


def save_stored_plots(dump: Dump, path: Path) -> None:
    check_plots(dump.scene, path)
    check_outputs([path], dump.inputs)
    if not any(dump.metadata.diagnostics):
        raise InputError(f"{dump.files.metadata} records no diagnostics. Make the dump again, with --plots.")
    save_plots(dump.scene, dict(enumerate(dump.metadata.diagnostics)), path)
