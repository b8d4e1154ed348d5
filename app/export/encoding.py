"""Making movies and stills from a dump."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from simloupe.dumps.outputs import check_outputs, check_room
from simloupe.dumps.reader import Dump, FrameError
from simloupe.export import movies
from simloupe.export.job import Cancelled, Event, Meter, Notice, Outcome, Pictures
from simloupe.export.painter import Painter
from simloupe.kernels import device
from simloupe.scenes.errors import InputError


def encode(dump: Dump, pictures: Pictures, backend: str, cancelled: Cancelled) -> Iterator[Event]:
    """Paints a dump's frames. One that cannot be read, or has been altered, is named and left out."""
    if not pictures.wanted:
        raise InputError("There is nothing to write. Give --gif, --mp4 or --png.")
    size, shown = pictures.size_for(dump.scene), pictures.frames_of(len(dump))
    needs = movies.planned(pictures, dump.scene, shown)
    check_outputs(paths := [path for path, _ in needs], dump.inputs)
    movies.check_replaced(pictures, paths)
    present = sum(not dump.problem(index) for index in shown)
    check_room((path, size * present / len(shown)) for path, size in needs)
    if warning := movies.rate_warning(pictures):
        yield Notice(warning)
    device.start(backend)
    runner, painter = dump.scene.runner("exact", [dump.channel]), Painter(size, pictures.supersample)
    meter, done = Meter(present), 0
    with movies.sinks(pictures, replace(dump.scene, name=dump.files.workload), present) as sinks:
        for index in takewhile(lambda _: not cancelled(), shown):
            try:
                runner.replay(index, dump.channel, dump[index])
            except FrameError as error:
                yield Notice(f"{error}, and is left out.")
                continue
            picture = painter.paint(runner.simulation, dump.channel)
            for sink in sinks:
                sink.add(index, picture)
            yield meter.progress(done := done + 1)
        if not (done or cancelled()):
            raise FrameError(f"No frame of {dump.files.workload} can be read. Make the dump again.")
        whole = movies.finished(sinks, cancelled)
    if whole and (warning := movies.size_warning(pictures)):
        yield Notice(warning)
    yield Outcome(done, present, tuple(sink.path for sink in sinks if whole), cancelled=not whole)
