"""What stands in for `ti.ui`, which needs Vulkan. Flat drawing goes to a `ti.GUI`, and the rest is only named."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
import taichi as ti
from numpy.typing import NDArray

from simloupe.kernels.script import fields
from simloupe.kernels.script.controls import Control
from simloupe.kernels.script.gui import HostedGUI

_GREY = (0.5, 0.5, 0.5)


def _words(colours: Any) -> NDArray[np.uint32]:
    """0xRRGGBB, from red, green and blue between 0 and 1."""
    parts = (np.clip(np.nan_to_num(fields.read(colours)[..., :3]), 0, 1) * 255 + 0.5).astype(np.uint32)
    return np.asarray(parts @ np.array([1 << 16, 1 << 8, 1], np.uint32))


def _corners(count: int, vertices: Any, indices: Any, color: Any, per_vertex_color: Any) -> tuple[Any, Any]:
    """Each corner's places, and one colour for each shape."""
    places = fields.read(vertices)[:, :2]
    order = np.arange(len(places)) if indices is None else fields.read(indices).ravel()
    shapes = order[: len(order) - len(order) % count].reshape(-1, count)
    colours = int(_words(color)) if per_vertex_color is None else _words(per_vertex_color)[shapes[:, 0]]
    return places[shapes.T], colours


class Canvas:
    """Stands in for `ti.ui.Canvas`."""

    def __init__(self, gui: HostedGUI) -> None:
        self._gui, self.is_blank = gui, True

    def set_background_color(self, color: Sequence[float]) -> None:
        self._gui.background_color = int(_words(color))
        if self.is_blank:
            self._gui.clear()

    def set_image(self, img: Any) -> None:
        """It is stretched to the window."""
        self.is_blank, values = False, fields.read(img)
        nearest = (np.arange(side) * own // side for side, own in zip(self._gui.res, values.shape, strict=False))
        self._gui.set_image(values if values.shape[:2] == self._gui.res else values[np.ix_(*nearest)])

    def circles(
        self,
        centers: Any,
        radius: float,
        color: Any = _GREY,
        per_vertex_color: Any = None,
        per_vertex_radius: Any = None,
    ) -> None:
        (places,), colours = _corners(1, centers, None, color, per_vertex_color)
        radii = radius if per_vertex_radius is None else fields.read(per_vertex_radius)
        self.is_blank = False
        self._gui.circles(places, radii * self._gui.res[1], colours)

    def lines(
        self, vertices: Any, width: float, indices: Any = None, color: Any = _GREY, per_vertex_color: Any = None
    ) -> None:
        ends, colours = _corners(2, vertices, indices, color, per_vertex_color)
        self.is_blank = False
        self._gui.lines(*ends, width * self._gui.res[1] / 2, colours)

    def triangles(self, vertices: Any, color: Any = _GREY, indices: Any = None, per_vertex_color: Any = None) -> None:
        corners, colours = _corners(3, vertices, indices, color, per_vertex_color)
        self.is_blank = False
        self._gui.triangles(*corners, colours)

    def scene(self, scene: "Scene") -> None:
        self._gui.undrawn |= dict.fromkeys(f"the 3D scene's {name}" for name in scene.contents)

    def contour(self, *_: Any, **__: Any) -> None:
        self._gui.undrawn["contour"] = None

    def vector_field(self, *_: Any, **__: Any) -> None:
        self._gui.undrawn["vector_field"] = None


class Scene:
    """Stands in for `ti.ui.Scene`. It only remembers what it was asked to hold."""

    def __init__(self) -> None:
        self.contents: dict[str, None] = {}

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name in ("mesh", "mesh_instance", "particles", "lines"):
            self.contents[name] = None
        elif name not in ("set_camera", "point_light", "ambient_light"):
            raise AttributeError(f"A ti.ui scene has no {name!r}")
        return lambda *_, **__: None


class Widgets:
    """Stands in for `ti.ui.Gui` and its widgets.

    They are asked for afresh in every frame, and return what the user has made of them.
    """

    def __init__(self, gui: HostedGUI) -> None:
        self._gui = gui
        self._shown: dict[str, tuple[Control, float]] = {}  # with the value that the script last saw
        self.asked: list[Control] = []
        self.pressed: set[str] = set()

    def begin(self, *_: Any, **__: Any) -> None:
        pass

    def end(self) -> None:
        pass

    @contextmanager
    def sub_window(self, *_: Any, **__: Any) -> Iterator["Widgets"]:
        yield self

    def text(self, text: str, color: Any = None) -> None:
        self.asked.append(Control("text", "", words=text))

    def button(self, text: str) -> bool:
        self.asked.append(Control("button", text, key=f"WidgetButton_{text}"))
        return self.asked[-1].key in self.pressed

    def slider_float(self, text: str, old_value: float, minimum: float, maximum: float) -> float:
        before, seen = self._shown.get(text, (None, 0.0))
        value = before.value if before and before.value != seen else old_value
        self.asked.append(Control("slider", text, float(value), (minimum, maximum)))
        self._shown[text] = self.asked[-1], float(value)
        return value

    def slider_int(self, text: str, old_value: int, minimum: int, maximum: int) -> int:
        return round(self.slider_float(text, old_value, minimum, maximum))

    def checkbox(self, text: str, old_value: bool) -> bool:
        ticked = bool(old_value) != self.button(text)
        self.asked[-1].type, self.asked[-1].value = "checkbox", ticked
        return ticked

    def color_edit_3(self, text: str, old_value: Any) -> Any:
        self._gui.undrawn["color_edit_3"] = None
        return old_value


class Window:
    """Stands in for `ti.ui.Window`."""

    def __init__(self, name: str, res: Sequence[int], *_: Any, **__: Any) -> None:
        self._gui = HostedGUI(name, tuple(res))
        self._canvas, self.GUI = Canvas(self._gui), Widgets(self._gui)
        self._waiting: list[SimpleNamespace] = []
        self.running, self.event = True, SimpleNamespace(key="", type="")

    def get_canvas(self) -> Canvas:
        return self._canvas

    def get_scene(self) -> Scene:
        return Scene()

    def get_gui(self) -> Widgets:
        return self.GUI

    def get_events(self, tag: str | None = None) -> list[SimpleNamespace]:
        return [self.event for _ in iter(lambda: self.get_event(tag), False)]

    def get_event(self, tag: str | None = None) -> bool:
        self._gui.listens = True
        for event in self._waiting:
            if tag in (None, event.type):
                self._waiting.remove(event)
                self.event = event
                return True
        return False

    def is_pressed(self, *keys: str) -> bool:
        self._gui.listens = True
        return bool(self._gui.is_pressed(*keys))

    def get_cursor_pos(self) -> tuple[float, float]:
        return self._gui.get_cursor_pos()

    def get_window_shape(self) -> tuple[int, int]:
        return self._gui.res  # type: ignore[no-any-return]

    def get_image_buffer_as_numpy(self) -> NDArray[np.float32]:
        self._gui.copy_picture(picture := np.empty_like(self._gui.img))
        return picture

    def save_image(self, filename: str) -> None:
        ti.tools.imwrite(self.get_image_buffer_as_numpy()[..., :3], filename)

    def destroy(self) -> None:
        self.running = False

    def show(self) -> None:
        gui = self._gui
        gui.controls, self.GUI.asked, self._canvas.is_blank = self.GUI.asked, [], True
        gui.show()
        listens, events = gui.listens, [event for event in gui.get_events() if event.type != gui.MOTION]
        gui.listens, self.GUI.pressed = listens, {event.key for event in events}
        self._waiting = [
            SimpleNamespace(
                key=event.key.removesuffix("_L"), type=ti.ui.PRESS if event.type == gui.PRESS else ti.ui.RELEASE
            )
            for event in events
            if not event.key.startswith("WidgetButton_")
        ]


def _texture(*_: Any, **__: Any) -> NoReturn:
    raise RuntimeError("Taichi has textures only on Vulkan, Metal and OpenGL. Keep the image in a field.")


def stand_in() -> None:
    """For the rest of this process. With no 3D scene drawn, a camera has no use for the keys and the mouse."""
    ti.ui.Window, ti.ui.Scene, ti.ui.Camera.track_user_inputs = Window, Scene, lambda *_, **__: None
    ti.Texture.__init__ = _texture  # or Taichi ends the process without a word
