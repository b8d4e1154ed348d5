"""`probe`."""

import json
import math
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from simloupe.cli import options
from simloupe.cli.options import Backend, Tier
from simloupe.scenes.errors import InputError

_MOST_WALKS = 10**13
_LOST = {"capped": "ran out of steps, which biases the mean. Raise cap.", "escaped": "slipped out of the domain."}


def probe(
    scene: Annotated[str, typer.Argument(metavar="SCENE", help=options.SCENE_HELP)],
    points: Annotated[
        list[str] | None, typer.Option("--at", metavar="X,Y[,Z]", help="A point. Give it once for each.")
    ] = None,
    gradient: Annotated[bool, typer.Option("--gradient", help="Add the gradient at each point.")] = False,
    line: Annotated[
        int | None,
        typer.Option(metavar="N", min=2, max=100_000, help="Probe N places along a line through the points."),
    ] = None,
    fluxes: Annotated[
        list[str] | None,
        typer.Option("--flux", metavar="N", help="The flux through loop N, or where a formula holds, or `all`."),
    ] = None,
    table: Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Save the results as a table.")] = None,
    walks: Annotated[str, typer.Option(metavar="N", help="Walks for each result.")] = "1000000",
    error: Annotated[float, typer.Option(metavar="X", help="Stop sooner, once the standard error is below X.")] = 0.0,
    backend: options.BackendOption = Backend.auto,
    tier: options.TierOption = Tier.exact,
    size: options.SizeOption = None,
    assignments: options.SetOption = None,
) -> None:
    """Estimate a solution, its gradient or a flux by random walks. Prints a line of JSON for each."""
    places, count = [_point(text) for text in points or ()], _count(walks)
    if not places and (gradient or line or not fluxes):
        raise InputError("There is no point to probe. Give --at X,Y, or only --flux N.")
    if not 0 <= error < math.inf:
        raise InputError(f"--error {error} cannot be used. Give a standard error to aim for, such as 0.001.")
    opened = options.chosen_scene(scene, size, assignments)
    from simloupe.engine.probing import results_of
    from simloupe.export.tables import check_table, save_table
    from simloupe.kernels import device

    if table:
        check_table(table, opened.inputs)
    device.start(backend.value)
    simulation, results = opened.runner(tier.value, [opened.channel(None)]).simulation, []
    for result in results_of(simulation, places, count, error, gradient, line or 0, fluxes or ()):
        print(json.dumps(result), flush=True)
        results.append(result)
        for remark in _remarks(result, error):
            print(remark, file=sys.stderr)
    if table:
        save_table(results, table)
    if not all(result.get("balanced", True) for result in results):
        raise typer.Exit(options.CHECK_FAILED)


def _remarks(result: Mapping[str, Any], error: float) -> Iterator[str]:
    where = f"At ({', '.join(f'{result[axis]:.9g}' for axis in 'xyz' if axis in result)})"
    if "flux" in result:
        where = f"For loop {result['loop']}" if "loop" in result else f"Where {result['where']}"
    for how, meaning in _LOST.items():
        if result.get(how):
            yield f"{where}, {result[how]:,} of {result['walks']:,} walks {meaning}"
    if "warning" in result:
        yield f"{where}: {result['warning']}"
    if "gradient_warning" in result:
        yield f"{where}, for the gradient: {result['gradient_warning']}"
    if "walks" in result and max([result["stderr"], *result.get("gradient_stderr", ())]) >= error > 0:
        yield f"{where}, the standard error is not yet below {error:g}. Raise --walks."
    if not result.get("balanced", True):
        yield f"The fluxes sum to {result['flux']:.6g}, and should to {result['expected']:.6g}. Do not trust them."


def _point(text: str) -> tuple[float, ...]:
    from simloupe.scenes.settings.sources import number_or_nan

    parts = [number_or_nan(part) for part in text.strip("()[] ").split(",")]
    if len(parts) not in (2, 3) or not all(map(math.isfinite, parts)):
        raise InputError(f"--at {text} is not a point. Write it as X,Y, such as -0.5,0.25, or as X,Y,Z.")
    return tuple(parts)


def _count(text: str) -> int:
    from simloupe.scenes.settings.sources import number_or_nan

    if not (1 <= (count := number_or_nan(text)) <= _MOST_WALKS and count.is_integer()):
        raise InputError(f"--walks {text} cannot be used. Give a whole number from 1 to 1e13, such as 100000 or 1e6.")
    return int(count)
