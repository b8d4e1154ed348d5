"""`find`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from simloupe.cli import options
from simloupe.cli.options import Backend
from simloupe.cli.progress import progress, say
from simloupe.scenes.errors import InputError


def find(
    scene: Annotated[str, typer.Argument(metavar="SCENE", help=options.SCENE_HELP)],
    at: Annotated[str | None, typer.Option(metavar="X,Y", help="Start from this pixel, and not the centre.")] = None,
    depth: Annotated[float | None, typer.Option(metavar="X", help="How much of the way to go, such as 0.5.")] = None,
    state: Annotated[Path | None, typer.Option("--save-state", metavar="FILE", help="Save it as a location.")] = None,
    backend: options.BackendOption = Backend.auto,
    size: options.SizeOption = None,
    assignments: options.SetOption = None,
) -> None:
    """Zoom to the minibrot nearest a place in the last frame, by Newton's method. Prints its settings as JSON."""
    opened = options.chosen_scene(scene, size, assignments, newton_depth=depth)
    from simloupe.dumps.outputs import check_outputs
    from simloupe.kernels import device
    from simloupe.scenes.core.protocols import FindsPlaces, ReportsActivity
    from simloupe.scenes.files.saving import inputs_beside_state, save_state, state_format

    place = None if at is None else _from_centre(at, opened.parameters.width, opened.parameters.height)
    if state:
        state_format(opened, state)
        check_outputs([state], inputs_beside_state(opened, state))
    device.start(backend.value)
    if opened.parameters.always_retuned:
        opened = opened.surveyed(backend.value, "exact")
    runner = opened.runner("exact", [opened.channel(None)])
    if not isinstance(simulation := runner.simulation, FindsPlaces):
        raise InputError("This scene has no places to find. Give a Mandelbrot scene or a location.")
    search = simulation.find(place, opened.parameters.frames - 1)
    with progress() as show:
        try:
            while True:
                next(search)
                show(simulation.activity if isinstance(simulation, ReportsActivity) else "", 0, None)
        except StopIteration as finished:
            effect = finished.value
    say(effect.message)
    print(json.dumps({key: value for key, value in effect.settings.items() if value != ()}), flush=True)
    if state:
        there = opened.with_settings(effect.settings)
        runner.adopt(there.parameters)
        save_state(there, runner, state)


def _from_centre(text: str, width: int, height: int) -> tuple[float, float]:
    """In heights of the picture."""
    from simloupe.scenes.settings.sources import number_or_nan

    parts = [number_or_nan(part) for part in text.strip("()[] ").split(",")]
    if len(parts) != 2 or not (0 <= parts[0] < width and 0 <= parts[1] < height):
        raise InputError(
            f"--at {text} is not a pixel of the {width}x{height} picture. Give its column and row, as X,Y."
        )
    return (parts[0] + (1 - width) / 2) / height, (parts[1] + (1 - height) / 2) / height
