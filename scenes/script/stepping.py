"""A user's class, as the process that hosts it drives it."""

import json
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import numpy as np

from simloupe.kernels.script import fields, gui
from simloupe.scenes.errors import InputError, suggestion
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.script.interface import Simulation, overrides, parameters_of
from simloupe.scenes.script.parameters import BEFORE, Declaration, RecordedScript
from simloupe.scenes.settings.declared import declared


class ClassDriver:
    """Starts and steps an instance of a user's class, and keeps and restores its state."""

    def __init__(self, cls: type[Simulation], settings: Mapping[str, Any]) -> None:
        if cls.__init__ is not Simulation.__init__:
            raise InputError(f"{cls.__name__} has an __init__. Move what it does to start(), where Taichi is running.")
        entries = list(declared(parameters_of(cls, settings)))
        for entry in entries:
            if entry.key.lower() in RecordedScript.model_fields:
                raise InputError(f"{entry.key} is one of Simloupe's own settings. Give the parameter another name.")
        self.simulation = cls(**settings)
        declarations = tuple(
            Declaration(
                key=entry.key.lower(),
                value=json.dumps(entry.value),
                description=entry.description,
                unit=entry.unit,
                limits=entry.limits,
                choices=entry.choices,
            )
            for entry in entries
        )
        preferred = {f"look.{key}": value for key, value in cls.look.items()}
        preferred |= {"frames": cls.frames} if cls.frames else {}
        self.facts = {"declarations": declarations, "preferred": json.dumps(preferred)}
        self.window: gui.HostedGUI | None = None
        self._checks_steps = overrides(self.simulation, "reference_step")
        self._copies = fields.Copies()
        self._before: dict[str, Any] = {}

    def start(self) -> None:
        simulation = self.simulation
        if self._checks_steps and not simulation.state:
            raise InputError("reference_step needs `state`: the names of the attributes that it is given.")
        simulation.start()
        if overrides(simulation, "draw"):
            self.window = gui.HostedGUI(res=simulation.canvas)
        for name in _names(simulation.state):
            if not hasattr(simulation, name.partition(".")[0]):
                raise InputError(f"`state` names {name!r}, which start() has not set.")

    def advance(self, restored: Mapping[str, Numbers] | None) -> None:
        if restored is not None:
            self._restore(restored)
            return
        if self._checks_steps:
            self._before = {name: self._copies.of(name, value) for name, value in self._state().items()}
        for _ in range(self.simulation.substeps):
            self.simulation.step()

    def fields(self) -> dict[str, Any]:
        return fields.fields_in(vars(self.simulation))

    def channels(self) -> dict[str, Any]:
        found, chosen = self.fields(), dict[str, Any]()
        for name in _names(self.simulation.channels):
            if not (members := {key: field for key, field in found.items() if f"{key}.".startswith(f"{name}.")}):
                raise InputError(f"`channels` names {name!r}, which is not a Taichi field. {suggestion(name, found)}")
            chosen |= members
        if not (found or self.window):
            raise InputError("There is nothing to show. Keep a Taichi field or ndarray in an attribute, in start().")
        return chosen or found

    def before(self) -> dict[str, Numbers]:
        return {name: fields.read(value) for name, value in self._before.items()}

    def snapshot(self) -> dict[str, Numbers]:
        """With the channels and the state before, so that a restored frame can be shown and checked at once."""
        now = {name: fields.read(value) for name, value in (self._state() | self.channels()).items()}
        return now | {BEFORE + name: values for name, values in self.before().items()}

    def _state(self) -> dict[str, Any]:
        held = {name: attrgetter(name)(self.simulation) for name in _names(self.simulation.state)}
        plain = {
            name: value for name, value in held.items() if isinstance(value, int | float | np.generic | np.ndarray)
        }
        for name, value in held.items():
            if name not in plain and not fields.fields_in({name: value}):
                raise InputError(f"`state` names {name!r}, which is not a field, an ndarray, an array or a number.")
        return plain | fields.fields_in(held)

    def _restore(self, snapshot: Mapping[str, Numbers]) -> None:
        for name, value in (self._state() | self.channels()).items():
            if isinstance(value, int | float | np.generic | np.ndarray):
                owner, _, attribute = name.rpartition(".")
                kept = snapshot[name].copy() if isinstance(value, np.ndarray) else snapshot[name][()]
                holder = attrgetter(owner)(self.simulation) if owner else self.simulation
                setattr(holder, attribute, kept if isinstance(value, np.generic | np.ndarray) else kept.item())
            else:
                fields.write(value, snapshot[name])
        self._before = {name.removeprefix(BEFORE): kept for name, kept in snapshot.items() if name.startswith(BEFORE)}


def _names(names: Any) -> tuple[str, ...]:
    """("u") is a common slip for ("u",)."""
    return (names,) if isinstance(names, str) else tuple(names)
