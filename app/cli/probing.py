"""`probe`."""

import json
import math
import sys
from typing import Annotated

import typer

from simloupe.cli import options
from simloupe.cli.options import Backend, Tier
from simloupe.scenes.errors import InputError
from simloupe.scenes.settings.sources import number_or_nan

_MOST_WALKS = 10**13
_LOST = {"capped": "ran out of steps, which biases the mean. Raise cap.", "escaped": "slipped out of the domain."}


def probe(
    scene: Annotated[str, typer.Argument(metavar="SCENE", help=options.SCENE_HELP)],
    points: Annotated[list[str], typer.Option("--at", metavar="X,Y[,Z]", help="A point. Give it once for each.")],
    walks: Annotated[str, typer.Option(metavar="N", help="Walks from each point.")] = "1000000",
    error: Annotated[float, typer.Option(metavar="X", help="Stop sooner, once the standard error is below X.")] = 0.0,
    backend: options.BackendOption = Backend.auto,
    tier: options.TierOption = Tier.exact,
    size: options.SizeOption = None,
    assignments: options.SetOption = None,
) -> None:
    """Estimate a solution at points by random walks. Prints a line of JSON for each."""
    places, count = [_point(text) for text in points], _count(walks)
    if not 0 <= error < math.inf:
        raise InputError(f"--error {error} cannot be used. Give a standard error to aim for, such as 0.001.")
    opened = options.chosen_scene(scene, size, assignments)
    from simloupe.kernels import device
    from simloupe.scenes.core.protocols import Probeable

    device.start(backend.value)
    simulation = opened.runner(tier.value, [opened.channel(None)]).simulation
    if not isinstance(simulation, Probeable):
        raise InputError("This scene has no walks to probe with. Give a scene of kind wos, or an outline to import.")
    for result in simulation.probe(places, count, error):
        print(json.dumps(result), flush=True)
        where = f"At ({', '.join(f'{result[axis]:.9g}' for axis in 'xyz' if axis in result)})"
        for how, meaning in _LOST.items():
            if result.get(how):
                print(f"{where}, {result[how]:,} of {result['walks']:,} walks {meaning}", file=sys.stderr)
        if "warning" in result:
            print(f"{where}: {result['warning']}", file=sys.stderr)
        if result["stderr"] >= error > 0:
            print(f"{where}, the standard error is not yet below {error:g}. Raise --walks.", file=sys.stderr)


def _point(text: str) -> tuple[float, ...]:
    parts = [number_or_nan(part) for part in text.strip("()[] ").split(",")]
    if len(parts) not in (2, 3) or not all(map(math.isfinite, parts)):
        raise InputError(f"--at {text} is not a point. Write it as X,Y, such as -0.5,0.25, or as X,Y,Z.")
    return tuple(parts)


def _count(text: str) -> int:
    if not (1 <= (count := number_or_nan(text)) <= _MOST_WALKS and count.is_integer()):
        raise InputError(f"--walks {text} cannot be used. Give a whole number from 1 to 1e13, such as 100000 or 1e6.")
    return int(count)
