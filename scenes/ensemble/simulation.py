"""A map's systems on the device."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody import ensemble
from simloupe.kernels.nbody.painting import maps
from simloupe.kernels.pacing import Slicer
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.scenes.core.arithmetic import Arithmetic
from simloupe.scenes.core.grid import GridSimulation
from simloupe.scenes.core.protocols import Snapshot
from simloupe.scenes.core.simulation import sample
from simloupe.scenes.ensemble import pictures, tools
from simloupe.scenes.ensemble.parameters import BROKEN_UP, CLOSEST, PLAY, SHADOW_OFFSET, EnsembleParameters
from simloupe.scenes.errors import InputError
from simloupe.scenes.nbody.forces import kernel_potential
from simloupe.scenes.oracle import Cells, Evidence, Numbers
from simloupe.scenes.viewing.axes import Axes
from simloupe.scenes.viewing.marks import Mark
from simloupe.scenes.viewing.projection import GridProjection
from simloupe.scenes.viewing.tools import ToolEffect, ToolUse

_SYSTEMS_AT_ONCE = 1 << 16  # that the host sets up
_STEPS_FOR_A_BODY = {False: 20, True: 100}  # nominal, in each of a turn's steps, by whether they are adaptive
_CHAOTIC = 4.0  # twice the MEGNO of a regular orbit


class EnsembleSimulation(GridSimulation[EnsembleParameters]):
    """It always computes in the exact tier, which Gauss-Radau's compensated sums need."""

    planes = maps.SHOWN

    def __init__(self, parameters: EnsembleParameters, tier: Tier, channels: Iterable[str]) -> None:
        super().__init__(parameters, tier, channels)
        family, adaptive = parameters.family, parameters.integrator == "radau15"
        self._form = ensemble.EnsembleForm(
            len(family.bodies.mass), adaptive, parameters.shadowed, kernel_potential(family.outside)
        )
        self._rows = range(parameters.dimensions[0])
        self._turns: int | None = None  # with those that are under way; None before the start is loaded
        self._under_way: Iterator[None] | None = None  # it outlives a request that is abandoned
        self._index = 0
        self._slicer = Slicer(float64=True)
        self._joined: Snapshot | None = None
        self._stored = False  # only the channel that is shown has values

    @property
    def _cells(self) -> int:
        return len(self._rows) * self.parameters.width

    @cached_property
    def _state(self) -> DeviceArray:
        size = self._cells * self._form.motion(1 + self._form.shadowed)
        if size >= 2**31:
            raise InputError(f"{self._cells:,} systems are too many for one device. Make fewer, or use --cluster.")
        return DeviceArray(size, np.float64)

    @cached_property
    def _earlier(self) -> DeviceArray:
        """The state from which the oracle takes a frame's last turns again."""
        return DeviceArray(self._state.size, np.float64)

    def compute(self, index: int) -> Iterator[None]:
        scene = self.parameters
        wanted = (index + 1) * scene.turns
        if self._turns is None or self._turns > wanted:
            self._turns, self._under_way = 0, self._load_start()
        while self._under_way or self._turns < wanted:
            if not self._under_way:
                self._turns += scene.turns
                self._under_way = self._frame(self._turns)
            for _ in self._under_way:  # `yield from` would close it along with this generator
                yield
            self._under_way = None
        self._read_out(index)

    def forget(self) -> None:
        """The next frame is made from the start."""
        self._turns = None

    def _load_start(self) -> Iterator[None]:
        scene, cells = self.parameters, self._cells
        for first in range(0, cells, _SYSTEMS_AT_ONCE):
            row, column = np.divmod(np.arange(first, min(first + _SYSTEMS_AT_ONCE, cells)), scene.width)
            rows = scene.systems((self._rows.start + row * self._rows.step) * scene.width + column)
            shadows = [rows[1:] + SHADOW_OFFSET * scene.first_nudge()[..., None]] * scene.shadowed
            motions = (part.swapaxes(0, 1).reshape(-1, len(row)) for part in (rows[1:], *shadows))
            for plane, values in enumerate(
                np.vstack([np.zeros((ensemble.RECORD, len(row))), scene.G * rows[0], *motions])
            ):
                self._state.write(values, plane * cells + first)
            yield

    def _frame(self, end: int) -> Iterator[None]:
        checked_from = end - self.parameters.turns_checked
        yield from self._run(end - self.parameters.turns, checked_from)
        self._earlier.copy_from(self._state)
        yield from self._run(checked_from, end)

    def _run(self, done: int, end: int) -> Iterator[None]:
        scene, family, cells = self.parameters, self.parameters.family, self._cells
        rules = {"cells": cells, "turn": scene.turn, "steps": scene.steps_in_a_turn, "escape": scene.escape_distance}
        rules |= {"softening2": scene.softening * scene.softening, "offset": SHADOW_OFFSET}
        rules |= {"length": family.size, "speed": family.speed, "closest": CLOSEST}
        form = self._form
        steps = _STEPS_FOR_A_BODY[form.adaptive] * form.bodies * (1 + form.shadowed) * scene.steps_in_a_turn

        def launch(done: int, turns: int, first: int, last: int) -> None:
            EXACT.launch(ensemble.follow_systems, form, self._state, rules, first, last, done, turns)

        while done < end:
            turns = min(self._slicer.repeats(cells, steps), end - done)
            yield from self._slicer.run(partial(launch, done, turns), cells, steps * turns)
            done += turns

    def _read_out(self, index: int) -> None:
        scene, self._index, self._stored = self.parameters, index, False
        given = (index + 1) * scene.turns, scene.time_at(index), BROKEN_UP
        EXACT.launch(ensemble.read_out, self._state, self._cells, *given, self.values)

    def snapshot(self) -> Snapshot:
        return {"state": self._state.read(), "earlier": self._earlier.read()}

    def restore(self, index: int, snapshot: Snapshot) -> bool:
        self._state.write(snapshot["state"])
        self._earlier.write(snapshot["earlier"])
        self._turns, self._under_way = (index + 1) * self.parameters.turns, None
        self._read_out(index)
        return True

    def replay(self, index: int, channel: str, values: Numbers) -> None:
        self.values_of(channel).write(values)
        self._index, self._stored = index, True

    def _states(self, cells: Cells) -> dict[str, Numbers]:
        """Of cells that are counted among its own."""
        places = np.arange(0, self._state.size, self._cells)[:, None] + cells
        return {
            name: sample(array, places.ravel()).reshape(places.shape)
            for name, array in (("before", self._earlier), ("after", self._state))
        }

    def context(self, evidence: Evidence) -> dict[str, Any]:
        if self._joined:
            order = self._joined["cells"].argsort()
            states = {
                name: self._joined[name][:, order[self._joined["cells"].searchsorted(evidence.cells, sorter=order)]]
                for name in ("before", "after")
            }
        else:
            states = self._states(evidence.cells)
        return {name: self._named(planes) for name, planes in states.items()}

    def _named(self, planes: Numbers) -> dict[str, Numbers]:
        """Each has the systems first. A motion's other axes are position or velocity, x to z, and the bodies."""
        form = self._form
        motions = planes[form.motion() :].reshape(-1, form.bodies, 2, 3, planes.shape[1]).transpose(0, 4, 2, 3, 1)
        fate = planes[ensemble.FATE]
        return {
            "motion": motions[0],
            "shadow": motions[-1],
            "escaper": np.select(
                [fate == ensemble.ESCAPED, fate == ensemble.STOPPED], [planes[ensemble.LONELIEST], -2], -1
            ),
            "ended": planes[ensemble.ENDED],
            "growth": planes[ensemble.GROWTH],
            "mean": planes[ensemble.MEAN],
        }

    def confine(self, part: int, parts: int) -> None:
        self._rows = self._rows[part::parts]
        self.values = DeviceArray(len(self.planes) * self._cells)

    def share(self, cells: Cells) -> Snapshot:
        rows, width = self._rows, self.parameters.width
        own = cells[cells // width % rows.step == rows.start]
        return {"values": self.values.read(), "cells": own} | self._states(
            own // width // rows.step * width + own % width
        )

    def join(self, index: int, shares: Sequence[Snapshot]) -> None:
        values = np.empty((len(self.planes), *self.parameters.dimensions), np.float32)
        for part, share in enumerate(shares):
            values[:, part :: len(shares)] = share["values"].reshape(len(self.planes), -1, self.parameters.width)
        self.values.write(values)
        self._joined = {
            name: np.concatenate([share[name] for share in shares], -1) for name in ("cells", "before", "after")
        }
        self._index = index

    def diagnostics(self, index: int) -> dict[str, float]:
        escaper = self.values_of("escaper").read()
        shares = {"escaped": escaper >= 0, "stopped": escaper == -2}
        if self.parameters.shadowed:
            shares["chaotic"] = (self.values_of("megno").read() > _CHAOTIC) & (escaper == -1)
        return {"time": self.parameters.time_at(index)} | {name: float(which.mean()) for name, which in shares.items()}

    def arithmetic(self, tier: str, index: int) -> Arithmetic:
        return Arithmetic("float64", rules="This scene always computes in the exact tier." * (tier != "exact"))

    def conclusion(self) -> str:
        finished = self._index == self.parameters.frames - 1
        return "The map is finished. Raise `frames` to follow its systems further." * finished

    def use(self, use: ToolUse, index: int, aspect: float) -> Generator[None, None, ToolEffect]:
        yield
        if use.tool != PLAY.name:
            return tools.remapped(self.parameters, self.fitted(aspect))
        if (cell := self.fitted(aspect).cell_at(*use.places[0])) is None:
            return ToolEffect()
        found = {name: float(self.values_of(name).at(np.array([cell]))[0]) for name in self.parameters.channels}
        return tools.played(self.parameters, cell, found)

    def image_shape(self) -> tuple[int, int]:
        return self.parameters.dimensions[0], self.parameters.width

    def fitted(self, aspect: float) -> GridProjection:
        """One row is drawn as stripes."""
        scene = self.parameters
        fit = GridProjection.fitted(scene.height, scene.width, aspect, scene.view)
        tall = scene.height / scene.dimensions[0]
        return GridProjection(scene.dimensions[0], scene.width, fit.left, fit.top / tall, fit.across, fit.down / tall)

    def colour(self, channel: str, image: DeviceArray) -> None:
        pictures.colour(self.parameters, channel, self.values, self._stored, self._times(channel), image)

    def marks(self, channel: str, aspect: float) -> Sequence[Mark]:
        return pictures.marks(self.parameters, channel, self.fitted(aspect), self._times(channel))

    def axes(self, channel: str, index: int, aspect: float) -> Axes:
        return pictures.axes(self.parameters, self.fitted(aspect))

    def _times(self, channel: str) -> tuple[float, float]:
        """The ends of the scale of escape times."""
        now = self.parameters.time_at(self._index)
        if self._stored and channel != "escape_time":
            return now / 2, now
        times = self.values_of("escape_time").at(np.linspace(0, self.parameters.cells - 1, 1021).astype(np.int64))
        return min(max(float(np.nanmin(times, initial=now)), now / 1000), now / 2), now
