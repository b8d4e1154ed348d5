"""For a user's own tests."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from simloupe.kernels import driver
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.oracle import Reference
from simloupe.verify.scripts import USUAL_FRAMES, ReferenceCheck


def assert_matches_reference(
    script: str | Path,
    settings: Mapping[str, Any] | None = None,
    *,
    frames: int = USUAL_FRAMES,
    reference: str | Path | Callable[[int, str], Any] | None = None,
    atol: float = 0.0,
    rtol: float = 0.0,
    tier: str = "exact",
    backend: str = "auto",
) -> None:
    """Runs a class or a script, and holds every cell of its first frames to its reference.

    It fails on a wrong cell, on a NaN, and on a frame that the reference has no answer for, the first apart.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if tier not in ("exact", "fast") or backend not in ("auto", "cuda", "cpu") or frames < 1:
        raise InputError("The tier must be exact or fast, the backend auto, cuda or cpu, and frames at least 1.")
    if backend == "cuda":
        driver.cards()
    scene = open_scene(script, settings).with_reference(Reference.named(reference, atol, rtol))
    check = ReferenceCheck(scene, backend, tier)
    for index in range(frames):
        finding = check.next_frame()
        if finding.status == "failed" or (finding.status == "unconfirmed" and (index or frames == 1)):
            raise AssertionError(f"{scene.name}: frame {index} is {finding.fault or finding.status}: {finding.reason}")
