"""The public Python API. Kernels run in a process of their own, so nothing here loads Taichi."""

import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from simloupe.dumps.foreign import Size
from simloupe.dumps.opening import held_frames, names_stored_frames, open_frames, open_pair
from simloupe.dumps.reader import Dump
from simloupe.engine.remote import Remote
from simloupe.scenes.errors import InputError, RunError
from simloupe.scenes.files import registry
from simloupe.scenes.files.arrays import as_file, as_loops
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.oracle import Numbers, Reference, check_tolerances
from simloupe.scenes.settings.parsing import parse_size
from simloupe.verify import differences, scripts, stored
from simloupe.verify.report import Finding, Tally

__all__ = ["InputError", "RunError", "diff", "frames", "load", "presets", "probe", "verify"]

Source = str | os.PathLike[str] | ArrayLike | Mapping[str, ArrayLike]
Settings = Mapping[str, Any] | None
_CHOICES = {"tier": ("exact", "fast"), "backend": ("auto", "cuda", "cpu"), "check": ("warn", "raise", "off")}
_MOST_WALKS = 10**13


def presets() -> list[str]:
    """The names of the scenes that ship with Simloupe."""
    return list(registry.catalogue())


class Run(Iterator[Numbers]):
    """Yields each frame as a new array, and tells of the last one that it gave."""

    def __init__(self, remote: Remote, unrounded: bool, check: str) -> None:
        self._remote: Remote | None = remote
        self._unrounded, self._check, self._warned, self._next = unrounded, check, False, 0
        self._count, self.channel, self.notes, _ = remote.call("about")
        self.check: dict[str, Any] | None = None  # as `verify --json` prints it

    def __next__(self) -> Numbers:
        if not self._remote or self._next >= self._count:
            raise StopIteration
        index, self._next = self._next, self._next + 1
        try:
            values, finding = self._remote.call("frame", index, self._unrounded, self._check != "off")
        except (InputError, RunError):
            self.close()
            raise
        self.check = finding and finding.summary()
        if finding and finding.fault:
            remedy = finding.verdict and finding.verdict.remedy
            message = f"Frame {index} is {finding.fault}: {finding.reason}." + f" Remedy: {remedy}" * bool(remedy)
            if self._check == "raise":
                raise RunError(message)
            if not self._warned:
                self._warned = True
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        return np.asarray(values)

    @property
    def diagnostics(self) -> dict[str, float]:
        """Figures such as energy. They are worked out only when asked for."""
        return dict(self._remote.call("diagnostics")) if self._remote else {}

    def close(self) -> None:
        """Frees its memory on the device, as dropping it does."""
        self._remote = None


@dataclass(frozen=True, repr=False)
class Report:
    """What `verify` found. It is true only if every frame passed."""

    verdict: str  # "passed", "failed" or "unconfirmed"
    frames: list[dict[str, Any]]  # as `verify --json` prints them
    text: str

    def __bool__(self) -> bool:
        return self.verdict == "passed"

    def __repr__(self) -> str:
        return self.text


def frames(
    scene: Source,
    settings: Settings = None,
    *,
    channel: str | None = None,
    tier: str = "exact",
    backend: str = "auto",
    dtype: DTypeLike = np.float32,
    check: str = "warn",
) -> Run:
    """Runs a preset, a file, a script, or an array of bodies or of vertices, and yields each frame as a new array.

    `settings` takes the keys of `--set`. A picture's shape is (rows, columns), that of bodies is (3, bodies), and that
    of single walks is (walks,). A frame that fails its check gives a warning, or with `check="raise"` a `RunError`.
    """
    _check_choices(check=check)
    if dtype not in (np.float32, np.float64, float, "float32", "float64"):
        raise InputError(f"There is no dtype {dtype!r}. Choose from float32, float64.")
    return Run(_started(scene, settings, channel, tier, backend), np.dtype(dtype) == np.float64, check)


def load(directory: str | os.PathLike[str], workload: str | None = None, *, size: Size | str | None = None) -> Dump:
    """The frames of a dump, of a folder of numbered files, or of a stack. Each is read when it is indexed.

    `size` is the width and height of .f32 frames with no metadata. A missing, short or altered one raises `InputError`.
    """
    return open_frames(Path(directory).absolute(), workload, _size(size), frames_only=True)


def verify(
    source: Source,
    settings: Settings = None,
    *,
    channel: str | None = None,
    tier: str = "exact",
    backend: str = "auto",
    reference: str | os.PathLike[str] | Callable[[int, str], Any] | None = None,
    atol: float = 0.0,
    rtol: float = 0.0,
    seconds: float | None = None,
    workload: str | None = None,
    size: Size | str | None = None,
) -> Report:
    """Checks every frame of what `load` takes or gives, or of a scene, which is run and not stored.

    `reference` is a function `(index, channel)` that returns the expected array, or a file that has one by that name.
    """
    _check_choices(tier=tier, backend=backend)
    if seconds is not None and not seconds > 0:
        raise InputError(f"seconds must be more than 0, not {seconds:g}.")
    given = Reference.named(reference, atol, rtol)
    if _is_stored(source, given):
        if settings or channel:
            raise InputError("Stored frames take no settings or channel. Give a scene, or leave them out.")
        dump = _stored(source, "frames", workload, size).with_reference(given)
        findings = _collected(backend, given, stored.verify, dump, range(len(dump)), backend, seconds)
        return _report(findings, *dump.scene.notes, dump.scene.oracle().caveat(dump.tier, dump.channel))
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".py":
        if tier != "exact":
            raise InputError("A script is checked in the exact tier, and compared with the fast one. Leave out tier.")
        scene = open_scene(Path(source), settings).with_reference(given)
        count = scene.parameters.frames if "frames" in (settings or {}) else scripts.USUAL_FRAMES
        found = _collected(backend, given, scripts.verify, scene, count, backend, channel)
        return _report([one for one in found if isinstance(one, Finding)], *(one for one in found if type(one) is str))
    remote = _started(source, settings, channel, tier, backend, None if given and given.function else given)
    (count, name, _, caveat), findings = remote.call("about"), []
    for index in range(count):
        try:
            if given and given.function:  # which cannot be sent to another process
                findings.append(stored.against(given, index, name, remote.call("frame", index, False, False)[0]))
            else:
                findings.append(remote.call("verified", index, seconds))
        except RunError as error:
            findings.append(Finding(index, "failed", str(error), fault="wrong"))
            break
    return _report(findings, "" if given and given.function else caveat)


def probe(
    scene: Source,
    points: ArrayLike = (),
    settings: Settings = None,
    *,
    gradient: bool = False,
    flux: int | str | None = None,
    walks: float = 1_000_000,
    error: float = 0.0,
    tier: str = "exact",
    backend: str = "auto",
) -> list[dict[str, Any]]:
    """Estimates a solution at each point by random walks, and then the `flux` through a loop, a part or "all".

    It stops sooner once the standard error is below `error`.
    """
    try:
        places = np.array(points, float, ndmin=2)
    except (TypeError, ValueError):
        places = np.array(np.nan)
    if flux is not None and not places.size:
        places = np.zeros((0, 2))
    if places.shape[1:] not in ((2,), (3,)) or not np.isfinite(places).all():
        raise InputError("points must be finite, with a row for each, such as [(0.5, 0.25)].")
    if not (1 <= walks <= _MOST_WALKS and walks == int(walks) and 0 <= error < math.inf):
        raise InputError("walks must be a whole number from 1 to 1e13, and error must be finite and not negative.")
    remote = _started(scene, settings, None, tier, backend)
    fluxes = [] if flux is None else [str(flux)]
    return list(remote.call("probe", list(map(tuple, places.tolist())), int(walks), error, gradient, 0, fluxes))


def diff(
    a: Source,
    b: Source,
    *,
    atol: float = 0.0,
    rtol: float = 0.0,
    workload: str | None = None,
    size: Size | str | None = None,
) -> differences.Difference:
    """Compares two runs: whatever `load` takes or gives, or arrays. Cells agree within `atol` + `rtol`·|b|."""
    check_tolerances(atol, rtol)
    if isinstance(a, str | os.PathLike) and isinstance(b, str | os.PathLike):
        first, second = open_pair(Path(a), Path(b), workload, _size(size))
    else:
        first, second = _stored(a, "a", workload, size), _stored(b, "b", workload, size)
    return differences.total_difference(first, second, differences.by_frame(first, second, atol, rtol))


def _check_choices(**given: str) -> None:
    for name, choice in given.items():
        if choice not in _CHOICES[name]:
            raise InputError(f"There is no {name} {choice!r}. Choose from {', '.join(_CHOICES[name])}.")


def _size(size: Size | str | None) -> Size | None:
    return None if size is None else parse_size(size if isinstance(size, str) else "x".join(map(str, np.ravel(size))))


def _started(
    scene: Source, settings: Settings, channel: str | None, tier: str, backend: str, reference: Reference | None = None
) -> Remote:
    _check_choices(tier=tier, backend=backend)
    files = {key for model in registry.models() for key in model.parameters.attached()}
    plain = {
        key: _sent(value) if key in files and value is not None else value for key, value in (settings or {}).items()
    }
    return Remote(backend, "simloupe.engine.tasks:LiveRun", backend, _sent(scene), plain, channel, tier, reference)


def _collected(
    backend: str, given: Reference | None, check: Callable[..., Iterator[Any]], *arguments: Any
) -> list[Any]:
    """A caller's function cannot be sent to another process, and no check that takes one loads Taichi here."""
    if given and given.function:
        return list(check(*arguments))
    return list(Remote(backend, "simloupe.engine.tasks:Collected", check, *arguments).call("items"))


def _sent(source: Any) -> Any:
    return (
        str(source) if isinstance(source, str) else Path(source) if isinstance(source, os.PathLike) else as_file(source)
    )


def _is_stored(source: Any, reference: Reference | None) -> bool:
    """Bodies and outlines take no reference, and have fewer axes than a stack."""
    if isinstance(source, str | os.PathLike):
        return source not in registry.catalogue() and names_stored_frames(Path(source))
    if reference or isinstance(source, Dump | Iterator):
        return True
    if isinstance(source, Sequence):
        return not as_loops(source) and np.ndim(source[:1]) > 2
    return np.ndim(source) > 2


def _stored(source: Any, name: str, workload: str | None, size: Size | str | None) -> Dump:
    if isinstance(source, str | os.PathLike):
        return open_frames(Path(source).absolute(), workload, _size(size))
    if isinstance(source, Dump):
        return source
    return held_frames(list(source) if isinstance(source, Iterator) else source, name, _size(size))


def _report(findings: Sequence[Finding], *notes: str) -> Report:
    tally = Tally()
    for finding in findings:
        tally.add(finding)
    verdict = next(one for one in ("failed", "unconfirmed", "passed") if tally.statuses[one])
    failures = [f"frame {one.index}: {one.reason}" for one in findings if one.fault][:3]
    lines = [*failures, tally.counts(), *tally.lines(), *notes]
    return Report(verdict, [one.summary() for one in findings], "\n".join(filter(None, lines)))
