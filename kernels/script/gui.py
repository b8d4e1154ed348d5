"""What stands in for `ti.init` and `ti.GUI` in a hosted script."""

from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.script.controls import Control, UserEvent

_OURS = ("arch", "enable_fallback", "fast_math", "log_level", "unrolling_limit", "require_version")
_TYPES = {"press": ti.GUI.PRESS, "release": ti.GUI.RELEASE, "move": ti.GUI.MOTION}


class HostedGUI(ti.GUI):  # type: ignore[misc]
    """Taichi's own canvas with no window, so that everything is drawn as the script's author saw it."""

    img: NDArray[np.float32]
    on_show: ClassVar[Callable[["HostedGUI"], None]]

    def __init__(
        self,
        name: str = "Taichi",
        res: Any = 512,
        background_color: int = 0,
        show_gui: bool = True,
        fullscreen: bool = False,
        fast_gui: bool = False,
    ) -> None:
        self._keeps_its_image = False
        super().__init__(name, res, background_color, show_gui=False)
        self._keeps_its_image = fast_gui  # such a window shows its last image until it is given another
        self.controls: list[Control] = []
        self.listens = False
        self.undrawn: dict[str, None] = {}  # what it was asked for and cannot draw
        self._events = deque[UserEvent]()
        self._cursor = (0.0, 0.0)

    def copy_picture(self, into: NDArray[np.float32]) -> None:
        """Columns of RGBA, from the bottom up."""
        drawn, self.img = self.img, into  # the script may still hold what `get_image` gave it
        self.get_image()
        self.img = drawn

    def take(self, event: UserEvent) -> None:
        if event.type == "slide":
            for slider in self.controls[int(event.key) :][:1]:
                slider.value = event.amount
        else:
            self._cursor = event.place or self._cursor
            self._events.append(event)

    def show(self, file: str | None = None) -> None:
        HostedGUI.on_show(self)
        super().show(file)

    def clear(self, color: int | None = None) -> None:
        if not self._keeps_its_image:
            super().clear(color)

    def slider(self, text: str, minimum: float, maximum: float, step: float = 1) -> Control:
        self.controls.append(Control("slider", text, minimum, (minimum, maximum)))
        return self.controls[-1]

    def label(self, text: str) -> Control:
        self.controls.append(Control("label", text))
        return self.controls[-1]

    def button(self, text: str, event_name: str | None = None) -> str:
        self.controls.append(Control("button", text, key=event_name or f"WidgetButton_{text}"))
        return self.controls[-1].key

    def get_cursor_pos(self) -> tuple[float, float]:
        self.listens = True
        return self._cursor

    def has_key_event(self) -> bool:
        self.listens = True
        return bool(self._events)

    def get_key_event(self) -> Any:
        while not self.has_key_event():  # Taichi's waits too
            HostedGUI.on_show(self)
        given, event = self._events.popleft(), self.Event()
        event.type, event.key, event.pos = _TYPES[given.type], given.key, given.place or self._cursor
        event.delta = (0, int(given.amount))
        event.modifier = [key for key in (self.SHIFT, self.ALT, self.CTRL) if self.is_pressed(key)]
        (self.key_pressed.add if given.type == "press" else self.key_pressed.discard)(given.key)
        return event


def stand_in(on_init: Callable[[dict[str, Any]], None], on_show: Callable[[HostedGUI], None]) -> None:
    """For the rest of this process. `on_init` gets those of the script's options that are not ours to choose."""
    own_init = ti.init

    def init(arch: Any = None, default_fp: Any = None, default_ip: Any = None, **options: Any) -> None:
        options |= {"default_fp": default_fp, "default_ip": default_ip}
        ti.init = own_init
        try:
            on_init({key: value for key, value in options.items() if key not in _OURS and value is not None})
        finally:
            ti.init = init

    ti.init, ti.GUI, HostedGUI.on_show = init, HostedGUI, on_show


def init(**options: Any) -> None:
    """As a script would call it."""
    ti.init(**options)
