"""One run of a script, frame by frame. This module does not load Taichi."""

import json
from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from simloupe.scenes.errors import ScriptError
from simloupe.scenes.script.canvas import SharedCanvas
from simloupe.scenes.script.layout import arranged_sides
from simloupe.scenes.script.messages import Advance, Ended, NotFinite, Recall, Shown
from simloupe.scenes.script.parameters import BEFORE, PICTURE, NamedScript
from simloupe.scenes.script.process import ScriptProcess
from simloupe.scenes.settings.parameters import MAX_SIDE

_LEAST_MOVIE_SIDE = 512  # of a field's longer side; a picture keeps its own size


class ScriptRun:
    """A script under way.

    It remembers its orders, so that a second run can come to the same frame and look more closely.
    """

    def __init__(self, parameters: NamedScript, backend: str, quiet: bool = False) -> None:
        self._parameters, self._backend = parameters, backend
        self._process = ScriptProcess(parameters, backend, quiet)
        self._orders: list[Advance] = []
        self._canvas: Any = np.empty(0, np.float32)
        self._goal, self._failure = -1, ""
        self.index = -1  # of the last frame that it has shown
        self.shown = Shown()
        self.fault = ""  # its first NaN, in words
        self.activity = ""

    @property
    def is_busy(self) -> bool:
        """An `advance` was abandoned, or has failed. The next takes it up again."""
        return self._process.running or bool(self._failure or (self.shown.not_finite and not self.fault))

    def is_past(self, index: int) -> bool:
        return index < self._goal

    def advance(self, order: Advance, index: int | None = None) -> Iterator[None]:
        """To the next frame, or to the one whose snapshot the order holds."""
        name = Path(self._parameters.script).name
        if not self.is_busy:
            self._goal = self.index + 1 if index is None else index
            if order.restored is not None:
                self._orders, self.fault = self._orders[:1], ""
            self._orders.append(replace(order, watched=self._parameters.stop_at_nan and not self.fault))
        if self._process.running or not self.is_busy:
            self.activity = f"Running {name} to frame {self._goal}"
            answer = yield from self._process.advance(self._orders[-1])
            if isinstance(answer, Ended):
                done = self._goal
                fix = f"Ask for no more, with --frames {done}." if done else "Each show() of its window ends a frame."
                self._failure = answer.message or f"{name} ended after {done} frame{'s' * (done != 1)}. {fix}"
            else:
                self.shown, self.index = answer, self._goal
        if self._failure:
            raise ScriptError(self._failure)
        if self.shown.not_finite and not self.fault:
            self.fault = yield from self._traced(self.shown.not_finite)

    def again(self, **closer: bool) -> Generator[None, None, Any]:
        """Looking after every kernel is slow, so only a second run does it, and only in the last frame."""
        *earlier, last = self._orders
        process = ScriptProcess(self._parameters, self._backend, quiet=True)
        for order in earlier:
            yield from process.advance(replace(order, timed=False, watched=False))
            yield
        return (yield from process.advance(replace(last, **closer)))  # type: ignore[arg-type]

    def _traced(self, found: NotFinite) -> Generator[None, None, str]:
        self.activity = f"Finding the kernel that wrote {found.value} in frame {self.index}"
        answer = yield from self.again(traced=True)
        if isinstance(answer, NotFinite):
            words = f"{answer}, first seen after {answer.writer}"
        elif isinstance(answer, Shown) and answer.not_finite:
            words = f"{found}, written by the script's Python"
        else:
            words = f"{found}. A second run did not repeat that, so its kernel is not known"
        return f"Frame {self.index}: {words}. If it is meant, set stop_at_nan=false."

    def ask(self, request: str | Recall) -> Any:
        """The picture is good only until it is next asked for."""
        if request != PICTURE:
            return self._process.ask(request)
        rows, columns, _ = self.shown.shapes[PICTURE]
        if self._canvas.shape != (columns, rows, 4):
            self._canvas = SharedCanvas.made((columns, rows, 4), self._process.ask)
        self._process.ask(PICTURE)
        return self._canvas

    def context(self) -> dict[str, Any]:
        """For the oracle."""
        before = self.ask(Recall("before")) if self.shown.resumable else {}
        return {"fault": self.fault} | {BEFORE + name: values for name, values in before.items()}

    def discovered(self, known: NamedScript) -> Mapping[str, Any]:
        """The settings that the frame shows to be out of date."""
        found = {key: fact for key, fact in self.shown.facts.items() if fact != getattr(known, key)}
        if "shapes" in found:
            channel, shape = next(iter(self.shown.shapes.items()))
            height, width = shape[:2] if channel == PICTURE else arranged_sides(shape or (1,))
            scale = 1 if channel == PICTURE else -(-_LEAST_MOVIE_SIDE // max(height, width))
            found |= {"width": min(width * scale, MAX_SIDE), "height": min(height * scale, MAX_SIDE)}
        return found | dict(json.loads(found.get("preferred", "{}")))
