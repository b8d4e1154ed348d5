"""Making a poster. While the device computes a tile, threads check and keep the ones before it."""

import contextlib
import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from simloupe.dumps.outputs import MARK, check_outputs, check_room
from simloupe.export.job import Cancelled, Event, Meter, Notice, Outcome, Progress
from simloupe.export.poster.job import Poster, within_a_frame
from simloupe.export.poster.store import TileCheck, TileStore
from simloupe.export.poster.tiles import MadeTile, TileMaker, raw_channels
from simloupe.export.poster.writers import write_exr, write_png
from simloupe.kernels import device
from simloupe.scenes.files.replacing import put_in_place
from simloupe.scenes.files.saving import picture_notes
from simloupe.scenes.oracle import OutOfReachError
from simloupe.verify.verdict import judge

_TILES_IN_FLIGHT = 4
_COMPRESSED = 0.05  # the file's share of its tiles' bytes. It is on the low side, so one that would fit is not refused


def make_poster(poster: Poster, cancelled: Cancelled) -> Iterator[Event]:
    """Yields progress, and last an outcome. After a cancel or a failure the finished tiles stay, to be resumed."""
    poster = replace(poster, scene=poster.scene.surveyed(poster.backend, poster.tier).for_channel(poster.channel))
    check_outputs([poster.path], poster.scene.inputs)
    with TileStore(poster, "" if poster.cluster else device.start(poster.backend).name) as store:
        checks = store.kept()
        tile_bytes = math.prod(poster.size) * (3 * (1 + poster.is_deep) + 4 * len(raw_channels(poster)))
        check_room([(poster.path, tile_bytes * (1 - len(checks) / poster.tiles + _COMPRESSED))])
        if checks:
            yield Notice(f"Resuming after {len(checks)} finished tiles.")
        yield Progress(len(checks), poster.tiles, unit="tiles")
        with _tiles(poster, [number for number in range(poster.tiles) if number not in checks], cancelled) as tiles:
            if not checks:
                store.begin()
            meter = Meter(poster.tiles, "tiles")
            for number, check in _checked_and_kept(tiles, store):
                checks[number] = check
                yield meter.progress(len(checks))
        if len(checks) == poster.tiles:
            yield from _assemble(poster, store, cancelled)
        if whole := len(checks) == poster.tiles and not cancelled():
            put_in_place(store.picture, poster.path)
            store.clear()
    failed = {number: check for number, check in sorted(checks.items()) if check.status == "failed"}
    failures = tuple(f"{_named(poster, number)}: {check.reason}" for number, check in failed.items())
    yield Outcome(
        len(checks), poster.tiles, (poster.path,) * whole, failures, not whole, _summary(poster, checks), "tiles"
    )


@contextlib.contextmanager
def _tiles(poster: Poster, numbers: list[int], cancelled: Cancelled) -> Iterator[Iterable[MadeTile]]:
    if poster.cluster:
        from simloupe.export.cluster import Cluster

        with Cluster(poster, TileMaker) as cluster:
            yield cluster.made(numbers, cancelled)
    else:
        maker = TileMaker(poster)
        yield (made for number in numbers if not cancelled() and (made := maker.make(number, cancelled)))


def _checked_and_kept(tiles: Iterable[MadeTile], store: TileStore) -> Iterator[tuple[int, TileCheck]]:
    def finish(made: MadeTile) -> tuple[int, TileCheck]:
        store.keep(made.number, made.pixels, check := _checked(made))
        return made.number, check

    waiting = deque[Future[tuple[int, TileCheck]]]()
    with ThreadPoolExecutor(_TILES_IN_FLIGHT) as threads:
        for made in tiles:
            waiting.append(threads.submit(finish, made))
            while waiting and (len(waiting) > _TILES_IN_FLIGHT or waiting[0].done()):
                yield waiting.popleft().result()
        yield from (work.result() for work in waiting)


def _checked(made: MadeTile) -> TileCheck:
    if made.evidence is None:
        return TileCheck("unchecked")
    try:
        verdict = judge(made.scene.oracle(), made.evidence)
    except OutOfReachError as error:
        return TileCheck("unconfirmed", str(error))
    reason = "; ".join(filter(None, [verdict.reason or verdict.doubt, verdict.remedy]))
    return TileCheck(verdict.status, reason, verdict.checked)


def _assemble(poster: Poster, store: TileStore, cancelled: Cancelled) -> Iterator[Progress]:
    notes = picture_notes(poster.scene, poster.frame, within_a_frame(poster.size), poster.path.parent)
    notes = {"Software": MARK} | notes
    if poster.is_exr:
        writing = write_exr(store.picture, poster.size, store.strips(), notes)
    else:
        writing = write_png(store.picture, poster.size, poster.bits or 8, store.strips(), notes)
    meter = Meter(poster.size[1], "rows")
    with contextlib.closing(writing):
        for rows in writing:
            if cancelled():
                return
            yield meter.progress(rows)


def _named(poster: Poster, number: int) -> str:
    box = poster.box(number)
    return f"the tile at column {box.left}, row {box.top}" if poster.scene.parameters.is_grid else "the frame"


def _summary(poster: Poster, checks: Mapping[int, TileCheck]) -> tuple[str, ...]:
    statuses = Counter(check.status for check in checks.values())
    if statuses["unchecked"] == len(checks):
        return ()
    if not poster.scene.parameters.is_grid:
        first = checks.get(0, TileCheck("unchecked"))
        return (f"the frame's check: {first.status}" + f" ({first.reason})" * (first.status == "unconfirmed"),)
    others = "".join(f", {count} {status}" for status, count in statuses.items() if status != "passed")
    cells = sum(check.cells for check in checks.values())
    doubts = [f"unconfirmed: {check.reason}" for check in checks.values() if check.status == "unconfirmed"]
    return f"{statuses['passed']} of {len(checks)} tiles passed their checks{others} ({cells:,} cells)", *doubts[:1]
