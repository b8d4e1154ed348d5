"""`diff`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simloupe.cli import options
from simloupe.cli.progress import progress, say

if TYPE_CHECKING:
    from simloupe.verify.differences import FrameDifference


def diff(
    a: Annotated[Path, typer.Argument(metavar="A", help=options.FRAMES_HELP)],
    b: Annotated[Path, typer.Argument(metavar="B", help="Another.")],
    atol: Annotated[float, typer.Option("--atol", metavar="X", help="How far apart two cells may be.")] = 0,
    rtol: Annotated[float, typer.Option("--rtol", metavar="X", help="How much farther, as a share of B's value.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object of JSON.")] = False,
    workload: options.WorkloadOption = None,
    size: options.RawSizeOption = None,
) -> None:
    """Compare two runs' frames. Exits 1 if they differ."""
    from pydantic_core import to_json

    from simloupe.dumps.opening import open_pair
    from simloupe.scenes.oracle import check_tolerances
    from simloupe.verify.differences import by_frame, total_difference

    check_tolerances(atol, rtol)
    runs = open_pair(a, b, workload, options.parse_size(size) if size else None)
    for side, run in zip("AB", runs, strict=True):
        for note in run.scene.notes:
            say(f"{side}: {note}")

    def differences() -> Iterator["FrameDifference"]:
        with progress() as show:
            for one in by_frame(*runs, atol, rtol):
                yield one
                show(f"Compared {one.index + 1} of {min(map(len, runs))} frames", one.index + 1, min(map(len, runs)))

    found = total_difference(*runs, differences())
    if as_json:
        print(to_json(found, inf_nan_mode="strings").decode())
    (say if as_json else print)(str(found))
    if found.first:
        files = " and ".join(str(run.files.frame(found.first.frame)) for run in runs)
        (say if as_json else print)(f"frame {found.first.frame} is in {files}")
    if not found.agree:
        raise typer.Exit(options.CHECK_FAILED)
