"""`verify`, `conformance` and `doctor`."""

import json
import os
import platform
import shlex
from collections import Counter
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Annotated

import typer

from simloupe.cli import options
from simloupe.cli.options import Backend, Tiers
from simloupe.cli.progress import StatusLine
from simloupe.kernels import driver
from simloupe.scenes.errors import InputError

if TYPE_CHECKING:
    from simloupe.dumps.reader import Dump


def verify(
    directory: options.Folder,
    workload: options.WorkloadOption = None,
    frame: Annotated[int | None, typer.Option(metavar="N", help="Check this frame alone.")] = None,
    backend: options.BackendOption = Backend.auto,
) -> None:
    """Check every dump in a folder against the host oracle."""
    from simloupe.dumps.reader import open_dump, workloads_in

    if backend is Backend.cuda:
        driver.cards()
    dumps = [open_dump(directory, name) for name in ([workload] if workload else workloads_in(directory))]
    if sum(_failed_frames(dump, frame, backend.value) for dump in dumps):
        raise typer.Exit(options.CHECK_FAILED)


def _failed_frames(dump: "Dump", frame: int | None, backend: str) -> int:
    from simloupe.verify import stored

    name = dump.files.workload
    if frame is not None and not 0 <= frame < len(dump):
        raise InputError(f"{name} has frames 0 to {len(dump) - 1}, and no frame {frame}.")
    indices = range(len(dump)) if frame is None else [frame]
    line, tally, doubts = StatusLine(), Counter[str](), set()
    for done, finding in enumerate(stored.verify(dump, indices, backend), start=1):
        tally[finding.status] += 1
        if verdict := finding.verdict:
            tally.update(checked=verdict.checked, excluded=verdict.excluded, sampled=not verdict.whole)
        if finding.status == "failed":
            line.clear()
            print(f"{name}: frame {finding.index}: {finding.reason}")
            again = ["simloupe", "verify", str(dump.files.directory), "--workload", name, "--frame", str(finding.index)]
            print(f"  to reproduce: {shlex.join(again)}", flush=True)
        elif finding.status == "unconfirmed":
            doubts.add(finding.reason)
        line.show(f"{name}: checked {done} of {len(indices)} frames")
    line.clear()
    extent = f"{tally['sampled']} frames too costly to check whole" if tally["sampled"] else "whole frames"
    print(
        f"{name}: {tally['passed']} of {len(indices)} frames passed, {tally['failed']} failed ({extent}; "
        f"{tally['checked']:,} cells, {tally['excluded']:,} left out as ill-conditioned)"
    )
    if doubts:
        print(f"{name}: {tally['unconfirmed']} frames are unconfirmed: {'; '.join(sorted(doubts))}")
    if caveat := dump.scene.oracle().caveat(dump.tier, dump.channel):
        print(f"{name}: {caveat}")
    return tally["failed"]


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
    StatusLine().say(f"{device.current().name}: {counts}")
    if tally["failed"]:
        raise typer.Exit(options.CHECK_FAILED)


def doctor() -> None:
    """Show versions, the back ends found, and what to do about a missing one."""
    print(f"{'Python':20}{platform.python_version()} on {platform.platform()}")
    for package in ("simloupe", "taichi", "numpy", "PySide6-Essentials", "pyqtgraph", "imageio", "imageio-ffmpeg"):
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
