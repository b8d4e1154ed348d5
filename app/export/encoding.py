"""Making movies and stills from a dump."""

from collections.abc import Iterator

from simloupe.dumps.reader import Dump, FrameError
from simloupe.export import movies
from simloupe.export.job import Cancelled, Event, Meter, Notice, Outcome, Pictures
from simloupe.export.painter import Painter
from simloupe.kernels import device
from simloupe.scenes.errors import InputError


def encode(dump: Dump, pictures: Pictures, backend: str, cancelled: Cancelled) -> Iterator[Event]:
    """Paints a dump's frames. One that cannot be read is named and left out."""
    if not pictures.wanted:
        raise InputError("There is nothing to write. Give --gif, --mp4 or --png.")
    size = pictures.size_for(dump.scene)
    problems = {index: problem for index in range(len(dump)) if (problem := dump.problem(index))}
    readable = [index for index in range(len(dump)) if index not in problems]
    if not readable:
        raise FrameError(f"No frame of {dump.files.workload} can be read: {problems[0]}.")
    for text in (movies.rate_warning(pictures), *(f"{problem}, and is left out." for problem in problems.values())):
        if text:
            yield Notice(text)
    device.start(backend)
    runner, painter = dump.scene.runner("exact", [dump.channel]), Painter(size, pictures.supersample)
    meter = Meter(len(readable))
    with movies.sinks(pictures, dump.files.workload, len(readable)) as sinks:
        for done, index in enumerate(readable):
            if cancelled():
                yield Outcome(done, len(readable), ())
                return
            runner.replay(index, dump.channel, dump[index])
            picture = painter.paint(runner.simulation, dump.channel)
            for sink in sinks:
                sink.add(index, picture)
            yield meter.progress(done + 1)
        for sink in sinks:
            sink.finish()
    yield Outcome(len(readable), len(readable), tuple(sink.path for sink in sinks))
