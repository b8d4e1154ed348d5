"""The process that a script runs in. It is the script's own main loop, and answers requests from inside `show()`.

A process for each run frees the script's fields, starts its random numbers again, and can be ended at any time.
"""

import contextlib
import ctypes
import os
import pickle
import random
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from simloupe.kernels import device, internals, timing
from simloupe.kernels.script import fields, gui
from simloupe.kernels.script.hazards import Hazards
from simloupe.kernels.tiers import TIERS
from simloupe.scenes.script.messages import Advance, Ended, NotFinite, Shown
from simloupe.scenes.script.mistakes import placed
from simloupe.scenes.script.parameters import PICTURE

_PR_SET_PDEATHSIG = 1


class _Host:
    def __init__(self, script: Path, backend: str, answers: int) -> None:
        self._script, self._backend = script, backend
        self._requests, self._answers = os.fdopen(os.dup(0), "rb"), os.fdopen(answers, "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        sys.stdout = sys.stderr  # which is not held back in a buffer
        self._module = ModuleType("__main__")
        self._options: dict[str, Any] | None = None
        self._frame = contextlib.ExitStack()
        self._spent = timing.Timings()
        self._sound_so_far = True
        self._hazards, self._warning = Hazards(), ""
        self._order: Advance = self._hear()

    def run(self) -> None:
        script = self._script
        self._module.__file__ = str(script)
        sys.modules["__main__"], sys.argv = self._module, [str(script)]
        sys.path.insert(0, str(script.parent))
        random.seed(0)
        np.random.seed(0)
        gui.stand_in(self._init, self._show)
        try:
            exec(compile(script.read_bytes(), script, "exec"), vars(self._module))
        except BaseException as error:
            returned = isinstance(error, SystemExit) and not error.code
            self._say(Ended("" if returned else placed(error, script)))
        else:
            self._say(Ended())

    def _init(self, options: dict[str, Any]) -> None:
        if self._options is None:
            device.start(self._backend, **options)
            self._options = options
            self._begin_frame()
        elif options != self._options:
            raise RuntimeError("Simloupe cannot start Taichi again with other options. Call ti.init once.")

    def _begin_frame(self) -> None:
        self._spent = timing.Timings()
        if self._options is not None:
            self._frame.enter_context(TIERS[self._order.tier].applied(self._options.get("advanced_optimization", True)))
            if TIERS[self._order.tier].exact:
                self._frame.enter_context(self._hazards.noticed())
            if self._order.timed or self._order.traced:
                self._frame.enter_context(internals.observing(self._after_kernel))

    def _after_kernel(self, function: Callable[..., Any], name: str, began: float, compiled: bool) -> None:
        if function.__module__ == fields.__name__:
            return
        copies = function.__module__.startswith("taichi.")  # such as `to_numpy` and `from_numpy`
        device.synchronise()
        self._spent.add(timing.COMPILE if compiled else timing.READBACK if copies else name, began)
        if self._order.traced and self._sound_so_far:
            self._sound_so_far = False  # for now, since looking may call kernels
            if found := self._not_finite():
                code = function.__code__
                kernel = f"the kernel {name} ({Path(code.co_filename).name}, line {code.co_firstlineno})"
                self._say(replace(found, writer="the script's Python" if copies else kernel))
                os._exit(0)
            self._sound_so_far = True

    def _fields(self) -> dict[str, Any]:
        return fields.fields_in(vars(self._module))

    def _not_finite(self) -> NotFinite | None:
        found = self._options is not None and fields.first_not_finite(self._fields())
        return NotFinite(*found) if found else None

    def _show(self, window: gui.HostedGUI) -> None:
        self._frame.close()
        named = {name: field for name, field in self._fields().items() if name != PICTURE}
        shapes = {PICTURE: (*map(int, window.res[::-1]), 3)} | {name: fields.shape_of(named[name]) for name in named}
        found = self._not_finite() if self._order.watched else None
        self._say(
            Shown(tuple(shapes.items()), self._spent.spans, window.controls, window.listens, self._warned(), found)
        )
        while isinstance(request := self._hear(), str):
            with np.errstate(over="ignore"):
                self._say(window.picture() if request == PICTURE else fields.read(named[request]).astype(np.float32))
        self._order = request
        for event in request.events:
            window.take(event)
        self._begin_frame()

    def _warned(self) -> str:
        kernels = [f"{name} ({', '.join(sorted(reasons))})" for name, reasons in self._hazards.found.items()]
        warning = f"These kernels may not give the same bytes everywhere: {', '.join(kernels)}." if kernels else ""
        if warning != self._warning:
            self._warning = warning
            print(warning)
        return warning if TIERS[self._order.tier].exact else ""

    def _say(self, message: object) -> None:
        pickle.dump(message, self._answers, pickle.HIGHEST_PROTOCOL)
        self._answers.flush()

    def _hear(self) -> Any:
        try:
            return pickle.load(self._requests)
        except EOFError:
            os._exit(0)


def main(answers: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    if sys.platform == "linux":  # an endless kernel would never notice that its parent has gone
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    _Host(Path(sys.argv[1]), sys.argv[2], answers).run()
