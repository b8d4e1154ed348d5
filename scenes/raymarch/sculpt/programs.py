"""Launching a kernel with the quickest form of a shape that is ready: the interpreter, and then its own code."""

from collections import deque
from time import monotonic
from typing import Any

import numpy as np

from simloupe.kernels.background import jobs
from simloupe.kernels.raymarch.compiled import CompiledProgram, Routine, starts_of
from simloupe.kernels.raymarch.interpreter import Interpreter
from simloupe.kernels.tiers import Tier
from simloupe.scenes.raymarch.sculpt.tape import Code, Tape, routines_of

MOST_INSTRUCTIONS = 8000  # of a shape that is compiled, counting those of like parts once
# A shape is compiled once it has been this long unedited, and launched this often. One that is being typed is not.
_SECONDS_UNEDITED, _LAUNCHES = 0.7, 12
_REMEMBERED = 8


class _Specialised:
    """A program with the numbers that never change built in, and the test of whether it can run a frame's code."""

    def __init__(self, code: Code, variations: list[Code]) -> None:
        alike = [other.words for other in variations if other.forms == code.forms]
        samples = np.array([code.words, *alike]).astype(np.float32).view(np.int32)
        self._forms, self._fixed = code.forms, samples[0]
        self._sources = np.full(len(code.words), -1)  # the place that each is read from, or −1 if it is built in
        starts, numbers = np.cumsum([0, *map(sum, code.lengths)])[:-1], np.array(routines_of(code))
        routines = []
        for part in np.unique(numbers, return_index=True)[1]:
            shaping, painting = code.lengths[part]
            places = starts[numbers == numbers[part], None] + np.arange(shaping + painting)
            words = self._words(samples[:, places].reshape(-1, shaping + painting).T, bool(alike))
            sources = np.array([word if isinstance(word, int) else -1 for word in words])
            self._sources[places] = np.where(sources < 0, -1, places[:, :1] + sources)
            routines.append(Routine(words[:shaping], words[shaping:]))
        self.program = CompiledProgram(tuple(routines))
        self.instructions = sum(map(len, set(code.forms)))

    @staticmethod
    def _words(samples: Any, varied: bool) -> tuple[float | int, ...]:
        """From the bits that each has had, in a row. With no variations to go by, only the instructions are sure."""
        values, first = samples[:, 0].view(np.float32).tolist(), dict[bytes, int]()
        if not varied:
            instructions = set(starts_of(values))
            return tuple(value if at in instructions else at for at, value in enumerate(values))
        fixed = (samples == samples[:, :1]).all(axis=1) & np.isfinite(values)
        return tuple(
            value if fixed[at] else first.setdefault(samples[at].tobytes(), at) for at, value in enumerate(values)
        )

    def fits(self, tape: Tape) -> bool:
        bits = tape.words[tape.end_of_nodes :].view(np.int32)
        return tape.code.forms == self._forms and bool(
            (bits == np.where(self._sources < 0, self._fixed, bits[self._sources])).all()
        )


class Programs:
    hurried = False  # whether a launch waits for the compiled form, as long work should

    def __init__(self) -> None:
        self._known: deque[_Specialised] = deque(maxlen=_REMEMBERED)
        self._fitting: _Specialised | None = None
        self._shape: object = None
        self.compiled = False  # whether the last launch was, and so the next is likely to be

    def follow(self, tape: Tape, shape: str) -> None:
        """Later launches are of this tape."""
        self._tape, self._fitting = tape, next((known for known in self._known if known.fits(tape)), None)
        self.compiled &= self._fitting is not None
        if self._fitting or self._shape != (shape, tape.code.forms):
            self._shape, self._edited, self._launches = (shape, tape.code.forms), monotonic(), 0

    def launch(self, tier: Tier, kernel: Any, *arguments: Any, hurried: bool = False) -> None:
        """Supplies the kernel's first argument. Its last is `span`, and it is one loop over those threads."""
        self._launches, hurried = self._launches + 1, hurried or self.hurried
        settled = self._launches >= _LAUNCHES and monotonic() > self._edited + _SECONDS_UNEDITED
        if not self._fitting and (hurried or settled):
            self._fitting = _Specialised(self._tape.code, list(self._tape.variations()))
            self._known.appendleft(self._fitting)
        self.compiled = False
        if self._fitting and self._fitting.instructions <= MOST_INSTRUCTIONS:
            given = (self._fitting.program, *arguments)
            self.compiled = jobs.launched(tier, kernel, given, wanted=not hurried)
            if hurried and not self.compiled:
                tier.launch(kernel, *given)
                self.compiled = True
        if not self.compiled:
            tier.launch(kernel, Interpreter, *arguments)
