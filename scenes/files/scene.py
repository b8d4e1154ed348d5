"""A scene: a named model with its parameters, and how settings become one."""

import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from simloupe.kernels.timing import Speed
from simloupe.scenes.errors import InputError, suggestion
from simloupe.scenes.files.previews import fitted
from simloupe.scenes.oracle import Oracle, Reference
from simloupe.scenes.settings.declared import declared
from simloupe.scenes.settings.parameters import Parameters
from simloupe.scenes.settings.parsing import as_meant, flattened, refusal

if TYPE_CHECKING:
    from simloupe.scenes.core.runner import Runner
    from simloupe.scenes.core.simulation import Simulation

SCENE_VERSION = 2


@dataclass(frozen=True)
class Model:
    """One simulation. Its classes are named and not imported, so that listing scenes does not load Taichi."""

    kind: str
    classic: bool
    parameters: type[Parameters]
    simulation: str
    oracle: str
    workloads: str | None = None  # what `bench` times
    name: str = ""  # a scene file's `model`, which tells apart the further models of one kind
    survey: str | None = None  # `(parameters, backend, tier)` gives the settings that only a first frame can tell
    takes_a_reference: bool = False  # as its oracle's second argument
    fixed: tuple[tuple[str, Any], ...] = ()  # settings that tell it from other kinds with the same parameters
    when_named: str | None = None  # `(recipe, settings)` gives what to open if the user has named the Python it needs
    float64: bool = False  # its kernels always work in that, at which most cards are slow


@dataclass(frozen=True)
class Origin:
    """What opens a scene again."""

    source: str | Path  # a preset's name, or a file
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Scene:
    """A model with its parameters, under a name: all that is needed to make a run."""

    name: str
    model: Model
    parameters: Parameters
    title: str = ""
    description: str = ""
    origin: Origin | None = field(default=None, compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)  # from the importer, for the user
    # Settings that the window prefers on each back end.
    preview: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, compare=False)
    reference: Reference | None = None
    chosen: frozenset[str] = field(default=frozenset(), compare=False)  # the keys that the user or their file has set
    frame: int | None = field(default=None, compare=False)  # the one to open at, if it came from a picture

    @property
    def file(self) -> Path | None:
        """The one that it was opened from."""
        return source if self.origin and isinstance(source := self.origin.source, Path) else None

    @property
    def inputs(self) -> list[Path]:
        return [
            *filter(None, [self.file, self.reference.path if self.reference else None]),
            *self.parameters.input_files(),
        ]

    def with_parameters(self, parameters: Parameters) -> "Scene":
        return replace(self, parameters=parameters)

    def with_settings(self, settings: Mapping[str, Any]) -> "Scene":
        """Keys may be dotted. What is set here stands on every back end."""
        values = self.parameters.model_dump()
        changes = self.parameters.with_implied(dict(flattened(settings)))
        entries = {entry.key: entry for entry in declared(self.parameters)}
        for key in self.parameters.outdated_by(changes):
            group, name = key.split(".")
            del values[group][name]
        for key, value in changes.items():
            *groups, name = key.split(".")
            place = values
            for group in groups:
                place = place.get(group)  # type: ignore[assignment]
                if not isinstance(place, dict):
                    raise self._unknown(key)
            if name not in place and reduce(getattr, groups, self.parameters).model_config.get("extra") != "allow":
                raise self._unknown(key)
            value = as_meant(entries[key], value) if key in entries else value
            place[name] = _existing(key, Path(str(value))) if key in self.parameters.attached() and value else value
        try:
            parameters = self.model.parameters.model_validate(values)
        except ValidationError as error:
            raise refusal(error) from None
        preview = {
            backend: {key: value for key, value in flattened(preferred) if key not in changes}
            for backend, preferred in self.preview.items()
        }
        return replace(self, parameters=parameters, preview=preview)

    def differences_from(self, other: "Scene") -> dict[str, Any]:
        """The settings that make another scene of the same model into this one."""
        theirs, ours = (dict(flattened(scene.parameters.model_dump(mode="json"))) for scene in (other, self))
        return {key: value for key, value in ours.items() if theirs.get(key) != value}

    def resuming(self, stored: Mapping[str, Any]) -> "Scene":
        """A dump that was begun under the rules of format 1 goes on under them. `stored` is its recipe.

        A rule that the user has chosen stands, so that the dump refuses it by name.
        """
        recorded, now = dict(flattened(stored)), dict(flattened(dict(self.parameters)))
        usual = dict(flattened(dict(self.model.parameters.model_construct())))
        rules = {key: rule for key, rule in self.parameters.format_1.items() if recorded.get(key, rule) == rule}
        kept = {key: rules[key] for key in rules.keys() - self.chosen if usual[key] in (now[key], None)}
        if any(usual[key] is None and now[key] != rule for key, rule in kept.items()):
            # The rule was picked to suit a file, and so were the other settings that have no default.
            kept |= {key: recorded[key] for key in recorded.keys() - self.chosen if usual.get(key, "") is None}
        return self.with_settings(kept)

    def for_preview(self, backend: str, speed: Speed | None = None) -> "Scene":
        """`speed` is the card's, where it has been measured."""
        settings = fitted(self.preview.get(backend, {}), speed or Speed(), self.model.float64)
        return replace(self.with_settings(settings), preview={})

    def for_channel(self, channel: str) -> "Scene":
        return self.with_parameters(self.parameters.for_channel(channel))

    def surveyed(self, backend: str, tier: str) -> "Scene":
        """With its channels and their shapes, where only running it can tell them."""
        survey = self.model.survey
        return self.with_discovered(pkgutil.resolve_name(survey)(self.parameters, backend, tier)) if survey else self

    def with_discovered(self, settings: Mapping[str, Any]) -> "Scene":
        """What the user has chosen stands."""
        chosen = self.chosen & {entry.key for entry in declared(self.parameters)}
        return self.with_settings({key: value for key, value in settings.items() if key not in chosen})

    def with_reference(self, reference: Reference | None) -> "Scene":
        if reference and not self.model.takes_a_reference:
            raise InputError(f"{self.name} has an oracle of its own. --reference is for a script, or a dump of one.")
        return replace(self, reference=reference)

    def channel(self, name: str | None) -> str:
        channels = self.parameters.channels
        if name is not None and name not in channels:
            raise InputError(f"{self.name} has no channel {name!r}. Choose from {', '.join(channels)}.")
        return name or channels[0]

    def recipe(self) -> dict[str, Any]:
        """Everything in a scene file that would make this scene."""
        identity = {"version": SCENE_VERSION, "kind": self.model.kind, "classic": self.model.classic}
        identity |= {"model": self.model.name} if self.model.name else {}
        return identity | self.parameters.model_dump(mode="json")

    def runner(self, tier: str, channels: Iterable[str]) -> "Runner[Simulation[Any]]":
        from simloupe.scenes.core.runner import Runner  # which loads Taichi

        return Runner(pkgutil.resolve_name(self.model.simulation), self.parameters, tier, channels)

    def oracle(self) -> Oracle[Any]:
        made: Oracle[Any] = pkgutil.resolve_name(self.model.oracle)(self.parameters, *filter(None, [self.reference]))
        return made

    def _unknown(self, key: str) -> InputError:
        known = [entry.key for entry in declared(self.parameters)]
        return InputError(f"{self.name} has no parameter {key!r}. {suggestion(key, known)}")


def _existing(key: str, path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{key} cannot be used: there is no file {path}.")
    return str(path.resolve())
