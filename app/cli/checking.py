"""`verify`, `conformance` and `doctor`."""

import json
import os
import platform
from collections import Counter
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Annotated

import typer

from simloupe.cli import options
from simloupe.cli.options import Backend, Tiers
from simloupe.cli.progress import progress, say
from simloupe.kernels import driver
from simloupe.scenes.errors import InputError
from simloupe.scenes.shell import command_text

if TYPE_CHECKING:
    from simloupe.dumps.reader import Dump
    from simloupe.scenes.files.scene import Scene
    from simloupe.verify.report import Tally

_LIKE_FAILURES_SHOWN = 3


def verify(
    directory: options.Folder,
    workload: options.WorkloadOption = None,
    frame: Annotated[int | None, typer.Option(metavar="N", help="Check this frame alone.")] = None,
    backend: options.BackendOption = Backend.auto,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="How long a frame's check may take.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each frame.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if a frame is unconfirmed.")] = False,
    reference: options.ReferenceOption = None,
    atol: options.AtolOption = 0,
    rtol: options.RtolOption = 0,
    frames: Annotated[int | None, typer.Option(metavar="N", min=1, help="How many of a script's to run.")] = None,
    channel: Annotated[str | None, typer.Option(metavar="NAME", help="Check this field of a script alone.")] = None,
    assignments: options.SetOption = None,
    size: options.RawSizeOption = None,
) -> None:
    """Check stored frames against the host oracle or --reference, or run a script and check that."""
    from simloupe.dumps.opening import names_in

    if seconds is not None and not seconds > 0:
        raise InputError(f"--seconds must be more than 0, not {seconds:g}. Give inf for whole frames at any cost.")
    if backend is Backend.cuda:
        driver.cards()
    given = options.chosen_reference(reference, atol, rtol)
    if directory.suffix.lower() == ".py" and not directory.is_dir():
        scene = options.chosen_scene(str(directory), None, assignments).with_reference(given)
        _conclude([_report_script(scene, frames, backend.value, channel, as_json)], strict)
        return
    if frames or channel or assignments:
        raise InputError("--frames, --channel and --set are for a script. A dump is checked as it was made.")
    dumps = [
        options.chosen_frames(directory, name, size).with_reference(given)
        for name in ([workload] if workload else names_in(directory))
    ]
    _conclude([_report(dump, frame, backend.value, seconds, as_json) for dump in dumps], strict)


def _conclude(tallies: list["Tally"], strict: bool) -> None:
    if any(tally.statuses["failed"] or (strict and tally.statuses["unconfirmed"]) for tally in tallies):
        raise typer.Exit(options.CHECK_FAILED)


def _report_script(scene: "Scene", frames: int | None, backend: str, channel: str | None, as_json: bool) -> "Tally":
    from pydantic_core import to_json

    from simloupe.verify import scripts
    from simloupe.verify.report import Tally

    tally, tell = Tally(), say if as_json else print
    for found in scripts.verify(scene, frames or scripts.USUAL_FRAMES, backend, channel):
        if isinstance(found, str):
            tell(f"{scene.name}: {found}")
            continue
        tally.add(found)
        if as_json:
            print(to_json({"workload": scene.name} | found.summary(), inf_nan_mode="null").decode(), flush=True)
        elif found.fault and len(tally.faults[found.fault]) == 1:
            print(f"{scene.name}: frame {found.index}: {found.reason}", flush=True)
    for text in tally.lines():
        tell(f"{scene.name}: {text}")
    return tally


def _report(dump: "Dump", frame: int | None, backend: str, seconds: float | None, as_json: bool) -> "Tally":
    from pydantic_core import to_json

    from simloupe.verify import stored
    from simloupe.verify.report import Tally

    name = dump.files.workload
    if frame is not None and not 0 <= frame < len(dump):
        raise InputError(f"{name} has frames 0 to {len(dump) - 1}, and no frame {frame}.")
    indices = range(len(dump)) if frame is None else [frame]
    tally = Tally()
    with progress() as show:
        for done, finding in enumerate(stored.verify(dump, indices, backend, seconds), start=1):
            tally.add(finding)
            if as_json:
                print(to_json({"workload": name} | finding.summary(), inf_nan_mode="null").decode(), flush=True)
            elif finding.fault and len(tally.faults[finding.fault]) <= _LIKE_FAILURES_SHOWN:
                print(f"{name}: frame {finding.index}: {finding.reason}")
                again = ["simloupe", "verify", *dump.arguments, "--frame", str(finding.index)]
                again += ["--seconds", f"{seconds:g}"] if seconds else []
                again += dump.scene.reference.options() if dump.scene.reference else []
                print(f"  to reproduce: {command_text(again)}", flush=True)
            show(f"{name}: checked {done} of {len(indices)} frames", done, len(indices))
    for text in filter(None, [tally.counts(), *tally.lines(), dump.scene.oracle().caveat(dump.tier, dump.channel)]):
        (say if as_json else print)(f"{name}: {text}")
    return tally


def conformance(
    backend: options.BackendOption = Backend.auto,
    tiers: options.TiersOption = Tiers.both,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
) -> None:
    """Check the back end's arithmetic and primitives."""
    from simloupe.conformance import suite
    from simloupe.kernels import device

    tally = Counter[str]()
    for result in suite.conformance(backend.value, tiers.names):
        tally[result.status] += 1
        text = f"{result.status:12}{result.tier:7}{result.case:22}{result.detail}"
        print(json.dumps(asdict(result)) if as_json else text, flush=True)
    counts = ", ".join(f"{tally[status]} {status}" for status in ("verified", "failed", "unsupported"))
    say(f"{device.current().name}: {counts}")
    if tally["failed"]:
        raise typer.Exit(options.CHECK_FAILED)


def doctor() -> None:
    """Show versions, the back ends found, and what to do about a missing one."""
    print(f"{'Python':20}{platform.python_version()} on {platform.platform()}")
    for package in ("simloupe", "taichi", "numpy", "PySide6-Essentials", "pyqtgraph", "pillow", "imageio-ffmpeg"):
        print(f"{package:20}{_version(package) or 'missing: install Simloupe again'}")
    print(
        f"{'distributed':20}{_version('distributed') or 'not installed: only --cluster needs it (the cluster extra)'}"
    )
    print(f"{'cpu':20}available: {platform.machine()}, {os.cpu_count()} cores")
    try:
        print(f"{'cuda':20}available: {', '.join(driver.cards())}")
    except driver.CudaUnavailableError as error:
        print(f"{'cuda':20}{error}")


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
