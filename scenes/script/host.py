"""The process that a script runs in. It is the script's own main loop, and answers requests from inside `show()`.

A process for each run frees the script's fields, starts its random numbers again, and can be ended at any time.
"""

import contextlib
import ctypes
import json
import os
import pickle
import random
import signal
import sys
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NoReturn

import numpy as np

from simloupe.kernels import device, internals, timing
from simloupe.kernels.script import fields, ggui, gui
from simloupe.kernels.script.hazards import Hazards
from simloupe.kernels.tiers import EXACT, TIERS
from simloupe.scenes.errors import InputError
from simloupe.scenes.script import clock, loading
from simloupe.scenes.script.canvas import SharedCanvas
from simloupe.scenes.script.interface import Simulation, class_in
from simloupe.scenes.script.messages import Advance, Ended, Fingerprints, NotFinite, Recall, Shown, is_comparable
from simloupe.scenes.script.parameters import PICTURE
from simloupe.scenes.script.stepping import ClassDriver
from simloupe.scenes.script.tracebacks import error_message

_PR_SET_PDEATHSIG = 1


class _Host:
    """Runs a user's script or class, and answers its simulation between frames."""

    def __init__(self, script: str, backend: str, settings: Mapping[str, Any], answers: int) -> None:
        self._script, self._backend, self._settings = script, backend, settings
        self._file = loading.file_of(script)
        self._requests, self._answers = os.fdopen(os.dup(0), "rb"), os.fdopen(answers, "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        sys.stdout = sys.stderr  # which is not held back in a buffer
        self._module = ModuleType("__main__")
        self._stepper: ClassDriver | None = None
        self._options: dict[str, Any] | None = None
        self._frame = contextlib.ExitStack()
        self._spent = timing.Timings()
        self._fingerprints: list[tuple[str, Fingerprints]] = []
        self._looking = False  # at the fields, which calls kernels too
        self._hazards, self._clock = Hazards(), clock.readings_in(self._file.parent)
        self._imports: tuple[int, tuple[str, ...]] = (0, ())  # how many modules there were, and the script's own
        self._canvas: Any = None
        self._told: set[str] = set()
        self._order: Advance = self._hear()

    def run(self) -> None:
        random.seed(0)
        np.random.seed(0)
        gui.stand_in(self._init, self._show)
        ggui.stand_in()
        try:
            if cls := class_in(loading.names_in(self._script) if loading.is_installed(self._script) else self._main()):
                self._step(cls)
        except BaseException as error:
            returned = isinstance(error, SystemExit) and not error.code
            self._say(Ended("" if returned else error_message(error, self._file)))
        else:
            self._say(Ended())

    def _main(self) -> dict[str, Any]:
        def defined(cls: type) -> None:
            if cls.__module__ == "__main__":  # then the file is not a script, and its `__main__` block is not for us
                self._module.__name__ = self._file.stem

        Simulation.__init_subclass__ = classmethod(defined)  # type: ignore[method-assign, assignment]
        self._module.__file__ = self._script
        sys.modules["__main__"], sys.argv = self._module, [self._script]
        sys.path.insert(0, str(self._file.parent))
        exec(compile(self._file.read_bytes(), self._script, "exec"), vars(self._module))
        return vars(self._module)

    def _step(self, cls: type[Simulation]) -> NoReturn:
        if self._options is not None:
            raise InputError("Simloupe starts Taichi for a class. Remove ti.init, and give its options as `options`.")
        stepper = ClassDriver(cls, self._settings)
        gui.init(**cls.options)
        self._stepper = stepper
        stepper.start()
        while True:
            if stepper.window:
                stepper.simulation.draw(stepper.window)
                stepper.window.show()
            else:
                self._show(None)
            stepper.advance(self._order.restored)

    def _init(self, options: dict[str, Any]) -> None:
        if self._options is None:
            device.start(self._backend, **options)
            self._options = options
            self._begin_frame()
        elif options != self._options:
            raise RuntimeError("Simloupe cannot start Taichi again with other options. Call ti.init once.")

    def _begin_frame(self) -> None:
        order, self._spent, self._fingerprints = self._order, timing.Timings(), []
        if self._options is not None:
            if order.fingerprinted:
                self._fingerprint("the frame before")
            simplified = self._options.get("advanced_optimization", True)
            if TIERS[order.tier].exact:
                self._frame.enter_context(EXACT.applied(simplified))
                self._frame.enter_context(self._hazards.noticed())
            else:  # Taichi's own fast math, since our shortcuts suit only our own kernels' ranges
                self._frame.enter_context(internals.compiling("taichi", True, simplified))
            if order.timed or order.traced or order.fingerprinted:
                self._frame.enter_context(internals.observing(self._after_kernel))

    def _after_kernel(self, function: Callable[..., Any], name: str, began: float, compiled: bool) -> None:
        if self._looking:
            return
        copies = function.__module__.startswith("taichi.")  # such as `to_numpy` and `from_numpy`
        device.synchronise()
        self._spent.add(timing.COMPILE if compiled else timing.COPIES if copies else name, began)
        if self._order.traced or self._order.fingerprinted:
            place = f"{Path(function.__code__.co_filename).name}, line {function.__code__.co_firstlineno}"
            writer = "the script's Python" if copies else f"the kernel {name} ({place})"
            self._looking = True
            if self._order.fingerprinted:
                self._fingerprint(writer)
            elif found := self._not_finite(self._fields()):
                self._say(replace(found, writer=writer))
                os._exit(0)
            self._looking = False

    def _fingerprint(self, writer: str) -> None:
        named = {name: field for name, field in self._fields().items() if is_comparable(fields.shape_of(field))}
        self._fingerprints.append((writer, {name: zlib.crc32(fields.read(named[name]).tobytes()) for name in named}))

    def _fields(self) -> dict[str, Any]:
        """A script's are at its top, or in the functions that it is in the middle of."""
        if self._stepper:
            return self._stepper.fields()
        names = dict[str, Any]()
        caller: FrameType | None = sys._getframe()
        while caller:
            if caller.f_globals is vars(self._module) and caller.f_code.co_name != "<module>":
                names |= caller.f_locals
            caller = caller.f_back
        return fields.fields_in(vars(self._module) | names | vars(self._module))

    def _not_finite(self, named: Mapping[str, Any]) -> NotFinite | None:
        found = self._options is not None and fields.first_not_finite(named)
        return NotFinite(*found) if found else None

    def _show(self, window: gui.HostedGUI | None) -> None:
        self._frame.close()
        if self._settings and not self._stepper:
            raise InputError(f"It has no parameter {next(iter(self._settings))!r}. Only a class can declare its own.")
        every = self._fields()
        channels = {
            name: field
            for name, field in (self._stepper.channels() if self._stepper else every).items()
            if name != PICTURE
        }
        self._say(self._shown(window, channels, self._not_finite(every) if self._order.watched else None))
        while not isinstance(request := self._hear(), Advance):
            self._say(self._answer(request, window, channels))
        self._order = request
        for event in request.events if window else ():
            window.take(event)  # type: ignore[union-attr]
        self._begin_frame()

    def _answer(self, request: Any, window: gui.HostedGUI | None, channels: Mapping[str, Any]) -> Any:
        if isinstance(request, Recall):
            return getattr(self._stepper, request.what)() if self._stepper else {}
        if isinstance(request, SharedCanvas):
            self._canvas = request.opened()
        elif window and request == PICTURE:
            window.copy_picture(self._canvas)
        else:
            return fields.read(channels[request])
        return None

    def _shown(self, window: gui.HostedGUI | None, channels: Mapping[str, Any], not_finite: NotFinite | None) -> Shown:
        stepper = self._stepper
        shapes = {PICTURE: (*map(int, window.res[::-1]), 3)} if window else {}
        shapes |= {name: fields.shape_of(field) for name, field in channels.items()}
        if self._imports[0] != len(sys.modules) and not loading.is_installed(self._script):
            self._imports = len(sys.modules), tuple(sorted({*loading.modules_in(self._file.parent).values()}))
        facts = {"shapes": tuple(shapes.items()), "imports": self._imports[1]}
        undrawn = (
            f"Not drawn: {', '.join(window.undrawn)}. Choose a field to view." if window and window.undrawn else ""
        )
        return Shown(
            facts=facts | (stepper.facts if stepper else {"declarations": (), "preferred": "{}"}),
            resumable=bool(stepper and stepper.simulation.state),
            spans=self._spent.spans,
            controls=window.controls if window else (),
            listens=bool(window and window.listens),
            hazards=self._once(self._hazards_in_words()) if TIERS[self._order.tier].exact else "",
            undrawn=self._once(undrawn),
            not_finite=not_finite,
            fingerprints=self._fingerprints,
        )

    def _hazards_in_words(self) -> str:
        kernels = [f"{name} ({', '.join(sorted(reasons))})" for name, reasons in self._hazards.found.items()]
        words = [f"These kernels may not give the same bytes everywhere: {', '.join(kernels)}."] * bool(kernels)
        words += [f"It reads the clock ({next(iter(self._clock))}), so runs may differ."] if self._clock else []
        return " ".join(words)

    def _once(self, warning: str) -> str:
        if warning and warning not in self._told:
            self._told.add(warning)
            print(warning)
        return warning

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
    if sys.platform == "linux":  # an endless kernel holds the GIL, so no thread could notice that the parent has gone
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    _Host(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), answers).run()
