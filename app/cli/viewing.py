"""`gui`, `play` and `list`."""

import os
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from simloupe.cli import options
from simloupe.cli.options import Backend, Tier
from simloupe.kernels import driver
from simloupe.scenes.errors import InputError

Screenshot = Annotated[
    Path | None, typer.Option(metavar="PNG", help="Save the window once a frame is shown and checked, then exit.")
]


def require_window(backend: Backend) -> None:
    """Qt aborts the process when it finds no display, so that is checked first."""
    if backend is Backend.cuda:
        driver.cards()
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError(
            "There is no display for the window. Run it on a desktop, set QT_QPA_PLATFORM=offscreen, "
            "or use `simloupe dump`."
        )


def gui(
    scene: Annotated[str | None, typer.Argument(help=options.SCENE_HELP)] = None,
    screenshot: Screenshot = None,
    backend: options.BackendOption = Backend.auto,
    tier: options.TierOption = Tier.exact,
    size: options.SizeOption = None,
    assignments: options.SetOption = None,
) -> None:
    """Open the window."""
    from simloupe.scenes.registry import DEFAULT_PRESET

    chosen = options.chosen_scene(scene or DEFAULT_PRESET, size, assignments)
    require_window(backend)
    from simloupe.ui.application import run

    raise typer.Exit(run(chosen, backend.value, tier.value, screenshot))


def play(
    directory: options.Folder,
    workload: options.WorkloadOption = None,
    screenshot: Screenshot = None,
    backend: options.BackendOption = Backend.auto,
    assignments: options.SetOption = None,
) -> None:
    """Replay a dump in the window. --set changes how it looks."""
    from simloupe.dumps.reader import open_dump
    from simloupe.scenes.registry import parse_settings

    stored = open_dump(directory, workload).restyled(parse_settings(assignments or []))
    require_window(backend)
    from simloupe.ui.application import run

    raise typer.Exit(run(stored, backend.value, "exact", screenshot))


def list_presets(
    scene: Annotated[str | None, typer.Argument(help="List this scene's parameters instead.")] = None,
) -> None:
    """List the presets."""
    from simloupe.scenes.declared import declared
    from simloupe.scenes.registry import open_scene, presets

    if scene is None:
        for name, preset in presets().items():
            print(f"{name:26}{preset.model.kind:12}{preset.description}")
        return
    for entry in declared(open_scene(scene).parameters):
        value = textwrap.shorten(entry.text, 200, placeholder=" …") if not entry.is_short else entry.text
        print(f"{entry.key + ' = ' + value:37} {entry.help}")
