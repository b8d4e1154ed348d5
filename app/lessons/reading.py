"""Reading a lesson's file. Nothing that it names is run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from simloupe.engine.comparison import ComparisonSetup
from simloupe.engine.messages import FAULTS
from simloupe.lessons.bookmark import LESSON_MEGABYTES, LESSON_VERSION, MOST_STEPS, Bookmark, Lesson, Moment, Replay
from simloupe.lessons.packing import PackedFile, unpack
from simloupe.lessons.scripts import script_of, with_script
from simloupe.scenes.errors import InputError, suggestion
from simloupe.scenes.files.opening import named_errors
from simloupe.scenes.files.registry import as_declared, catalogue, from_recipe, models, preset
from simloupe.scenes.files.scene import Scene
from simloupe.scenes.settings.parsing import flattened, parse_size, refusal
from simloupe.scenes.settings.sources import SCENE_MEGABYTES, read_toml, stop_if_cancelled
from simloupe.scenes.viewing.tools import plots_of

_DIFFERENCE = "Difference"  # the plot that a comparison adds
_MARKS = re.compile(rb"""^(\xef\xbb\xbf)?[ \t]*(kind\W+lesson\b|\[\[\s*step\s*\]\])""", re.MULTILINE | re.IGNORECASE)
_Table = TypeVar("_Table", bound=BaseModel)


def _word(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


def _no_switch(given: Any) -> Any:
    if isinstance(given, bool):  # pydantic would take it for 0 or 1
        raise ValueError("it must be a frame's number")
    return given


_Frame = Annotated[int, Field(ge=0), BeforeValidator(_no_switch)]


class _LessonTable(BaseModel):
    """The top of the file."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    kind: Annotated[Literal["lesson"], BeforeValidator(_word)] = "lesson"
    version: int = Field(LESSON_VERSION, ge=1)
    title: str = ""
    description: str = ""
    scene: dict[str, Any] = {}
    step: list[dict[str, Any]] = []
    files: dict[str, PackedFile] = {}


class _ReplayTable(BaseModel):
    """A step's stored frames."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    path: str
    against: str = ""
    size: str = ""
    settings: dict[str, Any] = {}


class _StepTable(BaseModel):
    """One `[[step]]`."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    title: str = ""
    note: str = ""
    frame: _Frame = 0
    play_from: _Frame | None = None
    plot: str = ""
    channel: str = ""
    tier: Annotated[Literal["exact", "fast"], BeforeValidator(_word)] = "exact"
    comparison: dict[str, Any] = {}
    split: float = Field(0.5, ge=0, le=1)
    whole: bool = False
    fault: Annotated[str, BeforeValidator(_word)] = ""
    scene: dict[str, Any] = {}
    replay: dict[str, Any] = {}


def is_lesson(path: Path) -> bool:
    """By the look of its text, so that a lesson with a mistake is still told of as a lesson."""
    if path.suffix.lower() != ".toml" or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_MARKS.search(file.read(SCENE_MEGABYTES << 20)))


def read_lesson(path: Path) -> Lesson:
    """Every step's scene is made now, so that a mistake shows before the lecture and not during it."""
    with named_errors(path):
        given = _lowered(read_toml(path, LESSON_MEGABYTES, "a lesson"))
        if isinstance(version := given.get("version"), int) and version > LESSON_VERSION:
            raise InputError(f"The lesson's format is version {version}. Upgrade Simloupe to open it.")
        if isinstance(given.get("step"), dict):
            raise InputError("Each step must begin with [[step]], in double brackets.")
        top = _validated(_LessonTable, given)
        if len(top.step) > MOST_STEPS:
            raise InputError(f"It has {len(top.step):,} steps, and a lesson may have {MOST_STEPS:,}. Split it.")
        reader = _StepReader(path.resolve(), as_declared(top.scene), unpack(top.files))
        steps = []
        for number, table in enumerate(top.step, 1):
            stop_if_cancelled()
            try:
                steps.append(reader.bookmark(number, _validated(_StepTable, table)))
            except InputError as error:
                raise InputError(f"step {number}: {error}") from None
        return Lesson(top.title.strip() or path.stem, top.description.strip(), tuple(steps))


def _lowered(table: Mapping[str, Any]) -> dict[str, Any]:
    """Only its own keys: those within may be the names of files."""
    if len(lowered := {key.lower(): value for key, value in table.items()}) < len(table):
        raise InputError("A key is given twice, in different letter case. Keep one.")
    return lowered


def _validated(model: type[_Table], table: Mapping[str, Any]) -> _Table:
    given = _lowered(table)
    if unknown := [key for key in given if key not in model.model_fields]:
        raise InputError(f"There is no key {unknown[0]!r:.200} here. {suggestion(unknown[0], model.model_fields)}")
    if missing := [key for key, field in model.model_fields.items() if field.is_required() and key not in given]:
        raise InputError(f"{missing[0]} is missing. Add it.")
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise refusal(error) from None


def _plain(value: Any) -> Any:
    """A decimal becomes a float, or text if a float would lose some of its digits."""
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    return [_plain(part) for part in value] if isinstance(value, list) else value


@dataclass(frozen=True)
class _StepReader:
    path: Path
    shared: Mapping[str, Any]  # the scene of the steps that give none, or only some settings
    files: Mapping[str, Path]

    def bookmark(self, number: int, step: _StepTable) -> Bookmark:
        if step.fault and step.fault not in FAULTS:
            raise InputError(f"There is no fault {step.fault!r:.200}. {suggestion(step.fault, FAULTS)}")
        if step.play_from is not None and step.play_from > step.frame:
            raise InputError(f"play_from = {step.play_from} is after frame = {step.frame}, on which the step ends.")
        if step.replay and step.scene:
            raise InputError("It has both a scene and a replay. Keep one.")
        words = {key: value if key == "settings" else _word(value) for key, value in _lowered(step.comparison).items()}
        comparison = _validated(ComparisonSetup, words)
        settings = {key: _plain(value) for key, value in self._located(as_declared(comparison.settings)).items()}
        comparison = comparison.changed(settings=settings)
        source = self._replay(step.replay) if step.replay else self._scene(number, as_declared(step.scene))
        channel = step.channel.strip()
        if isinstance(source, Scene):
            channel = _checked_channel(source, channel)
            _check(source, step.frame, comparison)
        moment = Moment(source, step.frame, channel, step.tier, comparison, step.split, step.whole, step.fault or None)
        title = " ".join(step.title.split()) or f"Step {number}"
        return Bookmark(title, moment, step.note.strip(), _checked_plot(moment, step.plot.strip()), step.play_from)

    def _replay(self, table: Mapping[str, Any]) -> Replay:
        given, folder = _validated(_ReplayTable, table), self.path.parent
        return Replay(
            folder / given.path,
            folder / given.against if given.against else None,
            parse_size(given.size) if given.size else None,
            {key: _plain(value) for key, value in flattened(given.settings)},
        )

    def _scene(self, number: int, own: Mapping[str, Any]) -> Scene:
        stands_alone = "kind" in own or "preset" in own
        base, settings = (dict(own), {}) if stands_alone else (dict(self.shared), self._located(own))
        name = f"{self.path.stem}-{number}"
        if "kind" in base:
            header = {key: base.pop(key) for key in ("preview",) if key in base}
            words = {key: str(settings.pop(key)) for key in ("title", "description") if key in settings}
            scene = from_recipe(name, self._located(base) | header | words, self.path.parent, settings)
            chosen = frozenset([*dict(flattened(base)), *settings])
        elif "preset" in base:
            if (named := str(base.pop("preset")).strip().lower()) not in catalogue():
                raise InputError(f"There is no preset {named!r:.200}. {suggestion(named, catalogue())}")
            settings = self._located(base) | settings
            words = {key: str(settings.pop(key)) for key in ("title", "description") if key in settings}
            scene, chosen = preset(named).with_settings(settings), frozenset(settings)
            scene = replace(scene, title=words.get("title", scene.title), origin=None)
            scene = replace(scene, description=words.get("description", scene.description))
        else:
            raise InputError('It has no scene. Add one, as in scene = { preset = "nbody_planets" }.')
        if script := script_of(scene):
            scene = with_script(scene, self.path.parent / script)
        return replace(scene, chosen=chosen)

    def _located(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """By dotted keys, with each file's name made a path: that of the lesson's own copy, or else one beside it."""
        given = dict(flattened(settings))
        for model in models():
            for key, path in model.parameters.paths_from(self.path.parent, given).items():
                given[key] = str(self.files.get(str(given[key]), path))
        return given


def _checked_channel(scene: Scene, channel: str) -> str:
    """Only running a user's class or script can tell its channels."""
    if not channel or scene.model.takes_a_reference:
        return channel
    return scene.channel(channel if channel in scene.parameters.channels else channel.lower())


def _check(scene: Scene, frame: int, comparison: ComparisonSetup) -> None:
    if frame >= (frames := scene.parameters.frames):
        raise InputError(f"frame = {frame} is past the run's last, {frames - 1}. Lower it, or raise `frames`.")
    if script_of(scene.with_settings(comparison.settings)) != script_of(scene):
        raise InputError("A comparison cannot name another script.")


def plot_titles(moment: Moment) -> list[str]:
    """Of the plots that a step may show. A replay has none."""
    if not isinstance(moment.source, Scene):
        return []
    return [plot.title for plot in plots_of(moment.source.parameters)] + [_DIFFERENCE] * (
        moment.comparison.mode != "off"
    )


def _checked_plot(moment: Moment, title: str) -> str:
    titles = plot_titles(moment)
    if (found := next((one for one in ("", *titles) if one.casefold() == title.casefold()), None)) is not None:
        return found
    raise InputError(f"There is no plot {title!r:.200}. {suggestion(title, titles) if titles else 'Leave it out.'}")
