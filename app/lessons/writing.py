"""Writing a lesson as one file, which holds each step's whole scene and the files that those need."""

import tomllib
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from simloupe.dumps.outputs import check_outputs
from simloupe.lessons.bookmark import LESSON_MEGABYTES, LESSON_VERSION, MOST_STEPS, Bookmark, Lesson, Replay
from simloupe.lessons.packing import PACKED_MEGABYTES, Packer
from simloupe.lessons.reading import is_lesson
from simloupe.lessons.scripts import script_of
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.replacing import replacing
from simloupe.scenes.files.saving import scene_text
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.parameters import Parameters


def save_lesson(lesson: Lesson, path: Path) -> str:
    """Returns a sentence on whatever must be sent along with the file, or nothing."""
    check_outputs([path], [])
    if path.exists() and path.stat().st_size and not is_lesson(path):
        raise InputError(f"{path} is not a lesson, and would be destroyed. Choose another name.")
    writer = _StepWriter(path.parent.resolve())
    top = {"kind": "lesson", "version": LESSON_VERSION, "title": lesson.title, "description": lesson.description}
    text = partial(tomli_w.dumps, multiline_strings=True)
    # One at a time, since the library would put each of a list of short tables on one line.
    steps = [text({"step": writer.table(step)}).replace("[step]", "[[step]]", 1) for step in lesson.steps]
    files = writer.packer.tables()
    content = "\n".join([text(top), *steps, *([text({"files": files})] if files else [])])
    if len(lesson.steps) > MOST_STEPS or len(encoded := content.encode()) > LESSON_MEGABYTES << 20:
        raise InputError(f"A lesson may have {MOST_STEPS:,} steps and {LESSON_MEGABYTES} MB. Remove some steps.")
    with replacing(path) as temporary:
        temporary.write_bytes(encoded)
    if not writer.left_out:
        return ""
    return (
        f"It names {', '.join(dict.fromkeys(writer.left_out))}, which must be sent along with it: "
        f"a lesson carries no scripts or dumps, and at most {PACKED_MEGABYTES} MB of other files."
    )


class _StepWriter:
    def __init__(self, folder: Path) -> None:
        self.packer, self.left_out = Packer(), list[str]()
        self._folder = folder

    def table(self, step: Bookmark) -> dict[str, Any]:
        """What is as usual is left out."""
        moment, source = step.moment, step.moment.source
        table: dict[str, Any] = {"title": step.title, "note": step.note, "frame": moment.frame}
        table |= {"play_from": step.play_from, "plot": step.plot or None, "channel": moment.channel or None}
        table |= {"tier": moment.tier, "whole": moment.whole or None, "fault": moment.fault}
        table["split"] = moment.split if moment.split != 0.5 else None
        table["comparison"] = comparison = moment.comparison.model_dump(exclude_defaults=True) or None
        if isinstance(source, Replay):
            table["replay"] = self._replay(source)
        else:
            table["scene"] = self._scene(source)
            for key in moment.comparison.settings.keys() & set(source.parameters.attached()):
                assert comparison
                other = source.parameters.model_copy(update={key: str(moment.comparison.settings[key])})
                comparison["settings"][key] = self._attached(other, key)
        return {key: value for key, value in table.items() if value is not None}

    def _replay(self, replay: Replay) -> dict[str, Any]:
        table: dict[str, Any] = {"path": self._named(replay.path), "settings": dict(replay.settings)}
        table |= {"against": self._named(replay.against)} if replay.against else {}
        return table | ({"size": "{}x{}".format(*replay.size)} if replay.size else {})

    def _scene(self, scene: Scene) -> dict[str, Any]:
        table = tomllib.loads(scene_text(scene))
        table |= {key: self._attached(scene.parameters, key) for key in scene.parameters.attached()}
        if script := script_of(scene):
            table |= {"script": self._named(script), "imports": []}  # which running it finds again
        preview = {backend: dict(settings) for backend, settings in scene.preview.items() if settings}
        return table | ({"preview": preview} if preview else {})

    def _attached(self, parameters: Parameters, key: str) -> str:
        if not (given := getattr(parameters, key)):
            return ""
        path, attached = Path(given), {Path(getattr(parameters, one)) for one in parameters.attached()}
        parts = [one for one in parameters.input_files() if one not in attached]  # as of a snapshot in several files
        return self.packer.add([path, *parts]) or self._named(path)

    def _named(self, path: Path) -> str:
        """From the lesson's folder if it lies within, so that the folder can be sent whole."""
        self.left_out.append(path.name)
        return path.relative_to(self._folder).as_posix() if path.is_relative_to(self._folder) else str(path)
